"""What `rec` with a cell unit and `rnn_cell` share: the cell's input, its initial state and its last state."""

from __future__ import annotations

from functools import reduce
from operator import add
from typing import Any

from netlint.plugin import SINGLE_STEP, Context, Dim, Layer, LoopPlace, TensorType, Undecidable
from netlint_plugins._faults import broken_loop, contradiction, invalid, mismatch, missing, unsuitable, wrong_axis
from netlint_plugins._options import is_stepwise
from netlint_plugins._results import input_features, require_dense, require_dtype
from netlint_plugins._units import Cell, State, check_unit, find_cell, state_of

_STATE_WORDS = ("zeros", "ones", "var", "keep_over_epoch", "keep_over_epoch_no_init", "placeholder")
_STATELESS = frozenset(
    ("source", "copy", "dropout", "linear", "softmax", "activation", "combine", "eval", "reduce", "layer_norm")
)


def cell_layer(ctx: Context, source: TensorType | None, axis: Dim) -> TensorType:
    """A `rec` layer whose unit is a cell."""
    initial = read_initial_state(ctx)
    if source is None:
        raise missing('has a cell unit, so it needs a source in "from"', at="from")
    units = _units(ctx)
    out = _cell_output(source, axis, units)
    if out.known and isinstance(source.feature_mark, int) and ctx.dialect.lacks("cells_take_more_axes"):
        out = out.replace(feature=out.feature_axis)  # a mark that was spelt out stays so
    found = announce_cell(ctx, units, stepwise_only=False)
    _check_out_type(ctx, out)
    ctx.building(out)
    cell = check_unit(ctx, found)
    direction = ctx.option("direction", None)
    if direction not in (None, 1, -1):
        raise ctx.bad_value("direction", "1 or -1")
    single = axis is SINGLE_STEP
    carried = single and is_stepwise(ctx)
    if source.known:
        _check_steps(ctx, cell, source, axis, out, has_state=carried or ctx.raw("state") is not None)
    if not single or cell.native:
        _check_length_limit(ctx, cell)
    if carried or (initial is not None and ctx.raw("state") is None):
        if cell.embeds and not cell.paired:
            _refuse_state(ctx)
        scope = first_state_scope(ctx, depth=int(ctx.raw("name_scope") is None)) if carried else ""
        check_initial_state(ctx, initial, state_of(ctx, cell, units), source, axis, scope)
    if ctx.raw("state") is not None:
        check_given_state(ctx, cell, state_of(ctx, cell, units))
    nested = not (single or cell.native or ctx.dialect.has("cells_lose_rnn_scope"))
    cell.variables(ctx, cell_input(ctx, cell, source), units, "rnn/" if nested else "")
    return out


class MaskedPlace(LoopPlace):
    """The place of the layers that a `masked_computation` inside a loop holds."""

    holder = ""
    """That layer's path."""


def first_state_scope(ctx: Context, depth: int) -> str:
    """Where the enclosing loop puts a learned first state, seen from `depth` levels below the layer's scope."""
    place = ctx.loop
    if not isinstance(place, MaskedPlace):
        return "../" * depth
    # RETURNN enters the holder's scope twice.
    below = ctx.path[len(place.holder) :].split("/")[1:]
    return "../" * (depth + len(below)) + "".join(f"{name}/" for name in (place.holder.rpartition("/")[2], *below))


def _units(ctx: Context) -> Dim:
    name = f"{ctx.name}:feature"
    units = ctx.out_feature(name)
    if units is None and ctx.raw(("out_type", "dim")) is not None:
        units = ctx.new_dim(name, ctx.integer(("out_type", "dim")), "feature", at="out_type")
    if units is None or units.is_dynamic:
        raise missing("has no output size", help='give it "n_out" or "out_dim"')
    if isinstance(size := units.size_or_unknown, int) and size < 1:
        raise invalid(f"has {size} units", at="n_out" if ctx.has("n_out") else "out_dim")
    return units


def _cell_output(source: TensorType, axis: Dim, units: Dim) -> TensorType:
    out = source.with_feature(units)
    if not out.known:
        return out
    if axis is SINGLE_STEP:
        return out if out.batch_axis is None else out.batch_major()
    if axis not in out.dims:
        out = out.insert_dim(axis)
    return out.replace(bare=False).replace(time=out.dims.index(axis)).time_major().feature_last()


def _check_out_type(ctx: Context, out: TensorType) -> None:
    """Here `out_type` changes nothing: it can only agree."""
    if not isinstance(ctx.raw("out_type"), dict) or not out.known:
        return
    actual = {"batch_dim_axis": out.batch_axis, "time_dim_axis": out.time_axis, "feature_dim_axis": out.feature_axis}
    for key, value in {**actual, "sparse": False, "dtype": out.dtype or "float32"}.items():
        if (declared := ctx.option(("out_type", key), value)) != value:
            raise contradiction(f"declares {key} {declared!r}, but its output is {out}", at=("out_type", key))


def _check_steps(ctx: Context, cell: Cell, source: TensorType, axis: Dim, out: TensorType, *, has_state: bool) -> None:
    # Over a sequence, a third axis can stand in for the batch.
    if source.batch_axis is None and source.rank + source.sparse < 3:
        raise unsuitable(f"needs a batch axis, but its input is {source}", at="from")
    if axis is not SINGLE_STEP:
        if axis not in source.dims:
            raise wrong_axis(f"should run over {axis}, which its input {source} lacks", at="axis", dims=[axis])
        if out.rank > 3:
            _check_side_axes(ctx, source, out)
    elif not cell.native and not has_state:
        raise unsuitable(f"needs a time axis or an enclosing loop, but its input is {source}", at="from")
    elif not cell.native and ctx.raw("direction") == -1:
        raise broken_loop("runs one step at a time, so it cannot run backwards", at="direction")
    elif source.feature_axis is not None and out.feature_axis != out.rank - 1:
        raise unsuitable(f"runs a single step, so it needs the features of {source} last", at="from")


def _check_side_axes(ctx: Context, source: TensorType, out: TensorType) -> None:
    if ctx.dialect.lacks("cells_take_more_axes"):
        message = f"needs an input with only batch, time and features, but gets {source}"
        raise unsuitable(message, at="from", note=ctx.dialect.history("cells_take_more_axes"))
    is_in_order = source.sparse or source.feature_axis == max(
        set(range(source.rank)) - {source.batch_axis, source.time_axis}
    )
    if not (is_in_order and out.batch_axis in (1, None)) and ctx.dialect.lacks("cells_move_features_last"):
        message = f"needs the further axes of {source} between its batch and its features"
        raise unsuitable(message, at="from", note=ctx.dialect.history("cells_move_features_last"))


def _check_length_limit(ctx: Context, cell: Cell) -> None:
    limited = ctx.raw("max_seq_len") is not None or bool(ctx.raw("max_seq_len_via"))
    unrolled = not cell.native and ctx.option("unroll", False)
    if unrolled and not limited:
        raise missing('is unrolled, so it needs a "max_seq_len"', at="unroll")
    if not unrolled and ctx.option("max_seq_len", None) is not None:
        raise invalid("has a max_seq_len, which a cell takes only when it is unrolled", at="max_seq_len")


def _refuse_state(ctx: Context) -> None:
    if ctx.dialect.has("nativelstm_refuses_state"):
        message = "needs to start from a state, which the unit 'nativelstm' cannot"
        raise invalid(
            message,
            at="unit",
            help="use 'nativelstm2'",
            edits=ctx.edit("unit", "nativelstm2"),
            note=ctx.dialect.history("nativelstm_refuses_state"),
        )


def announce_cell(ctx: Context, units: Dim, *, stepwise_only: bool) -> Cell | None:
    """Find the cell, and publish its state for the layers that read this one."""
    cell = find_cell(ctx, stepwise_only=stepwise_only)
    ctx.waive("initial_output")
    if (initial := ctx.raw("initial_output")) and isinstance(initial, (str, int, float)):
        message = "takes its first output from its state"
        ctx.publish(initial_fault=invalid(message, at="initial_output", help='use "initial_state"'))
    if cell:
        ctx.publish(state=state_of(ctx, cell, units))
    return cell


def cell_input(ctx: Context, cell: Cell, source: TensorType) -> Dim:
    """The features, or the classes, that the cell reads."""
    features = input_features(source)
    if not source.known:
        return features
    embeds = cell.embeds and ctx.option("input_projection", True)
    if not embeds:
        require_dense(source)
    if not source.sparse and ctx.raw(("unit_opts", "dtype")) is None:
        require_dtype(source, "float32")
    return features


def read_initial_state(ctx: Context, at: tuple[Any, ...] = ("initial_state",)) -> Any:
    """The option, with a `Layer` for each name in it."""
    value = ctx.option(at, None)
    if isinstance(value, dict):
        return {key: read_initial_state(ctx, (*at, key)) for key in value}
    if isinstance(value, (list, tuple)):
        return [read_initial_state(ctx, (*at, index)) for index in range(len(value))]
    if isinstance(value, str):
        return value if value in _STATE_WORDS else ctx.named(value, at)
    if value is not None and not isinstance(value, (int, float)):
        raise ctx.bad_value(at, 'a layer, 0, 1 or a word such as "var"')
    return value


def check_initial_state(
    ctx: Context, initial: Any, state: State, source: TensorType, axis: Dim | None, scope: str = ""
) -> None:
    """Hold `initial_state` against the cell's state, and declare the variables that "var" asks for."""
    at: tuple[Any, ...] = ("initial_state",)
    if None in state or not isinstance(initial, (dict, list, Layer)):
        parts = [(at, key, initial) for key in state]
    elif isinstance(initial, dict) and initial.keys() == state.keys():
        parts = [((*at, key), key, initial[key]) for key in state]
    elif isinstance(initial, list) and len(initial) == len(state):
        parts = [((*at, index), key, initial[index]) for index, key in enumerate(state)]
    else:
        raise ctx.bad_value(at, 'a pair, or a dict with the keys "c" and "h", because an LSTM has two states')
    for place, key, value in parts:
        if isinstance(value, Layer):
            _check_state_layer(value, [*_side_axes(source, axis), state[key]], place)
        elif value == "var":
            sizes = [ctx.sized(dim, "state") for dim in (*_side_axes(source, axis), state[key])]
            ctx.parameter(f"{scope}initial_{key or 'var'}", *sizes)
        elif value and value != 1 and value not in _STATE_WORDS:
            raise ctx.bad_value(place, 'a layer, 0, 1 or a word such as "var"')


def check_given_state(ctx: Context, cell: Cell, state: State) -> None:
    """The option "state" names the layers that hold the state of the step before."""
    names = ctx.option("state")
    if is_stepwise(ctx):
        return
    if None in state:
        fits, expected = isinstance(names, str), "the name of one layer"
    elif cell.native:
        fits, expected = isinstance(names, dict) and names.keys() == state.keys(), 'a dict with the keys "c" and "h"'
    else:
        fits, expected = isinstance(names, (list, tuple)) and len(names) == 2, "a pair of layers"
    if not fits:
        raise ctx.bad_value("state", expected)
    if not cell.native:
        for index, size in enumerate(state.values()):
            at = ("state",) if None in state else ("state", index)
            given = ctx.layer(at).output.feature_dim
            if given and len({given.size_or_unknown, size.size_or_unknown} - {"?"}) > 1:
                raise mismatch(f"needs a state of size {size.size}, but gets {given.size}", at=at, dims=[given])


def _side_axes(source: TensorType, axis: Dim | None) -> list[Dim]:
    """The axes along which cells run side by side, other than the batch."""
    if not source.known:
        return []
    return [dim for n, dim in enumerate(source.dims) if not dim.is_batch and dim != axis and n != source.feature_axis]


def _check_state_layer(layer: Layer, wanted: list[Dim], at: tuple[Any, ...]) -> None:
    given = layer.output
    if not given.known:
        return
    if "state" in layer.facts:
        dims = [reduce(add, layer.facts["state"].values())]
    elif layer.layer_class in ("rec", "rnn_cell", "subnetwork") and "step" not in layer.facts:
        return
    elif given.batch_axis != 0 or given.time_axis is not None:
        message = f"needs one initial state for each sequence, but {layer.name!r} gives {given}"
        raise unsuitable(message, at=at, dims=given.dims[:2])
    else:
        dims = list(given.dims[1:])
    sizes, needed = ([dim.size_or_unknown for dim in side] for side in (dims, wanted))
    if sizes != needed and "?" not in sizes + needed:
        message = f"needs an initial state of size {needed}, but {layer.name!r} gives {sizes}"
        raise mismatch(message, at=at, dims=[*dims[-1:], wanted[-1]])


def last_state(ctx: Context, layer: Layer, key: Any) -> Dim:
    """The size of the part of a layer's last state that `key` picks."""
    state: State | None = layer.facts.get("state")
    if state is None:
        if layer.output.known and (layer.layer_class in _STATELESS or "step" in layer.facts):
            message = f"reads the state of {layer.name!r}, which has none"
            raise unsuitable(message, at="from", help="read the layer that has the cell unit")
        raise Undecidable(f"the state of {layer.name!r} is not known", inherited=not layer.output.known)
    if key == "*" or (key == "flat" and None not in state):
        return reduce(add, state.values())
    if not isinstance(key, (str, type(None))) or key not in state:
        raise ctx.bad_value("key", " or ".join(map(repr, ["*", *state])) + f" for the state of {layer.name!r}")
    return state[key]
