"""`masked_computation`, `unmask` and `cond`, against RETURNN."""

import pytest
from support.recurrent import INPUTS, PLACES, decoder_reading, errors, layer, lint

MASK = layer("compare", "prev:output", value=0, kind="not_equal")
LEARNED = layer("rec", unit="lstm", n_out=3, initial_state="var")
UNITS = {
    "cell": LEARNED,
    "subnetwork": layer("subnetwork", subnetwork={"a": layer("linear", n_out=2), "output": {**LEARNED, "from": "a"}}),
    "two-sources": layer("linear", ["data", "state"], n_out=3),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("unit", UNITS)
def test_in_a_decoder(oracle, unit, place):
    task, options = PLACES[place]
    inside = {
        "mask": MASK,
        "masked": layer("masked_computation", "embed", mask="mask", unit=UNITS[unit]),
        "unmasked": layer("unmask", "masked", mask="mask"),
    }
    copies = ["output/masked", "output/unmasked"] if (unit, place) == ("cell", "moved-out") else []
    oracle.agree(decoder_reading("unmasked", inside, **options), task=task, builds=True, unknown=copies)


@pytest.mark.parametrize("place", ["moved-out", "in-loop"])
def test_masked_from_must_leave_the_loop(oracle, place):
    masked = layer(
        "masked_computation", "embed", mask="mask", masked_from="base:encoder", unit=layer("linear", n_out=3)
    )
    inside = {"mask": MASK, "masked": masked, "unmasked": layer("unmask", "masked", mask="mask")}
    oracle.agree(decoder_reading("unmasked", inside, **PLACES[place][1]), builds=place == "moved-out")


@pytest.mark.parametrize("source", ["encoder", "labels"])
@pytest.mark.parametrize("change", [layer("prefix_in_time"), layer("slice", axis="T", slice_start=1)])
def test_the_axis_of_masked_from_may_derive_from_the_loops_only(oracle, source, change):
    masked = layer("masked_computation", "embed", mask="mask", masked_from="base:kept", unit=layer("linear", n_out=3))
    inside = {"mask": MASK, "masked": masked, "unmasked": layer("unmask", "masked", mask="mask")}
    outside = {"kept": {**change, "from": source}, "labels": layer("linear", "data:classes", n_out=4)}
    oracle.agree(decoder_reading("unmasked", inside, outside=outside), builds=source == "labels")


@pytest.mark.parametrize(
    ("mask", "source", "expected"),
    [
        ("loud", "between", []),
        ("loud", "masked", [("NL111", "output")]),
        ("no-features", "between", [("NL205", "masked")]),
        ("blank", "between", [("NL202", "masked")]),
    ],
)
def test_outside_a_loop(oracle, mask, source, expected):
    network = {
        **INPUTS,
        "loud": layer("compare", "no-features", kind="greater", value=0.0),
        "blank": layer("compare", "data:classes", value=0),
        "masked": layer("masked_computation", mask=mask, unit=layer("linear", n_out=3)),
        "between": layer("copy", "masked"),
        "output": layer("unmask", source, mask="loud"),
    }
    assert errors(oracle.agree(network)) == expected


def branches(true_layer, false_layer, condition="odd"):
    return {
        "odd": layer("compare", "step", value=1),
        "step": layer("global_train_step", None),
        "output": layer("cond", [], condition=condition, true_layer=true_layer, false_layer=false_layer),
    }


@pytest.mark.parametrize(
    ("network", "builds"),
    [
        (branches(layer("linear", n_out=6), layer("rec", unit="gru", n_out=6)), True),
        (branches(layer("linear", n_out=3), layer("linear", n_out=3)), True),
        (branches(layer("copy"), INPUTS["no-time"]), False),
        (branches(layer("copy"), INPUTS["sparse"]), False),
        (branches(layer("copy"), layer("linear", "data:classes", n_out=6)), False),
        (branches(layer("copy"), layer("copy"), "data"), False),
        (branches("data", "data"), False),
    ],
)
def test_cond(oracle, network, builds):
    oracle.agree(network, builds=builds)


@pytest.mark.parametrize(
    ("task", "condition"),
    [
        ("train", layer("train_flag", None)),
        ("search", layer("train_flag", None)),
        ("train", layer("constant", None, value=True)),
    ],
)
def test_a_constant_condition_builds_one_branch(oracle, task, condition):
    network = branches(layer("linear", n_out=6), layer("rec", unit="gru", n_out=6), condition)
    oracle.agree(network, task=task, builds=True)


def test_old_releases_take_names_as_branches():
    assert not errors(
        lint(
            {"output": branches("data", "data", layer("constant", None, value=True))["output"]},
            returnn_version="1.20210921.223001",
        )
    )
