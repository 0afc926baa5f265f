"""The classes that reduce, cut, gather, join and make axes, against real RETURNN."""

import pytest
from support.coverage import CANNOT_BUILD
from support.oracle import Code, config_text, lint, source_of

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options

HEADER = """
B, T, U, new = batch_dim, SpatialDim("time"), SpatialDim("other"), SpatialDim("new")
H, K = SpatialDim("heads", 3), SpatialDim("pair", 2)
F, G, V = FeatureDim("feat", 6), FeatureDim("gates", 4), FeatureDim("vocab", 5)
"""
B, T, U, NEW, H, K, F, G, V = map(Code, ["B", "T", "U", "new", "H", "K", "F", "G", "V"])
INPUTS = {
    "data": {"dim_tags": [B, T, F]},
    "tbf": {"dim_tags": [T, B, F]},
    "bft": {"dim_tags": [B, F, T]},
    "bthf": {"dim_tags": [B, T, H, F]},
    "bfth": {"dim_tags": [B, F, T, H], "feature_dim_axis": 1},
    "buf": {"dim_tags": [B, U, F]},
    "bug": {"dim_tags": [B, U, G]},
    "bf": {"dim_tags": [B, F]},
    "bare": {"dims": [B, T, F], "dtype": "float32"},
    "labels": {"dim_tags": [B, T], "sparse_dim": V},
    "flags": {"dim_tags": [B, T], "dtype": "bool"},
    "ib": {"dim_tags": [B], "dtype": "int32"},
    "ibt": {"dim_tags": [B, T], "dtype": "int32"},
    "ibu": {"dim_tags": [B, U], "dtype": "int32"},
    "ibk": {"dim_tags": [B, K], "dtype": "int32"},
}


def layer(name, source=None, **options):
    return {"class": name, **({} if source is None else {"from": source}), **options}


HELPERS = {
    "matrix": layer("variable", shape=[F, G]),
    "table": layer("variable", shape=[V, F]),
    "one": layer("constant", value=1),
    "lengths": layer("length", "data"),
    "steps": layer("range_in_axis", "data", axis="T"),
    "packed": layer("flatten_batch", "data", batch_major=False),
    "merged": layer("merge_dims", "data", axes=["B", "T"]),
    "chunks": layer("time_chunking", "data", chunk_size=4, chunk_step=2),
    "state": layer("random_state_init"),
    "widened": layer("expand_dims", "data", axis="spatial"),
}


def arguments(network):
    """The network with the helpers that it names, and the inputs that those read."""
    network = {**network, **{name: entry for name, entry in HELPERS.items() if repr(name) in source_of(network)}}
    used = [key for key in INPUTS if key == "data" or f"'data:{key}'" in source_of(network)]
    return network, {key: {**INPUTS[key], "available_for_inference": True} for key in used}


def agree(oracle, network, **settings):
    return oracle.agree(*arguments(network), header=HEADER, **settings)


def side_by_side(layers):
    return {f"l{index}": {**entry, "is_output_layer": True} for index, entry in enumerate(layers)}


BUILDS = {
    "reinterpret_data": [
        layer("reinterpret_data", "data", switch_axes="TF"),
        layer("reinterpret_data", "data:bthf", set_axes={"T": "dim:3", "F": None}),
        layer("reinterpret_data", "data:tbf", set_axes={"T": 2}, enforce_batch_major=True),
        layer("reinterpret_data", "data:bare", set_axes={"T": T, "F": F}),
        layer("reinterpret_data", "data", size_base="data:buf", out_shape={B, U, F}),
        layer("reinterpret_data", "data", set_dim_tags={T: NEW}, out_shape={B, NEW, F}),
        layer("reinterpret_data", "data:ibt", set_sparse=True, set_sparse_dim=7, increase_sparse_dim=1),
        layer("reinterpret_data", "data:labels", set_sparse=False, enforce_time_major=True),
    ],
    "reduce": [
        layer("reduce", "data:tbf", mode="mean", axis="T"),
        layer("reduce", "data:tbf", mode="max", axis=1),
        layer("reduce", "data:bfth", mode="sum", axes=["T", "dim:3"], keep_dims=True),
        layer("reduce", "data:bfth", mode="logsumexp", axis="F"),
        layer("reduce", "data", mode="argmax", axis=F, out_shape={B, T, F}),
        layer("reduce", "data", mode="AVG", axes=["B", "T"]),
        layer("reduce", "data:bare", mode="min", axis=T),
        layer("reduce", "data:flags", mode="any", axis="T"),
    ],
    "cumsum and top_k": [
        layer("cumsum", "data:tbf", reverse=True),
        layer("top_k", "data:bft", axis="F", k=2),
        layer("copy", "l1/indices"),
        layer("top_k", "data:bthf", axis=[H, F], k="one", k_dim=NEW, out_shape={B, T, NEW}),
        layer("copy", "l3/indices0"),
    ],
    "lengths and ranges": [
        layer("length", "data:tbf"),
        layer("length", "data", axis=F),
        layer("length", "data", axis="B"),
        layer("length", "data", add_time_axis=True, sparse=True),
        layer("range_in_axis", "data:labels", axis="sparse_dim", sparse=True),
        layer("range", start=1, limit=8, delta=2, dtype="float32"),
        layer("range_from_length", "lengths", out_shape={B, T}),
        layer("range_from_length", "data:ib"),
        layer("range_from_length", "data:ib"),
        layer("combine", ["l7", "l8"], kind="add"),
        layer("seq_len_mask", "data", mask_value=0.0, start="data:ib", window_start="data:ib", window_size=2),
    ],
    "slices": [
        layer("slice", "data", axis="F", slice_start=1, slice_end=-1, slice_step=3),
        layer("slice", "data", axis="T", slice_end=4),
        layer("slice", "data:bft", axis=T, slice_start=1, out_shape={B, F, Code("T.sub_left(1)")}),
        layer("slice_nd", "data:tbf", start="data:ib", size=2),
        layer("slice_nd", "data", start="data:ibu", size=None),
        layer("slice_nd", "data", start="data:ib", size="lengths", out_shape={B, T, F}),
        layer("slice_nd", "data", start=1, size=K, axis="F"),
    ],
    "split": [
        layer("split", "data:bft", num_splits=3),
        layer("copy", "l0/2"),
        layer("split", "data:bthf", axis="dim:3", size_splits=[1, 2]),
        layer("copy", "l2/1"),
        layer("split", "data", axis=F, out_dims=[K, G]),
        layer("copy", "l4/1", out_shape={B, T, G}),
    ],
    "layout": [
        layer("squeeze", "widened", axis="auto"),
        layer("expand_dims", "data:bf", axis="T", dim=2),
        layer("expand_dims", "data:bft", axis="f"),
        layer("expand_dims", "data:tbf", axis=1, dim=K),
        layer("swap_axes", "data:bfth", axis1="F", axis2="T"),
        layer("transpose", "data:bthf", perm={"B": "T"}),
        layer("transpose", "data", perm=["F", "T", "B"]),
    ],
    "constants and variables": [
        layer("constant", value=True, with_batch_dim=True),
        layer("constant", value=1.5, shape=[B, T, F, H], feature_dim=F, shape_deps=["data"]),
        layer("variable", shape=(2, 3), add_batch_axis=True, add_time_axis=True),
        layer("variable", shape=[G, F], param_name="param", init_by_layer="matrix"),
        layer("variable", shape=[2], dtype="int32", trainable=False, saveable=False),
        layer("variable_assign", var="matrix", value="l3", op="add"),
        layer("variable_read", var="matrix", control_dependencies=["l5"]),
    ],
    "random numbers": [
        layer("random", shape=[B, T, F], distribution="normal", shape_deps="data"),
        layer("random", shape=[2, 3], distribution="uniform", bound=1.0, algorithm=2),
        layer("random", shape=[F, G], distribution="truncated_normal", static=True, feature_dim=F),
        layer("random", shape=[F], distribution="uniform", maxval=1.0, explicit_state="state"),
        layer("rand_int", shape=[B, 4], maxval=5, sparse_dim=V),
    ],
    "dot": [
        layer("dot", ["data", "data:bft"], red1="F", red2="F", var1="T", var2="T"),
        layer("dot", ["data:bthf", "matrix"], reduce=F, var1="auto", var2="auto"),
        layer("dot", ["data:tbf", "data:bf"], red1=-1, red2=-1, var1="T", var2=None),
        layer("dot", ["data:tbf", "data:bf"], reduce="F", var1="T", var2=None, add_var2_if_empty=False),
        layer("dot", ["data", "data:bft"]),
        layer("dot", ["data:labels", "table"], reduce=V, var1="auto", var2="auto"),
    ],
    "gather": [
        layer("gather", "data:tbf", position=0, axis="T"),
        layer("gather", "data:bfth", position="data:ibu", axis="T"),
        layer("gather", "data", position="data:ibt", axis="F"),
        layer("gather", "table", position="data:labels", axis=V),
        layer("gather_nd", "data:tbf", position="data:ibu"),
        layer("scatter_nd", "data", position="data:ibt", position_axis="T", output_dim_via_time_from="data:buf"),
        layer("search_sorted", sorted_sequence="data:ibt", values="data:ibu", axis="T"),
        layer("boolean_mask", "data:tbf", mask="data:flags", dims=[B, T], out_dim=NEW),
        layer("remove", "data:labels", symbol=-1, out_dim=T),
    ],
    "longer axes": [
        layer("postfix_in_time", "data", postfix="data:bf", repeat=2, out_shape={B, Code("T + 2"), F}),
        layer("prefix_in_time", "data:labels", prefix=0),
        layer("prefix_in_time", "data", repeat="data:ib", size_base="data:buf"),
        layer("repeat", "data:bft", repetitions="data:ibt", axis="T"),
        layer("repeat", "data", repetitions=2, axis="F"),
        layer("tile", "data:bthf", multiples={F: 2, H: 3}),
        layer("shift_axis", "data", axis="T", amount=1),
        layer("shift_axis", "data", axis="F", amount=-2, pad=False),
    ],
    "joining": [
        layer("concat", [("data:tbf", "F"), ("data", "F")]),
        layer("concat", [("data", T), ("data:buf", U)], out_shape={B, Code("T + U"), F}),
        layer("concat", [("data", F), ("data:bug", G)], allow_broadcast=True, out_dim=NEW),
        layer("stack", ["data", "data:bf"]),
        layer("stack", ["data:tbf", "data"], axis=0, out_spatial_dim=K),
    ],
    "reshaping": [
        layer("reshape", "data:bft", in_dims=["F"], out_dims=[K, H]),
        layer("split_batch_time", "merged", base="data"),
        layer("unflatten_batch", "packed"),
        layer("unflatten_nd", "data", sizes="data:ibk", num_axes=2),
        layer("time_unchunking", "chunks", chunking_layer="chunks", out_shape={B, T, F}),
    ],
    "weights and scores": [
        layer("weighted_sum", "data:bthf", axes="static"),
        layer("weighted_sum", "data", axes="F", size=[3], padding="valid"),
        layer("elemwise_prod", "data:bthf", axes=["F", "dim:3"]),
        layer("normalize_length_scores", "data"),
        layer("apply_length_distribution", ["data", "data:bft"]),
    ],
}


@pytest.mark.parametrize("group", BUILDS)
def test_outputs_and_parameters_are_those_of_returnn(oracle, group):
    agree(oracle, side_by_side(BUILDS[group]), builds=True)


FAULTS = [
    ("NL104", layer("reinterpret_data", "data", switch_axes="BT")),
    ("NL203", layer("reinterpret_data", "data", set_dim_tags={F: G})),
    ("NL205", layer("reinterpret_data", "data", set_sparse_dim=3)),
    ("NL202", layer("reinterpret_data", "data", size_base="data:bf")),
    ("NL205", layer("reduce", "data:labels", mode="max", axis="T")),
    ("NL201", layer("reduce", "data", mode="max", axis=H)),
    ("NL104", layer("reduce", "data", mode="median", axis="T")),
    ("NL205", layer("reduce", "data:ibt", mode="mean", axis="T")),
    ("NL205", layer("reduce", "steps", mode="sum", axis="T")),
    ("NL205", layer("top_k", "data", axis="F", k=7)),
    ("NL205", layer("top_k", "data", axis="T", k=2)),
    ("NL201", layer("length", "data:bf")),
    ("NL104", layer("range", limit=2.5)),
    ("NL205", layer("range_from_length", "data:bf")),
    ("NL205", layer("seq_len_mask", "data", mask_value=0)),
    ("NL205", layer("slice", "data", axis="F", slice_end=8)),
    ("NL104", layer("slice", "data", axis="T", slice_start=-1)),
    ("NL203", layer("slice", "data", axis="F", slice_end=3, out_dim=K)),
    ("NL104", layer("slice_nd", "data", start="data:ib", size=K)),
    ("NL205", layer("slice_nd", "data", size=None)),
    ("NL205", layer("split", "data", num_splits=4)),
    ("NL205", layer("split", "data", size_splits=[2, 3])),
    ("NL204", layer("split", "data", axis="T", num_splits=2)),
    ("NL104", layer("split", "data", axis=-1, num_splits=2)),
    ("NL205", layer("squeeze", "data", axis="F")),
    ("NL205", layer("expand_dims", "data:labels", axis="f")),
    ("NL104", layer("transpose", "data", perm=["T", "B"])),
    ("NL104", layer("constant", value=1.5, dtype="int32")),
    ("NL204", layer("variable", shape=[T, F])),
    ("NL202", layer("variable_assign", var="table", value="matrix")),
    ("NL104", layer("random", shape=[2], distribution="uniform")),
    ("NL205", layer("rand_int", shape=[2], maxval="lengths")),
    ("NL202", layer("dot", ["data", "data:bug"], reduce="F", var1="T", var2="T")),
    ("NL202", layer("dot", ["data", "data:buf"], reduce="T", var1="F", var2="F")),
    ("NL202", layer("dot", ["data", "data:buf"], reduce="F", var1="T", var2=None)),
    ("NL201", layer("dot", ["data", "data:bug"], reduce=F, var1="auto", var2="auto")),
    ("NL205", layer("gather", "data", position="data:bf", axis="T")),
    ("NL205", layer("remove", "data:labels", symbol=0)),
    ("NL205", layer("postfix_in_time", "data:labels")),
    ("NL205", layer("prefix_in_time", "data", repeat="data:ib")),
    ("NL205", layer("tile", "data", multiples={"T": 2})),
    ("NL205", layer("shift_axis", "data", axis="F", amount=1)),
    ("NL202", layer("concat", [("data", "F"), ("data:bf", "F")])),
    ("NL203", layer("concat", [("data", "F"), ("data", "F")], out_dim=G)),
    ("NL205", layer("stack", ["data", "data:ibt"])),
    ("NL202", layer("reshape", "matrix", in_dims=[F], out_dims=[K, K])),
    ("NL205", layer("flatten_batch", "data:bthf", axis=H)),
    ("NL205", layer("unflatten_batch", "data")),
    ("NL204", layer("elemwise_prod", "data", axes="T")),
]


@pytest.mark.parametrize(("code", "entry"), FAULTS, ids=[f"{entry['class']}-{code}" for code, entry in FAULTS])
def test_what_returnn_rejects_is_an_error(oracle, code, entry):
    result = agree(oracle, {"output": entry}, builds=False)
    assert [finding.code for finding in result.findings if finding.severity == "error"] == [code]


@pytest.mark.parametrize(
    ("version", "builds", "entry"),
    [
        (2, True, layer("dot", ["data", "data:buf"], red1=-1, red2=-1, var1="T", var2="T")),
        (3, False, layer("dot", ["data", "data:buf"], red1=-1, red2=-1, var1="T", var2="T")),
        (3, False, layer("dot", ["data", "data:bft"])),
        (3, True, layer("dot", ["data", "data:bf"], reduce="F")),
        (13, True, layer("dot", ["data:bthf", "plain"], reduce="F")),
        (14, True, layer("dot", ["data:bthf", "plain"], reduce="F")),
        (3, True, layer("slice_nd", "data", start="one", size=2)),
        (4, False, layer("slice_nd", "data", start="one", size=2)),
        (5, False, layer("reduce", "data", mode="max", axis=1)),
    ],
)
def test_behavior_versions(oracle, version, builds, entry):
    network = {"output": entry, "plain": layer("variable", shape=[3, 6])}
    agree(oracle, network, builds=builds, behavior_version=version)


@pytest.mark.parametrize("moved_out", [True, False])
def test_inside_a_loop(oracle, moved_out):
    unit = {
        "energy": layer("dot", ["data:source", "base:data:buf"], reduce=F, var1=None, var2=U),
        "best": layer("reduce", "energy", mode="argmax", axis=U),
        "window": layer("slice_nd", "base:data:buf", start="best", size=3),
        "frame": layer("gather", "window", position=1, axis="dim:3"),
        "noise": layer("random", shape=[B, F], distribution="normal"),
        "total": layer("cumsum", "frame"),
        "output": layer("concat", [("total", F), ("noise", F)]),
    }
    network = {
        "output": layer("rec", "data", unit=unit, optimize_move_layers_out=moved_out),
        "other": layer("copy", "data:buf"),
    }
    agree(oracle, network, builds=True, behavior_version=16)


SEGMENTS = {
    "segment_input": (layer("segment_input", "data", window=3), "[B,T,F(6)]"),
    "unsegment_input": (layer("unsegment_input", "data"), "[B,T,F(6)]"),
    "classes_to_segments": (layer("classes_to_segments", "data:classes", window=3, num_classes=5), "[B,T,F(5)]"),
    "classes_to_length_distribution": (
        layer("classes_to_length_distribution", "data:classes", window=3),
        "[B,T(1),F(3)]",
    ),
    "classes_to_length_distribution_global": (
        layer("classes_to_length_distribution_global", "data:classes", window=3, broadcast_axis="feature"),
        "[B,T(3),F(1)]",
    ),
    "segment_alignment": (layer("segment_alignment", "data:classes", window=3, num_classes=5), "[B,T(3),F(5)]"),
    "flatten_time": (layer("flatten_time", "data"), "[B,T(1),F]"),
    "swap_time_feature": (layer("swap_time_feature", "data"), "[B,T(6),F]"),
    "fill_unused": (layer("fill_unused", "data"), "[B,T,F(6)]"),
}


def old_output(entry, release):
    text = config_text({"output": entry}).replace("from returnn", "# from returnn")
    result = analyse("old.config", Options(returnn_version=release), text)
    assert [finding.message for finding in result.findings if finding.severity == "error"] == []
    return str(result.layers["output"].output)


@pytest.mark.parametrize("name", [name for name in SEGMENTS if name in CANNOT_BUILD])
def test_segment_layers_build_only_in_old_releases(oracle, name):
    entry, shape = SEGMENTS[name]
    oracle.agree({"output": entry}, builds=False)
    assert old_output(entry, "1.20200624.213954") == shape


@pytest.mark.parametrize(
    ("entry", "shape"),
    [
        (layer("variable", shape=[3]), "[B,F(3)]"),
        (layer("slice", "data", axis="F", slice_start=-2), "[B,T,F(2)]"),
        (layer("slice", "data", axis="T", slice_end=4), "[B,T,F(6)]"),
        (layer("remove", "data:classes", symbol=0), "[B,T] sparse(5)"),
    ],
)
def test_an_old_release_has_its_own_rules(entry, shape):
    assert old_output(entry, "1.20210921.223001") == shape


def test_the_features_of_an_unknown_tensor_still_size_the_parameters():
    network = {
        "opaque": layer("copy", Code("elsewhere.name")),
        "hidden": layer("linear", "opaque", n_out=6),
        "cut": layer("slice", "hidden", axis="T", slice_start=1),
        "parts": layer("split", "cut", num_splits=3),
        "joined": layer("concat", [("parts/0", "F"), ("cut", "F")]),
        "output": layer("linear", "joined", n_out=4),
    }
    assert lint(config_text(network, header="import elsewhere")).params["output/W"].shape == (8, 4)
