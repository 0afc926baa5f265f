#!/usr/bin/env python3
"""Find the commits at which RETURNN changes what it makes of some configs. This EXECUTES the configs.

    PYTHON scripts/date_change.py CLONE FIRST LAST CONFIG...

PYTHON has a TensorFlow that suits the period, such as the one that scripts/old_releases.py sets up, and need not have
netlint. FIRST and LAST are dates. The search bisects, so it misses a change that is undone again.
"""

from __future__ import annotations

import argparse
import hashlib
import importlib
import json
import marshal
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SOURCES = ["returnn/tf", "returnn/tensor", "returnn/config.py", "returnn/pretrain.py", "returnn/util/basic.py"]


def in_child(work: Callable[[], Any]) -> Any:
    """RETURNN can be imported once in a process, and builds one config there."""
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        with open(reader) as answer:
            text = answer.read()
        os.waitpid(child, 0)
        return json.loads(text or "null")
    try:
        for stream in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        with open(writer, "w") as answer:
            json.dump(work(), answer)
    finally:
        os._exit(0)


def compile_each_text_once(folder: Path) -> None:
    """From one commit to the next, most modules stay as they are."""

    def source_to_code(loader: Any, data: bytes, path: str, **_: Any) -> Any:
        kept = folder / hashlib.sha256(path.encode() + data).hexdigest()
        if not kept.exists():
            kept.write_bytes(marshal.dumps(compile(data, path, "exec", dont_inherit=True)))
        return marshal.loads(kept.read_bytes())

    sys.dont_write_bytecode = True
    setattr(SourceFileLoader, "source_to_code", source_to_code)  # noqa: B010


def outcomes_at(clone: str, commit: str, configs: list[str], scratch: Path) -> dict[str, Any] | None:
    """None if RETURNN cannot be imported at this commit."""
    tree = subprocess.check_output(["git", "-C", clone, "archive", commit, "returnn"])
    subprocess.run(["tar", "-x", "--recursive-unlink", "-C", scratch], input=tree, check=True)
    server = importlib.import_module("oracle_server")

    def outcome(config: str) -> Any:
        report = server.run_job({"path": os.path.abspath(config), "task": "search" if "search" in config else None})
        if not report["builds"]:
            return f"fails with {report['error']['type']}"
        layers = {name: list(row.values())[1:5] for name, row in report["layers"].items()}
        return f"builds {layers} { {name: row['shape'] for name, row in sorted(report['params'].items())} }"

    def every_outcome() -> Any:
        sys.path.insert(0, str(scratch))
        compile_each_text_once(scratch)
        server.probe.import_returnn()
        return {config: in_child(lambda: outcome(config)) for config in configs}  # noqa: B023

    found: dict[str, Any] | None = in_child(every_outcome)
    return found


def bisect(commits: list[str], before: dict[str, Any], after: dict[str, Any], look: Any) -> None:
    """`before` and `after` are the outcomes at the first commit and at the last."""
    changed = [config for config in before if config in after and before[config] != after[config]]
    if changed and len(commits) == 2:
        for config in changed:
            print(f"{config}: {commits[1]}\n  before: {before[config]}\n  after:  {after[config]}", flush=True)
    elif changed:
        middle = len(commits) // 2
        between = look(commits[middle], changed)
        if between is None:
            bisect(commits[:middle] + commits[middle + 1 :], before, after, look)
        else:
            bisect(commits[: middle + 1], before, between, look)
            bisect(commits[middle:], between, after, look)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("clone", "first", "last"):
        parser.add_argument(name)
    parser.add_argument("configs", nargs="+")
    args = parser.parse_args()
    log = ["git", "-C", args.clone, "log", "--first-parent", "--reverse", "--format=%h 1.%cd %s"]
    period = ["--date=format:%Y%m%d.%H%M%S", f"--since={args.first} 00:00", f"--until={args.last} 23:59"]
    commits = subprocess.check_output([*log, *period, "--", *SOURCES], text=True).splitlines()
    os.environ.update(DISABLE_CUDA="1", CUDA_VISIBLE_DEVICES="", TF_CPP_MIN_LOG_LEVEL="3")
    sys.path.insert(0, str(ROOT / "tests" / "support"))
    importlib.import_module("tensorflow")
    with tempfile.TemporaryDirectory() as scratch:

        def look(commit: str, configs: list[str]) -> Any:
            return outcomes_at(args.clone, commit.split()[0], configs, Path(scratch))

        before, after = look(commits[0], args.configs), look(commits[-1], args.configs)
        if before is None or after is None:
            sys.exit(f"this Python cannot import RETURNN at {commits[0 if before is None else -1]}")
        for config in args.configs:
            if before[config] == after[config]:
                print(f"{config}: the same at both ends: {before[config]}")
        bisect(commits, before, after, look)


if __name__ == "__main__":
    main()
