"""Evaluating expressions."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from netlint.model.callables import ConfigError
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown, value_span
from netlint.source.interpreter import attributes, branches, calls, containers, formatting, loops, names, operators
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import (
    SCALARS,
    Alias,
    External,
    Frame,
    Instance,
    Item,
    Lazy,
    Method,
    Opaque,
    Site,
    bare,
    new_tuple,
    type_name,
)
from netlint.source.syntax.parsing import Node, NodeSpan, kind

_CONSTANTS = {"True": True, "False": False, "None": None}


def evaluate(vm: Machine, node: Node, frame: Frame) -> Any:
    vm.steps -= 1
    try:
        value = _HANDLERS[type(node).__name__](vm, node, frame)
    except Opaque as opaque:
        value = opaque.unknown
    except ConfigError as error:
        if error.span is None:
            error.span = NodeSpan(frame.source, node)
        raise
    if isinstance(value, Unknown) and not isinstance(value, (External, Method)):
        value.span = value.span or NodeSpan(frame.source, node)
        vm.may_raise(value)  # So may whatever made it, and whatever uses it next.
    return value


def traced(vm: Machine, node: Node, frame: Frame) -> Item:
    """The value, and where a user would change it: through parameters and items, but not through globals."""
    value = evaluate(vm, node, frame)
    origin, span = vm.origin
    if origin is node:
        vm.origin = None, None
        if span is not None:
            return value, span
    return value, NodeSpan(frame.source, node)


def _name(vm: Machine, node: Node, frame: Frame) -> Any:
    name = node.value
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    value, span = names.load(vm, name, frame)
    vm.origin = node, span
    return value


def _python_literal(text: str) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.literal_eval(text)


def _literal(vm: Machine, node: Node, frame: Frame) -> Any:
    cache = frame.source.cache
    value = cache.get(id(node))
    if value is None:
        text = node.value
        if text[0] in "\"'" and "\\" not in text and text[1] != text[0]:
            value = text[1:-1]
        else:
            value = int(text) if text.isdigit() else _python_literal(text)
        if isinstance(value, int):
            vm.allow_bits(value.bit_length())
        cache[id(node)] = value
    return value


def _concatenated(vm: Machine, node: Node, frame: Frame) -> Any:
    parts = []
    while kind(node) == "ConcatenatedString":
        parts.append(evaluate(vm, node.left, frame))
        node = node.right
    return formatting.concatenate(vm, [*parts, evaluate(vm, node, frame)])


def _f_string(vm: Machine, node: Node, frame: Frame) -> Any:
    return _f_string_parts(vm, node.parts, frame, is_raw="r" in node.start.lower())


def _f_string_parts(vm: Machine, parts: Node, frame: Frame, is_raw: bool) -> Any:
    texts = []
    for part in parts:
        if kind(part) == "FormattedStringText":
            texts.append(formatting.f_string_text(part.value, is_raw))
            continue
        value = evaluate(vm, part.expression, frame)
        spec = _f_string_parts(vm, part.format_spec or (), frame, is_raw)
        conversion = part.conversion
        if part.equal:
            texts.append(formatting.debug_prefix(part))
            conversion = conversion or (None if part.format_spec else "r")
        texts.append(formatting.format_value(vm, value, spec, conversion))
    return formatting.concatenate(vm, texts)


def _elements(vm: Machine, node: Node, frame: Frame) -> tuple[list[Any], list[Span | None], Unknown | None]:
    values: list[Any] = []
    spans: list[Span | None] = []
    doubt = None
    for element in node.elements:
        value, span = traced(vm, element.value, frame)
        if type(element).__name__ != "StarredElement":
            values.append(value)
            spans.append(span)
            continue
        doubt = _unpack(vm, value, span, values, spans, doubt)
    return values, spans, doubt


def _unpack(
    vm: Machine, starred: Any, span: Span | None, values: list[Any], spans: list[Span | None], doubt: Unknown | None
) -> Unknown | None:
    """Appends the items of `*starred`. Gives `doubt`, extended by whatever could not be unpacked."""
    try:
        for item, place in containers.collect(vm, starred):
            values.append(item)
            spans.append(place or span)
    except Opaque as opaque:
        return Alias(opaque.unknown, [doubt, *vm.contents(opaque.unknown)])
    return doubt


def _list(vm: Machine, node: Node, frame: Frame) -> Any:
    values, spans, doubt = _elements(vm, node, frame)
    result = vm.new_list(values, spans, NodeSpan(frame.source, node))
    result.doubt = doubt
    return result


def _tuple(vm: Machine, node: Node, frame: Frame) -> Any:
    values, spans, doubt = _elements(vm, node, frame)
    if doubt:
        return containers.collection_of(vm, [doubt, *values], doubt)
    vm.allow_items(len(values) + 8)
    return new_tuple(values, spans, NodeSpan(frame.source, node))


def _set(vm: Machine, node: Node, frame: Frame) -> Any:
    values, _, doubt = _elements(vm, node, frame)
    return bare(doubt) if doubt else containers.new_set(vm, values)


def _dict(vm: Machine, node: Node, frame: Frame) -> Any:
    source = frame.source
    result = vm.new_dict(NodeSpan(source, node))
    written: dict[Any, Node] = {}
    overwritten = []
    for element in node.elements:
        if type(element).__name__ == "StarredDictElement":
            other, span = traced(vm, element.value, frame)
            containers.update(vm, result, _mapping(vm, other), span)
            continue
        key, at = traced(vm, element.key, frame)
        containers.store(vm, result, key, *traced(vm, element.value, frame), at)
        if isinstance(key, (str, int)):
            if key in written:
                overwritten.append((key, NodeSpan(source, written[key]), NodeSpan(source, element.key)))
            written[key] = element.key
    result.overwritten = tuple(overwritten)
    return result


def _mapping(vm: Machine, value: Any) -> Any:
    if isinstance(value, (*SCALARS, list, tuple, set)):
        raise vm.fail("TypeError", f"'{type_name(value)}' object is not a mapping")
    return value


def _attribute(vm: Machine, node: Node, frame: Frame) -> Any:
    owner = evaluate(vm, node.value, frame)
    value = attributes.get_attr(vm, owner, node.attr.value)
    if isinstance(owner, Instance):
        vm.origin = node, owner.attrs.value_spans.get(node.attr.value)
    return value


def index_of(vm: Machine, node: Node, frame: Frame) -> Item:
    """What stands between a subscript's brackets."""
    items: list[Item] = []
    for element in node.slice:
        part = element.slice
        if kind(part) == "Slice":
            bounds = (bound and evaluate(vm, bound, frame) for bound in (part.lower, part.upper, part.step))
            items.append((slice(*bounds), None))
        else:
            items.append((Unknown("it unpacks into an index"), None) if part.star else traced(vm, part.value, frame))
    if len(items) == 1 and kind(node.slice[0].comma) != "Comma":
        return items[0]
    return new_tuple(value for value, _ in items), NodeSpan(frame.source, node)


def _subscript(vm: Machine, node: Node, frame: Frame) -> Any:
    container = evaluate(vm, node.value, frame)
    key = index_of(vm, node, frame)[0]
    value = containers.get_item(vm, container, key)
    vm.origin = node, value_span(container, key) if isinstance(key, (str, int)) else None
    return value


def arguments(vm: Machine, nodes: Node, frame: Frame, span: Span, name: str | None) -> tuple[list[Any], Any, Site]:
    """The positional arguments, the keyword arguments and the site of a call."""
    args: list[Any] = []
    spans: list[Span | None] = []
    kwargs: TracedDict | None = None
    more: Unknown | None = None
    for argument in nodes:
        value, place = traced(vm, argument.value, frame)
        if argument.keyword or argument.star == "**":
            kwargs = vm.new_dict(span) if kwargs is None else kwargs
            _add_keywords(vm, kwargs, argument, value, place, frame)
        elif argument.star:
            more = _unpack(vm, value, place, args, spans, more)
        else:
            args.append(value)
            spans.append(place)
    if more:
        # Positions after an unknown `*` are unknown.
        certain = next(i for i, argument in enumerate(nodes) if argument.star == "*")
        more, args = Alias(more, [more, *args[certain:]]), args[:certain]
    return args, kwargs, Site(span, name, spans, more)


def _add_keywords(vm: Machine, kwargs: TracedDict, argument: Node, value: Any, span: Span | None, frame: Frame) -> None:
    given = [argument.keyword.value] if argument.keyword else value if isinstance(value, dict) else ()
    for key in given if kwargs and not vm.doubt_of(value) else ():
        if key in kwargs and not any(
            getattr(v, "maybe_absent", False) for v in (kwargs[key], value if argument.keyword else value[key])
        ):
            raise vm.fail("TypeError", f"got multiple values for keyword argument '{key}'")
    if argument.keyword:
        containers.put(vm, kwargs, argument.keyword.value, value, span, NodeSpan(frame.source, argument.keyword))
    elif not all(isinstance(key, str) for key in given):
        raise vm.fail("TypeError", "keywords must be strings")
    else:
        containers.update(vm, kwargs, _mapping(vm, value), span)


def _call(vm: Machine, node: Node, frame: Frame) -> Any:
    func = node.func
    callee = evaluate(vm, func, frame)
    name = func.attr.value if kind(func) == "Attribute" else func.value if kind(func) == "Name" else None
    result = calls.call(vm, callee, *arguments(vm, node.args, frame, NodeSpan(frame.source, node), name))
    vm.origin, vm.found_at = (node, vm.found_at), None
    return result


def _binary(vm: Machine, node: Node, frame: Frame) -> Any:
    left, right = evaluate(vm, node.left, frame), evaluate(vm, node.right, frame)
    symbol = operators.SYMBOLS[type(node.operator).__name__]
    return operators.binary(vm, symbol, left, right, NodeSpan(frame.source, node))


def _unary(vm: Machine, node: Node, frame: Frame) -> Any:
    value = evaluate(vm, node.expression, frame)
    if kind(node.operator) == "Not":
        return operators.negate(operators.truth(vm, value))
    return operators.unary(vm, operators.SYMBOLS[kind(node.operator)], value, NodeSpan(frame.source, node))


def test(vm: Machine, node: Node, frame: Frame) -> bool | Unknown:
    """An expression's truth. It may be known where the value is not, as in `unknown and False`."""
    if kind(node) == "UnaryOperation" and kind(node.operator) == "Not":
        return operators.negate(test(vm, node.expression, frame))
    if kind(node) != "BooleanOperation":
        return operators.truth(vm, evaluate(vm, node, frame))
    decisive = kind(node.operator) == "Or"
    left = test(vm, node.left, frame)
    if not isinstance(left, Unknown):
        return left if left is decisive else test(vm, node.right, frame)
    either: bool | Unknown = branches.choose(vm, [lambda: test(vm, node.right, frame), lambda: decisive], left)
    return either


def _boolean(vm: Machine, node: Node, frame: Frame) -> Any:
    left, span = traced(vm, node.left, frame)
    truth = operators.truth(vm, left)
    if isinstance(truth, Unknown):
        return branches.choose(vm, [lambda: evaluate(vm, node.right, frame), lambda: left], truth)
    if truth is not (kind(node.operator) == "Or"):
        left, span = traced(vm, node.right, frame)
    vm.origin = node, span
    return left


def _comparison(vm: Machine, node: Node, frame: Frame) -> Any:
    def rest(left: Any, index: int) -> Any:
        target = node.comparisons[index]
        right = evaluate(vm, target.comparator, frame)
        result = operators.compare(vm, operators.SYMBOLS[kind(target.operator)], left, right)
        if index + 1 == len(node.comparisons):
            return result
        truth = operators.truth(vm, result)
        if isinstance(truth, Unknown):
            return branches.choose(vm, [lambda: rest(right, index + 1), lambda: False], truth)
        return rest(right, index + 1) if truth else result

    return rest(evaluate(vm, node.left, frame), 0)


def _conditional(vm: Machine, node: Node, frame: Frame) -> Any:
    truth = test(vm, node.test, frame)
    if isinstance(truth, Unknown):
        sides = [lambda: evaluate(vm, node.body, frame), lambda: evaluate(vm, node.orelse, frame)]
        return branches.choose(vm, sides, truth)
    value, span = traced(vm, node.body if truth else node.orelse, frame)
    vm.origin = node, span
    return value


def _walrus(vm: Machine, node: Node, frame: Frame) -> Any:
    value, span = traced(vm, node.value, frame)
    while frame.kind == "comprehension" and frame.parent:
        frame = frame.parent
    names.bind(vm, node.target.value, value, span, frame)
    return value


def _comprehension_items(vm: Machine, node: Node, frame: Frame) -> Iterator[Item]:
    outermost = evaluate(vm, node.for_in.iter, frame)
    parent = frame.parent if frame.kind == "class" else frame
    inner = Frame("comprehension", vm.new_dict(), frame.module, frame.source, parent)

    def element() -> Item:
        if kind(node) == "DictComp":
            return (traced(vm, node.key, inner), traced(vm, node.value, inner)), None
        return traced(vm, node.elt, inner)

    return calls.resumable(vm, inner, loops.comprehend(vm, node.for_in, outermost, inner, element))


def _generator(vm: Machine, node: Node, frame: Frame) -> Any:
    return vm.fresh(Lazy(_comprehension_items(vm, node, frame)))


def _comprehension(vm: Machine, node: Node, frame: Frame) -> Any:
    span = NodeSpan(frame.source, node)
    items, doubt = [], None
    try:
        for item in _comprehension_items(vm, node, frame):
            items.append(item)
    except Opaque as opaque:
        doubt = opaque.unknown
    if kind(node) == "SetComp":
        return bare(doubt) if doubt else containers.new_set(vm, [value for value, _ in items])
    result: Any
    if kind(node) == "ListComp":
        result = vm.new_list([value for value, _ in items], [place for _, place in items], span)
    else:
        result = vm.new_dict(span)
        for ((key, at), (value, place)), _ in items:
            containers.store(vm, result, key, value, place, at)
        doubt = doubt and Alias(doubt, [pair[1][0] for pair in getattr(doubt, "targets", ())])
    if doubt:
        vm.doubt(result, doubt)
    return result


def _nested_yield(vm: Machine, node: Node, frame: Frame) -> Any:
    frame.vague = Unknown("it has a yield inside an expression", NodeSpan(frame.source, node))
    return frame.vague


_HANDLERS: dict[str, Callable[[Machine, Node, Frame], Any]] = {
    **dict.fromkeys(("SimpleString", "Integer", "Float", "Imaginary"), _literal),
    **dict.fromkeys(("ListComp", "SetComp", "DictComp"), _comprehension),
    **dict.fromkeys(
        ("Await", "TemplatedString", "StarredElement"), lambda vm, node, frame: Unknown("it is not modelled")
    ),
    "Name": _name,
    "Ellipsis": lambda vm, node, frame: ...,
    "ConcatenatedString": _concatenated,
    "FormattedString": _f_string,
    "List": _list,
    "Tuple": _tuple,
    "Set": _set,
    "Dict": _dict,
    "Attribute": _attribute,
    "Subscript": _subscript,
    "Call": _call,
    "BinaryOperation": _binary,
    "UnaryOperation": _unary,
    "BooleanOperation": _boolean,
    "Comparison": _comparison,
    "IfExp": _conditional,
    "NamedExpr": _walrus,
    "Lambda": lambda vm, node, frame: calls.define(vm, "<lambda>", node, frame),
    "GeneratorExp": _generator,
    "Yield": _nested_yield,
}
