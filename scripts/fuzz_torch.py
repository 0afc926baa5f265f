"""Hold netlint against real torch on many random models. Exits 1 on a false error or a wrong shape.

python scripts/fuzz_torch.py FIRST_SEED COUNT [--misses]
"""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import torch
from support.random_models import disagreements


def main() -> int:
    first, count = map(int, sys.argv[1:3])
    torch.set_num_threads(1)
    totals: Counter[str] = Counter()
    for seed in range(first, first + count):
        steps, wrong, counts = disagreements(seed)
        totals.update(counts, wrong=bool(wrong))
        if wrong or ("--misses" in sys.argv and counts.get("caught") == 0):
            print(f"seed {seed}: {wrong[:1] or 'missed'}", *steps, sep="\n    ")
    print(", ".join(f"{name} {number}" for name, number in totals.items()))
    return int(totals["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
