"""Checks on the tensor that a layer computes, which TensorFlow and RETURNN make while they build it."""

from __future__ import annotations

from collections.abc import Sequence

from netlint.plugin import Context, Dim, Fault, Layer, OptionPath, TensorType, codes

_FLOAT_ACTIVATIONS = (
    *("tanh", "sigmoid", "softmax", "log_softmax", "log_sigmoid", "softplus", "softsign", "elu", "selu", "gelu"),
    *("swish", "exp", "log", "sqrt", "rsqrt", "sin", "cos"),
)


def is_discrete(dtype: str | None) -> bool:
    """Whether the dtype is certainly no floating-point one."""
    return dtype is not None and dtype.startswith(("int", "uint", "bool", "string"))


def require_float(x: TensorType, at: OptionPath | None = None) -> None:
    if x.known and is_discrete(x.dtype):
        raise Fault(
            codes.UNSUITABLE_INPUT,
            f"needs floating-point input, but gets {x} of {x.dtype}",
            at=at,
            help="cast it first",
        )


def require_dense(x: TensorType) -> None:
    if x.known and x.sparse:
        raise Fault(
            codes.UNSUITABLE_INPUT,
            f"needs dense input, but {x} is sparse",
            at="from",
            help="embed it with a linear layer",
        )


def check_activation(ctx: Context, x: TensorType, at: str = "activation", default: str | None = None) -> None:
    if (name := ctx.raw(at, default)) in _FLOAT_ACTIVATIONS and x.known and is_discrete(x.dtype):
        raise Fault(codes.UNSUITABLE_INPUT, f"applies {name} to {x.dtype} data", at=at, help="cast it to float32 first")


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
            raise Fault(codes.AXES_MISMATCH, message, at="from", dims=[wide[0], clash])
        result = wide[0] if wide else next((dim for dim in dims if dim.is_dynamic), dims[0])
        check_size(ctx, result, wanted, out)


def check_size(ctx: Context, computed: Dim, wanted: Dim, out: TensorType) -> None:
    sizes = (computed.size_or_unknown, wanted.size_or_unknown)
    varies = computed.is_dynamic and (computed.is_batch or computed.varies_over)
    if isinstance(sizes[1], int) and (varies or isinstance(sizes[0], int)) and sizes[0] != sizes[1]:
        message = f"should give {out}, but computes the axis {computed} in place of {wanted}"
        raise Fault(codes.CONTRADICTED_DECLARATION, message, at=declaration(ctx), dims=[computed, wanted])


def check_dtype(ctx: Context, computed: str | None, out: TensorType) -> None:
    if computed and out.dtype and computed != out.dtype:
        message = f"should give {out.dtype}, but computes {computed}"
        raise Fault(codes.CONTRADICTED_DECLARATION, message, at=declaration(ctx) or "from")


def named_axis(ctx: Context, x: TensorType, at: OptionPath) -> int:
    """The axis that an option names, where RETURNN takes no integer under any behavior version."""
    if isinstance(ctx.option(at), int):
        raise ctx.bad_value(at, 'a name such as "F", or a dim tag')
    return ctx.axis(x, at)


def only_source(ctx: Context) -> Layer:
    sources = ctx.sources()
    if len(sources) != 1:
        raise Fault(codes.BAD_VALUE, f"needs exactly one source, but has {len(sources)}", at="from")
    return sources[0]


def check_compatible(ctx: Context, at: OptionPath, tensor: TensorType, to: TensorType) -> None:
    """The layer in an option must broadcast to `to`, and be of its kind."""
    if not (tensor.known and to.known):
        return
    if tensor.sparse != to.sparse or (tensor.dtype and to.dtype and tensor.dtype != to.dtype):
        raise Fault(codes.UNSUITABLE_INPUT, f"cannot use {tensor} of {tensor.dtype} with {to} of {to.dtype}", at=at)
    try:
        ctx.align(tensor, to)
    except Fault as fault:
        fault.at = at
        raise
