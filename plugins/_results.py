"""Checks on the tensor that a layer computes, which TensorFlow and RETURNN make while they build it."""

from __future__ import annotations

from collections.abc import Sequence

from netlint.plugin import Context, Dim, Fault, OptionPath, TensorType

_FLOAT_ACTIVATIONS = (
    *("tanh", "sigmoid", "softmax", "log_softmax", "log_sigmoid", "softplus", "softsign", "elu", "selu", "gelu"),
    *("swish", "exp", "log", "sqrt", "rsqrt", "sin", "cos"),
)


def is_discrete(dtype: str | None) -> bool:
    """Whether the dtype is certainly no floating-point one."""
    return dtype is not None and dtype.startswith(("int", "uint", "bool", "string"))


def require_float(x: TensorType, at: OptionPath | None = None) -> None:
    if x.known and is_discrete(x.dtype):
        raise Fault("NL205", f"needs floating-point input, but gets {x} of {x.dtype}", at=at, help="cast it first")


def require_dense(x: TensorType) -> None:
    if x.known and x.sparse:
        raise Fault("NL205", f"needs dense input, but {x} is sparse", at="from", help="embed it with a linear layer")


def check_activation(ctx: Context, x: TensorType, at: str = "activation") -> None:
    if ctx.raw(at) in _FLOAT_ACTIVATIONS and x.known and is_discrete(x.dtype):
        raise Fault("NL205", f"applies {ctx.raw(at)} to {x.dtype} data", at=at, help="cast it to float32 first")


def declaration(ctx: Context) -> str | None:
    """The option that declares the output's type, if one does."""
    return next((key for key in ("out_type", "n_out", "out_dim") if ctx.raw(key) is not None), None)


def check_broadcast(ctx: Context, parts: Sequence[TensorType], out: TensorType) -> None:
    """Tensors that are aligned to `out` must broadcast to its very sizes."""
    for axis, wanted in enumerate(out.dims):
        dims = [part.dims[axis] for part in parts]
        if any(dim.size_or_unknown == "?" for dim in (wanted, *dims)):
            continue
        wide = [dim for dim in dims if dim.size not in (1, None)]
        if clash := next((dim for dim in wide if dim.size != wide[0].size), None):
            message = f"cannot broadcast the axes {wide[0]} and {clash} of its inputs"
            raise Fault("NL202", message, at="from", dims=[wide[0], clash])
        result = wide[0] if wide else next((dim for dim in dims if dim.is_dynamic), dims[0])
        check_size(ctx, result, wanted, out)


def check_size(ctx: Context, computed: Dim, wanted: Dim, out: TensorType) -> None:
    sizes = (computed.size_or_unknown, wanted.size_or_unknown)
    if all(isinstance(size, int) for size in sizes) and sizes[0] != sizes[1]:
        message = f"should give {out}, but computes the size {sizes[0]} for the axis {wanted}"
        raise Fault("NL203", message, at=declaration(ctx), dims=[computed, wanted])


def check_dtype(ctx: Context, computed: str | None, out: TensorType) -> None:
    if computed and out.dtype and computed != out.dtype:
        message = f"should give {out.dtype}, but computes {computed}"
        raise Fault("NL203", message, at=declaration(ctx) or "from")
