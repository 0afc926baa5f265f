"""The commands, their options and their exit statuses."""

import os
import re
from pathlib import Path

import pytest
from support.command_line import (
    BROKEN,
    CLEAN,
    DOUBTFUL,
    HEADER,
    NETLINT,
    OTHER_FILES,
    UNKNOWABLE,
    above,
    cli,
    codes,
    commit_all,
    run,
    save_model,
    write,
)

from netlint.cli.dispatch import COMMANDS


@pytest.mark.parametrize(
    ("text", "options", "status"),
    [
        (CLEAN, [], 0),
        (CLEAN, ["--strict"], 0),
        (DOUBTFUL, [], 0),
        (DOUBTFUL, ["--strict"], 1),
        (BROKEN, [], 1),
        (CLEAN + "if (\n", [], 1),
        (CLEAN, ["--load", "absent.001"], 2),
    ],
    ids=["clean", "clean strict", "warning", "warning strict", "error", "syntax error", "no checkpoint"],
)
def test_exit_status(text, options, status):
    write({"net.config": text})
    assert cli("net.config", *options).status == status


def test_a_finding_in_json():
    write({"net.config": BROKEN})
    answer = cli("./net.config", "--format", "json").json
    [finding] = [found for found in answer["findings"] if found["severity"] == "error"]
    wanted = {
        "config": "./net.config",
        "line": 5,
        "column": 25,
        "code": "NL101",
        "layer": "hidden",
        "related_layers": [],
    }
    assert {key: finding[key] for key in wanted} == wanted
    assert os.path.samefile(finding["file"], "net.config")


def test_clean_and_unchecked_never_print_alike():
    write({"clean.config": CLEAN, "unknowable.config": UNKNOWABLE})
    assert cli("clean.config").out == "No errors or warnings. 2 layers checked and 0 not, in 1 config.\n"
    for options in ([], ["--ignore", "NL003"]):
        out = cli("unknowable.config", *options).out
        assert "unknowable.config: not checked: " in out
        assert "No errors" not in out


def test_drift_against_a_checkpoint():
    write({"net.config": CLEAN})
    save_model("same.001")
    save_model("wider.001", hidden=16)
    assert codes("net.config", "--load", "same.001") == {"net.config": []}
    assert set(codes("net.config", "--load", "wider.001")["net.config"]) == {"NL301"}


@pytest.mark.parametrize("bad", ["absent.config", "pipe.config", "loop.config", "nul\0.config"])
def test_an_unreadable_file_costs_only_itself(bad):
    write({"net.config": BROKEN})
    os.mkfifo("pipe.config")
    os.symlink("loop.config", "loop.config")
    done = cli(bad, "net.config", "--format", "json")
    assert done.status == 2
    assert re.fullmatch(rf"netlint: {bad[:3]}.*\.config: .+\n", done.err)
    assert "crashed" not in done.err
    assert "NL101" in [finding["code"] for finding in done.json["findings"]]


@pytest.mark.parametrize("checkpoint", ["absent.001", "cut.001", "folder"])
def test_a_bad_checkpoint_is_named_once(checkpoint):
    write({"a.config": CLEAN, "b.config": BROKEN, "folder/x": ""})
    save_model("cut.001")
    os.truncate("cut.001.index", 60)
    done = cli("a.config", "b.config", "--load", checkpoint)
    assert done.status == 2
    assert re.fullmatch(rf"netlint: {checkpoint}.+\n", done.err)
    assert "NL101" in done.out


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["net.config", "--epoch", "0"], "counted from 1"),
        (["net.config", "--returnn-version", "new"], "not a RETURNN version"),
        (["net.config", "--env", "HOME"], "NAME=VALUE"),
        (["net.config", "++beam_size"], "needs a key and a value"),
        (["net.config", "--lod", "x"], "did you mean --load?"),
        (["net.config", "--select", "nl101"], "did you mean NL101?"),
        (["net.config", "--ignore", "unknown-class"], "did you mean NL101?"),
        (["net.config", "--ignore", "NL999"], "is no rule's code"),
        (["net.config", "--load", ""], "path is empty"),
        (["net.config", "-"], "standard input"),
        (["shape", "net.config"], "did you mean `netlint shapes`?"),
        (["inspect", "x", "++a", "1"], "takes no ++key"),
        (["diff", "net.config"], "needs two configs"),
        (["explain", "NL999"], "is no rule's code"),
    ],
)
def test_bad_arguments(args, message):
    write({"net.config": CLEAN})
    done = cli(*args)
    assert (done.status, done.out) == (2, "")
    assert message in done.err


@pytest.mark.parametrize("command", ["check", "shapes"])
def test_json_is_printed_on_exit_2(command):
    done = cli(command, "net.config", "--returnn-version", "new", "--format", "json")
    assert done.status == 2
    assert done.json["configs"] == []
    assert len(done.json["problems"]) == 1


@pytest.mark.parametrize("name", OTHER_FILES)
def test_another_kind_of_file_is_explained_unless_passed_over(name):
    write(OTHER_FILES)
    done = cli(name)
    assert done.status == 2
    assert done.err.startswith(f"netlint: {name}: not linted: it ")
    assert done.out == "Nothing was checked.\n"
    assert cli(name, "--skip-other-files") == (0, "Found no RETURNN config. 1 other file passed over.\n", "")


@pytest.mark.parametrize(
    ("size", "options", "wanted"),
    [
        ('config.int("size", 8)', [], 8),
        ('config.int("size", 8)', ["++size", "5"], 5),
        ('config.int("size", 8)', ["++size=5"], 5),
        ('-config.int("size", 8)', ["++size", "-5"], 5),
        ('-config.int("size", 8)', ["++size", "+-5"], 5),
        ('int(os.environ.get("SIZE", 8))', [], 8),
        ('int(os.environ.get("SIZE", 8))', ["--env", "SIZE=6"], 6),
        ('4 if config.value("task", "train") == "search" else 8', ["--task", "search"], 4),
    ],
)
def test_options_reach_the_config(size, options, wanted, monkeypatch):
    monkeypatch.setenv("SIZE", "99")
    write({"net.config": above("import os\n", CLEAN.replace('"n_out": 8', f'"n_out": {size}'))})
    [config] = cli("shapes", *options, "net.config", "--format", "json").json["configs"]
    assert config["params"]["hidden/W"] == [40, wanted]


@pytest.mark.parametrize(("epoch", "wanted"), [("2", 2), ("last", 7)])
def test_epoch_picks_the_network(epoch, wanted):
    layer = '{"class": "linear", "from": "data", "activation": None, "n_out": epoch}'
    write({"net.config": f'{HEADER}num_epochs = 7\ndef get_network(epoch, **_):\n    return {{"output": {layer}}}\n'})
    [config] = cli("shapes", "net.config", "--epoch", epoch, "--format", "json").json["configs"]
    assert config["layers"]["output"]["shape"] == [None, None, wanted]


def test_behavior_version_previews_an_upgrade():
    write({"net.config": CLEAN.replace('"from": "data", ', "")})
    assert cli("net.config").status == 0
    assert cli("net.config", "--behavior-version", "1").status == 1


def test_shapes():
    write({"net.config": CLEAN})
    hidden = cli("shapes", "net.config", "--format", "json").json["configs"][0]["layers"]["hidden"]
    wanted = {"class": "linear", "shape": [None, None, 8], "batch_axis": 0, "time_axis": 1, "feature_axis": 2}
    assert hidden.items() >= {**wanted, "sparse_dim": None}.items()
    out = cli("shapes", "net.config").out
    assert re.search(r"(?m)^hidden +linear +\[B,T,F\(8\)\] +2 +W \[40,8\] +batch, .+\n +b \[8\]$", out)
    assert out.endswith("2 layers; 355 parameters in 4 variables.\n")


def test_shapes_of_a_broken_config_are_a_lower_bound_with_the_reason():
    write({"net.config": BROKEN})
    done = cli("shapes", "net.config")
    assert done.status == 1
    assert "at least" in done.out
    assert "error[NL101]" in done.out


@pytest.mark.parametrize("args", [["-"], []])
def test_standard_input_stands_in_for_the_file(args):
    write(
        {
            "exp/net.config": CLEAN,
            "exp/sizes.py": "HIDDEN = 5\n",
            "exp/pyproject.toml": '[tool.netlint]\nignore = ["NL005"]\n',
        }
    )
    text = "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nfrom sizes import HIDDEN\n"
    text = above(text, DOUBTFUL.replace("8", "HIDDEN"))
    command = [*NETLINT, "shapes", *args, "--stdin-filename", "exp/net.config", "--format", "json", "--no-cache"]
    [config] = run(command, stdin=text.encode()).json["configs"]
    assert (config["config"], config["params"]["hidden/b"]) == ("exp/net.config", [5])


def test_standard_input_without_a_name():
    done = run([*NETLINT, "-", "--format", "concise"], stdin=BROKEN.replace("\n", "\r\n").encode())
    assert done.status == 1
    assert done.out.startswith("<stdin>:5:25: error[NL101] ")


def test_a_path_may_look_like_an_option():
    write({"-x.config": BROKEN, "++y.config": CLEAN})
    assert [cli("--", name).status for name in ("-x.config", "++y.config")] == [1, 0]


def test_inspect():
    save_model("model.001")
    assert cli("inspect", "model.001.index").out == (
        "variable     shape   dtype    values\n"
        "global_step  []      int64    1\n"
        "hidden/W     [40,8]  float32  320\n"
        "hidden/b     [8]     float32  8\n"
        "output/W     [8,3]   float32  24\n"
        "output/b     [3]     float32  3\n"
        "355 parameters in 4 variables, and 1 variable of training state.\n"
    )
    variables = cli("inspect", "model.001", "--format", "json").json["variables"]
    assert variables["hidden/W"] == {"shape": [40, 8], "dtype": "float32"}
    missing = cli("inspect", "model.002", "--format", "json")
    assert (missing.status, len(missing.json["problems"])) == (2, 1)


def test_diff_of_two_configs():
    wider = CLEAN.replace('"n_out": 3', '"n_out": 4')
    write(
        {"old.config": CLEAN, "same.config": DOUBTFUL, "wider.config": wider, "odd.config": UNKNOWABLE, **OTHER_FILES}
    )
    assert cli("diff", "old.config", "same.config")[:2] == (
        0,
        "old.config -> same.config\nSame parameters: old checkpoints load.\n",
    )
    done = cli("diff", "old.config", "wider.config")
    assert done.status == 1
    assert re.search(r"reshaped +output/W \[8,3\] -> \[8,4\]", done.out)
    [diff] = cli("diff", "old.config", "wider.config", "--format", "json").json["diffs"]
    assert (diff["loads"], [change["name"] for change in diff["changes"]]) == (False, ["output/W", "output/b"])
    assert "Not compared in full: " in cli("diff", "old.config", "odd.config").out
    assert [cli("diff", "old.config", new).status for new in ("odd.config", "absent.config", "tool.py")] == [0, 2, 2]


def test_diff_against_a_revision():
    settings = '[tool.netlint]\nexclude = ["attic"]\n'
    write({"a.config": CLEAN, "b.config": CLEAN, "attic/c.config": CLEAN, "pyproject.toml": settings, **OTHER_FILES})
    commit_all()
    assert cli("diff", "--against", "HEAD") == (0, "No config to compare.\n", "")
    write({name: CLEAN.replace("8", "9") for name in ("b.config", "attic/c.config")} | {"tool.py": "pass\n"})

    def verdicts(*args):
        return {d["new"]: d["loads"] for d in cli("diff", "--against", "HEAD", *args, "--format=json").json["diffs"]}

    assert verdicts() == {"b.config": False}
    assert verdicts(".") == {"a.config": True, "b.config": False}
    assert verdicts("attic/c.config") == {"attic/c.config": False}
    assert cli("diff", "--against", "HEAD", "a.config", "tool.py").status == 2
    assert cli("diff", "--against", "HEAD", "a.config", "tool.py", "attic/c.config", "--skip-other-files").status == 0
    assert "no such revision" in cli("diff", "--against", "nowhere").err


def test_explain():
    text = Path(__file__).parents[2].joinpath("netlint/rules/NL601.md").read_text()
    assert {cli("explain", word).out for word in ("NL601", "nl601", "stale-suppression")} == {text}
    assert [line[:5] for line in cli("explain", "NL60").out.splitlines()][:2] == ["NL601", "NL602"]
    assert "NL101  unknown-class" in cli("explain").out


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_manual(command):
    done = cli(command, "--help")
    assert done.status == 0
    manual = "".join(page.read_text() for page in Path(__file__).parents[2].joinpath("docs").glob("*.md"))
    assert f"netlint {command}" in manual
    assert {option for option in re.findall(r"--[a-z-]+", done.out) if option not in manual} == set()


def test_our_own_crash_is_one_line(monkeypatch):
    def crash(*args, **kwargs):
        raise ZeroDivisionError

    monkeypatch.setattr("netlint.cli.check.lint", crash)
    done = cli("net.config")
    assert done.status == 2
    assert re.fullmatch(r"netlint: netlint crashed, which is its own fault: ZeroDivisionError.*\n", done.err)
