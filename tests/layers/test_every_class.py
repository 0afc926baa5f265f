import runpy
from pathlib import Path

import pytest
from support.coverage import CANNOT_BUILD, never_compared
from support.oracle import Code, config_text, lint

from netlint.model import table
from netlint.propagate.registry import load_registry

GARBAGE = [None, -1, 0, 1.5, "", "x", "T", [], (None,), [[1]], {"a": 1}, True, Code("time"), Code("len"), 10**9]


def test_every_class_and_loss_has_a_rule():
    rules = load_registry()
    assert {table.layer_class(name).name for name in table.layer_class_names()} <= set(rules.layers)
    assert {table.loss_class(name).name for name in table.loss_names()} <= set(rules.losses)


def test_a_class_that_no_test_compares_is_noticed():
    assert set(CANNOT_BUILD) <= set(table.layer_class_names())
    assert never_compared(set(table.layer_class_names()) - {"conv"}) == ["conv"]


def test_the_page_of_classes_is_current():
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "generate_layer_docs.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["render"]()


@pytest.mark.parametrize("option", sorted(table.layer_class("copy").options - {"class"}))
def test_garbage_in_a_shared_option_crashes_no_rule(option):
    layers = [
        {"class": "linear", "n_out": 5, "loss": "ce"},
        {"class": "copy"},
        {"class": "rec", "unit": {"output": {"class": "copy", "from": "data:source"}}},
        {"class": "subnetwork", "subnetwork": {"output": {"class": "copy", "from": "data"}}},
    ]
    cases = [{"from": "data", "is_output_layer": True, **layer, option: value} for layer in layers for value in GARBAGE]
    network = {f"l{index}": layer for index, layer in enumerate(cases)}
    inside = {name: {**layer, "from": "data:source"} if option != "from" else layer for name, layer in network.items()}
    network["output"] = {
        "class": "rec",
        "from": "data",
        "unit": {**inside, "output": {"class": "copy", "from": "data:source"}},
    }
    assert lint(config_text(network, header='time = SpatialDim("time")')).problems == []
