"""Small configs for the tests of stages, settings and the in-process API."""

import os
import subprocess
import sys
import textwrap

from netlint.analysis.opening import open_file
from netlint.analysis.pipeline import analyse
from netlint.analysis.planning import Build, plan_job
from netlint.checkpoint.store import CheckpointStore
from netlint.model.options import Options

HEAD = """#!rnn.py
use_tensorflow = True
extern_data = {"data": {"dim": 6}, "classes": {"dim": 3, "sparse": True}}
def linear(source, n_out, **more):
    return {"class": "linear", "from": [source], "n_out": n_out, "activation": None, **more}
"""
NETWORK = 'network = {"output": linear("data", 3)}\n'


def lint_text(body, head=HEAD, path="test.config", **options):
    result = analyse(path, Options(**options), head + textwrap.dedent(body))
    assert not result.problems
    return result


def scenarios(body, head=HEAD, **options):
    """Each distinct network that the plan builds, in order."""
    opened = open_file("test.config", Options(**options), head + textwrap.dedent(body))
    plan = plan_job(opened.config, opened.evaluate, Options(**options), CheckpointStore(), runner="rnn")
    return list({id(step.scenario): step.scenario for step in plan.steps if isinstance(step, Build)}.values())


def said(result):
    """The errors and warnings, in short."""
    return [(x.code, x.severity, x.epochs) for x in result.findings if x.severity != "note"]


def run_with_returnn(*arguments, cwd):
    environment = {**os.environ, "TF_USE_LEGACY_KERAS": "1", "DISABLE_CUDA": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600)
