"""The datasets against the network's inputs, and against the keys in settings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from netlint.checks.startup.datasets import check_vocabulary
from netlint.checks.startup.lengths import check_chunking, check_loss_lengths
from netlint.checks.startup.saying import misspelt
from netlint.job.datasets.dataset import Dataset, Stream
from netlint.job.datasets.providers import plain_dict
from netlint.job.datasets.vocabulary import read_vocabulary
from netlint.job.job import Job
from netlint.job.scenario import Input, Scenario
from netlint.job.settings import is_int
from netlint.model import codes, table
from netlint.model.findings import Finding, Label, did_you_mean
from netlint.model.network import Network
from netlint.model.shapes import Shape
from netlint.model.spans import locate
from netlint.model.values import key_span, value_span

_SETTINGS_BY_KEY = ("max_seq_length", "min_seq_length", "batch_size", "max_pad_size", "min_chunk_size")


def check_feeding(job: Job, scenario: Scenario, network: Network) -> Iterator[Finding]:
    if not isinstance(inputs := scenario.inputs, dict):
        return
    for entry in inputs.values():
        yield from _vocabulary(job, entry)
    used = network.used_data
    if job.task not in ("train", "eval"):  # a target may be read for its type alone
        used = {key for key in used if _option(inputs[key], "available_for_inference") is True}
    passed = job.datasets_passed()
    for key in sorted(used):
        if shape := network.inputs[f"data:{key}"]:
            yield from [x for dataset in passed if (x := _mismatch(job, dataset, key, inputs[key], shape))][:1]
    train = job.dataset("train") if job.task == "train" else None
    yield from _keys_in_settings(job, inputs, train)
    if train and job.backend == "tensorflow" and _is_recurrent(network, scenario):
        yield from check_chunking(train, used)
    for loss in network.losses if job.task in ("train", "eval") else ():
        yield from check_loss_lengths(loss, network, passed)


def _option(entry: Input, name: str) -> Any:
    return entry.options.get(name) if isinstance(entry.options, dict) else None


def _vocabulary(job: Job, entry: Input) -> Iterator[Finding]:
    options, dim = plain_dict(_option(entry, "vocab")), _option(entry, "dim")
    if options:
        yield from check_vocabulary(job, options, f"the vocabulary of {entry.what}")
        vocabulary = read_vocabulary(options, job.files)
        if is_int(dim) and vocabulary.size not in (None, dim):
            message = f"{entry.what} has dim {dim}, but {vocabulary.origin} has {vocabulary.size} labels"
            place = locate(value_span(entry.options, "dim") or entry.span)
            yield Finding(codes.DATA_MISMATCH, "error", message, place, help=f"set dim to {vocabulary.size}")


def _mismatch(job: Job, dataset: Dataset, key: str, entry: Input, shape: Shape) -> Finding | None:
    stream = dataset.streams.get(key)
    if stream is None:
        if not dataset.has_only_these or key in ("seq_idx", "seq_tag"):
            return None
        message = f"the network reads the data {key!r}, which `{dataset.what}` does not provide"
        return misspelt(codes.DATA_MISMATCH, message, entry.span, key, dataset.streams)
    difference = _difference(stream, shape, casts=job.backend != "tensorflow")
    if difference is None:
        return None
    declared, provided = difference
    late = job.task == "train" and dataset.what != "train"
    return Finding(
        codes.DATA_MISMATCH,
        "error" if job.backend == "tensorflow" else "warning",
        f"{entry.what} {declared}, but {key!r} of `{dataset.what}` {provided}",
        locate(entry.span),
        labels=(Label(locate(stream.span), f"{stream.origin} decides that"),) if stream.span and stream.origin else (),
        note="RETURNN notices this only after it has trained a whole epoch." if late else None,
    )


def _difference(stream: Stream, shape: Shape, casts: bool) -> tuple[str, str] | None:
    """In the order in which RETURNN compares them."""
    features = None if shape.feature_axis is None else shape.sizes[shape.feature_axis]
    dim = shape.sparse_dim if shape.sparse else features
    if isinstance(dim, int) and stream.sparse not in (None, shape.sparse):
        return ("is sparse", "is dense") if shape.sparse else ("is dense", "is sparse")
    if None not in (shape.dtype, stream.dtype) and shape.dtype != stream.dtype and not casts:
        return f"has the dtype {shape.dtype}", f"has {stream.dtype}"
    if isinstance(dim, int) and stream.dim not in (None, dim):
        return f"has dim {dim}", f"has {stream.dim}"
    frame = tuple(size for axis, size in enumerate(shape.sizes) if axis != shape.batch_axis)[1:]
    if stream.shape is not None and "?" not in frame and frame != stream.shape:
        return f"has frames of the shape {frame}", f"has {stream.shape}"
    return None


def _keys_in_settings(job: Job, inputs: dict[str, Input], train: Dataset | None) -> Iterator[Finding]:
    keys = {*inputs, *(train.streams if train else ())}
    for setting in _SETTINGS_BY_KEY:
        limits = plain_dict(job.settings.get(setting)) or {}
        for key in (key for key in limits if isinstance(key, str) and key not in keys):
            if (train and train.has_only_these) or did_you_mean(key, keys - limits.keys(), 0.8):
                message = f"`{setting}` has the key {key!r}, which is no data key, so RETURNN ignores it"
                yield misspelt(codes.UNKNOWN_DATA_KEY, message, key_span(limits, key), key, keys, "warning")


def _is_recurrent(network: Network, scenario: Scenario) -> bool:
    """RETURNN cuts no chunks for a network whose layers all work frame by frame."""
    rows = (layer.shape for layer in network.layers.values())
    names = {row.layer_class for row in rows if row.state == "built" and not row.parent and row.layer_class}
    return any(cls.recurrent for name in names if (cls := table.layer_class(name, scenario.dialect.release)))
