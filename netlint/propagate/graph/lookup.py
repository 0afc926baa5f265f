"""Follow a name such as "base:prev:block/att" from the layer that uses it to the output that it means."""

from __future__ import annotations

from typing import NamedTuple

from netlint.model import codes
from netlint.model.faults import Fault, OptionPath, Undecidable
from netlint.model.findings import did_you_mean
from netlint.model.values import doubt_of
from netlint.propagate import limits
from netlint.propagate.graph.nodes import LayerOutcome, NetScope, Node, ReadKind, Region, Waiting
from netlint.propagate.graph.scopes import InlineScope
from netlint.propagate.interface.claims import UNKNOWN_OUTPUT, Layer


class LookupFault(Fault):
    """A name that leads nowhere."""

    missing: tuple[str, NetScope] | None = None
    """The part of the name that this scope lacks."""
    correction: tuple[str, str] | None = None
    """The wrong part of the name, and what was probably meant."""


class NotFound(LookupFault):
    """No layer has this name."""


class Cycle(Exception):
    """The layer being worked out reads one that is waiting for it."""

    def __init__(self, node: Node) -> None:
        self.node = node


class Address(NamedTuple):
    """What a name stands for. `scope` is where it was found."""

    target: Node | Layer
    scope: NetScope
    sub_output: str = ""
    previous: bool = False


def locate(reader: Node, written: str) -> Address:
    """Resolve a name without working out any layer."""
    scope, name, previous = reader.scope, written, False
    while True:
        if isinstance(scope, InlineScope):
            if name in scope.given:
                return Address(scope.given[name], scope, "", previous)
            scope = scope.outer
        elif name.startswith("base:"):
            if scope.parent is None:
                raise _not_found(written, name, scope)
            scope, name = scope.parent, name[5:]
        elif name.startswith("prev:") and not previous and name not in scope.layers:
            name, previous = name[5:], True
        else:
            head, _, rest = name.partition("/")
            node = scope.node(name) if rest and name in scope.nodes else None
            node, rest = (node, "") if node else (scope.node(head), rest)
            if node is None and (head == "data" or head.startswith("data:")):
                key = head[5:] or scope.default_input()
                alias = scope.aliases.get(key)
                if isinstance(alias, str):
                    name = alias + name[len(head) :]
                    continue
                if alias is None:
                    return Address(find_data(reader, scope, key), scope, rest, previous)
                node = scope.nodes.get(f"data:{key}") or scope.add(f"data:{key}", alias)
            if node is None and head == ":i":
                node = scope.add(head, {"class": head})
            if node is None:
                raise _not_found(written, head, scope)
            inner = node.scope.region.run.open_subnetwork(node) if rest else None
            if inner is None:
                return Address(node, node.scope, rest, previous)
            scope, name = inner, rest


def find_data(reader: Node, scope: NetScope, key: str, code: str = codes.UNKNOWN_SOURCE) -> Layer | Node:
    found = scope.data(key, reader)
    if found is not None:
        return found
    if scope.region.run.may_register_data:
        raise Undecidable(f"a layer that could not be read may register the data {key!r}")
    keys = list(dict.fromkeys(scope.data_keys()))
    guess = did_you_mean(key, keys)
    advice = f"did you mean {guess!r}?" if guess else f"the keys are {', '.join(map(repr, keys))}" if keys else None
    fault = LookupFault(code, f"needs the data {key!r}, which extern_data does not have", help=advice)
    fault.correction = (key, guess) if guess else None
    raise fault


def fetch(reader: Node, outcome: LayerOutcome, address: Address, at: OptionPath | None) -> Layer:
    """The output at an address, as `reader` sees it. Raises `Waiting` if it is not worked out yet."""
    target = address.target
    region = target.scope.region if isinstance(target, Node) else address.scope.region
    chain = _readers(reader, region)
    if isinstance(target, Layer):
        layer = target
    else:
        layer = _output_of(target, address, chain[-1], reader, at)
        kind: ReadKind = "prev" if address.previous else "now"
        layer = region.view(chain[-1], target, layer, kind)
        note_read(reader, outcome, target, kind)
    outcome.source_names.append(f"prev:{layer.name}" if address.previous else layer.name)
    for inner in chain[-2::-1]:
        layer = inner.scope.region.view_of_outside(layer)
    return layer


def note_read(reader: Node, outcome: LayerOutcome, target: Node, kind: ReadKind) -> None:
    """A layer that holds others depends on all that they read outside it."""
    outcome.reads.append((target, kind))
    if reader.scope.region is target.scope.region:
        return
    for owner in _readers(reader, target.scope.region)[1:]:
        if owner.draft:
            owner.draft.reads.append((target, kind))


def _readers(reader: Node, region: Region) -> list[Node]:
    """`reader`, then the layers that hold it, up to the one that belongs to `region`."""
    chain = [reader]
    while chain[-1].scope.region is not region and (owner := chain[-1].scope.region.owner):
        chain.append(owner)
    return chain


def _output_of(node: Node, address: Address, peer: Node, reader: Node, at: OptionPath | None) -> Layer:
    if address.previous:
        source = node.scope.region.previous_step(peer, node)
        if source is None:
            if node.scope.region.place(node):
                raise Undecidable('it reads "prev:" of a layer inside an inline layer')
            raise NotFound(codes.UNKNOWN_SOURCE, f'reads "prev:" of {node.path!r}, which is not inside a rec unit')
        if isinstance(source, Layer):
            return source
        ready, node = source is not node or node.scope.region.template, source
    else:
        ready = False
    if not ready and not node.done:
        reader.awaits[node] = at
        raise Cycle(node) if node.active else Waiting(node)
    return _sub_output(node, address.sub_output) if address.sub_output else node.as_layer()


def _sub_output(node: Node, name: str) -> Layer:
    outcome = node.outcome
    assert outcome
    found = outcome.sub_outputs.get(name)
    if isinstance(found, Layer):
        return found
    if outcome.failure or outcome.unchecked or not outcome.output.known:
        return Layer(f"{node.path}/{name}", UNKNOWN_OUTPUT)
    if found:
        raise Fault(codes.UNKNOWN_SOURCE, f"reads {name!r} of {node.path!r}, but {found}")
    guess = did_you_mean(name, outcome.sub_outputs)
    offers = ", ".join(repr(key) for key, value in outcome.sub_outputs.items() if isinstance(value, Layer))
    advice = f"did you mean {guess!r}?" if guess else f"it has {offers}" if offers else None
    raise NotFound(codes.UNKNOWN_SOURCE, f"reads {name!r} of {node.path!r}, which has no such output", help=advice)


def _not_found(written: str, name: str, scope: NetScope) -> Exception:
    if doubt := doubt_of(scope.layers):
        return Undecidable(doubt.cause, doubt.span)
    fault = NotFound(codes.UNKNOWN_SOURCE, f"reads {written!r}, but there is no such layer")
    fault.missing = (name, scope)
    return fault


def suggest(fault: LookupFault) -> None:
    """Add "did you mean" to a failed lookup. That takes time, and a target's failed lookup needs none."""
    if not fault.missing:
        return
    name, scope = fault.missing
    if name.startswith("base:"):
        guess = name[5:] if name[5:] in scope.layers else None
    elif scope.parent is not None and name in scope.parent.layers:
        guess = f"base:{name}"
    elif name in scope.data_keys():
        guess = f"data:{name}"
    else:
        scope.region.run.suggestions += 1
        guess = (
            did_you_mean(name, [*scope.names(), "data"]) if scope.region.run.suggestions <= limits.SUGGESTIONS else None
        )
    if guess:
        fault.help, fault.correction = f"did you mean {guess!r}?", (name, guess)
