"""The network's inputs, from `extern_data`."""

from __future__ import annotations

from netlint.job.scenario import Input
from netlint.model import codes
from netlint.model.faults import Fault, Undecidable
from netlint.model.shapes import Origin
from netlint.model.tensor import TensorType
from netlint.model.values import Unknown
from netlint.propagate.graph.nodes import Propagation
from netlint.propagate.interface.claims import UNKNOWN_OUTPUT, Layer, Remark
from netlint.propagate.shared.declare import declared_type, read_declaration


def read_inputs(run: Propagation) -> dict[str, Layer] | None:
    """By key; None if not even the keys are known."""
    inputs = run.scenario.inputs
    if isinstance(inputs, Unknown):
        run.remarks.append(_not_checked("the inputs", Undecidable(inputs.cause, inputs.span)))
        return None
    available = {key: _is_available(entry) for key, entry in inputs.items()}
    if not any(available.values()):
        available = {key: key != run.scenario.default_target for key in inputs}
    return {
        key: Layer(f"data:{key}", _input_type(run, key, entry), "source", key, available=available[key])
        for key, entry in inputs.items()
    }


def _is_available(entry: Input) -> bool:
    return isinstance(entry.options, Unknown) or entry.options.get("available_for_inference", True) is not False


def _input_type(run: Propagation, key: str, entry: Input) -> TensorType:
    origin = run.input_origins[f"data:{key}"] = Origin(None, entry.what, entry.span)
    try:
        tensor = declared_type(key, read_declaration(entry.options, run.lifter), origin, is_input=True)
    except Fault as fault:
        run.remarks.append(
            Remark(codes.BAD_INPUT, "error", f"{entry.what} {fault.message}", entry.span, None, help=fault.help)
        )
        run.incomplete = True
    except Undecidable as gap:
        run.remarks.append(_not_checked(entry.what, gap))
    else:
        declared, feature = entry.options.get("dim"), tensor.feature_dim  # type: ignore[union-attr]
        if isinstance(declared, int) and feature and feature.size_or_unknown not in (declared, "?"):
            message = f"{entry.what} declares dim {declared}, but its shape makes it {tensor}"
            note = "RETURNN goes by the shape and ignores the dim."
            run.remarks.append(Remark(codes.CONTRADICTED_DECLARATION, "warning", message, entry.span, None, note=note))
        return tensor
    return UNKNOWN_OUTPUT


def _not_checked(what: str, gap: Undecidable) -> Remark:
    return Remark(codes.NOT_CHECKED, "note", f"{what} could not be read, because {gap.reason}", gap.span, None)
