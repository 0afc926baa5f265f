"""What `analyse` makes of whole files."""

from pathlib import Path

import pytest
from support.configs import HEAD, NETWORK, lint_text, said

from netlint.analysis.pipeline import analyse, select_network
from netlint.model.findings import InputError
from netlint.model.options import Options

PLAIN_NETWORK = 'network = {"output": {"class": "copy", "from": "data"}}\n'


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("rasr.config", "[*]\nlog-channel.file = $(LOGFILE)\n[flf.network]\ninitial-nodes = a\n", "RASR"),
        ("tool.py", "import os\nprint(os.name)\n", "neither"),
        ("old.py", "print 'hello'\n", "neither"),
        ("empty.config", "", "neither"),
        ("rnn.py", "#!/usr/bin/env python\nnetwork = undefined_name\n", "none of RETURNN's settings"),
        ("graph.py", "def get_network(:\n", "none of RETURNN's settings"),
        ("keras.py", "import keras\nnum_outputs = 3\nnetwork = keras.Sequential()\n", "none of RETURNN's settings"),
        ("frontend.config", HEAD + "def get_model(**_): pass\n", "get_model"),
        ("network_1.py", PLAIN_NETWORK, "lint the config that uses it"),
    ],
)
def test_other_files_are_skipped_with_a_reason(name, text, reason):
    result = lint_text(text, head="", path=name)
    assert reason in result.skipped
    assert not result.findings


@pytest.mark.parametrize(
    ("name", "text", "code"),
    [
        ("a.config", HEAD + "network = {\n", "NL001"),
        ("torch.py", "backend = 'torch'\nextern_data = {\n", "NL001"),
        ("a.py", "extern_data = {}\nnetwork = {'output': {'class': 'copy'}\n", "NL001"),
        ("a.py", "size = undefined\nnum_outputs = size\n" + PLAIN_NETWORK, "NL002"),
        ("a.config", HEAD + NETWORK.replace("network", "netwrok"), "NL007"),
        ("a.config", HEAD + "network = []\n", "NL007"),
        ("a.config", (HEAD + NETWORK).removeprefix("#!rnn.py"), "NL001"),
        ("a.config", HEAD + NETWORK + "behavior_version = '12'\n", "NL007"),
    ],
)
def test_a_broken_config_gets_one_error_and_says_it_is_unchecked(name, text, code):
    result = lint_text(text, head="", path=name)
    assert said(result) == [(code, "error", None)]
    assert result.unchecked
    assert not result.skipped
    assert (result.findings[0].config, result.findings[0].location.path) == (name, name)


@pytest.mark.parametrize(
    "body",
    [
        "import pickle\nnetwork = pickle.load(open('net', 'rb'))",
        "from elsewhere import get_network",
        "import elsewhere\nbehavior_version = elsewhere.VERSION\n" + NETWORK,
    ],
)
def test_could_not_look_differs_from_no_findings(body):
    result = lint_text(body)
    assert said(result) == [("NL003", "warning", None)]
    assert result.unchecked
    assert result.networks == 0


def test_a_limit_is_named():
    assert said(lint_text(NETWORK + "size = 10**10**10")) == [("NL004", "warning", None)]


def test_a_config_that_was_not_read_to_its_end_is_unchecked():
    result = lint_text('network = {"output": linear("added_below", 3)}\ndef spin(): spin()\nspin()')
    assert result.unchecked
    assert {code for code, _, _ in said(result)} == {"NL003", "NL004"}


@pytest.mark.parametrize(
    "body",
    [
        NETWORK + 'pretrain = {"construction_algo": lambda idx, net_dict: net_dict}',
        "num_epochs = 10**9\ndef get_network(epoch): return str(epoch) and {'output': linear('data', 3)}",
    ],
)
def test_endless_stages_end_at_a_named_limit_with_the_final_network_checked(body):
    result = lint_text(body)
    assert [(x.code, "limit" in x.message) for x in result.findings] == [("NL003", True)]
    assert result.params["output/W"].shape == (6, 3)


def test_a_missing_file_is_a_problem(tmp_path):
    result = analyse(str(tmp_path / "gone.config"), Options())
    assert "gone.config" in result.problems[0]
    assert result.unchecked


def test_a_crash_is_netlints_fault(monkeypatch):
    monkeypatch.setattr("netlint.analysis.backends.propagate", lambda *_: 1 / 0)
    result = analyse("a.config", Options(), HEAD + NETWORK)
    assert "fault in netlint" in result.problems[0]
    assert "ZeroDivisionError" in result.problems[0]
    assert result.unchecked


def test_select_network():
    scenario, network = select_network("a.config", Options(), HEAD + NETWORK)
    assert (scenario.task, network.parameters["output/W"].shape) == ("train", (6, 3))
    with pytest.raises(InputError, match="SyntaxError"):
        select_network("a.config", Options(), HEAD + "network = {")


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ("del use_tensorflow", {}, [("NL005", "warning", None)]),
        ("del use_tensorflow", {"returnn_version": "2022-06-01"}, []),
        ("del use_tensorflow", {"overrides": (("use_tensorflow", "1"),)}, []),
        ("del use_tensorflow\nbackend = 'tensorflow-net-dict'", {}, []),
        ("backend = 'tensorflow-netdict'", {}, [("NL007", "error", None)]),
        ("device = 'cuda'", {}, [("NL007", "error", None)]),
        ("device = 'cuda'", {"device": "cpu"}, []),
        ("task = 'serach'", {}, [("NL007", "warning", None)]),
        ("adam = True", {}, []),
        ("adam = True", {"behavior_version": 2}, [("NL007", "error", None)]),
        ("adam = True", {"behavior_version": 2, "task": "search"}, []),
        ("adam = False\nmomentum = 0.0", {"behavior_version": 2}, []),
        ("del extern_data", {}, [("NL007", "error", None)]),
        ("extern_data = {'data': 40}", {}, [("NL007", "error", None)]),
    ],
)
def test_settings(settings, options, expected):
    assert said(lint_text(NETWORK + settings, **options)) == expected


@pytest.mark.parametrize(
    ("body", "key", "warns"),
    [
        ('size = 3\nnetwork = {"output": linear("data", size)}', "size", True),
        ('size = 3\ndef make(): return {"output": linear("data", size)}\nnetwork = make()', "size", True),
        ('size = config.int("size", 3)\nnetwork = {"output": linear("data", size)}', "size", False),
        (
            'size = 3\ndef make(): return linear("data", size)\ndef get_network(epoch): return {"output": make()}',
            "size",
            False,
        ),
        (NETWORK + "batch_size = 1", "batch_size", False),
        (NETWORK, "batch_size", True),
        (NETWORK, "batch_sise", True),
    ],
)
def test_an_override_warns_exactly_if_it_changes_nothing(body, key, warns):
    result = lint_text(body, overrides=((key, "7"),))
    assert said(result) == [("NL006", "warning", None)] * warns
    assert result.params["output/W"].shape == (6, 7 if key == "size" and not warns else 3)


def test_a_fault_of_several_stages_is_reported_once():
    result = lint_text("""
        num_epochs = 40
        def get_network(epoch, **_):
            stage = (epoch - 1) // 10
            return {"#copy_param_mode": "subset", "output": linear("dta" if stage in (1, 2) else "data", 4 + stage)}
    """)
    assert [(severity, epochs) for _, severity, epochs in said(result)] == [("error", "11-30")]
    assert (result.networks, result.params["output/W"].shape) == (4, (6, 7))


def test_errors_come_in_the_order_of_their_epochs():
    result = lint_text("""
        def get_network(epoch, **_):
            return {"output": linear("late", 4)} if epoch > 2 else {"a": linear("early", 4), "output": linear("a", 4)}
    """)
    assert [(x.layer, x.epochs) for x in result.findings if x.severity == "error"] == [("a", "1-2"), ("output", "3-5")]


def test_a_python_failure_in_one_stage_leaves_the_others_checked():
    result = lint_text('def get_network(epoch, **_):\n    return {"output": linear("data", 4 if epoch > 2 else oops)}')
    assert said(result) == [("NL002", "error", "1-2")]
    assert result.params["output/W"].shape == (6, 4)


def test_a_network_that_training_never_reaches_gets_no_error():
    body = """
        network = {"output": linear("dta", 3)}
        first = {"output": linear("data", 3)}
        pretrain = {"repetitions": 10, "construction_algo": lambda idx, net_dict: idx == 0 and first}
    """
    assert [severity for _, severity, _ in said(lint_text(body))] == ["warning"]
    assert [severity for _, severity, _ in said(lint_text(body + "    num_epochs = 11"))] == ["error"]


@pytest.mark.parametrize("source", ['"dta"', "undefined"])
def test_a_fault_in_search_is_a_warning_unless_search_is_selected(source):
    body = f'network = {{"output": linear({source} if config.value("task", "train") == "search" else "data", 3)}}'
    (finding,) = lint_text(body).findings
    assert (finding.severity, finding.tasks) == ("warning", ("search",))
    assert lint_text(body, task="search").findings[0].severity == "error"
    assert not lint_text(body, task="train").findings


def test_a_fault_of_both_tasks_is_one_error():
    (finding,) = lint_text('network = {"output": linear("dta", len(config.value("task", "train")))}').findings
    assert (finding.severity, finding.tasks) == ("error", ("train", "search"))


def test_a_layer_that_only_some_stages_use_is_not_called_unused():
    result = lint_text("""
        def get_network(epoch, **_):
            return {
                "#copy_param_mode": "subset",
                "late": linear("data" if epoch > 2 else "not_there_yet", 4),
                "never": linear("data", 4),
                "output": linear("late" if epoch > 2 else "data", 3),
            }
    """)
    assert [(finding.layer, finding.severity, finding.epochs) for finding in result.findings] == [
        ("never", "note", None)
    ]


def test_too_many_stages_are_said_to_be_unchecked():
    result = lint_text("""
        num_epochs = 70
        def get_network(epoch):
            return {"#copy_param_mode": "subset", "output": linear("data", epoch)}
    """)
    assert said(result) == [("NL004", "warning", None)]
    assert result.params["output/W"].shape == (6, 70)


def test_a_checkpoint_meets_the_stage_of_its_own_epoch():
    saved = next(Path(__file__).parents[2].glob("sample_configs/**/*.001.index"))
    body = 'def get_network(epoch): return {"early" if epoch == 1 else "late": linear("data", 4, is_output_layer=True)}'
    messages = " ".join(x.message for x in lint_text(body, load=str(saved)).findings if x.severity == "error")
    assert "early" in messages
    assert "late" not in messages


CONV = '{"class": "conv", "from": "data", "filter_size": (3,), "padding": "same", "n_out": 8}'


def test_a_preview_names_the_parameters_that_stop_fitting():
    (finding,) = [
        x for x in lint_text(f"network = {{'output': {CONV}}}", behavior_version=10).findings if x.code == "NL505"
    ]
    assert finding.severity == "warning"
    assert "bias" in finding.message
    assert not said(lint_text(f"network = {{'output': {CONV}}}", behavior_version=9))


def test_a_preview_tells_new_faults_from_old_ones():
    body = 'network = {"output": {"class": "copy"}, "a": linear("dta", 3, is_output_layer=True)}'
    new = {x.layer: "New at behavior_version 1" in (x.note or "") for x in lint_text(body, behavior_version=1).findings}
    assert new == {"output": True, "a": False}


@pytest.mark.parametrize(("prefix", "expected"), [("early_", []), ("output", []), ("nowhere_", ["NL306"])])
def test_a_narrowed_run_judges_a_preload_by_the_first_stage(prefix, expected):
    body = f"""
        num_epochs = 2
        preload_from_files = {{"x": {{"filename": "absent.001", "prefix": {prefix!r}, "init_for_train": True}}}}
        def get_network(epoch, **_):
            first = "early_layer" if epoch == 1 else "layer"
            return {{first: linear("data", 4), "output": linear(first, 3)}}
    """
    assert [code for code, _, _ in said(lint_text(body, epoch="last"))] == expected
