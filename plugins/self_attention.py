"""Self-attention, and the encodings of position that go with it."""

from __future__ import annotations

from netlint.plugin import SINGLE_STEP, Context, Dim, TensorType, layer_rule
from netlint_plugins._axes import marked
from netlint_plugins._faults import broken_loop, mismatch, missing, no_features, unsuitable
from netlint_plugins._options import is_stepwise, only_source, output_features, some_sources
from netlint_plugins._results import input_features, require_dtype


@layer_rule("self_attention")
def self_attention(ctx: Context) -> TensorType:
    shift = ctx.layer("key_shift").output if ctx.raw("key_shift") else None
    values = output_features(ctx, f"{ctx.name}_self_att_feat")
    first = some_sources(ctx)[0].output
    if first.known:
        if first.feature_axis is None and ctx.dialect.has("self_attention_needs_dense_input"):
            with ctx.dialect.blaming("self_attention_needs_dense_input"):
                first.require_axis("feature")
        dims = [marked(first, "batch"), *filter(None, [first.time_dim]), values]
        out = TensorType(dims, time=None if first.time_axis is None else 1, bare=first.bare)
    else:
        out = first.with_feature(values)
    ctx.building(out)
    x = ctx.input()
    heads, keys = ctx.integer("num_heads", least=1), ctx.integer("total_key_dim", least=1)
    for at, size in (("total_key_dim", keys), ("n_out", values.size or 0)):
        if size % heads:
            raise unsuitable(f"cannot share its {at} of {size} among {heads} heads", at="num_heads")
    if x.known:
        _check_sequence(ctx, x)
    if shift is not None and shift.known:
        _check_key_shift(shift, keys // heads)
    packed = ctx.new_dim(f"{ctx.name}:keys", 2 * keys, "feature", at="total_key_dim") + values
    ctx.parameter("QKV", ctx.sized(input_features(x), "input features"), ctx.sized(packed, "queries, keys and values"))
    return out


def _check_sequence(ctx: Context, x: TensorType) -> None:
    if x.sparse:
        return
    require_dtype(x, "float32")
    if x.time_axis is not None:
        if x.batch_major().feature_last().time_axis != 1:
            raise unsuitable(f"needs a sequence [B,T,F], but gets {x}", at="from")
    elif not is_stepwise(ctx):
        raise unsuitable(f"needs a time axis or an enclosing loop, but its input is {x}", at="from")
    elif not ctx.option("attention_left_only", False):
        at = "attention_left_only"
        message = "runs one step at a time, so it can attend only to the past"
        raise broken_loop(message, at=at, help=f'set "{at}": True', edits=ctx.edit(at, True))


def _check_key_shift(shift: TensorType, per_head: int) -> None:
    if shift.batch_axis is not None:
        raise unsuitable(f"needs a key_shift with no batch axis, but gets {shift}", at="key_shift")
    features = shift.feature_dim
    if features and features.size_or_unknown not in (per_head, "?"):
        message = f"has {per_head} key features for each head, but its key_shift has {features.size}"
        raise mismatch(message, at="key_shift", dims=[features])


def _check_sinusoids(features: Dim) -> None:
    if features.size_or_unknown in (2, 3):
        message = f"has {features.size} features, which is one frequency; RETURNN divides by zero on that"
        raise unsuitable(message, dims=[features])


@layer_rule("positional_encoding", sources="on demand")
def positional_encoding(ctx: Context) -> TensorType:
    ctx.sources(default=":i" if is_stepwise(ctx) else "data")
    offset = ctx.layer("offset").output if ctx.raw("offset") else None
    x, added = ctx.input(), ctx.option("add_to_input", False)
    out = x if added else ctx.default_output()
    if out.feature_dim is None or out.feature_dim.is_dynamic:
        raise missing("has no output size", help='give it "n_out", or set "add_to_input"')
    ctx.building(out)
    only_source(ctx)
    if x.feature_axis != x.rank - 1:
        raise no_features(f"needs an input whose last axis holds the features, but gets {x}", at="from")
    _check_sinusoids(out.feature_dim)
    if offset is not None:
        ctx.align(offset, out.remove_axes(-1))
    axis = ctx.option("axis", SINGLE_STEP if x.time_axis is None else "T")
    if axis is not SINGLE_STEP:
        ctx.axis(x, "axis", "T")
    elif not is_stepwise(ctx) and ctx.integer("constant", -1) < 0:
        raise unsuitable(f"needs a time axis or an enclosing loop, but its input is {x}", at="from")
    return out


@layer_rule("relative_positional_encoding")
def relative_positional_encoding(ctx: Context) -> TensorType:
    x, features = ctx.input(), output_features(ctx, f"{ctx.name}_rel_pos_enc_feat")
    out = _relative_positions(ctx, x, features) if x.known else x.with_feature(features)
    ctx.building(out)
    if x.known and x.time_axis is None and not is_stepwise(ctx) and not ctx.has("key_value_spatial_dim"):
        raise unsuitable(f"needs a time axis or an enclosing loop, but its input is {x}", at="from")
    if ctx.option("query_spatial_dim", "") is None:
        raise ctx.bad_value("query_spatial_dim", "an axis")
    if ctx.option("fixed", False):
        _check_sinusoids(features)
    else:
        distances = ctx.sized(2 * ctx.integer("clipping", 16, least=0) + 1, "distances", "clipping")
        ctx.parameter("encoding_matrix", distances, ctx.sized(features, "output features"))
    return out


def _relative_positions(ctx: Context, x: TensorType, features: Dim) -> TensorType:
    queries = x.time_dim or ctx.new_dim(f"{ctx.name}_rel_pos_enc_dummy", 1)
    keys = x.time_dim or ctx.new_dim(f"{ctx.name}_rel_pos_enc_time", None, varies_over=())
    dims = []
    for at, default in (("query_spatial_dim", queries), ("key_value_spatial_dim", keys)):
        dim = x.dims[ctx.axis(x, at)] if isinstance(ctx.raw(at), str) else ctx.dim(at) if ctx.has(at) else default
        dims += [dim] if dim else []
    return x.with_dims([*dims, features])


@layer_rule("cum_concat")
def cum_concat(ctx: Context) -> TensorType:
    x, history, loop = ctx.input(), ctx.dim("out_spatial_dim"), ctx.loop
    if history is None:
        raise missing("lacks the option 'out_spatial_dim'")
    if loop is None:
        raise broken_loop("gathers the steps of a loop, but is not in a rec unit")
    if loop.axis in x.dims:
        history.define_lengths((loop.axis,))
        out = x.replace_dim(x.dims.index(loop.axis), history)
    elif loop.stepwise:
        history.define_lengths(())
        out = x.batch_major().insert_dim(history, 1)
    else:
        raise broken_loop(f"gathers the steps of its loop, but its input {x} is the same in all", at="from")
    ctx.building(out)
    if ctx.option("axis", None) not in (None, SINGLE_STEP):
        raise ctx.bad_value("axis", "single_step_dim")
    return out
