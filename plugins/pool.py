"""Max and average pooling."""

from __future__ import annotations

from collections.abc import Sequence

from netlint.plugin import Context, TensorType, layer_rule
from netlint_plugins._axes import marked
from netlint_plugins._faults import unsupported
from netlint_plugins._options import refuse_sizing, word
from netlint_plugins._sliding import Layout, Slide, arrange, read_slides, slid_output, window_sizes
from netlint_plugins._sliding_checks import check_dilation, check_input, check_merged_batch, check_window_fits


@layer_rule("pool")
def pool(ctx: Context) -> TensorType:
    """Each spatial axis becomes the window's positions on it. The features stay."""
    x, sizes = ctx.input(in_dim=ctx.dim("in_dim") or ctx.dim("out_dim")), window_sizes(ctx, "pool_size")
    slides = read_slides(ctx, sizes, sizes, ctx.option("padding", "valid"))
    idle = all(slide.size == slide.stride == 1 for slide in slides)

    untouched = not x.known or (idle and not ctx.dialect.has("pool_is_laid_out_as_conv"))
    layout = None if untouched else arrange(ctx, x, len(slides), "use_channel_first")
    out = slid_output(ctx, layout, slides, marked(x, "feature"), "pool_size") if layout else x
    ctx.building(out)

    refuse_sizing(ctx, "keeps the features of its input")
    mode = word(ctx, "mode", ("max", "avg"))
    if layout:
        check_input(ctx, x, layout, len(slides), "pool_size")
        check_merged_batch(ctx, x, out)
        masked = ctx.option("use_time_mask", False) and any(dim.varies_over for dim in layout.spatial)
        if masked and mode == "avg" and ctx.dialect.has("average_pool_mask_broken"):
            raise unsupported(
                "averages with use_time_mask, which this release cannot build",
                at="use_time_mask",
                note=ctx.dialect.history("average_pool_mask_broken"),
            )
        if not idle:
            _check_form(ctx, layout, slides)
        elif any(slide.margin for slide in slides):
            raise unsupported("cannot pad with a window and a stride of 1", at="padding", help="use a pad layer")
    return out


def _check_form(ctx: Context, layout: Layout, slides: Sequence[Slide]) -> None:
    """The forms that TensorFlow refuses on any device."""
    if len(slides) > 3:
        raise ctx.bad_value("pool_size", "a tuple of 1, 2 or 3 sizes")
    if any(slide.dilation > 1 for slide in slides):
        if slides[0].padding == "same":
            raise unsupported('cannot dilate with "same" padding', at="dilation_rate")
        if any(slide.stride > 1 for slide in slides):
            advice = None if ctx.raw("strides") else 'the strides default to the pool size: add "strides": 1'
            raise unsupported("cannot have both strides and dilation", at="dilation_rate", help=advice)
    if any(slide.stride > slide.size for slide in slides):
        raise unsupported("cannot have a stride larger than its window", at="strides")
    check_dilation(layout, slides)
    check_window_fits(ctx, layout, slides, "pool_size")
