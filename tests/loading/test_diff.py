"""Comparing two configs, and a config with its former self."""

import subprocess
from pathlib import Path

import pytest
from support.networks import config, linear, two_layers

from netlint.model.findings import InputError
from netlint.run.diff import diff_against, diff_configs
from netlint.run.linting import Run

BASE, WIDER = config(two_layers()), config(two_layers(n_out=7))
EXTRA = {**two_layers(), "extra": linear("data", 2, with_bias=False, is_output_layer=True)}


def batch_norm(version):
    return config({"output": {"class": "batch_norm", "from": "data", "masked_time": True, "param_version": version}})


def variable(dtype):
    return config({"output": {"class": "variable", "shape": (4,), "dtype": dtype}})


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def compare(old, new):
    write({"old.config": old, "new.config": new})
    return diff_configs("old.config", "new.config", Run())


@pytest.mark.parametrize(
    ("old", "new", "loads", "first", "count"),
    [
        (BASE, config(two_layers(dropout=0.1)), True, None, 0),
        (BASE, WIDER, False, "reshaped hidden/W [4,6] -> [4,7]", 3),
        (BASE, config(EXTRA), False, "added extra/W [4,2]", 1),
        (BASE, config(EXTRA, load_ignore_missing_vars=True), True, "added extra/W [4,2]", 1),
        (BASE, config(two_layers(), param_dropout=0.1), False, "added global_random_generator/", 1),
        (config(two_layers(), param_dropout=0.1), config(two_layers(), param_variational_noise=0.1), True, None, 0),
        (config(EXTRA), BASE, True, "removed extra/W [4,2]", 1),
        (BASE, config(two_layers("encoder")), False, "renamed hidden/W -> encoder/W [4,6]", 2),
        (variable("float64"), variable("float32"), False, "retyped output/output float64 -> float32", 1),
        (batch_norm(1), batch_norm(2), True, "converted output/batch_norm/", 4),
        (
            BASE,
            config({**two_layers(), "output": linear("hidden", 5, custom_param_importer="subset")}),
            True,
            "reshaped output/W [6,3] -> [6,5]",
            2,
        ),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_two_configs(old, new, loads, first, count):
    diff = compare(old, new)
    assert (diff.loads, len(diff.changes), diff.problems, diff.unchecked) == (loads, count, [], None)
    assert all(change.breaks != loads for change in diff.changes)
    assert not first or f"{diff.changes[0].kind} {diff.changes[0].message}".startswith(first)


@pytest.mark.parametrize(
    "unknown",
    [
        config({**two_layers(), "hidden": {"class": "site_layer", "from": "data"}}, header="import site_tools"),
        config("site_tools.network()", header="import site_tools"),
        config({**two_layers(), "hidden": {"class": "linaer", "from": "data"}}),
        BASE + "(",
    ],
    ids=["layer", "network", "error", "syntax"],
)
def test_what_is_unknown_on_either_side_gives_no_verdict(unknown):
    for diff in (compare(BASE, unknown), compare(unknown, BASE)):
        assert (diff.loads, diff.changes, diff.problems) == (None, [], [])
        assert diff.unchecked


def test_a_missing_file_is_a_problem():
    write({"new.config": BASE})
    (problem,) = diff_configs("old.config", "new.config", Run()).problems
    assert "old.config" in problem


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit(files):
    write(files)
    git("init")
    git("add", ".")
    git("commit", "-m", "Add configs")


def verdicts(paths=(), revision="HEAD"):
    diffs = diff_against(list(paths), revision, Run(), [])
    assert [problem for diff in diffs for problem in diff.problems] == []
    return {diff.new: diff.loads for diff in diffs if not diff.skipped}


def test_changed_configs_are_found():
    commit({"a b/wïder.config": BASE, "same.config": BASE, "harmless.config": BASE, "gone.config": WIDER, "x.py": ""})
    write({"a b/wïder.config": WIDER, "harmless.config": BASE + "batch_size = 9\n", "x.py": "import os\n"})
    Path("gone.config").unlink()
    assert verdicts() == {"a b/wïder.config": False, "harmless.config": True}


IMPORTING = """#!rnn.py
import os, sys
sys.path.insert(0, os.path.dirname(__file__))
from networks.small import network
use_tensorflow = True
extern_data = {"data": {"dim": 4}}
"""
PACKAGE = {
    "setup/returnn.config": IMPORTING,
    "setup/networks/__init__.py": "",
    "setup/networks/sizes.py": "width = 6\n",
    "setup/networks/small.py": "from .sizes import width\n"
    "network = {'output': {'class': 'linear', 'from': 'data', 'n_out': width}}\n",
}


@pytest.mark.parametrize("paths", [[], ["setup/returnn.config"], ["setup/networks/sizes.py"]])
def test_modules_come_from_the_revision_too(paths):
    commit(PACKAGE)
    write({"setup/networks/sizes.py": "width = 7\n"})
    assert verdicts(paths) == {"setup/returnn.config": False}


def test_a_linked_package_is_followed_within_the_revision():
    write({name.replace("setup/networks", "shared"): text for name, text in PACKAGE.items()})
    Path("setup/networks").symlink_to("../shared")
    commit({})
    write({"shared/sizes.py": "width = 7\n"})
    assert verdicts(["setup/returnn.config"]) == {"setup/returnn.config": False}


def test_a_module_named_by_its_absolute_path_gives_no_verdict(tmp_path):
    absolute = IMPORTING.replace("os.path.dirname(__file__)", repr(str(tmp_path / "setup")))
    commit({**PACKAGE, "other/returnn.config": absolute})
    write({"setup/networks/sizes.py": "width = 7\n"})
    assert verdicts(["other/returnn.config"]) == {"other/returnn.config": None}


def test_a_moved_config_is_compared_from_a_subfolder(monkeypatch):
    commit({"setup/old.config": BASE})
    git("mv", "setup/old.config", "setup/new.config")
    write({"setup/new.config": WIDER})
    monkeypatch.chdir("setup")
    assert verdicts() == {"new.config": False}


@pytest.mark.parametrize("has_commits", [True, False])
def test_a_new_config_is_fine(has_commits):
    commit({"notes.txt": ""}) if has_commits else git("init")
    write({"new.config": BASE})
    (diff,) = diff_against(["new.config"], "HEAD", Run(), [])
    assert (diff.loads, diff.problems, diff.changes) == (None, [], []) and "is new" in diff.unchecked


@pytest.mark.parametrize("revision", ["nonsense", "--all"])
def test_an_unknown_revision(revision):
    commit({"a.config": BASE})
    with pytest.raises(InputError, match="no such revision"):
        diff_against([], revision, Run(), [])


def test_outside_a_repository(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    write({"a.config": BASE})
    (diff,) = diff_against(["a.config"], "HEAD", Run(), [])
    assert "needs a git repository" in diff.problems[0]


def joined(*sources, reader=None):
    layers = {
        "a": linear("data", 2),
        "b": linear("data", 3),
        "tanh": {"class": "activation", "from": "a", "activation": "tanh"},
    }
    layers["both"] = {"class": "copy", "from": list(sources)}
    return config({**layers, "output": {**(reader or linear("both", 5)), "from": "both"}})


def merged(*axes, dims=(2, 2)):
    layers = {"image": {"class": "split_dims", "from": "data", "axis": "F", "dims": dims}}
    layers["flat"] = {"class": "merge_dims", "from": "image", "axes": axes, "keep_order": True}
    return config({**layers, "output": linear(["flat", "data"], 5)})


GRU = {"class": "rec", "unit": "gru", "n_out": 3}


@pytest.mark.parametrize(
    ("old", "new", "reordered"),
    [
        (joined("a", "b"), joined("b", "a"), ["output/W"]),
        (joined("a", "tanh"), joined("tanh", "a"), ["output/W"]),
        (joined("a", "b"), joined("tanh", "b"), []),
        (
            joined("a", "b", reader=GRU),
            joined("b", "a", reader=GRU),
            ["output/rec/gru_cell/gates/kernel", "output/rec/gru_cell/candidate/kernel"],
        ),
        (merged("static:0", "F"), merged("F", "static:0"), ["output/W"]),
        (merged("static:0", "F", dims=(4, 1)), merged("F", "static:0", dims=(4, 1)), []),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_features_in_another_order(old, new, reordered):
    diff = compare(old, new)
    assert [change.name for change in diff.changes if change.kind == "reordered"] == reordered
    assert diff.loads == (not reordered)
