"""What is said about a fault, and what is kept of a network that is only partly known."""

import pytest
from support.oracle import config_text, lint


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


@pytest.mark.parametrize(
    ("inline", "code"),
    [({"class": "linaer", "from": "data"}, "NL101"), (linear("nowhere"), "NL105"), ({"from": "data"}, "NL103")],
)
@pytest.mark.parametrize("at", ["unit", "true_layer", "false_layer"])
def test_a_mistake_in_an_inline_layer_is_a_finding(inline, code, at):
    masked = {"class": "masked_computation", "from": "data", "mask": "mask"}
    cond = {"class": "cond", "from": [], "condition": {"class": "train_flag"}}
    cond |= {"true_layer": linear("data"), "false_layer": linear("data")}
    top = {"class": "reduce", "from": "data", "mode": "max", "axes": "F"}
    mask = {"class": "compare", "from": "top", "kind": "greater", "value": 0}
    result = lint(config_text({"top": top, "mask": mask, "output": {**(masked if at == "unit" else cond), at: inline}}))
    assert (result.problems, [found.code for found in result.findings if found.severity == "error"]) == ([], [code])
