"""RETURNN's layers, network and config."""

from __future__ import annotations

from typing import Any

from netlint.model.callables import ConfigFunction
from netlint.model.faults import Undecidable
from netlint.model.tensor import TensorType
from netlint.model.values import Unknown, doubt_of
from netlint.propagate.interface.claims import Layer
from netlint.propagate.tracing.base import StandIn, Trace, expect
from netlint.propagate.tracing.data import DataView
from netlint.propagate.tracing.raw import Raw, axis_of

_ADD_PARAMETERS = ("add_param", "params", "batch_norm", "saveable_param_replace", "extra_vars_to_save")
_ADD_LAYERS = ("add_layer", "construct_layer", "construct_from_dict", "construct_extra_net", "make_subnet")


def run_branch(trace: Trace, function: Any, *args: Any) -> Any:
    """Call a function that TensorFlow would call while it builds the graph."""
    if not isinstance(function, ConfigFunction):
        trace.partial = True
        return NotImplemented
    result = function.call(args, None, trace.externals)
    trace.partial |= isinstance(result, Unknown)
    return result


def either(first: Any, second: Any) -> Any:
    """The result of a `cond`, where its two branches agree."""
    if not (isinstance(first, Raw) and isinstance(second, Raw)):
        return NotImplemented
    sizes = [[dim.size_or_unknown for dim in branch.dims] for branch in (first, second)]
    return Raw(first.dims, first.dtype) if sizes[0] == sizes[1] and first.dtype == second.dtype else NotImplemented


class _Owner(StandIn):
    """Something through which code can give the network more parameters."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace

    def missed(self, name: str) -> None:
        self._trace.may_add_parameters |= name in _ADD_PARAMETERS or name in _ADD_LAYERS

    def escaped(self) -> None:
        self._trace.may_add_parameters = True


class ConfigView(StandIn):
    def __init__(self, trace: Trace) -> None:
        self._settings = trace.ctx.run.scenario.settings

    def attr_typed_dict(self) -> Any:
        return self._settings

    def call_typed_value(self, key: Any, default: Any = None) -> Any:
        return NotImplemented if doubt_of(self._settings) else self._settings.get(expect(key, str), NotImplemented)


class NetworkView(_Owner):
    class_names = ("TFNetwork",)

    def attr_train_flag(self) -> Any:
        return Raw((), "bool") if self._trace.ctx.flags.train else False

    def attr_search_flag(self) -> bool:
        return self._trace.ctx.flags.search

    def attr_eval_flag(self) -> bool:
        return self._trace.ctx.flags.eval

    def attr_global_train_step(self) -> Raw:
        return Raw((), "int64")

    def call_get_rec_step_index(self) -> Any:
        loop = self._trace.ctx.loop
        return Raw((), "int32") if loop and loop.stepwise else NotImplemented

    def call_get_config(self) -> ConfigView:
        return ConfigView(self._trace)

    def call_get_extern_data(self, key: Any, mark_data_key_as_used: Any = True) -> DataView:
        ctx = self._trace.ctx
        if ctx.node.scope.parent is not None or expect(key, str) not in ctx.node.scope.data_keys():
            raise Undecidable("its code reads data that netlint cannot place")
        return DataView(self._trace, ctx.data(key).output, filled=True, shared=True)

    def call_cond_on_train(self, fn_train: Any, fn_eval: Any) -> Any:
        if not self._trace.ctx.flags.train:
            return run_branch(self._trace, fn_eval)
        return either(run_branch(self._trace, fn_train), run_branch(self._trace, fn_eval))


class _SearchChoices(StandIn):
    """Its tensors are [batch, beam]."""

    def attr_beam_scores(self) -> Raw:
        return Raw([axis_of("?"), axis_of("?")], "float32")

    def attr_src_beams(self) -> Raw:
        return Raw([axis_of("?"), axis_of("?")], "int32")


class LayerView(_Owner):
    """A layer that has been read."""

    class_names = ("LayerBase",)

    def __init__(self, trace: Trace, layer: Layer, *, filled: bool) -> None:
        super().__init__(trace)
        self.layer = layer
        self._output = DataView(trace, layer.output, filled=filled, shared=True)

    def get_attr(self, name: str) -> Any:
        """A layer of the config's own class also has the numbers and strings that its `__init__` has set."""
        own = self.layer.facts.get("attributes", {})
        return own[name] if name in own else super().get_attr(name)

    def attr_output(self) -> DataView:
        return self._output

    def attr_network(self) -> Any:
        return NetworkView(self._trace) if self._trace.ctx.node.scope.parent is None else NotImplemented

    def attr_search_choices(self) -> Any:
        return _SearchChoices() if self._trace.ctx.flags.search else NotImplemented

    def set_attr(self, name: str, value: Any) -> None:
        self._trace.changes_layers |= name == "output"


class _Scope(StandIn):
    """A context manager that changes no variable's name."""


class OwnLayerView(LayerView):
    """The layer whose code runs."""

    def __init__(self, trace: Trace, output: TensorType, sources: list[LayerView], at: str = "eval") -> None:
        super().__init__(trace, Layer(trace.ctx.path, output), filled=False)
        self._sources, self._at = sources, at

    def attr_name(self) -> str:
        return self._trace.ctx.name

    def attr_network(self) -> NetworkView:
        return NetworkView(self._trace)

    def attr_sources(self) -> list[LayerView]:
        return list(self._sources)

    def call_var_creation_scope(self) -> _Scope:
        return _Scope()

    def call_add_param(self, param: Any) -> Any:
        ctx = self._trace.ctx
        if not expect(param, Raw).variable or not all(isinstance(dim.size_or_unknown, int) for dim in param.dims):
            self._trace.may_add_parameters = True
        elif param.variable not in self._trace.parameters:
            self._trace.parameters.add(param.variable)
            sizes = [ctx.sized(dim.size, "size in its code", self._at) for dim in param.dims]
            ctx.parameter(param.variable, *sizes, dtype=param.dtype)
        return param
