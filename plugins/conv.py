"""Convolution, and its transpose."""

from __future__ import annotations

from collections.abc import Sequence

from netlint.plugin import Context, Dim, Layer, OpaqueTensor, ParameterAxis, TensorType, layer_rule, map_axes
from netlint_plugins import _sliding as sliding
from netlint_plugins import _sliding_checks as checks
from netlint_plugins._axes import features_of, identify, marked
from netlint_plugins._faults import empty_axis, invalid, mismatch, unsuitable, unsupported
from netlint_plugins._options import optional_layer, output_features, word
from netlint_plugins._sliding import Layout, Slide


@layer_rule("conv")
def conv(ctx: Context) -> TensorType:
    """Each spatial axis becomes the filter's positions on it. W is [*filter_size, channels / groups, n_out]."""
    x, kernel, bias = ctx.input(), optional_layer(ctx, "filter"), optional_layer(ctx, "bias")
    sizes = sliding.window_sizes(ctx, "filter_size", tags=True)
    slides, channels = sliding.read_slides(ctx, sizes, 1, ctx.option("padding")), _output_channels(ctx)
    ctx.activation()

    layout = sliding.arrange(ctx, x, len(slides), "auto_use_channel_first") if x.known else None
    out = sliding.slid_output(ctx, layout, slides, channels, "filter_size") if layout else OpaqueTensor(channels)
    ctx.building(out)

    groups, inputs = ctx.integer("groups", 1, least=1), _input_channels(ctx, x, layout)
    n_in, n_out = _channel_axes(ctx, inputs, channels, groups)
    if not kernel:
        ctx.parameter("W", *(ctx.sized(size, "filter size", "filter_size") for size in sizes), n_in, n_out)
    if not bias and ctx.option("with_bias", ctx.dialect.has("conv_bias_by_default")):
        ctx.parameter("bias", n_out)

    _check_options(ctx, sizes)
    if layout:
        checks.check_input(ctx, x, layout, len(slides), "filter_size")
        checks.check_merged_batch(ctx, x, out)
        checks.check_window_fits(ctx, layout, slides, "filter_size")
        _check_form(ctx, layout, slides, groups)
        checks.check_feature_axis(ctx, x, layout, slides)
    if kernel:
        _check_given_filter(ctx, kernel.output, sizes, inputs // groups, channels)
    if bias:
        _check_given_bias(ctx, bias, out, n_out.size)
    return out


def _output_channels(ctx: Context) -> Dim:
    channels = output_features(ctx, f"{ctx.name}:channel")
    if isinstance(size := channels.size_or_unknown, int) and size < 1:
        raise ctx.bad_value("out_dim" if ctx.has("out_dim") else "n_out", "at least 1")
    sliding.refuse_numpy(ctx, [size], "n_out", "sizes_are_plain_integers")
    return channels


def _input_channels(ctx: Context, x: TensorType, layout: Layout | None) -> Dim:
    if layout:
        x.require_axis("feature")
        return marked(layout.tensor, "feature")
    if ctx.option("input_add_feature_dim", None):
        return ctx.new_dim("feature1", 1, "feature", at="input_add_feature_dim")
    if ctx.option("input_split_feature_dim", None):
        return ctx.new_dim("feature_split", ctx.integer("input_split_feature_dim"), at="input_split_feature_dim")
    return features_of(x)


def _channel_axes(ctx: Context, inputs: Dim, outputs: Dim, groups: int = 1) -> tuple[ParameterAxis, ParameterAxis]:
    """The kernel's axes for the channels that one group reads, and for all that are written."""
    n_in, n_out = ctx.sized(inputs, "input channels"), ctx.sized(outputs, "output channels")
    if n_in.size == 0:
        raise empty_axis("gets an input with no channels", at="from", dims=[inputs])
    if groups == 1:
        return n_in, n_out
    for axis, dim in ((n_in, inputs), (n_out, outputs)):
        if axis.size is not None and axis.size % groups:
            raise unsuitable(f"cannot divide its {axis.size} {axis.role} into {groups} groups", at="groups", dims=[dim])
    return ParameterAxis(n_in.size and n_in.size // groups, n_in.role, (ctx.origin("groups"), *n_in.origins)), n_out


def _check_options(ctx: Context, sizes: Sequence[Dim | int]) -> None:
    if ctx.has("out_type"):
        raise invalid("takes no out_type", at="out_type", help='give it "n_out" or "out_dim"')
    if not 1 <= len(sizes) <= 3:
        raise ctx.bad_value("filter_size", "a tuple of 1, 2 or 3 sizes")
    sliding.refuse_numpy(ctx, sizes[:1], "filter_size", "sizes_are_plain_integers")
    if ctx.option("filter_perm", None) and not ctx.option("filter", None):
        raise invalid("has a filter_perm but no filter", at="filter_perm")


def _check_given_bias(ctx: Context, bias: Layer, out: TensorType, channels: int | None) -> None:
    if not ctx.option("with_bias", True):
        raise invalid("is given a bias, but its with_bias is off", at="with_bias")
    if out.known and bias.output.known:
        given = ctx.align(bias.output, out).dims[out.require_axis("feature")]
        if channels is not None and given.size_or_unknown not in (channels, 1, "?", None):
            raise mismatch(f"has {channels} output channels, but its bias is {bias.output}", at="bias", dims=[given])


def _check_given_filter(ctx: Context, kernel: TensorType, window: Sequence[Dim | int], n_in: Dim, n_out: Dim) -> None:
    """RETURNN finds the channel axes by their tags or sizes. The others must be the window's, in its order."""
    if not kernel.known or "?" in [dim.size_or_unknown for dim in (*kernel.dims, n_in, n_out)]:
        return
    sizes = [Slide(size).size for size in window]
    wanted = [*sizes, n_in.size, n_out.size]
    fits = kernel.rank == len(wanted) and all(kernel.sizes.count(size) == wanted.count(size) for size in wanted)
    if fits and ctx.dialect.has("conv_filter_has_tags"):
        leniency = ctx.leniency(by_size=True, any_kind=True)
        channels = map_axes(TensorType([n_in, n_out]), (0, 1), kernel, leniency).values()
        rest = [dim for axis, dim in enumerate(kernel.dims) if axis not in channels]
        fits = [dim.size for dim in rest] == sizes if isinstance(window[0], int) else all(d in rest for d in window)
    if not fits:
        raise mismatch(f"needs a filter of the shape {wanted}, but is given {kernel}", at="filter", dims=kernel.dims)


def _check_form(ctx: Context, layout: Layout, slides: Sequence[Slide], groups: int) -> None:
    """Groups, strides and dilation, in the combinations that TensorFlow or its CPU kernels lack."""
    strided, dilated = any(slide.stride > 1 for slide in slides), any(slide.dilation > 1 for slide in slides)
    n_in = layout.channels.size_or_unknown if layout.channels else "?"
    if groups > 1 and len(slides) < 3 and n_in == "?":
        return
    if groups > 1 and len(slides) < 3 and n_in == groups:
        checks.check_dilation(layout, slides)
        if strided and dilated:
            _check_strided_dilated_depthwise(ctx, layout, slides)
        if len({slide.stride for slide in slides}) > 1:
            note = "It runs only where TensorFlow uses oneDNN."
            checks.report_on_cpu(ctx, "a depthwise conv with unequal strides", "strides", always=False, note=note)
        return
    if strided and dilated:
        _check_strided_dilated(ctx, layout, len(slides))
    else:
        checks.check_dilation(layout, slides)
    if groups > 1 and len(slides) == 3:
        note = "The graph builds, and the first run fails."
        checks.report_on_cpu(ctx, "a grouped 3-D conv", "groups", always=True, note=note)
    elif groups > 1:
        note = "Without oneDNN its gradient fails, and in TensorFlow 2.3 so does the conv itself."
        checks.report_on_cpu(ctx, "a grouped conv", "groups", always=False, note=note)


def _check_strided_dilated(ctx: Context, layout: Layout, count: int) -> None:
    form, at = f"a {count}-D conv with both strides and dilation", "dilation_rate"
    if not ctx.dialect.has("conv_strides_with_dilation"):
        raise unsupported(
            f"is {form}, which this release cannot build", at=at, note=ctx.dialect.history("conv_strides_with_dilation")
        )
    if count == 1 and layout.outer[0].is_batch:
        note = "Without oneDNN its gradient fails, and TensorFlow 2.3 cannot build it."
        checks.report_on_cpu(ctx, form, at, always=False, note=note)
    elif count == 2 and layout.channels_first:
        checks.report_on_cpu(ctx, form, at, always=True, note="RETURNN builds it only with the channels first.")
    else:
        advice = 'on a GPU, "auto_use_channel_first": True makes it work' if count == 2 else None
        raise unsupported(f"is {form}, which RETURNN cannot build for {layout.tensor}", at=at, help=advice)


def _check_strided_dilated_depthwise(ctx: Context, layout: Layout, slides: Sequence[Slide]) -> None:
    """TensorFlow strides within each phase of the dilation, so it gives other lengths than RETURNN expects."""
    message = "is a depthwise conv with both strides and dilation, which TensorFlow does not compute correctly"
    fault = unsupported(message, at="dilation_rate")
    for dim, slide in zip(layout.spatial, slides, strict=True):
        if dim.size is not None:
            padded = dim.size + (slide.reach - 1 if slide.same else 2 * slide.margin)
            filler = -padded % slide.dilation
            per_phase = ((padded + filler) // slide.dilation - slide.size) // slide.stride + 1
            if per_phase * slide.dilation - filler != slide.over(dim).size:
                raise fault
    ctx.report(fault, "warning")


@layer_rule("transposed_conv")
def transposed_conv(ctx: Context) -> TensorType:
    """Each position of a spatial axis becomes a window. The filter is 2-D: [*filter_size, n_out, channels]."""
    x, kernel, bias = ctx.input(), optional_layer(ctx, "filter"), optional_layer(ctx, "bias")
    sizes, channels = sliding.window_sizes(ctx, "filter_size"), _output_channels(ctx)
    slides, count = _transposed_slides(ctx, sizes), len(sizes)
    ctx.activation()

    layout = sliding.arrange(ctx, x, count) if x.known else None
    out = spread_output(ctx, layout, slides, channels, "filter_size") if layout else OpaqueTensor(channels)
    ctx.building(out)

    n_in, n_out = _channel_axes(ctx, features_of(x), channels)
    window = [ctx.sized(size, "filter size", "filter_size") for size in sizes]
    shape = [*window, *[ctx.sized(1, "filter size")] * (count == 1), n_out, n_in]
    if not kernel:
        ctx.parameter("W_native_transposed_conv", *shape)
    if not bias and ctx.option("with_bias", True):
        ctx.parameter("bias", n_out)

    if isinstance(ctx.option("remove_padding", 0), int) and ctx.dialect.has("transposed_conv_needs_trims"):
        history = ctx.dialect.history("transposed_conv_needs_trims")
        raise invalid(f'needs a tuple such as {(0,) * count} for "remove_padding"', at="remove_padding", note=history)
    if count not in (1, 2):
        raise unsupported(f"has a {count}-D filter, but RETURNN transposes only 1-D and 2-D convs", at="filter_size")
    if layout:
        checks.check_input(ctx, x, layout, count, "filter_size")
        _check_empty_axes(ctx, layout, slides[0].padding)
    if kernel and kernel.output.known:
        _check_transposed_filter(ctx, kernel.output, [axis.size for axis in shape], count)
    if bias:
        _check_given_bias(ctx, bias, out, n_out.size)
    return out


def _transposed_slides(ctx: Context, sizes: list[int]) -> list[Slide]:
    if isinstance(ctx.option("strides", None), int):
        raise ctx.bad_value("strides", "a tuple with one stride for each spatial axis")
    any_case = ctx.option("padding", "same") in ("same", "valid") or ctx.option("out_spatial_dims", None)
    any_case = any_case or ctx.dialect.lacks("transposed_conv_padding_in_lower_case")
    padding = (word if any_case else Context.one_of)(ctx, "padding", ("same", "valid"), "same")
    strides = sliding.per_axis(ctx, "strides", len(sizes), sizes)
    return [Slide(size, stride, padding=padding) for size, stride in zip(sizes, strides, strict=True)]


def spread_output(ctx: Context, layout: Layout, slides: Sequence[Slide], channels: Dim, at: str) -> TensorType:
    """The output of a layer that turns each position of its input into a window."""
    count, extra = len(slides), ctx.option("output_padding", None)
    extras = extra if isinstance(extra, (list, tuple)) else [extra] * count
    if len(extras) != count or not all(amount is None or isinstance(amount, int) for amount in extras):
        raise ctx.bad_value("output_padding", "an integer, or one for each spatial axis")
    trims, declared = sliding.per_axis(ctx, "remove_padding", count, 0, least=0), sliding.given_spatial_dims(ctx, count)
    spatial = []
    for index, (slide, extra, trim) in enumerate(zip(slides, extras, trims, strict=True)):
        given = declared[index] if declared else None
        # RETURNN takes a known length on trust. Only cutting a static axis shows whether it is right.
        if given and given.varies_over is not None and (given.is_dynamic or not any(trims)):
            spatial.append(given)
            continue
        if index >= len(layout.spatial):
            checks.check_input(ctx, layout.tensor, layout, count, at)
        if extra is None:
            growth = 0 if slide.same else max(slide.size - slide.stride, 0)
        else:
            growth = slide.size - slide.stride + extra - (slide.size // 2 * 2 if slide.same else 0)
        dim = (layout.spatial[index] * slide.stride + growth).sub_left(trim) - trim
        if isinstance(size := dim.size_or_unknown, int) and size < 0:
            at = "remove_padding" if trim else "output_padding"
            raise empty_axis(f"gives an axis the size {size}", at=at, dims=[layout.spatial[index]])
        spatial.append(identify(dim, given, ("out_spatial_dims", index)))
    return TensorType([*layout.outer, *spatial, channels])


def _check_empty_axes(ctx: Context, layout: Layout, padding: str | int) -> None:
    for dim in layout.spatial:
        if dim.size_or_unknown == 0 and padding == "valid":
            message = f"gets an empty axis in {layout.tensor}, so it has no gradient"
            note = "The forward pass makes its output from nothing. Building the gradient raises a ValueError."
            fault = empty_axis(message, at="from", dims=[dim], note=note)
            ctx.report(fault, "error" if ctx.flags.train else "warning")
        elif dim.size_or_unknown == 0:
            checks.warn_of_empty_axis(ctx, layout, dim, "from")


def _check_transposed_filter(ctx: Context, kernel: TensorType, wanted: list[int | None], count: int) -> None:
    given = [dim.size_or_unknown for dim in kernel.dims]
    if count == 1 and len(given) == 3:
        given.insert(1, 1)
    if None in wanted or "?" in given:
        return
    permuted = ctx.raw("filter_perm") and sorted(given, key=str) == sorted(wanted, key=str)
    if given != wanted and not permuted:
        raise mismatch(f"needs a filter of the shape {wanted}, but is given {kernel}", at="filter", dims=kernel.dims)
