import os
from pathlib import Path
from unittest import mock

import pytest
from support.command_line import HEADER, NETLINT, cli, codes, run, write

from netlint.system import files

OLD = (
    HEADER
    + """
def block(source, **more):
    return dict({"class": "batch_norm", "from": source}, **more)

network = {
    'image': {'class': 'split_dims', 'axis': -1, 'dims': (-1, 2)},  # größe
    "conv": {
        "class": "conv",
        "from": "image",  # kept
        "filter_size": (3, 3), "padding": "same",
        "n_out": 8,
    },
    "pool": {"class": "pool", "from": "conv", "mode": "max", "pool_size": (1, 2)},
    "bn": {"class": "batch_norm", "from": "pool"},
    "flat": {"class": "merge_dims", "from": "bn", "axes": ("static:0", "static:1")},
    "output": {"class": "linear", "from": "flat", "n_out": 3, "batch_norm": True},
}
"""
)
TYPO = HEADER + 'network = {"output": {"class": "linaer", "from": "dta", "nout": 3, "activation": "rellu"}}\n'


def fixed(text, *options):
    write({"net.config": text})
    cli("net.config", "--fix", *options)
    return Path("net.config").read_bytes().decode()


@pytest.mark.parametrize("version", [1, 7, 12, 38])
def test_an_upgraded_config_builds_the_same_network_in_returnn(oracle, version):
    upgraded = fixed(OLD, "--behavior-version", str(version))
    assert not oracle.build(f"{OLD}behavior_version = {version}\n").builds
    before, after = oracle.build(OLD), oracle.build(f"{upgraded}behavior_version = {version}\n")
    assert after.builds, after.error
    assert (after.layers, after.params) == (before.layers, before.params)
    assert codes("net.config", "--behavior-version", str(version)) == {"net.config": []}


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip("\n"),
        lambda text: "\n\n" + text.replace("    ", "\t"),
        lambda text: text + "try:\n    pass\nexcept OSError :\n    pass  \n",
    ],
    ids=["plain", "CRLF", "no last newline", "tabs", "odd spaces"],
)
def test_no_other_byte_changes(save):
    assert fixed(save(OLD), "--behavior-version", "1") == save(OLD.replace("(-1, 2)}", "(-1, 2), 'from': 'data'}"))


def test_an_option_gets_its_own_line_where_the_others_have():
    assert '"same",\n        "in_spatial_dims": ["T", "dim:20"],\n        "n_out"' in fixed(
        OLD, "--behavior-version", "8"
    )


def test_what_a_caller_passes_still_wins():
    config = HEADER + (
        'def layer(**more):\n    return {"class": "linear", "n_out": 40, **more}\n'
        'network = {"a": layer(), "output": layer(**{"from": "a"})}\n'
    )
    assert '"n_out": 40, "from": "data", **more}' in fixed(config, "--behavior-version", "1")


def test_a_place_that_serves_layers_with_different_needs_is_left():
    config = HEADER + (
        'def best(source):\n    return {"class": "reduce", "from": source, "mode": "max", "axis": "static:0"}\n'
        'network = {"a": {"class": "split_dims", "from": "data", "axis": "F", "dims": (4, 10)},\n'
        '           "b": best("a"), "output": best("b")}\n'
    )
    assert fixed(config, "--behavior-version", "7") == config


def test_an_edit_that_would_change_another_layer_is_left():
    config = HEADER + (
        'last = -1\nnetwork = {"a": {"class": "split_dims", "from": "data", "axis": "F", "dims": (2, last)}}\n'
        'network["output"] = {"class": "reduce", "from": "a", "mode": "max", "axis": network["a"]["dims"][1]}\n'
    )
    fixed(config, "--behavior-version", "5")
    assert cli("shapes", "net.config", "--format", "json").json["configs"][0]["layers"]["output"]["shape"] == [
        None,
        None,
        2,
    ]


def test_typos_need_unsafe_fixes():
    assert fixed(TYPO) == TYPO
    assert fixed(TYPO, "--unsafe-fixes") == (
        HEADER + 'network = {"output": {"class": "linear", "from": "data", "n_out": 3, "activation": "relu"}}\n'
    )
    assert cli("net.config", "--unsafe-fixes").status == 2


def test_a_hidden_finding_is_not_fixed():
    assert fixed(OLD, "--behavior-version", "1", "--ignore", "NL110") == OLD


def test_diff_writes_nothing_and_applies_as_a_patch():
    write({"net.config": OLD})
    done = run([*NETLINT, "net.config", "--diff", "--behavior-version", "8"])
    assert (done.status, Path("net.config").read_text()) == (1, OLD)
    assert run(["git", "apply", "-p0", "-"], stdin=done.out.encode(), GIT_DIR=os.devnull).status == 0
    assert Path("net.config").read_text() == fixed(OLD, "--behavior-version", "8") != OLD


def test_standard_input_comes_back_fixed():
    done = run([*NETLINT, "-", "--fix", "--unsafe-fixes"], stdin=TYPO.encode())
    assert (done.status, done.out) == (0, fixed(TYPO, "--unsafe-fixes"))


def test_a_link_and_the_permissions_survive():
    write({"real.config": TYPO})
    os.chmod("real.config", 0o750)
    os.symlink("real.config", "link.config")
    assert cli("link.config", "--fix", "--unsafe-fixes").status == 0
    assert os.path.islink("link.config")
    assert (os.stat("real.config").st_mode & 0o777, "linear" in Path("real.config").read_text()) == (0o750, True)


def test_a_failed_write_loses_nothing(monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    write({"net.config": TYPO})
    monkeypatch.setattr(os, "replace", full_disk)
    done = cli("net.config", "--fix", "--unsafe-fixes", "--no-cache")
    assert (done.status, "net.config: cannot be written: No space" in done.err) == (2, True)
    assert (Path("net.config").read_text(), sorted(os.listdir())) == (TYPO, [".git", "net.config"])


def test_the_summary_says_what_can_be_fixed():
    unused_typo = 'network["spare"] = {"class": "linaer", "from": "data"}\n'
    write({"net.config": HEADER + 'network = {"output": {"class": "copy"}}\n' + unused_typo})
    assert cli("net.config").out.endswith("\nFixable: 1 with --fix --unsafe-fixes.\n")
    upgrade = ("net.config", "--behavior-version", "1")
    assert cli(*upgrade).out.endswith("\nFixable: 1 with --fix, 1 more with --fix --unsafe-fixes.\n")
    done = cli(*upgrade, "--fix")
    assert done.err == "1 finding fixed.\nTo finish the upgrade, set `behavior_version = 1` yourself.\n"
    assert done.out.endswith("\nFixable: 1 with --fix --unsafe-fixes.\n")
    assert "Fixable" not in cli(*upgrade, "--fix", "--unsafe-fixes").out


def test_findings_that_share_an_edit_are_each_counted():
    layers = 'def copy():\n    return {"class": "copy", "is_output_layer": True}\n'
    write({"net.config": HEADER + layers + 'network = {"a": copy(), "output": copy()}\n'})
    assert "Fixable: 2 with --fix." in cli("net.config", "--behavior-version", "1").out
    assert cli("net.config", "--behavior-version", "1", "--fix").err.startswith("2 findings fixed.")


def test_a_json_config_is_neither_offered_nor_given_python_edits():
    text = '{"use_tensorflow": true, "extern_data": {"data": {"dim": 4}}, "network": {"output": {"class": "cpy"}}}'
    assert fixed(text, "--unsafe-fixes") == text
    done = cli("net.config")
    assert ("NL101" in done.out, "Fixable" in done.out) == (True, False)


@pytest.mark.parametrize("name", ["a b.config", "a\tb.config", 'a\n::"b\\.config', "größe.config", "./net.config"])
def test_the_patch_applies_whatever_the_name(name):
    text = TYPO.replace("network", "# a lone \r# ends no line of a patch\nnetwork")
    Path(name).write_bytes(text.encode())
    patch = run([*NETLINT, name, "--diff", "--unsafe-fixes"]).out
    assert "\n::" not in patch
    assert run(["git", "apply", "-p0", "-"], stdin=patch.encode(), GIT_DIR=os.devnull).status == 0
    assert b'"linear"' in Path(name).read_bytes()


def test_a_hard_link_sees_the_fix():
    write({"net.config": TYPO})
    os.link("net.config", "twin")
    cli("net.config", "--fix", "--unsafe-fixes")
    assert ("linear" in Path("twin").read_text(), sorted(os.listdir())) == (True, [".git", "net.config", "twin"])


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a file of another owner")
@pytest.mark.parametrize("may_give_away", [True, False])
def test_owner_and_group_stay(monkeypatch, may_give_away):
    write({"net.config": TYPO})
    os.chown("net.config", 1234, 5678)
    if not may_give_away:
        monkeypatch.setattr(os, "chown", mock.Mock(side_effect=PermissionError))
    cli("net.config", "--fix", "--unsafe-fixes")
    status = os.stat("net.config")
    assert (status.st_uid, status.st_gid, "linear" in Path("net.config").read_text()) == (1234, 5678, True)


@pytest.mark.parametrize("failures", [1, 2])
def test_a_write_in_place_that_fails_halfway_loses_nothing(monkeypatch, failures):
    def overwrite(path, content, real=files._overwrite, left=iter(range(failures))):  # noqa: B008
        fails = next(left, None) is not None
        real(path, b"half" if fails else content)
        if fails:
            raise OSError(5, "Input/output error")

    write({"net.config": TYPO})
    os.link("net.config", "twin")
    monkeypatch.setattr(files, "_overwrite", overwrite)
    done = cli("net.config", "--fix", "--unsafe-fixes")
    copies = [str(path) for path in Path().glob(".net.config*")]
    assert (done.status, len(copies)) == (2, failures - 1)
    assert Path([*copies, "net.config"][0]).read_text() == TYPO
    assert all(copy in done.err for copy in copies)
