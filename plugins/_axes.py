"""What the classes that pick, move and resize axes share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from netlint.plugin import Context, Dim, Fault, Layer, NumpyInt, OptionPath, TensorType, codes, find_axes

INDEX_DTYPES = ("int32", "int64")


def is_int(value: Any) -> bool:
    """Whether RETURNN takes the value for an integer."""
    return isinstance(value, int) and not isinstance(value, NumpyInt)


def holds_integer(description: Any) -> bool:
    """Whether an axis description names some axis by its number."""
    if isinstance(description, (list, tuple, range)):
        return any(map(holds_integer, description))
    return isinstance(description, int)


def named_axis(ctx: Context, x: TensorType, at: OptionPath = "axis", *default: Any) -> int:
    """`ctx.axis` for an option that takes no number under any behavior_version."""
    if holds_integer(ctx.option(at, *default)):
        raise ctx.bad_value(at, 'a dim tag or a name such as "T", not a number')
    return ctx.axis(x, at, *default)


def described_axis(ctx: Context, x: TensorType, description: Any, at: str, *, numbered: bool = False) -> int:
    """The one axis that a part of the option `at`, such as a key, names. With `numbered`, that may be a number."""

    def positional(style: str, written: Any) -> None:
        if style == "order":
            ctx.refuse("positional_axes_refused", f"names an axis by its position ({written!r})", at=at)
        elif not numbered:
            raise Fault(codes.BAD_VALUE, f'has {written!r} where a dim tag or a name such as "T" belongs', at=at)

    try:
        axes = find_axes(x, description, positional)
    except Fault as fault:
        fault.at = at
        raise
    if len(axes) != 1:
        message = f"needs one axis, but {description!r} names {len(axes) or 'none'} of {list(x.dims)}"
        raise Fault(codes.UNKNOWN_AXIS, message, at=at, dims=[description] if isinstance(description, Dim) else [])
    return axes[0]


def layer_or_value(ctx: Context, at: str, default: Any = None) -> Any:
    """The `Layer` that the option names, or else its plain value."""
    value = ctx.option(at, default)
    return ctx.layer(at) if isinstance(value, str) else value


def optional_layer(ctx: Context, at: str) -> Layer | None:
    return ctx.layer(at) if ctx.option(at, None) else None


def keeps_features(ctx: Context, x: TensorType, *default: Any) -> bool:
    """Whether `x` is opaque and "axis" is time, so that what little is known of `x` holds for the output too."""
    return not x.known and ctx.option("axis", *default) in ("T", "t", "time")


def declared(ctx: Context, dim: Dim, at: str = "out_dim") -> Dim:
    """`dim`, made the same as the tag in the option `at` if there is one."""
    return same_as(dim, ctx.dim(at), at)


def same_as(dim: Dim, given: Dim | None, at: str) -> Dim:
    """`dim`, made the same as `given`, which was written in the option `at`."""
    if given is None:
        return dim
    if given == dim and dim.is_dynamic and dim.varies_over:
        given.define_lengths(dim.varies_over)  # The same layer again, now perhaps over all steps of its loop.
    try:
        dim.declare_same_as(given)
    except Fault as fault:
        raise Fault(
            codes.CONTRADICTED_DECLARATION,
            f"declares {given} in {at}, but that axis is {dim}",
            at=at,
            dims=[given, dim],
        ) from fault
    return dim


def require_lengths(ctx: Context, dim: Dim, advice: str) -> None:
    """For a new dynamic axis whose lengths RETURNN's layer defines too late: it checks them before it builds."""
    if ctx.dialect.has("lengths_must_be_defined"):
        raise Fault(
            codes.UNSUITABLE_INPUT, f"makes the dynamic axis {dim}, for which RETURNN has no lengths", help=advice
        )


def define(dim: Dim, like: Dim) -> Dim:
    """`dim`, with the size and lengths of `like` if nothing has defined its own. The two stay different axes."""
    if dim.varies_over is None and like.varies_over is not None:
        if like.is_dynamic:
            dim.define_lengths(like.varies_over)
        else:
            sized = Dim(dim.name, like.size_or_unknown, dim.kind, generated=dim.root.generated, origin=like.origin)
            dim.declare_same_as(sized)
    return dim


def axis_of_lengths(ctx: Context, lengths: Layer, name: str, at: str) -> Dim:
    """The axis whose lengths a layer gives. All who make an axis of one layer's values get the same one."""
    measured: Dim | None = lengths.facts.get("length_of")
    if measured:
        return measured
    dim = ctx.new_dim(name, None, at=at, varies_over=None)
    dim.declare_same_as(ctx.new_dim(f"<{lengths.name}>", None, at=at, varies_over=lengths.output.dims))
    return dim


def fit(ctx: Context, part: TensorType, whole: TensorType, at: OptionPath, *, same_type: bool = True) -> TensorType:
    """`ctx.align`, with the faults put at an option. With `same_type`, dtype and sparseness must agree too."""
    if same_type and (part.sparse != whole.sparse or (part.dtype and whole.dtype and part.dtype != whole.dtype)):
        kinds = [f"{'sparse ' * x.sparse}{x.dtype}" for x in (part, whole)]
        raise Fault(
            codes.UNSUITABLE_INPUT, f"cannot combine {kinds[0]} with {kinds[1]}", at=at, help="cast one of them"
        )
    try:
        return ctx.align(part, whole)
    except Fault as fault:
        fault.at = at
        raise


def require_fill_value(ctx: Context, at: str, dtype: str | None, default: Any) -> None:
    """The option must be a constant that TensorFlow converts to `dtype`."""
    value = ctx.option(at, default)
    if not isinstance(value, (int, float)):
        raise ctx.bad_value(at, "a number")
    if isinstance(value, float) and dtype and ("int" in dtype or dtype == "bool"):
        advice = f'give "{at}" as {"True or False" if dtype == "bool" else "an integer"}'
        raise Fault(codes.UNSUITABLE_INPUT, f"cannot fill {dtype} input with the float {value}", at=at, help=advice)


def with_batch_at(ctx: Context, x: TensorType, place: int | None) -> TensorType:
    """`x` with its batch axis where "enforce_batch_dim_axis" wants it."""
    if place is None:
        return x
    batch = x.require_axis("batch")
    if not -x.rank <= place < x.rank:
        raise ctx.bad_value("enforce_batch_dim_axis", f"an axis of {x}")
    return x.move_axis(batch, place)


def checked(x: TensorType, at: OptionPath | None = None) -> TensorType:
    """`x`, if RETURNN allows a tensor with its marks."""
    batches = [axis for axis, dim in enumerate(x.dims) if dim.is_batch]
    if len(batches) > 1:
        raise Fault(codes.UNSUITABLE_INPUT, f"would give {x}, with two batch axes", at=at)
    for mark, axis in (("time", x.time_axis), ("feature", x.feature_axis)):
        if axis is not None and (axis in batches or axis >= x.rank):
            raise Fault(
                codes.UNSUITABLE_INPUT,
                f"would put the {mark} mark on the batch axis, or on none, of {list(x.dims)}",
                at=at,
            )
    if x.sparse and x.feature_axis is not None:
        raise Fault(codes.UNSUITABLE_INPUT, "would give a sparse output with a feature axis", at=at)
    return x


def measured_axes(x: TensorType) -> list[int]:
    """The axes that have sequence lengths."""
    return [axis for axis in x.dynamic_axes if x.dims[axis].varies_over is not None]


def require_maskable(x: TensorType, axes: Sequence[int], at: OptionPath | None = None) -> None:
    """Padding can be masked only in a tensor that has every axis over which the lengths vary."""
    for axis in axes:
        dim = x.dims[axis]
        if lacking := [over for over in dim.varies_over or () if over not in x.dims]:
            message = f"cannot mask the axis {dim} of {x}: its lengths vary over {lacking[0]}, which that lacks"
            raise Fault(codes.UNSUITABLE_INPUT, message, at=at, dims=[dim])


def require_indices(x: TensorType, at: OptionPath) -> None:
    if x.dtype not in (None, *INDEX_DTYPES):
        raise Fault(
            codes.UNSUITABLE_INPUT, f"needs int32 or int64 in {at!r}, but gets {x.dtype}", at=at, help="cast it"
        )


def require_float32(x: TensorType) -> None:
    if x.dtype not in (None, "float32"):
        raise Fault(codes.UNSUITABLE_INPUT, f"needs float32 input, but gets {x.dtype}", at="from", help="cast it")


def only_source(ctx: Context) -> TensorType:
    """The output of a layer's one source."""
    sources = ctx.sources()
    if len(sources) != 1:
        raise Fault(codes.BAD_VALUE, f"needs exactly one source, but has {len(sources)}", at="from")
    return sources[0].output


def refuse_sources(ctx: Context) -> None:
    if ctx.sources():
        raise Fault(codes.BAD_VALUE, 'has no input, so it takes no "from"', at="from")


def keep_tensor_name(ctx: Context) -> None:
    """The output goes by the name of the input."""
    if len(ctx.sources()) == 1:
        ctx.name_tensor(ctx.sources()[0].tensor_name)


def dtype_option(ctx: Context, default: str | None) -> Any:
    dtype = ctx.option("dtype", default)
    if dtype is not None and not isinstance(dtype, str):
        raise ctx.bad_value("dtype", 'a name such as "float32"')
    return dtype


def dim_list(ctx: Context, at: str) -> list[Dim]:
    """An option that lists dim tags."""
    dims = ctx.option(at)
    if not isinstance(dims, (list, tuple)) or not all(isinstance(dim, Dim) for dim in dims):
        raise ctx.bad_value(at, "a list of dim tags")
    return list(dims)


def shape_option(ctx: Context, name: str) -> list[Dim]:
    """The tags of "shape"."""
    shape = ctx.option("shape")
    if not isinstance(shape, (list, tuple)) or not all(isinstance(size, Dim) or is_int(size) for size in shape):
        raise ctx.bad_value("shape", "a list of integers and dim tags")
    return tags_for(ctx, shape, name, lambda index: ("shape", index))


def tags_for(ctx: Context, shape: Sequence[Dim | int], name: str, at: Callable[[int], OptionPath]) -> list[Dim]:
    """A plain size becomes a tag called `name`:INDEX, a feature if it stands last. `at` says where it was written."""
    kinds = ["spatial"] * (len(shape) - 1) + ["feature"]
    return [
        size if isinstance(size, Dim) else ctx.new_dim(f"{name}:{index}", size, kinds[index], at=at(index))
        for index, size in enumerate(shape)
    ]


def feature_place(ctx: Context, x: TensorType) -> int | None:
    """The axis that the option "feature_dim" marks."""
    dim = ctx.dim("feature_dim")
    if dim is not None and dim not in x.dims:
        raise Fault(
            codes.CONTRADICTED_DECLARATION,
            f"declares the feature_dim {dim}, which {x} lacks",
            at="feature_dim",
            dims=[dim],
        )
    return None if dim is None else ctx.axis(x, "feature_dim")
