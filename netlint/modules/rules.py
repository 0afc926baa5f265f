"""Declaring the rules for functions and classes, and applying one to its arguments."""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from netlint.model.faults import Undecidable
from netlint.model.values import Unknown
from netlint.modules.arguments import converter, refuse_other_than_tensor
from netlint.modules.dims import FrontendTensor
from netlint.modules.session import Object
from netlint.modules.tensors import Tensor

R = TypeVar("R")
C = TypeVar("C", bound=type[Object])

_WITHOUT_EFFECT = frozenset(
    ("device", "generator", "inplace", "layout", "memory_format", "non_blocking", "out", "pin_memory", "requires_grad")
)
_ONLY_FOR_VALUES = frozenset(("device", "dtype"))
"""What the constructors of torch take for their parameters."""
_CHANGING = ("register_", "add_", "append", "extend", "insert", "update", "pop", "apply", "__set", "__del", "__iadd")
_NUMPY_SPELLING = {"axis": "dim", "keepdims": "keepdim"}

DECLARED: dict[str, dict[str, Rule[Any] | type[Object]]] = defaultdict(dict)
"""By the Python module that declares them, then by the dotted name that they model."""


def _text(annotation: Any) -> str:
    return annotation if isinstance(annotation, str) else getattr(annotation, "__name__", "")


class Rule(Generic[R]):
    """A function over tensor types. Calling it prepares each argument as its annotation asks."""

    def __init__(self, function: Callable[..., R], *, is_property: bool = False) -> None:
        self.function = function
        self.is_property = is_property

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    @property
    def changes_receiver(self) -> bool:
        """Whether a method may add to its object, so that the object is unknown where the rule gives up."""
        return self.function.__name__.startswith(_CHANGING)

    @property
    def takes_owner(self) -> bool:
        """Whether it is a property, as opposed to a constant."""
        return bool(self.signature.parameters)

    @cached_property
    def _converters(self) -> dict[str, Callable[[Any], Any]]:
        found = {name: converter(_text(p.annotation)) for name, p in self.signature.parameters.items()}
        return {name: convert for name, convert in found.items() if convert}

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> inspect.BoundArguments:
        """Raises `TypeError` if the arguments do not fit."""
        names = self.signature.parameters
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in names.values()):
            return self.signature.bind(*args, **kwargs)
        respelt = {key if key in names else _NUMPY_SPELLING.get(key, key): value for key, value in kwargs.items()}
        ignored = _ONLY_FOR_VALUES if self.function.__name__ == "__init__" else _WITHOUT_EFFECT
        return self.signature.bind(*args, **{k: v for k, v in respelt.items() if k in names or k not in ignored})

    def prepare(self, bound: inspect.BoundArguments) -> None:
        for name, value in bound.arguments.items():
            if convert := self._converters.get(name):
                parameter = self.signature.parameters[name]
                if name == "input" and parameter.annotation == "Tensor":
                    refuse_other_than_tensor(value)
                is_variadic = parameter.kind is parameter.VAR_POSITIONAL
                bound.arguments[name] = tuple(map(convert, value)) if is_variadic else convert(value)

    def unknown(self, gap: Undecidable) -> Any:
        """What is left of the result when the rule cannot decide: that it is a tensor, if it is."""
        why, returns = Unknown(gap.reason, gap.span), _text(self.signature.return_annotation)
        if returns == "FrontendTensor":
            return FrontendTensor(why, None, why, why)
        return Tensor(why, None) if returns == "Tensor" else why

    def __call__(self, *args: Any, **kwargs: Any) -> R:
        bound = self.bind(args, kwargs)
        self.prepare(bound)
        return self.function(*bound.args, **bound.kwargs)


def _declare(paths: Sequence[str], is_property: bool) -> Callable[[Callable[..., R]], Rule[R]]:
    def declare(function: Callable[..., R]) -> Rule[R]:
        rule = function if isinstance(function, Rule) else Rule(function, is_property=is_property)
        DECLARED[rule.function.__module__].update(dict.fromkeys(paths, rule))
        return rule

    return declare


def function_rule(*paths: str) -> Callable[[Callable[..., R]], Rule[R]]:
    """Declare the rule for functions such as "torch.relu", or methods such as "torch.Tensor.relu"."""
    return _declare(paths, is_property=False)


def value_rule(*paths: str) -> Callable[[Callable[..., R]], Rule[R]]:
    """Declare the rule for constants such as "torch.pi", or properties such as "torch.Tensor.shape"."""
    return _declare(paths, is_property=True)


def class_rule(*paths: str) -> Callable[[C], C]:
    """Declare the rule for a class that the model's classes may derive from. Its methods are function rules."""

    def declare(cls: C) -> C:
        cls.PATHS = paths
        DECLARED[cls.__module__].update(dict.fromkeys(paths, cls))
        return cls

    return declare
