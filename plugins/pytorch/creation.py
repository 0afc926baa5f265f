"""New tensors, and the same values in another dtype."""

from __future__ import annotations

import math
from typing import Any

from netlint.modules.plugin import (
    Axis,
    DType,
    NumpyArray,
    Operand,
    Primitive,
    Real,
    Rejected,
    Size,
    Sizes,
    Symbolic,
    Tensor,
    Undecidable,
    Unknown,
    convert,
    function_rule,
    known,
    session,
    sizes,
    value_rule,
)
from netlint_plugins.pytorch._shared import dtype_or, functions, kind_of, listed_sizes, methods, promoted

_DTYPES = {
    **{
        name: name
        for name in [
            "bool",
            "uint8",
            "int8",
            "int16",
            "int32",
            "int64",
            "float16",
            "bfloat16",
            "float32",
            "float64",
            "complex64",
            "complex128",
        ]
    },
    **{"short": "int16", "int": "int32", "long": "int64", "half": "float16", "float": "float32", "double": "float64"},
    **{"cfloat": "complex64", "cdouble": "complex128"},
}
_TENSOR_TYPES = {"": "float32", "Float": "float32", "Double": "float64", "Half": "float16", "Long": "int64"}
_TENSOR_TYPES |= {"Int": "int32", "Bool": "bool", "Byte": "uint8"}
_DEEPEST = 8


def _made(shape: tuple[Size, ...], dtype: str | None) -> Tensor:
    if any(isinstance(size, int) and size < 0 for size in shape):
        raise Rejected(f"cannot make a tensor of the shape {list(shape)}")
    origins = session().size_origins()
    places = [(origin,) for origin in origins] if len(origins) == len(shape) else [()] * len(shape)
    return Tensor((Axis(size, origins=at) for size, at in zip(shape, places, strict=True)), dtype)


@function_rule(*functions("zeros ones empty rand randn"))
def filled(*shape: Any, size: Any = None, dtype: Any = None) -> Tensor:
    return _made(listed_sizes(shape if size is None else (size,)), dtype_or(dtype, "float32"))


@function_rule(*methods("new_zeros new_ones new_empty"))
def new_filled(input: Tensor, *shape: Any, size: Any = None, dtype: Any = None) -> Tensor:
    return Tensor(listed_sizes(shape if size is None else (size,)), dtype_or(dtype, input.dtype))


@function_rule("torch.full")
def full(size: Sizes, fill_value: Operand, dtype: Any = None) -> Tensor:
    result = _made(size, dtype_or(dtype, fill_value.dtype))
    result.top = fill_value.top
    return result


@function_rule(*methods("new_full"))
def new_full(input: Tensor, size: Sizes, fill_value: Any, dtype: Any = None) -> Tensor:
    return Tensor(size, dtype_or(dtype, input.dtype))


@function_rule(*functions("zeros_like ones_like empty_like rand_like randn_like full_like randint_like"))
def alike(
    input: Tensor, *values: Any, dtype: Any = None, fill_value: Any = None, low: Any = 0, high: Any = 0
) -> Tensor:
    return input.typed(dtype_or(dtype, input.dtype))


@function_rule("torch.randint")
def randint(*args: Any, low: Any = 0, high: Any = 0, size: Any = None, dtype: Any = None) -> Tensor:
    return Tensor(convert(args[-1] if size is None and args else size, "Sizes"), dtype_or(dtype, "int64"))


@function_rule("torch.randperm")
def randperm(n: Size, dtype: Any = None) -> Tensor:
    return Tensor([n], dtype_or(dtype, "int64"))


@function_rule(*functions("hann_window hamming_window blackman_window bartlett_window kaiser_window"))
def window(window_length: Size, *options: Any, **more: Any) -> Tensor:
    return _made((window_length,), "float32")


@function_rule("torch.linspace", "torch.logspace")
def linspace(start: Any, end: Any, steps: Size, base: Any = 10, dtype: Any = None) -> Tensor:
    return Tensor([steps], dtype_or(dtype, "float32"))


@function_rule("torch.eye")
def eye(n: Size, m: Size | None = None, dtype: Any = None) -> Tensor:
    return Tensor([n, n if m is None else m], dtype_or(dtype, "float32"))


@function_rule("torch.arange")
def arange(*bounds: Any, start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None) -> Tensor:
    given = bounds if end is None else (*bounds, end)
    start, end, step = (start, *given, step) if len(given) == 1 else (*given, step)[:3]
    whole = [int(x) if isinstance(x, float) and x.is_integer() else x for x in (start, end, step)]
    if any(isinstance(x, float) for x in whole):
        are_plain = all(isinstance(x, (int, float)) for x in whole) and step
        count: Size = max(math.ceil((end - start) / step), 0) if are_plain else sizes.unknown_size()
    else:
        first, stop, stride = (convert(x, "Size") for x in whole)
        if stride == 0:
            raise Rejected("cannot have the step 0")
        count = -((first - stop) // stride) if isinstance(stride, int) else sizes.unknown_size()
    default = promoted(*(convert(x, "Operand") for x in (start, end, step)))
    return Tensor(
        [max(count, 0) if isinstance(count, int) else count],
        dtype_or(dtype, "int64" if kind_of(default) == "int" else default),
    )


def _of_data(data: Any, depth: int = 0) -> Tensor:
    if not isinstance(data, (list, tuple, range)):
        return convert(data, "Operand").rearranged()  # type: ignore[no-any-return]
    if depth > _DEEPEST:
        raise Undecidable("its data is nested too deeply")
    if isinstance(data, range):
        return Tensor([len(data)], "int64")
    items = [_of_data(item, depth + 1) for item in session().items(data)]
    inner = next((item for item in items if not item.why), items[0] if items else Tensor([]))
    if len({item.shape for item in items if not item.why}) > 1 or (inner.rank and isinstance(data[0], Tensor)):
        raise Undecidable("its rows are not known to be alike")
    return Tensor([len(items), *inner.axes], promoted(*items) if items else "float32")


@function_rule(*functions("tensor as_tensor asarray from_numpy scalar_tensor"))
def from_data(data: Any, dtype: Any = None) -> Tensor:
    return _cast(result := _of_data(data), dtype_or(dtype, result.dtype))


@function_rule(*methods("new_tensor"))
def new_tensor(input: Tensor, data: Any, dtype: Any = None) -> Tensor:
    return _of_data(data).typed(dtype_or(dtype, input.dtype))


def _cast(input: Tensor, dtype: str | None) -> Tensor:
    result = input.rearranged()
    result.dtype = dtype
    if dtype == "bool":
        result.top = result.labels = None
    return result


def _declare_dtype(name: str, dtype: str) -> None:
    @value_rule(f"torch.{name}")
    def constant() -> Any:
        return session().once(dtype, lambda: DType(dtype))

    @function_rule(
        *methods(
            name if name != dtype or name in ("bool", "bfloat16") else {"uint8": "byte", "int8": "char"}.get(name, "")
        )
    )
    def cast(input: Tensor) -> Tensor:
        return _cast(input, dtype)


def _declare_tensor_type(name: str, dtype: str) -> None:
    @function_rule(f"torch.{name}Tensor", *[f"torch.cuda.{name}Tensor"] * bool(name))
    def typed(*args: Any) -> Tensor:
        if len(args) == 1 and isinstance(args[0], (list, NumpyArray, Tensor)):
            return _of_data(args[0]).typed(dtype)
        if not all(isinstance(known(size), (int, Symbolic)) for size in args):
            raise Undecidable("a tuple may be a shape or data")
        return _made(args or (0,), dtype)


for _name, _dtype in _DTYPES.items():
    _declare_dtype(_name, _dtype)
for _name, _dtype in _TENSOR_TYPES.items():
    _declare_tensor_type(_name, _dtype)


@function_rule(*methods("to type_as"))
def to(
    input: Tensor, *targets: Any, dtype: Any = None, other: Any = None, copy: Any = False, device: Any = None
) -> Tensor:
    result = input.dtype
    for target in (*targets, other, dtype):
        if isinstance(target, (DType, Tensor)):
            result = target.name if isinstance(target, DType) else target.dtype
        elif isinstance(target, Unknown):
            result = convert(target, "DType").name  # an unknown device may as well be a dtype
    return _cast(input, result)


@function_rule(*methods("type"))
def as_type(input: Tensor, dtype: Any) -> Tensor:
    name = (getattr(dtype, "path", None) or "").rpartition(".")[2].removesuffix("Tensor")
    return _cast(input, _TENSOR_TYPES.get(name) if name and name in _TENSOR_TYPES else convert(dtype, "DType").name)


class Device(Primitive):
    class_paths = ("torch.device",)


@function_rule("torch.device")
def device(*args: Any, **kwargs: Any) -> Any:
    return Device()


@value_rule("torch.Tensor.device", "returnn.tensor.Tensor.device")
def device_of(tensor: Any) -> Any:
    return Device() if isinstance(tensor, Tensor) else Unknown("it depends on the device")


@value_rule("torch.Tensor.dtype")
def dtype_of(input: Tensor) -> Any:
    name = input.dtype
    return DType(name) if name is None or "float" in name else session().once(name, lambda: DType(name))


@function_rule(*methods("item __int__ __index__"))
def item(input: Tensor) -> Any:
    if input.top is not None and not input.why and all(size == 1 for size in input.shape) and not input.is_float:
        return input.top
    return sizes.unknown_size() if kind_of(input.dtype) == "int" else Unknown("it is a value of a tensor")


@function_rule(*methods("__float__"))
def as_real(input: Tensor) -> Any:
    return Real()
