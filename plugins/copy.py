"""Layers that hand on their input or the data."""

from __future__ import annotations

from netlint.plugin import Context, Fault, TensorType, layer_rule


@layer_rule("source", sources="optional")
def source(ctx: Context) -> TensorType:
    data = ctx.data(ctx.option("data_key", None), "data_key")
    ctx.name_tensor(data.tensor_name)
    ctx.building(data.output)
    if ctx.sources():
        raise Fault("NL104", 'reads the data, so it takes no "from"', at="from")
    return data.output


@layer_rule("copy", "dropout")
def copy(ctx: Context) -> TensorType:
    if ctx.raw("extra_deps"):
        ctx.layers("extra_deps")
    x = declared = ctx.input(in_dim=ctx.dim("in_dim") or ctx.dim("out_dim"))
    if len(ctx.sources()) == 1 and "last_steps" in (facts := ctx.sources()[0].facts):
        ctx.publish(last_steps=facts["last_steps"])
    if x.known and (ctx.raw("out_type") or ctx.has("n_out")):
        out_type = ctx.out_type() or {}
        if isinstance(out_type, dict):
            out_type = {**out_type, "sparse": True} if x.sparse else out_type
            if ctx.has("n_out"):
                out_type.pop("dim", None)
            elif x.feature_dim and not x.feature_dim.is_dynamic:
                out_type.setdefault("dim", x.feature_dim.size_or_unknown)
        declared = ctx.default_output(out_type)
    ctx.building(declared)
    # Whatever was declared, the result is the input. RETURNN notices only if the marks are elsewhere.
    if declared is not x and (declared.time_axis, declared.feature_axis) != (x.time_axis, x.feature_axis):
        raise Fault("NL203", f"declares {declared}, but copies {x}", at="out_type" if ctx.has("out_type") else "n_out")
    n_out, size = ctx.raw("n_out"), x.feature_dim.size_or_unknown if x.feature_dim else "?"
    if declared is not x and x.feature_dim and isinstance(n_out, int) and size not in (n_out, "?"):
        note = "RETURNN goes on with the size of the input."
        message = f"declares n_out {n_out}, but copies {x}"
        ctx.report(Fault("NL203", message, at="n_out", dims=[x.feature_dim], note=note), "warning")
    return x
