"""Dict displays whose keys are all written out, as a layer's are.

Pretraining may evaluate one hundreds of times, so the part that is the same each time is worked out once, and copied.
"""

from __future__ import annotations

from typing import Any

import libcst as cst

from netlint.model.spans import Span
from netlint.model.values import TracedDict
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import Frame
from netlint.source.interpreter.operands import traced
from netlint.source.interpreter.unknowns import ABSENT
from netlint.source.syntax.literals import literal_value
from netlint.source.syntax.parsing import NodeSpan, Source


class Form:
    """A display with its keys and literals filled in, and blanks for its other values."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self.values: dict[str, Any] = {}
        self.key_spans: dict[str, Span] = {}
        self.value_spans: dict[str, Any] = {}
        self.blanks: list[tuple[str, cst.BaseExpression]] = []

    def fill(self, vm: Machine, frame: Frame) -> TracedDict:
        vm.steps -= 2 * len(self.values) - len(self.blanks)
        result = vm.new_dict(self.span)
        result.update(self.values)
        result.key_spans = self.key_spans.copy()
        result.value_spans = spans = self.value_spans.copy()
        for key, node in self.blanks:  # No code can reach the dict yet, so the journal need not know.
            result[key], spans[key] = traced(vm, node, frame)
        return result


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
            form.blanks.append((key, element.value))
    return form
