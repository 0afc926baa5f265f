"""Sizes that depend on the batch: polynomials over the batch size, the lengths, and what netlint does not know."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial, reduce
from typing import Any, Literal, NamedTuple

from netlint.model import shapes
from netlint.model.callables import Counting, TypedValue
from netlint.model.values import Unknown

Role = Literal["batch", "time", "feature"]
Terms = tuple[tuple[tuple["_Atom", ...], int], ...]
"""Products of atoms, each with its factor, in ascending order."""

_MOST_TERMS = 64
_MOST_FACTORS = 16
_EXACT_DENOMINATOR = 1024
_BATCHES = ((2, 20160), (3, 30241), (5, 40322), (7, 25203), (4, 35284), (9, 45365), (6, 50406), (8, 55447))
"""Batch sizes and lengths to try a size on. The lengths leave each remainder by the usual strides."""
_serials = itertools.count()


class _Atom(NamedTuple):
    serial: int
    kind: str
    """"free" takes many values in any real run; "data" depends on the batch in some way; "unknown"; or "floor"."""
    name: str
    role: str = ""
    dividend: Terms = ()
    divisor: int = 1
    usual: int = 0
    """The size in most batches, where the job's settings fix one."""


class Symbolic(TypedValue):
    """An integer that is not a constant. `==` compares formulas; `compare` compares values."""

    has_identity = False

    def __init__(self, terms: Terms) -> None:
        self.terms = terms

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Symbolic) and self.terms == other.terms

    def __hash__(self) -> int:
        return hash(self.terms)

    def __add__(self, other: Size) -> Size:
        return _collect([*self.terms, *_terms(other)])

    def __mul__(self, other: Size) -> Size:
        return _collect((tuple(sorted(a + b)), m * n) for a, m in self.terms for b, n in _terms(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Size:
        return self * -1

    def __sub__(self, other: Size) -> Size:
        return self + -other

    def __rsub__(self, other: Size) -> Size:
        return -self + other

    def __floordiv__(self, other: Size) -> Size:
        if isinstance(other, int) and other:
            return _floor(self, other) if other > 0 else -self // -other
        quotient = exact_quotient(self, other)
        return unknown_size() if quotient is None else quotient

    def __rfloordiv__(self, other: int) -> Size:
        return unknown_size()

    def __mod__(self, other: Size) -> Size:
        return self - self // other * other

    def __rmod__(self, other: int) -> Size:
        return unknown_size()

    def __repr__(self) -> str:
        if shown(self) == "?":
            return "?"
        parts = []
        for atoms, factor in reversed(self.terms):
            names = [f"({Symbolic(a.dividend)})//{a.divisor}" if a.dividend else a.name for a in atoms]
            parts.append("-+"[factor > 0] + "*".join([str(abs(factor))] * (abs(factor) != 1 or not names) + names))
        return "".join(parts).removeprefix("+")

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        if isinstance(other, float) or operator in ("/", "**"):
            return Real(self).binary(operator, other, reflected)
        if not isinstance(other, (int, Symbolic)):
            is_data = other is None or isinstance(other, (str, tuple, list))
            return operator == "!=" if is_data and operator in ("==", "!=") else NotImplemented
        left, right = (other, self) if reflected else (self, other)
        if operator in _COMPARISONS:
            verdict = compare(left, operator, right)
            return Unknown("it compares sizes that vary") if verdict is None else verdict
        return arithmetic(left, operator, right)

    def unary(self, operator: str) -> Any:
        return {"-": -self, "+": self}.get(operator, NotImplemented)

    def truth(self) -> bool | None:
        return compare(self, "!=", 0)

    def is_instance(self, class_path: str) -> bool:
        return class_path in ("builtins.int", "numbers.Integral", "numbers.Real", "numbers.Number")

    def special(self, name: str, *args: Any) -> Any:
        if name in ("__max__", "__min__") and all(isinstance(arg, (int, Symbolic)) for arg in args):
            return reduce(partial(extreme, largest=name == "__max__"), args)
        if name == "__range__":
            return Counting(unknown_size)
        if name == "__float__":
            return Real(self)
        if name == "__abs__":
            return self if compare(self, ">=", 0) else unknown_size()
        return self if name in ("__int__", "__ceil__", "__floor__", "__round__") else NotImplemented

    def joined(self, other: Any) -> Any:
        both = either(self, other) if isinstance(other, (int, Symbolic)) else None
        return self if both == self else both


Size = int | Symbolic


class Real(TypedValue):
    """A Python float: `size * factor`, or any float if `size` is None."""

    has_identity = False

    def __init__(self, size: Size | None = None, factor: Fraction = Fraction(1)) -> None:
        self.size, self.factor = size, factor

    def floor(self) -> Size:
        return unknown_size() if self.size is None else self.size * self.factor.numerator // self.factor.denominator

    def ceil(self) -> Size:
        return (
            unknown_size()
            if self.size is None
            else ceil_div(self.size * self.factor.numerator, self.factor.denominator)
        )

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        if not isinstance(other, (int, float, Symbolic, Real)):
            return NotImplemented
        if operator in _COMPARISONS:
            return Unknown("it compares numbers that are known only when the model runs")
        if isinstance(other, (int, float)) and other and math.isfinite(other):
            # A factor such as 0.1 is rounded, and so is the product.
            if operator == "*" and Fraction(other).denominator <= _EXACT_DENOMINATOR:
                return Real(self.size, self.factor * Fraction(other))
            if operator == "/" and not reflected and Fraction(other).denominator == 1:
                return Real(self.size, self.factor / Fraction(other))
        return Real()

    def unary(self, operator: str) -> Any:
        return Real()

    def special(self, name: str, *args: Any) -> Any:
        if name in ("__ceil__", "__floor__"):
            return self.ceil() if name == "__ceil__" else self.floor()
        if name == "__int__":
            return self.floor() if self.size is not None and sign(self.floor()) == 1 else unknown_size()
        return self if name == "__float__" else NotImplemented

    def truth(self) -> None:
        return None

    def is_instance(self, class_path: str) -> bool | None:
        return None if class_path.startswith(("builtins.", "numbers.", "numpy.")) else False

    def joined(self, other: Any) -> Any:
        return (self if self.size is None else Real()) if isinstance(other, (int, float, Real, Symbolic)) else None


def _symbol(kind: str, name: str, role: str = "", usual: int = 0) -> Symbolic:
    return Symbolic((((_Atom(next(_serials), kind, name, role, usual=usual),), 1),))


def input_size(name: str, role: Role | None, usual: int | None) -> Symbolic:
    """The size of an input's axis. `usual` is 0 if it has no usual value, and None if it has an unknown one."""
    return _symbol("data" if usual is None else "free", name, role or "", usual or 0)


def varying_size(role: Role | None = None) -> Symbolic:
    """A size that depends on the batch by no formula that netlint follows."""
    return _symbol("data", "dyn", role or "")


def unknown_size() -> Symbolic:
    """Any integer."""
    return _symbol("unknown", "?")


def _terms(size: Size) -> Terms:
    return size.terms if isinstance(size, Symbolic) else (((), size),) if size else ()


def _collect(terms: Iterable[tuple[tuple[_Atom, ...], int]]) -> Size:
    sums: dict[tuple[_Atom, ...], int] = {}
    for atoms, factor in terms:
        sums[atoms] = sums.get(atoms, 0) + factor
    kept = sorted(((atoms, n) for atoms, n in sums.items() if n), key=lambda term: (len(term[0]), term[0]))
    if not kept or not kept[-1][0]:
        return kept[0][1] if kept else 0
    if len(kept) > _MOST_TERMS or len(kept[-1][0]) > _MOST_FACTORS or any(n.bit_length() > 128 for _, n in kept):
        return unknown_size()
    return Symbolic(tuple(kept))


def _floor(size: Symbolic, divisor: int) -> Size:
    whole = _collect((atoms, n // divisor) for atoms, n in size.terms)
    rest = _collect((atoms, n % divisor) for atoms, n in size.terms)
    if isinstance(rest, int):
        return whole
    atoms, factor = rest.terms[-1]
    offset = rest - Symbolic(((atoms, factor),))
    if factor == 1 and len(atoms) == 1 and atoms[0].dividend and isinstance(offset, int):
        # Two strides in a row are one, so that equal lengths have equal formulas.
        inner = atoms[0]
        return whole + (Symbolic(inner.dividend) + offset * inner.divisor) // (inner.divisor * divisor)
    if sum(1 for _ in _roots(rest.terms)) > _MOST_TERMS:
        return unknown_size()
    return whole + Symbolic((((_Atom(-1, "floor", "", "", rest.terms, divisor),), 1),))


def exact_quotient(dividend: Size, divisor: Size) -> Size | None:
    """`dividend / divisor`, if the formulas show that nothing remains."""
    if divisor == 0:
        return None
    leading, leading_factor = _terms(divisor)[-1]
    quotient: Size = 0
    for _ in range(_MOST_TERMS):
        if dividend == 0:
            return quotient
        atoms, factor = _terms(dividend)[-1]
        left = list(atoms)
        for atom in leading:
            if atom not in left:
                return None
            left.remove(atom)
        if factor % leading_factor:
            return None
        part = _collect([(tuple(left), factor // leading_factor)])
        quotient, dividend = quotient + part, dividend - part * divisor
    return None


def constant_factor(size: Size) -> int:
    """That of its highest term."""
    return _terms(size)[-1][1] if size != 0 else 0


def ceil_div(size: Size, divisor: Size) -> Size:
    return (size + divisor - 1) // divisor


def product(sizes: Iterable[Size]) -> Size:
    result: Size = 1
    for size in sizes:
        result = result * size
    return result


def arithmetic(left: Size, operator: str, right: Size) -> Size:
    """`left OPERATOR right`, for an operator as Python writes it."""
    if operator in ("+", "-"):
        return left + right if operator == "+" else left - right
    if operator in ("//", "%") and right != 0:
        return left // right if operator == "//" else left % right
    return left * right if operator == "*" else unknown_size()


def _roots(terms: Terms) -> Iterator[_Atom]:
    for atoms, _ in terms:
        for atom in atoms:
            yield from _roots(atom.dividend) if atom.dividend else (atom,)


def _value(terms: Terms, batch: int, length: int) -> int:
    def of(atom: _Atom) -> int:
        if atom.dividend:
            return _value(atom.dividend, batch, length) // atom.divisor
        return atom.usual or (batch if atom.role == "batch" else length)

    return sum(factor * math.prod(map(of, atoms)) for atoms, factor in terms)


def is_free(size: Size) -> bool:
    """Whether it is a formula over sizes that certainly vary from batch to batch."""
    return isinstance(size, Symbolic) and all(atom.kind == "free" for atom in _roots(size.terms))


def _samples(size: Size) -> list[int]:
    """Its values on typical batches; none if they cannot be worked out."""
    roots = set(_roots(_terms(size)))
    if any(atom.kind == "unknown" for atom in roots) or (len(roots) > 1 and not is_free(size)):
        return []
    return [_value(_terms(size), *batch) for batch in _BATCHES]


def shown(size: Size) -> shapes.Size:
    """The number; None if it varies with the batch; "?" if that is not known."""
    if isinstance(size, int):
        return size
    if any(atom.kind == "unknown" for atom in _roots(size.terms)):
        return "?"
    grows = all(factor > 0 for atoms, factor in size.terms if atoms)
    return None if grows or len(set(_samples(size))) == len(_BATCHES) else "?"


def varies(size: Size | None) -> bool:
    return size is not None and shown(size) is None


def role_of(size: Size) -> Role | None:
    roles = {atom.role for atom in _roots(_terms(size))}
    return "batch" if roles == {"batch"} else "time" if roles == {"time"} else None


def _least(size: Size) -> int | None:
    """A lower bound, given that no batch and no sequence is empty."""
    total = 0
    for atoms, factor in _terms(size):
        if atoms and (factor < 0 or any(atom.kind == "unknown" for atom in _roots(((atoms, 1),)))):
            return None
        total += factor * all(atom.kind == "free" for atom in atoms)
    return total


_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def compare(left: Size, operator: str, right: Size) -> bool | None:
    """The answer that holds for every batch, if there is one."""
    if operator in ("<", "<="):
        return compare(right, operator.replace("<", ">"), left)
    if operator in ("==", "!="):
        if left == right or compare(left, ">", right) or compare(right, ">", left):
            return (left == right) == (operator == "==")
        return None
    margin = left - right - (operator == ">")
    if (least := _least(margin)) is not None and least >= 0:
        return True
    return False if (least := _least(-margin)) is not None and least > 0 else None


def sign(size: Size) -> int | None:
    """1 if it is at least 0 on any typical batch, -1 if it is below 0 on each."""
    if len({atom for atom in _roots(_terms(size)) if atom.role != "batch"}) > 1:
        return 1 if compare(size, ">=", 0) else None  # the lengths of two inputs have nothing to do with each other
    signs = {1 if value >= 0 else -1 for value in _samples(size)}
    return signs.pop() if len(signs) == 1 else 1 if compare(size, ">=", 0) else None


def differ(a: Size, b: Size) -> bool:
    """Whether two sizes are unequal on every typical batch, so that a run which needs them equal fails."""
    difference = a - b
    if isinstance(difference, int):
        return difference != 0
    if len({atom for atom in _roots(difference.terms) if atom.role != "batch"}) > 1:
        return False  # the data may make one length a function of the other
    return is_free(difference) and all(_samples(difference))


def either(a: Size, b: Size) -> Size:
    """A size that stands for both. Applying it again changes nothing, so that a loop comes to rest."""
    if a == b or shown(a) == "?":
        return a
    if not (varies(a) and varies(b)):
        return unknown_size()
    atoms = _terms(a)[0][0]
    is_merged = len(_terms(a)) == len(atoms) == 1 and atoms[0].name == "either"
    return a if is_merged else _symbol("data", "either", (role_of(a) == role_of(b) and role_of(a)) or "")


def extreme(a: Size, b: Size, *, largest: bool) -> Size:
    """`max(a, b)` or `min(a, b)`."""
    if compare(a, ">=", b) or compare(b, ">=", a):
        return a if bool(compare(a, ">=", b)) == largest else b
    if varies(a) and varies(b) and (order := sign(a - b) == 1 or (sign(b - a) == 1 and -1)):
        return a if (order == 1) == largest else b
    if (varies(a) and varies(b)) or (largest and "?" not in (shown(a), shown(b)) and min(_small(a), _small(b)) <= 1):
        return varying_size(role_of(a) or role_of(b))
    return unknown_size()


def _small(size: Size) -> float:
    return size if isinstance(size, int) else math.inf
