"""Settings files, and the search for configs."""

import os

import pytest
from support.command_line import BROKEN, CLEAN, DOUBTFUL, OTHER_FILES, cli, codes, git, save_model, write

from netlint.model.options import Options
from netlint.project.settings_file import SettingsFinder

BOTH = BROKEN.replace("use_tensorflow = True", "num_epochs = 3")
TOML = """\
[tool.netlint]
format-version = 1
select = ["NL0", "NL1"]
ignore = ["NL005"]
include = ["*.cfg"]
exclude = ["attic/", "old-*.config"]
returnn-version = 2021-09-29
device = "cpu"
plugins = ["rules", "lib/more.py", "installed.module"]
baseline = "known.json"
per-file-ignores = { "legacy/**" = ["NL101", "NL003"] }
checkpoints = { "*.config" = "models/any.001", "exp/a.config" = "models/a.001" }
"""
INI = """\
[netlint]
format_version = 1
select = NL0, NL1
ignore = NL005  # our configs name the backend elsewhere
include = *.cfg
exclude =
    attic/
    old-*.config
returnn_version = 2021-09-29
device = cpu
plugins = rules, lib/more.py, installed.module
baseline = known.json
per-file-ignores =
    legacy/**: NL101 NL003
checkpoints =
    *.config: models/any.001
    exp/a.config = models/a.001
"""


def test_both_files_can_say_the_same(project):
    write({"pyproject.toml": TOML, "setup.cfg": INI, "rules.py": ""})
    settings = SettingsFinder().find("exp/a.config")
    assert settings == SettingsFinder("setup.cfg").find("exp/a.config")
    plugins = (str(project / "rules.py"), str(project / "lib/more.py"), "installed.module")
    assert settings.complete(Options(), "exp/a.config") == Options(
        load="models/a.001", device="cpu", returnn_version="2021-09-29", plugins=plugins
    )
    assert settings.complete(Options(), "exp/b.config").load == "models/any.001"
    flags = Options(load="other.002", device="gpu", returnn_version="2023-01-01")
    assert vars(settings.complete(flags, "exp/a.config")) == {**vars(flags), "plugins": plugins}


@pytest.mark.parametrize(
    ("settings", "options", "wanted"),
    [
        ("", [], ["NL005", "NL101"]),
        ('select = ["NL1"]', [], ["NL101"]),
        ('ignore = ["NL1"]', [], ["NL005"]),
        ('select = ["NL101"]\nignore = ["NL1"]', [], ["NL101"]),
        ('select = ["NL1"]\nignore = ["NL101"]', [], []),
        ('ignore = ["NL1"]', ["--select", "NL1"], ["NL101"]),
        ('ignore = ["NL1"]', ["--ignore", "NL005,NL601"], []),
        ('ignore = ["NL1"]', ["--no-settings"], ["NL005", "NL101"]),
        ('per-file-ignores = {"exp/*.config" = ["NL101"]}', [], ["NL005"]),
        ('per-file-ignores = {"./exp" = ["NL101"]}', [], ["NL005"]),
        ('per-file-ignores = {"other/*.config" = ["NL101"]}', [], ["NL005", "NL101"]),
    ],
)
def test_select_and_ignore(settings, options, wanted):
    write({"pyproject.toml": f"[tool.netlint]\n{settings}\n", "exp/net.config": BOTH})
    assert sorted(codes("exp/net.config", *options)["exp/net.config"]) == wanted


def test_the_nearest_settings_apply_within_the_repository(project):
    write({"pyproject.toml": '[tool.netlint]\nignore = ["NL"]\n'}, project.parent)
    write(dict.fromkeys(("top.config", "a/x.config", "a/b/y.config", "a/c/z.config"), BOTH))
    write(
        {
            "a/setup.cfg": "[netlint]\nignore = NL005\n",
            "a/b/pyproject.toml": '[tool.netlint]\nignore = ["NL101"]\n',
            "a/c/pyproject.toml": '[project]\ndependencies = ["returnn-netlint"]\n',
        }
    )
    found = {path: sorted(found) for path, found in codes().items()}
    assert found == {
        "top.config": ["NL005", "NL101"],
        "a/x.config": ["NL101"],
        "a/b/y.config": ["NL005"],
        "a/c/z.config": ["NL101"],
    }
    assert codes("top.config", "--settings", "a/setup.cfg") == {"top.config": ["NL101"]}


def test_each_config_meets_its_own_checkpoint(monkeypatch):
    settings = '[tool.netlint.checkpoints]\n"exp/a.config" = "models/a.001"\n"exp/b.config" = "models/b.001"\n'
    write({"pyproject.toml": settings, **{f"exp/{name}.config": CLEAN for name in "abc"}})
    save_model("models/a.001")
    save_model("models/b.001", hidden=9)
    monkeypatch.chdir("exp")
    assert {path: set(found) for path, found in codes().items()} == {
        "a.config": set(),
        "b.config": {"NL301"},
        "c.config": set(),
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("pyproject.toml", "[tool.netlint]\nexclde = []", "unknown setting 'exclde'; did you mean 'exclude'?"),
        ("pyproject.toml", "[tool.netlint]\nDevice = 'cpu'", "did you mean 'device'?"),
        ("pyproject.toml", "[tool.netlint]\nzzz = 1", "the settings are baseline, "),
        ("pyproject.toml", "[tool.netlint]\nformat-version = 2\nnovelty = 1", "format-version is 2"),
        ("pyproject.toml", "[tool.netlint]\nselect = [1]", "select: expected a list of strings"),
        ("pyproject.toml", "[tool.netlint]\nignore = ['NL11111']", "ignore: 'NL11111' is no rule's code"),
        ("pyproject.toml", "[tool.netlint]\ndevice = 'tpu'", 'device: expected "cpu" or "gpu"'),
        ("pyproject.toml", "[tool.netlint]\nreturnn-version = 1.2", "is not a RETURNN version"),
        ("pyproject.toml", "[tool.netlint]\nexclude = ['a\\']", "expected a pattern"),
        ("pyproject.toml", "[tool.netlint]\nbaseline = 3", "expected a path"),
        ("pyproject.toml", "[tool.netlint]\ncheckpoints = ['a']", "expected a table"),
        ("pyproject.toml", "[tool.netlint.checkpoints]\nnet.config = 'm.001'", "needs quotes"),
        ("pyproject.toml", "[tool.netlint]\nreturnn-version = 'a'\nreturnn_version = 'b'", "set twice"),
        ("pyproject.toml", "[tool.netlint\n", "is not valid TOML"),
        ("pyproject.toml", "[netlint]\ndevice = 'cpu'", "[tool.netlint]"),
        ("setup.cfg", "[netlint]\nper_file_ignore = x: NL1", "did you mean 'per-file-ignores'?"),
        ("setup.cfg", "[netlint]\ncheckpoints = model.001", "`pattern: value`"),
        ("setup.cfg", "[tool:netlint]\ndevice = cpu", "one section named [netlint]"),
        ("setup.cfg", "[netlint]\nnonsense", "is not a valid INI file"),
    ],
)
def test_bad_settings_cost_only_the_configs_under_them(name, text, message):
    write({f"a/{name}": text, "a/x.config": CLEAN, "a/y.config": CLEAN, "b/z.config": BROKEN})
    for paths in (["."], ["a/x.config", "a/y.config", "b/z.config"]):
        done = cli(*paths)
        assert done.status == 2
        [line] = done.err.splitlines()
        assert line.startswith(f"netlint: a/{name}: ")
        assert message in line
        assert "b/z.config:5:25: error" in done.out


def test_a_chosen_file_must_hold_settings():
    write({"net.config": CLEAN, "other.toml": "[tool.ruff]\n"})
    assert "has no [tool.netlint]" in cli("net.config", "--settings", "other.toml").err
    assert "cannot read the settings" in cli("net.config", "--settings", "absent.toml").err


def test_a_search_finds_what_git_would_list(monkeypatch):
    names = "a b/c b/d b/keep-1 b/deep/e b/deep/gen-1 gen-2 work/f work/keep-2 x/top top local x/work/g".split()  # noqa: SIM905
    write({f"{name}.config": CLEAN for name in names})
    git("init", "-q")
    write(
        {
            ".gitignore": "# generated\ngen-*\nwork/\n/top.config\n!keep-*\nkeep-1.config\nbad\\\n",
            "b/.gitignore": "d.config\r\n!keep-1.config\r\n!deep/gen-1.config\r\n",
            ".git/info/exclude": "local.config\n",
        }
    )
    for folder in (".", "b"):
        monkeypatch.chdir(folder)
        listed = git("ls-files", "--others", "--exclude-standard", "*.config").split()
        assert sorted(codes()) == sorted(listed)
    assert listed == ["c.config", "deep/e.config", "deep/gen-1.config", "keep-1.config"]


def test_what_is_named_is_linted_though_ignored_or_excluded():
    write({".gitignore": "work/\n", "pyproject.toml": '[tool.netlint]\nexclude = ["attic/", "old-*"]\n'})
    git("init", "-q")
    write(dict.fromkeys(("work/job/a.config", "attic/b.config", "old-c.config", "d.config"), CLEAN))
    assert list(codes()) == ["d.config"]
    assert list(codes("work", "attic/b.config")) == ["work/job/a.config", "attic/b.config"]
    assert list(codes("attic/b.config", "old-c.config", "d.config", "--skip-other-files")) == ["d.config"]


def test_a_search_passes_over_all_that_is_no_config():
    write({"b.py": CLEAN, "a.config": DOUBTFUL, "c.cfg": CLEAN, **OTHER_FILES})
    write({".hidden/x.config": BROKEN, "env/pyvenv.cfg": "", "env/x.config": BROKEN, "blob.config": bytes(range(256))})
    os.mkfifo("pipe.config")
    os.symlink("absent", "dangling.config")
    os.symlink(".", "loop")
    assert list(codes()) == ["a.config", "b.py"]
    assert "4 other files passed over." in cli().out
    assert list(codes("b.py", ".", "./b.py")) == ["./b.py", "a.config"]
    write({"setup.cfg": "[netlint]\ninclude = *.cfg\n"})
    assert list(codes()) == ["a.config", "b.py", "c.cfg"]
