"""`copy`, `json`, `math`, `re`, `string`, `types` and `typing`."""

from __future__ import annotations

import json
import math
import re
import string
import textwrap
import warnings
from functools import partial
from typing import Any

from netlint.model.values import Unknown
from netlint.source.interpreter import containers, copying, formatting, operators
from netlint.source.interpreter.machine import Machine, Model, Modelled, reads_keywords
from netlint.source.interpreter.objects import Class, Instance
from netlint.source.interpreter.unknowns import Method, Opaque
from netlint.source.library import dynamic, methods

_REPEATED_GROUP = re.compile(r"\)[*+{]|\\\d|\(\?P=|\(\?[a-z]*x")
_REPEAT = re.compile(r"[*+{]")
_CHOICE = re.compile(r"[?|]")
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
        model = FUNCTIONS.get(f"re.{name}")
        return Method(model, self.pattern) if model else Unknown(f"netlint does not model the attribute {name}")


def _compile(vm: Machine, pattern: Any, text: Any) -> re.Pattern[str]:
    """The pattern, if a bound on its backtracking over this text is affordable."""
    pattern, text = formatting.plain(vm, (pattern.pattern if isinstance(pattern, Pattern) else pattern, text))
    if (
        isinstance(pattern, str)
        and isinstance(text, str)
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
                    return re.compile(pattern)
            except (re.error, OverflowError):
                pass
    raise Opaque("it uses a regular expression that could be slow, or is invalid")


def _search(name: str, vm: Machine, pattern: Any, string: Any) -> Any:
    found = getattr(_compile(vm, pattern, string), name)(string)
    return Match(found) if isinstance(found, re.Match) else methods.adopt(vm, found)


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


@reads_keywords
def _simple_namespace(vm: Machine) -> Instance:
    result = Instance(vm.singleton("types.SimpleNamespace", lambda: Class(vm, "SimpleNamespace", vm.new_dict())))
    containers.update(vm, result.attrs, vm.kwargs)
    return result


def _product(vm: Machine, items: Any, /, *, start: Any = 1) -> Any:
    for value in containers.values_of(vm, items):
        start = operators.binary(vm, "*", start, value, vm.site.span)
    return start


def _factorial(vm: Machine, number: Any, /) -> Any:
    if isinstance(number, int):
        vm.allow_bits(number * number.bit_length())
    return methods.pure(math.factorial)(vm, number)


_MATH = (
    *("sqrt", "exp", "log", "log2", "log10", "log1p", "expm1", "sin", "cos", "tan", "tanh"),
    *("ceil", "floor", "trunc", "fabs", "fmod", "fsum", "pow", "gcd", "isqrt", "copysign", "hypot", "erf"),
    *("atan", "atan2", "asin", "acos", "sinh", "cosh", "radians", "degrees", "isnan", "isinf", "isfinite", "isclose"),
)
FUNCTIONS: dict[str, Model] = {
    **{f"re.{name}": partial(_search, name) for name in ("match", "search", "fullmatch", "findall", "split")},
    **dict.fromkeys(("abc.abstractmethod", "typing.final", "typing.overload"), lambda vm, function: function),
    **{f"math.{name}": methods.pure(getattr(math, name)) for name in _MATH},
    "math.prod": _product,
    "math.factorial": _factorial,
    "re.sub": _substitute,
    "re.compile": lambda vm, pattern: Pattern(pattern),
    "re.escape": methods.pure(re.escape),
    "copy.copy": lambda vm, value: copying.copy(vm, value),
    "copy.deepcopy": lambda vm, value, memo=None: copying.copy(vm, value, {}),
    "json.loads": _loads,
    "json.dumps": _dumps,
    "ast.literal_eval": dynamic.literal_eval,
    "textwrap.dedent": methods.pure(textwrap.dedent),
    "types.SimpleNamespace": _simple_namespace,
    "typing.cast": lambda vm, cls, value: value,
}
VALUES: dict[str, Any] = {
    **{f"math.{name}": getattr(math, name) for name in ("pi", "e", "inf", "nan")},
    **{f"string.{name}": getattr(string, name) for name in string.__all__ if name.islower() and name != "capwords"},
    "typing.TYPE_CHECKING": False,
}
