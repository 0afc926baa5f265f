"""Finding what a class defines, and calling special methods."""

from __future__ import annotations

from typing import Any

from netlint.model.callables import HostObject, TypedValue
from netlint.model.values import Unknown
from netlint.source.interpreter.machine import Machine, Model, Modelled, if_it_fits, reads_keywords
from netlint.source.interpreter.objects import Array, Class, Descriptor, Function, Instance, Partial, Record
from netlint.source.interpreter.unknowns import ABSENT, PLAIN_VALUES, Alias, Method, present


def find(cls: Class, name: str, after: Class | None = None) -> Any:
    """The attribute as a class or its bases define it, or `ABSENT`."""
    for base in cls.mro[cls.mro.index(after) + 1 :] if after in cls.mro else cls.mro:
        if isinstance(base, Unknown):
            return Unknown(base.cause, base.span, path=base.path and f"{base.path}.{name}")
        if name in base.attrs:
            return present(base.attrs[name])
    return ABSENT


def defines(owner: Any, name: str) -> bool:
    """Whether the owner's class has code of its own under this name, such as a hook that overrides a dict's."""
    return isinstance(owner, (Instance, Record)) and isinstance(find(owner.cls, name), (Function, Descriptor, Partial))


def is_data_descriptor(member: Any) -> bool:
    """These win over an object's own attributes."""
    if isinstance(member, Descriptor):
        return member.kind == "property"
    return isinstance(member, Instance) and (defines(member, "__set__") or defines(member, "__delete__"))


def bound(vm: Machine, member: Any, instance: Any, cls: Class, name: str) -> Any:
    """A class's member, as seen through an instance, or through the class if `instance` is `ABSENT`."""
    if isinstance(member, Function):
        return member if instance is ABSENT else Partial(vm, member, [instance])
    if isinstance(member, Instance) and defines(member, "__get__"):
        return call_special(vm, member, "__get__", None if instance is ABSENT else instance, cls)
    if isinstance(member, Alias) and instance is not ABSENT and not isinstance(member, Method):
        return Alias(member, [member, instance])  # it may be a method, which would get the object
    if not isinstance(member, Descriptor):
        return member
    if member.kind in ("staticmethod", "classmethod"):
        return member.function if member.kind == "staticmethod" else Partial(vm, member.function, [cls])
    if member.kind == "model":
        return Method(member.function, instance) if instance is not ABSENT else unbound(member.function)
    if instance is ABSENT:
        return member
    value = vm.call(member.function, [instance])
    if member.kind == "cached_property" and isinstance(instance, Instance):
        vm.journal.note(instance.attrs, name)
        instance.attrs[name] = value
    return value


def unbound(model: Model) -> Method:
    """A model as a value that the config can call."""

    def without_receiver(vm: Machine, _: None, /, *args: Any, **kwargs: Any) -> Any:
        return if_it_fits(model, vm, *args, **kwargs)

    return Method(reads_keywords(without_receiver) if hasattr(model, "reads_keywords") else without_receiver, None)


def call_special(vm: Machine, owner: Any, name: str, *args: Any) -> Any:
    """Call a special method such as `__len__`, or give `ABSENT` if the object has none."""
    if type(owner) in PLAIN_VALUES:
        return ABSENT
    if isinstance(owner, TypedValue):
        result = owner.special(name, *args)
        return ABSENT if result is NotImplemented else result
    if isinstance(owner, HostObject):
        method = owner.get_attr(name)
        return ABSENT if method is NotImplemented else vm.call(method, list(args))
    if isinstance(owner, (Modelled, Array)):
        method = owner.attribute(vm, name) if isinstance(owner, Modelled) else vm.library.member(vm, owner, name)
        return vm.call(method, list(args)) if isinstance(method, Method) else ABSENT
    cls = owner.cls if isinstance(owner, (Instance, Record)) else owner.meta if isinstance(owner, Class) else None
    if cls is None or (member := find(cls, name)) is ABSENT:
        return ABSENT
    if isinstance(member, Unknown):  # an unread base may have it, and then it may change the object
        return vm.call(Alias(member, [owner]), list(args))
    return vm.call(bound(vm, member, owner, cls, name), list(args))


def as_index(vm: Machine, value: Any) -> Any:
    if isinstance(value, TypedValue):
        return index if isinstance(index := value.special("__index__"), int) else value
    is_object = isinstance(value, Instance) and not isinstance(value, int)
    return call_special(vm, value, "__index__") if is_object and defines(value, "__index__") else value
