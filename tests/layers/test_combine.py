import pytest
from support.elementwise import builds, fails, layer
from support.oracle import Code, config_text, lint

IS_BLANK = {"blank": layer("compare", "classes", value=0)}


def switch(true, false, condition="blank"):
    return {**IS_BLANK, "output": layer("switch", None, condition=condition, true_from=true, false_from=false)}


@pytest.mark.parametrize(
    ("sources", "version"),
    [
        (["time_major", "data"], 0),
        (["features_first", "time_major", "image"], 16),
        (["data", "narrow"], 0),
        (["vector", "flat"], 3),
        (["data", "dense"], 0),
        (["data", "other_time"], 0),
    ],
)
def test_sources_broadcast(oracle, sources, version):
    builds(oracle, layer("combine", sources, kind="add"), behavior_version=version)


@pytest.mark.parametrize(
    "network",
    [
        layer("combine", ["data", "data"], kind="average", with_bias=True, activation="tanh"),
        layer("combine", ["data", "dense"], kind="mul", allow_broadcast_all_sources=True),
        layer("combine", ["classes", "classes"], kind="maximum"),
        layer("combine", ["data", "data"], kind="sub", out_type={"shape": (None, 6), "batch_dim_axis": 1}),
        layer("compare", ["data", "flat"], kind=">="),
        layer("compare", "data", value=True),
        switch("data:classes", "data:label"),
        switch(1.0, "data:features_first"),
        switch("missing", "data", Code("lambda network, **_: network.search_flag")),
    ],
)
def test_options(oracle, network):
    builds(oracle, network, behavior_version=16)


@pytest.mark.parametrize(
    ("code", "network"),
    [
        ("NL104", layer("combine", ["data", "data"], kind="sum")),
        ("NL203", layer("combine", ["data", "data"], kind="add", n_out=5)),
        ("NL205", layer("combine", ["data", "integers"], kind="add")),
        ("NL205", layer("combine", ["integers", "integers"], kind="truediv")),
        ("NL205", layer("combine", ["data", "data"], kind="logical_and")),
        ("NL103", layer("compare")),
        ("NL205", layer("compare", "integers", value=0.5)),
        ("NL205", switch("data", 0, "data")),
        ("NL205", switch("data:classes", 0)),
        ("NL203", layer("combine", ["narrow", "data"], kind="add")),
        ("NL205", switch("data", "data:integers")),
    ],
)
def test_faults(oracle, code, network):
    fails(oracle, code, network)


def test_a_clash_shows_where_both_axes_were_born(oracle):
    network = {
        "wide": layer("linear", n_out=8),
        "slim": layer("linear", n_out=4),
        "active": layer("activation", "slim", activation="relu"),
        "output": layer("combine", ["wide", "active"], kind="add"),
    }
    error = fails(oracle, "NL202", network, behavior_version=4)
    assert {"wide", "slim"} <= set(error.related_layers)


def test_an_unknown_array_adds_no_axis_where_that_is_refused(oracle):
    network = {
        "mean": layer("constant", None, value=Code("numpy.loadtxt(['1 2 3 4 5 6'])"), dtype="float32"),
        "centred": layer("combine", ["data", "mean"], kind="sub"),
        "output": layer("eval", ["centred", "mean"], eval="source(0) / source(1)"),
    }
    builds(oracle, network, "import numpy", unknown="mean", behavior_version=4)


def test_an_array_from_a_file_is_taken_to_fit_and_that_is_said():
    network = """{"mean": {"class": "constant", "value": numpy.loadtxt("/data/mean.txt"), "dtype": "float32"},
                  "output": {"class": "combine", "kind": "sub", "from": ["data", "mean"]}}"""
    result = lint(config_text(network, header="import numpy"))
    assert (result.layers["mean"].output, str(result.layers["output"].output)) == (None, "[B,T,F(6)]")
    assert [found.layer for found in result.findings if found.code == "NL003"] == ["mean", "output"]
