"""One cell as a layer, and the layers that read what a loop leaves behind."""

from __future__ import annotations

from netlint.plugin import BATCH, Context, Dim, Fault, Layer, TensorType, Undecidable, codes, layer_rule
from netlint_plugins._cells import (
    announce_cell,
    cell_input,
    check_given_state,
    check_initial_state,
    first_state_scope,
    last_state,
    read_initial_state,
)
from netlint_plugins._faults import broken_loop, contradiction, invalid, mismatch, missing, unsuitable, wrong_axis
from netlint_plugins._options import is_stepwise, only_source, output_features, some_sources, two_sources
from netlint_plugins._units import check_unit, state_of


@layer_rule("rnn_cell")
def rnn_cell(ctx: Context) -> TensorType:
    initial = read_initial_state(ctx)
    if ctx.dim("out_dim"):
        raise invalid("has an out_dim, but can be sized only by n_out", at="out_dim", help='use "class": "rec"')
    units = ctx.out_feature(f"{ctx.name}:rnn_cell_feat")
    if units is None:
        raise missing("lacks the option 'n_out'")
    x = ctx.input()
    if x.known:
        dims = [*filter(None, [x.time_dim]), *(dim for dim in x.dims if dim.is_batch), units]
        out = TensorType(dims, time=None if x.time_axis is None else 0)
    else:
        out = x.with_feature(units)
    found = announce_cell(ctx, units, stepwise_only=True)
    ctx.building(out)
    if found and found.native:
        message = f"has the unit {ctx.raw('unit')!r}, which only rec layers can run"
        raise invalid(message, at="unit", help='use "class": "rec", or the unit "standardlstm"')
    cell = check_unit(ctx, found)
    if ctx.option("initial_output", None) is not None:
        raise invalid("has an initial_output", at="initial_output", help='use "initial_state"')
    carried, given = is_stepwise(ctx), ctx.raw("state") is not None
    features = cell_input(ctx, cell, x)
    if x.known:
        _check_layout(x, single=carried or given)
    state, scoped = state_of(ctx, cell, units), ctx.raw("name_scope") is None
    if carried:
        check_initial_state(ctx, initial, state, x, None, first_state_scope(ctx, depth=0))
    if given:
        check_given_state(ctx, cell, state)
    if scoped:
        ctx.parameter_scope("rec")
    if not carried and not given:
        if initial in ("keep_over_epoch", "keep_over_epoch_no_init", "placeholder"):
            message = f"runs over the whole sequence, where it cannot use the initial_state {initial!r}"
            raise invalid(message, at="initial_state", help='use "class": "rec"')
        check_initial_state(ctx, initial, state, x, x.time_dim if x.known else None)
    cell.variables(ctx, features, units, "")
    return out


def _check_layout(x: TensorType, *, single: bool) -> None:
    if x.batch_axis is None or (x.time_axis is None) != single or x.rank != 3 - single:
        needed = "one step [B,F]" if single else "a sequence [B,T,F]"
        raise unsuitable(f"needs {needed}, but its input is {x}", at="from", dims=x.dims[1:])


@layer_rule("twod_lstm")
def twod_lstm(ctx: Context) -> TensorType:
    source, target = two_sources(ctx, ", a source and a target sequence")
    units = output_features(ctx, f"feature:{ctx.name}_output")
    out = TensorType([*target.dims[:-1], units], time=target.time_axis)
    ctx.building(out)
    if ctx.device == "cpu":
        raise invalid("is of a class that RETURNN builds only for a GPU", at="class")
    if source.sparse or source.feature_dim is None or target.feature_dim is None:
        raise unsuitable(f"needs dense features, but gets {source} and {target}", at="from")
    source.require_axis("time")
    hidden, gates = ctx.sized(units, "units"), ctx.sized(units * 5, "gates")
    ctx.parameter_scope("rec-twod")
    ctx.parameter("Vh_re", hidden, gates)
    ctx.parameter("Vv_re", hidden, gates)
    ctx.parameter("W_re", ctx.sized(source.feature_dim + target.feature_dim, "input features"), gates)
    if ctx.option("pooling", "last") == "weighted":
        ctx.parameter("W_att", ctx.sized(target.feature_dim, "target features"), hidden)
    return out


@layer_rule("get_last_hidden_state")
def get_last_hidden_state(ctx: Context) -> TensorType:
    features, sources = output_features(ctx, f"{ctx.name}:hidden-out"), some_sources(ctx)
    out = TensorType([BATCH, features])
    ctx.publish(state={None: features})
    ctx.waive("n_out")
    ctx.building(out)
    parts = [last_state(ctx, source, ctx.option("key", "*")) for source in sources]
    sizes = [part.size or 0 for part in parts]
    added = len(parts) > 1 and ctx.one_of("combine", ("concat", "add"), "concat") == "add"
    if added and len(set(sizes)) > 1:
        raise mismatch(f"cannot add states of the sizes {sizes}", at="combine", dims=parts)
    size = sizes[0] if added else sum(sizes)
    if size != features.size:
        at = "out_dim" if ctx.has("out_dim") else "n_out"
        edits = ctx.edit(at, size) if at == "n_out" else ()
        message = f"declares {features.size} features, but the state has {size}"
        raise contradiction(message, at=at, dims=parts, edits=edits)
    return out


@layer_rule("rec_last_output", sources="optional")
def rec_last_output(ctx: Context) -> TensorType:
    loop, name = ctx.layer("rec_layer"), ctx.option("sub_layer_name")
    steps: dict[str, Layer] = _loop_fact(loop, "last_steps", "rec_layer")
    if not isinstance(name, str):
        raise ctx.bad_value("sub_layer_name", "the name of a layer")
    if name not in steps:
        message = f"reads the last step of {name!r}, which {loop.name!r} does not keep"
        raise Fault(codes.UNKNOWN_SOURCE, message, at="sub_layer_name", help='mark that layer with "need_last": True')
    ctx.set_beam(steps[name].beam_size)
    return steps[name].output


def _loop_fact(layer: Layer, name: str, at: str) -> dict[str, Layer]:
    if name in layer.facts:
        return dict(layer.facts[name])
    if not layer.output.known or layer.layer_class in ("copy", "dropout", "subnetwork"):
        raise Undecidable(f"the loop behind {layer.name!r} is not known", inherited=not layer.output.known)
    raise unsuitable(f"needs a rec layer with a net dict as its unit, which {layer.name!r} is not", at=at)


@layer_rule("get_rec_accumulated")
def get_rec_accumulated(ctx: Context) -> TensorType:
    _loop_fact(only_source(ctx), "last_steps", "from")
    source = ctx.option("from")
    source = source if isinstance(source, str) else source[0]
    layer = ctx.named(f"{source}/{ctx.option('sub_layer')}", "sub_layer")
    ctx.set_beam(layer.beam_size)
    return layer.output


@layer_rule("rec_unstack")
def rec_unstack(ctx: Context) -> TensorType:
    x, loop = some_sources(ctx)[0].output, ctx.loop
    if loop is None and not ctx.raw("axis"):
        raise missing('is not in a rec unit, so it needs an "axis"')
    axis = ctx.axis(x, "axis", loop and loop.axis) if ctx.raw("axis") or loop is None else _loop_axis_in(x, loop.axis)
    out = x.replace(bare=False).replace(time=axis)
    out = out.replace(feature="default") if out.feature_mark == axis else out
    if loop and loop.stepwise:
        _join_loop(ctx, loop.axis, x.dims[axis])
        out = out.remove_axes(axis)
    ctx.building(out)
    only_source(ctx)
    if loop and loop.stepwise:
        raise broken_loop("stays inside the loop, but works only if RETURNN can move it out", at="from")
    return out


def _loop_axis_in(x: TensorType, axis: Dim) -> int:
    if axis not in x.dims:
        raise wrong_axis(f"needs the loop's axis {axis}, which its input {x} lacks", at="from", dims=[axis])
    return x.dims.index(axis)


def _join_loop(ctx: Context, own: Dim, unstacked: Dim) -> None:
    if own == unstacked:
        return
    if own.varies_over is not None:
        raise mismatch(f"unstacks {unstacked}, but its loop runs over {own}", at="axis", dims=[unstacked, own])
    if not ctx.option("declare_rec_time", False):
        message = f"unstacks {unstacked}, which is not yet the axis of its loop"
        raise broken_loop(message, at="axis", help='add "declare_rec_time": True')
    own.declare_same_as(unstacked)
