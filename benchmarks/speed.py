"""Measure netlint against a floor and against RETURNN, side by side, and print the ratios as a Markdown table.

    python benchmarks/speed.py CONFIG... [--median CONFIG] [--repeat N] [--folders FOLDER...]

The floor is a Python process that only imports libcst and parses the same files. Each command runs `--repeat` times,
in turns with the others, and its median counts: of CPU time, or of wall time where the row says so. Exits with 1 if a
target is missed.
"""

from __future__ import annotations

import argparse
import compileall
import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
NETLINT = [str(Path(sys.executable).with_name("netlint"))]
ONE_NETWORK = ["--task", "train", "--epoch", "last"]
PARSE = """
import sys, libcst
for path in sys.argv[1:]:
    try:
        libcst.parse_module(open(path, "rb").read())
    except libcst.ParserSyntaxError:
        pass
"""
FRESH, FLOOR = [*NETLINT, "--no-cache"], [sys.executable, "-c", PARSE]
BUILD = """
import sys
sys.path.insert(0, sys.argv[1])
from support import oracle_server
oracle_server.probe.import_returnn()
built = oracle_server.run_job({"path": sys.argv[2], "task": "train", "cluster": True})
assert built["builds"], built
"""
BUILD_AND_LOAD = """
import runpy, sys, torch
config, checkpoint, *save = sys.argv[1:]
model = runpy.run_path(config)["get_model"]()
if save:
    torch.save({"model": model.state_dict(), "epoch": 1, "step": 1}, checkpoint)
model.load_state_dict(torch.load(checkpoint)["model"])
"""
HEADER = '#!rnn.py\nuse_tensorflow = True\nextern_data = {"data": {"dim": 8}}\n'

Row = tuple[str, float, str, float]
"""What was compared, the ratio, "at most" or "at least", and the target."""


class Cost(NamedTuple):
    seconds: float
    """Of CPU time."""
    wall_seconds: float
    megabytes: float


def run_once(command: list[str], cache: str) -> Cost:
    environment = {**os.environ, "NETLINT_CACHE_DIR": cache}
    with tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        if process.returncode not in ((0, 1) if command[:1] == NETLINT else (0,)):
            sys.exit(f"{command[:3]} failed:\n{errors.read().decode()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, seconds, usage.ru_maxrss / 1024)


def in_turns(commands: dict[str, list[str]], repeat: int, cache: str) -> dict[str, Cost]:
    runs = [{name: run_once(command, cache) for name, command in commands.items()} for _ in range(repeat)]
    return {name: Cost(*map(statistics.median, zip(*(run[name] for run in runs), strict=True))) for name in commands}


def without_errors(folders: list[str]) -> list[str]:
    """The configs in these folders in which netlint finds no error."""
    done = subprocess.run([*NETLINT, *folders, "--no-cache", "--format", "json"], capture_output=True, check=False)
    report = json.loads(done.stdout)
    broken = {finding["config"] for finding in report["findings"] if finding["severity"] == "error"}
    return [entry["config"] for entry in report["configs"] if entry["config"] not in broken]


def measure_folders(folders: list[str], repeat: int, cache: str) -> Row:
    configs = without_errors(folders)
    commands = {"floor": [*FLOOR, *configs], "all": [*FRESH, *configs, "--jobs", "1"]}
    cost = in_turns(commands, repeat, cache)
    print(f"folders: {cost['all'].seconds:.1f} s, their floor: {cost['floor'].seconds:.1f} s", file=sys.stderr)
    work = f"{len(configs)} configs, every stage and search, one process, against the floor"
    return work, cost["all"].seconds / cost["floor"].seconds, "at most", 5


def measure_pytorch(repeat: int, folder: str) -> list[Row]:
    config, checkpoint = str(ROOT / "benchmarks" / "conformer.config"), os.path.join(folder, "epoch.001.pt")
    commands = {
        "torch": [sys.executable, "-c", BUILD_AND_LOAD, config, checkpoint],
        "cold": [*FRESH, config, "--load", checkpoint],
        "cached": [*NETLINT, config, "--load", checkpoint],
    }
    run_once([*commands["torch"], "save"], folder)
    subprocess.run([*commands["cold"], "--strict"], check=True, stdout=sys.stderr)  # or an early exit would look fast
    run_once(commands["cached"], folder)
    cost = in_turns(commands, repeat, folder)
    print(*(f"conformer, {name}: {c.seconds:.3f} s" for name, c in cost.items()), sep="\n", file=sys.stderr)
    work = "PyTorch building and loading a 12-layer Conformer, against netlint"
    return [
        (work, cost["torch"].seconds / cost["cold"].seconds, "at least", 3),
        ("The same, against netlint from the cache", cost["torch"].seconds / cost["cached"].seconds, "at least", 20),
    ]


def deep_network(folder: str, layers: int, *, in_rec: bool) -> str:
    """Every layer is written out, as in a generated config. In a unit, the chain closes through "prev:"."""
    first = ["data:source", f"prev:l{layers - 1}"] if in_rec else "data"
    rows = {f"l{i}": {"class": "linear", "from": f"l{i - 1}" if i else first, "n_out": 8} for i in range(layers)}
    rows["output"] = {"class": "copy", "from": f"l{layers - 1}"}
    network = {"output": {"class": "rec", "from": "data", "unit": rows}} if in_rec else rows
    path = Path(folder, f"deep_{layers}_{in_rec}.config")
    path.write_text(f"{HEADER}network = {json.dumps(network, indent=1)}\n")
    return str(path)


def sample_with_data_of(size: int, folder: str) -> list[str]:
    """The arguments for a sample whose checkpoint has a data file of this size."""
    sample, prefix = ROOT / "sample_configs" / "feature_axis_moved", Path(folder, f"model{size}.001")
    for ending in (".index", ".meta"):
        if (source := Path(f"{sample / 'model.001'}{ending}")).exists():
            Path(f"{prefix}{ending}").write_bytes(source.read_bytes())
    with open(f"{prefix}.data-00000-of-00001", "wb") as data:
        data.truncate(size)
    return [str(sample / "returnn.config"), "--load", str(prefix)]


def measure(configs: list[str], median: str, repeat: int, folder: str) -> list[Row]:
    single = {
        "floor": [*FLOOR, median],
        "one": [*FRESH, median, *ONE_NETWORK],
        "all": [*FRESH, median],
        "cached": [*NETLINT, median],
        "small": [*FRESH, *sample_with_data_of(1 << 16, folder)],
        "large": [*FRESH, *sample_with_data_of(8 << 30, folder)],
    }
    run_once(single["cached"], folder)
    cost = in_turns(single, 3 * repeat, folder)
    slow = {
        "returnn": [sys.executable, "-c", BUILD, str(ROOT / "tests"), median],
        "many floor": [*FLOOR, *configs],
        "many": [*FRESH, *configs, *ONE_NETWORK, "--jobs", "2"],
    }
    for kind in ("chain", "unit"):
        slow |= {f"{kind} {n}": [*FRESH, deep_network(folder, n, in_rec=kind == "unit")] for n in (1000, 10000)}
    cost |= in_turns(slow, repeat, folder)
    print(*(f"{name}: {c.seconds:.3f} s, {c.megabytes:.0f} MB" for name, c in cost.items()), sep="\n", file=sys.stderr)

    def ratio(a: str, b: str) -> float:
        return cost[a].seconds / cost[b].seconds

    def wall_ratio(a: str, b: str) -> float:
        return cost[a].wall_seconds / cost[b].wall_seconds

    return [
        ("Median config, one network, against the floor", ratio("one", "floor"), "at most", 1.5),
        ("RETURNN importing and building it, against netlint", ratio("returnn", "one"), "at least", 12),
        ("Median config, every stage and search, against the floor", ratio("all", "floor"), "at most", 2.5),
        ("The same, from the cache, against the floor", ratio("cached", "floor"), "at most", 0.4),
        (
            f"{len(configs)} configs on two cores, against the floor (wall)",
            wall_ratio("many", "many floor"),
            "at most",
            2,
        ),
        ("A chain of 10,000 layers, against 1,000", ratio("chain 10000", "chain 1000"), "at most", 12),
        ("A rec unit of 10,000 layers, against 1,000", ratio("unit 10000", "unit 1000"), "at most", 12),
        (
            "Peak memory at 10,000 layers, in GB",
            max(cost[f"{k} 10000"].megabytes for k in ("chain", "unit")) / 1024,
            "at most",
            1,
        ),
        ("A checkpoint of 8 GB, against one of 64 kB (wall)", wall_ratio("large", "small"), "at most", 1.2),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("configs", nargs="+", metavar="CONFIG")
    parser.add_argument("--median", help="default: the config of median size")
    parser.add_argument("--repeat", type=int, default=5)
    parser.add_argument("--folders", nargs="+", metavar="FOLDER", help="adds a row for their configs with no error")
    args = parser.parse_args()
    median = args.median or sorted(args.configs, key=os.path.getsize)[len(args.configs) // 2]
    for package in ("libcst", "netlint", "netlint_plugins"):  # An install by pip has bytecode; an editable one may not.
        spec = importlib.util.find_spec(package)
        assert spec and spec.origin
        compileall.compile_dir(os.path.dirname(spec.origin), quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        rows = measure(args.configs, os.path.abspath(median), args.repeat, folder)
        rows += measure_pytorch(args.repeat, folder)
        rows += [measure_folders(args.folders, args.repeat, folder)] if args.folders else []
    print(
        f"Median config: {median}, {os.path.getsize(median):,} bytes\n\n| Work | Ratio | Target |\n| --- | --- | --- |"
    )
    missed = [value > target if bound == "at most" else value < target for _, value, bound, target in rows]
    for (work, value, bound, target), miss in zip(rows, missed, strict=True):
        print(f"| {work} | {value:.2f} | {bound} {target}{' (missed)' * miss} |")
    return int(any(missed))


if __name__ == "__main__":
    sys.exit(main())
