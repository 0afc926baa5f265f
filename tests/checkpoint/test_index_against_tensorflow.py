"""The index reader on files that TensorFlow wrote, against TensorFlow's reader."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.index_files import read

from netlint.checkpoint.index import read_checkpoint
from netlint.model.findings import InputError


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    script = Path(__file__).with_name("written_by_tensorflow.py")
    done = subprocess.run([sys.executable, script, folder], stdout=subprocess.PIPE, check=True)
    return folder, json.loads(done.stdout)


@pytest.mark.parametrize("name", ["dtypes", "shapes", "many_blocks", "sharded", "partitioned"])
def test_both_readers_agree(written, name):
    folder, theirs = written
    ours = {key: [list(x.shape), x.dtype] for key, x in read_checkpoint(folder / name).variables.items()}
    assert ours == theirs[name] != {}


def test_the_files_are_of_the_kinds_meant(written):
    folder, _ = written
    assert read_checkpoint(folder / "sharded.data-00001-of-00002").shards == 2
    assert read_checkpoint(folder / "partitioned").variables["layer0/W"].slices == 3
    assert (folder / "many_blocks.index").stat().st_size > 2 * 256 * 1024


@pytest.mark.parametrize("name", ["v1", "v1_sharded"])
def test_a_v1_checkpoint_is_called_one(written, name):
    with pytest.raises(InputError, match="is a TensorFlow V1 checkpoint"):
        read_checkpoint(written[0] / name)


@pytest.mark.parametrize("name", ["shapes", "partitioned"])
def test_every_truncation_and_bit_flip_is_refused_or_harmless(written, name):
    data = (written[0] / f"{name}.index").read_bytes()
    right = read(data)
    assert right
    for position in range(len(data)):
        assert read(data[:position]) is None
        for bit in range(8):
            assert read(data[:position] + bytes([data[position] ^ 1 << bit]) + data[position + 1 :]) in (None, right)
