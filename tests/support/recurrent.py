"""Small networks for the tests of recurrent layers."""

from support.oracle import config_text

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options


def layer(kind, source="data", /, **options):
    return {"class": kind, **({} if source is None else {"from": source}), **options}


def loop(unit, source="data", **options):
    return layer("rec", source, unit=unit, **options)


def decoder(inside=(), outside=(), choice=(), **options):
    """An encoder and a loop that can search. Layers `inside` are added to the unit, and those `outside` beside it."""
    unit = {
        "embed": layer("linear", "prev:output", n_out=4),
        "state": layer("rnn_cell", "embed", unit="lstmblock", n_out=4),
        "prob": layer("softmax", "state", target="classes", loss="ce"),
        "output": layer("choice", "prob", **{"target": "classes", "beam_size": 3, "initial_output": 0, **dict(choice)}),
        "end": layer("compare", "output", value=0),
        **dict(inside),
    }
    output = loop(unit, [], target="classes", max_seq_len=7, **options)
    return {"encoder": layer("linear", n_out=4), "output": output, **dict(outside)}


def decoder_reading(name, inside, **options):
    """A decoder whose prediction is made from the layer `name`, so that its size shows in a parameter."""
    return decoder({**inside, "prob": layer("softmax", name, target="classes", loss="ce")}, **options)


PLACES = {
    "moved-out": ("train", {}),
    "in-loop": ("train", {"optimize_move_layers_out": False}),
    "search": ("search", {}),
}
"""The task, and the options of the rec layer, that put a decoder's layers in each place."""

INPUTS = {
    "sparse": layer("copy", "data:classes"),
    "no-time": layer("reduce", mode="mean", axis="T"),
    "no-features": layer("reduce", mode="mean", axis="F"),
    "two-static-axes": layer("split_dims", axis="F", dims=(2, 3)),
    "features-first": layer("swap_axes", axis1="T", axis2="F"),
    "integers": layer("cast", dtype="int32"),
}


def lint(network, **options):
    result = analyse("test.config", Options(**options), config_text(network))
    assert not result.problems
    return result


def errors(result):
    return [(finding.code, finding.layer) for finding in result.findings if finding.severity == "error"]


def parameters(result):
    return {name: parameter.shape for name, parameter in result.params.items()}
