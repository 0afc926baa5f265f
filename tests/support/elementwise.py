"""Inputs of many layouts that share one time axis, and a check of one layer on them."""

from support.oracle import Code, config_text, lint

HEADER = """
import tensorflow as tf
from returnn.tf.layers.basic import CopyLayer, LinearLayer, ReduceLayer
from returnn.tf.util.data import Data
time, three = SpatialDim("time"), FeatureDim("three", 3)
"""
_TIMED = {
    "data": {"dim": 6},
    "classes": {"dim": 5, "sparse": True},
    "dense": {"dim": 5},
    "narrow": {"dim": 1},
    "integers": {"dim": 6, "dtype": "int32"},
    "flat": {"shape": (None,)},
    "image": {"shape": (None, 4, 6)},
    "features_first": {"shape": (6, None), "feature_dim_axis": 1},
    "time_major": {"dim": 6, "batch_dim_axis": 1, "time_dim_axis": 0},
    "triples": {"shape": (None, 3), "dim": 5, "sparse": True},
}
INPUTS = {
    **{key: {**options, "same_dim_tags_as": {"T": Code("time")}} for key, options in _TIMED.items()},
    "other_time": {"dim": 6},
    "vector": {"shape": (6,)},
    "label": {"shape": (), "dim": 5, "sparse": True},
}


def layer(cls, source="data", **options):
    """A layer dict. Sources other than "data" that name an input may leave out "data:"."""
    names = [] if source is None else [source] if isinstance(source, str) else source
    names = [f"data:{name}" if name in INPUTS and name != "data" else name for name in names]
    return {"class": cls, **({} if source is None else {"from": names[0] if len(names) == 1 else names}), **options}


def _network(output):
    return {"output": output} if "class" in output else output


def builds(oracle, output, header="", **settings):
    """RETURNN builds the layer or network, and netlint gives the same shapes and parameters."""
    return oracle.agree(_network(output), INPUTS, header=HEADER + header, builds=True, **settings)


def fails(oracle, code, output, header="", **settings):
    """RETURNN rejects the layer or network, and netlint gives one error, with this code."""
    result = oracle.agree(_network(output), INPUTS, header=HEADER + header, builds=False, **settings)
    errors = [finding for finding in result.findings if finding.severity == "error"]
    assert [error.code for error in errors] == [code]
    return errors[0]


def text_of(output, header="", **settings):
    return config_text(_network(output), INPUTS, header=HEADER + header, **settings)


def findings(output, header="", **settings):
    """What netlint alone says of the layers."""
    result = lint(text_of(output, header, **settings))
    assert not result.problems
    return [finding for finding in result.findings if finding.layer]
