"""Getting and setting attributes. A config never reaches an attribute of one of Python's own objects."""

from __future__ import annotations

from functools import partial
from typing import Any

from netlint.model.callables import ConfigError, HostObject
from netlint.model.spans import Span
from netlint.model.values import NumpyInt, TracedDict, Unknown
from netlint.source.interpreter import containers, members
from netlint.source.interpreter.flow import Site, new_tuple
from netlint.source.interpreter.machine import Machine, Modelled
from netlint.source.interpreter.merging import Merger
from netlint.source.interpreter.objects import (
    Array,
    Class,
    Descriptor,
    Function,
    Instance,
    Module,
    NumpyFloat,
    Partial,
    Record,
    SpecialDict,
    Super,
    type_name,
)
from netlint.source.interpreter.unknowns import (
    ABSENT,
    PLAIN_VALUES,
    SCALARS,
    Alias,
    External,
    Method,
    from_host,
    present,
)
from netlint.source.syntax.scopes import docstring_of

_PLAIN = (bool, int, float, complex, str, bytes, dict, list, tuple, set, frozenset, range, type(None))


def get_attr(vm: Machine, owner: Any, name: str) -> Any:
    if type(owner) in PLAIN_VALUES and (found := vm.library.member(vm, owner, name)) is not ABSENT:
        return found
    if isinstance(owner, Unknown) and not isinstance(owner, Array):
        if name in ("f_globals", "f_locals"):
            return Alias(owner, [vm.config.values, *(frame.module for frame in vm.stack)])
        if owner.path and not getattr(owner, "targets", ()):
            return vm.library.attribute(vm, owner, name)
        targets = getattr(owner, "targets", ())
        vm.escape([t for t in targets if _runs_code(t, name, "__getattribute__", "__getattr__")], owner)
        return Alias(owner, [t.attrs.get(name, t) if isinstance(t, Instance) else t for t in targets])
    if isinstance(owner, HostObject):
        return from_host(owner.get_attr(name), f"the attribute {name}")
    if isinstance(owner, (Instance, Record)):
        return _instance_attr(vm, owner, name)
    if isinstance(owner, Class):
        return _class_attr(vm, owner, name)
    if isinstance(owner, Super):
        return _super_attr(vm, owner, name)
    if isinstance(owner, Module):
        return module_attr(vm, owner, name)
    if isinstance(owner, Modelled):
        return owner.attribute(vm, name)
    if isinstance(owner, Function) and (found := _function_attr(vm, owner, name)) is not ABSENT:
        return found
    if isinstance(owner, Descriptor) and name in ("getter", "setter", "deleter"):
        return Method(partial(_with_accessor, name), owner)
    if isinstance(owner, Descriptor) and name in ("fget", "__func__", "fset"):
        return owner.setter if name == "fset" else owner.function
    if isinstance(owner, Partial) and owner.kwargs is not None and name in ("func", "args", "keywords"):
        return {"func": owner.function, "args": new_tuple(owner.args), "keywords": owner.kwargs}[name]
    if isinstance(owner, Partial) and owner.kwargs is None and name in ("__name__", "__doc__"):
        return get_attr(vm, owner.function, name)
    if (found := vm.library.member(vm, owner, name)) is not ABSENT:
        return found
    plain = next((cls for cls in _PLAIN if isinstance(owner, cls)), None)
    if plain and not hasattr(plain, name) and not isinstance(owner, (NumpyInt, NumpyFloat, SpecialDict)):
        raise _no_attribute(vm, owner, name, dir(plain))
    return Alias(Unknown(f"netlint does not model the attribute {name}"), [owner])


def _runs_code(owner: Any, name: str, *hooks: str) -> bool:
    """Whether reaching this attribute may run a method, which could change the object."""
    if not isinstance(owner, Instance):
        return False
    return members.is_data_descriptor(members.find(owner.cls, name)) or any(members.defines(owner, x) for x in hooks)


def _no_attribute(vm: Machine, owner: Any, name: str, candidates: Any) -> Exception:
    what = f"type object '{owner.name}'" if isinstance(owner, Class) else f"'{type_name(owner)}' object"
    return vm.fail("AttributeError", f"{what} has no attribute '{name}'{containers.suggestion(vm, name, candidates)}")


def _function_attr(vm: Machine, function: Function, name: str) -> Any:
    if name in function.attrs:
        return present(function.attrs[name])
    if name == "__doc__":
        return docstring_of(function.node.body)
    if name in ("__name__", "__dict__"):
        return function.name if name == "__name__" else function.attrs
    if name == "__module__" or (name == "__qualname__" and function.frame.kind == "module"):
        return function.frame.module.get("__name__") if name == "__module__" else function.name
    if not name.startswith("__") or name in ("__wrapped__", "__isabstractmethod__"):
        raise _no_attribute(vm, function, name, function.attrs)
    return ABSENT


def _with_accessor(which: str, vm: Machine, old: Descriptor, function: Any) -> Descriptor:
    accessors = {"getter": old.function, "setter": old.setter, "deleter": old.deleter, which: function}
    return Descriptor(old.kind, *accessors.values())


def _instance_attr(vm: Machine, owner: Instance | Record, name: str) -> Any:
    try:
        if members.defines(owner, "__getattribute__"):
            return members.call_special(vm, owner, "__getattribute__", name)
        return plain_attr(vm, owner, name)
    except ConfigError as error:
        if error.kind != "AttributeError" or not members.defines(owner, "__getattr__"):
            raise
    return members.call_special(vm, owner, "__getattr__", name)


def plain_attr(vm: Machine, owner: Instance | Record, name: str) -> Any:
    """What `object.__getattribute__` does."""
    cls, member = owner.cls, members.find(owner.cls, name)
    if name == "__class__":
        return cls
    if isinstance(owner, Record):
        if name in (cls.fields or ()):
            return owner[list(cls.fields or ()).index(name)]
    elif name == "__dict__":
        return owner.attrs
    elif not members.is_data_descriptor(member):
        value = containers.look_up(vm, owner.attrs, name)
        if value is not ABSENT and (name in owner.attrs or not isinstance(member, (Function, Descriptor))):
            if isinstance(value, Unknown) and value.maybe_absent:
                return Alias(value, [value, member, *([] if name in owner.attrs else [owner])])
            return value
    if isinstance(member, Unknown) and cls.unread_base and not any(name in getattr(x, "attrs", ()) for x in cls.mro):
        return _inherited(member, owner)
    if member is not ABSENT:
        return members.bound(vm, member, owner, cls, name)
    if (found := vm.library.member(vm, owner, name)) is not ABSENT:
        return found
    if cls.is_exception and name in ("__cause__", "__context__"):
        return None if name == "__cause__" else Unknown("it depends on which exception was being handled")
    if name.startswith("__") or cls.is_exception or (cls.stored_as and hasattr(cls.stored_as, name)):
        return Alias(Unknown(f"netlint does not model the attribute {name}"), [owner])
    hint = () if members.defines(owner, "__getattr__") else [*getattr(owner, "attrs", ()), *cls.attrs]
    raise _no_attribute(vm, owner, name, hint)


def _inherited(member: Unknown, owner: Any) -> Unknown:
    """A member of an unread base. Calling it may change the object."""
    found = Alias(member, [owner])
    found.path = None if (member.path or "").startswith("builtins.") else member.path
    return found


def _class_attr(vm: Machine, cls: Class, name: str) -> Any:
    of_meta = members.find(cls.meta, name) if cls.meta else ABSENT
    if cls.meta and members.is_data_descriptor(of_meta):
        return members.bound(vm, of_meta, cls, cls.meta, name)
    if name == "__name__" or (name == "__qualname__" and cls.attrs.get("__module__") and len(vm.stack) < 3):
        return cls.name
    if name in ("__dict__", "__class__"):
        return cls.attrs if name == "__dict__" else cls.meta or External("builtins.type")
    if name == "__annotations__" and cls.annotated:
        return TracedDict(dict.fromkeys(cls.annotated, Unknown("it is an annotation")))
    if (member := members.find(cls, name)) is not ABSENT:
        return members.bound(vm, member, ABSENT, cls, name)
    if cls.meta and of_meta is not ABSENT:
        return members.bound(vm, of_meta, cls, cls.meta, name)
    if (found := vm.library.member(vm, cls, name)) is not ABSENT:
        return found
    if name.startswith("__") or name == "mro" or (cls.stored_as and (hasattr(cls.stored_as, name) or name[0] == "_")):
        return Unknown(f"netlint does not model the attribute {name}")
    if (value := members.call_special(vm, cls, "__getattr__", name)) is not ABSENT:
        return value
    raise _no_attribute(vm, cls, name, cls.attrs)


def _super_attr(vm: Machine, proxy: Super, name: str) -> Any:
    receiver = proxy.receiver
    is_class = isinstance(receiver, Class) and proxy.after in receiver.mro
    cls: Any = receiver if is_class else receiver.meta if isinstance(receiver, Class) else receiver.cls
    member = members.find(cls, name, after=proxy.after)
    if isinstance(member, Unknown) and cls.unread_base:
        return _inherited(member, receiver)
    if member is not ABSENT:
        return members.bound(vm, member, ABSENT if is_class else receiver, cls, name)
    if (found := vm.library.member(vm, proxy, name)) is not ABSENT:
        return found
    if name.startswith("__") or (cls.stored_as and hasattr(cls.stored_as, name)):
        return Alias(Unknown(f"netlint does not model object.{name}"), [receiver])
    raise vm.fail("AttributeError", f"'super' object has no attribute '{name}'")


def set_attr(vm: Machine, owner: Any, name: str, value: Any, span: Span | None) -> None:
    """`owner.name = value`, or `del owner.name` if the value is `ABSENT`."""
    hook, arguments = ("__delattr__", [name]) if value is ABSENT else ("__setattr__", [name, value])
    cls = owner.cls if isinstance(owner, Instance) else owner.meta if isinstance(owner, Class) else None
    if cls and isinstance(member := members.find(cls, hook), (Function, Descriptor)):
        vm.call(members.bound(vm, member, owner, cls, hook), arguments, None, Site(span))
    elif isinstance(owner, (Instance, Class, Function, Module)):
        set_plain_attr(vm, owner, name, value, span)
    elif isinstance(owner, HostObject):
        undecided = Unknown(f"{name} is set in an undecidable branch, or deleted", span)
        owner.set_attr(name, undecided if vm.holds or value is ABSENT else value)
    elif isinstance(owner, SpecialDict) and name == "default_factory":
        vm.journal.set_field(owner, "factory", value)
    elif isinstance(owner, Record) and name not in (owner.cls.fields or ()):
        containers.put(vm, owner.cls.attrs, name, Unknown(f"{name} is set on a named tuple", span))
    elif isinstance(owner, (*SCALARS, dict, list, tuple, set)) and not isinstance(owner, SpecialDict):
        raise _no_attribute(vm, owner, name, ())
    elif isinstance(owner, Alias):
        for target in owner.targets:
            if _runs_code(target, name, hook):
                vm.escape([target, value], owner)
            elif isinstance(target, (Instance, Class, Function)):
                containers.put(vm, target.attrs, name, Merger(vm, owner).join(target.attrs.get(name, ABSENT), value))
    else:
        vm.library.set_member(vm, owner, name, value, span)


def set_plain_attr(vm: Machine, owner: Any, name: str, value: Any, span: Span | None) -> None:
    """What `object.__setattr__` and `object.__delattr__` do."""
    member = members.find(owner.cls, name) if isinstance(owner, Instance) else ABSENT
    attrs, given = owner.names if isinstance(owner, Module) else owner.attrs, [] if value is ABSENT else [value]
    if isinstance(member, Descriptor) and member.kind == "property":
        if (accessor := member.setter if given else member.deleter) is None:
            raise vm.fail("AttributeError", f"property '{name}' of '{type_name(owner)}' object has no setter")
        vm.call(accessor, [owner, *given], None, Site(span))
    elif members.is_data_descriptor(member):
        if members.call_special(vm, member, "__set__" if given else "__delete__", owner, *given) is ABSENT:
            raise _no_attribute(vm, owner, name, ())
    elif isinstance(owner, Instance) and name in ("__dict__", "__class__"):
        is_known = isinstance(value, TracedDict if name == "__dict__" else Class)
        field = "attrs" if name == "__dict__" else "cls"
        if is_known and not vm.holds:
            setattr(owner, field, value)
        else:
            vm.escape([owner, value], Unknown(f"its {name} is replaced", span))
    elif isinstance(owner, Function) and name in ("__defaults__", "__kwdefaults__"):
        unknown = Alias(Unknown("the function's defaults are replaced", span), vm.contents(value))
        parameters = owner.node.params
        owner.defaults = {x.name.value: (unknown, span) for x in (*parameters.params, *parameters.kwonly_params)}
    elif isinstance(owner, Class) and name == "__bases__":
        owner.mro[1:] = [Unknown("the class's bases are replaced", span)]
    elif not given:
        if containers.look_up(vm, attrs, name) is ABSENT:
            raise _no_attribute(vm, owner, name, attrs)
        containers.remove(vm, attrs, name)
    elif isinstance(owner, Instance) and _lacks_slot(owner.cls, name):
        raise _no_attribute(vm, owner, name, ())
    else:
        containers.put(vm, attrs, name, value, span)


def _lacks_slot(cls: Class, name: str) -> bool:
    if "__slots__" not in cls.attrs or cls.stored_as:
        return False
    slots = [base.attrs.get("__slots__") if isinstance(base, Class) else None for base in cls.mro]
    named = [[each] if isinstance(each, str) else each for each in slots]
    is_closed = all(isinstance(each, (tuple, list)) and all(isinstance(x, str) for x in each) for each in named)
    return is_closed and not any(x == "__dict__" or name.endswith(x) for each in named for x in each or ())


def module_attr(vm: Machine, module: Module, name: str) -> Any:
    if name == "__dict__":
        return module.names
    value = containers.look_up(vm, module.names, name)
    if value is not ABSENT:
        return present(value)
    if name.startswith("__") or "__getattr__" in module.names or module.names.get("__file__") is None:
        return Unknown(f"netlint does not know {module.name}.{name}")
    hint = containers.suggestion(vm, name, module.names)
    raise vm.fail("AttributeError", f"module '{module.name}' has no attribute '{name}'{hint}")
