"""What layers that slide a window over spatial axes share: which axes those are, and how long they come out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from netlint.plugin import BATCH, Context, Dim, Fault, NumpyInt, TensorType, codes, describe_axis, find_axes

RESHAPING_OPTIONS = ("input_expand_dims", "input_split_feature_dim", "input_add_feature_dim")


class Slide(NamedTuple):
    """How a window moves along one axis."""

    window: Dim | int
    stride: int = 1
    dilation: int = 1
    padding: str | int = "valid"
    """"same", "same_static", "valid", or how much is added at each end."""

    @property
    def size(self) -> int:
        return self.window if isinstance(self.window, int) else self.window.size or 0

    @property
    def reach(self) -> int:
        """How much of the axis one position of the window covers."""
        return (self.size - 1) * self.dilation + 1

    @property
    def same(self) -> bool:
        return self.padding in ("same", "same_static")

    @property
    def margin(self) -> int:
        return self.padding if isinstance(self.padding, int) else 0

    def over(self, dim: Dim) -> Dim:
        """The axis of the window's positions, as a term over `dim`."""
        if not self.same:
            overhang = (self.window - 1) * self.dilation
            before = overhang // 2
            after = overhang - before  # type: ignore[operator]
            dim = (self.margin + dim + self.margin).sub_left(before) - after
        return dim.divide(self.stride, "ceildiv")


class Layout(NamedTuple):
    """An input with its axes in the order of the operation: those it leaves alone, the spatial ones, the channels."""

    tensor: TensorType
    outer: tuple[Dim, ...]
    spatial: tuple[Dim, ...]
    channels: Dim | None
    channels_first: bool
    """In the input, the channels came before the spatial axes."""


def per_axis(ctx: Context, at: str, count: int, default: Any, *, least: int = 1) -> list[int]:
    """An option that is one integer for all spatial axes, or one for each."""
    value = ctx.option(at, default)
    value = default if value is None and isinstance(default, list) else value
    values = [value] * count if isinstance(value, int) else value
    if not isinstance(values, (list, tuple)) or not all(isinstance(v, int) and v >= least for v in values):
        raise ctx.bad_value(at, f"an integer of at least {least}, or one for each spatial axis")
    if len(values) != count:
        raise Fault(codes.BAD_VALUE, f"has {len(values)} values in {at} for a {count}-D window", at=at)
    return list(values)


def refuse_numpy(ctx: Context, values: Sequence[Any], at: str, since: str = "conv_lengths_are_terms") -> None:
    """Arithmetic on dim tags takes plain integers only."""
    if any(isinstance(value, NumpyInt) for value in values) and ctx.dialect.has(since):
        raise Fault(
            codes.BAD_VALUE, f"has a NumPy integer in {at}, where a plain one belongs", at=at, help="wrap it in int()"
        )


def window_sizes(ctx: Context, at: str, *, tags: bool = False) -> list[Any]:
    """The option that holds a window's size on each spatial axis."""
    sizes = ctx.option(at)
    if isinstance(sizes, int):
        message = f"has {at} = {sizes}, but it must be a tuple with one size for each spatial axis"
        raise Fault(
            codes.BAD_VALUE, message, at=at, help=f"for one axis, write ({sizes},)", edits=ctx.edit(at, (sizes,))
        )
    if isinstance(sizes, (list, tuple)):
        if all(isinstance(size, int) and size > 0 for size in sizes):
            return list(sizes)
        if tags and all(isinstance(size, Dim) and size.size for size in sizes):
            return list(sizes)
    raise ctx.bad_value(at, "a tuple of positive integers" + " or of static dim tags" * tags)


def read_slides(ctx: Context, sizes: Sequence[Any], default_stride: Any, padding: Any) -> list[Slide]:
    """The options "strides" and "dilation_rate", and the value of "padding", by axis."""
    count = len(sizes)
    strides, dilations = per_axis(ctx, "strides", count, default_stride), per_axis(ctx, "dilation_rate", count, 1)
    if isinstance(padding, str):
        if padding.lower() not in ("same", "valid", "same_static"):
            raise ctx.unknown_name("padding", padding, ("same", "valid", "same_static"))
        paddings: Sequence[Any] = [padding.lower()] * count
    else:
        paddings = padding[:count] if isinstance(padding, (list, tuple)) else [padding] * count
        if len(paddings) < count or not all(isinstance(amount, int) and amount >= 0 for amount in paddings):
            raise ctx.bad_value("padding", '"same", "valid", or an amount for all spatial axes or for each')
    return [Slide(*parts) for parts in zip(sizes, strides, dilations, paddings, strict=True)]


def arrange(ctx: Context, x: TensorType, count: int) -> Layout:
    """Sort the input's axes by their part in a window with `count` axes. How many it gets is for `check_input`."""
    if x.sparse:
        raise Fault(
            codes.UNSUITABLE_INPUT, f"needs dense input, but gets {x}", help="embed it with a linear layer first"
        )
    if x.batch_axis is None:
        x = x.insert_dim(BATCH, 0)
    reshaped = any(ctx.option(name, None) for name in RESHAPING_OPTIONS)
    if ctx.option("in_spatial_dims", None):
        if reshaped:
            message = "cannot have in_spatial_dims together with an option that adds axes to its input"
            raise Fault(codes.BAD_VALUE, message, at="in_spatial_dims", help="add the axes with a split_dims layer")
        spatial = _named_axes(ctx, x, count)
    elif reshaped:
        x, spatial = _reshape(ctx, x)
    else:
        spatial = _remaining_axes(ctx, x, count)
    feature = x.feature_axis
    if feature in spatial or x.batch_axis in spatial or len(set(spatial)) < len(spatial):
        message = f"needs spatial axes other than the batch and feature axes of {x}, and each only once"
        raise Fault(codes.UNKNOWN_AXIS, message, at="in_spatial_dims", dims=[x.dims[axis] for axis in spatial])
    outer = [axis for axis in range(x.rank) if axis not in spatial and axis != feature]
    first = feature is not None and all(feature < axis for axis in spatial)
    tensor = x.transpose([*outer, *spatial, *([] if feature is None else [feature])])
    return Layout(tensor, tensor.dims[: len(outer)], tuple(x.dims[axis] for axis in spatial), x.feature_dim, first)


def _named_axes(ctx: Context, x: TensorType, count: int) -> list[int]:
    names = ctx.option("in_spatial_dims")
    if not isinstance(names, (list, tuple, str)) or not all(isinstance(name, (str, Dim)) for name in names):
        raise ctx.bad_value("in_spatial_dims", "a list of dim tags or names of axes")
    if len(names) != count:
        raise Fault(codes.BAD_VALUE, f"has {len(names)} in_spatial_dims for a {count}-D window", at="in_spatial_dims")
    if isinstance(names, str):
        return [ctx.axis(x, "in_spatial_dims")] if count == 1 else ctx.axes(x, "in_spatial_dims")
    return [ctx.axis(x, ("in_spatial_dims", index)) for index in range(count)]


def _remaining_axes(ctx: Context, x: TensorType, count: int) -> list[int]:
    # Moved out of its loop, a layer treats the loop's axis as one more batch axis.
    steps = ctx.loop.axis if ctx.loop and not ctx.loop.stepwise else None
    axes = [a for a, dim in enumerate(x.dims) if not dim.is_batch and a != x.feature_axis and dim != steps]
    if len(axes) > 1 and ctx.dialect.has("conv_needs_in_spatial_dims"):
        names = [describe_axis(x, axis) for axis in axes]
        fixable = None not in names and len(axes) == count
        listed = ", ".join(f'"{name}"' for name in names)
        ctx.refuse(
            "conv_needs_in_spatial_dims",
            "has several spatial axes and no in_spatial_dims",
            help=f'add "in_spatial_dims": [{listed}]' if fixable else 'name the axes in "in_spatial_dims"',
            edits=ctx.edit("in_spatial_dims", names, safe=True) if fixable else (),
        )
    return axes


def _reshape(ctx: Context, x: TensorType) -> tuple[TensorType, list[int]]:
    """The input with the axes that conv's own options add, and all its spatial axes."""
    if x.feature_axis is None:
        x = _add_channel(x)
    spatial = [x.dims[axis] for axis in x.spatial_axes]
    if len(spatial) != 1:
        message = f"adds axes to an input with {len(spatial)} spatial axes, not one"
        advice = 'add the axes with a split_dims layer, and name them in "in_spatial_dims"'
        ctx.refuse("conv_needs_in_spatial_dims", message, help=advice)
    added = ctx.integer("input_expand_dims", least=0) if ctx.option("input_expand_dims", None) else 0
    if added > 3:
        raise ctx.bad_value("input_expand_dims", "3 at most")
    for index in range(added):
        spatial.append(ctx.new_dim(f"input_expand_dims:{index}", 1, at="input_expand_dims"))
        x = x.insert_dim(spatial[-1])
    if ctx.option("input_split_feature_dim", None):
        x = _split_channels(ctx, x)
        spatial.append(x.dims[x.require_axis("feature") - 1])
    if ctx.option("input_add_feature_dim", None):
        spatial.append(x.dims[x.require_axis("feature")])
        x = _add_channel(x, ctx.new_dim("feature1", 1, "feature", at="input_add_feature_dim", generated=False))
    return x, [axis for dim in spatial for axis in find_axes(x, dim, lambda *_: None)]


def _add_channel(x: TensorType, channel: Dim | None = None) -> TensorType:
    channel = channel or Dim("feature1", 1, "feature")
    axis = x.default_position(channel)
    x = x.insert_dim(channel, axis).replace(feature="default")
    return x.with_marks(x.time_axis, axis)


def _split_channels(ctx: Context, x: TensorType) -> TensorType:
    at, axis, time = "input_split_feature_dim", x.require_axis("feature"), x.time_axis
    size, features = ctx.integer(at, least=1), x.dims[axis]
    if features.size is None or features.size % size:
        raise Fault(
            codes.UNSUITABLE_INPUT, f"cannot split the features of {x} into groups of {size}", at=at, dims=[features]
        )
    rest = features.size // size
    pieces = (
        ctx.new_dim(f"feature_split_rem_{rest}", rest, at=at),
        ctx.new_dim(f"feature_split_new_{size}", size, features.kind, at=at),
    )
    split = x.with_dims([*x.dims[:axis], *pieces, *x.dims[axis + 1 :]])
    return split if time is None else split.replace(time=time + (time > axis))


def given_spatial_dims(ctx: Context, count: int) -> Sequence[Dim]:
    """The option "out_spatial_dims": no tags, or one for each axis of the window."""
    tags = ctx.option("out_spatial_dims", None) or ()
    if not isinstance(tags, (list, tuple)) or not all(isinstance(tag, Dim) for tag in tags):
        raise ctx.bad_value("out_spatial_dims", "a list of dim tags")
    if tags and len(tags) != count:
        raise Fault(codes.BAD_VALUE, f"has {len(tags)} out_spatial_dims for a {count}-D window", at="out_spatial_dims")
    return tags


def identify(computed: Dim, declared: Dim | None, at: Any) -> Dim:
    """The tag that the option `at` gives to an axis, from now on the same as the computed one."""
    if declared is None:
        return computed
    try:
        computed.declare_same_as(declared)
    except Fault:
        size = "a dynamic length" if computed.is_dynamic else f"the size {computed.size_or_unknown}"
        raise Fault(
            codes.CONTRADICTED_DECLARATION, f"declares the axis {declared}, but gives it {size}", at=at, dims=[declared]
        ) from None
    return declared


def wants_channels_first(ctx: Context, layout: Layout, flag: str) -> bool:
    """Whether the output has its channels first in a graph built for a GPU."""
    return bool(ctx.option(flag, ctx.dialect.has("channels_first_by_default"))) or layout.channels_first


def slid_output(
    ctx: Context, layout: Layout, slides: Sequence[Slide], channels: Dim, at: str, *, channels_first: bool = False
) -> TensorType:
    """The output of conv, pool or stft, whose window the option `at` sizes."""
    declared, spatial = given_spatial_dims(ctx, len(slides)), []
    refuse_numpy(ctx, [slide.stride for slide in slides], "strides" if ctx.raw("strides") else at)
    refuse_numpy(ctx, [slide.window for slide in slides if not slide.same], at)
    for index, slide in enumerate(slides):
        old = layout.spatial[index] if len(layout.spatial) == len(slides) else None
        if declared:
            new = identify(slide.over(old), declared[index], ("out_spatial_dims", index)) if old else declared[index]
        else:
            new = _positions(ctx, old, slide, index, at)
        spatial.append(new)
    dims, time = [*layout.outer, *spatial, channels], layout.tensor.time_axis
    out = TensorType(dims, time=time if time is not None and time < len(dims) else None)
    out = out.with_marks(out.time_axis, len(dims) - 1)
    if not channels_first or ctx.device != "gpu":
        return out
    out = out.move_axis(-1, len(layout.outer))
    return out.replace(time=out.time_axis)


def _positions(ctx: Context, old: Dim | None, slide: Slide, index: int, at: str) -> Dim:
    family = "pool" if at == "pool_size" and not ctx.dialect.has("pool_is_laid_out_as_conv") else "conv"
    name = f"{ctx.name}:{family}:s{index}"
    if old is None:
        return ctx.new_dim(name, None, at=at, varies_over=None)
    if slide.stride == 1 and (slide.same or (slide.size == 1 and not slide.margin)):
        return old
    term = slide.over(old)
    size, at = term.size_or_unknown, "strides" if slide.stride > 1 and ctx.raw("strides") else at
    if isinstance(size, int) and size < 0:
        return ctx.new_dim(name, 0, at=at)
    return renamed(ctx, term, name, at, kind="spatial")


def renamed(ctx: Context, term: Dim, name: str, at: str | None = None, *, kind: str | None = None) -> Dim:
    """The same axis as `term`, which "stag:" also finds by this name."""
    dim = ctx.new_dim(name, term.size_or_unknown, kind or term.kind, at=at, varies_over=None)
    dim.declare_same_as(term)
    return dim


def check_input(ctx: Context, x: TensorType, layout: Layout, count: int, at: str, dtype: str = "float32") -> None:
    """What every such layer asks of its input when it is built."""
    x.require_axis("batch")
    if len(layout.spatial) != count:
        found = len(layout.spatial)
        message = f"has a {count}-D window, but its input {x} has {found} spatial {'axis' if found == 1 else 'axes'}"
        advice = None
        if found == count - 1 and x.feature_axis is not None:
            advice = 'to slide over the features too, split them first: split_dims with "dims": (-1, 1)'
        raise Fault(codes.UNSUITABLE_INPUT, message, at=at, dims=layout.spatial, help=advice)
    if x.dtype not in (None, dtype):
        raise Fault(codes.UNSUITABLE_INPUT, f"needs {dtype} input, but gets {x.dtype}", help="cast it first")
    if ctx.option("in_spatial_dims", None):
        _check_names(ctx, layout)


def check_lengths(ctx: Context, x: TensorType, out: TensorType) -> None:
    """Once other axes are merged into the batch, RETURNN cannot work out new sequence lengths."""
    if (
        x.known
        and ctx.dialect.has("merged_batch_loses_lengths")
        and (batch := x.dims[x.require_axis("batch")]).operands
    ):
        changed = [out.dims[axis] for axis in out.dynamic_axes if out.dims[axis] not in x.dims]
        if changed and changed[0].varies_over:
            message = "changes the length of a dynamic axis, which RETURNN cannot do after a merge into the batch"
            raise Fault(
                codes.UNSUPPORTED_WINDOW,
                message,
                dims=[batch],
                help='use "padding": "same" with no stride, or merge afterwards',
            )


def _check_names(ctx: Context, layout: Layout) -> None:
    """RETURNN looks the named axes up again after it has moved them."""
    for index, (name, dim) in enumerate(zip(ctx.option("in_spatial_dims"), layout.spatial, strict=False)):
        at = ("in_spatial_dims", index)
        if dim == layout.channels or layout.spatial.count(dim) > 1:
            raise Fault(codes.UNKNOWN_AXIS, f"slides over the axis {dim}, which its input has twice", at=at, dims=[dim])
        if [layout.tensor.dims[axis] for axis in find_axes(layout.tensor, name, lambda *_: None)] != [dim]:
            message = f"names an axis {name!r}, which means another once RETURNN has reordered the input"
            raise Fault(codes.UNKNOWN_AXIS, message, at=at, help="name it by a dim tag")
