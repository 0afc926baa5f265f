"""Finding what a class defines, and calling special methods."""

from __future__ import annotations

from typing import Any

from netlint.model.callables import HostObject
from netlint.model.values import Unknown
from netlint.source.interpreter.machine import Machine, Modelled
from netlint.source.interpreter.objects import Array, Class, Descriptor, Function, Instance, Partial, Record
from netlint.source.interpreter.unknowns import ABSENT, Method, present


def find(cls: Class, name: str, after: Class | None = None) -> Any:
    """The attribute as a class or its bases define it, or `ABSENT`."""
    for base in cls.mro[cls.mro.index(after) + 1 :] if after in cls.mro else cls.mro:
        if isinstance(base, Unknown):
            return Unknown(base.cause, base.span, path=base.path and f"{base.path}.{name}")
        if name in base.attrs:
            return present(base.attrs[name])
    return ABSENT


def has_own_equality(cls: Class) -> bool:
    return cls.fields is not None or find(cls, "__eq__") is not ABSENT


def bound(vm: Machine, member: Any, instance: Any, cls: Class, name: str) -> Any:
    """A class's member, as seen through an instance, or through the class if `instance` is `ABSENT`."""
    if isinstance(member, Function) and instance is not ABSENT:
        return Partial(vm, member, [instance])
    if not isinstance(member, Descriptor):
        return member
    if member.kind in ("staticmethod", "classmethod"):
        return member.function if member.kind == "staticmethod" else Partial(vm, member.function, [cls])
    if member.kind == "model":
        return Method(member.function, instance)
    if instance is ABSENT:
        return member
    value = vm.call(member.function, [instance])
    if member.kind == "cached_property" and isinstance(instance, Instance):
        vm.journal.note(instance.attrs, name)
        instance.attrs[name] = value
    return value


def call_special(vm: Machine, owner: Any, name: str, *args: Any) -> Any:
    """Call a special method such as `__len__`, or give `ABSENT` if the object has none."""
    if isinstance(owner, HostObject):
        method = owner.get_attr(name)
        return ABSENT if method is NotImplemented else vm.call(method, list(args))
    if isinstance(owner, (Modelled, Array)):
        method = owner.attribute(vm, name) if isinstance(owner, Modelled) else vm.library.member(vm, owner, name)
        return vm.call(method, list(args)) if isinstance(method, Method) else ABSENT
    if not isinstance(owner, (Instance, Record)) or (member := find(owner.cls, name)) is ABSENT:
        return ABSENT
    return vm.call(bound(vm, member, owner, owner.cls, name), list(args))
