"""A value that stands for many epochs at once, so that one call of a function shows which of them it treats alike."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

from netlint.model.callables import ConfigError, TypedValue
from netlint.model.values import NumpyInt, doubt_of
from netlint.source.interpreter.objects import NumpyFloat

_ARITHMETIC = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"//": operator.floordiv, "%": operator.mod, "**": operator.pow},
}
_COMPARISONS = {
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
}
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    **{"__int__": int, "__float__": float, "__abs__": abs, "__round__": round},
    **{"__floor__": math.floor, "__ceil__": math.ceil},
}
_EXTREMES: dict[str, Callable[..., Any]] = {"__min__": min, "__max__": max}
_NEVER_FAILING = (operator.add, operator.sub)
_NUMBERS = (int, float)
_SCALARS = (int, float, str)
_ITEMS = (*_SCALARS, NumpyFloat, NumpyInt)
_FAILURES = (ArithmeticError, LookupError, TypeError, ValueError)
_MOST_OPERATIONS = 40
_LONGEST_RANGE = 64
_MOST_OTHER_WAYS = 3

Formula = Callable[[int], Any]


class Horizon:
    """The epochs for which every decision so far came out as it did for the first of them."""

    def __init__(self, epochs: Sequence[int], *, with_gaps: bool = False) -> None:
        self.epochs = epochs
        self.gave_up = False
        self._with_gaps = with_gaps
        self._formulas: list[Formula] = []

    def epoch(self) -> Varying:
        return Varying(int, self)

    def decide(self, outcome_at: Formula) -> Any:
        outcome = outcome_at(self.epochs[0])

        def agrees(epoch: int) -> bool:
            try:
                other = outcome_at(epoch)
            except _FAILURES:
                return False
            return bool(type(other) is type(outcome) and other == outcome)

        self.epochs = [self.epochs[0], *(filter if self._with_gaps else takewhile)(agrees, self.epochs[1:])]
        return outcome

    def decide_as_one(self, condition: Callable[[], object]) -> Any:
        """For a pure condition of several parts: keeps the epochs that get to the same answer in another way."""
        if not self._with_gaps:
            return condition()
        before = self.conclude()
        answer = condition()
        alike = list(self.conclude())
        rest = _without(before, alike)
        for _ in range(_MOST_OTHER_WAYS if type(answer) is bool else 0):
            if self.gave_up or not rest:
                break
            self.epochs = rest
            with suppress(ConfigError):  # A later call meets it.
                alike += self.conclude() if condition() is answer else ()
            rest, self._formulas = _without(rest, self.epochs), []
        self.epochs = alike[:1] if self.gave_up else sorted(alike)
        return answer

    def derive(self, function: Callable[..., Any], *operands: Any) -> Any:
        """What the function makes of these values, some of which vary."""
        operations = 1 + sum(operand.operations for operand in operands if isinstance(operand, Varying))
        formula = _applying(function, operands)
        try:
            if operations > _MOST_OPERATIONS or not isinstance(formula(self.epochs[0]), _SCALARS):
                return self.give_up()
        except _FAILURES:
            return self.give_up()
        if function not in _NEVER_FAILING:
            self._formulas.append(formula)
        return Varying(formula, self, operations)

    def give_up(self) -> Any:
        self.epochs, self.gave_up = self.epochs[:1], True
        return NotImplemented

    def conclude(self) -> Sequence[int]:
        """Without the epochs at which something would have failed, even if nothing looked at the result."""
        for formula in self._formulas if len(self.epochs) > 1 else ():
            self.decide(_applying(type, [Varying(formula, self)]))
        self._formulas = []
        return self.epochs


def _without(epochs: Sequence[int], taken: Sequence[int]) -> list[int]:
    return sorted(set(epochs).difference(taken)) if len(taken) < len(epochs) else []


def _applying(function: Callable[..., Any], operands: Sequence[Any]) -> Formula:
    first, *others = (operand.at if isinstance(operand, Varying) else None for operand in operands)
    if first and not others:
        return lambda epoch: function(first(epoch))
    if first and others == [None]:
        right = operands[1]
        return lambda epoch: function(first(epoch), right)
    return lambda epoch: function(*[x.at(epoch) if isinstance(x, Varying) else x for x in operands])


def _kind_of(value: Any) -> type:
    return value.kind if isinstance(value, Varying) else type(value)


def _is_table(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and not doubt_of(value) and all(type(item) in _ITEMS for item in value)


class Varying(TypedValue):
    """A number or a text that depends on the epoch. Looking at it narrows the horizon."""

    def __init__(self, at: Formula, horizon: Horizon, operations: int = 0) -> None:
        self.at = at
        self.horizon = horizon
        self.operations = operations

    @property
    def kind(self) -> type:
        """The same for all epochs, once the horizon is concluded."""
        return type(self.at(self.horizon.epochs[0]))

    @property
    def is_number(self) -> bool:
        return self.kind in _NUMBERS

    def settled(self) -> Any:
        return self.horizon.decide(self.at)

    def binary(self, operator: str, other: Any, reflected: bool) -> Any:
        if other is None and operator in ("==", "!="):
            return operator == "!="
        operands = (other, self) if reflected else (self, other)
        kinds = [_kind_of(operand) for operand in operands]
        if all(kind in _NUMBERS or kind is bool for kind in kinds):
            if operator in _ARITHMETIC and (operator != "**" or float in kinds):  # a power of integers has no bounds
                return self.horizon.derive(_ARITHMETIC[operator], *operands)
        elif kinds != [str, str]:
            return self.horizon.give_up()
        elif operator == "+":
            return self.horizon.derive(_ARITHMETIC[operator], *operands)
        if operator not in _COMPARISONS:
            return self.horizon.give_up()
        return self.horizon.decide(_applying(_COMPARISONS[operator], operands))

    def unary(self, operator: str) -> Any:
        return self.binary("*", -1, False) if operator == "-" and self.kind is not str else self.horizon.give_up()

    def truth(self) -> bool:
        return bool(self.horizon.decide(_applying(bool, [self])))

    def is_instance(self, class_path: str) -> bool | None:
        is_plain = class_path in ("builtins.int", "builtins.float", "builtins.str")
        return class_path == f"builtins.{self.kind.__name__}" if is_plain else None

    def special(self, name: str, *args: Any) -> Any:
        if name in _CONVERSIONS and not args:
            return self.horizon.derive(_CONVERSIONS[name], self)
        if name in _EXTREMES and all(_kind_of(arg) in _NUMBERS for arg in args):
            return self.horizon.derive(_EXTREMES[name], *args)
        if name == "__formatted__":
            return self.horizon.derive(operator.mod, args[0], self)
        if name == "__item_of__" and _is_table(args[0]):
            return self.horizon.derive(operator.getitem, tuple(args[0]), self)
        if name == "__range__" and all(_kind_of(arg) is int for arg in args):
            return self._range(args)
        return NotImplemented

    def _range(self, bounds: Sequence[Any]) -> Any:
        numbers = _applying(range, bounds)
        try:
            count = self.horizon.decide(lambda epoch: len(numbers(epoch)))
        except _FAILURES:
            return self.horizon.give_up()
        if len(bounds) != 2 or not isinstance(bounds[0], Varying) or count > _LONGEST_RANGE:
            return self.horizon.decide(numbers)
        return tuple(map(partial(self.horizon.derive, operator.add, bounds[0]), range(count)))

    def __eq__(self, other: object) -> bool:
        return self.binary("==", other, False) is True

    def __hash__(self) -> int:
        return hash(self.settled())
