"""The `config` that RETURNN puts in a config's globals."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from netlint.model.values import TracedDict, Unknown
from netlint.source.interpreter import containers, formatting, kinds, operators
from netlint.source.interpreter.flow import new_tuple
from netlint.source.interpreter.machine import Machine, Model, Modelled
from netlint.source.interpreter.unknowns import ABSENT, Alias, Method, Opaque, bare, or_unknown
from netlint.source.library import dynamic, methods
from netlint.source.syntax.text import is_python
from netlint.system.files import read_start

_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class ConfigObject(Modelled):
    """Typed values are the config's globals. Untyped ones are lists of words from the command line."""

    def __init__(self, typed: TracedDict, untyped: dict[str, list[str]]) -> None:
        self.typed, self.untyped = typed, untyped

    def attribute(self, vm: Machine, name: str) -> Any:
        if name in _METHODS:
            return Method(_METHODS[name], self)
        if name == "dict":
            vm.config.keys_read.update(self.untyped)
            return methods.adopt(vm, self.untyped)
        return self.typed if name == "typed_dict" else Unknown(f"netlint does not model config.{name}")

    def contents(self) -> Iterable[Any]:
        return [self.typed]

    def read(self, vm: Machine, key: Any) -> Any:
        """The typed value, or `ABSENT`."""
        value = containers.look_up(vm, self.typed, key)
        if isinstance(key, str):
            vm.config.keys_read.add(key)
        if isinstance(value, Unknown) and value.maybe_absent:
            raise Opaque(Alias(value, [value]))
        return value

    def add_line(self, vm: Machine, key: str, text: str) -> None:
        """Apply `++key text`: it replaces a typed value, as Python unless that was a string."""
        if key not in self.typed:
            self.untyped[key] = text.split(",") if text.find(",") > 0 else [text]
            return
        value: Any = text
        if not isinstance(self.typed[key], str) and not dynamic.parse_string(vm, text, "eval").error:
            value = or_unknown(dynamic.evaluate_text, vm, text, TracedDict(), TracedDict({"self": self}))
        containers.put(vm, self.typed, key, value)


def _has(vm: Machine, config: ConfigObject, key: Any) -> bool:
    return config.read(vm, key) is not ABSENT or key in config.untyped


def _value(
    vm: Machine, config: ConfigObject, key: Any, default: Any, index: Any = None, list_join_str: Any = ","
) -> Any:
    value = config.read(vm, key)
    value = config.untyped.get(key) if value is ABSENT else value
    if value is None:
        return default
    if index is not None:
        return formatting.to_text(vm, containers.get_item(vm, value, index))
    items = containers.values_of(vm, value) if isinstance(value, (list, tuple)) else [value]
    parts = [formatting.to_text(vm, text) for item in items for text in (list_join_str, item)]
    return formatting.concatenate(vm, parts[1:])


def _typed_value(vm: Machine, config: ConfigObject, key: Any, default: Any = None, index: Any = None) -> Any:
    if isinstance(key, str) and key in config.untyped and key not in config.typed and not config.typed.doubt:
        vm.config.missed.setdefault(key, vm.site.span)
        value = ABSENT
    else:
        value = config.read(vm, key)
    value = default if value is ABSENT else value
    return containers.get_item(vm, value, index) if index is not None and isinstance(value, (list, tuple)) else value


def _opt_typed_value(vm: Machine, config: ConfigObject, key: Any, default: Any = None) -> Any:
    value = config.read(vm, key)
    return _value(vm, config, key, default) if value is ABSENT else value


def _to_bool(word: str) -> bool:
    if word.lower() in _WORDS:
        return _WORDS[word.lower()]
    return bool(int(word))


def _getter(wanted: type, convert: Any) -> Model:
    def model(vm: Machine, config: ConfigObject, key: Any, default: Any, index: Any = 0) -> Any:
        if config.read(vm, key) is ABSENT:
            word = _value(vm, config, key, None, index)
            if word is None or (word == "" and wanted is bool):
                return vm.native(float, default) if wanted is float and isinstance(default, str) else default
            return vm.native(convert, word)
        value = _typed_value(vm, config, key, default, index)
        if value is None or isinstance(value, Unknown):
            return value
        if wanted is float and isinstance(value, (str, float)):
            return vm.native(float, value)
        if type(value) not in (int, bool):
            raise vm.fail("AssertionError", f"config.{wanted.__name__}() finds that {key} is not of that type")
        return bool(value) if wanted is bool else value

    return model


def _bool_or_other(vm: Machine, config: ConfigObject, key: Any, default: Any = None, index: Any = 0) -> Any:
    if config.read(vm, key) is not ABSENT:
        return _typed_value(vm, config, key, default, index)
    word = _value(vm, config, key, None, index)
    if not word:
        return default
    try:
        return _to_bool(word)
    except ValueError:
        return word


def _is_true(vm: Machine, config: ConfigObject, key: Any, default: Any = False) -> Any:
    value = config.read(vm, key)
    return _METHODS["bool"](vm, config, key, default) if value is ABSENT else operators.truth(vm, value)


def _is_of_type(vm: Machine, config: ConfigObject, key: Any, types: Any) -> Any:
    value = config.read(vm, key)
    return value is not ABSENT and kinds.is_instance(vm, value, types)


def _get_of_type(vm: Machine, config: ConfigObject, key: Any, types: Any, default: Any = None) -> Any:
    fits = _is_of_type(vm, config, key, types)
    if isinstance(fits, Unknown):
        return Alias(fits, [config.typed[key], default])
    return config.typed[key] if fits else default


def _list_getter(convert: Any) -> Model:
    def model(vm: Machine, config: ConfigObject, key: Any, default: Any = None) -> Any:
        value = config.read(vm, key)
        if value is ABSENT and key in config.untyped:
            return vm.new_list(vm.native(convert, word) for word in config.untyped[key])
        if value is ABSENT or value is None:
            return vm.new_list() if default is None else default
        if isinstance(value, Unknown):
            return bare(value)
        return vm.new_list(containers.values_of(vm, value) if isinstance(value, (list, tuple)) else [value])

    return model


def _int_pair(vm: Machine, config: ConfigObject, key: Any, default: Any = None) -> Any:
    value = config.read(vm, key)
    if value is ABSENT and key in config.untyped:
        value = [vm.native(int, word) for word in (_value(vm, config, key, "").split(":") * 2)[:2]]
    if value is ABSENT or isinstance(value, Unknown):
        return new_tuple((0, 0)) if value is ABSENT and default is None else default if value is ABSENT else value
    return new_tuple(containers.values_of(vm, value) if isinstance(value, (list, tuple)) else (value, value))


def _load_file(vm: Machine, config: ConfigObject, f: Any) -> Any:
    text = dynamic.FileText(vm, f) if isinstance(f, str) else Unknown("it loads another config")
    if (path := getattr(text, "found", None)) and not is_python(path, read_start(path, 4096).decode(errors="replace")):
        text = Unknown(f"it loads {f}, which is not Python")
    return dynamic.execute(vm, text, config.typed)


_METHODS: dict[str, Model] = {
    "has": _has,
    "is_typed": lambda vm, config, key: config.read(vm, key) is not ABSENT,
    "is_true": _is_true,
    "is_of_type": _is_of_type,
    "get_of_type": _get_of_type,
    "value": _value,
    "typed_value": _typed_value,
    "opt_typed_value": _opt_typed_value,
    "int": _getter(int, int),
    "float": _getter(float, float),
    "bool": _getter(bool, _to_bool),
    "bool_or_other": _bool_or_other,
    "list": _list_getter(str),
    "int_list": _list_getter(int),
    "float_list": _list_getter(float),
    "int_pair": _int_pair,
    "set": lambda vm, config, key, value: containers.store(vm, config.typed, key, value, vm.site.span_of(1)),
    "update": lambda vm, config, dikt: containers.update(vm, config.typed, dikt, vm.site.span),
    "load_file": _load_file,
}
