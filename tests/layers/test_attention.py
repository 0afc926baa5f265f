"""Attention and positional encodings, against RETURNN."""

import pytest
from support.oracle import Code
from support.recurrent import INPUTS, PLACES, decoder_reading, errors, layer


def additive(heads, base="base:encoder"):
    return {
        "sum": layer("combine", ["base:encoder", "embed"], kind="add"),
        "energy": layer("linear", "sum", n_out=heads),
        "weights": layer("softmax_over_spatial", "energy"),
        "split": layer("split_dims", "base:encoder", axis="F", dims=(2, 2)),
        "context": layer("generic_attention", None, weights="weights", base=base),
        "att": layer("merge_dims", "context", axes="static"),
    }


def self_attention(source="data", **options):
    return layer("self_attention", source, **{"n_out": 4, "num_heads": 2, "total_key_dim": 6, **options})


ANYWHERE = {
    "one-head": additive(1),
    "free-heads": additive(3),
    "shared-heads": additive(2, "split"),
    "transformer": {
        "placed": layer("positional_encoding", "embed", add_to_input=True),
        "shift": layer("relative_positional_encoding", "embed", n_out=3, clipping=2),
        "att": self_attention("placed", attention_left_only=True, key_shift="shift"),
    },
    "history": {
        "past": layer("cum_concat", "embed", out_spatial_dim=Code("past")),
        "energy": layer("dot", ["embed", "past"], reduce="F", var1="auto", var2="auto"),
        "weights": layer("softmax_over_spatial", "energy", axis=Code("past")),
        "att": layer("dot", ["weights", "past"], reduce=Code("past"), var1="auto", var2="auto"),
    },
}
STEPWISE_ONLY = {
    "dot": {"att": layer("dot_attention", "embed", base="base:data", base_ctx="base:encoder")},
    "concat": {"att": layer("concat_attention", "embed", base="base:data", base_ctx="base:encoder")},
    "gauss": {
        "position": layer("linear", "embed", n_out=1),
        "att": layer("gauss_window_attention", "position", base="base:data", window_size=3),
    },
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", {**ANYWHERE, **STEPWISE_ONLY})
def test_in_a_decoder(oracle, name, place):
    task, options = PLACES[place]
    network = decoder_reading("att", {**ANYWHERE, **STEPWISE_ONLY}[name], **options)
    builds = name in ANYWHERE or place != "moved-out"
    oracle.agree(network, task=task, header="past = SpatialDim('past')", builds=builds)


@pytest.mark.parametrize(
    ("inside", "code"),
    [
        ({"att": self_attention("embed")}, "NL111"),
        (additive(3, "split") | {"att": layer("generic_attention", None, weights="weights", base="split")}, "NL202"),
        ({"att": layer("dot_attention", "embed", base="base:data", base_ctx="base:data")}, "NL202"),
        ({"att": layer("gauss_window_attention", "embed", base="base:data", window_size=3)}, "NL205"),
        ({"att": layer("gauss_window_attention", "embed", base="base:data", window_size=3, inner_size=2)}, "NL104"),
    ],
)
def test_faults_in_search(oracle, inside, code):
    result = oracle.agree(decoder_reading("att", inside), task="search", builds=False)
    assert errors(result) == [(code, "output/att")]


def test_over_whole_sequences(oracle):
    layers = {
        "a": self_attention("features-first"),
        "b": layer("softmax_over_spatial", "two-static-axes"),
        "c": layer("softmax_over_spatial", "two-static-axes", axis="dim:2"),
        "d": layer("softmax_over_spatial", window_start="start", window_size=2),
        "e": layer("positional_encoding", None, n_out=8),
        "f": layer("positional_encoding", add_to_input=True, offset="start"),
        "g": layer("relative_positional_encoding", n_out=4, fixed=True),
        "h": layer("relative_positional_encoding", "two-static-axes", n_out=4, query_spatial_dim="dim:2"),
        "output": layer("generic_attention", None, weights="data", base="features-first"),
    }
    outputs = {name: {**entry, "is_output_layer": True} for name, entry in layers.items()}
    oracle.agree({**INPUTS, "start": layer("length"), **outputs}, behavior_version=12, builds=True)


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        (self_attention(num_heads=4), "NL205"),
        (self_attention("no-time"), "NL205"),
        (self_attention("sparse"), "NL204"),
        (self_attention(key_shift="shift"), "NL202"),
        (layer("softmax_over_spatial", "no-time"), "NL205"),
        (layer("softmax_over_spatial", "integers"), "NL205"),
        (layer("softmax_over_spatial", axis="F", use_time_mask=True), "NL205"),
        (layer("positional_encoding", "features-first", n_out=4), "NL204"),
        (layer("positional_encoding", n_out=2), "NL205"),
        (layer("relative_positional_encoding", "no-time", n_out=4), "NL205"),
        (layer("generic_attention", None, weights="labels", base="data"), "NL202"),
        (layer("cum_concat", out_spatial_dim=Code("SpatialDim('past')")), "NL111"),
    ],
)
def test_faults(oracle, entry, code):
    others = {
        "shift": layer("relative_positional_encoding", n_out=4),
        "labels": layer("linear", "data:classes", n_out=1),
    }
    assert errors(oracle.agree({**INPUTS, **others, "output": entry}, builds=False)) == [(code, "output")]
