"""The `rec` layer: which axis it loops over, and a unit that is a net dict."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from netlint.plugin import (
    SINGLE_STEP,
    ConfigError,
    Context,
    Dim,
    Fault,
    HostObject,
    Layer,
    TensorType,
    Undecidable,
    Unknown,
    codes,
    layer_rule,
)
from netlint_plugins._cells import cell_layer
from netlint_plugins._faults import broken_loop, contradiction, invalid
from netlint_plugins._options import optional_layer


@layer_rule("rec")
def rec(ctx: Context) -> TensorType:
    unit = ctx.raw("unit")
    if isinstance(unit, Unknown) or unit is None:
        ctx.option("unit")
    is_network = isinstance(unit, dict)
    if is_network:
        ctx.waive("target")
    if ctx.raw("name_scope") is None:
        ctx.parameter_scope("rec")
    source = ctx.input() if ctx.sources() else None
    axis = _loop_axis(ctx, source, is_network, ends=is_network and "end" in unit)
    if source is not None and source.known and axis in source.dims:
        source = source.replace(bare=False).replace(time=source.dims.index(axis))
        source = source.replace(feature="default") if source.feature_axis == source.time_axis else source
    optional_layer(ctx, "max_seq_len_via")
    if isinstance(ctx.raw("max_seq_len"), str):
        _read_length_limit(ctx)
    return (_network_unit if is_network else cell_layer)(ctx, source, axis)


@layer_rule(":i", sources="optional")
def step_index(ctx: Context) -> TensorType:
    loop = ctx.loop
    ctx.name_tensor("i")
    return TensorType([loop.axis] if loop and not loop.stepwise else [], "int32")


def _loop_axis(ctx: Context, source: TensorType | None, is_network: bool, *, ends: bool) -> Dim:
    axis = ctx.option("axis", None)
    if isinstance(axis, str) and source is not None:
        axis = source.dims[ctx.axis(source)]
    elif axis is None:
        axis = _implied_axis(ctx, source, is_network, ends)
    if not isinstance(axis, Dim):
        raise ctx.bad_value("axis", "a dim tag, or the name of an axis of its input")
    loop = ctx.loop
    if loop and loop.stepwise and axis == loop.axis:
        return SINGLE_STEP
    return loop.axis if loop and not loop.stepwise and axis is SINGLE_STEP else axis


def _implied_axis(ctx: Context, source: TensorType | None, is_network: bool, ends: bool) -> Dim:
    if ctx.raw("state") or (source is not None and source.known and source.time_dim is None):
        return SINGLE_STEP
    if source is not None and not ends:
        return _time_of(ctx, source, "from")
    if ctx.raw("size_target"):
        return _time_of(ctx, ctx.target_named(ctx.option("size_target"), "size_target").output, "size_target")
    if ctx.raw("target") and ctx.flags.eval and not ctx.flags.search and (target := ctx.target()):
        return _time_of(ctx, target.output, "target")
    if not is_network:
        raise broken_loop("has nothing to loop over", at="from", help='give it a source in "from"')
    return ctx.new_dim(f"dyn-time:{ctx.path}", None, varies_over=None)


def _time_of(ctx: Context, tensor: TensorType, at: str) -> Dim:
    if not tensor.known:
        return ctx.new_dim(f"unknown-time:{ctx.path}", None)
    if tensor.time_dim is None:
        raise broken_loop(f"should loop over its {at}, but {tensor} has no time axis", at=at)
    return tensor.time_dim


class _MaxLenFrom(HostObject):
    """The function `max_len_from(layer)` that a `max_seq_len` string may call."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if len(args) == 1 and isinstance(args[0], str):
            try:
                self._ctx.named(args[0], "max_seq_len")
            except Fault:
                # Old configs say "base:" although the string is read outside the unit.
                if not args[0].startswith("base:"):
                    raise
                self._ctx.named(args[0][5:], "max_seq_len")
        return NotImplemented


def _read_length_limit(ctx: Context) -> None:
    names = {"max_len_from": _MaxLenFrom(ctx), "tf": Unknown("it is TensorFlow", path="tensorflow")}
    try:
        ctx.expression(ctx.option("max_seq_len"), "max_seq_len").call((), names)
    except ConfigError as error:
        raise invalid(f"has a max_seq_len that fails: {error}", at="max_seq_len") from error


def _check_lengths_are_tagged(ctx: Context, axis: Dim) -> None:
    change = "split_dims_moves_lengths" if axis.is_dynamic else "loops_need_tagged_lengths"
    if ctx.dialect.has(change):
        why = "whose lengths RETURNN loses track of" if axis.is_dynamic else "which is static"
        message = f"cannot run a net dict over the axis {axis}, {why}"
        raise broken_loop(message, at="from", dims=[axis], note=ctx.dialect.history(change))


def _network_unit(ctx: Context, source: TensorType | None, axis: Dim) -> TensorType:
    if axis is SINGLE_STEP and source is not None and not ctx.loop:
        raise broken_loop(f"should loop over its input, but {source} has no time axis", at="from")
    if axis is SINGLE_STEP:
        raise Undecidable("it runs a net dict for a single step")
    loop = ctx.rec_unit("unit", axis, source)
    step = loop.step("output")
    if step is None:
        raise broken_loop('has a unit with no "output" layer', at="unit")
    targets = loop.targets()
    if axis.varies_over is None and targets:
        axis.declare_same_as(_time_of(ctx, targets[0], "unit"))
    open_ended, end = axis.varies_over is None, loop.step("end")
    if open_ended and end and source is None:
        axis.define_lengths(tuple(dim for dim in end.output.dims if dim.is_batch) if end.output.known else ())
    elif open_ended and source is not None and source.known and source.time_dim:
        axis.define_lengths(source.time_dim.varies_over or ())
    out = step.output
    if out.known:
        stays = axis.is_dynamic or ctx.dialect.has("loops_need_tagged_lengths")
        steps = axis if stays else ctx.new_dim(f"dyn-time:{ctx.path}", None)
        out = out.replace(bare=False).insert_dim(steps, 0).replace(time=0)
    ctx.set_beam(step.beam_size)
    ctx.publish(last_steps=loop.steps(having="need_last"), step=step)
    for name, layer in loop.steps(having="is_output_layer").items():
        known = layer.output.known
        ctx.sub_output(name, layer._replace(output=layer.output.insert_dim(axis, 0)) if known else layer)
    _check_out_dim(ctx, out)
    ctx.building(out)
    if ctx.raw("unit_opts") is not None:
        raise invalid("has unit_opts, which only cell units take", at="unit_opts")
    if step.output.known and axis in step.output.dims and not loop.failed:
        advice = 'to read one step of a sequence, make it the source of the loop, and use "data:source"'
        loop.report("output", broken_loop(f"gives {step.output}, which has the loop's own axis", help=advice))
        return out
    if end is None and not (axis.is_dynamic and axis.root.loopable):
        _check_lengths_are_tagged(ctx, axis)
    if open_ended and not loop.failed:
        fault = _check_ending(ctx, end, source)
        if fault:
            loop.report("end", fault)
    optimize = ctx.option("optimize_move_layers_out", None)
    optimize = ctx.setting("optimize_move_layers_out", True) if optimize is None else optimize
    whole = loop.build(["output", *["end"] * (open_ended and end is not None)], optimize=bool(optimize))
    if loop.iterates and source is not None and ctx.dialect.has("loop_source_is_checked"):
        with ctx.dialect.blaming("loop_source_is_checked"):
            _check_source_layout(source)
    if whole is None or not (whole.output.known and out.known):
        return out
    if axis not in whole.output.dims and whole.output.time_dim is not None:
        lengths = f"runs over {whole.output.time_dim}, not over the loop's {axis}"
        if ctx.dialect.has("rec_output_time_checked"):
            message = f"{lengths}, which behavior_version 13 and later refuse"
            loop.report("output", Fault(codes.REFUSED_BY_BEHAVIOR_VERSION, message, dims=[whole.output.time_dim, axis]))
        return whole.output.time_major()
    found = whole.output.move_axis(whole.output.dims.index(axis), 0) if axis in whole.output.dims else whole.output
    sizes = [[dim.size_or_unknown for dim in tensor.dims] for tensor in (found, out)]
    if axis not in out.dims:
        ctx.unchecked("this release loops over a static axis only in some cases")
    elif "?" not in sizes[0] + sizes[1] and sizes[0] != sizes[1]:
        message = f"gives {step.output} for one step, but {whole.output} once RETURNN has moved it out of the loop"
        loop.report("output", broken_loop(message, help="name its axes so that they do not include the loop's"))
    return out


def _check_source_layout(source: TensorType) -> None:
    """The loop feeds each step with the batch axis first, but describes it in the source's own order."""
    if not source.known or source.batch_axis is None:
        return
    before = [dim for axis, dim in enumerate(source.dims[: source.batch_axis]) if axis != source.time_axis]
    if static := [dim for dim in before if isinstance(dim.size_or_unknown, int)]:
        message = f"cannot loop over {source}, where the static axis {static[0]} stands before the batch axis"
        advice = 'move the batch axis to the front, with a "transpose" or "swap_axes" layer'
        raise broken_loop(message, at="from", dims=static[:1], help=advice)


def _check_out_dim(ctx: Context, out: TensorType) -> None:
    feature, out_dim = out.feature_dim, ctx.dim("out_dim")
    if out_dim and out.known and out_dim != feature:
        dims = [out_dim, *filter(None, [feature])]
        raise contradiction(f"declares the out_dim {out_dim}, but its unit gives {out}", at="out_dim", dims=dims)


def _check_ending(ctx: Context, end: Layer | None, source: TensorType | None) -> Fault | None:
    """A loop of no known length needs a way to stop. Gives a fault that lies in the "end" layer."""
    if end is None:
        if source is None:
            message = "has no way to know how long to loop"
            raise broken_loop(message, at="from", help='give it a source or a target, or its unit an "end" layer')
        return None
    if not (ctx.raw("max_seq_len") is not None or ctx.raw("max_seq_len_via")):
        raise broken_loop('loops until its "end" layer says so, and needs a "max_seq_len" as well')
    flag = end.output
    if flag.known and flag.dtype not in (None, "bool"):
        return broken_loop(f"must give bool, but gives {flag.dtype}", help='use a "compare" layer')
    if flag.known and (extra := [dim for dim in flag.dims if not dim.is_batch]):
        return broken_loop(f"must give one flag for each sequence, but gives {flag}", dims=extra)
    return None
