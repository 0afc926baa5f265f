"""Build a config's network in real RETURNN, and show where that differs from netlint's prediction.

This EXECUTES the config, as RETURNN would, so use it only on files that you trust. No other command does.
It builds one network, the final one unless --epoch is given. It loads no checkpoint and no dataset.
A PyTorch model takes a step on random data. --python names the interpreter that has RETURNN; default: netlint's own.
With --start it runs the job as rnn.py does, with both, and stops after the first step. It writes no model or log.

exit status: 0 RETURNN builds it and netlint is nowhere wrong, 1 RETURNN rejects it or netlint is wrong,
2 it could not be tried
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator

from netlint.cli.arguments import add_network_options, options_for
from netlint.model.findings import Finding
from netlint.report.style import printable
from netlint.verify.built import BuildError
from netlint.verify.run import Started, Verification, verify, verify_start

FRAMES_SHOWN = 3
UNKNOWNS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="the config to execute")
    parser.add_argument("--start", action="store_true", help="start the whole job, and stop after its first step")
    add_network_options(parser)


def run(args: argparse.Namespace) -> int:
    options = options_for(args.config, args)
    if sys.stderr.isatty():
        print("Building in RETURNN. Its first use of a native op compiles it, which takes minutes.", file=sys.stderr)
    if args.start:
        started = verify_start(
            args.config, options, args.python or sys.executable, detect_release=args.returnn_version is None
        )
        for line in _describe_start(args.config, started):
            print(printable(line))
        return int(bool(started.error or started.predicted))
    outcome = verify(args.config, options, args.python or sys.executable, detect_release=args.returnn_version is None)
    for line in _describe(args.config, outcome):
        print(printable(line))
    return 0 if outcome.built.builds and not outcome.contradictions else 1


def _describe_start(path: str, started: Started) -> Iterator[str]:
    judge = f"{path}: RETURNN {started.returnn or 'of unknown version'}"
    yield f"{judge} fails to start the job" if started.error else f"{judge} starts the job"
    yield from _traceback(started.error) if started.error else ()
    yield from (f"netlint: {_one_line(finding)}" for finding in started.predicted)
    if bool(started.error) == bool(started.predicted):
        yield "netlint agrees with RETURNN"
    else:
        yield "netlint misses this fault" if started.error else "the first step does not show what netlint reports"


def _traceback(error: BuildError) -> Iterator[str]:
    for file, line, function, _ in error.frames[-FRAMES_SHOWN:]:
        yield f"  {file}:{line}: in {function}"
    yield f"  {error}"


def _one_line(finding: Finding) -> str:
    place = f"{finding.location.path}:{finding.location.line}: " if finding.location else ""
    return f"{place}error[{finding.code}] {finding.message}"


def _describe(path: str, outcome: Verification) -> Iterator[str]:
    built = outcome.built
    setting = ", ".join(filter(None, [built.library, f"task {built.task}", built.device]))
    judge = f"{path}: RETURNN {built.returnn or 'of unknown version'} ({setting})"
    if built.error:
        yield f"{judge} rejects it"
        yield from _traceback(built.error)
    else:
        yield f"{judge} builds {_count(len(built.layers), 'layer')} and {_count(len(built.params), 'parameter')}"
    for found in outcome.contradictions:
        yield f"{found.kind} {found.subject!r}" if found.subject else found.kind
        yield f"  RETURNN: {found.returnn}"
        yield f"  netlint: {found.netlint}"
    unknowns = [found for found in outcome.disagreements if found not in outcome.contradictions]
    for found in unknowns[:UNKNOWNS_SHOWN]:
        yield f"not predicted: {found.subject!r} is {found.returnn} (netlint: {found.netlint})"
    if not any(found.kind == "false error" for found in outcome.contradictions):
        yield from _errors(outcome)
    yield _conclusion(outcome, len(unknowns))


def _errors(outcome: Verification) -> Iterator[str]:
    lead = "building does not test" if outcome.built.builds else "netlint"
    for finding in outcome.result.findings:
        if finding.severity == "error":
            yield f"{lead}: {_one_line(finding)}"


def _conclusion(outcome: Verification, unknowns: int) -> str:
    gaps = f"; it could not predict {_count(unknowns, 'shape')}" if unknowns else ""
    if outcome.contradictions:
        return f"netlint differs from RETURNN in {_count(len(outcome.contradictions), 'place')}{gaps}"
    return f"netlint is nowhere wrong{gaps}" if unknowns else "netlint agrees with RETURNN"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
