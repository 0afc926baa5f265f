"""The frontend's arithmetic, reductions, layers and losses. Its modules are read from RETURNN's source."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import (
    Axis,
    Dim,
    Dims,
    FrontendOperand,
    FrontendTensor,
    Ints,
    Primitive,
    Rejected,
    Undecidable,
    Unknown,
    codes,
    convert,
    function_rule,
    known,
    session,
    sizes,
    value_rule,
)
from netlint_plugins.pytorch._shared import rf, spread
from netlint_plugins.pytorch.frontend_tensors import dtype_named, members

_UNARY = """exp expm1 log safe_log log1p sqrt rsqrt square abs tanh sigmoid log_sigmoid sin cos ceil floor round relu
    relu_square elu selu silu swish gelu softplus leaky_relu neg reciprocal scaled_gradient scaled_gradient_ext
    label_smoothed_log_prob_gradient smooth_one_hot_gradient clip_by_value audio.specaugment"""
_OPERATORS = "add sub mul truediv floordiv mod pow and or"
_BACKEND = "returnn.frontend.Backend"


def union(*tensors: FrontendTensor) -> list[Dim]:
    dims = list(max(tensors, key=lambda tensor: len(tensor.dims)).dims)
    for dim in (dim for tensor in tensors for dim in tensor.dims):
        verdicts = [(own.equals(dim), own.size == dim.size) for own in dims]
        if not any(same or (same is None and is_as_long) for same, is_as_long in verdicts):
            if any(same is None for same, _ in verdicts):
                raise Undecidable("it is not known whether two dims are the same")
            dims.append(dim)
    return dims


def _combined(operands: list[FrontendTensor], allow_all: bool = False) -> FrontendTensor:
    dims, widest = union(*operands), max(operands, key=lambda operand: len(operand.dims))
    if len(dims) > len(widest.dims) and not allow_all:
        # No error: RETURNN's compiled operators let this pass, and only their Python fallback refuses it.
        extra = dims[len(widest.dims)]
        twins = [dim for dim in widest.dims if dim.size == extra.size]
        help = "dims match by identity, not by name or size" if twins else "use rf.combine_bc if that is meant"
        shapes = " and ".join(str(x) for x in operands if x.dims)
        message = f"broadcasts both of {shapes}, to {FrontendTensor(dims)}"
        session().warn(codes.WRONG_AXIS_ROLE, message, extra.axis, *(x.axis for x in twins), help=help)
    result = widest.like(dims)
    result.in_order = len(dims) < 2 or (widest.in_order and sum(bool(x.dims) for x in operands) == 1)
    if any(operand.sparse_dim for operand in operands):
        result.sparse_dim = Unknown("RETURNN decides whether the result is sparse")
    result.dtype = widest.dtype if widest.dtype and "float" in widest.dtype else None
    return result


@function_rule(*rf(_UNARY), *members("__neg__ __invert__ __abs__"))
def unary(a: FrontendTensor, *options: Any, **more: Any) -> FrontendTensor:
    return a.like()


@function_rule(*rf("is_finite is_infinite is_neg_infinite logical_not"))
def test(a: FrontendTensor) -> FrontendTensor:
    return FrontendTensor(a.dims, "bool")


@function_rule(*rf("cast"))
def cast(tensor: FrontendTensor, dtype: Any) -> FrontendTensor:
    result = tensor.like()
    result.dtype, result.in_order = dtype_named(dtype, None), tensor.in_order
    result.sparse_dim = tensor.sparse_dim and Unknown("RETURNN decides whether the result is sparse")
    return result


@function_rule(
    *rf("add sub mul true_divide floor_divide mod pow squared_difference logical_and logical_or maximum minimum"),
    *members(" ".join(f"__{side}{name}__" for name in _OPERATORS.split() for side in ("", "r"))),
)
def binary(a: Any, b: Any) -> Any:
    if not any(isinstance(known(side), FrontendTensor) for side in (a, b) if not isinstance(side, Unknown)):
        raise Undecidable("it combines values that are not known to be tensors")
    return _combined([convert(a, "FrontendOperand"), convert(b, "FrontendOperand")])


@function_rule(*rf("less less_equal greater greater_equal equal not_equal"), *members("__lt__ __le__ __gt__ __ge__"))
def comparison(a: FrontendOperand, b: FrontendOperand) -> FrontendTensor:
    return FrontendTensor(_combined([a, b]).dims, "bool")


@function_rule(*members("__eq__ __ne__"))
def equality(a: Any, b: Any) -> Any:
    return NotImplemented if b is None else comparison(a, b)


@function_rule(*rf("combine combine_bc"))
def combine(a: FrontendOperand, kind: Any, b: FrontendOperand, **options: Any) -> FrontendTensor:
    return _combined([a, b], allow_all=True)


@function_rule(*rf("compare compare_bc"))
def compare(a: FrontendOperand, kind: Any, b: FrontendOperand, **options: Any) -> FrontendTensor:
    return FrontendTensor(union(a, b), "bool")


@function_rule(*rf("where"))
def where(cond: FrontendOperand, true_: FrontendOperand, false_: FrontendOperand, **options: Any) -> FrontendTensor:
    values = _combined([true_, false_], allow_all=True)
    return values.like(union(cond, values))


@function_rule(*rf("dropout"))
def dropout(source: FrontendTensor, drop_prob: Any, *, axis: Any = None, on_forward: Any = False) -> FrontendTensor:
    if isinstance(axis, Dim):
        source.index(axis)
    return source.like()


@function_rule(*rf("softmax log_softmax normalize"))
def along(a: FrontendTensor, *, axis: Dims, **options: Any) -> FrontendTensor:
    a.without(*axis)
    return a.like()


@function_rule(
    *rf("reduce reduce_sum reduce_mean reduce_max reduce_min reduce_logsumexp reduce_logmeanexp reduce_all reduce_any")
)
def reduce(source: FrontendTensor, *, axis: Dims, mode: Any = "", **options: Any) -> FrontendTensor:
    if known(mode) in ("argmax", "argmin"):
        return position(source, axis=axis)
    result = source.like(source.without(*axis))
    result.sparse_dim = source.sparse_dim and Unknown("RETURNN decides whether the result is sparse")
    return result


@function_rule(*rf("reduce_argmax reduce_argmin"))
def position(source: FrontendTensor, *, axis: Dims, **options: Any) -> FrontendTensor:
    return FrontendTensor(source.without(*axis), None, axis[0] if len(axis) == 1 else Unknown("it counts several dims"))


@function_rule(*rf("moments"))
def moments(x: FrontendTensor, axis: Dims, **options: Any) -> Any:
    return x.like(x.without(*axis)), x.like(x.without(*axis))


@function_rule(*rf("matmul dot"))
def matmul(a: FrontendTensor, b: FrontendTensor, *, reduce: Dims, use_mask: Any = True) -> FrontendTensor:
    return FrontendTensor(union(FrontendTensor(a.without(*reduce)), FrontendTensor(b.without(*reduce))), a.dtype)


@function_rule(*rf("dot_attention"))
def dot_attention(
    query: FrontendTensor, keys: FrontendTensor, values: FrontendTensor, *, key_dim: Dim, axis: Dim, **options: Any
) -> FrontendTensor:
    keys.without(key_dim, axis)
    return FrontendTensor(
        union(FrontendTensor(query.without(key_dim)), FrontendTensor(values.without(axis))), query.dtype
    )


@function_rule(*rf("attention._rel_pos_self_attention"))
def relative_attention(
    q: FrontendTensor, k: Any, v: Any, pos_emb: Any, *, qk_feat_dim: Dim, v_feat_dim: Dim, **options: Any
) -> FrontendTensor:
    return q.like([*q.without(qk_feat_dim), v_feat_dim])


@function_rule(*rf("sinusoidal_positional_encoding"))
def positional_encoding(*, spatial_dim: Dim, feat_dim: Dim, offset: Any = None, **options: Any) -> FrontendTensor:
    outer = convert(0 if offset is None else offset, "FrontendOperand").dims
    return FrontendTensor([*outer, *[spatial_dim] * (not _is_single_step(spatial_dim)), feat_dim], feature_dim=feat_dim)


@function_rule(*rf("relative_positional_encoding"))
def relative_encoding(*, query_spatial_dim: Dim, key_value_spatial_dim: Dim, feat_dim: Dim, **options: Any) -> Any:
    offsets = query_spatial_dim.derived(
        "offsets", key_value_spatial_dim, query_spatial_dim.size + key_value_spatial_dim.size - 1
    )
    return FrontendTensor([offsets, feat_dim], feature_dim=feat_dim), offsets


def _is_single_step(dim: Dim) -> bool:
    return bool(dim.equals(session().named("returnn.tensor.single_step_dim")))


def _slid(dims: list[Dim], filters: Any, padding: Any, strides: Any, dilation: Any) -> list[Dim]:
    def each(values: Any, name: str) -> tuple[Any, ...]:
        items = list(session().items(values)) if isinstance(known(values), (list, tuple)) else [values or 1]
        return spread(tuple(x.size if isinstance(x, Dim) else convert(x, "Size") for x in items), len(dims), name)

    paddings = list(session().items(padding)) if isinstance(known(padding), (list, tuple)) else [padding] * len(dims)
    result = []
    for dim, size, pad, step, gap in zip(
        dims, each(filters, "filter size"), paddings, each(strides, "stride"), each(dilation, "dilation"), strict=False
    ):
        word = pad.lower() if isinstance(pad, str) else None
        lost = 0 if word == "same" else gap * (size - 1) - (0 if word else 2 * convert(pad, "Size"))
        is_same = lost == 0 and step == 1
        result.append(
            dim if is_same else dim.derived(f"slid by {step} less {lost}", 0, sizes.ceil_div(dim.size - lost, step))
        )
    return result


@function_rule(*rf("make_conv_out_spatial_dims"))
def conv_out_dims(
    in_spatial_dims: Dims,
    *,
    filter_size: Any,
    padding: Any,
    strides: Any = 1,
    dilation_rate: Any = 1,
    description_prefix: Any = None,
) -> Any:
    return _slid(in_spatial_dims, filter_size, padding, strides, dilation_rate)


@function_rule(*rf("conv"))
def conv(
    source: FrontendTensor,
    *,
    in_dim: Dim,
    out_dim: Dim,
    in_spatial_dims: Dims,
    filter_size: Any,
    padding: Any,
    out_spatial_dims: Dims | None = None,
    strides: Any = None,
    dilation_rate: Any = None,
    **options: Any,
) -> Any:
    slid = out_spatial_dims or _slid(in_spatial_dims, filter_size, padding, strides, dilation_rate)
    dims = source.why or [*source.without(in_dim, *in_spatial_dims), *slid, out_dim]
    return FrontendTensor(dims, source.dtype, None, out_dim), slid


@function_rule(*rf("pool"))
def pool(
    source: FrontendTensor,
    *,
    pool_size: Ints,
    in_spatial_dims: Dims,
    padding: Any = "valid",
    dilation_rate: Any = 1,
    strides: Any = None,
    out_spatial_dims: Dims | None = None,
    **options: Any,
) -> Any:
    slid = out_spatial_dims or _slid(in_spatial_dims, pool_size, padding, known(strides) or pool_size, dilation_rate)
    return source.like(None if source.why else [*source.without(*in_spatial_dims), *slid]), slid


@function_rule(*rf("audio.log_mel_filterbank_from_raw"))
def log_mel(raw_audio: FrontendTensor, *, in_spatial_dim: Dim, out_dim: Dim, **options: Any) -> Any:
    frames = Dim(Axis(sizes.varying_size("time")), "frames", ("frames", in_spatial_dim, 0))
    return FrontendTensor(
        raw_audio.why or [*raw_audio.without(in_spatial_dim), frames, out_dim], feature_dim=out_dim
    ), frames


@function_rule(*rf("cross_entropy"))
def cross_entropy(
    *, estimated: FrontendTensor, target: FrontendTensor, axis: Dim, estimated_type: Any
) -> FrontendTensor:
    frames = FrontendTensor(estimated.without(axis))
    targets = FrontendTensor(target.dims if known(target.sparse_dim) else target.without(axis))
    return FrontendTensor(union(frames, targets))


@function_rule(*rf("ctc_loss"))
def ctc_loss(
    *,
    logits: FrontendTensor,
    targets: FrontendTensor,
    input_spatial_dim: Dim,
    targets_spatial_dim: Dim,
    blank_index: Any,
    **options: Any,
) -> FrontendTensor:
    logits.index(input_spatial_dim)
    classes = logits.feature_dim
    if isinstance(classes, Dim) and isinstance(blank_index, int) and sizes.compare(blank_index, ">=", classes.size):
        raise Rejected(f"has blank_index={blank_index}, but scores for only {classes.size} classes", classes.axis)
    return FrontendTensor(targets.without(targets_spatial_dim))


class Backend(Primitive):
    class_paths = (_BACKEND,)


@value_rule(*members("_raw_backend"))
def backend(tensor: Any) -> Any:
    return Backend()


@function_rule(f"{_BACKEND}.batch_norm", f"{_BACKEND}.apply_rope")
def of_backend(backend: Any, source: FrontendTensor, *options: Any, **more: Any) -> FrontendTensor:
    return source.like()


@function_rule(f"{_BACKEND}.lstm")
def lstm(backend: Any, source: FrontendTensor, *, spatial_dim: Dim, in_dim: Dim, out_dim: Dim, **weights: Any) -> Any:
    time = [] if _is_single_step(spatial_dim) else [spatial_dim]
    outer = source.without(in_dim, *time)
    return FrontendTensor([*outer, *time, out_dim]), (
        FrontendTensor([*outer, out_dim]),
        FrontendTensor([*outer, out_dim]),
    )
