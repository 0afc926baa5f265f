"""Layers that hand on their input or the data."""

from __future__ import annotations

from netlint.plugin import Context, TensorType, layer_rule
from netlint_plugins._copying import build_copy
from netlint_plugins._options import refuse_sources


@layer_rule("source", sources="optional")
def source(ctx: Context) -> TensorType:
    data = ctx.data(ctx.option("data_key", None), "data_key")
    ctx.name_tensor(data.tensor_name)
    ctx.building(data.output)
    refuse_sources(ctx, "reads the data")
    return data.output


@layer_rule("copy", "dropout")
def copy(ctx: Context) -> TensorType:
    if len(sources := ctx.sources()) == 1:
        # RETURNN looks through copies for the layer behind them.
        facts = {"computed_by": sources[0].layer_class, **sources[0].facts}
        ctx.publish(**{name: facts[name] for name in ("last_steps", "length_of", "computed_by") if name in facts})
    else:
        ctx.publish(computed_by="concat")
    return build_copy(ctx)
