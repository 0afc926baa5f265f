"""The tensors that the step function gets, from `extern_data`."""

from __future__ import annotations

from typing import Any

from netlint.job.model_call import ModelCall
from netlint.job.scenario import Input
from netlint.model.declared import BATCH_DIM, DeclaredDim
from netlint.model.faults import Undecidable, certain
from netlint.model.shapes import Origin
from netlint.model.values import Unknown, value_span
from netlint.modules.crossing import Crossing
from netlint.modules.dims import Dim, FrontendTensor
from netlint.modules.session import Axis, Primitive
from netlint.modules.sizes import Role, Size, input_size, unknown_size
from netlint.modules.tensors import Labels, Tensor


class ExternData(Primitive):
    """RETURNN's `TensorDict` of the inputs."""

    class_paths = ("returnn.tensor.TensorDict",)

    def __init__(self, tensors: dict[str, Any], withheld: set[str], is_open: bool = False) -> None:
        self.tensors = tensors
        self.is_open = is_open
        """Whether it may have other keys."""
        self.withheld = withheld
        """The keys that are declared, but not available in this task."""


class Inputs:
    def __init__(self, crossing: Crossing, call: ModelCall) -> None:
        self._crossing, self._call = crossing, call
        self._fed: set[DeclaredDim] = set()
        self.batch = crossing.mean(BATCH_DIM, Dim(Axis(input_size("B", "batch", call.usual_batch)), "batch"))

    def tensor(self, key: str, entry: Input) -> FrontendTensor:
        try:
            made = self._tensor(key, entry, certain(entry.options))
        except Undecidable as gap:
            why = Unknown(gap.reason, gap.span or entry.span)
            made = FrontendTensor(why, None, why, why)
            made.raw = Tensor(why, None)
        assert made.raw
        made.sources = made.raw.sources = (f"data:{key}",)
        return made

    def _tensor(self, key: str, entry: Input, options: Any) -> FrontendTensor:
        origin = Origin(None, entry.what, entry.span)
        if options.keys() & {"same_dim_tags_as", "batch_dim_axis"}:
            raise Undecidable(f"netlint does not model all options of {entry.what}")
        is_sparse = bool(certain(options.get("sparse")) or options.get("sparse_dim") or options.get("vocab"))
        declared = certain(options.get("dims") or options.get("dim_tags"))
        if declared:
            dims = [self._declared(certain(dim), key, axis, origin) for axis, dim in enumerate(declared)]
        else:
            sizes = enumerate(_shape(options, is_sparse), 1)
            dims = [self.batch, *(self._new(key, size, axis, origin) for axis, size in sizes)]
        dtype = certain(options.get("dtype")) or ("int32" if is_sparse else "float32")
        made = FrontendTensor(dims, self._call.dtypes.get(key, dtype) or (dtype if "float" in dtype else None))
        made.in_order = True
        features = self._features(options, dims, is_sparse)
        is_named = options.get("feature_dim") is not None or not options.get("dims")
        made.feature_dim = features if is_named else None
        roles: list[Role | None] = [
            "feature" if dim is features else _static_time(options, i) for i, dim in enumerate(dims)
        ]
        axes = (Axis(dim.size, role, (origin,)) for dim, role in zip(dims, roles, strict=True))
        made.raw = Tensor(axes, made.dtype)
        if is_sparse:
            made.sparse_dim = classes = self._classes(options, origin)
            if isinstance(classes.size, int):
                place = value_span(options, "dim") or value_span(options, "sparse_dim") or entry.span
                made.raw.labels = Labels(classes.size, Origin(None, entry.what, place))
        return made

    def _features(self, options: Any, dims: list[Dim], is_sparse: bool) -> Dim | None:
        named, axis = certain(options.get("feature_dim")), certain(options.get("feature_dim_axis", "last"))
        if isinstance(named, DeclaredDim):
            return self._crossing.dim(named)
        if isinstance(axis, int) and -len(dims) <= axis < len(dims):
            return dims[axis]
        return dims[-1] if axis == "last" and not is_sparse and isinstance(dims[-1].size, int) else None

    def _classes(self, options: Any, origin: Origin) -> Dim:
        if isinstance(declared := options.get("sparse_dim"), DeclaredDim):
            return self._crossing.dim(declared)
        count = options.get("dim")
        made = Dim(
            Axis(count if isinstance(count, int) else unknown_size(), way=(origin,), origins=(origin,)), "classes"
        )
        made.may_be_any = declared is not None
        return made

    def _declared(self, declared: Any, key: str, axis: int, origin: Origin) -> Dim:
        if not isinstance(declared, DeclaredDim):
            raise Undecidable(f"a dim of {origin.what} is not known")
        if declared.size is None and not (declared.operator or declared.same_as or declared in self._fed):
            self._fed.add(declared)
            if declared is not BATCH_DIM:
                size = self.batch.size if axis == 0 else self._varying(key, axis)
                self._crossing.mean(declared, Dim(Axis(size, way=(origin,)), declared.name))
        return self._crossing.dim(declared)

    def _new(self, key: str, written: Any, axis: int, origin: Origin) -> Dim:
        size = self._varying(key, axis) if written is None else written if isinstance(written, int) else unknown_size()
        return Dim(Axis(size, way=(origin,), origins=(origin,)), "time" if written is None else "feature")

    def _varying(self, key: str, axis: int) -> Size:
        if axis > 1:
            return input_size("dyn", None, None)
        is_first = next(iter(self._call.usual_lengths)) == key
        return input_size("T" if is_first else f"T({key})", "time", self._call.usual_lengths[key])


def _shape(options: Any, is_sparse: bool) -> list[Any]:
    if (shape := certain(options.get("shape"))) is not None:
        if not isinstance(shape, (list, tuple)):
            raise Undecidable("the shape of an input is not a tuple")
        return list(shape)
    time, features = options.get("time_dim_axis", 1), options.get("feature_dim_axis", -1)
    if time not in (1, None) or features not in (-1, None) or (not is_sparse and features and "dim" not in options):
        raise Undecidable("netlint does not model these axes of an input")
    return [*[None] * bool(time), *([] if is_sparse or features is None else [options["dim"]])]


def _static_time(options: Any, axis: int) -> Role | None:
    return "time" if options.get("time_dim_axis") == axis else None
