"""The conversions that RETURNN tries for a variable whose own name is not in the checkpoint."""

from __future__ import annotations

import re
from collections.abc import Mapping, Set
from typing import NamedTuple

from netlint.checkpoint.saved import SavedVariable

_CUDNN_CELL = "cudnn/params_canonical/rnn/multi_rnn_cell/cell_0/cudnn_compatible_lstm_cell"
_FORMER_ENDINGS = {
    "/lstm_cell/bias": ("/lstm_cell/biases", "/rnn/lstm_cell/bias"),
    "/lstm_cell/kernel": ("/lstm_cell/weights", "/rnn/lstm_cell/kernel"),
    "/rnn/lstm_cell/bias": ("/lstm_cell/bias",),
    "/rnn/lstm_cell/weights": ("/lstm_cell/kernel",),
    "/lstm_fused_cell/bias": (f"/{_CUDNN_CELL}/bias",),
    "/lstm_fused_cell/kernel": (f"/{_CUDNN_CELL}/kernel",),
}


class Conversion(NamedTuple):
    """A value made from saved variables of other names."""

    what: str
    """Completes "RETURNN converts ..."."""
    sources: tuple[str, ...]
    result: SavedVariable
    since: str | None = None
    """The change of dialect that brought it."""


def find_conversions(missing: Set[str], spare: Mapping[str, SavedVariable]) -> dict[str, Conversion]:
    """The conversion for each `missing` name that has one. Only saved variables that nothing else loads are `spare`."""
    statistics: dict[str, list[str]] = {}
    for name in spare:
        layer, separator, _ = name.rpartition("/batch_norm/")
        if separator:
            statistics.setdefault(layer, []).append(name)
    found = {}
    for name in missing:
        conversion = (
            _from_cudnn(name, spare)
            or _from_former_name(name, spare)
            or _cell_from_native(name, spare)
            or _native_from_cell(name, missing, spare)
            or _batch_norm(name, statistics, spare)
        )
        if conversion:
            found[name] = conversion
    return found


def _from_cudnn(name: str, spare: Mapping[str, SavedVariable]) -> Conversion | None:
    match = re.fullmatch(r"(.*)/lstm_block_wrapper/(kernel|bias)", name)
    if match and (source := f"{match[1]}/cudnn/CudnnRNNParamsToCanonical:0") in spare:
        return Conversion("cuDNN LSTM weights", (source,), SavedVariable(None, spare[source].dtype))
    return None


def _from_former_name(name: str, spare: Mapping[str, SavedVariable]) -> Conversion | None:
    sources = [
        name.removesuffix(ending) + former
        for ending, formers in _FORMER_ENDINGS.items()
        if name.endswith(ending)
        for former in formers
    ]
    source = max((x for x in sources if x in spare), default=None)
    if source is None:
        return None
    since = "loading_moves_rnn_scope" if "/rnn/lstm_cell/" in source and "/rnn/lstm_cell/" not in name else None
    return Conversion("LSTM weights saved under older names", (source,), spare[source], since)


def _cell_from_native(name: str, spare: Mapping[str, SavedVariable]) -> Conversion | None:
    match = re.fullmatch(r"(.*?)(/rnn)?/(?:basic_)?lstm_cell/(kernel|bias)", name)
    if not match:
        return None
    for scope in (match[1], match[1] + (match[2] or "")):
        sources = tuple(f"{scope}/{leaf}" for leaf in (["b"] if match[3] == "bias" else ["W", "W_re"]))
        if not all(source in spare for source in sources):
            continue
        result = spare[sources[0]]
        if match[3] == "kernel":
            (inputs, gates), (units, _) = _matrix(result), _matrix(spare[sources[1]])
            result = SavedVariable((None if inputs is None or units is None else inputs + units, gates), result.dtype)
        return Conversion("native LSTM weights to those of an LSTM cell", sources, result)
    return None


def _native_from_cell(name: str, missing: Set[str], spare: Mapping[str, SavedVariable]) -> Conversion | None:
    scope, _, leaf = name.rpartition("/")
    leaves = ("W", "W_re", "b")
    if not scope.endswith("/rec") or leaf not in leaves or any(f"{scope}/{x}" not in missing for x in leaves):
        return None
    for cell in (f"{scope}/rnn/lstm_cell", f"{scope}/lstm_cell"):
        kernel, bias = f"{cell}/kernel", f"{cell}/bias"
        if kernel in spare and bias in spare:
            rows, gates = _matrix(spare[kernel])
            units = None if gates is None else gates // 4
            inputs = None if rows is None or units is None else max(rows - units, 0)
            shape = {"W": (inputs, gates), "W_re": (units, gates), "b": (gates,)}[leaf]
            return Conversion(
                "the weights of an LSTM cell to native ones",
                (bias if leaf == "b" else kernel,),
                SavedVariable(shape, spare[kernel].dtype),
            )
    return None


def _batch_norm(
    name: str, statistics: Mapping[str, list[str]], spare: Mapping[str, SavedVariable]
) -> Conversion | None:
    match = re.fullmatch(r"(.*)/batch_norm/(v2_)?(beta|gamma|mean|variance)", name)
    if not match:
        return None
    layer, flat, statistic = match.groups()
    endings = (f"_{statistic}", f"/batch_norm/{statistic}")
    sources = [x for x in statistics.get(layer, ()) if x.endswith(endings)]
    if len(sources) != 1:
        return None
    result = spare[sources[0]]
    if flat:
        result = SavedVariable((result.size,), result.dtype)
    return Conversion(
        f"batch norm parameters to version {2 if flat else 1}", (sources[0],), result, "loading_converts_batch_norm"
    )


def _matrix(variable: SavedVariable) -> tuple[int | None, int | None]:
    shape = variable.shape
    return (shape[0], shape[1]) if shape is not None and len(shape) == 2 else (None, None)
