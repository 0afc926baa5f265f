"""Sequences that must be equally long: those that are cut into chunks alike, and those that a loss pairs."""

from __future__ import annotations

from collections.abc import Iterator

from netlint.job.datasets.dataset import Dataset
from netlint.job.datasets.providers import plain_dict
from netlint.job.settings import is_int
from netlint.model import codes
from netlint.model.findings import Finding, Label
from netlint.model.lengths import keys_in, value_of
from netlint.model.network import Loss, Network
from netlint.model.spans import locate
from netlint.model.values import value_span

_LENGTHS_TRIED = range(1000, 1016)


def check_chunking(train: Dataset, used: set[str]) -> Iterator[Finding]:
    written, span = train.options.get("chunking"), train.span_of("chunking")
    if isinstance(written, str):
        written = [int(word) if word.strip().isdecimal() else None for word in written.split(":")]
    size, step = (*written, None, None)[:2] if isinstance(written, (list, tuple)) else (written, None)
    sizes = plain_dict(size)
    if sizes and (lacking := sorted(used - sizes.keys())):
        spare = [repr(name) for name in sizes if name not in used]
        help = f"is {spare[0]} meant to be it?" if spare else f"give {lacking[0]!r} a size and a step"
        message = f"`chunking` has no size for {lacking[0]!r}, which the network reads"
        yield Finding(codes.UNKNOWN_DATA_KEY, "error", message, locate(span), help=help)
        return
    steps = plain_dict(step or size) or dict.fromkeys(used, step or size)
    if not (size and (sizes or is_int(size)) and "data" in used and is_int(steps.get("data"))):
        return
    for key in sorted(key for key in used if steps.get(key) == steps["data"]):
        for lengths in _samples(train, {"data", key}):
            if lengths[key] not in (0, 1, lengths["data"]):
                yield Finding(
                    codes.UNEQUAL_LENGTHS,
                    "error",
                    f"`chunking` cuts 'data' and {key!r} alike, but their lengths differ",
                    locate(span),
                    cause=f"a sequence of `{train.what}` has {lengths['data']} and {lengths[key]} frames.",
                    help="give each key its own size and step, as two dicts, or do without chunking",
                )
                return


def check_loss_lengths(loss: Loss, network: Network, datasets: list[Dataset]) -> Iterator[Finding]:
    if loss.frames is None or loss.frames[0] == loss.frames[1]:
        return
    keys = keys_in(loss.frames[0]) | keys_in(loss.frames[1])
    if len(keys) == 1:
        trials = [("", [dict.fromkeys(keys, length) for length in _LENGTHS_TRIED])]
    else:
        trials = [(f" of `{dataset.what}`", _samples(dataset, keys)) for dataset in datasets] if keys else []
    for where, samples in trials:
        pairs = [(value_of(loss.frames[0], lengths), value_of(loss.frames[1], lengths)) for lengths in samples]
        unequal = [(frames, labels) for frames, labels in pairs if frames != labels]
        # A batch is compared as a whole, so differences in both directions might cancel.
        if len({frames < labels for frames, labels in unequal}) == 1 and (where or len(unequal) == len(pairs)):
            yield _unequal(loss, network, where, *unequal[0])
            return


def _samples(dataset: Dataset, keys: set[str]) -> list[dict[str, int]]:
    """The lengths of these keys, for each sequence of which all are known."""
    if not keys <= dataset.streams.keys() or any(part.options.get("context_window") for part in dataset.with_parts()):
        return []
    columns = {key: dataset.streams[key].lengths for key in keys}
    tags = [tag for tag in columns[min(keys)] if all(tag in column for column in columns.values())]
    return [{key: column[tag] for key, column in columns.items()} for tag in tags]


def _unequal(loss: Loss, network: Network, where: str, frames: int, labels: int) -> Finding:
    origin = loss.resized_by
    return Finding(
        codes.UNEQUAL_LENGTHS,
        "error",
        f"{loss.layer!r} has the framewise loss {loss.name!r}, but its output and its target differ in length",
        locate(value_span(network.layers[loss.layer].options, "loss")),
        loss.layer,
        (Label(locate(origin.span), "changes the length", origin.layer),) if origin else (),
        cause=f"for a sequence{where}, the output has {frames} frames and the target {labels}.",
        note="RETURNN builds the network, and fails in the first step.",
        help="keep the length, use targets as long as the output, or use a loss that aligns them, such as ctc",
    )
