"""The vocabulary that a dict of options describes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from netlint.job.datasets.files import DataFiles
from netlint.job.settings import is_int
from netlint.model.spans import Span
from netlint.model.values import doubt_of, span_of, value_span

LISTING_CLASSES = ("Vocabulary", "BytePairEncoding", "SamplingBytePairEncoding", "CharacterTargets")
"""These take their labels from `vocab_file` or `labels`. The others ask a tokenizer."""


class Vocabulary(NamedTuple):
    size: int | None = None
    labels: Mapping[Any, Any] | None = None
    origin: str = "its vocabulary"
    span: Span | None = None


def class_of(options: Mapping[Any, Any]) -> Any:
    return options.get("class", "BytePairEncoding" if "bpe_file" in options else "Vocabulary")


def read_vocabulary(options: Any, files: DataFiles) -> Vocabulary:
    if not isinstance(options, dict) or doubt_of(options):
        return Vocabulary()
    name, listed = class_of(options), options.get("labels")
    if name == "Utf8ByteTargets":
        return Vocabulary(256, None, name, span_of(options))
    if name not in LISTING_CLASSES:
        return Vocabulary()
    if isinstance(listed, (list, tuple)) and not doubt_of(listed):
        labels = dict.fromkeys(listed) if all(isinstance(label, str) for label in listed) else None
        return Vocabulary(len(listed), labels, "the vocabulary's labels", value_span(options, "labels"))
    path, span = options.get("vocab_file"), value_span(options, "vocab_file")
    if listed is None and (indices := files.vocabulary(path, span)):
        return Vocabulary(len(set(indices.values())), indices, f"the vocabulary {path}", span)
    if is_int(options.get("num_labels")):
        return Vocabulary(options["num_labels"], None, "the vocabulary's num_labels", value_span(options, "num_labels"))
    return Vocabulary()
