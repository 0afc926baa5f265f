"""The length of a sequence, as a formula over the lengths of the inputs."""

from __future__ import annotations

from collections.abc import Mapping

from netlint.model.dims import Dim, compute

Length = int | str | tuple[str, "Length", "Length"]
"""A number, the key of the input whose length it is, or an operator of dim tags with its operands."""

_DEEPEST = 200


def length_of(dim: Dim, keys: Mapping[int, str], depth: int = 0) -> Length | None:
    """`keys` names the inputs' time axes by the id of their root. None if anything else has a part in it."""
    root, size = dim.root, dim.size_or_unknown
    if id(root) in keys or isinstance(size, int):
        return keys.get(id(root)) or size
    if root.operator is None or len(root.operands) != 2 or depth > _DEEPEST:
        return None
    left, right = (length_of(operand, keys, depth + 1) for operand in root.operands)
    return None if left is None or right is None else (root.operator, left, right)


def keys_in(length: Length) -> set[str]:
    if isinstance(length, tuple):
        return keys_in(length[1]) | keys_in(length[2])
    return {length} if isinstance(length, str) else set()


def value_of(length: Length, lengths: Mapping[str, int]) -> int:
    if isinstance(length, tuple):
        return compute(length[0], value_of(length[1], lengths), value_of(length[2], lengths))
    return lengths[length] if isinstance(length, str) else length
