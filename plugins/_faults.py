"""The faults that rules raise most, each a `Fault` with its code filled in."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from netlint.plugin import Fault, OptionPath, codes

broken_loop = partial(Fault, codes.BROKEN_LOOP)
contradiction = partial(Fault, codes.CONTRADICTED_DECLARATION)
empty_axis = partial(Fault, codes.EMPTY_AXIS)
invalid = partial(Fault, codes.BAD_VALUE)
loss_mismatch = partial(Fault, codes.LOSS_MISMATCH)
mismatch = partial(Fault, codes.AXES_MISMATCH)
missing = partial(Fault, codes.MISSING_OPTION)
no_features = partial(Fault, codes.NO_FEATURE_AXIS)
unsuitable = partial(Fault, codes.UNSUITABLE_INPUT)
unsupported = partial(Fault, codes.UNSUPPORTED_WINDOW)
wrong_axis = partial(Fault, codes.UNKNOWN_AXIS)


@contextmanager
def pointing_at(at: OptionPath) -> Iterator[None]:
    """Put a fault that is raised inside at this option."""
    try:
        yield
    except Fault as fault:
        fault.at = at
        raise
