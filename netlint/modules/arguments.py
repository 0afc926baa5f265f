"""A rule's annotations say what it needs to know of each argument. Whatever falls short makes its result unknown."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from netlint.model import codes
from netlint.model.faults import Undecidable
from netlint.model.values import NumpyArray, Unknown
from netlint.modules.dims import Dim, FrontendTensor
from netlint.modules.session import Object, Rejected, session
from netlint.modules.sizes import Real, Size, Symbolic, unknown_size
from netlint.modules.tensors import DType, Tensor

Operand = Tensor
"""A tensor, or a number in its place."""
Tensors = list[Tensor]
Sizes = tuple[Size, ...]
"""Several sizes, or one in their place."""
Ints = tuple[int, ...]
Dims = list[Dim]
FrontendOperand = FrontendTensor


def _unfit(value: Any, wanted: str) -> Undecidable:
    if isinstance(value, Unknown):
        return Undecidable(value.cause, value.span)
    return Undecidable(f"an argument is not known to be {wanted}")


def as_tensor(value: Any) -> Tensor:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Unknown):
        return Tensor(Unknown(value.cause, value.span), None)
    raise _unfit(value, "a tensor")


def refuse_other_than_tensor(value: Any) -> None:
    """Raises for what is often given to a function or module of torch by mistake."""
    hint: str | None
    if isinstance(value, FrontendTensor):
        found, hint = "one of RETURNN's tensors", "pass its `raw_tensor`"
    elif value is None or isinstance(value, (tuple, list, dict)):
        found = (
            "None" if value is None else next(f"a {c.__name__}" for c in (tuple, list, dict) if isinstance(value, c))
        )
        hint = "unpack the result that it comes from" if isinstance(value, tuple) else None
    else:
        return
    raise Rejected(f"needs a torch tensor, but gets {found}", code=codes.WRONG_TYPE, help=hint, kind="TypeError")


def _as_input(value: Any) -> Tensor:
    refuse_other_than_tensor(value)
    return as_tensor(value)


def as_operand(value: Any) -> Tensor:
    if isinstance(value, NumpyArray) and value.shape is not None:
        return Tensor(value.shape, value.dtype)
    if not isinstance(value, (int, float, complex, Symbolic, Real)):
        return as_tensor(value)
    kinds = ((bool, "bool"), ((int, Symbolic), "int64"), (complex, "complex64"), (float, "float32"))
    number = Tensor((), next((dtype for kind, dtype in kinds if isinstance(value, kind)), None))
    number.is_number = True
    if isinstance(value, (int, Symbolic)):
        number.top = int(value) if isinstance(value, int) else value
    return number


def as_size(value: Any) -> Size:
    if isinstance(value, (int, Symbolic)):
        return int(value) if isinstance(value, int) else value
    if isinstance(value, Tensor) and value.top is not None and not value.why and all(n == 1 for n in value.shape):
        return value.top
    if isinstance(value, (Unknown, Tensor, Real)):
        return unknown_size()
    raise _unfit(value, "an integer")


def as_int(value: Any) -> int:
    if isinstance(size := as_size(value), int):
        return size
    raise _unfit(value, "a constant")


def _several(convert: Callable[[Any], Any], collection: Callable[[Any], Any] = tuple) -> Callable[[Any], Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, Unknown) and not isinstance(value, NumpyArray):
            raise _unfit(value, "")
        is_one = isinstance(value, (int, float, str, Symbolic, Real, Dim)) or (
            isinstance(value, Tensor) and not value.rank
        )
        return collection(map(convert, [value] if is_one else session().items(value)))

    return converted


as_sizes: Callable[[Any], Sizes] = _several(as_size)
as_ints: Callable[[Any], Ints] = _several(as_int)


def _as_bool(value: Any) -> bool:
    if value is None or isinstance(value, (int, float, str)):
        return bool(value)
    raise _unfit(value, "true or false")


def _of_class(cls: Any, wanted: str) -> Callable[[Any], Any]:
    def converted(value: Any) -> Any:
        if isinstance(value, cls):
            return value
        raise _unfit(value, wanted)

    return converted


_BUILTIN_DTYPES = {"builtins.int": "int64", "builtins.float": "float64", "builtins.bool": "bool"}


def as_dtype(value: Any) -> DType:
    return value if isinstance(value, DType) else DType(_BUILTIN_DTYPES.get(getattr(value, "path", "")))


def as_frontend_tensor(value: Any) -> FrontendTensor:
    if isinstance(value, Unknown):
        return FrontendTensor(Unknown(value.cause, value.span), None, value, value)
    if isinstance(value, FrontendTensor):
        return value
    raise _unfit(value, "one of RETURNN's tensors")


def as_frontend_operand(value: Any) -> FrontendTensor:
    is_number = isinstance(value, (int, float, Symbolic, Real))
    return FrontendTensor((), None) if is_number else as_frontend_tensor(value)


as_dim: Callable[[Any], Dim] = _of_class(Dim, "a dim")
as_dims: Callable[[Any], Dims] = _several(as_dim, list)

_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "Tensor": as_tensor,
    "Input": _as_input,
    "Operand": as_operand,
    "Tensors": _several(as_tensor, list),
    "Size": as_size,
    "Sizes": as_sizes,
    "int": as_int,
    "Ints": as_ints,
    "bool": _as_bool,
    "float": _of_class((int, float), "a constant"),
    "str": _of_class(str, "a string"),
    "DType": as_dtype,
    "Object": _of_class(Object, "an object that netlint has read"),
    "Dim": as_dim,
    "Dims": as_dims,
    "FrontendTensor": as_frontend_tensor,
    "FrontendOperand": as_frontend_operand,
}


def converter(annotation: str) -> Callable[[Any], Any] | None:
    """What prepares an argument so annotated. Any other annotation lets it pass as it is, known or not."""
    prepare = _CONVERTERS.get(annotation.removesuffix(" | None"))
    if prepare is None or not annotation.endswith(" | None"):
        return prepare

    def optional(value: Any) -> Any:
        if isinstance(value, Unknown) and prepare in (as_size, as_tensor):
            raise _unfit(value, "")  # It may be None.
        return None if value is None else prepare(value)

    return optional


def convert(value: Any, annotation: str) -> Any:
    """The value, prepared as an argument with this annotation would be."""
    return _CONVERTERS[annotation](value)
