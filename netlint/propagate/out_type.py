"""Call an `out_type` function of the config."""

from __future__ import annotations

from typing import TYPE_CHECKING

from netlint.model.callables import ConfigFunction
from netlint.model.tensor import TensorType
from netlint.propagate.host import evaluation

if TYPE_CHECKING:
    from netlint.propagate.context import Context


def call_out_type(ctx: Context, function: ConfigFunction) -> TensorType:
    return evaluation.declared_by(ctx, function)
