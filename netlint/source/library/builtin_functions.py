"""Python's built-in functions and types."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from netlint.model.callables import ConfigError, ConfigFunction, HostObject, TypedValue
from netlint.model.values import NumpyInt, TracedDict, Unknown
from netlint.source.interpreter import (
    attributes,
    callbacks,
    classes,
    containers,
    copying,
    formatting,
    kinds,
    members,
    names,
    operators,
)
from netlint.source.interpreter.flow import Item, Site, new_tuple
from netlint.source.interpreter.machine import Machine, Model, Modelled, if_it_fits, reads_keywords
from netlint.source.interpreter.objects import (
    Array,
    Class,
    Descriptor,
    Function,
    Instance,
    Lazy,
    NumpyFloat,
    Partial,
    Record,
    SpecialDict,
    Super,
    View,
    type_name,
)
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, Alias, Digest, External, Method, Opaque, Raised, bare
from netlint.source.library import dynamic, methods, objects, standard


def lazy(generate: Any) -> Model:
    """The model of a function that gives an iterator."""

    def model(vm: Machine, /, *args: Any, **kwargs: Any) -> Any:
        items = if_it_fits(generate, vm, *args, **kwargs)
        return items if items is NotImplemented else vm.fresh(Lazy(_to_the_end(vm, items, [*args, *kwargs.values()])))

    model.__wrapped__ = generate  # type: ignore[attr-defined]
    return model


def _to_the_end(vm: Machine, items: Iterator[Item], arguments: list[Any]) -> Iterator[Item]:
    """Where the items become unknown, the real iterator goes on to call its functions."""
    try:
        yield from items
    except Opaque as opaque:
        for function in (value for value in arguments if isinstance(value, (Function, Partial, Method))):
            callbacks.may_call(vm, function, opaque.unknown)
        raise


def _len(vm: Machine, value: Any, /) -> Any:
    if members.defines(value, "__len__"):
        return members.call_special(vm, value, "__len__")
    value = value.mapping if isinstance(value, View) else value
    if isinstance(value, Array) and value.shape:
        return value.shape[0]
    if why := value if isinstance(value, Unknown) else containers.unsure_of(vm, value):
        return bare(why)
    if isinstance(value, (*SCALARS, list, tuple, dict, set, frozenset, range)):
        return vm.native(len, value)
    if isinstance(value, (Lazy, Function)):
        raise vm.fail("TypeError", f"object of type '{type_name(value)}' has no len()")
    result = members.call_special(vm, value, "__len__")
    return NotImplemented if result is ABSENT else result


def _number(convert: Any, special: str) -> Model:
    def model(vm: Machine, /, *args: Any, **kwargs: Any) -> Any:
        if args and isinstance(args[0], TypedValue):
            return args[0].special(special, *args[1:])
        if args and isinstance(args[0], HostObject):
            return NotImplemented
        if args and (result := members.call_special(vm, args[0], special, *args[1:])) is not ABSENT:
            return result
        if args and isinstance(args[0], (str, bytes)):
            vm.allow_bits(3 * len(args[0]))
        if convert is round and any(isinstance(digits, int) for digits in (*args[1:], *kwargs.values())):
            vm.allow_bits(4 * max(abs(n) for n in (*args[1:], *kwargs.values()) if isinstance(n, int)))
        result = methods.pure(convert)(vm, *args, **kwargs)
        stays_numpy = convert is abs and isinstance(args[0], (NumpyInt, NumpyFloat))
        return operators.numpy_scalar(result) if stays_numpy else result

    return model


def _range(vm: Machine, *written: Any) -> Any:
    bounds = [members.as_index(vm, bound) for bound in written]
    varying = next((bound for bound in bounds if isinstance(bound, TypedValue)), None)
    return varying.special("__range__", *bounds) if varying else methods.pure(range)(vm, *bounds)


def _text(conversion: str) -> Model:
    return lambda vm, value="", /: formatting.remembered_text(vm, value, conversion)


def _str(vm: Machine, value: Any = "", /, *encoding: Any) -> Any:
    if encoding:
        return vm.call(attributes.get_attr(vm, value, "decode"), list(encoding))
    return formatting.remembered_text(vm, value, "s")


def _list(vm: Machine, items: Any = (), /) -> Any:
    if isinstance(items, list) and not isinstance(items, Instance):
        return copying.copy(vm, items)
    result = vm.new_list()
    containers.extend(vm, result, items)
    return result


def _tuple(vm: Machine, items: Any = (), /) -> Any:
    found = containers.collect(vm, items)
    return new_tuple([value for value, _ in found], [span or vm.site.span for _, span in found], vm.site.span)


@reads_keywords
def _dict(vm: Machine, other: Any = ABSENT, /) -> Any:
    result = vm.new_dict(vm.site.span)
    methods.update(vm, result, other)
    return result


def _from_keys(vm: Machine, keys: Any, value: Any = None, /) -> Any:
    result = vm.new_dict(vm.site.span)
    for key, at in containers.collect(vm, keys):
        containers.store(vm, result, key, value, vm.site.span_of(1), at)
    return result


def list_of(vm: Machine, items: list[Item]) -> Any:
    return vm.new_list([value for value, _ in items], [span or vm.site.span for _, span in items])


def _sorted(vm: Machine, items: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    return list_of(vm, methods.in_order(vm, containers.collect(vm, items), key, reverse))


def _extreme(symbol: str, vm: Machine, /, *args: Any, key: Any = None, default: Any = ABSENT) -> Any:
    best = best_key = ABSENT
    values = containers.values_of(vm, args[0]) if len(args) == 1 else args
    sizes = [value for value in values if isinstance(value, TypedValue) and value.is_number]
    if sizes and key is None:
        return sizes[0].special("__max__" if symbol == ">" else "__min__", *values)
    for value in values:
        value_key = value if key is None else vm.call(key, [value])
        wins = best is ABSENT or operators.truth(vm, operators.compare(vm, symbol, value_key, best_key))
        if isinstance(wins, Unknown):
            return Alias(wins, values)
        if wins:
            best, best_key = value, value_key
    if best is ABSENT and default is ABSENT:
        raise vm.fail("ValueError", "min() or max() of an empty sequence")
    return default if best is ABSENT else best


def _sum(vm: Machine, items: Any, /, start: Any = 0) -> Any:
    values = containers.values_of(vm, items)
    if isinstance(start, (int, float)) and all(type(value) is float for value in values):
        return vm.native(sum, values, start)
    for value in values:
        vm.spend(1)
        start = operators.binary(vm, "+", start, value, vm.site.span)
    return start


def _truths(vm: Machine, items: Any) -> Iterator[bool | Unknown]:
    try:
        for value, _ in containers.iterate(vm, items):
            yield operators.truth(vm, value)
    except Opaque as opaque:
        yield bare(opaque.unknown)


def rows(vm: Machine, columns: Any) -> Iterator[list[Item]]:
    """One item of each iterable at a time, until the first ends."""
    iterators = [containers.iterate(vm, column) for column in columns]
    while iterators:
        row = []
        try:
            for iterator in iterators:
                if (item := next(iterator, None)) is None:
                    return
                row.append(item)
        except Opaque as opaque:
            held = [opaque.unknown, *(item for column in columns for item in vm.contents(column))]
            raise Opaque(containers.collection_of(vm, held, opaque.unknown)) from None
        yield row


def as_tuple(vm: Machine, row: Any) -> Item:
    vm.spend(2 + len(row) // 2)
    return new_tuple([value for value, _ in row], [span for _, span in row]), None


def _zip(vm: Machine, /, *columns: Any, strict: Any = False) -> Iterator[Item]:
    if formatting.plain(vm, strict):
        columns = tuple(list_of(vm, containers.collect(vm, column)) for column in columns)
    for row in rows(vm, columns):
        yield as_tuple(vm, row)
    if strict and len({len(column) for column in columns}) > 1:
        raise vm.fail("ValueError", "zip() has arguments of different lengths")


def _enumerate(vm: Machine, iterable: Any, start: Any = 0) -> Iterator[Item]:
    for index, row in enumerate(rows(vm, [iterable])):
        yield as_tuple(vm, [(operators.binary(vm, "+", start, index), None), *row])


def _map(vm: Machine, function: Any, /, *columns: Any) -> Iterator[Item]:
    for row in rows(vm, columns):
        yield vm.call(function, [value for value, _ in row], None, Site(None, None, [at for _, at in row])), None


def _filter(vm: Machine, function: Any, items: Any, /) -> Iterator[Item]:
    for value, span in containers.iterate(vm, items):
        keep = operators.truth(vm, value if function is None else vm.call(function, [value]))
        if isinstance(keep, Unknown):
            raise Opaque(containers.any_item(vm, items, keep))
        if keep:
            yield value, span


def _reversed(vm: Machine, items: Any, /) -> Any:
    if (result := members.call_special(vm, items, "__reversed__")) is not ABSENT:
        return result
    if isinstance(items, (set, frozenset, Lazy)):
        raise vm.fail("TypeError", f"'{type_name(items)}' object is not reversible")
    if isinstance(items, range):
        return vm.fresh(Lazy(containers.iterate(vm, items[::-1])))
    return vm.fresh(Lazy(reversed(containers.collect(vm, items))))


def _iter(vm: Machine, items: Any, sentinel: Any = ABSENT, /) -> Any:
    if sentinel is not ABSENT:
        return vm.call(standard.value_of(vm, "builtins.until_sentinel"), [items, sentinel])
    if members.defines(items, "__iter__"):
        return members.call_special(vm, items, "__iter__")
    return items if isinstance(items, Lazy) else vm.fresh(Lazy(containers.iterate(vm, items)))


def _next(vm: Machine, iterator: Any, default: Any = ABSENT, /) -> Any:
    if isinstance(iterator, Lazy):
        value = next(containers.iterate(vm, iterator), (default, None))[0]
        callbacks.may_be_dropped(vm, iterator)
        if value is not ABSENT:
            return value
    elif not members.defines(iterator, "__next__"):
        return NotImplemented
    if default is ABSENT:
        return vm.call(attributes.get_attr(vm, iterator, "__next__"), [])
    return (
        next(containers.iterate(vm, iterator), (default, None))[0]
        if members.defines(iterator, "__iter__")
        else NotImplemented
    )


def _get_attr(vm: Machine, owner: Any, name: Any, default: Any = ABSENT, /) -> Any:
    if not isinstance(name, str) or not name:
        return Alias(name if isinstance(name, Unknown) else Unknown("it names no attribute"), vm.contents(owner))
    try:
        value = attributes.get_attr(vm, owner, name)
    except ConfigError as error:
        if default is ABSENT or error.kind != "AttributeError":
            raise
        return default
    is_unsure = isinstance(value, Unknown) and not isinstance(value, (External, Method, Array))
    return Alias(value, [value, default]) if is_unsure and default is not ABSENT else value


def _has_attr(vm: Machine, owner: Any, name: Any, /) -> Any:
    if name == "__get__" and not isinstance(owner, (Instance, Unknown)):
        return isinstance(owner, (Function, Descriptor))
    if isinstance(owner, Instance) and isinstance(name, str) and name[:2] == "__" and not hasattr(object(), name):
        is_own = name in owner.attrs or members.find(owner.cls, name) is not ABSENT or name == "__dict__"
        if not (is_own or owner.cls.stored_as or members.defines(owner, "__getattr__")):
            return False
    missing = object()
    value = _get_attr(vm, owner, name, missing)
    if isinstance(owner, Unknown) and isinstance(value, Unknown):
        return bare(value)  # What a library has depends on its version.
    return (
        bare(value)
        if isinstance(value, Unknown) and not isinstance(value, (External, Method))
        else value is not missing
    )


def _set_attr(vm: Machine, owner: Any, name: Any, value: Any = ABSENT, /) -> Any:
    return attributes.set_attr(vm, owner, name, value, vm.site.span_of(2)) if isinstance(name, str) else NotImplemented


def _hash(vm: Machine, value: Any, /) -> Any:
    if members.defines(value, "__hash__"):
        return members.call_special(vm, value, "__hash__")
    return Digest(containers.check_key(vm, value))


@reads_keywords
def _type(vm: Machine, value: Any, /, *parts: Any) -> Any:
    if parts:
        if (
            len(parts) != 2
            or not isinstance(value, str)
            or not isinstance(parts[0], tuple)
            or type(parts[1]) is not TracedDict
        ):
            return NotImplemented
        if any(isinstance(base, Class) and base.meta for base in parts[0]) or parts[1].doubt:
            return NotImplemented
        return classes.create(vm, None, value, parts[0], parts[1], vm.kwargs, vm.site.span)
    if isinstance(value, (Instance, Record)):
        return value.cls
    if isinstance(value, (Class, Function)):
        return getattr(value, "meta", None) or External(
            "builtins.type" if isinstance(value, Class) else "types.FunctionType"
        )
    if isinstance(value, SpecialDict) and value.class_path.startswith("collections."):
        return External(value.class_path)
    path = f"builtins.{type_name(value)}"
    is_plain = path in kinds.PLAIN_TYPES and not isinstance(value, (NumpyInt, NumpyFloat, SpecialDict))
    return External(path) if is_plain else Unknown("it asks for the type of an object")


def _callable(vm: Machine, value: Any, /) -> Any:
    if isinstance(value, Method) or (isinstance(value, External) and vm.library.function(vm, value.path)):
        return True
    if isinstance(value, (Unknown, HostObject, Modelled)) or (isinstance(value, Instance) and value.cls.unread_base):
        return Unknown("it asks whether an unknown value is callable")
    return isinstance(value, ConfigFunction) or members.defines(value, "__call__")


def _is_subclass(vm: Machine, cls: Any, wanted: Any, /) -> Any:
    if isinstance(wanted, tuple):
        verdicts = [_is_subclass(vm, cls, each) for each in wanted]
        return NotImplemented if any(x is NotImplemented for x in verdicts) else operators.any_of(verdicts)
    if isinstance(cls, Class) and not (isinstance(wanted, Class) and members.defines(wanted, "__subclasscheck__")):
        return kinds.is_subclass(cls, wanted)
    plain = {**kinds.PLAIN_TYPES, "builtins.object": object}
    if isinstance(cls, External) and isinstance(wanted, External) and {cls.path, wanted.path} <= plain.keys():
        return issubclass(plain[cls.path], plain[wanted.path])
    return NotImplemented


def _pow(vm: Machine, base: Any, exp: Any, mod: Any = None) -> Any:
    if mod is None:
        return operators.binary(vm, "**", base, exp)
    vm.spend(sum(number.bit_length() ** 2 // 50 for number in (exp, mod) if isinstance(number, int)))
    return methods.pure(pow)(vm, base, exp, mod)


@reads_keywords
def _print(vm: Machine, *values: Any) -> Any:
    """Only an object of the config's own can tell what was printed."""
    options = {"sep": " ", "end": "\n", **{key: value for key, value in vm.kwargs.items() if value is not None}}
    for index, value in enumerate(values):
        if members.defines(options.get("file"), "write"):
            for text in (*[options["sep"]] * bool(index), formatting.remembered_text(vm, value, "s")):
                members.call_special(vm, options["file"], "write", text)
        elif isinstance(value, Instance):
            formatting.remembered_text(vm, value, "s")
    if members.defines(options.get("file"), "write"):
        members.call_special(vm, options["file"], "write", options["end"])


def _super(vm: Machine, after: Any = None, receiver: Any = None, /) -> Any:
    frame: Any = vm.stack[-1]
    while after is None and frame is not None:
        if (function := frame.function) and function.frame.owner:
            after, receiver = function.frame.owner, next(iter(frame.names.values()), None)
        frame = frame.parent
    is_known = isinstance(after, Class) and isinstance(receiver, (Instance, Record, Class))
    return Super(after, receiver) if is_known else Alias(Unknown("it calls super() on an unknown class"), [receiver])


def _vars(vm: Machine, owner: Any = ABSENT, /) -> Any:
    return names.local_names(vm, vm.stack[-1]) if owner is ABSENT else attributes.get_attr(vm, owner, "__dict__")


def _dir(vm: Machine) -> Any:
    return _sorted(vm, names.local_names(vm, vm.stack[-1]))


def exit_process(vm: Machine, code: Any = None, /) -> Any:
    error = Raised("SystemExit", "the config ends the process")
    error.value = vm.call(classes.builtin_exception(vm, SystemExit), [code])
    error.certain = not vm.read_unset_variable
    raise error


def _unbound(cls: type, name: str) -> Model:
    def model(vm: Machine, owner: Any, /, *args: Any) -> Any:
        if not isinstance(owner, cls):
            return NotImplemented
        return vm.call(methods.member(vm, owner, name), list(args), vm.kwargs)

    return reads_keywords(model)


_MODELS: dict[str, Model] = {
    **{function.__name__: methods.pure(function) for function in (chr, ord, hex, oct, bin, complex)},
    "range": _range,
    "str.maketrans": methods.pure(str.maketrans),
    **{f"{cls.__name__}.{name}": _unbound(cls, name) for cls in (str, dict, list) for name in methods.names_for(cls)},
    **{name: partial(lambda name, vm, f: Descriptor(name, f), name) for name in ("staticmethod", "classmethod")},
    **dict.fromkeys(("exit", "quit"), exit_process),
    **dynamic.MODELS,
    "property": lambda vm, fget=None, fset=None, fdel=None, doc=None: Descriptor("property", fget, fset, fdel),
    "print": _print,
    "len": _len,
    "int": _number(int, "__int__"),
    "float": _number(float, "__float__"),
    "abs": _number(abs, "__abs__"),
    "round": _number(round, "__round__"),
    "pow": _pow,
    "divmod": lambda vm, a, b, /: new_tuple(operators.binary(vm, symbol, a, b) for symbol in ("//", "%")),
    "bool": lambda vm, value=False, /: operators.truth(vm, value),
    "str": _str,
    "repr": _text("r"),
    "ascii": _text("a"),
    "format": lambda vm, value, spec="", /: formatting.format_value(vm, value, formatting.to_text(vm, spec)),
    "list": _list,
    "tuple": _tuple,
    "dict": _dict,
    "dict.fromkeys": _from_keys,
    "set": lambda vm, items=(), /: containers.new_set(vm, containers.values_of(vm, items)),
    "frozenset": lambda vm, items=(), /: frozenset(containers.new_set(vm, containers.values_of(vm, items))),
    "slice": lambda vm, *bounds: vm.native(slice, *bounds),
    "object": lambda vm: Instance(vm.singleton("builtins.object", lambda: Class(vm, "object", vm.new_dict()))),
    "sorted": _sorted,
    "min": partial(_extreme, "<"),
    "max": partial(_extreme, ">"),
    "sum": _sum,
    "any": lambda vm, items, /: operators.any_of(_truths(vm, items)),
    "all": lambda vm, items, /: operators.all_of(_truths(vm, items)),
    "zip": lazy(_zip),
    "enumerate": lazy(_enumerate),
    "map": lazy(_map),
    "filter": lazy(_filter),
    "reversed": _reversed,
    "iter": _iter,
    "hash": _hash,
    "next": _next,
    "getattr": _get_attr,
    "hasattr": _has_attr,
    "setattr": _set_attr,
    "delattr": _set_attr,
    "type": _type,
    "isinstance": lambda vm, value, wanted, /: kinds.is_instance(vm, value, wanted),
    "issubclass": _is_subclass,
    "callable": _callable,
    "super": _super,
    "globals": lambda vm: vm.stack[-1].module,
    "locals": lambda vm: _vars(vm),
    "vars": _vars,
    "dir": _dir,
}
FUNCTIONS = {f"builtins.{name}": model for name, model in _MODELS.items()} | objects.FUNCTIONS
