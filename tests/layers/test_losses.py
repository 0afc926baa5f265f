import pytest
from support.elementwise import builds, fails, findings, layer, text_of

CANNOT_BUILD = {"deep_clustering": "this loss gives its while loop a shape invariant that TensorFlow refuses"}
SCORES = {"scores": layer("softmax", n_out=5)}
BAUM_WELCH = {
    "scores": layer("softmax", n_out=6),
    "soft": layer("fast_bw", "scores", align_target="ctc", align_target_key="classes", input_type="prob"),
}
SEARCH = {
    "decoder": {
        "class": "rec",
        "from": "data",
        "unit": {
            "scores": {"class": "softmax", "from": "data:source", "n_out": 5},
            "output": {"class": "choice", "from": "scores", "target": None, "beam_size": 2, "search": True},
        },
    }
}
CLUSTERS = {"embedding_dimension": 5, "nr_of_sources": 5}
CROSS_ENTROPY = "sparse_softmax_cross_entropy_with_logits"


def scored(loss, target="classes", source="data", cls="softmax", opts=None, **options):
    return layer(cls, source, loss=loss, target=target, loss_opts=opts, **options)


def align(**options):
    return layer("forced_align", align_target="data:classes", topology="ctc", input_type="prob", **options)


@pytest.mark.parametrize(
    "network",
    [
        scored("ce", source="features_first", opts={"label_smoothing": 0.1}),
        scored("ce", "label", "vector"),
        scored("bin_ce", "dense", cls="linear"),
        scored("generic_ce"),
        scored("ctc"),
        scored("edit_distance", source="classes", cls="copy"),
        scored("bleu", source="classes", cls="copy"),
        scored("l1", "dense", cls="linear"),
        scored("mean_l1", "dense", cls="linear"),
        scored("mse"),
        scored("as_is", None, "image", "copy"),
        scored("sprint", None, opts={"sprint_opts": {}}, n_out=4),
        scored("fast_bw", None, opts={"sprint_opts": {}}, n_out=4),
        scored("sampling_loss", opts={"use_full_softmax": True}),
        scored("triplet_loss", "triples", cls="linear", opts={"margin": 1.0}, n_out=6),
        {**BAUM_WELCH, "output": scored("via_layer", None, "scores", "copy", {"align_layer": "soft"})},
        {**SEARCH, "output": scored("search_score", None, "decoder", "copy", {"use_flatten_frames": True})},
        {
            **SEARCH,
            "output": scored(
                "expected_loss",
                "classes",
                "decoder",
                "copy",
                {"loss": {"class": "edit_distance"}, "loss_kind": "error"},
            ),
        },
    ],
    ids=lambda network: network.get("output", network)["loss"],
)
def test_fitting_losses(oracle, network):
    builds(oracle, network)


@pytest.mark.parametrize(
    "network",
    [
        scored("ce", n_out=4),
        scored("ce", "label"),
        scored("ce", source="vector"),
        scored("ce", source="image"),
        scored("ce", "dense", opts={"label_smoothing": 0.1}),
        scored("bin_ce"),
        scored("ctc", n_out=5),
        scored("ctc", "dense"),
        scored("edit_distance"),
        scored("l1"),
        scored("mse", "flat", "flat", "copy"),
        scored("fast_bw", None, cls="linear", opts={"sprint_opts": {}}, n_out=4),
        scored("sampling_loss", opts={"num_sampled": 2}),
        scored("triplet_loss", cls="linear", opts={"margin": 1.0}, n_out=6),
        layer("loss", loss_="ctc"),
        layer("loss", "dense", loss_="l1", target_="dense"),
        align(blank_included=True),
        layer("ctc_loss", None, logits="data", targets="data:dense"),
        layer(CROSS_ENTROPY, None, logits="data", targets="data:classes"),
    ],
)
def test_misfits(oracle, network):
    fails(oracle, "NL208", network)


@pytest.mark.parametrize(
    "network",
    [
        {**SCORES, "ce": layer("loss", "scores", loss_="ce"), "output": layer("copy", "ce/error")},
        layer("loss", "time_major", loss_="mse", target_="data"),
        {"path": align(), "output": layer("copy", "path/scores")},
        layer("ctc_loss", None, logits="data", targets="data:classes"),
        layer("fast_bw", align_target="staircase", staircase_seq_len_source="data"),
        layer(CROSS_ENTROPY, None, logits="data:dense", targets="data:classes"),
    ],
)
def test_loss_layers(oracle, network):
    builds(oracle, network)


def test_a_loss_outside_its_loop_runs_over_the_time_of_the_loop(oracle):
    unit = {
        "energy": layer("combine", ["data:source", "base:data:other_time"], kind="add"),
        "marked": layer("reinterpret_data", "energy", set_axes={"T": "stag:other_time"}, loss="as_is"),
        "output": layer("copy", "data:source"),
    }
    builds(oracle, layer("rec", unit=unit))


def test_deep_clustering_needs_an_embedding_for_each_bin():
    assert findings(scored("deep_clustering", "dense", opts=CLUSTERS)) == []
    misfit = scored("deep_clustering", "dense", opts={**CLUSTERS, "embedding_dimension": 2})
    assert [finding.code for finding in findings(misfit)] == ["NL208"]


def test_returnn_cannot_build_deep_clustering(oracle):
    assert "shape invariant" in oracle.build(text_of(scored("deep_clustering", "dense", opts=CLUSTERS))).error.message
