"""Parts of the standard library that exist only in C, or whose source does too much, written for the evaluator to read.

This module is never imported by netlint. Tests hold it against the real ones.
"""

# mypy: ignore-errors

from __future__ import annotations

from collections.abc import Mapping
from functools import wraps
from typing import Any

not_modelled: Any = __import__("netlint").not_modelled
"""To the evaluator, this is unread code."""


def until_sentinel(produce: Any, sentinel: Any) -> Any:
    while (item := produce()) != sentinel:
        yield item


def compress(data: Any, selectors: Any) -> Any:
    return (item for item, is_kept in zip(data, selectors, strict=False) if is_kept)


def dropwhile(predicate: Any, iterable: Any, /) -> Any:
    is_dropping = True
    for item in iterable:
        is_dropping = is_dropping and bool(predicate(item))
        if not is_dropping:
            yield item


def takewhile(predicate: Any, iterable: Any, /) -> Any:
    for item in iterable:
        if not predicate(item):
            return
        yield item


def filterfalse(function: Any, iterable: Any, /) -> Any:
    return (item for item in iterable if not (item if function is None else function(item)))


def starmap(function: Any, iterable: Any, /) -> Any:
    return (function(*row) for row in iterable)


def pairwise(iterable: Any, /) -> Any:
    last = []
    for item in iterable:
        if last:
            yield last.pop(), item
        last.append(item)


def groupby(iterable: Any, key: Any = None) -> Any:
    """As with the real one, a group is empty once the next has been asked for."""
    keyed = ((item if key is None else key(item), item) for item in iterable)
    ahead, turn = [next(keyed, None)], [0]

    def group(label: Any, own_turn: int) -> Any:
        while turn[0] == own_turn and ahead[0] is not None and ahead[0][0] == label:
            item = ahead[0][1]
            ahead[0] = next(keyed, None)
            yield item

    while ahead[0] is not None:
        label = ahead[0][0]
        yield label, group(label, turn[0])
        list(group(label, turn[0]))
        turn[0] += 1


def tee(iterable: Any, n: int = 2, /) -> Any:
    source, drawn, end = iter(iterable), [], object()

    def branch() -> Any:
        position = 0
        while True:
            if position == len(drawn):
                drawn.append(next(source, end))
            if drawn[position] is end:
                return
            yield drawn[position]
            position += 1

    return tuple(branch() for _ in range(n))


def nsmallest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key)[: max(n, 0)]


def nlargest(n: int, iterable: Any, key: Any = None) -> Any:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]


class _Partly:
    """What a class here leaves out is unknown, and may change the object."""

    def __getattr__(self, name: str) -> Any:
        return not_modelled.attribute(self)


class deque(_Partly):
    def __init__(self, iterable: Any = (), maxlen: Any = None) -> None:
        self._items, self.maxlen = [], maxlen
        self.extend(iterable)

    def _put(self, index: int, item: Any, dropped: int) -> None:
        self._items.insert(index, item)
        if self.maxlen is not None and len(self._items) > self.maxlen:
            self._items.pop(dropped)

    def append(self, item: Any, /) -> None:
        self._put(len(self._items), item, 0)

    def appendleft(self, item: Any, /) -> None:
        self._put(0, item, -1)

    def extend(self, iterable: Any, /) -> None:
        for item in list(iterable):
            self.append(item)

    def extendleft(self, iterable: Any, /) -> None:
        for item in list(iterable):
            self.appendleft(item)

    def pop(self) -> Any:
        return self._items.pop()

    def popleft(self) -> Any:
        return self._items.pop(0)

    def rotate(self, n: int = 1, /) -> None:
        cut = -n % len(self._items) if self._items else 0
        self._items = self._items[cut:] + self._items[:cut]

    def clear(self) -> None:
        self._items = []

    def __iter__(self) -> Any:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Any:
        return self._items[index]

    def __setitem__(self, index: int, item: Any) -> None:
        self._items[index] = item

    def __eq__(self, other: Any) -> Any:
        return isinstance(other, deque) and self._items == other._items

    def __copy__(self) -> Any:
        return deque(self._items, self.maxlen)


class MappingProxyType(Mapping):
    def __init__(self, mapping: Any) -> None:
        self._mapping = mapping

    def __getitem__(self, key: Any) -> Any:
        return self._mapping[key]

    def __iter__(self) -> Any:
        return iter(self._mapping)

    def __len__(self) -> int:
        return len(self._mapping)

    def copy(self) -> Any:
        return self._mapping.copy()


class SimpleNamespace:
    def __init__(self, /, **kwargs: Any) -> None:
        self.__dict__.update(kwargs)

    def __eq__(self, other: Any) -> Any:
        return self.__dict__ == other.__dict__ if isinstance(other, SimpleNamespace) else NotImplemented

    def __repr__(self) -> str:
        return f"namespace({', '.join(f'{key}={value!r}' for key, value in self.__dict__.items())})"


def contextmanager(func: Any) -> Any:
    @wraps(func)
    def manager(*args: Any, **kwargs: Any) -> Any:
        return _GeneratorContext(lambda: func(*args, **kwargs))

    return manager


class _GeneratorContext:
    def __init__(self, start: Any) -> None:
        self._start = start

    def __enter__(self) -> Any:
        self._steps = self._start()
        return self._steps.send(None)

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        return self._steps.__leave__(error)

    def __call__(self, func: Any) -> Any:
        @wraps(func)
        def within(*args: Any, **kwargs: Any) -> Any:
            with _GeneratorContext(self._start):
                return func(*args, **kwargs)

        return within


class ExitStack(_Partly):
    def __init__(self) -> None:
        self._exits = []

    def callback(self, callback: Any, /, *args: Any, **kwds: Any) -> Any:
        self._exits.append(lambda *error: callback(*args, **kwds) and None)
        return callback

    def enter_context(self, cm: Any) -> Any:
        entered = cm.__enter__()
        self._exits.append(cm.__exit__)
        return entered

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> Any:
        is_swallowed = False
        while self._exits:
            if self._exits.pop()(*error):
                is_swallowed, error = True, (None, None, None)
        return is_swallowed


def total_ordering(cls: Any) -> Any:
    """Only from `__lt__`, which is how most classes do it."""
    if "__lt__" not in cls.__dict__:
        return not_modelled.ordering
    derived = {
        "__le__": lambda a, b: a < b or a == b,
        "__gt__": lambda a, b: not a < b and a != b,
        "__ge__": lambda a, b: not a < b,
    }
    for name in derived.keys() - cls.__dict__.keys():
        setattr(cls, name, derived[name])
    return cls


class partialmethod:
    def __init__(self, func: Any, /, *args: Any, **keywords: Any) -> None:
        self.func, self.args, self.keywords = func, args, keywords

    def __get__(self, owner: Any, cls: Any = None) -> Any:
        def method(first: Any, /, *args: Any, **keywords: Any) -> Any:
            return self.func(first, *self.args, *args, **{**self.keywords, **keywords})

        return method if owner is None else lambda *args, **keywords: method(owner, *args, **keywords)


def singledispatch(func: Any) -> Any:
    registry = []

    @wraps(func)
    def dispatch(first: Any, /, *args: Any, **kwargs: Any) -> Any:
        best, chosen = object, func
        for cls, function in registry:
            if isinstance(first, cls) and issubclass(cls, best):
                best, chosen = cls, function
        return chosen(first, *args, **kwargs)

    def register(cls: Any, func: Any = None) -> Any:
        if func is not None:
            registry.append((cls, func))
            return func
        if not isinstance(cls, type):  # the class stands in an annotation
            return register(not_modelled.annotation, cls)
        return lambda function: register(cls, function)

    dispatch.register = register
    return dispatch


def lru_cache(maxsize: Any = 128, typed: bool = False) -> Any:
    if not (maxsize is None or isinstance(maxsize, int)):
        return lru_cache()(maxsize)

    def decorate(function: Any) -> Any:
        results = {}

        @wraps(function)
        def cached(*args: Any, **kwargs: Any) -> Any:
            key = args, tuple(kwargs.items()), typed and tuple(type(arg).__name__ for arg in args)
            result = results.pop(key) if key in results else function(*args, **kwargs)
            results[key] = result
            if maxsize is not None and len(results) > max(maxsize, 0):
                del results[next(iter(results))]
            return result

        cached.cache_clear = results.clear
        cached.cache_info = not_modelled.cache_info
        return cached

    return decorate


def cache(user_function: Any, /) -> Any:
    return lru_cache(None)(user_function)


class auto:
    pass


def unique(enumeration: Any) -> Any:
    if len(enumeration.__members__) != len(enumeration):
        raise ValueError("duplicate values found")
    return enumeration


class EnumMeta(type):
    def __new__(mcs, name: str, bases: Any, names: Any) -> Any:
        if any(hook in names for hook in ("__new__", "_ignore_", "_generate_next_value_", "_missing_")):
            return not_modelled.enumeration
        values = {key: value for key, value in names.items() if _is_member(name, key, value)}
        cls = super().__new__(mcs, name, bases, {key: value for key, value in names.items() if key not in values})
        cls.__members__, last = {}, 0
        for key, value in values.items():
            if isinstance(value, auto):
                value = key.lower() if hasattr(cls, "_lowers_") else last + 1
            last = value if isinstance(value, int) else last
            same = [member for member in cls.__members__.values() if member._value_ == value]
            cls.__members__[key] = same[0] if same else _member(cls, key, value)
            setattr(cls, key, cls.__members__[key])
        return cls

    def __call__(cls, value: Any, *more: Any, **options: Any) -> Any:
        if more or options:
            return not_modelled.enumeration
        for member in cls:
            if member is value or member._value_ == value:
                return member
        raise ValueError(f"{value!r} is not a valid {cls.__name__}")

    def __iter__(cls) -> Any:
        return (member for key, member in cls.__members__.items() if member._name_ == key)

    def __reversed__(cls) -> Any:
        return reversed(list(cls))

    def __len__(cls) -> int:
        return len(list(cls))

    def __bool__(cls) -> bool:
        return True

    def __getitem__(cls, name: str) -> Any:
        return cls.__members__[name]

    def __contains__(cls, member: Any) -> Any:
        return isinstance(member, cls) if isinstance(member, Enum) else not_modelled.membership


def _is_member(owner: str, key: str, value: Any) -> bool:
    is_reserved = (key[0] == "_" and key[-1] == "_") or key.startswith(f"_{owner}__")
    return not is_reserved and not hasattr(value, "__get__")


def _member(cls: Any, name: str, value: Any) -> Any:
    base = next((kind for kind in (int, float, str) if issubclass(cls, kind)), None)
    member = object.__new__(cls) if base is None else base.__new__(cls, value)
    member._name_, member._value_ = name, value
    member.__init__(*(value if isinstance(value, tuple) else (value,)))
    return member


class Enum(metaclass=EnumMeta):
    def __init__(self, *values: Any) -> None:
        pass

    @property
    def name(self) -> str:
        return self._name_

    @property
    def value(self) -> Any:
        return self._value_

    def __repr__(self) -> str:
        return f"<{type(self).__name__}.{self._name_}: {self._value_!r}>"

    def __str__(self) -> Any:
        if isinstance(self, (int, float, str)):  # it differs between versions of Python
            return not_modelled.text
        return f"{type(self).__name__}.{self._name_}"

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: Any) -> Any:
        return self


class IntEnum(int, Enum):
    pass


class StrEnum(str, Enum):
    _lowers_ = True

    def __str__(self) -> str:
        return self._value_
