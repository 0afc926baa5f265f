"""Whatever is remembered or skipped for speed gives what the long way gives."""

import importlib
import itertools
import pkgutil
import random
from pathlib import Path

import pytest
from support.configs import lint_text, scenarios
from support.evaluating import evaluate

import netlint_plugins
from netlint.analysis.pipeline import analyse
from netlint.job import construction
from netlint.model.dims import BATCH, Dim
from netlint.model.options import Options
from netlint.model.tensor import TensorType
from netlint.model.values import Unknown, key_span, span_of, value_span
from netlint.propagate.interface.rules import LayerRule, LossRule
from netlint.propagate.own_rules import OwnRules
from netlint.source.interpreter import displays, operands

SAMPLES = sorted((Path(__file__).parents[2] / "sample_configs").glob("*/returnn.config"))
VALUES = (
    *("1", "0x1f", "1_000", "007.50", "1e3", "2j", "-1", "9" * 30, "True", "None", "''", "'a'", '"""b"""', r"'\n'"),
    *(
        "b'x'",
        "'a' 'b'",
        "f'{n}'",
        "n",
        "n + 1",
        "[n, 'a']",
        "['a', 1]",
        "[]",
        "(1, 2)",
        "log.append(n)",
        "len(log)",
        "unread.value",
    ),
)
KEYS = ("'a'", "'b'", "'c'", "'d'", "'e'", '"a"', "1", "f'k{n}'", "b'a'")


@pytest.fixture
def forget_literals(monkeypatch):
    def forget():
        monkeypatch.setattr(displays, "form_of", lambda node, source: None)
        monkeypatch.setattr(operands, "literal_value", lambda node, default: default)

    return forget


def display(rng, depth=2):
    values = [display(rng, depth - 1) if depth and rng.random() < 0.3 else rng.choice(VALUES) for _ in range(4)]
    entries = [f"{key}: {value}" for key, value in zip(rng.sample(KEYS[: rng.choice((5, 9))], 4), values, strict=True)]
    return "{" + ", ".join(entries[: rng.randint(0, 4)] + ["**{'z': n}"] * (rng.random() < 0.1)) + "}"


def with_places(value):
    if isinstance(value, Unknown):
        return value.cause
    if not isinstance(value, (dict, list, tuple)):
        return type(value), value
    keys = list(value) if isinstance(value, dict) else range(len(value))
    spans = [span_of(value), *(find(value, key) for key in keys for find in (key_span, value_span))]
    return [(key, with_places(value[key])) for key in keys], [span and span.locate() for span in spans]


@pytest.mark.parametrize("seed", range(40))
def test_a_display_that_is_evaluated_again_gives_the_same_values_places_and_steps(seed, forget_literals):
    rng = random.Random(seed)
    code = f"""
        import unread
        log, r = [], []
        for n in range(3):
            r += [{display(rng)}, {display(rng)}]
            r[-1]["a"] = "changed"
            r[-2].pop("b", None)
    """

    def outcome():
        config = evaluate(code)
        assert config.failure is None and len(config.values["r"]) == 6
        return with_places(config.values["r"]), with_places(config.values["log"]), config.evaluator.steps

    quick = outcome()
    forget_literals()
    assert quick == outcome()


def test_the_samples_give_the_same_results(forget_literals):
    quick = [analyse(str(path), Options()) for path in SAMPLES]
    forget_literals()
    assert len(quick) > 5 and quick == [analyse(str(path), Options()) for path in SAMPLES]


def test_a_layer_from_the_same_line_is_still_named_as_the_cause():
    result = lint_text("""
        network = {"output": {"class": "copy", "from": "b"}}
        for name, source in (("a", "data"), ("b", "a")):
            network[name] = {"class": "slice", "from": source, "axis": "F", "slice_start": 3, "n_out": 3}
    """)
    [error] = [finding for finding in result.findings if finding.severity == "error"]
    assert (error.layer, error.related_layers) == ("b", ["a"])


def pretraining(body, before=""):
    return f"""{before}
network = {{"output": linear("data", 9)}}
def grow(idx, net_dict):
    return {body} if idx < 2 else None
pretrain = {{"construction_algo": grow}}
"""


@pytest.mark.parametrize(
    "body",
    [
        "{'output': linear('data', idx + 1)}",
        "dict(net_dict, more=linear('data', idx + 1))",
        "dict(locals()['net_' + 'dict'], more=linear('data', idx + 1))",
        "(lambda: dict(net_dict, more=linear('data', idx + 1)))()",
        "{'output': linear('data', len(f'{len(net_dict)}') + idx)}",
        "dict(eval('net_dict'), more=linear('data', idx + 1))",
    ],
)
def test_pretraining_gives_the_same_stages_without_a_copy_that_it_ignores(body, monkeypatch):
    quick = [scenario.network for scenario in scenarios(pretraining(body))]
    monkeypatch.setattr(construction, "ignores", lambda function, parameter: False)
    assert len(quick) == 3 and quick == [scenario.network for scenario in scenarios(pretraining(body))]


def test_a_net_dict_that_is_read_by_stealth_is_unknown_and_not_wrong():
    assert isinstance(scenarios(pretraining("peek()['net_dict']", "peek = locals"))[0].network, Unknown)


def test_the_feature_axis_is_the_last_that_is_neither_batch_nor_time():
    kinds = (BATCH, Dim("time"), Dim("static", 3), Dim("unknown", "?"), Dim("ragged", None, "feature"))
    for dims in (dims for rank in range(4) for dims in itertools.product(kinds, repeat=rank)):
        for time in ("default", None, *range(len(dims))):
            tensor = TensorType(dims, time=time)
            free = [axis for axis, dim in enumerate(dims) if axis != tensor.time_axis and not dim.is_batch]
            assert tensor.feature_axis == max(free, key=lambda axis: (not dims[axis].is_dynamic, axis), default=None)


@pytest.mark.parametrize(("kind", "field"), [(LayerRule, "classes"), (LossRule, "names")])
def test_rules_that_are_imported_on_demand_are_all_that_there_are(kind, field):
    files = [each.name for each in pkgutil.iter_modules(netlint_plugins.__path__) if not each.ispkg]
    values = [value for name in files for value in vars(importlib.import_module(f"netlint_plugins.{name}")).values()]
    rules = {(name, rule) for rule in values if isinstance(rule, kind) for name in getattr(rule, field)}
    assert set(OwnRules(kind).items()) == rules
