"""Reads the names, shapes and dtypes of a TensorFlow checkpoint from its `.index` file alone."""

from __future__ import annotations

import os
import re
import stat

from netlint.checkpoint.saved import Checkpoint, SavedVariable
from netlint.checkpoint.table import MAGIC, Compressed, Corrupt, read_fields, read_table
from netlint.model.findings import InputError

MAX_INDEX_SIZE = 8 << 20
"""Room for over 100,000 variables."""
MAX_NAMES_SIZE = 64 << 20

_DTYPES = {
    1: "float32", 2: "float64", 3: "int32", 4: "uint8", 5: "int16", 6: "int8", 7: "string", 8: "complex64",
    9: "int64", 10: "bool", 11: "qint8", 12: "quint8", 13: "qint32", 14: "bfloat16", 15: "qint16", 16: "quint16",
    17: "uint16", 18: "complex128", 19: "float16", 20: "resource", 21: "variant", 22: "uint32", 23: "uint64",
}  # fmt: skip
_ZIP_START = b"PK\x03\x04"
_TORCH_PICKLE_MAGIC = bytes.fromhex("6cfc9c46f9206aa85019")
_FORMAT_READ = "netlint reads TensorFlow checkpoints that have an .index file"


class CheckpointAbsent(InputError):
    """This machine has no such checkpoint, or this user may not see it."""


class CheckpointUnsupported(InputError):
    """A saved model that may be sound, in a format that netlint does not read."""


def checkpoint_prefix(path: str) -> str:
    """The prefix of the checkpoint that `path` names: by that prefix, or by its index, meta or data file."""
    return re.sub(r"\.(index|meta|data-\d{5,}-of-\d{5,})\Z", "", path)


def read_checkpoint(path: str | os.PathLike[str]) -> Checkpoint:
    """The checkpoint that `path` names. Raises `InputError`, with the file and the cause, if it cannot be read."""
    path = os.fspath(path)
    prefix = path if os.path.lexists(path + ".index") else checkpoint_prefix(path)
    index = prefix + ".index"
    try:
        status = os.stat(index)
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{index}: is {_kind_of_file(status.st_mode)}, not a checkpoint index")
        if status.st_size > MAX_INDEX_SIZE:
            raise InputError(f"{index}: is larger than the limit of {MAX_INDEX_SIZE >> 20} MB for a checkpoint index")
        with open(index, "rb") as file:
            data = file.read(MAX_INDEX_SIZE)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise _why_no_index(path, prefix) from None
    except OSError as error:
        raise _unreadable(index, error) from None
    return parse_index(data, prefix)


def parse_index(data: bytes, prefix: str) -> Checkpoint:
    """The checkpoint whose index holds `data`."""
    index = prefix + ".index"
    if not data:
        raise InputError(f"{index}: the checkpoint index is empty")
    if not data.endswith(MAGIC):
        if data.startswith(b"version https://git-lfs"):
            raise CheckpointUnsupported(f"{index}: is a Git LFS pointer; `git lfs pull` fetches the index itself")
        raise InputError(f"{index}: is truncated, or not a checkpoint index: it does not end as one does")
    try:
        return _parse_table(data, prefix)
    except Corrupt as error:
        raise InputError(f"{index}: the checkpoint index is corrupt: {error}") from None
    except Compressed:
        raise CheckpointUnsupported(
            f"{index}: is compressed, as TensorFlow 1.1 and older wrote it; load it and save it again"
        ) from None


def _parse_table(data: bytes, prefix: str) -> Checkpoint:
    entries = read_table(data)
    key, header = next(entries, (None, b""))
    if key != b"":
        raise Corrupt("it has no header")
    shards = dict(read_fields(header)).get(1, 0)
    if isinstance(shards, bytes):
        raise _v1_checkpoint(prefix + ".index")
    variables, names_size = {}, 0
    for key, entry in entries:
        names_size += len(key)
        if names_size > MAX_NAMES_SIZE:
            raise Corrupt(f"its names take more than the limit of {MAX_NAMES_SIZE >> 20} MB")
        if key[0] == 0:  # one slice of a partitioned variable, whose whole shape has an entry of its own
            continue
        try:
            variables[key.decode()] = _parse_variable(entry)
        except UnicodeDecodeError:
            raise Corrupt("a name is not UTF-8") from None
    return Checkpoint(prefix, variables, shards)


def _parse_variable(entry: bytes) -> SavedVariable:
    dtype, slices = 0, 0
    shape: list[int] = []
    for number, value in read_fields(entry):
        if number == 1 and isinstance(value, int):
            dtype = value
        elif number == 2 and isinstance(value, bytes):
            shape += [_parse_size(field, axis) for field, axis in read_fields(value)]
        elif number == 7:
            slices += 1
        elif number in (1, 2):
            raise Corrupt("a variable's dtype or shape is of the wrong kind")
    if not dtype:
        raise Corrupt("a variable has no dtype")
    return SavedVariable(tuple(shape), _DTYPES.get(dtype, f"dtype {dtype}"), slices)


def _parse_size(field: int, axis: int | bytes) -> int:
    size = dict(read_fields(axis)).get(1, 0) if field == 2 and isinstance(axis, bytes) else None
    if not isinstance(size, int) or size >= 1 << 63:
        raise Corrupt("a variable's shape is not a list of sizes")
    return size


def _why_no_index(path: str, prefix: str) -> InputError:
    """Says what `path` is instead."""
    if os.path.islink(prefix + ".index"):
        return CheckpointAbsent(f"{prefix}.index: is a link to a file that does not exist")
    if os.path.isdir(path):
        inside = sorted(name for name in _listing(path) if name.endswith(".index"))
        example = f", such as {os.path.join(path, inside[-1].removesuffix('.index'))}" if inside else ""
        return CheckpointAbsent(f"{path}: is a directory; name one checkpoint{example}")
    if path != prefix and os.path.exists(path):
        return InputError(f"{path}: its index, {prefix}.index, is missing")
    folder, name = os.path.split(prefix)
    v1_shards = [x for x in _listing(folder) if re.fullmatch(re.escape(name) + r"-\d{5}-of-\d{5}", x)]
    for other in (prefix, prefix + ".pt", *(os.path.join(folder, x) for x in sorted(v1_shards))):
        if os.path.exists(other):
            return _identify(other)
    return CheckpointAbsent(f"{path}: no such checkpoint ({prefix}.index does not exist)")


def _identify(path: str) -> InputError:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return InputError(f"{path}: is {_kind_of_file(status.st_mode)}, not a checkpoint")
        with open(path, "rb") as file:
            start = file.read(256)
            file.seek(max(status.st_size - len(MAGIC), 0))
            end = file.read(len(MAGIC))
    except OSError as error:
        return _unreadable(path, error)
    if end == MAGIC:
        return _v1_checkpoint(path)
    if (start.startswith(_ZIP_START) and b"data.pkl" in start) or _TORCH_PICKLE_MAGIC in start[:32]:
        return CheckpointUnsupported(f"{path}: is a PyTorch checkpoint; {_FORMAT_READ}")
    if start.startswith(b"\x89HDF"):
        return CheckpointUnsupported(f"{path}: is an HDF5 file, as Theano or Keras save; {_FORMAT_READ}")
    return InputError(f"{path}: is not a TensorFlow checkpoint, and {path}.index does not exist")


def _v1_checkpoint(path: str) -> InputError:
    return CheckpointUnsupported(
        f"{path}: is a TensorFlow V1 checkpoint; {_FORMAT_READ}, which RETURNN writes if it loads and saves this one"
    )


def _unreadable(path: str, error: OSError) -> InputError:
    kind = CheckpointAbsent if isinstance(error, PermissionError) else InputError
    return kind(f"{path}: cannot be read: {error.strerror or error}")


def _kind_of_file(mode: int) -> str:
    return "a directory" if stat.S_ISDIR(mode) else "a named pipe" if stat.S_ISFIFO(mode) else "a device or socket"


def _listing(folder: str) -> list[str]:
    try:
        return os.listdir(folder or ".")
    except (OSError, ValueError):
        return []
