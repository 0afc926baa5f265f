"""Networks that change during training: netlint against a real Engine that steps through the epochs."""

import json
from pathlib import Path

import pytest
from support import engine_worker
from support.configs import run_with_returnn
from support.stage_cases import CASES, HEAD

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options

STAGE_CODES = ("NL007", "NL5")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stages")
    for name, (body, _) in CASES.items():
        (folder / f"{name}.config").write_text(HEAD + body)
    return folder


@pytest.fixture(scope="module")
def engine(folder):
    done = run_with_returnn(Path(engine_worker.__file__), *(f"{name}.config" for name in CASES), cwd=folder)
    lines = [line.removeprefix("RESULT ") for line in done.stdout.splitlines() if line.startswith("RESULT ")]
    assert len(lines) == len(CASES), done.stderr
    return dict(zip(CASES, map(json.loads, lines), strict=True))


@pytest.mark.parametrize("name", CASES)
def test_finding(name, folder):
    result = analyse(str(folder / f"{name}.config"), Options())
    found = [x for x in result.findings if x.severity != "note" or x.code.startswith(STAGE_CODES)]
    assert [(x.code, x.severity, x.epochs) for x in found] == list(filter(None, [CASES[name][1]]))
    assert not result.problems


@pytest.mark.parametrize("name", CASES)
def test_engine_does_what_the_finding_says(name, engine):
    code, severity, epochs = CASES[name][1] or (None, None, None)
    outcome = engine[name]
    assert (outcome["error"] is not None) == (severity == "error"), outcome["error"]
    assert outcome["discarded"] == (code == "NL502")
    if severity == "error" and epochs:
        assert len(outcome["epochs"]) + 1 == int(epochs.partition("-")[0])


@pytest.mark.parametrize("name", CASES)
def test_each_epoch_has_the_engines_parameters(name, folder, engine):
    predicted = []
    for epoch in range(1, 5):
        result = analyse(str(folder / f"{name}.config"), Options(epoch=epoch))
        predicted.append({name: list(parameter.shape) for name, parameter in result.params.items()})
    built = engine[name]["epochs"]
    assert predicted[: len(built) or 4] == (built or [{}] * 4)
