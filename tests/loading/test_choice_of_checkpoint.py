"""Which checkpoint a config would load, and into the network of which epoch."""

import os

import pytest
from support.index_files import write_checkpoint
from support.networks import config, two_layers

from netlint.checkpoint.saved import Checkpoint
from netlint.checkpoint.store import CheckpointStore
from netlint.loading.plan import plan_loading
from netlint.model.options import Options
from netlint.model.values import TracedDict, Unknown
from netlint.source.config import Config

FILES = ("m.pretrain.001", "m.002", "m.003", "m.007", "m.0004", "other.080", "best")
IMPORT = "import_model_train_epoch1"


def plan_for(folder, task, settings, in_memory=None, **options):
    path = str(folder / "returnn.config")
    return plan_loading(Config(path, TracedDict(settings)), task, Options(**options), CheckpointStore(path, in_memory))


@pytest.mark.parametrize(
    ("task", "settings", "name", "epoch", "afresh"),
    [
        ("train", {}, None, 1, True),
        ("train", {"model": "new"}, None, 1, True),
        ("train", {"model": "m"}, "m.003", 3, False),
        ("train", {"model": "m", "num_epochs": 10}, "m.007", 7, False),
        ("train", {"model": "m", "num_epochs": 1}, "m.pretrain.001", 1, False),
        ("train", {"model": "m", "load": "other.080", IMPORT: "best"}, "m.003", 3, False),
        ("train", {"model": "new", "load": "other.080", IMPORT: "best"}, "best", 1, True),
        ("train", {"load": "other.080.index"}, "other.080", 80, False),
        ("train", {"load": "best"}, "best", 1, True),
        ("train", {"model": "m", "load": "other.080", "start_epoch": 1}, "other.080", 1, True),
        ("train", {"model": "m", "start_epoch": 1, IMPORT: "best"}, None, 1, True),
        ("train", {"model": "m", "start_epoch": 3}, "m.002", 2, False),
        ("train", {"model": "m", "start_epoch": "auto", "load_epoch": 2}, "m.003", 3, False),
        ("train", {"load": Unknown("it is computed")}, None, 1, None),
        ("search", {"model": "m", "load": "other.080"}, "other.080", 80, False),
        ("search", {"model": "m", "load_epoch": 7}, "m.007", 7, False),
        ("search", {"model": "m", "load_epoch": "2"}, "m.002", 2, False),
        ("search", {"model": "m", "load_epoch": 9}, None, 9, False),
        ("search", {"model": "m", "epoch": 2}, "m.003", 3, False),
        ("forward", {"model": "m", "epoch": 2}, "m.002", 2, False),
        ("search", {"load": "best", "load_epoch": 6}, "best", 6, False),
        ("search", {IMPORT: "best"}, None, "last", False),
    ],
)
def test_the_main_checkpoint(tmp_path, task, settings, name, epoch, afresh):
    for file in FILES:
        write_checkpoint(tmp_path / file, {})
    plan = plan_for(tmp_path, task, settings)
    assert (plan.main and plan.main.name, plan.epoch, plan.starts_afresh) == (name, epoch, afresh)


def test_a_link_has_the_epoch_of_its_target(tmp_path):
    write_checkpoint(tmp_path / "best", {})
    (tmp_path / "m.012.meta").touch()
    (tmp_path / "best.meta").symlink_to("m.012.meta")
    assert plan_for(tmp_path, "search", {"load": "best"}).epoch == 12


def test_the_current_directory_goes_before_the_configs(tmp_path, monkeypatch):
    for place in ("here", "there"):
        write_checkpoint(tmp_path / place / "m.001", {place: ((), "int64")})
    monkeypatch.chdir(tmp_path / "here")
    assert list(plan_for(tmp_path / "there", "search", {"model": "m"}).main.variables) == ["here"]


@pytest.mark.parametrize("settings", [{"load": "./out/m.002"}, {"model": "out/m"}])
def test_a_model_in_memory_stands_for_a_file(tmp_path, settings):
    saved = Checkpoint("out/m.002", {})
    plan = plan_for(tmp_path, "search", settings, {"out/m.002": saved})
    assert (plan.main, plan.epoch, plan.findings) == (saved, 2, [])


def test_what_was_looked_for_is_recorded(folder):
    result = folder.analyse(config(two_layers(), model="out/m", import_model_train_epoch1="old.080"))
    assert {str(folder.path / "out"), str(folder.path / "old.080.index"), "old.080.index"} <= set(result.files_used)


GROWING = """#!rnn.py
use_tensorflow = True
num_epochs = 4
extern_data = {"data": {"dim": 4}}
def get_network(epoch, **kwargs):
    return {"output": {"class": "linear", "from": "data", "n_out": 3 if epoch < 3 else 5}}
"""


@pytest.mark.parametrize(("name", "verdict"), [("m.002", ""), ("m.003", "error NL301"), ("best", "error NL301")])
def test_a_checkpoint_meets_the_stage_of_its_own_epoch(folder, name, verdict):
    assert folder.verdict(GROWING, load=folder.save(GROWING, name, epoch=1)) == verdict


def test_an_absent_checkpoint_is_a_note_unless_it_was_asked_for(folder):
    assert folder.verdict(config(two_layers(), task="search", load="/on/the/cluster/m.080")) == "note NL309"
    result = folder.analyse(load="/on/the/cluster/m.080")
    assert result.layers and result.problems == [
        "/on/the/cluster/m.080: no such checkpoint (/on/the/cluster/m.080.index does not exist)"
    ]


def test_a_damaged_checkpoint_is_a_problem_whoever_names_it(folder):
    os.truncate(folder.save() + ".index", 60)
    (problem,) = folder.analyse(config(two_layers(), model="model")).problems
    assert "model.001.index: is truncated" in problem


@pytest.mark.parametrize(
    ("entries", "verdict"),
    [
        ({"base": "model.001"}, "error NL308"),
        (["model.001"], "error NL308"),
        ({"base": {"init_for_train": True}}, "error NL308"),
        ({"base": {"filename": "model.001", "init_for_train": True, "comment": "from 2019"}}, "note NL308"),
        ({"base": {"filename": "model.001", "init_for_train": False}}, "note NL307"),
        ({"lm": {"filename": "lm.020", "prefix": "only_in_search_"}}, ""),
        ({"lm": {"filename": "lm.020", "prefix": "lm_", "init_for_train": True}}, "note NL309, warning NL306"),
        (None, ""),
    ],
)
def test_entries_of_preload_from_files(folder, entries, verdict):
    folder.save()
    found = folder.verdict(config(two_layers(), preload_from_files=entries))
    assert sorted(found.split(", ")) == verdict.split(", ")
