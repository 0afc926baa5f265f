"""Findings about convs and pools that RETURNN builds without complaint."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.axes import IMAGE, SEQUENCE, VOLUME, linted, said

BUGGY, BEFORE, AFTER = "1.20210929.143323", "1.20210922.141349", "1.20211001.122256"
PIPELINE = """
import tensorflow as tf
def smooth({parameters}):
    with tf.{block}("/cpu:0"):
        return tf.nn.conv1d(x, tf.ones((3, 4, 4)), 1, "SAME")
def dataset_pipeline(context):
    return {result}
"""


def conv(*size, padding="same", **more):
    return {"class": "conv", "filter_size": size, "padding": padding, "n_out": 8, **more}


def split(*dims, axis="F"):
    return {"class": "split_dims", "axis": axis, "dims": dims}


def message(result, code):
    (finding,) = [found for found in result.findings if found.code == code]
    return finding.message


@pytest.mark.parametrize(
    ("dims", "release", "channels", "warned"),
    [
        ((-1, 1), BUGGY, 40, True),
        ((-1, 4), BUGGY, 10, True),
        ((8, 5), BUGGY, 5, False),
        ((40, 1), BUGGY, 1, False),
        ((4, -1), BUGGY, 10, False),
        ((-1, 1), BEFORE, 1, False),
        ((-1, 4), AFTER, 4, False),
    ],
)
def test_the_split_dims_bug(dims, release, channels, warned):
    result = linted([split(*dims), conv(3, 3)], {"dim": 40}, returnn_version=release)
    assert result.params["output/W"].shape == (3, 3, channels, 8)
    assert said(result, "NL2") == [("NL206", "warning", "layer0")] * warned


@pytest.mark.parametrize(
    ("layers", "data", "where"),
    [
        ([split(1, -1), conv(3, 3), conv(3, 3)], {"dim": 40}, "layer1"),
        (conv(3, 3), {"shape": (None, 1, 40)}, "output"),
        (conv(3, 1), {"shape": (None, 1, 40)}, None),
        ([split(-1, 1), conv(3, 3)], {"dim": 40}, None),
        ([{"class": "pool", "mode": "max", "pool_size": (1, 6)}, {"class": "copy"}, conv(3, 3)], IMAGE, None),
    ],
)
def test_a_kernel_over_an_axis_of_size_one(layers, data, where):
    assert said(linted(layers, data), "NL207") == [("NL207", "warning", where)] * bool(where)


@pytest.mark.parametrize(
    ("layer", "data", "on_cpu", "anywhere"),
    [
        (conv(3, 3, 3, groups=2), VOLUME, "error", "warning"),
        (conv(3, 3, strides=3, dilation_rate=2, auto_use_channel_first=True), IMAGE, "error", "warning"),
        (conv(3, groups=2), SEQUENCE, "warning", "note"),
        (conv(3, 3, groups=4, strides=(1, 2)), IMAGE, "warning", "note"),
        (conv(3, strides=2, dilation_rate=2), SEQUENCE, "warning", "note"),
        (conv(3, groups=4), SEQUENCE, None, None),
        (conv(3, 3, auto_use_channel_first=True), IMAGE, None, None),
    ],
)
def test_severity_follows_the_device(layer, data, on_cpu, anywhere):
    for device, severity in (("cpu", on_cpu), (None, anywhere), ("gpu", None)):
        assert said(linted(layer, data, device=device), "NL401") == [("NL401", severity, "output")] * bool(severity)


@pytest.mark.parametrize(
    ("padding", "task", "severity"),
    [("valid", "train", "error"), ("valid", "forward", "warning"), ("same", "train", "warning")],
)
def test_an_empty_axis_into_a_transposed_conv(padding, task, severity):
    layer = {"class": "transposed_conv", "filter_size": (3, 3), "strides": (1, 1), "padding": padding, "n_out": 3}
    assert said(linted(layer, {"shape": (None, 0, 8)}, task=task), "NL4") == [("NL404", severity, "output")]


def survives(length, steps):
    for size, stride, padding in steps:
        length = -(-(length if padding == "same" else length + 2 * padding - size + 1) // stride)
        if length < 1:
            return False
    return True


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(1, 6), st.integers(1, 3), st.sampled_from(["same", 0, 0, 2])), min_size=1, max_size=4
    )
)
def test_the_shortest_input_is_the_first_that_survives_every_layer(steps):
    result = linted([conv(size, strides=stride, padding=padding) for size, stride, padding in steps])
    shortest = next(length for length in range(1, 1000) if survives(length, steps))
    if shortest == 1:
        assert not said(result, "NL405")
    else:
        assert f"at least {shortest} frames" in message(result, "NL405")


def test_the_shortest_input_is_that_of_the_most_demanding_branch():
    network = {
        "wide": {**conv(9, padding="valid"), "from": "data", "is_output_layer": True},
        "output": {**conv(3, padding="valid"), "from": "data"},
        "zoom": {**conv(2, padding="valid"), "from": "data", "is_output_layer": True},
    }
    assert said(linted(network), "NL405") == [("NL405", "note", "wide")]


@pytest.mark.parametrize(
    ("layer", "amounts"),
    [
        (conv(4, 3), "pads time with 1 before and 2 after"),
        (conv(1, 3, strides=(1, 2)), "pads the axis of size 6 with 0 before and 1 after"),
        (conv(3, 2, strides=2), "pads time with 0 before and 1 after at some lengths"),
        (conv(3, 5), None),
        (conv(2, 2, padding="valid"), None),
    ],
)
def test_uneven_padding(layer, amounts):
    result = linted(layer, IMAGE)
    assert [found.message for found in result.findings if found.code == "NL406"] == [f"'output' {amounts}"] * bool(
        amounts
    )


@pytest.mark.parametrize(
    ("parameters", "block", "result", "noted"),
    [
        ("x", "name_scope", "context.get_returnn_dataset().map(smooth)", True),
        ("x, y", "name_scope", "context.get_returnn_dataset().map(map_func=smooth)", True),
        ("x", "name_scope", "context.get_returnn_dataset().map(lambda batch: smooth(batch['data']))", True),
        ("x", "device", "context.get_returnn_dataset().map(smooth)", False),
        ("x", "name_scope", "smooth(context.get_returnn_dataset())", False),
    ],
)
def test_a_conv_in_a_dataset_map(parameters, block, result, noted):
    header = PIPELINE.format(parameters=parameters, block=block, result=result)
    assert said(linted(conv(3), header=header), "NL4") == [("NL403", "note", None)] * noted
