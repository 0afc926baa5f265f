"""`--upgrade-to`."""

from pathlib import Path

import pytest
from support.command_line import BROKEN, CLEAN, HEADER, NETLINT, cli, run, write

from netlint.model.release import Release
from netlint.rewrite.returnn_api import bring_forward

OLD = ("--returnn-version", "1.20210921.223001")
CONFIG = """#!rnn.py
import os, sys
sys.path.insert(0, os.path.dirname(__file__))
from parts import time, block
use_tensorflow = True
adam = True  # as in the paper
extern_data = {"data": {"dim": 8, "same_dim_tags_as": {"t": time}}, "classes": {"dim": 3, "sparse": True}}
network = {
    "offset": {"class": "variable", "shape": (8,)},
    "normed": block("data"),
    "sum": {"class": "combine", "kind": "add", "from": ["normed", "offset"]},
    "output": {"class": "softmax", "from": "sum", "activation": "softmax", "loss": "ce"},
}
"""
PARTS = """from TFUtil import DimensionTag

time = DimensionTag(DimensionTag.Types.Spatial, "time")


def block(source):
    return {"class": "conv", "from": source, "filter_size": (3,), "padding": "same", "n_out": 8, "batch_norm": True}
"""


def upgrade(*paths, old=OLD):
    return cli(*paths, "--fix", *old, "--upgrade-to", "newest")


def test_a_config_and_its_module_come_to_build_with_the_same_parameters(oracle):
    write({"net.config": CONFIG, "parts.py": PARTS})
    job = {"path": str(Path("net.config").resolve())}
    before = cli("shapes", "net.config", *OLD, "--format", "json").json["configs"][0]
    assert not oracle.request(job)["builds"]
    done = upgrade("net.config")
    assert (done.status, "at behavior_version 21. Its checkpoints fit" in done.err) == (0, True)
    built = oracle.request(job)
    assert {name: row["shape"] for name, row in built["params"].items()} == before["params"]
    assert built["layers"]["offset"]["shape"] == before["layers"]["offset"]["shape"] == [None, 8]
    assert 'optimizer = {"class": "adam"}  # as in the paper' in Path("net.config").read_text()


def test_diff_writes_nothing():
    write({"net.config": CONFIG, "parts.py": PARTS})
    done = run([*NETLINT, "net.config", "--diff", *OLD, "--upgrade-to", "newest"])
    assert (done.status, "+++ parts.py" in done.out, "+++ net.config" in done.out) == (1, True, True)
    assert (Path("net.config").read_text(), Path("parts.py").read_text()) == (CONFIG, PARTS)


def test_two_configs_share_a_module():
    write({"a.config": CONFIG, "b.config": CONFIG.replace('"dim": 3', '"dim": 5'), "parts.py": PARTS})
    assert upgrade(".").status == 0
    assert Path("parts.py").read_text().count("dimension=None") == 1
    assert cli(".", "--strict", "--no-cache").status == 0


def test_what_cannot_be_done_is_listed_and_the_version_stays():
    text = CLEAN.replace(
        '"linear", "from": "hidden", "activation": None', '"softmax", "from": "hidden", "activation": "tanh"'
    )
    write({"net.config": text})
    done = upgrade("net.config")
    assert (done.status, "Left to do:\n  - net.config:6: NL102" in done.err) == (1, True)
    assert Path("net.config").read_text() == text


def test_other_parameters_are_listed():
    image = '"a": {"class": "split_dims", "from": "data", "axis": "F", "dims": (-1, 4)}'
    conv = '"output": {"class": "conv", "from": "a", "filter_size": (3, 3), "padding": "same", "n_out": 2}'
    write({"net.config": f"{HEADER}network = {{{image}, {conv}}}\n"})
    done = upgrade("net.config", old=("--returnn-version", "1.20210929.143323"))
    assert (done.status, "output/W" in done.err, "behavior_version" in Path("net.config").read_text()) == (
        1,
        True,
        False,
    )


def test_an_unchecked_layer_keeps_the_version():
    write(
        {"net.config": HEADER + 'import lab\nnetwork = {"output": {"class": "eval", "from": "data", "eval": lab.f}}\n'}
    )
    done = upgrade("net.config")
    assert (done.status, "It keeps its behavior_version" in done.err) == (0, True)
    assert "behavior_version" not in Path("net.config").read_text()


@pytest.mark.parametrize(
    ("layer", "added"),
    [
        ('"rec", "unit": "zoneoutlstm", "n_out": 2', '"unit_opts": {"use_zoneout_output": False}'),
        ('"pad", "axes": "T", "padding": (0, 2)', '"handle_dynamic_dims": False'),
        ('"pad", "axes": "T", "padding": (2, 0)', None),
        ('"pad", "axes": "F", "padding": (0, 2)', None),
    ],
)
def test_a_default_that_changes_values_is_written_out(oracle, layer, added):
    line = f'network = {{"output": {{"from": "data", "class": {layer}%s}}}}\n'
    write({"net.config": HEADER + line % ""})
    assert upgrade("net.config").status == 0
    text = Path("net.config").read_text()
    assert text.endswith(line % (f", {added}" if added else "")) and "behavior_version = 21" in text
    assert oracle.build(text).builds


@pytest.mark.parametrize(
    ("text", "arguments", "said"),
    [
        (BROKEN, ("--fix", *OLD, "--upgrade-to", "newest"), "does not build it"),
        (CLEAN, ("--fix", "--upgrade-to", "newest"), "--returnn-version"),
        (CLEAN, ("--fix", *OLD, "--upgrade-to", "2020-01-01"), "is older than"),
        (CLEAN, ("--fix", *OLD, "--upgrade-to", "soon"), "is not a RETURNN version"),
        (CLEAN, (*OLD, "--upgrade-to", "newest"), "goes with --fix"),
    ],
    ids=range(5),
)
def test_a_bad_request_changes_nothing(text, arguments, said):
    write({"net.config": text})
    done = cli("net.config", *arguments)
    assert (done.status, said in done.err, Path("net.config").read_text()) == (2, True, text)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("import TFUtil, os", "import returnn.tf.util.basic as TFUtil, os"),
        ("import Util as u", "import returnn.util.basic as u"),
        ("from returnn.Pretrain import *", "from returnn.pretrain import *"),
        ("from .Util import x", None),
        (
            "from returnn.tf.util import data\ndata.Dim(kind=k)",
            "from returnn.tf.util import data\ndata.Dim(kind=k, dimension=None)",
        ),
        (
            "from returnn.tf.util.data import Dim as D\nD(k, 'a', 3)",
            "from returnn.tf.util.data import Dim as D\nD(kind=k, description='a', dimension=3)",
        ),
        (
            "from returnn.tf.util.data import Data\nData('x', (None, 3))",
            "from returnn.tf.util.data import Data\nData('x', shape=(None, 3))",
        ),
        ("from returnn.tf.util.data import Dim\nDim(5); Dim(**options)", None),
        ("from mine import Dim\nDim(kind=k)", None),
    ],
)
def test_imports_and_calls(old, new):
    assert bring_forward(old.encode(), Release(20220101, 0), Release(20250101, 0)).decode() == (new or old)
