"""The comparison, on made-up outcomes: each kind of difference must be seen, and nothing else."""

from dataclasses import replace

import pytest
from support.oracle import is_excused

from netlint.model.findings import Finding
from netlint.model.result import ConfigResult, ParameterShape
from netlint.model.shapes import LayerShape, Shape
from netlint.verify.built import BuildError, Built, BuiltParameter
from netlint.verify.compare import Disagreement, compare

SHAPE = Shape((None, None, 4), ("B", "T", "F"), 0, 1, 2, False, None, "float32")
BUILT = Built("1", "2", "train", "cpu", None, {"out": SHAPE}, {"out/W": BuiltParameter((6, 4), "float32")}, ("spare",))
FAILED = Built("1", "2", "train", "cpu", BuildError("TypeError", "bad\nand more", "out", []))
ROW = LayerShape("out", "linear", "built", SHAPE)
WEIGHTS = ParameterShape((6, 4), "float32", "out")


def predicted(*findings, layers=(ROW,), params=None):
    params = {"out/W": WEIGHTS} if params is None else params
    return ConfigResult("c", list(findings), {row.name: row for row in layers}, params)


def kinds(built, result, *codes):
    return [(found.kind, found.subject) for found in compare(built, result, codes)]


def test_an_exact_prediction_agrees():
    assert compare(BUILT, predicted(Finding("NL101", "warning", "odd"))) == []


def test_a_fault_needs_an_error_about_building():
    assert compare(FAILED, predicted(Finding("NL101", "error", "no"))) == []
    assert kinds(FAILED, predicted(Finding("NL301", "error", "drift"))) == [("missed fault", None)]
    (missed,) = compare(FAILED, predicted(Finding("NL101", "warning", "odd")))
    assert (
        str(missed) == "missed fault\n  RETURNN: TypeError in layer 'out': bad\n  netlint: no error; warning[NL101] odd"
    )


def test_an_error_in_a_network_that_builds_is_false_unless_it_strikes_later():
    result = predicted(Finding("NL401", "error", "no", layer="out"), Finding("NL301", "error", "drift"))
    assert kinds(BUILT, result) == [("false error", "out")]
    assert kinds(BUILT, result, "NL4") == []


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({"sizes": (None, None, 5)}, "wrong shape"),
        ({"sizes": (None, None, None)}, "wrong shape"),
        ({"sizes": (None, None, 4, 1)}, "wrong shape"),
        ({"sizes": (None, 3, "?")}, "wrong shape"),
        ({"batch_axis": 1, "time_axis": 0}, "wrong shape"),
        ({"feature_axis": None}, "wrong shape"),
        ({"sparse": True}, "wrong shape"),
        ({"dtype": "int32"}, "wrong shape"),
        ({"sizes": (None, None, "?")}, "unknown shape"),
        ({"dtype": None}, "unknown shape"),
    ],
    ids=str,
)
def test_every_part_of_an_output_counts(change, kind):
    (found,) = compare(BUILT, predicted(layers=[replace(ROW, output=replace(SHAPE, **change))]))
    assert (found.kind, found.subject) == (kind, "out")
    assert found.returnn != found.netlint


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"out/W": replace(WEIGHTS, shape=(4, 6))}, ("wrong parameter", "out/W")),
        ({"out/W": replace(WEIGHTS, shape=())}, ("wrong parameter", "out/W")),
        ({"out/W": replace(WEIGHTS, dtype="int32")}, ("wrong parameter", "out/W")),
        ({"out/W": replace(WEIGHTS, shape=("?", 4))}, ("unknown shape", "out/W")),
        ({"out/W": replace(WEIGHTS, shape=None)}, ("unknown shape", "out/W")),
        ({}, ("wrong parameter", "out/W")),
        ({"out/W": WEIGHTS, "out/b": WEIGHTS}, ("wrong parameter", "out/b")),
    ],
)
def test_every_part_of_a_parameter_counts(params, expected):
    assert kinds(BUILT, predicted(params=params)) == [expected]


def test_the_sparse_dim_counts():
    labels = Shape((None,), ("B",), 0, None, None, True, 5, "int32")
    result = predicted(layers=[replace(ROW, output=replace(labels, sparse_dim=4))])
    assert kinds(replace(BUILT, layers={"out": labels}), result) == [("wrong shape", "out")]


def test_an_unchecked_layer_and_its_parameters_are_unknown_and_not_wrong():
    result = predicted(layers=[replace(ROW, output=None, unchecked="it is opaque")], params={})
    assert kinds(BUILT, result) == [("unknown shape", "out"), ("unknown shape", "out/W")]
    assert "it is opaque" in compare(BUILT, result)[0].netlint


def test_whether_a_layer_is_built_counts():
    result = predicted(layers=[replace(ROW, state="unreached"), replace(ROW, name="spare")])
    assert kinds(BUILT, result) == [("wrong state", "out"), ("wrong state", "spare")]


@pytest.mark.parametrize(
    ("kind", "subject", "excused"),
    [
        ("unknown shape", "loop/att", True),
        ("unknown shape", "loop/rec/att/W", True),
        ("unknown shape", "loop/attention", False),
        ("wrong shape", "loop/att", False),
    ],
)
def test_naming_a_layer_unknown_excuses_only_unknowns_of_that_layer(kind, subject, excused):
    assert is_excused(Disagreement(kind, subject, "", ""), ["loop/att"]) is excused
