"""No way in goes round the project's settings, and none passes without having looked."""

import os
import runpy

import pytest
from support.command_line import BROKEN, CLEAN, OTHER_FILES, above, cli, write

import netlint
from netlint.model.result import ConfigResult
from netlint.project.baseline import Baseline
from netlint.project.settings import Selection

PLUGIN = 'from netlint.plugin import layer_rule\nrule = layer_rule("linaer")(lambda ctx: ctx.default_output())\n'
ACCEPTANCES = {
    "ignore": {"setup.cfg": "[netlint]\nignore = NL101\n"},
    "per-file-ignores": {"setup.cfg": "[netlint]\nper-file-ignores = a.config: NL101\n"},
    "plugin": {"setup.cfg": "[netlint]\nplugins = rules.py\n", "rules.py": PLUGIN},
    "comment": {"a.config": above("# netlint: ignore[NL101]\n", BROKEN)},
    "baseline": {"setup.cfg": "[netlint]\nbaseline = accepted.json\n"},
}


def live():
    return {**runpy.run_path("a.config"), "__file__": os.path.abspath("a.config")}


@pytest.mark.parametrize("way", [lambda: netlint.lint("a.config"), lambda: netlint.lint_config(live())])
@pytest.mark.parametrize("acceptance", ACCEPTANCES)
def test_files_and_objects_have_the_same_settings(way, acceptance):
    write({"a.config": BROKEN})
    cli("--write-baseline", "accepted.json")
    assert [finding.code for finding in way().errors] == ["NL101"]
    write(ACCEPTANCES[acceptance])
    assert way().ok


def test_the_guard_and_a_bare_network_have_them_too():
    write({"a.config": BROKEN, **ACCEPTANCES["ignore"]})
    assert netlint.guard(live()).ok
    assert netlint.lint_network(live()["network"], live()["extern_data"]).ok
    with pytest.raises(netlint.GuardError):
        netlint.guard(live(), settings=False)


NO_INPUTS = CLEAN.replace('{"data": {"dim": 40}}', '{"data": __import__("somewhere").data}')


def test_strict_fails_for_a_config_of_which_nothing_was_checked():
    write({"a.config": NO_INPUTS, "b.config": CLEAN})
    assert cli().status == 0
    done = cli("--strict")
    assert done.status == 1
    assert "somewhere" in done.out
    assert "No layer could be checked" in done.out
    assert cli("--strict", "--ignore", "NL003").status == 0


def test_strict_fails_where_there_is_no_config_except_in_the_hook():
    write({"tool.py": OTHER_FILES["tool.py"]})
    assert cli("--strict")[::2] == (2, "netlint: .: no RETURNN config is there, so --strict cannot pass\n")
    assert cli("--strict", "--skip-other-files", "tool.py").status == 0


def test_two_writers_of_a_baseline_lose_nothing():
    write({"a.config": BROKEN, "b.config": BROKEN})
    writers = [Baseline("accepted.json", may_be_new=True) for _ in "ab"]
    for writer, name in zip(writers, ("a.config", "b.config"), strict=True):
        writer.accept([ConfigResult(name, netlint.lint(name).findings)], Selection(None, (), ()))
    assert cli("--baseline", "accepted.json").status == 0
    assert sorted(os.listdir()) == [".git", "a.config", "accepted.json", "b.config"]
