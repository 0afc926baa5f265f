"""Runs the commands that a page of the manual shows.

Each page is one bash session in a scratch folder that holds a copy of sample_configs/. In the page's order:

- a block that opens with ```python title="net.config" (any language) is written to that file;
- in a ```console block, each `$ command` is run, and must print what is shown below it. A line `...` stands for any
  lines.

`python tests/support/doc_commands.py PAGE...` rewrites the shown output wherever it no longer matches.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(?P<info>[^\n]*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(r"^\$ (?P<command>(?:[^\n]*\\\n)*[^\n]*)\n(?P<shown>(?:(?!\$ )[^\n]*\n)*)", re.MULTILINE)
_END = "-- end of this command's output --"


class Step(NamedTuple):
    command: str
    shown: str
    printed: str
    span: tuple[int, int]
    """Where the page has the shown output."""

    @property
    def matches(self):
        lines = self.shown.rstrip().splitlines()
        pattern = "".join(r"(?:.*\n)*" if line.strip() == "..." else re.escape(line.rstrip()) + "\n" for line in lines)
        return bool(re.fullmatch(pattern, "".join(f"{x.rstrip()}\n" for x in self.printed.rstrip().splitlines())))


def run_page(text, scratch):
    """Each command of the page, with what it shows and what it printed."""
    script, commands = [], []
    for block in BLOCK.finditer(text):
        if title := re.search(r'title="([^"]+)"', block["info"]):
            name = shlex.quote(title[1])
            script.append(f'mkdir -p "$(dirname {name})"; printf %s {shlex.quote(block["body"])} > {name}')
        elif block["info"].strip() == "console":
            for command in _COMMAND.finditer(text, *block.span("body")):
                commands.append(command)
                # The status is put back, so that a page can show `echo $?`.
                script += [command["command"], f"status=$?; echo {shlex.quote(_END)}; (exit $status)"]
    if not commands:
        return []
    folder = Path(scratch, "project")
    shutil.copytree(ROOT / "sample_configs", folder / "sample_configs")
    done = subprocess.run(
        ["bash", "-c", "\n".join(script)],
        cwd=folder,
        env=_environment(scratch),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=600,
    )
    *outputs, rest = done.stdout.split(f"{_END}\n")
    assert len(outputs) == len(commands), f"the session ended early: {rest}"
    assert not re.search("netlint crashed|Traceback", done.stdout), done.stdout  # never to be recorded as right
    return [
        Step(command["command"], command["shown"], printed, command.span("shown"))
        for command, printed in zip(commands, outputs, strict=True)
    ]


def _environment(scratch):
    unwanted = ("PYTEST_", "GIT_", "GITHUB_", "FORCE_COLOR")
    identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(unwanted)},
        **identity,
        "GIT_CONFIG_GLOBAL": os.devnull,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NETLINT_CACHE_DIR": str(Path(scratch, "cache")),
        "PYTEST_ADDOPTS": "-p no:asyncio",  # it is here for the server's tests, and warns in any other project
        "COLUMNS": "120",
    }


def refresh(page):
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:
        for step in reversed(run_page(text, scratch)):
            if not step.matches:
                text = text[: step.span[0]] + step.printed + text[step.span[1] :]
    page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        refresh(Path(argument))
