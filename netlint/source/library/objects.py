"""What `object` and `type` give to the classes of a config, and the built-in classes that those can derive from."""

from __future__ import annotations

from typing import Any

from netlint.model.values import TracedDict, Unknown
from netlint.source.interpreter import attributes, classes, containers, handlers, members
from netlint.source.interpreter.flow import Site, new_tuple
from netlint.source.interpreter.machine import Machine, Model, reads_keywords
from netlint.source.interpreter.objects import Class, Descriptor, Function, Instance, Lazy, Record, Super
from netlint.source.interpreter.unknowns import ABSENT, External, Method, Opaque, Raised, bare
from netlint.source.library import methods

_STORED_AS: dict[str, type] = {
    **{f"builtins.{cls.__name__}": cls for cls in (dict, list, int, float, str, type)},
    "collections.OrderedDict": dict,
}


def builtin_base(vm: Machine, path: str) -> Class | None:
    def make() -> Class:
        cls = Class(vm, path.rpartition(".")[2], TracedDict())
        cls.path, cls.stored_as, cls.is_builtin = path, _STORED_AS[path], True
        return cls

    return vm.singleton(f"base {path}", make) if path in _STORED_AS else None


@reads_keywords
def _new(vm: Machine, cls: Any, /, *args: Any) -> Any:
    site = vm.site
    rest = Site(site.span, site.name, site.argument_spans[1:])
    return classes.allocate(vm, cls, list(args), vm.kwargs, rest) if isinstance(cls, Class) else NotImplemented


@reads_keywords
def _init(vm: Machine, own: Any, /, *args: Any) -> Any:
    if isinstance(own, (dict, list)):
        return vm.call(methods.member(vm, own, "__init__"), list(args), vm.kwargs, vm.site)
    if isinstance(own, Instance) and own.cls.is_exception:
        containers.put(vm, own.attrs, "args", new_tuple(args))
    return None


def _set(vm: Machine, own: Any, name: Any, value: Any = ABSENT, /) -> Any:
    if not isinstance(name, str) or not isinstance(own, (Instance, Class)):
        return NotImplemented
    return attributes.set_plain_attr(vm, own, name, value, vm.site.span)


def _get(vm: Machine, own: Any, name: Any, /) -> Any:
    is_known = isinstance(name, str) and isinstance(own, (Instance, Record))
    return attributes.plain_attr(vm, own, name) if is_known else NotImplemented


@reads_keywords
def _construct(vm: Machine, cls: Any, /, *args: Any) -> Any:
    return classes.construct(vm, cls, list(args), vm.kwargs, vm.site) if isinstance(cls, Class) else NotImplemented


OF_OBJECT: dict[str, Model] = {
    "__init__": _init,
    "__setattr__": _set,
    "__delattr__": _set,
    "__getattribute__": _get,
    "__init_subclass__": reads_keywords(lambda vm, cls: None),
}


def member(vm: Machine, owner: Any, name: str) -> Any:
    if isinstance(owner, Lazy):
        return Method(_OF_GENERATOR[name], owner) if name in _OF_GENERATOR else ABSENT
    if isinstance(owner, (Function, Descriptor)):
        return Method(_bind, owner) if name == "__get__" else ABSENT
    if name == "__new__":
        return members.unbound(_new)
    own = owner.receiver if isinstance(owner, Super) else owner
    if isinstance(own, Class) and not (isinstance(owner, Super) and owner.after not in own.mro):
        return _of_class(vm, own, name, is_super=isinstance(owner, Super))
    if name == "__call__" and isinstance(own, Class):
        return Method(_construct, own)
    found = methods.member(vm, own, name)
    return Method(OF_OBJECT[name], own) if found is ABSENT and name in OF_OBJECT else found


def _of_class(vm: Machine, cls: Class, name: str, is_super: bool) -> Any:
    if name == "__init_subclass__":
        return Method(OF_OBJECT[name], cls)
    if name in OF_OBJECT and not is_super:
        return members.unbound(OF_OBJECT[name])
    if cls.fields is not None and name in ("_fields", "_make"):
        make = Method(lambda vm, cls, iterable: vm.call(cls, containers.values_of(vm, iterable)), cls)
        return make if name == "_make" else new_tuple(cls.fields)
    if name == "register" and cls.is_abstract_base:
        return Method(lambda vm, cls, subclass: cls.attrs.update(_registered=True) or subclass, cls)
    if name == "__mro__" and not cls.unread_base and not cls.is_abstract_base and not cls.stored_as:
        return new_tuple([*cls.mro, External("builtins.object")])
    return ABSENT


def _bind(vm: Machine, member: Any, instance: Any, owner: Any = None, /) -> Any:
    cls = instance.cls if isinstance(instance, Instance) else owner
    if not isinstance(cls, Class):
        return NotImplemented
    return members.bound(vm, member, ABSENT if instance is None else instance, cls, "")


def _send(vm: Machine, lazy: Lazy, value: Any = None, /) -> Any:
    if value is not None:
        if lazy.frame is None or vm.holds or lazy.position != len(lazy.given):
            raise Opaque("it is not known where the generator stands")
        lazy.frame.sent = value
    for item, _ in containers.iterate(vm, lazy):
        return item
    error = Raised("StopIteration", "the iterator is exhausted")
    error.value = vm.call(classes.builtin_exception(vm, StopIteration), [lazy.returned] * (lazy.returned is not None))
    error.value.attrs["value"] = lazy.returned
    raise error


def _throw(vm: Machine, lazy: Lazy, value: Any, /) -> Any:
    item = containers.throw_into(vm, lazy, handlers.as_error(vm, value))
    return _send(vm, lazy) if item is None else item[0]


def _leave(vm: Machine, lazy: Lazy, error: Any, /) -> Any:
    """For `contextmanager`: goes on after the `yield`, with any exception. True if that is swallowed."""
    if isinstance(error, Unknown) or lazy.rest:
        raise Opaque(bare(lazy.rest or error))
    source: Any = lazy.source
    try:
        source.throw(handlers.as_error(vm, error)) if error is not None else next(source)
    except StopIteration:
        return error is not None
    return False


_OF_GENERATOR: dict[str, Model] = {
    "send": _send,
    "__next__": _send,
    "throw": _throw,
    "close": containers.close,
    "__iter__": lambda vm, lazy: lazy,
    "__leave__": _leave,
}
FUNCTIONS: dict[str, Model] = {
    **{f"builtins.{owner}.__new__": _new for owner in ("object", "type", "dict", "list", "int", "float", "str")},
    **{f"builtins.{owner}.{name}": model for name, model in OF_OBJECT.items() for owner in ("object", "type")},
    "builtins.type.__call__": _construct,
}
