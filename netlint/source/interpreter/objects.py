"""The evaluator's own kinds of value, beyond those of `netlint.model.values`."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from netlint.model.callables import ConfigError, ConfigFunction, ExternalCall, ExternalHandler
from netlint.model.spans import Span
from netlint.model.values import NumpyArray, TracedDict, TracedTuple, Unknown
from netlint.source.syntax.nodes import EMPTY_SCOPE, Scope
from netlint.source.syntax.parsing import Source

if TYPE_CHECKING:
    import libcst as cst

ABSENT: Any = object()
"""Stands for no value, where None is one."""
SCALARS = (str, int, float, type(None), bytes, complex, type(...))

Verdict = bool | Unknown
Item = tuple[Any, Span | None]
"""A value and where it was written."""


class Exit(NamedTuple):
    """A "break", "continue" or "return" on its way out."""

    kind: str
    value: Any = None


BREAK, CONTINUE = Exit("break"), Exit("continue")
Run = Generator[Item, Any, Exit | None]
"""Statements being evaluated. It yields what the config's `yield` does, so that config generators can be suspended."""


class Opaque(Exception):
    """An operation needs something unknown. The nearest enclosing expression becomes that `Unknown`."""

    def __init__(self, why: Unknown | str) -> None:
        self.unknown = Unknown(why) if isinstance(why, str) else why


class OutOfBudget(Exception):
    """A limit ended the evaluation; the argument is the cause."""

    span: Span | None = None


class Raised(ConfigError):
    """An exception on its way through the config."""

    value: Any = None
    """The exception object, if a `raise` statement made one."""
    certain = True


class Alias(Unknown):
    """An unknown value that may be one of `targets`, so that a change to it may be a change to them."""

    __slots__ = ("call", "targets")
    targets: tuple[Any, ...]

    def __init__(self, why: Unknown, targets: Iterable[Any] = (), *, maybe_absent: bool = False) -> None:
        super().__init__(why.cause, why.span, maybe_absent=maybe_absent)
        found: dict[int, Any] = {}
        for target in targets:
            if isinstance(target, Alias):
                found.update((id(inner), inner) for inner in target.targets)
            elif isinstance(target, Array) or (not isinstance(target, (*SCALARS, Unknown)) and target is not ABSENT):
                found[id(target)] = target
        self.targets = tuple(found.values())
        self.call: ExternalCall | None = None
        """The call that returned it."""


class External(Unknown):
    """A module, class or function that certainly exists outside the config. The library may model it."""

    __slots__ = ()
    path: str

    def __init__(self, path: str, span: Span | None = None) -> None:
        super().__init__(f"it uses {path.removeprefix('builtins.')}", span, path=path)


class Method(Alias):
    """A modelled method, bound to its receiver. To later stages it is unknown."""

    __slots__ = ("function", "receiver")

    def __init__(self, function: Any, receiver: Any) -> None:
        self.cause, self.span, self.path, self.maybe_absent = "it is a built-in method", None, None, False
        self.function, self.receiver, self.targets, self.call = function, receiver, (receiver,), None


class Array(NumpyArray):
    """A NumPy array. Only a vector's items are followed, and later stages never see them."""

    __slots__ = ("items",)

    def __init__(self, items: list[Any] | None, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> None:
        super().__init__(shape if items is None else (len(items),), dtype)
        self.items: list[Any] | None = items
        """None also once the array may have been changed in place."""


class NumpyFloat(float):
    """A NumPy float, whose arithmetic never raises."""


class Namespace(TracedDict):
    """The globals of a module."""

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


class Module:
    """A sibling module that has been read."""

    def __init__(self, name: str, names: Namespace, folder: str | None) -> None:
        self.name = name
        self.names = names
        self.folder = folder
        """Where its submodules are, if it is a package."""


class Path(NamedTuple):
    """One way through the code, as far as it has got."""

    exit: Exit | None
    mark: int
    fork: int
    why: Unknown


class Guard:
    """A `try` block, and the states in which something unknown may have raised inside it."""

    def __init__(self) -> None:
        self.marks: list[int] = []
        self.why = Unknown("")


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
        self.annotated: list[str] = []


class Site(NamedTuple):
    """Where a call stands."""

    span: Span | None = None
    name: str | None = None
    argument_spans: Sequence[Span | None] = ()
    more: Unknown | None = None
    """Set if `*unknown` may add positional arguments."""

    def span_of(self, index: int) -> Span | None:
        return self.argument_spans[index] if index < len(self.argument_spans) else self.span

    def shifted(self, by: int = 1) -> Site:
        """The site with arguments put in front."""
        return Site(self.span, self.name, [*[self.span] * by, *self.argument_spans], self.more)


class Home(Protocol):
    """The machine that a function or class was made in, as far as that needs it."""

    def new_dict(self) -> TracedDict: ...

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
    """A class of the config, or a built-in exception class."""

    def __init__(self, vm: Home, name: str, attrs: TracedDict, span: Span | None = None) -> None:
        self.vm, self.name, self.attrs, self.span = vm, name, attrs, span
        self.mro: list[Class | Unknown] = [self]
        self.annotated: list[str] = []
        self.fields: dict[str, Any] | None = None
        """The fields of a dataclass or named tuple, with their defaults."""
        self.is_tuple = False
        self.is_builtin = False

    @property
    def unread_base(self) -> Unknown | None:
        return next((base for base in self.mro if isinstance(base, Unknown)), None)

    @property
    def is_exception(self) -> bool:
        return any(isinstance(base, Class) and base.is_builtin for base in self.mro)


class Instance:
    """An object of a config's class."""

    def __init__(self, cls: Class) -> None:
        self.cls = cls
        self.attrs = cls.vm.new_dict()


class CallableInstance(Instance, Invocable):
    """An object whose class has `__call__`."""

    def __init__(self, cls: Class) -> None:
        super().__init__(cls)
        self.vm, self.name, self.span = cls.vm, cls.name, cls.span


class Record(TracedTuple):
    """A named tuple."""

    cls: Class


class Descriptor:
    """A "staticmethod", "classmethod", "property" or "cached_property"."""

    def __init__(self, kind: str, function: Any, setter: Any = None) -> None:
        self.kind, self.function, self.setter = kind, function, setter


class Super(NamedTuple):
    """What `super()` gives."""

    after: Class
    receiver: Any


def bare(unknown: Unknown) -> Unknown:
    """An unknown value computed from `unknown`: the same cause, but not the same thing."""
    plain = type(unknown) is Unknown and unknown.path is None and not unknown.maybe_absent
    return unknown if plain else Unknown(unknown.cause, unknown.span)


def present(value: Any) -> Any:
    """The value of a key that may be absent, given that it is there."""
    if not isinstance(value, Unknown) or not value.maybe_absent:
        return value
    found = Alias(value, [value])
    found.path = value.path
    return found


def new_tuple(
    items: Iterable[Any], spans: Iterable[Span | None] | None = None, span: Span | None = None
) -> TracedTuple:
    result = TracedTuple(items)
    result.span = span
    result.item_spans = (span,) * len(result) if spans is None else tuple(spans)
    return result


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


def or_unknown(function: Callable[..., Any], *args: Any) -> Any:
    try:
        return function(*args)
    except Opaque as opaque:
        return opaque.unknown


def from_host(result: Any, what: str) -> Any:
    return Unknown(f"netlint does not model {what}") if result is NotImplemented else result


def reads_keywords(model: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a model that takes its keyword arguments, with their spans and doubts, from `vm.kwargs`."""
    model.reads_keywords = True  # type: ignore[attr-defined]
    return model
