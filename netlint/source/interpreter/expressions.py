"""Evaluating expressions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import libcst as cst

from netlint.model.callables import ConfigError
from netlint.model.spans import Span
from netlint.model.values import Unknown, value_span
from netlint.source.interpreter import (
    attributes,
    branches,
    calls,
    containers,
    displays,
    formatting,
    loops,
    names,
    operands,
    operators,
)
from netlint.source.interpreter.flow import Item, Run, new_tuple
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Frame, Instance
from netlint.source.interpreter.operands import traced
from netlint.source.interpreter.unknowns import PLAIN_VALUES, Alias, External, Method, Opaque, bare
from netlint.source.syntax.literals import CONSTANTS, parse_literal
from netlint.source.syntax.parsing import NodeSpan
from netlint.source.syntax.scopes import dotted_name


def evaluate(vm: Machine, node: cst.BaseExpression, frame: Frame) -> Any:
    vm.steps -= 1
    try:
        value = _HANDLERS[type(node)](vm, node, frame)
    except Opaque as opaque:
        value = opaque.unknown
    except ConfigError as error:
        if error.span is None:
            error.span = NodeSpan(frame.source, node)
        raise
    if type(value) not in PLAIN_VALUES and isinstance(value, Unknown) and not isinstance(value, (External, Method)):
        value.span = value.span or NodeSpan(frame.source, node)
        vm.may_raise(value)  # So may whatever made it, and whatever uses it next.
    return value


def _name(vm: Machine, node: cst.Name, frame: Frame) -> Any:
    name = node.value
    if name in CONSTANTS:
        return CONSTANTS[name]
    value, span = names.load(vm, name, frame)
    vm.origin = node, span
    return value


def _literal(vm: Machine, node: cst.SimpleString | cst.Integer | cst.Float | cst.Imaginary, frame: Frame) -> Any:
    cache = frame.source.cache
    value = cache.get(id(node))
    if value is None:
        value = parse_literal(node.value)
        if isinstance(value, int):
            vm.allow_bits(value.bit_length())
        cache[id(node)] = value
    return value


def _concatenated(vm: Machine, node: cst.BaseExpression, frame: Frame) -> Any:
    parts = []
    while isinstance(node, cst.ConcatenatedString):
        parts.append(evaluate(vm, node.left, frame))
        node = node.right
    return formatting.concatenate(vm, [*parts, evaluate(vm, node, frame)])


def _f_string(vm: Machine, node: cst.FormattedString, frame: Frame) -> Any:
    return _f_string_parts(vm, node.parts, frame, is_raw="r" in node.start.lower())


def _f_string_parts(vm: Machine, parts: Sequence[cst.BaseFormattedStringContent], frame: Frame, is_raw: bool) -> Any:
    texts = []
    for part in parts:
        if isinstance(part, cst.FormattedStringText):
            texts.append(formatting.f_string_text(part.value, is_raw))
            continue
        part = cst.ensure_type(part, cst.FormattedStringExpression)
        value = evaluate(vm, part.expression, frame)
        spec = _f_string_parts(vm, part.format_spec or (), frame, is_raw)
        conversion = part.conversion
        if part.equal:
            texts.append(_debug_prefix(part))
            conversion = conversion or (None if part.format_spec else "r")
        texts.append(formatting.format_value(vm, value, spec, conversion))
    return formatting.concatenate(vm, texts)


def _debug_prefix(part: cst.FormattedStringExpression) -> str:
    """The "name=" of `f"{name=}"`."""
    pieces = (part.whitespace_before_expression, part.expression, part.whitespace_after_expression, part.equal)
    return "".join(cst.Module([]).code_for_node(piece) for piece in pieces if piece)


def _elements(
    vm: Machine, node: cst.List | cst.Tuple | cst.Set, frame: Frame
) -> tuple[list[Any], list[Span | None], Unknown | None]:
    values: list[Any] = []
    spans: list[Span | None] = []
    doubt = None
    for element in node.elements:
        value, span = traced(vm, element.value, frame)
        if type(element) is not cst.StarredElement:
            values.append(value)
            spans.append(span)
            continue
        doubt = operands.unpack(vm, value, span, values, spans, doubt)
    return values, spans, doubt


def _list(vm: Machine, node: cst.List, frame: Frame) -> Any:
    values, spans, doubt = _elements(vm, node, frame)
    result = vm.new_list(values, spans, NodeSpan(frame.source, node))
    result.doubt = doubt
    return result


def _tuple(vm: Machine, node: cst.Tuple, frame: Frame) -> Any:
    values, spans, doubt = _elements(vm, node, frame)
    if doubt:
        return containers.collection_of(vm, [doubt, *values], doubt)
    vm.allow_items(len(values) + 8)
    return new_tuple(values, spans, NodeSpan(frame.source, node))


def _set(vm: Machine, node: cst.Set, frame: Frame) -> Any:
    values, _, doubt = _elements(vm, node, frame)
    return bare(doubt) if doubt else containers.new_set(vm, values)


def _dict(vm: Machine, node: cst.Dict, frame: Frame) -> Any:
    source = frame.source
    if form := displays.form_of(node, source):
        return form.fill(vm, frame)
    result = vm.new_dict(NodeSpan(source, node))
    written: dict[Any, cst.CSTNode] = {}
    overwritten = []
    for element in node.elements:
        if type(element) is not cst.DictElement:
            other, span = traced(vm, element.value, frame)
            containers.update(vm, result, operands.mapping(vm, other), span)
            continue
        key, at = traced(vm, element.key, frame)
        containers.store(vm, result, key, *traced(vm, element.value, frame), at)
        if isinstance(key, (str, int)):
            if key in written:
                overwritten.append((key, NodeSpan(source, written[key]), NodeSpan(source, element.key)))
            written[key] = element.key
    result.overwritten = tuple(overwritten)
    return result


def _attribute(vm: Machine, node: cst.Attribute, frame: Frame) -> Any:
    owner = evaluate(vm, node.value, frame)
    value = attributes.get_attr(vm, owner, node.attr.value)
    if isinstance(owner, Instance):
        vm.origin = node, owner.attrs.value_spans.get(node.attr.value)
    return value


def _subscript(vm: Machine, node: cst.Subscript, frame: Frame) -> Any:
    container = evaluate(vm, node.value, frame)
    key = operands.index_of(vm, node, frame)[0]
    value = containers.get_item(vm, container, key)
    vm.origin = node, value_span(container, key) if isinstance(key, (str, int)) else None
    return value


def _call(vm: Machine, node: cst.Call, frame: Frame) -> Any:
    func = node.func
    callee = evaluate(vm, func, frame)
    name = func.attr.value if type(func) is cst.Attribute else func.value if type(func) is cst.Name else None
    result = vm.call(callee, *operands.arguments(vm, node.args, frame, NodeSpan(frame.source, node), name))
    vm.origin, vm.found_at = (node, vm.found_at), None
    return result


def _binary(vm: Machine, node: cst.BinaryOperation, frame: Frame) -> Any:
    left, right = evaluate(vm, node.left, frame), evaluate(vm, node.right, frame)
    symbol = operators.SYMBOLS[type(node.operator).__name__]
    if symbol == "+" and type(left) is str and type(right) is str:  # layer names are put together like this
        vm.allow_characters(len(left) + len(right))
        return left + right
    return operators.binary(vm, symbol, left, right, NodeSpan(frame.source, node))


def _unary(vm: Machine, node: cst.UnaryOperation, frame: Frame) -> Any:
    value = evaluate(vm, node.expression, frame)
    if type(node.operator) is cst.Not:
        return operators.negate(operators.truth(vm, value))
    return operators.unary(vm, operators.SYMBOLS[type(node.operator).__name__], value, NodeSpan(frame.source, node))


def _boolean(vm: Machine, node: cst.BooleanOperation, frame: Frame) -> Any:
    left, span = traced(vm, node.left, frame)
    truth = operators.truth(vm, left)
    if isinstance(truth, Unknown):
        return branches.choose(vm, [lambda: evaluate(vm, node.right, frame), lambda: left], truth)
    if truth is (type(node.operator) is not cst.Or):
        left, span = traced(vm, node.right, frame)
    vm.origin = node, span
    return left


def _comparison(vm: Machine, node: cst.Comparison, frame: Frame) -> Any:
    return _chain(vm, evaluate(vm, node.left, frame), node.comparisons, frame)


def _chain(vm: Machine, left: Any, targets: Sequence[cst.ComparisonTarget], frame: Frame) -> Any:
    right = evaluate(vm, targets[0].comparator, frame)
    result = operators.compare(vm, operators.SYMBOLS[type(targets[0].operator).__name__], left, right)
    if len(targets) == 1:
        return result
    truth, rest = operators.truth(vm, result), partial(_chain, vm, right, targets[1:], frame)
    if isinstance(truth, Unknown):
        return branches.choose(vm, [rest, lambda: False], truth)
    return rest() if truth else result


def _conditional(vm: Machine, node: cst.IfExp, frame: Frame) -> Any:
    truth = operands.test(vm, node.test, frame)
    if isinstance(truth, Unknown):
        sides = [partial(evaluate, vm, node.body, frame), partial(evaluate, vm, node.orelse, frame)]
        return branches.choose(vm, sides, truth)
    value, span = traced(vm, node.body if truth else node.orelse, frame)
    vm.origin = node, span
    return value


def _walrus(vm: Machine, node: cst.NamedExpr, frame: Frame) -> Any:
    value, span = traced(vm, node.value, frame)
    while frame.kind == "comprehension" and frame.parent:
        frame = frame.parent
    names.bind(vm, dotted_name(node.target), value, span, frame)
    return value


def _comprehension_run(vm: Machine, node: cst.BaseSimpleComp | cst.DictComp, frame: Frame) -> tuple[Frame, Run]:
    outermost = evaluate(vm, node.for_in.iter, frame)
    parent = frame.parent if frame.kind == "class" else frame
    inner = Frame("comprehension", vm.new_dict(), frame.module, frame.source, parent)

    def element() -> Item:
        if isinstance(node, cst.DictComp):
            return (traced(vm, node.key, inner), traced(vm, node.value, inner)), None
        return traced(vm, node.elt, inner)

    return inner, loops.comprehend(vm, node.for_in, outermost, inner, element)


def _generator(vm: Machine, node: cst.GeneratorExp, frame: Frame) -> Any:
    return calls.generator(vm, *_comprehension_run(vm, node, frame))


def _comprehension(vm: Machine, node: cst.ListComp | cst.SetComp | cst.DictComp, frame: Frame) -> Any:
    span = NodeSpan(frame.source, node)
    items, doubt = [], None
    try:
        for item in calls.resumable(vm, *_comprehension_run(vm, node, frame)):
            items.append(item)
    except Opaque as opaque:
        doubt = opaque.unknown
    if isinstance(node, cst.SetComp):
        return bare(doubt) if doubt else containers.new_set(vm, [value for value, _ in items])
    result: Any
    if isinstance(node, cst.ListComp):
        result = vm.new_list([value for value, _ in items], [place for _, place in items], span)
    else:
        result = vm.new_dict(span)
        for ((key, at), (value, place)), _ in items:
            containers.store(vm, result, key, value, place, at)
        doubt = doubt and Alias(doubt, [pair[1][0] for pair in getattr(doubt, "targets", ())])
    if doubt:
        vm.doubt(result, doubt)
    return result


def _nested_yield(vm: Machine, node: cst.Yield, frame: Frame) -> Any:
    frame.vague = Unknown("it has a yield inside an expression", NodeSpan(frame.source, node))
    return frame.vague


_HANDLERS: dict[type, Callable[[Machine, Any, Frame], Any]] = {
    cst.StarredElement: lambda vm, node, frame: Unknown("it is not modelled"),
    cst.Await: lambda vm, node, frame: Alias(Unknown("it is awaited"), [evaluate(vm, node.expression, frame)]),
    **dict.fromkeys((cst.SimpleString, cst.Integer, cst.Float, cst.Imaginary), _literal),
    **dict.fromkeys((cst.ListComp, cst.SetComp, cst.DictComp), _comprehension),
    cst.Name: _name,
    cst.Ellipsis: lambda vm, node, frame: ...,
    cst.ConcatenatedString: _concatenated,
    cst.FormattedString: _f_string,
    cst.List: _list,
    cst.Tuple: _tuple,
    cst.Set: _set,
    cst.Dict: _dict,
    cst.Attribute: _attribute,
    cst.Subscript: _subscript,
    cst.Call: _call,
    cst.BinaryOperation: _binary,
    cst.UnaryOperation: _unary,
    cst.BooleanOperation: _boolean,
    cst.Comparison: _comparison,
    cst.IfExp: _conditional,
    cst.NamedExpr: _walrus,
    cst.Lambda: lambda vm, node, frame: calls.define(vm, "<lambda>", node, frame),
    cst.GeneratorExp: _generator,
    cst.Yield: _nested_yield,
}
