"""The values that stand in the text itself."""

from __future__ import annotations

import ast
import warnings
from typing import Any

import libcst as cst

CONSTANTS = {"True": True, "False": False, "None": None}
_LONGEST_NUMBER = 15
"""A longer one counts against the evaluator's limits."""


def parse_literal(text: str) -> Any:
    """A string or a number, as written."""
    if text[0] in "\"'" and "\\" not in text and text[1] != text[0]:
        return text[1:-1]
    if text.isdigit():
        return int(text)
    if text.replace(".", "", 1).isdigit():
        return float(text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.literal_eval(text)


def literal_value(node: cst.BaseExpression, default: Any) -> Any:
    """The string, short number, truth value or None that the node is."""
    if type(node) is cst.SimpleString:
        return parse_literal(node.value)
    if type(node) is cst.Name:
        return CONSTANTS.get(node.value, default)
    if (type(node) is cst.Integer or type(node) is cst.Float) and len(node.value) <= _LONGEST_NUMBER:
        return parse_literal(node.value)
    return default
