"""Stages mostly share their `eval` layers. Code in which one stage found nothing to say is not followed in the next."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from netlint.job.netdicts import TRAINING_ONLY
from netlint.job.select import stage_overrides
from netlint.model.callables import ConfigFunction
from netlint.model.tensor import TensorType
from netlint.propagate.graph.nodes import LayerOutcome
from netlint.propagate.graph.reading import Reader
from netlint.propagate.interface.lifting import PLAIN


def circumstances(ctx: Reader, code: Any, names: Mapping[str, Any], output: TensorType) -> Hashable | None:
    """All that the code can see, or None if that cannot be told."""
    scenario, sources = ctx.run.scenario, ctx.sources()
    tensors = [output, *(source.output for source in sources)]
    if not TRAINING_ONLY.issuperset(stage_overrides(scenario.network)) or not all(x.known for x in tensors):
        return None
    if not isinstance(code, (str, ConfigFunction)):
        return None
    if not PLAIN.issuperset(map(type, names.values())) or any("attributes" in source.facts for source in sources):
        return None
    place = id(scenario.config), scenario.task, ctx.dialect, ctx.flags, ctx.path, ctx.loop and ctx.loop.stepwise
    dims = [dim for tensor in tensors for dim in tensor.dims]
    axes = [(dims.index(dim), dim.kind, dim.root.placeholder) for dim in dims]
    unmeasured = [dim.varies_over is None for dim in {id(dim.root): dim for dim in dims if dim.is_dynamic}.values()]
    types = [(x.shape(), x.time_mark, x.feature_mark, x.bare) for x in tensors]
    return code, repr(names), place, *types, *axes, *unmeasured


def traces_in(outcome: LayerOutcome) -> Hashable:
    """Changes if following code says anything about the layer, or makes it read another."""
    return len(outcome.remarks), len(outcome.requests), len(outcome.source_names), outcome.parameters_known
