"""`dataclasses`. An option that is not modelled makes the class unknown."""

from __future__ import annotations

from functools import partial
from typing import Any

from netlint.model.values import TracedDict, Unknown
from netlint.source.interpreter import attributes, classes, containers, copying, formatting, members, operators
from netlint.source.interpreter.flow import Site, new_tuple
from netlint.source.interpreter.handlers import as_error
from netlint.source.interpreter.machine import Machine, Model, reads_keywords
from netlint.source.interpreter.objects import CONFIG_MODULE, Class, Descriptor, Instance, Record
from netlint.source.interpreter.unknowns import ABSENT, Digest, External, Method, Opaque, bare, present

_FIELDS = "__dataclass_fields__"
_MISSING = External("dataclasses.MISSING")
_ORDERINGS = {"__lt__": "<", "__le__": "<=", "__gt__": ">", "__ge__": ">="}


def _field(
    vm: Machine,
    *,
    default: Any = _MISSING,
    default_factory: Any = _MISSING,
    init: Any = True,
    repr: Any = True,
    hash: Any = None,
    compare: Any = True,
    metadata: Any = None,
    kw_only: Any = _MISSING,
) -> Any:
    if hash is not None or not all(isinstance(flag, bool) for flag in (init, repr, compare)):
        return NotImplemented
    field = Instance(vm.singleton("dataclasses.Field", lambda: Class(vm, "Field", TracedDict())))
    field.attrs.update(default=default, default_factory=default_factory, init=init, repr=repr, compare=compare)
    field.attrs.update(kw_only=kw_only, metadata=metadata or vm.new_dict(), type=Unknown("it is an annotation"))
    return field


def _is_missing(value: Any) -> bool:
    return isinstance(value, External) and value.path == _MISSING.path


def _dataclass(vm: Machine, cls: Any = None, /, **options: Any) -> Any:
    if cls is None:
        return Method(lambda vm, _, cls: _dataclass(vm, cls, **options), None)
    flags = {"init": True, "repr": True, "eq": True, "order": False, "unsafe_hash": False, "frozen": False}
    flags |= {"match_args": True, "kw_only": False, "slots": False}
    if not isinstance(cls, Class) or not all(key in flags and isinstance(x, bool) for key, x in options.items()):
        return NotImplemented
    flags |= options
    fields = cls.attrs[_FIELDS] = _collect(vm, cls, flags["kw_only"])
    if cls.annotated and cls.attrs.get("__module__") == CONFIG_MODULE:
        vm.config.own_dataclasses.append(cls.span)
    stored = [field for field in fields.values() if not field.attrs["is_argument_only"]]
    compared = [field.attrs["name"] for field in stored if field.attrs["compare"]]
    methods: dict[str, Model] = {}
    if flags["init"]:
        methods["__init__"] = reads_keywords(partial(_initialise, cls, fields, flags["frozen"]))
    if flags["repr"]:
        methods["__repr__"] = partial(_show, [field.attrs["name"] for field in stored if field.attrs["repr"]])
    for name, symbol in {**({"__eq__": "=="} if flags["eq"] else {}), **(_ORDERINGS if flags["order"] else {})}.items():
        methods[name] = partial(_compare, symbol, compared)
    if flags["unsafe_hash"] or (flags["eq"] and flags["frozen"]):
        methods["__hash__"] = lambda vm, own: Digest(containers.check_key(vm, _values(vm, own, compared)))
    elif flags["eq"]:
        cls.attrs.setdefault("__hash__", None)
    if flags["frozen"]:
        methods |= dict.fromkeys(("__setattr__", "__delattr__"), partial(_refuse_change, cls, fields))
    for name, model in methods.items():
        cls.attrs[name] = cls.attrs.get(name) or Descriptor("model", model)
    if flags["match_args"]:
        cls.attrs.setdefault("__match_args__", new_tuple(_positional(fields)))
    if flags["slots"]:
        cls.attrs["__slots__"] = new_tuple(fields)
    return cls


def _collect(vm: Machine, cls: Class, by_keyword: bool) -> TracedDict:
    fields = vm.new_dict()
    for base in reversed(cls.mro[1:]):
        fields.update(base.attrs.get(_FIELDS, {}) if isinstance(base, Class) else {})
    for name, words in cls.annotated.items():
        by_keyword |= "KW_ONLY" in words
        if words & {"ClassVar", "KW_ONLY"}:
            continue
        written = members.find(cls, name)
        written = _MISSING if written is ABSENT or (name not in cls.attrs and isinstance(written, Unknown)) else written
        is_field = isinstance(written, Instance) and written.cls is vm.singletons.get("dataclasses.Field")
        field: Any = written if is_field else _field(vm, default=written)
        fields[name] = field
        default = field.attrs["default"]
        if isinstance(default, (list, dict, set)):
            raise vm.fail("ValueError", f"mutable default for field {name} is not allowed: use default_factory")
        field.attrs.update(name=name, is_argument_only="InitVar" in words, span=cls.attrs.value_spans.get(name))
        if _is_missing(field.attrs["kw_only"]):
            field.attrs["kw_only"] = by_keyword
        if is_field:
            cls.attrs.pop(name) if _is_missing(default) else cls.attrs.update({name: default})
    has_default = [not _is_required(fields[name]) for name in _positional(fields)]
    if has_default != sorted(has_default) and not cls.unread_base:
        raise vm.fail("TypeError", f"in {cls.name}, a field without a default follows one that has one")
    return fields


def _is_required(field: Instance) -> bool:
    return _is_missing(field.attrs["default"]) and _is_missing(field.attrs["default_factory"])


def _positional(fields: TracedDict) -> list[str]:
    return [name for name, field in fields.items() if field.attrs["init"] and not field.attrs["kw_only"]]


def _initialise(cls: Class, fields: TracedDict, is_frozen: bool, vm: Machine, own: Any, *args: Any) -> None:
    kwargs, site, positional = vm.kwargs, vm.site, _positional(fields)
    vague = containers.unsure_of(vm, kwargs) or cls.unread_base
    called = f"{cls.name}.__init__()"
    if not vague and len(args) > len(positional):
        raise vm.fail("TypeError", f"{called} takes {len(positional)} positional arguments but {len(args)} were given")
    for key in () if vague else kwargs:
        if key in positional[: len(args)]:
            raise vm.fail("TypeError", f"{called} got multiple values for argument '{key}'", kwargs.key_spans.get(key))
        if key not in fields or not fields[key].attrs["init"]:
            message = f"{called} got an unexpected keyword argument '{key}'{containers.suggestion(vm, key, fields)}"
            raise vm.fail("TypeError", message, kwargs.key_spans.get(key))
    given = {name: (arg, site.span_of(i)) for i, (name, arg) in enumerate(zip(positional, args, strict=False))}
    given |= {name: (value, kwargs.value_spans.get(name)) for name, value in kwargs.items()}
    only_arguments = []
    for name, field in fields.items():
        vm.spend(2)
        if name in given and not (kwargs.doubt if name in kwargs else cls.unread_base):
            value, span = present(given[name][0]), given[name][1]
        elif vague:
            value, span = bare(vague), None
        elif not _is_required(field):
            factory, span = field.attrs["default_factory"], field.attrs["span"]
            value = field.attrs["default"] if _is_missing(factory) else vm.call(factory, [])
        elif field.attrs["init"]:
            raise vm.fail("TypeError", f"{called} missing a required argument: '{name}'")
        else:
            continue
        if field.attrs["is_argument_only"]:
            only_arguments.append(value)
        else:
            (attributes.set_plain_attr if is_frozen else attributes.set_attr)(vm, own, name, value, span)
    if members.defines(own, "__post_init__"):
        members.call_special(vm, own, "__post_init__", *only_arguments)


def _values(vm: Machine, own: Any, names: list[str]) -> tuple[Any, ...]:
    return new_tuple(attributes.get_attr(vm, own, name) for name in names)


def _compare(symbol: str, names: list[str], vm: Machine, own: Any, other: Any) -> Any:
    if isinstance(other, Unknown):
        return bare(other)
    if not isinstance(other, Instance) or other.cls is not own.cls:
        return External("builtins.NotImplemented")
    return operators.compare(vm, symbol, _values(vm, own, names), _values(vm, other, names))


def _show(names: list[str], vm: Machine, own: Any) -> str:
    texts = (formatting.to_text(vm, value, "r") for value in _values(vm, own, names))
    return f"{own.cls.name}({', '.join(f'{name}={text}' for name, text in zip(names, texts, strict=True))})"


def _frozen_error(vm: Machine) -> Class:
    def make() -> Class:
        base = classes.builtin_exception(vm, AttributeError)
        return classes.create(vm, None, "FrozenInstanceError", [base], TracedDict(), TracedDict(), None)

    return vm.singleton("dataclasses.FrozenInstanceError", make)


def _refuse_change(cls: Class, fields: TracedDict, vm: Machine, own: Any, name: Any, value: Any = ABSENT) -> None:
    if own.cls is cls or name in fields:
        raise as_error(vm, vm.call(_frozen_error(vm), [f"cannot assign to field {name!r}"]))
    attributes.set_plain_attr(vm, own, name, value, vm.site.span)


def _all_fields(value: Any) -> Any:
    cls = value.cls if isinstance(value, Instance) else value
    return members.find(cls, _FIELDS) if isinstance(cls, Class) else bare(cls) if isinstance(cls, Unknown) else ABSENT


def _fields(vm: Machine, class_or_instance: Any) -> tuple[Any, ...]:
    fields = _all_fields(class_or_instance)
    if not isinstance(fields, dict):
        raise Opaque(fields if isinstance(fields, Unknown) else "it is not a dataclass")
    return new_tuple(field for field in fields.values() if not field.attrs["is_argument_only"])


def _by_name(vm: Machine, value: Any, fields: Any) -> TracedDict:
    result = vm.new_dict(vm.site.span)
    for name in (field.attrs["name"] for field in fields):
        containers.put(vm, result, name, attributes.get_attr(vm, value, name), value.attrs.value_spans.get(name))
    return result


def _unpacked(vm: Machine, value: Any, to_tuple: bool, depth: int = 0) -> Any:
    """`asdict` and `astuple`."""
    vm.allow_depth(depth)
    is_dataclass = not depth or (isinstance(value, Instance) and isinstance(_all_fields(value), dict))
    if isinstance(value, tuple) and not isinstance(value, Record) and depth:
        return new_tuple(_unpacked(vm, item, to_tuple, depth + 1) for item in value)
    if not is_dataclass and (not isinstance(value, (dict, list)) or isinstance(value, Instance)):
        return copying.copy(vm, value, {})
    result = _by_name(vm, value, _fields(vm, value)) if is_dataclass else copying.copy(vm, value)
    for key in result if isinstance(result, dict) else range(len(result)):
        result[key] = _unpacked(vm, result[key], to_tuple, depth + 1)
    return new_tuple(result.values()) if is_dataclass and to_tuple else result


@reads_keywords
def _replace(vm: Machine, obj: Any, /) -> Any:
    changes, site = vm.kwargs, vm.site
    values = _by_name(vm, obj, [field for field in _fields(vm, obj) if field.attrs["init"]])
    containers.update(vm, values, changes)
    return vm.call(obj.cls, [], values, Site(site.span))


def _is_dataclass(vm: Machine, obj: Any) -> Any:
    fields = _all_fields(obj)
    return bare(fields) if isinstance(fields, Unknown) else fields is not ABSENT


FUNCTIONS: dict[str, Model] = {
    "dataclasses.dataclass": _dataclass,
    "dataclasses.field": _field,
    "dataclasses.fields": _fields,
    "dataclasses.asdict": lambda vm, obj: _unpacked(vm, obj, False),
    "dataclasses.astuple": lambda vm, obj: _unpacked(vm, obj, True),
    "dataclasses.replace": _replace,
    "dataclasses.is_dataclass": _is_dataclass,
}
VALUES: dict[str, Any] = {"dataclasses.MISSING": _MISSING, "dataclasses.FrozenInstanceError": _frozen_error}
