"""NumPy arrays of which only the shape and type are followed: those read from files, and all but plain vectors.

A model gives `NotImplemented` for whatever NumPy might refuse or treat specially.
"""

from __future__ import annotations

import re
from typing import Any

from netlint.model.values import Unknown, doubt_of
from netlint.source.interpreter.machine import Machine, Model
from netlint.source.interpreter.objects import Array
from netlint.source.library.dynamic import find_file
from netlint.system.files import read_small_file, read_start

MAX_TEXT_BYTES = 1_000_000
_BYTES_PER_STEP = 20
_MAX_RANK = 32
_NPY_HEADER_BYTES = 1024
_NPY_HEADER = re.compile(
    rb"\x93NUMPY(?:\x01\x00..|[\x02\x03]\x00....)\{'descr': '[<|](\w+)', 'fortran_order': \w+, 'shape': \(([\d, ]*)\)",
    re.DOTALL,
)
_TYPE_BY_CODE = {
    "b1": "bool",
    **{f"f{size}": f"float{8 * size}" for size in (2, 4, 8)},
    **{f"{kind[0]}{size}": f"{kind}{8 * size}" for kind in ("int", "uint") for size in (1, 2, 4, 8)},
}
_TYPE_BY_NAME = {"int": "int64", "float": "float64", **{name: name for name in _TYPE_BY_CODE.values()}}


def _type_name(dtype: Any) -> str | None:
    if isinstance(dtype, Unknown):
        module, _, dtype = (dtype.path or "").rpartition(".")
        if module not in ("numpy", "builtins"):
            return None
    return _TYPE_BY_NAME.get(dtype) if isinstance(dtype, str) else None


def _typed(shape: tuple[int, ...] | None, dtype: Any) -> Any:
    name = _type_name(dtype)
    return NotImplemented if shape is None or (dtype is not None and not name) else Array(None, shape, name)


def _shape_of(vm: Machine, value: Any) -> tuple[int, ...] | None:
    sizes: list[int] = []
    level = [value]
    while level and all(isinstance(row, (list, tuple)) and not doubt_of(row) for row in level):
        if len(sizes) == _MAX_RANK or any(len(row) != len(level[0]) for row in level):
            return None
        sizes.append(len(level[0]))
        vm.allow_items(len(level) * sizes[-1])
        level = [item for row in level for item in row]
        vm.spend(len(level) // 2)
    ends = {item.shape if isinstance(item, Array) else () if isinstance(item, (int, float)) else None for item in level}
    inner, *others = ends or {()}
    return None if others or inner is None else (*sizes, *inner)


def converted(vm: Machine, values: Any, /, dtype: Any = None) -> Any:
    return _typed(_shape_of(vm, values), values.dtype if dtype is None and isinstance(values, Array) else dtype)


def _blank(vm: Machine, shape: Any, dtype: Any = None) -> Any:
    sizes = shape if isinstance(shape, (list, tuple)) else [shape]
    if doubt_of(shape) or len(sizes) > _MAX_RANK or not all(isinstance(size, int) and size >= 0 for size in sizes):
        return NotImplemented
    return _typed(tuple(map(int, sizes)), "float64" if dtype is None else dtype)


def _loadtxt(vm: Machine, fname: Any, dtype: Any = "float64", *, delimiter: Any = None, ndmin: Any = 0) -> Any:
    plain = (delimiter is None or delimiter in (",", ";", "\t", " ")) and type(ndmin) is int and 0 <= ndmin <= 2
    path = find_file(vm, fname) if plain and isinstance(fname, str) else None
    if not path or not (content := read_small_file(path, MAX_TEXT_BYTES)):
        return NotImplemented
    vm.spend(len(content) // _BYTES_PER_STEP + content.count(b"\n"))
    lines = (line.partition(b"#")[0] for line in content.splitlines())
    try:
        widths = [len([*map(float, line.split(delimiter and delimiter.encode()))]) for line in lines if line.strip()]
    except ValueError:
        return NotImplemented
    if len(set(widths)) != 1:
        return NotImplemented
    table = (len(widths), widths[0])
    squeezed = tuple(size for size in table if size != 1)
    return _typed((squeezed, squeezed or (1,), table)[ndmin], dtype)


def _load(vm: Machine, file: Any) -> Any:
    path = find_file(vm, file) if isinstance(file, str) else None
    if not path or not (header := _NPY_HEADER.match(read_start(path, _NPY_HEADER_BYTES))):
        return NotImplemented
    return _typed(tuple(map(int, re.findall(rb"\d+", header[2]))), _TYPE_BY_CODE.get(header[1].decode(), "other"))


MODELS: dict[str, Model] = {
    **dict.fromkeys(("array", "asarray", "copy"), converted),
    **dict.fromkeys(("zeros", "ones"), _blank),
    "loadtxt": _loadtxt,
    "load": _load,
}
