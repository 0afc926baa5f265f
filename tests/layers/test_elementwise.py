"""Activations, norms, and the layers that only watch their input or its gradient."""

import pytest
from support.elementwise import builds, fails, findings, layer, text_of
from support.oracle import Code

SOFTMAX = {"softmax": layer("softmax", target="classes")}
TOTAL = {"total": layer("math_norm", p=2, axes=["B", "T", "F"])}


@pytest.mark.parametrize(
    "network",
    [
        layer("activation", "features_first", activation="log_softmax"),
        layer("activation", ["data", "dense"], activation="relu"),
        layer("cast", "classes", dtype="float32"),
        layer("cast", dtype="int32"),
        layer("gating", "features_first", activation="identity"),
        layer("gating", activation="tanh", out_dim=Code("three")),
        layer("reduce_out", "image", mode="max", num_pieces=2),
        layer("batch_norm", "features_first"),
        layer("batch_norm", "image", param_version=2, use_shift=False),
        layer("layer_norm", "features_first"),
        layer("norm", "image", axes=["T", "F"], param_shape=["F", "dim:4"]),
        layer("norm", axes="F", scale=False, bias=False),
        layer("math_norm", "time_major", p=1, axes=[1]),
        layer("math_norm", p=2, axes=["B", "F"], keep_dims=True),
        layer("batch_softmax", "time_major"),
        layer("accumulate_mean", exp_average=0.1, is_prob_distribution=True),
        layer("identity", control_dependencies=["data:classes"]),
        layer("print", "classes"),
        layer("hdf_dump", filename="never-written.hdf", extra={"labels": "data:classes"}),
        {**SOFTMAX, "output": layer("framewise_statistics", "softmax", sil_label_idx=0)},
        layer("train_flag", None),
        layer("global_train_step", None),
        layer("scaled_grad", scale="data:flat", clip_max_axis="F"),
        {**TOTAL, "output": layer("gradient", None, y="total", x="data")},
        layer("synthetic_gradient", gradient="data:time_major"),
        layer("tikhonov_regularization"),
    ],
    ids=lambda network: network.get("output", network)["class"],
)
def test_shapes_and_parameters(oracle, network):
    builds(oracle, network)


@pytest.mark.parametrize(
    ("code", "network"),
    [
        ("NL203", layer("activation", activation="relu", n_out=3)),
        ("NL205", layer("activation", "integers", activation="tanh")),
        ("NL104", layer("cast", dtype="int")),
        ("NL205", layer("gating", "dense", activation="tanh")),
        ("NL205", layer("reduce_out", mode="max", num_pieces=4)),
        ("NL205", layer("layer_norm", "classes")),
        ("NL204", layer("layer_norm", "flat")),
        ("NL204", layer("norm", axes="F", param_shape="T")),
        ("NL205", layer("accumulate_mean", exp_average=0.1, axes="T")),
        ("NL104", layer("identity", ["data", "data"])),
        ("NL205", layer("hdf_dump", "vector", filename="never-written.hdf")),
        ("NL202", layer("scaled_grad", scale="data:image")),
        ("NL205", layer("gradient", None, y="data", x="data")),
    ],
)
def test_faults(oracle, code, network):
    fails(oracle, code, network)


def test_image_summary_needs_four_axes():
    assert findings(layer("image_summary", "image")) == []
    assert [finding.code for finding in findings(layer("image_summary"))] == ["NL205"]


def test_returnn_needs_tensorboard_for_image_summary(oracle):
    built = oracle.build(text_of(layer("image_summary", "image")))
    assert built.builds or "TensorBoard" in built.error.message
