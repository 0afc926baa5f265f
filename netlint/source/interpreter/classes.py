"""Defining and instantiating classes, and `isinstance`."""

from __future__ import annotations

from functools import partial
from typing import Any

import libcst as cst

from netlint.model.callables import ConfigFunction, HostObject
from netlint.model.declared import DeclaredDim, DeclaredTensor, EpochValue
from netlint.model.values import NumpyInt, TracedDict, Unknown
from netlint.source.interpreter import attributes, branches, containers, members, operands, operators
from netlint.source.interpreter.flow import Site, new_tuple
from netlint.source.interpreter.machine import Machine, reads_keywords
from netlint.source.interpreter.objects import (
    CallableInstance,
    Class,
    Descriptor,
    Frame,
    Function,
    Instance,
    Partial,
    Record,
    SpecialDict,
)
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, External, bare
from netlint.source.syntax.parsing import NodeSpan
from netlint.source.syntax.scopes import scope_of

_EMPTY_BASES = ("builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol", "typing.NamedTuple")
PLAIN_TYPES: dict[str, type] = {
    f"builtins.{cls.__name__}": cls
    for cls in (bool, int, float, complex, str, bytes, list, tuple, dict, set, frozenset, range, slice, type(None))
}
_ABSTRACT_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("Mapping", "MutableMapping", "Dict"), (dict,)),
    "Sequence": (list, tuple, str, bytes, range),
    "Iterable": (list, tuple, str, bytes, range, dict, set, frozenset),
    "List": (list,),
    "Tuple": (tuple,),
    "Number": (int, float, complex),
    "Real": (int, float),
    "Integral": (int,),
    "Callable": (ConfigFunction,),
}
_RETURNN_TYPES = {
    **dict.fromkeys(("Dim", "DimensionTag"), DeclaredDim),
    **dict.fromkeys(("Data", "Tensor"), DeclaredTensor),
    "WrapEpochValue": EpochValue,
}
_DATA = (*SCALARS, list, tuple, dict, set, frozenset, range, slice)


class Factory:
    """The `default_factory` of a dataclass field."""

    def __init__(self, function: Any) -> None:
        self.function = function


def builtin_exception(vm: Machine, python_class: type) -> Class:
    def make() -> Class:
        cls = Class(vm, python_class.__name__, TracedDict())
        cls.is_builtin = True
        cls.mro += [builtin_exception(vm, base) for base in python_class.__mro__[1:-1]]
        return cls

    return vm.singleton(f"builtins.{python_class.__name__}", make)


def define(vm: Machine, node: cst.ClassDef, frame: Frame) -> Any:
    span = NodeSpan(frame.source, node.name)
    bases, keywords, site = operands.arguments(vm, [*node.bases, *node.keywords], frame, span, None)
    cls = Class(vm, node.name.value, vm.new_dict(span), span)
    parent = frame.parent if frame.kind == "class" else frame
    body = Frame("class", cls.attrs, frame.module, frame.source, parent, scope_of(node.body, frame.source))
    vm.push(body)
    try:
        branches.finish(vm.run_block(node.body, body))
    finally:
        vm.stack.pop()
    body.owner, cls.annotated = cls, body.annotated
    paths = [getattr(base, "path", None) for base in bases if isinstance(base, Unknown)]
    metaclass = (keywords or {}).get("metaclass")
    if any(path and path.startswith("enum.") for path in paths) or site.more:
        return Unknown(f"netlint does not model the class {cls.name}", span)
    bases = [base for base in bases if not (isinstance(base, Unknown) and base.path in _EMPTY_BASES)]
    if metaclass is not None and getattr(metaclass, "path", None) != "abc.ABCMeta":
        bases.append(Unknown(f"{cls.name} has a metaclass", span))
    cls.mro += _linearise(
        vm, [b if isinstance(b, (Class, Unknown)) else Unknown("it is inherited", span) for b in bases]
    )
    if "typing.NamedTuple" in paths:
        cls.is_tuple, cls.fields = True, {name: cls.attrs.pop(name, ABSENT) for name in cls.annotated}
    elif inherited := next((base for base in cls.mro if isinstance(base, Class) and base.fields is not None), None):
        cls.is_tuple, cls.fields = inherited.is_tuple, inherited.fields
    hook = members.find(cls, "__init_subclass__", after=cls)
    if isinstance(hook := hook.function if isinstance(hook, Descriptor) else hook, Function):
        vm.call(hook, [cls], keywords, site)
    return cls


def _linearise(vm: Machine, bases: list[Class | Unknown]) -> list[Class | Unknown]:
    """Python's method resolution order."""
    chains = [*(list(base.mro) if isinstance(base, Class) else [base] for base in bases), list(bases)]
    order: list[Class | Unknown] = []
    while chains := [chain for chain in chains if chain]:
        vm.spend(1 + sum(map(len, chains)) * len(chains) // 16)
        head = next((chain[0] for chain in chains if not any(chain[0] in other[1:] for other in chains)), None)
        if head is None:
            raise vm.fail("TypeError", "Cannot create a consistent method resolution order")
        order.append(head)
        chains = [chain[1:] if chain[0] is head else chain for chain in chains]
    return order


def make_dataclass(vm: Machine, cls: Class) -> Class:
    cls.fields = dict(cls.fields or {})
    for name in (name for name, words in cls.annotated.items() if "ClassVar" not in words):
        cls.fields[name] = cls.attrs.get(name, ABSENT)
        if isinstance(cls.fields[name], Factory):
            del cls.attrs[name]
    cls.attrs.setdefault("__init__", Descriptor("model", reads_keywords(partial(_initialise_dataclass, cls))))
    return cls


def field_values(vm: Machine, cls: Class, args: list[Any], kwargs: TracedDict, site: Site) -> TracedDict:
    """The fields of a new dataclass object or named tuple."""
    fields, values = cls.fields or {}, vm.new_dict(site.span)
    vague = site.more or containers.unsure_of(vm, kwargs) or cls.unread_base
    if not vague and len(args) > len(fields):
        raise vm.fail("TypeError", f"{cls.name}() takes {len(fields)} arguments but {len(args)} were given")
    for key in () if vague else kwargs:
        if key not in list(fields)[len(args) :]:
            problem = "multiple values for argument" if key in fields else "an unexpected keyword argument"
            raise vm.fail("TypeError", f"{cls.name}() got {problem} '{key}'", kwargs.key_spans.get(key))
    for index, (name, default) in enumerate(fields.items()):
        vm.spend(1)
        if index < len(args):
            value, span = args[index], site.span_of(index)
        elif name in kwargs or vague:
            value, span = kwargs.get(name, vague and bare(vague)), kwargs.value_spans.get(name)
        elif default is ABSENT:
            raise vm.fail("TypeError", f"{cls.name}() missing a required argument: '{name}'")
        else:
            value, span = vm.call(default.function, []) if isinstance(default, Factory) else default, cls.span
        containers.put(vm, values, name, value, span)
    return values


def _initialise_dataclass(cls: Class, vm: Machine, instance: Instance, *args: Any) -> None:
    containers.update(vm, instance.attrs, field_values(vm, cls, list(args), vm.kwargs, vm.site))
    if isinstance(members.find(instance.cls, "__post_init__"), Function):
        members.call_special(vm, instance, "__post_init__")


def new_record(cls: Class, values: TracedDict) -> Record:
    record = Record(values.values())
    record.cls, record.span, record.item_spans = cls, values.span, tuple(map(values.value_spans.get, values))
    return record


def instantiate(vm: Machine, cls: Class, args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    if isinstance(members.find(cls, "__new__"), (Function, Descriptor)):
        return vm.call(Unknown(f"{cls.name} has its own __new__", site.span), args, kwargs, site)
    if cls.is_tuple:
        return new_record(cls, field_values(vm, cls, args, kwargs, site))
    is_callable = isinstance(members.find(cls, "__call__"), Function)
    instance = CallableInstance(cls) if is_callable else Instance(cls)
    if cls.is_exception:
        instance.attrs["args"] = new_tuple(args)
    if members.find(cls, "__init__") is not ABSENT:
        vm.call(attributes.get_attr(vm, instance, "__init__"), args, kwargs, site)
    elif (args or kwargs) and not cls.is_exception and not containers.unsure_of(vm, kwargs):
        raise vm.fail("TypeError", f"{cls.name}() takes no arguments")
    return instance


def is_subclass(cls: Class, wanted: Any) -> bool | Unknown:
    path = wanted.path if isinstance(wanted, Unknown) else None
    if path == "builtins.object" or any(
        base is wanted or (path and getattr(base, "path", 0) == path) for base in cls.mro
    ):
        return True
    if isinstance(wanted, Class):
        return bare(cls.unread_base) if cls.unread_base and wanted.is_builtin else False
    if cls.unread_base or path is None or path.startswith(("collections.", "typing.")):
        return Unknown("it tests for a class that netlint has not read")
    return path == f"types.{cls.name}" or (cls.is_tuple and path == "builtins.tuple")


def is_instance(vm: Machine, value: Any, wanted: Any, depth: int = 0) -> bool | Unknown:
    vm.allow_depth(depth)
    if isinstance(wanted, tuple):
        return operators.any_of(is_instance(vm, value, part, depth + 1) for part in wanted)
    if isinstance(wanted, _DATA):
        raise vm.fail("TypeError", "isinstance() arg 2 must be a type, a tuple of types, or a union")
    path = wanted.path if isinstance(wanted, Unknown) else None
    undecided = Unknown("it tests for a class that netlint has not read")
    if path == "builtins.object":
        return True
    if isinstance(value, Unknown):
        return False if isinstance(value, External) and path in PLAIN_TYPES else bare(value)
    if isinstance(value, HostObject):
        answer = value.is_instance(path) if path else None
        return undecided if answer is None else answer
    if isinstance(value, Instance) or (isinstance(value, Record) and isinstance(wanted, Class)):
        return is_subclass(value.cls, wanted)
    if path is None:
        return False if isinstance(wanted, Class) else undecided
    root, name = path.partition(".")[0], path.rpartition(".")[2]
    if path in PLAIN_TYPES:
        return isinstance(value, PLAIN_TYPES[path]) and not isinstance(value, NumpyInt)
    if root in ("typing", "collections", "numbers") and name in _ABSTRACT_TYPES:
        return isinstance(value, _ABSTRACT_TYPES[name]) or (not isinstance(value, _DATA) and undecided)
    if root == "returnn" and name in _RETURNN_TYPES:
        return isinstance(value, _RETURNN_TYPES[name])
    if path in ("builtins.type", "types.FunctionType"):
        return isinstance(value, Class if name == "type" else Function)
    if root == "collections" and isinstance(value, _DATA):
        return (
            isinstance(value, SpecialDict) and value.class_path == path if name.lower().endswith("dict") else undecided
        )
    is_numpy = type(value).__name__.startswith("Numpy")
    if isinstance(value, (*_DATA, Function, Partial)) and root in ("returnn", "tensorflow", "numpy") and not is_numpy:
        return False
    return True if path == "numpy.integer" and isinstance(value, NumpyInt) else undecided
