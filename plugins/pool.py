"""Max and average pooling."""

from __future__ import annotations

from collections.abc import Sequence

from netlint.plugin import Context, Fault, TensorType, codes, layer_rule
from netlint_plugins import _sliding as sliding
from netlint_plugins import _sliding_checks as checks
from netlint_plugins._sliding import Layout, Slide


@layer_rule("pool")
def pool(ctx: Context) -> TensorType:
    x = ctx.input(in_dim=ctx.dim("in_dim") or ctx.dim("out_dim"))
    sizes = sliding.window_sizes(ctx, "pool_size")
    slides = sliding.read_slides(ctx, sizes, sizes, ctx.option("padding", "valid"))
    idle = all(slide.size == slide.stride == 1 for slide in slides)
    if not x.known or (idle and not ctx.dialect.has("pool_is_laid_out_as_conv")):
        ctx.building(x)
        _check_options(ctx)
        return x
    layout = sliding.arrange(ctx, x, len(slides))
    channels = x.dims[x.require_axis("feature")]
    first = sliding.wants_channels_first(ctx, layout, "use_channel_first")
    out = sliding.slid_output(ctx, layout, slides, channels, "pool_size", channels_first=first)
    ctx.building(out)
    _check_options(ctx)
    sliding.check_input(ctx, x, layout, len(slides), "pool_size")
    sliding.check_lengths(ctx, x, out)
    masked = ctx.option("use_time_mask", False) and any(dim.varies_over for dim in layout.spatial)
    if masked and ctx.option("mode").lower() == "avg" and ctx.dialect.has("average_pool_mask_broken"):
        raise Fault(
            codes.UNSUPPORTED_WINDOW, "averages with use_time_mask, which this release cannot build", at="use_time_mask"
        )
    if idle and any(slide.margin for slide in slides):
        raise Fault(
            codes.UNSUPPORTED_WINDOW, "cannot pad with a window and a stride of 1", at="padding", help="use a pad layer"
        )
    if not idle:
        _check_form(ctx, layout, slides)
        checks.check_lengths(ctx, layout, slides, "pool_size")
    return out


def _check_options(ctx: Context) -> None:
    for name in ("n_out", "out_type"):
        if ctx.has(name):
            raise Fault(codes.BAD_VALUE, f"keeps the features of its input, and takes no {name}", at=name)
    mode = ctx.option("mode")
    if not isinstance(mode, str) or mode.lower() not in ("max", "avg"):
        raise ctx.unknown_name("mode", mode, ("max", "avg"))


def _check_form(ctx: Context, layout: Layout, slides: Sequence[Slide]) -> None:
    """The forms that TensorFlow refuses on any device."""
    if len(slides) > 3:
        raise ctx.bad_value("pool_size", "a tuple of 1, 2 or 3 sizes")
    if any(slide.dilation > 1 for slide in slides):
        if slides[0].padding == "same":
            raise Fault(codes.UNSUPPORTED_WINDOW, 'cannot dilate with "same" padding', at="dilation_rate")
        if any(slide.stride > 1 for slide in slides):
            advice = None if ctx.raw("strides") else 'the strides default to the pool size: add "strides": 1'
            raise Fault(
                codes.UNSUPPORTED_WINDOW, "cannot have both strides and dilation", at="dilation_rate", help=advice
            )
    if any(slide.stride > slide.size for slide in slides):
        raise Fault(codes.UNSUPPORTED_WINDOW, "cannot have a stride larger than its window", at="strides")
    checks.check_dilation(layout, slides)
