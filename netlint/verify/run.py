"""Run the probe under the user's Python, and predict the same network with netlint."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from netlint.analysis.pipeline import analyse
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.model.release import Release
from netlint.model.result import ConfigResult
from netlint.verify.built import BuildError, Built
from netlint.verify.compare import Disagreement, compare

# Many faults of device and padding strike only when the graph runs, and the probe runs nothing.
RUN_TIME_CODES = ("NL4",)
OUTPUT_LINES_SHOWN = 5


@dataclass(frozen=True)
class Verification:
    """Both sides, and where they differ."""

    built: Built
    result: ConfigResult
    disagreements: list[Disagreement]

    @property
    def contradictions(self) -> list[Disagreement]:
        """Where netlint is wrong, and not merely silent."""
        return [found for found in self.disagreements if found.kind != "unknown shape"]


def verify(path: str, options: Options, python: str, *, detect_release: bool = True) -> Verification:
    """EXECUTES the config. With `detect_release`, netlint predicts for the RETURNN that `python` has."""
    options = replace(options, epoch=options.epoch or "last")
    first_look = _predict(path, options)
    if first_look.skipped:
        raise InputError(f"{path}: not verified: {first_look.skipped}")
    built = run_probe(path, options, python)
    release = _release_of(built) if detect_release else None
    as_built = replace(
        options,
        task=built.task,
        device=built.device or options.device,
        returnn_version=release or options.returnn_version,
    )
    result = _predict(path, as_built)
    return Verification(built, result, compare(built, result, RUN_TIME_CODES))


def run_probe(path: str, options: Options, python: str) -> Built:
    job = {
        "path": path,
        "task": options.task,
        "epoch": None if options.epoch == "last" else options.epoch,
        "device": options.device,
        "behavior_version": options.behavior_version,
        "overrides": options.overrides,
    }
    with tempfile.TemporaryDirectory(prefix="netlint-") as folder:
        report_path, output_path = Path(folder, "report.json"), Path(folder, "output")
        command = [python, str(Path(__file__).with_name("probe.py")), json.dumps(job), str(report_path)]
        with output_path.open("wb") as output:
            try:
                status = subprocess.call(
                    command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=os.environ | dict(options.env)
                )
            except OSError as error:
                raise InputError(f"{python}: cannot run this Python: {error.strerror}") from None
        try:
            report = json.loads(report_path.read_bytes())
        except (OSError, ValueError):
            ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            last_lines = output_path.read_text(errors="replace").strip().splitlines()[-OUTPUT_LINES_SHOWN:]
            said = f"; its last output: {' | '.join(last_lines)}" if last_lines else ""
            raise InputError(f"{path}: {python} {ending} before RETURNN gave a verdict{said}") from None
    if "unavailable" in report:
        raise InputError(
            f"{python} cannot import RETURNN and TensorFlow ({BuildError(**report['unavailable'])}). Name the Python "
            "that you train with in --python, or install netlint's `verify` extra. A RETURNN checkout must be the "
            "working directory or on PYTHONPATH."
        )
    return Built.from_report(report)


def _predict(path: str, options: Options) -> ConfigResult:
    result = analyse(path, options)
    if result.problems:
        raise InputError(result.problems[0])
    return result


def _release_of(built: Built) -> str | None:
    """None for a copy of RETURNN that does not know its version."""
    try:
        return str(Release.parse(built.returnn or ""))
    except InputError:
        return None
