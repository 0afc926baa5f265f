"""The `match` statement."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import libcst as cst

from netlint.model.values import Unknown
from netlint.source.interpreter import (
    attributes,
    branches,
    containers,
    copying,
    kinds,
    members,
    names,
    operands,
    operators,
)
from netlint.source.interpreter.flow import Run
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Class, Frame, Instance
from netlint.source.interpreter.unknowns import ABSENT, Verdict, bare, or_unknown, present
from netlint.source.syntax.scopes import captured_names

Pattern = cst.MatchPattern | cst.MatchStar


def run_match(vm: Machine, node: cst.Match, frame: Frame) -> Run:
    subject = vm.evaluate(node.subject, frame)

    def from_case(index: int) -> Run:
        if index == len(node.cases):
            return branches.nothing()
        case = node.cases[index]
        verdict = _matches(vm, case.pattern, subject, frame)
        if case.guard and verdict is True:
            verdict = operands.test(vm, case.guard, frame)
        sides = [lambda: vm.run_block(case.body, frame), lambda: from_case(index + 1)]
        return branches.explore(vm, frame, sides, verdict) if isinstance(verdict, Unknown) else sides[not verdict]()

    return from_case(0)


def _matches(vm: Machine, pattern: Pattern, value: Any, frame: Frame) -> Verdict:
    def all_match(pairs: Iterable[tuple[Pattern, Any]]) -> Verdict:
        return operators.all_of(_matches(vm, part, item, frame) for part, item in pairs)

    match pattern:
        case cst.MatchValue() | cst.MatchSingleton():
            symbol = "==" if isinstance(pattern, cst.MatchValue) else "is"
            wanted = vm.evaluate(pattern.value, frame)
            return operators.truth(vm, operators.compare(vm, symbol, value, wanted))
        case cst.MatchAs() | cst.MatchStar():
            inner = getattr(pattern, "pattern", None)
            verdict = _matches(vm, inner, value, frame) if inner else True
            if verdict and pattern.name:
                names.assign(vm, pattern.name, value, None, frame)
            return verdict
        case cst.MatchOr():
            return operators.any_of(_matches(vm, option.pattern, value, frame) for option in pattern.patterns)
    if why := value if isinstance(value, Unknown) else containers.unsure_of(vm, value):
        return _undecided(vm, pattern, value, why, frame)
    if isinstance(pattern, cst.MatchClass):
        cls = vm.evaluate(pattern.cls, frame)
        verdict = kinds.is_instance(vm, value, cls)
        if isinstance(verdict, Unknown):
            return _undecided(vm, pattern, value, verdict, frame)
        return verdict and all_match(_class_parts(vm, pattern, cls, value))
    if isinstance(value, Instance) and (value.cls.unread_base or value.cls.is_abstract_base or value.cls.path):
        return _undecided(vm, pattern, value, Unknown("it may be a sequence or a mapping"), frame)
    if isinstance(pattern, cst.MatchMapping):
        if not isinstance(value, dict):
            return False
        keys = [vm.evaluate(element.key, frame) for element in pattern.elements]
        items = [containers.look_up(vm, value, key) for key in keys]
        if any(item is ABSENT for item in items):
            return False
        if pattern.rest:
            rest = copying.copy(vm, value)
            for key in keys:
                containers.remove(vm, rest, key)
            names.assign(vm, pattern.rest, rest, None, frame)
        return all_match(
            (element.pattern, present(item)) for element, item in zip(pattern.elements, items, strict=True)
        )
    if not isinstance(value, (list, tuple, range)) or not isinstance(pattern, (cst.MatchList, cst.MatchTuple)):
        return False
    parts = [part if isinstance(part, cst.MatchStar) else part.value for part in pattern.patterns]
    items = or_unknown(containers.values_of, vm, value)
    if isinstance(items, Unknown):
        return _undecided(vm, pattern, value, items, frame)
    star = next((i for i, part in enumerate(parts) if isinstance(part, cst.MatchStar)), None)
    if star is not None and (end := len(items) - (len(parts) - star - 1)) >= star:
        items[star:end] = [vm.new_list(items[star:end])]
    return len(items) == len(parts) and all_match(zip(parts, items, strict=True))


def _class_parts(vm: Machine, pattern: cst.MatchClass, cls: Any, value: Any) -> Iterable[tuple[Pattern, Any]]:
    named_by_class = members.find(cls, "__match_args__") if isinstance(cls, Class) else ()
    fields = list(named_by_class if isinstance(named_by_class, tuple) else cls.fields or ())
    for index, part in enumerate(pattern.patterns):
        named = index < len(fields) and isinstance(fields[index], str)
        yield part.value, or_unknown(attributes.get_attr, vm, value, fields[index]) if named else value
    for keyword in pattern.kwds:
        yield keyword.pattern, or_unknown(attributes.get_attr, vm, value, keyword.key.value)


def _undecided(vm: Machine, pattern: Pattern, value: Any, why: Unknown, frame: Frame) -> Unknown:
    for name in captured_names(pattern):
        names.assign(vm, name, containers.any_item(vm, value, why), None, frame)
    return bare(why)
