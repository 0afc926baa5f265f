"""What TensorFlow and RETURNN ask, while they build a layer, of the tensors that it reads and computes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from netlint.plugin import Context, Dim, OptionPath, TensorType
from netlint_plugins._faults import contradiction, mismatch, no_features, unsuitable

INDEX_DTYPES = ("int32", "int64")
_FLOAT_ACTIVATIONS = (
    *("tanh", "sigmoid", "softmax", "log_softmax", "log_sigmoid", "softplus", "softsign", "elu", "selu", "gelu"),
    *("swish", "exp", "log", "sqrt", "rsqrt", "sin", "cos"),
)


def is_discrete(dtype: str | None) -> bool:
    """Whether the dtype is certainly no floating-point one."""
    return dtype is not None and dtype.startswith(("int", "uint", "bool", "string"))


def require_float(x: TensorType, at: OptionPath | None = None) -> None:
    if x.known and is_discrete(x.dtype):
        raise unsuitable(f"needs floating-point input, but gets {x} of {x.dtype}", at=at, help="cast it first")


def require_dense(x: TensorType) -> None:
    if x.known and x.sparse:
        raise unsuitable(f"needs dense input, but {x} is sparse", at="from", help="embed it with a linear layer")


def check_activation(ctx: Context, x: TensorType, at: str = "activation", default: str | None = None) -> None:
    if (name := ctx.raw(at, default)) in _FLOAT_ACTIVATIONS and x.known and is_discrete(x.dtype):
        raise unsuitable(f"applies {name} to {x.dtype} data", at=at, help="cast it to float32 first")


def declaration(ctx: Context) -> str | None:
    """The option that declares the output's type, if one does."""
    return next((key for key in ("out_type", "n_out", "out_dim") if ctx.raw(key) is not None), None)


def check_broadcast(ctx: Context, tensors: Sequence[TensorType], out: TensorType) -> None:
    """Once they are aligned to `out`, the tensors must broadcast to its very sizes."""
    if not all(_plainly_fits(tensor, out) for tensor in tensors):
        _check_aligned(ctx, [ctx.align(tensor, out) for tensor in tensors], out)


def _plainly_fits(tensor: TensorType, out: TensorType) -> bool:
    """The usual cases: the same axes, or some of the dynamic ones in any order and then as many features."""
    if tensor.dims == out.dims:
        return True
    if not (tensor.dims and out.dims):
        return False
    (*others, own), (*free, wanted) = tensor.dims, out.dims
    if not (own.kind == wanted.kind == "feature" and own.size_or_unknown == wanted.size_or_unknown not in (None, "?")):
        return False
    if others == free:
        return True
    is_plain = all(dim.is_dynamic and dim.kind != "feature" for dim in free)
    return is_plain and all(others.count(dim) == free.count(dim) for dim in others)


def _check_aligned(ctx: Context, parts: Sequence[TensorType], out: TensorType) -> None:
    for axis, wanted in enumerate(out.dims):
        dims = [part.dims[axis] for part in parts]
        if any(dim.size_or_unknown == "?" for dim in (wanted, *dims)):
            continue
        wide = [dim for dim in dims if dim.size not in (1, None)]
        if clash := next((dim for dim in wide if dim.size != wide[0].size), None):
            message = f"cannot broadcast the axes {wide[0]} and {clash} of its inputs"
            raise mismatch(message, at="from", dims=[wide[0], clash])
        result = wide[0] if wide else next((dim for dim in dims if dim.is_dynamic), dims[0])
        check_size(ctx, result, wanted, out)


def check_size(ctx: Context, computed: Dim, wanted: Dim, out: TensorType) -> None:
    sizes = (computed.size_or_unknown, wanted.size_or_unknown)
    if sizes[0] == sizes[1] or not isinstance(sizes[1], int):
        return
    if isinstance(sizes[0], int) or (computed.is_dynamic and (computed.is_batch or computed.varies_over)):
        message = f"should give {out}, but computes the axis {computed} in place of {wanted}"
        raise contradiction(message, at=declaration(ctx), dims=[computed, wanted])


def check_dtype(ctx: Context, computed: str | None, out: TensorType) -> None:
    if computed and out.dtype and computed != out.dtype:
        raise contradiction(f"should give {out.dtype}, but computes {computed}", at=declaration(ctx) or "from")


def require_lengths(ctx: Context, dim: Dim, advice: str) -> None:
    """For a new dynamic axis whose lengths RETURNN's layer defines too late: it checks them before it builds."""
    if ctx.dialect.has("lengths_must_be_defined"):
        raise unsuitable(
            f"makes the dynamic axis {dim}, for which RETURNN has no lengths",
            help=advice,
            note=ctx.dialect.history("lengths_must_be_defined"),
        )


def require_fill_value(ctx: Context, at: str, dtype: str | None, default: Any) -> None:
    """The option must be a constant that TensorFlow converts to `dtype`."""
    value = ctx.option(at, default)
    if not isinstance(value, (int, float)):
        raise ctx.bad_value(at, "a number")
    if isinstance(value, float) and dtype and ("int" in dtype or dtype == "bool"):
        message = f"cannot fill {dtype} input with the float {value}"
        raise unsuitable(message, at=at, help=f'give "{at}" as {"True or False" if dtype == "bool" else "an integer"}')


def require_maskable(x: TensorType, axes: Sequence[int], at: OptionPath | None = None) -> None:
    """Padding can be masked only in a tensor that has every axis over which the lengths vary."""
    for axis in axes:
        dim = x.dims[axis]
        if lacking := [over for over in dim.varies_over or () if over not in x.dims]:
            message = f"cannot mask the axis {dim} of {x}: its lengths vary over {lacking[0]}, which that lacks"
            raise unsuitable(message, at=at, dims=[dim])


def require_indices(x: TensorType, at: OptionPath) -> None:
    require_dtype(x, *INDEX_DTYPES, at=at, help="cast it")


def require_dtype(x: TensorType, *dtypes: str, at: OptionPath | None = "from", help: str | None = None) -> None:
    if x.dtype not in (None, *dtypes):
        role = "input" if at in ("from", None) else f"for {at!r}"
        raise unsuitable(f"needs {' or '.join(dtypes)} {role}, but gets {x.dtype}", at=at, help=help)


def input_features(x: TensorType, at: OptionPath | None = "from") -> Dim:
    """The features or classes from which a layer with weights maps."""
    if x.feature_dim is None:
        raise no_features(f"needs a feature axis, but its input {x} has none", at=at)
    return x.feature_dim


def dtypes_differ(x: TensorType, y: TensorType) -> bool:
    """Whether both dtypes are known, and not the same."""
    return None not in (x.dtype, y.dtype) and x.dtype != y.dtype
