"""The options "loss", "loss_opts" and "loss_scale"."""

from __future__ import annotations

from typing import TYPE_CHECKING

from netlint.model import codes, table
from netlint.model.faults import Fault, Undecidable
from netlint.model.tensor import TensorType
from netlint.model.values import Unknown, doubt_of
from netlint.propagate.rules import LossRule

if TYPE_CHECKING:
    from netlint.propagate.context import Context
    from netlint.propagate.options import Options


def _rule(ctx: Options, at: str = "loss") -> LossRule | None:
    """The rule of the loss that an option names; None if it names none."""
    name = ctx.option(at, None)
    if not name:
        return None
    if not isinstance(name, str):
        raise ctx.bad_value(at, "the name of a loss")
    known = table.loss_class(name, ctx.dialect.release)
    rule = ctx._run.registry.losses.get(name) or ctx._run.registry.losses.get(known.name if known else "")
    if rule is None and known is None and ctx.is_certain(name):
        raise ctx.unknown_name(at, name, table.loss_names(ctx.dialect.release))
    if rule is None:
        raise Undecidable(f"netlint has no rule for the loss {name!r}", ctx.span(at))
    return rule


def needs_target(ctx: Options) -> bool:
    rule = _rule(ctx)
    return rule is not None and rule.needs_target


def extra_classes(ctx: Options) -> int:
    rule = _rule(ctx)
    return rule.extra_classes if rule else 0


def is_active(ctx: Context) -> bool:
    """Whether RETURNN computes the layer's loss."""
    if ctx.flags.search and ctx.raw("loss_only_on_non_search"):
        return False
    return ctx.flags.eval and bool(ctx.raw("loss")) and not isinstance(ctx.raw("loss"), Unknown)


def prepare(ctx: Context) -> None:
    """What RETURNN checks and reads before it infers the layer's output."""
    if not ctx.raw("loss") and not (ctx.flags.search and ctx.raw("loss_only_on_non_search")):
        for key in ("loss_scale", "loss_opts"):
            if ctx.raw(key) is not None and not isinstance(ctx.raw(key), Unknown):
                raise Fault(codes.BAD_VALUE, f"has a {key} but no loss", at=key, help=f"remove {key!r}, or name a loss")
    if is_active(ctx):
        try:
            _read_options(ctx, "loss", "loss_opts")
        except Undecidable as gap:
            ctx.unchecked(gap.reason, parameters=True)


def _read_options(ctx: Context, at: str, opts: str) -> LossRule | None:
    rule, options = _rule(ctx, at), ctx.raw(opts) or {}
    if rule is None or doubt_of(options):
        return rule
    if not isinstance(options, dict):
        raise ctx.bad_value(opts, "a dict")
    known = table.loss_class(ctx.option(at), ctx.dialect.release)
    if known and ctx.is_certain():
        for key in () if known.open else options:
            if key not in known.options:
                raise ctx.unknown_name(opts, key, sorted(known.options), codes.UNKNOWN_OPTION)
        for key in sorted(known.required - set(options)):
            raise Fault(codes.MISSING_OPTION, f"lacks {key!r} in its {opts}", at=opts)
    for key in (*rule.layer_options, "custom_inv_norm_factor"):
        ctx.layer((opts, key), None)
    return rule


def check(ctx: Context, at: str, opts: str, output: TensorType, target: TensorType | None) -> None:
    rule = _read_options(ctx, at, opts)
    if rule is None:
        return
    if target is None and rule.needs_target:
        raise Fault(codes.MISSING_OPTION, f"has the loss {ctx.option(at)!r}, which needs a target", at=at)
    ctx.loss_options = opts
    rule.function(ctx, output, target)
