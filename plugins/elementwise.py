"""Layers that map each value, or each group of features, on its own."""

from __future__ import annotations

from netlint.plugin import Context, OpaqueTensor, TensorType, layer_rule
from netlint_plugins._axes import declared, features_of, marked
from netlint_plugins._copying import check_copy, copy_types
from netlint_plugins._faults import contradiction, invalid, no_features, unsuitable
from netlint_plugins._results import check_activation, check_broadcast, check_dtype, check_size, require_dense

_DTYPES = (
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128", "bool", "string"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


@layer_rule("activation")
def activation(ctx: Context) -> TensorType:
    x, out = copy_types(ctx)
    ctx.activation()
    if not isinstance(name := ctx.option("activation"), str):
        raise ctx.bad_value("activation", "the name of a function")
    if name in ("abs", "angle") and out.dtype == "complex64":
        out = out.replace(dtype="float32")
    if "softmax" in name and out.known:
        out = out.feature_last()
    ctx.building(out)
    if "softmax" in name and ctx.raw("opts"):
        raise invalid("has opts, which a softmax does not take", at="opts")
    check_activation(ctx, x)
    if x.known and out.known:
        if x.sparse != out.sparse:
            raise contradiction(f"declares {out}, but its input {x} is not sparse", at="out_type")
        check_broadcast(ctx, [x], out)
        if name in ("", "identity", "relu", "tanh", "sigmoid", "softmax", "log_softmax", "swish", "gelu", "exp"):
            check_dtype(ctx, x.dtype, out)
    return out


@layer_rule("cast")
def cast(ctx: Context) -> TensorType:
    x, copy = copy_types(ctx)
    dtype = ctx.one_of("dtype", _DTYPES)
    if not copy.known:
        return copy
    dense = dtype.startswith(("float", "complex"))
    out = copy.replace(dtype=dtype, sparse_dim=None if dense else copy.sparse_dim)
    ctx.building(out)
    if x.dtype == dtype:
        check_copy(ctx, x, copy)
        return x
    for computed, wanted in zip(x.dims, out.dims, strict=False):
        check_size(ctx, computed, wanted, out)
    return out


def _grouped(ctx: Context, x: TensorType, pieces: int, at: str | None) -> TensorType:
    """The input with one feature for every so many."""
    require_dense(x)
    features = features_of(x)
    if features.is_dynamic:
        raise no_features(f"needs a static feature axis, but its input is {x}", dims=[features])
    if isinstance(features.size_or_unknown, int) and features.size_or_unknown % pieces:
        message = f"cannot split the {features.size} features of its input into {pieces} equal parts"
        raise unsuitable(message, at=at, dims=[features])
    fewer = declared(ctx, features // pieces)
    return x.replace_dim(x.require_axis("feature"), fewer) if x.known else OpaqueTensor(fewer)


@layer_rule("gating")
def gating(ctx: Context) -> TensorType:
    x = ctx.input(in_dim=None)
    out = _grouped(ctx, x, 2, None)
    if x.known:
        out = out.replace(bare=False, time=x.time_axis, feature=x.feature_mark)
    n_out, half = ctx.raw("n_out"), out.feature_dim
    if isinstance(n_out, int) and half and half.size_or_unknown not in (n_out, "?"):
        raise contradiction(f"declares n_out {n_out}, but halves {x} to {out}", at="n_out", dims=[half])
    ctx.activation()
    ctx.activation("gate_activation")
    ctx.building(out)
    check_activation(ctx, x)
    check_activation(ctx, x, "gate_activation", "sigmoid")
    return out


@layer_rule("reduce_out")
def reduce_out(ctx: Context) -> TensorType:
    x = ctx.input(in_dim=None)
    pieces = ctx.integer("num_pieces", least=1)
    out = _grouped(ctx, x, pieces, "num_pieces")
    ctx.building(out)
    ctx.one_of("mode", ("max", "sum", "avg", "mean"))
    if x.known and x.feature_axis != x.rank - 1:
        # RETURNN takes the last axis for the features, wherever they are.
        size = out.dims[x.require_axis("feature")]
        check_size(ctx, marked(x, "feature"), size, out)
        check_size(ctx, size, out.dims[-1], out)
    return out
