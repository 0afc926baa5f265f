"""Dim tags: the identity, kind and size of an axis, and arithmetic on them.

Tags are terms, not numbers: `a + b` is a concatenation and differs from `b + a`. Two terms are the same axis only if
RETURNN's few simplifications make them so, which is why no more than those are applied here.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import chain
from typing import Any, Literal
from weakref import ref

from netlint.model import codes
from netlint.model.declared import DimKind
from netlint.model.faults import Fault, Undecidable
from netlint.model.shapes import Origin, Size

Operator = Literal["constant", "add", "mul", "floordiv", "truediv", "truediv_left", "ceildiv", "ceildiv_left"]
_SIGNS = {"add": "+", "mul": "*", "floordiv": "//", "truediv_left": " /l ", "ceildiv_left": " /l "}
_SUM_DEPTH = 2  # How far into a nested sum RETURNN looks for a like term.
_LONGEST_NAME = 400
_MOST_PARTS = 200
_ANY_BATCH = object()
_owners: ContextVar[list[Dim]] = ContextVar("owners of remembered terms")

resizings = [0]
"""Counts the merges that made a dynamic axis static, or the reverse. Such a merge can move a tensor's default marks."""


class Dim:
    """A dim tag. Two axes are the same axis if their tags are equal, whatever their sizes."""

    kind: DimKind | None
    is_batch: bool
    generated: bool
    """RETURNN made it, not the user. Generated tags with one name are equal."""
    base: Dim | None
    """The tag that it derives from. Broadcasting pairs up dynamic axes that share a base."""
    origin: Origin | None
    operator: Operator | None
    operands: tuple[Dim, ...]
    """What `operator` combines; for a batch dim, the axes merged into it."""
    match_priority: int
    placeholder: bool
    """A bare `None` in a declared shape. It stands for whichever dynamic axis fits."""
    loopable: bool
    """False where RETURNN forgets to tie the lengths to the tag, so that no rec unit can run over it."""
    name: str
    """This and the next two are those of `root`. They are read so often that a merge hands them down."""
    size_or_unknown: Size
    """The static size, None if dynamic, or "?"."""
    is_dynamic: bool
    """Also true of the batch dim."""

    __slots__ = (
        "__weakref__",
        "_derivations",
        "_followers",
        "_identity",
        "_name",
        "_same",
        "_size",
        "_varies_over",
        "base",
        "derives_since",
        "generated",
        "is_batch",
        "is_dynamic",
        "kind",
        "loopable",
        "match_priority",
        "name",
        "operands",
        "operator",
        "order",
        "origin",
        "placeholder",
        "size_or_unknown",
    )

    def __init__(
        self,
        name: str,
        size: Size = None,
        kind: DimKind | None = "spatial",
        *,
        generated: bool = True,
        base: Dim | None = None,
        varies_over: tuple[Dim, ...] | Literal["batch"] | None = "batch",
        origin: Origin | None = None,
    ) -> None:
        self._name = self.name = name
        self._size = self.size_or_unknown = size
        self.is_dynamic = size is None
        self._identity: object = _ANY_BATCH if kind == "batch" else (name, size, kind) if generated else object()
        """Equal for equal tags."""
        self.kind = kind
        self.is_batch = kind == "batch"
        self.generated = generated
        self.base = base
        self.derives_since: str | None = None
        """The change of dialect before which RETURNN does not note that."""
        self._varies_over = varies_over
        self.origin = origin
        self.operator = None
        self.operands = ()
        self.order: tuple[str, ...] = ()
        """If merging or concatenating made it, the names of its parts from first to last."""
        self.match_priority = 0
        self.placeholder = False
        self.loopable = True
        self._same: Dim | None = None
        self._followers: list[ref[Dim]] | None = None
        self._derivations: dict[Any, tuple[Dim, Dim, Dim]] | None = None

    @property
    def root(self) -> Dim:
        """The representative of all tags declared the same as this one."""
        dim = self
        while dim._same is not None:
            dim = dim._same
        return dim

    @property
    def names(self) -> tuple[str, str]:
        """Its own name and its representative's: "stag:" looks at both."""
        return self._name, self.name

    @property
    def size(self) -> int | None:
        """The static size, or None if dynamic. Raises `Undecidable` if netlint does not know it."""
        size = self.size_or_unknown
        if isinstance(size, str):
            raise Undecidable(f"the size of axis {self.name!r} is not known", inherited=True)
        return size

    @property
    def varies_over(self) -> tuple[Dim, ...] | None:
        """The axes of a dynamic dim's lengths, usually the batch. None while nothing has defined its lengths."""
        root = self.root
        if root._size is not None or root.is_batch:
            return ()
        if root.operator:
            parts = [dim.varies_over for dim in root.ancestors(terms_only=True) if not dim.operator]
            return None if None in parts else tuple(dict.fromkeys(dim for part in parts for dim in part or ()))
        return (BATCH,) if isinstance(root._varies_over, str) else root._varies_over

    def define_lengths(self, varies_over: tuple[Dim, ...]) -> None:
        """Say over which axes the lengths of this dynamic dim vary."""
        self.root._varies_over = varies_over

    def alias(self, *, origin: Origin | None = None, kind: DimKind | None = None, match_priority: int = 0) -> Dim:
        """An equal tag with its own origin, kind or match priority."""
        twin = Dim(self._name, self._size, kind or self.kind, generated=self.generated, origin=origin or self.origin)
        # An alias of an alias skips it, or a deep stack of equal layers would make a long chain.
        twin._follow(self._same if self._same is not None and self._same._name == self._name else self)
        twin.match_priority, twin.order = match_priority, self.order
        return twin

    def made_of(self, parts: Sequence[Dim], sources: Sequence[str] = ()) -> Dim:
        """An equal tag that remembers the order of its parts. Parts that look alike go by their `sources`."""
        names = [part.order or (part.name,) for part in parts]
        if len(sources) == len(parts):
            names = [(source,) if names.count(x) > 1 else x for x, source in zip(names, sources, strict=True)]
        twin = Dim(self._name, self._size, self.kind, generated=self.generated, base=self.base, origin=self.origin)
        twin.operator, twin.operands, twin.order = self.operator, self.operands, tuple(chain(*names))[:_MOST_PARTS]
        twin.derives_since, twin.match_priority = self.derives_since, self.match_priority
        twin.placeholder, twin.loopable = self.placeholder, self.loopable
        twin._follow(self)
        return twin

    def _follow(self, other: Dim) -> None:
        """From now on `other` stands for this tag, and for all that this one has stood for."""
        self._same, root = other, other.root
        joining, self._followers = [ref(self), *(self._followers or ())], None
        for follower in joining:
            if (dim := follower()) is not None:
                dim.name, dim.size_or_unknown, dim.is_dynamic = root.name, root.size_or_unknown, root.is_dynamic
                dim._identity = root._identity
        if root._followers:
            root._followers += joining
        elif not root.is_batch:  # which never merges, and outlives every network
            root._followers = joining

    def declare_same_as(self, other: Dim) -> None:
        """Make two tags one. The one that knows its size, or how it derives, represents both."""
        mine, theirs = self.root, other.root
        if mine is theirs or mine.is_batch or theirs.is_batch:
            return
        if mine.varies_over is not None and theirs.varies_over is not None:
            sizes = (mine._size, theirs._size)
            if "?" not in sizes and sizes[0] != sizes[1]:
                raise Fault(
                    codes.AXES_MISMATCH,
                    f"declares {self} and {other} the same, but their sizes differ",
                    dims=(self, other),
                )
        keep_mine = (
            any(dim is mine for dim in theirs.ancestors())
            or (theirs.varies_over is None and mine.varies_over is not None)
            or (mine.operator is not None and theirs.operator is None)
            or (theirs.placeholder and not mine.placeholder)
            or (theirs._size == "?" and mine._size is not None)
        ) and not any(dim is theirs for dim in mine.ancestors())
        kept, merged = (mine, theirs) if keep_mine else (theirs, mine)
        resizings[0] += merged.is_dynamic != kept.is_dynamic
        merged._follow(kept)
        if merged._derivations:
            kept._derivations = {**merged._derivations, **(kept._derivations or {})}

    def ancestors(self, *, terms_only: bool = False) -> Iterator[Dim]:
        """The representatives of all tags that it derives from."""
        todo = [self.root]
        seen = {id(todo[0])}
        while todo:
            dim = todo.pop()
            for parent in dim.operands or ([dim.base] if dim.base and not terms_only else []):
                if id(root := parent.root) not in seen:
                    seen.add(id(root))
                    todo.append(root)
                    yield root

    def origins(self) -> tuple[Origin, ...]:
        """What decided its size, nearest first. For concatenated features, that is each part."""
        if self.origin and not self.operands and (self._same is None or not self.root.operands):
            return (self.origin,)
        found: dict[int, Origin] = {}
        seen, todo = set(), [self]
        for dim in todo:
            if id(dim) in seen or len(found) >= 8:
                continue
            seen.add(id(dim))
            if dim.origin and not (dim.operator == "add" and not dim.is_dynamic and dim.kind == "feature"):
                found.setdefault(id(dim.origin), dim.origin)
            # An alias with an origin of its own hides the tag it equals; a tag declared the same as a term does not.
            behind = dim._same and (not dim.origin or (dim.root.operands and dim._name != dim._same._name))
            todo.extend(dim.operands or ([dim._same] if dim._same and behind else []))
        return tuple(found.values()) or ((self.origin,) if self.origin else ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dim) and self._identity == other._identity

    def __ne__(self, other: object) -> bool:
        return not isinstance(other, Dim) or self._identity != other._identity

    def __hash__(self) -> int:
        # Tags can become equal later, so nothing about them is fit to hash. Sets of tags are tiny.
        return 0

    def __repr__(self) -> str:
        size = self.size_or_unknown
        return "B" if self.is_batch else repr(self.name) + ("" if size is None else f"({size})")

    def __add__(self, other: Dim | int) -> Dim:
        return _extend(self, _tag(other), at_end=True)

    def __radd__(self, other: int) -> Dim:
        return _extend(self, _tag(other), at_end=False)

    def __sub__(self, other: Dim | int) -> Dim:
        return _subtract(self, _tag(other), left=False)

    def __mul__(self, other: Dim | int) -> Dim:
        return _multiply(self, _tag(other))

    def __rmul__(self, other: int) -> Dim:
        return _multiply(_tag(other), self)

    def __floordiv__(self, other: Dim | int) -> Dim:
        return self.divide(other, "floordiv")

    def sub_left(self, other: Dim | int) -> Dim:
        """Take `other` off the start, where `-` takes it off the end."""
        return _subtract(self, _tag(other), left=True)

    def divide(self, other: Dim | int, operator: Operator) -> Dim:
        """Divide by one of the division operators, such as "ceildiv". Dividing twice is dividing by the product."""
        other = _tag(other)
        if _value(other) == 1:
            return self
        if rest := _without(self, "mul", other, left=operator.endswith("_left")):
            return rest
        if earlier := _parts(self, operator):
            return earlier[0].divide(earlier[1] * other, operator)
        return _term(operator, self, other)


BATCH = Dim("batch", None, "batch", generated=False)
SINGLE_STEP = Dim("single-step", 1, generated=False)


def _subtract(dim: Dim, other: Dim, *, left: bool) -> Dim:
    if rest := _without(dim, "add", other, left=left):
        return rest
    negative = -1 * other
    return negative + dim if left and _value(other) is None else _extend(dim, negative, at_end=not left)


def _multiply(left: Dim, right: Dim) -> Dim:
    if _value(right) == 1:
        return left
    if _value(left) == 1:
        return right
    if factors := _parts(left, "mul"):
        return factors[0] * (factors[1] * right)
    if _value(left) is not None and (factors := _parts(right, "mul")) and _value(factors[0]) is not None:
        return left * factors[0] * factors[1]
    return _term("mul", left, right)


def _tag(value: Dim | int, kind: DimKind | None = None) -> Dim:
    if not isinstance(value, int):
        return value
    constant = Dim(f"unnamed_{kind + '_' if kind else ''}dim_{value}", int(value), kind)
    constant.operator = "constant"
    return constant


def _parts(dim: Dim, operator: Operator) -> tuple[Dim, ...]:
    """Its operands, if it is such a term or has been declared the same as one."""
    return dim.root.operands if dim.root.operator == operator else ()


def _value(dim: Dim) -> int | None:
    return dim.size if dim.operator == "constant" else None


def _alike(a: Dim, b: Dim) -> bool:
    return _value(a) == _value(b) if "constant" in (a.operator, b.operator) else a == b


def _without(dim: Dim, operator: Operator, part: Dim, *, left: bool) -> Dim | None:
    """The other operand, if `dim` is `part` joined on at that side."""
    parts = _parts(dim, operator)
    return parts[1 if left else 0] if parts and _alike(parts[0 if left else 1], part) else None


def _extend(dim: Dim, other: Dim, *, at_end: bool) -> Dim:
    if _value(other) == 0:
        return dim
    operands = (dim, other) if at_end else (other, dim)
    return _remembered(
        "add", *operands, lambda: _merge_into_sum(dim, other, at_end, _SUM_DEPTH) or _new("add", *operands)
    )


def _merge_into_sum(dim: Dim, other: Dim, at_end: bool, depth: int) -> Dim | None:
    """`dim` with `other` folded into a like term at that end, if there is one."""
    merged = _merge_like_terms(dim, other)
    summands = _parts(dim, "add")
    if merged or not depth or not summands:
        return merged
    rest, edge = summands if at_end else summands[::-1]
    merged = _merge_into_sum(edge, other, at_end, depth - 1)
    if merged is None:
        return None
    if _value(merged) == 0:
        return rest
    # RETURNN makes a new tag here, so for a tag of the user's, `t + 1 + 1` is not `t + 2`.
    return _new("add", rest, merged) if at_end else _new("add", merged, rest)


def _merge_like_terms(a: Dim, b: Dim) -> Dim | None:
    if _value(b) is not None:
        return _term("add", a, b) if _value(a) is not None else None
    for count_a, unit_a in _as_multiples(a):
        for count_b, unit_b in _as_multiples(b):
            if unit_a == unit_b:
                count = count_a + _tag(count_b)
                return count if _value(count) == 0 else count * unit_a
    return None


def _as_multiples(dim: Dim) -> list[tuple[Dim | int, Dim]]:
    factors = _parts(dim, "mul")
    return [(1, dim), (factors[0], factors[1])] if factors else [(1, dim)]


def _term(operator: Operator, left: Dim, right: Dim) -> Dim:
    return _remembered(operator, left, right, lambda: _new(operator, left, right))


def _remembered(operator: Operator, left: Dim, right: Dim, make: Callable[[], Dim]) -> Dim:
    """The result is kept on an operand, so that the same arithmetic gives the same tag again."""
    owner = (right if left.operator == "constant" or left.is_batch else left).root
    if owner.is_batch:
        return make()
    key = (operator, _key(left, owner), _key(right, owner))
    if not owner._derivations or key not in owner._derivations:
        result = make()
        owner._derivations = owner._derivations or {}
        _owners.get([]).append(owner)
        owner._derivations[key] = (result, left, right)  # The key holds ids, so the operands must live on.
    remembered: Dim = owner._derivations[key][0]
    return remembered


@contextmanager
def short_lived() -> Iterator[None]:
    """For tags that are not used after this block. They forget their terms, which would keep them from being freed."""
    token = _owners.set(owners := list[Dim]())
    try:
        yield
    finally:
        _owners.reset(token)
        for owner in owners:
            owner._derivations = owner.root._derivations = None


def _new(operator: Operator, left: Dim, right: Dim) -> Dim:
    kinds = (left.kind, right.kind)
    kind: DimKind = "feature" if "feature" in kinds and "batch" not in kinds else "spatial"
    size = _size_of_term(operator, left.size_or_unknown, right.size_or_unknown)
    if left.operator == right.operator == "constant":
        assert isinstance(size, int)
        return _tag(size, kind)
    name = _SIGNS.get(operator, "/").join(map(_operand_name, (left, right)))
    if len(name) > _LONGEST_NAME:
        name = f"{name[:40]}...{_digest(name)}"
    base = _representative(left, right)
    dim = Dim(f"⌈{name}⌉" if "ceil" in operator else name, size, kind, generated=base.generated, base=base)
    dim.operator, dim.operands = operator, (left, right)
    return dim


def _key(operand: Dim, owner: Dim) -> object:
    root = operand.root
    if root is owner:
        return "self"
    if operand.operator == "constant":
        return operand.size
    return (root.name, root.size_or_unknown) if root.generated or root.is_batch else ("id", id(root))


def _digest(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _size_of_term(operator: Operator, a: Size, b: Size) -> Size:
    if a is None or b is None:
        return None
    if isinstance(a, str) or isinstance(b, str):
        return "?"
    return compute(operator, a, b)


def compute(operator: str, a: int, b: int) -> int:
    if operator in ("add", "mul"):
        return a + b if operator == "add" else a * b
    if b == 0:
        raise Fault(codes.BAD_VALUE, "divides an axis by zero")
    return -(-a // b) if "ceil" in operator else a // b


def _operand_name(dim: Dim) -> str:
    name = dim._name
    if dim.operator == "constant":
        return str(dim.size)
    return f"({name})" if "-" in name or "+" in name or "/" in name or " " in name else name


def _representative(*operands: Dim) -> Dim:
    """The operand that a term counts as derived from: the user's before RETURNN's, a sequence before a static axis."""
    return min(operands, key=lambda dim: (dim.generated, not dim.is_dynamic or dim.is_batch, dim.kind is None))
