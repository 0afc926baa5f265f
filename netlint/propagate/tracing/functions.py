"""The functions of TensorFlow and of RETURNN's utilities that tracing follows. Parameter names are theirs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from netlint.model import codes
from netlint.model.dims import Dim
from netlint.model.faults import Fault, Undecidable
from netlint.propagate.tracing.base import expect, position
from netlint.propagate.tracing.raw import (
    Raw,
    StaticShape,
    as_raw,
    axis_of,
    broadcast,
    common_dtype,
    dtype_name,
    is_integer,
    pointwise,
    sequence,
)

OpModel = Callable[..., Any]

_NEED_FLOATS = (
    "exp expm1 log log1p sqrt rsqrt sigmoid log_sigmoid tanh sin cos erf softplus softsign elu selu softmax log_softmax"
)
_KEEP_TYPE = (
    "identity stop_gradient negative square sign round floor ceil reciprocal relu relu6 leaky_relu gelu swish silu "
    "logical_not l2_normalize cumsum cumprod check_numerics reverse reverse_sequence roll dropout"
)
_UTILITIES_KEEP_TYPE = (
    "identity safe_log safe_exp relu gelu swish lin_exp lin_exp_normed l1_normalized scaled_gradient flip_gradient "
    "dropout clip_by_value_with_identity_grad"
)
_BINARY = {
    "same": "add subtract multiply maximum minimum pow floordiv floormod mod squared_difference divide_no_nan "
    "multiply_no_nan xlogy logical_and logical_or logical_xor",
    "compare": "equal not_equal less less_equal greater greater_equal",
    "divide": "divide truediv",
}


def _tensor(value: Any) -> Raw:
    return expect(value, Raw)  # type: ignore[no-any-return]


def _keep_type(x: Any, /, *_args: Any, **_options: Any) -> Raw:
    return Raw(_tensor(x).dims, x.dtype)


def _on_floats(operation: str, x: Any, /, *_args: Any, **_options: Any) -> Raw:
    x = as_raw(x)
    if is_integer(x.dtype) or x.dtype == "bool":
        raise Fault(codes.UNSUITABLE_INPUT, f"applies {operation!r} to {x.dtype} data", help="add a tf.cast")
    return Raw(x.dims, x.dtype)


def _real(x: Any, name: Any = None) -> Raw:
    return Raw(_tensor(x).dims, {"complex64": "float32", "complex128": "float64"}.get(x.dtype, x.dtype))


def _binary(operation: str, kind: str, x: Any, y: Any, name: Any = None) -> Raw:
    if operation in ("maximum", "minimum") and type(x) in (int, float):
        x = as_raw(x)  # These convert their first argument before they look at the second.
    return pointwise(operation, _tensor(x) if kind == "divide" else x, y, kind=kind)


def _clip(t: Any, clip_value_min: Any, clip_value_max: Any, name: Any = None) -> Raw:
    return pointwise("clip_by_value", _tensor(t), clip_value_min, clip_value_max)


def _cast(x: Any, dtype: Any, name: Any = None) -> Raw:
    return Raw(as_raw(x).dims, dtype_name(dtype))


def _like(x: Any, /, dtype: Any = None, name: Any = None) -> Raw:
    return Raw(as_raw(x).dims, as_raw(x).dtype if dtype is None else dtype_name(dtype))


def shape_dims(shape: Any) -> list[Dim]:
    """The axes that a shape argument asks for."""
    if isinstance(shape, StaticShape):
        return list(shape.dims)
    if isinstance(shape, Raw) and len(shape.dims) == 1:
        return [axis_of("?") for _ in range(_small(shape.dims[0].size))]
    return [axis_of(size if isinstance(size, int) and size >= 0 else "?") for size in sequence(shape)]


def _small(count: Any) -> int:
    if not 0 <= expect(count, int) <= 32:
        raise Undecidable("no tensor has so many axes")
    return int(count)


def _filled(shape: Any, dtype: Any = "float32", name: Any = None) -> Raw:
    return Raw(shape_dims(shape), dtype_name(dtype))


def _random(shape: Any, _low: Any = None, _high: Any = None, dtype: Any = "float32", **_options: Any) -> Raw:
    return _filled(shape, dtype)


def _constant(value: Any, dtype: Any = None, *, name: Any = None) -> Raw:
    return _like(value, dtype)


def _range(*bounds: Any, dtype: Any = None, name: Any = None) -> Raw:
    dtypes = {as_raw(bound).dtype for bound in bounds}
    plain = 0 < len(bounds) < 3 and all(type(bound) is int for bound in bounds)
    own = "int32" if dtypes == {"int32"} else None
    size = max(bounds[-1] - (bounds[0] if len(bounds) == 2 else 0), 0) if plain else "?"
    return Raw([axis_of(size)], own if dtype is None else dtype_name(dtype))  # type: ignore[arg-type]


def _shape(input: Any, *, out_type: Any = "int32", name: Any = None) -> Raw:
    return Raw([axis_of(len(_tensor(input).dims))], dtype_name(out_type))


def _axes(axis: Any, rank: int) -> list[int]:
    return [position(one, rank) for one in ([axis] if isinstance(axis, int) else sequence(axis))]


def _reduce(input_tensor: Any, axis: Any = None, keepdims: Any = False, name: Any = None) -> Raw:
    dims = _tensor(input_tensor).dims
    gone = range(len(dims)) if axis is None else _axes(axis, len(dims))
    kept = [axis_of(1) if place in gone else dim for place, dim in enumerate(dims)]
    if not expect(keepdims, bool):
        kept = [dim for place, dim in enumerate(dims) if place not in gone]
    return Raw(kept, input_tensor.dtype)


def _arg_extreme(input: Any, axis: Any = None, *, output_type: Any = "int64", name: Any = None) -> Raw:
    return Raw(_reduce(input, expect(axis, int, None) or 0).dims, dtype_name(output_type))


def _inserted(dims: Sequence[Dim], axis: Any, new: Dim) -> list[Dim]:
    place = position(axis, len(dims) + 1)
    return [*dims[:place], new, *dims[place:]]


def _expand_dims(input: Any, axis: Any, name: Any = None) -> Raw:
    return Raw(_inserted(as_raw(input).dims, axis, axis_of(1)), as_raw(input).dtype)


def _squeeze(input: Any, axis: Any, name: Any = None) -> Raw:
    if not (places := _axes(axis, len(_tensor(input).dims))):
        raise Undecidable("it squeezes every axis of size 1")
    for place in places:
        if input.dims[place].size_or_unknown not in (1, None, "?"):
            raise Fault(
                codes.UNSUITABLE_INPUT, f"squeezes axis {place} of {input} in its code", dims=[input.dims[place]]
            )
    return _reduce(input, axis)


def _one_hot(
    indices: Any,
    depth: Any,
    on_value: Any = None,
    off_value: Any = None,
    axis: Any = None,
    dtype: Any = None,
    name: Any = None,
) -> Raw:
    own = "float32" if on_value is None and off_value is None else None
    size = axis_of(depth if isinstance(depth, int) else "?")
    return Raw(_inserted(_tensor(indices).dims, -1 if axis is None else axis, size), dtype_name(dtype or own))


def _same_axes(operation: str, parts: Sequence[Raw], free: int | None = None) -> list[Dim]:
    """The axes of tensors that must agree on all but the `free` one."""
    message = f"applies {operation!r} to {' and '.join(map(repr, parts[:4]))}, whose shapes do not agree"
    if len({len(part.dims) for part in parts}) > 1:
        raise Fault(codes.AXES_MISMATCH, message)
    result = []
    for place, dims in enumerate(zip(*(part.dims for part in parts), strict=True)):
        static = [dim for dim in dims if isinstance(dim.size_or_unknown, int)]
        if place == free:
            result.append(axis_of(sum(dim.size or 0 for dim in dims) if len(static) == len(dims) else "?"))
        elif clash := [dim for dim in static if dim.size != static[0].size]:
            raise Fault(codes.AXES_MISMATCH, message, dims=[static[0], clash[0]])
        else:
            result.append(static[0] if static else max(dims, key=lambda dim: dim.size_or_unknown == "?"))
    return result


def _several(values: Any) -> list[Raw]:
    if len(sequence(values)) < 2:
        raise Undecidable("TensorFlow treats a single tensor specially")
    return [_tensor(value) for value in values]


def _concat(values: Any, axis: Any, name: Any = None) -> Raw:
    parts = _several(values)
    return Raw(_same_axes("concat", parts, position(axis, len(parts[0].dims))), common_dtype("concat", parts))


def _stack(values: Any, axis: Any = 0, name: Any = None) -> Raw:
    parts = _several(values)
    return Raw(_inserted(_same_axes("stack", parts), axis, axis_of(len(parts))), common_dtype("stack", parts))


def _transpose(a: Any, perm: Any = None, *, name: Any = None) -> Raw:
    dims = _tensor(a).dims
    order = range(len(dims))[::-1] if perm is None else _axes(perm, len(dims))
    if len(order) != len(dims):
        raise Fault(codes.UNSUITABLE_INPUT, f"transposes {a} with a permutation of {len(order)} axes in its code")
    return Raw([dims[place] for place in order], a.dtype)


def _reshape(tensor: Any, shape: Any, name: Any = None) -> Raw:
    return Raw(shape_dims(shape), _tensor(tensor).dtype)


def _pad(tensor: Any, paddings: Any, mode: Any = "CONSTANT", constant_values: Any = 0, name: Any = None) -> Raw:
    tensor, amounts = _tensor(tensor), [sequence(pair) for pair in sequence(paddings)]
    if len(amounts) != len(tensor.dims):
        message = f"gives 'pad' {len(amounts)} pairs in its code, for a tensor of {len(tensor.dims)} axes"
        raise Fault(codes.UNSUITABLE_INPUT, message)
    return Raw([_padded(dim, pair) for dim, pair in zip(tensor.dims, amounts, strict=True)], tensor.dtype)


def _padded(dim: Dim, amounts: Sequence[Any]) -> Dim:
    if not all(isinstance(amount, int) for amount in amounts):
        return axis_of("?")
    size = dim.size_or_unknown
    return dim if not any(amounts) else axis_of(size + sum(amounts) if isinstance(size, int) else size)


def _where(condition: Any, x: Any, y: Any, name: Any = None) -> Raw:
    """TensorFlow 1, TensorFlow 2 and RETURNN each line up a shorter operand in their own way."""
    mask, parts = as_raw(condition), [as_raw(x), as_raw(y)]
    rank = max(len(part.dims) for part in (mask, *parts))
    full = [part for part in (mask, *parts) if len(part.dims) == rank]
    dims = broadcast("where", full)
    if any(0 < len(part.dims) < rank for part in (mask, *parts)):
        dims = [axis_of("?") if dim.size_or_unknown == 1 else dim for dim in dims]
    if mask.dtype not in (None, "bool"):
        raise Fault(codes.UNSUITABLE_INPUT, f"gives 'where' a condition of {mask.dtype} in its code")
    tensors = [value for value in (x, y) if isinstance(value, Raw)]
    return Raw(dims, common_dtype("where", tensors or (x, y)))


def _contract(operation: str, a: Raw, b: Raw, inner: Dim) -> None:
    """The last axis of `a` is summed against the axis `inner` of `b`."""
    sizes = (a.dims[-1].size_or_unknown, inner.size_or_unknown)
    if all(isinstance(size, int) for size in sizes) and sizes[0] != sizes[1]:
        message = f"applies {operation!r} to {a} and {b}, whose inner sizes differ"
        raise Fault(codes.AXES_MISMATCH, message, dims=[a.dims[-1], inner])


def _matmul(a: Any, b: Any, *, name: Any = None) -> Raw:
    if min(len(_tensor(a).dims), len(_tensor(b).dims)) < 2:
        raise Fault(codes.UNSUITABLE_INPUT, f"applies 'matmul' to {a} and {b}, but needs two matrices")
    _contract("matmul", a, b, b.dims[-2])
    stacks = broadcast("matmul", [Raw(x.dims[:-2], None) for x in (a, b)])
    return Raw([*stacks, a.dims[-2], b.dims[-1]], common_dtype("matmul", (a, b)))


def _dot(a: Any, b: Any) -> Raw:
    if not _tensor(a).dims or len(_tensor(b).dims) != 2:
        raise Undecidable("its second operand is no matrix")
    _contract("dot", a, b, b.dims[0])
    return Raw([*a.dims[:-1], b.dims[1]], common_dtype("dot", (a, b)))


@cache
def tensorflow_models() -> dict[str, OpModel]:
    """By last name. It means the same in `tf`, `tf.math`, `tf.nn` and `tf.random`."""
    reductions = ("sum", "mean", "max", "min", "prod", "logsumexp", "any", "all")
    return {
        **{name: partial(_on_floats, name) for name in _NEED_FLOATS.split()},
        **dict.fromkeys(_KEEP_TYPE.split(), _keep_type),
        **{name: partial(_binary, name, kind) for kind, names in _BINARY.items() for name in names.split()},
        **dict.fromkeys((f"reduce_{mode}" for mode in reductions), _reduce),
        **dict.fromkeys(("abs", "real", "imag", "angle"), _real),
        **dict.fromkeys(("is_nan", "is_inf", "is_finite"), partial(_cast, dtype="bool")),
        **dict.fromkeys(("zeros_like", "ones_like"), _like),
        **dict.fromkeys(("zeros", "ones"), _filled),
        **dict.fromkeys(("uniform", "normal", "random_uniform", "random_normal"), _random),
        **dict.fromkeys(("constant", "convert_to_tensor"), _constant),
        **dict.fromkeys(("argmax", "argmin"), _arg_extreme),
        "to_float": partial(_cast, dtype="float32"),
        "to_int32": partial(_cast, dtype="int32"),
        "cast": _cast,
        "clip_by_value": _clip,
        "range": _range,
        "shape": _shape,
        "expand_dims": _expand_dims,
        "squeeze": _squeeze,
        "one_hot": _one_hot,
        "concat": _concat,
        "stack": _stack,
        "transpose": _transpose,
        "reshape": _reshape,
        "pad": _pad,
        "matmul": _matmul,
        "where": _where,
    }


@cache
def utility_models() -> dict[str, OpModel]:
    """The functions of `returnn.tf.util.basic`."""
    return {**dict.fromkeys(_UTILITIES_KEEP_TYPE.split(), _keep_type), "where_bc": _where, "dot": _dot}
