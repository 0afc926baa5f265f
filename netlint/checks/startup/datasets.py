"""Datasets that RETURNN cannot make: their classes, options, orderings and parts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from netlint.checks.reading import refusal
from netlint.checks.startup.saying import misspelt
from netlint.job.datasets.dataset import Dataset
from netlint.job.datasets.providers import data_map_entries, hdf_files, plain_dict
from netlint.job.datasets.vocabulary import class_of, read_vocabulary
from netlint.job.job import Job
from netlint.job.settings import is_int
from netlint.loading.wording import listing
from netlint.model import codes
from netlint.model.findings import Finding, Severity
from netlint.model.spans import Span, locate
from netlint.model.values import key_span, span_of, value_span

_VOCABULARY_OPTIONS = {"OggZipDataset": "targets", "LibriSpeechCorpus": "targets", "LmDataset": "orth_vocab"}


def check_datasets(job: Job) -> Iterator[Finding]:
    for whole in job.datasets_made():
        for dataset in whole.with_parts():
            yield from _check(job, dataset)
    for dataset in job.datasets_passed():
        # Search may replace the ordering with its own.
        yield from _ordering(job, dataset, "error" if job.task in ("train", "eval") else "warning")


def unread_files(job: Job) -> Iterator[Finding]:
    """Call this last, when all files have been looked for."""
    unread = [file for file in job.files.unread.values() if file.path]
    for file in (file for file in unread if file.is_damaged):
        yield Finding(codes.DATA_NOT_READ, "warning", f"{file.path} looks damaged: {file.reason}", locate(file.span))
    for reason in dict.fromkeys(file.reason for file in unread if not file.is_damaged):
        files = [file for file in unread if file.reason == reason]
        message = f"{listing((str(file.path) for file in files), 3)} could not be compared with the inputs: {reason}"
        yield Finding(codes.DATA_NOT_READ, "note", message, locate(files[0].span))


def _bad(message: str, span: Span | None, severity: Severity = "error", **more: Any) -> Finding:
    return Finding(codes.BAD_DATASET, severity, message, locate(span), **more)


def _check(job: Job, dataset: Dataset) -> Iterator[Finding]:
    name, facts, config = dataset.class_name, job.facts, job.config
    if dataset.fault:
        yield replace(refusal(dataset.fault), code=codes.BAD_DATASET)
    if name is None or {name, name.lower()} & config.registered_classes:
        return
    if not facts.has("dataset classes", name):
        message, known = f"`{dataset.what}` has the unknown class {name!r}", facts.suggestions("dataset classes")
        severity: Severity = "warning" if config.unread_imports else "error"
        yield misspelt(
            codes.BAD_DATASET,
            message,
            dataset.class_span,
            name,
            known,
            severity,
            history=facts.history(name, "dataset classes"),
        )
        return
    written = [option for option in dataset.options if option not in dataset.inherited]
    yield from _options(job, "dataset", name, dataset.options, written, f"`{dataset.what}`", dataset.span)
    yield from _parts(job, dataset)
    yield from _partitions(job, dataset)
    yield from _hdf_files(job, dataset)
    if name in _VOCABULARY_OPTIONS and (audio := plain_dict(dataset.options.get("audio"))):
        what = f"the `audio` of `{dataset.what}`"
        yield from _options(job, "extractor", "ExtractAudioFeatures", audio, list(audio), what, span_of(audio))
    if vocabulary := plain_dict(dataset.options.get(_VOCABULARY_OPTIONS.get(name, ""))):
        yield from check_vocabulary(job, vocabulary, f"the vocabulary of `{dataset.what}`")


def _options(
    job: Job, kind: str, name: str, options: dict[Any, Any], written: list[Any], what: str, span: Span | None
) -> Iterator[Finding]:
    facts, common, own = job.facts, f"every {kind} takes", f"{name} takes"

    def is_taken(option: Any) -> bool:
        return facts.has(own, option) or (facts.has(common, option) and not facts.has(f"{name} lacks", option))

    unknown = [] if facts.has(own, "**") else [option for option in written if not is_taken(option)]
    for option in unknown:
        message = f"{what} has the option {option!r}, which {name} does not take"
        known = set(facts.suggestions(common, own)) - options.keys()
        yield misspelt(
            codes.BAD_DATASET,
            message,
            key_span(options, option) or span,
            option,
            known,
            history=facts.history(option, own, common),
        )
    missing = [option for option in facts.each(f"{name} needs") if option not in options]
    if missing and not unknown:
        yield _bad(
            f"{what} lacks {listing(map(repr, missing))}, which {name} needs",
            span,
            note=facts.history(missing[0], f"{name} needs"),
        )


def check_vocabulary(job: Job, options: dict[Any, Any], what: str) -> Iterator[Finding]:
    name, span = class_of(options), span_of(options)
    if not isinstance(name, str):
        return
    if not job.facts.has("vocabulary classes", name):
        message, known = f"{what} has the unknown class {name!r}", job.facts.suggestions("vocabulary classes")
        yield misspelt(
            codes.BAD_DATASET,
            message,
            value_span(options, "class"),
            name,
            known,
            history=job.facts.history(name, "vocabulary classes"),
        )
        return
    yield from _options(job, "vocabulary", name, options, [key for key in options if key != "class"], what, span)
    vocabulary, stated = read_vocabulary(options, job.files), options.get("num_labels")
    if vocabulary.labels is None:
        return
    if is_int(stated) and stated != vocabulary.size:
        message = f"{what} states num_labels {stated}, but {vocabulary.origin} has {vocabulary.size}"
        yield _bad(message, value_span(options, "num_labels"))
    label = options.get("unknown_label", "@" if name == "CharacterTargets" else "UNK")
    if isinstance(label, str) and label not in vocabulary.labels and job.facts.refuses("label_outside_vocabulary"):
        message = f"the unknown_label of {what} is {label!r}, which {vocabulary.origin} lacks"
        yield _bad(
            message,
            value_span(options, "unknown_label") or span,
            help="name one of its labels, or None",
            note=job.facts.history("label_outside_vocabulary", "refusals"),
        )


def _parts(job: Job, dataset: Dataset) -> Iterator[Finding]:
    parts = plain_dict(dataset.options.get("datasets"))
    entries = data_map_entries(dataset)
    if dataset.class_name not in ("MetaDataset", "CombinedDataset") or parts is None or entries is None:
        return
    for key, part, inner, span in entries:
        taken = f"the data_map of `{dataset.what}` takes {key!r} from"
        if part not in parts:
            message = f"{taken} {part!r}, which is not among its datasets"
            yield misspelt(codes.BAD_DATASET, message, span, part, map(str, parts))
        elif (source := dataset.parts.get(part)) and source.has_only_these and inner not in source.streams:
            message = f"{taken} {inner!r} of {part!r}, which has no such key"
            severity: Severity = "warning" if dataset.options.get("data_dims") else "error"
            yield misspelt(codes.BAD_DATASET, message, span, inner, source.streams, severity)
    if all(part in parts for _, part, _, _ in entries):
        yield from _control(job, dataset)


def _control(job: Job, dataset: Dataset) -> Iterator[Finding]:
    control, span = dataset.options.get("seq_order_control_dataset"), dataset.span_of("seq_order_control_dataset")
    if not isinstance(control, str) or not control:
        return
    is_used = any(dataset is part for whole in job.datasets_passed() for part in whole.with_parts())
    severity: Severity = "error" if is_used else "warning"
    what = f"the seq_order_control_dataset of `{dataset.what}`"
    if control not in dataset.parts:
        message = f"{what} is {control!r}, which its data_map does not use"
        yield misspelt(codes.BAD_DATASET, message, span, control, map(str, dataset.parts), severity)
        return
    name = dataset.parts[control].class_name
    if job.facts.has("dataset classes", name) and not job.facts.has("datasets that tell their order", name):
        note = "RETURNN stops with an OptionalNotImplementedError."
        yield _bad(f"{what} is a {name}, which cannot tell its order", span, severity, note=note)


def _partitions(job: Job, dataset: Dataset) -> Iterator[Finding]:
    partition, repeat = (dataset.options.get(key) or 1 for key in ("partition_epoch", "repeat_epoch"))
    cache = dataset.options.get("cache_byte_size") if dataset.class_name == "HDFDataset" else None
    if not is_int(partition) or partition == 1:
        return
    if is_int(repeat) and repeat != 1 and job.facts.refuses("partition_with_repeat"):
        yield _bad(
            f"`{dataset.what}` has both partition_epoch and repeat_epoch",
            dataset.span_of("repeat_epoch"),
            note=job.facts.history("partition_with_repeat", "refusals"),
        )
    elif is_int(cache) and cache and job.facts.refuses("partition_with_cache"):
        message = f"`{dataset.what}` has a partition_epoch, so it cannot have a cache"
        yield _bad(
            message,
            dataset.span_of("cache_byte_size"),
            help="set cache_byte_size to 0",
            note=job.facts.history("partition_with_cache", "refusals"),
        )


def _hdf_files(job: Job, dataset: Dataset) -> Iterator[Finding]:
    files = hdf_files(dataset) if dataset.class_name == "HDFDataset" else ()
    first: dict[str, Any] = {}
    for path, span in files:
        for key, stream in (job.files.hdf(path, span) or {}).items():
            if (other := first.setdefault(key, stream)).dim != stream.dim:
                yield _bad(f"{path} has {key!r} with dim {stream.dim}, but {other.origin} has {other.dim}", span)


def _ordering(job: Job, dataset: Dataset, severity: Severity) -> Iterator[Finding]:
    facts, name, ordering = job.facts, dataset.class_name, dataset.options.get("seq_ordering")
    control = "dataset" if name == "MultiProcDataset" else dataset.options.get("seq_order_control_dataset")
    if control:
        if isinstance(control, str) and control in dataset.parts:
            yield from _ordering(job, dataset.parts[control], severity)
        return
    if not isinstance(ordering, str) or not ordering or not facts.has("datasets that order", name):
        return
    if facts.has("orderings", ordering) or facts.has(f"{name} orderings", ordering):
        return
    if not ordering.startswith(tuple(facts.each("ordering prefixes"))):
        setting = dataset.inherited.get("seq_ordering")
        what = f"`{setting}`" if setting else f"the seq_ordering of `{dataset.what}`"
        suffix = "".join(ordering.partition(":")[1:])
        known = {x.rstrip(":") + suffix for x in facts.suggestions("orderings", "ordering prefixes")}
        message, span = f"{what} is {ordering!r}, which is no ordering", dataset.span_of("seq_ordering")
        yield misspelt(codes.BAD_DATASET, message, span, ordering, known, severity)
