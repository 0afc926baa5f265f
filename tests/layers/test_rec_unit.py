"""`rec` with a net dict as its unit, against RETURNN."""

import pytest


def linear(source, n_out=4, **more):
    return {"class": "linear", "from": source, "n_out": n_out, **more}


def copy(source, **more):
    return {"class": "copy", "from": source, **more}


def add(*sources, **more):
    return {"class": "combine", "kind": "add", "from": list(sources), **more}


def rec(unit, source="data", **more):
    return {"class": "rec", "from": source, "unit": unit, **more}


def decoder(changes=(), **more):
    unit = {
        "embed": linear("output", 3),
        "state": linear(["prev:embed", "prev:state"], 7),
        "prob": {"class": "softmax", "from": "state", "target": "classes", "loss": "ce"},
        "output": {"class": "choice", "from": "prob", "target": "classes", "beam_size": 2, "initial_output": 0},
        "end": {"class": "compare", "from": "output", "value": 0},
    }
    return {"output": {**rec({**unit, **dict(changes)}, [], target="classes", max_seq_len=9), **more}}


RECURRENT = {"output": linear(["data:source", "prev:output"])}
GOOD = {
    "recurrence": {"output": rec(RECURRENT)},
    "all moved out": {"output": rec({"a": linear("data:source"), "output": linear(["a", "prev:a"])})},
    "nothing moved out": {"output": rec({"output": linear("data:source")}, optimize_move_layers_out=False)},
    "before, in and after": {
        "output": rec({"a": linear("data:source"), "b": linear(["a", "prev:b"]), "output": linear("b", 2)})
    },
    "accumulator": {"output": rec({"output": add("prev:output", "data:source")})},
    "accumulator of a late guess": {
        "output": rec({"a": copy(["data:source", "prev:output"]), "b": add("prev:b", "a"), "output": linear("b")})
    },
    "attention with convolved feedback": {
        "output": rec(
            {
                "wide": {"class": "pad", "from": "prev:sum", "axes": "s:0", "padding": (1, 1)},
                "moved": {"class": "conv", "from": "wide", "filter_size": (3,), "padding": "valid", "n_out": 6},
                "match": add("base:data", "moved", "data:source"),
                "energy": linear("match", 1),
                "weights": {"class": "softmax_over_spatial", "from": "energy"},
                "sum": add("prev:sum", "weights"),
                "output": {"class": "generic_attention", "weights": "weights", "base": "base:data"},
            },
            "embedded",
        ),
        "embedded": linear("data:classes", 6),
    },
    "counter": {
        "output": rec({"n": {"class": "copy", "from": ":i"}, "output": add("n", "prev:output", initial_output=0)})
    },
    "learnt start": {"output": rec({"output": linear(["data:source", "prev:output"], initial_output="var")})},
    "batch norm outside the loop": {"output": rec({"output": linear("data:source", batch_norm=True)})},
    "subnetwork in the loop": {
        "output": rec(
            {
                "output": {
                    "class": "subnetwork",
                    "from": "data:source",
                    "subnetwork": {"h": linear(["data", "prev:h", "base:prev:output"]), "output": linear("h", 3)},
                }
            }
        )
    },
    "loop in a loop": {
        "output": rec(
            {
                "inner": rec(RECURRENT, "base:data", axis="T"),
                "last": {"class": "reduce", "from": "inner", "mode": "max", "axis": "T"},
                "output": linear(["data:source", "prev:output"]),
            },
            "data",
        )
    },
    "sub-output": {
        "r": rec({"a": linear(["data:source", "prev:a"], is_output_layer=True), "output": linear("a", 2)}),
        "output": linear("r/a"),
    },
    "moved-out layer from outside": {
        "r": rec({"a": linear("data:source"), "output": linear(["a", "prev:output"], 2)}),
        "output": copy("r/a"),
    },
    "scope of a masked computation": {
        "output": rec(
            {
                "top": {"class": "reduce", "from": "data:source", "mode": "max", "axis": "F"},
                "flag": {"class": "compare", "from": "top", "value": 0.0},
                "output": {
                    "class": "masked_computation",
                    "mask": "flag",
                    "from": "prev:sum",
                    "name_scope": "own",
                    "unit": linear("data", 6),
                },
                "sum": add("output", "data:source"),
            }
        )
    },
    "a target's steps in the loop": decoder(
        {
            "state": linear("data:classes", 7),
            "prob": {"class": "softmax", "from": ["state", "prev:prob"], "target": "classes", "loss": "ce"},
        }
    ),
    "data outside the loop": {"output": rec({"a": linear("data"), "output": linear(["a", "prev:output"])})},
    "named scope": {"output": rec(RECURRENT, name_scope="loop")},
    "reuse_params stops at the unit": {"a": rec(RECURRENT), "output": rec(RECURRENT, reuse_params="a")},
    "fault in an unused layer": {"output": rec({**RECURRENT, "spare": linear("nowhere")})},
    "fault that only building shows, in end": decoder({"end": {"class": "compare", "from": "output", "valu": 0}}),
    "layers that only end reads": decoder({"end": {"class": "compare", "from": "z", "value": 0}, "z": linear("state")}),
}
BAD = {
    "no output": ({"output": rec({"a": copy("data:source")})}, "NL111", "output"),
    "no length": ({"output": rec({"output": linear("prev:output")}, [])}, "NL111", "output"),
    "prev forgotten": (decoder({"state": linear(["prev:embed", "state"], 7)}), "NL107", "output/state"),
    "base forgotten": ({"a": copy("data"), "output": rec({"output": copy("a")})}, "NL105", "output/output"),
    "sparse with no start": (
        decoder(
            {
                "embed": linear("prev:output", 3),
                "output": {"class": "choice", "from": "prob", "target": "classes", "beam_size": 2},
            }
        ),
        "NL103",
        "output/output",
    ),
    "whole sequence in each step": ({"output": rec({"output": linear("base:data")})}, "NL111", "output/output"),
    "other axes outside the loop": (
        {
            "image": {"class": "split_dims", "from": "data", "axis": "F", "dims": (2, 3)},
            "output": rec(
                {"output": {"class": "reduce", "from": "data:source", "mode": "max", "axes": "spatial"}}, "image"
            ),
        },
        "NL111",
        "output/output",
    ),
    "static axis": (
        {
            "a": {"class": "reduce", "from": "data", "mode": "sum", "axes": "T", "keep_dims": True},
            "output": rec(RECURRENT, "a"),
        },
        "NL111",
        "output",
    ),
    "data in place of data:source": (
        {"output": rec({"output": linear(["data", "prev:output"])})},
        "NL105",
        "output/output",
    ),
    "declared otherwise": (
        {"output": rec({"a": linear(["data:source", "prev:output"]), "output": copy("a", n_out=5)})},
        "NL203",
        "output/output",
    ),
    "wrong n_out": ({"output": rec(RECURRENT, n_out=5)}, "NL203", "output"),
    "typo inside a cycle": (
        decoder({"state": linear(["prev:embed", "prev:state"], activaton="relu")}),
        "NL102",
        "output/state",
    ),
    "kept inside": (
        {"r": rec({"a": linear("prev:output"), "output": linear(["a", "data:source"])}), "output": copy("r/a")},
        "NL105",
        "output",
    ),
}


@pytest.mark.parametrize("name", GOOD)
def test_builds(oracle, name):
    oracle.agree(GOOD[name], builds=True)


@pytest.mark.parametrize("name", BAD)
def test_one_error_at_the_layer(oracle, name):
    network, code, layer = BAD[name]
    result = oracle.agree(network, builds=False)
    assert [(found.code, found.layer) for found in result.findings if found.severity == "error"] == [(code, layer)]


@pytest.mark.parametrize("task", ["train", "search"])
def test_decoder(oracle, task):
    result = oracle.agree(decoder(), task=task, builds=True)
    assert result.layers["output/end"].state == {"train": "templated", "search": "built"}[task]


def test_losses_in_a_unit_are_built_in_evaluation(oracle):
    assert "output/rec/prob/W" in oracle.agree(decoder(), task="eval", builds=True).params


def test_search_needs_a_length_limit(oracle):
    oracle.agree(decoder(max_seq_len=None), builds=True)
    oracle.agree(decoder(max_seq_len=None), task="search", builds=False)


@pytest.mark.parametrize(("limit", "builds"), [("max_len_from('base:data') * 2", True), ("max_len_from('x')", False)])
def test_length_limit_as_code(oracle, limit, builds):
    oracle.agree(decoder(max_seq_len=limit), task="search", builds=builds)


@pytest.mark.parametrize("moved_out", [True, False])
@pytest.mark.parametrize(
    ("data", "loops"),
    [
        ({"shape": (None, 4), "time_dim_axis": 0, "batch_dim_axis": 2}, False),
        ({"shape": (4, None), "time_dim_axis": 2, "batch_dim_axis": 1}, False),
        ({"shape": (None, 4, 4), "time_dim_axis": 0, "batch_dim_axis": 2}, False),
        ({"shape": (None, None, 4), "time_dim_axis": 0, "batch_dim_axis": 2}, True),
        ({"shape": (4, None), "time_dim_axis": 2, "batch_dim_axis": 0}, True),
    ],
)
def test_a_step_keeps_the_order_of_its_source(oracle, data, loops, moved_out):
    unit = {"output": {"class": "linear", "from": "data:source", "n_out": 3}}
    network = {"output": {"class": "rec", "from": "data", "unit": unit, "optimize_move_layers_out": moved_out}}
    oracle.agree(network, {"data": data}, builds=loops or moved_out)


@pytest.mark.parametrize(
    ("last", "optimize", "builds"), [("prev:a", True, False), ("prev:a", False, True), ("prev:twin", True, True)]
)
def test_a_loop_reads_one_frame_of_a_layer_from_before_it(oracle, last, optimize, builds):
    unit = {
        "a": linear("data:source", 6),
        "twin": copy("a"),
        "b": linear(["a", "prev:output"]),
        "output": linear(["b", last]),
    }
    loop = {"class": "rec", "from": "data", "unit": unit, "optimize_move_layers_out": optimize}
    oracle.agree({"output": loop}, builds=builds)
