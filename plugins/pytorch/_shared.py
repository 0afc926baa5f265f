"""What many rules need: their names, broadcasting, dtypes, and the checks of an axis."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from netlint.modules.plugin import Axis, Rejected, Size, Tensor, codes, convert, session, sizes

_KINDS = ("bool", "int", "float", "complex")


def ops(names: str) -> list[str]:
    """The paths of functions that are methods too."""
    return [f"torch.{owner}{name}" for name in names.split() for owner in ("", "Tensor.")]


def methods(names: str) -> list[str]:
    return [f"torch.Tensor.{name}" for name in names.split()]


def functions(names: str) -> list[str]:
    return [f"torch.{name}" for name in names.split()]


def functional(names: str) -> list[str]:
    return [f"torch.nn.functional.{name}" for name in names.split()]


def rf(names: str) -> list[str]:
    return [f"returnn.frontend.{name}" for name in names.split()]


def new_axis(size: Size, what: str = "makes it") -> Axis:
    return Axis(size, way=(session().here(f"{what} {size}" if what == "makes it" else what),))


def sized(size: Size, meaning: str, *arguments: str) -> Axis:
    """A parameter's axis, which these arguments of the present call decide."""
    if isinstance(size, int) and size < 0:
        raise bad_argument(f"cannot make a parameter with {size} {meaning}", "RuntimeError")
    return Axis(size, meaning=meaning, origins=session().origins(*arguments))


def parameter(*axes: Axis | Size) -> Tensor:
    return Tensor(axes).saved("parameter")


def features_of(weight_axis: Axis) -> Axis:
    """The axis that a layer's output gets from its weights."""
    return replace(weight_axis, declared_role="feature", way=(session().here(f"gives {weight_axis.size} features"),))


def bad_argument(message: str, kind: str = "ValueError") -> Rejected:
    return Rejected(message, code=codes.BAD_MODULE_ARGUMENT, kind=kind)


def wrong_type(message: str, help: str | None = None) -> Rejected:
    return Rejected(message, code=codes.WRONG_TYPE, help=help)


def need_rank(tensor: Tensor, ranks: Iterable[int]) -> None:
    if tensor.rank not in (allowed := list(ranks)):
        raise Rejected(f"needs {' or '.join(map(str, allowed))} axes, but gets {tensor}")


def need_floats(tensor: Tensor) -> None:
    if kind_of(tensor.dtype) in ("int", "bool"):
        raise wrong_type(
            f"needs floats, but gets {tensor.dtype}", "labels need an Embedding" if tensor.labels else None
        )


def need_features(tensor: Tensor, index: int, wanted: Axis, noun: str) -> None:
    """The axis that weights are applied along must have their size, and should not be the time or the batch."""
    found = tensor.axes[tensor.index(index)]
    where = "on the last axis" if index == -1 else f"on axis {index}"
    fitting = [i for i, axis in enumerate(tensor.axes) if axis.size == wanted.size and axis.role == "feature"]
    fitting = [i for i in fitting if i != tensor.index(index)]
    help = f"axis {fitting[0]} has them: transpose the input first" if fitting else None
    if sizes.differ(found.size, wanted.size):
        raise Rejected(f"needs {wanted.size} {noun} {where}, but gets {tensor}", found, wanted, help=help)
    if found.role in ("time", "batch") and isinstance(wanted.size, int) and (fitting or sizes.is_free(found.size)):
        message = f"takes the {found.role} axis of {tensor} for its {noun}"
        session().warn(codes.WRONG_AXIS_ROLE, message, found, help=help)


def same_axis(a: Axis, b: Axis, refusal: str) -> Axis:
    """One axis for two that must have the same size."""
    if sizes.differ(a.size, b.size):
        raise Rejected(refusal, a, b)
    return max((a, b), key=_how_well_known)


def _how_well_known(axis: Axis) -> tuple[bool, bool, bool, bool]:
    return isinstance(axis.size, int), sizes.is_free(axis.size), sizes.varies(axis.size), axis.role is not None


def broadcast(*shapes: tuple[Axis, ...]) -> tuple[Axis, ...]:
    result = shapes[0]
    for other in shapes[1:]:
        pairs = zip_longest(reversed(result), reversed(other), fillvalue=Axis(1))
        result = tuple(reversed([_broadcast_axis(a, b, result, other) for a, b in pairs]))
    return result


def _broadcast_axis(a: Axis, b: Axis, left: tuple[Axis, ...], right: tuple[Axis, ...]) -> Axis:
    if a.size == 1 or b.size == 1:
        return a if b.size == 1 else b
    if a.size == b.size:
        return a if a.role or not b.role else b
    if sizes.differ(a.size, b.size) and sizes.differ(a.size, 1) and sizes.differ(b.size, 1):
        raise Rejected(f"cannot broadcast {Tensor(left)} with {Tensor(right)}: {a} is not {b}", a, b)
    return max((a, b), key=_how_well_known)


def kind_of(dtype: str | None) -> str | None:
    return next((kind for kind in _KINDS if dtype and kind in dtype), None)


def promoted(*operands: Tensor) -> str | None:
    """A number, or a tensor without axes, has a say only if it is of a higher kind."""
    kinds = [kind_of(operand.dtype) for operand in operands]
    if None in kinds or any(operand.why for operand in operands):
        return None
    highest = max(kinds, key=_KINDS.index)
    rivals = [operand for operand, kind in zip(operands, kinds, strict=True) if kind == highest]
    for group in ([x for x in rivals if x.rank], [x for x in rivals if not x.is_number], rivals):
        if dtypes := {x.dtype for x in group}:
            return dtypes.pop() if len(dtypes) == 1 else "int64" if "int64" in dtypes else None
    return None


def as_float(dtype: str | None) -> str | None:
    return "float32" if kind_of(dtype) in ("int", "bool") else dtype


def dtype_or(written: Any, default: str | None) -> str | None:
    name: str | None = default if written is None else convert(written, "DType").name
    return name


def spread(values: tuple[Size, ...], count: int, name: str) -> tuple[Size, ...]:
    """One value for each of `count` axes."""
    if len(values) not in (1, count):
        raise Rejected(f"needs one {name} or {count}, but has {len(values)}", code=codes.BAD_MODULE_ARGUMENT)
    return values * (count // len(values))


def listed_sizes(given: tuple[Any, ...]) -> tuple[Size, ...]:
    """The sizes of `f(2, 3)` or `f((2, 3))`."""
    found: tuple[Size, ...] = convert(given[0] if len(given) == 1 else given, "Sizes")
    return found
