"""`rec` with a cell unit, `rnn_cell`, and the layers that read a loop's leavings, against RETURNN."""

import pytest
from support.oracle import Code, config_text
from support.recurrent import INPUTS, decoder, errors, layer, lint, loop, parameters

STEPWISE = ["standardlstm", "basiclstm", "basicrnn", "gru", "vanillalstm", "zoneoutlstm", "rhn"]
STEPWISE += ["layernormvariantslstm", "LSTMBlock"]
NATIVE = ["lstm", "lstmp", "nativelstm", "nativelstm2", "nativelstmlowmem", "lstmblockfused", "cudnnlstm"]
STATES = {
    "mean": INPUTS["no-time"],
    "four": layer("linear", "mean", n_out=4),
    "three": layer("linear", "mean", n_out=3),
    "pair": layer("rec", unit="standardlstm", n_out=2),
}


def cell(unit, source="data", kind="rec", **options):
    return layer(kind, source, unit=unit, **{"n_out": 4, **options})


def side_by_side(layers):
    outputs = {f"layer{index}": {**entry, "is_output_layer": True} for index, entry in enumerate(layers)}
    return {**outputs, "output": layer("copy")}


def test_every_unit_over_a_sequence(oracle):
    layers = [cell(unit, direction=-1) for unit in STEPWISE + NATIVE]
    oracle.agree(side_by_side(layers + [cell(unit, kind="rnn_cell") for unit in STEPWISE]), builds=True)


@pytest.mark.parametrize(("kind", "units"), [("rec", [*STEPWISE, "lstm"]), ("rnn_cell", STEPWISE)])
def test_every_unit_in_a_loop_with_a_learned_first_state(oracle, kind, units):
    steps = [cell(unit, ["data:source", "prev:output"], kind, initial_state="var") for unit in units]
    oracle.agree(side_by_side(loop({"output": step}) for step in steps), builds=True)


def test_options_that_change_the_variables(oracle):
    variants = [{}, {"with_concat": True}, {"per_gate_norm": True, "hidden_norm": True, "cell_norm": False}]
    variants += [{"global_norm_joined": True, "with_concat": True}]
    layers = [cell("layernormvariantslstm", unit_opts={"global_norm": False, **more}) for more in variants]
    layers += [
        cell("standardlstm", unit_opts={"use_peepholes": True, "num_proj": 4}),
        cell("standardlstm", unit_opts={"state_is_tuple": False}, initial_state="var"),
        cell("gru", unit_opts={"name": "own"}, unroll=True, max_seq_len=2),
        cell("rhn", unit_opts={"depth": 2}, name_scope="elsewhere"),
        cell("lstm", "wide", input_projection=False),
        cell("lstm", initial_state="keep_over_epoch"),
        layer("rec", unit="lstm", target="classes"),
        layer("rec", unit="lstm", out_type={"dim": 3}),
    ]
    oracle.agree({**side_by_side(layers), "wide": layer("linear", n_out=16)}, builds=True)


@pytest.mark.parametrize(
    ("name", "entry", "builds"),
    [
        ("sparse", cell("lstm", "x"), True),
        ("sparse", cell("gru", "x"), False),
        ("no-time", cell("lstm", "x"), True),
        ("no-time", cell("gru", "x"), False),
        ("no-time", cell("gru", "x", "rnn_cell"), False),
        ("no-features", cell("lstm", "x"), False),
        ("two-static-axes", cell("gru", "x", initial_state="var"), True),
        ("two-static-axes", cell("lstm", "x", axis="dim:2"), True),
        ("two-static-axes", cell("gru", "x", "rnn_cell"), False),
        ("features-first", cell("lstm", "x"), True),
        ("integers", cell("lstm", "x"), False),
    ],
)
def test_inputs(oracle, name, entry, builds):
    oracle.agree({"x": INPUTS[name], "output": entry}, builds=builds)


def test_states_from_other_layers(oracle):
    layers = [
        cell("lstm", initial_state=["four", "pair"]),
        cell("standardlstm", kind="rnn_cell", initial_state={"c": "four", "h": "var"}),
        cell("gru", initial_state="four"),
        cell("gru", "mean", state="four"),
        cell("lstm", "mean", state={"c": "four", "h": "four"}),
    ]
    oracle.agree({**STATES, **side_by_side(layers)}, builds=True)


@pytest.mark.parametrize(
    ("entry", "code"),
    [
        (cell("lstmm"), "NL104"),
        (cell("dropoutwrapper"), "NL104"),
        (cell("lstm", kind="rnn_cell"), "NL104"),
        (layer("rec", unit="lstm"), "NL103"),
        (cell("lstm", direction=0), "NL104"),
        (cell("lstm", max_seq_len=5), "NL104"),
        (cell("gru", unroll=True), "NL103"),
        (cell("lstm", input_projection=False), "NL202"),
        (cell("gru", unit_opts={"forget_bias": 0.0}), "NL102"),
        (cell("LSTMBlock", unit_opts={"forget_bias": 1.0}), "NL104"),
        (cell("layernormvariantslstm", unit_opts={"with_concat": True}), "NL104"),
        (cell("lstm", out_type={"dim": 4, "time_dim_axis": 1}), "NL203"),
        (cell("nativelstm", initial_state="var"), "NL104"),
        (cell("lstm", initial_state="four"), "NL104"),
        (cell("lstm", initial_state=["four", "three"]), "NL202"),
        (cell("gru", initial_state="data"), "NL205"),
        (cell("gru", "mean", state="three"), "NL202"),
        (cell("gru", kind="rnn_cell", initial_output=0), "NL104"),
        (cell("gru", kind="rnn_cell", out_dim=Code("FeatureDim('units', 4)")), "NL104"),
        (layer("get_last_hidden_state", "pair", n_out=2), "NL203"),
        (layer("get_last_hidden_state", "pair", n_out=2, key=None), "NL104"),
        (layer("get_last_hidden_state", "four", n_out=4), "NL205"),
    ],
)
def test_faults(oracle, entry, code):
    assert errors(oracle.agree({**STATES, "output": entry}, builds=False)) == [(code, "output")]


@pytest.mark.parametrize("options", [{"direction": -1}, {"initial_output": 1}])
def test_faults_in_a_loop(oracle, options):
    network = {"output": loop({"output": cell("gru", ["data:source", "prev:output"], **options)})}
    oracle.agree(network, builds=False)


def test_last_hidden_states(oracle):
    layers = [
        layer("get_last_hidden_state", "pair", n_out=4),
        layer("get_last_hidden_state", "pair", n_out=2, key="c"),
        layer("get_last_hidden_state", ["pair", "single"], n_out=8),
        layer("get_last_hidden_state", ["pair", "single"], n_out=4, combine="add"),
        loop(
            {
                "cell": cell("lstmblock", ["data:source", "prev:output"], "rnn_cell"),
                "output": layer("get_last_hidden_state", "prev:cell", n_out=8),
            }
        ),
    ]
    oracle.agree({**STATES, "single": cell("gru"), **side_by_side(layers)}, builds=True)


@pytest.mark.parametrize("kept", [True, False])
def test_rec_last_output(oracle, kept):
    last = layer("rec_last_output", None, rec_layer="alias", sub_layer_name="state", is_output_layer=True)
    inside = {"state": cell("lstm", "embed", need_last=kept)}
    oracle.agree(decoder(inside, {"alias": layer("copy", "output"), "last": last}), builds=kept)


@pytest.mark.parametrize("task", ["train", "search"])
def test_get_rec_accumulated(oracle, task):
    whole = layer("get_rec_accumulated", "output", sub_layer="extra", is_output_layer=True)
    inside = {"extra": layer("linear", "prob", n_out=2, is_output_layer=True)}
    oracle.agree(decoder(inside, {"whole": whole}), task=task, builds=True)


@pytest.mark.parametrize(
    ("declared", "moved", "builds"), [(True, True, True), (False, True, False), (True, False, False)]
)
def test_rec_unstack(oracle, declared, moved, builds):
    unit = {
        "frame": layer("rec_unstack", "base:data", axis="T", declare_rec_time=declared),
        "output": layer("combine", ["frame", "prev:output"], kind="add"),
    }
    oracle.agree({"output": loop(unit, [], optimize_move_layers_out=moved)}, builds=builds)


def test_twod_lstm_needs_a_gpu(oracle):
    network = {
        "labels": layer("linear", "data:classes", n_out=3),
        "output": layer("twod_lstm", ["data", "labels"], n_out=6, pooling="weighted"),
    }
    assert "no CPU support" in oracle.build(config_text(network)).error.message
    assert errors(lint(network, device="cpu")) == [("NL104", "output")]
    result = lint(network, device="gpu")
    assert not errors(result)
    assert result.layers["output"].output.sizes == (None, None, 6)
    own = {name.removeprefix("output/rec-twod/"): shape for name, shape in parameters(result).items() if "twod" in name}
    assert own == {"Vh_re": (6, 30), "Vv_re": (6, 30), "W_re": (9, 30), "W_att": (3, 6)}


def test_a_unit_of_tensorflow_1_keeps_its_output_and_is_not_checked():
    result = lint({"output": cell("grublock")})
    assert not errors(result)
    assert result.layers["output"].output.sizes == (None, None, 4)
    assert "TensorFlow 1" in result.layers["output"].unchecked


def test_old_releases_put_a_scope_around_the_steps():
    result = lint({"output": cell("rhn", unit_opts={"depth": 1})}, returnn_version="1.20210921.223001")
    assert set(result.params) == {"output/rec/W", "output/rec/b", "output/rec/rnn/rhn_cell/depth_0/W"}


def test_lstm_had_one_state_in_old_releases():
    network = {"cell": cell("lstm"), "output": layer("get_last_hidden_state", "cell", n_out=4)}
    assert not errors(lint(network, returnn_version="1.20210921.223001"))
    assert errors(lint(network)) == [("NL203", "output")]


@pytest.mark.parametrize("unit", ["standardlstm", "nativelstm2"])
@pytest.mark.parametrize(
    ("shape", "in_loop", "builds"),
    [((None, 6), False, False), ((None, 6), True, False), ((None, 3, 6), False, True), ((None, 3, 6), True, False)],
)
def test_a_cell_needs_an_axis_to_use_as_its_batch(oracle, unit, shape, in_loop, builds):
    cell = {"class": "rec", "from": "data:source" if in_loop else "pooled", "unit": unit, "n_out": 4}
    network = {
        "pooled": {"class": "reduce", "from": "data", "mode": "max", "axes": "B"},
        "output": {"class": "rec", "from": "pooled", "unit": {"output": cell}} if in_loop else cell,
    }
    oracle.agree(network, {"data": {"shape": shape}}, builds=builds, optimize_move_layers_out=False)
