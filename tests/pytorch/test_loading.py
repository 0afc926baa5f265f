"""Checkpoints meeting a model, against RETURNN's own start-up."""

import ast
import re
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from support.command_line import cli

import netlint

DRIFT, MISSING, NOTHING, MISUSE = ([(f"NL30{n}", "error")] for n in (1, 2, 6, 8))
RENAMED = """
Model.forward = lambda self, x: self.output(self.encoder(x.mT).mT)
def get_model(**kwargs):
    made = Model()
    made.output = made.head
    del made.head
    return made
"""
GROWN = "def get_model(**kwargs):\n    made = Model()\n    made.extra = nn.Linear(2, 2)\n    return made\n"
IMPORT = "import_model_train_epoch1 = 'base'\n"


def preload(**entry):
    return f"preload_from_files = {{'base': { ({'filename': 'base.pt', 'init_for_train': True} | entry)!r}}}\n"


@pytest.fixture
def saved(jobs):
    state = jobs.state_dict()
    encoder = {name.removeprefix("encoder."): x for name, x in state.items() if name.startswith("encoder.")}
    for name in ("base", "base.002"):
        torch.save({"model": state, "epoch": 2, "step": 9}, f"{name}.pt")
    torch.save({"model": encoder}, "encoder.pt")
    torch.save(state, "bare.pt")
    torch.save({"model": state}, "legacy.pt", _use_new_zipfile_serialization=False)
    save_file(state, "base.safetensors")
    return jobs


CASES = {
    "an import": (IMPORT, []),
    "another kernel": (IMPORT + "kernel = 5", DRIFT),
    "another width is one error": (IMPORT + "width = 10", DRIFT),
    "a renamed module": (IMPORT + RENAMED, MISSING),
    "load_ignore_missing_vars does nothing": (IMPORT + GROWN + "load_ignore_missing_vars = True", MISSING),
    "a dropped module": (
        IMPORT + "def get_model(**_):\n    m = Model()\n    del m.encoder[1]\n    return m",
        [("NL303", "warning")],
    ),
    "the legacy format": ("load = 'legacy.pt'\nkernel = 5", DRIFT),
    "a bare state dict": ("load = 'bare'", []),
    "safetensors": ("load = 'base.safetensors'\nkernel = 5", DRIFT),
    "safetensors as an import": ("import_model_train_epoch1 = 'base.safetensors'", MISUSE),
    "going on without an optimizer": ("load = 'base.002'", MISUSE),
    "an epoch without its optimizer is passed over": ("model = 'base'\nkernel = 5", []),
    "a prefix": (preload(filename="encoder.pt", prefix="encoder."), []),
    "a prefix without its dot": (preload(filename="encoder.pt", prefix="encoder"), NOTHING),
    "a filename without .pt": (preload(filename="base"), MISUSE),
    "no checkpoint_key": (preload(filename="bare.pt"), MISUSE),
    "checkpoint_key": (preload(filename="base.safetensors", checkpoint_key=None), []),
    "ignored parameters": (preload(ignore_params_prefixes=["head."]), MISSING),
    "ignored and forgiven": (preload(ignore_params_prefixes=["head."], ignore_missing=True), []),
    "ignore_missing forgives no shape": (preload(ignore_missing=True) + "kernel = 5", DRIFT),
    "a mapping the wrong way round": (preload(var_name_mapping={"head.bias": "output.bias"}) + RENAMED, MISUSE),
    "an entry that training skips": (preload(init_for_train=False) + "kernel = 5", []),
    "a bad init_for_train": (preload(init_for_train="yes"), MISUSE),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_is_that_of_returnn(saved, name):
    change, expected = CASES[name]
    assert saved.judge(change) == expected


def test_old_weight_norm_loads_into_the_new(jobs):
    model = "def get_model(**_): return nn.utils.{}weight_norm(nn.Linear(6, 5))\n"
    torch.save(jobs.state_dict(model.format("")), "old.pt")
    assert jobs.judge(model.format("parametrizations.") + "load = 'old.pt'") == []


def advice(report, after):
    return ast.literal_eval(re.search(after + r"(\{.*\})", report.errors[0].help)[1])


def test_the_advice_for_a_renamed_module_works(saved):
    mapping = advice(saved.lint(IMPORT + RENAMED), '"var_name_mapping": ')
    assert saved.judge(RENAMED + preload(var_name_mapping=mapping)) == []


def test_the_advice_for_a_new_module_works(saved):
    entry = advice(saved.lint(IMPORT + GROWN), "add ")
    assert saved.judge(IMPORT + GROWN + f"preload_from_files = {{'new': {entry!r}}}") == []


@pytest.mark.parametrize(
    "change",
    [
        preload(filename="encoder.pt", prefix="encoder"),
        preload(filename="bare.pt"),
        preload(filename="base"),
        IMPORT
        + "def get_model(**_):\n    m = Model()\n    m.encoder[0] = nn.Conv1d(6, 8, 5, padding='same')\n    return m",
    ],
)
def test_the_edit_removes_the_finding(saved, change):
    assert saved.lint(change).errors
    cli("job.config", "--fix", "--unsafe-fixes", "--no-cache")
    assert not netlint.lint("job.config", cache=False).errors


def test_drift_points_at_the_argument_in_the_config(saved):
    Path("parts.py").write_text("from torch import nn\ndef head(classes):\n    return nn.Linear(8, classes)\n")
    change = "import parts\ndef get_model(**_):\n    m = Model()\n    m.head = parts.head(7)\n    return m"
    (error,) = saved.lint(change, load="base.pt").errors
    (label,) = error.labels
    assert (label.location.path, label.text) == ("job.config", "out_features gives 7 (output features)")


def test_diff(jobs):
    old = jobs.write("", "old.config")
    assert netlint.diff(old, jobs.write("learning_rate = 0.1")).loads is True
    changes = netlint.diff(old, jobs.write(RENAMED + "kernel = 5")).changes
    assert [(x.kind, x.name, x.breaks) for x in changes] == [
        ("reshaped", "encoder.0.weight", True),
        ("renamed", "output.weight", True),
        ("renamed", "output.bias", True),
    ]
