"""Affine layers."""

from __future__ import annotations

from netlint.plugin import Context, TensorType, layer_rule
from netlint_plugins._faults import contradiction, invalid, missing, no_features, unsuitable
from netlint_plugins._results import input_features


@layer_rule("linear", "softmax")
def linear(ctx: Context) -> TensorType:
    x = ctx.input()
    out = ctx.default_output(target_tag=True)
    ctx.activation()
    if out.feature_dim is None or out.feature_dim.is_dynamic:
        raise missing("has no output size", help='give it "n_out", "out_dim" or a "target"')
    ctx.building(out)
    features = input_features(x, at=None)
    if 0 in (features.size_or_unknown, out.feature_dim.size_or_unknown):
        raise no_features(f"maps {x} to {out}, and an empty feature axis is not allowed", dims=[features])
    if x.known and not x.sparse and x.dtype not in (None, "float32"):
        raise unsuitable(f"needs float32 or sparse input, but gets {x.dtype}", help='mark it "sparse", or cast it')
    n_in = ctx.sized(features, "input classes" if x.known and x.sparse else "input features")
    n_out = ctx.sized(out.feature_dim, "output features")
    ctx.parameter("W", *((n_out, n_in) if ctx.option("use_transposed_weights", False) else (n_in, n_out)))
    if ctx.option("with_bias", True):
        ctx.parameter("b", n_out)
    elif isinstance(bias := ctx.raw("bias_init"), (str, int, float)) and bias:
        raise invalid("has a bias_init but no bias", at="bias_init")
    if x.known and (out.batch_axis, out.time_axis, out.rank) != (x.batch_axis, x.time_axis, x.rank + x.sparse):
        raise contradiction(f"should give {out}, which does not follow from its input {x}", at="out_type")
    return out
