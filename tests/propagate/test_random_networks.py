"""netlint and RETURNN agree on random networks. NETLINT_RANDOM_NETWORKS sets how many, NETLINT_RANDOM_SEED which."""

import os
from collections import Counter

from hypothesis import HealthCheck, Phase, given, seed, settings, strategies
from support.random_networks import Grower

COUNT = int(os.environ.get("NETLINT_RANDOM_NETWORKS", "150"))
RUN_TIME_ERRORS = ("NL401", "NL404")


def test_verdict_shapes_and_parameters(oracle):
    verdicts, seen = Counter(), set()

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
        result = oracle.agree(**case, run_errors=RUN_TIME_ERRORS)
        verdicts[any(found.severity == "error" for found in result.findings)] += repr(case) not in seen
        seen.add(repr(case))

    agrees()
    print(f"{len(seen)} distinct networks: {verdicts[False]} built, {verdicts[True]} rejected")
    assert min(verdicts[False], verdicts[True]) > COUNT // 10
