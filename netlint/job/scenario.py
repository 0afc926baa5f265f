"""One network that RETURNN would build, with all that decides its shapes."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from netlint.model.dialect import Dialect
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown
from netlint.source.config import Config

Device = Literal["cpu", "gpu"]


class Input(NamedTuple):
    """One entry of `extern_data`."""

    options: TracedDict | Unknown
    """The keyword arguments that RETURNN gives to `Data`, with its defaults (`available_for_inference`) filled in."""
    what: str
    """How the user wrote it: 'extern_data["data"]' or "num_inputs"."""
    span: Span | None = None


class Scenario(NamedTuple):
    """A net dict, and the task, device and RETURNN it is built for."""

    config: Config
    settings: TracedDict
    """The config's values, with this stage's "#config" applied."""
    network: Any
    """The net dict, a `ModelCall`, or `Unknown`."""
    inputs: dict[str, Input] | Unknown
    task: str = "train"
    dialect: Dialect = Dialect()
    device: Device | None = None
    """None if it depends on the machine."""
    epochs: tuple[range, ...] = ()
    """The epochs that use this network; empty if all do."""
    default_input: str = "data"
    default_target: str = "classes"
