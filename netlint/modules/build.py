"""Builds one scenario as RETURNN's PyTorch engine does: `get_model`, and then one step."""

from __future__ import annotations

from typing import Any

from netlint.job.job import FORWARD_TASKS
from netlint.job.model_call import ModelCall
from netlint.job.scenario import Scenario
from netlint.job.signatures import signature_of
from netlint.model import codes
from netlint.model.callables import ConfigError, ConfigFunction, ExternalCall
from netlint.model.findings import Finding, did_you_mean
from netlint.model.network import Network
from netlint.model.spans import locate
from netlint.model.values import TracedDict, Unknown, key_span, value_span
from netlint.modules import collect, findings
from netlint.modules.bridge import Bridge
from netlint.modules.inputs import ExternData, Inputs
from netlint.modules.members import TORCH_MODULE, is_module
from netlint.modules.session import Object
from netlint.modules.tensors import Tensor
from netlint.source.interpreter.flow import Site
from netlint.source.interpreter.objects import Frame, Function, type_name
from netlint.source.interpreter.unknowns import SCALARS
from netlint.source.syntax.parsing import Source

_RANDOM_KEYWORD = "fwd_compatible_random_kwarg"
"""RETURNN adds a keyword of a random name, so that every function must take `**kwargs`."""
_ONLY_COMPUTING = ("torch.", "torchaudio.", "math.", "numpy.", "builtins.", "time.", "typeguard.", "inspect.")


class _Stop(Exception):
    """RETURNN gets no further, or netlint cannot follow."""


def build_model(scenario: Scenario) -> Network:
    build = _Build(scenario)
    build.run()
    return build.network


class _Build:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.settings = scenario, scenario.settings
        self.call: ModelCall = scenario.network
        self.bridge: Bridge = scenario.config.evaluator.framework
        self.network = Network(separator=".")
        self.unfollowed: str | None = None
        """Why the step may do more than netlint saw."""

    def run(self) -> None:
        bridge, network = self.bridge, self.network
        bridge.resume()
        bridge.behavior_version = self.scenario.dialect.behavior_version
        data = self._inputs()
        try:
            model = self._model()
        except _Stop as stop:
            network.unchecked = str(stop)
        else:
            parts = collect.parts_of(model, bridge.trace)
            collect.add_parameters(network, parts)
            try:
                self._step(model, data)
            except _Stop as stop:
                self.unfollowed = str(stop)
            collect.add_layers(network, parts, bridge.trace, self.unfollowed)
            network.findings += findings.remarks(bridge.trace, bridge.primitives.frontend)
            if self.scenario.task == "train":
                network.findings += findings.unused_weight_decay(parts, bridge.trace)
        if network.unchecked or any(layer.shape.unchecked for layer in network.layers.values()):
            network.findings += findings.unread_modules(self.scenario.config.unread_imports)

    def _inputs(self) -> ExternData | Unknown:
        entries = self.scenario.inputs
        if isinstance(entries, Unknown):
            return Unknown(entries.cause, entries.span)
        inputs = Inputs(self.bridge.crossing, self.call)
        tensors = {key: inputs.tensor(key, entry) for key, entry in entries.items()}
        self.network.inputs = {f"data:{key}": collect.shape_of(tensor.raw) for key, tensor in tensors.items()}
        is_forward = self.scenario.task in FORWARD_TASKS
        flags = {
            key: x.options.get("available_for_inference") for key, x in entries.items() if isinstance(x.options, dict)
        }
        withheld = {key for key, flag in flags.items() if is_forward and flag is False}
        given: dict[str, Any] = {key: tensor for key, tensor in tensors.items() if key not in withheld}
        return ExternData({"seq_tag": Unknown("it holds the tags of the sequences"), **given}, withheld)

    def _model(self) -> Object:
        epoch = self.call.epoch or Unknown("it depends on the epoch")
        step = 0 if epoch == 1 else Unknown("it depends on the step")
        self.bridge.stage = "init"
        made = self._invoke("get_model", epoch=epoch, step=step, device=Unknown("it depends on the device"))
        model = self.bridge.meaning(made)
        if is_module(model):
            return model  # type: ignore[no-any-return]
        why = self.bridge.unread_base(model) if isinstance(model, Object) else model
        if isinstance(why, Unknown):
            raise _Stop(why.cause)
        if isinstance(made, (*SCALARS, dict, list, tuple)) or isinstance(model, Object):
            found = "None" if made is None else f"a {type_name(made)}"
            raise self._refuse("get_model", f"get_model returns {found}, not a torch.nn.Module or an rf.Module")
        raise _Stop("get_model returns an object that netlint does not know")

    def _step(self, model: Object, data: ExternData | Unknown) -> None:
        bridge, task = self.bridge, self.scenario.task
        name = "forward_step" if task in FORWARD_TASKS else "train_step"
        if task not in ("train", "eval", *FORWARD_TASKS) or not (self.call.has_data or self.settings.get(name)):
            raise _Stop(f"there is no {name} to follow")
        self.unfollowed, bridge.is_training = None, task == "train"
        if bridge.is_instance(model, TORCH_MODULE):
            self._enter(lambda: bridge.call(bridge.attribute(model, "train"), bridge.is_training))
        bridge.stage = name
        if self.call.is_for_fork:
            self._invoke(name, model=model._instance, data=_raw_data(data), run_ctx=bridge.named(_RUN_CONTEXT))
            return
        result = self._invoke(name, model=model._instance, extern_data=data)
        if isinstance(result, Unknown):
            self.unfollowed = self.unfollowed or result.cause
        elif task == "train" and self.call.has_data and not (bridge.losses or self.unfollowed):
            help = "call rf.get_run_ctx().mark_as_loss(...); RETURNN ignores what the function returns"
            self._refuse(name, "train_step marks no loss", help)

    def _invoke(self, name: str, **keywords: Any) -> Any:
        function, vm = self.settings.get(name), self.bridge.vm
        if isinstance(function, Unknown) or (function is None and self.settings.doubt):
            raise _Stop((function or self.settings.doubt).cause)  # type: ignore[union-attr]
        if not isinstance(function, ConfigFunction):
            close = did_you_mean(
                name, (key for key, value in self.settings.items() if isinstance(value, Function)), 0.8
            )
            help = f"is `{close}` meant to be it?" if close else None
            raise self._refuse(name, f"task {self.scenario.task} needs the function {name}, which is not defined", help)
        signature = signature_of(function)
        if self.call.is_for_fork and signature and not signature.takes_any:
            keywords = {key: value for key, value in keywords.items() if key in signature.names}
        elif signature and not signature.takes_any:
            raise self._refuse(name, f"{name} must take **kwargs", "RETURNN passes a keyword of a random name")
        elif signature and (lacking := [x for x in signature.required if x not in keywords]):
            if self.call.is_for_fork:
                raise _Stop(f"{name} needs `{lacking[0]}`")
            passed = ", ".join(keywords)
            raise self._refuse(name, f"{name} needs the argument `{lacking[0]}`, but RETURNN passes only {passed}")
        keywords |= {} if self.call.is_for_fork else {_RANDOM_KEYWORD: None}
        return self._enter(lambda: vm.call(function, [], TracedDict(keywords), Site()), name)

    def _enter(self, work: Any, name: str = "get_model") -> Any:
        vm = self.bridge.vm

        def inside() -> Any:
            vm.push(Frame("outside", {}, {}, Source.__new__(Source)))
            return work()

        try:
            return vm.enter(inside, self._note_unread_call)
        except ConfigError as error:
            error.span = error.span or value_span(self.settings, name)
            if _RANDOM_KEYWORD in error.message or (
                not error.calls
                and "keyword argument" in error.message
                and not isinstance(self.settings.get(name), Function)
            ):
                raise self._refuse(name, f"{name} must take **kwargs, and pass none on: {error.message}") from None
            self.network.findings.append(findings.failure(error, self.bridge.primitives.frontend, self.bridge.trace))
            raise _Stop(f"RETURNN stops before that: {error.kind}") from None

    def _note_unread_call(self, call: ExternalCall) -> Any:
        if not (call.path or "").startswith(_ONLY_COMPUTING):
            self.unfollowed = self.unfollowed or f"netlint does not follow {call.path or call.name or 'a call'}"
        return NotImplemented

    def _refuse(self, name: str, message: str, help: str | None = None) -> _Stop:
        place = locate(key_span(self.settings, name) or key_span(self.settings, "backend"))
        self.network.findings.append(Finding(codes.BAD_STEP_FUNCTION, "error", message, place, help=help))
        return _Stop(f"RETURNN stops before that: {message}")


_RUN_CONTEXT = "returnn.torch.context.run_ctx"


def _raw_data(data: ExternData | Unknown) -> Any:
    """MiniReturnn gives a dict of raw tensors, with the lengths under "KEY:size1"."""
    if isinstance(data, Unknown):
        return data
    raw: dict[str, Any] = {}
    for key, tensor in data.tensors.items():
        if isinstance(tensor, Unknown) or tensor.why:
            continue
        raw[key] = tensor.raw
        if tensor.raw.rank > 1:
            lengths = raw[f"{key}:size1"] = Tensor(tensor.raw.axes[:1], None)
            lengths.top = tensor.raw.shape[1]
    return ExternData(raw, set(), is_open=True)
