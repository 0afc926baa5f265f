"""`SomeLayer.get_out_data_from_opts(...)`, answered by that class's rule."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from netlint.model import table
from netlint.model.faults import Undecidable
from netlint.model.values import TracedDict
from netlint.propagate.graph.nodes import Node
from netlint.propagate.graph.scopes import InlineRegion, InlineScope
from netlint.propagate.interface.claims import Layer
from netlint.propagate.tracing.base import Trace, expect
from netlint.propagate.tracing.data import DataView
from netlint.propagate.tracing.layers import LayerView
from netlint.propagate.tracing.raw import sequence

_DERIVED = ("name", "network", "sources", "loss", "target", "size_target")
"""Arguments that RETURNN works out from a layer dict, and that do not go back into one."""


def infer(trace: Trace, python_class: str, arguments: Mapping[str, Any]) -> DataView:
    ctx, owner = trace.ctx, trace.ctx.node
    found = table.layer_class_called(python_class, ctx.dialect.release)
    if found is None or arguments.get("target") is not None or "out_type" in arguments:
        raise Undecidable(f"netlint cannot follow this use of {python_class}")
    given: dict[str, Layer] = {}

    def by_name(view: LayerView) -> str:
        given[f"given{len(given)}"] = view.layer
        return f"given{len(given) - 1}"

    options = TracedDict({"class": found.name})
    options["from"] = [by_name(expect(source, LayerView)) for source in sequence(arguments.get("sources", ()))]
    for key, value in arguments.items():
        if key in found.options and key not in _DERIVED and value is not trace.not_specified:
            options[key] = by_name(value) if isinstance(value, LayerView) else value
    name = arguments.get("name")
    holder = InlineScope(owner, InlineRegion(owner, None, ctx.loop, template=True), given)
    node = Node(holder, name if isinstance(name, str) else owner.name, owner.path, options, owner.name_span)
    ctx.run.resolve(node)
    if node.outcome is None or node.outcome.failure:
        raise Undecidable(f"netlint cannot follow this use of {python_class}")
    return DataView(trace, node.outcome.output)
