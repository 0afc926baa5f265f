"""Net dicts, and what a name means in each."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from netlint.model.declared import DeclaredDim
from netlint.model.dims import BATCH
from netlint.model.tensor import TensorType
from netlint.model.values import Unknown, key_span, span_of
from netlint.propagate import limits
from netlint.propagate.graph import UNKNOWN_OUTPUT, Flags, Layer, LoopPlace, Node, ReadKind, Run

EXTRA_NET = re.compile(r"(extra(?:\.[A-Za-z0-9_.()]+)?):")
_ALWAYS_THERE = {"seq_idx": "int32", "seq_tag": "string"}


def variable_scope_name(name: str) -> str:
    """The TensorFlow scope that RETURNN makes of a layer's name."""
    name = re.sub(r"""[:(){}&+\-*'" ,]""", "__", name.encode("ascii", "ignore").decode())
    return f".{ord(name[0])}.{name[1:]}" if name[:1] in ("_", "\\", "/") else name


def is_set(value: Any) -> bool:
    """Whether an option is certainly true."""
    return not isinstance(value, Unknown) and (isinstance(value, DeclaredDim) or bool(value))


def names_in_from(options: Any) -> list[str]:
    names = options.get("from") if isinstance(options, dict) else None
    return [name for name in (names if isinstance(names, (list, tuple)) else [names]) if isinstance(name, str)]


class Frame:
    """Layers that are worked out together: the whole network, one pass over a rec unit, or an inline layer."""

    def __init__(self, run: Run, owner: Node | None = None, *, template: bool = False) -> None:
        self.run = run
        self.owner = owner
        self.template: bool = template or (owner is not None and owner.scope.frame.template)
        """Outputs are inferred, but nothing is built."""
        self.pending: deque[Node] = deque()
        """Layers to work out once the current ones are done."""

    def place(self, node: Node) -> LoopPlace | None:
        return self.owner.scope.frame.place(self.owner) if self.owner else None

    def flags(self, node: Node) -> Flags:
        return node.scope.flags

    def opened(self, scope: Scope, owner: Node) -> None:
        """RETURNN completes every subnetwork that anything reads from."""
        self.pending.extend([*scope.roots(), owner])

    def finished(self, node: Node, previous: Any) -> None:
        """Told of each node that is done, with the outcome it had before."""

    def previous_step(self, reader: Node, node: Node) -> Layer | Node | None:
        """What "prev:" gives, or the node to take it from. None if this is no loop."""
        return None

    def view(self, reader: Node, node: Node, layer: Layer, kind: ReadKind) -> Layer:
        """How `reader` sees the output of `node`; both are of this frame."""
        return layer

    def view_of_outside(self, layer: Layer) -> Layer:
        """How this frame's layers see an output from outside it."""
        return layer

    def note_target(self, key: str, *, surely_fed: bool) -> None:
        """Told of data that a layer uses as its target. In search, RETURNN may want only its type."""
        if self.owner:
            self.owner.scope.frame.note_target(key, surely_fed=surely_fed)

    def feeds(self, key: str) -> bool:
        """Whether layers inside the loop may get the values of this data, and not just its type."""
        return True

    def stand_in(self, node: Node) -> Node | None:
        """For a layer of a unit being built, the node that infers one step of it."""
        return None


class Scope:
    """One net dict. "base:" leads to `parent`."""

    name_scope: str | None = None
    """The default for that option of its layers."""

    def __init__(
        self, layers: Mapping[Any, Any], frame: Frame, flags: Flags, parent: Scope | None, path: str, prefix: str
    ) -> None:
        holder = frame.owner.scope if frame.owner else None
        self.depth: int = 1 + max([0, *(scope.depth for scope in (parent, holder) if scope)])
        if self.depth > limits.NESTING:
            raise limits.LimitReached(f"its networks are nested deeper than the limit of {limits.NESTING} levels")
        self.layers = layers
        self.frame: Frame = frame
        self.flags = flags
        self.parent = parent
        self.path = path
        self.prefix = prefix
        self.nodes: dict[str, Node] = {}
        self.registered: dict[str, Node] = {}
        """Layers with `register_as_extern_data`, by key."""
        self.aliases: Mapping[str, Any] = {}
        """What a subnetwork's "data:KEY" means."""
        self._extra_nets: dict[str, ExtraScope] = {}

    def names(self) -> list[str]:
        return [name for name in self.layers if isinstance(name, str) and not name.startswith("#")]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names())}

    @cached_property
    def delayed(self) -> set[str]:
        """The layers that some "from" reads with "prev:"."""
        return {name[5:] for options in self.layers.values() for name in names_in_from(options) if name[:5] == "prev:"}

    def node(self, name: str) -> Node | None:
        """The layer of this name, if the dict has it."""
        if name in self.nodes:
            return self.nodes[name]
        if name.startswith("extra") and (extra := EXTRA_NET.match(name)):
            return self._extra_net(extra[1]).own_node(name[extra.end() :])
        return self.add(name, self.layers[name], key_span(self.layers, name)) if name in self.layers else None

    def add(self, name: str, options: Any, name_span: Any = None) -> Node:
        node = self.nodes[name] = Node(self, name, self.path + name, options, name_span or span_of(options))
        return node

    def all_nodes(self) -> Iterator[Node]:
        """The dict's layers, then those that exist without an entry of their own."""
        listed = {node: None for name in self.names() if (node := self.node(name))}
        yield from listed
        for scope in (self, *self._extra_nets.values()):
            yield from (node for node in list(scope.nodes.values()) if node not in listed)

    def roots(self) -> list[Node]:
        """The layers that RETURNN starts from, in its order."""
        wanted = []
        for name in sorted(self.names()):
            options = self.layers[name]
            if not isinstance(options, dict):
                self.frame.run.may_register_data |= isinstance(options, Unknown)
                wanted.append((1, name))
                continue
            if (is_set(options.get("only_on_search")) and not self.flags.search) or (
                is_set(options.get("only_on_eval")) and not self.flags.eval
            ):
                continue
            marks = [options.get(key) for key in ("register_as_extern_data", "loss", "is_output_layer")]
            if any(isinstance(mark, Unknown) for mark in marks):
                self.frame.run.incomplete = True
                self.frame.run.may_register_data |= isinstance(marks[0], Unknown)
            if is_set(marks[0]):
                wanted.append((0, name))
            elif name == "output" or name.endswith(":output") or any(map(is_set, marks)):
                wanted.append((1, name))
        return [node for _, name in sorted(wanted) if (node := self.node(name))]

    def data(self, key: str, reader: Node) -> Layer | Node | None:
        """The input of this key, or the layer registered as it."""
        return self.registered.get(key) or (self.parent.data(key, reader) if self.parent else None)

    def data_keys(self) -> list[str]:
        return [*self.registered, *(self.parent.data_keys() if self.parent else ())]

    def default_input(self) -> str:
        return "data"

    def _extra_net(self, prefix: str) -> ExtraScope:
        if prefix not in self._extra_nets:
            self._extra_nets[prefix] = ExtraScope(self, prefix)
        return self._extra_nets[prefix]


class RootScope(Scope):
    """The network itself."""

    def __init__(self, layers: Mapping[Any, Any], frame: Frame, flags: Flags, inputs: dict[str, Layer] | None) -> None:
        super().__init__(layers, frame, flags, None, "", "")
        self._inputs = inputs

    def data(self, key: str, reader: Node) -> Layer | Node | None:
        if key in self.registered:
            return self.registered[key]
        if key in _ALWAYS_THERE and key not in (self._inputs or ()):
            return Layer(f"data:{key}", TensorType([BATCH], _ALWAYS_THERE[key]), "source", key)
        return Layer(f"data:{key}", UNKNOWN_OUTPUT, "source", key) if self._inputs is None else self._inputs.get(key)

    def data_keys(self) -> list[str]:
        return [*(self._inputs or ()), *self.registered]

    def default_input(self) -> str:
        return self.frame.run.scenario.default_input


class ExtraScope(Scope):
    """The layers "extra.NAME:...". They share variables with their namesakes, and read those unless overridden."""

    def __init__(self, main: Scope, name: str) -> None:
        flags = main.flags._replace(search=".search" in name)
        super().__init__(main.layers, main.frame, flags, main.parent, f"{main.path}{name}:", main.prefix)
        self._main = main
        self._name = name
        self.registered = main.registered
        self.aliases = main.aliases

    def own_node(self, name: str) -> Node | None:
        key = next((key for key in (f"{self._name}:{name}", name) if key in self.layers), None)
        if key is None or name in self.nodes:
            return self.nodes.get(name)
        return self.add(name, self.layers[key], key_span(self.layers, key))

    def node(self, name: str) -> Node | None:
        return self.own_node(name) if f"{self._name}:{name}" in self.layers else self._main.node(name)

    def data(self, key: str, reader: Node) -> Layer | Node | None:
        return self._main.data(key, reader)

    def data_keys(self) -> list[str]:
        return self._main.data_keys()

    def default_input(self) -> str:
        return self._main.default_input()


class InlineFrame(Frame):
    """A layer dict that is another layer's option, such as a branch of `cond`."""

    def __init__(
        self,
        owner: Node,
        view: Callable[[TensorType], TensorType] | None,
        place: LoopPlace | None,
        *,
        template: bool = False,
    ) -> None:
        super().__init__(owner.scope.frame.run, owner, template=template)
        self._view = view
        self._place = place

    def place(self, node: Node) -> LoopPlace | None:
        return self._place

    def view_of_outside(self, layer: Layer) -> Layer:
        return layer._replace(output=self._view(layer.output)) if self._view and layer.output.known else layer


class InlineScope(Scope):
    """Holds one inline layer. Names mean what they do to its owner, but for the inputs given."""

    def __init__(self, owner: Node, frame: InlineFrame, given: Mapping[str, Layer]) -> None:
        outer = owner.scope
        super().__init__({}, frame, outer.frame.flags(owner), outer.parent, outer.path, outer.prefix)
        self.outer = outer
        self.given = given

    def data(self, key: str, reader: Node) -> Layer | Node | None:
        return self.outer.data(key, reader)

    def data_keys(self) -> list[str]:
        return self.outer.data_keys()
