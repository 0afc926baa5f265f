"""Layers that show or record their input, or tell the state of training."""

from __future__ import annotations

from netlint.plugin import Context, Fault, TensorType, codes, layer_rule
from netlint_plugins._faults import contradiction, unsuitable
from netlint_plugins._options import only_source, some_sources
from netlint_plugins._results import require_dense


@layer_rule("identity")
def identity(ctx: Context) -> TensorType:
    if not isinstance(ctx.option("control_dependencies", None), (list, tuple, type(None))):
        raise ctx.bad_value("control_dependencies", "a list of layers")
    if ctx.raw("control_dependencies"):
        ctx.layers("control_dependencies")
    for source in ctx.sources()[:1]:
        ctx.building(source.output)
    return only_source(ctx).output


@layer_rule("print")
def print_layer(ctx: Context) -> TensorType:
    return only_source(ctx).output


@layer_rule("hdf_dump")
def hdf_dump(ctx: Context) -> TensorType:
    extra = ctx.option("extra", None) or {}
    if not isinstance(extra, dict):
        raise ctx.bad_value("extra", "a dict of layers")
    for key in extra:
        ctx.layer(("extra", key))
    x = only_source(ctx).output
    ctx.building(x)
    if x.known:
        x.require_axis("time")
        x.require_axis("batch")
    labels, classes = ctx.option("labels", None), x.feature_dim
    if isinstance(labels, (list, tuple)) and len(labels) != (classes.size if classes else None):
        raise contradiction(f"has {len(labels)} labels for {x}", at="labels", dims=[classes] if classes else [])
    return x


@layer_rule("image_summary", sources="on demand")
def image_summary(ctx: Context) -> TensorType:
    if not isinstance(ctx.option("from"), str):
        raise ctx.bad_value("from", "the name of one layer")
    x = only_source(ctx).output
    if ctx.has("n_out"):
        raise Fault(codes.UNKNOWN_OPTION, "has an n_out, which image_summary layers do not take", at="n_out")
    out = ctx.default_output({"dim": x.feature_dim.size_or_unknown if x.feature_dim else None})
    ctx.building(out)
    require_dense(x)
    if x.rank != 4:
        raise unsuitable(f"needs images with four axes, but gets {x}", at="from")
    return out


@layer_rule("framewise_statistics")
def framewise_statistics(ctx: Context) -> TensorType:
    out = TensorType((), "int32")
    ctx.name_tensor("framewise_statistics_dummy_output")
    ctx.building(out)
    source = some_sources(ctx)[0]
    if source.name.startswith("data:") or source.output.sparse or source.output.rank != 3:
        raise unsuitable(f"needs a softmax layer with a target, but gets {source.name!r}", at="from")
    return out


@layer_rule("train_flag", sources="optional")
def train_flag(ctx: Context) -> TensorType:
    return TensorType((), "bool")


@layer_rule("global_train_step", sources="optional")
def global_train_step(ctx: Context) -> TensorType:
    return TensorType((), "int64")
