"""What every class shares about its output: `n_out`, `out_dim`, `out_type`, `out_shape` and the target's size."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from netlint.model import codes, matching
from netlint.model.callables import ConfigFunction
from netlint.model.declared import MarkedDim
from netlint.model.dims import Dim
from netlint.model.faults import Fault, OptionPath, Undecidable
from netlint.model.lifetime import is_watched
from netlint.model.shapes import Size
from netlint.model.tensor import OpaqueTensor, TensorType
from netlint.model.values import Unknown
from netlint.propagate.graph.reading import Reader
from netlint.propagate.shared.declare import SHAPE_KEYS, declared_type, read_declaration

DECLARATIONS = frozenset(("n_out", "target", "loss", "out_type", "out_dim", "in_dim"))
"""The options that `verify_declarations` holds against the output."""
_BESIDES_N_OUT = DECLARATIONS - {"n_out", "target", "loss"}


def read_out_type(ctx: Reader) -> Any:
    out_type = ctx.raw("out_type")
    if isinstance(out_type, (dict, Unknown)):
        return read_declaration(out_type, ctx.run.lifter)
    if out_type is not None and not isinstance(out_type, ConfigFunction):
        raise ctx.bad_value("out_type", "a dict or a function")
    return out_type


def declare(ctx: Reader, options: Mapping[str, Any], at: OptionPath | None = None) -> TensorType:
    name = options.get("name")
    try:
        return declared_type(name if isinstance(name, str) else f"{ctx.name}_output", options, ctx.origin(at))
    except Fault as fault:
        fault.at = fault.at or at
        raise


def _given_size(ctx: Reader) -> tuple[bool, Size]:
    """Whether `n_out` is given, and its value."""
    if type(value := ctx.raw("n_out")) is int:
        return True, value
    if not ctx.has("n_out"):
        return False, None
    if isinstance(value, Unknown):
        ctx.unchecked(f"its n_out is not known: {value.cause}")
        return True, "?"
    if isinstance(value, float):
        # RETURNN only compares it, so a whole float passes until a variable is made.
        raise Undecidable("its n_out is a float", ctx.span("n_out"))
    return True, ctx.integer("n_out", None)


def _target_feature(ctx: Reader) -> Dim | None:
    """The features that the target implies, for a layer with neither `n_out` nor `out_dim`."""
    if ctx.has("n_out") or ctx.has("out_dim") or "target" in ctx.outcome.waived:
        return None
    target = ctx.target()
    dim = target.output.feature_dim if target else None
    loss = ctx.loss_rule() if dim else None
    return dim + loss.extra_classes if dim and loss else dim


def out_feature(ctx: Reader, name: str | None = None) -> Dim | None:
    name = name or f"{ctx.name}:feature-dense"
    if dim := ctx.dim("out_dim"):
        return dim
    given, size = _given_size(ctx)
    if given:
        return None if size is None else ctx.new_dim(name, size, "feature", at="n_out")
    target = _target_feature(ctx)
    origin = next(iter(target.origins()), None) if target else None
    return Dim(name, target.size_or_unknown, "feature", origin=origin) if target else None


def default_output(ctx: Reader, out_type: Any, target_tag: bool) -> TensorType:
    if not out_type and (resized := _resized_source(ctx)):
        return resized
    options = dict(out_type or {})
    out_dim, (sized, n_out), target = ctx.dim("out_dim"), _given_size(ctx), _target_feature(ctx)
    if target and target_tag:
        out_dim = target
    elif target:
        sized, n_out = True, target.size_or_unknown
    if sized and options.setdefault("dim", n_out) != n_out and "?" not in (n_out, options["dim"]):
        message = f"declares dim {options['dim']} in out_type, but its {'target' if target else 'n_out'} has {n_out}"
        raise Fault(codes.CONTRADICTED_DECLARATION, message, at=("out_type", "dim"))
    at = "n_out" if ctx.has("n_out") else "out_type" if ctx.has("out_type") else "target" if target else None
    inputs = [source.output for source in ctx.sources()]
    has_shape = not options.keys().isdisjoint(SHAPE_KEYS)
    if not all(tensor.known for tensor in inputs):
        if has_shape:
            return _declared_after_opaque(ctx, options, at)
        dense = "dim" in options and options["dim"] is not None and not options.get("sparse")
        new = ctx.new_dim(f"{ctx.name}:feature-dense", options["dim"], "feature", at=at) if dense else None
        return OpaqueTensor(out_dim or new)
    if ctx.dim("in_dim") and len(inputs) == 1:
        inputs = [ctx.input()]
    broadcast = True if has_shape or ctx.raw("out_shape") is not None else None
    source = ctx.common(inputs, any_features=True, allow_broadcast=broadcast) if inputs else None
    if source is not None and not out_dim and _repeats(options, source):
        return source
    if source is not None:
        _inherit(ctx, options, source, out_dim, at)
    elif not has_shape and ctx.loop and ctx.loop.stepwise:
        options.setdefault("time_dim_axis", None)
        options["shape"] = () if options.get("sparse") else (options.get("dim"),)
    if out_dim:
        options.setdefault("dim", out_dim.size_or_unknown)
    output = _with_feature_tag(declare(ctx, options, at), out_dim, source)
    return _fill_placeholders(ctx, output, inputs)


def _resized_source(ctx: Reader) -> TensorType | None:
    """The commonest case by far, without the way through a declaration: `n_out`, and one dense source [..., F]."""
    n_out, sources = ctx.raw("n_out"), ctx.sources()
    if type(n_out) is not int or len(sources) != 1 or not _BESIDES_N_OUT.isdisjoint(ctx.node.options):
        return None
    source = sources[0].output
    if not (source.known and source.feature_mark == "default" and source.feature_axis == source.rank - 1):
        return None
    if not _has_settled_time(source) or source.dims[-1].is_dynamic:
        return None
    old, origin = source.dims[-1], ctx.origin("n_out")
    if old.size_or_unknown == n_out:
        new = old.alias(origin=origin)
    else:
        new = Dim(f"{ctx.name}:feature-dense", n_out, "feature", varies_over=None, origin=origin)
    return TensorType((*source.dims[:-1], new), source.dtype, time=source.time_axis)


def _repeats(options: dict[str, Any], source: TensorType) -> bool:
    """Whether a declaration was made of the very type that it would give, as that of `combine` mostly is."""
    if options.get("dims") is not source.dims or source.feature_mark != "default" or not _has_settled_time(source):
        return False
    return options | {"dim": None} == source.as_options() | {"dim": None}


def _has_settled_time(tensor: TensorType) -> bool:
    """Whether a declaration takes its time axis and its dynamic axes as they are."""
    for dim in tensor.dims:
        if dim.is_dynamic and dim.root.placeholder:
            return False
    time = tensor.time_axis
    return time is None or (0 <= time < tensor.rank and time != tensor.batch_axis)


def _declared_after_opaque(ctx: Reader, options: dict[str, Any], at: str | None) -> TensorType:
    """A declared shape holds whatever the sources are. Its dynamic axes stay placeholders, which match any."""
    output = declare(ctx, options, at)
    return output if "dtype" in options else output.replace(dtype=None)


def _inherit(ctx: Reader, options: dict[str, Any], source: TensorType, out_dim: Dim | None, at: str | None) -> None:
    """Complete a declaration from the sources' common type."""
    sparse = bool(options.get("sparse") or options.get("sparse_dim"))
    if not source.sparse and not options.get("sparse"):
        options.setdefault("dtype", source.dtype)
    if not options.keys().isdisjoint(SHAPE_KEYS):
        if options.get("dtype", "") is None:
            options.setdefault("version", 2 if "dims" in options else 1)
        return
    if "time_dim_axis" not in options and "feature_dim_axis" not in options:
        options["time_dim_axis"] = source.time_axis
        mark = source.feature_mark
        if not sparse and (isinstance(mark, int) or (mark is None and options.get("dim") is None)):
            options["feature_dim_axis"] = mark
    options.setdefault("version", 2 if source.bare else 1)
    options.setdefault("dtype", "int32" if sparse else "float32")
    feature = source.feature_axis
    dims = [dim for axis, dim in enumerate(source.dims) if axis != feature]
    if not sparse:
        place = options.get("feature_dim_axis")
        place = place if isinstance(place, int) else len(dims) if feature is None else feature
        size = options.get("dim")
        if size is not None and size != "?" and not isinstance(size, int):
            raise ctx.bad_value(("out_type", "dim"), "an integer")
        new = out_dim or ctx.new_dim(f"{ctx.name}:feature-dense", size, "feature", at=at, varies_over=None)
        dims.insert(place, new)
        if options.get("feature_dim_axis", "") is None and out_dim:
            del options["feature_dim_axis"]
        if source.bare:
            options.setdefault("feature_dim_axis", dims.index(new))
    options["dims"] = dims


def _with_feature_tag(output: TensorType, out_dim: Dim | None, source: TensorType | None) -> TensorType:
    """Features as wide as the input's keep the input's tag, which is why residual connections match."""
    own, inherited = output.feature_dim, source.feature_dim if source else None
    if out_dim is None:
        if not own or not inherited or own is inherited or not own.root.generated:
            return output
        if own.size_or_unknown != inherited.size_or_unknown or own.size_or_unknown == "?":
            return output
        out_dim = inherited.alias(origin=own.origin) if own.origin and not own.is_dynamic else inherited
    elif own is None or own.size_or_unknown not in (out_dim.size_or_unknown, "?"):
        raise Fault(
            codes.CONTRADICTED_DECLARATION,
            f"has the out_dim {out_dim}, but its output is {output}",
            at="out_dim",
            dims=[out_dim],
        )
    if output.sparse:
        return output.replace(sparse_dim=out_dim)
    return output.replace_dim(output.require_axis("feature"), out_dim)


def _fill_placeholders(ctx: Reader, output: TensorType, inputs: list[TensorType]) -> TensorType:
    """Each `None` of a declared shape becomes the first dynamic axis of the target or sources that is free."""
    if not any(dim.root.placeholder for dim in output.dims):
        return output
    if ctx.flags.eval and ctx.raw("size_target"):
        inputs = [ctx.target_named(ctx.option("size_target"), "size_target").output, *inputs]
    elif ctx.flags.train and (target := ctx.target()):
        inputs = [target.output, *inputs]
    leniency = ctx.leniency(by_size=True, any_kind=True, placeholders=True, derived=True)
    distinct, places = matching.distinct_dims([output, *(tensor for tensor in inputs if tensor.known)], leniency)
    return output.replace(dims=[distinct[place] for place in places[0]])


def common(
    ctx: Reader, tensors: Sequence[TensorType], *, any_features: bool = False, allow_broadcast: bool | None = None
) -> TensorType:
    if len(tensors) == 1:
        return tensors[0]
    may_guess = is_watched() or ctx.dialect.lacks("static_axes_pair_by_tag")
    if may_guess and _static_axes_compete(tensors, joins=any_features) and ctx.dialect.lacks("static_axes_pair_by_tag"):
        raise Undecidable("this release of RETURNN guesses which static axes of its sources belong together")
    if covering := matching.covering_type(tensors, any_features=any_features):
        return covering
    stretch = not ctx.dialect.has("size_one_axes_do_not_match")
    leniency = ctx.leniency(
        by_size=True, any_kind=True, any_features=any_features, broadcast=stretch, placeholders=True, derived=True
    )
    common = matching.common_type(tensors, leniency)
    if not allow_broadcast and all(tensor.rank < common.rank for tensor in tensors):
        _check_broadcast(ctx, tensors, common, forbidden=allow_broadcast is False)
    return common


def _static_axes_compete(tensors: Sequence[TensorType], *, joins: bool) -> bool:
    """Whether the sources differ in their other static axes, or in their widths while one has no plain layout."""
    if all(tensor.dims == tensors[0].dims for tensor in tensors):
        return False
    others = [
        {dim.size_or_unknown for axis, dim in enumerate(tensor.dims) if axis != tensor.feature_axis} - {None, 1}
        for tensor in tensors
    ]
    widths = {tensor.feature_dim.size_or_unknown for tensor in tensors if tensor.feature_dim} - {None, 1}
    is_odd = any(tensor.feature_axis not in (None, tensor.rank - 1) for tensor in tensors) or (
        joins and any(sizes != others[0] for sizes in others)
    )
    return (len(widths) > 1 and is_odd) or any(a - b and b - a for a, b in combinations(others, 2))


def _check_broadcast(ctx: Reader, tensors: Sequence[TensorType], common: TensorType, *, forbidden: bool) -> None:
    """No source has all the axes of the result."""
    lone = [dim for dim in common.dims if not all(dim in tensor.dims for tensor in tensors)]
    shapes = " and ".join(map(str, tensors[:4]))
    message = f"broadcasts {shapes} to {common}"
    advice = "make the axes agree, or give an out_shape if this is meant"
    if forbidden:
        raise Fault(codes.AXES_MISMATCH, f"{message}, which it forbids", at="allow_broadcast_all_sources", dims=lone)
    if ctx.dialect.has("broadcast_needs_out_shape"):
        message += ", which behavior_version 4 and later refuse without an out_shape"
        raise Fault(codes.AXES_MISMATCH, message, at="from", dims=lone, help=advice)
    widths = [dim for dim in lone if dim.kind == "feature" and not dim.is_dynamic]
    if len(widths) > 1 and len({tensor.rank for tensor in tensors}) == 1:
        note = "RETURNN takes features of different sizes for different axes."
        ctx.report(
            Fault(codes.ACCIDENTAL_BROADCAST, message, at="from", dims=widths, help=advice, note=note), "warning"
        )


def _implicit_dims(output: TensorType) -> list[Dim]:
    sparse = [output.sparse_dim] if output.sparse_dim else []
    hidden = sparse + [over for dim in output.dims for over in dim.varies_over or ()]
    return [dim for dim in dict.fromkeys(hidden) if dim not in output.dims]


def verify_out_shape(ctx: Reader, output: TensorType) -> None:
    if ctx.raw("out_shape") is None or not output.known or isinstance(ctx.raw("out_shape"), Unknown):
        return
    declared: Any = ctx.option("out_shape")
    if not isinstance(declared, (set, tuple, list, dict, str)) or (declared and not isinstance(declared, set)):
        raise ctx.bad_value("out_shape", "a set of dim tags")
    implicit = _implicit_dims(output)
    actual = [*output.dims, *implicit]
    wanted: list[Any] = [entry.dim if isinstance(entry, MarkedDim) else entry for entry in declared]
    optional = [entry.dim for entry in declared if isinstance(entry, MarkedDim) and entry.mark == "optional"]
    if not all(isinstance(dim, Dim) for dim in wanted):
        raise ctx.bad_value("out_shape", "a set of dim tags")
    if ctx.loop and not ctx.loop.stepwise:
        wanted += [ctx.loop.axis, *(ctx.loop.axis.varies_over or ())]
        optional += [ctx.loop.axis, *(ctx.loop.axis.varies_over or ())]
    if any(dim.varies_over is None or dim.root.placeholder for dim in output.dims):
        optional += [entry.dim for entry in declared if isinstance(entry, MarkedDim)]
    absent = [dim for dim in wanted if dim not in actual and dim not in optional]
    surplus = [dim for dim in actual if dim not in wanted]
    if any(dim.size_or_unknown == "?" or dim.root.placeholder for dim in absent + surplus):
        return
    if absent or surplus:
        parts = [f"lacks {absent}"] * bool(absent) + [f"has {surplus} as well"] * bool(surplus)
        message = f"declares an out_shape that its output {output} contradicts: that {' and '.join(parts)}"
        raise Fault(codes.CONTRADICTED_DECLARATION, message, at="out_shape", dims=absent + surplus)


def verify_declarations(ctx: Reader, output: TensorType) -> None:
    """What every layer asserts about its output before anything else."""
    n_out, feature = ctx.raw("n_out"), output.feature_dim
    is_met = type(n_out) is int and feature and n_out == feature.size_or_unknown
    if not (is_met and _BESIDES_N_OUT.isdisjoint(ctx.node.options)):
        _verify_each_declaration(ctx, output)


def _verify_each_declaration(ctx: Reader, output: TensorType) -> None:
    waived, feature = ctx.outcome.waived, output.feature_dim
    actual, dims = feature.size_or_unknown if feature else None, [feature] if feature else []

    def check_size(size: Any, claim: str, at: OptionPath, *more: Dim) -> None:
        if not isinstance(size, Unknown) and "?" not in (size, actual) and size != actual:
            message = f"{claim.format(size)}, but its output is {output}"
            raise Fault(codes.CONTRADICTED_DECLARATION, message, at=at, dims=[*dims, *more])

    if "n_out" not in waived:
        if "n_out" in ctx.node.options:
            check_size(ctx.raw("n_out"), "declares n_out {}", "n_out")
        if target := _target_feature(ctx):
            at = "target" if ctx.has("target") else "loss"
            check_size(target.size_or_unknown, "needs {} features for its target", at, target)
    if not output.known:
        return
    if isinstance(ctx.raw("out_type"), dict) and "out_type" not in waived:
        options = read_declaration(ctx.raw("out_type"), ctx.run.lifter)
        if "dim" in options:
            check_size(options["dim"], "declares dim {}", ("out_type", "dim"))
        sizes = tuple(dim.size_or_unknown for dim in output.dims if not dim.is_batch)
        shape = options.get("shape", sizes)
        if isinstance(shape, (list, tuple)) and "?" not in (*sizes, *shape) and shape != sizes:
            advice = "write it as a tuple" if tuple(shape) == sizes else None
            message = f"declares the shape {shape}, but its output is {output}"
            raise Fault(codes.CONTRADICTED_DECLARATION, message, at=("out_type", "shape"), dims=dims, help=advice)
    out_dim = None if "out_dim" in waived else ctx.dim("out_dim")
    if out_dim and out_dim not in output.dims and out_dim not in _implicit_dims(output):
        raise Fault(
            codes.CONTRADICTED_DECLARATION,
            f"declares the out_dim {out_dim}, but its output is {output}",
            at="out_dim",
            dims=[out_dim, *dims],
        )
    in_dim = None if "in_dim" in waived else ctx.dim("in_dim")
    source = ctx.sources()[0].output if in_dim and len(ctx.sources()) == 1 else None
    if in_dim and source and source.known and [*source.dims, *_implicit_dims(source)].count(in_dim) != 1:
        message = f"needs the in_dim {in_dim} exactly once in its input {source}"
        raise Fault(
            codes.CONTRADICTED_DECLARATION, message, at="in_dim", dims=[in_dim, *filter(None, [source.feature_dim])]
        )
