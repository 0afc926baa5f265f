"""The cache changes no result, and a hit is cheap."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.command_line import BROKEN, CLEAN, NETLINT, above, cli, run, save_model, write

import netlint
import netlint.run.perform
import netlint_plugins
from netlint.analysis.pipeline import analyse
from netlint.model.options import Options
from netlint.run.cache import plain

IMPORTING = above(
    "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nfrom sizes import HIDDEN\n",
    CLEAN.replace("8", "HIDDEN"),
)


@pytest.fixture
def analysed(monkeypatch):
    """The paths that were really analysed."""
    paths, perform = [], netlint.run.perform.perform
    monkeypatch.setattr("netlint.run.perform.perform", lambda job: paths.append(job.path) or perform(job))
    return paths


def entries():
    return list(Path(os.environ["NETLINT_CACHE_DIR"]).glob("v*/*.json"))


def test_a_hit_prints_the_same(analysed):
    write({"a.config": CLEAN + "# netlint: ignore[NL005]\n", "b.config": above("# netlint: ignore[NL101]\n", BROKEN)})
    save_model("model.001", hidden=9)
    runs = [["--load", "model.001", "--notes"], ["--load", "model.001", "--format", "json"], ["shapes"]]
    fresh = [cli(*args, "--no-cache") for args in runs]
    assert (len(analysed), entries()) == (6, [])
    assert [cli(*args) for args in runs] == fresh
    del analysed[:]
    assert [cli(*args) for args in runs] == fresh
    assert analysed == []


def test_a_result_survives_as_plain_data():
    write({"a.config": CLEAN})
    save_model("model.001", hidden=9)
    result = analyse("a.config", Options(load="model.001", locate_layers=True))
    assert result.findings[0].labels
    assert plain.loads(plain.dumps(result)) == result
    with pytest.raises(TypeError):
        plain.dumps(Options())
    with pytest.raises(KeyError):
        plain.loads(b'{"Popen": ["true"]}')


def rewrite_unnoticed(path, text):
    """Same size and same time, as a checkout or a coarse clock may leave it."""
    before = os.stat(path)
    write({path: text})
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "config": lambda: rewrite_unnoticed("a.config", Path("a.config").read_text().replace("linear", "linaer")),
    "module": lambda: rewrite_unnoticed("sizes.py", "HIDDEN = 9\n"),
    "module removed": lambda: os.unlink("sizes.py"),
    "package that hides the module": lambda: write({"sizes/__init__.py": "HIDDEN = 9\n"}),
    "index": lambda: save_model("out/model.001", hidden=9),
    "newer checkpoint": lambda: save_model("out/model.002", hidden=9),
    "settings": lambda: write({"setup.cfg": "[netlint]\ncheckpoints = a.config: wider.001\n"}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_input_that_changes_is_noticed(change, analysed):
    write({"a.config": IMPORTING + 'model = "out/model"\n', "sizes.py": "HIDDEN = 8\n"})
    save_model("out/model.001")
    save_model("wider.001", hidden=9)
    before = cli("a.config")
    assert cli("a.config") == before
    assert (before.status, len(analysed)) == (0, 1)
    CHANGES[change]()
    assert cli("a.config") == cli("a.config", "--no-cache") != before


@pytest.mark.parametrize(
    "options",
    [
        ["--task", "search"],
        ["--epoch", "1"],
        ["--device", "cpu"],
        ["--returnn-version", "2021-09-29"],
        ["--behavior-version", "3"],
        ["++a", "1"],
        ["--env", "A=1"],
    ],
    ids=lambda options: options[0],
)
def test_each_option_has_its_own_entry(options, analysed):
    write({"a.config": CLEAN})
    for args in ([], options, [], options):
        cli("a.config", *args)
    assert len(analysed) == 2


def test_a_file_that_changes_during_the_run_is_not_kept(analysed, monkeypatch):
    write({"a.config": IMPORTING, "sizes.py": "HIDDEN = 8\n"})
    perform = netlint.run.perform.perform
    with monkeypatch.context() as patch:
        patch.setattr("netlint.run.perform.perform", lambda job: (perform(job), write({"sizes.py": "HIDDEN = 9\n"}))[0])
        assert netlint.lint("a.config").shape("hidden").sizes[-1] == 8
    assert netlint.lint("a.config").shape("hidden").sizes[-1] == 9


def test_a_damaged_entry_changes_nothing(analysed):
    write({"a.config": BROKEN})
    wanted = cli()
    [entry] = entries()
    sound = entry.read_bytes()
    assert b'"error"' in sound
    newer = sound.replace(b'"format_version":2', b'"format_version":3')
    for count, damaged in enumerate([b"", sound[:-9], sound.replace(b'"error"', b'"note"'), newer, b"\xff\n[" * 99], 2):
        entry.write_bytes(damaged)
        assert (cli(), len(analysed), entry.read_bytes()) == (wanted, count, sound)


@pytest.mark.parametrize("obstacle", ["folder is a file", "entry is a folder", "entry is a pipe", "read-only"])
def test_a_cache_that_cannot_be_written_changes_nothing(obstacle, monkeypatch):
    write({"a.config": BROKEN})
    wanted = cli()
    [entry] = entries()
    entry.unlink()
    if obstacle == "folder is a file":
        monkeypatch.setenv("NETLINT_CACHE_DIR", "a.config")
    elif obstacle == "read-only":  # permissions do not stop root

        def refuse(*args):
            raise OSError(30, "Read-only file system")

        monkeypatch.setattr("os.replace", refuse)
    else:
        (os.mkdir if obstacle == "entry is a folder" else os.mkfifo)(entry)
    assert cli() == cli() == wanted
    assert list(entry.parent.glob(".*.tmp")) == []


def test_old_entries_are_removed_and_nothing_else():
    write({"a.config": CLEAN, "b.config": CLEAN})
    cli("a.config")
    [old] = entries()
    write({"notes.json": ""}, old.parent)
    for path in old.parent.iterdir():
        os.utime(path, (0, 0))
    cli("b.config")
    assert not old.exists()
    assert len(entries()) == 2


def test_runs_at_once_agree():
    write({"a.config": BROKEN, "b.config": CLEAN})
    wanted = cli("--no-cache").out
    runs = [subprocess.Popen([*NETLINT, "-j1"], stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [process.communicate()[0] for process in runs] == [wanted] * 3
    assert len(entries()) == 2


def test_a_hit_loads_no_stage_and_edited_code_is_a_miss(tmp_path):
    site = tmp_path / "site-packages"
    for package in (netlint, netlint_plugins):
        shutil.copytree(package.__path__[0], site / package.__name__)
    write({"a.config": BROKEN})

    def modules():
        done = run([sys.executable, "-X", "importtime", "-m", "netlint", "a.config"], PYTHONPATH=str(site))
        assert done.status == 1
        return {line.split("|")[-1].strip() for line in done.err.splitlines()}

    assert "libcst" in modules()
    heavy = (
        "libcst",
        "netlint.source",
        "netlint.analysis.pipeline",
        "netlint_plugins",
        "importlib.metadata",
        "multiprocessing",
    )
    assert [name for name in modules() if name.startswith(heavy)] == []
    for path in (
        site / "netlint/api.py",
        site / "netlint_plugins/py.typed",
    ):
        with open(path, "a") as file:
            file.write("# edited\n")
        assert "libcst" in modules(), path
    (site / "returnn-1.20230101.1.dist-info").mkdir()
    assert "libcst" in modules()
    assert "libcst" not in modules()


WIDTH_FROM_A_FILE = """
from netlint.plugin import layer_rule
@layer_rule("widen")
def widen(ctx):
    x = ctx.input()
    return x.with_feature(ctx.new_dim("out", int(open("width.txt").read()), "feature"))
"""
INSTALLED = {
    "rules-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: rules\nVersion: 1.0\n",
    "rules-1.0.dist-info/entry_points.txt": "[netlint.layers]\ntheirs = rules\n",
}


@pytest.mark.parametrize("registration", [INSTALLED, {"setup.cfg": "[netlint]\nplugins = rules\n"}])
def test_a_file_that_a_plugin_reads_gives_no_stale_answer(registration):
    config = CLEAN + 'network["hidden"] = {"class": "widen", "from": "data"}\n'
    write({"a.config": config, "rules.py": WIDTH_FROM_A_FILE, **registration})
    for width in (3, 4):
        write({"width.txt": str(width)})
        done = run([*NETLINT, "shapes", "a.config", "--format", "json"], PYTHONPATH=os.getcwd())
        assert done.json["configs"][0]["layers"]["hidden"]["shape"][-1] == width
