"""`math`, and NumPy on scalars and vectors."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from netlint.model.callables import HostObject
from netlint.model.values import NumpyInt, Unknown
from netlint.source.interpreter import containers, operators
from netlint.source.interpreter.machine import Machine, Model
from netlint.source.interpreter.objects import ABSENT, Array, Method, NumpyFloat, Opaque, bare, new_tuple
from netlint.source.library import arrays, methods

_INTEGER_TYPES = ("int", "int8", "int16", "int32", "int64", "int_", "intp")
_FLOAT_TYPES = ("float", "float64", "float_", "double")
_SAME_IN_NUMPY = ("sqrt", "exp", "log", "log2", "log10", "log1p", "expm1", "sin", "cos", "tan", "tanh")


def _number(value: Any) -> int | float:
    if isinstance(value, (int, float)):
        return value
    raise Opaque(bare(value) if isinstance(value, Unknown) else "it uses NumPy on more than numbers and vectors")


def _vector(vm: Machine, values: Any) -> list[Any]:
    values = values if isinstance(values, (list, tuple, range, Array)) else [values]
    numbers = [_number(value) for value in containers.values_of(vm, values)]
    is_float = not numbers or any(isinstance(number, float) for number in numbers)
    return [_compute(float, number) if is_float else _number(operators.numpy_scalar(number)) for number in numbers]


def _compute(function: Callable[..., Any], *numbers: Any) -> Any:
    try:
        return _number(operators.numpy_scalar(function(*map(_number, numbers))))
    except (ArithmeticError, ValueError, TypeError):
        raise Opaque("NumPy treats this arithmetic specially") from None


def _each(function: Callable[..., Any]) -> Model:
    def model(vm: Machine, value: Any, /, *others: Any) -> Any:
        if isinstance(value, (list, tuple, range, Array)):
            return Array([_compute(function, item, *others) for item in _vector(vm, value)])
        return _compute(function, value, *others)

    return model


def as_type(vm: Machine, value: Any, dtype: Any) -> Any:
    name = (dtype.path or "").rpartition(".")[2] if isinstance(dtype, Unknown) else dtype
    if dtype is not None and name not in (*_INTEGER_TYPES, *_FLOAT_TYPES):
        raise Opaque("netlint does not model this NumPy type")
    return _each(int if name in _INTEGER_TYPES else float if name else lambda number: number)(vm, value)


def _reduce(symbol: str, start: int, vm: Machine, values: Any, /, dtype: Any = None) -> Any:
    numbers = _vector(vm, values)
    result: Any = NumpyInt(start) if numbers else NumpyFloat(start)
    for number in numbers:
        result = operators.binary(vm, symbol, result, number)
    return as_type(vm, result, dtype)


def _accumulate(symbol: str, vm: Machine, values: Any, /) -> Any:
    items = _vector(vm, values)
    for index in range(1, len(items)):
        items[index] = _number(operators.binary(vm, symbol, items[index - 1], items[index]))
    return Array(items)


def _summary(function: Callable[[list[Any]], Any]) -> Model:
    return lambda vm, values, /: _compute(partial(function, _vector(vm, values)))


def _linspace(vm: Machine, start: Any, stop: Any, num: Any = 50, endpoint: Any = True, dtype: Any = None) -> Any:
    if not isinstance(num, int) or num < 0 or not isinstance(endpoint, bool):
        return NotImplemented
    vm.allow_items(4 * num)
    first, last = _compute(float, start), _compute(float, stop)
    step = (last - first) / max(num - endpoint, 1)
    items = [last if endpoint and index == num - 1 > 0 else index * step + first for index in range(num)]
    return as_type(vm, items, dtype)


def _logspace(vm: Machine, start: Any, stop: Any, num: Any = 50, endpoint: Any = True, base: Any = 10.0) -> Any:
    exponents = _linspace(vm, start, stop, num, endpoint)
    return exponents if exponents is NotImplemented else operators.binary(vm, "**", _number(base), exponents)


def _arange(vm: Machine, /, *bounds: Any, dtype: Any = None) -> Any:
    start, stop, step = ((0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1, 1, 1))[:3]
    count = int(_compute(lambda a, b, c: math.ceil((b - a) / c), start, stop, step))
    vm.allow_items(4 * count)
    return as_type(vm, [start + index * step for index in range(count)], dtype) if count > 0 else Array([])


def _filled(vm: Machine, shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    count = shape[0] if isinstance(shape, (list, tuple)) and len(shape) == 1 and not vm.doubt_of(shape) else shape
    if not isinstance(count, int) or not 0 <= count <= 10_000:
        return NotImplemented
    return as_type(vm, [fill_value] * count, dtype)


def _round(number: Any, decimals: Any = 0) -> Any:
    if decimals:
        raise ValueError("NumPy rounds to decimals in its own way")
    return number if isinstance(number, int) else float(round(number))


def _whole(function: Callable[[Any], int]) -> Model:
    """NumPy 2 keeps integers as integers where NumPy 1 gave floats; neither is Python's `int`."""
    return _each(lambda number: float(function(number)))


def _pair(choose: Callable[[Any, Any], Any]) -> Model:
    return _each(lambda a, b: choose(a, b) * (1.0 if isinstance(a, float) or isinstance(b, float) else 1))


def _or_shape_only(exact: Model, shape_only: Model) -> Model:
    def model(vm: Machine, /, *args: Any, **kwargs: Any) -> Any:
        try:
            if (result := _on_numbers(exact)(vm, *args, **kwargs)) is not NotImplemented:
                return result
        except Opaque:
            if (result := _on_numbers(shape_only)(vm, *args, **kwargs)) is NotImplemented:
                raise
            return result
        return _on_numbers(shape_only)(vm, *args, **kwargs)

    return model


def member(vm: Machine, array: Any, name: str) -> Any:
    if not isinstance(array, Array):
        if name in ("item", "tolist"):
            return Method(lambda vm, number: (int if isinstance(number, int) else float)(number), array)
        return Method(as_type, array) if name == "astype" else methods.member(vm, array, name)
    if array.shape is not None and name in ("shape", "size", "ndim"):
        return {"shape": new_tuple(array.shape), "size": math.prod(array.shape), "ndim": len(array.shape)}[name]
    if name == "astype":
        return Method(_or_shape_only(as_type, arrays.converted), array)
    if name == "tolist":
        return Method(
            lambda vm, a: vm.new_list((int if isinstance(x, int) else float)(x) for x in _vector(vm, a)), array
        )
    if name in ("sum", "prod", "mean", "min", "max", "round", "cumsum", "copy"):
        return Method(_NUMPY[name], array)
    return ABSENT


def _product(vm: Machine, items: Any, /, *, start: Any = 1) -> Any:
    for value in containers.values_of(vm, items):
        start = operators.binary(vm, "*", start, value, vm.site.span)
    return start


def _factorial(vm: Machine, number: Any, /) -> Any:
    if isinstance(number, int):
        vm.allow_bits(number * number.bit_length())
    return methods.pure(math.factorial)(vm, number)


def _on_numbers(model: Model) -> Model:
    """Leaves host objects, such as abstract tensors, to the handler of external calls."""

    def guarded(vm: Machine, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return NotImplemented if any(isinstance(arg, HostObject) for arg in args) else model(vm, *args, **kwargs)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:
                raise
            return NotImplemented

    return guarded


_NUMPY: dict[str, Model] = {
    **{name: _each(getattr(math, name)) for name in _SAME_IN_NUMPY},
    **{name: partial(as_type, dtype=name) for name in (*_INTEGER_TYPES[1:], *_FLOAT_TYPES[1:])},
    **dict.fromkeys(("array", "asarray", "copy"), lambda vm, values, dtype=None: as_type(vm, values, dtype)),
    **dict.fromkeys(("prod", "product"), partial(_reduce, "*", 1)),
    **dict.fromkeys(("round", "around", "rint"), _each(_round)),
    **dict.fromkeys(("abs", "absolute"), _each(abs)),
    **dict.fromkeys(("min", "amin"), _summary(min)),
    **dict.fromkeys(("max", "amax"), _summary(max)),
    "sum": partial(_reduce, "+", 0),
    "mean": _summary(lambda items: sum(items) / len(items)),
    "cumsum": partial(_accumulate, "+"),
    "cumprod": partial(_accumulate, "*"),
    "ceil": _whole(math.ceil),
    "floor": _whole(math.floor),
    "minimum": _pair(min),
    "maximum": _pair(max),
    "square": _each(lambda number: number * number),
    "power": lambda vm, base, exponent: operators.binary(vm, "**", as_type(vm, base, None), exponent),
    "linspace": _linspace,
    "logspace": _logspace,
    "arange": _arange,
    "full": _filled,
    "zeros": lambda vm, shape, dtype=None: _filled(vm, shape, 0.0, dtype),
    "ones": lambda vm, shape, dtype=None: _filled(vm, shape, 1.0, dtype),
    "concatenate": lambda vm, parts: as_type(
        vm, [item for part in containers.values_of(vm, parts) for item in _vector(vm, part)], None
    ),
}
_NUMPY |= {
    name: _or_shape_only(_NUMPY[name], model) if name in _NUMPY else model for name, model in arrays.MODELS.items()
}
_MATH = (
    *_SAME_IN_NUMPY,
    *("ceil", "floor", "trunc", "fabs", "fmod", "fsum", "pow", "gcd", "isqrt", "copysign", "hypot", "erf"),
    *("atan", "atan2", "asin", "acos", "sinh", "cosh", "radians", "degrees", "isnan", "isinf", "isfinite", "isclose"),
)
FUNCTIONS: dict[str, Model] = {
    **{f"numpy.{name}": _on_numbers(model) for name, model in _NUMPY.items()},
    **{f"math.{name}": methods.pure(getattr(math, name)) for name in _MATH},
    "math.prod": _product,
    "math.factorial": _factorial,
}
VALUES: dict[str, Model] = {
    **{
        f"{module}.{name}": partial(lambda name, vm: getattr(math, name), name)
        for module in ("math", "numpy")
        for name in ("pi", "e", "inf", "nan")
    },
    "numpy.newaxis": lambda vm: None,
}


def elementwise(vm: Machine, symbol: str, left: Any, right: Any) -> Any:
    sides = [s if isinstance(s, (int, float)) else containers.values_of(vm, s) for s in (left, right) if s is not None]
    sizes = {len(side) for side in sides if isinstance(side, list)}
    if len(sizes) != 1 or len(sides) != 2 or symbol == "@":
        raise Opaque("it broadcasts NumPy arrays")
    size = sizes.pop()
    pairs = list(zip(*(side if isinstance(side, list) else [side] * size for side in sides), strict=True))
    if not all(isinstance(item, (int, float)) for pair in pairs for item in pair):
        raise Opaque("it is a NumPy array")
    return Array([operators.binary(vm, symbol, a, b) for a, b in pairs])
