"""Which saved variable RETURNN would give to each parameter."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from netlint.checkpoint.saved import Checkpoint, SavedVariable, shapes_differ
from netlint.loading.conversions import find_conversions
from netlint.model.dialect import Dialect
from netlint.model.shapes import Parameter


class Wanted(NamedTuple):
    """A parameter, and the name it is looked up by."""

    parameter: Parameter
    key: str


class Match(NamedTuple):
    """A parameter, and the value it gets."""

    parameter: Parameter
    saved: SavedVariable
    """After any conversion."""
    sources: tuple[str, ...]
    conversion: str | None = None

    @property
    def shape_differs(self) -> bool:
        return shapes_differ(self.parameter.shape, self.saved.shape)

    @property
    def rank_differs(self) -> bool:
        return self.shape_differs and len(self.parameter.shape or ()) != len(self.saved.shape or ())

    @property
    def dtype_differs(self) -> bool:
        return None not in (self.parameter.dtype, self.saved.dtype) and self.parameter.dtype != self.saved.dtype


@dataclass
class Matching:
    """Every wanted parameter is in one of the lists."""

    found: list[Match] = field(default_factory=list)
    missing: list[Wanted] = field(default_factory=list)
    mapped_to_nothing: list[Wanted] = field(default_factory=list)
    """`key` is the name that the mapping gives, which the checkpoint lacks too."""
    absent_optional: list[Wanted] = field(default_factory=list)
    undecided: list[Wanted] = field(default_factory=list)
    spare: dict[str, SavedVariable] = field(default_factory=dict)
    """Saved variables that no wanted parameter gets."""
    searched: bool = False
    """RETURNN had to look for substitutes, because a required name is not in the checkpoint."""


def match_parameters(
    wanted: Sequence[Wanted],
    checkpoint: Checkpoint,
    mapping: Mapping[str, str] | None = None,
    *,
    dialect: Dialect | None = None,
) -> Matching:
    """A parameter's own name wins, then `mapping`, then an automatic conversion."""
    saved, keys = checkpoint.variables, {x.key for x in wanted}
    required = {x.key for x in wanted if x.key not in saved and not x.parameter.optional}
    result = Matching(spare={name: x for name, x in saved.items() if name not in keys}, searched=bool(required))
    conversions = find_conversions(required, result.spare) if required else {}
    conversions = {key: x for key, x in conversions.items() if not (dialect and x.since and dialect.lacks(x.since))}
    for item in wanted:
        parameter, key = item.parameter, item.key
        mapped = mapping.get(key) if mapping and result.searched else None
        if key in saved:
            result.found.append(Match(parameter, saved[key], (key,)))
        elif mapped is not None and mapped in saved:
            result.found.append(Match(parameter, saved[mapped], (mapped,)))
        elif mapped is None and (conversion := conversions.get(key)):
            result.found.append(Match(parameter, conversion.result, conversion.sources, conversion.what))
        elif (mapped or key).startswith(checkpoint.unknown_scopes):
            result.undecided.append(item)
        elif mapped is not None:
            result.mapped_to_nothing.append(Wanted(parameter, mapped))
        else:
            (result.absent_optional if parameter.optional else result.missing).append(item)
    for match in result.found:
        for source in match.sources:
            result.spare.pop(source, None)
    return result
