"""Entries of `preload_from_files` that name no checkpoint, or that only search uses."""

import pytest
from support.networks import config, two_layers

SEARCH_WITH_LM = """#!rnn.py
use_tensorflow = True
extern_data = {"data": {"dim": 4}}
model = "not-saved-yet"
preload_from_files = {"lm": {"filename": "lm.001", "prefix": "lm_"}}
network = {"output": {"class": "copy", "from": "data"}}
if config.value("task", "train") == "search":
    network["lm_output"] = {"class": "linear", "from": "data", "n_out": 3, "is_output_layer": True}
"""
LM = SEARCH_WITH_LM.partition("model =")[0] + 'network = {"output": {"class": "linear", "from": "data", "n_out": 3}}\n'


@pytest.mark.parametrize(("name", "verdict"), [("", "warning NL308"), ("models", "note NL309")])
def test_a_filename_that_leads_to_a_directory_is_a_finding(folder, name, verdict):
    (folder.path / "models").mkdir()
    entry = {"filename": name, "init_for_train": True}
    assert folder.verdict(f"{config(two_layers())}\npreload_from_files = {{'a': {entry}}}\n") == verdict


def test_a_preload_of_search_is_checked_before_any_model_is_saved(folder):
    folder.save(LM, "lm.001")
    assert folder.verdict(SEARCH_WITH_LM) == ""
    (finding,) = folder.lint(SEARCH_WITH_LM.replace('"n_out": 3', '"n_out": 5'))
    assert (finding.code, finding.severity, finding.tasks) == ("NL301", "warning", ("search",))
