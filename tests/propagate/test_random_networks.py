"""netlint and RETURNN agree on random networks. NETLINT_RANDOM_NETWORKS sets how many, NETLINT_RANDOM_SEED which."""

import os
from collections import Counter
from random import Random

from hypothesis import HealthCheck, Phase, given, seed, settings, strategies
from support.oracle import config_text
from support.random_networks import Grower
from support.random_sequence_models import SequenceGrower

COUNT = int(os.environ.get("NETLINT_RANDOM_NETWORKS", "150"))
SEED = int(os.environ.get("NETLINT_RANDOM_SEED", "1"))
RUN_TIME_ERRORS = ("NL401", "NL404")


def test_verdict_shapes_and_parameters(oracle):
    verdicts, seen, disagreements = Counter(), set(), []

    @seed(SEED)
    @settings(
        max_examples=COUNT,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(strategies.randoms(use_true_random=True))
    def agrees(random):
        case = Grower(random).grow()
        if repr(case) in seen:
            return
        seen.add(repr(case))
        try:
            result = oracle.agree(**case, run_errors=RUN_TIME_ERRORS)
        except AssertionError as error:  # A long run should show every kind, not only the first.
            disagreements.append(str(error))
        else:
            verdicts[any(found.severity == "error" for found in result.findings)] += 1

    agrees()
    print(f"{len(seen)} distinct networks: {verdicts[False]} built, {verdicts[True]} rejected")
    assert not disagreements, "\n\n".join(disagreements)
    assert min(verdicts[False], verdicts[True]) > COUNT // 10


def test_sequence_models_and_the_layer_at_fault(oracle):
    random, counts, disagreements = Random(SEED), Counter(), []
    for _ in range(COUNT if "NETLINT_RANDOM_NETWORKS" in os.environ else 80):
        case = SequenceGrower(random).grow()
        task = case.pop("task")
        text = config_text(**case)
        built, result, found = oracle.judge(text, task, RUN_TIME_ERRORS)
        errors = [finding for finding in result.findings if finding.severity == "error"]
        if built.builds:
            counts["built"] += 1
        elif errors:
            counts["same layer" if built.error.layer in (None, *(errors[0].layer or "").split("/")) else "other"] += 1
        elif any(finding.code == "NL003" for finding in result.findings):
            counts["said to be unchecked"] += 1
            continue
        disagreements += [f"{disagreement}\n{text}" for disagreement in found[:1]]
    print(dict(counts))
    assert not disagreements, "\n\n".join(disagreements)
    assert counts["built"] > counts["same layer"] > 9 * counts["other"]
