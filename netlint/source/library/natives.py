"""Immutable objects of the standard library, whose real methods are called on plain values."""

from __future__ import annotations

import string
from functools import partial
from typing import Any

from netlint.model.values import Unknown
from netlint.source.interpreter import formatting
from netlint.source.interpreter.machine import Machine, Model, Native
from netlint.source.interpreter.unknowns import External, Method, Opaque
from netlint.source.library import methods

_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod")
_SHARED = ("__str__", "__eq__", "__lt__", "__le__", "__gt__", "__ge__")
_ALLOWED: dict[str, tuple[str, ...]] = {
    "PurePosixPath": (
        *("parts", "name", "stem", "suffix", "suffixes", "parent", "anchor", "root", "as_posix", "is_absolute"),
        *("joinpath", "with_name", "with_stem", "with_suffix", "relative_to", "is_relative_to"),
        *("__truediv__", "__rtruediv__", "__fspath__", *_SHARED),
    ),
    "Fraction": (
        *("numerator", "denominator", "limit_denominator", "__neg__", "__abs__", "__bool__", "__float__", "__repr__"),
        *("__int__", "__floor__", "__ceil__", *_SHARED, *(f"__{r}{name}__" for name in _ARITHMETIC for r in ("", "r"))),
    ),
    "Template": ("template", "substitute", "safe_substitute"),
}
_CLASS_NAMES: dict[str, tuple[str, ...]] = {
    "PurePosixPath": ("pathlib.PurePath", "pathlib.PurePosixPath", "os.PathLike"),
    "Fraction": ("fractions.Fraction", "numbers.Number", "numbers.Real", "numbers.Rational"),
    "Template": ("string.Template",),
}


class Wrapped(Native):
    def like(self, vm: Machine, result: Any) -> Any:
        """The evaluator's value for what the real object gave."""
        if type(result).__name__ == "Fraction":
            vm.allow_bits(result.numerator.bit_length() + result.denominator.bit_length())
        if result is NotImplemented:
            return External("builtins.NotImplemented")
        return type(self)(result) if type(result).__name__ in _ALLOWED else methods.adopt(vm, result)

    def attribute(self, vm: Machine, name: str) -> Any:
        if name not in _ALLOWED[type(self.real).__name__] or not hasattr(self.real, name):
            return Unknown(f"netlint does not model the attribute {name}")
        member = getattr(self.real, name)
        return Method(partial(_call, name), self) if callable(member) else self.like(vm, member)

    def is_instance(self, path: str) -> bool | None:
        return path in _CLASS_NAMES[type(self.real).__name__] or None


def _call(name: str, vm: Machine, owner: Wrapped, /, *args: Any, **kwargs: Any) -> Any:
    try:
        plain = formatting.plain(vm, (args, kwargs))
    except Opaque:
        if name.startswith("__") and not any(isinstance(arg, Unknown) for arg in args):
            return External("builtins.NotImplemented")
        raise
    if isinstance(owner.real, string.Template):
        vm.allow_characters(len(owner.real.template) * len(repr(plain)))
    return owner.like(vm, vm.native(getattr(owner.real, name), *plain[0], **plain[1]))


def _template(vm: Machine, template: Any) -> Any:
    return Wrapped(string.Template(template)) if isinstance(template, str) else NotImplemented


FUNCTIONS: dict[str, Model] = {"string.Template": _template}
