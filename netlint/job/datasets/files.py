"""The headers of HDF files and the labels of vocabularies, where those files are on this machine."""

from __future__ import annotations

import ast
import os
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from netlint.job.datasets.dataset import Stream
from netlint.model.spans import Span
from netlint.model.values import Unknown
from netlint.source.config import Config
from netlint.system.files import read_small_file

T = TypeVar("T")

SEQUENCES_SAMPLED = 32
LARGEST_VOCABULARY = 16 << 20


class Unread(NamedTuple):
    """A file whose header would have been of use."""

    path: str | None
    """None if netlint cannot tell the name."""
    reason: str
    span: Span | None
    is_damaged: bool = False


class DataFiles:
    """Reads each file once, and records what the result depends on."""

    def __init__(self, config: Config) -> None:
        self.unread: dict[str, Unread] = {}
        self._config = config
        self._read: dict[tuple[str, object], Any] = {}

    def hdf(self, path: Any, span: Span | None) -> dict[str, Stream] | None:
        streams = self._header(path, span, _hdf_streams)
        return streams and {key: stream._replace(origin=path, span=span) for key, stream in streams.items()}

    def vocabulary(self, path: Any, span: Span | None) -> Mapping[Any, Any] | None:
        """The index of each label."""
        return self._header(path, span, _vocabulary)

    def lines(self, path: Any, span: Span | None) -> list[str] | None:
        return self._header(path, span, lambda found: _text(found).splitlines())

    def find(self, path: str) -> str | None:
        """RETURNN's working directory is not known; the two likely ones are tried."""
        for candidate in dict.fromkeys((path, os.path.join(os.path.dirname(self._config.path), path))):
            self._config.files_used.add(candidate)
            if os.path.isfile(candidate):
                return candidate
        return None

    def _header(self, path: Any, span: Span | None, read: Callable[[str], T]) -> T | None:
        if isinstance(path, Unknown):
            self.unread.setdefault("", Unread(None, path.cause, span))
        if not isinstance(path, str):
            return None
        if (path, read) not in self._read:
            self._read[path, read] = None
            try:
                if found := self.find(path):
                    self._read[path, read] = read(found)
                else:
                    self.unread[path] = Unread(path, "it is not on this machine", span)
            except _Unsupported as why:
                self.unread[path] = Unread(path, str(why), span)
            except (OSError, ValueError, LookupError, TypeError, SyntaxError, EOFError) as error:
                self.unread[path] = Unread(path, f"reading it gives {type(error).__name__}: {error}", span, True)
        header: T | None = self._read[path, read]
        return header


class _Unsupported(Exception):
    """RETURNN may read the file, but netlint does not."""


def _hdf_streams(path: str) -> dict[str, Stream]:
    import h5py  # It brings NumPy, which takes longer to import than netlint takes to lint.

    with h5py.File(path, "r", locking=False) as file:
        sizes = {}
        if "inputs" in file:
            inputs = file["inputs"]
            sizes["data"] = inputs, inputs.shape[1] if inputs.ndim > 1 else file.attrs["inputPattSize"], inputs.ndim
        for key, values in sorted(file["targets/data"].items()) if "targets" in file else ():
            size = file["targets/size"].attrs[key]
            sizes[key] = (values, *size) if size.shape else (values, size, values.ndim)
        table = file["seqLengths"][:SEQUENCES_SAMPLED]
        tags = [str(tag) for tag in file["seqTags"][:SEQUENCES_SAMPLED]] if "seqTags" in file else []
        has_columns = table.ndim == 2 and table.shape[1] >= len(sizes)
        return {
            key: _stream(values.dtype, int(dim), int(rank))._replace(
                lengths=dict(zip(tags, table[:, column].tolist(), strict=False)) if has_columns else {}
            )
            for column, (key, (values, dim, rank)) in enumerate(sizes.items())
        }


def _stream(dtype: Any, dim: int, rank: int) -> Stream:
    shape = () if rank <= 1 else (*[None] * (rank - 2), dim)
    return Stream(dim, shape, dtype.kind in "iu" and rank <= 1, str(dtype) if dtype.kind in "iufb" else None)


def _vocabulary(path: str) -> Mapping[Any, Any]:
    if path.endswith(".pkl"):
        raise _Unsupported("it is a pickle, which could run code")
    text = _text(path)
    if not text.startswith("{"):
        lines = text.splitlines()
        if len(set(lines)) < len(lines):
            raise _Unsupported("it has a label twice")
        return {label: index for index, label in enumerate(lines)}
    try:
        indices = ast.literal_eval(text)
    except (ValueError, RecursionError):
        raise _Unsupported("it is Python code, and not a plain dict") from None
    if not isinstance(indices, dict) or set(indices.values()) != set(range(len(set(indices.values())))):
        raise ValueError("its indices do not run from 0 without a gap")
    return indices


def _text(path: str) -> str:
    content = read_small_file(path, LARGEST_VOCABULARY)
    if content is not None and path.endswith(".gz"):
        import gzip

        with gzip.open(path) as file:
            content = file.read(LARGEST_VOCABULARY + 1)
    if content is None or len(content) > LARGEST_VOCABULARY:
        raise _Unsupported(f"it is not readable, or larger than {LARGEST_VOCABULARY >> 20} MB")
    return content.decode()
