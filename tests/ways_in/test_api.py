"""The public Python API."""

import sys
from pathlib import Path

import pytest
from support.command_line import BROKEN, CLEAN, DOUBTFUL, UNKNOWABLE, above, run, save_model, write

import netlint


def test_every_public_name_exists_and_is_in_the_manual():
    manual = "".join(page.read_text() for page in Path(__file__).parents[2].joinpath("docs").glob("*.md"))
    for name in netlint.__all__:
        assert getattr(netlint, name).__name__ == name
        assert f"netlint.{name}" in manual
    with pytest.raises(AttributeError):
        netlint.lnit  # noqa: B018


@pytest.mark.parametrize("module", ["netlint", "netlint.pytest_plugin"])
def test_importing_loads_nothing_else_of_ours(module):
    code = f"import sys, {module}; print(*(x for x in sys.modules if x.startswith(('netlint', 'libcst'))))"
    assert set(run([sys.executable, "-c", code]).out.split()) == {"netlint", module}


def test_a_report():
    write({"a.config": CLEAN, "b.config": BROKEN, "c.config": DOUBTFUL})
    save_model("model.001")
    report = netlint.lint(Path("a.config"), "b.config", "c.config", load=Path("model.001"))
    assert (report.ok, report.exit_status, report.problems) == (False, 1, [])
    assert [(found.config, found.code) for found in report.errors] == [("b.config", "NL101")]
    assert [(found.config, found.code) for found in report.warnings] == [("c.config", "NL005")]
    assert isinstance(report.errors[0], netlint.Finding)
    assert "b.config:5:25: error[NL101]" in str(report)
    assert report.shape("hidden", Path("a.config").absolute()).sizes == (None, None, 8)
    assert report.shape("hidden", "b.config") is None
    assert report.parameters("a.config")["output/W"] == (8, 3)
    with pytest.raises(KeyError, match="did you mean 'hidden'"):
        report.shape("hiden", "a.config")
    with pytest.raises(ValueError, match="covers 3 configs"):
        report.shape("hidden")
    with pytest.raises(KeyError, match="not among"):
        report.parameters("d.config")


def test_source_and_mappings():
    text = above("import os\n", CLEAN.replace("8", 'config.int("a", 1) * int(os.environ["B"])'))
    report = netlint.lint("unsaved.config", source=text, overrides={"a": 3}, env={"B": "5"})
    assert str(report.shape("hidden")) == "[B,T,F(15)]"
    assert netlint.lint("unsaved.config", source=UNKNOWABLE).shape("any") is None


def test_trouble_with_a_file_is_reported_not_raised():
    report = netlint.lint("absent.config")
    assert (report.ok, report.exit_status) == (False, 2)
    assert report.problems[0] in str(report)


@pytest.mark.parametrize(
    "options",
    [{"epoch": 0}, {"epoch": "1"}, {"device": "tpu"}, {"behavior_version": -1}, {"jobs": -1}, {"select": "NL9"}],
    ids=str,
)
def test_a_bad_keyword_raises(options):
    with pytest.raises(netlint.InputError, match=next(iter(options))):
        netlint.lint("a.config", **options)


def test_no_path_is_not_a_clean_run():
    with pytest.raises(netlint.InputError, match="needs a path"):
        netlint.lint()


def test_diff_takes_paths_and_objects(tmp_path):
    network = {"output": {"class": "linear", "from": "data", "n_out": 3}}
    settings = {"use_tensorflow": True, "extern_data": {"data": {"dim": 4}}, "network": network}
    (tmp_path / "old.py").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
    assert netlint.diff(tmp_path / "old.py", settings).loads is True
    wider = netlint.diff(tmp_path / "old.py", {**settings, "extern_data": {"data": {"dim": 5}}})
    assert (wider.loads, [change.name for change in wider.changes]) == (False, ["output/W"])
    with pytest.raises(netlint.InputError, match="cannot be read"):
        netlint.diff(tmp_path / "absent.py", settings)
