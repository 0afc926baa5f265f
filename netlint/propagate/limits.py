"""How much work one network may cost. A dict that holds itself, or is shared at every level, has no natural end."""

from __future__ import annotations

LAYERS = 25_000
"""A layer of a rec unit counts twice, as it is inferred and then built."""
NESTING = 20
OPTION_ITEMS = 20_000
SUGGESTIONS = 20
"""Each "did you mean" for a source looks at every layer's name."""


class LimitReached(BaseException):
    """The network is given up as a whole. The message completes "not checked, because ..."."""
