"""The model and its step function, against RETURNN's own start-up."""

from functools import partial

import pytest

MISMATCH, TYPE, ARGUMENT, STEP = ([(f"NL80{n}", "error")] for n in (1, 2, 4, 5))
ROLE, NO_EFFECT = [("NL803", "warning")], [("NL806", "warning")]


def loss(expression):
    return f"def loss_of(model, x, y, lengths): return {expression}\n"


def model(made, expression="model(x).sum()"):
    return f"def get_model(**kwargs): return {made}\n" + loss(expression)


frontend = partial(model, expression="model(x)")

CTC = "F.ctc_loss(model(x).log_softmax({})%s, y[:, :3], {}, lengths * 0 + 3, blank={})"
SUBCLASS = """
class Net(nn.Module):
    def __init__(self):
        {}
        self.layers = {}
        self.scale = nn.Parameter(torch.ones(1))
    def forward(self, x):
        return self.{}[0](x) * self.scale
"""
CASES = {
    "as it is": ("", []),
    "conv over time": (model("nn.Conv1d(6, 8, 3)"), MISMATCH),
    "norm over time": (loss("model.encoder[1](x).sum()"), MISMATCH),
    "classes on the last axis": (loss("F.cross_entropy(model(x), y.long())"), MISMATCH),
    "too few classes": (model("nn.Linear(6, 2)", "F.cross_entropy(model(x).mT, y.long())"), MISMATCH),
    "int32 targets": (loss("F.cross_entropy(model(x).mT, y)"), TYPE),
    "labels into a linear layer": (model("nn.Linear(1, 2)", "model(y[..., None]).sum()"), TYPE),
    "floats into an embedding": (model("nn.Embedding(9, 2)"), TYPE),
    "a small embedding": (model("nn.Embedding(2, 4)", "model(y).sum()"), MISMATCH),
    "an LSTM's tuple": (model("nn.Sequential(nn.LSTM(6, 4, batch_first=True), nn.Linear(4, 2))"), TYPE),
    "an LSTM along the batch": (model("nn.LSTM(6, 4)", "model(x)[0].sum()"), ROLE),
    "a time-major LSTM": (model("nn.LSTM(6, 4)", "model(x.transpose(0, 1))[0].sum()"), []),
    "attention along the batch": (model("nn.TransformerEncoderLayer(6, 2, 8)"), ROLE),
    "ctc": (loss((CTC % ".transpose(0, 1)").format(-1, "lengths", 4)), []),
    "ctc batch first": (loss((CTC % "").format(-1, "lengths", 4)), MISMATCH),
    "ctc without room for the blank": (loss((CTC % ".transpose(0, 1)").format(-1, "lengths", 5)), MISMATCH),
    "ctc with the lengths before a stride": (
        loss((CTC % "[:, ::2].transpose(0, 1)").format(-1, "lengths", 4)),
        MISMATCH,
    ),
    "ctc after a stride": (loss((CTC % "[:, ::2].transpose(0, 1)").format(-1, "(lengths + 1) // 2", 4)), []),
    "softmax over time": (loss((CTC % ".transpose(0, 1)").format(1, "lengths", 4)), ROLE),
    "attention weights over time": (loss("(model(x).softmax(1) * model(x)).sum()"), []),
    "a fault inside no_grad": (model("nn.Linear(7, 2)", "torch.no_grad()(lambda: model(x))().sum()"), MISMATCH),
    "a branch on values": (loss("(model(x) if x.sum() > -1e9 else model(x[..., :3])).sum()"), []),
    "a misspelt argument": (model("nn.Linear(6, 2, biass=True)"), ARGUMENT),
    "groups": (model("nn.Conv1d(6, 8, 3, groups=4)"), ARGUMENT),
    "a list in a Sequential": (model("nn.Sequential([nn.Linear(6, 2)])"), ARGUMENT),
    "no super().__init__": (
        SUBCLASS.format("", "nn.ModuleList([nn.Linear(6, 2)])", "layers") + model("Net()"),
        ARGUMENT,
    ),
    "a plain list": (SUBCLASS.format("super().__init__()", "[nn.Linear(6, 2)]", "layers") + model("Net()"), NO_EFFECT),
    "a misspelt attribute": (
        SUBCLASS.format("super().__init__()", "[]", "layer") + model("Net()"),
        [("NL002", "error")],
    ),
    "no kwargs": ("def get_model(epoch, step): return Model()", STEP),
    "a class without kwargs": ("get_model = Model", STEP),
    "no model": ("def get_model(**kwargs): Model()", STEP),
    "no step": ("del train_step", STEP),
    "a step that needs more": ("def train_step(model, data, **kwargs): pass", STEP),
    "a loss that is returned": (
        "def train_step(model, extern_data, **_): return model(extern_data['data'].raw_tensor)",
        STEP,
    ),
    "an unknown key": ("def train_step(extern_data, **_): extern_data['clases']", STEP),
    "a tensor that is not raw": ("def train_step(model, extern_data, **_): model.head(extern_data['data'])", TYPE),
    "no dtype": ("extern_data = {'data': {'dims': [batch_dim, time, features]}}", [("NL113", "error")]),
    "no extern_data": ("del extern_data", [("NL007", "error")]),
    "frontend": (frontend("rf.Linear(features, classes)"), []),
    "a twin dim": (frontend("rf.Linear(Dim(6, name='features'), classes)"), MISMATCH),
    "a residual over a twin dim": (model("rf.Linear(features, Dim(6))", "model(x) + x"), ROLE),
    "derived dims": (
        model("rf.Sequential(rf.Linear(features, 2 * classes), rf.Linear(2 * classes, features))", "model(x) + x"),
        [],
    ),
    "a softmax over a dim that is gone": (
        model("rf.Linear(features, classes)", "rf.softmax(model(x), axis=features)"),
        MISMATCH,
    ),
    "numbers for dims": (frontend("rf.Linear(6, 5)"), [("NL002", "error")]),
    "a parameter's weight decay": (
        "def get_model(**kwargs):\n    net = rf.Linear(features, classes)\n"
        "    net.weight.weight_decay = 0.1\n    return net\n" + loss("model(x)"),
        NO_EFFECT,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_is_that_of_returnn(jobs, name):
    change, expected = CASES[name]
    assert jobs.judge(change) == expected


def test_a_layer_sized_by_a_fixed_length_is_no_error(jobs):
    assert jobs.judge(model("nn.Linear(120, 2)", "model(x.flatten(1)).sum()")) == ROLE


def test_the_finding_shows_the_way_of_the_axis(jobs):
    (error,) = jobs.lint(loss("model.head(x.transpose(1, 2)).sum()")).errors
    assert (error.layer, error.message) == (
        "head",
        "in 'head', Linear needs 8 features on the last axis, but gets [B,F(6),T]",
    )
    assert "transpose moves it to axis 2" in [label.text for label in error.labels]


def test_forward_lacks_the_targets(jobs):
    step = "def forward_step(extern_data, **_): extern_data['classes']"
    messages = [x.message for x in jobs.lint(step, task="forward").errors]
    assert "the data 'classes' is not available for inference" in messages
