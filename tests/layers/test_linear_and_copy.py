import pytest
from support.oracle import Code

HEADER = """
time, width, other = SpatialDim("time"), FeatureDim("width", 6), FeatureDim("other", 4)
"""
INPUTS = {
    "plain": {"dim": 6},
    "time major": {"dim": 6, "batch_dim_axis": 1, "time_dim_axis": 0},
    "features first": {"shape": (6, None), "feature_dim_axis": 1},
    "image": {"shape": (None, 5, 6)},
    "no time": {"shape": (6,)},
    "no features": {"shape": (None,)},
    "sparse": {"dim": 6, "sparse": True},
    "integers": {"dim": 6, "dtype": "int32"},
    "tagged": {"dim_tags": Code("[batch_dim, time, width]")},
    "bare": {"dims": Code("[batch_dim, time, width]"), "dtype": "float32"},
    "bare with features": {"dims": Code("[batch_dim, time, width]"), "dtype": "float32", "feature_dim": Code("width")},
}
LAYERS = {
    "linear": {"class": "linear", "n_out": 3},
    "softmax by target": {"class": "softmax", "target": "classes"},
    "copy twice": {"class": "copy", "from": ["data", "data"]},
    "dropout": {"class": "dropout", "dropout": 0.1},
    "normalised": {"class": "linear", "n_out": 3, "batch_norm": True},
}


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("data", INPUTS)
def test_layouts(oracle, data, layer):
    extern_data = {"data": INPUTS[data], "classes": {"dim": 5, "sparse": True}}
    oracle.agree({"output": {"from": "data", **LAYERS[layer]}}, extern_data, header=HEADER)


@pytest.mark.parametrize(
    ("builds", "layer"),
    [
        (True, {"class": "forward", "n_out": 3, "use_transposed_weights": True, "with_bias": False}),
        (True, {"class": "hidden", "out_dim": Code("other"), "in_dim": Code("width"), "activation": "2 * sigmoid"}),
        (True, {"class": "linear", "out_type": {"dim": 3}, "name_scope": "/shared/deep"}),
        (True, {"class": "linear", "out_type": {"shape": (None, 3), "dim": 3}, "name_scope": ""}),
        (True, {"class": "linear", "out_dim": Code("2 * other + width")}),
        (True, {"class": "linear", "out_dim": Code("other"), "out_shape": Code("{batch_dim, time, other}")}),
        (False, {"class": "linear", "out_dim": Code("other"), "out_shape": Code("{batch_dim, other}")}),
        (False, {"class": "linear", "n_out": 4, "out_shape": Code("{batch_dim, time, other}")}),
        (False, {"class": "linear"}),
        (False, {"class": "linear", "n_out": 0}),
        (False, {"class": "linear", "n_out": 3, "out_dim": Code("other")}),
        (False, {"class": "linear", "n_out": 3, "in_dim": Code("other")}),
        (False, {"class": "linear", "n_out": 3, "out_type": {"dim": 4}}),
        (False, {"class": "linear", "out_type": {"shape": [None, 3]}}),
        (False, {"class": "linear", "out_type": {"shape": (3,), "dim": 3}}),
        (False, {"class": "linear", "n_out": 3, "with_bias": False, "bias_init": 1.0}),
        (False, {"class": "linear", "n_out": 3, "dropout": 1.0}),
        (False, {"class": "linear", "n_out": 3, "loss_scale": 0.5}),
        (False, {"class": "linear", "n_out": 3, "from": []}),
        (False, {"class": "softmax", "n_out": 3, "activation": "relu"}),
        (True, {"class": "copy", "n_out": 6}),
        (True, {"class": "copy", "n_out": 7}),
        (True, {"class": "copy", "from": ["data", "data"], "out_dim": Code("FeatureDim('both', 12)")}),
        (False, {"class": "copy", "from": ["data", "data"], "out_dim": Code("other")}),
        (False, {"class": "copy", "from": ["data", "data:classes"]}),
        (True, {"class": "source", "from": [], "data_key": "classes"}),
        (False, {"class": "source"}),
    ],
    ids=str,
)
def test_options(oracle, builds, layer):
    extern_data = {"data": INPUTS["tagged"], "classes": {"dim": 5, "sparse": True}}
    oracle.agree({"output": {"from": "data", **layer}}, extern_data, header=HEADER, builds=builds)


def test_concatenation_does_not_stretch_an_axis_of_size_one(oracle):
    same = {"same_dim_tags_as": {"t": Code("time")}}
    extern_data = {"data": {"shape": (None, 1, 6), **same}, "wide": {"shape": (None, 3, 6), **same}}
    oracle.agree({"output": {"class": "copy", "from": ["data:wide", "data"]}}, extern_data, header=HEADER, builds=False)


def test_reducing_the_batch_with_keep_dims_keeps_its_tag(oracle):
    oracle.agree({"output": {"class": "reduce", "from": "data", "mode": "max", "axes": "B", "keep_dims": True}})
