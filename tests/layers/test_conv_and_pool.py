"""conv, transposed_conv and pool against RETURNN."""

import pytest
from support.axes import (
    IMAGE,
    SEQUENCE,
    VOLUME,
    assert_builds,
    assert_fails,
    assert_upgrades,
    laid_out,
    linted,
    tags,
    text_of,
)
from support.oracle import Code

from netlint.verify.compare import compare

PRETEND_GPU = "import returnn.tf.util.basic\nreturnn.tf.util.basic.is_gpu_available_in_session = lambda *_: True\n"


def conv(*size, padding="same", **more):
    return {"class": "conv", "filter_size": size, "padding": padding, "n_out": 8, **more}


def transposed(*size, **more):
    return {"class": "transposed_conv", "filter_size": size, "n_out": 3, **more}


def pool(*size, **more):
    return {"class": "pool", "mode": "max", "pool_size": size, **more}


def given(layer, option, *shape):
    variable = {"class": "variable", "shape": shape, "add_batch_axis": False}
    return {"given": variable, "output": {**layer, "from": "data", option: "given"}}


def in_loop(layer, **more):
    unit = {"inner": {**layer, "from": "data:source"}, "output": {"class": "copy", "from": "inner"}}
    return {"class": "rec", "unit": unit, **more}


def summed(first, second):
    branches = {"a": {**first, "from": "data"}, "b": {**second, "from": "data"}}
    return {**branches, "output": {"class": "combine", "kind": "add", "from": ["a", "b"]}}


BUILDS = [
    (conv(3), laid_out("T B F")),
    (conv(3), laid_out("B F T"), 10),
    (conv(3, 2, padding="valid", strides=(2, 3), with_bias=True), IMAGE),
    (conv(2, 3, 3, padding=[1, 0, 2]), VOLUME),
    (conv(3, 3, padding="same_static", strides=2), IMAGE),
    (conv(3, 5, in_spatial_dims=tags("W T"), out_spatial_dims=tags("S3 NEW"), strides=2), laid_out("T B W F"), 16),
    (conv(3, in_spatial_dims=["dim:6"]), laid_out("T B W F")),
    (conv(3, in_dim=Code("W"), in_spatial_dims=["T"]), laid_out("B T W F")),
    (conv(3, 3, input_add_feature_dim=True), SEQUENCE, 8),
    (conv(3, 3, input_split_feature_dim=2), SEQUENCE),
    (conv(3, 1, input_expand_dims=1), SEQUENCE),
    (conv(3, groups=4, dilation_rate=2), SEQUENCE),
    (conv(3, 3, groups=2), IMAGE),
    (conv(3, strides=2, dilation_rate=2), SEQUENCE),
    (conv(3, 3, dilation_rate=2), {"shape": (7, 6, 4)}),
    (conv(*tags("S3")), SEQUENCE),
    (given(conv(3), "filter", 3, 4, 8), SEQUENCE),
    (given(conv(3), "bias", 8), SEQUENCE),
    (in_loop(conv(3, padding="valid")), IMAGE),
    ([conv(3, 3, strides=2), {"class": "reduce", "mode": "max", "axis": "stag:layer0:conv:s1"}], IMAGE),
    (summed(conv(3, strides=2), conv(5, strides=2)), SEQUENCE, 4),
    (pool(1, 2), laid_out("B F T W", feature_dim_axis=1)),
    (pool(2, 4, padding="same", mode="AVG", use_channel_first=True), IMAGE),
    (pool(1, 1), laid_out("T B W F")),
    (pool(3, strides=1, dilation_rate=2, in_spatial_dims=tags("W")), laid_out("B T W F"), 8),
    (transposed(2), laid_out("T B F")),
    (transposed(3, 3, strides=(1, 2), padding="valid", remove_padding=1, with_bias=False), IMAGE),
    (transposed(3, 3, strides=(2, 2), output_padding=1), IMAGE),
    (given(transposed(2), "filter", 2, 3, 4), SEQUENCE),
    ([pool(2), transposed(2, out_spatial_dims=tags("T"))], laid_out("B T F")),
]
FAILS = [
    ("NL205", conv(3, 3), SEQUENCE),
    ("NL205", conv(3), {"dim": 5, "sparse": True}),
    ("NL205", conv(3), {"dim": 4, "dtype": "int32"}),
    ("NL205", conv(3, groups=3), SEQUENCE),
    ("NL204", conv(3), {"shape": (None, None), "dim": None}),
    ("NL104", conv(3, strides=(1, 1)), SEQUENCE),
    ("NL104", conv(3, padding="sam"), SEQUENCE),
    ("NL104", {**conv(), "filter_size": 3}, SEQUENCE),
    ("NL104", conv(3, 3, in_spatial_dims=["T", "F"], input_add_feature_dim=True), SEQUENCE),
    ("NL201", conv(3, in_spatial_dims=["F"]), SEQUENCE),
    ("NL203", conv(3, 3, out_spatial_dims=tags("NEW S2")), IMAGE),
    ("NL202", given(conv(3), "filter", 3, 5, 8), SEQUENCE),
    ("NL404", conv(3, 7, padding="valid"), IMAGE),
    ("NL404", [pool(1, 4), pool(1, 2)], IMAGE),
    ("NL407", conv(3, 3, dilation_rate=2), IMAGE),
    ("NL407", conv(3, 3, strides=2, dilation_rate=2), IMAGE),
    ("NL401", conv(3, 3, strides=2, dilation_rate=2, auto_use_channel_first=True), IMAGE),
    ("NL407", pool(2, dilation_rate=2), SEQUENCE),
    ("NL407", pool(2, strides=3), SEQUENCE),
    ("NL407", pool(2, mode="avg", use_time_mask=True), SEQUENCE),
    ("NL104", pool(2, mode="mean"), SEQUENCE),
    ("NL104", pool(2, n_out=4), SEQUENCE),
    ("NL407", transposed(2, 2, 2), VOLUME),
    ("NL104", transposed(2, strides=2), SEQUENCE),
]


@pytest.mark.parametrize("case", BUILDS)
def test_builds(oracle, case):
    assert_builds(oracle, *case)


@pytest.mark.parametrize("case", FAILS)
def test_fails(oracle, case):
    assert_fails(oracle, *case)


@pytest.mark.parametrize("layer", [conv(3, 2, padding="valid"), pool(2, 3), transposed(2, 3)])
def test_the_edit_for_behavior_version_8_keeps_the_network(oracle, layer):
    assert_upgrades(oracle, layer, laid_out("B W T F"), 8)


@pytest.mark.parametrize(
    ("layers", "data", "version", "shape"),
    [
        (conv(3, 3), IMAGE, 0, "[B,T,6,F(8)]"),
        (conv(3), SEQUENCE, 9, "[B,F(8),T]"),
        ([conv(3, 3, auto_use_channel_first=True), pool(1, 2)], IMAGE, 0, "[B,F(8),T,3]"),
        (conv(3, 3, strides=2, dilation_rate=2, auto_use_channel_first=True), IMAGE, 0, "[B,F(8),T,3]"),
        (conv(3, in_spatial_dims=tags("W")), laid_out("T B W F"), 9, "[T,B,F(8),6]"),
        ([conv(3), transposed(2)], SEQUENCE, 9, "[B,T,F(3)]"),
    ],
)
def test_layout_in_a_graph_built_for_a_gpu(oracle, layers, data, version, shape):
    built = oracle.build(text_of(layers, data, PRETEND_GPU, behavior_version=version))
    assert str(built.layers["output"]) == shape
    assert compare(built, linted(layers, data, version=version, device="gpu")) == []


def test_without_a_device_the_channels_come_last():
    assert str(linted(conv(3), version=9).layers["output"].output) == "[B,T,F(8)]"


def test_a_numpy_stride_is_refused(oracle):
    oracle.agree_on(text_of(pool(Code("numpy.int64(2)")), header="import numpy"), builds=False)


def test_the_kernel_is_known_after_an_unknown_layer():
    network = [{"class": "copy", "from": Code("elsewhere.NAME")}, {"class": "linear", "n_out": 5}, pool(2), conv(3)]
    assert linted(network, header="import elsewhere").params["output/W"].shape == (3, 5, 8)
