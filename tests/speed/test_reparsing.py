"""A file that shares code with earlier ones is read as if it were the first."""

import ast
import random
from pathlib import Path

import libcst
import pytest

from netlint.source.syntax import reparsing
from netlint.source.syntax.nodes import descendants
from netlint.source.syntax.parsing import Source

SAMPLES = sorted((Path(__file__).parents[2] / "sample_configs").glob("*/returnn.config"))
LAYER = '{"class": "linear", "from": ["größe"], "n_out": 4}'
STATEMENTS = (
    *(
        "x = 1",
        "x = 1; y = 2",
        "a = 1; \\\nb = 2",
        "x = 1 \\\n;",
        "(x,\n y) = 1, 2  # why",
        "",
        "# only this",
        "\fz = 3",
    ),
    *(f"a = {LAYER}", f"a = b = ({LAYER})", f"n = {{'é': {LAYER}, 'b': {LAYER},\n **{LAYER}}}", f"n.update({LAYER})"),
    *(f"n = {{'unit': {{'a': {LAYER}}}, 'pad': '{'x' * 2000}'}}", f"n = f(*{LAYER}, key={LAYER})", f'{LAYER}.get("a")'),
    *(f"def f():\n\tif x:\n\t\treturn{LAYER}\n\telse: y = {LAYER}\n\t# last", f"@(\n d)\ndef g(): return {LAYER}"),
    *(f"class A:\n  x = {{'class': __hidden, 'from': 'a long enough name'}}\n  y = {LAYER}", "_netlint_blank_0 = 1"),
    *(f"text = '''\n# no comment\na = {LAYER}\n'''", f"for i in x:\n    n[i] = {LAYER}\nelse:\n    pass"),
)
INVALID = ("return 1", "global x", "from __future__ import annotations", "def h(a, a): pass", "x = = 1", "f(a=1, a=2)")


def reading(text):
    """Every node with its value and its place."""
    source = Source("x.config", text)
    if source.tree is None:
        return source.error.message, source.error.span.locate()
    nodes = [node for node in descendants(source.tree) if isinstance(node, libcst.BaseExpression)]
    assert len({id(node) for node in nodes}) == len(nodes)
    texts = [value if isinstance(value := getattr(node, "value", None), str) else None for node in nodes]
    return [(type(node), text, source.locate(node)) for node, text in zip(nodes, texts, strict=True)]


def compare(texts, monkeypatch):
    shared = [reading(text) for text in texts]
    monkeypatch.setattr(reparsing, "_LONGEST_FILE_KEPT", -1)
    assert shared == [reading(text) for text in texts]


@pytest.mark.parametrize("seed", range(20))
def test_files_made_of_the_same_statements(seed, monkeypatch):
    rng = random.Random(seed)
    files = [rng.choices(STATEMENTS, k=8) for _ in range(12)]
    for lines in rng.sample(files, 3):
        lines.insert(rng.randrange(9), rng.choice(INVALID))
    compare(["\n".join(lines) for lines in files], monkeypatch)


def test_the_samples_as_lines_are_taken_out(monkeypatch):
    rng, texts = random.Random(0), []
    for path in SAMPLES:
        lines = path.read_text().split("\n")
        texts += ["\n".join(lines[:gap] + lines[gap + 1 :]) for gap in rng.sample(range(len(lines)), 4)]
    compare(texts, monkeypatch)


def test_only_what_is_new_goes_to_libcst(monkeypatch):
    before = f"size = 3\nnetwork = {{'a': {LAYER}, 'b': {LAYER.replace('4', '5')}, 'pad': '{'x' * 2000}'}}\n"
    Source("a.config", before)
    given, parse = [], libcst.parse_module
    monkeypatch.setattr(libcst, "parse_module", lambda text: given.append(text) or parse(text))
    after = before.replace("5", "6")
    assert ast.dump(ast.parse(Source("b.config", after).tree.code)) == ast.dump(ast.parse(after))
    [text] = given
    assert '"n_out": 6' in text and '"n_out": 4' not in text and "size" not in text


def test_libcst_still_checks_the_nodes_that_others_make():
    Source("x.config", "x = 1")
    with pytest.raises(libcst.CSTValidationError):
        libcst.Name("not a name")
