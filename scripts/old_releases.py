#!/usr/bin/env python3
"""Hold netlint against old releases of RETURNN, from late 2020 to mid 2023.

    scripts/old_releases.py random RELEASE OUT.jsonl [--count N] [--seed N]   record what it makes of random networks
    scripts/old_releases.py build RELEASE OUT.jsonl CONFIG...                 the same for configs, which it EXECUTES
    scripts/old_releases.py score RECORDING.jsonl...                          compare netlint with recordings

The first two set up Python 3.8, TensorFlow 2.3 and the release in `--home`, with micromamba and pip.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PACKAGES = ["tensorflow-cpu==2.3.4", "protobuf<3.21", "setuptools<60", "dm-tree"]
HOME = Path.home() / ".cache" / "netlint-old-releases"


def support(name: str) -> Any:
    """A module of the tests."""
    if str(ROOT / "tests") not in sys.path:
        sys.path.append(str(ROOT / "tests"))
    return import_module(f"support.{name}")


def oracle_for(release: str, home: Path) -> Any:
    python, folder = home / "bin" / "python", home / "releases" / release
    install = [str(python), "-m", "pip", "install", "--quiet"]
    if not folder.parent.exists():
        subprocess.run(["micromamba", "create", "-y", "-p", home, "-c", "conda-forge", "python=3.8", "pip"], check=True)
        subprocess.run([*install, *PACKAGES], check=True)
    if not folder.exists():
        subprocess.run([*install, "--no-deps", "--target", str(folder), f"returnn=={release}"], check=True)
    return support("oracle").Oracle(python, {**os.environ, "PYTHONPATH": str(folder)})


def random_configs(release: str, count: int, seed: int) -> Iterator[str]:
    random, seen = Random(seed), set[str]()
    while len(seen) < count:
        text = support("oracle").config_text(**support("random_networks").Grower(random, release).grow())
        if text not in seen:
            seen.add(text)
            yield text


def record(args: argparse.Namespace) -> None:
    if args.command == "random":
        texts = random_configs(args.release, args.count, args.seed)
    else:
        texts = (path.read_text() for path in args.configs)
    with closing(oracle_for(args.release, args.home)) as oracle, args.out.open("w") as out:
        for text in texts:
            row = support("recordings").row_of(args.release, text, oracle.request({"text": text, "task": "train"}))
            print(json.dumps(row, separators=(",", ":")), file=out, flush=True)


def score(args: argparse.Namespace) -> None:
    for path in args.recordings:
        counts = Counter[str]()
        for row in support("recordings").read(path):
            found = support("recordings").disagreements(row)
            counts.update(["built" if row["report"]["builds"] else "rejected", *{x.kind for x in found}])
            if found and not args.quiet:
                print(found[0], row["text"], sep="\n")
        print(f"{path}: " + ", ".join(f"{kind} {count}" for kind, count in sorted(counts.items())))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    random, build, scoring = map(commands.add_parser, ("random", "build", "score"))
    for recording in (random, build):
        recording.add_argument("release")
        recording.add_argument("out", type=Path)
        recording.add_argument("--home", type=Path, default=HOME)
    random.add_argument("--count", type=int, default=700)
    random.add_argument("--seed", type=int, default=1)
    build.add_argument("configs", type=Path, nargs="+")
    scoring.add_argument("recordings", type=Path, nargs="+")
    scoring.add_argument("--quiet", action="store_true", help="only the counts")
    args = parser.parse_args()
    (score if args.command == "score" else record)(args)


if __name__ == "__main__":
    main()
