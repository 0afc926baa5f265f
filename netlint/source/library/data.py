"""`abc`, `copy`, `json`, `math`, `pickle`, `re`, `string` and `typing`."""

from __future__ import annotations

import json
import math
import re
import statistics
import string
import textwrap
import warnings
from functools import partial
from typing import Any

from netlint.model.callables import TypedValue
from netlint.model.values import Unknown
from netlint.source.interpreter import containers, copying, formatting, operators
from netlint.source.interpreter.machine import Machine, Model, Modelled
from netlint.source.interpreter.objects import Function, Lazy
from netlint.source.interpreter.unknowns import Method, Opaque
from netlint.source.library import dynamic, methods

_REPEATED_GROUP = re.compile(r"\)[*+{]|\\\d|\(\?P=|\(\?[a-z]*x")
_REPEAT = re.compile(r"[*+{]")
_CHOICE = re.compile(r"[?|]")
_FLAGS = {"IGNORECASE": 2, "MULTILINE": 8, "DOTALL": 16}
_REGEX_WORK_PER_STEP = 2000
_MOST_REGEX_WORK = 200_000_000


def _loads(vm: Machine, text: Any, /) -> Any:
    vm.spend(len(text) // 4 if isinstance(text, (str, bytes)) else 0)
    return methods.pure(json.loads)(vm, text)


def _dumps(vm: Machine, value: Any, /, indent: Any = None, sort_keys: Any = False) -> Any:
    if indent not in (None, *range(9)):
        return NotImplemented
    try:
        return methods.pure(json.dumps)(vm, value, indent=indent, sort_keys=sort_keys)
    except Opaque as opaque:
        return opaque.unknown


class Match(Modelled):
    """The result of a regular expression."""

    def __init__(self, match: re.Match[str]) -> None:
        self.match = match

    def attribute(self, vm: Machine, name: str) -> Any:
        if name in ("group", "groups", "groupdict", "start", "end", "span", "__getitem__"):
            return Method(lambda vm, owner, *args: methods.pure(getattr(owner.match, name))(vm, *args), self)
        return Unknown(f"netlint does not model the attribute {name}")


class Pattern(Modelled):
    """A compiled regular expression."""

    def __init__(self, pattern: Any) -> None:
        self.pattern = pattern

    def attribute(self, vm: Machine, name: str) -> Any:
        model = FUNCTIONS.get(f"re.{name}") if name not in ("compile", "escape") else None
        return Method(model, self.pattern) if model else Unknown(f"netlint does not model the attribute {name}")


def _compile(vm: Machine, pattern: Any, text: Any, flags: Any = 0) -> re.Pattern[str]:
    """The pattern, if a bound on its backtracking over this text is affordable."""
    pattern, text = formatting.plain(vm, (pattern.pattern if isinstance(pattern, Pattern) else pattern, text))
    if (
        isinstance(pattern, str)
        and isinstance(text, str)
        and isinstance(flags, int)
        and not flags & ~sum(_FLAGS.values())
        and len(pattern) <= 200
        and not _REPEATED_GROUP.search(pattern)
    ):
        repeats = len(_REPEAT.findall(pattern))
        work = (len(text) + 1) ** (repeats + 1) * 2 ** len(_CHOICE.findall(pattern)) * len(pattern)
        if work <= _MOST_REGEX_WORK:
            vm.spend(100 + work // _REGEX_WORK_PER_STEP)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    return re.compile(pattern, flags)
            except (re.error, OverflowError):
                pass
    raise Opaque("it uses a regular expression that could be slow, or is invalid")


def _search(name: str, vm: Machine, pattern: Any, string: Any, *, flags: Any = 0) -> Any:
    found = getattr(_compile(vm, pattern, string, flags), name)(string)
    if name == "finditer":
        return vm.fresh(Lazy((Match(match), None) for match in found))
    return Match(found) if isinstance(found, re.Match) else methods.adopt(vm, found)


def _split(vm: Machine, pattern: Any, string: Any, maxsplit: Any = 0) -> Any:
    return methods.pure(_compile(vm, pattern, string).split)(vm, string, maxsplit)


def _substitute(vm: Machine, pattern: Any, repl: Any, string: Any, count: Any = 0) -> Any:
    def replacement(match: re.Match[str]) -> str:
        vm.allow_characters(len(repl) * (1 + repl.count("\\") * len(string)) if isinstance(repl, str) else 0)
        vm.spend(2)
        return match.expand(repl) if isinstance(repl, str) else formatting.to_text(vm, vm.call(repl, [Match(match)]))

    if not isinstance(count, int) or count.bit_length() > 31:
        return NotImplemented
    try:
        return _compile(vm, pattern, string).sub(replacement, string, count)
    except (re.error, IndexError):
        return NotImplemented


def _abstract(vm: Machine, funcobj: Any) -> Any:
    if isinstance(funcobj, Function):
        containers.put(vm, funcobj.attrs, "__isabstractmethod__", True)
    return funcobj


class Pickled(Unknown):
    """What `pickle.dumps` gives."""

    __slots__ = ("value",)
    value: Any


def _pickle(vm: Machine, obj: Any, protocol: Any = None) -> Any:
    formatting.plain(vm, obj)
    pickled = Pickled("it is a pickle")
    pickled.value = copying.copy(vm, obj, {})
    return pickled


def _unpickle(vm: Machine, data: Any, /) -> Any:
    return copying.copy(vm, data.value, {}) if isinstance(data, Pickled) else NotImplemented


def _counting(function: Any, vm: Machine, /, *numbers: Any) -> Any:
    vm.allow_bits(sum(number * number.bit_length() for number in numbers if isinstance(number, int)))
    return methods.pure(function)(vm, *numbers)


def _product(vm: Machine, items: Any, /, *, start: Any = 1) -> Any:
    for value in containers.values_of(vm, items):
        start = operators.binary(vm, "*", start, value, vm.site.span)
    return start


def _rounding(name: str, vm: Machine, number: Any, /) -> Any:
    if isinstance(number, TypedValue):
        return number.special(f"__{name}__")
    return methods.pure(getattr(math, name))(vm, number)


_MATH = (
    *("sqrt", "exp", "log", "log2", "log10", "log1p", "expm1", "sin", "cos", "tan", "tanh"),
    *("trunc", "fabs", "fmod", "fsum", "pow", "gcd", "lcm", "isqrt", "copysign", "hypot", "erf"),
    *("atan", "atan2", "asin", "acos", "sinh", "cosh", "radians", "degrees", "isnan", "isinf", "isfinite", "isclose"),
)
FUNCTIONS: dict[str, Model] = {
    **{f"re.{name}": partial(_search, name) for name in ("match", "search", "fullmatch", "findall", "finditer")},
    "re.split": _split,
    **dict.fromkeys(("typing.final", "typing.overload"), lambda vm, function, /: function),
    **{f"math.{name}": methods.pure(getattr(math, name)) for name in _MATH},
    **{f"math.{name}": partial(_rounding, name) for name in ("ceil", "floor")},
    "math.prod": _product,
    **{f"math.{name}": partial(_counting, getattr(math, name)) for name in ("factorial", "comb", "perm")},
    **{f"statistics.{name}": methods.pure(getattr(statistics, name)) for name in ("mean", "fmean", "median")},
    "abc.abstractmethod": _abstract,
    "pickle.dumps": _pickle,
    "pickle.loads": _unpickle,
    "re.sub": _substitute,
    "re.compile": lambda vm, pattern: Pattern(pattern),
    "re.escape": methods.pure(re.escape),
    "copy.copy": lambda vm, x: copying.copy(vm, x),
    "copy.deepcopy": lambda vm, x, memo=None: NotImplemented if memo else copying.copy(vm, x, {}),
    "json.loads": _loads,
    "json.dumps": _dumps,
    "ast.literal_eval": dynamic.literal_eval,
    "textwrap.dedent": methods.pure(textwrap.dedent),
    "typing.cast": lambda vm, typ, val: val,
}
VALUES: dict[str, Any] = {
    **{f"math.{name}": getattr(math, name) for name in ("pi", "e", "inf", "nan")},
    **{f"string.{name}": getattr(string, name) for name in string.__all__ if name.islower() and name != "capwords"},
    **{f"re.{name}": value for name, value in (_FLAGS | {"I": 2, "M": 8, "S": 16}).items()},
    "typing.TYPE_CHECKING": False,
}
