"""Real i6_core and Sisyphus. Neither is on PyPI, so these tests run where PYTHONPATH leads to clones of both."""

import copy

import pytest

import netlint

tk = pytest.importorskip("sisyphus").tk
returnn = pytest.importorskip("i6_core.returnn")
CodeWrapper, ReturnnConfig = returnn.CodeWrapper, returnn.ReturnnConfig

DATA = {"class": "Task12AXDataset", "num_seqs": 2}
PLACES = {"returnn_python_exe": tk.Path("/usr/bin/python3"), "returnn_root": tk.Path("/opt/returnn")}


def network(n_out=8, source="data"):
    hidden = {"class": "linear", "from": source, "activation": "relu", "n_out": n_out}
    return {"hidden": hidden, "output": {"class": "softmax", "from": "hidden", "loss": "ce"}}


def config(settings=(), cls=ReturnnConfig, **keywords):
    base = {"use_tensorflow": True, "extern_data": {"data": {"dim": 9}, "classes": {"dim": 2, "sparse": True}}}
    return cls({**base, "network": network(), **dict(settings)}, black_formatting=False, **keywords)


def staged(stages):
    return ReturnnConfig(
        {"num_epochs": 4, **{key: value for key, value in config().config.items() if key != "network"}},
        staged_network_dict=stages,
        black_formatting=False,
    )


def double(size):
    return 2 * size


def gist(report):
    return [(x.code, x.layer, x.epochs) for x in report.errors], report.parameters()


@pytest.mark.parametrize(
    "recipe",
    [
        config(),
        config(cls=returnn.config.ReturnnConfigV2),
        config({"network": network(CodeWrapper("double(3)"))}, python_prolog=[double]),
        config({"network": network(CodeWrapper("double(3)"))}, python_epilog=[double]),
        config(python_epilog="network['hidden']['from'] = 'dta'"),
        staged({1: network(source="dta"), 3: f"network = {network(5)}"}),
    ],
)
def test_a_config_is_judged_as_the_file_that_it_writes(recipe, tmp_path):
    before = repr(recipe.config)
    copy.deepcopy(recipe).write(str(tmp_path / "returnn.config"))
    assert gist(netlint.lint_config(recipe)) == gist(netlint.lint(tmp_path / "returnn.config", cache=False))
    assert repr(recipe.config) == before


def test_a_value_that_no_job_has_computed_is_unknown():
    report = netlint.lint_config(config({"network": network(tk.Variable("/absent/size") * 2)}))
    assert report.ok
    assert report.parameters()["output/b"] == (2,)
    assert any("has not run yet" in finding.message for finding in report.findings)


@pytest.fixture
def training():
    return returnn.ReturnnTrainingJob(config({"train": DATA, "dev": DATA}), num_epochs=3, **PLACES)


@pytest.mark.parametrize("is_picked", [False, True])
@pytest.mark.parametrize(("size", "codes"), [(8, []), (9, ["NL301"])])
def test_a_search_is_held_against_its_training(training, size, codes, is_picked):
    best = returnn.GetBestTFCheckpointJob(training.out_model_dir, training.out_learning_rates, key="dev_score")
    checkpoint = best.out_checkpoint if is_picked else training.out_checkpoints[3]
    search = returnn.ReturnnSearchJobV2(DATA, checkpoint, config({"network": network(size)}), **PLACES)
    report = netlint.lint_jobs([training, search, best])
    assert [(x.code, "ReturnnSearchJobV2" in x.config) for x in report.errors] == [(code, True) for code in codes]
    assert (len(report.results), report.problems) == (2, [])


def test_the_jobs_of_the_graph_are_found(training):
    forward = returnn.ReturnnForwardJob(training.out_checkpoints[3], config({"eval": DATA}), **PLACES)
    tk.register_output("posteriors", forward.out_default_hdf)
    assert [x.message for x in netlint.lint_jobs().errors] == ["task forward needs `forward_batch_size`"]


def test_diff_takes_configs_of_i6_core():
    assert [x.name for x in netlint.diff(config(), config({"network": network(9)})).changes] == [
        "hidden/W",
        "hidden/b",
        "output/W",
    ]
