"""Runs the `netlint` command, and holds the small configs that the tests of the ways in share."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from support.index_files import write_checkpoint

from netlint.cli import main

HEADER = '#!rnn.py\nuse_tensorflow = True\nextern_data = {"data": {"dim": 40}}\n'
CLEAN = (
    HEADER + "network = {\n"
    '    "hidden": {"class": "linear", "from": "data", "activation": "relu", "n_out": 8},\n'
    '    "output": {"class": "linear", "from": "hidden", "activation": None, "n_out": 3},\n'
    "}\n"
)
BROKEN = CLEAN.replace('"linear"', '"linaer"', 1)
"""One error: NL101 at 'hidden', on line 5."""
DOUBTFUL = CLEAN.replace("use_tensorflow = True", "num_epochs = 3")
"""One warning: NL005."""
UNKNOWABLE = HEADER + "import somewhere\nnetwork = somewhere.make_network()\n"
OTHER_FILES = {
    "rasr.config": "[*.corpus]\nfile = corpus.xml\n\n[*]\nlog-channel.file = stdout\n",
    "tool.py": "import sys\n\nprint(sys.argv)\n",
    "jax_model.py": 'backend = "jax"\nextern_data = {"data": {"dim": 40}}\n\n\ndef get_model(**_):\n    pass\n',
}
NETLINT = [sys.executable, "-m", "netlint"]


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def above(lines, config):
    """The config, with these lines put right after its `#!` line."""
    return config.replace("\n", f"\n{lines}", 1)


def write(files, folder="."):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def save_model(prefix, hidden=8):
    """The index of a checkpoint of CLEAN, or of its twin with another hidden size."""
    shapes = {"hidden/W": (40, hidden), "hidden/b": (hidden,), "output/W": (hidden, 3), "output/b": (3,)}
    variables = {name: (shape, "float32") for name, shape in shapes.items()}
    write_checkpoint(Path(prefix), {**variables, "global_step": ((), "int64")})


def cli(*args):
    """In this process, which has threads and so must not fork."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        patch("netlint.run.outcomes._CAN_FORK", False),
    ):
        status = main(args)
    return Done(status, out.getvalue(), err.getvalue())


def codes(*args):
    """The errors and warnings of each config that was linted."""
    answer = cli(*args, "--format", "json").json
    assert answer["problems"] == []
    loud = [finding for finding in answer["findings"] if finding["severity"] != "note"]
    return {c["config"]: [f["code"] for f in loud if f["config"] == c["config"]] for c in answer["configs"]}


def run(command, *, stdin=b"", cwd=None, **env):
    """In a process of its own. Keywords are environment variables."""
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, env={**os.environ, **env}, timeout=900)
    return Done(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))


def git(*args, cwd=None):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    done = run(["git", *identity, *args], cwd=cwd, GIT_CONFIG_GLOBAL=os.devnull)
    assert done.status == 0, done.err
    return done.out


def commit_all(cwd=None):
    git("init", "-q", cwd=cwd)
    git("add", "-A", cwd=cwd)
    git("commit", "-q", "--no-verify", "-m", "Configs", cwd=cwd)
