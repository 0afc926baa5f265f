"""Layers that broadcast several inputs against each other."""

from __future__ import annotations

from typing import Any

from netlint.plugin import (
    ConfigFunction,
    Context,
    Fault,
    Layer,
    OpaqueTensor,
    TensorType,
    Undecidable,
    codes,
    layer_rule,
)
from netlint_plugins._faults import invalid, missing, no_features, unsuitable
from netlint_plugins._options import layer_if_named, refuse_sources, some_sources
from netlint_plugins._results import (
    check_activation,
    check_broadcast,
    check_dtype,
    dtypes_differ,
    is_discrete,
    require_dtype,
)

_SYMBOLS = {"+": "add", "-": "subtract", "*": "multiply", "/": "truediv", "//": "floordiv"}
_SYMBOLS |= {"sub": "subtract", "mul": "multiply", "average": "average"}
_ARITHMETIC = ("add", "subtract", "multiply", "floordiv", "floormod", "mod", "pow", "maximum", "minimum")
_DIVISIONS = ("truediv", "divide", "average")
_LOGIC = ("logical_and", "logical_or", "logical_xor")
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_COMPARISON_SYMBOLS = ("==", "!=", "<>", "<", "<=", ">", ">=")
_OTHER_OPERATIONS = (
    "atan2 arctan2 igamma igammac gammainc nextafter polygamma scalar_mul xdivy xlog1py xlogy zeta complex div realdiv "
    "truncatediv truncatemod divide_no_nan div_no_nan multiply_no_nan floor_div floor_divide true_divide remainder "
    "power float_power copysign fmax fmin fmod gcd lcm heaviside hypot isclose isin ldexp logaddexp logaddexp2 polar "
    "left_shift right_shift bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift "
    "matmul dot inner outer cross kron vdot append solve gather take take_along_axis searchsorted digitize "
    "binary_crossentropy categorical_crossentropy clip_by_norm"
)
"""What else TensorFlow, Keras and their NumPy functions can do with two tensors of one shape."""
_SHAPE_KEYS = {"shape", "dims", "dim_tags"}


def _common_options(ctx: Context, out_type: dict[str, Any], *, lenient: bool = False) -> dict[str, Any] | None:
    """The sources' common type as an `out_type` dict; None if a source is not known."""
    allow = ctx.option("allow_broadcast_all_sources", None)
    if allow is None and (lenient or ctx.raw("out_shape") is not None or {"shape", "dim_tags"} & out_type.keys()):
        allow = True
    sources = ctx.sources()
    if not allow and _arrays_add_no_axis(ctx):
        arrays = [source for source in sources if not source.output.known and source.facts.get("static_array")]
        sources = [source for source in sources if source not in arrays]
        if arrays and not ctx.dialect.has("broadcast_needs_out_shape"):
            message = f"is taken to keep its shape, which holds if the array in {arrays[0].name!r} fits its features"
            ctx.report(Fault(codes.NOT_CHECKED, message), "note")
    tensors = [source.output for source in sources]
    if not all(tensor.known for tensor in tensors):
        return None
    return ctx.common(tensors, allow_broadcast=allow).as_options() if tensors else {}


def _arrays_add_no_axis(ctx: Context) -> bool:
    """A constant array of unknown shape, such as a mean read from a file, adds no axis unless it is a mistake.

    From behavior_version 4 on, RETURNN refuses that mistake. Before, it is assumed not to be made.
    """
    if not ctx.sources():
        return False
    first = ctx.sources()[0].output
    stretchable = any(dim.size_or_unknown in (1, "?") for dim in first.dims) if first.known else True
    return not stretchable and first.batch_axis is not None


def _after_opaque(ctx: Context, out_type: dict[str, Any]) -> TensorType:
    """An unknown source may add axes, so only features that all the sources agree on are kept."""
    if _SHAPE_KEYS & out_type.keys() or "dim" in out_type or ctx.has("n_out"):
        return ctx.default_output(out_type)
    features = [source.output.feature_dim for source in ctx.sources()]
    first = features[0]
    same = first and all(dim and dim.size_or_unknown == first.size_or_unknown for dim in features)
    return OpaqueTensor(first if same and first and not first.is_dynamic and not out_type else None)


def _combined_type(ctx: Context) -> TensorType:
    out_type = ctx.out_type() or {}
    if isinstance(out_type, ConfigFunction):
        return ctx.default_output(out_type)
    options = _common_options(ctx, out_type, lenient=bool(ctx.loop and not ctx.loop.stepwise))
    if options is None:
        return _after_opaque(ctx, out_type)
    if _SHAPE_KEYS & out_type.keys():
        for key in ("dims", "time_dim_axis", "feature_dim_axis", *["version"] * (options.get("version") == 2)):
            options.pop(key, None)
    if ("dim" in out_type or "sparse" in out_type) and options.pop("sparse_dim", None):
        options["sparse"] = True
    return ctx.default_output(options | out_type)


def _check_kind(ctx: Context, kind: Any, out: TensorType) -> None:
    if not isinstance(kind, str):
        raise ctx.bad_value("kind", "the name of an operation")
    sources = some_sources(ctx)
    for index, source in enumerate(sources):
        if dtypes_differ(source.output, out):
            message = f"needs all its sources to be {out.dtype}, but {source.name!r} is {source.output.dtype}"
            raise unsuitable(message, at=("from", index), help="cast it first")
    _check_own_past(ctx, out)
    operation = _SYMBOLS.get(kind, kind)
    known = (*_ARITHMETIC, *_DIVISIONS, *_LOGIC, *_COMPARISONS, "squared_difference")
    if operation not in known:
        if len(sources) > 1 and kind not in _OTHER_OPERATIONS.split():
            raise ctx.unknown_name("kind", kind, (*_SYMBOLS, *known))
        raise Undecidable(f"netlint does not know what TensorFlow's {kind} gives", ctx.span("kind"))
    if out.known and all(source.output.known for source in sources):
        check_broadcast(ctx, [source.output for source in sources], out)
    if out.dtype is None or (len(sources) == 1 and operation != "average"):
        return
    if (operation in _LOGIC) != (out.dtype == "bool") and operation not in ("equal", "not_equal"):
        raise unsuitable(f"cannot apply {kind!r} to {out.dtype} data", at="kind")
    if operation in _COMPARISONS and out.dtype != "bool":
        raise unsuitable(f"should give {out.dtype}, but {kind!r} gives bool", at="kind", help="use a compare layer")
    if operation in _DIVISIONS and is_discrete(out.dtype):
        message = f"should give {out.dtype}, but {kind!r} gives floating-point numbers"
        raise unsuitable(message, at="kind", help='cast the sources, or use "floordiv"')


def _check_own_past(ctx: Context, out: TensorType) -> None:
    """Old releases start from a float for a layer's own last output, and keep that dtype if it is the first source."""
    names = ctx.raw("from")
    leads = isinstance(names, (list, tuple)) and names[0] == f"prev:{ctx.name}" and ctx.raw("out_type") is None
    is_other = leads and out.known and out.rank <= 1 and out.dtype not in (None, "float32")
    if is_other and ctx.dialect.lacks("loops_infer_dtypes"):
        message = f"is taken for float32, as its first source is its own last output, but it reads {out.dtype}"
        raise unsuitable(
            message, at="from", help="put that source last", note=ctx.dialect.history("loops_infer_dtypes")
        )


def _follow_code(ctx: Context, out: TensorType) -> None:
    code = ctx.option("eval", None)
    if not code or not isinstance(code, (str, ConfigFunction)):
        raise ctx.bad_value("eval", "Python source or a function")
    ctx.run_code("eval", out)


@layer_rule("combine", "eval", limit="Code in `eval` is followed only through TensorFlow's simpler functions.")
def combine(ctx: Context) -> TensorType:
    out = _combined_type(ctx)
    ctx.activation()
    ctx.building(out)
    if ctx.option("with_bias", False):
        if out.feature_dim is None:
            raise no_features(f"needs a feature axis for its bias, but {out} has none", at="with_bias")
        ctx.parameter("b", ctx.sized(out.feature_dim, "features"))
    kind = ctx.option("kind", "eval")
    if kind == "eval":
        _follow_code(ctx, out)
    elif ctx.raw("eval"):
        raise invalid(f'has code in "eval", but its kind is {kind!r}', at="kind", help='use "kind": "eval"')
    else:
        _check_kind(ctx, kind, out)
    check_activation(ctx, out)
    return out


def _compared_type(ctx: Context) -> TensorType:
    out_type = ctx.out_type() or {}
    if isinstance(out_type, ConfigFunction):
        return ctx.default_output(out_type)
    options = _common_options(ctx, out_type)
    if options is None:
        return ctx.default_output({"dtype": "bool", **out_type}) if _SHAPE_KEYS & out_type.keys() else OpaqueTensor()
    options.pop("sparse_dim", None)
    if out_type.get("sparse") and not ctx.has("n_out"):
        options["dim"] = 2
    if {"shape", "dim_tags"} & out_type.keys():
        for key in ("dims", *["version"] * (options.get("version") == 2)):
            options.pop(key, None)
    return ctx.default_output({**options, "dtype": "bool", **out_type})


@layer_rule("compare")
def compare(ctx: Context) -> TensorType:
    out = _compared_type(ctx)
    ctx.building(out)
    sources, value, kind = ctx.sources(), ctx.raw("value"), ctx.option("kind", "equal")
    if len(sources) + (value is not None) < 2:
        raise missing('needs two sources, or one and a "value"', at="from")
    if kind not in (*_COMPARISONS, *_COMPARISON_SYMBOLS):
        if kind not in (*_LOGIC, *_ARITHMETIC, *_OTHER_OPERATIONS.split()):
            raise ctx.unknown_name("kind", kind, _COMPARISONS)
        raise Undecidable(f"netlint does not know what TensorFlow's {kind} gives", ctx.span("kind"))
    dtypes = list(dict.fromkeys(source.output.dtype for source in sources if source.output.dtype))
    if len(dtypes) > 1:
        raise unsuitable(f"cannot compare {dtypes[0]} with {dtypes[1]}", at="from", help="cast one of them first")
    if dtypes and value is not None:
        _check_constant(ctx, "value", dtypes[0])
    if dtypes == ["bool"] and kind not in ("equal", "not_equal", "==", "!=", "<>"):
        raise unsuitable("cannot order bool data", at="kind")
    if out.known and all(source.output.known for source in sources):
        check_broadcast(ctx, [source.output for source in sources], out)
    check_dtype(ctx, "bool", out)
    return out


def _check_constant(ctx: Context, at: str, dtype: str) -> None:
    """TensorFlow converts a Python number to the dtype only where nothing could be lost."""
    value = ctx.raw(at)
    misfits = {float: is_discrete(dtype), int: dtype in ("bool", "string"), str: dtype != "string"}
    if misfits.get(type(value)):
        raise unsuitable(f"has {at} = {value!r}, which does not fit {dtype} data", at=at)


def _branch_type(ctx: Context, at: str, layer: Layer | None, dtype: str | None) -> TensorType:
    if layer:
        return layer.output
    value = ctx.option(at)
    if not isinstance(value, (int, float)):
        raise ctx.bad_value(at, "the name of a layer, or a number")
    if ctx.dialect.lacks("switch_takes_numbers"):
        raise invalid(f"has a number for {at}, not a layer", at=at, note=ctx.dialect.history("switch_takes_numbers"))
    own = "bool" if isinstance(value, bool) else "int32" if isinstance(value, int) else "float32"
    return TensorType((), own if dtype == "" else dtype)


def _static_switch(ctx: Context) -> TensorType:
    """A function of the network decides, and the other branch is never read."""
    verdict = ctx.run_code("condition")
    if not isinstance(verdict, bool):
        raise ctx.bad_value("condition", "a function that gives True or False")
    at = "true_from" if verdict else "false_from"
    return _branch_type(ctx, at, layer_if_named(ctx, at), "")


@layer_rule("switch", sources="optional")
def switch(ctx: Context) -> TensorType:
    if isinstance(ctx.raw("condition"), ConfigFunction):
        return _static_switch(ctx)
    condition = ctx.layer("condition")
    layers = {at: layer_if_named(ctx, at) for at in ("true_from", "false_from")}
    dtype = next((layer.output.dtype for layer in layers.values() if layer), "")
    true, false = (_branch_type(ctx, at, layer, dtype) for at, layer in layers.items())
    out = ctx.common([true, false, condition.output]).replace(dtype=true.dtype, sparse_dim=true.sparse_dim)
    if out.sparse and isinstance(out.feature_mark, int):
        raise unsuitable(f"cannot choose between the sparse {true} and the dense {false}", at="false_from")
    ctx.building(out)
    refuse_sources(ctx, 'reads "true_from" and "false_from"')
    require_dtype(condition.output, "bool", at="condition")
    for (at, layer), branch in zip(layers.items(), (true, false), strict=True):
        if not layer and out.dtype:
            _check_constant(ctx, at, out.dtype)
        if branch.sparse != out.sparse:
            raise unsuitable(f"cannot choose between {true} and {false}: only one is sparse", at=at)
        if layer and dtypes_differ(branch, out):
            raise unsuitable(f"cannot choose between {out.dtype} and {branch.dtype}", at=at)
    check_broadcast(ctx, (condition.output, true, false), out)
    return out
