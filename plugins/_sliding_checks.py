"""What can go wrong when a window slides: empty and short axes, uneven padding, and forms that TensorFlow lacks."""

from __future__ import annotations

from collections.abc import Sequence

from netlint.plugin import Context, Dim, Fault, TensorType, codes
from netlint_plugins._axes import marked
from netlint_plugins._faults import empty_axis, unsuitable, unsupported, wrong_axis
from netlint_plugins._options import numbered_axes
from netlint_plugins._results import require_dtype
from netlint_plugins._sliding import Layout, Slide


def check_input(ctx: Context, x: TensorType, layout: Layout, count: int, at: str, dtype: str = "float32") -> None:
    """What every such layer asks of its input when it is built."""
    x.require_axis("batch")
    if len(layout.spatial) != count:
        found = len(layout.spatial)
        message = f"has a {count}-D window, but its input {x} has {found} spatial {'axis' if found == 1 else 'axes'}"
        advice = None
        if found == count - 1 and x.feature_axis is not None:
            advice = 'to slide over the features too, split them first: split_dims with "dims": (-1, 1)'
        raise unsuitable(message, at=at, dims=layout.spatial, help=advice)
    require_dtype(x, dtype, at=None, help="cast it first")
    if ctx.option("in_spatial_dims", None):
        _check_names(ctx, layout)


def check_merged_batch(ctx: Context, x: TensorType, out: TensorType) -> None:
    """Once other axes are merged into the batch, RETURNN cannot work out new sequence lengths."""
    if (batch := marked(x, "batch")).operands and ctx.dialect.has("merged_batch_loses_lengths"):
        changed = [out.dims[axis] for axis in out.dynamic_axes if out.dims[axis] not in x.dims]
        if changed and changed[0].varies_over:
            message = "changes the length of a dynamic axis, which RETURNN cannot do after a merge into the batch"
            advice = 'use "padding": "same" with no stride, or merge afterwards'
            raise unsupported(
                message, dims=[batch], help=advice, note=ctx.dialect.history("merged_batch_loses_lengths")
            )


def _check_names(ctx: Context, layout: Layout) -> None:
    """RETURNN looks the named axes up again after it has moved them."""
    for index, (name, dim) in enumerate(zip(ctx.option("in_spatial_dims"), layout.spatial, strict=False)):
        at = ("in_spatial_dims", index)
        if dim == layout.channels or layout.spatial.count(dim) > 1:
            raise wrong_axis(f"slides over the axis {dim}, which its input has twice", at=at, dims=[dim])
        if [layout.tensor.dims[axis] for axis in numbered_axes(layout.tensor, name)] != [dim]:
            message = f"names an axis {name!r}, which means another once RETURNN has reordered the input"
            raise wrong_axis(message, at=at, help="name it by a dim tag")


def check_window_fits(ctx: Context, layout: Layout, slides: Sequence[Slide], at: str) -> None:
    """Each spatial axis must be long enough for the window that the option `at` sizes."""
    for dim, slide in zip(layout.spatial, slides, strict=True):
        size = dim.size_or_unknown
        if size is None:
            note_shortest_input(ctx, dim, slide, at)
        elif isinstance(size, int) and not slide.same and size + 2 * slide.margin < slide.reach:
            message = f"slides a window of {slide.reach} over an axis of size {size} in {layout.tensor}"
            advice = 'use a smaller window or "same" padding, or shrink the axis less beforehand'
            raise empty_axis(message, at=at, dims=[dim], help=advice)
        elif size == 0:
            warn_of_empty_axis(ctx, layout, dim, at)
        if slide.padding == "same_static":
            _check_static_padding(dim, slide)
    _note_uneven_padding(ctx, layout, slides)


def warn_of_empty_axis(ctx: Context, layout: Layout, dim: Dim, at: str) -> None:
    note = "With oneDNN, TensorFlow may then return a tensor of the wrong shape, or end the process."
    ctx.report(empty_axis(f"gets an empty axis in {layout.tensor}", at=at, dims=[dim], note=note), "warning")


def _check_static_padding(dim: Dim, slide: Slide) -> None:
    size = dim.size
    if slide.size < (slide.stride if size is None else (size - 1) % slide.stride + 1):
        message = f'cannot pad "same_static" with a stride of {slide.stride} and a window of only {slide.size}'
        raise unsupported(message, at="padding")
    if size is not None and slide.reach > slide.size:
        message = f'pads "same_static", which ignores dilation, so the axis {dim} comes out too short'
        raise unsupported(message, at="padding", dims=[dim])


def note_shortest_input(ctx: Context, dim: Dim, slide: Slide, at: str) -> None:
    """Say how long the sequences must be, if this layer asks more of them than those before it."""
    if slide.same:
        return
    source, needed = _shortest(dim, slide.reach - 2 * slide.margin)
    if needed > max(_shortest(dim, 1)[1], 1):
        message = f"needs sequences of at least {needed} frames on the axis {source}"
        note = "A batch of only shorter ones fails or comes out empty. Among longer ones, a short one gets length 0."
        fault = Fault(codes.SHORTEST_INPUT, message, at=at, note=note)
        ctx.report(fault, "note", topic="shortest input", weight=needed)


def _shortest(dim: Dim, length: int) -> tuple[Dim, int]:
    """The axis that `dim` is computed from, and how long that must be for `dim` to have this length."""
    while len(dim.root.operands) == 2:
        operator, (inner, other) = dim.root.operator or "", dim.root.operands
        if operator in ("add", "mul") and other.is_dynamic:
            inner, other = other, inner
        amount = other.size_or_unknown
        if not isinstance(amount, int) or (operator != "add" and amount < 1):
            break
        if operator == "add":
            length -= amount
        elif operator == "mul":
            length = -(-length // amount)
        else:
            length = (length - 1) * amount + 1 if "ceil" in operator else length * amount
        dim = inner
    return dim, length


def _note_uneven_padding(ctx: Context, layout: Layout, slides: Sequence[Slide]) -> None:
    parts = []
    for dim, slide in zip(layout.spatial, slides, strict=True):
        size = dim.size_or_unknown
        if slide.padding != "same" or size in ("?", 0):
            continue
        # The last position of the window starts this far from the end of the axis.
        tails = [(size - 1) % slide.stride + 1] if isinstance(size, int) else [*range(1, min(slide.stride, 2) + 1)]
        uneven = [total for tail in tails if (total := max(slide.reach - tail, 0)) % 2]
        if uneven:
            when = " at some lengths" if len(tails) > 1 else ""
            name = "time" if dim is layout.tensor.time_dim else f"the axis of size {size}" if size else f"{dim}"
            parts.append(f"{name} with {uneven[0] // 2} before and {uneven[0] // 2 + 1} after{when}")
    if parts:
        note = "TensorFlow handles this, but the output is off centre, and other frameworks pad differently."
        ctx.report(Fault(codes.UNEVEN_PADDING, f"pads {', and '.join(parts)}", at="padding", note=note), "note")


def check_dilation(layout: Layout, slides: Sequence[Slide]) -> None:
    """TensorFlow dilates by folding the spatial axes into the batch. If one is dynamic, it forgets all their sizes."""
    static = [dim for dim in layout.spatial if not dim.is_dynamic]
    if any(slide.dilation > 1 for slide in slides) and 0 < len(static) < len(slides):
        message = f"dilates over dynamic and static axes at once, in {layout.tensor}"
        note = "TensorFlow then loses the static size, and RETURNN rejects the result."
        raise unsupported(message, at="dilation_rate", dims=static, note=note)


def report_on_cpu(ctx: Context, form: str, at: str, *, always: bool, note: str) -> None:
    """Report a form that needs a GPU: `always`, or with some builds of TensorFlow."""
    if ctx.device == "gpu":
        return
    fault = Fault(codes.NEEDS_GPU, f"is {form}, which {'fails' if always else 'may fail'} on a CPU", at=at, note=note)
    if ctx.device == "cpu":
        ctx.report(fault, "error" if always else "warning")
    else:
        ctx.report(fault, "warning" if always else "note")


def check_feature_axis(ctx: Context, x: TensorType, layout: Layout, slides: Sequence[Slide]) -> None:
    """A 2-D kernel with nothing to slide over on one axis, while raw features are the channels."""
    channels = layout.channels
    if len(slides) != 2 or channels is None or channels.size_or_unknown in (1, "?"):
        return
    if channels.name.endswith(":channel") or any(layer.layer_class in ("conv", "pool") for layer in ctx.sources()):
        return
    if x.feature_axis != x.rank - 1 and ctx.dialect.has("split_dims_marks_wrong_feature"):
        return  # The split_dims layer has said so.
    for dim, slide in zip(layout.spatial, slides, strict=True):
        if dim.size_or_unknown == 1 and slide.size > 1 and dim.root.operator is None:
            size = channels.size
            message = f"slides its kernel over an axis of size 1, and takes the {size} features for channels"
            advice = f"give the input the axes (time, {size}, 1), with the 1 as its feature axis"
            fault = Fault(codes.KERNEL_OVER_SIZE_ONE_AXIS, message, at="filter_size", dims=[dim, channels], help=advice)
            fault.note = f"Its input is {layout.tensor}, so the kernel never sees neighbouring features as neighbours."
            ctx.report(fault, "warning")
            return
