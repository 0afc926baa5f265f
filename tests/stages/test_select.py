"""Which networks, inputs and versions are selected."""

import importlib.metadata

import pytest
from support.configs import HEAD, NETWORK, scenarios

from netlint.analysis.merge import format_epochs
from netlint.job.epochs import scan_epochs
from netlint.job.faults import Refused
from netlint.job.netdicts import Fingerprints
from netlint.job.versions import installed_release
from netlint.model.callables import ConfigFunction
from netlint.model.release import Release
from netlint.model.values import Unknown
from netlint.source.read import parse_config

BARE = '#!rnn.py\nnetwork = {"output": {"class": "copy", "from": "data"}}\n'
DENSE = {"dim": 40, "shape": (None, 40), "available_for_inference": True}
SPARSE = {"dim": 5, "shape": (None,), "sparse": True, "available_for_inference": False}


def widths(body, **options):
    return [(format_epochs(x.epochs), x.network["output"]["n_out"]) for x in scenarios(body, **options)]


def by_epoch(expression, num_epochs=30):
    network = f'{{"output": linear("data", {expression})}}'
    return f"num_epochs = {num_epochs}\ndef get_network(epoch, **_):\n    return {network}\n"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("num_inputs = 40; num_outputs = 5", {"data": DENSE, "classes": SPARSE}),
        ("num_inputs = 40; num_outputs = [5, 1]; target = 'phones'", {"data": DENSE, "phones": SPARSE}),
        ("num_inputs = 7; num_outputs = {'data': 40, 'classes': 5}", {"data": DENSE, "classes": SPARSE}),
        ("num_inputs = 40; num_outputs = 5; default_input = 'x'; window = 3", {"x": DENSE, "classes": SPARSE}),
        (
            "num_inputs = 5; num_outputs = 5; sparse_input = True",
            {"data": {**SPARSE, "available_for_inference": True}, "classes": SPARSE},
        ),
        ("num_inputs = 1; num_outputs = 2; extern_data = {'data': (40, 2)}", {"data": DENSE}),
        ("extern_data = {'data': (40, 3)}", {"data": {**DENSE, "shape": (None, None, 40)}}),
        ("extern_data = {'audio': (40, 2), 'classes': (5, 1)}", {"audio": DENSE, "classes": SPARSE}),
    ],
)
def test_inputs(settings, expected):
    (scenario,) = scenarios(settings, BARE)
    assert {key: entry.options for key, entry in scenario.inputs.items()} == expected


def test_an_input_keeps_its_place_and_the_config_its_dict():
    (scenario,) = scenarios("num_outputs = {'classes': {'dim': 5}}\nnum_inputs = 40", BARE)
    assert scenario.inputs["data"].options.value_spans["dim"].locate().text == "num_inputs = 40"
    assert scenario.config.values["num_outputs"] == {"classes": {"dim": 5}}


@pytest.mark.parametrize(
    "settings", ["train = 'train.hdf'\nnum_inputs = 3", "train = {'class': 'ExternSprintDataset'}"]
)
def test_sizes_from_a_dataset_are_unknown(settings):
    (scenario,) = scenarios(settings, BARE)
    assert isinstance(scenario.inputs, Unknown)
    assert not isinstance(scenario.inputs, Refused)


@pytest.mark.parametrize(
    ("settings", "options", "device"),
    [("", {}, None), ("device = 'gpu'", {}, "gpu"), ("device = 'gpu'", {"device": "cpu"}, "cpu")],
)
def test_device(settings, options, device):
    assert scenarios(NETWORK + settings, **options)[0].device == device


@pytest.mark.parametrize(
    ("options", "version"),
    [
        ({}, 12),
        ({"behavior_version": 3}, 3),
        ({"overrides": (("behavior_version", "16"),)}, 16),
    ],
)
def test_behavior_version(options, version):
    assert scenarios(NETWORK + "behavior_version = 12", **options)[0].dialect.behavior_version == version


@pytest.mark.parametrize(("release", "has_it"), [("1.20210921.223001", False), ("1.20230101.000000", True)])
def test_a_version_changes_nothing_in_a_release_before_it(release, has_it):
    (first, *_) = scenarios(NETWORK + "behavior_version = 12", returnn_version=release)
    assert first.dialect.has("channels_first_by_default") == has_it


def test_an_override_sets_what_the_config_leaves_out():
    assert scenarios(NETWORK, overrides=(("behavior_version", "16"),))[0].dialect.behavior_version == 16


def test_the_installed_release_is_found():
    assert installed_release() == Release.parse(importlib.metadata.version("returnn"))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("4", [("", 4)]),
        ("4 if epoch <= 10 else 8", [("1-10", 4), ("11-30", 8)]),
        ("1 + (epoch - 1) // 12", [("1-12", 1), ("13-24", 2), ("25-30", 3)]),
        ("min(epoch, 3)", [("1", 1), ("2", 2), ("3-30", 3)]),
        ("8 if epoch == 17 else 4", [("1-16, 18-30", 4), ("17", 8)]),
        ("8 if epoch in (17, 19) else 4", [("1-16, 18, 20-30", 4), ("17, 19", 8)]),
        ("8 if epoch in range(17, 20) else 4", [("1-16, 20-30", 4), ("17-19", 8)]),
        ("{17: 8}.get(epoch, 4)", [("1-16, 18-30", 4), ("17", 8)]),
        ("8 if str(epoch) == '17' else 4", [("1-16, 18-30", 4), ("17", 8)]),
        ("8 if '%i' % epoch == '17' else 4", [("1-16, 18-30", 4), ("17", 8)]),
        ("8 if isinstance(epoch, int) and epoch > 16 else 4", [("1-16", 4), ("17-30", 8)]),
        ("8 if type(epoch) is int and epoch > 16 else 4", [("1-16", 4), ("17-30", 8)]),
        ("8 if epoch % 14 == 0 else 4", [("1-13, 15-27, 29-30", 4), ("14, 28", 8)]),
    ],
)
def test_stages_of_get_network(expression, expected):
    assert widths(by_epoch(expression)) == expected


def test_epoch_narrows_to_one_network():
    body = by_epoch("4 if epoch <= 10 else 8")
    assert widths(body, epoch=10) == [("", 4)]
    assert widths(body, epoch="last") == [("", 8)]


def test_thousands_of_epochs_take_a_few_calls():
    function = parse_config("x.config", HEAD + by_epoch("4 if epoch < 1500 else 8")).evaluate().values["get_network"]

    class Counting(ConfigFunction):
        name, span, calls = "get_network", None, 0

        def call(self, args=(), kwargs=None, externals=None):
            self.calls += 1
            return function.call(args, kwargs)

    counting = Counting()
    runs = [epochs for epochs, _ in scan_epochs(counting, range(1, 3001), Fingerprints())]
    assert runs == [range(1, 1500), range(1500, 3001)]
    assert counting.calls == 4


def test_schedules_of_dropout_and_learning_rate_make_no_new_stage():
    body = """
        num_epochs = 40
        def get_network(epoch, **_):
            return {"output": linear("data", 4, dropout=epoch / 100), "#config": {"learning_rate": 1 / epoch}}
    """
    assert widths(body) == [("", 4)]


def test_functions_that_close_over_other_values_make_a_new_stage():
    body = """
        num_epochs = 6
        def get_network(epoch, **_):
            size = 4 if epoch < 3 else 8
            return {"output": {"class": "eval", "eval": "source(0)", "out_type": lambda **_: {"dim": size}}}
    """
    assert [format_epochs(x.epochs) for x in scenarios(body)] == ["1-2", "3-6"]


def test_a_dict_that_get_network_edits_in_place_is_seen_as_it_was():
    body = """
        num_epochs = 4
        shared = {"output": linear("data", 0)}
        def get_network(epoch, **_):
            shared["output"]["n_out"] = 4 if epoch < 3 else 8
            return shared
    """
    assert widths(body) == [("1-2", 4), ("3-4", 8)]


def test_looking_ahead_leaves_no_trace_in_the_configs_state():
    body = """
        num_epochs = 4
        shared = {"output": linear("data", 4)}
        def get_network(epoch, **_):
            if str(epoch) == "3":
                shared["output"]["n_out"] = 8
            return shared
    """
    assert widths(body) == [("1-2", 4), ("3-4", 8)]


GROW = """
num_epochs = 12
network = {"output": linear("data", 9)}
def grow(idx, net_dict):
    net_dict["output"]["n_out"] -= 2 - idx
    return net_dict if idx < 2 else None
"""


@pytest.mark.parametrize(
    ("repetitions", "expected"),
    [
        ("None", ["1", "2", "3-12"]),
        ("3", ["1-3", "4-6", "7-12"]),
        ("[1, 4]", ["1", "2-5", "6-12"]),
        ("{'default': 2, 1: 3}", ["1-2", "3-5", "6-12"]),
        ("{'default': 2, 'final': 1}", ["1-2", "3-4", "5-12"]),
    ],
)
def test_repetitions_and_that_each_step_edits_its_own_copy(repetitions, expected):
    body = GROW + f"pretrain = {{'construction_algo': grow, 'repetitions': {repetitions}}}"
    assert widths(body) == list(zip(expected, [7, 8, 9], strict=True))


def test_get_network_takes_over_after_pretraining():
    body = GROW + "pretrain = {'construction_algo': grow}\n" + by_epoch("20", 12)
    assert widths(body) == [("1", 7), ("2", 8), ("3", 9), ("4-12", 20)]


def test_stage_settings_hold_for_their_stage_only():
    body = """
        num_epochs = 2
        flat_net_construction = False
        def get_network(epoch, **_):
            return {"output": linear("data", 4), "#config": {"flat_net_construction": True} if epoch == 1 else {}}
    """
    assert [x.settings["flat_net_construction"] for x in scenarios(body)] == [True, False]


READS_TASK = 'task = config.value("task", "train")\n'


@pytest.mark.parametrize(
    ("body", "options", "tasks"),
    [
        (NETWORK, {}, ["train"]),
        (READS_TASK + NETWORK, {}, ["train"]),
        (READS_TASK + 'network = {"output": linear("data", 3 if task == "train" else 4)}', {}, ["train", "search"]),
        ('network = {"output": {"class": "choice", "beam_size": 4}}', {}, ["train", "search"]),
        ('network = {"output": {"class": "choice", "beam_size": 4}}', {"task": "train"}, ["train"]),
        (NETWORK + "task = 'forward'", {}, ["forward"]),
        (NETWORK + "task = 'train'", {"task": "search"}, ["search"]),
    ],
)
def test_tasks(body, options, tasks):
    assert [scenario.task for scenario in scenarios(body, **options)] == tasks


def test_a_learning_rate_list_that_ends_early_fails_in_that_epoch():
    body = """
        num_epochs = 40
        rates = [0.1] * 25
        def get_network(epoch, **_):
            return {"output": linear("data", 4), "#config": {"learning_rate": rates[epoch]}}
    """
    first, *rest = scenarios(body)
    assert format_epochs(first.epochs) == "1-24"
    assert rest and all(isinstance(x.network, Refused) for x in rest)
