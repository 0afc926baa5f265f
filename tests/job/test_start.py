"""Each kind of finding about a job, against real RETURNN as its own entry point starts it."""

import re
import shutil
from pathlib import Path

import pytest
from support.command_line import cli

SAMPLE = Path(__file__).parents[2] / "sample_configs" / "clean_conv_frontend"
FORWARD = 'task = "forward"; eval = dev; forward_batch_size = 100; allow_random_model_init = True\n'
SEARCH = 'task = "search"; search_data = "dev"; allow_random_model_init = True; search_do_eval = False\n'
META = """
train = {"class": "MetaDataset", "datasets": {"a": hdf("even.hdf"), "b": hdf("even.hdf")},
         "data_map": {"data": ("a", "data"), "classes": ("b", "classes")}}
"""
POOL = 'insert(**{"class": "pool", "mode": "max", "pool_size": (2,), "padding": "same"})\n'
CONV = 'insert(**{"class": "conv", "filter_size": (3,), "padding": "same", "n_out": 4})\n'
VOCABULARY = 'extern_data["classes"]["vocab"] = vocab = {"vocab_file": "vocab.txt", "unknown_label": None}\n'
SECOND_LOSS = 'network["aux"] = dict(network["output"]); learning_rate_control = "newbob"\n'

FAILING = {
    "NL002": ["def startup_callback(settings): pass"],
    "NL105": ['def startup_callback(config): config.typed_dict["network"].pop("hidden")'],
    "NL701": [
        "max_seqs = 1e2",
        'learning_rate = "fast"',
        'shuffle_batches = "True"',
        "log_verbosity = 3.0",
        "learning_rates = (0.1, 0.2)",
        "import numpy; learning_rates = numpy.linspace(0.1, 0.2, 3)",
        'learning_rate_control = "newbob_multi_epoch"; newbob_multi_num_epochs = 4 / 2',
    ],
    "NL703": [
        'train["class"] = "task12AXDataset"',
        'del dev["class"]',
        'dev["partition_epochs"] = 2',
        'train = {"class": "DummyDataset", "input_dim": 9, "output_dim": 2}',
        'train = hdf("even.hdf", seq_ordering="laplase:2")',
        'train = hdf("even.hdf"); batching = "shuffled"',
        'train = hdf("even.hdf", partition_epoch=2, repeat_epoch=2)',
        'train = hdf("even.hdf", partition_epoch=2, cache_byte_size=1000)',
        'train = hdf("even.hdf", "narrow.hdf")',
        META + 'train["data_map"]["classes"] = ("c", "classes")',
        META + 'train["data_map"]["classes"] = ("b", "labels")',
        META + 'train["seq_order_control_dataset"] = "c"',
        VOCABULARY + 'del vocab["unknown_label"]',
        VOCABULARY + 'vocab["num_labels"] = 3',
        VOCABULARY + 'vocab["class"] = "BytePair"',
    ],
    "NL704": [
        'extern_data["data"]["dim"] = 8',
        'dev = hdf("narrow.hdf")',
        'extern_data["classes"]["dim"] = 3',
        'extern_data["classes"]["dtype"] = "int64"',
        'extern_data["speaker"] = {"dim": 3}; network["hidden"]["from"] = "data:speaker"',
        VOCABULARY + 'extern_data["other"] = {"dim": 3, "sparse": True, "vocab": vocab}',
    ],
    "NL705": [CONV + 'chunking = ({"data": 4}, {"data": 2})'],
    "NL706": [
        SEARCH + 'search_output_layer = "decision"',
        FORWARD + 'network["spare"] = {"class": "copy", "from": "hidden"}; forward_output_layer = "spare"',
        'search_train_network_layers = ["outpt"]',
    ],
    "NL707": [
        'optimizer = "adam"',
        'optimizer = {"class": "adamm"}',
        'optimizer["beta_1"] = 0.9',
        'optimizer["learning_rate"] = 0.1',
        'optimizer = {"class": "momentum"}',
        'learning_rate_control = "newbop"',
        "def dynamic_learning_rate(network, global_train_step, learning_rate): return learning_rate",
        "def dynamic_learning_rate(epoch, **kwargs): return 1.0",
    ],
    "NL709": [
        "train = None",
        'network["output"].update(loss=None, n_out=2)',
        'task = "eval"',
        FORWARD + "del forward_batch_size",
        FORWARD + "del eval",
        SEARCH + "del search_data",
        SEARCH + "del allow_random_model_init, model",
    ],
    "NL710": [
        SEARCH + "max_seq_length = 100",
        SEARCH + "start_epoch = 1; del allow_random_model_init",
        "batch_size = 0",
        "max_seqs = 0",
        "max_seqs = None",
        "start_batch = 3",
    ],
    "NL711": [POOL, 'train = hdf("halved.hdf")', POOL + 'train = dev = hdf("halved.hdf"); chunking = "4:2"'],
}
STARTING = [
    "",
    FORWARD,
    SEARCH,
    META,
    VOCABULARY,
    POOL + 'train = dev = hdf("halved.hdf")',
    CONV + 'chunking = ({"data": 4, "classes": 4}, {"data": 2, "classes": 2})',
    'chunking = ({"data": 4}, {"data": 2})',
    'learning_rate = "1e-2"; shuffle_batches = 0',
    'optimizer = {"class": "RMSPropOptimizer", "decay": 0.9, "learning_rate_multiplier": 2.0}',
    'optimizer = {"class": "momentum"}; momentum = 0.9',
    'train = "even.hdf"; dev = lambda: hdf("even.hdf")',
    'train = hdf("even.hdf", seq_ordering="laplace:.10")',
    'extern_data["unused"] = {"dim": 3}',
    "del extern_data",
    'search_train_network_layers = ["output"]',
    "learning_rat = 0.1; print(learning_rat)",
    SECOND_LOSS + 'learning_rate_control_error_measure = "dev_error_aux"',
    'learning_rate_control = "newbob"; learning_rate_control_error_measure = "dev_score_output"',
]
MISLEADING = {
    "learning_rat = 0.1": "NL702",
    'max_seq_length = {"clases": 10}': "NL705",
    SECOND_LOSS + 'learning_rate_control_error_measure = "dev_score_ctc"': "NL708",
    'learning_rate_control = "newbob"; learning_rate_control_error_measure = "dev_error_output"': "NL708",
}


def last_line(value):
    return value.strip().rpartition("\n")[2][:60]


@pytest.mark.parametrize(("code", "change"), [(k, x) for k, some in FAILING.items() for x in some], ids=last_line)
def test_a_job_that_fails(jobs, code, change):
    assert set(jobs.judge(change)) == {(code, "error")}


@pytest.mark.parametrize("change", STARTING, ids=last_line)
def test_a_job_that_starts(jobs, change):
    assert jobs.judge(change) == []


@pytest.mark.parametrize(("change", "code"), MISLEADING.items(), ids=last_line)
def test_a_job_that_starts_but_not_as_meant(jobs, change, code):
    assert jobs.judge(change) == [(code, "warning")]


def test_an_override_is_no_global(jobs):
    change = (
        'def get_network(epoch, **kwargs): return {"output": dict(network["output"], n_out=width, **{"from": "data"})}'
    )
    assert jobs.judge(change, [("width", "2")]) == [("NL002", "error")]


def test_the_inputs_come_from_the_dataset(jobs):
    assert jobs.lint('del extern_data; train = dev = hdf("narrow.hdf")').parameters()["hidden/W"] == (7, 6)


def test_an_absent_file_is_a_note_and_a_damaged_one_a_warning(jobs):
    Path("damaged.hdf").write_bytes(Path("even.hdf").read_bytes()[:100])
    findings = jobs.lint('train, dev = hdf("absent.hdf"), hdf("damaged.hdf")').findings
    assert [(x.code, x.severity) for x in findings] == [("NL712", "warning"), ("NL712", "note")]


def test_a_network_alone_needs_no_loss(jobs):
    assert jobs.lint('del train, dev; network["output"].update(loss=None, n_out=2)').findings == []


def test_a_config_in_a_package_has_no_config_object(tmp_path):
    (tmp_path / "__init__.py").touch()
    (tmp_path / "job.py").write_text('use_tensorflow = True\nsize = config.int("size", 3)\nnetwork = {}\n')
    assert "name 'config' is not defined" in cli(str(tmp_path / "job.py"), "--no-cache").out


@pytest.mark.parametrize(
    "change", ["max_seqs = 1e2", "learning_rat = 0.1", 'dev["partition_epochs"] = 1', 'optimizer["class"] = "adamm"']
)
def test_the_fix_removes_the_finding(jobs, change):
    assert not jobs.lint(change, strict=True).ok
    assert cli("job.config", "--fix", "--unsafe-fixes", "--strict", "--no-cache").status == 0


def saved_sample():
    """The sample's network with this job's data, and its checkpoint."""
    shutil.copytree(SAMPLE, "saved")
    Path("saved/model.001.meta").touch()
    text = (SAMPLE / "returnn.config").read_text()
    return f"""{text}
task = "train"; del dev
train = {{"class": "DummyDataset", "input_dim": 40, "output_dim": 12, "num_seqs": 2}}
"""


def test_the_advised_preload_loads_the_part_that_fits(jobs):
    wider = saved_sample() + 'network["block1_up"]["n_out"] += 1\n'
    error = jobs.lint(wider, load="saved/model.001").errors[0]
    assert jobs.judge(wider + re.search(r"preload_from_files = .*", error.help)[0]) == []


def test_the_stage_that_a_checkpoint_fits_is_named(jobs):
    stages = """
import copy
def get_network(epoch, **kwargs):
    net = copy.deepcopy(network)
    net["block1_up"]["n_out"] += epoch < 3
    return {**net, "#copy_param_mode": "subset"}
"""
    report = jobs.lint(saved_sample() + stages, load="saved/model.001")
    assert "fits the network of epochs 3-20" in report.errors[0].help


def test_verify_starts_the_job_and_writes_nothing(jobs):
    jobs.lint('log = "job.log"; learning_rate_file = "rates"')
    before = set(Path().rglob("*"))
    done = cli("verify", "job.config", "--start")
    assert (done.status, done.out.splitlines()[-1]) == (0, "netlint agrees with RETURNN")
    assert set(Path().rglob("*")) == before
