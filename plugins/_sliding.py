"""What layers that slide a window over spatial axes share: which axes those are, and how long they come out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from netlint.plugin import BATCH, Context, Dim, NumpyInt, TensorType, describe_axis
from netlint_plugins._axes import identify, marked, renamed
from netlint_plugins._faults import invalid, unsuitable, wrong_axis
from netlint_plugins._options import dim_list, numbered_axes, word
from netlint_plugins._results import require_dense

_RESHAPING_OPTIONS = ("input_expand_dims", "input_split_feature_dim", "input_add_feature_dim")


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
    """In a graph built for a GPU, the output has its channels before the spatial axes."""


def per_axis(ctx: Context, at: str, count: int, default: Any, *, least: int = 1) -> list[int]:
    """An option that is one integer for all spatial axes, or one for each."""
    value = ctx.option(at, default)
    value = default if value is None and isinstance(default, list) else value
    values = [value] * count if isinstance(value, int) else value
    if not isinstance(values, (list, tuple)) or not all(isinstance(v, int) and v >= least for v in values):
        raise ctx.bad_value(at, f"an integer of at least {least}, or one for each spatial axis")
    if len(values) != count:
        raise invalid(f"has {len(values)} values in {at} for a {count}-D window", at=at)
    return list(values)


def refuse_numpy(ctx: Context, values: Sequence[Any], at: str, since: str = "conv_lengths_are_terms") -> None:
    """Arithmetic on dim tags takes plain integers only."""
    if any(isinstance(value, NumpyInt) for value in values) and ctx.dialect.has(since):
        raise invalid(
            f"has a NumPy integer in {at}, where a plain one belongs",
            at=at,
            help="wrap it in int()",
            note=ctx.dialect.history(since),
        )


def window_sizes(ctx: Context, at: str, *, tags: bool = False) -> list[Any]:
    """The option that holds a window's size on each spatial axis."""
    sizes = ctx.option(at)
    if isinstance(sizes, int):
        message = f"has {at} = {sizes}, but it must be a tuple with one size for each spatial axis"
        raise invalid(message, at=at, help=f"for one axis, write ({sizes},)", edits=ctx.edit(at, (sizes,)))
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
        paddings: Sequence[Any] = [word(ctx, "padding", ("same", "valid", "same_static"), padding)] * count
    else:
        paddings = padding[:count] if isinstance(padding, (list, tuple)) else [padding] * count
        if len(paddings) < count or not all(isinstance(amount, int) and amount >= 0 for amount in paddings):
            raise ctx.bad_value("padding", '"same", "valid", or an amount for all spatial axes or for each')
    return [Slide(*parts) for parts in zip(sizes, strides, dilations, paddings, strict=True)]


def arrange(ctx: Context, x: TensorType, count: int, flag: str | None = None) -> Layout:
    """Sort the input's axes by their part in a window with `count` axes. `flag` is the option for channels first."""
    require_dense(x)
    if x.batch_axis is None:
        x = x.insert_dim(BATCH, 0)
    reshaped = any(ctx.option(name, None) for name in _RESHAPING_OPTIONS)
    if ctx.option("in_spatial_dims", None):
        if reshaped:
            message = "cannot have in_spatial_dims together with an option that adds axes to its input"
            raise invalid(message, at="in_spatial_dims", help="add the axes with a split_dims layer")
        spatial = _named_axes(ctx, x, count)
    elif reshaped:
        x, spatial = _reshape(ctx, x)
    else:
        spatial = _remaining_axes(ctx, x, count)
    feature = x.feature_axis
    if feature in spatial or x.batch_axis in spatial or len(set(spatial)) < len(spatial):
        message = f"needs spatial axes other than the batch and feature axes of {x}, and each only once"
        raise wrong_axis(message, at="in_spatial_dims", dims=[x.dims[axis] for axis in spatial])
    outer = [axis for axis in range(x.rank) if axis not in spatial and axis != feature]
    came_first = feature is not None and all(feature < axis for axis in spatial)
    first = bool(flag and (ctx.option(flag, ctx.dialect.has("channels_first_by_default")) or came_first))
    tensor = x.transpose([*outer, *spatial, *([] if feature is None else [feature])])
    return Layout(tensor, tensor.dims[: len(outer)], tuple(x.dims[axis] for axis in spatial), x.feature_dim, first)


def _named_axes(ctx: Context, x: TensorType, count: int) -> list[int]:
    names = ctx.option("in_spatial_dims")
    if not isinstance(names, (list, tuple, str)) or not all(isinstance(name, (str, Dim)) for name in names):
        raise ctx.bad_value("in_spatial_dims", "a list of dim tags or names of axes")
    if len(names) != count:
        raise invalid(f"has {len(names)} in_spatial_dims for a {count}-D window", at="in_spatial_dims")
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
        spatial.append(marked(x, "feature"))
        if ctx.dim("in_dim") is not None and ctx.dim("in_dim") in spatial:
            message = "has an in_dim that input_add_feature_dim turns into a spatial axis"
            raise wrong_axis(message, at="in_dim", dims=spatial[-1:], help='remove "in_dim"')
        x = _add_channel(x, ctx.new_dim("feature1", 1, "feature", at="input_add_feature_dim", generated=False))
    return x, [axis for dim in spatial for axis in numbered_axes(x, dim)]


def _add_channel(x: TensorType, channel: Dim | None = None) -> TensorType:
    channel = channel or Dim("feature1", 1, "feature")
    axis = x.default_position(channel)
    x = x.insert_dim(channel, axis).replace(feature="default")
    return x.with_marks(x.time_axis, axis)


def _split_channels(ctx: Context, x: TensorType) -> TensorType:
    at, axis, time = "input_split_feature_dim", x.require_axis("feature"), x.time_axis
    size, features = ctx.integer(at, least=1), x.dims[axis]
    if features.size is None or features.size % size:
        raise unsuitable(f"cannot split the features of {x} into groups of {size}", at=at, dims=[features])
    rest = features.size // size
    pieces = (
        ctx.new_dim(f"feature_split_rem_{rest}", rest, at=at),
        ctx.new_dim(f"feature_split_new_{size}", size, features.kind, at=at),
    )
    split = x.with_dims([*x.dims[:axis], *pieces, *x.dims[axis + 1 :]])
    return split if time is None else split.replace(time=time + (time > axis))


def given_spatial_dims(ctx: Context, count: int) -> Sequence[Dim]:
    """The option "out_spatial_dims": no tags, or one for each axis of the window."""
    tags = dim_list(ctx, "out_spatial_dims") if ctx.option("out_spatial_dims", None) else []
    if tags and len(tags) != count:
        raise invalid(f"has {len(tags)} out_spatial_dims for a {count}-D window", at="out_spatial_dims")
    return tags


def slid_output(ctx: Context, layout: Layout, slides: Sequence[Slide], channels: Dim, at: str) -> TensorType:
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
    if out.time_axis != (by_default := out.replace(time="default")).time_axis:
        out = out if ctx.dialect.has("conv_keeps_time_mark") else by_default
    out = out.with_marks(out.time_axis, len(dims) - 1)
    if not layout.channels_first or ctx.device != "gpu":
        return out
    out = out.move_axis(-1, len(layout.outer))
    return out.replace(time=out.time_axis)


def was_slid(dim: Dim) -> bool:
    """Whether it is the positions of a window of conv or pool."""
    return dim.root.derives_since in ("pool_is_laid_out_as_conv", "conv_axes_derive")


def _positions(ctx: Context, old: Dim | None, slide: Slide, index: int, at: str) -> Dim:
    is_pool = at == "pool_size"
    family = "pool" if is_pool and not ctx.dialect.has("pool_is_laid_out_as_conv") else "conv"
    name = f"{ctx.name}:{family}:s{index}"
    if old is None:
        return ctx.new_dim(name, None, at=at, varies_over=None)
    if slide.stride == 1 and (slide.same or (slide.size == 1 and not slide.margin)):
        return old
    term = slide.over(old)
    size, at = term.size_or_unknown, "strides" if slide.stride > 1 and ctx.raw("strides") else at
    if isinstance(size, int) and size < 0:
        return ctx.new_dim(name, 0, at=at)
    if term != old:
        term.root.derives_since = "pool_is_laid_out_as_conv" if is_pool else "conv_axes_derive"
    return renamed(ctx, term, name, at, kind="spatial")
