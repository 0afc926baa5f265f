"""The tensor type that the arguments of RETURNN's `Data(...)` declare: an `extern_data` entry or an `out_type`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from netlint.model import codes
from netlint.model.axes import find_axis
from netlint.model.dims import BATCH, Dim
from netlint.model.faults import Fault, certain
from netlint.model.findings import did_you_mean
from netlint.model.shapes import Origin, Size
from netlint.model.tensor import Mark, TensorType
from netlint.model.values import Unknown, doubt_of
from netlint.propagate.interface.lifting import Lifter

_SHAPING = ("shape", "dims", "dim_tags", "dim", "dtype", "sparse", "sparse_dim", "feature_dim", "version")
_MARKS = ("batch_dim_axis", "time_dim_axis", "feature_dim_axis", "same_dim_tags_as")
_OTHERS = ("name", "vocab", "available_for_inference", "auto_create_placeholders", "batch", "beam")
_RUNTIME = ("placeholder", "raw_tensor", "size_placeholder", "control_flow_ctx")
KEYS = (*_SHAPING, *_MARKS, *_OTHERS, *_RUNTIME)
SHAPE_KEYS = ("shape", "dims", "dim_tags")


def read_declaration(options: Any, lifter: Lifter) -> dict[str, Any]:
    """The entries that decide the type, with "?" for a size that is not known."""
    certain(options)
    declaration: dict[str, Any] = {}
    for key, value in options.items():
        if key == "dim" and isinstance(value, Unknown) and not value.maybe_absent:
            declaration[key] = "?"
        elif key == "shape" and isinstance(value, (list, tuple)) and not doubt_of(value):
            sizes = ["?" if isinstance(size, Unknown) else lifter.lift(size) for size in value]
            declaration[key] = sizes if isinstance(value, list) else tuple(sizes)
        elif key in _SHAPING or key in _MARKS:
            declaration[key] = lifter.lift(value)
        else:
            declaration[key] = value
    return declaration


def declared_type(name: str, options: Mapping[str, Any], origin: Origin, *, is_input: bool = False) -> TensorType:
    """`options` is as `read_declaration` gives it."""
    for key in options:
        if key not in KEYS:
            guess = did_you_mean(str(key), KEYS)
            raise _invalid(f"the unknown key {key!r}", f"did you mean {guess!r}?" if guess else None)
    for key in ("batch_dim_axis", "time_dim_axis", "feature_dim_axis"):
        if not isinstance(options.get(key), (int, type(None))):
            raise _invalid(f"a {key} that is neither an integer nor None")
    sparse_dim = _sparse_dim(name, options, origin)
    tags = options.get("dims") if options.get("dims") is not None else options.get("dim_tags")
    if options.get("dims") is not None and ("shape" in options or "dim_tags" in options):
        raise _invalid('both "dims" and another shape')
    if tags is None:
        tags = _dims_from_sizes(name, options, sparse_dim is not None, origin, is_input)
    elif not isinstance(tags, (list, tuple)) or not all(isinstance(tag, Dim) for tag in tags):
        raise _invalid("dims that are not a list of dim tags")
    bare = (options.get("version") or (2 if options.get("dims") is not None else 1)) >= 2
    dtype = options.get("dtype")
    if dtype is None and "dtype" not in options and bare:
        raise _invalid('"dims" without a "dtype"')
    if dtype is None and not options.get("version"):
        dtype = "int32" if sparse_dim else "float32"
    tensor = TensorType(tags, dtype if isinstance(dtype, str) else None, sparse_dim=sparse_dim, bare=bare)
    tensor = _marked(tensor, options)
    if same := options.get("same_dim_tags_as"):
        tensor = _unify(tensor, same)
    if is_input:
        for dim in tensor.dims:
            if dim.varies_over is None:
                dim.define_lengths((BATCH,) if tensor.batch_axis is not None else ())
    return tensor


def _invalid(what: str, advice: str | None = None) -> Fault:
    return Fault(codes.CONTRADICTED_DECLARATION, f"declares {what}", help=advice)


def _is_size(value: Any) -> bool:
    return value is None or value == "?" or isinstance(value, int)


def _sparse_dim(name: str, options: Mapping[str, Any], origin: Origin) -> Dim | None:
    given, sparse, vocab = options.get("sparse_dim"), options.get("sparse"), options.get("vocab")
    if given is not None:
        if not isinstance(given, Dim):
            raise _invalid("a sparse_dim that is no dim tag")
        return given
    if not (vocab is not None if sparse is None else sparse):
        return None
    if vocab is None and "dim" not in options:
        raise _invalid('sparse data without a "dim"', 'give the number of classes, or "dim": None')
    size: Size = "?" if vocab is not None and options.get("dim") is None else options["dim"]
    if not _is_size(size):
        raise _invalid(f"the dim {size!r:.40}, which is no integer")
    return Dim(f"{name}:sparse-dim", size, "feature", origin=origin)


def _default_sizes(options: Mapping[str, Any], sparse: bool) -> tuple[list[Size], int | None]:
    """The sizes, batch included, and the time axis, of a declaration with no shape."""
    batch, feature = options.get("batch_dim_axis", 0), options.get("feature_dim_axis", -1)
    free = next(axis for axis in range(3) if axis not in (batch, feature))
    time = options.get("time_dim_axis", None if batch is None else free)
    if time is not None and time == batch:
        raise _invalid("one axis as both batch and time")
    if max(abs(axis or 0) for axis in (batch, time, feature)) > 32:
        raise _invalid("an axis beyond any tensor's rank")

    def without_batch(axis: int) -> int:
        return axis - (batch is not None and axis > batch)

    sizes: list[Size] = [] if time is None else [None] * (without_batch(time) + 1)
    if not sparse and feature is not None:
        if "dim" not in options:
            raise _invalid('neither a "shape" nor a "dim"')
        place = len(sizes) if feature < 0 else without_batch(feature)
        sizes += [None] * (place + 1 - len(sizes))
        sizes[place] = options["dim"]
    return sizes, time


def _dims_from_sizes(name: str, options: Mapping[str, Any], sparse: bool, origin: Origin, is_input: bool) -> list[Dim]:
    batch, shape = options.get("batch_dim_axis", 0), options.get("shape")
    sizes, time = _default_sizes(options, sparse) if shape is None else (shape, None)
    if not isinstance(sizes, (list, tuple)) or not all(map(_is_size, sizes)):
        raise _invalid(f"the shape {sizes!r:.60}, which is not a tuple of integers and None")
    if batch is not None and not 0 <= batch <= len(sizes):
        raise _invalid(f"batch_dim_axis {batch}, beyond its shape")
    dims = [Dim("", size) for size in sizes]
    if batch is not None:
        dims.insert(batch, BATCH)
    if shape is not None:
        time = options.get("time_dim_axis", None if batch is None else TensorType(dims).time_axis)
    feature: Mark = options.get("feature_dim_axis", "default")
    sketch = TensorType(dims, sparse_dim=BATCH if sparse else None, time=time, feature=_in_range(feature, len(dims)))
    if "dim" in options and not sparse and feature != "default":
        actual = None if sketch.feature_axis is None else dims[sketch.feature_axis].size_or_unknown
        if actual != options["dim"] and "?" not in (actual, options["dim"]):
            raise _invalid(f"dim {options['dim']}, but its feature_dim_axis has the size {actual}")
    return [dim if dim.is_batch else _named_dim(name, sketch, axis, origin, is_input) for axis, dim in enumerate(dims)]


def _named_dim(name: str, sketch: TensorType, axis: int, origin: Origin, is_input: bool) -> Dim:
    """The names are RETURNN's, because "stag:" finds axes by them."""
    size, is_time = sketch.dims[axis].size_or_unknown, axis == sketch.time_axis
    if is_input and size is None:
        role = "time" if is_time else f"spatial{axis}"
        return Dim(f"{role}:var:extern_data:{name}", origin=origin, varies_over="batch")
    if axis == sketch.feature_axis and not is_time:
        dim = Dim(f"feature:{name}", size, "feature", origin=origin)
    else:
        role = "time" if is_time else f"spatial{sketch.spatial_axes.index(axis)}"
        dim = Dim(f"{role}:{'var-unk' if size is None else f'static{size}'}:{name}", size, origin=origin)
    dim.placeholder = size is None
    return dim


def _in_range(mark: Mark, rank: int) -> Mark:
    if isinstance(mark, int):
        if not -rank <= mark < rank:
            raise _invalid(f"feature_dim_axis {mark}, but has only {rank} axes")
        return mark % rank
    return mark


def _marked(tensor: TensorType, options: Mapping[str, Any]) -> TensorType:
    time, feature = options.get("time_dim_axis", "default"), options.get("feature_dim_axis", "default")
    if isinstance(time, int) and (tensor.bare or not 0 <= time < tensor.rank):
        raise _invalid(f"time_dim_axis {time}, which " + ('"dims" does not allow' if tensor.bare else "it lacks"))
    if options.get("feature_dim") is not None:
        feature = find_axis(tensor, options["feature_dim"], lambda *_: None)
    if isinstance(feature, int) and tensor.sparse:
        raise _invalid("a feature axis for sparse data")
    tensor = tensor.replace(time=time, feature=_in_range(feature, tensor.rank))
    if (batch := tensor.batch_axis) is not None and batch in (tensor.time_mark, tensor.feature_mark):
        raise _invalid("its batch axis as the time or feature axis")
    return tensor


def _unify(tensor: TensorType, same: Any) -> TensorType:
    if not isinstance(same, dict) or not all(isinstance(tag, Dim) for tag in same.values()):
        raise _invalid("a same_dim_tags_as that is no dict from axes to dim tags")
    for description, tag in same.items():
        axis = find_axis(tensor, description, lambda *_: None)
        tensor.dims[axis].declare_same_as(tag)
        tensor = tensor.replace(dims=(*tensor.dims[:axis], tag, *tensor.dims[axis + 1 :]))
    return tensor
