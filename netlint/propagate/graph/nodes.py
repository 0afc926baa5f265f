"""The graph that propagation fills in: layers, the net dicts and regions that hold them, and the state of the whole."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, Literal

from netlint.job.scenario import Scenario
from netlint.model import table
from netlint.model.declared import DeclaredDim
from netlint.model.dims import Dim
from netlint.model.faults import OptionPath
from netlint.model.release import Release
from netlint.model.shapes import Origin
from netlint.model.spans import Span
from netlint.model.values import TracedDict, TracedList, Unknown, key_span, span_of, value_span
from netlint.propagate import limits
from netlint.propagate.interface.claims import Claims, Flags, Layer, LoopPlace, Remark
from netlint.propagate.interface.lifting import Lifter
from netlint.propagate.interface.rules import LayerRule
from netlint.propagate.registry import Registry
from netlint.source.syntax.comments import Comments
from netlint.system.speed import untie

ReadKind = Literal["now", "prev", "parameters"]
Sharing = Literal["own", "shared", "absent", "unknown"]
_ROOT_MARKS = ("register_as_extern_data", "loss", "is_output_layer")
_EXTRA_NET = re.compile(r"(extra(?:\.[A-Za-z0-9_.()]+)?):")


@lru_cache(maxsize=4096)
def variable_scope_name(name: str) -> str:
    """The TensorFlow scope that RETURNN makes of a layer's name."""
    name = re.sub(r"""[:(){}&+\-*'" ,]""", "__", name.encode("ascii", "ignore").decode())
    return f".{ord(name[0])}.{name[1:]}" if name[:1] in ("_", "\\", "/") else name


def is_set(value: Any) -> bool:
    """Whether an option is certainly true."""
    return value is not None and not isinstance(value, Unknown) and (isinstance(value, DeclaredDim) or bool(value))


def names_in_from(options: Any) -> list[str]:
    names = options.get("from") if isinstance(options, dict) else None
    return [name for name in (names if isinstance(names, (list, tuple)) else [names]) if isinstance(name, str)]


class LayerOutcome(Claims):
    """All that one run of a layer's rule gave. A run that has to wait for another layer is thrown away whole."""

    __slots__ = (
        "available",
        "built",
        "failure",
        "feature_origin",
        "input_feature_origin",
        "layer",
        "layer_class",
        "loss",
        "paired_axes",
        "reads",
        "reuse",
        "scopes",
        "source_names",
    )

    def __init__(self, prefix: str, tensor_name: str) -> None:
        super().__init__(prefix, tensor_name)
        self.layer_class: str | None = None
        self.reads: list[tuple[Node, ReadKind]] = []
        self.source_names: list[str] = []
        self.failure: Remark | None = None
        self.built = False
        self.reuse: Callable[[str, Container[str]], tuple[Sharing, str | None]] | None = None
        """Given a variable's name within the layer and all that are asked for: its fate, and the one it shares."""
        self.scopes: list[NetScope] = []
        self.input_feature_origin: Origin | None = None
        self.feature_origin: Origin | None = None
        self.available = True
        self.loss: str | None = None
        """The name of the loss that RETURNN computes on it."""
        self.paired_axes: tuple[Dim, Dim] | None = None
        """The time axes of the output and the target, if the loss pairs them frame by frame."""
        self.layer: Layer | None = None
        """As others last saw it."""


class Node:
    """One entry of a net dict."""

    __slots__ = (
        "active",
        "awaits",
        "done",
        "draft",
        "inner",
        "name",
        "name_span",
        "neighbours",
        "option",
        "options",
        "order",
        "outcome",
        "path",
        "reached",
        "scope",
    )

    def __init__(self, scope: NetScope, name: str, path: str, options: Any, name_span: Span | None) -> None:
        nodes = scope.region.run.nodes
        if len(nodes) >= limits.LAYERS:
            raise limits.LimitReached(f"it has more layers than the limit of {limits.LAYERS:,}")
        nodes.append(self)
        self.scope = scope
        self.name = name
        self.path = path
        self.options = options
        self.option: Callable[[str], Any] = (options if isinstance(options, dict) else {}).get
        """An option as written, or None."""
        self.name_span = name_span
        self.outcome: LayerOutcome | None = None
        self.draft: LayerOutcome | None = None
        """The outcome in the making, while its rule runs."""
        self.active = False
        self.done = False
        self.reached = False
        self.order = 0
        self.awaits: dict[Node, OptionPath | None] = {}
        """The option that names each layer that it has had to wait for."""
        self.neighbours: list[Node] | None = None
        """See `NetScope.neighbours`. Set before its rule first runs."""
        self.inner: NetScope | None = None
        """Its subnetwork, once opened."""

    def release(self) -> None:
        """Lets go of all that leads back to it."""
        del self.scope, self.outcome, self.awaits, self.neighbours, self.inner

    @property
    def value_span(self) -> Span | None:
        """Where the net dict's value for it was written: its dict, or the call that makes it."""
        layers = self.scope.layers
        return value_span(layers, self.path if self.path in layers else self.name)

    @property
    def reads(self) -> list[tuple[Node, ReadKind]]:
        return self.outcome.reads if self.outcome else []

    def as_layer(self) -> Layer:
        done = self.outcome
        assert done
        if done.layer is None or done.layer.output is not done.output:
            done.layer = Layer(
                self.path, done.output, done.layer_class, done.tensor_name, done.beam_size, done.available, done.facts
            )
        return done.layer


class Waiting(BaseException):
    """The rule needs layers that are not worked out yet. It is run again after them."""

    def __init__(self, *nodes: Node) -> None:
        self.nodes = nodes


class Precedents:
    """What one network of a config has settled for the others."""

    def __init__(self) -> None:
        self.harmless_code: set[Hashable] = set()
        """See `tracing/repeats.py`."""
        self.accepted: defaultdict[Release, dict[tuple[Any, ...], str]] = defaultdict(dict)
        """RETURNN's name for a class, by a "class" and the keys with which it has passed the checks of both."""


class Propagation(ABC):
    """The state of propagating one scenario."""

    def __init__(self, scenario: Scenario, registry: Registry, comments: Comments, precedents: Precedents) -> None:
        self.harmless_code, self.accepted = precedents.harmless_code, precedents.accepted[scenario.dialect.release]
        self.comments = comments
        self.scenario = scenario
        self.dialect = scenario.dialect
        self.registry = registry
        self.lifter = Lifter()
        self.stack: list[Node] = []
        self.nodes: list[Node] = []
        self.on_discard: list[Callable[[], object]] = []
        self.finished = 0
        self.suggestions = 0
        self.reaching = True
        """False once only the layers that RETURNN never gets to are left."""
        self.incomplete = False
        """A layer failed or is opaque, so it may read layers that look unused."""
        self.may_register_data = False
        self.searched_in_training: set[str] = set()
        self.remarks: list[Remark] = []
        self.crashes: list[str] = []
        self.input_origins: dict[str, Origin] = {}
        self._rules: dict[str, LayerRule | None] = {}

    def discard(self) -> None:
        """Only plain data has been taken from this run."""
        for release in self.on_discard:
            release()
        for node in self.nodes:
            node.release()
        untie([self])

    def rule_for(self, node: Node) -> LayerRule | None:
        name = node.option("class")
        if not isinstance(name, str):
            return None
        if name not in self._rules:
            is_own = name in self.scenario.config.registered_classes and name not in self.registry.layers
            self._rules[name] = self._rule_of_own_class(name) if is_own else self._rule_named(name)
        return self._rules[name]

    def _rule_named(self, name: str) -> LayerRule | None:
        rules, release = self.registry.layers, self.dialect.release
        known = table.layer_class(name, release)
        if known is None and name in table.lifetimes("layers") and table.covers(release):
            return None  # Other releases have it.
        return rules.get(name) or rules.get(known.name if known else "")

    @abstractmethod
    def _rule_of_own_class(self, name: str) -> LayerRule | None: ...

    @abstractmethod
    def resolve(self, node: Node) -> None:
        """Work out a layer and all that it reads."""

    @abstractmethod
    def open_subnetwork(self, node: Node, *, strict: bool = False) -> NetScope | None:
        """The layer's nested net dict, if its class has one that can be entered by path.

        One that cannot be opened is a fault of the layer itself, and is raised only with `strict`.
        """

    def drain(self, region: Region) -> None:
        """Work out the region's pending layers."""
        while region.pending:
            self.resolve(region.pending.popleft())


class Region:
    """Layers that are worked out together: the whole network, one pass over a rec unit, or an inline layer."""

    def __init__(self, run: Propagation, owner: Node | None = None, *, template: bool = False) -> None:
        self.run = run
        self.owner = owner
        self.template: bool = template or (owner is not None and owner.scope.region.template)
        """Outputs are inferred, but nothing is built."""
        self.pending: deque[Node] = deque()
        """Layers to work out once the current ones are done."""

    def place(self, node: Node) -> LoopPlace | None:
        return self.owner.scope.region.place(self.owner) if self.owner else None

    def flags(self, node: Node) -> Flags:
        return node.scope.flags

    def opened(self, scope: NetScope, owner: Node) -> None:
        """RETURNN completes every subnetwork that anything reads from."""
        self.pending.extend([*scope.roots(), owner])

    def finished(self, node: Node, previous: Any) -> None:
        """Told of each node that is done, with the outcome it had before."""

    def previous_step(self, reader: Node, node: Node) -> Layer | Node | None:
        """What "prev:" gives, or the node to take it from. None if this is no loop."""
        return None

    def view(self, reader: Node, node: Node, layer: Layer, kind: ReadKind) -> Layer:
        """How `reader` sees the output of `node`; both are of this region."""
        return layer

    def view_of_outside(self, layer: Layer) -> Layer:
        """How this region's layers see an output from outside it."""
        return layer

    def note_target(self, key: str, *, surely_fed: bool) -> None:
        """Told of data that a layer uses as its target. In search, RETURNN may want only its type."""
        if self.owner:
            self.owner.scope.region.note_target(key, surely_fed=surely_fed)

    def feeds(self, key: str) -> bool:
        """Whether layers inside the loop may get the values of this data, and not just its type."""
        return True

    def stand_in(self, node: Node) -> Node | None:
        """For a layer of a unit being built, the node that infers one step of it."""
        return None


class NetScope:
    """One net dict. "base:" leads to `parent`."""

    name_scope: str | None = None
    """The default for that option of its layers."""

    def __init__(
        self, layers: Mapping[Any, Any], region: Region, flags: Flags, parent: NetScope | None, path: str, prefix: str
    ) -> None:
        holder = region.owner.scope if region.owner else None
        self.depth: int = 1 + max([0, *(scope.depth for scope in (parent, holder) if scope)])
        if self.depth > limits.NESTING:
            raise limits.LimitReached(f"its networks are nested deeper than the limit of {limits.NESTING} levels")
        self.layers = layers
        self.region: Region = region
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
        if ":" in name and (extra := _EXTRA_NET.match(name)):
            return self.extra_net(extra[1]).own_node(name[extra.end() :])
        return self.add(name, self.layers[name], key_span(self.layers, name)) if name in self.layers else None

    def neighbours(self, options: Any) -> list[Node] | None:
        """The layers in "from", in the usual case that it holds only plain names of this net dict."""
        if type(options) is not TracedDict or options.doubt:
            return None
        written, found = options.get("from"), []
        for name in written if type(written) is TracedList and not written.doubt else (written,):
            if type(name) is not str or ":" in name or "/" in name or name == "none" or not (node := self.node(name)):
                return None
            found.append(node)
        return found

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
                self.region.run.may_register_data |= isinstance(options, Unknown)
                wanted.append((1, name))
                continue
            if (is_set(options.get("only_on_search")) and not self.flags.search) or (
                is_set(options.get("only_on_eval")) and not self.flags.eval
            ):
                continue
            if options.keys().isdisjoint(_ROOT_MARKS) and not name.endswith("output"):
                continue
            marks = [options.get(key) for key in _ROOT_MARKS]
            if any(isinstance(mark, Unknown) for mark in marks):
                self.region.run.incomplete = True
                self.region.run.may_register_data |= isinstance(marks[0], Unknown)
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

    def extra_net(self, prefix: str) -> ExtraScope:
        if prefix not in self._extra_nets:
            self.region.run.on_discard.append(self._extra_nets.clear)
            self._extra_nets[prefix] = ExtraScope(self, prefix)
        return self._extra_nets[prefix]


class ExtraScope(NetScope):
    """The layers "extra.NAME:...". They share variables with their namesakes, and read those unless overridden."""

    def __init__(self, main: NetScope, name: str) -> None:
        flags = main.flags._replace(search=".search" in name)
        super().__init__(main.layers, main.region, flags, main.parent, f"{main.path}{name}:", main.prefix)
        self._main = main
        self._name = name
        self.registered = main.registered
        self.aliases = main.aliases
        self.builds_all = False
        """It reads no layer of the main network, but builds its own of each."""

    def own_node(self, name: str) -> Node | None:
        key = next((key for key in (f"{self._name}:{name}", name) if key in self.layers), None)
        if key is None or name in self.nodes:
            return self.nodes.get(name)
        return self.add(name, self.layers[key], key_span(self.layers, key))

    def node(self, name: str) -> Node | None:
        is_own = f"{self._name}:{name}" in self.layers or (self.builds_all and not _EXTRA_NET.match(name))
        return self.own_node(name) if is_own else self._main.node(name)

    def data(self, key: str, reader: Node) -> Layer | Node | None:
        return self._main.data(key, reader)

    def data_keys(self) -> list[str]:
        return self._main.data_keys()

    def default_input(self) -> str:
        return self._main.default_input()
