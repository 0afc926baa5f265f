"""netlint against what old releases made of a sample of random networks, and of small ones for dated changes."""

from pathlib import Path

import pytest
from support import recordings
from support.oracle import config_text, lint
from support.recurrent import layer

RECORDINGS = sorted(Path(__file__).with_name("recorded").glob("*.jsonl"))


def test_there_is_a_recording_for_each_year():
    assert [path.stem[2:6] for path in RECORDINGS] == ["2020", "2021", "2022", "2023"]


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_verdict_shapes_and_parameters(path):
    rows = recordings.read(path)
    assert {row["report"]["builds"] for row in rows} == {True, False}
    assert [f"{found}\n{row['text']}" for row in rows for found in recordings.disagreements(row)] == []


@pytest.mark.parametrize(("release", "expected"), [("2020-12-23", ["output"]), ("2021-09-21", [])])
def test_static_axes_that_an_old_release_pairs_by_guessing_are_not_checked(release, expected):
    network = {
        "narrow": layer("conv", filter_size=(3, 2), n_out=1, padding="valid"),
        "output": layer("combine", ["data", "narrow"], kind="mul"),
    }
    text = config_text(network, {"data": {"shape": (None, 6, 1)}})
    result = lint(text, release=release)
    unchecked = [finding.layer for finding in result.findings if "guesses" in finding.message]
    assert unchecked == expected
