"""The one table of behaviour that differs by `behavior_version` or by release.

A release is named after the time of its commit, so each date is that of the commit which made the change.
scripts/date_change.py finds it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from netlint.model.faults import Fault
from netlint.model.lifetime import Lifetime, holds, parse_lifetime
from netlint.model.published import history_of_error
from netlint.model.release import NEWEST, Release

_VERSIONS_INTRODUCED = parse_lifetime(
    "20210818.110131 20210827.132226 20211108.200927 20211123.200415 20211126.122102 20211127.44319 20211129.235246 "
    "20211201.140305 20211203.170110 20211207.20241 20211217.121942 20220106.84839 20221013.140224 20221019.145714 "
    "20221116.161235 20221116.213604 20230419.150438 20230902.224924 20231113.113322 20240105.13626 20240425.174222"
)
"""From `behavior_version` 1 up. A release treats a version that is newer than itself as the newest that it knows."""


class Change(NamedTuple):
    """A behaviour that holds over some releases, from a `behavior_version` upward."""

    lifetime: Lifetime
    what: str
    behavior_version: int = 0


def _versioned(version: int, what: str) -> Change:
    return Change((_VERSIONS_INTRODUCED[version - 1],), what, version)


def _dated(lifetime: str, what: str) -> Change:
    return Change(parse_lifetime(lifetime), what)


CHANGES: dict[str, Change] = {
    "from_required": _versioned(1, "a layer must have `from`"),
    "optimizer_flags_refused": _versioned(2, "switches such as `adam = True` are refused"),
    "dot_named_axes": _versioned(3, "dot layers must name their axes"),
    "broadcast_needs_out_shape": _versioned(4, "broadcasting all sources needs `out_shape`"),
    "integer_axes_refused": _versioned(5, "integer axes are refused"),
    "merge_dims_keeps_order": _versioned(6, "merge_dims keeps the order given"),
    "positional_axes_refused": _versioned(7, "axis names that depend on order are refused"),
    "conv_needs_in_spatial_dims": _versioned(8, "conv and pool over several axes need `in_spatial_dims`"),
    "channels_first_by_default": _versioned(9, "conv and pool put channels first on a GPU"),
    "conv_bias_by_default": _versioned(10, "conv layers have a bias by default"),
    "size_one_axes_do_not_match": _versioned(11, "axes of size 1 match no others"),
    "batch_norm_v2": _versioned(12, "batch norm has new defaults and variables"),
    "rec_output_time_checked": _versioned(13, "a loop's output must have its time axis"),
    "dot_strict_matching": _versioned(14, "dot layers match axes strictly"),
    "strict_dim_equality": _versioned(16, "dim tags of equal size are not equal"),
    "zoneout_gives_its_output": _versioned(17, "zoneoutlstm gives its output after zoneout"),
    "window_axis_first": _versioned(18, "window layers put their axis first"),
    "pad_masks_sequences": _versioned(21, "pad layers heed sequence lengths"),
    "preloads_ignore_prefixes": _dated("20191203.152631", "a preload heeds `ignore_params_prefixes`"),
    "transposed_conv_needs_trims": _dated(
        "20201122.332 20210603.131312", "transposed_conv needs a tuple for `remove_padding`"
    ),
    "batch_norm_of_one_feature_broken": _dated(
        "20201223.155209 20220106.101528", "masked batch norm fails on one feature over several axes"
    ),
    "split_dims_pads": _dated("20210120.232312", "split_dims splits a dynamic axis into pieces of any size"),
    "switch_takes_numbers": _dated("20210126.4322", "switch layers take numbers for their branches"),
    "merged_time_is_forgotten": _dated("20210210.173130", "no axis takes the place of a time axis that is merged away"),
    "split_takes_any_layout": _dated("20210211.82525", "split takes an input with several static axes"),
    "loading_moves_rnn_scope": _dated("20210511.193506", 'loading finds LSTM weights that were saved under "rnn/"'),
    "combine_dims_keeps_order": _dated("20210825.90421", "combine_dims keeps the order given"),
    "loops_need_tagged_lengths": _dated("20210825.133218", "a loop needs the lengths of its axis"),
    "split_dims_resets_feature": _dated("20210825.133218", "split_dims forgets where the feature axis was"),
    "dot_masks_its_sources": _dated("20210908.1435", "dot layers mask their sources"),
    "dot_compares_dynamic_axes": _dated("20210908.1435", "dot layers check the dynamic axes that they pair"),
    "range_in_axis_drops_axes": _dated("20210910.230032", "range_in_axis drops the other axes"),
    "conv_axes_derive": _dated("20210917.220332", "a convolved axis is matched with the one that it comes from"),
    "static_axes_pair_by_tag": _dated("20210917.220332", "static axes of different sources are paired by their tags"),
    "preloads_map_names": _dated("20210918.142311", "a preload heeds `var_name_mapping`"),
    "merging_slid_time_broken": _dated(
        "20210921.182053 20220127.162450", "a convolved or pooled axis cannot be merged into the batch"
    ),
    "segment_layers_broken": _dated("20210921.223001", "the segment layers fail"),
    "tensor_shape_is_read_only": _dated("20210921.223001", "a tensor's shape cannot be set"),
    "split_dims_marks_feature": _dated("20210922.145802", "split_dims marks the feature axis"),
    "split_dims_marks_wrong_feature": _dated(
        "20210922.145802 20211001.122256", "split_dims marks the -1 piece as the feature axis"
    ),
    "sharing_crosses_the_loop": _dated("20210927.135416", "a layer outside a loop can share with one inside"),
    "split_dims_marks_time": _dated("20211001.122256", "split_dims marks the time axis"),
    "merge_dims_marks_feature": _dated("20211013.165332", "merge_dims marks the feature axis"),
    "time_is_never_the_feature": _dated("20211013.165332", '"F" never stands for the time axis'),
    "reduce_masks_every_axis": _dated("20211121.172114", "reduce masks dynamic axes other than time"),
    "reduce_keeps_tags": _dated("20211123.200415", "reduce keeps the dim tags of static axes"),
    "variable_has_no_batch_axis": _dated("20211124.190430", "variable layers have no batch axis by default"),
    "pad_names_each_axis": _dated("20211126.182417", "pad layers take one padding for each axis named"),
    "axes_named_by_size": _dated("20211127.44319", 'an axis can be named as "dim:N"'),
    "pool_is_laid_out_as_conv": _dated("20211129.120244", "pool layers order their axes as conv layers do"),
    "dynamic_axes_are_compared": _dated("20211129.120244", "axes of different lengths do not match"),
    "lengthened_axes_are_terms": _dated("20211130.124101", "prefixed and postfixed axes lose their names"),
    "tensor_dim_is_read_only": _dated("20211130.163233", "a tensor's `dim` cannot be set"),
    "cells_take_more_axes": _dated("20211201.140940", "a cell unit runs over an input with more than three axes"),
    "lstm_is_nativelstm2": _dated("20211201.141837", 'the unit "lstm" means nativelstm2'),
    "nativelstm_refuses_state": _dated("20211201.141837", "the unit nativelstm refuses an initial state"),
    "split_dims_moves_lengths": _dated("20211207.153256", "split_dims keeps lengths where the -1 is not first"),
    "padded_axes_are_terms": _dated("20211214.153941", "axes that are padded alike are equal"),
    "each_axis_matches_once": _dated("20211218.22011", "no two axes of a source match the same axis of another"),
    "loops_infer_dtypes": _dated("20211228.182520", "a layer that reads its own last output need not be float32"),
    "merged_axes_are_terms": _dated("20220104.224527", "axes that are merged alike are equal"),
    "loading_converts_batch_norm": _dated("20220105.220821", "loading converts older batch-norm variables"),
    "batch_norm_has_version_2": _dated("20220105.231520", "batch norm has the `param_version` 2"),
    "batch_norm_masks_need_time": _dated("20220106.11142", "batch norm with `masked_time` needs a time axis"),
    "split_dims_keeps_kind": _dated("20220117.133800", "the pieces of a split axis keep its kind"),
    "decide_is_batch_major": _dated("20220214.111744", "decide puts the batch first outside search too"),
    "equal_axes_match_first": _dated("20220218.165806", "an axis is matched with its equal before any that is like it"),
    "self_attention_needs_dense_input": _dated("20220220.145809", "self_attention needs a dense input"),
    "conv_lengths_are_terms": _dated("20220223.184412", "axes that are strided alike are equal"),
    "first_source_names_each_axis": _dated("20220308.225919", "of two axes that match, the earlier source's stays"),
    "unmask_needs_a_loop": _dated("20220310.113152", "unmask needs a loop"),
    "conv_keeps_time_mark": _dated("20220316.102802", "conv and pool keep the time axis that their input marks"),
    "slice_is_a_term": _dated("20220627.0", "axes that are sliced alike are equal"),
    "loss_needs_target_features": _dated("20220627.145923", "a loss needs a target with a known size"),
    "ctc_loss_counts_classes": _dated("20220923.1938", "ctc_loss checks the number of classes"),
    "products_derive": _dated("20221019.145714", "a merged axis is matched with the one that it comes from"),
    "plain_device_names": _dated("20221026.0", '`device` must be "cpu" or "gpu"'),
    "masked_axis_derives": _dated(
        "20221213.102343", "the axis of `masked_from` must derive from the one that is masked"
    ),
    "cells_lose_rnn_scope": _dated(
        "20221114.202410", 'the variables of TensorFlow\'s cells lose "rnn/" from their names'
    ),
    "conv_strides_with_dilation": _dated("20221117.112647", "conv layers take strides with dilation"),
    "mean_masks_any_axes": _dated("20221121.145821", "reduce takes a mean over time together with other axes"),
    "reduce_flattens_batch_and_time": _dated("20221121.145821", "reduce over batch and time cannot keep its dims"),
    "cond_needs_layer_dicts": _dated("20221123.152014", "the branches of cond must be layer dicts"),
    "lengths_must_be_defined": _dated("20221224.120821", "a dynamic axis must have lengths"),
    "slice_nd_static_tag_broken": _dated("20221224.120821", "slice_nd fails on a static dim tag"),
    "configs_in_packages_are_imported": _dated("20230216.112717", "a config in a package is imported as a module"),
    "dot_never_broadcasts": _dated("20230216.160810", "dot layers do not pair an axis of size 1 with another"),
    "dot_takes_auto": _dated("20230216.162028", 'dot layers take "auto" for var1 and var2'),
    "config_annotations_are_strings": _dated("20230224.154303", "a config's annotations are not evaluated"),
    "dim_needs_dimension": _dated("20230224.154303", "`Dim` and `DimensionTag` take the dimension first, and need it"),
    "backend_required": _dated("20230405.0", "a config must name its backend"),
    "sizes_are_plain_integers": _dated("20230414.234522", "sizes cannot be NumPy integers"),
    "conv_filter_has_tags": _dated("20230531.113338", "a conv layer's filter is matched by its dim tags"),
    "preloads_fall_back": _dated("20230627.135908", "a preload heeds `custom_missing_load_func`"),
    "gather_forgets_time": _dated("20230630.0", "gather layers drop the time mark"),
    "derived_axes_need_one_size": _dated(
        "20230630.144332", "axes that derive from one match only if their sizes agree"
    ),
    "loss_needs_marked_time": _dated("20230630.235353", "a loss needs a marked time axis"),
    "cells_move_features_last": _dated("20230825.121159", "a cell unit takes further axes in any order"),
    "average_pool_mask_broken": _dated("20250304.2245", "masked average pooling fails"),
    "transposed_conv_padding_in_lower_case": _dated("20260104.203800", "transposed_conv needs `padding` in lower case"),
    "old_signal_layers_broken": _dated("20261022.0", "the older signal-processing layers fail"),
    "fill_unused_broken": _dated("20261022.211313", "fill_unused fails"),
    "loop_source_is_checked": _dated("20261022.211313", "a loop's source must have its axis"),
    "merged_batch_loses_lengths": _dated("20261022.211313", "lengths are lost when the batch is merged"),
    "top_k_mask_broken": _dated("20261022.211313", "top_k fails over a dynamic axis"),
    "weight_noise_saves_state": _dated("20261022.211313", "weight noise saves a random generator's state"),
}


def newest_behavior_version(release: Release) -> int:
    """Of those whose effect on net dicts netlint knows in full."""
    return sum(introduced <= release for introduced in _VERSIONS_INTRODUCED)


@dataclass(frozen=True)
class Dialect:
    """The RETURNN that a config is checked against."""

    release: Release = NEWEST
    behavior_version: int = 0
    upgraded_from: int | None = None
    """The config's own version, while a rule is asked what would compute something else at this one."""

    def has(self, change: str) -> bool:
        """Whether the named entry of `CHANGES` holds. Ask last: `netlint releases` tries each answer."""
        lifetime, _, since = CHANGES[change]
        return self.behavior_version >= since and holds(lifetime, self.release, "change", change)

    def lacks(self, change: str) -> bool:
        return not self.has(change)

    def gains(self, change: str) -> bool:
        """Whether it holds here, and did not at `upgraded_from`."""
        since = CHANGES[change].behavior_version
        return self.upgraded_from is not None and self.upgraded_from < since and self.has(change)

    def history(self, change: str) -> str | None:
        """The note for an error that is one only because of what `has(change)` says."""
        return history_of_error(CHANGES[change].lifetime, self.release)

    @contextmanager
    def blaming(self, change: str) -> Iterator[None]:
        """Gives that note to a fault that is raised inside."""
        try:
            yield
        except Fault as fault:
            fault.note = fault.note or self.history(change)
            raise
