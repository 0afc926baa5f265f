"""Workers, terminals, Ctrl-C and closed pipes. Plugins, which are executed, stand in for whatever goes wrong."""

import contextlib
import fcntl
import os
import pty
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest
from support.command_line import BROKEN, CLEAN, NETLINT, cli, run, write


def with_plugin(folder, code):
    write({"net.config": CLEAN, "setup.cfg": "[netlint]\nplugins = rules.py\n", "rules.py": code}, folder)


def test_workers_keep_the_order():
    with_plugin("0", "import time\ntime.sleep(0.3)\n")
    write({f"{number}/net.config": BROKEN if number % 2 else CLEAN for number in range(1, 8)})
    done = run([*NETLINT, "--jobs", "3", "--no-cache", "--format", "json"])
    assert [config["config"] for config in done.json["configs"]] == [f"{number}/net.config" for number in range(8)]
    assert done == cli("--no-cache", "--format", "json")


@pytest.mark.parametrize(("paths", "in_worker"), [(["a/net.config"], False), (["a/net.config", "b.config"], True)])
def test_one_file_needs_no_worker(paths, in_worker):
    with_plugin("a", "import os\nopen('parent', 'w').write(str(os.getppid()))\n")
    write({"b.config": CLEAN})
    assert run([*NETLINT, *paths]).status == 0
    assert (Path("parent").read_text() != str(os.getpid())) == in_worker


def test_a_worn_out_worker_is_replaced():
    with_plugin("a", "import os\nballast = [[] for _ in range(800_000)]\nopen('pids', 'a').write(f'{os.getpid()} ')\n")
    write({f"a/{number}.config": BROKEN for number in range(3)})
    done = run([*NETLINT, "--jobs", "2", "--no-cache", "--format", "json"])
    assert (done.status, done.err, len(done.json["findings"])) == (1, "", 3)
    assert len(set(Path("pids").read_text().split())) == 4


def test_a_dead_worker_costs_its_file_only():
    with_plugin("a", "import os\nos.kill(os.getpid(), 9)\n")
    with_plugin("b", "import os\nos._exit(7)\n")
    with_plugin("c", "raise SystemExit(0)\n")
    write({"d/net.config": BROKEN, "e/net.config": CLEAN})
    done = run([*NETLINT, "--jobs", "2", "--format", "json"])
    assert done.status == 2
    killed, ended, exited = done.err.splitlines()
    assert killed.startswith("netlint: a/net.config: not linted: its worker process was stopped by signal 9 ")
    assert ended.startswith("netlint: b/net.config: not linted: its worker process ended with status 7. ")
    assert "not the config's" in killed
    assert "SystemExit" in exited
    assert [f["config"] for f in done.json["findings"] if f["severity"] == "error"] == ["d/net.config"]
    assert done.json["configs"][-1]["layers_checked"] == 2


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_ends_quietly_and_leaves_no_worker(jobs):
    for folder in "ab":
        with_plugin(folder, "import time\nopen('started', 'w').close()\ntime.sleep(600)\n")
    with subprocess.Popen(
        [*NETLINT, "--jobs", jobs],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        try:
            while not Path("started").exists():
                assert process.poll() is None
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGINT)
            assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 130)
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize("args", [["a.config"], ["explain"]])
def test_a_closed_pipe_ends_quietly(args):
    write({"a.config": BROKEN})
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*NETLINT, *args], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_not_success():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*NETLINT, "explain", "NL601"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "netlint: No space left on device\n")


def on_terminal(*args, **environment):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    environment = {**os.environ, "TERM": "xterm", **environment}
    with subprocess.Popen([*NETLINT, *args], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode()


def test_colour_and_progress_on_a_terminal():
    write({"a.config": BROKEN, "b.config": CLEAN})
    shown = on_terminal()
    assert "0/2" in shown
    assert "31merror[NL101]" in shown
    assert "\x1b" not in on_terminal(NO_COLOR="1")
