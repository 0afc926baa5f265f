"""netlint against what old releases made of a sample of random networks, and of small ones for dated changes."""

from pathlib import Path

import pytest
from support import recordings

RECORDINGS = sorted(Path(__file__).with_name("recorded").glob("*.jsonl"))


def test_there_is_a_recording_for_each_year():
    assert [path.stem[2:6] for path in RECORDINGS] == ["2020", "2021", "2022", "2023"]


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_verdict_shapes_and_parameters(path):
    rows = recordings.read(path)
    assert {row["report"]["builds"] for row in rows} == {True, False}
    assert [f"{found}\n{row['text']}" for row in rows for found in recordings.disagreements(row)] == []
