"""Build published configs in real RETURNN, as `netlint verify` does, and count where netlint differs.

    python scripts/redo_accuracy.py CLONE [--only TEXT]

CLONE is a git clone of rwth-i6/returnn-experiments. This EXECUTES the configs in published_configs.txt. They were
written for a cluster, so its paths are taken to exist, and native ops get stand-ins of their declared shapes.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.oracle import Oracle

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options
from netlint.verify.built import Built
from netlint.verify.compare import compare
from netlint.verify.run import RUN_TIME_CODES

COMMIT = "228366187864d6f63d9c579da782b1de10885b2a"
AS_RECORDED = Options(task="train", epoch="last", device="cpu")


def judge(oracle: Oracle, path: Path) -> Counter[str]:
    built = Built.from_report(oracle.request({"path": str(path), "task": "train", "cluster": True}))
    differences = compare(built, analyse(str(path), AS_RECORDED), RUN_TIME_CODES)
    for difference in differences:
        print(f"{path.name}: {difference}")
    counts = Counter({"configs that build" if built.builds else "configs that RETURNN rejects": 1})
    counts.update(layers=len(built.layers), parameters=len(built.params))
    counts.update(difference.kind for difference in differences)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", metavar="CLONE")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the paths that contain this")
    args = parser.parse_args()
    names = [
        name for name in Path(__file__).with_name("published_configs.txt").read_text().split() if args.only in name
    ]
    archive = subprocess.run(["git", "-C", args.clone, "archive", COMMIT], stdout=subprocess.PIPE, check=True).stdout
    oracle = Oracle()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        try:
            totals = sum((judge(oracle, Path(folder, name)) for name in names), Counter[str]())
        finally:
            oracle.close()
    faults = ("false error", "missed fault", "wrong shape", "wrong parameter", "wrong state")
    for name in dict.fromkeys([*totals, *faults, "unknown shape"]):
        print(f"{name}: {totals[name]:,}")
    return int(any(totals[kind] for kind in faults))


if __name__ == "__main__":
    sys.exit(main())
