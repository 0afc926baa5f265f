"""Work out layers in the order of their dependencies, with a stack of our own, so that depth costs no recursion."""

from __future__ import annotations

from typing import cast

from netlint.model import table
from netlint.model.faults import OptionPath, certain
from netlint.model.values import doubt_of
from netlint.propagate.engine.layer import evaluate
from netlint.propagate.engine.layer_context import LayerContext
from netlint.propagate.graph.nodes import NetScope, Node, Propagation, Waiting
from netlint.propagate.graph.reading import Reader
from netlint.propagate.interface.rules import LayerRule


class Driver(Propagation):
    """A run that can work out layers."""

    def _rule_of_own_class(self, name: str) -> LayerRule | None:
        if not (cls := self.scenario.config.layer_classes.get(name)):
            return None
        from netlint.propagate.tracing import own_class  # Few configs define one.

        if table.layer_class(name, self.dialect.release) or not own_class.can_follow(cls):
            return None
        return LayerRule((name,), lambda ctx: own_class.follow(cls, cast(Reader, ctx)), "on demand", None, None)

    def resolve(self, node: Node) -> None:
        stack, floor = self.stack, len(self.stack)
        if node.active:
            return
        stack.append(node)
        try:
            while len(stack) > floor:
                top = stack[-1]
                if not top.done:
                    first_visit, top.active = not (top.active or top.outcome), True
                    if first_visit and (sources := self._awaited_sources(top)):
                        stack.extend(reversed(sources))
                        continue
                    try:
                        outcome = evaluate(top)
                    except Waiting as waiting:
                        stack.extend(reversed(waiting.nodes))
                        continue
                    previous, top.outcome = top.outcome, outcome
                    self._finish(top)
                    top.scope.region.finished(top, previous)
                stack.pop()
        finally:
            for abandoned in stack[floor:]:
                abandoned.active = False
            del stack[floor:]

    def _awaited_sources(self, node: Node) -> list[Node]:
        """What its rule would wait for at once. Seeing that here saves starting a third of all rules in vain."""
        node.neighbours = node.scope.neighbours(node.options)
        awaited: dict[Node, OptionPath] = {}
        for index, source in enumerate(node.neighbours or ()):
            if not source.done:
                if source.active:
                    return []
                awaited[source] = "from" if type(node.options["from"]) is str else ("from", index)
        if not awaited or (rule := self.rule_for(node)) is None or rule.sources == "on demand":
            return []
        node.awaits.update(awaited)
        return list(awaited)

    def _finish(self, node: Node) -> None:
        node.active, node.done = False, True
        if not node.order:
            self.finished += 1
            node.order, node.reached = self.finished, self.reaching
        if self.reaching and isinstance(key := node.option("register_as_extern_data"), str) and key:
            node.scope.registered[key] = node

    def open_subnetwork(self, node: Node, *, strict: bool = False) -> NetScope | None:
        if node.inner is not None:
            return node.inner
        rule = self.rule_for(node)
        if rule is None or rule.nested is None or doubt_of(node.options):
            return None
        ctx = LayerContext(node)
        try:
            nested = rule.nested(ctx)
            aliases = dict(nested.inputs)
            layers = certain(ctx.raw(nested.option))
            if not isinstance(layers, dict):
                raise ctx.bad_value(nested.option, "a net dict")
        except Exception:
            if strict:
                raise
            return None
        scope = node.scope
        node.inner = NetScope(layers, scope.region, scope.flags, scope, f"{node.path}/", ctx.outcome.prefix)
        node.inner.aliases = aliases
        scope.region.opened(node.inner, node)
        return node.inner
