"""Reads the names, shapes and dtypes in a PyTorch or safetensors file. The tensors' data is never touched."""

from __future__ import annotations

import io
import json
import os
import stat
import zipfile
import zlib
from typing import IO, Any

from netlint.checkpoint.index import CheckpointAbsent, CheckpointUnsupported, read_checkpoint
from netlint.checkpoint.pickles import MOST_BYTES, Damaged, Global, Made, Persistent, Reader
from netlint.checkpoint.saved import Checkpoint, SavedVariable, TorchFile
from netlint.model.findings import InputError

SUFFIX = ".pt"
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C
_ORDERED_DICT = Global("collections.OrderedDict")
_STORAGES = {"Float": "float32", "Double": "float64", "Half": "float16", "BFloat16": "bfloat16", "Long": "int64"}
_STORAGES |= {"Int": "int32", "Short": "int16", "Char": "int8", "Byte": "uint8", "Bool": "bool"}
_STORAGES |= {"ComplexFloat": "complex64", "ComplexDouble": "complex128"}
_SAFETENSORS = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint"}
_ALLOWED = ("torch._utils._rebuild", "torch._tensor._rebuild", "torch.Size", "torch.device", "torch.nn.parameter.")
_ALLOWED_WHOLE = {_ORDERED_DICT.path, "collections.Counter", "_codecs.encode", "torch.Tensor"}
_ALLOWED_WHOLE |= {
    f"{module}.{name}" for module in ("builtins", "__builtin__") for name in ("set", "bytearray", "complex")
}


def read_any(path: str) -> Checkpoint:
    """A checkpoint of either backend."""
    is_tensorflow = os.path.lexists(path + ".index") or not any(map(_looks_like_torch, (path, path + SUFFIX)))
    return read_checkpoint(path) if is_tensorflow else read_state_dict(path)


def _looks_like_torch(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    return path.endswith((SUFFIX, ".pth", ".safetensors", ".bin")) or zipfile.is_zipfile(path)


def read_state_dict(written: str) -> Checkpoint:
    """`.pt` may be left out. Raises `InputError`, with the file and the cause."""
    path = written + SUFFIX if os.path.lexists(written + SUFFIX) else written
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise CheckpointAbsent(f"{path}: is no file; name one checkpoint")
        with open(path, "rb") as file:
            if path.endswith(".safetensors"):
                return Checkpoint(path, _safetensors(file), torch=TorchFile())
            return _pickled(file, path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        if os.path.exists(written.removesuffix(".index") + ".index"):
            raise _of_tensorflow(written) from None
        raise CheckpointAbsent(f"{written}: no such checkpoint") from None
    except Damaged as error:
        raise (
            _of_tensorflow(path)
            if path.endswith(".index")
            else InputError(f"{path}: is damaged, or no PyTorch checkpoint: {error}")
        ) from None
    except OSError as error:
        kind = CheckpointAbsent if isinstance(error, PermissionError) else InputError
        raise kind(f"{path}: cannot be read: {error.strerror or error}") from None


def _of_tensorflow(path: str) -> InputError:
    return CheckpointUnsupported(f"{path}: is a TensorFlow checkpoint, which the PyTorch backend cannot load")


def _pickled(file: IO[bytes], path: str) -> Checkpoint:
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    top, named = _zipped(file) if is_zip else _legacy(file)
    entries = _mapping(top)
    if entries is None:
        raise CheckpointUnsupported(f"{path}: holds a whole object, not a state dict, which RETURNN cannot load")
    sections = {key: _variables(inner) for key, value in entries.items() if (inner := _mapping(value)) is not None}
    foreign = [x for x in named if not (x in _ALLOWED_WHOLE or x.startswith(_ALLOWED) or _is_storage_or_dtype(x))]
    model = entries.get("model", top)
    metadata = _mapping((_mapping(getattr(model, "state", None)) or {}).get("_metadata")) or {}
    versioned = frozenset(name for name, facts in metadata.items() if (_mapping(facts) or {}).get("version") == 2)
    epoch = entries.get("epoch")
    facts = TorchFile(
        sections,
        _variables(entries),
        epoch if isinstance(epoch, int) else None,
        tuple(dict.fromkeys(foreign)),
        versioned,
    )
    return Checkpoint(path, sections.get("model", facts.top), torch=facts)


def _is_storage_or_dtype(path: str) -> bool:
    module, _, name = path.rpartition(".")
    return module in ("torch", "torch.storage", "torch.cuda") and (name.endswith("Storage") or name.islower())


def _zipped(file: IO[bytes]) -> tuple[Any, list[str]]:
    try:
        with zipfile.ZipFile(file) as archive:
            name = next((name for name in archive.namelist() if name.partition("/")[2] == "data.pkl"), None)
            if name is None:
                raise Damaged("it has no data.pkl")
            with archive.open(name) as member:
                reader = Reader(io.BytesIO(member.read(MOST_BYTES)))
    except (
        zipfile.BadZipFile,
        EOFError,
        NotImplementedError,
        RuntimeError,
        ValueError,
        OverflowError,
        OSError,
        zlib.error,
    ):
        raise Damaged("its zip archive is cut short or broken") from None
    return reader.next(), reader.globals


def _legacy(file: IO[bytes]) -> tuple[Any, list[str]]:
    """Five pickles, and then each storage after its length."""
    reader = Reader(file)
    if not isinstance(magic := reader.next(), int) or magic != _LEGACY_MAGIC:
        raise Damaged("it does not start as one does")
    _, _, top, keys = (reader.next() for _ in range(4))
    entries = _mapping(top) or {}
    tensors = [*entries.values(), *(x for value in entries.values() for x in (_mapping(value) or {}).values())]
    needed = dict(filter(None, map(_storage_bytes, tensors)))
    if os.fstat(file.fileno()).st_size - file.tell() < sum(needed.values()) + 8 * len(
        keys if isinstance(keys, list) else ()
    ):
        raise Damaged("it is cut short")
    return top, reader.globals


def _mapping(value: Any) -> dict[str, Any] | None:
    if isinstance(value, Made) and isinstance(value.maker, Global) and value.maker.path.endswith(("Dict", ".dict")):
        return value.items
    return value if isinstance(value, dict) else None


def _rebuilding(value: Any) -> tuple[Any, ...] | None:
    """The arguments that rebuild a tensor, from within a parameter or a subclass."""
    for _ in range(3):
        if not (
            isinstance(value, Made) and isinstance(value.maker, Global) and isinstance(value.args, tuple) and value.args
        ):
            break
        if "_rebuild_parameter" in value.maker.path:
            value = value.args[0]
        elif "_rebuild_from_type" in value.maker.path and len(value.args) > 2:
            value = Made(value.args[0], value.args[2])
        else:
            return value.args if "._rebuild_" in value.maker.path else None
    return None


def _storage_of(args: tuple[Any, ...]) -> tuple[Any, ...]:
    key = args[0].key if isinstance(args[0], Persistent) else None
    return key if isinstance(key, tuple) and len(key) >= 5 and isinstance(key[1], Global) else ()


def _dtype(args: tuple[Any, ...]) -> str | None:
    storage = _storage_of(args)
    return _STORAGES.get(storage[1].path.rpartition(".")[2].removesuffix("Storage")) if storage else None


def _storage_bytes(value: Any) -> tuple[str, int] | None:
    args = _rebuilding(value)
    storage = _storage_of(args) if args else ()
    if not (args and storage and isinstance(storage[2], str) and isinstance(storage[4], int)):
        return None
    bits = "".join(filter(str.isdigit, _dtype(args) or ""))
    return storage[2], storage[4] * int(bits or 8) // 8


def _variables(entries: dict[str, Any]) -> dict[str, SavedVariable]:
    found = {}
    for name, value in entries.items():
        if args := _rebuilding(value):
            is_plain = len(args) > 2 and isinstance(args[0], Persistent)
            found[name] = SavedVariable(_shape(args[2]) if is_plain else None, _dtype(args))
    return found


def _shape(sizes: Any) -> tuple[int, ...]:
    if (
        not isinstance(sizes, (tuple, list))
        or len(sizes) > 64
        or not all(type(n) is int and 0 <= n < 1 << 63 for n in sizes)
    ):
        raise Damaged("a tensor's shape is not a list of sizes")
    return tuple(sizes)


def _safetensors(file: IO[bytes]) -> dict[str, SavedVariable]:
    length = int.from_bytes(file.read(8), "little")
    room = os.fstat(file.fileno()).st_size - 8 - length
    if room < 0 or length > MOST_BYTES:
        raise Damaged("it is cut short, or has no header")
    try:
        entries = {name: entry for name, entry in json.loads(file.read(length)).items() if name != "__metadata__"}
        if any(entry["data_offsets"][1] > room for entry in entries.values()):
            raise Damaged("it is cut short")
        return {
            name: SavedVariable(_shape(entry["shape"]), _spelt_out(entry["dtype"])) for name, entry in entries.items()
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Damaged("its header cannot be read") from None


def _spelt_out(dtype: str) -> str:
    kind = dtype.rstrip("0123456789")
    return _SAFETENSORS.get(kind, kind.lower()) + dtype.removeprefix(kind)
