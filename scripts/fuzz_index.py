"""Fuzz the checkpoint index reader for longer than the tests do.

python scripts/fuzz_index.py [--minutes 10] [--seed 0]
"""

import argparse
import sys
import time
from pathlib import Path

from hypothesis import HealthCheck, given, seed, settings, strategies

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.index_files import PROPERTIES

ROUND = settings(max_examples=500, database=None, deadline=None, suppress_health_check=list(HealthCheck))


def run_round(check, arguments, round_seed):
    """The number of files tried. Hypothesis raises, with the smallest example, if the check fails on one."""
    tried = 0

    @seed(round_seed)
    @ROUND
    @given(strategies.tuples(*arguments))
    def run(values):
        nonlocal tried
        tried += 1
        check(*values)

    run()
    return tried


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    end, round_seed = time.monotonic() + 60 * options.minutes, options.seed
    tried = dict.fromkeys(PROPERTIES, 0)
    while time.monotonic() < end:
        for check, arguments in PROPERTIES.items():
            tried[check] += run_round(check, arguments, round_seed)
        round_seed += 1
    for check, count in tried.items():
        print(f"{check.__name__}: {count:,} files, no failure")


if __name__ == "__main__":
    main()
