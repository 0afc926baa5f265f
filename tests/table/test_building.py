"""`options` and `required` against real builds: they must never reject what RETURNN accepts."""

import pytest
from support.oracle import Code, config_text

from netlint.model import table

# Each of these builds. Most are classes that rewrite their dict before the constructor sees it.
LAYERS = [
    {"class": "activation", "from": "data", "activation": "relu"},
    {"class": "concat", "from": [("data", "F"), ("data", "F")]},
    {"class": "constant", "value": 1},
    {"class": "conv", "from": "data", "filter_size": (3,), "padding": "same", "n_out": 2},
    {"class": "eval", "from": "data", "eval": "source(0)"},
    {"class": "gather", "from": "data", "position": 0, "axis": "F"},
    {"class": "hidden", "from": "data", "target": "classes", "loss": "ce", "loss_scale": 2.0},
    {"class": "pad", "from": "data", "axes": "T", "padding": (1, 1)},
    {"class": "postfix_in_time", "from": "data", "postfix": 1.0},
    {"class": "range_in_axis", "from": "data", "axis": "F"},
    {"class": "repeat", "from": "data", "repetitions": 2, "axis": "F"},
    {"class": "rnn_cell", "from": "data", "unit": "standardlstm", "n_out": 2},
    {"class": "subnetwork", "from": "data", "subnetwork": {"output": {"class": "copy", "from": "data"}}},
    {"class": "switch", "condition": Code("lambda **_: True"), "true_from": "data"},
    {"class": "top_k", "from": "data", "axis": "F", "k": 2},
    {"class": "variable", "shape": (3,)},
]


def build(oracle, layer):
    return oracle.build(config_text({"output": layer}))


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer["class"])
def test_a_sound_layer_passes_and_fails_without_each_required_key(oracle, layer):
    entry = table.layer_class(layer["class"])
    assert build(oracle, layer).error is None
    assert entry.required <= set(layer) <= entry.options
    for missing in entry.required:
        assert not build(oracle, {key: value for key, value in layer.items() if key != missing}).builds, missing


def test_no_class_with_required_keys_builds_bare(oracle):
    demanding = [name for name in table.layer_class_names() if table.layer_class(name).required - {"from"}]
    assert len(demanding) > 50
    assert [name for name in demanding if build(oracle, {"class": name, "from": "data"}).builds] == []


@pytest.mark.parametrize(
    ("layer", "key", "value"),
    [
        ({"class": "softmax", "n_out": 2}, "activation", "softmax"),
        ({"class": "eval", "eval": "source(0)"}, "kind", "eval"),
        ({"class": "batch_norm"}, "batch_norm", True),
        ({"class": "accumulate_mean", "exp_average": 0.5}, "mode", "mean"),
        ({"class": "combine_dims", "axes": ["B", "T"]}, "keep_order", True),
        ({"class": "copy"}, "name", "output"),
        ({"class": "copy"}, "activation", None),
    ],
)
def test_keys_that_the_table_lacks_are_refused(oracle, layer, key, value):
    assert key not in table.layer_class(layer["class"]).options
    error = build(oracle, {**layer, "from": "data", key: value}).error
    assert error.type == "TypeError"
    assert repr(key) in error.message


def test_activation_code_with_an_undefined_name_fails_when_applied(oracle):
    for text, builds in {"tf.nn.relu(x)": True, "relu(x)": False}.items():
        assert build(oracle, {"class": "activation", "from": "data", "activation": text}).builds is builds
        assert table.is_activation(text) is builds
