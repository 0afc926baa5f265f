"""The plugin API stays whole and documented, and a plugin's slip is laid at the plugin's door."""

from pathlib import Path

import pytest
from support.oracle import config_text

import netlint
from netlint import plugin

PROMISED = """
activation align axes axis bad_value batch_norm building check_loss collocate common data declare default_output
device dim edit expression has inline input integer is_certain layer layers leniency loop loss_options
name_tensor named nested new_dim one_of option origin out_feature out_type parameter parameter_scope path publish
raw rec_unit refuse report run_code set_beam setting sized sources span sub_output target target_named unchecked
unknown_name use_as_sources waive
"""
SLIPS = {
    "1 / 0": "ZeroDivisionError",
    "raise SystemExit(3)": "SystemExit",
    "return None": "the output is None",
    "return ctx.sources()[0]": "not TensorType",
    "return TensorType([2, 3])": "an axis of the output is 2",
    "return x.with_feature(ctx.new_dim('half', 3 / 2))": "the size of an axis is 1.5",
    "return x.replace(feature=7)": "marks axis 7",
    "return x.replace(dtype=float)": "the output's dtype",
    "ctx.parameter('W', (3, 3))": "a size of 'own/W' is (3, 3)",
    "ctx.parameter('W', 3, dtype=float)": "the dtype of 'own/W'",
    "ctx.sub_output('more', 3)": "a sub-output is 3",
    "ctx.report(Fault('NL104', 'is odd'), 'fatal')": "severity is 'fatal'",
    "raise Fault(104, 'is odd')": "AttributeError",
    "raise Fault('NL104', 'is odd', dims=[3])": "AttributeError",
    "raise Fault('NL104', 'is odd', help=['a'])": "a finding's help",
    "ctx.set_beam('wide')": "the beam size",
}


def linear(source):
    return {"class": "linear", "from": source, "n_out": 3}


def lint_with(tmp_path, rules, network):
    (tmp_path / "rules.py").write_text(f"from netlint.plugin import *\n{rules}\n")
    (tmp_path / "pyproject.toml").write_text('[tool.netlint]\nplugins = ["rules.py"]\n')
    (tmp_path / "net.config").write_text(config_text(network))
    return netlint.lint(tmp_path / "net.config", cache=False)


def own_rule(body):
    return f"@layer_rule('own')\ndef own(ctx):\n    x = ctx.input()\n    {body}\n    return x"


OWN = {"own": {"class": "own", "from": "data"}, "output": linear("own")}


@pytest.mark.parametrize("slip", SLIPS)
def test_a_slip_names_the_plugin_and_costs_its_layer_only(slip, tmp_path):
    report = lint_with(tmp_path, own_rule(slip), {**OWN, "a": linear("nowhere"), "output": linear(["own", "a"])})
    assert [found.code for found in report.errors] == ["NL105"]
    (problem,) = report.problems
    assert "the rule for 'own' failed" in problem
    assert SLIPS[slip] in problem
    assert f"a fault in the plugin {tmp_path / 'rules.py'}" in problem


def test_a_slip_in_a_loss_rule_names_the_plugin(tmp_path):
    rules = "@loss_rule('own')\ndef own(ctx, output, target):\n    ctx.parameter('W', 'wide')"
    (problem,) = lint_with(tmp_path, rules, {"output": {**linear("data"), "loss": "own"}}).problems
    assert "a fault in the plugin" in problem


def test_a_slip_in_opening_a_nested_network_is_not_the_readers(tmp_path):
    rules = "rule = layer_rule('own', nested=lambda ctx: 1 / 0)(lambda ctx: ctx.nested('output').output)"
    (problem,) = lint_with(tmp_path, rules, {**OWN, "output": linear("own/inner")}).problems
    assert "the rule for 'own' failed: ZeroDivisionError" in problem


@pytest.mark.parametrize("decorator", ["layer_rule", "loss_rule()", "layer_rule('own', sources='none')"])
def test_a_rule_declared_wrongly_is_not_passed_over(decorator, tmp_path):
    (problem,) = lint_with(tmp_path, f"@{decorator}\ndef own(ctx): ...", OWN).problems
    assert "rules.py: cannot load this plugin" in problem


def test_a_parameter_takes_plain_sizes_and_tags(tmp_path):
    report = lint_with(tmp_path, own_rule("ctx.parameter('W', x.feature_dim, 3)"), OWN)
    assert (report.problems, report.results[0].params["own/W"].shape) == ([], (6, 3))


@pytest.mark.parametrize("rules", [own_rule("1 / 0"), "1 / 0"])
@pytest.mark.parametrize("asked", ["", "1"])
def test_a_traceback_comes_on_request(rules, asked, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NETLINT_TRACEBACK", asked)
    assert lint_with(tmp_path, rules, OWN).problems
    assert ('rules.py", line' in capsys.readouterr().err) == bool(asked)


def test_the_plugin_api_only_grows():
    assert {name for name in dir(plugin.Context) if not name.startswith("_")} >= set(PROMISED.split())


def test_every_member_of_the_context_is_documented():
    manual = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
    members = {name: getattr(plugin.Context, name) for name in dir(plugin.Context) if not name.startswith("_")}
    assert [name for name, member in members.items() if f"`ctx.{name}`" not in manual or not member.__doc__] == []
