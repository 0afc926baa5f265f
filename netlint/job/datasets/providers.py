"""What each dataset class provides, from its options and its files. A class without a rule here provides unknowns."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

from netlint.job.datasets.dataset import Dataset, Stream, features, labels
from netlint.job.datasets.files import DataFiles
from netlint.job.datasets.vocabulary import Vocabulary, read_vocabulary
from netlint.job.settings import is_int
from netlint.model.spans import Span
from netlint.model.values import Unknown, doubt_of, value_span

Streams = dict[str, Stream]
Provider = Callable[[Dataset, DataFiles], Streams | None]
"""Gives every stream, or None if not even the keys are known."""

HDF_FILES_READ = 8
TOY_TASKS = {
    "Task12AXDataset": (9, 2),
    "TaskEpisodicCopyDataset": (10, 10),
    "TaskXmlModelingDataset": (12, 12),
    "TaskVariableAssignmentDataset": (15, 15),
}
"""The features and classes of each. Both have one frame for each symbol."""


def provide(dataset: Dataset, files: DataFiles) -> None:
    """Fills in the streams. Those of its parts are there already."""
    provider = PROVIDERS.get(dataset.class_name or "")
    streams = provider(dataset, files) if provider else None
    if streams is None:
        return
    window = dataset.options.get("window") or 1
    if window != 1 and (data := streams.get("data")):
        is_plain = is_int(window) and window % 2 and data.dim and data.shape == (data.dim,) and not dataset.parts
        size = data.dim * window if is_plain and data.dim else None
        streams["data"] = data._replace(dim=size, shape=(size,)) if size else Stream()
    dataset.streams, dataset.has_only_these = streams, True


def plain_dict(value: Any) -> dict[Any, Any] | None:
    """None unless its keys can be trusted."""
    if not isinstance(value, dict) or doubt_of(value):
        return None
    return None if any(isinstance(item, Unknown) and item.maybe_absent for item in value.values()) else value


def hdf_files(dataset: Dataset) -> Iterator[tuple[Any, Span | None]]:
    paths = dataset.options.get("files")
    if isinstance(paths, (list, tuple)):
        for index, path in enumerate(paths[:HDF_FILES_READ]):
            yield path, value_span(paths, index) or dataset.span_of("files")
    elif isinstance(paths, Unknown):
        yield paths, dataset.span_of("files")


def _size(value: Any) -> int | None:
    return int(value) if isinstance(value, int) else None


def _hdf(dataset: Dataset, files: DataFiles) -> Streams | None:
    return next(filter(None, (files.hdf(*file) for file in hdf_files(dataset))), None)


def _with_lengths(dataset: Dataset, streams: Streams, lengths: dict[str, list[Any]]) -> Streams:
    """The tags are the dataset's own: generated sequences have nothing to do with those of another dataset."""
    for key in streams.keys() & lengths.keys():
        if all(map(is_int, lengths[key])):
            by_tag = {f"{dataset.what} {index}": length for index, length in enumerate(lengths[key])}
            streams[key] = streams[key]._replace(lengths=by_tag)
    return streams


def _toy_task(dataset: Dataset, files: DataFiles) -> Streams:
    name = dataset.class_name or ""
    inputs, classes = TOY_TASKS[name]
    streams = {"data": features(inputs, name, dataset.span), "classes": labels(classes, name, dataset.span)}
    return _with_lengths(dataset, streams, {key: [40, 41, 42, 43] for key in streams})


def _number_bases(dataset: Dataset, files: DataFiles) -> Streams:
    options = {"input_base": 8, "output_base": 2, "max_input_seq_len": 8, **dataset.options}
    source, target, digits = (_size(options[key]) for key in ("input_base", "output_base", "max_input_seq_len"))
    streams = {
        "data": labels(source, "input_base", dataset.span_of("input_base")),
        "classes": labels(target, "output_base", dataset.span_of("output_base")),
    }
    if not (source and target and digits and min(source, target) > 1 and source != target and digits < 1000):
        return streams
    converted = math.ceil(digits * math.log(source, target))
    return _with_lengths(dataset, streams, {"data": [digits], "classes": [converted]})


def _copy_task(dataset: Dataset, files: DataFiles) -> Streams:
    symbols = labels(_size(dataset.options.get("nsymbols")), "nsymbols", dataset.span_of("nsymbols"))
    return {"data": symbols, "classes": symbols}


def sized_streams(sizes: Any, option: str, span: Span | None) -> Streams | None:
    """From RETURNN's short form of sizes: the number of classes, or a dict of those and of pairs (dim, ndim)."""
    sizes = {"classes": sizes} if isinstance(sizes, int) else plain_dict(sizes)
    if sizes is None:
        return None
    streams = {}
    for key, size in sizes.items():
        is_pair = isinstance(size, (list, tuple)) and len(size) == 2
        dim, rank = size if is_pair else (size, 1 + (key == "data") if isinstance(size, int) else None)
        make = labels if rank == 1 else features if rank == 2 else None
        streams[key] = make(_size(dim), option, value_span(sizes, key) or span) if make else Stream()
    return streams


def _dummy(dataset: Dataset, files: DataFiles) -> Streams | None:
    options = dataset.options
    streams = sized_streams(options.get("output_dim"), "output_dim", dataset.span_of("output_dim"))
    if streams is None:
        return None
    if options.get("input_dim") is not None:
        streams.setdefault("data", features(_size(options["input_dim"]), "input_dim", dataset.span_of("input_dim")))
    usual = {"DummyDataset": 2, "DummyDatasetMultipleDataKeys": 20}.get(dataset.class_name or "")
    length = options.get("seq_len") or usual or {"data": 10, "classes": 20}
    lengths = {key: [length.get(key) if isinstance(length, dict) else length] for key in streams}
    return _with_lengths(dataset, streams, lengths)


def _keys_of(option: str) -> Provider:
    def provider(dataset: Dataset, files: DataFiles) -> Streams | None:
        described = plain_dict(dataset.options.get(option))
        return None if described is None else dict.fromkeys(described, Stream())

    return provider


def _static(dataset: Dataset, files: DataFiles) -> Streams | None:
    data = dataset.options.get("data")
    first = plain_dict(data[0]) if isinstance(data, (list, tuple)) and data else None
    if first is None or dataset.options.get("target_list") is not None:
        return None
    sized = sized_streams(dataset.options.get("output_dim"), "output_dim", dataset.span_of("output_dim")) or {}
    return {key: sized.get(key, Stream())._replace(dtype=None) for key in first}


def _audio_features(options: Any, span: Span | None) -> Stream:
    options = plain_dict(options)
    if options is None:
        return Stream(sparse=False, dtype="float32")
    kind = options.get("features", "mfcc")
    filters = options.get("num_feature_filters") or (kind if isinstance(kind, Unknown) else 1 if kind == "raw" else 40)
    deltas, joined = options.get("with_delta", 0), options.get("join_frames") or 1
    is_known = all(isinstance(factor, int) for factor in (filters, deltas, joined))
    place = value_span(options, "num_feature_filters") or span
    stream = features((deltas + 1) * filters * joined if is_known else None, "the options in `audio`", place)
    return stream if options.get("num_channels") is None else stream._replace(shape=None)


def _of_vocabulary(vocabulary: Vocabulary, dataset: Dataset) -> Stream:
    return labels(vocabulary.size, vocabulary.origin, vocabulary.span or dataset.span)


def _speech(dataset: Dataset, files: DataFiles) -> Streams | None:
    options = dataset.options
    audio, targets = options.get("audio"), options.get("bpe") or options.get("chars") or options.get("targets")
    if isinstance(audio, Unknown) or isinstance(targets, Unknown):
        return None
    streams = {"raw": Stream()}
    if dataset.class_name == "OggZipDataset":
        streams["orth"] = labels(256, "OggZipDataset", dataset.span, "uint8")
    if audio is not None:
        streams["data"] = _audio_features(audio, dataset.span_of("audio"))
    elif dataset.class_name == "LibriSpeechCorpus":
        streams["data"] = Stream()
    if targets is not None:
        streams["classes"] = _of_vocabulary(read_vocabulary(targets, files), dataset)
    return streams


def _language_model(dataset: Dataset, files: DataFiles) -> Streams | None:
    options, span = dataset.options, dataset.span_of("orth_symbols_file")
    text = _of_vocabulary(read_vocabulary(options.get("orth_vocab"), files), dataset)
    if symbols := files.lines(options.get("orth_symbols_file"), span):
        text = labels(len(symbols), options["orth_symbols_file"], span)
    smallest = None if text.dim is None else "int8" if text.dim <= 128 else "uint8" if text.dim <= 256 else "int32"
    dtype = options.get("dtype") or smallest
    text = text._replace(dtype=dtype if isinstance(dtype, str) else None)
    delayed, random = options.get("add_delayed_seq_data"), options.get("add_random_phone_seqs", 0)
    if isinstance(delayed, Unknown) or not is_int(random) or random > 100:
        return None
    dataset.targets = frozenset({"data"})
    return dict.fromkeys([*(["delayed"] if delayed else []), "data", *(f"random{i}" for i in range(random))], text)


def _translation(dataset: Dataset, files: DataFiles) -> Streams | None:
    """Its vocabularies are pickles, so their sizes stay unknown."""
    words = labels(None, "TranslationDataset", dataset.span)
    return None if dataset.options.get("source_only") else {"data": words, "classes": words}


def data_map_entries(dataset: Dataset) -> list[tuple[Any, Any, Any, Span | None]] | None:
    """Each key that `data_map` defines, the dataset and key that it comes from, and its place. None if unknown."""
    mapping = plain_dict(dataset.options.get("data_map"))
    entries = []
    for written, value in (mapping or {}).items():
        key, source = (value, written) if dataset.class_name == "CombinedDataset" else (written, value)
        if not isinstance(source, (list, tuple)) or len(source) != 2:
            return None
        if not all(isinstance(name, (str, int)) for name in (key, *source)):
            return None
        entries.append((key, source[0], source[1], value_span(mapping, written) or dataset.span_of("data_map")))
    return None if mapping is None else entries


def _mapped(dataset: Dataset, files: DataFiles) -> Streams | None:
    entries, sizes = data_map_entries(dataset), dataset.options.get("data_dims")
    if entries is None:
        return None
    declared = sized_streams(sizes, "data_dims", dataset.span_of("data_dims")) or {}
    streams = {}
    for key, part, inner, _ in entries:
        stream = dataset.parts[part].streams.get(inner, Stream()) if part in dataset.parts else Stream()
        if sizes:
            size = declared.get(key, Stream())
            stream = stream._replace(dim=size.dim, origin=size.origin, span=size.span)
        streams[key] = stream._replace(dtype=None, lengths={}) if dataset.class_name == "CombinedDataset" else stream
    return streams


def _wrapped(dataset: Dataset, files: DataFiles) -> Streams | None:
    part = next(iter(dataset.parts.values()), None)
    if part is None or not part.has_only_these:
        return None
    if dataset.class_name in ("MultiEpochDataset", "MultiProcDataset"):
        return dict(part.streams)
    return {key: stream._replace(lengths={}) for key, stream in part.streams.items()}


def _postprocessed(dataset: Dataset, files: DataFiles) -> Streams | None:
    """Without `map_outputs`, RETURNN holds the result to the shapes of the input."""
    return (_wrapped if dataset.options.get("map_outputs") is None else _keys_of("map_outputs"))(dataset, files)


PROVIDERS: dict[str, Provider] = {
    **dict.fromkeys(TOY_TASKS, _toy_task),
    **dict.fromkeys(("DummyDataset", "DummyDatasetMultipleSequenceLength", "DummyDatasetMultipleDataKeys"), _dummy),
    **dict.fromkeys(("OggZipDataset", "LibriSpeechCorpus"), _speech),
    **dict.fromkeys(("MetaDataset", "CombinedDataset"), _mapped),
    **dict.fromkeys(("MultiEpochDataset", "MultiProcDataset", "ConcatDataset", "ConcatSeqsDataset"), _wrapped),
    "AnythingDataset": _keys_of("data_keys"),
    "CopyTaskDataset": _copy_task,
    "DummyGenericDataset": _keys_of("data_template"),
    "HDFDataset": _hdf,
    "LmDataset": _language_model,
    "PostprocessingDataset": _postprocessed,
    "StaticDataset": _static,
    "TaskNumberBaseConvertDataset": _number_bases,
    "TranslationDataset": _translation,
}
