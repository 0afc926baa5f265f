"""Layers that compute only at some frames, or only if a condition holds."""

from __future__ import annotations

from contextlib import nullcontext

from netlint.plugin import Context, Dim, Layer, LoopPlace, TensorType, layer_rule
from netlint_plugins._axes import marked
from netlint_plugins._cells import MaskedPlace
from netlint_plugins._faults import broken_loop, invalid, mismatch, unsuitable
from netlint_plugins._options import is_stepwise, only_source, optional_layer
from netlint_plugins._results import dtypes_differ, require_dtype


class _Masking:
    """Puts the axis of the frames kept in place of the axis of all frames, in whatever the unit reads."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self.whole = ctx.dim("in_spatial_dim") or (ctx.loop.axis if ctx.loop else None)
        self.kept = ctx.dim("out_spatial_dim")
        self.read_any = False
        self.shortened_any = False

    def kept_axis(self) -> Dim:
        self.kept = self.kept or self._ctx.new_dim(f"{self._ctx.name}:masked:time", None, base=self.whole)
        if self.kept.varies_over is None:
            self.kept.define_lengths((self.whole.varies_over if self.whole else None) or ())
        return self.kept

    def view(self, tensor: TensorType) -> TensorType:
        self.read_any = True
        if not tensor.known:
            return tensor
        self.whole = self.whole or marked(tensor, "time")
        if self.whole not in tensor.dims:
            return tensor
        self.shortened_any = True
        return tensor.move_axis(tensor.dims.index(self.whole), 0).replace_dim(0, self.kept_axis())


@layer_rule("masked_computation", sources="on demand")
def masked_computation(ctx: Context) -> TensorType:
    masking, loop = _Masking(ctx), ctx.loop
    stepwise = is_stepwise(ctx)
    premasked = optional_layer(ctx, "masked_from")
    given = {}
    if premasked:
        given["data"] = _premasked_input(premasked, masking, stepwise=stepwise)
    elif ctx.has("from") and (sources := ctx.sources()):
        if len(sources) > 1:
            raise invalid(f"takes one source at most, but has {len(sources)}", at="from")
        given["data"] = sources[0]._replace(output=masking.view(sources[0].output))
    moved_out = bool(loop and not stepwise and masking.whole == loop.axis)
    place = LoopPlace(masking.kept_axis(), False) if moved_out else loop
    if loop and stepwise:
        place = MaskedPlace(*loop)
        place.holder = ctx.path
    unit = ctx.inline("unit", given=given, view=masking.view, loop=place, name_scope=ctx.option("name_scope", None))
    mask = None if premasked and not masking.read_any else ctx.layer("mask").output
    if premasked and masking.whole and masking.kept:
        _check_descent(ctx, masking.kept, masking.whole)
    out = unit.output
    if out.known and stepwise and out.batch_axis is not None:
        out = out.batch_major()
    elif out.known and moved_out and not premasked:
        assert loop
        if masking.kept not in out.dims:
            raise broken_loop(f"has a unit whose output {out} does not depend on the loop's steps", at="unit")
        axis = out.dims.index(masking.kept_axis())
        out = out.replace_dim(axis, loop.axis).move_axis(axis, 0)
    ctx.waive("initial_output")
    if isinstance(ctx.raw("initial_output"), (str, int, float)):
        message = "takes its first output from its unit"
        ctx.publish(initial_fault=invalid(message, at="initial_output", help="move the option into the unit"))
    ctx.building(out)
    if premasked and stepwise:
        raise broken_loop("has a masked_from, which works only if RETURNN can move it out of the loop")
    if moved_out and "var" in _flattened(ctx.raw(("unit", "initial_state"))):
        ctx.unchecked("RETURNN saves more copies of its learned first state as it unmasks", parameters=True)
    if mask is not None:
        _check_mask(mask, stepwise=stepwise)
        if masking.shortened_any and masking.whole and mask.time_dim and mask.time_dim != masking.whole:
            message = f"has a mask over {mask.time_dim} for an input over {masking.whole}"
            raise mismatch(message, at="mask", dims=[mask.time_dim, masking.whole])
    return out


def _flattened(state: object) -> list[object]:
    return list(state.values() if isinstance(state, dict) else state if isinstance(state, (list, tuple)) else [state])


def _premasked_input(layer: Layer, masking: _Masking, *, stepwise: bool) -> Layer:
    x = layer.output
    if x.known:
        time = x.require_axis("time")
        if masking.kept and masking.kept not in x.dims:
            x.dims[time].declare_same_as(masking.kept)
        masking.kept = masking.kept or x.dims[time]
        x = x.remove_axes(time) if stepwise else x
    return layer._replace(output=x, available=True)


def _check_descent(ctx: Context, kept: Dim, whole: Dim) -> None:
    """RETURNN notes that the kept axis derives from the whole one, and asserts that it derives from no other."""
    base = kept.root.base if kept.root.operator else None
    if base is None or base == whole or ctx.dialect.lacks("masked_axis_derives"):
        return
    raise mismatch(
        f"masks the axis {whole}, but the time axis {kept} of its masked_from is made from another, {base}",
        at="masked_from",
        dims=[kept, whole],
        note=ctx.dialect.history("masked_axis_derives"),
    )


def _check_mask(mask: TensorType, *, stepwise: bool) -> None:
    if not mask.known:
        return
    require_dtype(mask, "bool", at="mask", help='use a "compare" layer')
    if mask.batch_axis is None or mask.rank != 2 - stepwise or not (stepwise or mask.dynamic_axes):
        needed = "[B]" if stepwise else "[B,T]"
        raise unsuitable(f"needs a mask {needed}, but gets {mask}", at="mask", dims=mask.dims[1:])


@layer_rule("unmask")
def unmask(ctx: Context) -> TensorType:
    mask = ctx.layer("mask").output
    x = only_source(ctx).output
    if not x.known:
        return x
    if is_stepwise(ctx):
        out = x if x.time_axis is None else x.remove_axes(x.time_axis)
        ctx.building(out)
        if x.time_axis is not None:
            _check_mask(mask, stepwise=True)
        return out
    out = x.time_major().replace_dim(0, marked(mask, "time"))
    ctx.building(out)
    direct = ctx.sources()[0].layer_class == "masked_computation"
    if direct and ctx.loop is None and ctx.dialect.has("unmask_needs_a_loop"):
        message = "reads a masked_computation outside a rec unit, on which RETURNN fails"
        raise broken_loop(
            message, help="put a copy layer between the two", note=ctx.dialect.history("unmask_needs_a_loop")
        )
    if mask.time_dim not in x.dims:
        _check_mask(mask, stepwise=False)
    return out


@layer_rule("cond")
def cond(ctx: Context) -> TensorType:
    condition = ctx.layer("condition") if isinstance(ctx.raw("condition"), str) else ctx.inline("condition")
    verdict = _verdict(ctx, condition)
    out = _branch(ctx, "true_layer", build=verdict is not False)
    other = _branch(ctx, "false_layer", build=verdict is not True)
    ctx.building(out)
    flag = condition.output
    if flag.known and (flag.rank or flag.dtype not in (None, "bool")):
        raise unsuitable(f"needs a single bool as its condition, but gets {flag} of {flag.dtype}", at="condition")
    if verdict is not True and out.known and other.known:
        if other.sparse != out.sparse or dtypes_differ(out, other):
            message = f"gives {out} of {out.dtype} if true, but {other} of {other.dtype} if false"
            raise unsuitable(message, at="false_layer")
        aligned = ctx.align(other, out)
        if lost := [out.dims[axis] for axis in out.dynamic_axes if not aligned.dims[axis].is_dynamic]:
            raise mismatch(f"gives {out} if true, but {other} if false", at="false_layer", dims=lost)
    return out


def _verdict(ctx: Context, condition: Layer) -> bool | None:
    """The condition's value if the graph has it as a constant. RETURNN then builds only that branch."""
    if condition.layer_class == "train_flag" and not ctx.flags.train:
        return False
    return bool(condition.facts["constant"]) if "constant" in condition.facts else None


def _branch(ctx: Context, at: str, *, build: bool) -> TensorType:
    if isinstance(ctx.raw(at), str) and not ctx.dialect.has("cond_needs_layer_dicts"):
        return ctx.layer(at).output
    with ctx.dialect.blaming("cond_needs_layer_dicts") if isinstance(ctx.raw(at), str) else nullcontext():
        return ctx.inline(at, build=build).output
