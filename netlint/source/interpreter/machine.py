"""The state of one evaluation: budgets, the call stack, and what is undecided."""

from __future__ import annotations

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from netlint.model.callables import ConfigError, ExternalCall, ExternalHandler, HostObject
from netlint.model.dialect import Dialect
from netlint.model.spans import Span
from netlint.model.values import TracedDict, TracedList, Unknown
from netlint.source import limits
from netlint.source.config import Config
from netlint.source.interpreter.flow import Run, Site
from netlint.source.interpreter.journal import Journal
from netlint.source.interpreter.objects import Array, Class, Frame, Instance, Invocable, Lazy, Namespace, Partial, View
from netlint.source.interpreter.unknowns import Alias, Opaque, OutOfBudget, Raised, bare
from netlint.source.syntax.parsing import Source
from netlint.system.speed import in_one_chunk, untie

if TYPE_CHECKING:
    import libcst as cst

T = TypeVar("T")
Model = Callable[..., Any]
"""A function of the machine and a call's arguments. `NotImplemented` makes the call external; `Opaque`, unknown."""


def reads_keywords(model: Model) -> Model:
    """Marks a model that takes its keyword arguments, with their spans and doubts, from `vm.kwargs`."""
    model.reads_keywords = True  # type: ignore[attr-defined]
    return model


def if_it_fits(model: Model, /, *args: Any, **kwargs: Any) -> Any:
    """The model's result, or `NotImplemented` if it does not take these arguments. The real function might."""
    try:
        return model(*args, **kwargs)
    except TypeError as error:
        if error.__traceback__ and error.__traceback__.tb_next:
            raise
        return NotImplemented


class Framework(Protocol):
    """PyTorch and RETURNN's frontend, for one evaluation. A backend supplies it, since it knows about tensors."""

    def resume(self) -> None:
        """Its evaluation is about to go on."""

    def value(self, path: str) -> Any:
        """What a dotted name stands for, or `ABSENT`."""

    def function(self, path: str) -> Model | None: ...

    def extra_member(self, owner: Any, name: str) -> Any:
        """An attribute that no class of the owner defines, or `ABSENT`."""

    def ask(self, name: str, *args: Any) -> Any:
        """An operation on a dim tag or a declared tensor, or `NotImplemented`."""

    def around(self, callee: Class | Instance, arguments: Sequence[Any], site: Site, call: Callable[[], Any]) -> Any:
        """Makes the call of a class or an object, which may be a module."""


class Shared:
    """What all evaluations of one config have in common."""

    def __init__(
        self,
        roots: Sequence[str] = (),
        unsaved: Iterable[tuple[str, str]] = (),
        packages: Sequence[str] = (),
        framework: Callable[[Machine], Framework] | None = None,
    ) -> None:
        self.roots, self.unsaved = roots, dict(unsaved)
        self.packages = packages
        """Folders of installed packages, of which only the small ones are read."""
        self.framework = framework
        self.sources: dict[str, Source] = {}
        self.steps = limits.STEPS


class Modelled:
    """A library object with attributes of its own."""

    def attribute(self, vm: Machine, name: str) -> Any:
        raise NotImplementedError

    def contents(self) -> Iterable[Any]:
        """What an unknown callee could change through it."""
        return ()

    def is_instance(self, path: str) -> bool | None:
        """Whether it is of the class with this name; None if that is not known."""
        return None

    def escaped(self, vm: Machine, why: Unknown) -> None:
        """Unread code has it."""


class Native(Modelled):
    """Holds one of Python's own immutable values, such as a path or a fraction."""

    def __init__(self, real: Any) -> None:
        self.real = real

    def __eq__(self, other: object) -> bool:
        return bool(self.real == (other.real if isinstance(other, Native) else other))

    def __hash__(self) -> int:
        return hash(self.real)


class Library(Protocol):
    """All that a config can reach outside its own code."""

    builtin_names: frozenset[str]

    def builtin(self, vm: Machine, name: str) -> Any:
        """The value of a name that no scope has, or `ABSENT`."""

    def function(self, vm: Machine, path: str) -> Model | None: ...

    def base_class(self, vm: Machine, path: str) -> Class | None:
        """What the config derives from, if it names this class as a base."""

    def certainly_has(self, module: str, name: str) -> bool:
        """Whether importing the name from a well-known module cannot fail."""

    def attribute(self, vm: Machine, owner: Unknown, name: str) -> Any:
        """An attribute of something that has a path."""

    def member(self, vm: Machine, owner: Any, name: str) -> Any:
        """A modelled method or attribute of a value, or `ABSENT`."""

    def set_member(self, vm: Machine, owner: Any, name: Any, value: Any, span: Span | None) -> None:
        """Set an attribute or item of an object that is not the config's own."""

    def binary(self, vm: Machine, symbol: str, left: Any, right: Any, span: Span | None) -> Any:
        """Arithmetic in which a dim tag takes part."""

    def note_call(self, vm: Machine, call: ExternalCall) -> None:
        """Told of each call of unread code."""


class Machine(ABC):
    """One evaluation of a config. It lives on, because later stages call the config's functions.

    Python is recursive in three places, which are abstract here so that every other file can import this one.
    """

    @abstractmethod
    def evaluate(self, node: cst.BaseExpression, frame: Frame) -> Any: ...

    @abstractmethod
    def run_block(self, block: cst.BaseSuite | cst.Module, frame: Frame) -> Run: ...

    @abstractmethod
    def call(self, callee: Any, args: list[Any], kwargs: TracedDict | None = None, site: Site | None = None) -> Any: ...

    @abstractmethod
    def call_from_outside(
        self, callee: Invocable, args: Sequence[Any], kwargs: Mapping[str, Any], externals: ExternalHandler | None
    ) -> Any: ...

    def __init__(
        self, config: Config, shared: Shared, library: Library, dialect: Dialect, env: Iterable[tuple[str, str]] = ()
    ) -> None:
        self.config = config
        self.shared = shared
        self.library = library
        self.dialect = dialect
        self.env = dict(env)
        self.steps = shared.steps
        self.stack: list[Frame] = []
        self.entered = 0
        self.holds = 0
        """How many undecided matters are open. While any is, changes are logged and nothing is certain."""
        self.causes_met: set[str] = set()
        """Of all the unknown values so far."""
        self.test_as_one: Callable[[Callable[[], object]], Any] | None = None
        """While a call stands for many epochs: is given each `and` and `or` that can be tested again with no effect."""
        self.journal = Journal(self)
        self.externals: ExternalHandler | None = None
        self.site = Site()
        """The place of the library call in progress."""
        self.kwargs = TracedDict()
        """Its keyword arguments, with their spans."""
        self.origin: tuple[cst.CSTNode | None, Span | None] = (None, None)
        """The expression just evaluated and where its value was written, if that is elsewhere."""
        self.found_at: Span | None = None
        """Where the result of the library call just made was written."""
        self.last_external: tuple[ExternalCall | None, Any] = (None, None)
        self.modules = TracedDict()
        self.directories: Any = ("", os.path.dirname(config.path))
        """The real run starts in an unknown directory, so both netlint's and the config's are tried."""
        self.singletons: dict[str, Any] = {}
        """Library objects that exist once in a process, such as `sys.path`."""
        self.reprs: dict[int, tuple[Any, Any]] = {}
        """By the id of a container's `repr`: that text and a copy of the container, for `eval` to give back."""
        self.read_unset_variable = False
        self.calling_back: set[int] = set()
        """The functions that are being followed as calls that unread code might make."""
        self._doubts: dict[int, tuple[Any, Unknown]] = {}
        self.knots: list[object] = []
        """What `discard` unties: the functions, and the sources that are this evaluation's own."""
        self.framework = shared.framework(self) if shared.framework else None

    def discard(self) -> None:
        """Nothing of this evaluation will be used again."""
        values = self.config.values
        for holder in (values, values.key_spans, values.value_spans, self.modules, self.singletons):
            holder.clear()
        untie(self.knots)
        self.knots.clear()

    def singleton(self, name: str, make: Callable[[], T]) -> T:
        if name not in self.singletons:
            self.singletons[name] = make()
            self.journal.births.pop(id(self.singletons[name]), None)
        found: T = self.singletons[name]
        return found

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise OutOfBudget(f"evaluating it takes more than the step limit of {limits.STEPS:,} steps")

    def allow_items(self, count: int) -> None:
        """Call before making a container of this size."""
        if count > limits.ITEMS:
            raise self.too_large(f"{limits.ITEMS:,} items")
        if count >= limits.ITEMS_PER_STEP:
            self.spend(count // limits.ITEMS_PER_STEP)

    def allow_characters(self, count: int) -> None:
        if count > limits.CHARACTERS:
            raise self.too_large(f"{limits.CHARACTERS:,} characters")
        if count >= limits.CHARACTERS_PER_STEP:
            self.spend(count // limits.CHARACTERS_PER_STEP)

    def allow_bits(self, count: int) -> None:
        if count > limits.INTEGER_BITS:
            raise self.too_large(f"{limits.INTEGER_BITS:,} bits in an integer")
        self.spend(max(count, 0) // 200)

    def allow_depth(self, depth: int) -> None:
        if depth > limits.VALUE_DEPTH:
            raise self.too_large(f"{limits.VALUE_DEPTH} levels of nesting, or contains itself")
        self.spend(1)

    def too_large(self, limit: str) -> Opaque:
        return Opaque(self.hit_limit(Unknown(f"a value passes the size limit of {limit}")))

    def hit_limit(self, why: Unknown) -> Unknown:
        if all(why.cause != hit.cause for hit in self.config.limits_hit):
            self.config.limits_hit.append(why)
        return why

    def enter(self, work: Callable[[], Any], externals: ExternalHandler | None, lost: Any = None) -> Any:
        """Do work for an outside caller. If it cannot be finished, `lost` is in doubt and the result unknown."""
        saved = self.externals, self.holds, len(self.stack), self.site, self.kwargs
        recursion_limit = sys.getrecursionlimit()
        if not self.entered:
            self.steps = self.shared.steps
            sys.setrecursionlimit(max(recursion_limit, limits.HOST_FRAMES))
        self.entered += 1
        self.externals = externals
        if self.framework:
            self.framework.resume()
        try:
            return in_one_chunk(work)
        except Opaque as opaque:
            why = opaque.unknown
        except ConfigError as error:
            if getattr(error, "certain", True) and not saved[1]:
                raise
            why = Unknown(f"it may fail with {error}", error.span)
        except (OutOfBudget, RecursionError) as error:
            too_deep = f"its calls and values nest beyond the call depth limit of {limits.CALL_DEPTH}"
            cause = error.args[0] if isinstance(error, OutOfBudget) else too_deep
            why = self.hit_limit(Unknown(cause, getattr(error, "span", None)))
            if self.steps < 0:
                self.shared.steps = max(self.shared.steps // 4, limits.FEWEST_STEPS)
        finally:
            self.entered -= 1
            self.externals, self.holds, self.site, self.kwargs = saved[0], saved[1], saved[3], saved[4]
            del self.stack[saved[2] :]
            if not self.entered:
                self.journal.clear()
                sys.setrecursionlimit(recursion_limit)
        for value in lost or ():
            if isinstance(value, (TracedDict, TracedList)):
                value.doubt = bare(why)
        return why

    def push(self, frame: Frame) -> None:
        if len(self.stack) >= limits.CALL_DEPTH:
            raise OutOfBudget(f"its calls nest beyond the call depth limit of {limits.CALL_DEPTH}")
        self.stack.append(frame)

    def hold(self, frame: Frame, count: int = 1) -> None:
        self.holds += count
        frame.holds += count

    def release(self, frame: Frame, count: int = 1) -> None:
        self.hold(frame, -count)
        if not self.holds:
            self.journal.clear()

    def may_raise(self, why: Unknown) -> None:
        """An exception may or may not be raised here, so the handlers of enclosing `try` blocks may run."""
        self.causes_met.add(why.cause)
        for frame in self.stack:
            for guard in frame.guards:
                if not guard.marks:
                    guard.why = why
                    self.hold(frame)
                if not guard.marks or guard.marks[-1] != len(self.journal.entries):
                    guard.marks.append(self.journal.mark())

    def in_try(self) -> bool:
        return any(frame.guards for frame in self.stack)

    def fail(
        self, kind: str, message: str, span: Span | None = None, *, note: str | None = None, help: str | None = None
    ) -> Raised | Opaque:
        """The exception to raise for a Python failure. One that an environment variable would avert is not certain."""
        error = Raised(kind, message, span)
        error.note, error.help = note, help
        error.certain = not (self.read_unset_variable and "NoneType" in message)
        if error.certain or self.in_try():
            return error
        return Opaque("it needs an environment variable that was not given with --env")

    def native(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Apply a pure function of Python's to plain values. What it raises, the config would."""
        try:
            return function(*args, **kwargs)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            builtin = next(base for base in type(error).__mro__ if base.__module__ == "builtins")
            raise self.fail(builtin.__name__, str(error)[:200]) from None

    def fresh(self, value: T) -> T:
        """Register a mutable object that has just been made."""
        if self.holds:
            self.journal.born(value)
        return value

    def new_dict(self, span: Span | None = None) -> TracedDict:
        result = TracedDict()
        result.span = span
        self.steps -= 2
        if self.holds:
            self.journal.born(result)
        return result

    def new_namespace(self) -> Namespace:
        self.steps -= 2
        return self.fresh(Namespace())

    def new_list(
        self, items: Iterable[Any] = (), spans: Sequence[Span | None] | None = None, span: Span | None = None
    ) -> TracedList:
        result = TracedList(items)
        result.span = span = span or self.site.span
        result.item_spans = [span] * len(result) if spans is None else list(spans)
        self.allow_items(len(result))
        return self.fresh(result)

    def doubt_of(self, container: Any) -> Unknown | None:
        if isinstance(container, (TracedDict, TracedList)):
            return container.doubt
        return self._doubts.get(id(container), (None, None))[1]

    def doubt(self, container: Any, why: Unknown) -> None:
        """The dict, list, set or array may have changed in any way. Its items, as objects, have not."""
        if isinstance(container, Namespace):
            self._blur(container, bare(why))
        elif isinstance(container, Array):
            for view in container.sharing:
                self.journal.set_field(view, "items", bare(why))
        elif isinstance(container, (TracedDict, TracedList)):
            if container.doubt is None or isinstance(why, Alias):
                self.journal.set_field(container, "doubt", Alias(container.doubt or why, (container.doubt, why)))
        elif isinstance(container, (dict, list, set)) and id(container) not in self._doubts:
            self._doubts[id(container)] = container, bare(why)
            # These have no place for doubt, so it shows in their items.
            if isinstance(container, set):
                container.add(bare(why))
            else:
                for key in list(container) if isinstance(container, dict) else range(len(container)):
                    container[key] = Alias(why, [container[key]])

    def _blur(self, names: Namespace, why: Unknown) -> None:
        """Any name may have been set. Names set from here on are known again, and code is taken to stay."""
        self.spend(len(names))
        self.journal.set_field(names, "open_ended", why)
        for name, value in list(names.items()):
            if isinstance(value, (str, int, float, dict, list, tuple, set, type(None))) and str(name)[:2] != "__":
                self.journal.note(names, name)
                names[name] = Alias(why, [value])

    def contents(self, value: Any) -> list[Any]:
        """The objects that a value holds directly."""
        found: Iterable[Any] = ()
        if isinstance(value, Alias):
            return [inner for target in value.targets for inner in self.contents(target)]
        if isinstance(value, (dict, View)):
            found = (value.mapping if isinstance(value, View) else value).values()
        elif isinstance(value, (list, tuple)):
            found = value
        elif isinstance(value, Lazy):
            found = [item for item, _ in value.given]
        if isinstance(value, (Instance, Class)):
            found = [*found, *value.attrs.values()]
        items = [*found, getattr(value, "doubt", None)] if isinstance(value, (dict, list)) else list(found)
        self.spend(len(items) // 2)
        return items

    def escape(self, values: Iterable[Any], why: Unknown) -> None:
        """Unread code has these values, and may change whatever it can reach from them."""
        todo, seen, why = list(values), set(), bare(why)
        while todo:
            value = todo.pop()
            self.spend(1)
            if value is None or id(value) in seen or isinstance(value, (str, int, float, Class)):
                continue
            seen.add(id(value))
            if isinstance(value, HostObject):
                value.escaped()
            elif isinstance(value, Alias):
                todo += value.targets
            elif isinstance(value, Instance) and not isinstance(value, (dict, list)):
                todo.append(value.attrs)
            elif isinstance(value, Partial):
                todo += [*value.args, value.kwargs, value.function]
            elif isinstance(value, Modelled):
                value.escaped(self, why)
                todo += value.contents()
            elif isinstance(value, Array):
                value.shape = value.dtype = None
                self.doubt(value, why)
            else:
                todo += [*self.contents(value), getattr(value, "attrs", None) if isinstance(value, Instance) else None]
                if isinstance(value, Lazy):
                    self.journal.set_field(value, "position", why)
                self.doubt(value, why)
