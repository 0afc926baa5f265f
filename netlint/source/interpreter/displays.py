"""Displays whose keys and items are mostly written out, as a layer's are.

Pretraining may evaluate one hundreds of times, so the part that is the same each time is worked out once, and copied.
"""

from __future__ import annotations

from typing import Any

import libcst as cst

from netlint.model.spans import Span
from netlint.model.values import TracedDict, TracedList
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Frame
from netlint.source.interpreter.operands import traced
from netlint.source.interpreter.unknowns import ABSENT
from netlint.source.syntax.literals import literal_value
from netlint.source.syntax.parsing import NodeSpan, Source

_LONGEST_LIST = 20


class Form:
    """A dict display with its keys and literals filled in, and blanks for its other values."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self.values: dict[str, Any] = {}
        self.key_spans: dict[str, Span] = {}
        self.value_spans: dict[str, Any] = {}
        self.blanks: list[tuple[str, cst.BaseExpression, Form | _Literals | None]] = []
        self.steps = 0

    def fill(self, vm: Machine, frame: Frame) -> TracedDict:
        vm.steps -= self.steps
        result = vm.new_dict(self.span)
        result.update(self.values)
        result.key_spans.update(self.key_spans)
        spans: dict[str, Any] = result.value_spans
        spans.update(self.value_spans)
        for key, node, inner in self.blanks:  # No code can reach the dict yet, so the journal need not know.
            if inner:
                result[key] = inner.fill(vm, frame)
            else:
                result[key], spans[key] = traced(vm, node, frame)
        return result


class _Literals:
    """A short list display of nothing but literals, such as a layer's "from"."""

    def __init__(self, span: Span, items: list[Any], spans: list[Span]) -> None:
        self.span, self.items, self.spans = span, items, spans

    def fill(self, vm: Machine, frame: Frame) -> TracedList:
        vm.steps -= len(self.items)
        return vm.new_list(self.items, self.spans, self.span)


def form_of(node: cst.Dict, source: Source) -> Form | None:
    """None unless the keys are distinct string literals."""
    form: Form | None = source.forms.get(id(node), ABSENT)
    if form is ABSENT:
        form = source.forms[id(node)] = _new_form(node, source)
    return form


def _new_form(node: cst.Dict, source: Source) -> Form | None:
    form = Form(NodeSpan(source, node))
    for element in node.elements:
        if type(element) is not cst.DictElement:
            return None
        key = literal_value(element.key, ABSENT)
        if type(key) is not str or key in form.values:
            return None
        value = form.values[key] = literal_value(element.value, ABSENT)
        form.key_spans[key], form.value_spans[key] = NodeSpan(source, element.key), NodeSpan(source, element.value)
        if value is ABSENT:
            form.blanks.append((key, element.value, _inner_form(element.value, source)))
    form.steps = 2 * len(form.values) - sum(inner is None for _, _, inner in form.blanks)
    return form


def _inner_form(node: cst.BaseExpression, source: Source) -> Form | _Literals | None:
    if type(node) is cst.Dict:
        return form_of(node, source)
    if type(node) is not cst.List or len(node.elements) > _LONGEST_LIST:
        return None
    items = [literal_value(x.value, ABSENT) if type(x) is cst.Element else ABSENT for x in node.elements]
    if ABSENT in items:
        return None
    return _Literals(NodeSpan(source, node), items, [NodeSpan(source, x.value) for x in node.elements])
