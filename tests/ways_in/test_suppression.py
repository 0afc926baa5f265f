"""`# netlint: ignore[CODE]`."""

import pytest
from support.command_line import CLEAN, HEADER, cli, save_model, write

import netlint

TWO_FAULTS = """\
{top}
use_tensorflow = True
{second}
extern_data = dict(data=dict(dim=40))
CLASS = "linaer"{constant}
{network}
network = {{
    {above}
    "a": {{{opening}
        "class": "linaer",{line}
        "from": "data",{other_line}
        "is_output_layer": True,
    }},{closing}
    {above_b}
    "b": {{"class": CLASS, "from": "data", "is_output_layer": True}},{line_b}
    "output": {{"class": "copy", "from": "data"}},
}}
"""
PLACES = "top second constant network above opening line other_line closing above_b line_b"


def lint_with(**comments):
    text = TWO_FAULTS.format(**{**dict.fromkeys(PLACES.split(), ""), **comments})
    return netlint.lint("net.py", source=text)


def said(report):
    return [(found.code, found.layer) for found in (*report.errors, *report.warnings)]


A, B, STALE = ("NL101", "a"), ("NL101", "b"), ("NL601", None)


@pytest.mark.parametrize(
    ("place", "left"),
    [
        ("line", [B]),
        ("above", [B]),
        ("opening", [B]),
        ("closing", [B]),
        ("above_b", [A]),
        ("line_b", [A]),
        ("network", []),
        ("top", []),
        ("other_line", [A, B, STALE]),
        ("second", [A, B, STALE]),
    ],
)
def test_what_a_comment_covers(place, left):
    assert said(lint_with(**{place: "# netlint: ignore[NL101]"})) == left


@pytest.mark.parametrize(
    "comment",
    [
        "#netlint:ignore[NL101]",
        "# netlint: ignore [ NL101 ] we register it elsewhere",
        "# (T,40)  # netlint: ignore[NL101]  # noqa",
        "# netlint: ignore[NL1]",
        "# netlint: ignore[NL101, NL005, NL601]",
    ],
)
def test_ways_to_write_it(comment):
    assert said(lint_with(line=comment)) == [B]


def test_a_layer_is_covered_wherever_its_finding_points():
    text = CLEAN.replace('"class": "linear", "from": "data"', '**COMMON, "from": "data"')
    text = text.replace("network", 'COMMON = {"class": "linaer"}\nnetwork')
    assert [found.location.line for found in netlint.lint("n.py", source=text).errors] == [4]
    assert said(netlint.lint("n.py", source=text.replace("8},", "8},  # netlint: ignore[NL101]"))) == []


def test_only_the_stale_code_is_reported():
    report = lint_with(line="  # netlint: ignore[NL101, NL005]")
    [stale] = report.warnings
    place = stale.location
    assert (stale.code, place.line, place.text[place.column - 1 : place.end_column - 1]) == ("NL601", 10, "NL005")
    assert "Hidden: " in str(report)
    assert "1 by comments" in str(report)


@pytest.mark.parametrize(
    ("comment", "advice"),
    [
        ("# netlint: ignore", "name the codes"),
        ("# netlint: ignore[]", "name the codes"),
        ("# netlint: ignore[NL101", "name the codes"),
        ("# netlint: ignore[nl101]", "did you mean NL101?"),
        ("# netlint: ignore[unknown-class]", "did you mean NL101?"),
        ("# netlint: ignore[NL999]", "lists the codes"),
        ("# netlint: ingore[NL101]", "ignore[CODE]"),
        ("# netlint: disable=NL101", "ignore[CODE]"),
        ("# netlint: ignore-file[NL101]", "whole file"),
    ],
)
def test_a_comment_that_cannot_work_says_so(comment, advice):
    report = lint_with(line=comment)
    assert said(report) == [A, B, ("NL602", None)]
    assert advice in report.warnings[0].help


def test_other_comments_and_strings_are_left_alone():
    text = CLEAN + 'about = "# netlint: ignore[NL101]"\n# netlint: shape [B,T,F(3)]\n# run netlint: it helps\n'
    assert not [found for found in netlint.lint("n.py", source=text).findings if found.code in ("NL601", "NL602")]


def test_a_comment_that_a_wider_run_may_need_is_only_noted():
    save_model("model.001")

    def severity(code, **options):
        report = netlint.lint("n.py", source=f"# netlint: ignore[{code}]\n{CLEAN}", **options)
        return [found.severity for found in report.findings if found.code == "NL601"]

    assert severity("NL101") == severity("NL301", load="model.001") == ["warning"]
    assert severity("NL101", task="train") == severity("NL101", epoch=1) == severity("NL301") == ["note"]


def test_ignoring_a_code_does_not_make_its_comments_stale():
    text = TWO_FAULTS.format(**{**dict.fromkeys(PLACES.split(), ""), "line": "# netlint: ignore[NL101]"})
    assert said(netlint.lint("n.py", source=text, ignore="NL101")) == []


def test_a_comment_in_an_imported_module():
    module = 'net = {\n    "output": {"class": "linaer", "from": "data"},%s\n}\n'
    config = HEADER + "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nimport nets\nnetwork = nets.net\n"
    write({"net.config": config, "nets.py": module % ""})
    assert "nets.py:2:25: error[NL101]" in cli("net.config").out
    write({"nets.py": module % "  # netlint: ignore[NL101, NL005]"})
    assert cli("net.config", "--strict").status == 0


@pytest.mark.parametrize("rest", ["x = (\n", "x = '''\n", "x = " + "(" * 3000, "\0", "if 1:\n        a\n    b\n"])
def test_comments_in_a_file_that_does_not_parse(rest):
    report = netlint.lint("n.py", source=f"# netlint: ignore[NL101]\n{CLEAN}{rest}")
    assert report.problems == []
    assert {code for code, _ in said(report)} - {"NL004"} == {"NL001"}
