"""Batch normalisation, which is both a layer class and an option of every layer."""

from __future__ import annotations

from typing import Any

from netlint.model import codes, table
from netlint.model.faults import Fault
from netlint.model.tensor import TensorType
from netlint.propagate.graph.reading import Reader

_OPTIONS = (
    *("use_shift", "use_std", "use_sample", "force_sample", "momentum", "epsilon", "update_sample_only_in_training"),
    *("delay_sample_update", "param_version", "gamma_init", "beta_init", "masked_time"),
)


def apply_option(ctx: Reader, output: TensorType) -> None:
    """The option "batch_norm": True, or a dict of options."""
    value = ctx.raw("batch_norm")
    if not value or "batch_norm" in ctx.outcome.waived:
        return
    for key in value if isinstance(value, dict) else ctx.option("batch_norm") and ():
        if key not in _OPTIONS:
            raise ctx.unknown_name("batch_norm", key, _OPTIONS, codes.UNKNOWN_OPTION)
        # The layer class has always had the same options.
        if (known := table.layer_class("batch_norm", ctx.dialect.release)) and known.refused([key]):
            history = known.history("options", key)
            raise ctx.unknown_name("batch_norm", key, (), codes.UNKNOWN_OPTION, history=history)
    declare(ctx, output, ("batch_norm",))


def declare(ctx: Reader, tensor: TensorType, at: tuple[Any, ...] = ()) -> None:
    if not ctx.has((*at, "masked_time")) and ctx.dialect.has("batch_norm_v2"):
        _refuse_unstated_masking(ctx, at)
    version = ctx.one_of((*at, "param_version"), (0, 1, 2), 2 if ctx.dialect.has("batch_norm_v2") else 0)
    if version == 2 and ctx.dialect.lacks("batch_norm_has_version_2"):
        history = ctx.dialect.history("batch_norm_has_version_2")
        raise ctx.unknown_name((*at, "param_version"), 2, (), history=history)
    names = ["mean", "variance"]
    names += [name for name, use in (("gamma", "use_std"), ("beta", "use_shift")) if ctx.option((*at, use), True)]
    if tensor.known and tensor.dtype and not tensor.dtype.startswith("float"):
        raise Fault(codes.UNSUITABLE_INPUT, f"cannot normalise {tensor.dtype} data")
    if version == 2:
        feature = tensor.feature_dim or tensor.dims[tensor.require_axis("feature")]
        axes = [ctx.sized(feature, "features")]
    else:
        spread = {*tensor.spatial_axes, tensor.batch_axis}
        axes = [
            ctx.sized(1, "broadcast axis") if axis in spread else ctx.sized(dim, "features")
            for axis, dim in enumerate(tensor.dims)
        ]
    prefix = (f"{ctx.name}_{ctx.outcome.tensor_name}_", "", "v2_")[version]
    for name in names:
        ctx.parameter(f"batch_norm/{prefix}{name}", *axes)
    measures = ctx.flags.train or not ctx.option(
        (*at, "update_sample_only_in_training"), ctx.dialect.has("batch_norm_v2")
    )
    masks = measures and tensor.known and ctx.option((*at, "masked_time"), True)
    if (
        masks
        and (tensor.time_axis is None or tensor.batch_axis is None)
        and ctx.dialect.has("batch_norm_masks_need_time")
    ):
        message = f"masks the time axis for batch norm, but {tensor} lacks a time or batch axis"
        raise Fault(
            codes.UNSUITABLE_INPUT,
            message,
            help='set "masked_time": False',
            note=ctx.dialect.history("batch_norm_masks_need_time"),
        )
    if masks:
        _check_single_feature(ctx, tensor)


def _check_single_feature(ctx: Reader, tensor: TensorType) -> None:
    """Old releases lose the static shape when they flatten a second axis, and an axis of size 1 then broadcasts."""
    features, change = tensor.feature_dim, "batch_norm_of_one_feature_broken"
    flattens = any(axis != tensor.time_axis for axis in tensor.spatial_axes)
    if flattens and features and features.size_or_unknown == 1 and ctx.dialect.has(change):
        message = f"has batch norm over the one feature of {tensor}, which this release cannot mask"
        note = ctx.dialect.history(change)
        raise Fault(codes.UNSUITABLE_INPUT, message, help='set "masked_time": False', note=note)


def _refuse_unstated_masking(ctx: Reader, at: tuple[Any, ...]) -> None:
    """The edit also pins the defaults that changed with it, so that values and variables stay as they were."""
    old = {"masked_time": True, "param_version": 0, "momentum": 0.99}
    old |= {"update_sample_only_in_training": False, "delay_sample_update": False}
    if at and not isinstance(ctx.raw(at), dict):
        edits = ctx.edit(at, old, safe=True)
    else:
        unset = [key for key in old if not ctx.has((*at, key))]
        edits = tuple(edit for key in unset for edit in ctx.edit((*at, key), old[key], safe=True))
    advice = 'add "masked_time": True, which is the old default, or False'
    ctx.refuse("batch_norm_v2", "leaves batch norm's masked_time unstated", at=at or None, help=advice, edits=edits)
