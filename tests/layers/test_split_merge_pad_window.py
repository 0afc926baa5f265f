"""Layers that regroup or lengthen axes, against RETURNN."""

import pytest
from support.axes import IMAGE, SEQUENCE, VOLUME, assert_builds, assert_fails, assert_upgrades, laid_out, linted, tags
from support.oracle import Code

SPARSE = {"dim": 5, "sparse": True}


def split(axis, *dims, **more):
    return {"class": "split_dims", "axis": axis, "dims": dims, **more}


def merge(axes, **more):
    return {"class": "merge_dims", "axes": axes, **more}


def pad(axes, padding, **more):
    return {"class": "pad", "axes": axes, "padding": padding, **more}


def window(size, **more):
    return {"class": "window", "window_size": size, **more}


def fold(**more):
    return {"class": "fold", "mode": "sum", "in_spatial_dim": Code("T"), "window_dim": Code("W"), **more}


def resize(axis, factor, **more):
    return {"class": "resize", "axis": axis, "factor": factor, **more}


def in_loop(layer):
    unit = {
        "sum": {"class": "linear", "from": ["data:source", "prev:output"], "n_out": 4},
        "recent": {**layer, "from": "sum"},
        "flat": merge(["dim:3", "F"], **{"from": "recent"}),
        "output": {"class": "linear", "from": "flat", "n_out": 4},
    }
    return {"class": "rec", "unit": unit}


BUILDS = [
    (split("F", -1, 1), SEQUENCE),
    (split("F", 2, -1), laid_out("B F T")),
    (split("T", 3, -1), laid_out("T B F")),
    (split("T", -1, 2), SPARSE),
    (split(1, -1, 4), laid_out("T B W F")),
    (split("F", *tags("F2 S2")), SEQUENCE, 16),
    (split("T", *tags("NEW S3")), SEQUENCE),
    ([merge(["B", "T"]), split("B", *tags("B T"))], laid_out("B T F")),
    (merge("static"), IMAGE),
    (merge("except_batch"), IMAGE),
    (merge(["F", "dim:6"], n_out=24), laid_out("B F T W", feature_dim_axis=1), 6),
    (merge(["T", "dim:6"], out_dim=Code("NEW")), IMAGE),
    (merge("BT"), laid_out("T B F")),
    ({"class": "combine_dims", "axes": ["dim:6", "F"]}, IMAGE),
    (pad("T", (2, 0)), laid_out("T B F")),
    (pad(["dim:6", "F"], [(1, 2), (Code("F2"), 0)], mode="reflect"), IMAGE),
    (pad("T", 1, out_dims=Code("NEW"), value=3), SPARSE, 21),
    (window(3), laid_out("T B F")),
    (window(3), SEQUENCE, 18),
    (window(3, stride=2, padding="valid", axis="dim:6"), IMAGE, 18),
    (window(None, window_dim=Code("S3"), window_left=2), SPARSE),
    (in_loop(window(3, window_right=0)), SEQUENCE),
    (fold(), laid_out("B T W F")),
    (fold(mode="mean", padding="valid", stride=2), laid_out("W B T F")),
    (resize("dim:6", 2), IMAGE),
    (resize("T", 0.5, kind="linear"), laid_out("T B F")),
    (resize("T", 3, kind="fill", fill_value=-1, fill_dropout=0.1), SPARSE),
]
FAILS = [
    ("NL205", split("F", -1, 3), SEQUENCE),
    ("NL205", split("F", 2, 3), SEQUENCE),
    ("NL205", split("T", 2, 3), SEQUENCE),
    ("NL205", split("T", -1, 3, pad_to_multiples=False), SEQUENCE),
    ("NL205", split("F", -1, 3, pad_to_multiples=True), SEQUENCE),
    ("NL104", split("F", -1, -1), SEQUENCE),
    ("NL203", merge("static", n_out=10), IMAGE),
    ("NL104", merge("static", keep_order=True), IMAGE),
    ("NL205", merge(["B", "T", "s:1", "s:2"]), VOLUME),
    ("NL201", pad("spatial", 1), IMAGE),
    ("NL201", pad("B", 1), SEQUENCE),
    ("NL104", pad("T", (-1, 0)), SEQUENCE),
    ("NL104", pad("T", 1, mode="circular"), SEQUENCE),
    ("NL104", window(3, window_left=1, window_right=2), SEQUENCE),
    ("NL404", window(9, padding="valid", axis="dim:6"), IMAGE),
    ("NL111", in_loop(window(3)), SEQUENCE),
    ("NL104", fold(mode="max"), laid_out("B T W F")),
    ("NL205", resize("dim:6", 1.5), IMAGE),
]


@pytest.mark.parametrize("case", BUILDS)
def test_builds(oracle, case):
    assert_builds(oracle, *case)


@pytest.mark.parametrize("case", FAILS)
def test_fails(oracle, case):
    assert_fails(oracle, *case)


@pytest.mark.parametrize(
    ("layer", "version"),
    [(merge("static"), 6), (merge(["F", "dim:6"], keep_order=False), 6), (pad("T", 1, mode="reflect"), 21)],
)
def test_safe_edits_keep_the_network(oracle, layer, version):
    assert_upgrades(oracle, layer, IMAGE, version)


@pytest.mark.parametrize(
    ("layer", "data", "marks"),
    [
        (merge("except_batch"), VOLUME, (None, 1)),
        (merge(["T", "F"]), VOLUME, (3, 2)),
        (split("T", -1, 2), {"shape": (4, None), "feature_dim_axis": 1}, (2, 3)),
    ],
)
def test_time_and_feature_axes_as_an_older_release_gave_them(layer, data, marks):
    output = linted(layer, data, returnn_version="1.20210921.223001").layers["output"].output
    assert (output.time_axis, output.feature_axis) == marks
