"""Short-time Fourier and cosine transforms."""

from __future__ import annotations

from netlint.plugin import Context, Dim, OpaqueTensor, TensorType, layer_rule
from netlint_plugins._axes import marked, sequences_first
from netlint_plugins._faults import contradiction, empty_axis, invalid, unsuitable
from netlint_plugins._options import refuse_sizing
from netlint_plugins._results import require_dtype
from netlint_plugins._sliding import Slide, arrange, slid_output
from netlint_plugins._sliding_checks import check_input, note_shortest_input
from netlint_plugins.conv import spread_output


def _framing(ctx: Context) -> tuple[Slide, int, str]:
    """How the signal is cut into frames, the number of frequency bins, and the option that decides that."""
    slide = Slide(ctx.integer("frame_size", least=1), ctx.integer("frame_shift", least=1))
    at = "fft_size" if ctx.option("fft_size", None) else "frame_size"
    return slide, ctx.integer(at, least=1) // 2 + 1, at


def _channels(ctx: Context, size: int, at: str | None) -> Dim:
    ctx.waive("out_dim")
    return ctx.dim("out_dim") or ctx.new_dim(f"{ctx.name}:channel", size, "feature", at=at)


def _check_declarations(ctx: Context, channels: Dim, size: int) -> None:
    refuse_sizing(ctx, "works out its own output size")
    if channels.size not in (size, None):
        raise contradiction(f"declares the out_dim {channels}, but gives {size} features", at="out_dim")


@layer_rule("stft")
def stft(ctx: Context) -> TensorType:
    x, (slide, bins, at) = ctx.input(), _framing(ctx)
    channels = _channels(ctx, bins, at)
    if not x.known:
        return OpaqueTensor(channels)
    layout = arrange(ctx, x, 1)
    out = slid_output(ctx, layout, [slide], channels, "frame_size").replace(dtype="complex64")
    ctx.building(out)
    _check_declarations(ctx, channels, bins)
    if not ctx.option("in_spatial_dims", None):
        x.require_axis("time")
    check_input(ctx, x, layout, 1, "from")
    if layout.channels and layout.channels.size != 1:
        raise unsuitable(f"needs a signal with one channel, but gets {x}", at="from", dims=[layout.channels])
    samples = layout.spatial[0]
    if samples.is_dynamic:
        note_shortest_input(ctx, samples, slide, "frame_size")
    elif (slide.over(samples).size or 0) < 0:
        raise empty_axis(f"cuts frames of {slide.size} from {samples}", at="frame_size", dims=[samples])
    return out


@layer_rule("istft")
def istft(ctx: Context) -> TensorType:
    x, (slide, bins, at) = ctx.input(), _framing(ctx)
    channels = _channels(ctx, 1, None)
    if not x.known:
        return OpaqueTensor(channels)
    layout = arrange(ctx, x, 1)
    out = spread_output(ctx, layout, [slide], channels, "from")
    ctx.building(out)
    _check_declarations(ctx, channels, 1)
    x.require_axis("time")
    spectrum = marked(x, "feature")
    if spectrum.size != bins:
        raise unsuitable(f"needs {bins} frequency bins for its {at}, but gets {x}", at=at, dims=[spectrum])
    check_input(ctx, x, layout, 1, "from", "complex64")
    frames = layout.spatial[0]
    if frames.size is not None and (frames != x.time_dim or slide.size < slide.stride):
        message = f"can invert the static axis {frames} only if that is its time axis, and the frames leave no gaps"
        raise unsuitable(message, at="in_spatial_dims", dims=[frames])
    return out


@layer_rule("dct")
def dct(ctx: Context) -> TensorType:
    x = ctx.input()
    out = sequences_first(x, lambda moved: moved.dynamic_axes)
    ctx.building(out)
    if ctx.option("n", None) is not None:
        raise invalid("has an n, which RETURNN does not implement", at="n")
    kind, norm = ctx.option("type", 2), ctx.one_of("norm", (None, "ortho"), None)
    if kind not in (1, 2, 3, 4):
        raise ctx.bad_value("type", "1, 2, 3 or 4")
    if kind == 1 and (norm or out.dims[-1].size in (0, 1)):
        raise invalid("is of type 1, which takes no norm and needs two features at least", at="type")
    if x.dynamic_axes != [x.time_axis]:
        raise unsuitable(f"needs time as its only dynamic axis, but gets {x}", at="from")
    require_dtype(x, "float32", "float64")
    return out
