"""Show in real RETURNN that safe fixes keep what random networks compute.

python scripts/prove_fixes.py FIRST_SEED COUNT
"""

import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.upgrades import TOLERANCE, judged, upgrade


def main() -> int:
    first, count = map(int, sys.argv[1:])
    finished = list(filter(None, map(upgrade, range(first, first + count))))
    tally = Counter({"networks": count, "fixed in full": len(finished), "differ": 0})
    for each, layout, answer in judged(finished):
        if answer.get("config") == "old":
            tally["runs that RETURNN refuses before the fix"] += 1
        elif answer.get("difference", 1) < TOLERANCE:
            tally[f"equal in the {layout} layout"] += 1
            tally["of them with a channels-first conv"] += answer["channels_first"]
        else:
            tally["differ"] += 1
            print(f"seed {each.seed}, {layout}: {answer}\n{each.new}")
    print(dict(tally))
    return int(tally["differ"] > 0)


if __name__ == "__main__":
    sys.exit(main())
