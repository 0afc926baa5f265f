#!/usr/bin/env python3
"""Hold netlint against old releases of RETURNN, from late 2020 to mid 2023.

    scripts/old_releases.py random RELEASE OUT.jsonl [--count N] [--seed N]   record what it makes of random networks
    scripts/old_releases.py build RELEASE OUT.jsonl CONFIG...                 the same for configs
    scripts/old_releases.py score RECORDING.jsonl...                          compare netlint with recordings
    scripts/old_releases.py upgrade RELEASE CONFIG...                         build, upgrade a copy, build that today

All but `score` set up Python 3.8, TensorFlow 2.3 and the release in `--home`, with micromamba and pip, and EXECUTE
the configs.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path
from random import Random
from typing import Any

from netlint.verify.built import Built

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


def upgrade(args: argparse.Namespace) -> None:
    counts = Counter[str]()
    with closing(oracle_for(args.release, args.home)) as old, closing(support("oracle").Oracle()) as new:
        for path in args.configs:
            with tempfile.TemporaryDirectory() as scratch:
                copy = shutil.copytree(path.parent, Path(scratch, "copy")) / path.name
                verdict, detail = upgrade_one(copy, args.release, old, new)
            counts[verdict] += 1
            print(f"{path}: {verdict}. {detail}", flush=True)
    print(dict(counts))


def upgrade_one(path: Path, release: str, old: Any, new: Any) -> tuple[str, str]:
    job = {"path": str(path), "task": "train", "cluster": True}
    before = Built.from_report(old.request(job))
    if not before.builds:
        return "never built", str(before.error)
    if Built.from_report(new.request(job)).builds:
        return "needs no upgrade", ""
    command = [
        sys.executable,
        "-m",
        "netlint",
        path.name,
        "--fix",
        "--returnn-version",
        release,
        "--upgrade-to",
        "newest",
    ]
    said = subprocess.run(command, cwd=path.parent, capture_output=True, text=True)
    after, claim = Built.from_report(new.request(job)), f"netlint exited with {said.returncode}"
    if not after.builds:
        return "fails", f"{claim}; {after.error}"
    differences = sorted(name for name, _ in before.params.items() ^ after.params.items())
    return ("other parameters", f"{claim}; {differences[:4]}") if differences else ("same parameters", claim)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    random, build, scoring, upgrading = map(commands.add_parser, ("random", "build", "score", "upgrade"))
    for running in (random, build, upgrading):
        running.add_argument("release")
        running.add_argument("--home", type=Path, default=HOME)
    for recording in (random, build):
        recording.add_argument("out", type=Path)
    random.add_argument("--count", type=int, default=700)
    random.add_argument("--seed", type=int, default=1)
    for reading in (build, upgrading):
        reading.add_argument("configs", type=Path, nargs="+")
    scoring.add_argument("recordings", type=Path, nargs="+")
    scoring.add_argument("--quiet", action="store_true", help="only the counts")
    args = parser.parse_args()
    {"score": score, "upgrade": upgrade}.get(args.command, record)(args)


if __name__ == "__main__":
    main()
