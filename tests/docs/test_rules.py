"""Every code has a text, every text's examples do what it says, and the rule reference is up to date."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from support.command_line import cli
from support.index_files import write_checkpoint

from netlint.analysis.pipeline import select_network
from netlint.loading.check import predict_checkpoint
from netlint.model.options import Options
from netlint.rules import codes, rule

ROOT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"^## (\w+)\n\n```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(code):
    return dict(EXAMPLE.findall(rule(code).text))


def options_of(example):
    first_line = re.match(r"# options: (.*)", example)
    return shlex.split(first_line[1]) if first_line else []


def lint_example(code, heading):
    texts = examples(code)
    if "Saved" in texts:
        Path("saved.py").write_text(texts["Saved"])
        saved = predict_checkpoint(select_network("saved.py", Options())[1], "model.001")
        write_checkpoint(Path("model.001"), {name: (x.shape, x.dtype) for name, x in saved.variables.items()})
    name = "example.config" if texts[heading].startswith("#!") else "example.py"
    Path(name).write_text(texts[heading].replace("SAVED", "model.001"))
    options = [word.replace("SAVED", "model.001") for word in options_of(texts[heading])]
    answer = cli(name, *options, "--no-cache", "--no-settings", "--format", "json").json
    assert answer["problems"] == []
    return answer["findings"]


@pytest.mark.parametrize("code", codes())
def test_the_examples(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert code in [finding["code"] for finding in lint_example(code, "Bad")]
    good = lint_example(code, "Good")
    assert [f"{x['code']} {x['message']}" for x in good if x["code"] == code or x["severity"] == "error"] == []


@pytest.mark.parametrize("code", codes())
def test_the_form(code):
    assert re.match(rf"# {code} [a-z0-9]+(-[a-z0-9]+)*\n\n(?!#)(.+\n)+\n[^#]", rule(code).text)
    assert list(examples(code)) in (["Bad", "Good"], ["Bad", "Good", "Saved"])
    assert [rule(other).name for other in codes()].count(rule(code).name) == 1


def test_every_code_in_the_source_has_a_text():
    files = [*ROOT.glob("netlint/**/*.py"), *ROOT.glob("plugins/**/*.py")]
    used = {code for file in files for code in re.findall(r"\bNL\d{3}\b", file.read_text(encoding="utf-8"))}
    assert "NL301" in used
    assert sorted(used - set(codes())) == []


def test_the_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts" / "generate_rules.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run python scripts/generate_rules.py"
