"""Arithmetic, comparison and truth. A comparison has three answers: True, False and `Unknown`."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import Any

from netlint.model.callables import ConfigError, ConfigFunction, HostObject, TypedValue
from netlint.model.declared import DeclaredDim, DeclaredTensor, MarkedDim
from netlint.model.spans import Span
from netlint.model.values import NumpyInt, Unknown
from netlint.source.interpreter import containers, copying, formatting, members
from netlint.source.interpreter.flow import new_tuple
from netlint.source.interpreter.journal import CONTENT
from netlint.source.interpreter.machine import Machine, Modelled
from netlint.source.interpreter.objects import Array, Class, Instance, NumpyFloat, Partial, Record, View, type_name
from netlint.source.interpreter.unknowns import (
    ABSENT,
    PLAIN_VALUES,
    SCALARS,
    Alias,
    External,
    Method,
    Opaque,
    Verdict,
    bare,
    from_host,
    or_unknown,
)

_ARITHMETIC = {
    "Add": ("+", "add"),
    "Subtract": ("-", "sub"),
    "Multiply": ("*", "mul"),
    "Divide": ("/", "truediv"),
    "FloorDivide": ("//", "floordiv"),
    "Modulo": ("%", "mod"),
    "Power": ("**", "pow"),
    "LeftShift": ("<<", "lshift"),
    "RightShift": (">>", "rshift"),
    "BitAnd": ("&", "and"),
    "BitOr": ("|", "or"),
    "BitXor": ("^", "xor"),
    "MatrixMultiply": ("@", "matmul"),
}
_COMPARISONS = {
    "Equal": ("==", "eq"),
    "NotEqual": ("!=", "ne"),
    "LessThan": ("<", "lt"),
    "LessThanEqual": ("<=", "le"),
    "GreaterThan": (">", "gt"),
    "GreaterThanEqual": (">=", "ge"),
}
SYMBOLS = {
    **{node: symbol for node, (symbol, _) in (_ARITHMETIC | _COMPARISONS).items()},
    **{"Minus": "-", "Plus": "+", "BitInvert": "~", "Is": "is", "IsNot": "is not", "In": "in", "NotIn": "not in"},
}
"""By the name of libcst's operator node."""
METHOD_NAMES = dict((_ARITHMETIC | _COMPARISONS).values())
_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {s: getattr(operator, f"__{n}__") for s, n in METHOD_NAMES.items()}
_UNARY = {"-": "neg", "+": "pos", "~": "invert"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_NUMBERS = (int, float, complex)
_REAL = (int, float)
_SETS = (set, frozenset, View)
_DATA = (*SCALARS, list, tuple, dict, range, *_SETS)


def negate(verdict: Verdict) -> Verdict:
    return verdict if isinstance(verdict, Unknown) else not verdict


def any_of(verdicts: Iterable[Verdict]) -> Verdict:
    result: Verdict = False
    for verdict in verdicts:
        if verdict is True:
            return True
        result = result or verdict
    return result


def all_of(verdicts: Iterable[Verdict]) -> Verdict:
    return negate(any_of(map(negate, verdicts)))


def truth(vm: Machine, value: Any) -> Verdict:
    if isinstance(value, SCALARS):
        return bool(value)
    if isinstance(value, Unknown):
        return isinstance(value, (External, Method)) or bare(value)
    if isinstance(value, _DATA) and not (members.defines(value, "__bool__") or members.defines(value, "__len__")):
        value = value.mapping if isinstance(value, View) else value
        items = value.values() if isinstance(value, dict) and not vm.doubt_of(value) else ()
        if any(not (isinstance(item, Unknown) and item.maybe_absent) for item in items):
            return True
        why = containers.unsure_of(vm, value)
        return bare(why) if why else bool(value)
    if isinstance(value, HostObject):
        answer = value.truth()
        return Unknown("it tests a value that is known only when the network runs") if answer is None else answer
    for name in ("__bool__", "__len__"):
        if (result := members.call_special(vm, value, name)) is not ABSENT:
            return truth(vm, result) if isinstance(result, (int, Unknown)) else True
    return True


def _ask_objects(vm: Machine, symbol: str, left: Any, right: Any) -> Any:
    """What a host object or an instance makes of the operator, or `ABSENT` if neither operand is one."""
    result = ABSENT
    if type(left) in PLAIN_VALUES and type(right) in PLAIN_VALUES:
        return result
    sides = [(left, right, False), (right, left, True)]
    if isinstance(left, Instance) and isinstance(right, Instance) and left.cls in right.cls.mro[1:]:
        name = f"__r{METHOD_NAMES[symbol]}__"  # a subclass is asked first, if it has something new to say
        if symbol in ("==", "!=", *_MIRRORED) or members.find(left.cls, name) is not members.find(right.cls, name):
            sides.reverse()
    for owner, other, reflected in sides:
        if isinstance(owner, HostObject):
            if (answer := owner.binary(symbol, other, reflected)) is not NotImplemented:
                return answer
            result = other if isinstance(other, Unknown) else Unknown(f"netlint does not model this use of {symbol}")
            result = bare(result)
        elif isinstance(owner, (Instance, Record, Modelled, Array)):
            name = METHOD_NAMES[_MIRRORED.get(symbol, symbol) if reflected else symbol]
            prefix = "r" if reflected and symbol not in ("==", "!=", *_MIRRORED) else ""
            answer = members.call_special(vm, owner, f"__{prefix}{name}__", other)
            if answer is not ABSENT and getattr(answer, "path", None) != "builtins.NotImplemented":
                return answer
    return result


def _numbers(vm: Machine, symbol: str, left: Any, right: Any) -> Any:
    if isinstance(left, int) and isinstance(right, int):
        bits = left.bit_length()
        if symbol == "**" and bits > 1:
            vm.allow_bits((bits - 1) * right)
        elif symbol == "<<" and left:
            vm.allow_bits(bits + right)
        elif bits > 64 or right.bit_length() > 64:
            vm.allow_bits(bits + right.bit_length() if symbol == "*" else max(bits, right.bit_length()))
    if not isinstance(left, (NumpyInt, NumpyFloat)) and not isinstance(right, (NumpyInt, NumpyFloat)):
        return vm.native(_FUNCTIONS[symbol], left, right)
    try:
        return numpy_scalar(vm.native(_FUNCTIONS[symbol], left, right))
    except ConfigError:
        raise Opaque("NumPy treats this arithmetic specially") from None


def numpy_scalar(value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() < 64:
        return NumpyInt(value)
    return NumpyFloat(value) if isinstance(value, float) else Unknown("NumPy treats this arithmetic specially")


def binary(vm: Machine, symbol: str, left: Any, right: Any, span: Span | None = None) -> Any:
    if symbol == "%" and isinstance(left, str):
        return formatting.percent(vm, left, right)
    if isinstance(left, _NUMBERS) and isinstance(right, _NUMBERS):
        return _numbers(vm, symbol, left, right)
    if (result := _ask_objects(vm, symbol, left, right)) is not ABSENT:
        return result
    if symbol == "|" and _is_type(left) and _is_type(right) and External in (type(left), type(right)):
        return new_tuple(External("builtins.NoneType") if side is None else side for side in (left, right))
    for side in (left, right):
        if isinstance(side, Unknown):
            return containers.collection_of(vm, [*vm.contents(left), *vm.contents(right)], side)
    if isinstance(left, DeclaredDim) or isinstance(right, DeclaredDim):
        return vm.library.binary(vm, symbol, left, right, span)
    if not isinstance(left, _DATA) or not isinstance(right, _DATA):
        if any(isinstance(side, ConfigFunction) for side in (left, right)) and symbol != "|":
            raise _unsupported(vm, symbol, left, right)
        raise Opaque(f"netlint does not model this use of {symbol}")
    return _data(vm, symbol, left, right, span)


def apply(vm: Machine, symbol: str, left: Any, right: Any) -> Any:
    """An operator of arithmetic or of comparison."""
    return (
        compare(vm, symbol, left, right)
        if symbol in ("==", "!=", *_MIRRORED)
        else binary(vm, symbol, left, right, vm.site.span)
    )


def _is_type(value: Any) -> bool:
    """A union of types is kept as a tuple, which is all that `isinstance` needs."""
    return isinstance(value, (External, ConfigFunction, type(None), tuple))


def _unsupported(vm: Machine, symbol: str, left: Any, right: Any) -> Exception:
    return vm.fail(
        "TypeError", f"unsupported operand type(s) for {symbol}: '{type_name(left)}' and '{type_name(right)}'"
    )


def _data(vm: Machine, symbol: str, left: Any, right: Any, span: Span | None) -> Any:
    if symbol == "*" and isinstance(left, int):
        left, right = right, left
    repeats = symbol == "*" and isinstance(right, int)
    for sequence in (str, bytes, list, tuple):
        if isinstance(left, sequence) and (repeats or (symbol == "+" and isinstance(right, sequence))):
            size = len(left) * right if repeats else len(left) + len(right)
            if sequence in (str, bytes):
                vm.allow_characters(size)
                return vm.native(_FUNCTIONS[symbol], left, right)
            vm.allow_items(size)
            more, more_spans = (int(right),) * 2 if repeats else (list(right), containers.spans_of(right))
            items = vm.native(_FUNCTIONS[symbol], list(left), more)
            spans = _FUNCTIONS[symbol](containers.spans_of(left), more_spans)
            if sequence is tuple:
                return new_tuple(items, spans, span)
            result = vm.new_list(items, spans, span)
            result.doubt = vm.doubt_of(left) or vm.doubt_of(right)
            return result
    if symbol == "|" and isinstance(left, dict) and isinstance(right, dict):
        merged = copying.plain_copy(vm, left)
        containers.update(vm, merged, right)
        return merged
    has_view = isinstance(left, View) or isinstance(right, View)
    if symbol in "|&-^" and (has_view or (isinstance(left, _SETS) and isinstance(right, _SETS))):
        return vm.fresh(
            _FUNCTIONS[symbol](*(containers.new_set(vm, containers.values_of(vm, s)) for s in (left, right)))
        )
    if isinstance(left, bytes) and symbol == "%":
        raise Opaque("it formats bytes")
    if isinstance(left, (NumpyInt, NumpyFloat)) or isinstance(right, (NumpyInt, NumpyFloat)):
        raise Opaque("it makes a NumPy array")
    raise _unsupported(vm, symbol, left, right)


def in_place(vm: Machine, symbol: str, left: Any, right: Any, span: Span | None) -> Any:
    """`left += right` and the like."""
    special = f"__i{METHOD_NAMES[symbol]}__"
    if isinstance(left, (Instance, Array, Modelled, TypedValue)):
        result = members.call_special(vm, left, special, right)
        if result is not ABSENT and getattr(result, "path", None) != "builtins.NotImplemented":
            return result
    if isinstance(left, list) and symbol == "+":
        containers.extend(vm, left, right)
        return left
    if isinstance(left, dict) and symbol == "|":
        containers.update(vm, left, right, span)
        return left
    result = or_unknown(binary, vm, symbol, left, right, span)
    if isinstance(left, Alias) and left.targets:
        for target in left.targets:
            vm.doubt(target, containers.any_item(vm, right, left))
        return Alias(left, [left, result])
    elif isinstance(left, (list, set)):
        if isinstance(result, Unknown):
            vm.doubt(left, result)
        elif isinstance(left, list):
            containers.splice(vm, left, slice(None), list(zip(result, containers.spans_of(result), strict=True)))
        else:
            vm.journal.write(left, CONTENT, (result, ()))
        return left
    return result


def unary(vm: Machine, symbol: str, value: Any, span: Span | None = None) -> Any:
    if isinstance(value, _NUMBERS):
        result = vm.native(getattr(operator, _UNARY[symbol]), value)
        return numpy_scalar(result) if isinstance(value, (NumpyInt, NumpyFloat)) else result
    if isinstance(value, HostObject):
        return from_host(value.unary(symbol), f"this use of {symbol}")
    if isinstance(value, (DeclaredDim, Array)) and symbol == "-":
        return binary(vm, "*", -1, value, span)
    if (result := members.call_special(vm, value, f"__{_UNARY[symbol]}__")) is not ABSENT:
        return result
    if isinstance(value, _DATA):
        raise vm.fail("TypeError", f"bad operand type for unary {symbol}: '{type_name(value)}'")
    return bare(value) if isinstance(value, Unknown) else Unknown(f"netlint does not model this use of {symbol}")


def compare(vm: Machine, symbol: str, left: Any, right: Any) -> Any:
    if type(left) in _REAL and type(right) in _REAL and symbol in _FUNCTIONS:
        vm.spend(symbol in _MIRRORED)
        return _FUNCTIONS[symbol](left, right)
    try:
        if symbol in ("is", "is not", "in", "not in"):
            verdict = _identical(left, right) if symbol[1] == "s" else contains(vm, right, left)
            return negate(verdict) if "not" in symbol else verdict
        if (result := _ask_objects(vm, symbol, left, right)) is not ABSENT:
            return result
        if symbol in ("==", "!="):
            return equal(vm, left, right) if symbol == "==" else negate(equal(vm, left, right))
        return _order(vm, symbol, left, right)
    except Opaque as opaque:
        return bare(opaque.unknown)


def _identical(left: Any, right: Any) -> Verdict:
    if right is None and type(left) in PLAIN_VALUES:
        return left is None
    for cls, other in ((left, right), (right, left)):
        if isinstance(cls, Class) and isinstance(other, External) and cls.path:
            return cls.path == other.path
    if isinstance(left, External) and isinstance(right, External):
        is_builtin = left.path.startswith("builtins.") or right.path.startswith("builtins.")
        is_sentinel = left.path.endswith(".NotSpecified") != right.path.endswith(".NotSpecified")
        return left.path == right.path or (not (is_builtin or is_sentinel) and bare(left))
    for side in (left, right):
        if isinstance(side, Unknown) and not isinstance(side, (External, Method, Array)):
            return bare(side)
    if left is right:
        return True
    if isinstance(left, Instance):
        return False
    if type(left) is type(right) and isinstance(left, (str, int, float, tuple)) and not isinstance(left, bool):
        # Python shares equal literals, but not all equal values.
        shared = (isinstance(left, int) and -5 <= left <= 256) or (isinstance(left, str) and left.isidentifier())
        differs = left != right if isinstance(left, SCALARS) else len(left) != len(right)
        return not differs and (shared or Unknown("it compares equal values with `is`"))
    return False


def equal(vm: Machine, left: Any, right: Any, depth: int = 0) -> Verdict:
    if isinstance(left, SCALARS) and isinstance(right, SCALARS):
        vm.spend(len(left) // 4096 if isinstance(left, (str, bytes)) else 0)
        return left == right
    vm.allow_depth(depth)
    if (result := _ask_objects(vm, "==", left, right)) is not ABSENT:
        return truth(vm, result)
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return _identical(left, right)
    if left is right:
        return True
    if isinstance(left, Partial) and isinstance(right, Partial) and left.kwargs is right.kwargs is None:
        return left.function is right.function and left.args[0] is right.args[0]
    if {type(left), type(right)} & {NumpyInt, NumpyFloat} and any(isinstance(s, (list, tuple)) for s in (left, right)):
        return Unknown("it makes a NumPy array")
    if isinstance(left, Modelled) and type(left) is type(right):
        return Unknown("it compares objects that netlint models only in part")
    if isinstance(left, _SETS) and isinstance(right, _SETS):
        return containers.new_set(vm, containers.values_of(vm, left)) == set(containers.values_of(vm, right))
    for container in (list, tuple, dict):
        if isinstance(left, container) and isinstance(right, container):
            if why := containers.unsure_of(vm, left) or containers.unsure_of(vm, right):
                return bare(why)
            if len(left) != len(right) or (isinstance(left, dict) and left.keys() != set(right)):
                return False
            vm.spend(len(left) // 2)
            is_ordered = all(getattr(side, "class_path", None) == "collections.OrderedDict" for side in (left, right))
            if is_ordered and list(left) != list(right):
                return False
            keys = left if isinstance(left, dict) else range(len(left))
            return all_of(equal(vm, left[key], right[key], depth + 1) for key in keys)
    if isinstance(left, DeclaredDim) and isinstance(right, DeclaredDim):
        verdict: Verdict = vm.library.binary(vm, "==", left, right, None)
        return verdict
    if type(left) is type(right) and isinstance(left, (DeclaredTensor, MarkedDim, slice)):
        return Unknown("it compares dim tags")
    return isinstance(left, range) and left == right


def _order(vm: Machine, symbol: str, left: Any, right: Any, depth: int = 0) -> Any:
    vm.allow_depth(depth)
    for side in (left, right):
        if isinstance(side, Unknown):
            return bare(side)
    if isinstance(left, SCALARS) and isinstance(right, SCALARS):
        vm.spend(len(left) // 4096 if isinstance(left, (str, bytes)) else 0)
        return vm.native(_FUNCTIONS[symbol], left, right)
    if any(isinstance(left, sequence) and isinstance(right, sequence) for sequence in (list, tuple)):
        for a, b in zip(containers.values_of(vm, left), containers.values_of(vm, right), strict=False):
            same = equal(vm, a, b, depth + 1)
            if same is not True:
                return same or _order(vm, symbol, a, b, depth + 1)
        return _FUNCTIONS[symbol](len(left), len(right))
    if isinstance(left, _SETS) and isinstance(right, _SETS):
        return _FUNCTIONS[symbol](*(containers.new_set(vm, containers.values_of(vm, side)) for side in (left, right)))
    if isinstance(left, _DATA) and isinstance(right, _DATA) and not isinstance(left, (NumpyInt, NumpyFloat)):
        names = f"'{type_name(left)}' and '{type_name(right)}'"
        raise vm.fail("TypeError", f"'{symbol}' not supported between instances of {names}")
    return Unknown(f"netlint does not model this use of {symbol}")


def contains(vm: Machine, container: Any, item: Any) -> Verdict:
    if members.defines(container, "__contains__"):
        return truth(vm, members.call_special(vm, container, "__contains__", item))
    return holds_item(vm, container, item)


def holds_item(vm: Machine, container: Any, item: Any) -> Verdict:
    """Without the hook of a class that derives from a built-in one."""
    if isinstance(container, View) and container.part == "keys":
        container = container.mapping
    if isinstance(container, dict):
        value = containers.look_up(vm, container, item)
        vm.read_unset_variable |= value is ABSENT and getattr(container, "class_path", None) == "os.environ"
        return bare(value) if isinstance(value, Unknown) and value.maybe_absent else value is not ABSENT
    if isinstance(container, (str, bytes)) or (isinstance(container, range) and type(item) is int):
        vm.spend(0 if isinstance(container, range) else len(container) // 256)
        found: bool = vm.native(operator.contains, container, formatting.plain(vm, item))
        return found
    if isinstance(container, (set, frozenset)) and isinstance(item, SCALARS):
        why = item not in container and containers.unsure_of(vm, container)
        return bare(why) if why else item in container
    is_own = isinstance(container, (list, tuple))
    if not is_own and (result := members.call_special(vm, container, "__contains__", item)) is not ABSENT:
        return truth(vm, result)
    items = (containers.iterate_own if is_own else containers.iterate)(vm, container)
    return any_of((other is item and not isinstance(item, Unknown)) or equal(vm, other, item) for other, _ in items)
