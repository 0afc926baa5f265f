"""What happened to the modules of a model: where each was made, and what it first took and gave."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from netlint.model.shapes import Origin
from netlint.model.spans import Span
from netlint.model.values import Unknown
from netlint.modules.session import Axis, Primitive
from netlint.modules.tensors import Traced

_MOST_SOURCES = 8
_DEEPEST = 4


class Remark(NamedTuple):
    """Something that runs, but is probably a mistake."""

    code: str
    message: str
    axes: tuple[Axis, ...]
    help: str | None
    at: Origin


@dataclass
class Call:
    """The first call of a module."""

    sources: tuple[str, ...]
    input: Traced | None
    output: Traced | Unknown | None
    is_certain: bool


@dataclass
class Trace:
    made_at: dict[int, tuple[Any, Span | None]] = field(default_factory=dict)
    """By the id of the object, which is kept so that its id stays its own."""
    paths: dict[int, str] = field(default_factory=dict)
    """The first path of each module of the model."""
    saved: set[int] = field(default_factory=set)
    """The ids of the model's parameters."""
    is_whole: bool = False
    """Whether the model is known to have no others."""
    leaves: set[str] = field(default_factory=set)
    """The modules that called no other, though they may have used the weights of their children."""
    count: int = 0
    """How many calls of modules have ended."""
    calls: dict[str, Call] = field(default_factory=dict)
    running: list[str] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)

    def record(self, path: str, arguments: list[Traced], result: Any, is_certain: bool, is_leaf: bool) -> None:
        output = first_tensor(result)
        earlier = self.calls.get(path)
        if earlier is None:
            first = next(iter(arguments), None)
            self.calls[path] = Call(sources_of(arguments), first, output and _kept(output), is_certain)
        elif not earlier.is_certain and isinstance(earlier.output, Traced):
            # Either call may be the first.
            earlier.output = earlier.output.joined(output) or Unknown("its first call is on an undecidable path")
            earlier.is_certain = is_certain
        self.count += 1
        if path and is_leaf:
            self.leaves.add(path)
            for tensor in tensors_in(result):
                if not any(tensor is given for given in arguments):
                    tensor.sources = (path,)


def _kept(output: Traced | Unknown) -> Traced | Unknown:
    """A later operation may change it in place."""
    kept: Any = output.copied() if isinstance(output, Traced) else output
    return kept  # type: ignore[no-any-return]


def _leaves(value: Any, depth: int = 0) -> Iterator[Any]:
    if isinstance(value, (tuple, list, dict)) and depth < _DEEPEST:
        if doubt := getattr(value, "doubt", None):
            yield doubt
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item, depth + 1)
    else:
        yield getattr(value, "packed", value) if isinstance(value, Primitive) else value


def tensors_in(value: Any) -> list[Traced]:
    return [leaf for leaf in _leaves(value) if isinstance(leaf, Traced)]


def first_tensor(value: Any) -> Traced | Unknown | None:
    return next((leaf for leaf in _leaves(value) if isinstance(leaf, (Traced, Unknown))), None)


def sources_of(tensors: list[Traced]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(source for tensor in tensors for source in tensor.sources))[-_MOST_SOURCES:]
