"""A config as i6_core writes it: `get_network` picks from a sibling package with one file for each stage."""

import pytest

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options

CONFIG = """#!rnn.py
import os
import sys

sys.path.insert(0, os.path.dirname(__file__))


def get_network(epoch, **kwargs):
    from networks import networks_dict

    return networks_dict[max(first for first in networks_dict if first <= epoch)]


use_tensorflow = True
num_epochs = 500
extern_data = {"data": {"dim": 40}}
"""
STAGE = """network = {{
    "#copy_param_mode": "subset",
    "hidden": {{"class": "linear", "from": "data", "n_out": {size}, "activation": "relu"}},
    "output": {{"class": "linear", "from": "{source}", "n_out": 10, "activation": None}},
}}
"""
STARTS = (1, 6, 11, 16)


@pytest.fixture
def lint(tmp_path):
    def write_and_lint(faulty, **options):
        package = tmp_path / "networks"
        package.mkdir(exist_ok=True)
        for first in STARTS:
            source = "hiden" if first in faulty else "hidden"
            (package / f"network_{first}.py").write_text(STAGE.format(size=first * 8, source=source))
        imports = "".join(f"from .network_{first} import network as network_{first}\n" for first in STARTS)
        entries = ", ".join(f"{first}: network_{first}" for first in STARTS)
        (package / "__init__.py").write_text(f"{imports}networks_dict = {{{entries}}}\n")
        (tmp_path / "returnn.config").write_text(CONFIG)
        return analyse(str(tmp_path / "returnn.config"), Options(**options))

    return write_and_lint


def errors(result):
    return [finding for finding in result.findings if finding.severity == "error"]


def test_every_stage_is_checked_and_the_last_is_shown(lint, tmp_path):
    result = lint(faulty=())
    assert (result.findings, result.problems, result.networks) == ([], [], 4)
    assert result.params["hidden/W"].shape == (40, 128)
    assert str(tmp_path / "networks" / "network_6.py") in result.files_used


def test_a_fault_in_one_stage_has_that_stages_file_and_epochs(lint, tmp_path):
    (error,) = errors(lint(faulty=[6]))
    assert (error.location.path, error.location.line) == (str(tmp_path / "networks" / "network_6.py"), 4)
    assert (error.layer, error.epochs, error.config) == ("output", "6-10", str(tmp_path / "returnn.config"))


def test_the_same_fault_in_two_files_is_one_error_that_shows_both(lint):
    (error,) = errors(lint(faulty=[6, 16]))
    assert error.epochs == "6-10, 16-500"
    assert error.labels[-1].location.path.endswith("network_16.py")


def test_epoch_narrows_the_run(lint):
    assert errors(lint(faulty=[6], epoch=10))
    assert not errors(lint(faulty=[6], epoch=11))
