"""The values of an evaluated config: plain Python values, containers that know their source, and `Unknown`."""

from __future__ import annotations

from typing import Any

from netlint.model.spans import Span


class Unknown:
    """A value that netlint cannot know without running the config."""

    __slots__ = ("cause", "maybe_absent", "path", "span")

    def __init__(self, cause: str, span: Span | None = None, *, path: str | None = None, maybe_absent: bool = False):
        self.cause = cause
        """Completes "not checked, because ...": for example "it calls numpy.load"."""
        self.span = span
        self.path = path
        """The dotted name, if this is an attribute of an unread module: "tensorflow.nn.relu"."""
        self.maybe_absent = maybe_absent
        """The key or name holding this value is set on only one side of an undecidable branch."""

    def __repr__(self) -> str:
        return f"<unknown: {self.cause}>"


class NumpyArray(Unknown):
    """A NumPy array, whose contents are unknown. Its `shape` and `dtype` are None where they are unknown too."""

    __slots__ = ("dtype", "shape")

    def __init__(self, shape: tuple[int, ...] | None, dtype: str | None) -> None:
        super().__init__("it is a NumPy array")
        self.shape, self.dtype = shape, dtype


class TracedDict(dict[Any, Any]):
    """A dict that remembers where it, and each key and value, was written."""

    __slots__ = ("doubt", "key_spans", "overwritten", "span", "value_spans")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if args or kwargs:
            super().__init__(*args, **kwargs)
        self.span: Span | None = None
        self.key_spans: dict[Any, Span] = {}
        self.value_spans: dict[Any, Span] = {}
        self.overwritten: tuple[tuple[Any, Span, Span], ...] = ()
        """Keys that one dict display holds twice: the key, its earlier place and its later place."""
        self.doubt: Unknown | None = None
        """Set when the real dict may differ from this one in any way."""


class TracedList(list[Any]):
    """A list that remembers where it, and each item, was written."""

    __slots__ = ("doubt", "item_spans", "span")

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.span: Span | None = None
        self.item_spans: list[Span | None] = [None] * len(self)
        self.doubt: Unknown | None = None


class TracedTuple(tuple[Any, ...]):
    """A tuple that remembers where it, and each item, was written."""

    span: Span | None = None
    item_spans: tuple[Span | None, ...] = ()


class NumpyInt(int):
    """A NumPy integer. RETURNN's `isinstance(x, int)` tests reject it."""


def shallow_copy(source: dict[Any, Any]) -> TracedDict:
    copy = TracedDict(source)
    if isinstance(source, TracedDict):
        copy.span, copy.doubt, copy.overwritten = source.span, source.doubt, source.overwritten
        copy.key_spans, copy.value_spans = dict(source.key_spans), dict(source.value_spans)
    return copy


def span_of(container: object) -> Span | None:
    """Where a container was written."""
    return container.span if isinstance(container, (TracedDict, TracedList, TracedTuple)) else None


def value_span(container: object, key: Any) -> Span | None:
    """Where `container[key]` was written."""
    if isinstance(container, TracedDict):
        return container.value_spans.get(key)
    if isinstance(container, (TracedList, TracedTuple)) and isinstance(key, int):
        spans = container.item_spans
        return spans[key] if -len(spans) <= key < len(spans) else None
    return None


def key_span(container: object, key: Any) -> Span | None:
    """Where a dict's key was written."""
    return container.key_spans.get(key) if isinstance(container, TracedDict) else None


def doubt_of(value: object) -> Unknown | None:
    """Why the value itself cannot be trusted, if it cannot. Its items are not looked at."""
    if isinstance(value, (TracedDict, TracedList)):
        return value.doubt
    return value if isinstance(value, Unknown) else None
