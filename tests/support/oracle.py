"""Real RETURNN as the judge in tests. Use it through the `oracle` fixture:

    def test_pool_halves_a_static_axis(oracle):
        oracle.agree({"output": {"class": "pool", "from": "data", "mode": "max", "pool_size": (2,)}}, builds=True)

A server is started on first use, unless NETLINT_ORACLE_SOCKET names the socket of one that is running
(`python tests/support/oracle_server.py SOCKET`). Native ops are not compiled: stand-ins give their declared shapes.
"""

import json
import math
import os
import re
import socket
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from netlint.model.options import Options
from netlint.model.release import Release
from netlint.verify.built import BuildError, Built
from netlint.verify.compare import compare

DEFAULT_EXTERN_DATA = {"data": {"dim": 6}, "classes": {"dim": 5, "sparse": True}}
PREAMBLE = "#!rnn.py\nfrom returnn.tf.util.data import SpatialDim, FeatureDim, batch_dim\nuse_tensorflow = True\n"
START_SECONDS = 300
DISAGREEMENTS_SHOWN = 6
FIRST_WITH_TAGS = Release(20211203, 170144)
"""Configs for older releases do without `SpatialDim` and the like."""


class Code(str):
    """Python source among plain values: `{"out_dim": Code("hidden")}`."""


def source_of(value):
    """The Python source of a plain value."""
    if isinstance(value, Code):
        return str(value)
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{source_of(key)}: {source_of(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(source_of, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(source_of, value)) + ("," if len(value) == 1 else "") + ")"
    if isinstance(value, set) and value:
        return "{" + ", ".join(sorted(map(source_of, value))) + "}"
    return repr(value)


def config_text(network, extern_data=None, *, header="", **settings):
    """A whole config. `network` and `extern_data` are dicts or Python source; `header` is source put before them."""
    lines = [f"{key} = {source_of(value)}" for key, value in settings.items()]
    lines.append(textwrap.dedent(header).strip("\n"))
    for key, value in {
        "extern_data": DEFAULT_EXTERN_DATA if extern_data is None else extern_data,
        "network": network,
    }.items():
        if isinstance(value, str):
            lines.append(f"{key} = {value.strip()}")
        else:
            entries = (f"    {source_of(name)}: {source_of(entry)}," for name, entry in value.items())
            lines += [f"{key} = {{", *entries, "}"]
    body = "\n".join(line for line in lines if line) + "\n"
    has_tags = re.search(r"\b(SpatialDim|FeatureDim|batch_dim)\b", body)  # Old releases cannot import these.
    return (PREAMBLE if has_tags else re.sub("from returnn.*", "", PREAMBLE)) + body


def lint(text, task="train", release=None):
    from netlint.analysis.pipeline import analyse

    return analyse("oracle.config", Options(task=task, epoch="last", device="cpu", returnn_version=release), text)


def is_excused(disagreement, unknown):
    """Whether this is an unknown at, or below, one of the named layers or parameters."""
    subject = f"{disagreement.subject}/"
    paths = (subject, subject.replace("/rec/", "/"))  # A rec layer puts "rec" into its variables' names.
    return disagreement.kind == "unknown shape" and any(p.startswith(f"{name}/") for name in unknown for p in paths)


def as_names(names):
    return (names,) if isinstance(names, str) else tuple(names)


class Oracle:
    def __init__(self, python=None, environment=None, for_torch=False):
        """`python` and its `environment` are for another RETURNN than the installed one."""
        self._python, self._environment = python or sys.executable, environment
        self._socket_path = None if python or for_torch else os.environ.get("NETLINT_ORACLE_SOCKET")
        self._flags = ["--until-stdin-closes", *["--torch"] * for_torch]
        self._server = None
        self._folder = None
        self.classes_compared = set()

    def build(self, config_text, task="train", **job):
        """What RETURNN makes of a config, as a `Built`. `job` takes `epoch`, `compile_ops` and `cluster`."""
        return Built.from_report(self.request({"text": config_text, "task": task, **job}))

    def start(self, path, overrides=()):
        """The error that stops the job before the end of its first step, or None. It runs in the config's folder."""
        report = self.request(
            {"start": True, "path": str(path), "scratch": str(Path(path).parent), "overrides": overrides}
        )
        return None if report["starts"] else BuildError(**report["error"])

    def compare(self, network, extern_data=None, *, task="train", header="", run_errors=(), **settings):
        """The list of `Disagreement`s between netlint and RETURNN. Raises only if netlint itself failed."""
        text = config_text(network, extern_data, header=header, **settings)
        return self.judge(text, task, run_errors)[2]

    def agree(
        self, network, extern_data=None, *, task="train", header="", builds=None, unknown=(), run_errors=(), **settings
    ):
        """Assert that netlint gives RETURNN's verdict, shapes and parameters, and return its `ConfigResult`.

        `builds` pins the verdict. `unknown` names the layers or parameters that netlint need not know. `run_errors`
        are the codes of errors that strike only when the graph runs, so that RETURNN builds in spite of them.
        """
        __tracebackhide__ = True
        text = config_text(network, extern_data, header=header, **settings)
        return self.agree_on(text, task=task, builds=builds, unknown=unknown, run_errors=run_errors)

    def agree_on(self, text, *, task="train", builds=None, unknown=(), run_errors=()):
        """`agree` for a whole config."""
        __tracebackhide__ = True
        built, result, disagreements = self.judge(text, task, run_errors)
        if builds is not None and built.builds != builds:
            raise AssertionError(f"expected builds={builds}, but RETURNN gives: {built.error or 'no error'}\n\n{text}")
        if left := [str(found) for found in disagreements if not is_excused(found, as_names(unknown))]:
            more = [f"and {len(left) - DISAGREEMENTS_SHOWN} more"] if len(left) > DISAGREEMENTS_SHOWN else []
            raise AssertionError("\n".join([*left[:DISAGREEMENTS_SHOWN], *more, "", text]))
        if built.builds:
            self.classes_compared.update(row.layer_class for row in result.layers.values() if row.state == "built")
        return result

    def request(self, job):
        """The server's report for a job."""
        with self._connect() as connection, connection.makefile("rb") as stream:
            connection.sendall(json.dumps(job).encode() + b"\n")
            answer = stream.read()
        if not answer:
            raise RuntimeError(f"RETURNN crashed or ran out of time on:\n{job.get('text') or job['path']}")
        report = json.loads(answer)
        if "crash" in report:
            raise RuntimeError(f"the probe failed:\n{report['crash']}")
        return report

    def close(self):
        if self._server:
            self._server.stdin.close()
            self._server.terminate()
            self._server.wait()
            self._folder.cleanup()
            self._server = self._socket_path = None

    def judge(self, text, task, run_errors):
        """What RETURNN built, what netlint says, and where they disagree."""
        __tracebackhide__ = True
        built, result = self.build(text, task), lint(text, task)
        if result.problems:
            raise AssertionError("\n".join(["netlint failed:", *result.problems, "", text]))
        return built, result, compare(built, result, as_names(run_errors))

    def _connect(self):
        if self._socket_path is None:
            self._start()
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.connect(self._socket_path)
        except OSError as error:
            connection.close()
            raise RuntimeError(f"no oracle answers at {self._socket_path}; is NETLINT_ORACLE_SOCKET stale?") from error
        return connection

    def _start(self):
        self._folder = tempfile.TemporaryDirectory(prefix="oracle")  # pytest's folders are too long for a socket.
        path, log = Path(self._folder.name, "socket"), Path(self._folder.name, "log")
        command = [self._python, Path(__file__).with_name("oracle_server.py"), path, *self._flags]
        with log.open("wb") as output:
            self._server = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, env=self._environment
            )
        deadline = time.monotonic() + START_SECONDS
        while not path.exists():
            if self._server.poll() is not None or time.monotonic() > deadline:
                output = log.read_text(errors="replace")
                self.close()
                raise RuntimeError(f"the oracle did not start (it needs the `verify` extra):\n{output[-2000:]}")
            time.sleep(0.05)
        self._socket_path = str(path)
