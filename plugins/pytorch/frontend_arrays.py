"""The frontend's functions that make tensors, or change their dims."""

from __future__ import annotations

from functools import reduce
from typing import Any

from netlint.modules.plugin import (
    Axis,
    Dim,
    Dims,
    FrontendTensor,
    Rejected,
    Undecidable,
    Unknown,
    convert,
    function_rule,
    known,
    session,
    sizes,
)
from netlint_plugins.pytorch._shared import rf
from netlint_plugins.pytorch.frontend_math import union
from netlint_plugins.pytorch.frontend_tensors import dtype_named, same


def _new(dims: list[Dim], dtype: str | None, sparse_dim: Any, feature_dim: Any) -> FrontendTensor:
    made = FrontendTensor(dims, dtype, sparse_dim, feature_dim)
    made.in_order = True
    return made


@function_rule(*rf("zeros ones random_uniform random_normal"))
def filled(
    dims: Dims, *, dtype: Any = None, sparse_dim: Any = None, feature_dim: Any = None, **options: Any
) -> FrontendTensor:
    return _new(dims, dtype_named(dtype, None), sparse_dim, feature_dim)


@function_rule(*rf("constant full fill"))
def constant(
    fill_value: Any, *, dims: Dims, dtype: Any = None, sparse_dim: Any = None, feature_dim: Any = None, **options: Any
) -> FrontendTensor:
    return _new(dims, dtype_named(dtype, None), sparse_dim, feature_dim)


@function_rule(*rf("zeros_like ones_like"))
def alike(other: FrontendTensor) -> FrontendTensor:
    return other.like()


@function_rule(*rf("range_over_dim"))
def range_over_dim(dim: Dim, **options: Any) -> FrontendTensor:
    return FrontendTensor([dim], None, dim)


def _replaced(source: FrontendTensor, old: list[Dim], new: list[Dim]) -> FrontendTensor:
    if source.why:
        return source.like()
    rest, at = source.without(*old), min(map(source.index, old), default=len(source.dims))
    return source.like([*rest[:at], *new, *rest[at:]])


def _term(operator: str, dims: list[Dim]) -> Dim:
    symbol = {"add": "+", "mul": "*"}[operator]
    return reduce(lambda a, b: a.derived(operator, b, sizes.arithmetic(a.size, symbol, b.size)), dims)


def _need_size(wanted: Dim, found: Dim, refusal: str) -> None:
    if isinstance(wanted.size, int) and isinstance(found.size, int) and wanted.size != found.size:
        raise Rejected(refusal, wanted.axis, found.axis, kind="AssertionError")


@function_rule(*rf("expand_dim"))
def expand_dim(source: FrontendTensor, dim: Dim) -> FrontendTensor:
    return _replaced(source, [], [dim])


@function_rule(*rf("expand_dims"))
def expand_dims(source: FrontendTensor, dims: Dims) -> FrontendTensor:
    return _replaced(source, [], dims)


@function_rule(*rf("squeeze"))
def squeeze(source: FrontendTensor, axis: Dim) -> FrontendTensor:
    _need_size(Dim(Axis(1)), axis, f"cannot remove the dim {axis}, whose size is not 1")
    return _replaced(source, [axis], [])


@function_rule(*rf("replace_dim"))
def replace_dim(source: FrontendTensor, *, in_dim: Dim, out_dim: Dim | None = None) -> Any:
    out_dim = out_dim or in_dim.derived("copy", 0, in_dim.size)
    _need_size(out_dim, in_dim, f"cannot replace the dim {in_dim} by {out_dim}")
    return _replaced(source, [in_dim], [out_dim]), out_dim


@function_rule(*rf("merge_dims"))
def merge_dims(source: FrontendTensor, *, dims: Dims, out_dim: Dim | None = None) -> Any:
    whole = _term("mul", dims) if dims else Dim(Axis(1))
    _need_size(out_dim or whole, whole, f"cannot merge {FrontendTensor(dims)} into {out_dim}")
    return _replaced(source, dims, [out_dim or whole]), out_dim or whole


@function_rule(*rf("split_dims"))
def split_dims(
    source: FrontendTensor, *, axis: Dim, dims: Dims, pad_to_multiples: Any = None, pad_value: Any = None
) -> FrontendTensor:
    if pad_to_multiples is None and dims:
        _need_size(axis, _term("mul", dims), f"cannot split the dim {axis} into {FrontendTensor(dims)}")
    return _replaced(source, [axis], dims)


@function_rule(*rf("reshape"))
def reshape(source: FrontendTensor, in_dims: Dims, out_dims: Dims) -> FrontendTensor:
    return _replaced(source, in_dims, out_dims)


@function_rule(*rf("split"))
def split(source: FrontendTensor, *, axis: Dim, out_dims: Dims) -> Any:
    _need_size(axis, _term("add", out_dims), f"cannot cut the dim {axis} into {FrontendTensor(out_dims)}")
    return tuple(_replaced(source, [axis], [dim]) for dim in out_dims)


@function_rule(*rf("concat"))
def concat(*sources: Any, out_dim: Dim | None = None, **options: Any) -> Any:
    pairs = [list(session().items(source)) for source in sources]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise Undecidable("it joins what are not known to be pairs of a tensor and a dim")
    tensors, dims = [convert(x, "FrontendTensor") for x, _ in pairs], [convert(dim, "Dim") for _, dim in pairs]
    whole = out_dim or _term("add", dims)
    rests = [FrontendTensor(tensor.without(dim)) for tensor, dim in zip(tensors, dims, strict=True)]
    result = tensors[0].like([*union(*rests), whole])
    result.feature_dim = whole if tensors[0].feature_dim is dims[0] else result.feature_dim
    return result, whole


@function_rule(*rf("pad"))
def pad(source: FrontendTensor, *, axes: Dims, padding: Any, out_dims: Dims | None = None, **options: Any) -> Any:
    if out_dims is None:
        pairs = [
            [x.size if isinstance(x, Dim) else convert(known(x), "int") for x in session().items(pair)]
            for pair in session().items(padding)
        ]
        out_dims = [
            dim.derived(f"padded by {pair}", 0, dim.size + sum(pair)) for dim, pair in zip(axes, pairs, strict=False)
        ]
    return _replaced(source, axes, out_dims), out_dims


@function_rule(*rf("shift_right shift_left reverse_sequence"))
def shifted(source: FrontendTensor, *, axis: Dim, **options: Any) -> FrontendTensor:
    source.index(axis)
    return source.like()


@function_rule(*rf("slice"))
def cut(
    source: FrontendTensor, *, axis: Dim, size: Any = None, out_dim: Dim | None = None, start: Any = None, **bounds: Any
) -> Any:
    if isinstance(known(start), FrontendTensor):
        raise Undecidable("it slices from a position that is a tensor")
    part = out_dim or (size if isinstance(size, Dim) else axis.derived("sliced", id(bounds), sizes.unknown_size()))
    return _replaced(source, [axis], [part]), part


@function_rule(*rf("gather"))
def gather(
    source: FrontendTensor, *, indices: Any, axis: Dim | None = None, clip_to_valid: Any = False
) -> FrontendTensor:
    picked = convert(indices, "FrontendOperand")
    rest = FrontendTensor(source.without(axis or convert(picked.sparse_dim, "Dim")))
    return source.like(union(picked, rest))


@function_rule(*rf("pack_padded"))
def pack_padded(source: FrontendTensor, *, dims: Dims, out_dim: Dim | None = None, enforce_sorted: Any = False) -> Any:
    packed = out_dim or Dim(Axis(sizes.varying_size()), "packed", ("packed", *dims))
    return _replaced(source, dims, [packed]), packed


@function_rule(*rf("sparse_to_dense one_hot"))
def sparse_to_dense(labels: FrontendTensor, *, axis: Dim | None = None, **values: Any) -> FrontendTensor:
    classes = axis or convert(labels.sparse_dim, "Dim")
    return FrontendTensor([*labels.dims, classes], None, None, classes)


@function_rule(*rf("set_sparse_dim"))
def set_sparse_dim(tensor: FrontendTensor, sparse_dim: Any) -> FrontendTensor:
    result = same(tensor)
    result.sparse_dim = sparse_dim
    return result


@function_rule(*rf("cond"))
def cond(pred: Any, true_fn: Any, false_fn: Any) -> Any:
    if isinstance(pred, bool):
        return session().call(true_fn if pred else false_fn)
    why = pred if isinstance(pred, Unknown) else Unknown("it depends on the values of a tensor")
    return session().either(why, lambda: session().call(true_fn), lambda: session().call(false_fn))


@function_rule(*rf("dropout_broadcast_default use_mask_default get_default_device get_default_float_dtype"))
def default(**options: Any) -> Any:
    return Unknown("it is a default of RETURNN's that decides no shape", path="a default")


@function_rule(*rf("scan while_loop"))
def loop(*args: Any, **kwargs: Any) -> Any:
    raise Undecidable("netlint does not follow the frontend's loops")
