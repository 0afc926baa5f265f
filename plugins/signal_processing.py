"""Filter banks, masks and beamformers. All of them take their input for (batch, time, features)."""

from __future__ import annotations

from typing import Any

from netlint.plugin import Context, Dim, OpaqueTensor, TensorType, layer_rule
from netlint_plugins._axes import features_of, marked
from netlint_plugins._faults import contradiction, invalid, mismatch, missing, no_features, unsuitable
from netlint_plugins._options import two_sources
from netlint_plugins._results import require_dense, require_dtype
from netlint_plugins._sliding import Slide, window_sizes
from netlint_plugins._sliding_checks import note_shortest_input


def _features(x: TensorType, *dtypes: str, at: Any = "from") -> Dim:
    """The last axis of a sequence of frames."""
    if not x.known:
        return features_of(x)
    if x.rank != 3 or x.batch_axis is None:
        raise unsuitable(f"needs the axes (batch, time, features), but gets {x}", at=at)
    if dtypes:
        require_dtype(x, *dtypes)
    return x.batch_major().dims[2]


def _expect(out: TensorType, size: Any, dtype: str | None) -> None:
    """These layers only declare their output, and RETURNN holds the result against that."""
    declared = out.feature_dim.size_or_unknown if out.feature_dim else None
    if declared is None:
        raise missing("has no output size", help=f'add "n_out": {size}' if isinstance(size, int) else 'give it "n_out"')
    if isinstance(size, int) and declared not in (size, "?"):
        raise contradiction(f"gives {size} features, but declares {declared}", at="n_out")
    if None not in (dtype, out.dtype) and dtype != out.dtype:
        message = f"gives {dtype}, but its output is taken for {out.dtype}"
        raise contradiction(message, at="out_type", help=f'give it an out_type with "dtype": "{dtype}"')


def _sized_output(ctx: Context, size: int, at: str, **more: Any) -> TensorType:
    """The usual output, with the number of features that the option `at` implies."""
    if ctx.option("n_out", size) != size:
        raise contradiction(f"declares n_out {ctx.option('n_out')}, but its {at} gives {size}", at="n_out")
    declared = ctx.out_type() or {}
    return ctx.default_output({"dim": size, **declared, **more} if isinstance(declared, dict) else declared)


def _batch_major_output(ctx: Context, x: TensorType, **more: Any) -> TensorType:
    if ctx.has("out_type"):
        raise invalid("takes no out_type", at="out_type")
    out = ctx.default_output(more)
    if x.known and x.rank == 3 and (x.batch_axis, x.time_axis) != (0, 1):
        raise unsuitable(f"needs the axes (batch, time, features) in that order, but gets {x}", at="from")
    return out


def _refuse_broken(ctx: Context, advice: str) -> None:
    if ctx.dialect.has("old_signal_layers_broken"):
        raise unsuitable(
            "is of a class that this release of RETURNN cannot build",
            at="class",
            help=advice,
            note=ctx.dialect.history("old_signal_layers_broken"),
        )


@layer_rule("mel_filterbank")
def mel_filterbank(ctx: Context) -> TensorType:
    x = ctx.input()
    out = _batch_major_output(ctx, x)
    ctx.building(out)
    _expect(out, ctx.integer("nr_of_filters", 80, least=1), None)
    bins, fft_size = _features(x, "float32"), ctx.option("fft_size", 1024)
    if not isinstance(fft_size, (int, float)):
        raise ctx.bad_value("fft_size", "a number")
    if bins.size_or_unknown not in (wanted := int(fft_size // 2) + 1, 1, None, "?"):
        message = f"needs {wanted} frequency bins for an fft_size of {fft_size}, but gets {x}"
        raise unsuitable(message, at="fft_size", dims=[bins])
    return out


@layer_rule("complex_linear_projection")
def complex_linear_projection(ctx: Context) -> TensorType:
    x, filters = ctx.input(), ctx.integer("nr_of_filters", least=1)
    out = _sized_output(ctx, filters, "nr_of_filters")
    ctx.building(out)
    pairs = ctx.sized(_features(x, "float32") // 2, "input features")
    n_out = ctx.sized(filters, "output features", "nr_of_filters")
    ctx.parameter("clp_kernel", ctx.sized(2, "real and imaginary part"), pairs, n_out)
    return out


@layer_rule("alternating_real_to_complex")
def alternating_real_to_complex(ctx: Context) -> TensorType:
    x = ctx.input()
    out = _batch_major_output(ctx, x, dtype="complex64")
    ctx.building(out)
    _refuse_broken(ctx, "use an eval layer with tf.complex")
    size = _features(x, "float32").size
    _expect(out, size and size // 2, None)
    return out


@layer_rule("complex_to_alternating_real")
def complex_to_alternating_real(ctx: Context) -> TensorType:
    x, out = ctx.input(), ctx.default_output()
    ctx.building(out)
    size = _features(x).size
    _expect(out, size and size * 2, {"complex64": "float32", "complex128": "float64"}.get(x.dtype or "", x.dtype))
    return out


@layer_rule("multichannel_multiresolution_stft_layer")
def multiresolution_stft(ctx: Context) -> TensorType:
    return _multichannel_stft(ctx, window_sizes(ctx, "frame_sizes"), window_sizes(ctx, "fft_sizes"), "fft_sizes")


@layer_rule("multichannel_stft_layer")
def multichannel_stft(ctx: Context) -> TensorType:
    frame, fft = ctx.integer("frame_size", least=1), ctx.integer("fft_size", least=1)
    return _multichannel_stft(ctx, [frame], [fft], "fft_size")


def _multichannel_stft(ctx: Context, frames: list[int], ffts: list[int], at: str) -> TensorType:
    x, channels = ctx.input(), ctx.integer("nr_of_channels", 1, least=1)
    if not ctx.option("use_rfft", True):
        raise invalid("has use_rfft off, which RETURNN does not implement", at="use_rfft")
    out = _sized_output(ctx, channels * sum(size // 2 + 1 for size in ffts), at, dtype="complex64")
    ctx.building(out)
    ctx.one_of("window", ("hanning", "blackman", "None", "ones"), "hanning")
    if len(frames) < len(ffts) or not ffts:
        raise invalid("needs one frame size for each of its fft_sizes", at=at)
    if (given := _features(x, "float32")).size != channels:
        raise unsuitable(f"expects {channels} channels, but gets {x}", at="nr_of_channels", dims=[given])
    axis, slide = x.require_axis("time"), Slide(frames[0], ctx.integer("frame_shift", least=1))
    if not x.dims[axis].is_dynamic:
        raise unsuitable(f"needs a dynamic time axis, but gets {x}", at="from")
    if not ctx.option("pad_last_frame", False):
        note_shortest_input(ctx, x.dims[axis], slide, "frame_shift")
    return out.replace_dim(axis, ctx.new_dim(f"{ctx.name}:MultiChannelMultiResolutionStft", None, at="frame_shift"))


@layer_rule("first_t_frames_noise_estimator")
def noise_estimator(ctx: Context) -> TensorType:
    x, out = ctx.input(), ctx.default_output()
    ctx.building(out)
    ctx.integer("nr_of_frames")
    _expect(out, _features(x).size_or_unknown, x.dtype)
    return out


@layer_rule("signal_masking", sources="optional")
def signal_masking(ctx: Context) -> TensorType:
    signal, mask, out = ctx.layer("signal").output, ctx.layer("mask").output, ctx.default_output()
    ctx.building(out)
    dtypes = (signal.dtype, mask.dtype)
    if None not in dtypes and mask.dtype != signal.dtype and dtypes != ("complex64", "float32"):
        raise unsuitable(f"cannot mask {signal.dtype} with {mask.dtype}", at="mask")
    sizes = {tensor.batch_major().sizes[-1] for tensor in (signal, mask)}
    if len(sizes - {1, None}) > 1:
        raise mismatch(f"cannot multiply {signal} by the mask {mask}", at="mask")
    _expect(out, None if None in sizes else max(filter(None, sizes), default=0), signal.dtype)
    axis = out.time_axis
    return out if axis is None or signal.time_dim is None else out.replace_dim(axis, signal.time_dim)


def _regrouped(ctx: Context, x: TensorType, size: int | None, at: str | None) -> TensorType:
    """Frames of `size` features, on a time axis that RETURNN does not tie to the input's."""
    require_dense(x)
    if size is None:
        raise no_features(f"needs static features as the last axis of {x}", at="from")
    if not x.known:
        return OpaqueTensor(ctx.new_dim(f"feature:{ctx.name}_output", size, "feature", at=at))
    shape = (x.batch_major().sizes[1], size)
    return ctx.declare({"shape": shape, "dtype": x.dtype, "batch_dim_axis": 0, "time_dim_axis": 1}, at)


@layer_rule("split_concatenated_multichannel")
def split_channels(ctx: Context) -> TensorType:
    x, channels = ctx.input(), ctx.integer("nr_of_channels", least=1)
    size = (x.batch_major().dims[2] if x.known and x.rank > 3 else _features(x)).size
    out = _regrouped(ctx, x, size and size // channels, "nr_of_channels")
    ctx.building(out)
    if x.known and not marked(x, "time").is_dynamic:
        raise unsuitable(f"needs a dynamic time axis, but gets {x}", at="from")
    return out


@layer_rule("tile_features")
def tile_features(ctx: Context) -> TensorType:
    x, repetitions = ctx.input(), ctx.integer("repetitions", least=1)
    _refuse_broken(ctx, "use a tile layer")
    size = _features(x).size
    return _regrouped(ctx, x, size and size * repetitions, "repetitions")


@layer_rule("batch_median_pooling")
def batch_median_pooling(ctx: Context) -> TensorType:
    x = ctx.input()
    ctx.integer("pool_size", least=1)
    _refuse_broken(ctx, "use an eval layer")
    return _regrouped(ctx, x, _features(x).size, None)


@layer_rule("mask_based_gevbeamforming", "mask_based_mvdrbeamforming")
def beamformer(ctx: Context) -> TensorType:
    declared = ctx.out_type() or {}
    if not isinstance(declared, dict):
        raise ctx.bad_value("out_type", "a dict")
    ctx.waive("n_out")
    out = ctx.default_output(declared)
    ctx.building(out)
    two_sources(ctx, ", the spectrogram and the masks")
    ctx.integer("nr_of_channels", 1, least=1)
    _expect(out, None, None)
    return out


@layer_rule("parametric_wiener_filter", sources="optional")
def wiener_filter(ctx: Context) -> TensorType:
    roles, sources = ("filter_input", "parameters", "noise_estimation"), ctx.sources()
    if sources:
        if len(sources) not in (2, 3) or any(ctx.has(role) for role in roles):
            raise invalid(f'needs two or three sources in "from", or else the options {roles}', at="from")
        out, steered = ctx.default_output(), len(sources) == 3
    else:
        signal = ctx.layer("filter_input").output
        steered = ctx.option("parameters") is not None and bool(ctx.layer("parameters"))
        ctx.layer("noise_estimation")
        out = _like(ctx, signal)
    ctx.building(out)
    if not steered and any(ctx.raw(f"{name}_overwrite") is None for name in "lpq"):
        raise missing("needs parameters, or else l_overwrite, p_overwrite and q_overwrite")
    _expect(out, None, None)
    return out


def _like(ctx: Context, signal: TensorType) -> TensorType:
    """What the layer declares, with `signal` in the place of a source."""
    declared = ctx.default_output()
    if not signal.known or not declared.known or declared.feature_dim is None:
        return OpaqueTensor(declared.feature_dim)
    options = ctx.out_type()
    if isinstance(options, dict) and {"shape", "dims", "dim_tags"} & options.keys():
        return declared
    dtype = declared.dtype if isinstance(options, dict) and "dtype" in options else signal.dtype
    return signal.with_feature(declared.feature_dim).replace(dtype=dtype)
