"""The network's inputs, from `extern_data`, from `num_inputs` and `num_outputs`, or from a dataset."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from netlint.job.datasets.dataset import Dataset, Stream
from netlint.job.datasets.vocabulary import read_vocabulary
from netlint.job.faults import SettingError, Undecided, stand_in
from netlint.job.job import SET_UP_TASKS, Job
from netlint.job.model_call import is_for_mini_returnn
from netlint.job.scenario import Input
from netlint.job.settings import (
    describe,
    flag_setting,
    int_setting,
    is_int,
    known,
    setting,
    text_setting,
)
from netlint.model import codes
from netlint.model.declared import DeclaredTensor
from netlint.model.spans import Location, Span
from netlint.model.values import TracedDict, TracedTuple, Unknown, doubt_of, shallow_copy, value_span

MAX_RANK = 64
SIZE_OPTIONS = ("shape", "dims", "dim_tags", "dim")


@dataclass(frozen=True)
class _EntrySpan:
    """An entry, unless a later statement replaced its sizes: then that is the place to look."""

    entry: Span
    sizes: Span

    def locate(self) -> Location:
        entry, sizes = self.entry.locate(), self.sizes.locate()
        return sizes if sizes.path == entry.path and sizes.line > entry.end_line else entry


def inputs_of(job: Job) -> dict[str, Input] | Unknown:
    """The inputs by key; `Refused` if RETURNN cannot derive them."""
    settings = job.settings
    try:
        if job.backend == "torch":
            return _for_torch(job)
        default_input = text_setting(settings, "default_input", "data")
        if "extern_data" in settings:
            inputs = _from_extern_data(settings)
            _size_by_vocabularies(inputs, job)
        elif dataset := _dataset_to_ask(job):
            inputs = _from_dataset(dataset)
        else:
            inputs = _from_sizes(settings, default_input)
        _mark_available(inputs, default_input, text_setting(settings, "target", "classes"))
    except (SettingError, Undecided) as stop:
        return stand_in(stop)
    return inputs


def _from_extern_data(settings: TracedDict) -> dict[str, Input]:
    entries = known(setting(settings, "extern_data"))
    if not isinstance(entries, dict):
        if entries is not None and not isinstance(entries, (str, int, float, list, tuple, set)):
            raise Undecided(Unknown("`extern_data` is not a plain dict", value_span(settings, "extern_data")))
        raise SettingError(
            f"`extern_data` must be a dict, not {describe(entries)}", value_span(settings, "extern_data")
        )
    return {key: _input(entry, f'extern_data["{key}"]', value_span(entries, key)) for key, entry in entries.items()}


def _for_torch(job: Job) -> dict[str, Input]:
    """That engine has only `extern_data`, and makes a `Tensor` of each entry."""
    settings = job.settings
    if not setting(settings, "extern_data"):
        if settings.doubt or is_for_mini_returnn(job):
            raise Undecided(settings.doubt or Unknown("the config has no `extern_data`"))
        raise SettingError("the PyTorch backend needs `extern_data`", value_span(settings, "backend"))
    written = known(settings["extern_data"])
    if not isinstance(written, dict):
        raise Undecided(Unknown("`extern_data` is not a plain dict", value_span(settings, "extern_data")))
    inputs = {}
    for key, entry in written.items():
        what, span = f'extern_data["{key}"]', value_span(written, key)
        if isinstance(entry, (list, tuple, int, str)):
            raise SettingError(f"{what} must be a dict or a Tensor, not {describe(entry)}", span, code=codes.BAD_INPUT)
        options = entry.options if isinstance(entry, DeclaredTensor) else entry
        inputs[key] = _input(
            options if isinstance(options, dict) else doubt_of(entry) or Unknown(f"{what} is no dict"), what, span
        )
        has_dims = (
            isinstance(options, dict) and not doubt_of(options) and isinstance(options.get("dims"), (list, tuple))
        )
        if has_dims and options.get("dtype") is None and "version" not in options:
            raise SettingError(f"{what} has `dims`, so it needs a `dtype`", span, code=codes.BAD_INPUT)
    _size_by_vocabularies(inputs, job)
    return inputs


def _size_by_vocabularies(inputs: dict[str, Input], job: Job) -> None:
    for options in (entry.options for entry in inputs.values()):
        if isinstance(options, dict) and options.get("sparse") is True and not options.keys() & {"dim", "sparse_dim"}:
            size = read_vocabulary(options.get("vocab"), job.files).size
            options.update({"dim": size} if size else {})


def _dataset_to_ask(job: Job) -> Dataset | None:
    """RETURNN falls back on the data only as it prepares for training."""
    settings = job.settings
    if settings.doubt or job.task not in SET_UP_TASKS or settings.keys() & {"num_inputs", "num_outputs"}:
        return None
    return next(filter(None, map(job.dataset, ("train", "dev", "eval"))), None)


def _from_dataset(dataset: Dataset) -> dict[str, Input]:
    if not dataset.has_only_these:
        raise _left_to_data(dataset.span)
    targets = dataset.streams.keys() - {"data"} if dataset.targets is None else dataset.targets
    return {key: _of_stream(stream, key, key not in targets, dataset) for key, stream in dataset.streams.items()}


def _of_stream(stream: Stream, key: str, is_available: bool, dataset: Dataset) -> Input:
    what, span = f'"{key}" of {dataset.what}', stream.span or dataset.span
    unknown = _left_to_data(span).unknown
    if stream.shape is None or stream.sparse is None or stream.dtype is None:
        return Input(unknown, what, span)
    options = TracedDict(shape=(None, *stream.shape), dim=stream.dim or unknown, sparse=stream.sparse)
    options.update(dtype=stream.dtype, available_for_inference=is_available)
    return Input(options, what, span)


def _left_to_data(span: Span | None) -> Undecided:
    return Undecided(Unknown("the inputs' sizes come from the dataset; `extern_data` would declare them", span))


def _from_sizes(settings: TracedDict, default_input: str) -> dict[str, Input]:
    if settings.doubt:
        raise Undecided(settings.doubt)
    outputs, span = known(setting(settings, "num_outputs")), value_span(settings, "num_outputs")
    if "num_outputs" not in settings or (is_int(outputs) and "num_inputs" not in settings):
        _leave_to_hdf_file(settings)
    if "num_outputs" not in settings:
        raise SettingError(
            "the config does not describe its inputs",
            value_span(settings, "num_inputs"),
            help="set `extern_data`" + (", or `num_outputs` as well" if "num_inputs" in settings else ""),
        )
    if isinstance(outputs, dict):
        entries = [(key, entry, f'num_outputs["{key}"]', value_span(outputs, key)) for key, entry in outputs.items()]
    else:
        entries = [(text_setting(settings, "target", "classes"), outputs, "num_outputs", span)]
    inputs = {
        key: _input((entry, 2 if key == "data" else 1) if is_int(entry) else entry, what, place)
        for key, entry, what, place in entries
    }
    if not inputs:
        raise SettingError("`num_outputs` is empty", span, help="set `extern_data`")
    size, size_span = _input_size(settings, inputs)
    if default_input not in inputs:
        rank = 1 if flag_setting(settings, "sparse_input") else 2
        inputs[default_input] = _input((size, rank), "num_inputs", size_span)
    return inputs


def _leave_to_hdf_file(settings: TracedDict) -> None:
    """Raises `Undecided` where RETURNN takes the sizes from the attributes of an HDF file."""
    train = settings.get("train")
    first = train[0] if isinstance(train, (list, tuple)) and train else train
    if isinstance(first, Unknown) or (isinstance(first, str) and first and ":" not in first):
        raise _left_to_data(value_span(settings, "train"))


def _input_size(settings: TracedDict, inputs: dict[str, Input]) -> tuple[Any, Span | None]:
    """`num_outputs["data"]` wins over `num_inputs`."""
    if "data" in inputs:
        data = inputs["data"]
        if isinstance(data.options, Unknown):
            return data.options, data.span
        shape = data.options.get("shape")
        last = shape[-1] if isinstance(shape, (list, tuple)) and shape else doubt_of(shape) or data.options.doubt
        size = data.options.get("dim", last)
        if not size:
            raise SettingError(f"{data.what} gives no input size", data.span, help="use `extern_data` instead")
        return size, data.span
    size = settings.get("num_inputs")
    if not isinstance(size, Unknown) and not (size := int_setting(settings, "num_inputs", 0)):
        raise SettingError(
            "the config gives `num_outputs` but no input size",
            value_span(settings, "num_inputs") or value_span(settings, "num_outputs"),
            help="set `num_inputs`, or use `extern_data`",
        )
    return size, value_span(settings, "num_inputs")


def _input(entry: Any, what: str, span: Span | None) -> Input:
    if isinstance(entry, dict):
        sizes = next(filter(None, (value_span(entry, key) for key in SIZE_OPTIONS)), None)
        return Input(shallow_copy(entry), what, _EntrySpan(span, sizes) if span and sizes else span)
    if doubt := doubt_of(entry):
        return Input(doubt, what, span)
    if not isinstance(entry, (list, tuple)) or len(entry) != 2:
        found = "a Tensor" if isinstance(entry, DeclaredTensor) else describe(entry)
        raise SettingError(f"{what} must be a dict or a pair (dim, ndim), not {found}", span)
    size, rank = entry
    if isinstance(rank, Unknown):
        return Input(rank, what, span)
    if not isinstance(rank, (int, float)) or (rank not in (1, 2) and not (isinstance(rank, int) and rank >= 3)):
        raise SettingError(f"the ndim of {what} must be 1 or more, not {describe(rank)}", value_span(entry, 1) or span)
    if rank > MAX_RANK:
        return Input(Unknown(f"{what} has more than {MAX_RANK} axes", span), what, span)
    size_span = value_span(entry, 0) or span
    shape = TracedTuple((None,) if rank == 1 else (*[None] * (int(rank) - 1), size))
    shape.span, shape.item_spans = span, (size_span,) * len(shape)
    options = TracedDict(dim=size, shape=shape)
    if rank == 1:
        options["sparse"] = True
    options.span = span
    if size_span:
        options.value_spans = dict.fromkeys(options, size_span)
    return Input(options, what, span)


def _mark_available(inputs: dict[str, Input], default_input: str, default_target: str) -> None:
    """Only the default input is available for inference; if that leaves none, all are but the target."""
    entries = {key: entry.options for key, entry in inputs.items() if isinstance(entry.options, TracedDict)}
    for key, options in entries.items():
        options.setdefault("available_for_inference", key == default_input)
    if len(entries) == len(inputs) and not any(options["available_for_inference"] for options in entries.values()):
        for key, options in entries.items():
            options["available_for_inference"] = key != default_target
