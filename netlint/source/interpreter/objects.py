"""The evaluator's own kinds of value, beyond those of `netlint.model.values`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from netlint.model.callables import ConfigError, ConfigFunction, ExternalCall, ExternalHandler
from netlint.model.spans import Span
from netlint.model.values import NumpyArray, TracedDict, TracedList, TracedTuple, Unknown
from netlint.source.interpreter.flow import Guard, Item, Path, Run
from netlint.source.interpreter.unknowns import External
from netlint.source.syntax.nodes import EMPTY_SCOPE, Scope
from netlint.source.syntax.parsing import Source

if TYPE_CHECKING:
    import libcst as cst

CONFIG_MODULE = "__returnn_config__"
"""The `__name__` that RETURNN gives a config."""


class Array(NumpyArray):
    """A NumPy array. Later stages see only its shape and type."""

    __slots__ = ("items", "sharing")

    def __init__(self, shape: tuple[int, ...] | None, dtype: str | None, items: tuple[Any, ...] | Unknown) -> None:
        super().__init__(shape, dtype)
        self.items = items
        """All of them, row by row."""
        self.sharing = [self]
        """The views of the same memory."""


class NumpyFloat(float):
    """A NumPy float, whose arithmetic never raises."""


class Namespace(TracedDict):
    """The globals of a module, or the attributes of an object."""

    __slots__ = ("libraries", "open_ended")

    def __init__(self) -> None:
        super().__init__()
        self.open_ended: Unknown | None = None
        """Why names that it lacks may be set all the same."""
        self.libraries: list[External] = []
        """The well-known modules that it imports `*` from."""


class SpecialDict(TracedDict):
    """An `OrderedDict`, a `defaultdict` or `os.environ`."""

    __slots__ = ("class_path", "factory")

    def __init__(self, class_path: str = "collections.OrderedDict", factory: Any = None) -> None:
        super().__init__()
        self.class_path = class_path
        self.factory = factory


class View:
    """The "keys", "values" or "items" of a dict."""

    def __init__(self, part: str, mapping: dict[Any, Any]) -> None:
        self.part = part
        self.mapping = mapping


class Lazy:
    """An iterator. It keeps what it has given, so that an undecidable branch can be undone."""

    def __init__(self, source: Iterator[Item]) -> None:
        self.source = source
        self.given: list[Item] = []
        self.position: int | Unknown = 0
        self.rest: Unknown | None = None
        """Set once it is unknown how it goes on."""
        self.running = False
        self.frame: Frame | None = None
        """Set for a generator."""
        self.returned: Any = None


class Module:
    """A module that has been read, or a package that is only a folder."""

    def __init__(self, name: str, names: Namespace, source: Source | None = None, folders: Sequence[str] = ()) -> None:
        self.name, self.names, self.source, self.folders = name, names, source, folders


class Frame:
    """One running module, class body, function or comprehension."""

    def __init__(
        self,
        kind: str,
        names: dict[Any, Any],
        module: dict[Any, Any],
        source: Source,
        parent: Frame | None = None,
        scope: Scope = EMPTY_SCOPE,
    ) -> None:
        self.kind = kind
        self.names = names
        self.module = module
        self.source = source
        self.parent = parent
        self.scope = scope
        self.pending: list[Path] = []
        """Paths that have left by `break`, `continue` or `return` while another path goes on."""
        self.guards: list[Guard] = []
        self.within: list[ExternalCall] = []
        self.handling: list[ConfigError] = []
        self.holds = 0
        """How many undecided matters of this frame are open."""
        self.undecided: Unknown | None = None
        """The latest of them."""
        self.vague: Unknown | None = None
        """Set once a generator has yielded on an undecidable path."""
        self.function: Function | None = None
        self.owner: Class | None = None
        """The class that a class body has made."""
        self.snapshot: TracedDict | None = None
        """What `locals()` gives in a function."""
        self.annotated: dict[str, frozenset[str]] = {}
        self.cleanups: list[Callable[[], Run]] = []
        """The `finally` blocks that it stands in."""
        self.sent: Any = None
        """What the `yield` at which a generator stands will give."""


class Home(Protocol):
    """The machine that a function or class was made in, as far as that needs it."""

    def new_dict(self) -> TracedDict: ...

    def new_namespace(self) -> Namespace: ...

    def call_from_outside(
        self, callee: Invocable, args: Sequence[Any], kwargs: Mapping[str, Any], externals: ExternalHandler | None
    ) -> Any: ...


class Invocable(ConfigFunction):
    """What later stages can call."""

    vm: Home

    def call(
        self,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        externals: ExternalHandler | None = None,
    ) -> Any:
        return self.vm.call_from_outside(self, args, kwargs or {}, externals)

    def __deepcopy__(self, memo: object) -> Invocable:
        return self

    def __repr__(self) -> str:
        return f"<function {self.name}>"


class Function(Invocable):
    """A `def` or a `lambda`."""

    def __init__(self, vm: Home, name: str, node: cst.FunctionDef | cst.Lambda, frame: Frame, span: Span) -> None:
        self.vm, self.name, self.node, self.frame, self.span = vm, name, node, frame, span
        self.defaults: dict[str, Item] = {}
        self.attrs = vm.new_dict()
        self.entries: list[int] = []
        """For each running call of it, how many undecided matters were open."""


class Partial(Invocable):
    """A callable with some arguments given: a bound method or a `functools.partial`."""

    def __init__(self, vm: Home, function: Any, args: Sequence[Any], kwargs: TracedDict | None = None) -> None:
        self.vm, self.function, self.args, self.kwargs = vm, function, args, kwargs
        self.name = function.name if isinstance(function, ConfigFunction) else "partial"
        self.span = function.span if isinstance(function, (ConfigFunction, Unknown)) else None


class Class(Invocable):
    """A class of the config, or a built-in one that the config can derive from."""

    def __init__(self, vm: Home, name: str, attrs: TracedDict, span: Span | None = None) -> None:
        self.vm, self.name, self.attrs, self.span = vm, name, attrs, span
        self.mro: list[Class | Unknown] = [self]
        self.meta: Class | None = None
        self.path: str | None = None
        """Its name in a library, such as "builtins.dict"."""
        self.annotated: dict[str, frozenset[str]] = {}
        """The names that each annotation in its body mentions."""
        self.fields: dict[str, Any] | None = None
        """The fields of a named tuple, with their defaults."""
        self.stored_as: type | None = None
        """The built-in type that its objects are of, such as `dict`, `type` or `BaseException`."""
        self.is_builtin = False
        self.is_abstract_base = False

    @property
    def unread_base(self) -> Unknown | None:
        return next((base for base in self.mro if isinstance(base, Unknown)), None)

    @property
    def is_exception(self) -> bool:
        return self.stored_as is BaseException


class Instance:
    """An object of a config's class."""

    twin: object = None
    """Shared by all objects that are equal as keys. Set when it is first used as one, if its class defines equality."""

    def __init__(self, cls: Class) -> None:
        self.cls = cls
        self.attrs: TracedDict = cls.vm.new_namespace()

    def __hash__(self) -> int:
        return id(self.twin or self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Instance) and (self.twin or self) is (other.twin or other)


class CallableInstance(Instance, Invocable):
    """An object whose class has `__call__`."""

    def __init__(self, cls: Class) -> None:
        super().__init__(cls)
        self.vm, self.name, self.span = cls.vm, cls.name, cls.span


class DictInstance(SpecialDict, Instance):  # type: ignore[misc]
    """Later stages take these for the plain values that they derive from."""


class ListInstance(TracedList, Instance):  # type: ignore[misc]
    pass


class IntInstance(int, Instance):
    pass


class FloatInstance(float, Instance):
    pass


class StrInstance(str, Instance):
    pass


class Record(TracedTuple):
    """A named tuple."""

    cls: Class


class Descriptor:
    """A "staticmethod", "classmethod", "property" or "cached_property", or a "model" that serves as a method."""

    def __init__(self, kind: str, function: Any, setter: Any = None, deleter: Any = None) -> None:
        self.kind, self.function, self.setter, self.deleter = kind, function, setter, deleter


class Super(NamedTuple):
    """What `super()` gives."""

    after: Class
    receiver: Any


def type_name(value: Any) -> str:
    """The name that Python's messages would use for the value's type."""
    if isinstance(value, (Instance, Record)):
        return value.cls.name
    for base in (bool, int, float, dict, list, tuple):
        if isinstance(value, base):
            return base.__name__
    if isinstance(value, View):
        return f"dict_{value.part}"
    return {Class: "type", Lazy: "generator", Function: "function"}.get(type(value), type(value).__name__)
