"""Methods of strings, numbers, dicts, lists, tuples and sets."""

from __future__ import annotations

import re
import string
from functools import cmp_to_key, partial
from typing import Any

from netlint.model.values import Unknown, key_span, value_span
from netlint.source.interpreter import attributes, classes, containers, copying, formatting, operators
from netlint.source.interpreter.flow import Item, new_tuple
from netlint.source.interpreter.journal import CONTENT
from netlint.source.interpreter.machine import Machine, Model, if_it_fits, reads_keywords
from netlint.source.interpreter.merging import Merger
from netlint.source.interpreter.objects import Lazy, Record, SpecialDict, View
from netlint.source.interpreter.unknowns import ABSENT, Alias, Method, Opaque, bare, present

_TEXT_METHODS = frozenset(
    (
        *("capitalize", "casefold", "lower", "upper", "swapcase", "title", "encode", "decode", "hex"),
        *("count", "find", "rfind", "index", "rindex", "startswith", "endswith", "removeprefix", "removesuffix"),
        *("strip", "lstrip", "rstrip", "split", "rsplit", "splitlines", "partition", "rpartition"),
        *("center", "ljust", "rjust", "zfill", "replace", "translate"),
        *("isalnum", "isalpha", "isascii", "isdecimal", "isdigit", "isidentifier", "islower", "isnumeric", "isspace"),
        *("istitle", "isupper"),
    )
)
_FIELD_PART = re.compile(r"\.([^.[]+)|\[([^]]+)\]")
_CHARACTER_SETS = ("utf8", "utf-8", "utf_8", "ascii", "latin1", "latin-1")


def member(vm: Machine, owner: Any, name: str) -> Any:
    if isinstance(owner, (range, slice)) and name in ("start", "stop", "step"):
        return getattr(owner, name)
    if isinstance(owner, Record) and name == "_fields":
        return new_tuple(owner.cls.fields or ())
    if isinstance(owner, SpecialDict) and name == "default_factory":
        return owner.factory
    if (
        isinstance(owner, (int, float))
        and name in ("real", "imag", "numerator", "denominator")
        and hasattr(owner, name)
    ):
        return getattr(owner, name)
    for cls, methods in _METHODS:
        if isinstance(owner, cls) and name in methods and (cls is not _TEXT or hasattr(owner, name)):
            return Method(methods[name], owner)
    return ABSENT


def names_for(cls: type) -> list[str]:
    """The methods that are modelled for a built-in type."""
    return [name for kind, methods in _METHODS if issubclass(cls, kind) for name in methods if hasattr(cls, name)]


def adopt(vm: Machine, value: Any, depth: int = 0) -> Any:
    """A native result, as the evaluator's kind of value."""
    vm.allow_depth(depth)
    if isinstance(value, dict):
        result = vm.new_dict(vm.site.span)
        for key, item in value.items():
            containers.put(vm, result, key, adopt(vm, item, depth + 1), vm.site.span)
        return result
    if isinstance(value, (list, tuple)):
        items = [adopt(vm, item, depth + 1) for item in value]
        return vm.new_list(items) if isinstance(value, list) else new_tuple(items, span=vm.site.span)
    return formatting.plain(vm, value)


def pure(function: Any) -> Model:
    """The model of a function whose work is bounded by the size of its plain arguments."""

    def model(vm: Machine, /, *args: Any, **kwargs: Any) -> Any:
        return adopt(vm, vm.native(function, *formatting.plain(vm, args), **formatting.plain(vm, kwargs)))

    return model


def _text_method(name: str, vm: Machine, text: Any, /, *args: Any, **kwargs: Any) -> Any:
    args = formatting.plain(vm, args)
    if name in ("encode", "decode") and str((*args, kwargs.get("encoding", "utf8"))[0]).lower() not in _CHARACTER_SETS:
        raise Opaque("it uses a codec that netlint does not model")
    if args and isinstance(args[0], (str, bytes)):
        vm.spend(len(text) * min(len(args[0]), len(text)) // 100_000)
    if name in ("center", "ljust", "rjust", "zfill") and args and isinstance(args[0], int):
        vm.allow_characters(args[0])
    if name == "replace" and len(args) > 1 and type(args[0]) is type(args[1]) is type(text):
        vm.allow_characters(text.count(args[0]) * len(args[1]))
    if name == "translate":
        vm.allow_characters(len(text) * len(repr(args)))
    return pure(getattr(str if isinstance(text, str) else bytes, name))(vm, text, *args, **kwargs)


def _join(vm: Machine, separator: Any, parts: Any) -> Any:
    try:
        texts = formatting.plain(vm, containers.values_of(vm, parts))
    except Opaque as opaque:
        return bare(opaque.unknown)
    vm.allow_characters(len(separator) * len(texts) + sum(len(t) for t in texts if isinstance(t, (str, bytes))))
    return vm.native(separator.join, texts)


def _format(vm: Machine, template: str, args: Any, kwargs: Any) -> Any:
    """`template.format(...)`. Attributes named in a field are looked up as the config's code would."""
    position = 0

    def expand(text: str, depth: int) -> Any:
        nonlocal position
        parts = []
        vm.allow_characters(len(text))
        for literal, field, spec, conversion in vm.native(lambda: list(string.Formatter().parse(text))):
            parts.append(literal)
            vm.spend(2)
            if field is None:
                continue
            if conversion not in (None, "r", "s", "a") or depth > 1:
                raise vm.fail("ValueError", "bad format string")
            first = re.split(r"[.[]", field, maxsplit=1)[0]
            index = int(first[:9]) if first.isdecimal() else None if first else position
            position += not first
            if index is not None and index >= len(args):
                raise vm.fail("IndexError", f"Replacement index {index} out of range for positional args tuple")
            value = containers.get_item(vm, kwargs, first) if index is None else args[index]
            for name, key in _FIELD_PART.findall(field[len(first) :]):
                key = int(key[:9]) if key.isdecimal() else key
                value = attributes.get_attr(vm, value, name) if name else containers.get_item(vm, value, key)
            parts.append(formatting.format_value(vm, value, spec and expand(spec, depth + 1), conversion))
        return formatting.concatenate(vm, [part for part in parts if part != ""])

    return expand(template, 0)


def _get(vm: Machine, mapping: dict[Any, Any], key: Any, default: Any = None, /) -> Any:
    value = containers.look_up(vm, mapping, key)
    if value is ABSENT:
        vm.read_unset_variable |= default is None and getattr(mapping, "class_path", None) == "os.environ"
        return default
    if isinstance(value, Unknown) and value.maybe_absent:
        return Alias(value, [value, default])
    vm.found_at = value_span(mapping, key)
    return value


def _pop_key(vm: Machine, mapping: dict[Any, Any], key: Any, default: Any = ABSENT, /) -> Any:
    if default is ABSENT and containers.look_up(vm, mapping, key) is ABSENT:
        raise containers.key_error(vm, mapping, key)
    value = _get(vm, mapping, key, default)
    containers.remove(vm, mapping, key)
    return value


def _pop_item(vm: Machine, mapping: dict[Any, Any], last: Any = True) -> Any:
    if why := containers.unsure_of(vm, mapping):
        vm.doubt(mapping, why)
        return containers.collection_of(vm, vm.contents(mapping), why)
    if not mapping:
        raise vm.fail("KeyError", "popitem(): dictionary is empty")
    key = next(reversed(mapping) if formatting.plain(vm, last) else iter(mapping))
    spans = key_span(mapping, key), value_span(mapping, key)
    return new_tuple((key, _pop_key(vm, mapping, key)), spans)


def _set_default(vm: Machine, mapping: dict[Any, Any], key: Any, default: Any = None, /) -> Any:
    value = containers.look_up(vm, mapping, key)
    if value is ABSENT or (isinstance(value, Unknown) and value.maybe_absent):
        value = default if value is ABSENT else Merger(vm, value).join(present(value), default)
        containers.store(vm, mapping, key, value, vm.site.span_of(1), vm.site.span_of(0))
    return value


@reads_keywords
def update(vm: Machine, mapping: dict[Any, Any], other: Any = ABSENT, /) -> None:
    kwargs, span = vm.kwargs, vm.site.span
    if other is not ABSENT:
        containers.update(vm, mapping, other, span)
    containers.update(vm, mapping, kwargs, span)


def _clear_dict(vm: Machine, mapping: dict[Any, Any]) -> None:
    vm.spend(len(mapping))
    for key in list(mapping):
        containers.remove(vm, mapping, key)


def _move_to_end(vm: Machine, mapping: dict[Any, Any], key: Any) -> None:
    if vm.holds:  # the journal does not keep the order of keys
        vm.doubt(mapping, Unknown("its order depends on an undecidable branch"))
    at, span = key_span(mapping, containers.check_key(vm, key)), value_span(mapping, key)
    containers.put(vm, mapping, key, _pop_key(vm, mapping, key), span, at)


def _changes(change: Model) -> Model:
    """The model of a method that changes its receiver: if it cannot be followed, the receiver is in doubt."""

    def model(vm: Machine, container: Any, /, *args: Any, **kwargs: Any) -> Any:
        try:
            return if_it_fits(change, vm, container, *args, **kwargs)
        except Opaque as opaque:
            vm.doubt(container, Alias(opaque.unknown, args))
            return containers.any_item(vm, container, opaque.unknown)

    return model


def _append(vm: Machine, sequence: list[Any], value: Any, /) -> None:
    containers.splice(vm, sequence, slice(len(sequence), None), [(value, vm.site.span_of(0))])


def _insert(vm: Machine, sequence: list[Any], index: Any, value: Any, /) -> None:
    containers.splice(
        vm, sequence, containers.check_index(vm, sequence, slice(index, index)), [(value, vm.site.span_of(1))]
    )


def _pop_index(vm: Machine, sequence: list[Any], index: Any = -1, /) -> Any:
    value = vm.native(sequence.__getitem__, containers.check_index(vm, sequence, index))
    vm.found_at = value_span(sequence, index)
    containers.set_item(vm, sequence, index, ABSENT, None)
    return value


def _equalities(vm: Machine, sequence: Any, wanted: Any) -> Any:
    for item, _ in containers.iterate(vm, sequence):
        verdict = operators.equal(vm, item, wanted)
        if isinstance(verdict, Unknown):
            raise Opaque(verdict)
        yield verdict


def _index(vm: Machine, sequence: Any, wanted: Any, /) -> int:
    for index, is_equal in enumerate(_equalities(vm, sequence, wanted)):
        if is_equal:
            return index
    raise vm.fail("ValueError", f"{repr(wanted)[:200] if isinstance(wanted, str) else 'the value'} is not in the list")


def in_order(vm: Machine, items: list[Item], key: Any, reverse: Any) -> list[Item]:
    """The items, sorted. Raises `Opaque`, with a stand-in for a list of them, if their order is unknown."""

    def is_less(left: Any, right: Any) -> bool:
        verdict = operators.truth(vm, operators.compare(vm, "<", left, right))
        if isinstance(verdict, Unknown):
            raise Opaque(containers.collection_of(vm, [value for value, _ in items], verdict))
        vm.spend(2)
        return verdict

    keys: list[Any] = [value if key is None else vm.call(key, [value]) for value, _ in items]
    if all(type(k) in (int, float) for k in keys) or all(type(k) is str and len(k) < 1000 for k in keys):
        vm.spend(len(keys))
    else:
        keys = list(map(cmp_to_key(lambda left, right: -is_less(left, right)), keys))
    order = sorted(range(len(items)), key=keys.__getitem__, reverse=bool(formatting.plain(vm, reverse)))
    return [items[index] for index in order]


def _sort(vm: Machine, sequence: list[Any], /, *, key: Any = None, reverse: Any = False) -> None:
    containers.splice(vm, sequence, slice(None), in_order(vm, containers.collect(vm, sequence), key, reverse))


def _set_method(name: str, vm: Machine, owner: Any, /, *others: Any) -> Any:
    takes_item = name in ("add", "remove", "discard")
    if takes_item and len(others) == 1 and isinstance(owner, set):
        vm.journal.note(owner, CONTENT)
        name = "discard" if name == "remove" and containers.unsure_of(vm, owner) else name
        return vm.native(getattr(owner, name), containers.check_key(vm, others[0]))
    sets = [containers.new_set(vm, containers.values_of(vm, other)) for other in (owner, *others)]
    if why := next(filter(None, (containers.unsure_of(vm, members) for members in sets)), None):
        raise Opaque(bare(why))
    result = vm.native(getattr(sets[0], name), *sets[1:])
    if result is None:
        vm.journal.write(owner, CONTENT, (sets[0], ()))
    return vm.fresh(result) if isinstance(result, set) else result


@reads_keywords
def _replace_fields(vm: Machine, record: Record) -> Record:
    values = _as_dict(vm, record)
    containers.update(vm, values, vm.kwargs)
    return classes.new_record(record.cls, classes.field_values(vm, record.cls, [], values, vm.site))


def _as_dict(vm: Machine, record: Record) -> Any:
    result = vm.new_dict(record.span)
    for name, (value, span) in zip(record.cls.fields or (), containers.collect(vm, record), strict=False):
        containers.put(vm, result, name, value, span)
    return result


_TEXT = (str, bytes)
_SET_QUERIES = ("union", "intersection", "difference", "symmetric_difference", "issubset", "issuperset", "isdisjoint")
_SET_CHANGES = ("add", "remove", "discard", "clear", "update", "difference_update", "intersection_update")
_METHODS: list[tuple[Any, dict[str, Model]]] = [
    (
        dict,
        {
            **{part: partial(lambda part, vm, owner: View(part, owner), part) for part in ("keys", "values", "items")},
            "get": _get,
            "pop": _pop_key,
            "popitem": _pop_item,
            "setdefault": _set_default,
            "update": update,
            "clear": _clear_dict,
            "__init__": update,
        },
    ),
    (
        _TEXT,
        {
            **{name: partial(_text_method, name) for name in _TEXT_METHODS},
            "join": _join,
            "format": reads_keywords(lambda vm, text, *args: _format(vm, text, args, vm.kwargs)),
            "format_map": lambda vm, text, mapping: _format(vm, text, (), mapping),
        },
    ),
    (
        list,
        {
            "append": _append,
            "extend": lambda vm, owner, more: containers.extend(vm, owner, more),
            "insert": _changes(_insert),
            "pop": _changes(_pop_index),
            "remove": _changes(lambda vm, owner, x: containers.set_item(vm, owner, _index(vm, owner, x), ABSENT, None)),
            "clear": lambda vm, owner: containers.splice(vm, owner, slice(None), []),
            "reverse": _changes(lambda vm, x: containers.splice(vm, x, slice(None), containers.collect(vm, x)[::-1])),
            "sort": _changes(_sort),
            "__init__": lambda vm, owner, items=(), /: containers.extend(vm, owner, items),
        },
    ),
    (
        (dict, list),
        {
            "copy": copying.plain_copy,
            "__setitem__": lambda vm, owner, key, value, /: containers.set_own_item(
                vm, owner, key, value, vm.site.span
            ),
            "__delitem__": lambda vm, owner, key, /: containers.set_own_item(vm, owner, key, ABSENT, None),
        },
    ),
    (
        (dict, list, tuple),
        {
            "__getitem__": containers.get_own_item,
            "__contains__": operators.holds_item,
            "__iter__": lambda vm, owner: vm.fresh(Lazy(containers.iterate_own(vm, owner))),
            "__len__": lambda vm, owner: bare(why) if (why := containers.unsure_of(vm, owner)) else len(owner),
        },
    ),
    ((list, tuple, range), {"index": _index, "count": lambda vm, owner, x: sum(_equalities(vm, owner, x))}),
    ((set, frozenset), {name: partial(_set_method, name) for name in (*_SET_QUERIES, "copy")}),
    (set, {name: _changes(partial(_set_method, name)) for name in _SET_CHANGES}),
    (SpecialDict, {"move_to_end": _move_to_end}),
    (Record, {"_replace": _replace_fields, "_asdict": _as_dict}),
    (int, {"bit_length": pure(int.bit_length), "bit_count": pure(int.bit_count)}),
    (float, {"is_integer": pure(float.is_integer), "as_integer_ratio": pure(float.as_integer_ratio)}),
]
