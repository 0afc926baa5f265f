"""Every value points at the place where a user would change it."""

import ast

import pytest
from support.evaluating import evaluate, text_at

from netlint.model.values import key_span, span_of, value_span


@pytest.mark.parametrize(
    "code",
    [
        "r = {'k': (7 + 0)}",
        "r = dict(k=7 + 0)",
        "a = {'k': 7 + 0}; r = dict(a, j=1)",
        "a = {'k': 7 + 0}; r = {**a}.copy()",
        "import copy; r = copy.deepcopy([{'k': 7 + 0}])[0]",
        "r = eval('%r' % {'k': 7 + 0})",
        "r = {'k': 1}; r.update(k=7 + 0)",
        "r = {'j': 7 + 0}; r['k'] = r.pop('j')",
        "r = {}; r.setdefault('k', 7 + 0)",
        "def f(**options): return options\nr = f(k=7 + 0)",
        "def f(n): return {'k': n}\ndef g(m): return f(n=m)\nr = g(7 + 0)",
        "def f(n=7 + 0): return {'k': n}\nr = f()",
        "r = {k: v for k, v in {'k': 7 + 0}.items()}",
        "r = {'k': n for n in [7 + 0]}",
        "r = {'k': 1 if 0 else 7 + 0}",
        "class A:\n def __init__(self, n): self.n = n\nr = {'k': A(7 + 0).n}",
        "é = 'äö'; r = {'k': 7 + 0}",
        "\n\n  r = {'k': 7 + 0}",
        "if 0: pass\nelif 1 and 2 and 3:\n try:\n  for i in [1]: r = {'k': 7 + 0}\n finally: pass",
    ],
)
def test_a_value_keeps_its_place(code):
    assert text_at(value_span(evaluate(code).values["r"], "k")) == "7 + 0"


def test_a_global_is_shown_where_it_is_used():
    assert text_at(value_span(evaluate("size = 3\nr = {'k': size}").values["r"], "k")) == "size"


def test_keys_items_and_containers_have_places():
    values = evaluate("def add(name): r[name] = dict(k=['a'] + ['b', 'c'][1:])\nr = {}\nadd('layer')").values
    layer = values["r"]["layer"]
    assert text_at(key_span(values["r"], "layer")) == "'layer'"
    assert text_at(key_span(layer, "k")) == "k"
    assert text_at(span_of(layer)).startswith("dict(")
    assert [text_at(value_span(layer["k"], index)) for index in range(2)] == ["'a'", "'c'"]


def test_a_key_written_twice_in_one_display_is_recorded():
    values = evaluate("a = {\n'k': 1,\n'k': 2}\nb = {**a, 'k': 3}").values
    [(key, first, second)] = values["a"].overwritten
    assert (key, first.locate().line, second.locate().line) == ("k", 2, 3)
    assert values["b"].overwritten == ()


def test_a_failure_points_at_the_culprit_and_lists_the_calls():
    failure = evaluate("def f(size): pass\ndef g():\n  f(sise=1)\ng()").failure
    assert text_at(failure.span) == "sise"
    assert "did you mean 'size'?" in failure.message
    assert [text_at(span) for span in failure.calls] == ["g()"]


def test_a_multi_line_span_ends_where_cpython_says():
    code = "r = {'k': [\n  1,\n]}"
    place, node = value_span(evaluate(code).values["r"], "k").locate(), ast.parse(code).body[0].value.values[0]
    assert (place.end_line, place.end_column) == (node.end_lineno, node.end_col_offset + 1)
