"""The judge itself: what it reports of RETURNN, and that it can fail a test."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.oracle import Code, config_text, source_of

LINEAR = {"output": {"class": "linear", "from": "data", "n_out": 3}}


def shapes(built):
    return {name: str(shape) for name, shape in built.layers.items()}


def test_layers_and_parameters_are_described(oracle):
    inner = {"output": {"class": "linear", "from": "data", "n_out": 2, "with_bias": False}}
    network = {
        "sub": {"class": "subnetwork", "from": "data", "subnetwork": inner},
        "output": {"class": "reduce", "from": "sub", "mode": "argmax", "axes": "F"},
        "spare": {"class": "copy", "from": "data"},
    }
    built = oracle.build(config_text(network))
    assert shapes(built) == {"sub": "[B,T,F(2)]", "sub/output": "[B,T,F(2)]", "output": "[B,T] sparse(2)"}
    assert built.layers["output"].dtype == "int32"
    assert built.params == {"sub/output/W": ((6, 2), "float32")}
    assert built.unbuilt == ("spare",)


def test_generator_state_is_no_parameter(oracle):
    built = oracle.build(config_text({"output": {"class": "random", "shape": (2,), "distribution": "normal"}}))
    assert (built.error, built.params) == (None, {})


def test_an_error_names_its_layer(oracle):
    network = {"inner": {"class": "linear", "from": "data", "n_out": 2, "size": 3}}
    error = oracle.build(config_text({**network, "output": {"class": "copy", "from": "inner"}})).error
    assert (error.type, error.layer) == ("TypeError", "inner")


def test_a_config_that_exits_does_not_build(oracle):
    assert oracle.build("#!rnn.py\nraise SystemExit(0)").error.type == "SystemExit"


def test_the_task_reaches_the_config_and_the_network(oracle):
    width = Code("{'train': 2, 'search': 3}[config.value('task', None)]")
    extra = {"class": "copy", "from": "data", "is_output_layer": True, "only_on_search": True}
    text = config_text({"output": {"class": "linear", "from": "data", "n_out": width}, "extra": extra})
    assert shapes(oracle.build(text)) == {"output": "[B,T,F(2)]"}
    assert shapes(oracle.build(text, "search")) == {"output": "[B,T,F(3)]", "extra": "[B,T,F(6)]"}


def test_the_epoch_selects_the_network(oracle):
    header = "def get_network(epoch, **_): return {'output': {'class': 'linear', 'from': 'data', 'n_out': epoch}}"
    text = config_text("None", header=header, num_epochs=9)
    assert [oracle.build(text, epoch=epoch).params["output/b"].shape for epoch in (2, None)] == [(2,), (9,)]


def test_concurrent_jobs_share_no_state(oracle):
    oracle.build(config_text(LINEAR))
    texts = [config_text({"output": {"class": "copy"}}, behavior_version=version) for version in (1, 0, 1, 0)]
    with ThreadPoolExecutor(4) as pool:
        assert [built.builds for built in pool.map(oracle.build, texts)] == [False, True, False, True]


def test_a_job_that_dies_is_no_verdict_and_spares_the_server(oracle):
    with pytest.raises(RuntimeError, match="crashed"):
        oracle.build("#!rnn.py\nimport os\nos._exit(3)")
    assert oracle.build(config_text(LINEAR)).builds


def test_native_ops_build_without_compiling(oracle):
    forbid_compiling = "from returnn.tf.util import basic\nbasic.OpCodeCompiler = None"
    network = {
        "output": {"class": "rec", "from": "data", "unit": "nativelstm2", "n_out": 3},
        "distance": {"class": "edit_distance", "a": "data:classes", "b": "data:classes", "is_output_layer": True},
    }
    text = config_text(network, header=forbid_compiling)
    built = oracle.build(text)
    assert shapes(built) == {"output": "[T,B,F(3)]", "distance": "[B]"}
    assert built.params["output/rec/W_re"].shape == (3, 12)
    assert not oracle.build(text, compile_ops=True).builds


def test_a_config_for_another_machine_loads_on_request(oracle):
    text = config_text(LINEAR, header="import os, tensorflow as tf\nassert os.path.exists('corpus.xml') and tf.Session")
    assert [oracle.build(text, cluster=cluster).builds for cluster in (False, True)] == [False, True]


def test_values_survive_as_source():
    value = {"a": [(1,), (), {2, 3}, set(), float("-inf"), "it's", None]}
    assert eval(source_of(value)) == value


def test_agree_fails_on_the_wrong_verdict(oracle):
    with pytest.raises(AssertionError, match="expected builds=False"):
        oracle.agree(LINEAR, builds=False)


def test_agree_fails_on_an_unknown_unless_it_is_named(oracle):
    network = {"output": {"class": "linear", "from": "data", "n_out": Code("os.getpid() % 1 + 3")}}
    assert {found.kind for found in oracle.compare(network, header="import os")} == {"unknown shape"}
    with pytest.raises(AssertionError, match=r"unknown shape 'output'\n  RETURNN: \[B,T,F\(3\)\]"):
        oracle.agree(network, header="import os")
    oracle.agree(network, header="import os", unknown="output", builds=True)


def test_agree_returns_the_result(oracle):
    assert oracle.agree(LINEAR, builds=True).params["output/W"].shape == (6, 3)
