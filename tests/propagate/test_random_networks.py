"""netlint and RETURNN agree on random networks. NETLINT_RANDOM_NETWORKS sets how many, NETLINT_RANDOM_SEED which."""

import os
from collections import Counter

from hypothesis import HealthCheck, Phase, given, seed, settings, strategies
from support.random_networks import Grower

COUNT = int(os.environ.get("NETLINT_RANDOM_NETWORKS", "150"))
RUN_TIME_ERRORS = ("NL401", "NL404")


def test_verdict_shapes_and_parameters(oracle):
    verdicts, seen, disagreements = Counter(), set(), []

    @seed(int(os.environ.get("NETLINT_RANDOM_SEED", "1")))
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
