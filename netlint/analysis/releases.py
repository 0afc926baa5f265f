"""Which releases a config works with. It is checked again only where a fact that it has touched changes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from netlint.model import codes
from netlint.model.dialect import CHANGES
from netlint.model.findings import Finding
from netlint.model.lifetime import Fact, Lifetime, includes, watching
from netlint.model.published import first_from, last_before, published
from netlint.model.ranges import ReleaseRange, Survey
from netlint.model.release import Release
from netlint.model.result import ConfigResult

_LOADING, _STARTING = "NL3", "NL7"
_FACTS_OF_STARTING = ("job", "flag")
_NAME_IS_UNKNOWN = (codes.UNKNOWN_CLASS, codes.UNKNOWN_OPTION)
_WORDING = {
    "class": ("the layer class {name!r} is new", "the layer class {name!r} is gone"),
    "loss": ("the loss {name!r} is new", "the loss {name!r} is gone"),
    "unit": ("the unit {name!r} is new", "the unit {name!r} is gone"),
    "activation": ("the activation {name!r} is new", "the activation {name!r} is gone"),
    "option": ("{owner} takes {name!r}", "{owner} no longer takes {name!r}"),
    "any option": ("{owner} takes any option", "{owner} refuses options that it does not know"),
    "required": ("{owner} needs {name!r}", "{owner} no longer needs {name!r}"),
    "flag": ("{owner} counts as {name}", "{owner} no longer counts as {name}"),
    "module": ("the module {name} is new", "the module {name} is gone"),
    "name": ("{owner} has {name!r}", "{owner} no longer has {name!r}"),
    "job": ("{owner}: {name!r} is new", "{owner}: {name!r} is gone"),
    "change": ("{name}", "no longer: {name}"),
}


class _Sample(NamedTuple):
    """One evaluation, and the releases that it stands for."""

    span: ReleaseRange
    result: ConfigResult
    asked: dict[Fact, Lifetime]

    def outcome(self) -> Any:
        span = self.span
        shapes = {name: parameter.shape for name, parameter in self.result.params.items()} if span.builds else None
        fault = (span.error.code, span.error.layer) if span.error and not span.builds else None
        return span.builds, span.job_fails, span.loads, shapes, fault


def survey(path: str, check: Callable[[Release], ConfigResult], *, has_checkpoint: bool) -> Survey:
    found, samples = Survey(path), list[_Sample]()
    for sample in _samples(check, has_checkpoint):
        found.evaluations += 1
        if sample.result.problems or sample.result.skipped:
            found.problems, found.skipped = sample.result.problems, sample.result.skipped
            return found
        samples.insert(0, sample)
    before = built = None
    for _, alike in groupby(samples, _Sample.outcome):
        first, *_ = group = list(alike)
        span = replace(group[-1].span, first=first.span.first, changes=_changes(before, first) if before else ())
        if span.builds:
            span = replace(span, parameter_changes=(*_parameter_changes(built.result, first.result),) if built else ())
            built = first
        found.ranges.append(span)
        before = group[-1]
    return found


def _samples(check: Callable[[Release], ConfigResult], has_checkpoint: bool) -> Iterator[_Sample]:
    """Newest first. Whether the job starts matters only down to the first that works, and half of all facts are its."""
    last: Release | None = published()[-1]
    one_works = False
    while last:
        with watching() as asked:
            result = check(last)
        if one_works:
            asked = {fact: lifetime for fact, lifetime in asked.items() if fact.kind not in _FACTS_OF_STARTING}
            result.findings = [finding for finding in result.findings if not finding.code.startswith(_STARTING)]
        if any(x.code in _NAME_IS_UNKNOWN for x in result.findings if x.severity == "error"):
            # Nothing else matters until a name that is missing here is there.
            asked = {x: life for x, life in asked.items() if x.kind != "change" and not includes(life, last)}
        since = max((edge for lifetime in asked.values() for edge in lifetime if edge <= last), default=published()[0])
        first = first_from(since) or last
        span = _judge(first, last, result, has_checkpoint)
        yield _Sample(span, result, asked)
        one_works |= span.works
        last = last_before(first)


def _judge(first: Release, last: Release, result: ConfigResult, has_checkpoint: bool) -> ReleaseRange:
    errors = [finding for finding in result.findings if finding.severity == "error"]
    loading, starting = ([x for x in errors if x.code.startswith(prefix)] for prefix in (_LOADING, _STARTING))
    if building := [x for x in errors if x not in loading and x not in starting]:
        return ReleaseRange(first, last, False, False, None, building[0])
    if result.unchecked:
        return ReleaseRange(first, last, None, False, None, unchecked=result.unchecked)
    compared = has_checkpoint and not _with_code(result, codes.CHECKPOINT_NOT_COMPARED)
    loads = False if loading else compared or None
    return ReleaseRange(first, last, True, bool(starting), loads, next(iter(errors), None))


def _with_code(result: ConfigResult, code: str) -> list[Finding]:
    return [finding for finding in result.findings if finding.code == code]


def _changes(older: _Sample, newer: _Sample) -> tuple[str, ...]:
    """Whatever made the two differ was asked by both, before they went their own ways."""
    said = []
    for fact, lifetime in newer.asked.items():
        if fact in older.asked and (holds := includes(lifetime, newer.span.first)) != includes(
            lifetime, older.span.last
        ):
            name = CHANGES[fact.name].what if fact.kind == "change" else fact.name
            said.append(_WORDING[fact.kind][not holds].format(name=name, owner=fact.owner))
    return tuple(said)


def _parameter_changes(old: ConfigResult, new: ConfigResult) -> list[str]:
    def shape(result: ConfigResult, name: str) -> str:
        sizes = result.params[name].shape
        return "unknown" if sizes is None else f"[{','.join(map(str, sizes))}]"

    changes = [f"{name} is gone" for name in old.params if name not in new.params]
    for name in new.params:
        if name not in old.params:
            changes.append(f"{name} is new")
        elif shape(old, name) != shape(new, name):
            changes.append(f"{name} goes from {shape(old, name)} to {shape(new, name)}")
    return changes
