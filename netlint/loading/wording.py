"""Small helpers that the findings about checkpoints share."""

from __future__ import annotations

from collections.abc import Iterable

from netlint.loading.sources import Source
from netlint.model.network import Network
from netlint.model.spans import Location, locate


def listing(items: Iterable[str], limit: int = 4) -> str:
    """ "a, b and c", or "a, b, c and 7 more". Repeats are left out."""
    unique = list(dict.fromkeys(items))
    if len(unique) > limit:
        unique[limit - 1 :] = [f"{len(unique) - limit + 1} more"]
    return " and ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))


def counted(count: int, plural: str) -> str:
    """ "1 input channel", "40 input channels"."""
    return f"{count} {plural.removesuffix('s') if count == 1 else plural}"


def layer_location(network: Network, layer: str | None, source: Source) -> Location | None:
    """The layer's name, or else the setting that names the checkpoint."""
    result = network.layers.get(layer or "")
    return locate(result.name_span if result and result.name_span else source.span)
