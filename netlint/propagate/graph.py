"""The graph that propagation fills in: nodes, what each came to, and the state of the whole run."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from netlint.model.dims import Dim
from netlint.model.faults import Undecidable
from netlint.model.findings import Edit, Severity
from netlint.model.shapes import Origin, ParameterAxis
from netlint.model.spans import Span
from netlint.model.tensor import OpaqueTensor, TensorType
from netlint.model.values import value_span
from netlint.propagate import limits
from netlint.propagate.lifting import Lifter

if TYPE_CHECKING:
    from netlint.job.scenario import Scenario
    from netlint.propagate.registry import Registry
    from netlint.propagate.reuse import Reuse
    from netlint.propagate.scope import Frame, Scope
    from netlint.source.syntax.comments import Comments

ReadKind = Literal["now", "prev", "parameters"]


class Layer(NamedTuple):
    """A layer or input that a rule has read."""

    name: str
    """Its path, or "data:KEY"."""
    output: TensorType
    layer_class: str | None = None
    tensor_name: str = ""
    """RETURNN's name for the output. Old batch-norm variables are named after it."""
    beam_size: int | None = None
    available: bool = True
    """False if it depends on data that exists only in training and evaluation."""
    facts: Mapping[str, Any] = {}
    """What its rule published for other rules."""


class Flags(NamedTuple):
    """What a network is built for."""

    train: bool
    eval: bool
    search: bool


class LoopPlace(NamedTuple):
    """Where a layer of a rec unit stands."""

    axis: Dim
    stepwise: bool
    """It sees one step at a time. If not, RETURNN has moved it out of the loop, and its inputs have `axis`."""


class Pointer(NamedTuple):
    """A label whose position has not been computed yet."""

    span: Span | None
    text: str
    layer: str | None


class Remark(NamedTuple):
    """A finding whose positions have not been computed, and whose severity awaits the layer's fate."""

    code: str
    severity: Severity
    message: str
    span: Span | None
    layer: str | None
    pointers: tuple[Pointer, ...] = ()
    help: str | None = None
    note: str | None = None
    edits: tuple[Edit, ...] = ()
    needs_building: bool = False
    """RETURNN meets this only if it builds the layer, not while it infers the output."""
    topic: str | None = None
    weight: int = 0


class Request(NamedTuple):
    """A variable that a layer asks for. `reuse_params` may answer with another's."""

    name: str
    axes: tuple[ParameterAxis, ...] | None
    dtype: str | None
    optional: bool = False
    auxiliary: bool = False


class Outcome:
    """All that one run of a layer's rule gave. A run that has to wait for another layer is thrown away whole."""

    def __init__(self, prefix: str, tensor_name: str) -> None:
        self.output: TensorType = UNKNOWN_OUTPUT
        self.layer_class: str | None = None
        self.tensor_name = tensor_name
        self.prefix = prefix
        """Of its variables' names."""
        self.reads: list[tuple[Node, ReadKind]] = []
        self.source_names: list[str] = []
        self.remarks: list[Remark] = []
        self.failure: Remark | None = None
        self.unchecked: Undecidable | None = None
        self.built = False
        self.requests: list[Request] = []
        self.parameters_known = True
        self.reuse: Reuse | None = None
        self.sub_outputs: dict[str, Layer | str] = {}
        """By name; a string says why that one cannot be read."""
        self.scopes: list[Scope] = []
        self.input: TensorType | None = None
        self.input_feature_origin: Origin | None = None
        self.feature_origin: Origin | None = None
        self.beam_size: int | None = None
        self.chooses_beam = False
        self.available = True
        self.facts: dict[str, Any] = {}
        self.collocated: list[str] = []
        self.waived: set[str] = set()


UNKNOWN_OUTPUT = OpaqueTensor()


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
        "options",
        "order",
        "outcome",
        "path",
        "reached",
        "scope",
    )

    def __init__(self, scope: Scope, name: str, path: str, options: Any, name_span: Span | None) -> None:
        scope.frame.run.layers += 1
        if scope.frame.run.layers > limits.LAYERS:
            raise limits.LimitReached(f"it has more layers than the limit of {limits.LAYERS:,}")
        self.scope = scope
        self.name = name
        self.path = path
        self.options = options
        self.name_span = name_span
        self.outcome: Outcome | None = None
        self.draft: Outcome | None = None
        """The outcome in the making, while its rule runs."""
        self.active = False
        self.done = False
        self.reached = False
        self.order = 0
        self.awaits: dict[Node, Span | None] = {}
        """Where it names each layer that it has had to wait for."""
        self.inner: Scope | None = None
        """Its subnetwork, once opened."""

    @property
    def value_span(self) -> Span | None:
        """Where the net dict's value for it was written: its dict, or the call that makes it."""
        layers = self.scope.layers
        return value_span(layers, self.path if self.path in layers else self.name)

    def option(self, name: str) -> Any:
        """An option as written, or None."""
        return self.options.get(name) if isinstance(self.options, dict) else None

    def as_layer(self) -> Layer:
        done = self.outcome
        assert done
        return Layer(
            self.path, done.output, done.layer_class, done.tensor_name, done.beam_size, done.available, done.facts
        )


class Waiting(BaseException):
    """The rule needs layers that are not worked out yet. It is run again after them."""

    def __init__(self, *nodes: Node) -> None:
        self.nodes = nodes


class Run(ABC):
    """The state of propagating one scenario."""

    def __init__(self, scenario: Scenario, registry: Registry, comments: Comments) -> None:
        self.comments = comments
        self.scenario = scenario
        self.dialect = scenario.dialect
        self.registry = registry
        self.lifter = Lifter()
        self.stack: list[Node] = []
        self.layers = 0
        self.finished = 0
        self.suggestions = 0
        self.reaching = True
        """False once only the layers that RETURNN never gets to are left."""
        self.incomplete = False
        """A layer failed or is opaque, so it may read layers that look unused."""
        self.may_register_data = False
        self.remarks: list[Remark] = []
        self.crashes: list[str] = []
        self.input_origins: dict[str, Origin] = {}

    @abstractmethod
    def resolve(self, node: Node) -> None:
        """Work out a layer and all that it reads."""

    @abstractmethod
    def open_subnetwork(self, node: Node, *, strict: bool = False) -> Scope | None:
        """The layer's nested net dict, if its class has one that can be entered by path.

        One that cannot be opened is a fault of the layer itself, and is raised only with `strict`.
        """

    def drain(self, frame: Frame) -> None:
        """Work out the frame's pending layers."""
        while frame.pending:
            self.resolve(frame.pending.popleft())
