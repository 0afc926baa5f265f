"""`# netlint: shape [B,T,F(64)]`: the user's word for the output of a layer that netlint cannot see into."""

from __future__ import annotations

import re

from netlint.model import codes
from netlint.model.declared import DimKind
from netlint.model.dims import BATCH, Dim
from netlint.model.shapes import Origin
from netlint.model.tensor import TensorType
from netlint.propagate.graph.reading import Reader
from netlint.propagate.interface.claims import Remark
from netlint.source.syntax.parsing import FixedSpan

_DIRECTIVE = r"#\s*netlint:\s*shape\b([^#]*)"
_SHAPE = r"\s*\[(?P<axes>[^\]]*)\](?:\s+sparse\((?P<classes>\d{1,18})\))?"
_SHAPE += r"(?:\s+(?P<dtype>(?:u?int|float|complex)\d+|bool|string))?\s*"
_AXIS = r"(?P<mark>B|T|dyn)|(?P<size>\d{1,18})|(?P<marked>[TF])\((?P<marked_size>\d{1,18})\)"


def declared_output(ctx: Reader) -> TensorType | None:
    node, comments = ctx.node, ctx.run.comments
    for comment in (comments.after(node.value_span), comments.above(node.name_span)):
        if comment and (directive := re.search(_DIRECTIVE, comment.text)):
            place = FixedSpan(comment.location)
            tensor = _parse(ctx, directive[1], Origin(node.path, "its shape comment", place))
            if tensor is None:
                message = f"the shape comment of {node.path!r} has no effect: it cannot be read"
                advice = "write it as `netlint shapes` prints it: `# netlint: shape [B,T,F(64)]`"
                ctx.outcome.remarks.append(
                    Remark(codes.UNREADABLE_SHAPE_DECLARATION, "warning", message, place, node.path, help=advice)
                )
            return tensor
    return None


def _parse(ctx: Reader, text: str, origin: Origin) -> TensorType | None:
    shape = re.fullmatch(_SHAPE, text)
    axes = [re.fullmatch(_AXIS, axis.strip()) for axis in shape["axes"].split(",") if axis.strip()] if shape else []
    marks = [axis["mark"] or axis["marked"] for axis in axes if axis]
    if not shape or len(marks) < len(axes) or any(marks.count(mark) > 1 for mark in "BTF"):
        return None
    if shape["classes"] and "F" in marks:
        return None
    times = [x.time_dim for x, _ in ctx.feature_origins if x.known and x.time_dim and x.time_dim.is_dynamic]
    dims = []
    for index, axis in enumerate(filter(None, axes)):
        size = axis["size"] or axis["marked_size"]
        if axis["mark"] == "B" or (axis["mark"] == "T" and times):
            dims.append(BATCH if axis["mark"] == "B" else times[0])
            continue
        kind: DimKind = "feature" if axis["marked"] == "F" else "spatial"
        dims.append(Dim(f"{ctx.name}:declared{index}", int(size) if size else None, kind, origin=origin))
        # Nothing says which other axis this one is, so it matches any.
        dims[-1].placeholder = not size
    sparse = (
        Dim(f"{ctx.name}:sparse-dim", int(shape["classes"]), "feature", origin=origin) if shape["classes"] else None
    )
    tensor = TensorType(dims, shape["dtype"] or ("int32" if sparse else "float32"), sparse_dim=sparse)
    time = marks.index("T") if "T" in marks else tensor.time_axis
    return tensor.with_marks(time, marks.index("F") if "F" in marks else tensor.replace(time=time).feature_axis)
