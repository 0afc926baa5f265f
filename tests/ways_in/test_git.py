"""What only git knows: which files count, what was renamed, and what a range of revisions means."""

import json
import os
import random
from pathlib import Path

import pytest
from support.command_line import BROKEN, CLEAN, cli, codes, commit_all, git, write

WIDER = CLEAN.replace("8", "16")


@pytest.mark.parametrize("seed", range(12))
def test_a_search_takes_the_files_that_git_lists(seed):
    pick = random.Random(seed).choice
    parts = ["a", "b", "ab", "[a]"]
    files = {"/".join(pick(parts) for _ in range(pick([1, 2, 3]))) + ".config" for _ in range(12)}
    write(dict.fromkeys(files, CLEAN))
    git("init", "-q")
    git("--literal-pathspecs", "add", pick(sorted(files)))
    pieces = ["a", "a*", "*", "**", "b", "*.config", "[a]", "a.config", "\\[a\\]"]
    for folder in (".", "a", "b"):
        lines = [pick(["", "", "!", "/"]) + pick(pieces) + pick(["", "/", "/" + pick(pieces)]) for _ in range(3)]
        write({".gitignore": "\n".join(lines)}, folder)
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")
    assert sorted(codes()) == sorted(files.intersection(listed))


def test_each_repository_has_its_own_ignored_files():
    write({".gitignore": "*.config\n", "a.config": CLEAN, "inner/a.config": CLEAN, "inner/b.config": CLEAN})
    write({"inner/.gitignore": "b.config\n"})
    commit_all("inner")
    git("init", "-q")
    assert list(codes()) == ["inner/a.config"]


@pytest.mark.parametrize("how", ["moved", "moved with git and edited", "committed"])
def test_a_renamed_config_keeps_its_accepted_findings(how):
    write({"a.config": BROKEN})
    cli("--write-baseline", "accepted.json")
    commit_all()
    os.rename("a.config", "b.config")
    if how != "moved":
        write({"b.config": BROKEN + "# edited\n"})
        git("add", "-A")
    if how == "committed":
        commit_all()
    assert codes("--baseline", "accepted.json") == {"b.config": []}
    write({"c.config": CLEAN})
    cli("c.config" if how != "moved" else "b.config", "--write-baseline", "accepted.json")
    assert list(json.loads(Path("accepted.json").read_text())["configs"]) == ["b.config"]


def test_another_config_does_not_inherit_from_one_that_is_gone():
    write({"a.config": BROKEN})
    cli("--write-baseline", "accepted.json")
    commit_all()
    os.unlink("a.config")
    write({"b.config": BROKEN + "".join(f"other_{number} = {number}\n" for number in range(60))})
    git("add", "-A")
    assert codes("--baseline", "accepted.json") == {"b.config": ["NL101"]}


@pytest.fixture
def branches():
    """`trunk` widens the layer after `topic` has left it, and `topic` changes nothing that is saved."""
    write({"a.config": CLEAN})
    commit_all()
    git("branch", "-M", "trunk")
    git("branch", "topic")
    write({"a.config": WIDER})
    commit_all()
    git("checkout", "-q", "topic")
    write({"a.config": CLEAN + "num_epochs = 3\n"})
    commit_all()


@pytest.mark.parametrize("paths", [[], ["a.config"]])
@pytest.mark.parametrize(
    ("revisions", "loads"),
    [("trunk...topic", True), ("trunk...", True), ("trunk..topic", False), ("topic...trunk", False), ("trunk", False)],
)
def test_ranges_mean_what_they_do_in_git(branches, revisions, loads, paths):
    write({"a.config": CLEAN.replace("8", "32")})  # a range does not look at the work tree
    (diff,) = cli("diff", "--against", revisions, *paths, "--format", "json").json["diffs"]
    assert (diff["new"], diff["loads"]) == ("a.config", loads)


@pytest.mark.parametrize(
    ("environment", "status"),
    [
        ({"PRE_COMMIT_FROM_REF": "topic", "PRE_COMMIT_TO_REF": "trunk"}, 1),
        ({"CI": "true"}, 1),
        ({"CI": "true", "CI_MERGE_REQUEST_DIFF_BASE_SHA": "trunk"}, 0),
        ({}, 0),
    ],
)
def test_the_hook_finds_its_base_where_nothing_is_staged(branches, monkeypatch, environment, status):
    git("checkout", "-q", "trunk")
    monkeypatch.delenv("CI", raising=False)
    for name, value in {"PRE_COMMIT": "1", **environment}.items():
        monkeypatch.setenv(name, value)
    assert cli("diff", "--skip-other-files", "--against", "HEAD", "a.config").status == status


def test_the_hook_does_not_pass_in_a_clone_that_lacks_the_base(branches, monkeypatch, project):
    git("clone", "-q", "--depth", "1", "--branch", "trunk", project.as_uri(), "../shallow")
    monkeypatch.chdir("../shallow")
    monkeypatch.setenv("PRE_COMMIT", "1")
    monkeypatch.setenv("CI", "true")
    done = cli("diff", "--skip-other-files", "--against", "HEAD", "a.config")
    assert done.status == 2
    assert "shallow clone" in done.err


def test_sarif_paths_start_at_the_top_of_the_repository(monkeypatch):
    write({"exp/a.config": BROKEN})
    monkeypatch.chdir("exp")
    (run,) = cli("--format", "sarif").json["runs"]
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "exp/a.config"
    assert "class" in run["tool"]["driver"]["rules"][0]["fullDescription"]["text"]
