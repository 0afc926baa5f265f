"""NumPy. An array's shape and type are followed; so are its items, while they are few and Python has their like."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from netlint.model.callables import HostObject
from netlint.model.values import NumpyInt, Unknown, doubt_of
from netlint.source.interpreter import containers, files, operators
from netlint.source.interpreter.flow import new_tuple
from netlint.source.interpreter.machine import Machine, Model, if_it_fits
from netlint.source.interpreter.objects import Array, NumpyFloat
from netlint.source.interpreter.unknowns import ABSENT, Alias, Method, Opaque, bare, or_unknown
from netlint.source.library import methods
from netlint.system.files import read_small_file, read_start

_MOST_ITEMS = 10_000
_MOST_AXES = 32
_MOST_TEXT_BYTES = 1_000_000
_TEXT_BYTES_PER_STEP = 20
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
_TYPE_BY_NAME = {
    **{name: name for name in _TYPE_BY_CODE.values()},
    **dict.fromkeys(("int", "int_", "intp"), "int64"),
    **dict.fromkeys(("float", "float_", "double"), "float64"),
}
_FOLLOWED: dict[str | None, type] = {"bool": bool, "int32": NumpyInt, "int64": NumpyInt, "float64": NumpyFloat}
_SPECIAL = "NumPy treats this arithmetic specially"
_UNFOLLOWED = "it needs the items of a NumPy array"


def _type_name(dtype: Any) -> str:
    module, _, name = (dtype.path or "").rpartition(".") if isinstance(dtype, Unknown) else ("numpy", "", dtype)
    if module not in ("numpy", "builtins") or not isinstance(name, str) or name not in _TYPE_BY_NAME:
        raise Opaque("netlint does not model this NumPy type")
    return _TYPE_BY_NAME[name]


def _new(vm: Machine, shape: tuple[int, ...], items: Sequence[Any] | None, dtype: Any = None) -> Array:
    """Without a `dtype`, the items decide."""
    if items is not None and not all(isinstance(item, (int, float)) for item in items):
        items = None
    if dtype is None and items is not None:
        is_float = not items or any(isinstance(item, float) for item in items)
        dtype = "float64" if is_float else "bool" if all(type(item) is bool for item in items) else "int64"
    name = None if dtype is None else _type_name(dtype)
    if items is None or name not in _FOLLOWED or len(items) > _MOST_ITEMS:
        return vm.fresh(Array(shape, name, Unknown(_UNFOLLOWED)))
    vm.spend(len(items))
    if "int" in str(name) and not all(abs(item) < 2 ** (int(str(name)[3:]) - 1) for item in items):
        raise Opaque(_SPECIAL)
    return vm.fresh(Array(shape, name, tuple(_compute(_FOLLOWED[name], item) for item in items)))


def _known(array: Array) -> tuple[Any, ...] | None:
    items = array.items
    return items if isinstance(items, tuple) and not any(isinstance(item, Unknown) for item in items) else None


def _shape(array: Array) -> tuple[int, ...]:
    if array.shape is None:
        raise Opaque(bare(array))
    return array.shape


def _array(vm: Machine, value: Any, dtype: Any = None) -> Array:
    sizes: list[int] = []
    level = [value]
    while level and all(isinstance(row, (list, tuple, range)) and not doubt_of(row) for row in level):
        rows = [containers.values_of(vm, row) for row in level]
        if len(sizes) == _MOST_AXES or any(len(row) != len(rows[0]) for row in rows):
            raise Opaque(_SPECIAL)
        sizes.append(len(rows[0]))
        level = [item for row in rows for item in row]
    if odd := [item for item in level if not isinstance(item, (int, float, Array))]:
        raise Opaque(bare(doubt_of(odd[0]) or Unknown("it uses NumPy on more than numbers")))
    inner, *others = {_shape(item) if isinstance(item, Array) else () for item in level} or {()}
    if others:
        raise Opaque(_SPECIAL)
    vm.allow_items(len(level) * min(math.prod(inner), _MOST_ITEMS))
    items = [x for item in level for x in ((_known(item) or [None]) if isinstance(item, Array) else [item])]
    return _new(vm, (*sizes, *inner), items, getattr(value, "dtype", None) if dtype is None else dtype)


def _as_array(vm: Machine, value: Any, dtype: Any = None) -> Array:
    is_same = isinstance(value, Array) and (dtype is None or _type_name(dtype) == value.dtype)
    return value if is_same else _array(vm, value, dtype)


def _vector(vm: Machine, value: Any) -> tuple[Any, ...]:
    array = _as_array(vm, value)
    if (items := _known(array)) is None or len(_shape(array)) > 1:
        raise Opaque(_UNFOLLOWED)
    return items


def _unwrapped(vm: Machine, array: Array) -> Any:
    return _vector(vm, array)[0] if array.shape == () else array


def _compute(function: Callable[..., Any], *numbers: Any) -> Any:
    try:
        return function(*numbers)
    except (ArithmeticError, ValueError, TypeError):
        raise Opaque(_SPECIAL) from None


def _each(function: Callable[..., Any], arity: int = 1, keeps_type: bool = False) -> Model:
    """A function of each item, or of each pair of items."""

    def model(vm: Machine, /, *operands: Any) -> Any:
        if len(operands) != arity:
            return NotImplemented  # a further one would take the result
        arrays = [_as_array(vm, operand) for operand in operands]
        shape, columns = max(map(_shape, arrays), key=len), [_known(array) for array in arrays]
        if any(array.shape not in (shape, ()) for array in arrays) or all(array.dtype == "bool" for array in arrays):
            raise Opaque(_SPECIAL)
        if not all(columns):
            return _unwrapped(vm, _new(vm, shape, None))
        rows = zip(*(column * (math.prod(shape) // len(column)) for column in columns if column), strict=True)
        dtype = "float64" if keeps_type and any(array.dtype == "float64" for array in arrays) else None
        return _unwrapped(vm, _new(vm, shape, [_compute(function, *row) for row in rows], dtype))

    return model


def _arithmetic(symbol: str, vm: Machine, left: Any, right: Any, /) -> Any:
    if symbol == "@":
        raise Opaque(_SPECIAL)
    return _each(partial(operators.apply, vm, symbol), 2)(vm, left, right)


def _in_place(symbol: str, vm: Machine, array: Array, other: Any) -> Array:
    result = or_unknown(_arithmetic, symbol, vm, array, other)
    vm.doubt(array, Unknown("it is changed in place"))
    if isinstance(result, Array) and (result.shape, result.dtype) == (array.shape, array.dtype):
        vm.journal.set_field(array, "items", result.items)
    return array


def _accumulate(symbol: str, vm: Machine, values: Any, /) -> Array:
    items = list(itertools.accumulate(_vector(vm, values), partial(operators.binary, vm, symbol)))
    return _new(vm, (len(items),), [+item if type(item) is bool else item for item in items])


def _reduce(symbol: str, vm: Machine, values: Any, /, *, dtype: Any = None) -> Any:
    items = _vector(vm, _array(vm, _vector(vm, values), dtype))
    return _vector(vm, _accumulate(symbol, vm, items) if items else _array(vm, 1.0 * (symbol == "*"), dtype))[-1]


def _summary(function: Callable[[tuple[Any, ...]], Any]) -> Model:
    return lambda vm, values, /: _unwrapped(vm, _new(vm, (), [_compute(function, _vector(vm, values))]))


def _linspace(vm: Machine, start: Any, stop: Any, num: Any = 50, endpoint: Any = True, *, dtype: Any = None) -> Any:
    if not isinstance(num, int) or num < 0 or not isinstance(endpoint, bool):
        return NotImplemented
    vm.allow_items(4 * num)
    first, last = _vector(vm, _array(vm, [start, stop], "float64"))
    step = (last - first) / max(num - endpoint, 1)
    items = [last if endpoint and index == num - 1 > 0 else index * step + first for index in range(num)]
    is_whole = dtype is not None and "int" in _type_name(dtype)
    return _new(vm, (int(num),), [_compute(math.floor, item) for item in items] if is_whole else items, dtype)


def _logspace(vm: Machine, start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0) -> Any:
    return _arithmetic("**", vm, base, _linspace(vm, start, stop, num, endpoint))


def _arange(vm: Machine, /, *bounds: Any, dtype: Any = None) -> Any:
    start, stop, step = _vector(vm, ((0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1, 1, 1))[:3])
    if len(bounds) not in (1, 2, 3) or (dtype is not None and isinstance(step, float) and "int" in _type_name(dtype)):
        return NotImplemented
    count = max(_compute(lambda: math.ceil((stop - start) / step)), 0)
    vm.allow_items(4 * count)
    items = [start + index * (start + step - start) for index in range(count)]
    return _new(vm, (count,), items, ("int64" if isinstance(step, int) else "float64") if dtype is None else dtype)


def _full(vm: Machine, shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    sizes, fill = _vector(vm, shape), _array(vm, fill_value, dtype)
    if len(sizes) > _MOST_AXES or fill.shape != () or not all(isinstance(size, int) and size >= 0 for size in sizes):
        return NotImplemented
    items = _known(fill) if math.prod(sizes) <= _MOST_ITEMS else None
    return _new(vm, tuple(map(int, sizes)), items and items * math.prod(sizes), fill.dtype)


def _loadtxt(vm: Machine, fname: Any, dtype: Any = "float64", *, delimiter: Any = None, ndmin: Any = 0) -> Any:
    plain = (delimiter is None or delimiter in (",", ";", "\t", " ")) and type(ndmin) is int and 0 <= ndmin <= 2
    path = files.find(vm, fname) if plain and isinstance(fname, str) else None
    if not path or not (content := read_small_file(path, _MOST_TEXT_BYTES)):
        return NotImplemented
    vm.spend(len(content) // _TEXT_BYTES_PER_STEP + content.count(b"\n"))
    lines = (line.partition(b"#")[0] for line in content.splitlines())
    try:
        widths = [len([*map(float, line.split(delimiter and delimiter.encode()))]) for line in lines if line.strip()]
    except ValueError:
        return NotImplemented
    if len(set(widths)) != 1:
        return NotImplemented
    table = (len(widths), widths[0])
    squeezed = tuple(size for size in table if size != 1)
    return _new(vm, (squeezed, squeezed or (1,), table)[ndmin], None, dtype)


def _load(vm: Machine, file: Any) -> Any:
    path = files.find(vm, file) if isinstance(file, str) else None
    if not path or not (header := _NPY_HEADER.match(read_start(path, _NPY_HEADER_BYTES))):
        return NotImplemented
    return _new(vm, tuple(map(int, re.findall(rb"\d+", header[2]))), None, _TYPE_BY_CODE.get(header[1].decode(), ""))


def _item(vm: Machine, array: Array, key: Any) -> Any:
    if not isinstance(key, (int, slice)) or isinstance(key, bool) or _known(array) is None or len(_shape(array)) != 1:
        return Alias(array, [array])
    part = containers.get_item(vm, _vector(vm, array), key)
    if not isinstance(part, tuple):
        return part if isinstance(key, int) else Alias(array, [array])
    view = _new(vm, (len(part),), part, array.dtype)
    view.sharing = array.sharing
    view.sharing.append(view)
    return view


def _set_item(vm: Machine, array: Array, key: Any, value: Any) -> None:
    old, is_alone = _known(array), len(array.sharing) == 1
    vm.doubt(array, Unknown("it is changed in place"))
    if old and is_alone and len(array.shape or ()) == 1 and isinstance(key, int) and isinstance(value, (int, float)):
        items = list(old)
        vm.native(items.__setitem__, key, value)
        vm.journal.set_field(array, "items", _new(vm, (len(items),), items, array.dtype).items)


def _sort(vm: Machine, array: Array) -> None:
    old, is_alone = or_unknown(_vector, vm, array), len(array.sharing) == 1
    vm.doubt(array, Unknown("it is changed in place"))
    if is_alone and isinstance(old, tuple):
        vm.journal.set_field(array, "items", tuple(sorted(old)))


def _view(vm: Machine, array: Array, shape: tuple[int, ...], *, in_order: bool) -> Array:
    view = _new(vm, shape, _known(array) if in_order else None, array.dtype)
    view.sharing = array.sharing
    view.sharing.append(view)
    return view


def _reshape(vm: Machine, a: Any, /, *shape: Any) -> Any:
    array, sizes = _as_array(vm, a), _vector(vm, shape[0] if len(shape) == 1 else shape)
    total, given = math.prod(_shape(array)), math.prod(size for size in sizes if size != -1)
    if not all(isinstance(size, int) and size >= -1 for size in sizes) or sizes.count(-1) > 1 or not given:
        return NotImplemented
    if total % given or (-1 not in sizes and total != given):
        raise vm.fail("ValueError", f"cannot reshape array of size {total} into shape {tuple(map(int, sizes))}")
    return _view(vm, array, tuple(total // given if size == -1 else int(size) for size in sizes), in_order=True)


def _clip(vm: Machine, a: Any, a_min: Any, a_max: Any) -> Any:
    low = a if a_min is None else _MODELS["maximum"](vm, a, a_min)
    return low if a_max is None else _MODELS["minimum"](vm, low, a_max)


def _interpolate(vm: Machine, x: Any, xp: Any, fp: Any) -> Any:
    points = list(zip(_vector(vm, xp), _vector(vm, fp), strict=False))
    if not points or len(points) != len(_vector(vm, fp)) or any(a[0] >= b[0] for a, b in itertools.pairwise(points)):
        return NotImplemented

    def at(place: float) -> float:
        for (x0, y0), (x1, y1) in itertools.pairwise(points):
            if x0 <= place < x1:
                return float((y1 - y0) / (x1 - x0) * (place - x0) + y0)
        return float(points[0 if place < points[0][0] else -1][1])

    return _each(at)(vm, x)


def _to_python(vm: Machine, value: Any) -> Any:
    items = [{NumpyInt: int, NumpyFloat: float}.get(type(item), bool)(item) for item in _vector(vm, value)]
    return vm.new_list(items) if getattr(value, "shape", ()) else items[0]


def _concatenate(vm: Machine, parts: Any, /) -> Array:
    arrays = [_as_array(vm, part) for part in containers.values_of(vm, parts)]
    rests, types = {_shape(array)[1:] for array in arrays}, {array.dtype for array in arrays}
    if len(rests) == len(types) == 1 and () not in rests:
        return _new(vm, (sum(_shape(array)[0] for array in arrays), *rests.pop()), None, types.pop())
    return _array(vm, [item for array in arrays for item in _vector(vm, array)])


def member(vm: Machine, owner: Any, name: str) -> Any:
    if not isinstance(owner, Array):
        return (
            Method(_METHODS[name], owner) if name in ("item", "tolist", "astype") else methods.member(vm, owner, name)
        )
    if owner.shape is not None and name in ("shape", "size", "ndim"):
        return {"shape": new_tuple(owner.shape), "size": math.prod(owner.shape), "ndim": len(owner.shape)}[name]
    if owner.shape is not None and name == "T":
        return _view(vm, owner, owner.shape[::-1], in_order=len(owner.shape) < 2)
    return Method(_METHODS[name], owner) if name in _METHODS and name != "item" else ABSENT


def _on_numbers(model: Model, vm: Machine, /, *args: Any, **kwargs: Any) -> Any:
    """Leaves host objects, such as abstract tensors, to the handler of external calls."""
    return NotImplemented if any(isinstance(a, HostObject) for a in args) else if_it_fits(model, vm, *args, **kwargs)


def _as_type(vm: Machine, value: Any, /, dtype: Any) -> Any:
    array = _array(vm, value, dtype)
    return array if isinstance(value, Array) else _unwrapped(vm, array)


_SAME_IN_MATH = ("sqrt", "exp", "log", "log2", "log10", "log1p", "expm1", "sin", "cos", "tan", "tanh")
_MODELS: dict[str, Model] = {
    **{name: _each(getattr(math, name)) for name in _SAME_IN_MATH},
    **{
        name: partial(lambda name, vm, x, /: _as_type(vm, x, name), name)
        for name in _TYPE_BY_NAME
        if name not in ("int", "float", "bool")
    },
    **dict.fromkeys(("prod", "product"), partial(_reduce, "*")),
    **dict.fromkeys(("round", "around"), _each(round, keeps_type=True)),
    **dict.fromkeys(("abs", "absolute"), _each(abs)),
    **dict.fromkeys(("min", "amin"), _summary(min)),
    **dict.fromkeys(("max", "amax"), _summary(max)),
    "array": lambda vm, object, dtype=None: _array(vm, object, dtype),
    "asarray": lambda vm, a, dtype=None: _as_array(vm, a, dtype),
    "copy": lambda vm, a: _array(vm, a),
    "sum": partial(_reduce, "+"),
    "mean": _summary(lambda items: sum(items) / len(items)),
    "cumsum": partial(_accumulate, "+"),
    "cumprod": partial(_accumulate, "*"),
    # NumPy 2 keeps integers as integers where NumPy 1 gave floats; neither is Python's `int`.
    "ceil": _each(lambda number: float(math.ceil(number))),
    "floor": _each(lambda number: float(math.floor(number))),
    "rint": _each(lambda number: float(round(number))),
    "minimum": _each(min, 2, keeps_type=True),
    "maximum": _each(max, 2, keeps_type=True),
    "square": _each(lambda number: number * number),
    "power": partial(_arithmetic, "**"),
    **{name: partial(_arithmetic, symbol) for name, symbol in (("add", "+"), ("subtract", "-"), ("multiply", "*"))},
    "clip": _clip,
    "interp": _interpolate,
    "reshape": _reshape,
    "sort": lambda vm, a: _array(vm, sorted(_vector(vm, a)), getattr(a, "dtype", None)),
    "argmax": _summary(lambda items: items.index(max(items))),
    "argmin": _summary(lambda items: items.index(min(items))),
    "linspace": _linspace,
    "logspace": _logspace,
    "arange": _arange,
    "full": _full,
    "zeros": lambda vm, shape, dtype=None: _full(vm, shape, 0.0, dtype),
    "ones": lambda vm, shape, dtype=None: _full(vm, shape, 1.0, dtype),
    "concatenate": _concatenate,
    "loadtxt": _loadtxt,
    "load": _load,
}
_METHODS: dict[str, Model] = {
    **{
        name: _MODELS[name]
        for name in ("sum", "prod", "mean", "min", "max", "round", "cumsum", "copy", "reshape", "argmax", "argmin")
    },
    "sort": _sort,
    "__setitem__": _set_item,
    **{f"__{name}__": partial(_arithmetic, symbol) for symbol, name in operators.METHOD_NAMES.items()},
    **{f"__i{name}__": partial(_in_place, symbol) for symbol, name in operators.METHOD_NAMES.items()},
    **{
        f"__r{name}__": partial(lambda symbol, vm, right, left: _arithmetic(symbol, vm, left, right), symbol)
        for symbol, name in operators.METHOD_NAMES.items()
    },
    **dict.fromkeys(("item", "tolist"), _to_python),
    "astype": _as_type,
    "__getitem__": _item,
    "__iter__": _vector,
}
FUNCTIONS: dict[str, Model] = {f"numpy.{name}": partial(_on_numbers, model) for name, model in _MODELS.items()}
VALUES = {"numpy.newaxis": None, **{f"numpy.{name}": getattr(math, name) for name in ("pi", "e", "inf", "nan")}}
