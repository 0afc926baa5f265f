"""Operations on each element, with broadcasting."""

from __future__ import annotations

from typing import Any

from netlint.modules.plugin import (
    Normalised,
    Operand,
    Rejected,
    Size,
    Tensor,
    Unknown,
    class_rule,
    convert,
    function_rule,
    known,
    session,
    sizes,
)
from netlint_plugins.pytorch._shared import (
    as_float,
    broadcast,
    dtype_or,
    functional,
    functions,
    kind_of,
    methods,
    need_floats,
    ops,
    promoted,
    wrong_type,
)
from netlint_plugins.pytorch.module import Layer, variants

_TO_FLOAT = """exp exp2 expm1 log2 log10 log1p sqrt rsqrt reciprocal sin cos tan asin acos atan sinh cosh tanh sigmoid
    logit erf erfinv"""
_KEEPING = "neg negative square sign sgn relu frac nan_to_num tril triu roll flip conj bernoulli bitwise_not"
_ACTIVATIONS = """relu relu6 leaky_relu rrelu prelu elu celu selu gelu silu mish tanh sigmoid logsigmoid softplus
    softsign hardtanh hardsigmoid hardswish threshold dropout dropout1d dropout2d dropout3d alpha_dropout
    normalize batch_norm group_norm instance_norm gumbel_softmax"""
_IN_PLACE = """add sub mul div pow clamp clamp_min clamp_max clip fill zero uniform normal bernoulli exponential copy
    masked_fill masked_scatter scatter scatter_add index_add index_copy index_fill index_put fill_diagonal abs log
    floor ceil round lerp addcmul addcdiv cumsum random"""
_INITIALISERS = """uniform normal trunc_normal constant ones zeros eye dirac xavier_uniform xavier_normal
    kaiming_uniform kaiming_normal orthogonal sparse"""


def _underscored(names: str) -> str:
    return " ".join(f"{name}_" for name in names.split())


@function_rule(*ops(_TO_FLOAT))
def to_float(input: Tensor) -> Tensor:
    return input.typed(as_float(input.dtype))


@function_rule(*ops("log"))
def log(input: Tensor) -> Tensor:
    result = input.typed(as_float(input.dtype))
    result.normalised = input.normalised
    return result


@function_rule(*ops(_KEEPING), *functional(_ACTIVATIONS), *methods("__neg__ __pos__ __invert__"), "torch.dropout")
def keeping(input: Tensor, *options: Any, **more: Any) -> Tensor:
    return input.like()


@function_rule(*ops("clone detach floor ceil round trunc"), *methods("contiguous cpu cuda pin_memory"))
def same_values(input: Tensor, *options: Any, **more: Any) -> Tensor:
    return input.rearranged()


@function_rule(*ops("abs absolute angle real imag"), *methods("__abs__"))
def magnitude(input: Tensor) -> Tensor:
    return input.typed("float32" if kind_of(input.dtype) == "complex" else input.dtype)


@function_rule(*ops("isnan isinf isfinite isneginf isposinf logical_not"))
def test(input: Tensor) -> Tensor:
    return input.typed("bool")


@function_rule(*methods(_underscored(f"{_IN_PLACE} {_TO_FLOAT} relu neg tril triu nan_to_num")))
def in_place(input: Tensor, *options: Any, **more: Any) -> Tensor:
    input.top = input.labels = input.normalised = None
    return input


@function_rule(*methods("requires_grad_ detach_ share_memory_"))
def unchanged(input: Tensor, *options: Any, **more: Any) -> Tensor:
    return input


@function_rule(*functions(" ".join(f"nn.init.{name}_" for name in _INITIALISERS.split())))
def initialise(tensor: Any, *options: Any, **more: Any) -> Any:
    return in_place(tensor) if isinstance(tensor, Tensor) else tensor


@function_rule(*methods("resize_ resize_as_ set_ as_strided_ t_ swapaxes_ swapdims_"))
def reshaped_in_place(input: Tensor, *options: Any, **more: Any) -> Tensor:
    return input.become(Tensor(Unknown("it is reshaped in place"), input.dtype))


def _combined(dtype: str | None, *operands: Tensor) -> Tensor:
    why = next((operand.why for operand in operands if operand.why), None)
    return Tensor(why or broadcast(*(operand.axes for operand in operands)), dtype)


def _top(left: Tensor, symbol: str, right: Tensor) -> Size | None:
    """The largest element stays the largest where one number is applied to all."""
    if left.top is None or right.top is None or left.why or right.why:
        return None
    if right.rank and symbol in "+*" and not left.rank:
        left, right = right, left
    assert left.top is not None and right.top is not None
    keeps_order = symbol in "+-" or (symbol != "%" and sizes.compare(right.top, ">", 0))
    return sizes.arithmetic(left.top, symbol, right.top) if not right.rank and (keeps_order or not left.rank) else None


def _declare_arithmetic(symbol: str, operator: str, names: str) -> None:
    @function_rule(*ops(names), *methods(f"__{operator}__"))
    def forward(input: Operand, other: Operand, alpha: Any = 1) -> Tensor:
        dtype = promoted(input, other)
        result = _combined(as_float(dtype) if symbol == "/" else dtype, input, other)
        result.top = _top(input, symbol, other) if symbol in ("+", "-", "*", "//", "%") and alpha == 1 else None
        return result

    @function_rule(*methods(f"__r{operator}__"))
    def reflected(input: Operand, other: Operand) -> Tensor:
        return forward(other, input)

    @function_rule(*methods(f"__i{operator}__"))
    def updating(input: Tensor, other: Operand) -> Tensor:
        result = forward(input, other)
        if not (input.why or result.why):
            if result.rank > input.rank or any(map(sizes.differ, input.shape, result.shape)):
                raise Rejected(f"cannot grow {input} to {result} in place")
            if kind_of(input.dtype) == "int" and result.is_float:
                raise wrong_type(f"cannot put floats into {input.dtype} in place")
        # Another name for it may be read on a path where this did not happen.
        input.top = result.top if session().is_certain else None
        input.labels = input.normalised = None
        changed = input if input.saved_as else input.rearranged()
        changed.top = None if input.saved_as else result.top
        changed.sources = tuple(dict.fromkeys((*input.sources, *other.sources)))
        return changed


for _symbol, _operator, _names in (
    ("+", "add", "add"),
    ("-", "sub", "sub subtract"),
    ("*", "mul", "mul multiply"),
    ("/", "truediv", "true_divide atan2 logaddexp hypot xlogy"),
    ("//", "floordiv", "floor_divide"),
    ("%", "mod", "remainder fmod"),
    ("**", "pow", "maximum minimum fmax fmin"),
    ("&", "and", "bitwise_and"),
    ("|", "or", "bitwise_or"),
    ("^", "xor", "bitwise_xor"),
):
    _declare_arithmetic(_symbol, _operator, _names)


@function_rule(*ops("pow"))
def power(input: Operand, exponent: Operand) -> Tensor:
    return _combined(promoted(input, exponent), input, exponent)


@function_rule(*ops("div divide"))
def divide(input: Operand, other: Operand, rounding_mode: Any = None) -> Tensor:
    dtype = promoted(input, other)
    result = _combined(as_float(dtype) if known(rounding_mode) is None else dtype, input, other)
    result.top = _top(input, "//", other) if rounding_mode == "floor" else None
    return result


@function_rule(
    *ops("eq ne lt le gt ge not_equal less less_equal greater greater_equal logical_and logical_or logical_xor"),
    *methods("__lt__ __le__ __gt__ __ge__"),
)
def compare(input: Operand, other: Operand) -> Tensor:
    return _combined("bool", input, other)


@function_rule(*methods("__eq__ __ne__"))
def equality(input: Tensor, other: Any) -> Any:
    return NotImplemented if other is None or isinstance(other, (str, list, tuple)) else compare(input, other)


@function_rule(*ops("clamp clip clamp_min clamp_max"))
def clamp(input: Tensor, min: Any = None, max: Any = None) -> Tensor:
    operands = [input, *(convert(bound, "Operand") for bound in (min, max) if bound is not None)]
    return _combined(promoted(*operands), *operands)


@function_rule("torch.where")
def where(condition: Tensor, input: Operand, other: Operand) -> Tensor:
    _need_mask(condition)
    return _combined(promoted(input, other), condition, input, other)


@function_rule(*ops("lerp addcmul addcdiv"))
def of_three(input: Operand, second: Operand, third: Operand, value: Any = 1) -> Tensor:
    return _combined(input.dtype, input, second, third)


def _need_mask(mask: Tensor) -> None:
    if mask.dtype not in (None, "bool", "uint8"):
        raise wrong_type(f"needs a mask of bools, but gets {mask.dtype}")


@function_rule(*ops("masked_fill"))
def masked_fill(input: Tensor, mask: Tensor, value: Any) -> Tensor:
    _need_mask(mask)
    return _combined(input.dtype, input, mask)


@function_rule(*ops("softmax log_softmax"), *functional("softmax log_softmax softmin"))
def softmax(input: Tensor, dim: Any = None, dtype: Any = None, _stacklevel: Any = 3) -> Tensor:
    result = input.typed(dtype_or(dtype, input.dtype))
    need_floats(result)
    if isinstance(dim, int) and not input.why and input.rank:
        axis = input.axes[input.index(dim)]
        result.normalised = Normalised(axis, session().here("")) if axis.role in ("time", "batch") else None
    return result


class _Softmax(Layer):
    def __init__(self, dim: Any = None) -> None:
        self._keep(dim=dim)

    def forward(self, input: Tensor) -> Tensor:
        return softmax(input, self.dim)


variants(_Softmax, "Softmax", "LogSoftmax", "Softmin")


@function_rule(*functional("glu"))
def glu(input: Tensor, dim: int = -1) -> Tensor:
    axes, index = list(input.axes), input.index(dim)
    if not axes or sizes.differ(axes[index].size % 2, 0):
        raise Rejected(f"cannot halve axis {dim} of {input}", *axes[index : index + 1])
    axes[index] = axes[index].after("halves it", axes[index].size // 2)
    return input.like(axes)


@class_rule("torch.nn.GLU")
class GLU(Layer):
    def __init__(self, dim: Any = -1) -> None:
        self._keep(dim=dim)

    def forward(self, input: Tensor) -> Tensor:
        return glu(input, self.dim)


@function_rule("torch.view_as_real")
def view_as_real(input: Tensor) -> Tensor:
    return Tensor([*input.axes, 2])


@function_rule("torch.view_as_complex")
def view_as_complex(input: Tensor) -> Tensor:
    return Tensor(input.axes[:-1], "complex64")


@function_rule("torch.polar", "torch.complex")
def to_complex(first: Tensor, second: Tensor) -> Tensor:
    return _combined("complex64", first, second)
