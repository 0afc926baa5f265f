"""Getting and setting attributes. A config never reaches an attribute of one of Python's own objects."""

from __future__ import annotations

from typing import Any

from netlint.model.callables import HostObject
from netlint.model.spans import Span
from netlint.model.values import NumpyInt, Unknown
from netlint.source.interpreter import containers, members
from netlint.source.interpreter.flow import new_tuple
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
    Record,
    SpecialDict,
    Super,
    type_name,
)
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, Alias, Method, bare, from_host, present

_PLAIN = (bool, int, float, complex, str, bytes, dict, list, tuple, set, frozenset, range, type(None))


def get_attr(vm: Machine, owner: Any, name: str) -> Any:
    if isinstance(owner, Unknown) and not isinstance(owner, Array):
        if name in ("f_globals", "f_locals"):
            return Alias(owner, [vm.config.values, *(frame.module for frame in vm.stack)])
        if owner.path:
            return vm.library.attribute(vm, owner, name)
        targets = getattr(owner, "targets", ())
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
    if isinstance(owner, Function):
        if name in owner.attrs or name in ("__name__", "__qualname__"):
            return present(owner.attrs.get(name, owner.name))
        if not name.startswith("__"):
            raise _no_attribute(vm, owner, name, owner.attrs)
    if isinstance(owner, Descriptor) and name == "setter":
        return Method(lambda vm, old, setter: Descriptor(old.kind, old.function, setter), owner)
    if (found := vm.library.member(vm, owner, name)) is not ABSENT:
        return found
    plain = next((cls for cls in _PLAIN if isinstance(owner, cls)), None)
    if plain and not hasattr(plain, name) and not isinstance(owner, (NumpyInt, NumpyFloat, SpecialDict)):
        raise _no_attribute(vm, owner, name, dir(plain))
    return Alias(Unknown(f"netlint does not model the attribute {name}"), [owner])


def _no_attribute(vm: Machine, owner: Any, name: str, candidates: Any) -> Exception:
    what = f"type object '{owner.name}'" if isinstance(owner, Class) else f"'{type_name(owner)}' object"
    return vm.fail("AttributeError", f"{what} has no attribute '{name}'{containers.suggestion(vm, name, candidates)}")


def _instance_attr(vm: Machine, owner: Instance | Record, name: str) -> Any:
    cls = owner.cls
    if name == "__class__":
        return cls
    if isinstance(owner, Record):
        if name in (cls.fields or ()):
            return owner[list(cls.fields or ()).index(name)]
    elif name == "__dict__":
        return owner.attrs
    member = members.find(cls, name)
    if isinstance(owner, Instance) and not (isinstance(member, Descriptor) and member.kind == "property"):
        value = containers.look_up(vm, owner.attrs, name)
        if value is not ABSENT and (name in owner.attrs or not isinstance(member, (Function, Descriptor))):
            return present(value)
    if isinstance(member, Unknown) and member.path and member.path.startswith("builtins."):
        return bare(member)
    if member is not ABSENT:
        return members.bound(vm, member, owner, cls, name)
    if isinstance(owner, Record) and (found := vm.library.member(vm, owner, name)) is not ABSENT:
        return found
    if (value := members.call_special(vm, owner, "__getattr__", name)) is not ABSENT:
        return value
    if name.startswith("__") or cls.is_exception:
        return Alias(Unknown(f"netlint does not model the attribute {name}"), [owner])
    raise _no_attribute(vm, owner, name, [*getattr(owner, "attrs", ()), *cls.attrs])


def _class_attr(vm: Machine, cls: Class, name: str) -> Any:
    if name in ("__name__", "__qualname__"):
        return cls.name
    if (member := members.find(cls, name)) is not ABSENT:
        return members.bound(vm, member, ABSENT, cls, name)
    if name == "_fields" and cls.is_tuple:
        return new_tuple(cls.fields or ())
    if name.startswith("_") or name == "mro" or cls.is_tuple or cls.is_exception:
        return Unknown(f"netlint does not model the attribute {name}")
    raise _no_attribute(vm, cls, name, cls.attrs)


def _super_attr(vm: Machine, proxy: Super, name: str) -> Any:
    receiver = proxy.receiver
    cls = receiver if isinstance(receiver, Class) else receiver.cls
    member = members.find(cls, name, after=proxy.after)
    if member is not ABSENT:
        is_builtin = isinstance(member, Unknown) and (member.path or "").startswith("builtins.")
        return (
            bare(member)
            if is_builtin
            else members.bound(vm, member, ABSENT if receiver is cls else receiver, cls, name)
        )
    if name == "__init__" and cls.is_exception:
        return Method(lambda vm, owner, *args: containers.put(vm, owner.attrs, "args", new_tuple(args)), receiver)
    if name == "__setattr__" and isinstance(receiver, Instance):
        return Method(lambda vm, owner, key, value: containers.store(vm, owner.attrs, key, value), receiver)
    if name in ("__init__", "__init_subclass__"):
        return Method(lambda vm, owner, /, *args, **kwargs: None, receiver)
    if name.startswith("__"):
        return Alias(Unknown(f"netlint does not model object.{name}"), [receiver])
    raise vm.fail("AttributeError", f"'super' object has no attribute '{name}'")


def set_attr(vm: Machine, owner: Any, name: str, value: Any, span: Span | None) -> None:
    """`owner.name = value`, or `del owner.name` if the value is `ABSENT`."""
    if isinstance(owner, Instance) and value is not ABSENT:
        member = members.find(owner.cls, name)
        if isinstance(member, Descriptor) and member.setter:
            vm.call(member.setter, [owner, value])
            return
        if isinstance(members.find(owner.cls, "__setattr__"), Function):
            members.call_special(vm, owner, "__setattr__", name, value)
            return
    if isinstance(owner, (Instance, Class, Function, Module)):
        attrs = owner.names if isinstance(owner, Module) else owner.attrs
        containers.remove(vm, attrs, name) if value is ABSENT else containers.put(vm, attrs, name, value, span)
    elif isinstance(owner, HostObject):
        undecided = Unknown(f"{name} is set in an undecidable branch, or deleted", span)
        owner.set_attr(name, undecided if vm.holds or value is ABSENT else value)
    elif isinstance(owner, (*SCALARS, dict, list, tuple, set)) and not isinstance(owner, SpecialDict):
        raise _no_attribute(vm, owner, name, ())
    elif isinstance(owner, Alias):
        for target in owner.targets:
            if isinstance(target, Instance):
                containers.put(vm, target.attrs, name, Merger(vm, owner).join(target.attrs.get(name, ABSENT), value))
    else:
        vm.library.set_member(vm, owner, name, value, span)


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
