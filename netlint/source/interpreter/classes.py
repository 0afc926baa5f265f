"""Defining and instantiating classes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import libcst as cst

from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown
from netlint.source.interpreter import attributes, branches, callbacks, containers, copying, members, operands
from netlint.source.interpreter.flow import Site, new_tuple
from netlint.source.interpreter.machine import Machine
from netlint.source.interpreter.objects import (
    CallableInstance,
    Class,
    Descriptor,
    DictInstance,
    FloatInstance,
    Frame,
    Function,
    Instance,
    IntInstance,
    ListInstance,
    Record,
    StrInstance,
)
from netlint.source.interpreter.unknowns import ABSENT, External, bare
from netlint.source.syntax.parsing import NodeSpan
from netlint.source.syntax.scopes import docstring_of, mangle_private_names, scope_of

_EMPTY_BASES = ("builtins.object", "abc.ABC", "typing.Generic", "typing.Protocol", "typing.NamedTuple")
_SCALAR_KINDS: dict[type | None, type] = {int: IntInstance, float: FloatInstance, str: StrInstance}
_HOOKS_OF_SCALARS = frozenset(
    (
        "__new__",
        "__init__",
        "__repr__",
        "__str__",
        "__format__",
        "__init_subclass__",
        "__call__",
        "__setattr__",
        "__copy__",
        "__deepcopy__",
    )
)
"""An object that is also a number or a string can have only these: the evaluator treats it as plain everywhere else."""


def builtin_exception(vm: Machine, python_class: type) -> Class:
    def make() -> Class:
        cls = Class(vm, python_class.__name__, TracedDict())
        cls.is_builtin, cls.stored_as, cls.path = True, BaseException, f"builtins.{cls.name}"
        cls.mro += [builtin_exception(vm, base) for base in python_class.__mro__[1:-1]]
        return cls

    return vm.singleton(f"builtins.{python_class.__name__}", make)


def define(vm: Machine, node: cst.ClassDef, frame: Frame) -> Any:
    span = NodeSpan(frame.source, node.name)
    bases, keywords, site = operands.arguments(vm, [*node.bases, *node.keywords], frame, span, None)
    mangle_private_names(node, frame.source)
    names = vm.new_dict(span)
    names.update(__module__=frame.module.get("__name__"), __doc__=docstring_of(node.body))
    parent = frame.parent if frame.kind == "class" else frame
    body = Frame("class", names, frame.module, frame.source, parent, scope_of(node.body, frame.source))
    vm.push(body)
    try:
        branches.finish(vm.run_block(node.body, body))
    finally:
        vm.stack.pop()
    if site.more:
        return Unknown(f"the bases of {node.name.value} are not known", span)
    paths = [base.path or "" for base in bases if isinstance(base, Unknown)]
    if "typing.TypedDict" in paths:
        return External("builtins.dict")
    if any(path.startswith(("enum.", "netlint.")) for path in paths):
        return Unknown(f"netlint does not model the class {node.name.value}", span)
    keywords = vm.new_dict() if keywords is None else keywords
    written = keywords.pop("metaclass", None)
    if meta := _metaclass(vm, written, bases):
        if members.find(meta, "__prepare__") is not ABSENT:
            return vm.call(Unknown(f"{meta.name} prepares its classes", span), [meta, names, *bases])
        cls = vm.call(meta, [node.name.value, new_tuple(bases), names], keywords, Site(span))
    else:
        is_abstract = getattr(written, "path", None) == "abc.ABCMeta"
        unread = [] if written is None or is_abstract else [Unknown(f"{node.name.value} has an unread metaclass", span)]
        cls = create(vm, None, node.name.value, [*bases, *unread], names, keywords, span, body)
        cls.is_abstract_base |= is_abstract
    if isinstance(cls, Class):
        body.owner, cls.annotated = cls, body.annotated
    return cls


def _resolved(vm: Machine, base: Any) -> Class | Unknown:
    if isinstance(base, Unknown):
        return (vm.library.base_class(vm, base.path) if base.path else None) or base
    return base if isinstance(base, Class) else Unknown("it derives from an object that is no class")


def _metaclass(vm: Machine, written: Any, bases: Sequence[Any]) -> Class | None:
    """The most derived one."""
    metas = [written, *(base.meta for base in bases if isinstance(base, Class))]
    return max((meta for meta in metas if isinstance(meta, Class)), key=lambda meta: len(meta.mro), default=None)


def create(
    vm: Machine,
    meta: Class | None,
    name: str,
    bases: Sequence[Any],
    names: TracedDict,
    keywords: TracedDict,
    span: Span | None,
    body: Frame | None = None,
) -> Class:
    """What `type.__new__` does."""
    cls = Class(vm, name, names if body else copying.copy(vm, names), span)
    paths = [base.path for base in bases if isinstance(base, Unknown)]
    parents = [_resolved(vm, base) for base in bases if not (isinstance(base, Unknown) and base.path in _EMPTY_BASES)]
    cls.meta = meta
    cls.mro += _linearise(vm, parents)
    known = [base for base in cls.mro[1:] if isinstance(base, Class)]
    cls.stored_as = next((base.stored_as for base in known if base.stored_as), None)
    cls.fields = next((base.fields for base in known if base.fields is not None), None)
    cls.is_abstract_base = "abc.ABC" in paths or any(base.is_abstract_base for base in known)
    if body:
        body.owner, cls.annotated = cls, body.annotated
    if "typing.NamedTuple" in paths:
        cls.stored_as, cls.fields = tuple, {field: cls.attrs.pop(field, ABSENT) for field in cls.annotated}
    if "__eq__" in cls.attrs:
        cls.attrs.setdefault("__hash__", None)
    for hook, kind in (
        ("__new__", "staticmethod"),
        ("__init_subclass__", "classmethod"),
        ("__class_getitem__", "classmethod"),
    ):
        if isinstance(cls.attrs.get(hook), Function):
            cls.attrs[hook] = Descriptor(kind, cls.attrs[hook])
    for key, member in list(cls.attrs.items()):
        if members.defines(member, "__set_name__"):
            members.call_special(vm, member, "__set_name__", cls, key)
    if isinstance(hook := members.find(cls, "__init_subclass__", after=cls), Descriptor):
        vm.call(hook.function, [cls], keywords, Site(span))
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


def field_values(vm: Machine, cls: Class, args: list[Any], kwargs: TracedDict, site: Site) -> TracedDict:
    """The fields of a new named tuple."""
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
            value, span = default, cls.span
        containers.put(vm, values, name, value, span)
    return values


def new_record(cls: Class, values: TracedDict) -> Record:
    record = Record(values.values())
    record.cls, record.span, record.item_spans = cls, values.span, tuple(map(values.value_spans.get, values))
    return record


def instantiate(vm: Machine, cls: Class, args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    if cls.meta and isinstance(hook := members.find(cls.meta, "__call__"), Function):
        return vm.call(hook, [cls, *args], kwargs, site.shifted())
    return construct(vm, cls, args, kwargs, site)


def construct(vm: Machine, cls: Class, args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    """What `type.__call__` does."""
    new = members.find(cls, "__new__")
    if isinstance(new, Descriptor):
        made = vm.call(new.function, [cls, *args], kwargs, site.shifted())
    else:
        made = allocate(vm, cls, args, kwargs, site)
    own = made.cls if isinstance(made, (Instance, Record)) else made.meta if isinstance(made, Class) else None
    if own is None or cls not in own.mro:
        return made
    init = members.find(own, "__init__")
    if isinstance(init, Unknown):
        vm.call(attributes.get_attr(vm, made, "__init__"), args, kwargs, site)
    elif init is not ABSENT:
        vm.call(members.bound(vm, init, made, own, "__init__"), args, kwargs, site)
    elif isinstance(made, (dict, list)):
        vm.call(vm.library.member(vm, made, "__init__"), args, kwargs, site)
    elif (args or kwargs) and not (cls.stored_as or new is not ABSENT or containers.unsure_of(vm, kwargs)):
        raise vm.fail("TypeError", f"{cls.name}() takes no arguments")
    if members.defines(made, "__del__"):
        callbacks.may_call(vm, attributes.get_attr(vm, made, "__del__"), Unknown("an object may be finalised"))
    return made


def allocate(vm: Machine, cls: Class, args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    """What the `__new__` of its built-in base does."""
    kind = cls.stored_as
    made: Any
    if cls.is_abstract_base and not cls.unread_base and (missing := _abstract_methods(cls)):
        raise vm.fail("TypeError", f"Can't instantiate abstract class {cls.name} with abstract method {missing[0]}")
    if kind is tuple:
        return new_record(cls, field_values(vm, cls, args, kwargs, site))
    if kind is type:
        if (
            len(args) == 3
            and isinstance(args[0], str)
            and isinstance(args[1], tuple)
            and isinstance(args[2], TracedDict)
        ):
            return create(vm, cls, args[0], args[1], args[2], kwargs, site.span)
        return Unknown("it makes a class from unknown parts", site.span)
    if kind in _SCALAR_KINDS:
        value = vm.call(External(f"builtins.{kind.__name__}"), args, kwargs, site) if kind else None
        if isinstance(value, Unknown) or _hooks(cls) - _HOOKS_OF_SCALARS:
            return bare(value) if isinstance(value, Unknown) else Unknown(f"{cls.name} changes how a plain value acts")
        made = _SCALAR_KINDS[kind].__new__(_SCALAR_KINDS[kind], value)
    elif kind in (dict, list):
        made = vm.fresh(DictInstance("") if kind is dict else ListInstance())
        made.span = site.span
    else:
        made = (CallableInstance if isinstance(members.find(cls, "__call__"), (Function, Descriptor)) else Instance)(
            cls
        )
    if kind not in (None, BaseException):
        Instance.__init__(made, cls)
    elif kind:
        made.attrs["args"] = new_tuple(args)
    return made


def _hooks(cls: Class) -> set[str]:
    own = (base.attrs for base in cls.mro if isinstance(base, Class))
    return {
        name for attrs in own for name, x in attrs.items() if name[:2] == "__" and isinstance(x, (Function, Descriptor))
    }


def _abstract_methods(cls: Class) -> list[str]:
    names = {name for base in cls.mro if isinstance(base, Class) for name in base.attrs}
    found = ((name, getattr(member := members.find(cls, name), "function", member)) for name in sorted(names))
    return [name for name, member in found if isinstance(member, Function) and member.attrs.get("__isabstractmethod__")]
