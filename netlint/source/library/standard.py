"""The parts of the standard library that the evaluator reads as Python: its own source, or in_python.py."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from netlint.source.interpreter.machine import Machine, Model
from netlint.source.library.definitions import read_definition

_FROM_SOURCE = {
    ("collections", "collections/__init__.py"): "Counter ChainMap UserDict UserList",
    (
        "collections.abc",
        "_collections_abc.py",
    ): "Mapping MutableMapping Sequence MutableSequence Iterable Iterator Sized",
    ("contextlib", "contextlib.py"): "suppress nullcontext closing ContextDecorator AbstractContextManager",
    ("functools", "functools.py"): "cmp_to_key",
    ("operator", "operator.py"): "attrgetter itemgetter methodcaller setitem delitem contains truth is_ is_not pos "
    "invert countOf indexOf iadd isub imul ior iand itruediv ifloordiv concat",
    ("heapq", "heapq.py"): "heappush heappop heapify heapreplace heappushpop",
    ("bisect", "bisect.py"): "bisect bisect_left bisect_right insort insort_left insort_right",
}
_OUR_OWN = {
    "collections": "deque",
    "contextlib": "contextmanager ExitStack",
    "enum": "Enum IntEnum StrEnum EnumMeta auto unique",
    "functools": "total_ordering partialmethod singledispatch lru_cache cache",
    "heapq": "nlargest nsmallest",
    "itertools": "compress dropwhile takewhile filterfalse groupby pairwise starmap tee",
    "types": "MappingProxyType SimpleNamespace",
    "builtins": "until_sentinel",
}
_BASES_ONLY = "collections.abc."
"""`isinstance` knows these by name, since built-in types belong to them without deriving from them."""

READERS: dict[str, Model] = {
    **{
        f"{module}.{name}": partial(
            read_definition, path=os.path.join(os.path.dirname(os.__file__), file), module=module, name=name
        )
        for (module, file), names in _FROM_SOURCE.items()
        for name in names.split()
    },
    **{
        f"{module}.{name}": partial(
            read_definition, path=os.path.join(os.path.dirname(__file__), "in_python.py"), module="netlint", name=name
        )
        for module, names in _OUR_OWN.items()
        for name in names.split()
    },
}


def value_of(vm: Machine, path: str) -> Any:
    """None unless it is one of these."""
    return READERS[path](vm) if path in READERS and not path.startswith(_BASES_ONLY) else None
