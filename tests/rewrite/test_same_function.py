"""A sample of scripts/prove_fixes.py: in real RETURNN, a safe fix changes no output."""

import pytest
from support.upgrades import TOLERANCE, judged, upgrade

pytest.importorskip("returnn")


def test_fixed_networks_compute_the_same():
    runs = judged(list(filter(None, map(upgrade, range(8)))))
    assert [(each.seed, answer) for each, _, answer in runs if answer.get("difference", 1) > TOLERANCE] == []
    assert {(layout, answer["channels_first"]) for _, layout, answer in runs} >= {("cpu", False), ("gpu", True)}
