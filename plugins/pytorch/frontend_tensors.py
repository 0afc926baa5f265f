"""The attributes of the frontend's tensors and dims, and its parameters."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from netlint.modules.plugin import (
    Axis,
    Dim,
    Dims,
    DimSet,
    FrontendTensor,
    Object,
    Rejected,
    Tensor,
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
from netlint_plugins.pytorch._shared import rf, same_axis

TENSOR = FrontendTensor.class_paths[0]
_DIM, _SET = Dim.class_paths[0], DimSet.class_paths[0]


def members(names: str) -> list[str]:
    return [f"{TENSOR}.{name}" for name in names.split()]


def dtype_named(dtype: Any, default: str | None) -> str | None:
    return default if dtype is None else dtype if isinstance(dtype, str) else None


@function_rule(*rf("Parameter"))
def parameter(
    dims_or_tensor: Any = None, dtype: Any = None, *, dims: Any = None, sparse_dim: Any = None, **options: Any
) -> Any:
    given = dims_or_tensor if dims is None else dims
    try:
        own = list(given.dims) if isinstance(given, FrontendTensor) else convert(given, "Dims")
        made = FrontendTensor(own, dtype_named(dtype, "int32" if sparse_dim else "float32"), sparse_dim)
        if any(sizes.varies(dim.size) for dim in own):
            raise Rejected(f"needs static dims, but gets {made}", code=codes.BAD_MODULE_ARGUMENT, kind="AssertionError")
    except Undecidable as gap:
        if isinstance(given, (list, tuple)) and any(isinstance(dim, int) for dim in given):
            help = "write Dim(size, name=...)"
            raise Rejected("needs dims, not numbers", code=codes.WRONG_TYPE, help=help, kind="TypeError") from None
        made = FrontendTensor(Unknown(gap.reason, gap.span), None)
    made.class_paths, made.in_order = ("returnn.frontend.Parameter", TENSOR), True
    made.options = {"non_critical_for_restore": False, "auxiliary": False, "trainable": None, "initial": None}
    made.options |= {key: value for key, value in options.items() if key != "device"}
    return made


@value_rule(*members("dims dim_tags"))
def dims_of(tensor: FrontendTensor) -> Any:
    return tensor.dims if tensor.in_order else DimSet(tensor.dims)


@value_rule(*members("dims_set"))
def dims_set(tensor: FrontendTensor) -> Any:
    return DimSet(tensor.dims)


@function_rule(f"{_SET}.__contains__")
def holds(dims: Any, dim: Dim) -> Any:
    verdicts = [own.equals(dim) for own in dims.dims]
    return True in verdicts or (None in verdicts and Unknown("it compares dims that RETURNN may simplify"))


@function_rule(f"{_SET}.__iter__")
def each_dim(dims: Any) -> Any:
    return iter(dims.dims)


@function_rule(f"{_SET}.__len__")
def count(dims: Any) -> Any:
    return len(dims.dims)


@function_rule(*members("remaining_dims"))
def remaining_dims(tensor: FrontendTensor, remove: Dims | None = None) -> Any:
    return tensor.without(*remove or ())


@value_rule(*members("batch_ndim"))
def rank(tensor: FrontendTensor) -> Any:
    return len(tensor.dims)


@value_rule(*members("dtype"))
def dtype_of(tensor: FrontendTensor) -> Any:
    is_exact = tensor.dtype is not None and "float" not in tensor.dtype  # autocast chooses among the floats
    return tensor.dtype if is_exact else Unknown("its dtype is known only when the model runs")


@value_rule(*members("sparse_dim"))
def sparse_dim_of(tensor: FrontendTensor) -> Any:
    return tensor.sparse_dim


@value_rule(*members("sparse"))
def is_sparse(tensor: FrontendTensor) -> Any:
    return known(tensor.sparse_dim) is not None


@value_rule(*members("feature_dim"))
def feature_dim_of(tensor: FrontendTensor) -> Any:
    return tensor.feature_dim or Unknown("RETURNN chooses its feature dim")


@value_rule(*members("feature_dim_or_sparse_dim"))
def classes_or_features(tensor: FrontendTensor) -> Any:
    return tensor.sparse_dim or feature_dim_of(tensor)


@value_rule(*members("dim"))
def width(tensor: FrontendTensor) -> Any:
    size = known(classes_or_features(tensor)).size
    return size if isinstance(size, int) else Unknown("its size is not known")


@value_rule(*members("raw_tensor placeholder"))
def raw_tensor(tensor: FrontendTensor) -> Tensor:
    if tensor.raw:
        return tensor.raw
    if not tensor.in_order:
        raise Undecidable("the order of its axes is RETURNN's choice")
    raw = Tensor((replace(dim.axis, size=dim.size) for dim in tensor.dims), tensor.dtype)
    return raw.saved("parameter") if tensor.is_parameter else raw


@function_rule(*members("get_batch_dim_tag"))
def batch_dim_of(tensor: FrontendTensor) -> Any:
    return _with_role(tensor, "batch")


@function_rule(*members("get_time_dim_tag"))
def time_dim_of(tensor: FrontendTensor) -> Any:
    return _with_role(tensor, "time")


def _with_role(tensor: FrontendTensor, role: str) -> Dim:
    found = [dim for dim in tensor.dims if sizes.role_of(dim.size) == role]
    if len(found) != 1:
        raise Undecidable(f"it is not known which dim is the {role}")
    return found[0]


@function_rule(*members("get_sequence_lengths"))
def sequence_lengths(tensor: FrontendTensor) -> Any:
    return lengths(time_dim_of(tensor)).raw


@function_rule(*members("copy copy_masked"), *rf("copy_to_device stop_gradient identity _utils.keep_dtype"))
def same(source: FrontendTensor, *args: Any, **kwargs: Any) -> FrontendTensor:
    result = source.like()
    result.in_order, result.raw = source.in_order, source.raw and source.raw.rearranged()
    return result


@function_rule(*members("copy_transpose"))
def copy_transpose(tensor: FrontendTensor, perm: Any, allow_int: Any = True) -> FrontendTensor:
    order = convert(perm, "Dims")
    if tensor.without(*order):
        raise Rejected(f"must name each dim of {tensor}", kind="AssertionError")
    result = tensor.like(order)
    result.in_order = True
    return result


@function_rule(*members("copy_compatible_to_dims_raw"))
def raw_in_order(tensor: FrontendTensor, dims: Dims) -> Tensor:
    present = [holds(DimSet(tensor.dims), dim) for dim in dims]
    return Tensor(
        (dim.size if known(is_there) else 1 for dim, is_there in zip(dims, present, strict=True)), tensor.dtype
    )


@function_rule(*members("verify_out_shape assign assign_add assign_key"))
def no_result(tensor: Any, *args: Any, **kwargs: Any) -> None:
    """These check or change only values."""


@function_rule(*rf("convert_to_tensor"))
def convert_to_tensor(
    value: Any,
    *,
    dims: Any = None,
    dtype: Any = None,
    sparse_dim: Any = None,
    feature_dim: Any = None,
    shape: Any = None,
    **options: Any,
) -> FrontendTensor:
    if isinstance(value, FrontendTensor):
        return value
    given = shape if dims is None else dims
    if given is None and not isinstance(value, (int, float)):
        raise Undecidable("RETURNN makes new dims for a raw tensor")
    made = FrontendTensor(
        convert(given or (), "Dims"), dtype_named(dtype, getattr(value, "dtype", None)), sparse_dim, feature_dim
    )
    made.in_order = True
    if isinstance(value, Tensor) and not value.why:
        refusal = f"cannot give the dims {made} to {value}"
        if value.rank != len(made.dims):
            raise Rejected(refusal, kind="AssertionError")
        for axis, dim in zip(value.axes, made.dims, strict=True):
            if isinstance(dim.size, int):
                same_axis(axis, Axis(dim.size), refusal)
        made.raw = value
    return made


@value_rule(f"{_DIM}.dyn_size_ext")
def lengths(dim: Dim) -> Any:
    if isinstance(dim.size, int):
        return None
    role = sizes.role_of(dim.size)
    if role is None or session().stage in ("config", "init") or not sizes.is_free(dim.size):
        raise Undecidable("the lengths of a dim are not known")
    batch = [session().named("returnn.tensor.batch_dim")] if role == "time" else []
    made = FrontendTensor(batch, "int32")
    made.raw = Tensor([dim.size for dim in batch], "int32")
    made.raw.top = dim.size
    return made


@value_rule(f"{_DIM}.dyn_size")
def raw_lengths(dim: Dim) -> Any:
    found = lengths(dim)
    return found and found.raw


@function_rule(f"{_DIM}.get_size_tensor")
def size_tensor(dim: Dim, device: Any = None) -> FrontendTensor:
    return lengths(dim) or FrontendTensor((), "int32")


@function_rule(f"{_DIM}.get_dim_value")
def dim_value(dim: Dim) -> Any:
    if isinstance(dim.size, int):
        return dim.size
    value = Tensor([], "int32")
    value.top = dim.size
    return value


@function_rule(f"{_DIM}.is_static")
def is_static(dim: Dim) -> Any:
    return Unknown("the size of a dim is not known") if sizes.shown(dim.size) == "?" else isinstance(dim.size, int)


@function_rule(f"{_DIM}.need_masking")
def need_masking(dim: Dim) -> Any:
    if isinstance(dim.size, int) or sizes.role_of(dim.size) == "batch":
        return False
    return sizes.role_of(dim.size) == "time" or Unknown("it is not known whether a dim has lengths")


@function_rule("returnn.util.basic.RefIdEq")
def identity_of(value: Any) -> Any:
    return hash(value) if isinstance(known(value), Object) else id(value)


@function_rule(*rf("build_from_dict._get_cls_name"))
def full_name(cls: Any) -> Any:
    module, name = (known(session().attribute(cls, part)) for part in ("__module__", "__name__"))
    return f"{convert(module, 'str')}.{convert(name, 'str')}"
