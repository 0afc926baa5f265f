"""The public API for layer rules. The built-in rules use nothing else.

A rule is a function from a `Context` to the layer's output, in a module that is registered under the `netlint.layers`
entry point or named in the `plugins` setting. See docs/plugins.md.
"""

from netlint.model import codes
from netlint.model.axes import describe_axis, find_axes
from netlint.model.callables import ConfigError, ConfigFunction, HostObject
from netlint.model.dims import BATCH, SINGLE_STEP, Dim
from netlint.model.faults import Fault, OptionPath, Undecidable
from netlint.model.matching import distinct_dims, map_axes
from netlint.model.shapes import ParameterAxis
from netlint.model.table import is_unit, unit_names
from netlint.model.tensor import OpaqueTensor, TensorType
from netlint.model.values import NumpyArray, NumpyInt, Unknown
from netlint.propagate.interface.claims import Flags, Layer, LoopPlace
from netlint.propagate.interface.context import Context, Loop
from netlint.propagate.interface.rules import Nested, layer_rule, loss_rule

__all__ = [
    "BATCH",
    "SINGLE_STEP",
    "ConfigError",
    "ConfigFunction",
    "Context",
    "Dim",
    "Fault",
    "Flags",
    "HostObject",
    "Layer",
    "Loop",
    "LoopPlace",
    "Nested",
    "NumpyArray",
    "NumpyInt",
    "OpaqueTensor",
    "OptionPath",
    "ParameterAxis",
    "TensorType",
    "Undecidable",
    "Unknown",
    "codes",
    "describe_axis",
    "distinct_dims",
    "find_axes",
    "is_unit",
    "layer_rule",
    "loss_rule",
    "map_axes",
    "unit_names",
]
