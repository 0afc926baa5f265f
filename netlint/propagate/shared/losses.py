"""The options "loss", "loss_opts" and "loss_scale"."""

from __future__ import annotations

from netlint.model import codes, table
from netlint.model.faults import Fault, Undecidable
from netlint.model.successors import successor_of_option
from netlint.model.tensor import TensorType
from netlint.model.values import Unknown, doubt_of
from netlint.propagate.graph.reading import Reader
from netlint.propagate.interface.rules import LossRule

_FRAMEWISE = ("ce", "bin_ce", "generic_ce", "mse", "l1", "mean_l1")


def is_active(ctx: Reader) -> bool:
    """Whether RETURNN computes the layer's loss."""
    if ctx.flags.search and ctx.raw("loss_only_on_non_search"):
        return False
    return ctx.flags.eval and bool(ctx.raw("loss")) and not isinstance(ctx.raw("loss"), Unknown)


def prepare(ctx: Reader) -> None:
    """What RETURNN checks and reads before it infers the layer's output."""
    if not ctx.raw("loss") and not (ctx.flags.search and ctx.raw("loss_only_on_non_search")):
        for key in ("loss_scale", "loss_opts"):
            if ctx.raw(key) is not None and not isinstance(ctx.raw(key), Unknown):
                raise Fault(codes.BAD_VALUE, f"has a {key} but no loss", at=key, help=f"remove {key!r}, or name a loss")
    if is_active(ctx):
        ctx.outcome.loss = str(ctx.raw("loss"))
        try:
            _read_options(ctx, "loss", "loss_opts")
        except Undecidable as gap:
            ctx.unchecked(gap.reason, parameters=True)


def _read_options(ctx: Reader, at: str, opts: str) -> LossRule | None:
    rule, options = ctx.loss_rule(at), ctx.raw(opts) or {}
    if rule is None or doubt_of(options):
        return rule
    if not isinstance(options, dict):
        raise ctx.bad_value(opts, "a dict")
    known = table.loss_class(ctx.option(at), ctx.dialect.release)
    if known and ctx.is_certain():
        for key in known.refused(options):
            history = known.history("options", key)
            fault = ctx.unknown_name(opts, key, sorted(known.options), codes.UNKNOWN_OPTION, history=history)
            if history:
                fault.help, fault.edits = successor_of_option(known.name, options, key)
            raise fault
        for key in known.missing(options):
            raise Fault(
                codes.MISSING_OPTION, f"lacks {key!r} in its {opts}", at=opts, note=known.history("required", key)
            )
    for key in (*rule.layer_options, "custom_inv_norm_factor"):
        ctx.layer((opts, key), None)
    return rule


def check(ctx: Reader, at: str, opts: str, output: TensorType, target: TensorType | None) -> None:
    rule = _read_options(ctx, at, opts)
    if rule is None:
        return
    if target is None and rule.needs_target:
        raise Fault(codes.MISSING_OPTION, f"has the loss {ctx.option(at)!r}, which needs a target", at=at)
    ctx.loss_options, ctx.applied_loss = opts, rule
    rule.function(ctx, output, target)
    is_framewise = ctx.raw(at) in _FRAMEWISE and output.known
    if is_framewise and target is not None and target.known and output.time_dim and target.time_dim:
        ctx.outcome.paired_axes = output.time_dim, target.time_dim
