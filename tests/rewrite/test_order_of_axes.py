"""Safe fixes are worked out in the layouts that the config has at its own `behavior_version`."""

from pathlib import Path

import pytest
from support.command_line import HEADER, cli, codes, write

IMAGE = {"class": "split_dims", "from": "data", "axis": "F", "dims": (-1, 1)}
CONV = {"class": "conv", "from": "image", "filter_size": (3, 3), "padding": "same", "n_out": 4}


def upgraded(version, last, device=None, **conv):
    """The network after the safe fixes, and the codes that are left."""
    network = {"image": IMAGE, "conv": {**CONV, **conv}, "output": {"from": "conv", **last}}
    write({"net.config": f"{HEADER}device = {device!r}\nnetwork = {network}\n"})
    cli("net.config", "--behavior-version", str(version), "--fix")
    names = {}
    exec(Path("net.config").read_text(), names)
    return names["network"], codes("net.config", "--behavior-version", str(version))["net.config"]


@pytest.mark.parametrize("device", ["gpu", "cpu", None])
@pytest.mark.parametrize("version", [7, 9, 21])
@pytest.mark.parametrize("axes", ["static", "except_time", ["F", "dim:40"], ["static:1", "static:0"]])
def test_a_merge_keeps_its_order(axes, version, device):
    network, left = upgraded(version, {"class": "merge_dims", "axes": axes}, device)
    assert (network["output"]["axes"], left) == (["dim:40", "F"], [])
    assert "auto_use_channel_first" not in network["conv"]


def test_a_place_is_named_as_the_old_layout_has_it():
    network, left = upgraded(9, {"class": "reduce", "mode": "max", "axis": "static:0"}, "gpu")
    assert (network["output"]["axis"], left) == ("dim:40", [])


@pytest.mark.parametrize(
    ("device", "axes", "left"),
    [("gpu", ["F", "dim:40"], []), ("cpu", ["dim:40", "F"], []), (None, "static", ["NL110"])],
)
def test_an_order_that_depends_on_the_device_is_not_guessed(device, axes, left):
    network, found = upgraded(9, {"class": "merge_dims", "axes": "static"}, device, auto_use_channel_first=True)
    assert (network["output"]["axes"], found) == (axes, left)


@pytest.mark.parametrize(("device", "pinned"), [("gpu", False), (None, False), ("cpu", None)])
@pytest.mark.parametrize("version", [9, 21])
@pytest.mark.parametrize("reader", [{"class": "batch_norm"}, {"class": "eval", "eval": "tf.nn.softmax(source(0))"}])
def test_channels_stay_last_for_a_layer_that_minds(reader, version, device, pinned):
    network, left = upgraded(version, reader, device)
    assert (network["conv"].get("auto_use_channel_first"), left) == (pinned, [])
