"""Layers that draw random numbers."""

from __future__ import annotations

from typing import Any

from netlint.plugin import Context, Dim, Layer, TensorType, layer_rule
from netlint_plugins._axes import checked, declared
from netlint_plugins._faults import invalid, unsuitable
from netlint_plugins._options import dtype_option, feature_place, is_list_of, layer_or_value, shape_option

_STATE_SIZES = {"philox": 3, "threefry": 2, "auto_select": 3}
"""By algorithm, in the order of TensorFlow's numbers for them, which start at 1."""
_MOMENTS = ("mean", "stddev", "bound", "minval", "maxval")


def _state_dim(ctx: Context) -> Dim:
    given = ctx.option("algorithm", None)
    name = given.lower() if isinstance(given, str) else "philox" if given is None else given
    if isinstance(name, int):
        name = dict(enumerate(_STATE_SIZES, 1)).get(name)
    name = "auto_select" if name in ("autoselect", "auto-select") else name
    if not isinstance(name, str) or name not in _STATE_SIZES:
        raise ctx.unknown_name("algorithm", given, _STATE_SIZES)
    if isinstance(given, str):
        message = "names its algorithm, which RETURNN cannot look up in recent releases of TensorFlow"
        number = list(_STATE_SIZES).index(name) + 1
        edits = ctx.edit("algorithm", number, safe=True)
        ctx.report(invalid(message, at="algorithm", help=f"use its number, {number}", edits=edits), "warning")
    return ctx.new_dim(f"random_{name.upper()}_state", _STATE_SIZES[name], "feature", at="algorithm")


@layer_rule("random_state_init", sources="optional")
def random_state_init(ctx: Context) -> TensorType:
    return TensorType([declared(ctx, _state_dim(ctx))], "int64")


@layer_rule("random", sources="optional")
def random(ctx: Context) -> TensorType:
    moments = {at: value for at in _MOMENTS if (value := layer_or_value(ctx, at)) is not None}
    state = ctx.layer("explicit_state", None)
    ctx.layers("shape_deps")
    shape = ctx.option("shape")
    if not is_list_of(shape, int, Dim):
        raise ctx.bad_value("shape", "a list of integers and dim tags")
    ctx.collocate("end")
    steps = [ctx.loop.axis] if ctx.loop and not ctx.loop.stepwise else []
    dims = [
        size if isinstance(size, Dim) else ctx.new_dim(f"{ctx.name}:dim{index}", size, at="shape")
        for index, size in enumerate([*steps, *shape])
    ]
    out = TensorType(dims, dtype_option(ctx, "float32"), sparse_dim=ctx.dim("sparse_dim"))
    if ctx.dim("feature_dim"):
        out = out.replace(feature=feature_place(ctx, out))
    ctx.building(checked(out))
    _declare_state(ctx, state)
    _require_scalars(moments)
    _check_distribution(ctx, set(moments), out.dtype)
    return out


def _declare_state(ctx: Context, state: Layer | None) -> None:
    dim, static, updates = _state_dim(ctx), ctx.option("static", None), ctx.option("auto_update_state", None)
    if state is not None:
        if static or ctx.option("seed", None) is not None:
            at = "static" if static else "seed"
            raise invalid(f'has both "explicit_state" and "{at}"', at=at)
        if updates and state.layer_class == "random_state_init":
            raise unsuitable("can update its explicit_state only if that is a variable", at="auto_update_state")
    elif updates is not None and bool(updates) == bool(static):
        raise ctx.bad_value("auto_update_state", 'the opposite of "static", or left out')
    elif not static:
        ctx.parameter("StateVar", ctx.sized(dim, "generator state"), dtype="int64", auxiliary=True)


def _require_scalars(values: dict[str, Any]) -> None:
    for at, value in values.items():
        if isinstance(value, Layer) and value.output.known and value.output.rank:
            raise unsuitable(f"needs a scalar as its {at}, but gets {value.output}", at=at)


def _check_distribution(ctx: Context, given: set[str], dtype: str | None) -> None:
    name = ctx.one_of("distribution", ("uniform", "normal", "truncated_normal"))
    if name == "uniform":
        if given not in ({"maxval"}, {"minval", "maxval"}, {"bound"}, {"stddev"}, {"mean", "stddev"}):
            message = f"has {sorted(given) or 'nothing'} to bound its uniform distribution"
            raise invalid(message, at="distribution", help='give "maxval", "bound" or "stddev", not a mix')
        return
    if surplus := sorted(given & ({"bound", "minval", "maxval"} if name == "normal" else {"bound"})):
        raise invalid(f"has {surplus[0]}, which a {name} distribution does not take", at=surplus[0])
    if dtype and "float" not in dtype:
        raise ctx.bad_value("dtype", f"a float type for a {name} distribution")


@layer_rule("rand_int", sources="optional")
def rand_int(ctx: Context) -> TensorType:
    bounds = {at: layer_or_value(ctx, at) for at in ("maxval", "minval")}
    dims = shape_option(ctx, f"{ctx.name}:static")
    out = checked(TensorType(dims, dtype_option(ctx, "int32"), sparse_dim=ctx.dim("sparse_dim")))
    ctx.building(out)
    _require_scalars(bounds)
    return out
