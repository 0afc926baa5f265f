"""`str`, `repr`, `%`, `format` and f-strings. Python's own formatting sees only plain copies of bounded size."""

from __future__ import annotations

import codecs
import re
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from netlint.model.callables import TypedValue
from netlint.model.values import NumpyInt, Unknown
from netlint.source.interpreter import containers, copying, members
from netlint.source.interpreter.machine import Machine, Modelled, Native
from netlint.source.interpreter.objects import Class, Instance, NumpyFloat, Record, SpecialDict, type_name
from netlint.source.interpreter.unknowns import ABSENT, PLAIN_VALUES, SCALARS, Opaque, bare, or_unknown

_REPR = "r"
_SHORT = 100
_SMALL = 1 << 63
_PERCENT_FIELD = re.compile(r"%(?:\([^)]*\))?([-+ #.*\d]*)")
_WIDE_FIELD = re.compile(r"%[-+ #.\d]*\d{3}")
_ESCAPE = re.compile(r"\\(?:N\{[^}]*\}|[\x00-\x7f][0-9a-fA-F]*)", re.DOTALL)


def plain(vm: Machine, value: Any, depth: int = 0, *, to_show: bool = False) -> Any:
    """A copy made only of Python's own data types. Raises `Opaque` if there is none.

    With `to_show`, an object within is stood for by something that has its text.
    """
    if type(value) is float or (type(value) is int and -_SMALL < value < _SMALL):
        return value
    if to_show and depth and isinstance(value, (Instance, Record, SpecialDict, Modelled, NumpyInt, NumpyFloat)):
        return _Text(vm, value)
    if isinstance(value, Native):
        return value.real
    if isinstance(value, (str, bytes)):
        vm.allow_characters(len(value))
    elif isinstance(value, int):
        vm.allow_bits(value.bit_length())
    if isinstance(value, (*SCALARS, range)):
        return value
    vm.allow_depth(depth)
    if why := value if isinstance(value, Unknown) else containers.unsure_of(vm, value):
        raise Opaque(bare(why))
    if isinstance(value, (dict, list, tuple, set, frozenset)):
        vm.spend(len(value))
    inner = partial(plain, vm, depth=depth + 1, to_show=to_show)
    if isinstance(value, dict):
        return {inner(key): inner(item) for key, item in value.items()}
    for cls in (list, tuple, set, frozenset):
        if isinstance(value, cls):
            return cls(map(inner, value))
    raise Opaque(f"it needs the text or value of a {type_name(value)} object")


def to_text(vm: Machine, value: Any, conversion: str = "s") -> str:
    """`str(value)`; for the conversions "r" and "a", `repr` and `ascii`."""
    if isinstance(value, (Instance, Record, Modelled, Class)):
        for name in ("__str__", "__repr__") if conversion == "s" else ("__repr__",):
            if (text := members.call_special(vm, value, name)) is not ABSENT:
                return str(plain(vm, text))
    if isinstance(value, Instance) and value.cls.is_exception:
        args = value.attrs.get("args")
        if isinstance(args, tuple) and conversion == "s" and len(args) < 2:
            return to_text(vm, args[0], "r" if value.cls.name == "KeyError" else "s") if args else ""
    if isinstance(value, Record):
        parts = zip(value.cls.fields or (), value, strict=False)
        return f"{value.cls.name}({', '.join(f'{name}={to_text(vm, item, _REPR)}' for name, item in parts)})"
    if (isinstance(value, SpecialDict) and value.class_path) or (
        isinstance(value, (NumpyInt, NumpyFloat)) and conversion != "s"
    ):
        raise Opaque("its text depends on the version of Python or NumPy")
    result = vm.native({"s": str, "r": repr, "a": ascii}[conversion], plain(vm, value, to_show=True))
    vm.allow_characters(len(result))
    return str(result)


def remembered_text(vm: Machine, value: Any, conversion: str) -> Any:
    """`to_text`, or an unknown. `eval` of a container's text gives back its spans, and what is known of it."""
    text = or_unknown(to_text, vm, value, conversion)
    if isinstance(value, (dict, list)) and not vm.config.limits_hit:
        text = Unknown(text.cause, text.span) if isinstance(text, Unknown) else text
        vm.reprs = {id(text): (text, _unshared(vm, value))}
    return text


def _unshared(vm: Machine, value: Any, depth: int = 0) -> Any:
    """A deep copy in which, as in text, no container occurs twice."""
    if not isinstance(value, (dict, list)):
        return value
    vm.allow_depth(depth)
    result = copying.copy(vm, value)
    for key in result if isinstance(result, dict) else range(len(result)):
        result[key] = _unshared(vm, result[key], depth + 1)
    return result


def concatenate(vm: Machine, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    for part in parts:
        if isinstance(part, Unknown):
            return bare(part)
    vm.allow_characters(sum(map(len, parts)))
    return parts[0][:0].join(parts) if parts else ""


def _allow_widths(vm: Machine, spec: str) -> None:
    vm.allow_characters(sum(int(digits[:12]) for digits in re.findall(r"[^\D0]\d*", spec)))


def format_value(vm: Machine, value: Any, spec: Any, conversion: str | None = None) -> Any:
    """One field of an f-string or of `str.format`."""
    if isinstance(spec, Unknown):
        return bare(spec)
    if not spec and not isinstance(value, (Instance, Record)):
        return remembered_text(vm, value, conversion or "s")
    is_object = isinstance(value, Instance) and not isinstance(value, SCALARS)
    try:
        if not conversion and (text := members.call_special(vm, value, "__format__", spec)) is not ABSENT:
            return str(plain(vm, text))
        value = to_text(vm, value, conversion or "s") if conversion or not spec or is_object else plain(vm, value)
        _allow_widths(vm, spec)
        return vm.native(format, value, spec)
    except Opaque as opaque:
        return opaque.unknown


class _Text:
    """Stands for an object in `%` formatting."""

    def __init__(self, vm: Machine, value: Any) -> None:
        self.vm, self.value = vm, value

    def __str__(self) -> str:
        return to_text(self.vm, self.value)

    def __repr__(self) -> str:
        return to_text(self.vm, self.value, "r")

    def __index__(self) -> int:
        if isinstance(self.value, int):
            return int(self.value)
        raise Opaque("it formats an object as a number")


class _Fields(_Text, Mapping[str, Any]):
    """Stands for the dict in `"%(name)s" % dict`."""

    def __getitem__(self, key: str) -> Any:
        return _operand(self.vm, containers.get_item(self.vm, self.value, key))

    def __iter__(self) -> Iterator[str]:
        yield from self.value

    def __len__(self) -> int:
        return len(self.value)


def _operand(vm: Machine, value: Any) -> Any:
    return (
        _Text(vm, value)
        if type(value) not in PLAIN_VALUES and isinstance(value, (Instance, Record, SpecialDict, Modelled))
        else plain(vm, value, to_show=True)
    )


def percent(vm: Machine, template: str, value: Any) -> Any:
    is_short = (type(value) is int and -_SMALL < value < _SMALL) or (type(value) is str and len(value) < _SHORT)
    if is_short and len(template) < _SHORT and not _WIDE_FIELD.search(template):
        vm.steps -= 1
        return vm.native(template.__mod__, value)
    may_vary = isinstance(value, TypedValue) and not _WIDE_FIELD.search(template)
    if may_vary and (text := value.special("__formatted__", template)) is not NotImplemented:
        return text
    if template in ("%r", "%s"):
        only = value[0] if isinstance(value, tuple) and len(value) == 1 else value
        if not isinstance(only, tuple):
            return remembered_text(vm, only, template[1])
    vm.allow_characters(len(template) + 8 * template.count("%"))
    operands = tuple(_operand(vm, item) for item in value) if isinstance(value, tuple) else None
    if widths := " ".join(filter(None, _PERCENT_FIELD.findall(template))):
        starred = [abs(item) for item in operands or () if isinstance(item, int)] if "*" in widths else []
        _allow_widths(vm, widths)
        vm.allow_characters(sum(starred))
    if operands is None:
        operands = _Fields(vm, value) if isinstance(value, dict) else _operand(vm, value)  # type: ignore[assignment]
    return vm.native(template.__mod__, operands)


def f_string_text(text: str, is_raw: bool) -> str:
    text = text.replace("{{", "{").replace("}}", "}")
    if is_raw or "\\" not in text:
        return text
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return _ESCAPE.sub(lambda match: codecs.decode(match[0].encode(), "unicode_escape", "replace"), text)
