"""What RETURNN does when training moves from one network to the next."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from netlint.checkpoint.saved import format_shape, shapes_differ
from netlint.job.netdicts import STAGE_KEYS
from netlint.job.pretrain import COPY_MODES
from netlint.job.select import Stage
from netlint.job.settings import describe
from netlint.loading.wording import listing
from netlint.model import codes
from netlint.model.findings import Finding, Label, did_you_mean
from netlint.model.network import LayerResult, Network
from netlint.model.shapes import Parameter
from netlint.model.spans import locate
from netlint.model.values import TracedDict, Unknown, doubt_of, key_span, value_span


def check_stage_keys(stage: Stage, settings: TracedDict) -> Iterator[Finding]:
    """The keys of a net dict that are not layers."""
    network = stage.period.network
    if not isinstance(network, dict):
        return
    for key in network:
        if str(key).startswith("#") and key not in STAGE_KEYS and (close := _stage_key_like(key)):
            place = locate(key_span(network, key))
            yield Finding(
                codes.BAD_STAGE_KEY, "warning", f"RETURNN ignores {key!r}", place, help=f"did you mean {close!r}?"
            )
    overrides = network.get("#config")
    if not isinstance(overrides, dict) or settings.doubt or doubt_of(overrides) or doubt_of(network):
        return
    for key, value in overrides.items():
        if key not in settings and key != "learning_rate" and not getattr(value, "maybe_absent", False):
            close = did_you_mean(str(key), (name for name in settings if isinstance(name, str)))
            yield Finding(
                codes.BAD_STAGE_KEY,
                "error",
                f'"#config" replaces {key!r}, which the config does not set',
                locate(key_span(overrides, key) or value_span(network, "#config")),
                help=f"did you mean {close!r}?" if close else f"give `{key}` a value at the top level",
            )


@lru_cache(maxsize=64)
def _stage_key_like(key: str) -> str | None:
    return did_you_mean(key, STAGE_KEYS, cutoff=0.85)


def check_carry_over(before: Stage, old: Network, after: Stage, new: Network) -> list[Finding]:
    """RETURNN copies the parameters layer by layer, matching them by name."""
    net_dict, pretraining = after.period.network, after.period.pretraining
    if not isinstance(net_dict, dict) or after.scenario.settings.get("init_new_network_callback"):
        return []
    if old.unchecked or new.unchecked or any(f.severity == "error" for f in (*old.findings, *new.findings)):
        return []
    mode = net_dict.get("#copy_param_mode", pretraining.copy_mode if pretraining else None)
    if isinstance(mode, Unknown):
        return []
    if mode is not None and mode not in COPY_MODES and old.parameters.keys() & new.parameters.keys():
        close = did_you_mean(str(mode), COPY_MODES)
        help = f"did you mean {close!r}?" if close else f"use one of {', '.join(map(repr, COPY_MODES))}"
        place = locate(value_span(net_dict, "#copy_param_mode"))
        return [
            Finding(codes.BAD_STAGE_KEY, "error", f'there is no "#copy_param_mode" {describe(mode)}', place, help=help)
        ]
    return _Handover(old, new, after, mode).findings()


class _Handover:
    def __init__(self, old: Network, new: Network, after: Stage, mode: Any) -> None:
        self.old, self.new, self.mode = old, new, mode
        self.epoch = after.period.epochs.start
        self.pretraining = after.period.pretraining

    def findings(self) -> list[Finding]:
        errors: dict[str, Finding] = {}
        discarded: list[Parameter] = []
        for parameter in self.old.parameters.values():
            if parameter.auxiliary:
                continue
            successor = self.new.parameters.get(parameter.name)
            if successor and not shapes_differ(parameter.shape, successor.shape):
                continue
            holders = list(self._holders(parameter))
            if successor is None:
                strict = [layer for layer, _ in holders if self._certainly_lacks(layer, parameter)]
                if strict:
                    errors.setdefault(strict[0].shape.name, self._lost(strict[0], parameter))
            elif holders:
                modes = [mode for _, mode in holders]
                if "subset" in modes and len(parameter.axes or ()) != len(successor.axes or ()):
                    errors.setdefault(successor.layer, self._other_rank(parameter, successor))
                elif not any(modes):
                    discarded.append(parameter)
        return [*errors.values(), *([self._discarded(discarded)] if discarded else [])]

    def _holders(self, parameter: Parameter) -> Iterator[tuple[LayerResult, Any]]:
        """The new layers that are handed the parameter, each with its mode: its own layer and those around it."""
        name: str | None = parameter.layer
        while name is not None and name in self.old.layers:
            old, new = self.old.layers[name], self.new.layers.get(name)
            name = old.shape.parent
            if new is None or "built" not in (old.shape.state, new.shape.state) or old.shape.state != new.shape.state:
                continue
            if not parameter.name.startswith(old.scope) or not isinstance(new.options, dict) or doubt_of(new.options):
                continue
            mode = new.options.get("custom_param_importer") or self.mode
            if mode in (None, "ifpossible", "subset") and not self._starts_afresh(new):
                yield new, mode

    def _starts_afresh(self, layer: LayerResult) -> bool:
        if self.pretraining is None or self.pretraining.copies_output_layers or layer.shape.parent is not None:
            return False
        return _is_output(layer)

    def _certainly_lacks(self, layer: LayerResult, parameter: Parameter) -> bool:
        name = layer.shape.name
        family = [x for path, x in self.new.layers.items() if path == name or path.startswith(f"{name}/")]
        if not all(member.parameters_known for member in family if member.shape.state != "unreached"):
            return False
        old = self.old.layers[name]
        if old.scope == layer.scope and old.shape.layer_class == layer.shape.layer_class:
            return True
        # Names count from the layer's own scope, which has moved.
        last_part = parameter.name.rpartition("/")[2]
        return not any(x.startswith(layer.scope) and x.rpartition("/")[2] == last_part for x in self.new.parameters)

    def _lost(self, layer: LayerResult, parameter: Parameter) -> Finding:
        name, earlier = layer.shape.name, self.old.layers[parameter.layer]
        return Finding(
            codes.CANNOT_CARRY_OVER,
            "error",
            f"at epoch {self.epoch}, {name!r} is handed the trained {parameter.name}, which it no longer has",
            locate(layer.name_span),
            name,
            (Label(locate(earlier.name_span), f"has it up to epoch {self.epoch - 1}", parameter.layer),),
            note='RETURNN stops with "param ... unknown" when it copies the parameters into the new network.',
            help='keep the parameter, rename the layer, or give it "custom_param_importer": "reset" in this stage',
        )

    def _other_rank(self, old: Parameter, new: Parameter) -> Finding:
        was = format_shape(old.shape)
        return Finding(
            codes.CANNOT_CARRY_OVER,
            "error",
            f"at epoch {self.epoch}, {old.name} goes from {was} to {format_shape(new.shape)}, "
            'but "subset" cannot copy between ranks',
            locate(self.new.layers[new.layer].name_span),
            new.layer,
            (Label(locate(self.old.layers[old.layer].name_span), f"{was} up to epoch {self.epoch - 1}"),),
            note='RETURNN stops with "ndim must match" when it copies the parameters into the new network.',
            help='rename the layer, or use the copy mode "ifpossible" for this stage',
        )

    def _discarded(self, parameters: list[Parameter]) -> Finding:
        """Growing a network by layers changes what the next layer reads, so that is expected; a new width is not."""
        resized = [old for old in parameters if _own_size_changed(old, self.new.parameters[old.name])]
        first = (resized or parameters)[0]
        successor = self.new.parameters[first.name]
        others = [parameter.name for parameter in parameters if parameter is not first]
        where = '"copy_param_mode": "subset" in `pretrain`' if self.pretraining else '"#copy_param_mode": "subset"'
        return Finding(
            codes.TRAINED_VALUES_DISCARDED,
            "warning" if resized else "note",
            f"at epoch {self.epoch}, {first.name} goes from {format_shape(first.shape)} "
            f"to {format_shape(successor.shape)} and loses its trained values",
            locate(self.new.layers[successor.layer].name_span),
            successor.layer,
            note=f"So do {listing(others)}." if others else None,
            help=f'set {where} to keep the part that fits, or "ifpossible" if this is intended',
        )


def _is_output(layer: LayerResult) -> bool:
    return layer.shape.name == "output" or any(layer.options.get(key) for key in ("target", "loss", "is_output_layer"))


def _own_size_changed(old: Parameter, new: Parameter) -> bool:
    if old.axes is None or new.axes is None or len(old.axes) != len(new.axes):
        return True
    return any(a.size != b.size and not b.from_input for a, b in zip(old.axes, new.axes, strict=True))
