"""What one stage takes from another, and the short ways through matching, give what the long way gives."""

import gc
import itertools
import random

import pytest
from support.configs import HEAD, lint_text, said

from netlint.analysis import backends
from netlint.model import matching
from netlint.model.dims import BATCH, Dim
from netlint.model.matching import Leniency
from netlint.model.release import NEWEST, Release
from netlint.model.tensor import TensorType
from netlint.propagate.graph.nodes import Node
from netlint.propagate.tracing import evaluation
from netlint_plugins import _results

DENSE_TARGET = HEAD.replace(', "sparse": True', "")
RELEASES = (NEWEST, Release(20210921, 223001), Release(20201223, 155209))


def stages(*changes, output='linear("data", 3)'):
    """Each change is made to the final network's output layer for one epoch."""
    return f"""
num_epochs = {len(changes) + 1}
network = {{"output": {output}}}
def grow(idx, net_dict):
    if idx < {len(changes)}:
        net_dict["output"].update({list(changes)}[idx])
        return net_dict
pretrain = {{"construction_algo": grow}}
"""


def counting(monkeypatch, module, name):
    calls, function = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *args: calls.append(args) or function(*args))
    return calls


SMOOTHED = stages(
    {"loss_opts": {"label_smoothing": 0}},
    output='{"class": "softmax", "from": "data", "loss": "ce", "loss_opts": {"label_smoothing": 0.1}}',
)


def test_the_final_network_stands_for_the_stage_that_only_lacks_its_label_smoothing(monkeypatch):
    builds = counting(monkeypatch, backends, "propagate")
    result = lint_text(SMOOTHED)
    assert (said(result), result.networks, len(builds)) == ([], 2, 1)


def test_a_fault_that_needs_label_smoothing_has_only_its_own_epochs():
    [(_, severity, epochs)] = said(lint_text(SMOOTHED, DENSE_TARGET))
    assert (severity, epochs) == ("error", "2")


@pytest.mark.parametrize("rate", [1, 1.5, -0.1])
def test_a_dropout_that_is_refused_is_no_mere_rate(rate):
    result = lint_text(stages({"dropout": 0.1}, {"dropout": rate}, output='linear("data", 3, dropout=0.2)'))
    assert [(severity, epochs) for _, severity, epochs in said(result)] == [("error", "2")]


def test_harmless_code_is_followed_once_for_all_stages(monkeypatch):
    traces = counting(monkeypatch, evaluation, "_trace")
    result = lint_text(stages({"L2": 0.1}, output='{"class": "eval", "from": "data", "eval": "source(0) * 2"}'))
    assert (said(result), result.networks, len(traces)) == ([], 2, 1)


def test_code_is_followed_again_where_it_sees_something_else():
    layer = '{"class": "eval", "from": "data", "eval": "source(n)", "eval_locals": {"n": 1}}'
    result = lint_text(stages({"eval_locals": {"n": 0}}, output=layer))
    assert [(severity, epochs) for _, severity, epochs in said(result)] == [("error", "2")]


def test_a_finished_network_is_freed_without_the_collector():
    unit = '{"output": linear("data:source", 3), "unused": linear("prev:output", 3)}'
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is Node for each in gc.get_objects())
        lint_text(f'network = {{"output": {{"class": "rec", "from": "data", "unit": {unit}}}}}')
        assert sum(type(each) is Node for each in gc.get_objects()) == before
    finally:
        gc.enable()


def test_a_merge_reaches_aliases_and_the_tensors_that_hold_them():
    time, open_ended = Dim("time"), Dim("open", None, varies_over=None)
    alias = open_ended.alias().alias()
    tensor = TensorType((BATCH, alias, time))
    assert (tensor.time_axis, tensor.feature_axis) == (1, 2)
    open_ended.declare_same_as(static := Dim("static", 5))
    assert (alias == static, alias.size, tensor.time_axis, tensor.feature_axis) == (True, 5, 2, 1)


def random_tensors(count):
    time = Dim("time")
    sequences = [BATCH, time, Dim("other"), time // 2, Dim("ragged", None, "feature"), Dim("heads", 4), Dim("one", 1)]
    features = [Dim(name, size, "feature") for name, size in (("a", 4), ("b", 4), ("c", 6), ("d", 1))]
    features.append(Dim("own", 4, "feature", generated=False))
    rng = random.Random(0)
    for _ in range(count):
        pool = rng.choices(sequences + features[:2], k=2) + sequences[:2]
        yield [
            TensorType([*rng.choices(pool, k=rng.randint(0, 3)), *rng.choices(features, k=rng.random() < 0.9)])
            for _ in range(rng.randint(2, 3))
        ]


def test_a_covering_type_is_the_common_type():
    covered = 0
    for tensors, any_features in itertools.product(random_tensors(4000), (False, True)):
        if covering := matching.covering_type(tensors, any_features=any_features):
            covered += 1
            for strict, stretch, release in itertools.product((False, True), (False, True), RELEASES):
                leniency = Leniency(strict, True, True, any_features, stretch, True, derived=True, release=release)
                assert matching.common_type(tensors, leniency).shape() == covering.shape(), (tensors, leniency)
    assert covered > 400


def test_a_tensor_that_plainly_fits_can_be_aligned_and_broadcast():
    fitting = [tensors[:2] for tensors in random_tensors(8000) if _results._plainly_fits(*tensors[:2])]
    for (tensor, out), strict, release in itertools.product(fitting, (False, True), RELEASES):
        aligned = matching.align(tensor, out, Leniency(strict, release=release))
        for own, wanted in zip(aligned.dims, out.dims, strict=True):
            assert wanted.is_dynamic or own.size == wanted.size, (tensor, out)
    assert len(fitting) > 200
