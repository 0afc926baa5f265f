"""Constants and variables."""

from __future__ import annotations

from typing import Any

from netlint.plugin import (
    BATCH,
    Context,
    Dim,
    NumpyArray,
    NumpyInt,
    TensorType,
    Undecidable,
    Unknown,
    layer_rule,
)
from netlint_plugins._axes import checked, fit
from netlint_plugins._faults import contradiction, invalid, mismatch, missing, no_features, unsuitable
from netlint_plugins._options import dtype_option, feature_place, optional_layer, refuse_sources, shape_option, tags_for

_DTYPES = {bool: "bool", int: "int32", float: "float32"}


@layer_rule("constant", sources="optional", limit="An array from an absent file or from unread code needs `shape`.")
def constant(ctx: Context) -> TensorType:
    ctx.layers("shape_deps")
    value, dtype = ctx.raw("value", 0.0), dtype_option(ctx, None)
    shaped = ctx.option("shape", None) is not None
    sizes = value.shape if isinstance(value, NumpyArray) else None
    if isinstance(value, Unknown) and not shaped and not ctx.option("with_batch_dim", False):
        ctx.publish(static_array=True)
    if sizes is not None:
        dtype = dtype or value.dtype
    elif not (isinstance(value, Unknown) and shaped):
        value = ctx.option("value", 0.0)
        if isinstance(value, (list, tuple, dict)) or value is None:
            raise ctx.bad_value("value", "a number or a NumPy array")
        if not isinstance(value, (int, float, str)):
            raise Undecidable("its value is neither a number nor a string", ctx.span("value"))
        if dtype is None and isinstance(value, (str, NumpyInt)):
            raise missing(f'needs a "dtype" for the value {value!r}', at="value")
        dtype = dtype or next(name for kind, name in _DTYPES.items() if isinstance(value, kind))
        ctx.publish(constant=value)
    dims = _constant_dims(ctx, sizes or (), shaped=shaped)
    if ctx.option("with_batch_dim", False) and BATCH not in dims:
        dims.insert(0, BATCH)
    out = TensorType(dims, dtype, sparse_dim=ctx.dim("sparse_dim"))
    if ctx.has("feature_dim"):
        out = out.replace(feature=feature_place(ctx, out))
    ctx.name_tensor(f"{ctx.name}_const")
    ctx.building(checked(out))
    refuse_sources(ctx)
    _check_value(ctx, value, dtype)
    return out


def _constant_dims(ctx: Context, sizes: tuple[int, ...], *, shaped: bool) -> list[Dim]:
    name = f"{ctx.name}_const:static"
    if not shaped:
        return tags_for(ctx, sizes, name, lambda _: "value")
    dims = shape_option(ctx, name)
    declared = tuple(dim.size_or_unknown for dim in dims)
    if sizes and declared != sizes and "?" not in declared:
        message = f"declares the shape [{','.join(map(str, dims))}], but its value has the shape {list(sizes)}"
        raise contradiction(message, at="shape", dims=dims)
    return dims


def _check_value(ctx: Context, value: Any, dtype: str | None) -> None:
    if isinstance(value, Unknown) or dtype is None:
        return
    whole = "int" in dtype or dtype == "bool"
    if isinstance(value, str) != (dtype == "string") or (whole and isinstance(value, float)):
        raise invalid(f"has the value {value!r}, which is no {dtype}", at="value" if ctx.has("value") else "dtype")


@layer_rule("variable", sources="optional")
def variable(ctx: Context) -> TensorType:
    initial = optional_layer(ctx, "init_by_layer")
    own, dtype = shape_option(ctx, f"{ctx.name}:static"), dtype_option(ctx, "float32")
    for index, dim in enumerate(own):
        if dim.size_or_unknown in (None, 0):
            message = f"needs a static size above zero for each axis, but has {dim}"
            raise no_features(message, at=("shape", index), dims=[dim])
    front: list[Dim] = (
        [BATCH] if ctx.option("add_batch_axis", not ctx.dialect.has("variable_has_no_batch_axis")) else []
    )
    if ctx.option("add_time_axis", False):
        front.append(ctx.new_dim(f"{ctx.name}:dummy-time", 1, at="add_time_axis"))
    out = TensorType([*front, *own], dtype)
    if not ctx.dialect.has("variable_has_no_batch_axis"):
        out = out.replace(time=len(front) - 1 if ctx.option("add_time_axis", False) else None)
    ctx.building(out)
    refuse_sources(ctx)
    name = ctx.option("param_name", None) or ctx.name
    if not isinstance(name, str):
        raise ctx.bad_value("param_name", "a string")
    if ctx.option("saveable", True):
        sizes = [ctx.sized(dim, f"axis {index}") for index, dim in enumerate(own)]
        ctx.parameter(name, *sizes, dtype=dtype, optional=bool(ctx.option("non_critical_for_restore", False)))
    if initial and initial.output.known:
        _require_value(ctx, initial.output, TensorType(own, dtype), "init_by_layer")
    return out


def _require_value(ctx: Context, value: TensorType, target: TensorType, at: str) -> None:
    """A variable takes a value with its axes in any order, but none is broadcast."""
    sizes = fit(ctx, value, target, at).sizes
    if None not in (*sizes, *target.sizes) and sizes != target.sizes:
        raise mismatch(f"cannot put {value} into the variable {target}", at=at, dims=value.dims)


def _read_variable(ctx: Context) -> TensorType:
    variable = ctx.layer("var")
    if ctx.option("control_dependencies", None):
        ctx.layers("control_dependencies")
    return variable.output


def _require_variable(ctx: Context) -> None:
    found = ctx.layer("var")
    if found.output.known and found.layer_class not in ("variable", "variable_assign", "variable_read"):
        raise unsuitable(f"needs a variable layer in var, but {found.name!r} is none", at="var")


@layer_rule("variable_assign", sources="optional")
def variable_assign(ctx: Context) -> TensorType:
    target, value = _read_variable(ctx), ctx.layer("value").output
    out = TensorType([], "int32", bare=True)
    ctx.name_tensor(ctx.name)
    ctx.building(out)
    _require_variable(ctx)
    ctx.one_of("op", ("assign", "add"), "assign")
    _require_value(ctx, value, target, "value")
    return out


@layer_rule("variable_read", sources="optional")
def variable_read(ctx: Context) -> TensorType:
    out = _read_variable(ctx)
    ctx.building(out)
    _require_variable(ctx)
    if out.batch_axis is not None:
        raise unsuitable("cannot read a variable that has add_batch_axis", at="var")
    return out
