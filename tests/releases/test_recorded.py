"""netlint against what old releases made of a sample of random networks, and of one for each dated change."""

from pathlib import Path

import pytest
from support import recordings

RECORDINGS = sorted(Path(__file__).with_name("recorded").glob("*.jsonl"))


@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_verdict_shapes_and_parameters(path):
    rows = recordings.read(path)
    assert {row["report"]["builds"] for row in rows} == {True, False}
    assert [f"{found}\n{row['text']}" for row in rows for found in recordings.disagreements(row)] == []
