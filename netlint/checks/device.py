"""Convolutions in the config's `dataset_pipeline` that leave their device to TensorFlow."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from netlint.job.scenario import Scenario
from netlint.model import codes
from netlint.model.callables import ConfigError, ConfigFunction, ExternalCall
from netlint.model.findings import Finding, Label
from netlint.model.values import Unknown

_MAPPING_METHODS = ("map", "flat_map", "interleave", "map_and_batch")
_CONVOLUTIONS = ("conv1d", "conv2d", "conv3d", "convolution", "depthwise_conv2d", "separable_conv2d", "atrous_conv2d")
_MOST_COMPONENTS = 4  # A dataset of tuples gives its map function one argument for each component.
_MOST_NESTED_MAPS = 8


def check_dataset_pipeline(scenario: Scenario) -> list[Finding]:
    pipeline = scenario.settings.get("dataset_pipeline")
    if not isinstance(pipeline, ConfigFunction):
        return []
    watcher = _Watcher()
    with suppress(ConfigError):
        pipeline.call([Unknown("RETURNN makes the input context")], externals=watcher.see)
    return list(watcher.findings.values())


class _Watcher:
    """Follows the pipeline into the functions that it maps over a dataset."""

    def __init__(self) -> None:
        self.findings: dict[object, Finding] = {}
        self._maps: list[ExternalCall] = []

    def see(self, call: ExternalCall) -> Any:
        package, _, name = (call.path or "").rpartition(".")
        if call.name in _MAPPING_METHODS and len(self._maps) < _MOST_NESTED_MAPS:
            function = call.args[0] if call.args else call.kwargs.get("map_func")
            if isinstance(function, ConfigFunction):
                self._follow(call, function)
        elif self._maps and package == "tensorflow.nn" and name in _CONVOLUTIONS and not self._is_placed(call):
            finding = _finding(call, name, self._maps[-1])
            self.findings.setdefault(finding.location, finding)
        return NotImplemented

    def _is_placed(self, call: ExternalCall) -> bool:
        return any(block.name == "device" for outer in (*self._maps, call) for block in outer.within)

    def _follow(self, call: ExternalCall, function: ConfigFunction) -> None:
        self._maps.append(call)
        for count in range(1, _MOST_COMPONENTS + 1):
            with suppress(ConfigError):
                function.call([Unknown("it is an element of a dataset")] * count, externals=self.see)
                break
        self._maps.pop()


def _finding(call: ExternalCall, name: str, mapping: ExternalCall) -> Finding:
    return Finding(
        codes.CONV_IN_DATASET_MAP,
        "note",
        f"dataset_pipeline maps tf.nn.{name} over a dataset without naming a device",
        call.span.locate() if call.span else None,
        labels=(Label(mapping.span.locate(), "mapped here"),) if mapping.span else (),
        note="With a GPU present, TensorFlow has been seen to rewrite such a conv to NCHW and then fail on the CPU.",
        help='put it inside `with tf.device("/cpu:0"):`',
    )
