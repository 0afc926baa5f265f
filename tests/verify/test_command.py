"""`netlint verify`. One test pays for a fresh TensorFlow; the others get their report from the oracle."""

import sys
from pathlib import Path

import pytest
from support.oracle import Code, config_text

from netlint.cli import main
from netlint.verify import run


def linear(n_out):
    return {"output": {"class": "linear", "from": "data", "n_out": n_out}}


@pytest.fixture
def verify(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(text, *flags):
        Path("net.config").write_text(text)
        status = main(["verify", "net.config", *flags])
        captured = capsys.readouterr()
        return status, captured.out + captured.err

    return call


@pytest.fixture
def quick_probe(oracle, monkeypatch):
    monkeypatch.setattr(run, "run_probe", lambda path, *_: oracle.build(Path(path).read_text()))


def fake_python(folder, script):
    path = folder / "python"
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)


def test_options_reach_both_real_returnn_and_netlint(verify):
    header = """
        import os
        def get_network(epoch, **_):
            assert (epoch, config.value("task", None), config.int("width", 0)) == (2, "search", 7)
            assert os.environ["MODE"] == "x"
            return {"output": {"class": "linear", "from": "data", "n_out": 7}}
    """
    flags = ["--epoch", "2", "--task", "search", "--device", "cpu", "--env", "MODE=x", "++width", "7"]
    status, output = verify(config_text("None", header=header), *flags)
    assert "task search, cpu) builds 1 layer and 2 parameters\nnetlint agrees with RETURNN\n" in output
    assert status == 0


def test_a_fault_that_both_find(verify, quick_probe):
    status, output = verify(config_text({"output": {"class": "lineal", "from": "data"}}))
    assert status == 1
    assert "rejects it" in output
    assert "unknown layer class 'lineal'" in output
    assert "netlint agrees" in output


def test_a_fault_that_netlint_misses(verify, quick_probe):
    status, output = verify(config_text(linear(3), header="open('absent.txt')"))
    assert status == 1
    assert "missed fault\n  RETURNN: FileNotFoundError" in output


def test_a_wrong_prediction_shows_both_sides(verify, oracle, monkeypatch):
    monkeypatch.setattr(run, "run_probe", lambda *_: oracle.build(config_text(linear(4))))
    status, output = verify(config_text(linear(3)))
    assert status == 1
    assert "wrong shape 'output'\n  RETURNN: [B,T,F(4)] float32\n  netlint: [B,T,F(3)] float32\n" in output
    assert "netlint differs from RETURNN in 3 places" in output


def test_an_unknown_is_shown_and_is_no_failure(verify, quick_probe):
    status, output = verify(config_text(linear(Code("os.getpid() % 1 + 3")), header="import os"))
    assert status == 0
    assert "not predicted: 'output' is [B,T,F(3)]" in output


def test_a_python_without_returnn(verify, tmp_path):
    bare = fake_python(tmp_path, f'exec "{sys.executable}" -S -E "$@"')
    status, output = verify(config_text(linear(3)), "--python", bare)
    assert status == 2
    assert "No module named 'returnn'" in output
    assert "--python" in output


def test_a_python_that_is_missing_or_dies(verify, tmp_path):
    status, output = verify(config_text(linear(3)), "--python", "no/such/python")
    assert (status, "no/such/python: cannot run" in output) == (2, True)
    status, output = verify(config_text(linear(3)), "--python", fake_python(tmp_path, "echo out of memory; exit 9"))
    assert status == 2
    assert "ended with status 9 before RETURNN gave a verdict; its last output: out of memory" in output


def test_other_files_are_not_executed(verify, tmp_path):
    status, output = verify("#!/usr/bin/env python\nopen('ran', 'w')\n")
    assert (status, "not verified" in output) == (2, True)
    assert not (tmp_path / "ran").exists()
    assert main(["verify", "absent.config"]) == 2


def test_the_help_warns_of_execution(capsys):
    assert main(["verify", "--help"]) == 0
    assert "EXECUTES the config" in capsys.readouterr().out
