"""Choices, beams, edit distances and n-gram scores, against RETURNN."""

import pytest
from support.oracle import config_text
from support.recurrent import PLACES, decoder, decoder_reading, errors, layer, lint


@pytest.mark.parametrize(
    ("task", "choice", "builds"),
    [
        ("train", {}, True),
        ("search", {}, True),
        ("train", {"search": True}, True),
        ("train", {"scheduled_sampling": {"gold_mixin_prob": 0.5}}, True),
        ("train", {"input_type": "odds"}, True),
        ("search", {"input_type": "odds"}, False),
        ("train", {"target": None}, False),
        ("train", {"target": ["classes", "classes"]}, False),
        ("train", {"initial_output": None}, False),
        ("search", {"explicit_search_source": "prev:output"}, True),
        ("train", {"explicit_search_source": "prev:output"}, False),
    ],
)
def test_choice(oracle, task, choice, builds):
    oracle.agree(decoder(choice=choice), task=task, builds=builds)


@pytest.mark.parametrize(("task", "expected"), [("train", []), ("search", [("NL208", "output/output")])])
def test_only_a_search_reads_the_scores(oracle, task, expected):
    assert errors(oracle.agree(decoder({"prob": layer("softmax", "state", n_out=7)}), task=task)) == expected


@pytest.mark.parametrize("task", ["train", "search"])
def test_one_output_for_each_source(oracle, task):
    both = layer("choice", ["prob", "prob"], target=["classes", "classes"], beam_size=3)
    network = decoder({"both": both, "output": layer("copy", "both/out_1", initial_output=0)})
    oracle.agree(network, task=task, builds=True)


@pytest.mark.parametrize("task", ["train", "search"])
def test_deciding(oracle, task):
    inside = {"kept": layer("decide_keep_beam", "output", is_output_layer=True)}
    outside = {"best": layer("decide", "output", is_output_layer=True), "raw": layer("decide", "output/kept")}
    outside["raw"]["is_output_layer"] = task == "train"
    oracle.agree(decoder(inside, outside), task=task, builds=True)


def test_a_search_must_start_in_a_loop(oracle):
    network = {
        "mean": layer("reduce", mode="mean", axis="T"),
        "output": layer("choice", "mean", target=None, beam_size=2, length_normalization=False),
    }
    assert errors(oracle.agree(network, task="search", builds=False)) == [("NL111", "output")]


def test_a_loop_cannot_decide_its_own_search(oracle):
    network = decoder({"best": layer("decide", "output", is_output_layer=True)})
    assert errors(oracle.agree(network, task="search", builds=False)) == [("NL111", "output/best")]


@pytest.mark.parametrize("task", ["train", "search"])
@pytest.mark.parametrize("kind", ["choice_get_beam_scores", "choice_get_src_beams"])
def test_beam_information_exists_only_in_search(oracle, kind, task):
    inside = {"info": layer(kind, "output", is_output_layer=True)}
    outside = {"whole": layer("copy", "output/info", is_output_layer=True)}
    oracle.agree(decoder(inside, outside), task=task, builds=task == "search")


@pytest.mark.parametrize(("task", "source"), [("search", "scores"), ("train", "output")])
def test_split_batch_beam(oracle, task, source):
    outside = {
        "scores": layer("choice_get_beam_scores", "output"),
        "split": layer("split_batch_beam", source, is_output_layer=True),
    }
    oracle.agree(decoder(outside=outside), task=task, builds=task == "search")


@pytest.mark.parametrize(("other", "builds"), [("data:classes", True), ("data", False)])
def test_edit_distance(oracle, other, builds):
    oracle.agree({"output": layer("edit_distance", None, a=other, b="data:classes")}, builds=builds)


@pytest.mark.parametrize("place", PLACES)
def test_optimal_completions_work_only_step_by_step(oracle, place):
    task, options = PLACES[place]
    inside = {
        "row": layer("edit_distance_table", "prev:output", target="layer:base:data:classes"),
        "costs": layer("optimal_completions", "row", target="layer:base:data:classes"),
        "real": layer("cast", "costs", dtype="float32"),
    }
    oracle.agree(decoder_reading("real", inside, **options), task=task, builds=place != "moved-out")


def test_kenlm(oracle):
    scores = layer("kenlm", "prev:output", lm_file="missing.arpa", vocab_file="missing.vocab", dense_output=True)
    network = decoder_reading("lm", {"lm": scores})
    assert not oracle.build(config_text(network), "search").builds
    result = lint(network, task="search")
    assert ("NL111", "output/lm") in errors(lint(network, task="train"))
    assert result.layers["output/lm"].output.sizes == (None, 5)
    assert result.params["output/rec/prob/W"].shape == (5, 5)
