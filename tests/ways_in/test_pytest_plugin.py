"""Real pytest on a scratch repository of configs."""

import re
import sys
from pathlib import Path

import pytest
from support.command_line import BROKEN, CLEAN, DOUBTFUL, OTHER_FILES, UNKNOWABLE, above, git, run, save_model, write

TELLTALE = "open('executed', 'w').close()\n"


def pytest_run(*args):
    done = run([sys.executable, "-m", "pytest", "-rA", "-p", "no:cacheprovider", "-p", "no:hypothesispytest", *args])
    return done, {name: outcome for outcome, name in re.findall(r"(?m)^(PASSED|FAILED|ERROR) (\S+)", done.out)}


@pytest.fixture
def repository():
    write(
        {
            "pyproject.toml": '[tool.netlint]\nexclude = ["attic"]\ncheckpoints = {"drift.config" = "wider.001"}\n',
            ".gitignore": "work/\n",
            "clean.config": CLEAN,
            "drift.config": CLEAN,
            "doubtful.config": DOUBTFUL,
            "unknowable.config": UNKNOWABLE,
            "exp/broken.py": above(TELLTALE, BROKEN),
            "package/__init__.py": TELLTALE,
            "package/net.py": CLEAN,
            "attic/old.config": BROKEN,
            "work/job.config": BROKEN,
            "test_own.py": CLEAN + "def test_own(netlint):\n    netlint.assert_clean('clean.config')\n",
            **OTHER_FILES,
        }
    )
    save_model("wider.001", hidden=9)
    git("init")


def test_each_config_is_a_test_under_xdist(repository):
    done, outcomes = pytest_run("--netlint", "-n", "2")
    assert outcomes == {
        "clean.config::netlint": "PASSED",
        "doubtful.config::netlint": "PASSED",
        "package/net.py::netlint": "PASSED",
        "drift.config::netlint": "FAILED",
        "exp/broken.py::netlint": "FAILED",
        "test_own.py::test_own": "PASSED",
    }, done.out
    assert "exp/broken.py:6:25: error[NL101]" in done.out
    assert "not checked: " in done.out
    assert not Path("executed").exists()


def test_a_named_config_is_linted_and_never_imported(repository):
    named = ["exp/broken.py", "package/net.py", "doubtful.config", "attic/old.config"]
    done, outcomes = pytest_run("--netlint-strict", "-m", "netlint", *named)
    assert [outcomes[f"{name}::netlint"] for name in named] == ["FAILED", "PASSED", "FAILED", "FAILED"], done.out
    assert not Path("executed").exists()


def test_without_the_flag_no_config_is_collected(repository):
    assert pytest_run()[1] == {"test_own.py::test_own": "PASSED"}


def test_bad_settings_do_not_pass(repository):
    write({"pyproject.toml": "[tool.netlint]\nexclde = []\n"})
    done, _ = pytest_run("--netlint", "exp")
    assert done.status not in (0, 5)
    assert "did you mean 'exclude'?" in done.out + done.err


def test_the_fixture(netlint, repository):
    save_model("model.001")
    assert netlint.assert_clean("clean.config", load="model.001").ok
    assert netlint.assert_clean(Path("doubtful.config")).warnings
    assert netlint.shape("clean.config", "hidden").sizes == (None, None, 8)
    assert netlint.lint("exp/broken.py").exit_status == 1


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("clean.config", {"load": "wider.001"}, "NL301"),
        ("clean.config", {"load": "absent.001"}, "absent.001"),
        ("doubtful.config", {"strict": True}, "NL005"),
        ("unknowable.config", {}, "not checked"),
        ("absent.config", {}, "cannot be read"),
        ("tool.py", {}, "not linted"),
        ("attic", {}, "Found no RETURNN"),
    ],
)
def test_what_is_not_clean(netlint, repository, config, options, message):
    with pytest.raises(AssertionError, match=message):
        netlint.assert_clean(config, **options)


def test_a_shape_is_never_guessed(netlint, repository):
    with pytest.raises(AssertionError, match="did you mean 'hidden'"):
        netlint.shape("clean.config", "hiden")
    for config in ("exp/broken.py", "unknowable.config", "absent.config"):
        with pytest.raises(AssertionError, match="the shape of 'hidden' is not known"):
            netlint.shape(config, "hidden")


def test_paths_are_also_looked_for_in_the_root_directory(netlint, repository, project, monkeypatch):
    monkeypatch.setattr(netlint, "_root", project)
    monkeypatch.chdir("exp")
    assert netlint.lint("clean.config", load="wider.001").exit_status == 1
