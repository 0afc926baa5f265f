"""Sorts layers into the boxes that a picture can fold: units, blocks, and runs of equal blocks.

Names propose a box, since that is how authors mark blocks. The links have the last word: see `Extent.bypass`.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from netlint.model.shapes import LayerShape
from netlint.report.graph.links import Extent, Link, extents_of

SCREENFUL = 30
"""About as many boxes as can be read at once."""
_SMALLEST = 4
"""Fewer layers are not worth a box."""
_SEPARATORS = "_.-/ "
_NUMBERED = re.compile(r"(\D*)(\d{1,9})(.*)", re.DOTALL)
_WORD = re.compile(f"[^{re.escape(_SEPARATORS)}]*")


@dataclass(eq=False)
class Group:
    """A box of layers and other boxes."""

    kind: Literal["network", "unit", "block", "repeat", "stretch"]
    name: str
    """A unit's path, or what the paths of a block's layers start with."""
    members: list[Group | str]
    layers: list[str] = field(init=False)
    """At any depth."""

    def __post_init__(self) -> None:
        self.layers = [name for member in self.members for name in layers_in(member)]

    def groups(self) -> Iterator[Group]:
        """This one and all below it, outermost first."""
        yield self
        for member in self.members:
            if isinstance(member, Group):
                yield from member.groups()


def layers_in(member: Group | str) -> list[str]:
    return [member] if isinstance(member, str) else member.layers


def fold(names: list[str], layers: Mapping[str, LayerShape], links: list[Link], apart: Collection[str]) -> Group:
    """`names` are layers and inputs. A block with a layer of `apart` joins no run, so that it can be opened alone."""
    return Group("network", "", _Folder(names, layers, links, apart).scope(None))


class _Piece(NamedTuple):
    member: Group | str
    rest: str
    """The part of its name that no box around it accounts for."""
    form: Hashable
    """The same for pieces that have the same layer names and classes, but for their own number."""
    extent: Extent


_Family = dict[int, list[_Piece]]
"""By number, the pieces whose names agree up to their first number."""


class _Folder:
    def __init__(
        self, names: list[str], layers: Mapping[str, LayerShape], links: list[Link], apart: Collection[str]
    ) -> None:
        self._layers = layers
        # What reads a unit depends on all of it, or a box could hold both a source and a reader of the unit's box.
        shown = set(names)
        held = [Link(x, parent) for x in names if x in layers and (parent := layers[x].parent) and parent in shown]
        self._extents = extents_of(names, [*links, *held])
        self._apart = Extent.of(self._extents[name] for name in apart if name in self._extents).own
        self._children: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
        for name in names:
            inner: str | None = name
            while inner is not None:
                holder = layers[inner].parent if inner in layers else inner.rpartition("/")[0]
                holder = holder if holder in layers else None
                self._children[holder][inner], inner = None, holder

    def scope(self, holder: str | None) -> list[Group | str]:
        return self._members([self._piece(name, holder) for name in self._children[holder]])

    def _piece(self, name: str, holder: str | None) -> _Piece:
        rest = name.removeprefix(holder or "").lstrip(_SEPARATORS)
        if name not in self._children:
            return _Piece(name, rest, self._class_of(name), self._extents[name])
        unit = Group("unit", name, self.scope(name) + [name] * (name in self._extents))
        form = frozenset((inner.removeprefix(name), self._class_of(inner)) for inner in unit.layers)
        return _Piece(unit, rest, form, Extent.of(self._extents[inner] for inner in unit.layers))

    def _class_of(self, name: str) -> str | None:
        return self._layers[name].layer_class if name in self._layers else None

    def _members(self, pieces: list[_Piece]) -> list[Group | str]:
        pieces = sorted(self._boxed(pieces), key=lambda piece: piece.extent.own)
        while len(pieces) > SCREENFUL and (shorter := self._stretches(pieces)):
            pieces = shorter
        return [piece.member for piece in pieces]

    def _boxed(self, pieces: list[_Piece]) -> list[_Piece]:
        boxes = [box for family in _families(pieces) for box in self._runs(family, len(pieces))]
        taken = _extent(boxes).own
        by_word: defaultdict[str, list[_Piece]] = defaultdict(list)
        for piece in pieces:
            if not piece.extent.own & taken:
                by_word[_first_word(piece.rest)].append(piece)
        for word, alike in by_word.items():
            if not word or len(alike) < _SMALLEST:
                boxes += alike
                continue
            shortened = _without_common_words(alike)
            if len(alike) == len(pieces) or _extent(alike).bypass:
                boxes += self._boxed(shortened)
            else:
                boxes.append(self._block(_stem(shortened[0]), shortened))
        return boxes

    def _block(self, name: str, pieces: list[_Piece]) -> _Piece:
        if len(pieces) == 1:
            return pieces[0]
        members = self._members(pieces)
        form = frozenset((piece.rest, piece.form) for piece in pieces)
        return _Piece(members[0] if len(members) == 1 else Group("block", name, members), "", form, _extent(pieces))

    def _runs(self, family: _Family, neighbours: int) -> Iterator[_Piece]:
        """The family's blocks, with equal ones that follow each other in one box. What is not worth a box is left."""
        runs: list[list[_Piece]] = []
        so_far = Extent()
        for _, pieces in sorted(family.items()):
            if _extent(pieces).bypass or len(pieces) == neighbours:
                continue
            block = self._block(_stem(pieces[0]), pieces)
            joined = Extent.of([so_far, block.extent])
            if runs and runs[-1][-1].form == block.form and not (joined.bypass or joined.own & self._apart):
                runs[-1].append(block)
                so_far = joined
            else:
                runs.append([block])
                so_far = block.extent
        for run in runs:
            extent = _extent(run)
            if extent.own.bit_count() < _SMALLEST:
                continue
            if len(run) > 1:
                name = re.sub(r"\d+$", "", name_of(run[0].member))
                yield _Piece(Group("repeat", name, [block.member for block in run]), "", None, extent)
            elif isinstance(run[0].member, Group):
                yield run[0]

    def _stretches(self, pieces: list[_Piece]) -> list[_Piece] | None:
        """Where names tell nothing, layers that follow each other share a box. None if no box can be made."""
        length = min(max(2 * len(pieces) // SCREENFUL + 1, 2 * _SMALLEST), SCREENFUL)
        stretches: list[list[_Piece]] = [[]]
        for piece in pieces:
            alone = piece.extent.own & self._apart or (
                isinstance(piece.member, Group) and piece.member.kind != "stretch"
            )
            if alone or not piece.extent.before:
                stretches += [[piece], []]
            elif len(stretches[-1]) < length and not _extent([*stretches[-1], piece]).bypass:
                stretches[-1].append(piece)
            else:
                stretches.append([piece])
        shorter: list[_Piece] = []
        for stretch in stretches:
            box = Group("stretch", "", [piece.member for piece in stretch])
            shorter += stretch if len(stretch) < _SMALLEST else [_Piece(box, "", None, _extent(stretch))]
        return shorter if len(shorter) < len(pieces) else None


def name_of(member: Group | str) -> str:
    return member if isinstance(member, str) else member.name


def _extent(pieces: list[_Piece]) -> Extent:
    return Extent.of(piece.extent for piece in pieces)


def _stem(piece: _Piece) -> str:
    return name_of(piece.member).removesuffix(piece.rest).rstrip(_SEPARATORS)


def _first_word(text: str) -> str:
    return _WORD.findall(text)[0]  # type: ignore[no-any-return]


def _without_common_words(pieces: list[_Piece]) -> list[_Piece]:
    common = os.path.commonprefix([f"{piece.rest}_" for piece in pieces])  # noqa: RUF071
    cut = max(len(_first_word(common)), *(common.rfind(separator) for separator in _SEPARATORS))
    return [piece._replace(rest=piece.rest[cut:].lstrip(_SEPARATORS)) for piece in pieces]


def _families(pieces: list[_Piece]) -> list[_Family]:
    """Families that take turns, such as conv1, pool1, conv2, pool2, are made one, led by the largest."""
    by_start: defaultdict[str, _Family] = defaultdict(dict)
    for piece in pieces:
        if match := _NUMBERED.fullmatch(piece.rest):
            start, number, rest = match.groups()
            by_start[start].setdefault(int(number), []).append(piece._replace(rest=rest.lstrip(_SEPARATORS)))
    extents = {
        start: _extent([piece for block in family.values() for piece in block])
        for start, family in by_start.items()
        if len(family) > 1
    }
    leaders: list[str] = []
    for start in sorted(extents, key=lambda start: -extents[start].own.bit_count()):
        family, extent = by_start[start], extents[start]
        for leader in leaders:
            take_turns = extent.bypass & extents[leader].own and extents[leader].bypass & extent.own
            if take_turns and family.keys() <= by_start[leader].keys():
                if len(by_start[leader]) - len(family) > 1:
                    continue
                for number, block in family.items():
                    by_start[leader][number] += [piece._replace(rest=start + piece.rest) for piece in block]
                break
        else:
            leaders.append(start)
    return [by_start[leader] for leader in leaders]
