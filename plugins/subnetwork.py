"""A net dict as a layer."""

from __future__ import annotations

from typing import Any

from netlint.plugin import Context, Nested, TensorType, layer_rule


def _network(ctx: Context) -> Nested:
    names = ctx.option("from", "data")
    names = list(names) if isinstance(names, (list, tuple)) else [names]
    if not all(isinstance(name, str) for name in names):
        raise ctx.bad_value("from", "names of layers")
    dropout = ctx.raw("dropout", 0)

    def joined(sources: list[str]) -> Any:
        if len(sources) == 1 and not dropout:
            return f"base:{sources[0]}"
        return {"class": "copy", "from": [f"base:{name}" for name in sources], "dropout": dropout}

    if ctx.option("concat_sources", True):
        return Nested("subnetwork", {"data": joined(names)})
    inputs = {}
    for index, name in reversed(list(enumerate(names))):
        inputs.update(dict.fromkeys((name, str(index), *["data"] * (index == 0)), joined([name])))
    return Nested("subnetwork", inputs)


@layer_rule("subnetwork", sources="on demand", nested=_network)
def subnetwork(ctx: Context) -> TensorType:
    output = ctx.nested("output")
    ctx.name_tensor(output.tensor_name)
    ctx.publish(**{name: fact for name, fact in output.facts.items() if name != "initial_fault"})
    return output.output
