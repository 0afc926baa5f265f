"""`returnn.import_`, read from the checkouts that RETURNN keeps."""

import json
import subprocess
import sys

import pytest

REPO, VERSION = "example.org/our-lab/common", "20210302-01094bef2761"
HEAD = '#!rnn.py\nfrom returnn.import_ import import_\nuse_tensorflow = True\nextern_data = {"data": {"dim": 4}}\n'
WAYS = {
    "a file": f'make = import_("{REPO}", "nets/small.py", "{VERSION}").make',
    "a shorter commit": f'make = import_("{REPO}", "nets/small.py", "{VERSION[:-5]}").make',
    "by its module name": f'import_("{REPO}", "nets", "{VERSION}")\n'
    "from returnn_import.example_org.our_lab.common.v20210302_01094bef2761.nets.small import make",
    "the working copy": f'make = import_("{REPO}", "nets/small.py").make',
}


def check_out(packages, name):
    folder = packages / name / "nets"
    folder.mkdir(parents=True)
    (folder / "__init__.py").write_text("WIDTH = 7\n")
    (folder / "small.py").write_text(
        "from . import WIDTH\ndef make():\n    return {'output': {'class': 'linear', 'from': 'data', 'n_out': WIDTH}}\n"
    )


def parameters(folder, way):
    (folder / "job.config").write_text(f"{HEAD}{way}\nnetwork = make()\n")
    command = ["shapes", "job.config", "--format", "json", "--env", f"RETURNN_PKG_PATH={folder / 'pkg'}"]
    done = subprocess.run([sys.executable, "-m", "netlint", *command], cwd=folder, capture_output=True, check=False)
    return json.loads(done.stdout)["configs"][0]["params"]


@pytest.mark.parametrize("way", WAYS)
def test_a_checkout_is_read(tmp_path, way):
    check_out(tmp_path / "pkg", REPO if way == "the working copy" else f"{REPO}@v{VERSION}")
    assert parameters(tmp_path, WAYS[way]) == {"output/W": [4, 7], "output/b": [7]}


def test_another_version_is_not_read_in_its_place_and_a_new_checkout_is_noticed(tmp_path):
    check_out(tmp_path / "pkg", f"{REPO}@v20200101-aaaaaaaaaaaa")
    assert not parameters(tmp_path, WAYS["a file"])
    check_out(tmp_path / "pkg", f"{REPO}@v{VERSION}")
    assert parameters(tmp_path, WAYS["a file"])["output/b"] == [7]
