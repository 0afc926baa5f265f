"""The reader of PyTorch's files, against files that torch wrote."""

import os
import pickle
import random
import tracemalloc
import zipfile

import pytest
import torch
from safetensors.torch import save_file
from support.command_line import cli

from netlint.checkpoint.state_dict import read_any, read_state_dict
from netlint.model.findings import InputError

STATE = {
    "a.weight": torch.zeros(3, 4).t().contiguous(),
    "größe": torch.zeros(2, dtype=torch.bfloat16),
    "count": torch.tensor(0),
    "mask": torch.zeros(0, 5, dtype=torch.bool),
}
WRITERS = {
    "zip.pt": lambda path: torch.save({"model": STATE, "epoch": 3}, path),
    "protocol4.pt": lambda path: torch.save({"model": STATE}, path, pickle_protocol=4),
    "bare.pt": lambda path: torch.save({k: torch.nn.Parameter(x, False) for k, x in STATE.items()}, path),
    "legacy.pt": lambda path: torch.save({"model": STATE}, path, _use_new_zipfile_serialization=False),
    "flat.safetensors": lambda path: save_file(STATE, path),
}


@pytest.fixture(params=WRITERS)
def written(request, tmp_path):
    WRITERS[request.param](path := tmp_path / request.param)
    return path


def test_names_shapes_and_dtypes(written):
    found = {name: (x.shape, f"torch.{x.dtype}") for name, x in read_any(str(written)).variables.items()}
    assert found == {name: (tuple(x.shape), str(x.dtype)) for name, x in STATE.items()}


def test_inspect(written):
    assert cli("inspect", str(written), "--format", "json").json["variables"]["a.weight"]["shape"] == [4, 3]


def test_a_file_that_is_cut_short(written):
    whole = written.read_bytes()
    for length in {0, 1, 7, *range(9, len(whole), 37), len(whole) - 1}:
        written.write_bytes(whole[:length])
        with pytest.raises(InputError, match=written.name):
            read_state_dict(str(written))


def damaged(rng, data):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 8])] = rng.randbytes(rng.choice([0, 1, 1, 4]))
    return bytes(data)


def test_a_damaged_file_gives_a_result_or_a_clear_error(written):
    whole, rng, refused = written.read_bytes(), random.Random(0), 0
    pickled = zipfile.ZipFile(written).read(f"{written.stem}/data.pkl") if zipfile.is_zipfile(written) else None
    for round in range(int(os.environ.get("NETLINT_FUZZ_ROUNDS", 500))):
        if pickled and round % 2:  # else the checksum would refuse it first
            with zipfile.ZipFile(written, "w") as archive:
                archive.writestr("archive/data.pkl", damaged(rng, pickled))
        else:
            written.write_bytes(damaged(rng, whole))
        try:
            read_state_dict(str(written))
        except InputError as error:
            assert str(error).startswith(str(written)) and "no such" not in str(error)
            refused += 1
    assert refused


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_that_a_file_names_is_run(tmp_path):
    path, mark = tmp_path / "model.pt", tmp_path / "ran"
    torch.save({"model": STATE, "extra": Trap(str(mark))}, path)
    checkpoint = read_state_dict(str(path))
    assert (len(checkpoint.variables), checkpoint.torch.foreign) == (4, (f"{os.name}.mkdir",))
    path.write_bytes(pickle.dumps(Trap(str(mark))))
    with pytest.raises(InputError):
        read_state_dict(str(path))
    assert not mark.exists()


def test_a_whole_module_is_named_as_such(tmp_path):
    torch.save(torch.nn.Linear(2, 2), tmp_path / "module.pt")
    with pytest.raises(InputError, match="whole object, not a state dict"):
        read_state_dict(str(tmp_path / "module"))


def test_the_data_is_not_read(tmp_path):
    torch.save({"model": {"table": torch.zeros(5_000_000)}}, tmp_path / "large.pt")
    tracemalloc.start()
    shape = read_state_dict(str(tmp_path / "large.pt")).variables["table"].shape
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shape == (5_000_000,) and peak < 1_000_000
