"""Modules that hold others by number or by name."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from netlint.modules.plugin import (
    Object,
    Rejected,
    Tensor,
    Undecidable,
    Unknown,
    class_rule,
    codes,
    convert,
    is_module,
    known,
    session,
)
from netlint_plugins.pytorch._shared import bad_argument
from netlint_plugins.pytorch.module import Module


class _Container(Module):
    UNMODELLED = (Module.UNMODELLED or frozenset()) | {"pop", "clear", "copy", "fromkeys", "popitem", "setdefault"}

    def _entries(self) -> dict[str, Any]:
        entries = {}
        for name, value in session().attributes(self).items():
            if isinstance(value, Unknown) and (value.maybe_absent or not self._may_name_entry(name)):
                known(value)
            elif self._holds(value) or (self._may_name_entry(name) and name != "training" and name[:2] != "__"):
                entries[name] = value
        return entries

    def _may_name_entry(self, name: str) -> bool:
        return name.isdigit()

    def _holds(self, value: Any) -> bool:
        return is_module(value) or bool(isinstance(value, Object) and session().unread_base(value))

    def _checked(self, value: Any) -> Any:
        if isinstance(value, (list, tuple, Tensor, int, float, str)):
            help = "unpack the list with *" if isinstance(value, (list, tuple)) else None
            message = "can hold only modules"
            raise Rejected(message, code=codes.BAD_MODULE_ARGUMENT, help=help, kind="TypeError")
        return value

    def __len__(self) -> int:
        return len(self._entries())


class _Numbered(_Container):
    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._entries().values()))

    def __getitem__(self, idx: Any) -> Any:
        entries = self._entries()
        if isinstance(idx, slice):
            start, stop, step = (x if x is None else convert(x, "int") for x in (idx.start, idx.stop, idx.step))
            return self._part(list(entries.items())[start:stop:step])
        return entries[self._key(idx)]

    def _part(self, entries: list[tuple[str, Any]]) -> Any:
        return session().call(type(self), [value for _, value in entries])

    def _key(self, idx: Any) -> str:
        keys, index = list(self._entries()), convert(idx, "int")
        if not -len(keys) <= index < len(keys):
            raise Rejected(
                f"has {len(keys)} entries, so none at {index}", code=codes.BAD_MODULE_ARGUMENT, kind="IndexError"
            )
        return str(keys[index])

    def __setitem__(self, idx: Any, module: Any) -> None:
        setattr(self, self._key(idx), self._checked(module))

    def __delitem__(self, idx: Any) -> None:
        doomed = self._key(idx)
        self._renumber([value for key, value in self._entries().items() if key != doomed])

    def _renumber(self, values: list[Any]) -> None:
        for key in self._entries():
            delattr(self, key)
        self.extend(values)

    def append(self, module: Any) -> Any:
        return self.extend([module])

    def extend(self, modules: Any) -> Any:
        for number, module in enumerate(session().items(modules), len(self._entries())):
            setattr(self, str(number), self._checked(module))
        return self

    __iadd__ = extend

    def insert(self, index: int, module: Any) -> Any:
        values = list(self._entries().values())
        self._renumber([*values[:index], module, *values[index:]])
        return self

    def __add__(self, other: Any) -> Any:
        return self._part([("", value) for value in (*self._entries().values(), *session().items(other))])


@class_rule("torch.nn.ModuleList")
class ModuleList(_Numbered):
    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.extend(() if modules is None else modules)


@class_rule("torch.nn.Sequential")
class Sequential(_Numbered):
    def __init__(self, *args: Any) -> None:
        super().__init__()
        if len(args) == 1 and isinstance(args[0], dict):
            for name, module in session().entries(args[0]):
                self.add_module(convert(name, "str"), module)
        elif len(args) == 1 and isinstance(args[0], Unknown):
            known(args[0])  # it may be an OrderedDict
        else:
            self.extend(args)

    def _part(self, entries: list[tuple[str, Any]]) -> Any:
        return session().call(Sequential, {name or str(i): value for i, (name, value) in enumerate(entries)})

    def forward(self, input: Any) -> Any:
        for module in self._entries().values():
            input = session().call(module, input)
        return input


class _Named(_Container):
    def _may_name_entry(self, name: str) -> bool:
        return type(self).__name__ == session().class_name(self)

    def __getitem__(self, key: str) -> Any:
        if key not in (entries := self._entries()):
            raise bad_argument(f"has no entry {key!r}", "KeyError")
        return entries[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self._entries().get(key, default)

    def __setitem__(self, key: str, module: Any) -> None:
        self.add_module(key, self._checked(module))

    def __delitem__(self, key: str) -> None:
        delattr(self, key)

    def __contains__(self, key: str) -> bool:
        return key in self._entries()

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._entries()))

    def keys(self) -> list[str]:
        return list(self._entries())

    def values(self) -> list[Any]:
        return list(self._entries().values())

    def items(self) -> list[tuple[str, Any]]:
        return list(self._entries().items())

    def update(self, modules: Any) -> None:
        for key, module in session().entries(modules):
            self[convert(key, "str")] = module


@class_rule("torch.nn.ModuleDict")
class ModuleDict(_Named):
    def __init__(self, modules: Any = None) -> None:
        super().__init__()
        self.update({} if modules is None else modules)


class _OfParameters(_Container):
    def _holds(self, value: Any) -> bool:
        return isinstance(value, Tensor)

    def _checked(self, value: Any) -> Any:
        if isinstance(value, Object):
            raise Undecidable("a container of parameters holds another kind of object")
        return value.saved("parameter") if isinstance(value, Tensor) and value.saved_as != "parameter" else value


@class_rule("torch.nn.ParameterList")
class ParameterList(_OfParameters, _Numbered):
    def __init__(self, values: Any = None) -> None:
        super().__init__()
        self.extend(() if values is None else values)


@class_rule("torch.nn.ParameterDict")
class ParameterDict(_OfParameters, _Named):
    def __init__(self, parameters: Any = None) -> None:
        super().__init__()
        self.update({} if parameters is None else parameters)
