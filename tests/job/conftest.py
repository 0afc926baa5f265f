import textwrap
from pathlib import Path

import h5py
import numpy
import pytest

import netlint

JOB = """#!rnn.py
use_tensorflow = True
device = "cpu"
train = {"class": "Task12AXDataset", "num_seqs": 4}
dev = {"class": "Task12AXDataset", "num_seqs": 2}
extern_data = {"data": {"dim": 9}, "classes": {"dim": 2, "sparse": True}}
network = {
    "hidden": {"class": "linear", "from": "data", "activation": "tanh", "n_out": 6},
    "output": {"class": "softmax", "from": "hidden", "loss": "ce"},
}
optimizer = {"class": "adam"}
batch_size = 200
model = "out/model"
def hdf(*files, **options):
    return {"class": "HDFDataset", "files": list(files), **options}
def insert(**layer):
    network["inserted"] = {"from": "hidden", **layer}
    network["output"]["from"] = "inserted"
"""


def write_hdf(path, dim, lengths):
    with h5py.File(path, "w") as file:
        file.attrs["inputPattSize"] = dim
        file["inputs"] = numpy.ones((sum(a for a, _ in lengths), dim), "float32")
        file["targets/data/classes"] = numpy.zeros(sum(b for _, b in lengths), "int32")
        file.create_group("targets/size").attrs["classes"] = (2, 1)
        file["targets/labels/classes"] = [b"a", b"b"]
        file["seqLengths"] = numpy.array(lengths, "int32")
        file["seqTags"] = [f"seq{index}".encode() for index in range(len(lengths))]


class Jobs:
    """A small training, changed by a few more lines."""

    def __init__(self, oracle):
        self._oracle = oracle

    def lint(self, change, **options):
        Path("job.config").write_text(JOB + textwrap.dedent(change) + "\n")
        report = netlint.lint("job.config", cache=False, **options)
        assert not report.problems
        return report

    def judge(self, change, overrides=()):
        """netlint's errors and warnings, after asserting that it has errors exactly if RETURNN fails."""
        report = self.lint(change, overrides=overrides)
        failure = self._oracle.start(Path("job.config").resolve(), overrides)
        assert bool(failure) == bool(report.errors), f"RETURNN: {failure}\n{report}"
        return [(finding.code, finding.severity) for finding in (*report.errors, *report.warnings)]


@pytest.fixture
def jobs(oracle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_hdf("even.hdf", 9, [(8, 8), (6, 6)])
    write_hdf("halved.hdf", 9, [(8, 4), (6, 3)])
    write_hdf("narrow.hdf", 7, [(8, 8), (6, 6)])
    Path("vocab.txt").write_text("{'a': 0, 'b': 1}")
    return Jobs(oracle)
