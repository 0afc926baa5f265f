"""Evaluating snippets, and comparing the outcome with CPython's."""

import textwrap
import warnings

from netlint.model.values import Unknown, doubt_of
from netlint.source.read import parse_config

UNKNOWN = "<unknown>"
MAYBE = "<maybe absent>"


def evaluate(code, **options):
    return parse_config("config.py", textwrap.dedent(code)).evaluate(**options)


def result_of(code, **options):
    """The snippet's `r`, with markers for what is unknown."""
    config = evaluate(code, **options)
    assert config.failure is None
    assert config.values.doubt is None
    return outline(config.values["r"])


def outline(value):
    if doubt_of(value):
        return MAYBE if isinstance(value, Unknown) and value.maybe_absent else UNKNOWN
    if isinstance(value, dict):
        return {outline(key): outline(item) for key, item in value.items()}
    for cls in (list, tuple, set):
        if isinstance(value, cls):
            return cls(map(outline, value))
    return value


def cpython(code):
    """The globals after running one of our own snippets, and the exception that ended it."""
    names = {"__name__": "builtins"}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(compile(textwrap.dedent(code), "<snippet>", "exec", dont_inherit=True), names)
    except Exception as error:
        return names, error
    return names, None


def text_at(span):
    place = span.locate()
    return place.text[place.column - 1 : place.end_column - 1 if place.end_line == place.line else None]


def snippets(text):
    """Cases written one after another, with `---` lines between them."""
    return [case.strip("\n") + "\n" for case in text.split("\n---\n")]
