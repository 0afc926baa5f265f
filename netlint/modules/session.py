"""What a rule can ask of the evaluation that it runs in, and how it refuses."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

from netlint.model import codes
from netlint.model.callables import ConfigError, TypedValue
from netlint.model.faults import Undecidable
from netlint.model.shapes import Origin
from netlint.model.values import Unknown
from netlint.modules.sizes import Role, Size, role_of

_LONGEST_WAY = 6


@dataclass(frozen=True)
class Axis:
    """One axis of a tensor."""

    size: Size
    declared_role: Role | None = None
    way: tuple[Origin, ...] = ()
    """Where it was made, and the latest calls that moved or resized it."""
    meaning: str = "size"
    """For a parameter's axis: for example "input channels"."""
    origins: tuple[Origin, ...] = ()
    """The arguments that gave it its size."""

    @property
    def role(self) -> Role | None:
        return self.declared_role or role_of(self.size)

    def after(self, what: str, size: Size | None = None) -> Axis:
        """The same axis, once the present call has done `what` to it."""
        way = (*self.way[:1], *self.way[1:][2 - _LONGEST_WAY :], session().here(what))
        return replace(self, way=way, size=self.size if size is None else size)

    def __str__(self) -> str:
        mark = {"time": "T", "feature": "F"}.get(self.role or "") if isinstance(self.size, int) else None
        return f"{mark}({self.size})" if mark else str(self.size)


class Rejected(ConfigError):
    """PyTorch or RETURNN would certainly raise here. The finding shows the way that each of `axes` took."""

    def __init__(
        self,
        message: str,
        *axes: Axis,
        code: str = codes.TENSOR_MISMATCH,
        help: str | None = None,
        kind: str = "RuntimeError",
    ) -> None:
        super().__init__(kind, message)
        self.axes, self.code, self.help = axes, code, help
        self.is_named = False
        """Whether the message has got its subject, the function or class that refuses."""


class Session(Protocol):
    """One evaluation of a model."""

    behavior_version: int | None
    stage: str
    """"config", "init", "train_step" or "forward_step"."""
    is_training: bool
    losses: list[str | None]
    """The names under which losses were marked; None for one that may not be, or whose name is unknown."""

    @property
    def is_certain(self) -> bool:
        """False inside an undecidable branch."""

    def here(self, what: str) -> Origin:
        """The present call, as a step on the way of an axis."""

    def origins(self, *arguments: str) -> tuple[Origin, ...]:
        """Where these arguments of the present call were written."""

    def size_origins(self) -> list[Origin]:
        """Where each size of a call like `zeros(2, 3)` or `zeros((2, 3))` was written."""

    def entries(self, mapping: Any) -> list[tuple[Any, Any]]:
        """The keys and values of a dict, or of pairs. Raises `Undecidable` unless all are known."""

    def spoil(self, value: Any, why: str) -> None:
        """It may have changed in any way."""

    def warn(self, code: str, message: str, *axes: Axis, help: str | None = None, at: Origin | None = None) -> None:
        """Report what runs, but is probably a mistake."""

    def call(self, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Call a function or module of the model, or make an object of a rule's class."""

    def forward_call(self, callee: Any) -> Any:
        """Call it with the arguments of the present method call, but for the receiver, as they were written."""

    def either(self, why: Unknown, *sides: Callable[[], Any]) -> Any:
        """Take each side of an undecidable choice, and give what they agree on."""

    def items(self, iterable: Any) -> Iterator[Any]:
        """The items. Raises `Undecidable` where they become unknown."""

    def attribute(self, owner: Any, name: str) -> Any:
        """`owner.name`, which may be `Unknown`."""

    def set_attribute(self, owner: Any, name: str, value: Any) -> None: ...

    def delete_attribute(self, owner: Any, name: str) -> None: ...

    def attributes(self, owner: Any) -> dict[str, Any]:
        """An object's own attributes. Raises `Undecidable` if unread code may have changed them."""

    def is_instance(self, value: Any, class_path: str) -> bool:
        """Whether the value is known to be of this class."""

    def unread_base(self, value: Object) -> Unknown | None:
        """A base class of the object that netlint has not read."""

    def class_name(self, value: Any) -> str: ...

    def defines(self, value: Any, name: str) -> bool:
        """Whether the object's classes define this method in source, as opposed to in a rule."""

    def named(self, path: str) -> Any:
        """What a dotted name stands for, after importing its module."""

    def canonical(self, path: str) -> str:
        """The one spelling of a dotted name, under which its rule is declared."""

    def meaning(self, value: Any) -> Any:
        """A value of the model's code, as rules see it."""

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        """A value that exists once in this evaluation."""

    def member(self, owner: Primitive, name: str) -> Any:
        """A method or property that a rule gives to a primitive, or `NotImplemented`."""

    def operate(self, owner: Primitive, name: str, *args: Any) -> Any:
        """Apply such a method, or give `NotImplemented`."""


CURRENT: ContextVar[Session] = ContextVar("session")
session = CURRENT.get

_OPERATORS = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow", "@": "matmul"},
    **{"&": "and", "|": "or", "^": "xor", "<<": "lshift", ">>": "rshift"},
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}


class Primitive(TypedValue):
    """A value such as a tensor. Its methods and operators are the rules named `CLASS_PATH.NAME`."""

    class_paths: Sequence[str] = ()
    """Its class, and that class's bases."""

    def get_attr(self, name: str) -> Any:
        return session().member(self, name)

    def get_item(self, key: Any) -> Any:
        return session().operate(self, "__getitem__", key)

    def call(self, args: Sequence[Any], kwargs: Any) -> Any:
        return NotImplemented if kwargs else session().operate(self, "__call__", *args)

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        if operator in _COMPARISONS:
            name = _COMPARISONS[_MIRRORED.get(operator, operator) if reflected else operator]
        else:
            name = "r" * reflected + _OPERATORS[operator]
        return session().operate(self, f"__{name}__", other)

    def unary(self, operator: str) -> Any:
        return session().operate(self, {"-": "__neg__", "+": "__pos__", "~": "__invert__"}[operator])

    def special(self, name: str, *args: Any) -> Any:
        return session().operate(self, name, *args)

    def is_instance(self, class_path: str) -> bool | None:
        if any(session().canonical(class_path) == path for path in self.class_paths):
            return True
        is_abstract = class_path.startswith(("collections.", "typing."))
        return None if is_abstract or re.fullmatch(r"torch\.(cuda\.)?\w+Tensor", class_path) else False


class Object:
    """An object of the model's code, as a rule sees it. Reading an unknown attribute raises `Undecidable`."""

    _instance: Any
    PATHS: ClassVar[tuple[str, ...]] = ()
    PRIVATE: ClassVar[tuple[str, ...]] = ()
    """The methods with one leading underscore that the real class has too. Any other is the rule's own helper."""
    UNMODELLED: ClassVar[frozenset[str] | None] = None
    """The attributes that the real class has and its rule lacks. None if there may be any."""

    def __getattr__(self, name: str) -> Any:
        return known(session().attribute(self, name))

    def __setattr__(self, name: str, value: Any) -> None:
        session().set_attribute(self, name, value)

    def __delattr__(self, name: str) -> None:
        session().delete_attribute(self, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Object) and other._instance is self._instance

    def __hash__(self) -> int:
        return id(self._instance)


def known(value: Any) -> Any:
    """The value, unless it is unknown. A function of a library counts as known."""
    if isinstance(value, Unknown) and not value.path:
        raise Undecidable(value.cause, value.span)
    return value
