"""Configs as Python objects: RETURNN's real ones, and stand-ins for Sisyphus's values."""

import copy
import functools
import subprocess
import sys

import numpy
import pytest
from returnn.config import Config
from returnn.pretrain import WrapEpochValue
from returnn.tensor import Dim, Tensor, TensorDict, batch_dim
from support.configs import HEAD, NETWORK, lint_text, said

import netlint

DATA = {"data": {"dim": 6}}
WIDTH = 7


def linear(n_out=None, source="data", **more):
    return {"class": "linear", "from": source, "activation": None, **({"n_out": n_out} if n_out else {}), **more}


def kernel(report):
    assert not report.problems
    return report.parameters().get("output/W")


@pytest.mark.parametrize(
    ("derive", "size"),
    [(lambda d: d, 12), (lambda d: 2 * d + 1, 25), (lambda d: d - 2, 10), (lambda d: d.ceildiv_right(5), 3)],
)
def test_dim_tags_and_their_arithmetic(derive, size):
    time, feature = Dim(None, name="time", kind=Dim.Types.Spatial), Dim(6, name="in", kind=Dim.Types.Feature)
    hidden = derive(Dim(12, name="hidden", kind=Dim.Types.Feature))
    network = {"output": linear(out_dim=hidden, out_shape={batch_dim, time, hidden})}
    report = netlint.lint_network(network, {"data": {"dim_tags": [batch_dim, time, feature]}}, {"behavior_version": 16})
    assert (kernel(report), report.errors) == ((6, size), [])


def test_tags_that_only_look_alike_are_told_apart():
    one, other = (Dim(12, name="hidden", kind=Dim.Types.Feature) for _ in range(2))
    for declared, ok in ((one, True), (other, False)):
        network = {"first": linear(out_dim=one), "output": linear(3, "first", in_dim=declared)}
        assert netlint.lint_network(network, DATA, {"behavior_version": 16}).ok == ok


def test_a_tensor_dict_as_extern_data():
    feature = Dim(6, name="in", kind=Dim.Types.Feature)
    data = Tensor("data", [batch_dim, Dim(None, name="time"), feature], "float32", feature_dim=feature)
    assert kernel(netlint.lint_network({"output": linear(3)}, TensorDict([data]))) == (6, 3)


def test_numpy_values():
    network = {"output": linear(3, dropout=numpy.float32(0.1), forward_weights_init=numpy.zeros((6, 3)))}
    report = netlint.lint_network(network, DATA)
    assert (kernel(report), report.errors) == ((6, 3), [])


def test_functions_are_evaluated_with_their_closure_and_defaults_but_never_called():
    calls, factor = [], 2

    def get_network(epoch, offset=1, *, scale, **_):
        calls.append(epoch)
        layer = copy.deepcopy(linear(WIDTH * factor * scale + offset))
        return {"output": {**layer, "from": "dta" if epoch == 2 else "data"}}

    report = netlint.lint_config({"extern_data": DATA, "get_network": functools.partial(get_network, scale=10)})
    assert (kernel(report), calls) == ((6, 141), [])
    (error,) = report.errors
    assert (error.epochs, error.location.path) == ("2", __file__)
    assert '"dta"' in error.location.text


def test_lambdas_that_share_a_line():
    early, late = WrapEpochValue(lambda epoch: epoch + 1), WrapEpochValue(lambda epoch: epoch + 20)
    for value, size in ((early, 2), (late, 21)):
        settings = {"extern_data": DATA, "network": {"output": linear(value, ["data"])}, "pretrain": True}
        assert kernel(netlint.lint_config(settings, epoch=1)) == (6, size)


def test_a_function_without_source_is_said_to_be_unchecked():
    report = netlint.lint_config({"extern_data": DATA, "get_network": eval("lambda epoch: {}")})
    assert [finding.code for finding in report.findings] == ["NL003"]


class DelayedBase:
    def __init__(self, value=None):
        self.value = value

    def is_set(self):
        return self.value is not None

    def get(self):
        return self.value


class CodeWrapper:
    def __init__(self, code):
        self.code = code


@pytest.mark.parametrize(
    ("n_out", "size"),
    [
        (DelayedBase(5), 5),
        (DelayedBase(), "?"),
        (CodeWrapper("2 * 4"), 8),
        (CodeWrapper(DelayedBase("9")), 9),
        (CodeWrapper("defined_in_the_prolog"), "?"),
    ],
)
def test_values_of_a_sisyphus_pipeline(n_out, size):
    report = netlint.lint_network({"output": linear(n_out)}, DATA)
    assert (kernel(report) or (6, "?"), report.errors) == ((6, size), [])


def test_the_objects_are_left_as_they_were():
    settings = {
        "extern_data": copy.deepcopy(DATA),
        "network": {"output": linear(3, ["data"])},
        "pretrain": {"greedy": 0},
    }
    before = copy.deepcopy(settings)
    assert netlint.lint_config(Config(settings)).ok
    assert settings == before


def test_something_else_is_refused():
    with pytest.raises(netlint.InputError, match="not a str"):
        netlint.lint_config("returnn.config")


GUARD = "import netlint\nnetlint.guard()\n"


def load(tmp_path, body, *arguments):
    path = tmp_path / "guarded.config"
    path.write_text(HEAD + body)
    config = Config()
    config.parse_cmd_args(arguments)
    config.load_file(str(path))
    return config


def test_the_guard_in_a_config_points_at_its_line(tmp_path):
    with pytest.raises(netlint.GuardError, match=r"guarded\.config:6:\d+: error") as caught:
        load(tmp_path, NETWORK.replace("data", "dta") + GUARD)
    assert [error.layer for error in caught.value.report.errors] == ["output"]


def test_the_guard_sees_what_reading_the_file_cannot(tmp_path):
    (tmp_path / "source.txt").write_text("dta")
    body = (
        f"import io\nnetwork = {{'output': linear(io.FileIO({str(tmp_path / 'source.txt')!r}).read().decode(), 3)}}\n"
    )
    assert not [entry for entry in said(lint_text(body)) if entry[1] == "error"]
    with pytest.raises(netlint.GuardError):
        load(tmp_path, body + GUARD)


def test_the_guard_heeds_the_command_line(tmp_path):
    body = 'size = 3\ndef get_network(epoch): return {"output": linear("data" if size == 3 else "dta", 3)}\n' + GUARD
    assert load(tmp_path, body).typed_dict["size"] == 3
    with pytest.raises(netlint.GuardError):
        load(tmp_path, body, "++size", "4")


def test_the_guard_heeds_ignore_and_comments(tmp_path):
    broken = NETWORK.replace("data", "dta")
    code = lint_text(broken).findings[0].code
    assert load(tmp_path, broken + GUARD.replace("()", f"(globals(), ignore='{code}')")).has("network")
    assert load(tmp_path, f"{broken.strip()}  # netlint: ignore[{code}]\n{GUARD}").has("network")


def test_the_guard_warns_and_goes_on_where_it_cannot_look():
    with pytest.warns(UserWarning, match="NL003"):
        netlint.guard({"extern_data": DATA, "get_network": eval("lambda epoch: {}")})


@pytest.mark.parametrize("call", ["netlint.guard()", "netlint.guard(globals())", "netlint.guard(config)"])
def test_the_guard_costs_static_linting_nothing(call):
    body = NETWORK + 'network["output"]["class"] = "liner"\n'
    assert said(lint_text(f"{body}import netlint\n{call}")) == said(lint_text(body)) == [("NL101", "error", None)]


def test_neither_returnn_nor_tensorflow_is_imported():
    code = (
        "import sys, netlint\n"
        f"assert netlint.lint_network({{'output': {linear(3)}}}, {DATA}).ok\n"
        "assert not {'returnn', 'tensorflow', 'numpy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
