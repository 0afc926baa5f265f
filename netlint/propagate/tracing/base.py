"""What all stand-ins share: the state of one evaluation, methods, and failure."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from netlint.model import codes
from netlint.model.callables import ConfigError, ExternalHandler, HostObject
from netlint.model.faults import Fault, Undecidable
from netlint.model.values import Unknown
from netlint.propagate.graph.reading import Reader
from netlint.source.interpreter.machine import if_it_fits

_EXCEPTIONS = {codes.UNKNOWN_AXIS: "ValueError", codes.AXES_MISMATCH: "ValueError", codes.UNSUITABLE_INPUT: "TypeError"}


class Trace:
    """What one run of a config's code has shown so far."""

    def __init__(self, ctx: Reader) -> None:
        ctx.run.on_discard.append(self._close)
        self._ctx: Reader | None = ctx
        self.externals: ExternalHandler | None = None
        self.not_specified = Unknown("it is left unspecified", path="returnn.util.basic.NotSpecified")
        self.partial = False
        """Some of the code was not seen, so it may read any source."""
        self.parameters: set[str] = set()
        self.may_add_parameters = False
        self.changes_layers = False
        """The code may have changed the type of a layer's output in place."""

    @property
    def ctx(self) -> Reader:
        if self._ctx is None:
            raise Undecidable("its code has kept an object of an earlier network")
        return self._ctx

    def lift(self, value: Any) -> Any:
        return self.ctx.run.lifter.lift(value)

    def _close(self) -> None:
        self._ctx = self.externals = None


class Rejected(ConfigError):
    """A fault, raised as the config's own exception, since the code may catch it or may never get there."""

    def __init__(self, fault: Fault) -> None:
        super().__init__(_EXCEPTIONS.get(fault.code, "AssertionError"), fault.message)
        self.fault = fault


def attempt(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Apply a model to arguments from the config. `NotImplemented` if it does not cover them."""
    try:
        return if_it_fits(function, *args, **kwargs)
    except Fault as fault:
        raise Rejected(fault) from None
    except Undecidable:
        return NotImplemented


def expect(value: Any, *types: type | None) -> Any:
    """The value, if it is of one of these types."""
    if not any(value is None if cls is None else isinstance(value, cls) for cls in types):
        raise Undecidable("an argument is not known")
    return value


def position(axis: Any, rank: int) -> int:
    """An axis number, counted from the front."""
    if not -rank <= expect(axis, int) < rank:
        raise Fault(codes.UNKNOWN_AXIS, f"uses axis {axis} in its code, where there are only {rank}")
    return int(axis) % rank


class HostMethod(HostObject):
    """A function of ours that the config can call. `on_miss` is told when a call could not be followed."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None] = lambda: None) -> None:
        self._function = function
        self._on_miss = on_miss

    def call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        result = attempt(self._function, *args, **kwargs)
        if result is NotImplemented:
            self._on_miss()
        return result

    def escaped(self) -> None:
        self._on_miss()


class StandIn(HostObject):
    """An object whose attribute NAME is the result of `attr_NAME`, or the method `call_NAME`."""

    class_names: tuple[str, ...] = ()

    def get_attr(self, name: str) -> Any:
        if getter := getattr(self, "attr_" + name, None):
            return attempt(getter)
        if method := getattr(self, "call_" + name, None):
            return HostMethod(method, lambda: self.missed(name))
        self.missed(name)
        return NotImplemented

    def missed(self, name: str) -> None:
        """The config has used an attribute in a way that is not modelled."""

    def is_instance(self, class_path: str) -> bool | None:
        root, name = class_path.partition(".")[0], class_path.rpartition(".")[2]
        if root == "builtins":
            return False
        return True if root in ("returnn", "TFUtil", "TFNetworkLayer") and name in self.class_names else None
