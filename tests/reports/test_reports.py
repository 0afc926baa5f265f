"""Faults from public bug reports, rewritten small, with corrected twins. The layers at fault are model-labelled."""

from pathlib import Path

import pytest

import netlint

FOLDER = Path(__file__).parent
AT_FAULT = {
    "add-unequal-widths": "merged",
    "attention-from-own-history": "output/focus",
    "axis-by-position": "best",
    "base-layer-broken-behind-rec": "grouped",
    "batch-norm-masking-unstated": "normed",
    "conv2d-spatial-order": "patches",
    "ctc-logit-count": "align_cost",
    "dot-equal-sizes-distinct-tags": "output",
    "dot-integer-axes": "output",
    "dot-square-matrix": "mixed",
    "end-flag-with-feature-axis": "output/end",
    "eval-adds-axis": "indicator",
    "merge-dims-unordered": "flat",
    "pool-size-from-numpy": "shrink",
    "rec-output-other-length": "output/output",
    "rec-without-length": "output",
    "stag-on-feature-axis": "smooth",
    "theano-layer-class": "context",
    "time-tag-after-valid-conv": "second",
    "width-one-gate": "output",
    "window-in-loop-lookahead": "output/recent",
}


def errors(path):
    report = netlint.lint(path, task="train", epoch="last", device="cpu", settings=False, cache=False)
    assert report.problems == []
    return report.errors


@pytest.mark.parametrize("name", AT_FAULT)
def test_one_layer_is_blamed_and_the_right_one_is_named(name):
    error, *others = errors(FOLDER / f"{name}.bad.config")
    assert {other.layer for other in others} <= {error.layer}
    assert AT_FAULT[name] in (error.layer, *error.related_layers[:3])


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.good.config")), ids=lambda path: path.name)
def test_no_error(path):
    assert errors(path) == []
