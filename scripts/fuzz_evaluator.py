#!/usr/bin/env python3
"""Fuzz the evaluator against CPython, and for crashes. Prints the shortest example of each kind of failure."""

import argparse
import random
import sys
import time
import traceback
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.programs import check_no_crash, check_soundness

CHECKS = {"soundness": check_soundness, "crashes": check_no_crash}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--only", choices=CHECKS)
    args = parser.parse_args()
    failures: dict[str, list[str]] = {}
    tried: set[tuple[str, int]] = set()

    @settings(deadline=None, database=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(name=st.sampled_from([args.only] if args.only else list(CHECKS)), seed=st.integers(0, 2**64))
    def batch(name: str, seed: int) -> None:
        if (name, seed) in tried:
            return
        tried.add((name, seed))
        try:
            CHECKS[name](random.Random(seed))
        except Exception as error:
            cause = error.__cause__ or error
            frames = traceback.extract_tb(cause.__traceback__)
            place = [frame for frame in frames if "netlint" in frame.filename] or frames
            kind = f"{type(cause).__name__} at {Path(place[-1].filename).name}:{place[-1].lineno}"
            failures.setdefault(kind, []).append(f"{name} {seed}: {error}\n{cause if cause is not error else ''}")

    end = time.monotonic() + args.seconds
    while time.monotonic() < end:
        batch()
    for kind, examples in failures.items():
        print(f"== {kind}, {len(examples)} times\n{min(examples, key=len)}")
    print(f"{len(tried)} programs, {sum(map(len, failures.values()))} failures")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
