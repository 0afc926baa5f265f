"""Subnetworks, extra nets and shared parameters, against RETURNN."""

import pytest


def linear(source, n_out=4, **more):
    return {"class": "linear", "from": source, "n_out": n_out, **more}


def copy(source, **more):
    return {"class": "copy", "from": source, **more}


def subnet(source, layers, **more):
    return {"class": "subnetwork", "from": source, "subnetwork": layers, **more}


GOOD = {
    "inputs joined": {"a": linear("data"), "output": subnet(["a", "data"], {"output": linear("data")})},
    "inputs apart": {
        "a": linear("data"),
        "output": subnet(["a", "data"], {"output": linear(["data:a", "data:1", "data"])}, concat_sources=False),
    },
    "unused input": {"a": linear("data"), "output": subnet("a", {"output": linear("base:data")})},
    "two deep": {"output": subnet("data", {"output": subnet("data", {"output": linear(["data", "base:base:data"])})})},
    "read by path": {"s": subnet("data", {"a": linear("data"), "output": linear("a", 2)}), "output": copy("s/a")},
    "read each other": {
        "s": subnet("data", {"a": linear("data"), "output": linear("base:t/output", 2)}),
        "t": subnet("data", {"output": linear("base:s/a", 3)}),
        "output": copy("s"),
    },
    "loss inside": {
        "output": subnet("data", {"aux": {"class": "softmax", "from": "data", "loss": "ce"}, "output": copy("data")})
    },
    "scoped": {"output": subnet("data", {"output": linear("data", name_scope="")}, name_scope="block")},
    "branch of a scoped cond": {
        "flag": {"class": "train_flag"},
        "output": {
            "class": "cond",
            "from": [],
            "condition": "flag",
            "true_layer": subnet([], {"output": linear("base:data")}),
            "false_layer": subnet([], {"output": linear("base:data")}, name_scope="other"),
            "name_scope": "",
        },
    },
    "awkward names": {"a-b:c": linear("data"), "_d": linear("a-b:c"), "output": copy("_d")},
    "extra net": {
        "a": linear("data"),
        "output": linear("a"),
        "extra.search:a": linear("data", dropout=0.1),
        "extra.search:output": linear("a"),
        "extra:b": linear("a", 3, is_output_layer=True),
    },
    "registered data": {
        "z": linear("data", 3, register_as_extern_data="soft"),
        "output": {"class": "linear", "from": "data", "target": "soft"},
    },
    "layer as target": {"z": linear("data", 3), "output": {"class": "linear", "from": "data", "target": "layer:z"}},
    "only in search": {"z": linear("data", is_output_layer=True, only_on_search=True), "output": copy("data")},
    "same scope": {"a": linear("data", name_scope="w"), "output": linear("data", name_scope="w", target="layer:a")},
    "reuse": {"a": linear("data"), "output": linear("data", reuse_params="a")},
    "reuse later": {"a": linear("data", 6, reuse_params="output"), "output": linear("a", 6)},
    "reuse some": {"a": linear("data"), "output": linear("data", reuse_params={"map": {"W": "a", "b": None}})},
    "reuse what there is": {
        "a": linear("data", with_bias=False),
        "output": linear("data", reuse_params={"reuse_layer": "a", "auto_create_missing": True}),
    },
}
BAD = {
    "no output": ({"output": subnet("data", {"a": linear("data")})}, "NL105", "output"),
    "base forgotten": (
        {"a": linear("data"), "output": subnet("data", {"output": copy("a")})},
        "NL105",
        "output/output",
    ),
    "no such path": ({"s": subnet("data", {"output": copy("data")}), "output": copy("s/a")}, "NL105", "output"),
    "base at the top": ({"output": copy("base:data")}, "NL105", "output"),
    "prev at the top": ({"a": copy("data"), "output": copy("prev:a")}, "NL105", "output"),
    "scope that is no name": ({"output": linear("data", name_scope=1.5)}, "NL104", "output"),
    "cycle": ({"a": copy("c"), "b": copy("a"), "c": copy("b"), "output": copy("c")}, "NL107", "a"),
    "scope clash": (
        {"a": linear("data", name_scope="w"), "output": linear("a", name_scope="w")},
        "NL112",
        "output",
    ),
    "reuse misfit": ({"a": linear("data"), "output": linear("a", reuse_params="a")}, "NL112", "output"),
    "reuse gap": ({"a": linear("data"), "output": linear("data", reuse_params={"map": {"W": "a"}})}, "NL112", "output"),
}


@pytest.mark.parametrize("name", GOOD)
def test_builds(oracle, name):
    oracle.agree(GOOD[name], builds=True)


@pytest.mark.parametrize("name", BAD)
def test_one_error_at_the_layer(oracle, name):
    network, code, layer = BAD[name]
    result = oracle.agree(network, builds=False)
    assert [(found.code, found.layer) for found in result.findings if found.severity == "error"] == [(code, layer)]


def test_custom_reuse_function_creates_no_variable(oracle):
    header = """
    import tensorflow as tf
    tied = {"map": {"W": {"reuse_layer": "a", "custom": lambda reuse_layer, **_: tf.transpose(reuse_layer.params["W"])},
                    "b": None}}
    """
    network = """{"a": {"class": "linear", "from": "data", "n_out": 4},
                  "output": {"class": "linear", "from": "a", "n_out": 6, "reuse_params": tied}}"""
    assert set(oracle.agree(network, header=header, builds=True).params) == {"a/W", "a/b", "output/b"}


def test_layers_that_need_targets_have_no_parameters_when_forwarding(oracle):
    network = {"embedded": linear("data:classes", is_output_layer=True), "output": linear("data")}
    assert set(oracle.agree(network, task="search", search_do_eval=False).params) == {"output/W", "output/b"}
