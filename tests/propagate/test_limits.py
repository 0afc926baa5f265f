"""Networks with no natural end name a limit, and costly ones stay within reach."""

import pytest
from support.oracle import config_text, lint

from netlint.propagate import limits

ENDLESS = {
    "a subnetwork that holds itself": (
        'top = {"class": "subnetwork", "from": "data"}\ntop["subnetwork"] = {"output": top}',
        "limit of 20 levels",
    ),
    "a cond that holds itself": (
        'top = {"class": "cond", "from": [], "condition": {"class": "train_flag"}}\n'
        'top["true_layer"] = top["false_layer"] = top',
        "limit of 20 levels",
    ),
    "a subnetwork shared at every level": (
        'top = {"class": "copy", "from": "data"}\nfor _ in range(18):\n'
        '    top = {"class": "subnetwork", "from": "data", "subnetwork": {"a": top, "output": {**top, "from": "a"}}}',
        "more layers than the limit",
    ),
    "a list shared at every level": (
        'axes = ["T"]\nfor _ in range(45):\n    axes = [axes, axes]\n'
        'top = {"class": "reduce", "from": "data", "mode": "max", "axes": axes}',
        "more items than the limit",
    ),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_the_limit_is_named(name, monkeypatch):
    monkeypatch.setattr(limits, "LAYERS", 2000)
    header, words = ENDLESS[name]
    result = lint(config_text('{"output": top}', header=header))
    assert result.problems == []
    assert any(words in found.message for found in result.findings)


def test_a_term_shared_at_every_level_is_walked_once():
    header = 'time = long = SpatialDim("time")\nfor _ in range(60):\n    long = (long + 1) * (long + 2)'
    network = '{"output": {"class": "reinterpret_data", "from": "data", "set_dim_tags": {"T": long}}}'
    result = lint(config_text(network, '{"data": {"dim_tags": [batch_dim, time]}}', header=header))
    assert str(result.layers["output"].output) == "[B,T]"


def test_suggestions_stop_but_errors_do_not():
    network = {f"layer_{i}": {"class": "copy", "from": f"layr_{i}", "is_output_layer": True} for i in range(30)}
    findings = lint(config_text(network)).findings
    assert (len(findings), sum(found.help is not None for found in findings)) == (30, limits.SUGGESTIONS)


def test_a_network_with_nothing_to_build_is_no_pass():
    findings = lint(config_text({"outptu": {"class": "copy", "from": "data"}})).findings
    assert [(found.severity, found.code) for found in findings] == [("warning", "NL109"), ("note", "NL109")]
