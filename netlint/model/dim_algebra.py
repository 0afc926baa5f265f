"""Arithmetic on dim tags.

Tags are terms, not numbers: `a + b` is a concatenation and differs from `b + a`. Two terms are the same axis only if
RETURNN's few simplifications make them so, which is why no more than those are applied here.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from netlint.model import codes, dims
from netlint.model.faults import Fault

if TYPE_CHECKING:
    from netlint.model.declared import DimKind
    from netlint.model.dims import Dim, Operator
    from netlint.model.shapes import Size

_SIGNS = {"add": "+", "mul": "*", "floordiv": "//", "truediv_left": " /l ", "ceildiv_left": " /l "}
_SUM_DEPTH = 2  # How far into a nested sum RETURNN looks for a like term.
_LONGEST_NAME = 400


def add(left: Dim | int, right: Dim | int) -> Dim:
    """`left + right`. At least one of them is a tag."""
    if isinstance(left, int):
        return _extend(_tag(right), _tag(left), at_end=False)
    return _extend(left, _tag(right), at_end=True)


def subtract(dim: Dim, other: Dim | int, *, left: bool = False) -> Dim:
    """Take `other` off one end of `dim`."""
    other = _tag(other)
    rest = _without(dim, "add", other, left=left)
    if rest is not None:
        return rest
    negative = multiply(-1, other)
    return add(negative, dim) if left and _value(other) is None else _extend(dim, negative, at_end=not left)


def multiply(left: Dim | int, right: Dim | int) -> Dim:
    """`left * right`."""
    left, right = _tag(left), _tag(right)
    if _value(right) == 1:
        return left
    if _value(left) == 1:
        return right
    if factors := _parts(left, "mul"):
        return multiply(factors[0], multiply(factors[1], right))
    if _value(left) is not None and (factors := _parts(right, "mul")) and _value(factors[0]) is not None:
        return multiply(multiply(left, factors[0]), factors[1])
    return _term("mul", left, right)


def divide(dim: Dim, other: Dim | int, operator: Operator) -> Dim:
    """`dim` divided by `other`. Dividing twice in one way is dividing by the product."""
    other = _tag(other)
    if _value(other) == 1:
        return dim
    rest = _without(dim, "mul", other, left=operator.endswith("_left"))
    if rest is not None:
        return rest
    if earlier := _parts(dim, operator):
        return divide(earlier[0], multiply(earlier[1], other), operator)
    return _term(operator, dim, other)


def _tag(value: Dim | int, kind: DimKind | None = None) -> Dim:
    if not isinstance(value, int):
        return value
    constant = dims.Dim(f"unnamed_{kind + '_' if kind else ''}dim_{value}", int(value), kind)
    constant.operator = "constant"
    return constant


def _parts(dim: Dim, operator: Operator) -> tuple[Dim, ...]:
    """Its operands, if it is such a term or has been declared the same as one."""
    return dim.root.operands if dim.root.operator == operator else ()


def _value(dim: Dim) -> int | None:
    return dim.size if dim.operator == "constant" else None


def _alike(a: Dim, b: Dim) -> bool:
    return _value(a) == _value(b) if "constant" in (a.operator, b.operator) else a == b


def _without(dim: Dim, operator: Operator, part: Dim, *, left: bool) -> Dim | None:
    """The other operand, if `dim` is `part` joined on at that side."""
    parts = _parts(dim, operator)
    return parts[1 if left else 0] if parts and _alike(parts[0 if left else 1], part) else None


def _extend(dim: Dim, other: Dim, *, at_end: bool) -> Dim:
    if _value(other) == 0:
        return dim
    operands = (dim, other) if at_end else (other, dim)
    return _remembered(
        "add", *operands, lambda: _merge_into_sum(dim, other, at_end, _SUM_DEPTH) or _new("add", *operands)
    )


def _merge_into_sum(dim: Dim, other: Dim, at_end: bool, depth: int) -> Dim | None:
    """`dim` with `other` folded into a like term at that end, if there is one."""
    merged = _merge_like_terms(dim, other)
    summands = _parts(dim, "add")
    if merged or not depth or not summands:
        return merged
    rest, edge = summands if at_end else summands[::-1]
    merged = _merge_into_sum(edge, other, at_end, depth - 1)
    if merged is None:
        return None
    if _value(merged) == 0:
        return rest
    # RETURNN makes a new tag here, so for a tag of the user's, `t + 1 + 1` is not `t + 2`.
    return _new("add", rest, merged) if at_end else _new("add", merged, rest)


def _merge_like_terms(a: Dim, b: Dim) -> Dim | None:
    if _value(b) is not None:
        return _term("add", a, b) if _value(a) is not None else None
    for count_a, unit_a in _as_multiples(a):
        for count_b, unit_b in _as_multiples(b):
            if unit_a == unit_b:
                count = add(count_a, count_b)
                return count if _value(count) == 0 else multiply(count, unit_a)
    return None


def _as_multiples(dim: Dim) -> list[tuple[Dim | int, Dim]]:
    factors = _parts(dim, "mul")
    return [(1, dim), (factors[0], factors[1])] if factors else [(1, dim)]


def _term(operator: Operator, left: Dim, right: Dim) -> Dim:
    return _remembered(operator, left, right, lambda: _new(operator, left, right))


def _remembered(operator: Operator, left: Dim, right: Dim, make: Callable[[], Dim]) -> Dim:
    """The result is kept on an operand, so that the same arithmetic gives the same tag again."""
    owner = (right if left.operator == "constant" or left.is_batch else left).root
    if owner.is_batch:
        return make()
    key = (operator, _key(left, owner), _key(right, owner))
    if not owner._derivations or key not in owner._derivations:
        result = make()
        owner._derivations = owner._derivations or {}
        owner._derivations[key] = (result, left, right)  # The key holds ids, so the operands must live on.
    remembered: Dim = owner._derivations[key][0]
    return remembered


def _new(operator: Operator, left: Dim, right: Dim) -> Dim:
    kinds = (left.kind, right.kind)
    kind: DimKind = "feature" if "feature" in kinds and "batch" not in kinds else "spatial"
    size = _compute(operator, left.size_or_unknown, right.size_or_unknown)
    if left.operator == right.operator == "constant":
        assert isinstance(size, int)
        return _tag(size, kind)
    name = _SIGNS.get(operator, "/").join(map(_operand_name, (left, right)))
    if len(name) > _LONGEST_NAME:
        name = f"{name[:40]}...{_digest(name)}"
    base = _representative(left, right)
    dim = dims.Dim(f"⌈{name}⌉" if "ceil" in operator else name, size, kind, generated=base.generated, base=base)
    dim.operator, dim.operands = operator, (left, right)
    return dim


def _key(operand: Dim, owner: Dim) -> object:
    root = operand.root
    if root is owner:
        return "self"
    if operand.operator == "constant":
        return operand.size
    return (root.name, root.size_or_unknown) if root.generated or root.is_batch else ("id", id(root))


def _digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _compute(operator: Operator, a: Size, b: Size) -> Size:
    if a is None or b is None:
        return None
    if isinstance(a, str) or isinstance(b, str):
        return "?"
    if operator in ("add", "mul"):
        return a + b if operator == "add" else a * b
    if b == 0:
        raise Fault(codes.BAD_VALUE, "divides an axis by zero")
    return -(-a // b) if "ceil" in operator else a // b


def _operand_name(dim: Dim) -> str:
    name = dim.names[0]
    if dim.operator == "constant":
        return str(dim.size)
    return f"({name})" if any(sign in name for sign in "+-/ ") else name


def _representative(*operands: Dim) -> Dim:
    """The operand that a term counts as derived from: the user's before RETURNN's, a sequence before a static axis."""
    return min(operands, key=lambda dim: (dim.generated, not dim.is_dynamic or dim.is_batch, dim.kind is None))
