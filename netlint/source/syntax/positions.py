"""Positions for libcst nodes, taken from their twins in CPython's tree, which has them for free."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import libcst as cst

from netlint.source.syntax.nodes import children, descendants, statements_of

N = TypeVar("N")
Pair = tuple[cst.CSTNode | None, Any]
Pairs = Iterable[Pair]
_LAYER_LINES = 4


class Twins:
    """For each expression and statement of `tree`, the node of `reference` that has its position."""

    def __init__(self, tree: cst.CSTNode | None, reference: Any) -> None:
        self._by_id: dict[int, Any] = {}
        self._unpaired: deque[Pair] = deque()
        self._short_dicts: list[Pair] = []
        """Most of a config is inside these, so they are opened last."""
        if tree is not None:
            self._unpaired += _block(tree, reference.body) if isinstance(tree, cst.Module) else [(tree, reference.body)]

    def of(self, wanted: cst.CSTNode) -> Any:
        """Pairs the trees from the top, and only that far: most findings are at a setting or at a layer's name."""
        twins, todo, key = self._by_id, self._unpaired, id(wanted)
        while key not in twins and (todo or self._short_dicts):
            if not todo:
                self._open(*self._short_dicts.pop())
                continue
            node, twin = todo.popleft()
            if node is None or twin is None:
                continue
            twins[id(node)] = twin
            if type(node) is cst.Dict and twin.end_lineno - twin.lineno < _LAYER_LINES:
                self._short_dicts.append((node, twin))
            elif type(node) not in _LEAVES:
                self._open(node, twin)
        return twins.get(key)

    def _open(self, node: Any, twin: Any) -> None:
        try:
            self._unpaired += list(_PAIRINGS[type(node)](node, twin))
        except (KeyError, AttributeError, ValueError):
            # The trees differ here, as inside an f-string: all below shares this position.
            self._by_id.update((id(below), twin) for below in descendants(node))


def _zip(nodes: Iterable[N], twins: Iterable[Any]) -> list[tuple[N, Any]]:
    return list(zip(nodes, twins, strict=True))


def _block(suite: cst.Module | cst.BaseSuite | cst.Else | cst.Finally | None, twins: list[Any]) -> Pairs:
    if suite is None:
        return []
    suite = suite.body if isinstance(suite, (cst.Else, cst.Finally)) else suite
    return _zip(statements_of(suite), twins)


def _fields(**names: str) -> Callable[[cst.CSTNode, Any], Pairs]:
    return lambda node, twin: [(getattr(node, ours), getattr(twin, theirs)) for ours, theirs in names.items()]


def _elements(node: cst.List | cst.Tuple | cst.Set, twin: Any) -> Pairs:
    return [(e.value, t.value if isinstance(t, ast.Starred) else t) for e, t in _zip(node.elements, twin.elts)]


def _dict(node: cst.Dict, twin: Any) -> Pairs:
    keys = _zip([getattr(element, "key", None) for element in node.elements], twin.keys)
    return keys + _zip([element.value for element in node.elements], twin.values)


def _arguments(arguments: Sequence[cst.Arg], positional: list[Any], keywords: list[Any]) -> Iterator[Pair]:
    for argument, twin in _zip([a for a in arguments if not a.keyword and a.star != "**"], positional):
        yield argument.value, twin.value if isinstance(twin, ast.Starred) else twin
    for argument, twin in _zip([a for a in arguments if a.keyword or a.star == "**"], keywords):
        yield argument.value, twin.value
        if argument.keyword:
            yield argument.keyword, _start_of(twin, twin.arg)


def _start_of(twin: Any, word: str) -> ast.AST:
    line, column = twin.lineno, twin.col_offset
    return ast.Pass(lineno=line, col_offset=column, end_lineno=line, end_col_offset=column + len(word.encode()))


def _boolean(node: cst.BooleanOperation, twin: Any) -> Pairs:
    if len(twin.values) == 2:
        return _zip([node.left, node.right], twin.values)
    rest = ast.copy_location(ast.BoolOp(twin.op, twin.values[:-1]), twin)
    return [(node.left, rest), (node.right, twin.values[-1])]


def _subscript(node: cst.Subscript, twin: Any) -> Pairs:
    indexes = [element.slice.value if isinstance(element.slice, cst.Index) else element.slice for element in node.slice]
    return [(node.value, twin.value), *_zip(indexes, twin.slice.elts if len(indexes) > 1 else [twin.slice])]


def _comprehension(node: cst.BaseSimpleComp | cst.DictComp, twin: Any) -> Iterator[Pair]:
    yield from (
        _fields(key="key", value="value")(node, twin) if isinstance(node, cst.DictComp) else [(node.elt, twin.elt)]
    )
    clause: cst.CompFor | None = node.for_in
    for generator in twin.generators:
        assert clause
        yield from [(clause.target, generator.target), (clause.iter, generator.iter)]
        yield from _zip([condition.test for condition in clause.ifs], generator.ifs)
        clause = clause.inner_for_in


def _defaults(node: cst.FunctionDef | cst.Lambda, twin: Any) -> Pairs:
    positional = [p.default for p in (*node.params.posonly_params, *node.params.params) if p.default]
    by_keyword = [p.default for p in node.params.kwonly_params]
    return _zip(positional, twin.args.defaults) + _zip(by_keyword, twin.args.kw_defaults)


def _definition(node: cst.FunctionDef | cst.ClassDef, twin: Any) -> Iterator[Pair]:
    yield node.name, _start_of(twin, f"{'class' if isinstance(node, cst.ClassDef) else 'def'} {node.name.value}")
    yield from _zip([decorator.decorator for decorator in node.decorators], twin.decorator_list)
    if isinstance(node, cst.ClassDef):
        yield from _arguments([*node.bases, *node.keywords], twin.bases, twin.keywords)
    else:
        yield from _defaults(node, twin)
    yield from _block(node.body, twin.body)


def _if(node: cst.If, twin: Any) -> Pairs:
    orelse = _zip([node.orelse], twin.orelse) if isinstance(node.orelse, cst.If) else _block(node.orelse, twin.orelse)
    return [(node.test, twin.test), *_block(node.body, twin.body), *orelse]


def _loop(node: cst.For | cst.While, twin: Any) -> Pairs:
    head = _fields(target="target", iter="iter") if isinstance(node, cst.For) else _fields(test="test")
    return [*head(node, twin), *_block(node.body, twin.body), *_block(node.orelse, twin.orelse)]


def _try(node: cst.Try | cst.TryStar, twin: Any) -> Iterator[Pair]:
    for part in ("body", "orelse", "finalbody"):
        yield from _block(getattr(node, part), getattr(twin, part))
    handlers: Sequence[cst.ExceptHandler | cst.ExceptStarHandler] = node.handlers
    for handler, other in _zip(handlers, twin.handlers):
        yield handler.type, other.type
        yield from _block(handler.body, other.body)


def _with(node: cst.With, twin: Any) -> Iterator[Pair]:
    for item, other in _zip(node.items, twin.items):
        yield from [(item.item, other.context_expr), (item.asname.name if item.asname else None, other.optional_vars)]
    yield from _block(node.body, twin.body)


def _match(node: cst.Match, twin: Any) -> Iterator[Pair]:
    yield node.subject, twin.subject
    for case, other in _zip(node.cases, twin.cases):
        yield from [(case.pattern, other.pattern), (case.guard, other.guard)]
        yield from _block(case.body, other.body)


_LEAVES = {cst.Name, cst.SimpleString, cst.Integer, cst.Float}
_PAIRINGS: dict[type, Callable[[Any, Any], Pairs]] = {
    **dict.fromkeys((cst.List, cst.Tuple, cst.Set), _elements),
    **dict.fromkeys((cst.ListComp, cst.SetComp, cst.DictComp, cst.GeneratorExp), _comprehension),
    **dict.fromkeys((cst.Expr, cst.Return, cst.Attribute, cst.Yield), _fields(value="value")),
    **dict.fromkeys((cst.AugAssign, cst.AnnAssign, cst.NamedExpr), _fields(target="target", value="value")),
    **dict.fromkeys((cst.FunctionDef, cst.ClassDef), _definition),
    cst.Dict: _dict,
    cst.Call: lambda node, twin: [(node.func, twin.func), *_arguments(node.args, twin.args, twin.keywords)],
    cst.BinaryOperation: _fields(left="left", right="right"),
    cst.UnaryOperation: _fields(expression="operand"),
    cst.BooleanOperation: _boolean,
    cst.Comparison: lambda node, twin: _zip(
        [node.left, *(target.comparator for target in node.comparisons)], [twin.left, *twin.comparators]
    ),
    cst.IfExp: _fields(test="test", body="body", orelse="orelse"),
    cst.Subscript: _subscript,
    cst.Slice: _fields(lower="lower", upper="upper", step="step"),
    cst.Lambda: lambda node, twin: [(node.body, twin.body), *_defaults(node, twin)],
    cst.From: lambda node, twin: [(child, twin) for child in children(node)],
    cst.Assign: lambda node, twin: [(node.value, twin.value), *_zip([t.target for t in node.targets], twin.targets)],
    cst.Assert: _fields(test="test", msg="msg"),
    cst.Raise: _fields(exc="exc"),
    cst.If: _if,
    cst.For: _loop,
    cst.While: _loop,
    cst.Try: _try,
    cst.TryStar: _try,
    cst.With: _with,
    cst.Match: _match,
}
