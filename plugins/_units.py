"""The cells that "unit" can name: their options, their state and their variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from netlint.plugin import Context, Dim, Fault, Undecidable, codes, is_unit
from netlint_plugins._faults import invalid, mismatch

State = dict[str | None, Dim]
"""The size of each part of a cell's state. A state of one piece has the key None."""


class Cell(NamedTuple):
    """One kind of cell."""

    variables: Callable[[Context, Dim, Dim, str], None]
    """Declares them, given the input features, the units, and the scope of those that the first step makes."""
    options: str
    """The keys of `unit_opts`."""
    paired: bool = True
    """Its state is a pair (c, h)."""
    native: bool = False
    """It is one op over the whole sequence."""
    embeds: bool = False
    """The layer projects its input for it, so that input may be sparse."""


def _option(ctx: Context, key: str, default: Any = None) -> Any:
    return ctx.option(("unit_opts", key), default)


def _scope(ctx: Context, step: str, default: str) -> str:
    return f"{step}{_option(ctx, 'name') or default}"


def _matrix(ctx: Context, name: str, rows: Dim, role: str, columns: Dim) -> None:
    ctx.parameter(name, ctx.sized(rows, role), ctx.sized(columns, "gates"))


def _vector(ctx: Context, name: str, size: Dim) -> None:
    ctx.parameter(name, ctx.sized(size, "gates"))


def _kernel(ctx: Context, scope: str, joined: Dim, gates: Dim) -> None:
    _matrix(ctx, f"{scope}/kernel", joined, "input features and units", gates)
    _vector(ctx, f"{scope}/bias", gates)


def _separate_lstm(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    gates = ctx.sized(units * 4, "gates")
    ctx.parameter("W", ctx.sized(features, "input features"), gates)
    ctx.parameter("b", gates)
    ctx.parameter("W_re", ctx.sized(units, "units"), gates)


def _native_lstm(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    if _option(ctx, "forget_bias", 0) != 0:
        raise ctx.bad_value(("unit_opts", "forget_bias"), "0 for a native LSTM")
    if ctx.option("input_projection", True):
        return _separate_lstm(ctx, features, units, step)
    _matrix(ctx, "W_re", units, "units", units * 4)
    if features.size != (units * 4).size:
        message = f"has no input projection, so it needs {(units * 4).size} input features, but gets {features.size}"
        raise mismatch(message, at="input_projection", dims=[features])


def _low_memory_lstm(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    if not ctx.option("input_projection", True):
        raise ctx.bad_value("input_projection", "True for this unit")
    _matrix(ctx, "W", features + units, "input features and units", units * 4)
    _vector(ctx, "b", units * 4)


def _standard_lstm(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    if _option(ctx, "num_unit_shards") or _option(ctx, "num_proj_shards"):
        raise Undecidable("its variables are sharded")
    scope = _scope(ctx, step, "lstm_cell")
    _kernel(ctx, scope, features + units, units * 4)
    for gate in "fio" if _option(ctx, "use_peepholes") else "":
        _vector(ctx, f"{scope}/w_{gate}_diag", units)
    if (projection := _option(ctx, "num_proj")) is not None:
        if projection != units.size:
            raise ctx.bad_value(("unit_opts", "num_proj"), f"the layer's size, {units.size}")
        _matrix(ctx, f"{scope}/projection/kernel", units, "units", units)


def _basic_lstm(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    _kernel(ctx, _scope(ctx, step, "basic_lstm_cell"), features + units, units * 4)


def _basic_rnn(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    _kernel(ctx, _scope(ctx, step, "basic_rnn_cell"), features + units, units)


def _gru(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    scope = _scope(ctx, step, "gru_cell")
    _kernel(ctx, f"{scope}/gates", features + units, units * 2)
    _kernel(ctx, f"{scope}/candidate", features + units, units)


def _zoneout_lstm(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    for key in ("zoneout_factor_cell", "zoneout_factor_output"):
        factor = ctx.raw(("unit_opts", key))
        if isinstance(factor, (int, float)) and not 0 <= factor <= 1:
            raise ctx.bad_value(("unit_opts", key), "between 0 and 1")
    _kernel(ctx, f"{step}lstm_cell", features + units, units * 4)


def _highway(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    _matrix(ctx, "W", features, "input features", units * 2)
    _vector(ctx, "b", units * 2)
    depth = ctx.integer(("unit_opts", "depth"), 5)
    if depth > 1000:
        raise Undecidable("its cell is too deep")
    for level in range(depth):
        _matrix(ctx, f"{step}rhn_cell/depth_{level}/W", units, "units", units * 2)


def _layer_norm_lstm(ctx: Context, features: Dim, units: Dim, step: str) -> None:
    gates, separate = units * 4, _option(ctx, "global_norm", True)
    joined, per_gate, concat = (_option(ctx, key) for key in ("global_norm_joined", "per_gate_norm", "with_concat"))
    if (separate and (joined or per_gate or concat)) or (joined and per_gate):
        advice = '"global_norm" is on by default; it excludes "global_norm_joined", "per_gate_norm" and "with_concat"'
        raise invalid("has unit_opts that exclude each other", at="unit_opts", help=advice)
    if concat:
        _matrix(ctx, f"{step}W_ff_re", features + units, "input features and units", gates)
    else:
        _matrix(ctx, "W_ff", features, "input features", gates)
        _matrix(ctx, f"{step}W_re", units, "units", gates)
    if separate:
        _vector(ctx, "gamma_input_below", gates)
        _vector(ctx, "beta_input_below", gates)
        _vector(ctx, f"{step}gamma_state_below", gates)
    elif not joined and not per_gate:
        _vector(ctx, f"{step}bias_ff_re" if concat else "bias_ff", gates)
    norms = [
        ("lstm_in", gates, joined),
        *((f"{gate}_gate", units, per_gate) for gate in "ijfo"),
        ("new_c", units, _option(ctx, "cell_norm", True)),
        ("new_h", units, _option(ctx, "hidden_norm")),
    ]
    for name, size, used in norms:
        if used:
            _vector(ctx, f"{step}gamma_{name}", size)
            _vector(ctx, f"{step}beta_{name}", size)


_KERAS = (
    "activation reuse name dtype trainable dynamic autocast implementation activity_regularizer weights batch_size "
    "input_dim input_shape batch_input_shape _scope"
)
_CELLS = {
    "nativelstm": Cell(_native_lstm, "forget_bias n_input_dim_parts", paired=False, native=True, embeds=True),
    "nativelstm2": Cell(
        _native_lstm,
        "forget_bias n_input_dim_parts rec_weight_dropout rec_weight_dropout_shape",
        native=True,
        embeds=True,
    ),
    "nativelstmlowmem": Cell(_low_memory_lstm, "n_input_dim_parts", paired=False, native=True),
    "standardlstm": Cell(
        _standard_lstm,
        "use_peepholes cell_clip initializer num_proj proj_clip num_unit_shards num_proj_shards forget_bias "
        f"state_is_tuple {_KERAS}",
    ),
    "basiclstm": Cell(_basic_lstm, f"forget_bias state_is_tuple {_KERAS}"),
    "basicrnn": Cell(_basic_rnn, _KERAS, paired=False),
    "gru": Cell(_gru, f"kernel_initializer bias_initializer {_KERAS}", paired=False),
    "vanillalstm": Cell(_separate_lstm, ""),
    "zoneoutlstm": Cell(_zoneout_lstm, "zoneout_factor_cell zoneout_factor_output use_zoneout_output"),
    "rhn": Cell(_highway, "is_training depth dropout dropout_seed transform_bias batch_size", paired=False),
    "layernormvariantslstm": Cell(
        _layer_norm_lstm,
        "norm_gain norm_shift forget_bias activation is_training dropout dropout_h dropout_seed with_concat "
        "global_norm global_norm_joined per_gate_norm cell_norm cell_norm_in_output hidden_norm variance_epsilon",
    ),
}
_NO_CELLS = "rnn layerrnn multirnn _wrapbase recseqcellop twodnativelstm devicewrapper dropoutwrapper residualwrapper"
"""RETURNN finds these names, but they are base classes and wrappers."""


def find_cell(ctx: Context, *, stepwise_only: bool) -> Cell | None:
    """The cell that "unit" names, as under TensorFlow 2. None if it is not one that netlint models."""
    unit = ctx.raw("unit")
    if not isinstance(unit, str):
        return None
    name = unit.lower()
    if name in ("lstm", "lstmp"):
        name = "nativelstm2" if ctx.dialect.has("lstm_is_nativelstm2") else "nativelstm"
    elif name in ("lstmblock", "lstmblockfused") or (name == "cudnnlstm" and ctx.device == "cpu"):
        name = "standardlstm" if stepwise_only else "nativelstm2"
    return _CELLS.get(name) if is_unit(name, ctx.dialect.release) else None


def check_unit(ctx: Context, cell: Cell | None) -> Cell:
    """The cell, once "unit" and the keys of `unit_opts` have been checked."""
    unit = ctx.option("unit")
    if cell is None:
        if isinstance(unit, (int, float, list, tuple, dict, type(None))):
            raise ctx.bad_value("unit", "the name of a cell")
        if not isinstance(unit, str):
            raise Undecidable("its unit is not given by name", ctx.span("unit"))
        unusable = not is_unit(unit.lower(), ctx.dialect.release) or unit.lower() in _NO_CELLS.split()
        if unusable and ctx.is_certain(unit) and ctx.is_certain(f"{unit}Cell"):
            raise ctx.unknown_name("unit", unit, [*_CELLS, "lstm", "lstmp", "lstmblock", "lstmblockfused"])
        raise Undecidable(f"its unit {unit!r} needs TensorFlow 1 or another library", ctx.span("unit"))
    options = ctx.raw("unit_opts")
    if not isinstance(options, dict):
        if ctx.option("unit_opts", None) is not None:
            raise ctx.bad_value("unit_opts", "a dict")
        return cell
    accepted = cell.options.split()
    for key in options:
        if key not in accepted and ctx.has(("unit_opts", key)):
            message = f"has {key!r} in unit_opts, which the unit {unit!r} does not take"
            advice = ctx.unknown_name("unit_opts", key, accepted).help
            raise Fault(codes.UNKNOWN_OPTION, message, at=("unit_opts", key), help=advice)
    return cell


def state_of(ctx: Context, cell: Cell, units: Dim) -> State:
    if not cell.paired:
        return {None: units}
    return {None: units * 2} if ctx.raw(("unit_opts", "state_is_tuple")) is False else {"c": units, "h": units}
