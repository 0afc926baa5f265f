"""A layer's options, read with their types checked, and the places where they were written."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from netlint.job.scenario import Scenario
from netlint.model import codes, table
from netlint.model.dialect import CHANGES
from netlint.model.dims import Dim
from netlint.model.edits import set_option
from netlint.model.faults import Fault, OptionPath
from netlint.model.findings import Edit, Severity, did_you_mean
from netlint.model.spans import Span
from netlint.model.tensor import TensorType
from netlint.model.values import Unknown, value_span
from netlint.propagate.interface.claims import Claims, Pointer, Remark
from netlint.propagate.interface.lifting import PLAIN, Lifter

REQUIRED: Any = object()
T = TypeVar("T")
Edits = Sequence[Edit]


def _steps(at: OptionPath) -> tuple[Any, ...]:
    return (at,) if isinstance(at, str) else at


def _label(at: OptionPath) -> str:
    first, *rest = _steps(at)
    return str(first) + "".join(f"[{step!r}]" for step in rest)


def option_span(value: Any, at: OptionPath | None, span: Span | None) -> Span | None:
    """The innermost known place on the way to an option of `value`, which itself stands at `span`."""
    if isinstance(at, str):
        return value_span(value, at) or span
    for step in at or ():
        span = value_span(value, step) or span
        try:
            value = value[step]
        except (LookupError, TypeError):
            break
    return span


class OptionReader:
    """The part of a rule's context that reads options and says things about them.

    Wherever an option is named, a path into its value such as `("unit_opts", "depth")` will do too.
    """

    def __init__(
        self, name: str, path: str, options: Any, span: Span | None, claims: Claims, scenario: Scenario, lifter: Lifter
    ) -> None:
        self.name = name
        """The layer's key in its net dict."""
        self.dialect = scenario.dialect
        """The release and `behavior_version` that the config is checked against."""
        self._path, self._options, self._name_span = path, options, span
        self._claims, self._scenario, self._lifter = claims, scenario, lifter
        self._building = False
        self._source_pointers: list[tuple[str, TensorType, Span | None]] = []
        """What each layer that was read gives, for the labels of a finding."""

    @property
    def path(self) -> str:
        """The layer's name with those that hold it, such as "output/att"."""
        return self._path

    def has(self, at: OptionPath) -> bool:
        """Whether the option is given, even as None."""
        value = self._options.get(at, REQUIRED) if type(at) is str else self.raw(at, REQUIRED)
        if isinstance(value, Unknown) and value.maybe_absent:
            self._lifter.lift(value)
        return value is not REQUIRED

    def raw(self, at: OptionPath, default: Any = None) -> Any:
        """The option as the config has it. It may be or hold `Unknown`."""
        if isinstance(at, str):
            return self._options.get(at, default)
        value = self._options
        for step in at:
            if isinstance(value, Unknown):
                break
            if not isinstance(value, (dict, list, tuple)) or step not in (
                value if isinstance(value, dict) else range(len(value))
            ):
                return default
            value = value[step]
        return value

    def option(self, at: OptionPath, default: Any = REQUIRED) -> Any:
        """The option, with dim tags in it usable. Raises `Undecidable` if it is not wholly known."""
        value = self._options.get(at, REQUIRED) if type(at) is str else self.raw(at, REQUIRED)
        if value is not REQUIRED:
            return value if type(value) in PLAIN else self._lifter.lift(value)
        if default is REQUIRED:
            raise Fault(codes.MISSING_OPTION, f"lacks the option {_label(at)!r}")
        return default

    def setting(self, name: str, default: Any = None) -> Any:
        """A top-level setting of the config."""
        return self._lifter.lift(self._scenario.settings.get(name, default))

    def integer(self, at: OptionPath, default: T = REQUIRED, *, least: int | None = None) -> int | T:
        """An integer option. None is accepted where it is the default."""
        value: int | T = self.option(at, default)
        if value is not default and (not isinstance(value, int) or (least is not None and value < least)):
            raise self.bad_value(at, "an integer" + ("" if least is None else f" of at least {least}"))
        return value

    def dim(self, at: OptionPath) -> Dim | None:
        """An optional dim tag."""
        if type(at) is str and at not in self._options:
            return None
        value = self.option(at, None)
        if value is not None and not isinstance(value, Dim):
            raise self.bad_value(at, "a dim tag")
        return value

    def one_of(self, at: OptionPath, allowed: Iterable[T], default: T = REQUIRED) -> T:
        """An option with a fixed set of values."""
        value: T = self.option(at, default)
        allowed = list(allowed)
        if value not in allowed:
            raise self.unknown_name(at, value, [word for word in allowed if isinstance(word, str)])
        return value

    def activation(self, at: OptionPath = "activation", default: str | None = None) -> object:
        """The name of an activation function. RETURNN looks it up only when it builds the layer."""
        name = self.raw(at, default)
        if isinstance(name, str) and not table.is_activation(name, self.dialect.release):
            history = table.history("activations", name, self.dialect.release)
            fault = self.unknown_name(at, name, table.activation_names(self.dialect.release), history=history)
            self._remark(fault, "error" if self.is_certain() else "warning", late=True)
        return name

    def is_certain(self, name: str | None = None) -> bool:
        """Whether a name that RETURNN's tables lack is certainly unknown to it: the config may register its own."""
        config = self._scenario.config
        if name is not None and (config.unread_imports or name.lower() in map(str.lower, config.registered_classes)):
            return False
        return table.covers(self.dialect.release)

    def bad_value(self, at: OptionPath, expected: str) -> Fault:
        """The fault of an option that should be `expected`, such as "a pair of integers"."""
        return Fault(
            codes.BAD_VALUE, f"has {_label(at)} = {self.option(at, None)!r:.80}, but it must be {expected}", at=at
        )

    def unknown_name(
        self,
        at: OptionPath,
        value: Any,
        known: Iterable[str],
        code: str = codes.BAD_VALUE,
        *,
        history: str | None = None,
    ) -> Fault:
        """The fault of a value that is none of the `known` names, with a suggestion, or else with its `history`."""
        if history:
            return Fault(code, f"has the unknown {_label(at)} {value!r:.80}", at=at, note=history)
        known = list(known)
        guess = did_you_mean(value.lower(), known) if isinstance(value, str) else None
        guess = value.lower() if isinstance(value, str) and value.lower() in known else guess
        listed = f"use one of {', '.join(map(repr, known))}" if 0 < len(known) <= 12 else None
        return Fault(
            code,
            f"has the unknown {_label(at)} {value!r:.80}",
            at=at,
            help=f"did you mean {guess!r}?" if guess else listed,
            edits=self.edit(at, guess) if guess else (),
        )

    def span(self, at: OptionPath | None = None) -> Span | None:
        """Where an option's value was written; failing that, the nearest thing that holds it."""
        return option_span(self._options, at, self._name_span)

    def edit(self, at: OptionPath, value: Any, *, safe: bool = False) -> tuple[Edit, ...]:
        """The edit that sets an option to a plain value; none if its place is not known."""
        *path, last = _steps(at)
        return set_option(self.raw(tuple(path)), last, value, safe=safe)

    def report(self, fault: Fault, severity: Severity = "error", *, topic: str | None = None, weight: int = 0) -> None:
        """Say something and carry on. Of all findings on one `topic`, only the last of the weightiest stays."""
        self._remark(fault, severity, late=self._building, topic=topic, weight=weight)

    def refuse(
        self, change: str, message: str, *, at: OptionPath | None = None, help: str | None = None, edits: Edits = ()
    ) -> None:
        """Report what the dialect refuses from the named change on, and carry on as older ones would."""
        if self.dialect.has(change):
            message += f", which behavior_version {CHANGES[change].behavior_version} and later refuse"
            self.report(Fault(codes.REFUSED_BY_BEHAVIOR_VERSION, message, at=at, help=help, edits=edits))

    def _remark(
        self, fault: Fault, severity: Severity, *, late: bool, topic: str | None = None, weight: int = 0
    ) -> None:
        remark = self._as_remark(fault, severity)._replace(needs_building=late, topic=topic, weight=weight)
        if all(old.message != remark.message for old in self._claims.remarks):
            self._claims.remarks.append(remark)

    def _as_remark(self, fault: Fault, severity: Severity = "error") -> Remark:
        path = self._path
        pointers = self._pointers(fault) if fault.dims or fault.code.startswith("NL2") else ()
        message = f"{path!r} {fault.message}"
        return Remark(
            fault.code, severity, message, self.span(fault.at), path, pointers, fault.help, fault.note, fault.edits
        )

    def _pointers(self, fault: Fault) -> tuple[Pointer, ...]:
        """Where the axes at fault were born, then what the layer reads."""
        own = self.span(fault.at)
        births = [
            [(dim, origin) for origin in dim.origins() if origin.span is not own or origin.layer != self._path]
            for dim in fault.dims
        ]
        # The first origin of each axis comes before the second of any.
        ranked = sorted(((rank, *pair) for pairs in births for rank, pair in enumerate(pairs)), key=lambda row: row[0])
        pointers: dict[object, Pointer] = {}
        for _, dim, origin in ranked[:3]:
            text = f"the axis {dim} comes from " + (f"{origin.layer!r}" if origin.layer else origin.what)
            pointers.setdefault(origin.layer or origin.what, Pointer(origin.span, text, origin.layer))
        for name, output, span in self._source_pointers[:3]:
            layer = None if name.startswith("data:") else name
            if span is not None and (span is not own or name != self._path):
                pointers.setdefault(name, Pointer(span, f"{name!r} gives {output}", layer))
        return tuple(pointers.values())[:5]
