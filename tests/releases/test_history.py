"""Errors that other releases would not give say so. Each release here is the first that the note must name."""

import re

import pytest
from support.oracle import config_text

import netlint

SEPTEMBER_2021 = "1.20210921.223001"
COPY = {"class": "copy", "from": "data"}
POOLED = {"class": "pool", "from": "data", "mode": "max", "pool_size": (2,)}


def error_of(network, release=None, **more):
    (error,) = netlint.lint(
        "a.config", source=config_text(network, **more), returnn_version=release, cache=False
    ).errors
    return error


@pytest.mark.parametrize(
    ("network", "more"),
    [
        ({"output": {**COPY, "class": "softmax", "n_out": 3, "activation": "softmax"}}, {}),
        ({"output": {**COPY, "class": "official_resnet", "num_classes": 2}}, {}),
        ({"a": POOLED, "output": {"class": "combine", "kind": "add", "from": ["data", "a"]}}, {}),
        ({"output": COPY}, {"header": "from TFUtil import DimensionTag\nDimensionTag(description='time')"}),
        ({"output": COPY}, {"header": "import returnn.theano.engine"}),
        ({"output": COPY}, {"device": "gpu0"}),
    ],
)
def test_an_error_of_today_names_a_release_without_it(network, more):
    note = error_of(network, **more).note
    last = re.search(r"fails since RETURNN \S+; (\S+) is the last", note)[1]
    assert not netlint.lint("a.config", source=config_text(network, **more), returnn_version=last, cache=False).errors


@pytest.mark.parametrize(
    ("layer", "more"),
    [
        ({**COPY, "name_scope": "a"}, {}),
        ({**COPY, "class": "top_k", "axis": "F", "k": 2}, {}),
        ({**COPY, "class": "reduce", "mode": "max", "axis": "dim:6"}, {}),
        ({**COPY, "class": "reduce", "mode": "mean", "axes": ["T", "F"]}, {}),
        ({**COPY, "class": "rec", "unit": "gru", "n_out": 2}, {"extern_data": {"data": {"shape": (None, 3, 4)}}}),
        ({**COPY, "batch_norm": {"param_version": 2}}, {}),
        (COPY, {"header": "SpatialDim('time')"}),
        (COPY, {"header": "import returnn.tensor"}),
        ({**COPY, "class": "softmax", "loss": "ce"}, {"train": {"class": "PostprocessingDataset"}, "batch_size": 10}),
    ],
)
def test_an_error_of_an_old_release_names_the_first_without_it(layer, more):
    error = error_of({"output": layer}, SEPTEMBER_2021, **more)
    first = re.search(r"accepts this from (\S+) on", error.note)[1]
    later = netlint.lint("a.config", source=config_text({"output": layer}, **more), returnn_version=first, cache=False)
    assert error.message not in [found.message for found in later.errors]


def test_a_dropped_option_names_its_successor():
    error = error_of({"output": {**COPY, "class": "activation", "activation": "relu", "extra_deps": []}})
    assert error.help == "it is now called 'control_dependencies_on_output'"


def test_a_typo_has_no_history():
    error = error_of({"output": {**COPY, "dropuot": 0.1}}, SEPTEMBER_2021)
    assert (error.note, error.help) == (None, "did you mean 'dropout'?")


def test_a_guarded_import_takes_the_branch_of_its_release():
    header = "try:\n    from returnn.tensor import Dim\n    n = 2\nexcept ImportError:\n    n = 3"
    source = config_text('{"output": {"class": "linear", "from": "data", "n_out": n}}', header=header)
    report = netlint.lint("a.config", source=source, returnn_version=SEPTEMBER_2021, cache=False)
    assert report.results[0].params["output/b"].shape == (3,)
