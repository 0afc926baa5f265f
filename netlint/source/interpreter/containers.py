"""Reading, changing and iterating containers, with their spans and doubts."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from itertools import count
from typing import Any, cast

from netlint.model.callables import ConfigError, HostObject, TypedValue
from netlint.model.findings import did_you_mean
from netlint.model.spans import Span
from netlint.model.values import TracedDict, TracedList, Unknown, key_span, span_of, value_span
from netlint.source.interpreter import members
from netlint.source.interpreter.flow import Guard, Item, new_tuple
from netlint.source.interpreter.journal import CONTENT
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.merging import Merger
from netlint.source.interpreter.objects import (
    Array,
    Class,
    Descriptor,
    Function,
    Instance,
    Lazy,
    Namespace,
    Record,
    SpecialDict,
    View,
    type_name,
)
from netlint.source.interpreter.unknowns import (
    ABSENT,
    PLAIN_VALUES,
    SCALARS,
    Alias,
    Digest,
    Opaque,
    Raised,
    bare,
    from_host,
    present,
)

_NEVER_CONTAINERS = (int, float, complex, type(None), Function)


def check_key(vm: Machine, key: Any, depth: int = 0) -> Any:
    """The key, if it is known and hashable."""
    if type(key) is str:
        return key
    if isinstance(key, Unknown):
        raise Opaque(bare(key))
    if isinstance(key, (list, dict, set)):
        if members.defines(key, "__hash__"):
            raise Opaque(f"it uses a {type_name(key)} object as a key")
        raise vm.fail("TypeError", f"unhashable type: '{type_name(key)}'")
    if isinstance(key, tuple):
        for item in key:
            vm.allow_depth(depth)
            check_key(vm, item, depth + 1)
    elif isinstance(key, int) and key.bit_length() > 60:
        vm.spend(300)  # Such keys can be chosen so that all collide.
    elif isinstance(key, slice):
        raise Opaque("it uses a slice as a key")
    elif isinstance(key, TypedValue) and not key.has_identity:
        raise Opaque("it uses a size that varies as a key")
    elif isinstance(key, Instance) and key.twin is None and members.find(key.cls, "__hash__") is not ABSENT:
        _find_twin(vm, key)
    return key


def _find_twin(vm: Machine, key: Instance) -> None:
    """Lets the host's dicts treat objects that are equal in the config as one key."""
    if members.find(key.cls, "__hash__") is None:
        raise vm.fail("TypeError", f"unhashable type: '{key.cls.name}'")
    if members.find(key.cls, "__eq__") is ABSENT or isinstance(key, (int, float, str)):
        return
    digest = members.call_special(vm, key, "__hash__")
    if not isinstance(digest, (Digest, int)):
        raise Opaque(f"it uses a {key.cls.name} object as a key")
    earlier = vm.singleton("keys", dict[Any, Any]).setdefault(digest.of if isinstance(digest, Digest) else digest, [])
    for other in earlier:
        verdict = members.call_special(vm, other, "__eq__", key)
        if verdict is True:
            key.twin = other.twin
            return
        if verdict is not False and getattr(verdict, "path", None) != "builtins.NotImplemented":
            raise Opaque(f"it uses a {key.cls.name} object as a key")
    key.twin = object()
    earlier.append(key)


def spans_of(sequence: Any) -> list[Span | None]:
    spans = list(getattr(sequence, "item_spans", ()))
    return spans if len(spans) == len(sequence) else [None] * len(sequence)


def unsure_of(vm: Machine, container: Any) -> Unknown | None:
    """Why it is unknown which items or keys a container has, if it is."""
    if doubt := vm.doubt_of(container) or (isinstance(container, Namespace) and container.open_ended):
        return doubt
    if isinstance(container, (dict, set, frozenset)):
        vm.spend(len(container) // 16)
        if isinstance(container, dict):
            return next((v for v in container.values() if isinstance(v, Unknown) and v.maybe_absent), None)
        return next((item for item in container if isinstance(item, Unknown)), None)
    return None


def any_item(vm: Machine, container: Any, why: Unknown) -> Alias:
    """An unknown one of the container's items."""
    return Alias(why, vm.contents(container))


def collection_of(vm: Machine, items: Iterable[Any], why: Unknown) -> Alias:
    """An unknown new container, which may hold these items, alone or in pairs."""
    held = Alias(why, items).targets
    return Alias(why, [(*held, held)] if held else [])


def look_up(vm: Machine, mapping: dict[Any, Any], key: Any) -> Any:
    """The key's value, `ABSENT`, or an unknown that may be absent."""
    try:
        value = mapping.get(check_key(vm, key), ABSENT)
    except Opaque as opaque:
        return Alias(opaque.unknown, vm.contents(mapping), maybe_absent=True)
    if doubt := vm.doubt_of(mapping):
        return Alias(doubt, [value, doubt], maybe_absent=True)
    if value is ABSENT and isinstance(mapping, Namespace) and mapping.open_ended:
        return Alias(mapping.open_ended, maybe_absent=True)
    return value


def put(
    vm: Machine, mapping: dict[Any, Any], key: Any, value: Any, span: Span | None = None, at: Span | None = None
) -> None:
    """Set a checked key. `span` is the value's place and `at` the key's."""
    if vm.holds:
        vm.journal.note(mapping, key)
    mapping[key] = value
    if isinstance(mapping, TracedDict) and span is not None:
        mapping.value_spans[key] = span
        mapping.key_spans[key] = at or span


def store(
    vm: Machine, mapping: dict[Any, Any], key: Any, value: Any, span: Span | None = None, at: Span | None = None
) -> None:
    """Set any key."""
    try:
        put(vm, mapping, check_key(vm, key), value, span, at)
    except Opaque as opaque:
        vm.doubt(mapping, Alias(opaque.unknown, [value]))


def remove(vm: Machine, mapping: dict[Any, Any], key: Any) -> None:
    try:
        vm.journal.note(mapping, check_key(vm, key))
    except Opaque as opaque:
        return vm.doubt(mapping, opaque.unknown)
    mapping.pop(key, None)
    if isinstance(mapping, TracedDict):
        mapping.key_spans.pop(key, None)
        mapping.value_spans.pop(key, None)
    return None


def update(vm: Machine, mapping: dict[Any, Any], other: Any, span: Span | None = None) -> None:
    """`mapping.update(other)`."""
    if not isinstance(other, dict) or members.defines(other, "__iter__"):
        try:
            if isinstance(other, HostObject):
                raise Opaque("it takes keys from an object that is no dict")
            if (keys := members.call_special(vm, other, "keys")) is not ABSENT:
                for key, at in iterate(vm, keys):
                    store(vm, mapping, key, get_item(vm, other, key), span, at)
                return
            for pair, place in iterate(vm, other):
                if len(items := collect(vm, pair)) != 2:
                    raise vm.fail("ValueError", f"dictionary update element has length {len(items)}; 2 is required")
                store(vm, mapping, items[0][0], items[1][0], items[1][1] or place or span, items[0][1])
        except Opaque as opaque:
            vm.doubt(mapping, any_item(vm, other, opaque.unknown))
        return
    vm.spend(len(other))
    if doubt := vm.doubt_of(other) or (isinstance(other, Namespace) and other.open_ended):
        vm.doubt(mapping, Alias(doubt, [doubt]))
    for key, value in list(other.items()):
        if doubt and isinstance(mapping, Namespace):
            value = Alias(doubt, [value], maybe_absent=True)
        if isinstance(value, Unknown) and value.maybe_absent and key in mapping:
            value = Merger(vm, value).join(mapping[key], present(value))
        put(vm, mapping, key, value, value_span(other, key) or span, key_span(other, key))


def splice(vm: Machine, sequence: list[Any], where: slice, items: list[Item]) -> None:
    """`sequence[where] = items`. Every change to a list's length goes through here."""
    vm.allow_items(len(items))
    vm.spend(0 if where.start == len(sequence) else len(sequence) // 256)
    vm.journal.note(sequence, CONTENT)
    if isinstance(sequence, TracedList) and len(sequence.item_spans) != len(sequence):
        sequence.item_spans = spans_of(sequence)
    vm.native(sequence.__setitem__, where, [value for value, _ in items])
    if isinstance(sequence, TracedList):
        sequence.item_spans[where] = [span for _, span in items]


def extend(vm: Machine, sequence: list[Any], more: Any) -> None:
    try:
        items = collect(vm, more)
        splice(vm, sequence, slice(len(sequence), None), items)
    except Opaque as opaque:
        vm.doubt(sequence, any_item(vm, more, opaque.unknown))


def check_index(vm: Machine, sequence: Any, index: Any) -> Any:
    index = members.as_index(vm, index)
    for part in (index.start, index.stop, index.step) if isinstance(index, slice) else (index,):
        if isinstance(part, Unknown):
            raise Opaque(bare(part))
        if not isinstance(part, (*SCALARS, list, tuple, dict)):
            raise Opaque("it uses an object as an index")
    if not isinstance(index, (int, slice)):
        raise vm.fail("TypeError", f"{type_name(sequence)} indices must be integers or slices, not {type_name(index)}")
    if doubt := vm.doubt_of(sequence):
        raise Opaque(doubt)
    return index


def get_item(vm: Machine, container: Any, key: Any) -> Any:
    is_plain = type(container) is TracedDict and type(key) is str and not container.doubt
    if is_plain and type(value := container.get(key, ABSENT)) in PLAIN_VALUES:
        return value
    if isinstance(container, (Instance, Record)) and members.defines(container, "__getitem__"):
        return members.call_special(vm, container, "__getitem__", key)
    return get_own_item(vm, container, key)


def get_own_item(vm: Machine, container: Any, key: Any) -> Any:
    """Without the hook of a class that derives from a built-in one."""
    if isinstance(container, dict):
        value = look_up(vm, container, key)
        if isinstance(value, Unknown) and value.maybe_absent and _makes_missing_keys(container):
            vm.escape([container], value)
        return _missing_key(vm, container, key) if value is ABSENT else present(value)
    if isinstance(container, (list, tuple, str, bytes, range)):
        if isinstance(key, TypedValue) and (value := key.special("__item_of__", container)) is not NotImplemented:
            return value
        try:
            value = vm.native(container.__getitem__, check_index(vm, container, key))
        except Opaque as opaque:
            if isinstance(key, slice):
                return collection_of(vm, vm.contents(container), opaque.unknown)
            return any_item(vm, container, opaque.unknown)
        if isinstance(key, slice) and isinstance(container, (list, tuple)):
            vm.allow_items(len(container))
            return sequence_like(vm, container, value, spans_of(container)[key])
        if isinstance(value, (str, bytes)) and isinstance(key, slice):
            vm.allow_characters(len(value))
        return value
    if isinstance(container, HostObject):
        return from_host(container.get_item(key), "an item of it")
    if isinstance(container, Unknown) and not isinstance(container, Array):
        if container.path and container.path.startswith("typing."):
            return container
        return Alias(container, [container]) if isinstance(key, slice) else _item_of_alias(vm, container, key)
    if (result := members.call_special(vm, container, "__getitem__", key)) is not ABSENT:
        return result
    if isinstance(container, Class):
        hook = members.find(container, "__class_getitem__")
        is_own = isinstance(hook, Descriptor) and isinstance(hook.function, Function)
        return vm.call(hook.function, [container, key]) if is_own else container
    if isinstance(container, (*_NEVER_CONTAINERS, Instance, set, frozenset, View, Lazy)):
        raise vm.fail("TypeError", f"'{type_name(container)}' object is not subscriptable")
    raise Opaque("it indexes an object that netlint does not model")


def _item_of_alias(vm: Machine, container: Unknown, key: Any) -> Unknown:
    targets = getattr(container, "targets", ())
    if isinstance(key, str) and all(isinstance(target, dict) for target in targets):
        return Alias(container, [look_up(vm, target, key) for target in targets])
    return any_item(vm, container, container)


def _makes_missing_keys(mapping: dict[Any, Any]) -> bool:
    return isinstance(mapping, SpecialDict) and (mapping.factory is not None or members.defines(mapping, "__missing__"))


def _missing_key(vm: Machine, mapping: dict[Any, Any], key: Any) -> Any:
    if members.defines(mapping, "__missing__"):
        return members.call_special(vm, mapping, "__missing__", key)
    if isinstance(mapping, SpecialDict) and mapping.factory is not None:
        put(vm, mapping, key, vm.call(mapping.factory, []), mapping.span)
        return mapping[key]
    if isinstance(mapping, SpecialDict) and mapping.class_path == "os.environ":
        if not vm.in_try():
            return Unknown(f"it reads the environment variable {key}, which was not given with --env")
        error = Raised("KeyError", repr(key))
        error.certain = False
        raise error
    raise key_error(vm, mapping, key)


def key_error(vm: Machine, mapping: dict[Any, Any], key: Any) -> Exception:
    message = repr(key)[:200] if isinstance(key, SCALARS) else f"a {type_name(key)} key"
    error = vm.fail("KeyError", message + suggestion(vm, key, mapping))
    if isinstance(error, Raised):
        error.arguments = (key,)
    return error


def suggestion(vm: Machine, word: Any, candidates: Iterable[Any]) -> str:
    """The end of a message about a name that is missing."""
    if not isinstance(word, str) or len(word) > 80 or vm.holds or vm.in_try():
        return ""
    names = [name for name in candidates if isinstance(name, str) and len(name) <= 80][:2000]
    vm.spend(5 * len(names))
    close = did_you_mean(word, names)
    return f"; did you mean {close!r}?" if close else ""


def sequence_like(vm: Machine, model: Any, items: Any, spans: list[Span | None]) -> Any:
    return (
        vm.new_list(items, spans, span_of(model))
        if isinstance(model, list)
        else new_tuple(items, spans, span_of(model))
    )


def set_item(vm: Machine, container: Any, key: Any, value: Any, span: Span | None, at: Span | None = None) -> None:
    """`container[key] = value`, or `del container[key]` if the value is `ABSENT`."""
    name, args = ("__delitem__", [key]) if value is ABSENT else ("__setitem__", [key, value])
    if isinstance(container, Instance) and members.defines(container, name):
        members.call_special(vm, container, name, *args)
    else:
        set_own_item(vm, container, key, value, span, at)


def set_own_item(vm: Machine, container: Any, key: Any, value: Any, span: Span | None, at: Span | None = None) -> None:
    if isinstance(container, dict):
        if value is not ABSENT:
            return store(vm, container, key, value, span, at)
        if (old := look_up(vm, container, key)) is ABSENT:
            if getattr(container, "class_path", None) != "os.environ":
                raise key_error(vm, container, key)
        elif isinstance(old, Unknown):
            vm.may_raise(old)
        remove(vm, container, key)
    elif isinstance(container, list):
        try:
            _set_list_item(vm, container, check_index(vm, container, key), value, span)
        except Opaque as opaque:
            vm.may_raise(opaque.unknown)
            vm.doubt(container, Alias(opaque.unknown, [value]))
    elif isinstance(container, Alias):
        for target in container.targets:
            vm.spend(1)
            if isinstance(target, dict) and isinstance(key, (str, int)):
                if value is not ABSENT or key in target:
                    put(vm, target, key, Merger(vm, container).join(target.get(key, ABSENT), value), span, at)
            elif isinstance(target, Instance):
                vm.escape([target, value], container)
            elif not isinstance(key, str):
                vm.doubt(target, Alias(container, [value]))
    elif isinstance(container, (*SCALARS, tuple, set, frozenset, range, Function)):
        raise vm.fail("TypeError", f"'{type_name(container)}' object does not support item assignment")
    else:
        name, args = ("__delitem__", [key]) if value is ABSENT else ("__setitem__", [key, value])
        if members.call_special(vm, container, name, *args) is ABSENT:
            vm.library.set_member(vm, container, key, value, span)
    return None


def _set_list_item(vm: Machine, sequence: list[Any], index: Any, value: Any, span: Span | None) -> None:
    if isinstance(index, int):
        if not -len(sequence) <= index < len(sequence):
            raise vm.fail("IndexError", "list assignment index out of range")
        splice(vm, sequence, slice(index, index + 1 or None), [] if value is ABSENT else [(value, span)])
    elif value is not ABSENT:
        splice(vm, sequence, index, collect(vm, value))
    else:
        items = collect(vm, sequence)
        vm.native(items.__delitem__, index)
        splice(vm, sequence, slice(None), items)


def iterate(vm: Machine, value: Any) -> Iterator[Item]:
    """The items. Raises `Opaque`, with a stand-in for any further item, at the point where they become unknown."""
    if isinstance(value, (Instance, Record)) and members.defines(value, "__iter__"):
        return _object_items(vm, members.call_special(vm, value, "__iter__"))
    return iterate_own(vm, value)


def _object_items(vm: Machine, iterator: Any) -> Iterator[Item]:
    if not isinstance(iterator, Instance) or not members.defines(iterator, "__next__"):
        return iterate_own(vm, iterator)
    return _until(vm, "StopIteration", iterator, lambda _: members.call_special(vm, iterator, "__next__"))


def _until(vm: Machine, end: str, owner: Instance, produce: Callable[[int], Any]) -> Iterator[Item]:
    """The items of an object that raises an exception after its last."""
    for index in count():
        guard = Guard()
        frame = vm.stack[-1]
        frame.guards.append(guard)
        try:
            item = produce(index)
        except ConfigError as error:
            if error.kind != end:
                raise
            item = ABSENT
        finally:
            frame.guards.pop()
            if guard.marks:
                vm.release(frame)
        if guard.marks:  # it may have ended here, or go on to change itself
            vm.escape([owner], guard.why)
            raise Opaque(Alias(guard.why, [item, *vm.contents(owner)]))
        if item is ABSENT:
            return
        yield item, None


def iterate_own(vm: Machine, value: Any) -> Iterator[Item]:
    if isinstance(value, (list, tuple)):
        return _sequence_items(vm, value)
    if isinstance(value, (dict, View)):
        return _dict_items(vm, value if isinstance(value, View) else View("keys", value))
    if isinstance(value, (range, str, bytes)):
        return _counted(vm, value)
    if isinstance(value, Lazy):
        return _lazy_items(vm, value)
    if isinstance(value, (set, frozenset)):
        if why := unsure_of(vm, value):
            return _unknown_items(bare(why))
        # The order of strings differs from run to run, and netlint's output must not.
        return _counted(vm, sorted(value) if all(type(item) is str for item in value) else list(value))
    if isinstance(value, Unknown) and not isinstance(value, Array):
        return _unknown_items(any_item(vm, value, value))
    iterator = members.call_special(vm, value, "__iter__")
    if iterator is not ABSENT and not isinstance(iterator, HostObject):
        return _object_items(vm, iterator) if iterator is not value else _unknown_items(Unknown("it is an iterator"))
    if isinstance(value, Instance) and members.defines(value, "__getitem__"):
        return _until(vm, "IndexError", value, lambda index: get_item(vm, value, index))
    if isinstance(value, _NEVER_CONTAINERS):
        raise vm.fail("TypeError", f"'{type_name(value)}' object is not iterable")
    return _unknown_items(any_item(vm, value, Unknown("it iterates over an object that netlint does not model")))


def collect(vm: Machine, value: Any) -> list[Item]:
    """All the items. Raises `Opaque`, with a stand-in for a container of them, unless all are known."""
    if isinstance(value, (list, tuple)) and not vm.doubt_of(value) and not members.defines(value, "__iter__"):
        vm.allow_items(2 * len(value))
        return list(zip(value, spans_of(value), strict=True))
    if isinstance(value, range):
        vm.allow_items(max(0, (value.stop - value.start) // value.step))
    items: list[Item] = []
    try:
        for item in iterate(vm, value):
            items.append(item)
    except Opaque as opaque:
        raise Opaque(collection_of(vm, [opaque.unknown, *(item for item, _ in items)], opaque.unknown)) from None
    return items


def values_of(vm: Machine, value: Any) -> list[Any]:
    return [item for item, _ in collect(vm, value)]


def _unknown_items(item: Unknown) -> Iterator[Item]:
    yield from ()
    raise Opaque(item)


def _counted(vm: Machine, values: Iterable[Any]) -> Iterator[Item]:
    for value in values:
        vm.spend(1)
        yield value, None


def _sequence_items(vm: Machine, sequence: Any) -> Iterator[Item]:
    index = 0
    while True:
        vm.spend(1)
        if doubt := vm.doubt_of(sequence):
            raise Opaque(any_item(vm, sequence, doubt))
        if index >= len(sequence):
            return
        yield sequence[index], value_span(sequence, index)
        index += 1


def _dict_items(vm: Machine, view: View) -> Iterator[Item]:
    mapping, size = view.mapping, len(view.mapping)
    vm.allow_items(size)
    why = unsure_of(vm, mapping)
    for key in () if why else [*mapping, ABSENT]:
        vm.spend(1)
        if why := unsure_of(vm, mapping) if len(mapping) != size else vm.doubt_of(mapping):
            break
        if len(mapping) != size:
            raise vm.fail("RuntimeError", "dictionary changed size during iteration")
        if key not in mapping:
            continue
        at, value, span = key_span(mapping, key), present(mapping[key]), value_span(mapping, key)
        if view.part == "items":
            yield new_tuple((key, value), (at, span)), at
        else:
            yield (key, at) if view.part == "keys" else (value, span)
    if why and view.part == "keys":
        raise Opaque(bare(why))
    if why:
        raise Opaque(
            collection_of(vm, vm.contents(mapping), why) if view.part == "items" else any_item(vm, mapping, why)
        )


def _lazy_items(vm: Machine, lazy: Lazy) -> Iterator[Item]:
    while True:
        vm.spend(2)
        if isinstance(position := lazy.position, Unknown):
            raise Opaque(any_item(vm, lazy, position))
        if position == len(lazy.given):
            if lazy.rest or lazy.running:
                raise Opaque(lazy.rest or "a generator iterates over itself")
            lazy.running = True
            try:
                lazy.given.append(next(lazy.source))
            except StopIteration as stop:
                lazy.returned = lazy.returned if stop.value is None else stop.value
                return
            except Opaque as opaque:
                lazy.rest = opaque.unknown
                raise
            finally:
                lazy.running = False
        vm.journal.set_field(lazy, "position", position + 1)
        yield lazy.given[position]


def throw_into(vm: Machine, lazy: Lazy, error: ConfigError) -> Item | None:
    """What the generator yields next, or None if it ends. Raises `Opaque` unless it certainly stands where it does."""
    if lazy.frame is None or vm.holds or lazy.rest or lazy.running or lazy.position != len(lazy.given):
        raise Opaque("it is not known where the generator stands")
    try:
        item: Item = cast("Generator[Item, None, Any]", lazy.source).throw(error)
    except StopIteration:
        return None
    return item


def close(vm: Machine, lazy: Lazy) -> None:
    try:
        throw_into(vm, lazy, Raised("GeneratorExit", "the generator is closed"))
    except ConfigError as error:
        if error.kind != "GeneratorExit":
            raise


def new_set(vm: Machine, values: Iterable[Any]) -> set[Any]:
    return vm.fresh({value if isinstance(value, Unknown) else check_key(vm, value) for value in values})
