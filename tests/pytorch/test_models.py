"""Parameters and outputs, against real torch."""

import inspect
from pathlib import Path

import pytest
import torch
from support.command_line import cli
from support.random_models import disagreements

import netlint
from netlint.modules.registry import load_rules
from netlint.modules.rules import Rule

CONFORMER = """
from returnn.frontend.encoder.conformer import ConformerEncoder, ConformerConvSubsample, ConformerEncoderLayer
def get_model(**kwargs):
    channels = [Dim(3, name="conv1"), Dim(4, name="conv2")]
    below = ConformerConvSubsample(features, out_dims=channels, filter_sizes=[(3, 3)] * 2, pool_sizes=[(1, 2)])
    layer = rf.build_dict(ConformerEncoderLayer, num_heads=2, ff_activation=rf.build_dict(rf.relu_square))
    return ConformerEncoder(features, Dim(8, name="model"), input_layer=below, num_layers=2, encoder_layer=layer)
def loss_of(model, x, y, lengths):
    return model(x, in_spatial_dim=time)[0]
"""
MODELS = {
    "tied weights and buffers": """
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.table, self.head = nn.Embedding(5, 6), nn.Linear(6, 5, bias=False)
                self.head.weight = self.table.weight
                self.again = self.head
                self.register_buffer("mean", torch.zeros(6))
                self.register_buffer("scratch", torch.zeros(6), persistent=False)
                self.plain = torch.zeros(3)
                self.mean = torch.ones(6)
                self.apply(lambda part: isinstance(part, nn.Linear) and nn.init.zeros_(part.weight))
            def forward(self, x):
                return self.head(x - self.mean.to(next(self.parameters()).device))
    """,
    "copies and partials": """
        import copy, functools
        def build(block, count, **kwargs):
            stack = nn.Sequential(*(copy.deepcopy(block) for _ in range(count)))
            stack.add_module("head", nn.Linear(6, 5))
            del stack[0]
            return stack
        get_model = functools.partial(build, nn.Sequential(nn.Linear(6, 6), nn.PReLU()), count=3)
    """,
    "a loop over time": """
        class Model(nn.Module):
            def __init__(self):
                super().__init__()
                self.cell, self.head = nn.GRUCell(6, 4), nn.Linear(4, 5)
            def forward(self, x):
                state = x.new_zeros(len(x), 4)
                for frame in range(x.size(1)):
                    state = self.cell(x[:, frame], state)
                return self.head(state)[:, None].expand(-1, x.size(1), -1)
    """,
    "a whole Transformer": """
        def get_model(**kwargs): return nn.Transformer(6, 2, 1, 2, 8, batch_first=True)
        def loss_of(model, x, y, lengths):
            return model(x, x[:, 1:], tgt_mask=model.generate_square_subsequent_mask(x.shape[1] - 1)).sum()
    """,
    "the frontend's Conformer": CONFORMER,
    "the frontend's decoder": """
        from returnn.frontend.decoder.transformer import TransformerDecoder, FeedForwardGated
        def get_model(**kwargs):
            return TransformerDecoder(None, classes, 8, num_layers=1, num_heads=2, ff=FeedForwardGated, norm=rf.RMSNorm)
        def loss_of(model, x, y, lengths):
            return model(y, spatial_dim=time, state=model.default_initial_state(batch_dims=[batch_dim]))[0]
    """,
    "torch inside the frontend": """
        class Model(rf.Module):
            def __init__(self):
                self.own, self.other, self.table = rf.Linear(features, classes), nn.Linear(2, 3), torch.zeros(4)
                rf.weight_dropout(self.own, "weight", drop_prob=0.1)
        def loss_of(model, x, y, lengths): return model.own(x)
    """,
}


@pytest.mark.parametrize("name", MODELS)
def test_parameters_and_outputs(jobs, name):
    assert jobs.agree(MODELS[name]).params


def test_the_frontend_is_followed_to_its_last_module(jobs):
    result = jobs.lint(CONFORMER).results[0]
    assert str(result.layers["layers.1.final_layer_norm"].output).count("8") == 1
    assert [name for name, row in result.layers.items() if row.unchecked] == []


def test_random_models():
    outcomes = [disagreements(seed) for seed in range(120)]
    assert [(steps, wrong) for steps, wrong, _ in outcomes if wrong] == []
    total = {
        key: sum(counts.get(key, 0) for *_, counts in outcomes) for key in ("faults", "caught", "outputs", "exact")
    }
    assert total["caught"] >= 0.85 * total["faults"] > 0
    assert total["exact"] >= 0.97 * total["outputs"]


def test_a_class_rule_takes_every_argument_that_torch_does():
    """A call that does not fit these two methods is reported as an error."""
    lacking = []
    for path, rule in load_rules().items():
        real = getattr(torch.nn, path.rpartition(".")[2], None)
        for method in (
            ("__init__", "forward") if real and not isinstance(rule, Rule) and real is not torch.nn.RNNBase else ()
        ):
            parameters = list(inspect.signature(getattr(real, method)).parameters.values())
            named = [x for x in parameters if x.kind not in (x.VAR_KEYWORD, x.VAR_POSITIONAL)]
            own = Rule(getattr(rule, method))
            ours = [x for x in own.signature.parameters if x in {each.name for each in named}]
            try:
                if len(named) == len(parameters):
                    own.bind([None], dict.fromkeys(x.name for x in named[1:]))
                    own.bind([None], dict.fromkeys(x.name for x in named[1:] if x.default is x.empty))
                assert ours == [x.name for x in named if x.name in ours]
            except (TypeError, AssertionError) as error:
                lacking.append(f"{path}.{method}: {error}")
    assert lacking == []


def test_a_module_has_every_attribute_that_torch_gives_it():
    rule = load_rules()["torch.nn.Module"]
    real = {name for name in dir(torch.nn.Module()) if not name.startswith("__")}
    assert real - {*vars(rule), *rule.UNMODELLED, "training"} == set()


UNREAD = """
from lab.parts import Block
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.block, self.head = Block(6), nn.Linear(6, 5)
    def forward(self, x):
        return self.head(self.block(x))
"""
BLOCK = """
from dataclasses import dataclass
from torch import nn
from returnn.torch.context import get_run_ctx
@dataclass
class Settings:
    width: int
class Block(nn.Linear):
    def __init__(self, width):
        super().__init__(Settings(width).width, width)
    def forward(self, x):
        return super().forward(x) if get_run_ctx().epoch > 1 else x
"""


def test_an_unread_module_costs_only_itself(jobs):
    report = jobs.lint(UNREAD)
    assert list(report.results[0].params) == ["head.weight", "head.bias"]
    assert not report.errors and any("--path" in (finding.help or "") for finding in report.findings)


@pytest.mark.parametrize("way", ["keyword", "flag", "setting", "environment"])
def test_import_roots(jobs, way):
    root = Path("env/lib") if way == "environment" else Path("recipes")
    (root / "lab").mkdir(parents=True)
    (root / "lab/parts.py").write_text(BLOCK + "open('executed', 'w')\n")
    jobs.write(UNREAD)
    if way == "setting":
        Path("pyproject.toml").write_text('[tool.netlint]\npath = ["recipes"]\n')
    if way == "environment":
        Path("python").write_text(f"#!/bin/sh\necho '[\"{root.resolve()}\"]'\n")
        Path("python").chmod(0o755)
    flags = {"flag": ["--path", "recipes"], "environment": ["--python", "./python"]}.get(way, [])
    if way == "keyword":
        shape = netlint.lint("job.config", path="recipes", cache=False).results[0].params["block.weight"].shape
    else:
        shape = cli("shapes", "job.config", *flags, "--no-cache", "--format", "json").json["configs"][0]["params"][
            "block.weight"
        ]
    assert list(shape) == [6, 6]
    assert not Path("executed").exists()


@pytest.mark.parametrize("keyword", [{"path": "absent"}, {"python": "./absent"}])
def test_a_root_that_does_not_exist_is_named(jobs, keyword):
    ((flag, value),) = keyword.items()
    answer = cli(str(jobs.write()), f"--{flag}", value)
    assert answer.status == 2 and value in answer.out + answer.err


def test_a_changed_module_is_read_again(jobs):
    jobs.write("from sizes import width")
    for width in (8, 12):
        Path("sizes.py").write_text(f"width = {width}\n")
        assert netlint.lint("job.config").results[0].params["head.weight"].shape == (5, width)


def test_a_config_for_mini_returnn(jobs):
    step = "def train_step(*, model, data, run_ctx, **kwargs):\n    run_ctx.mark_as_loss(name='x', loss=model({}))"
    assert not jobs.lint(step.format("data['data']")).errors
    assert [x.code for x in jobs.lint(step.format("data['data'].mT")).errors] == ["NL801"]


def test_a_plugin_gives_the_rule_of_an_unread_class(jobs):
    Path("rules.py").write_text(
        "from netlint.modules.plugin import Size, Tensor, class_rule\n"
        "from netlint_plugins.pytorch.module import Layer\n"
        "@class_rule('lab.parts.Block')\n"
        "class Block(Layer):\n"
        "    def __init__(self, width: Size):\n"
        "        super().__init__()\n"
        "        self.gain = Tensor([width]).saved('parameter')\n"
        "    def forward(self, input: Tensor) -> Tensor:\n"
        "        return input.like()\n"
    )
    Path("pyproject.toml").write_text('[tool.netlint]\nplugins = ["rules.py"]\n')
    result = jobs.lint(UNREAD).results[0]
    assert (result.params["block.gain"].shape, str(result.layers["head"].output)) == ((6,), "[B,T,F(5)]")


def test_a_syntax_error_is_found_in_a_folder(jobs):
    jobs.write("def broken(:", "config.py")
    assert [x.code for x in netlint.lint(".", cache=False).errors] == ["NL001"]


def test_verify(jobs):
    answer = cli("verify", str(jobs.write()))
    assert answer.status == 0 and "builds 4 layers and 9 parameters" in answer.out and "agrees" in answer.out
