"""What stands in a scenario in place of a net dict, for RETURNN's PyTorch backend."""

from __future__ import annotations

from typing import NamedTuple

from netlint.job.datasets.dataset import Dataset
from netlint.job.job import Job
from netlint.job.settings import is_int
from netlint.job.signatures import signature_of

_FIXED_LENGTHS = {"DummyDataset": ("seq_len", 2), "DummyDatasetMultipleDataKeys": ("seq_len", 20)}
_MAY_HAVE_FIXED_LENGTHS = ("StaticDataset", "AnythingDataset", "DummyDatasetMultipleSequenceLength")


class ModelCall(NamedTuple):
    """RETURNN calls `get_model` once, and then the step function with each batch."""

    epoch: int | None
    """None if unknown."""
    dtypes: dict[str, str | None]
    """By key, as the data arrives, whatever `extern_data` says. A key that is absent arrives as declared."""
    usual_lengths: dict[str, int | None]
    """By key: 0 if the lengths vary from batch to batch, None if they may not."""
    usual_batch: int | None
    has_data: bool
    """False for a model alone, which need not have all that a job needs."""
    is_for_fork: bool = False


def is_for_mini_returnn(job: Job) -> bool:
    """That fork gives its step functions `data` and `run_ctx`, and has a start-up of its own."""
    signatures = (signature_of(job.settings.get(name)) for name in ("train_step", "forward_step"))
    return any(signature and "run_ctx" in signature.required for signature in signatures)


def model_call(job: Job, keys: list[str], epoch: int | None) -> ModelCall:
    dataset = next(iter(job.datasets_passed()), None)
    follows_template = dataset is None or dataset.class_name == "DummyGenericDataset"
    streams = dataset.streams if dataset else {}
    dtypes = {} if follows_template else {key: streams[key].dtype if key in streams else None for key in keys}
    lengths = {key: _usual_length(job, dataset, key) for key in keys}
    most = job.settings.get("max_seqs", -1)
    batch = max(most, 0) if is_int(most) else None
    return ModelCall(epoch, dtypes, lengths, batch, job.names_data, is_for_mini_returnn(job))


def _usual_length(job: Job, dataset: Dataset | None, key: str) -> int | None:
    parts = list(dataset.with_parts()) if dataset else []
    if not job.lacks("chunking") or any(part.options.get("chunking") for part in parts):
        return None
    for part in parts:
        option, length = _FIXED_LENGTHS.get(part.class_name or "", ("seq_lens", 0))
        length = part.options.get(option, length)
        length = length.get(key, 0) if isinstance(length, dict) else length
        if isinstance(length, (list, tuple)):
            length = length[0] if len(set(length)) == 1 else 0
        if length or part.class_name in _MAY_HAVE_FIXED_LENGTHS:
            return length if is_int(length) and length and len(parts) == 1 else None
    return 0
