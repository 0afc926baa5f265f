"""What becomes of the calls that a layer's code makes into TensorFlow and RETURNN."""

from __future__ import annotations

from typing import Any

from netlint.model import codes
from netlint.model.callables import ExternalCall
from netlint.model.declared import DeclaredDim, DeclaredTensor
from netlint.model.faults import Fault
from netlint.model.values import Unknown
from netlint.propagate.tracing.base import StandIn, Trace, attempt, expect
from netlint.propagate.tracing.data import DataView, ask_about_dim, described_by
from netlint.propagate.tracing.functions import shape_dims, tensorflow_models, utility_models
from netlint.propagate.tracing.layers import either, run_branch
from netlint.propagate.tracing.other_class import infer
from netlint.propagate.tracing.raw import Raw, Shapeless, as_raw, dtype_name, sequence

_TENSORFLOW_MODULES = ("tensorflow", "tensorflow.math", "tensorflow.nn", "tensorflow.random")
_CHANNELS_FIRST = ("NCW", "NCHW", "NCDHW")
_PYTHON_OPS = ("py_func", "py_function", "numpy_function")
_NAME_KEEPING_SCOPES = ("name_scope", "device", "control_dependencies")


def handle(trace: Trace, call: ExternalCall) -> Any:
    module, _, name = (call.path or "").rpartition(".")
    model = None
    if module in _TENSORFLOW_MODULES:
        model = tensorflow_models().get(name)
        if name == "get_variable":
            return attempt(_variable, call, *call.args, **call.kwargs)
        if name in ("cond", "while_loop"):
            result = attempt(_cond if name == "cond" else _while, trace, *call.args, **call.kwargs)
            trace.partial |= result is NotImplemented
            return result
    elif module == "returnn.tf.util.basic":
        model = utility_models().get(name)
    elif module == "returnn.Dim":
        return attempt(ask_about_dim, trace, call)
    elif module.startswith("returnn.") and name == "get_common_data":
        return attempt(_common_data, trace, *call.args, **call.kwargs)
    elif module.startswith("returnn.") and name == "get_out_data_from_opts" and not call.args:
        return attempt(infer, trace, module.rpartition(".")[2], call.kwargs)
    if model:
        result = attempt(model, *call.args, **call.kwargs)
        return _shapeless(name, call) if result is NotImplemented else result
    if module.startswith("tensorflow") and ("conv" in name.lower() or "pool" in name.lower()):
        _check_layout(trace, call)
    if name not in _PYTHON_OPS and _holds_code([*call.args, *call.kwargs.values()]):
        trace.partial = trace.may_add_parameters = True
    trace.partial |= not module.startswith(("tensorflow", "returnn", "numpy"))
    return NotImplemented


def _shapeless(name: str, call: ExternalCall) -> Shapeless:
    """The result of a modelled function whose arguments are not known."""
    operands = [*call.args, *call.kwargs.values()]
    dtype = dtype_name(operands[1]) if name == "cast" and len(operands) == 2 else None
    return Shapeless(dtype, operands[:1], f"netlint cannot follow this call of {name}")


def _holds_code(value: Any, depth: int = 4) -> bool:
    """Whether a callee could run some of the config's code through this value, as through a function or generator."""
    if isinstance(value, (list, tuple, dict, Unknown)):
        inner = value.values() if isinstance(value, dict) else getattr(value, "targets", ())
        items = value if isinstance(value, (list, tuple)) else inner
        return not depth or any(_holds_code(item, depth - 1) for item in items)
    return not isinstance(
        value, (int, float, str, bytes, slice, range, type(None), StandIn, DeclaredDim, DeclaredTensor)
    )


def _cond(trace: Trace, pred: Any, true_fn: Any, false_fn: Any, name: Any = None) -> Any:
    return either(run_branch(trace, true_fn), run_branch(trace, false_fn))


def _while(trace: Trace, cond: Any, body: Any, loop_vars: Any) -> Any:
    """TensorFlow insists that the body keeps the loop variables' types, so the body need not be read."""
    trace.partial = True
    results = [Raw(value.dims, value.dtype) for value in map(as_raw, sequence(loop_vars))]
    if len(results) < 2 or any(isinstance(value, (list, tuple)) for value in loop_vars):
        return NotImplemented
    return tuple(results) if isinstance(loop_vars, tuple) else results


def _variable(
    call: ExternalCall, /, name: Any, shape: Any, dtype: Any = "float32", *_more: Any, **_options: Any
) -> Raw:
    variable = Raw(shape_dims([shape] if isinstance(shape, int) else shape), dtype_name(dtype))
    plain = call.certain and all(scope.name in _NAME_KEEPING_SCOPES for scope in call.within)
    variable.variable = name if plain and isinstance(name, str) else ""
    return variable


def _common_data(
    trace: Trace,
    sources: Any,
    ignore_feature_dim: Any = False,
    allow_broadcast_all_sources: Any = None,
    name: Any = None,
) -> Any:
    tensors = [described_by(trace, source) for source in sequence(sources)]
    features, allow = expect(ignore_feature_dim, bool), expect(allow_broadcast_all_sources, bool, None)
    return DataView(trace, trace.ctx.common(tensors, any_features=features, allow_broadcast=allow)) if tensors else None


def _check_layout(trace: Trace, call: ExternalCall) -> None:
    layout = next(
        (arg for arg in (*call.args, *call.kwargs.values()) if isinstance(arg, str) and arg in _CHANNELS_FIRST), None
    )
    placed = any(scope.name == "device" and "cpu" not in str(scope.args).lower() for scope in call.within)
    if layout and call.certain and not placed and trace.ctx.device == "cpu":
        fault = Fault(
            codes.CHANNELS_FIRST_ON_CPU,
            f"calls {call.name} with the layout {layout}, but the device is a CPU",
            at="eval",
            help="put the channels last, or use a conv or pool layer, which picks the layout",
            note="TensorFlow builds this, but on a CPU it runs only with oneDNN switched on.",
        )
        trace.ctx.report(fault, "warning")
