"""Products of matrices."""

from __future__ import annotations

import re
from typing import Any

from netlint.modules.plugin import Axis, Rejected, Tensor, Undecidable, convert, function_rule
from netlint_plugins.pytorch._shared import broadcast, methods, need_rank, ops, same_axis

_SUBSCRIPT = re.compile(r"\.\.\.|[a-zA-Z]")


@function_rule(*ops("matmul"), *methods("__matmul__"))
def matmul(input: Tensor, other: Tensor) -> Tensor:
    refusal = f"cannot multiply {input} by {other}"
    if not (input.rank and other.rank):
        raise Rejected(refusal)
    same_axis(input.axes[-1], other.axes[-min(2, other.rank)], refusal)
    columns = other.axes[-1:] if other.rank > 1 else ()
    return input.like([*broadcast(input.axes[:-2], other.axes[:-2]), *input.axes[-2:-1], *columns])


def _declare_fixed(name: str, ranks: tuple[int, int]) -> None:
    @function_rule(*ops(name))
    def product(input: Tensor, mat2: Tensor) -> Tensor:
        need_rank(input, ranks[:1])
        need_rank(mat2, ranks[1:])
        if ranks[0] == 3:
            same_axis(input.axes[0], mat2.axes[0], f"needs the same batch in {input} and {mat2}")
        return matmul(input, mat2)


for _name, _ranks in {"bmm": (3, 3), "mm": (2, 2), "mv": (2, 1), "dot": (1, 1)}.items():
    _declare_fixed(_name, _ranks)


@function_rule(*ops("addmm baddbmm"))
def added(input: Tensor, first: Tensor, second: Tensor, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return matmul(first, second)


@function_rule(*ops("outer ger"))
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    need_rank(input, (1,))
    need_rank(vec2, (1,))
    return Tensor([*input.axes, *vec2.axes], input.dtype if input.dtype == vec2.dtype else None)


@function_rule("torch.einsum")
def einsum(equation: str, *given: Any) -> Tensor:
    operands: list[Tensor] = convert(
        given[0] if len(given) == 1 and isinstance(given[0], (list, tuple)) else given, "Tensors"
    )
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = [_SUBSCRIPT.findall(term) for term in left.split(",")]
    if len(terms) != len(operands):
        raise Rejected(f"has {len(terms)} terms in {equation!r}, but {len(operands)} operands")
    named: dict[str, tuple[Axis, ...]] = {}
    for term, operand in zip(terms, operands, strict=True):
        spare, axes = operand.rank - len(term) + 1, list(operand.axes)
        if spare < 0 if "..." in term else spare != 1:
            raise Rejected(f"has the term {''.join(term)!r} for {operand}")
        for letter in term:
            own = tuple(axes.pop(0) for _ in range(spare if letter == "..." else 1))
            try:
                named[letter] = broadcast(named.get(letter, ()), own)
            except Rejected as error:
                shapes = " and ".join(map(str, operands))
                raise Rejected(f"has two sizes for {letter!r} of {equation!r} in {shapes}", *error.axes) from None
    once = sorted(letter for letter in named if letter == "..." or left.count(letter) == 1)
    wanted = _SUBSCRIPT.findall(right) if arrow else once
    if not set(wanted) <= {*named, "..."}:
        raise Undecidable("an einsum has an output that no input names")
    return operands[0].like(axis for letter in wanted for axis in named.get(letter, ()))
