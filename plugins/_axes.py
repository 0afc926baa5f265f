"""What the classes that move, resize and name axes share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from netlint.plugin import Context, Dim, Fault, Layer, OptionPath, TensorType
from netlint_plugins._faults import contradiction, pointing_at, unsuitable
from netlint_plugins._results import dtypes_differ


def declared(ctx: Context, dim: Dim, at: str = "out_dim") -> Dim:
    """`dim`, made the same as the tag in the option `at` if there is one."""
    return same_as(dim, ctx.dim(at), at)


def identify(computed: Dim, given: Dim | None, at: OptionPath) -> Dim:
    """`same_as`, where the output goes on with the given tag."""
    same_as(computed, given, at)
    return given or computed


def same_as(dim: Dim, given: Dim | None, at: OptionPath) -> Dim:
    """`dim`, made the same as `given`, which was written in the option `at`."""
    if given is None:
        return dim
    if given == dim and dim.is_dynamic and dim.varies_over:
        given.define_lengths(dim.varies_over)  # The same layer again, now perhaps over all steps of its loop.
    try:
        dim.declare_same_as(given)
    except Fault as fault:
        size = "a dynamic length" if dim.is_dynamic else f"the size {dim.size_or_unknown}"
        raise contradiction(f"declares the axis {given}, but gives it {size}", at=at, dims=[given, dim]) from fault
    return dim


def define(dim: Dim | None, like: Dim) -> Dim:
    """`dim`, with the size and lengths of `like` if nothing has defined its own; without one, `like` itself.

    The two stay different axes.
    """
    if dim and dim.varies_over is None and like.varies_over is not None:
        if like.is_dynamic:
            dim.define_lengths(like.varies_over)
        else:
            sized = Dim(dim.name, like.size_or_unknown, dim.kind, generated=dim.root.generated, origin=like.origin)
            dim.declare_same_as(sized)
    return dim or like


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
    if same_type and (part.sparse != whole.sparse or dtypes_differ(part, whole)):
        kinds = [f"{'sparse ' * x.sparse}{x.dtype}" for x in (part, whole)]
        raise unsuitable(f"cannot combine {kinds[0]} with {kinds[1]}", at=at, help="cast one of them")
    with pointing_at(at):
        return ctx.align(part, whole)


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
        raise unsuitable(f"would give {x}, with two batch axes", at=at)
    for mark, axis in (("time", x.time_axis), ("feature", x.feature_axis)):
        if axis is not None and (axis in batches or axis >= x.rank):
            raise unsuitable(f"would put the {mark} mark on the batch axis, or on none, of {list(x.dims)}", at=at)
    if x.sparse and x.feature_axis is not None:
        raise unsuitable("would give a sparse output with a feature axis", at=at)
    return x


def measured_axes(x: TensorType) -> list[int]:
    """The axes that have sequence lengths."""
    return [axis for axis in x.dynamic_axes if x.dims[axis].varies_over is not None]


def keep_tensor_name(ctx: Context) -> None:
    """The output goes by the name of the input."""
    if len(ctx.sources()) == 1:
        ctx.name_tensor(ctx.sources()[0].tensor_name)


def renamed(ctx: Context, term: Dim, name: str, at: str | None = None, *, kind: str | None = None) -> Dim:
    """The same axis as `term`, which "stag:" also finds by this name."""
    dim = ctx.new_dim(name, term.size_or_unknown, kind or term.kind, at=at, varies_over=None)
    dim.declare_same_as(term)
    return dim


def marked(x: TensorType, mark: Literal["batch", "time", "feature"]) -> Dim:
    """The tag of a marked axis. It is a fault if there is none."""
    return x.dims[x.require_axis(mark)]


def sequences_first(x: TensorType, sequences: Callable[[TensorType], list[int]]) -> TensorType:
    """Batch, then the axes that `sequences` picks, and the features last."""
    x = x.batch_major()
    x = x if x.feature_axis is None else x.feature_last()
    for place, axis in enumerate(sequences(x), 1):
        x = x.move_axis(axis, place)
    return x


def features_of(x: TensorType) -> Dim:
    """The features or classes, which even an opaque tensor has. It is a fault if there are none."""
    return x.feature_dim or marked(x, "feature")
