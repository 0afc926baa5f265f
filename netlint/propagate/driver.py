"""Work out layers in the order of their dependencies, with a stack of our own, so that depth costs no recursion."""

from __future__ import annotations

from netlint.model.faults import Fault, Undecidable
from netlint.model.values import doubt_of
from netlint.propagate.graph import Node, Run, Waiting
from netlint.propagate.layer import evaluate, find_rule, new_context
from netlint.propagate.scope import Scope


class Driver(Run):
    """A run that can work out layers."""

    def resolve(self, node: Node) -> None:
        stack, floor = self.stack, len(self.stack)
        if node.active:
            return
        stack.append(node)
        try:
            while len(stack) > floor:
                top = stack[-1]
                if not top.done:
                    top.active = True
                    try:
                        outcome = evaluate(top)
                    except Waiting as waiting:
                        stack.extend(reversed(waiting.nodes))
                        continue
                    previous, top.outcome = top.outcome, outcome
                    self._finish(top)
                    top.scope.frame.finished(top, previous)
                stack.pop()
        finally:
            for abandoned in stack[floor:]:
                abandoned.active = False
            del stack[floor:]

    def _finish(self, node: Node) -> None:
        node.active, node.done = False, True
        if not node.order:
            self.finished += 1
            node.order, node.reached = self.finished, self.reaching
        key = node.option("register_as_extern_data")
        if isinstance(key, str) and key and self.reaching:
            node.scope.registered[key] = node

    def open_subnetwork(self, node: Node, *, strict: bool = False) -> Scope | None:
        if node.inner is not None:
            return node.inner
        rule = find_rule(node)
        if rule is None or rule.nested is None or doubt_of(node.options):
            return None
        ctx = new_context(node, rule)
        try:
            nested = rule.nested(ctx)
            layers = ctx.raw(nested.option)
            if doubt := doubt_of(layers):
                raise Undecidable(doubt.cause, doubt.span)
            if not isinstance(layers, dict):
                raise ctx.bad_value(nested.option, "a net dict")
        except (Fault, Undecidable):
            if strict:
                raise
            return None
        scope = node.scope
        node.inner = Scope(layers, scope.frame, scope.flags, scope, f"{node.path}/", ctx._outcome.prefix)
        node.inner.aliases = nested.inputs
        scope.frame.opened(node.inner, node)
        return node.inner
