"""Evaluating statements. Compound ones are Python generators, so that a config's generator can stop inside them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import libcst as cst

from netlint.model.callables import ConfigError
from netlint.model.values import Unknown
from netlint.source.interpreter import (
    attributes,
    branches,
    calls,
    classes,
    containers,
    handlers,
    imports,
    loops,
    names,
    operands,
    operators,
    patterns,
)
from netlint.source.interpreter.flow import BREAK, CONTINUE, Exit, Run, Site
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Frame, Lazy
from netlint.source.interpreter.operands import traced
from netlint.source.interpreter.unknowns import ABSENT, OutOfBudget, or_unknown
from netlint.source.syntax.nodes import mentioned_names
from netlint.source.syntax.parsing import NodeSpan


def run_block(vm: Machine, block: cst.BaseSuite | cst.Module, frame: Frame) -> Run:
    for line in block.body:
        for node in line.body if type(line) is cst.SimpleStatementLine else (line,):
            kind = type(node)
            try:
                vm.spend(1)
                if kind in _COMPOUND:
                    exit = yield from _COMPOUND[kind](vm, node, frame)
                elif frame.scope.is_generator and isinstance(value := getattr(node, "value", None), cst.Yield):
                    exit = yield from _yield(vm, node, value.value, frame)
                else:
                    exit = _SIMPLE[kind](vm, node, frame)
            except (ConfigError, OutOfBudget) as error:
                error.span = error.span or NodeSpan(frame.source, node)
                raise
            if exit:
                return exit
    return None


def _yield(vm: Machine, node: cst.CSTNode, operand: cst.BaseExpression | cst.From | None, frame: Frame) -> Run:
    result: Any = None
    if isinstance(operand, cst.From):
        inner = vm.evaluate(operand.item, frame)
        yield from loops.each(vm, inner, frame, lambda item: loops.emit(vm, frame, item))
        is_known = not isinstance(inner, (Unknown, Lazy)) or (isinstance(inner, Lazy) and not (inner.rest or vm.holds))
        result = getattr(inner, "returned", None) if is_known else Unknown("it is what a generator returns")
    else:
        yield from loops.emit(vm, frame, traced(vm, operand, frame) if operand else (None, None))
        result, frame.sent = frame.sent, None
    for holder in getattr(node, "targets", [node] if hasattr(node, "target") else []):
        names.assign(vm, holder.target, result, None, frame)
    return Exit("return") if isinstance(node, cst.Return) else None


def _expression(vm: Machine, node: cst.Expr, frame: Frame) -> None:
    vm.evaluate(node.value, frame)


def _assign(vm: Machine, node: cst.Assign, frame: Frame) -> None:
    value, span = traced(vm, node.value, frame)
    for target in node.targets:
        names.assign(vm, target.target, value, span, frame)


def _annotated(vm: Machine, node: cst.AnnAssign, frame: Frame) -> None:
    if frame.kind == "class" and isinstance(node.target, cst.Name):
        frame.annotated[node.target.value] = mentioned_names(node.annotation)
    if node.value:
        names.assign(vm, node.target, *traced(vm, node.value, frame), frame)


def _augmented(vm: Machine, node: cst.AugAssign, frame: Frame) -> None:
    target, span = node.target, NodeSpan(frame.source, node)
    symbol = operators.SYMBOLS[type(node.operator).__name__.removesuffix("Assign")]

    def changed(old: Any) -> Any:
        if isinstance(old, Unknown):
            vm.may_raise(old)
        return operators.in_place(vm, symbol, old, vm.evaluate(node.value, frame), span)

    if not isinstance(target, (cst.Attribute, cst.Subscript)):
        return names.assign(vm, target, changed(vm.evaluate(target, frame)), span, frame)
    owner = vm.evaluate(target.value, frame)
    if isinstance(target, cst.Attribute):
        old = or_unknown(attributes.get_attr, vm, owner, target.attr.value)
        return attributes.set_attr(vm, owner, target.attr.value, changed(old), span)
    key, at = operands.index_of(vm, target, frame)
    return containers.set_item(vm, owner, key, changed(or_unknown(containers.get_item, vm, owner, key)), span, at)


def _check(vm: Machine, test: cst.BaseExpression, frame: Frame) -> bool | Unknown:
    """The truth of a test that guards a failure. An unset environment variable may well be set in the real run."""
    read_before, vm.read_unset_variable = vm.read_unset_variable, False
    try:
        truth = operands.test(vm, test, frame)
        if vm.read_unset_variable or (read_before and _tests_for_none(vm, test, frame)):
            return Unknown("it needs an environment variable that was not given with --env")
        return truth
    finally:
        vm.read_unset_variable |= read_before


def _tests_for_none(vm: Machine, test: cst.BaseExpression, frame: Frame) -> bool:
    subject = getattr(test, "left", None) or getattr(test, "expression", test)
    return isinstance(subject, cst.Name) and vm.evaluate(subject, frame) is None


def _ends_in_failure(block: cst.BaseSuite) -> bool:
    last: Any = block.body[-1]
    last = last.body[-1] if type(last) is cst.SimpleStatementLine else last
    callee = getattr(last.value, "func", None) if type(last) is cst.Expr else None
    return type(last) is cst.Raise or getattr(getattr(callee, "attr", callee), "value", None) == "exit"


def _assert(vm: Machine, node: cst.Assert, frame: Frame) -> None:
    truth = _check(vm, node.test, frame)
    if isinstance(truth, Unknown):
        vm.may_raise(truth)
    elif not truth:
        message = vm.evaluate(node.msg, frame) if node.msg else None
        raise vm.fail("AssertionError", message[:200] if isinstance(message, str) else "the assertion is false")


def _return(vm: Machine, node: cst.Return, frame: Frame) -> Exit:
    return Exit("return", vm.evaluate(node.value, frame) if node.value else None)


def _definition(vm: Machine, node: cst.FunctionDef | cst.ClassDef, frame: Frame) -> None:
    decorators = [traced(vm, item.decorator, frame) for item in node.decorators]
    name, span = node.name.value, NodeSpan(frame.source, node.name)
    value = classes.define(vm, node, frame) if isinstance(node, cst.ClassDef) else calls.define(vm, name, node, frame)
    for decorator, place in reversed(decorators):
        value = vm.call(decorator, [value], None, Site(place))
    names.bind(vm, name, value, span, frame)


def _type_alias(vm: Machine, node: cst.TypeAlias, frame: Frame) -> None:
    span = NodeSpan(frame.source, node)
    names.bind(vm, node.name.value, Unknown("it is a type alias", span), span, frame)


def _if(vm: Machine, node: cst.If, frame: Frame) -> Run:
    def otherwise() -> Run:
        if type(node.orelse) is cst.If:
            return _if(vm, node.orelse, frame)
        return run_block(vm, node.orelse.body, frame) if node.orelse else branches.nothing()

    truth = (_check if _ends_in_failure(node.body) else operands.test)(vm, node.test, frame)
    if isinstance(truth, Unknown):
        return branches.explore(vm, frame, [lambda: run_block(vm, node.body, frame), otherwise], truth)
    return run_block(vm, node.body, frame) if truth else otherwise()


_SIMPLE: dict[type, Callable[[Machine, Any, Frame], Exit | None]] = {
    **dict.fromkeys((cst.Pass, cst.Global, cst.Nonlocal), lambda vm, node, frame: None),
    **dict.fromkeys((cst.FunctionDef, cst.ClassDef), _definition),
    cst.Expr: _expression,
    cst.Assign: _assign,
    cst.AnnAssign: _annotated,
    cst.AugAssign: _augmented,
    cst.Assert: _assert,
    cst.Return: _return,
    cst.TypeAlias: _type_alias,
    cst.Break: lambda vm, node, frame: BREAK,
    cst.Continue: lambda vm, node, frame: CONTINUE,
    cst.Del: lambda vm, node, frame: names.assign(vm, node.target, ABSENT, None, frame),
    cst.Raise: handlers.run_raise,
    cst.Import: imports.run_import,
    cst.ImportFrom: imports.run_import_from,
}
_COMPOUND: dict[type, Callable[[Machine, Any, Frame], Run]] = {
    **dict.fromkeys((cst.Try, cst.TryStar), handlers.run_try),
    cst.If: _if,
    cst.For: loops.run_for,
    cst.While: loops.run_while,
    cst.With: handlers.run_with,
    cst.Match: patterns.run_match,
}
