"""What is said about a fault, and what is kept of a network that is only partly known."""

import pytest
from support.oracle import config_text, lint

from netlint import plugin
from netlint.analysis.pipeline import analyse
from netlint.model.options import Options


def linear(source, n_out=4, **more):
    return {"class": "linear", "from": source, "n_out": n_out, **more}


def said(network, **settings):
    result = lint(config_text(network, **settings))
    assert result.problems == []
    return [(found.severity, found.code, found.layer) for found in result.findings]


def test_a_fault_is_an_error_only_where_returnn_meets_it():
    network = {"broken": linear("nowhere"), "spare": linear("data"), "output": linear("data")}
    assert said(network) == [("warning", "NL105", "broken"), ("note", "NL109", "spare")]
    assert said({**network, "output": linear("broken")}) == [("error", "NL105", "broken")]


def test_a_mismatch_shows_where_both_axes_were_born():
    network = {
        "wide": linear("data", 12),
        "narrow": linear("data", 10),
        "later": {"class": "activation", "activation": "relu", "from": "narrow"},
        "sum": {"class": "combine", "kind": "add", "from": ["wide", "later"]},
        "twin": {"class": "combine", "kind": "mul", "from": ["wide", "later"]},
        "output": {"class": "copy", "from": ["sum", "twin"]},
    }
    (finding,) = lint(config_text(network, behavior_version=4)).findings
    assert (finding.code, finding.layer, finding.related_layers[:2]) == ("NL202", "sum", ["wide", "narrow"])
    places = [label.location for label in finding.labels[:2]]
    assert [place.text[place.column - 1 : place.end_column - 1] for place in places] == ["12", "10"]


def test_a_mistake_in_a_helper_is_one_error():
    header = 'def layer(source): return {"class": "linear", "from": source, "n_out": 4, "activaton": "relu"}'
    assert said('{"a": layer("data"), "b": layer("a"), "output": layer("b")}', header=header) == [
        ("error", "NL102", "a")
    ]


def test_a_cycle_is_spelled_out_from_the_link_that_points_furthest_ahead():
    network = {"a": linear("data"), "b": linear(["a", "d"]), "c": linear("b"), "d": linear("c"), "output": linear("d")}
    (finding,) = lint(config_text(network)).findings
    assert finding.message == "'b' depends on itself: 'b' -> 'd' -> 'c' -> 'b'"


def test_an_opaque_layer_loses_only_what_it_must():
    network = {"own": {"class": "own", "from": "data"}, "a": linear("own", 8), "output": linear("a", 3)}
    result = lint(config_text(network, header="import own_layers"))
    assert [(found.severity, found.code, found.layer) for found in result.findings] == [("note", "NL003", "own")]
    shapes = {name: parameter.shape for name, parameter in result.params.items()}
    assert shapes == {"a/W": ("?", 8), "a/b": (8,), "output/W": (8, 3), "output/b": (3,)}


def test_an_unknown_size_stays_unknown():
    result = lint(
        config_text('{"output": {"class": "linear", "from": "data", "n_out": sizes.out}}', header="import sizes")
    )
    assert (str(result.layers["output"].output), result.params["output/W"].shape) == ("[B,T,F(?)]", (6, "?"))


@pytest.mark.parametrize("in_rec", [False, True])
@pytest.mark.parametrize("prefix", ["", "prev:"])
def test_depth_costs_no_recursion(in_rec, prefix):
    first, prefix = ("data:source", prefix) if in_rec else ("data", "")
    header = f"""
    chain = {{f"l{{i}}": {{"class": "copy", "from": f"{prefix}l{{i - 1}}" if i else "{first}"}} for i in range(2000)}}
    chain["output"] = {{"class": "linear", "from": "l1999", "n_out": 3}}
    """
    result = lint(
        config_text('{"output": {"class": "rec", "from": "data", "unit": chain}}' if in_rec else "chain", header=header)
    )
    assert (result.problems, result.findings) == ([], [])
    assert [parameter.shape for parameter in result.params.values()] == [(6, 3), (3,)]


def test_a_rule_that_crashes_costs_its_layer_only(tmp_path):
    rules = tmp_path / "rules.py"
    rules.write_text('from netlint.plugin import layer_rule\nrule = layer_rule("own")(lambda ctx: 1 / 0)\n')
    network = {"own": {"class": "own", "from": "data"}, "a": linear("nowhere"), "output": linear(["own", "a"])}
    result = analyse("net.config", Options(plugins=(str(rules),)), config_text(network))
    assert [found.code for found in result.findings if found.severity == "error"] == ["NL105"]
    assert ["'own' failed: ZeroDivisionError" in problem for problem in result.problems] == [True]


def test_the_plugin_api_only_grows():
    promised = """
    activation align axes axis bad_value batch_norm building check_loss collocate common data declare default_output
    device dim edit expression has inline input integer is_certain layer layers leniency loop loss_options
    name_tensor named nested new_dim one_of option origin out_feature out_type parameter parameter_scope path publish
    raw rec_unit refuse report run_code set_beam setting sized sources span sub_output target target_named unchecked
    unknown_name use_as_sources waive
    """
    assert {name for name in dir(plugin.Context) if not name.startswith("_")} == set(promised.split())
