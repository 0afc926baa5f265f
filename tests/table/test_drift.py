"""The table against the installed RETURNN. When these fail after an upgrade, run scripts/generate_table.py."""

import json
from pathlib import Path

import pytest
from support.oracle import config_text

from netlint.model import table

ACTIVATION_TEXTS = [
    *("", "none", "identity", "neg", "Relu", "rleu", "relu ", "logistic", "log_sigmoid", "safe_log", "2", "nn.relu"),
    *("2 * sigmoid", "3 + 2 * sigmoid", "1 - sigmoid", "-relu", "tanh/2.5", "2*sigmod", "1+relu+2", "2**relu"),
    *("1e-3 * relu", "1e3 * relu", "neg + none", "tf.nn.relu(x) - 1", "tf.nn.relu(x", "abs(x) + x + x"),
    *table.activation_names(),
]
NOT_THE_USERS = {"self", "name", "network", "base_network"}
# What these classes pass to their parent themselves. Python refuses a keyword given twice.
FIXED = {
    "accumulate_mean": {"mode", "keep_dims"},
    "combine_dims": {"keep_order"},
    "batch_norm": {"batch_norm"},
    "decide": {"beam_size"},
    "decide_keep_beam": {"beam_size"},
    "eval": {"kind"},
    "multichannel_stft_layer": {"frame_sizes", "fft_sizes"},
    "softmax": {"activation"},
    "split_batch_beam": {"beam_size"},
}


@pytest.fixture(scope="module")
def live(oracle, tmp_path_factory):
    """Gathered by a config, since the oracle has TensorFlow imported already."""
    answer = tmp_path_factory.mktemp("live") / "facts.json"
    header = f"""
        import json, pathlib, runpy
        facts = runpy.run_path({str(Path(__file__).with_name("introspect.py"))!r})["facts"]({ACTIVATION_TEXTS!r})
        pathlib.Path({str(answer)!r}).write_text(json.dumps(facts))
    """
    assert oracle.build(config_text({"output": {"class": "copy", "from": "data"}}, header=header)).error is None
    return json.loads(answer.read_text())


def test_layer_classes_and_losses_are_the_registered_ones(live):
    assert set(table.layer_class_names()) == set(live["layers"])
    assert set(table.loss_names()) == set(live["losses"])


@pytest.mark.parametrize(("family", "find"), [("layers", table.layer_class), ("losses", table.loss_class)])
def test_each_class_has_its_keywords_and_ancestry(live, family, find):
    for name, real in live[family].items():
        entry = find(name)
        keywords = {key for key in real["keywords"] if not key.startswith("_")} - NOT_THE_USERS
        assert keywords - entry.options == FIXED.get(name, set()), name
        assert (entry.name, list(entry.bases), entry.recurrent) == (real["name"], real["bases"], real["recurrent"])


def test_options_beyond_the_constructors_are_those_that_returnn_takes_out(live):
    extra = set().union(*(table.layer_class(name).options - set(c["keywords"]) for name, c in live["layers"].items()))
    assert extra == {
        "class",
        "from",
        "loss_scale",
        "loss_opts",
        "loss_opts_",
        "loss_only_on_non_search",
        "explicit_search_source",
    }


def test_every_unit_is_known(live):
    assert {"nativelstm2", "lstmp", "zoneoutlstm"} <= set(live["units"]) <= set(table.unit_names())


def test_every_activation_is_known(live):
    assert "relu" in live["activations"]
    assert [name for name in live["activations"] if not table.is_activation(name)] == []


def test_activation_texts_are_judged_as_returnn_judges_them(live):
    assert {text: table.is_activation(text) for text in ACTIVATION_TEXTS} == live["texts"]
