"""Run the probe under the user's Python, and predict the same network with netlint."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from netlint.analysis.pipeline import analyse
from netlint.model.findings import Finding, InputError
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
    built = run_probe(path, options, python, first_look.backend)
    if first_look.backend == "torch" and options.epoch == "last":
        options = replace(options, epoch=1)
    release = _release_of(built.returnn) if detect_release else None
    as_built = replace(
        options,
        task=built.task,
        device=built.device or options.device,
        returnn_version=release or options.returnn_version,
    )
    result = _predict(path, as_built)
    return Verification(built, result, compare(built, result, RUN_TIME_CODES))


class Started(NamedTuple):
    """One start of a job, and netlint's errors for it."""

    returnn: str | None
    error: BuildError | None
    predicted: list[Finding]


def verify_start(path: str, options: Options, python: str, *, detect_release: bool = True) -> Started:
    """EXECUTES the config, with its datasets and checkpoints, up to the end of the task's first step."""
    first_look = _predict(path, options)
    if first_look.skipped:
        raise InputError(f"{path}: not verified: {first_look.skipped}")
    report = _ask_probe(path, options, python, start=True, backend=first_look.backend)
    release = _release_of(report["returnn"]) if detect_release else None
    result = _predict(path, replace(options, returnn_version=release or options.returnn_version))
    errors = [finding for finding in result.findings if finding.severity == "error"]
    return Started(report["returnn"], None if report["starts"] else BuildError(**report["error"]), errors)


def run_probe(path: str, options: Options, python: str, backend: str = "tensorflow") -> Built:
    return Built.from_report(_ask_probe(path, options, python, backend=backend))


def _ask_probe(path: str, options: Options, python: str, **more: Any) -> dict[str, Any]:
    job = {
        "path": path,
        "task": options.task,
        "epoch": None if options.epoch == "last" else options.epoch,
        "device": options.device,
        "behavior_version": options.behavior_version,
        "overrides": options.overrides,
        "roots": options.path,
        **more,
    }
    with tempfile.TemporaryDirectory(prefix="netlint-") as folder:
        report_path, output_path = Path(folder, "report.json"), Path(folder, "output")
        probe = [str(Path(__file__).with_name("probe.py")), json.dumps({**job, "scratch": folder}), str(report_path)]
        status = _run(python, probe, output_path, os.environ | dict(options.env))
        try:
            report: dict[str, Any] = json.loads(report_path.read_bytes())
        except (OSError, ValueError):
            ending = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            last_lines = output_path.read_text(errors="replace").strip().splitlines()[-OUTPUT_LINES_SHOWN:]
            said = f"; its last output: {' | '.join(last_lines)}" if last_lines else ""
            raise InputError(f"{path}: {python} {ending} before RETURNN gave a verdict{said}") from None
    if "unavailable" in report:
        raise InputError(
            f"{python} cannot import RETURNN and its backend ({BuildError(**report['unavailable'])}). Name the Python "
            "that you train with in --python, or install netlint's `verify` extra. A RETURNN checkout must be the "
            "working directory or on PYTHONPATH."
        )
    return report


def _run(python: str, arguments: list[str], output_path: Path, env: dict[str, str]) -> int:
    """In a process group of its own, so that the workers of a dataset end with it."""
    with output_path.open("wb") as output:
        try:
            process = subprocess.Popen(
                [python, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"{python}: cannot run this Python: {error.strerror}") from None
    try:
        return process.wait()
    finally:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


def _predict(path: str, options: Options) -> ConfigResult:
    result = analyse(path, options)
    if result.problems:
        raise InputError(result.problems[0])
    return result


def _release_of(version: str | None) -> str | None:
    """None for a copy of RETURNN that does not know its version."""
    try:
        return str(Release.parse(version or ""))
    except InputError:
        return None
