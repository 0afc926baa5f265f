"""The one table of what differs by `behavior_version` or by release."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from netlint.model.release import NEWEST, Release


class Change(NamedTuple):
    """A behaviour that holds from a `behavior_version` upward, or over a range of releases (both ends included)."""

    behavior_version: int = 0
    first: Release | None = None
    last: Release | None = None


CHANGES: dict[str, Change] = {
    "from_required": Change(1),
    "optimizer_flags_refused": Change(2),
    "dot_named_axes": Change(3),
    "broadcast_needs_out_shape": Change(4),
    "integer_axes_refused": Change(5),
    "merge_dims_keeps_order": Change(6),
    "positional_axes_refused": Change(7),
    "conv_needs_in_spatial_dims": Change(8),
    "channels_first_by_default": Change(9),
    "conv_bias_by_default": Change(10),
    "size_one_axes_do_not_match": Change(11),
    "batch_norm_v2": Change(12),
    "rec_output_time_checked": Change(13),
    "dot_strict_matching": Change(14),
    "strict_dim_equality": Change(16),
    "window_axis_first": Change(18),
    "plain_device_names": Change(first=Release(20221026, 0)),
    "lstm_is_nativelstm2": Change(first=Release(20211201, 141837)),
    "nativelstm_refuses_state": Change(first=Release(20211201, 141837)),
    "cells_lose_rnn_scope": Change(first=Release(20221114, 192410)),
    "self_attention_needs_dense_input": Change(first=Release(20220220, 145809)),
    "unmask_needs_a_loop": Change(first=Release(20220310, 113152)),
    "cond_needs_layer_dicts": Change(first=Release(20221123, 152014)),
    "tensor_shape_is_read_only": Change(first=Release(20210921, 223001)),
    "time_is_never_the_feature": Change(first=Release(20211130, 163233)),
    "dynamic_axes_are_compared": Change(first=Release(20211130, 163233)),
    "batch_norm_masks_need_time": Change(first=Release(20211130, 163233)),
    "loops_need_tagged_lengths": Change(first=Release(20261022, 211313)),  # the oldest release it was seen in
    "merged_batch_loses_lengths": Change(first=Release(20261022, 211313)),  # likewise
    "dot_masks_its_sources": Change(first=Release(20261022, 211313)),  # likewise
    "loop_source_is_checked": Change(first=Release(20261022, 211313)),  # likewise
    "configs_in_packages_are_imported": Change(first=Release(20230216, 112717)),
    "config_annotations_are_strings": Change(first=Release(20230224, 154303)),
    "backend_required": Change(first=Release(20230405, 0)),
    "pad_masks_sequences": Change(21),
    "combine_dims_keeps_order": Change(first=Release(20210825, 90421)),
    "split_dims_marks_feature": Change(first=Release(20210922, 145802)),
    "split_dims_marks_time": Change(first=Release(20211001, 122256)),
    "merge_dims_marks_feature": Change(first=Release(20211013, 165332)),
    "pad_names_each_axis": Change(first=Release(20211126, 182417)),
    "pool_is_laid_out_as_conv": Change(first=Release(20211129, 120244)),
    "padded_axes_are_terms": Change(first=Release(20211214, 153941)),
    "merged_axes_are_terms": Change(first=Release(20220104, 224527)),
    "split_dims_keeps_kind": Change(first=Release(20220117, 133800)),
    "conv_lengths_are_terms": Change(first=Release(20220223, 184412)),
    "conv_strides_with_dilation": Change(first=Release(20221117, 112647)),
    "sizes_are_plain_integers": Change(first=Release(20230414, 234522)),
    "conv_filter_has_tags": Change(first=Release(20230531, 113338)),
    "average_pool_mask_broken": Change(first=Release(20250304, 2245)),
    "transposed_conv_padding_in_lower_case": Change(first=Release(20260104, 203800)),
    "old_signal_layers_broken": Change(first=Release(20261022, 0)),
    "weight_noise_saves_state": Change(first=Release(20261022, 211313)),  # the oldest release it was seen in
    "split_dims_marks_wrong_feature": Change(first=Release(20210922, 145802), last=Release(20211001, 101325)),
    "variable_has_no_batch_axis": Change(first=Release(20211130, 0)),
    "range_in_axis_drops_axes": Change(first=Release(20210921, 0)),
    "slice_is_a_term": Change(first=Release(20220627, 0)),
    "segment_layers_broken": Change(first=Release(20210921, 223001)),
    "slice_nd_static_tag_broken": Change(first=Release(20221224, 120821)),
    "gather_forgets_time": Change(first=Release(20230630, 0)),
    "top_k_mask_broken": Change(first=Release(20261022, 211313)),  # the oldest release it was seen in
    "lengths_must_be_defined": Change(first=Release(20221224, 120821)),
    "fill_unused_broken": Change(first=Release(20261022, 211313)),  # with TensorFlow 2; older ones also ran on 1
    "dim_needs_dimension": Change(first=Release(20230224, 154303)),
    "tensor_dim_is_read_only": Change(first=Release(20211130, 163233)),
    "loss_needs_target_features": Change(first=Release(20220627, 145923)),
    "loss_needs_marked_time": Change(first=Release(20230630, 235353)),
}


@dataclass(frozen=True)
class Dialect:
    """The RETURNN that a config is checked against."""

    release: Release = NEWEST
    behavior_version: int = 0
    upgraded_from: int | None = None
    """The config's own version, while a rule is asked what would compute something else at this one."""

    def has(self, change: str) -> bool:
        """Whether the named entry of `CHANGES` holds."""
        since, first, last = CHANGES[change]
        return self.behavior_version >= since and (first or self.release) <= self.release <= (last or self.release)

    def gains(self, change: str) -> bool:
        """Whether it holds here, and did not at `upgraded_from`."""
        return self.upgraded_from is not None and self.upgraded_from < CHANGES[change][0] and self.has(change)
