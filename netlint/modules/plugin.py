"""The public API for the rules of PyTorch's and the frontend's primitives. The built-in rules use nothing else.

See docs/pytorch.md.
"""

from netlint.model import codes
from netlint.model.faults import Undecidable
from netlint.model.findings import did_you_mean
from netlint.model.values import NumpyArray, Unknown
from netlint.modules import sizes
from netlint.modules.arguments import (
    Dims,
    FrontendOperand,
    Ints,
    Operand,
    Sizes,
    Tensors,
    convert,
)
from netlint.modules.dims import Dim, DimSet, FrontendTensor
from netlint.modules.inputs import ExternData
from netlint.modules.members import BUFFERS, is_module, members_of, walk
from netlint.modules.rules import class_rule, function_rule, value_rule
from netlint.modules.session import Axis, Object, Primitive, Rejected, known, session
from netlint.modules.sizes import Real, Size, Symbolic
from netlint.modules.tensors import DType, Normalised, Tensor

__all__ = [
    "BUFFERS",
    "Axis",
    "DType",
    "Dim",
    "DimSet",
    "Dims",
    "ExternData",
    "FrontendOperand",
    "FrontendTensor",
    "Ints",
    "Normalised",
    "NumpyArray",
    "Object",
    "Operand",
    "Primitive",
    "Real",
    "Rejected",
    "Size",
    "Sizes",
    "Symbolic",
    "Tensor",
    "Tensors",
    "Undecidable",
    "Unknown",
    "class_rule",
    "codes",
    "convert",
    "did_you_mean",
    "function_rule",
    "is_module",
    "known",
    "members_of",
    "session",
    "sizes",
    "value_rule",
    "walk",
]
