"""Copying and comparing net dicts."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, cast

from netlint.job.varying import Varying
from netlint.model.declared import DeclaredDim, DeclaredTensor, EpochValue, MarkedDim
from netlint.model.values import NumpyArray, TracedDict, TracedList, TracedTuple, Unknown, doubt_of, shallow_copy
from netlint.source.interpreter.objects import Frame, Function, Partial
from netlint.source.syntax.nodes import mentioned_names

MAX_DEPTH = 100
"""Deeper containers are shared, not copied or compared. No network nests like that, but a config can."""

_CONTAINERS = frozenset({TracedDict, TracedList, TracedTuple})
_TEXT = frozenset({str})
_SEQUENCES_AND_DICTS = (dict, list, tuple)

RATES = ("dropout", "attention_dropout", "L2", "loss_scale", "label_smoothing", "param_variational_noise")
SCHEDULED = {**dict.fromkeys(RATES, (int, float)), "filename": (str,)}
"""Options that vary from epoch to epoch, and of which only being zero, empty or out of range matters."""

STAGE_KEYS = ("#config", "#copy_param_mode", "#repetition", "#trainable", "#finish_all_data")
"""The keys of a net dict that are no layers, and that RETURNN reads."""

TRAINING_ONLY = frozenset(
    {"learning_rate", "batch_size", "max_seqs", "max_seq_length", "accum_grad_multiple_step", "chunking"}
    | {"train", "dev", "eval", "eval_datasets"}
)
"""Keys of "#config" whose values have no part in the network."""


def deep_copy(value: Any) -> Any:
    """Like `copy.deepcopy`, which keeps aliases and shares functions and dim tags, and with the spans."""
    return _copy_of(value, {}, 0) if isinstance(value, _SEQUENCES_AND_DICTS) else value


def _copy_of(old: Any, copies: dict[int, Any], depth: int) -> Any:
    if id(old) in copies or depth > MAX_DEPTH:
        return copies.get(id(old), old)
    new: Any
    if isinstance(old, dict):
        new = copies[id(old)] = shallow_copy(old)
        parts: Iterable[tuple[Any, Any]] = old.items()
    elif isinstance(old, list):
        new = copies[id(old)] = like(old, old)
        parts = enumerate(old)
    else:
        items = [_copy_of(x, copies, depth + 1) if isinstance(x, _SEQUENCES_AND_DICTS) else x for x in old]
        new = copies[id(old)] = old if all(map(operator.is_, items, old)) else like(old, items)
        return new
    for key, item in parts:
        if type(item) is not str and isinstance(item, _SEQUENCES_AND_DICTS):
            new[key] = _copy_of(item, copies, depth + 1)
    return new


def like(old: list[Any] | tuple[Any, ...], items: list[Any]) -> Any:
    """A sequence of the kind and with the spans of `old`."""
    if isinstance(old, list):
        as_list = TracedList(items)
        if isinstance(old, TracedList):
            as_list.span, as_list.doubt, as_list.item_spans = old.span, old.doubt, list(old.item_spans)
        return as_list
    as_tuple = TracedTuple(items)
    if isinstance(old, TracedTuple):
        as_tuple.span, as_tuple.item_spans = old.span, old.item_spans
    return as_tuple


def walk(value: Any) -> Iterator[Any]:
    """The value and everything inside it; each container once."""
    seen: set[int] = set()
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, (dict, list, tuple)):
            if id(item) in seen:
                continue
            seen.add(id(item))
            pending.extend(item.values() if isinstance(item, dict) else item)
        yield item


class Fingerprints:
    """Numbers net dicts so that those which give the same graph get the same number, wherever they were written."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._kept: list[object] = []
        self._known: dict[int, tuple[object, int]] = {}
        self._smooths = False

    def of(self, network: Any) -> int:
        """The number is remembered, so the net dict must not change afterwards."""
        if id(network) not in self._known:
            self._known[id(network)] = network, self._number(network)
        return self._known[id(network)][1]

    def as_if_smoothed(self, network: Any) -> int:
        """Its number, if every `label_smoothing` of 0 were more."""
        self._smooths = True
        try:
            return self._number(network)
        finally:
            self._smooths = False

    def _number(self, network: Any) -> int:
        description = self._describe(_without_remarks(network) if isinstance(network, dict) else network, {}, 0)
        return self._numbers.setdefault(description, len(self._numbers))

    def _describe(self, value: Any, seen: dict[int, Hashable], depth: int) -> Hashable:
        if type(value) not in _CONTAINERS:
            if value is None or type(value) is str:
                return value
            if isinstance(value, (str, int, float, bytes, frozenset)):
                return type(value).__name__, value
            if isinstance(value, Varying):
                return self._describe(value.settled(), seen, depth)
        key = id(value)
        if key not in seen:
            seen[key] = ("itself", len(seen))
            seen[key] = self._numbers.setdefault(self._describe_object(value, seen, depth + 1), len(self._numbers))
        return seen[key]

    def _describe_object(self, value: Any, seen: dict[int, Hashable], depth: int) -> Hashable:
        if depth > MAX_DEPTH:
            return self._identity(value)
        if isinstance(value, dict):
            parts = dict(value)
            for key, item in value.items():
                kind = type(item)
                if (kind is str or item is None) and key != "filename":
                    continue
                if key in SCHEDULED and (item.kind if kind is Varying else kind) in SCHEDULED[key]:
                    parts[key] = self._degree(key, item)
                elif kind is int or kind is bool:
                    parts[key] = kind.__name__, item
                elif kind is TracedList and not item.doubt and _TEXT.issuperset(map(type, item)):  # such as "from"
                    parts[key] = "names", *item
                else:
                    parts[key] = self._describe(item, seen, depth)
            return "dict", doubt_of(value) is None, frozenset(parts.items())
        if isinstance(value, (list, tuple)):
            items = [item if type(item) is str else self._describe(item, seen, depth) for item in value]
            return isinstance(value, list), doubt_of(value) is None, *items
        if isinstance(value, set):
            return "set", frozenset(self._describe(item, seen, depth) for item in value)
        if isinstance(value, DeclaredDim):
            # Its rank among the dims seen tells two uses of one tag from two tags that look alike.
            rank = len(seen)
            fields = (value.size, value.same_as, *value.operands)
            return rank, value.name, value.kind, value.operator, *(self._describe(f, seen, depth) for f in fields)
        if isinstance(value, MarkedDim):
            return value.mark, self._describe(value.dim, seen, depth)
        if isinstance(value, DeclaredTensor):
            return "tensor", self._describe(value.options, seen, depth)
        if isinstance(value, EpochValue):
            return "epoch value", self._describe(value.function, seen, depth)
        if isinstance(value, NumpyArray):
            return "array", value.shape, value.dtype
        if isinstance(value, Unknown):
            return "unknown", value.cause, value.path
        if isinstance(value, Function):
            return (
                "function",
                cast(Hashable, value.span),
                *(self._describe(held, seen, depth) for held in _held_by(value)),
            )
        if isinstance(value, Partial):
            return "partial", *(self._describe(x, seen, depth) for x in (value.function, value.kwargs, *value.args))
        return self._identity(value)

    def _degree(self, key: str, value: Any) -> Hashable:
        """All that matters of a scheduled option."""
        if isinstance(value, Varying):
            return cast(Hashable, value.horizon.decide(lambda epoch: self._degree(key, value.at(epoch))))
        if key == "dropout" and not 0 <= value < 1:
            return "refused", value
        return "set", bool(value) or (self._smooths and key == "label_smoothing")

    def _identity(self, value: object) -> Hashable:
        self._kept.append(value)  # so that no later object gets its id
        return "object", id(value)


def _held_by(function: Function) -> Iterator[Any]:
    """Its defaults, and the variables of enclosing functions that it names."""
    yield from (value for value, _ in function.defaults.values())
    frame: Frame | None = function.frame
    used: list[str] | None = None
    while frame is not None and frame.names is not frame.module:
        if used is None:
            used = sorted(mentioned_names(function.node.body))
        yield from (frame.names[name] for name in used if name in frame.names)
        frame = frame.parent


def _without_remarks(network: dict[Any, Any]) -> TracedDict:
    essence = TracedDict({k: v for k, v in network.items() if not (isinstance(k, str) and k[:1] == "#")})
    essence.doubt = doubt_of(network)
    overrides = network.get("#config")
    if isinstance(overrides, dict):
        overrides = {key: value for key, value in overrides.items() if key not in TRAINING_ONLY} or None
    if overrides is not None:
        essence["#config"] = overrides
    return essence
