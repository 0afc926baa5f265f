"""`Fraction`. It has a file of its own because its module is slow to import."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

from netlint.source.interpreter import formatting
from netlint.source.interpreter.machine import Machine, Model
from netlint.source.library.natives import Wrapped


def _fraction(vm: Machine, numerator: Any = 0, denominator: Any = None) -> Any:
    parts = formatting.plain(vm, (numerator, denominator))
    if isinstance(parts[0], str) and ("e" in parts[0].lower() or len(parts[0]) > 100):
        return NotImplemented  # an exponent could make it of any size
    return Wrapped(None).like(vm, vm.native(Fraction, *parts))


FUNCTIONS: dict[str, Model] = {"fractions.Fraction": _fraction}
