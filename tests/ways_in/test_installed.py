"""netlint as users get it: from a wheel, from git, and through real pre-commit. These tests need a package index."""

import shutil
import sys
import venv
import zipfile
from pathlib import Path

import pytest
from filelock import FileLock
from support.command_line import BROKEN, CLEAN, OTHER_FILES, commit_all, git, run, save_model, write

ROOT = Path(__file__).parents[2]
SHIPPED = ("netlint", "plugins", "setup.cfg", "pyproject.toml", "README.md", ".pre-commit-hooks.yaml")


def succeed(*command, **keywords):
    done = run([str(word) for word in command], **keywords)
    assert done.status == 0, done.out + done.err
    return done.out


def install(environment, requirement):
    succeed(sys.executable, "-m", "pip", "--python", environment / "bin/python", "install", "--no-compile", requirement)


@pytest.fixture(scope="session")
def once(tmp_path_factory, request):
    """Gives a folder that `fill` has filled, once for all pytest-xdist workers."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if hasattr(request.config, "workerinput") else base

    def folder(name, fill):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                shutil.rmtree(base / name, ignore_errors=True)
                (base / name).mkdir()
                fill(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return folder


@pytest.fixture
def checkout(once):
    """A git repository of the working tree as it is now."""

    def fill(folder):
        for name in SHIPPED:
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / name, folder)
        commit_all(folder)

    return once("checkout", fill)


@pytest.fixture
def from_wheel(once, checkout):
    def fill(folder):
        git("clone", "-q", str(checkout), str(folder / "source"))
        succeed(sys.executable, "-m", "build", "--wheel", "--outdir", folder, folder / "source")
        shutil.rmtree(folder / "source")
        venv.create(folder / "venv")
        install(folder / "venv", *folder.glob("*.whl"))

    return once("wheel", fill) / "venv"


@pytest.fixture
def from_git(once, checkout, from_wheel):
    def fill(folder):
        venv.create(folder)
        [theirs], [ours] = (list(path.glob("lib/*/site-packages")) for path in (from_wheel, folder))
        only_dependencies = shutil.ignore_patterns("netlint*", "returnn_netlint*")
        shutil.copytree(theirs, ours, ignore=only_dependencies, dirs_exist_ok=True)
        install(folder, f"git+{checkout.as_uri()}")

    return once("from-git", fill)


def test_the_wheel_holds_every_file_and_nothing_else(from_wheel, checkout):
    [wheel] = from_wheel.parent.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = git("ls-files", "netlint", "plugins", cwd=checkout).split()
    assert packed == {f"netlint_{name}" if name.startswith("plugins/") else name for name in files}


@pytest.mark.parametrize("way", ["from_wheel", "from_git"])
def test_the_main_job_runs_with_no_tensorflow(way, request, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    folder = request.getfixturevalue(way)
    probe = "from importlib.util import find_spec as f; print(f('tensorflow'), f('returnn'), f('netlint').origin)"
    assert succeed(folder / "bin/python", "-c", probe).startswith(f"None None {folder}")

    write({"réseau.config": CLEAN, "other.config": CLEAN, "pyproject.toml": '[tool.netlint]\nexclude = ["attic"]\n'})
    save_model("model.001", hidden=9)
    netlint = str(folder / "bin/netlint")
    drift = run([netlint, "réseau.config", "--load", "model.001", "--color", "always"])
    assert (drift.status, drift.err) == (1, "")
    assert "error[NL301]" in drift.out
    assert "[40,9]" in drift.out
    assert succeed(netlint).startswith("No errors or warnings. 4 layers checked and 0 not")
    assert "355 parameters" in succeed(netlint, "shapes", "réseau.config")
    assert "## Bad" in succeed(netlint, "explain", "NL301")


def test_the_hooks_in_a_mixed_repository(checkout, tmp_path):
    revision = git("rev-parse", "HEAD", cwd=checkout).strip()
    hooks = f"repos:\n- repo: {checkout}\n  rev: {revision}\n  hooks:\n  - id: netlint\n  - id: netlint-diff\n"
    write({".pre-commit-config.yaml": hooks, "a.config": CLEAN, "exp/b.py": CLEAN, **OTHER_FILES})
    write({"setup.cfg": "[netlint]\nexclude = attic\n", "attic/old.config": BROKEN, "python2.py": "print 'hello'\n"})
    git("init", "-q")

    def pre_commit():
        git("add", "-A")
        done = run([sys.executable, "-m", "pre_commit", "run", "--color=never"], PRE_COMMIT_HOME=str(tmp_path / "home"))
        verdicts = [line[-6:] for line in done.out.splitlines() if line.startswith(("netlint...", "netlint diff..."))]
        return verdicts, done.out + done.err

    verdicts, shown = pre_commit()
    assert verdicts == ["Passed", "Passed"], shown
    commit_all()

    write({"a.config": BROKEN, "exp/b.py": BROKEN})
    verdicts, shown = pre_commit()
    assert verdicts == ["Failed", "Passed"], shown
    assert "a.config:5:25: error[NL101]" in shown
    assert "exp/b.py:5:25: error[NL101]" in shown

    write({"a.config": CLEAN.replace("8", "16"), "exp/b.py": CLEAN})
    verdicts, shown = pre_commit()
    assert verdicts == ["Passed", "Failed"], shown
    assert "hidden/W [40,8] -> [40,16]" in shown
