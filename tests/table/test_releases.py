"""Looking names up, for the newest release and for older ones."""

import json
from pathlib import Path

import pytest

from netlint.model import table
from netlint.model.published import published
from netlint.model.release import NEWEST, OLDEST, Release

SEPTEMBER_2021 = Release(20210921, 223001)


def test_the_table_ends_at_the_newest_release():
    assert json.loads(Path(table.__file__).with_suffix(".json").read_text())["newest"] == str(NEWEST)
    assert (published()[0], published()[-1]) == (OLDEST, NEWEST)
    assert table.layer_class("conv", NEWEST) == table.layer_class("conv")


def test_aliases_resolve_and_case_matters():
    assert table.layer_class("forward") == table.layer_class("linear")
    assert table.loss_class("sse_sigmoid").name == "bin_ce"
    assert table.layer_class("Linear") is None
    assert table.loss_class("CE") is None


def test_a_loss_lists_the_keys_of_loss_opts():
    assert {"scale", "label_smoothing"} <= table.loss_class("ce").options
    assert table.loss_class("expected_loss").required == {"loss", "loss_kind"}
    assert table.loss_class("ctc").recurrent


@pytest.mark.parametrize(
    ("release", "known"),
    [(SEPTEMBER_2021, True), (Release(20210922, 192651), True), (Release(20210922, 192652), False), (NEWEST, False)],
)
def test_a_removed_class_is_known_until_the_commit_that_removed_it(release, known):
    assert (table.layer_class("neural_transducer", release) is not None) is known
    assert ("neural_transducer" in table.layer_class_names(release)) is known
    assert ("neural_transducer" in table.loss_names(release)) is known


@pytest.mark.parametrize(("release", "known"), [(Release(20211124, 190459), False), (Release(20211124, 190500), True)])
def test_an_added_option_is_known_from_the_commit_that_added_it(release, known):
    assert ("out_dim" in table.layer_class("linear", release).options) is known


def test_a_key_is_required_only_in_the_releases_that_require_it():
    assert table.layer_class("linear", Release(20200112, 152700)).required == {"activation"}
    assert table.layer_class("linear", SEPTEMBER_2021).required == set()
    assert "axis" in table.layer_class("repeat").required


def test_before_the_first_release_no_key_is_refused_or_demanded():
    ancient = Release(20180101, 0)
    assert not table.covers(ancient)
    assert table.layer_class("conv", ancient).open
    assert not table.layer_class("conv", ancient).missing({})


def test_a_later_release_is_read_as_the_newest():
    later = Release(NEWEST.date + 10000, 0)
    assert table.covers(NEWEST)
    assert not table.covers(later)
    assert table.layer_class("conv", later).options == table.layer_class("conv").options


def test_units_include_those_of_other_machines_and_follow_the_release():
    assert {"cudnnlstm", "grublock", "lstmblockfused"} <= set(table.unit_names())
    assert "vanillalstm" in set(table.unit_names()) - set(table.unit_names(SEPTEMBER_2021))


@pytest.mark.parametrize("text", ["(" * 5000, "relu(\0)", "+" * 5000, "f(" + "-" * 100_000 + "x)"], ids=len)
def test_hostile_activation_text_is_refused_quietly(text):
    assert not table.is_activation(text)
