"""Reading the kinds of option that many classes have: sources, axes, sizes and words."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from netlint.plugin import SINGLE_STEP, Context, Dim, Layer, NumpyInt, OptionPath, TensorType, find_axes
from netlint_plugins._faults import contradiction, invalid, missing, pointing_at, wrong_axis


def is_list_of(value: Any, *kinds: type) -> bool:
    return isinstance(value, (list, tuple)) and all(isinstance(item, kinds) for item in value)


def is_stepwise(ctx: Context) -> bool:
    """Whether the layer sees one step of a loop at a time."""
    return bool(ctx.loop and ctx.loop.stepwise)


def is_over_steps(ctx: Context, x: TensorType) -> bool:
    """Whether "axis" means the steps of the loop that the layer runs in."""
    axis = ctx.option("axis", "T")
    if not ctx.loop or not ctx.loop.stepwise:
        return False
    return axis in (ctx.loop.axis, SINGLE_STEP) or (axis in ("T", "t") and x.time_axis is None)


def some_sources(ctx: Context) -> list[Layer]:
    if not ctx.sources():
        raise missing('needs a source, but its "from" is empty', at="from")
    return ctx.sources()


def two_sources(ctx: Context, which: str = "") -> tuple[TensorType, TensorType]:
    if len(sources := ctx.sources()) != 2:
        raise invalid(f"needs two sources{which}, but has {len(sources)}", at="from")
    return sources[0].output, sources[1].output


def only_source(ctx: Context) -> Layer:
    if len(sources := ctx.sources()) != 1:
        raise invalid(f"needs exactly one source, but has {len(sources)}", at="from")
    return sources[0]


def refuse_sources(ctx: Context, because: str = "has no input") -> None:
    if ctx.sources():
        raise invalid(f'{because}, so it takes no "from"', at="from")


def refuse_sizing(ctx: Context, because: str) -> None:
    """For a class whose output follows from its other options."""
    if at := next(filter(ctx.has, ("n_out", "out_type")), None):
        raise invalid(f"{because}, and takes no {at}", at=at)


def output_features(ctx: Context, name: str) -> Dim:
    """`ctx.out_feature`, for a class that cannot do without."""
    if (features := ctx.out_feature(name)) is None:
        raise missing("has no output size", help='give it "n_out" or "out_dim"')
    return features


def word(ctx: Context, at: str, allowed: Sequence[str], *default: str) -> str:
    """`ctx.one_of` for an option that RETURNN reads in any case. Gives it in lower case."""
    value = ctx.option(at, *default)
    if not isinstance(value, str) or value.lower() not in allowed:
        raise ctx.unknown_name(at, value, allowed)
    return value.lower()


def numbered_axes(x: TensorType, description: Any) -> list[int]:
    """The axes that a description names, where every behavior version lets it count them."""
    return find_axes(x, description, lambda *_: None)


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
            raise invalid(f'has {written!r} where a dim tag or a name such as "T" belongs', at=at)

    with pointing_at(at):
        axes = find_axes(x, description, positional)
    if len(axes) != 1:
        message = f"needs one axis, but {description!r} names {len(axes) or 'none'} of {list(x.dims)}"
        raise wrong_axis(message, at=at, dims=[description] if isinstance(description, Dim) else [])
    return axes[0]


def layer_or_value(ctx: Context, at: str, default: Any = None) -> Any:
    """The `Layer` that the option names, or else its plain value."""
    value = ctx.option(at, default)
    return ctx.layer(at) if isinstance(value, str) else value


def layer_if_named(ctx: Context, at: str) -> Layer | None:
    """For an option that is a layer or a constant. The constant need not be known."""
    return ctx.layer(at) if isinstance(ctx.raw(at), str) else None


def optional_layer(ctx: Context, at: str) -> Layer | None:
    return ctx.layer(at) if ctx.option(at, None) else None


def keeps_features(ctx: Context, x: TensorType, *default: Any) -> bool:
    """Whether `x` is opaque and "axis" is time, so that what little is known of `x` holds for the output too."""
    return not x.known and ctx.option("axis", *default) in ("T", "t", "time")


def dtype_option(ctx: Context, default: str | None) -> Any:
    dtype = ctx.option("dtype", default)
    if dtype is not None and not isinstance(dtype, str):
        raise ctx.bad_value("dtype", 'a name such as "float32"')
    return dtype


def dim_list(ctx: Context, at: str) -> list[Dim]:
    """An option that lists dim tags."""
    if not is_list_of(dims := ctx.option(at), Dim):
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
        raise contradiction(f"declares the feature_dim {dim}, which {x} lacks", at="feature_dim", dims=[dim])
    return None if dim is None else ctx.axis(x, "feature_dim")
