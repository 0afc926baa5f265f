"""The plain data that passes between a rule and the engine."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from netlint.model.dims import Dim
from netlint.model.faults import Undecidable
from netlint.model.findings import Edit, Severity
from netlint.model.shapes import Parameter
from netlint.model.spans import Span
from netlint.model.tensor import OpaqueTensor, TensorType

UNKNOWN_OUTPUT = OpaqueTensor()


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


class Claims:
    """What a rule has said about its layer."""

    __slots__ = (
        "beam_size",
        "chooses_beam",
        "collocated",
        "facts",
        "input",
        "output",
        "parameters_known",
        "prefix",
        "remarks",
        "requests",
        "sub_outputs",
        "tensor_name",
        "unchecked",
        "waived",
    )

    def __init__(self, prefix: str, tensor_name: str) -> None:
        self.output: TensorType = UNKNOWN_OUTPUT
        self.input: TensorType | None = None
        self.tensor_name = tensor_name
        self.prefix = prefix
        """Of its variables' names."""
        self.requests: list[Parameter] = []
        """The variables that it asks for. `reuse_params` may answer with another's."""
        self.parameters_known = True
        self.remarks: list[Remark] = []
        self.unchecked: Undecidable | None = None
        self.sub_outputs: dict[str, Layer | str] = {}
        """By name; a string says why that one cannot be read."""
        self.beam_size: int | None = None
        self.chooses_beam = False
        self.facts: dict[str, Any] = {}
        self.collocated: list[str] = []
        self.waived: set[str] = set()
