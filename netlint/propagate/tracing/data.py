"""RETURNN's `Data` objects. Their dim tags are the evaluator's own."""

from __future__ import annotations

from typing import Any

from netlint.model import axes, codes
from netlint.model.callables import ExternalCall
from netlint.model.declared import DeclaredDim, DeclaredTensor
from netlint.model.dims import BATCH, Dim
from netlint.model.faults import Fault, Undecidable, certain
from netlint.model.tensor import TensorType
from netlint.model.values import TracedDict, Unknown, doubt_of
from netlint.propagate.shared.declare import read_declaration
from netlint.propagate.tracing.base import StandIn, Trace, attempt, expect, position
from netlint.propagate.tracing.raw import Raw, axis_of, dtype_name, sequence

_INERT = ("name", "vocab", "beam", "batch", "beam_size", "available_for_inference", "control_flow_ctx")
"""Attributes with no bearing on the type."""


def described_by(trace: Trace, value: Any) -> TensorType:
    """The type of a `Data` that the config was given or has made."""
    if isinstance(value, DataView):
        return value.type
    options = dict(certain(expect(value, DeclaredTensor).options))
    sizes = options.pop("size_placeholder", None) or {}
    if "dtype" in options and not isinstance(options["dtype"], (str, type(None))):
        options["dtype"] = expect(dtype_name(options["dtype"]), str)
    view = DataView(trace, trace.ctx.declare(read_declaration(options, trace.ctx.run.lifter), "out_type"))
    view.set_lengths(sizes)
    return view.type


def _size(dim: Dim | None) -> Any:
    if dim is not None and dim.size_or_unknown == "?":
        return Unknown(f"the size of axis {dim.name!r} is not known")
    return None if dim is None else dim.size


def _lengths(dim: Dim) -> Raw:
    over = dim.varies_over if dim.is_dynamic else (BATCH,)
    if over is None or dim.root.placeholder:
        raise Undecidable("the lengths of an axis are not known")
    lengths = Raw([axis_of("?") for _ in over], None)
    lengths.lengths_of = dim if dim.is_dynamic else None
    return lengths


def ask_about_dim(trace: Trace, call: ExternalCall) -> Any:
    """What only the network knows of a dim tag."""
    dim, *others = (expect(trace.lift(arg), Dim) for arg in call.args)
    if call.name == "__eq__":
        return dim == others[0]
    if call.name == "dyn_size":
        return _lengths(dim) if dim.is_dynamic and not dim.is_batch else NotImplemented
    trace.changes_layers |= call.name in ("declare_same_as", "set_tag_on_size_tensor")
    return NotImplemented


class _Lengths(StandIn):
    """`size_placeholder`: sequence lengths by axis, counted without the batch axis."""

    def __init__(self, owner: DataView) -> None:
        self.owner = owner

    def as_dict(self) -> dict[int, Raw]:
        dims = [dim for dim in self.owner.type.dims if not dim.is_batch]
        return {axis: _lengths(dim) for axis, dim in enumerate(dims) if dim.is_dynamic}

    call_copy = as_dict

    def get_item(self, key: Any) -> Any:
        return attempt(lambda: self.as_dict().get(expect(key, int), NotImplemented))

    def truth(self) -> bool | None:
        return None

    def call___setitem__(self, key: Any, value: Any) -> None:
        self.owner.set_attr("size_placeholder", {key: value})


class DataView(StandIn):
    """A `Data`. If it is `shared`, it is a layer's own output, and a change to it is a change to that layer."""

    class_names = ("Data", "Tensor")

    def __init__(self, trace: Trace, tensor: TensorType, *, filled: bool = False, shared: bool = False) -> None:
        self._trace = trace
        self._type: TensorType | None = tensor if tensor.known else None
        self._filled = filled
        """It holds the tensor that its type describes."""
        self._shared = shared

    @property
    def type(self) -> TensorType:
        if self._type is None:
            raise Undecidable("a type that its code uses is not known")
        return self._type

    def _derive(self, tensor: TensorType, *, filled: bool = True) -> DataView:
        return DataView(self._trace, tensor, filled=filled and self._filled)

    def _tag(self, dim: Dim | None) -> DeclaredDim | None:
        return None if dim is None else self._trace.ctx.run.lifter.declared(dim)

    def _axis(self, axis: Any) -> int:
        return position(axis, self.type.rank)

    def escaped(self) -> None:
        self._type = self._type if self._shared else None

    def missed(self, name: str) -> None:
        if name.startswith(("set_", "mark_same", "reset", "_")) and not name.startswith("__"):
            self._lose()

    def _lose(self) -> None:
        self._type = None
        self._trace.changes_layers |= self._shared

    def set_attr(self, name: str, value: Any) -> None:
        if name in ("placeholder", "raw_tensor"):
            self._filled = False
        elif name not in _INERT and self._type is not None:
            before = self._type
            if attempt(self._assign, name, value) is NotImplemented:
                self._lose()
            self._trace.changes_layers |= self._shared and self._type is not before and name != "size_placeholder"

    def _assign(self, name: str, value: Any) -> None:
        tensor = self.type
        if name == "dtype":
            self._type = tensor.replace(dtype=expect(value, str))
        elif name == "sparse_dim":
            self._type = tensor.replace(sparse_dim=expect(self._trace.lift(value), Dim, None))
        elif name == "sparse" and value is False:
            self._type = tensor.replace(sparse_dim=None)
        elif name in ("time_dim_axis", "feature_dim_axis") and not (tensor.bare and name == "time_dim_axis"):
            mark = value if expect(value, int, None) is None else self._axis(value)
            self._type = tensor.replace(time=mark) if name == "time_dim_axis" else tensor.replace(feature=mark)
        elif name == "size_placeholder":
            self.set_lengths(value)
        elif name in ("dim", "sparse", "shape", "batch_dim_axis"):
            self._redeclare(name, self._trace.lift(value))
        else:
            raise Undecidable(f"its code sets {name}")

    def _redeclare(self, name: str, value: Any) -> None:
        """These follow from the dim tags today. Older releases let sparse data have any `dim`."""
        ctx, tensor = self._trace.ctx, self.type
        if self._trace.lift(getattr(self, "attr_" + name)()) == (tuple(value) if isinstance(value, list) else value):
            return
        if ctx.dialect.has("tensor_dim_is_read_only"):
            advice = "set sparse_dim, or use copy_template_replace_dim_tag or a new Data"
            raise Fault(
                codes.CONTRADICTED_DECLARATION,
                f"sets {name} = {value!r:.40} on {tensor}, which RETURNN refuses",
                help=advice,
                note=ctx.dialect.history("tensor_dim_is_read_only"),
            )
        if not (name == "dim" and tensor.sparse) and not (name == "sparse" and tensor.feature_dim is None):
            raise Undecidable(f"its code sets {name}")
        size = expect(value, int, None) if name == "dim" else None
        self._type = tensor.replace(sparse_dim=ctx.new_dim(f"{ctx.name}:sparse-dim", size, "feature", at="out_type"))

    def set_lengths(self, sizes: Any) -> None:
        """A declared `None` takes on the tag that the lengths belong to."""
        sizes = sizes.as_dict() if isinstance(sizes, _Lengths) else {} if sizes is None else sizes
        if doubt_of(expect(sizes, dict)):
            raise Undecidable("the lengths that its code gives are not known")
        for key, lengths in sizes.items():
            places = [axis for axis, dim in enumerate(self.type.dims) if not dim.is_batch]
            axis = places[position(key, len(places))]
            old, tag = self.type.dims[axis], getattr(lengths, "lengths_of", None)
            if tag is not None and old.is_dynamic:
                self._type = self.type.replace_dim(axis, tag)
            elif not old.is_dynamic:
                raise Undecidable("its code gives lengths to a static axis")

    def attr_placeholder(self) -> Any:
        if not self._filled:
            return NotImplemented
        # TensorFlow may know the size of an axis that is dynamic to RETURNN, unless it varies with the input.
        vague = [dim.is_dynamic and not dim.is_batch and not dim.varies_over for dim in self.type.dims]
        return Raw([axis_of("?") if v else dim for v, dim in zip(vague, self.type.dims, strict=True)], self.type.dtype)

    attr_raw_tensor = attr_placeholder

    def attr_dim(self) -> Any:
        return _size(self.type.feature_dim)

    def attr_dtype(self) -> Any:
        return self.type.dtype or NotImplemented

    def attr_sparse(self) -> bool:
        return self.type.sparse

    def attr_shape(self) -> tuple[Any, ...]:
        return tuple(_size(dim) for dim in self.type.dims if not dim.is_batch)

    def attr_batch_shape(self) -> tuple[Any, ...]:
        return tuple(map(_size, self.type.dims))

    def attr_ndim(self) -> int:
        return len(self.attr_shape())

    def attr_batch_ndim(self) -> int:
        return self.type.rank

    def attr_dim_tags(self) -> tuple[Any, ...]:
        return tuple(map(self._tag, self.type.dims))

    attr_dims = call_get_batch_shape_dim_tags = attr_dim_tags

    def attr_sparse_dim(self) -> DeclaredDim | None:
        return self._tag(self.type.sparse_dim)

    def attr_feature_dim(self) -> DeclaredDim | None:
        return None if self.type.sparse else self._tag(self.type.feature_dim)

    def attr_feature_dim_or_sparse_dim(self) -> DeclaredDim | None:
        return self._tag(self.type.feature_dim)

    def attr_batch_dim_axis(self) -> int | None:
        return self.type.batch_axis

    def attr_time_dim_axis(self) -> int | None:
        return self.type.time_axis

    def attr_feature_dim_axis(self) -> int | None:
        return self.type.feature_axis

    def attr_is_batch_major(self) -> bool:
        return self.type.batch_axis == 0

    def attr_is_time_major(self) -> bool:
        return self.type.time_axis == 0

    def call_get_kwargs(self, *, include_special_axes: Any = True) -> dict[str, Any]:
        tensor = self.type if expect(include_special_axes, bool) else self.type.with_dims(self.type.dims)
        options = {**tensor.as_options(), "name": Unknown("it is a tensor's name"), "dims": self.attr_dim_tags()}
        if not self._trace.ctx.dialect.has("dim_needs_dimension") or tensor.bare or tensor.dtype is None:
            raise Undecidable("the keys depend on the release")
        return TracedDict(options | ({"sparse_dim": self.attr_sparse_dim()} if tensor.sparse else {}))

    def attr_size_placeholder(self) -> _Lengths:
        return _Lengths(self)

    def call_have_batch_axis(self) -> bool:
        return self.type.batch_axis is not None

    def call_have_time_axis(self) -> bool:
        return self.type.time_axis is not None

    def call_have_feature_axis(self) -> bool:
        return self.type.feature_axis is not None

    def call_get_dim_tag(self, axis: Any) -> DeclaredDim | None:
        return self._tag(self.type.dims[self._axis(axis)])

    def call_get_time_dim_tag(self) -> DeclaredDim | None:
        return self.call_get_dim_tag(self.type.require_axis("time"))

    def call_get_batch_dim_tag(self) -> DeclaredDim | None:
        return self.call_get_dim_tag(self.type.require_axis("batch"))

    def call_get_axis_from_description(self, axis: Any, allow_int: Any = None) -> int:
        return axes.find_axis(self.type, expect(self._trace.lift(axis), Dim, str, int), lambda *_: None)

    def call_get_dim_tag_from_description(self, axis: Any) -> DeclaredDim | None:
        return self.call_get_dim_tag(self.call_get_axis_from_description(axis))

    def call_get_sequence_lengths(self) -> Raw:
        return _lengths(self.type.dims[self.type.require_axis("time")])

    def call_get_dynamic_size(self, axis: Any) -> Any:
        dim = self.type.dims[position(axis, self.type.rank)]
        return _lengths(dim) if dim.is_dynamic else NotImplemented

    def call_get_placeholder_as_batch_major(self) -> Any:
        return self.call_copy_as_batch_major().attr_placeholder()

    def call_get_placeholder_as_time_major(self) -> Any:
        return self.call_copy_as_time_major().attr_placeholder()

    def call_copy(self, name: Any = None) -> DataView:
        return self._derive(self.type)

    def call_copy_as_batch_major(self) -> DataView:
        return self._derive(self.type.batch_major())

    def call_copy_as_time_major(self) -> DataView:
        return self._derive(self.type.time_major())

    def call_copy_with_feature_last(self) -> DataView:
        return self._derive(self.type.feature_last())

    def call_copy_move_axis(self, old_axis: Any, new_axis: Any) -> DataView:
        return self._derive(self.type.move_axis(self._axis(old_axis), self._axis(new_axis)))

    def call_copy_with_batch_dim_axis(self, batch_dim_axis: Any) -> DataView:
        return self.call_copy_move_axis(self.type.require_axis("batch"), batch_dim_axis)

    def call_copy_with_time_dim_axis(self, time_dim_axis: Any) -> DataView:
        return self.call_copy_move_axis(self.type.require_axis("time"), time_dim_axis)

    def call_copy_with_feature_dim_axis(self, feature_dim_axis: Any) -> DataView:
        return self.call_copy_move_axis(self.type.require_axis("feature"), feature_dim_axis)

    def call_copy_as_batch_feature_major(self) -> DataView:
        return self.call_copy_as_batch_major().call_copy_with_feature_dim_axis(1)

    def call_copy_as_time_batch_major(self) -> DataView:
        return self.call_copy_as_time_major().call_copy_with_batch_dim_axis(1)

    def call_copy_as_batch_spatial_major(self) -> DataView:
        tensor = self.type.batch_major()
        tensor = tensor if tensor.feature_axis is None else tensor.feature_last()
        if tensor.feature_axis in tensor.dynamic_axes or any(dim.varies_over is None for dim in tensor.dims):
            raise Undecidable("the lengths of an axis are not known")
        for place, axis in enumerate(tensor.dynamic_axes, 1):
            tensor = tensor.move_axis(axis, place)
        plain = tensor.replace(feature="default")
        return self._derive(plain if plain.feature_axis == tensor.feature_axis else tensor)

    def call_copy_transpose(self, perm: Any) -> DataView:
        order = [self.call_get_axis_from_description(axis) for axis in sequence(perm)]
        if sorted(order) != list(range(self.type.rank)):
            raise Fault(codes.UNKNOWN_AXIS, f"transposes {self.type} in its code, but does not name each axis once")
        return self._derive(self.type.transpose(order))

    def call_copy_compatible_to(self, data: Any, *, check_sparse: Any = True, check_dtype: Any = True) -> DataView:
        return self._derive(self._trace.ctx.align(self.type, described_by(self._trace, data)))

    def call_copy_add_dim_by_tag(self, dim_tag: Any, unbroadcast: Any = False, axis: Any = None) -> DataView:
        dim = expect(self._trace.lift(dim_tag), Dim)
        if not expect(unbroadcast, bool) and dim.size != 1:
            dim = Dim(f"{dim.name}_dummy_dim1", 1, dim.kind)
        return self._derive(self.type.insert_dim(dim, None if axis is None else position(axis, self.type.rank + 1)))

    def call_copy_add_spatial_dim(
        self, spatial_dim_axis: Any = None, dim: Any = 1, auto_time_dim_axis: Any = True
    ) -> DataView:
        new = self._trace.ctx.new_dim("added_spatial", expect(dim, int), generated=False)
        axis = self.type.default_position(new) if spatial_dim_axis is None else spatial_dim_axis
        tensor = self.type.insert_dim(new, position(axis, self.type.rank + 1))
        becomes_time = expect(auto_time_dim_axis, bool) and self.type.time_axis is None
        return self._derive(tensor.replace(time=position(axis, tensor.rank)) if becomes_time else tensor)

    def call_copy_add_feature_dim(self, axis: Any = None) -> DataView:
        if self.type.sparse:
            return self.call_copy_add_spatial_dim(axis)
        new = self._trace.ctx.new_dim("feature1", 1, "feature", generated=False)
        place = self.type.default_position(new) if axis is None else position(axis, self.type.rank + 1)
        tensor = self.type.insert_dim(new, place).replace(feature="default")
        return self._derive(tensor.with_marks(tensor.time_axis, place))

    def call_copy_template(self, name: Any = None, *, dtype: Any = None) -> DataView:
        return self._derive(self.type.replace(dtype=expect(dtype, str, None) or self.type.dtype), filled=False)

    def call_copy_template_dense(self, name: Any = None, dtype: Any = None) -> DataView:
        tensor = self.type
        dense = tensor.with_feature(tensor.sparse_dim) if tensor.sparse_dim else tensor
        return self._derive(dense).call_copy_template(dtype=dtype)

    def call_copy_template_excluding_axis(self, exclude_axis: Any, name: Any = None) -> DataView:
        return self._derive(self.type.remove_axes(self._axis(exclude_axis)), filled=False)

    def call_copy_template_excluding_time_dim(self, name: Any = None) -> DataView:
        return self.call_copy_template_excluding_axis(self.type.require_axis("time"))

    def call_copy_template_excluding_spatial_dim(self, spatial_axis_num: Any, name: Any = None) -> DataView:
        spatial = self.type.spatial_axes
        return self.call_copy_template_excluding_axis(spatial[position(spatial_axis_num, len(spatial))])

    def call_copy_template_replace_dim_tag(self, axis: Any, new_dim_tag: Any, name: Any = None) -> DataView:
        return self._derive(
            self.type.replace_dim(self._axis(axis), expect(self._trace.lift(new_dim_tag), Dim)), filled=False
        )

    def call_copy_template_replace_dim(self, axis: Any, new_dim: Any) -> DataView:
        old = self.type.dims[self._axis(axis)]
        size = "?" if isinstance(new_dim, Unknown) else expect(new_dim, int)
        new = self._trace.ctx.new_dim(f"{old.name}_replaced", size, old.kind, at="out_type")
        return self._derive(self.type.replace_dim(axis, new), filled=False)

    def call_copy_template_new_dim_tags(
        self, new_dim_tags: Any, name: Any = None, keep_special_axes: Any = False
    ) -> DataView:
        dims = [expect(self._trace.lift(tag), Dim) for tag in sequence(new_dim_tags)]
        if expect(keep_special_axes, bool) and len(dims) != self.type.rank:
            raise Fault(
                codes.CONTRADICTED_DECLARATION, f"keeps the marks of {self.type} for {len(dims)} axes in its code"
            )
        return self._derive(
            self.type.replace(dims=dims) if keep_special_axes else self.type.with_dims(dims), filled=False
        )
