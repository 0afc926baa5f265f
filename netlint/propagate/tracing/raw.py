"""TensorFlow tensors, as far as building a graph knows them: a size for each axis, and a dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from netlint.model import codes
from netlint.model.dims import Dim
from netlint.model.faults import Fault, Undecidable
from netlint.model.shapes import Size
from netlint.model.values import Unknown, doubt_of
from netlint.propagate.tracing.base import StandIn, attempt, expect

DTYPES = (
    *("float16", "bfloat16", "float32", "float64", "complex64", "complex128", "bool", "string"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)
_ORDERINGS = ("<", "<=", ">", ">=")
_OWN_DTYPES = {bool: "bool", int: "int32", float: "float32", str: "string"}


def axis_of(size: Size) -> Dim:
    return Dim("computed", size, generated=False)


def dtype_name(value: Any) -> str | None:
    """The name of a dtype as code gives it, or None if it is not known."""
    if isinstance(value, DType):
        return value.name
    if isinstance(value, Unknown) and (value.path or "").startswith("tensorflow."):
        value = (value.path or "").rpartition(".")[2]
    return value if isinstance(value, str) and value in DTYPES else None


def is_integer(dtype: str | None) -> bool:
    return dtype is not None and dtype.startswith(("int", "uint"))


class DType(StandIn):
    def __init__(self, name: str) -> None:
        self.name = name

    def attr_name(self) -> str:
        return self.name

    def attr_base_dtype(self) -> DType:
        return self

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        name = dtype_name(other)
        return (name == self.name) == (operator == "==") if name and operator in ("==", "!=") else NotImplemented


class StaticShape(StandIn):
    """Only the rank and the sizes as a list: an item is an integer in TensorFlow 2 but an object in 1."""

    def __init__(self, dims: Sequence[Dim]) -> None:
        self.dims = dims

    def attr_ndims(self) -> int:
        return len(self.dims)

    attr_rank = call___len__ = attr_ndims

    def call_as_list(self) -> list[Any]:
        return [
            size if isinstance(size := dim.size_or_unknown, int) else Unknown("it is the size of a dynamic axis")
            for dim in self.dims
        ]


class Raw(StandIn):
    """A `tf.Tensor`. An axis has the size None only if TensorFlow certainly does not know it either."""

    def __init__(self, dims: Sequence[Dim], dtype: str | None) -> None:
        self._dims = tuple(dims)
        self.dtype = dtype
        self.lengths_of: Dim | None = None
        """The axis whose sequence lengths it holds."""
        self.variable: str | None = None
        """Its name within the layer's scope, if it is a variable; "" if that is not known."""

    @property
    def dims(self) -> tuple[Dim, ...]:
        return self._dims

    def __repr__(self) -> str:
        sizes = ("B" if dim.is_batch and dim.is_dynamic else str(dim.size_or_unknown) for dim in self.dims)
        return f"[{','.join(sizes)}]"

    def attr_dtype(self) -> Any:
        return DType(self.dtype) if self.dtype else NotImplemented

    def attr_shape(self) -> StaticShape:
        return StaticShape(self.dims)

    call_get_shape = attr_shape

    def missed(self, name: str) -> None:
        if name == "set_shape":
            self._dims = tuple(axis_of("?") if dim.is_dynamic else dim for dim in self._dims)

    def truth(self) -> bool | None:
        return None

    def is_instance(self, class_path: str) -> bool | None:
        if class_path == "tensorflow.Tensor":
            return True if self.variable is None else None
        return False if class_path.startswith(("builtins.", "returnn.")) else None

    def unary(self, operator: str) -> Any:
        return Raw(self.dims, self.dtype) if operator != "+" else NotImplemented

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        if operator in ("==", "!="):  # In TensorFlow 1, these compare identities.
            return NotImplemented
        kind = "compare" if operator in _ORDERINGS else "divide" if operator == "/" else "same"
        result = (
            NotImplemented if operator in ("@", "<<", ">>") else attempt(pointwise, operator, self, other, kind=kind)
        )
        if result is NotImplemented:
            dtype = self.dtype if kind != "divide" or (self.dtype or "").startswith("float") else None
            return Shapeless(
                "bool" if kind == "compare" else dtype, (self, other), f"netlint does not model this use of {operator}"
            )
        return result

    def get_item(self, key: Any) -> Any:
        return attempt(self._sliced, key if isinstance(key, tuple) else (key,))

    def _sliced(self, keys: tuple[Any, ...]) -> Raw:
        rest = list(self.dims)
        spare = len(rest) - sum(key is not None and key is not Ellipsis for key in keys)
        dims = []
        for key in keys:
            if isinstance(key, bool) or (isinstance(key, Raw) and (key.dims or not is_integer(key.dtype))):
                raise Undecidable("it is a mask")
            expect(key, int, slice, Raw, type(Ellipsis), None)
        if spare < 0:
            raise Fault(codes.UNSUITABLE_INPUT, f"indexes {len(rest) - spare} axes of {self} in its code")
        for key in keys:
            if key is None:
                dims.append(axis_of(1))
            elif key is Ellipsis:
                dims, rest, spare = dims + rest[:spare], rest[spare:], 0
            elif isinstance(key, slice):
                dims.append(_slice_of(rest.pop(0), key))
            else:
                rest.pop(0)
        return Raw(dims + rest, self.dtype)


class Shapeless(Raw):
    """A tensor of which only the dtype may be known. `cause` says where its shape was lost."""

    def __init__(self, dtype: str | None, operands: Sequence[Any], otherwise: str) -> None:
        super().__init__((), dtype)
        self.cause: str = next((x.cause for x in operands if isinstance(x, (Unknown, Shapeless))), otherwise)

    @property
    def dims(self) -> NoReturn:
        raise Undecidable(self.cause)

    def unary(self, operator: str) -> Any:
        return self

    def get_item(self, key: Any) -> Any:
        return self


def _slice_of(dim: Dim, key: slice) -> Dim:
    bounds, size = (key.start, key.stop, key.step), dim.size_or_unknown
    if all(bound is None for bound in bounds):
        return dim
    plain = all(bound is None or isinstance(bound, int) for bound in bounds) and key.step != 0
    return axis_of(len(range(size)[key]) if plain and isinstance(size, int) else "?")


def as_raw(value: Any) -> Raw:
    """What `tf.convert_to_tensor` makes of a value."""
    if isinstance(value, Raw):
        return value
    if isinstance(value, (int, float, str)):
        small = not isinstance(value, int) or abs(value) < 2**31
        return Raw((), _OWN_DTYPES.get(type(value)) if small else None)
    items = [as_raw(item) for item in sequence(value)]
    if not items or any(len(item.dims) != len(items[0].dims) for item in items):
        raise Undecidable("it is an empty or ragged list")
    dims = items[0].dims if len(items) == 1 else [axis_of("?") for _ in items[0].dims]
    return Raw((axis_of(len(items)), *dims), items[0].dtype if len({item.dtype for item in items}) == 1 else None)


def sequence(value: Any) -> Sequence[Any]:
    if doubt_of(value) or len(expect(value, list, tuple)) > 64:
        raise Undecidable("a list is not known")
    return value  # type: ignore[no-any-return]


def broadcast(operation: str, tensors: Sequence[Raw]) -> list[Dim]:
    """TensorFlow lines axes up from the back."""
    result = []
    for back in range(max(len(tensor.dims) for tensor in tensors), 0, -1):
        dims = [tensor.dims[-back] for tensor in tensors if len(tensor.dims) >= back]
        wide = [dim for dim in dims if dim.size_or_unknown not in (1, None, "?")]
        if clash := [dim for dim in wide if dim.size != wide[0].size]:
            message = f"applies {operation!r} to {' and '.join(map(repr, tensors))}, which do not broadcast"
            raise Fault(codes.AXES_MISMATCH, message, dims=[wide[0], clash[0]])
        result.append(wide[0] if wide else min(dims, key=lambda dim: ("?", None, 1).index(dim.size_or_unknown)))
    return result


def common_dtype(operation: str, operands: Sequence[Any]) -> str | None:
    """TensorFlow never converts one tensor to suit another. A Python number follows a tensor that precedes it."""
    dtypes = list(dict.fromkeys(x.dtype for x in operands if isinstance(x, Raw) and x.dtype))
    if len(dtypes) > 1:
        raise Fault(
            codes.UNSUITABLE_INPUT, f"applies {operation!r} to {dtypes[0]} and {dtypes[1]}", help="add a tf.cast"
        )
    if dtypes and is_integer(dtypes[0]) and isinstance(operands[0], Raw):
        for number in operands:
            if type(number) is float:
                raise Fault(
                    codes.UNSUITABLE_INPUT, f"applies {operation!r} to {dtypes[0]} and {number}", help="add a tf.cast"
                )
    if dtypes or any(isinstance(x, Raw) for x in operands):
        return dtypes[0] if dtypes else None
    own = {as_raw(x).dtype for x in operands}
    return own.pop() if len(own) == 1 else None


def pointwise(operation: str, *operands: Any, kind: str = "same") -> Raw:
    """`kind` says what becomes of the dtype: "same", "compare" or "divide"."""
    dims = broadcast(operation, [as_raw(operand) for operand in operands])
    dtype = common_dtype(operation, operands)
    if kind == "divide" and is_integer(dtype):
        dtype = "float64" if dtype in ("int32", "int64") else None
    return Raw(dims, "bool" if kind == "compare" else dtype)
