"""What the classes that hand on their concatenated input share."""

from __future__ import annotations

from netlint.plugin import Context, TensorType
from netlint_plugins._faults import contradiction


def copy_types(ctx: Context) -> tuple[TensorType, TensorType]:
    """The input, and the type that `n_out` and `out_type` declare for its copy."""
    if ctx.raw("extra_deps"):
        ctx.layers("extra_deps")
    x = ctx.input(in_dim=ctx.dim("in_dim") or ctx.dim("out_dim"))
    if not x.known or not (ctx.raw("out_type") or ctx.has("n_out")):
        return x, x
    out_type = ctx.out_type() or {}
    if isinstance(out_type, dict):
        out_type = {**out_type, "sparse": True} if x.sparse else out_type
        if ctx.has("n_out"):
            out_type.pop("dim", None)
        elif x.feature_dim and not x.feature_dim.is_dynamic:
            out_type.setdefault("dim", x.feature_dim.size_or_unknown)
    return x, ctx.default_output(out_type)


def check_copy(ctx: Context, x: TensorType, declared: TensorType) -> None:
    """Whatever was declared, the result is the input. RETURNN notices only if the marks are elsewhere."""
    if declared is x or not (x.known and declared.known):
        return
    if (declared.time_axis, declared.feature_axis) != (x.time_axis, x.feature_axis):
        raise contradiction(f"declares {declared}, but copies {x}", at="out_type" if ctx.has("out_type") else "n_out")
    n_out = ctx.raw("n_out")
    if isinstance(n_out, int) and x.feature_dim and x.feature_dim.size_or_unknown not in (n_out, "?"):
        fault = contradiction(f"declares n_out {n_out}, but copies {x}", at="n_out", dims=[x.feature_dim])
        fault.note = "RETURNN goes on with the size of the input."
        ctx.report(fault, "warning")


def build_copy(ctx: Context) -> TensorType:
    """Infer and build a plain copy of the input."""
    x, declared = copy_types(ctx)
    ctx.building(declared)
    check_copy(ctx, x, declared)
    return x
