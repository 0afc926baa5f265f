"""Evaluating statements. Compound ones are Python generators, so that a config's generator can stop inside them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from netlint.model.callables import ConfigError
from netlint.model.values import Unknown
from netlint.source.interpreter import (
    attributes,
    branches,
    calls,
    classes,
    containers,
    expressions,
    handlers,
    imports,
    loops,
    names,
    operators,
    patterns,
)
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import ABSENT, BREAK, CONTINUE, Exit, Frame, OutOfBudget, Run, Site
from netlint.source.syntax.parsing import Node, NodeSpan, kind


def run_block(vm: Machine, block: Node, frame: Frame) -> Run:
    for line in block.body:
        for node in line.body if type(line).__name__ == "SimpleStatementLine" else (line,):
            name = type(node).__name__
            try:
                vm.spend(1)
                if name in _COMPOUND:
                    exit = yield from _COMPOUND[name](vm, node, frame)
                elif frame.scope.is_generator and kind(getattr(node, "value", None)) == "Yield":
                    exit = yield from _yield(vm, node, frame)
                else:
                    exit = _SIMPLE[name](vm, node, frame)
            except (ConfigError, OutOfBudget) as error:
                error.span = error.span or NodeSpan(frame.source, node)
                raise
            if exit:
                return exit
    return None


def _yield(vm: Machine, node: Node, frame: Frame) -> Run:
    operand = node.value.value
    result: Any = None
    if kind(operand) == "From":
        inner = expressions.evaluate(vm, operand.item, frame)
        yield from loops.each(vm, inner, frame, lambda item: loops.emit(vm, frame, item))
        result = Unknown("it is what a generator returns", NodeSpan(frame.source, node))
    else:
        yield from loops.emit(vm, frame, expressions.traced(vm, operand, frame) if operand else (None, None))
    for holder in getattr(node, "targets", [node] if hasattr(node, "target") else []):
        names.assign(vm, holder.target, result, None, frame)
    return Exit("return") if kind(node) == "Return" else None


def _expression(vm: Machine, node: Node, frame: Frame) -> None:
    expressions.evaluate(vm, node.value, frame)


def _assign(vm: Machine, node: Node, frame: Frame) -> None:
    value, span = expressions.traced(vm, node.value, frame)
    for target in node.targets:
        names.assign(vm, target.target, value, span, frame)


def _annotated(vm: Machine, node: Node, frame: Frame) -> None:
    if frame.kind == "class" and kind(node.target) == "Name" and not classes.is_class_variable(node.annotation):
        frame.annotated.append(node.target.value)
    if node.value:
        names.assign(vm, node.target, *expressions.traced(vm, node.value, frame), frame)


def _augmented(vm: Machine, node: Node, frame: Frame) -> None:
    target, span = node.target, NodeSpan(frame.source, node)
    symbol = operators.SYMBOLS[kind(node.operator).removesuffix("Assign")]

    def changed(old: Any) -> Any:
        if isinstance(old, Unknown):
            vm.may_raise(old)
        return operators.in_place(vm, symbol, old, expressions.evaluate(vm, node.value, frame), span)

    if kind(target) == "Name":
        return names.assign(vm, target, changed(expressions.evaluate(vm, target, frame)), span, frame)
    owner = expressions.evaluate(vm, target.value, frame)
    if kind(target) == "Attribute":
        old = calls.or_unknown(attributes.get_attr, vm, owner, target.attr.value)
        return attributes.set_attr(vm, owner, target.attr.value, changed(old), span)
    key, at = expressions.index_of(vm, target, frame)
    return containers.set_item(vm, owner, key, changed(calls.or_unknown(containers.get_item, vm, owner, key)), span, at)


def _check(vm: Machine, test: Node, frame: Frame) -> bool | Unknown:
    """The truth of a test that guards a failure. An unset environment variable may well be set in the real run."""
    read_before, vm.read_unset_variable = vm.read_unset_variable, False
    try:
        truth = expressions.test(vm, test, frame)
        if vm.read_unset_variable or (read_before and _tests_for_none(vm, test, frame)):
            return Unknown("it needs an environment variable that was not given with --env")
        return truth
    finally:
        vm.read_unset_variable |= read_before


def _tests_for_none(vm: Machine, test: Node, frame: Frame) -> bool:
    subject = getattr(test, "left", None) or getattr(test, "expression", test)
    return kind(subject) == "Name" and expressions.evaluate(vm, subject, frame) is None


def _ends_in_failure(block: Node) -> bool:
    last = block.body[-1]
    last = last.body[-1] if kind(last) == "SimpleStatementLine" else last
    callee = getattr(last.value, "func", None) if kind(last) == "Expr" else None
    return kind(last) == "Raise" or getattr(getattr(callee, "attr", callee), "value", None) == "exit"


def _assert(vm: Machine, node: Node, frame: Frame) -> None:
    truth = _check(vm, node.test, frame)
    if isinstance(truth, Unknown):
        vm.may_raise(truth)
    elif not truth:
        message = expressions.evaluate(vm, node.msg, frame) if node.msg else None
        raise vm.fail("AssertionError", message[:200] if isinstance(message, str) else "the assertion is false")


def _return(vm: Machine, node: Node, frame: Frame) -> Exit:
    return Exit("return", expressions.evaluate(vm, node.value, frame) if node.value else None)


def _definition(vm: Machine, node: Node, frame: Frame) -> None:
    decorators = [expressions.traced(vm, item.decorator, frame) for item in node.decorators]
    name, span = node.name.value, NodeSpan(frame.source, node.name)
    value = classes.define(vm, node, frame) if kind(node) == "ClassDef" else calls.define(vm, name, node, frame)
    for decorator, place in reversed(decorators):
        value = calls.call(vm, decorator, [value], None, Site(place))
    names.bind(vm, name, value, span, frame)


def _type_alias(vm: Machine, node: Node, frame: Frame) -> None:
    span = NodeSpan(frame.source, node)
    names.bind(vm, node.name.value, Unknown("it is a type alias", span), span, frame)


def _if(vm: Machine, node: Node, frame: Frame) -> Run:
    def otherwise() -> Run:
        if kind(node.orelse) == "If":
            return _if(vm, node.orelse, frame)
        return run_block(vm, node.orelse.body, frame) if node.orelse else branches.nothing()

    truth = (_check if _ends_in_failure(node.body) else expressions.test)(vm, node.test, frame)
    if isinstance(truth, Unknown):
        return branches.explore(vm, frame, [lambda: run_block(vm, node.body, frame), otherwise], truth)
    return run_block(vm, node.body, frame) if truth else otherwise()


_SIMPLE: dict[str, Callable[[Machine, Node, Frame], Exit | None]] = {
    **dict.fromkeys(("Pass", "Global", "Nonlocal"), lambda vm, node, frame: None),
    **dict.fromkeys(("FunctionDef", "ClassDef"), _definition),
    "Expr": _expression,
    "Assign": _assign,
    "AnnAssign": _annotated,
    "AugAssign": _augmented,
    "Assert": _assert,
    "Return": _return,
    "TypeAlias": _type_alias,
    "Break": lambda vm, node, frame: BREAK,
    "Continue": lambda vm, node, frame: CONTINUE,
    "Del": lambda vm, node, frame: names.assign(vm, node.target, ABSENT, None, frame),
    "Raise": lambda vm, node, frame: handlers.run_raise(vm, node, frame),
    "Import": lambda vm, node, frame: imports.run_import(vm, node, frame),
    "ImportFrom": lambda vm, node, frame: imports.run_import_from(vm, node, frame),
}
_COMPOUND: dict[str, Callable[[Machine, Node, Frame], Run]] = {
    **dict.fromkeys(("Try", "TryStar"), lambda vm, node, frame: handlers.run_try(vm, node, frame)),
    "If": _if,
    "For": lambda vm, node, frame: loops.run_for(vm, node, frame),
    "While": lambda vm, node, frame: loops.run_while(vm, node, frame),
    "With": lambda vm, node, frame: handlers.run_with(vm, node, frame),
    "Match": lambda vm, node, frame: patterns.run_match(vm, node, frame),
}
