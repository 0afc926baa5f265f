"""Pretraining's two built-in ways to grow a network, "from_output" and "from_input".

Both walk "from" as if it were a list. A plain string is therefore taken letter by letter, here as in RETURNN.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, pairwise
from typing import Any

from netlint.job.faults import SettingError
from netlint.job.netdicts import deep_copy
from netlint.job.settings import describe, known
from netlint.model import codes
from netlint.model.values import TracedDict, TracedList, key_span, shallow_copy, span_of, value_span


class Growth:
    """Derives smaller networks from `final`. Each list of steps ends with `final` itself."""

    def __init__(self, final: TracedDict, output_layers: Sequence[str], input_layers: Sequence[str]) -> None:
        self.final = final
        self.output_layers = output_layers
        self.input_layers = input_layers

    def from_output(self) -> list[TracedDict]:
        """Going backwards, each step drops the layers that feed the outputs."""
        steps = [self.final]
        while smaller := self._without_top(steps[-1]):
            steps.append(smaller)
        return self._worth_training(steps[::-1])

    def from_input(self) -> list[TracedDict]:
        """Step n has the layers up to n away from the input, and all outputs."""
        steps = []
        for depth in count(1):
            step = self._up_to(depth)
            if step is None:
                break
            steps.append(step)
        return self._worth_training([*steps, self.final])

    def _without_top(self, larger: TracedDict) -> TracedDict | None:
        net = shallow_copy(larger)
        while True:
            feeding = [(name, source) for name in self.output_layers for source in self._output_sources(net, name)]
            sources: set[str] = set()
            dropped = []
            for output, source in feeding:
                if source in self.input_layers:
                    sources.add(source)
                    continue
                if source not in net:
                    raise self._missing_source(net, output, source)
                sources.update(self._sources(net, source))
                dropped.append(source)
                del net[source]
            if sources == {source for _, source in feeding}:
                return None
            for name in self.output_layers:
                self._set_sources(net, name, sorted(sources))
            if sources.isdisjoint(self.input_layers) and any(self._trainable(self.final, name) for name in dropped):
                return net

    def _output_sources(self, net: TracedDict, name: str) -> Sequence[str]:
        if name not in net:
            raise _refusal(f"it starts from the layer {name!r}, which the network lacks", span_of(net))
        if "from" not in self._layer(net, name):
            raise _refusal(f'it needs a "from" in {name!r}', key_span(net, name))
        return self._sources(net, name)

    def _missing_source(self, net: TracedDict, output: str, source: str) -> SettingError:
        span = value_span(net.get(output), "from")
        for name in (output, *self.final):
            layer = self.final.get(name)
            written = layer.get("from") if isinstance(layer, dict) else None
            if isinstance(written, str) and len(source) == 1 and source in written:
                reason = f'it reads the "from" of {name!r} letter by letter, as that is not a list'
                return _refusal(reason, value_span(layer, "from"), f'write "from": ["{written}"]')
        if source in self.final:
            return _refusal(f"it has already removed {source!r} when it reaches it again from {output!r}", span)
        return _refusal(f"from {output!r} it reaches {source!r}, which is neither a layer nor in input_layers", span)

    def _up_to(self, depth: int) -> TracedDict | None:
        chosen: set[str] = set()
        missing: set[str] = set()

        def choose(name: str) -> None:
            chosen.add(name)
            missing.discard(name)
            missing.update(set(self._sources(self.final, name)) - chosen - {"data"})

        frontier = ["data"]
        while fixed := [n for n in self._readers(frontier) if n not in chosen and not self._trainable(self.final, n)]:
            frontier += fixed
            for name in fixed:
                choose(name)
        for _ in range(depth):
            frontier = [name for name in self._readers(frontier) if name not in chosen]
            if not frontier:
                return None
            for name in frontier:
                choose(name)
        for name in sorted(self.final):
            if name not in chosen and self._is_output(self.final, name):
                choose(name)
        if not missing:
            return None
        net = shallow_copy(self.final)
        for name in self.final.keys() - chosen:
            del net[name]
        for name in chosen:
            nearest = self._nearest_present(chosen, name)
            if nearest != net[name].get("from", ["data"]):
                self._set_sources(net, name, [source for source in nearest if source != "data"])
        return net

    def _readers(self, sources: list[str]) -> list[str]:
        return [name for name in sorted(self.final) if any(s in self._sources(self.final, name) for s in sources)]

    def _nearest_present(self, present: set[str], start: str) -> list[str]:
        found: dict[str, None] = {}
        visited = {start}
        pending = [(start, source) for source in reversed(self._sources(self.final, start))]
        while pending:
            reader, name = pending.pop()
            if name in present or name == "data":
                found[name] = None
            elif name not in self.final:
                raise self._missing_source(self.final, reader, name)
            elif name not in visited:
                visited.add(name)
                pending += [(name, source) for source in reversed(self._sources(self.final, name))]
        return list(found)

    def _worth_training(self, steps: list[TracedDict]) -> list[TracedDict]:
        """A step that adds nothing trainable but outputs is left out."""
        return [
            deep_copy(step)
            for before, step in pairwise([TracedDict(), *steps[:-1]])
            if any(n not in before and not self._is_output(step, n) and self._trainable(step, n) for n in sorted(step))
        ] + steps[-1:]

    def _is_output(self, net: TracedDict, name: str) -> bool:
        if name in self.output_layers:
            return True
        layer = self._layer(net, name)
        if "class" not in layer:
            raise _refusal(f'it takes {name!r} for a layer, but that has no "class"', key_span(net, name))
        return known(layer["class"]) == "softmax" or "target" in layer

    def _trainable(self, net: TracedDict, name: str) -> bool:
        return bool(known(self._layer(net, name).get("trainable", True)))

    def _sources(self, net: TracedDict, name: str) -> Sequence[str]:
        layer = self._layer(net, name)
        sources = known(layer.get("from", ["data"]))
        if not isinstance(sources, (str, list, tuple)) or not all(isinstance(known(s), str) for s in sources):
            raise _refusal(f'it needs a list of names as the "from" of {name!r}', value_span(layer, "from"))
        return sources

    def _set_sources(self, net: TracedDict, name: str, sources: list[str]) -> None:
        layer = net[name] = shallow_copy(self._layer(net, name))
        layer["from"] = TracedList(sources)

    def _layer(self, net: TracedDict, name: str) -> dict[str, Any]:
        if name not in net:
            raise _refusal(f"it removes {name!r}, which is one of its output_layers", key_span(self.final, name))
        layer = known(net[name])
        if not isinstance(layer, dict):
            raise _refusal(f"it takes {name!r} for a layer, but that is {describe(layer)}", value_span(net, name))
        return layer


def _refusal(reason: str, span: Any, help: str | None = None) -> SettingError:
    help = help or 'give `pretrain` a function as its "construction_algo"'
    return SettingError(
        f"pretraining cannot derive its stages: {reason}", span, help=help, code=codes.PRETRAINING_FAILS
    )
