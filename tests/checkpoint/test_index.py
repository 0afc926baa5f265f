"""The index reader on files that are not what it hopes for."""

import builtins
import os
import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.index_files import HEADER, PROPERTIES, block, data_blocks, entry, read, table, write_checkpoint

from netlint.checkpoint.index import MAX_INDEX_SIZE, read_checkpoint
from netlint.model.findings import InputError

MODEL = {"conv/W": ((3, 3, 1, 32), "float32"), "conv/bias": ((32,), "float32"), "global_step": ((), "int64")}
SOUND = table(data_blocks(MODEL))


def refusal(path):
    with pytest.raises(InputError) as caught:
        read_checkpoint(path)
    assert str(path) in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("suffix", ["", ".index", ".meta", ".data-00000-of-00001", ".data-00003-of-00008"])
def test_any_file_of_a_checkpoint_names_it(tmp_path, suffix):
    prefix = write_checkpoint(tmp_path / "mödel 1.001", MODEL)
    checkpoint = read_checkpoint(prefix + suffix)
    assert (checkpoint.prefix, checkpoint.variables["conv/W"].shape) == (prefix, (3, 3, 1, 32))


def test_only_the_index_is_opened(tmp_path, monkeypatch):
    prefix = write_checkpoint(tmp_path / "model.001", MODEL)
    (tmp_path / "model.001.data-00000-of-00001").write_bytes(b"weights")
    opened, real_open = [], open
    monkeypatch.setattr(builtins, "open", lambda path, *args: opened.append(path) or real_open(path, *args))
    read_checkpoint(prefix + ".data-00000-of-00001")
    assert opened == [prefix + ".index"]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("model.001.index", b"", "is empty"),
        ("model.001.index", SOUND[:-9], "truncated"),
        ("model.001.index", SOUND[:12] + b"X" + SOUND[13:], "checksum"),
        ("model.001.index", SOUND[1:], "does not match its length"),
        ("model.001.index", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("model.001.index", table(data_blocks(MODEL), compression=1), "compressed"),
        ("model.001.index", table([block([(b"a", entry([1]))])]), "no header"),
        ("model.001.index", table([block([(b"", HEADER), (b"b", entry([1])), (b"a", entry([1]))])]), "out of order"),
        ("model.001.index", table([block([(b"", HEADER), (b"\xff", entry([1]))])]), "UTF-8"),
        ("model.001.index", table([block([(b"", HEADER), (b"a", entry([2**64 - 1]))])]), "not a list of sizes"),
        ("model.001.index", table([block([(b"", HEADER), (b"a" * 5000, entry([1]))])]), "limit"),
        ("model.001", b"\x80\x02\x8a\x0al\xfc\x9cF\xf9 j\xa8P\x19.", "PyTorch"),
        ("model.001", b"\x89HDF\r\n\x1a\n", "HDF5"),
        ("model.001", b"some text", "not a TensorFlow checkpoint"),
        ("model.002.index", SOUND, "no such checkpoint"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_cause(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    assert said in refusal(tmp_path / "model.001")


@pytest.mark.parametrize("named", ["model.001", "model.001.pt"])
def test_a_pytorch_archive_is_recognised(tmp_path, named):
    with zipfile.ZipFile(tmp_path / "model.001.pt", "w") as archive:
        archive.writestr("model.001/data.pkl", b"")
    assert "PyTorch" in refusal(tmp_path / named)


def test_a_directory_suggests_a_checkpoint_in_it(tmp_path):
    prefix = write_checkpoint(tmp_path / "model.001", MODEL)
    assert refusal(tmp_path).endswith(f"is a directory; name one checkpoint, such as {prefix}")


def test_a_data_file_without_its_index(tmp_path):
    (tmp_path / "model.001.data-00000-of-00001").touch()
    assert "model.001.index, is missing" in refusal(tmp_path / "model.001.data-00000-of-00001")


@pytest.mark.parametrize("name", ["model.001", "model.001.index"])
def test_a_named_pipe_is_not_waited_on(tmp_path, name):
    os.mkfifo(tmp_path / name)
    assert "named pipe" in refusal(tmp_path / "model.001")


@pytest.mark.parametrize(("target", "said"), [("gone", "link to a file that"), ("model.001.index", "cannot be read")])
def test_a_broken_link(tmp_path, target, said):
    (tmp_path / "model.001.index").symlink_to(target)
    assert said in refusal(tmp_path / "model.001")


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read every file")
def test_an_unreadable_index(tmp_path):
    os.chmod(write_checkpoint(tmp_path / "model.001", MODEL) + ".index", 0)
    assert "Permission denied" in refusal(tmp_path / "model.001")


def test_a_huge_index_is_refused_unread(tmp_path):
    with open(tmp_path / "model.001.index", "wb") as file:
        file.truncate(MAX_INDEX_SIZE + 1)
    assert "limit" in refusal(tmp_path / "model.001")


@pytest.mark.parametrize("per_block", [1, 1000])
def test_every_truncation_and_bit_flip_is_refused_or_harmless(per_block):
    data = table(data_blocks(MODEL, per_block))
    for position in range(len(data)):
        assert read(data[:position]) is None
        for bit in range(8):
            assert read(data[:position] + bytes([data[position] ^ 1 << bit]) + data[position + 1 :]) in (None, MODEL)


@pytest.mark.parametrize("check", PROPERTIES, ids=lambda check: check.__name__)
@settings(max_examples=200, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_fuzz(check, data):
    check(*data.draw(st.tuples(*PROPERTIES[check])))
