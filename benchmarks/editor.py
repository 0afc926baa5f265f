"""Measure `netlint server` on one config, and print a Markdown table.

    python benchmarks/editor.py CONFIG [--repeat N] [--edits N]

An edit is timed from sending the text until its first findings arrive, and until those of every stage have, in turns
with a cold run of the command on the same text. Then the memory of the server's processes is read over many edits,
which needs Linux. Exits with 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from support.editor import megabytes, started

NETLINT = str(Path(sys.executable).with_name("netlint"))


async def measure(config: Path, repeat: int, edits: int) -> list[tuple[str, float, float | None]]:
    """Rows of what was compared, the ratio, and the most that it may be."""
    text, times, sizes = config.read_text(), [], []

    def edited(number: int) -> str:
        """Every line moves, so that nothing of the last text's result could serve."""
        return text.replace("\n", "\n" * (number % 7 + 1) + f"edit = {number}\n", 1)

    async with started(config.parent) as editor:
        document = await editor.open(config, text)
        for number in range(repeat):
            start = time.perf_counter()
            await document.type(edited(number))
            first = time.perf_counter()
            await document.rename("|", "nothing")  # is answered once every stage is checked
            whole = time.perf_counter()
            command = [NETLINT, "--stdin-filename", str(config), "--no-cache"]
            subprocess.run(command, input=edited(number).encode(), capture_output=True, cwd=config.parent)
            times.append((first - start, whole - start, time.perf_counter() - whole))
        for number in range(edits):
            await document.type(edited(number))
            await document.rename("|", "nothing")  # or the next edit would replace the worker, and hide a leak
            sizes.append(megabytes(editor.pid))
    early, late = max(sizes[: edits // 10]), max(sizes[-edits // 10 :])
    print(f"cold: {statistics.median(x[2] for x in times):.3f} s; {early:.0f} MB, then {late:.0f} MB", file=sys.stderr)
    return [
        ("An edit to its first findings, against a cold run", statistics.median(x[0] / x[2] for x in times), 0.25),
        ("The same, to those of every earlier stage too", statistics.median(x[1] / x[2] for x in times), None),
        (f"Memory in the last tenth of {edits:,} edits, against the first", late / early, 1.05),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("config", metavar="CONFIG")
    parser.add_argument("--repeat", type=int, default=25)
    parser.add_argument("--edits", type=int, default=1000, help="at least 10")
    args = parser.parse_args()
    rows = asyncio.run(measure(Path(os.path.abspath(args.config)), args.repeat, max(args.edits, 10)))
    print("| Work | Ratio | Target |\n| --- | --- | --- |")
    missed = [target is not None and value > target for _, value, target in rows]
    for (work, value, target), miss in zip(rows, missed, strict=True):
        print(f"| {work} | {value:.2f} | {f'at most {target}' if target else 'none'}{' (missed)' * miss} |")
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
