import textwrap
from pathlib import Path

import pytest
import torch
from support.oracle import Oracle

import netlint
from netlint.analysis.pipeline import analyse
from netlint.model.options import Options
from netlint.verify.built import Built
from netlint.verify.compare import compare

JOB = """#!rnn.py
import torch
from torch import nn
import torch.nn.functional as F
import returnn.frontend as rf
from returnn.tensor import Dim, batch_dim

backend = "torch"
behavior_version = 21
device = "cpu"
time, features, classes = Dim(None, name="time"), Dim(6, name="features"), Dim(5, name="classes")
extern_data = {
    "data": {"dims": [batch_dim, time, features], "feature_dim": features, "dtype": "float32"},
    "classes": {"dims": [batch_dim, time], "sparse_dim": classes, "dtype": "int32", "available_for_inference": False},
}
train = {"class": "DummyGenericDataset", "data_template": extern_data, "num_seqs": 3, "seq_lens": 20}
torch_dataloader_opts = {"num_workers": 0}
batch_size = 1000
optimizer = {"class": "sgd"}
num_epochs = 3
model = "epoch"
width, kernel = 8, 3

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv1d(6, width, kernel, padding="same"), nn.BatchNorm1d(width))
        self.head = nn.Linear(width, 5)

    def forward(self, x):
        return self.head(self.encoder(x.transpose(1, 2)).transpose(1, 2))

def get_model(**kwargs):
    return Model()

def loss_of(model, x, y, lengths):
    return F.cross_entropy(model(x).transpose(1, 2), y.long())

def train_step(*, model, extern_data, **kwargs):
    x, y = extern_data["data"], extern_data["classes"]
    if isinstance(model, nn.Module):
        x, y = x.raw_tensor, y.raw_tensor
    rf.get_run_ctx().mark_as_loss(loss_of(model, x, y, time.dyn_size_ext.raw_tensor), "loss")
"""


class TorchJobs:
    """A small training, changed by a few more lines."""

    def __init__(self, oracle):
        self._oracle = oracle

    def write(self, change="", name="job.config"):
        Path(name).write_text(JOB + textwrap.dedent(change) + "\n")
        return Path(name).resolve()

    def lint(self, change="", **options):
        report = netlint.lint(self.write(change).name, cache=False, **options)
        assert not report.problems
        return report

    def judge(self, change):
        """netlint's errors and warnings, after asserting that it has errors exactly if RETURNN fails to start."""
        report = self.lint(change)
        failure = self._oracle.start(self.write(change))
        assert bool(failure) == bool(report.errors), f"RETURNN: {failure}\n{report}"
        return [(finding.code, finding.severity) for finding in (*report.errors, *report.warnings)]

    def agree(self, change):
        """Asserts that the model builds, and that netlint has its every parameter and output."""
        path = str(self.write(change))
        built, result = Built.from_report(self._oracle.request({"path": path})), analyse(path, Options())
        assert built.builds, built.error
        assert [*result.problems, *map(str, compare(built, result))] == []
        return result

    def state_dict(self, change=""):
        params = self._oracle.request({"path": str(self.write(change))})["params"]
        return {name: torch.ones(x["shape"], dtype=getattr(torch, x["dtype"])) for name, x in params.items()}


@pytest.fixture(scope="session")
def torch_oracle():
    judge = Oracle(for_torch=True)
    yield judge
    judge.close()


@pytest.fixture
def jobs(torch_oracle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return TorchJobs(torch_oracle)
