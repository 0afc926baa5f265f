"""Failing on new findings only."""

import hashlib
import json
from pathlib import Path

import pytest
from support.command_line import BROKEN, CLEAN, DOUBTFUL, above, cli, codes, write

from netlint.model.findings import Finding
from netlint.model.result import ConfigResult
from netlint.project.baseline import Baseline
from netlint.project.settings import Selection

EXTRA = 'network["extra"] = {"class": "cpoy", "from": "data", "is_output_layer": True}\n'


def entries():
    return json.loads(Path("known.json").read_text())["configs"]


def test_only_new_findings_fail(monkeypatch):
    write({"exp/a.config": BROKEN, "b.config": DOUBTFUL, "c.config": CLEAN})
    done = cli("--write-baseline", "known.json")
    assert done.status == 0
    assert "2 by the baseline" in done.out
    a, b = (hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in ("exp/a.config", "b.config"))
    assert json.loads(Path("known.json").read_text()) == {
        "format_version": 1,
        "configs": {
            "b.config": [{"layer": None, "code": "NL005", "severity": "warning", "count": 1, "sha256": b}],
            "exp/a.config": [{"layer": "hidden", "code": "NL101", "severity": "error", "count": 1, "sha256": a}],
        },
    }
    write({"exp/a.config": above("# moved down\n\n", BROKEN.replace("linaer", "lniear"))})
    assert cli("--baseline", "known.json", "--strict").status == 0

    write({"exp/a.config": BROKEN + EXTRA, "c.config": BROKEN, "setup.cfg": "[netlint]\nbaseline = known.json\n"})
    assert codes() == {"b.config": [], "c.config": ["NL101"], "exp/a.config": ["NL101"]}
    monkeypatch.chdir("exp")
    assert codes() == {"a.config": ["NL101"]}
    assert codes("--no-baseline") == {"a.config": ["NL101", "NL101"]}


@pytest.mark.parametrize(
    ("accepted", "now", "left"),
    [
        (["warning"], ["warning", "warning"], ["warning"]),
        (["warning"], ["error"], ["error"]),
        (["error"], ["warning"], []),
        (["error"], ["warning", "error"], ["warning"]),
        (["note"], ["note"], ["note"]),
    ],
)
def test_more_or_worse_is_new(accepted, now, left):
    def result(severities):
        return ConfigResult("a.config", [Finding("NL101", severity, "", layer="x") for severity in severities])

    Baseline("known.json", may_be_new=True).accept([result(accepted)], Selection(None, (), ()))
    later = result(now)
    assert Baseline("known.json").hide_accepted(later) == len(now) - len(left)
    assert [finding.severity for finding in later.findings] == left


def test_writing_keeps_the_entries_of_configs_that_were_not_linted():
    write({f"{name}.config": BROKEN for name in ("fixed", "other", "removed", "troubled")})
    cli("--write-baseline", "known.json")
    write({"fixed.config": CLEAN})
    Path("removed.config").unlink()
    assert cli("fixed.config", "--write-baseline", "known.json").status == 0
    assert cli("troubled.config", "--load", "absent.001", "--write-baseline", "known.json").status == 2
    assert list(entries()) == ["other.config", "troubled.config"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN, "is not a netlint baseline"),
        ("[]", "is not a netlint baseline"),
        ('{"format_version": 1, "configs": {"a": [{"code": 1}]}}', "is not a netlint baseline"),
        ('{"format_version": 2}', "format_version 2"),
    ],
)
@pytest.mark.parametrize("option", ["--baseline", "--write-baseline"])
def test_another_file_is_neither_believed_nor_overwritten(option, content, message):
    write({"a.config": BROKEN, "known.json": content})
    done = cli("a.config", option, "known.json")
    assert done.status == 2
    assert message in done.err
    assert Path("known.json").read_text() == content


def test_a_missing_baseline_or_folder():
    write({"a.config": BROKEN})
    assert "--write-baseline makes one" in cli("--baseline", "known.json").err
    assert "cannot write the baseline" in cli("--write-baseline", "absent/known.json").err


@pytest.mark.parametrize("narrowed", [("--select", "NL3"), ("--ignore", "NL101")])
def test_writing_for_some_codes_keeps_the_others(narrowed):
    write({"net.config": BROKEN})
    cli("net.config", "--write-baseline", "known.json")
    cli("net.config", "--write-baseline", "known.json", *narrowed)
    assert codes("net.config", "--baseline", "known.json") == {"net.config": []}
