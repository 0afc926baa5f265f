"""Positions for libcst nodes, taken from their twins in CPython's tree, which has them for free."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from netlint.source.syntax.parsing import Node, children, descendants, kind

Pairs = Iterable[tuple[Node, Any]]


def pair_nodes(tree: Node, reference: Any) -> dict[int, Any]:
    """By the id of each expression and statement of `tree`, the node of `reference` that has its position."""
    twins: dict[int, Any] = {}
    todo = list(_block(tree, reference.body)) if kind(tree) == "Module" else [(tree, reference.body)]
    while todo:
        node, twin = todo.pop()
        if node is None or twin is None:
            continue
        twins[id(node)] = twin
        name = type(node).__name__
        if name in _LEAVES:
            continue
        try:
            todo += _PAIRINGS[name](node, twin)
        except (KeyError, AttributeError, ValueError):
            # The trees differ here, as inside an f-string: all below shares this position.
            twins.update((id(below), twin) for below in descendants(node))
    return twins


def _zip(nodes: Iterable[Node], twins: Iterable[Any]) -> list[tuple[Node, Any]]:
    return list(zip(nodes, twins, strict=True))


def _block(suite: Node, twins: list[Any]) -> Pairs:
    if suite is None:
        return []
    suite = suite.body if kind(suite) in ("Else", "Finally") else suite
    return _zip(
        (s for line in suite.body for s in (line.body if kind(line) == "SimpleStatementLine" else [line])), twins
    )


def _fields(**names: str) -> Callable[[Node, Any], Pairs]:
    return lambda node, twin: [(getattr(node, ours), getattr(twin, theirs)) for ours, theirs in names.items()]


def _elements(node: Node, twin: Any) -> Pairs:
    return [(e.value, t.value if isinstance(t, ast.Starred) else t) for e, t in _zip(node.elements, twin.elts)]


def _dict(node: Node, twin: Any) -> Pairs:
    keys = _zip([getattr(element, "key", None) for element in node.elements], twin.keys)
    return keys + _zip([element.value for element in node.elements], twin.values)


def _arguments(arguments: list[Node], positional: list[Any], keywords: list[Any]) -> Iterator[tuple[Node, Any]]:
    for argument, twin in _zip([a for a in arguments if not a.keyword and a.star != "**"], positional):
        yield argument.value, twin.value if isinstance(twin, ast.Starred) else twin
    for argument, twin in _zip([a for a in arguments if a.keyword or a.star == "**"], keywords):
        yield argument.value, twin.value
        if argument.keyword:
            yield argument.keyword, _start_of(twin, twin.arg)


def _start_of(twin: Any, word: str) -> ast.AST:
    line, column = twin.lineno, twin.col_offset
    return ast.Pass(lineno=line, col_offset=column, end_lineno=line, end_col_offset=column + len(word.encode()))


def _boolean(node: Node, twin: Any) -> Pairs:
    if len(twin.values) == 2:
        return _zip([node.left, node.right], twin.values)
    rest = ast.copy_location(ast.BoolOp(twin.op, twin.values[:-1]), twin)
    return [(node.left, rest), (node.right, twin.values[-1])]


def _subscript(node: Node, twin: Any) -> Pairs:
    indexes = [element.slice.value if kind(element.slice) == "Index" else element.slice for element in node.slice]
    return [(node.value, twin.value), *_zip(indexes, twin.slice.elts if len(indexes) > 1 else [twin.slice])]


def _comprehension(node: Node, twin: Any) -> Iterator[tuple[Node, Any]]:
    yield from _fields(key="key", value="value")(node, twin) if kind(node) == "DictComp" else [(node.elt, twin.elt)]
    clause = node.for_in
    for generator in twin.generators:
        yield from [(clause.target, generator.target), (clause.iter, generator.iter)]
        yield from _zip([condition.test for condition in clause.ifs], generator.ifs)
        clause = clause.inner_for_in


def _defaults(node: Node, twin: Any) -> Pairs:
    positional = [p.default for p in (*node.params.posonly_params, *node.params.params) if p.default]
    by_keyword = [p.default for p in node.params.kwonly_params]
    return _zip(positional, twin.args.defaults) + _zip(by_keyword, twin.args.kw_defaults)


def _definition(node: Node, twin: Any) -> Iterator[tuple[Node, Any]]:
    is_class = kind(node) == "ClassDef"
    yield node.name, _start_of(twin, f"{'class' if is_class else 'def'} {twin.name}")
    yield from _zip([decorator.decorator for decorator in node.decorators], twin.decorator_list)
    yield from (
        _arguments([*node.bases, *node.keywords], twin.bases, twin.keywords) if is_class else _defaults(node, twin)
    )
    yield from _block(node.body, twin.body)


def _if(node: Node, twin: Any) -> Pairs:
    orelse = _zip([node.orelse], twin.orelse) if kind(node.orelse) == "If" else _block(node.orelse, twin.orelse)
    return [(node.test, twin.test), *_block(node.body, twin.body), *orelse]


def _loop(node: Node, twin: Any) -> Pairs:
    head = _fields(target="target", iter="iter") if kind(node) == "For" else _fields(test="test")
    return [*head(node, twin), *_block(node.body, twin.body), *_block(node.orelse, twin.orelse)]


def _try(node: Node, twin: Any) -> Iterator[tuple[Node, Any]]:
    for part in ("body", "orelse", "finalbody"):
        yield from _block(getattr(node, part), getattr(twin, part))
    for handler, other in _zip(node.handlers, twin.handlers):
        yield handler.type, other.type
        yield from _block(handler.body, other.body)


def _with(node: Node, twin: Any) -> Iterator[tuple[Node, Any]]:
    for item, other in _zip(node.items, twin.items):
        yield from [(item.item, other.context_expr), (item.asname and item.asname.name, other.optional_vars)]
    yield from _block(node.body, twin.body)


def _match(node: Node, twin: Any) -> Iterator[tuple[Node, Any]]:
    yield node.subject, twin.subject
    for case, other in _zip(node.cases, twin.cases):
        yield from [(case.pattern, other.pattern), (case.guard, other.guard)]
        yield from _block(case.body, other.body)


_LEAVES = {"Name", "SimpleString", "Integer", "Float"}
_PAIRINGS: dict[str, Callable[[Node, Any], Pairs]] = {
    **dict.fromkeys(("List", "Tuple", "Set"), _elements),
    **dict.fromkeys(("ListComp", "SetComp", "DictComp", "GeneratorExp"), _comprehension),
    **dict.fromkeys(("Expr", "Return", "Attribute", "Yield"), _fields(value="value")),
    **dict.fromkeys(("AugAssign", "AnnAssign", "NamedExpr"), _fields(target="target", value="value")),
    **dict.fromkeys(("FunctionDef", "ClassDef"), _definition),
    "Dict": _dict,
    "Call": lambda node, twin: [(node.func, twin.func), *_arguments(node.args, twin.args, twin.keywords)],
    "BinaryOperation": _fields(left="left", right="right"),
    "UnaryOperation": _fields(expression="operand"),
    "BooleanOperation": _boolean,
    "Comparison": lambda node, twin: _zip(
        [node.left, *(target.comparator for target in node.comparisons)], [twin.left, *twin.comparators]
    ),
    "IfExp": _fields(test="test", body="body", orelse="orelse"),
    "Subscript": _subscript,
    "Slice": _fields(lower="lower", upper="upper", step="step"),
    "Lambda": lambda node, twin: [(node.body, twin.body), *_defaults(node, twin)],
    "From": lambda node, twin: [(child, twin) for child in children(node)],
    "Assign": lambda node, twin: [(node.value, twin.value), *_zip([t.target for t in node.targets], twin.targets)],
    "Assert": _fields(test="test", msg="msg"),
    "Raise": _fields(exc="exc"),
    "If": _if,
    "For": _loop,
    "While": _loop,
    "Try": _try,
    "TryStar": _try,
    "With": _with,
    "Match": _match,
}
