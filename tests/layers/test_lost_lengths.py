"""Networks that look sound, and fail because RETURNN cannot find the lengths of an axis."""

import pytest

LOOP = {"class": "rec", "unit": {"output": {"class": "linear", "from": ["data:source", "prev:output"], "n_out": 2}}}
FRAMES = {"class": "split_dims", "axis": "T", "dims": (-1, 2)}
INTO_BATCH = {"class": "merge_dims", "axes": ["B", "dim:3"]}
POOL = {"class": "pool", "mode": "max", "pool_size": (2,)}
MEAN = {"class": "reduce", "mode": "mean", "axes": "B"}


def dot(first, second, **more):
    return {"class": "dot", "from": [first, second], "reduce": "T", **more}


@pytest.mark.parametrize(
    ("builds", "layers"),
    [
        (False, [FRAMES, LOOP]),
        (True, [FRAMES, {**POOL, "pool_size": (2, 1, 1)}, LOOP]),
        (False, [INTO_BATCH, POOL]),
        (False, [INTO_BATCH, {"class": "conv", "filter_size": (2,), "padding": "valid", "n_out": 2}]),
        (
            False,
            [INTO_BATCH, {"class": "combine", "kind": "add", "from": ["data", "l0"]}, {**POOL, "pool_size": (2, 1)}],
        ),
        (True, [INTO_BATCH, {**POOL, "padding": "same", "strides": 1}]),
        (False, [dot("data", "data", reduce="B")]),
        (True, [dot("data", "data", reduce="B", use_mask=False)]),
        (False, [MEAN, dot("l0", "data")]),
        (True, [MEAN, dot("data", "l0")]),
        (True, [MEAN, {"class": "softmax_over_spatial", "from": "data"}, dot("l0", "l1")]),
    ],
)
def test_verdict(oracle, builds, layers):
    network = {f"l{i}": {"from": f"l{i - 1}" if i else "data", **layer} for i, layer in enumerate(layers)}
    network["output"] = {"class": "copy", "from": f"l{len(layers) - 1}"}
    oracle.agree(network, {"data": {"shape": (None, 3, 4)}}, builds=builds, behavior_version=3)
