"""No error comes from what netlint does not know."""

import pytest
from support.networks import config, linear, two_layers
from support.oracle import Code, source_of

UNREAD = "import site_tools"
ANYTHING = Code("site_tools.anything()")
WIDER = two_layers(n_out=7)
PREFIXED = two_layers("lm_hidden")


def as_source(settings):
    return "".join(f"{key} = {source_of(value)}\n" for key, value in settings.items())


def preload(**entry):
    return {"preload_from_files": {"base": {"filename": "model.001", **entry}}}


@pytest.mark.parametrize(
    ("network", "settings"),
    [
        (two_layers(n_out=ANYTHING), {}),
        ({**two_layers(), "hidden": ANYTHING}, {}),
        ({**two_layers(), "hidden": {"class": "site_layer", "from": "data"}}, {}),
        ("site_tools.network()", {}),
        (WIDER, {"preload_from_files": ANYTHING}),
        (WIDER, preload(prefix=ANYTHING)),
        (WIDER, preload(ignore_params=ANYTHING)),
        (WIDER, preload(filename=ANYTHING)),
        (WIDER, preload(filename="elsewhere/model.080", ignore_missing=True)),
        (PREFIXED, preload(filename="elsewhere/model.080", prefix="lm_")),
        ({**two_layers(), "output": linear("hidden", 9, custom_param_importer=Code("lambda **kwargs: None"))}, {}),
    ],
)
def test_what_is_unknown_is_said_and_is_no_error(folder, network, settings):
    findings = folder.lint(f"{config(network, header=UNREAD)}{as_source(settings)}", load=folder.save(), task="forward")
    assert {x.severity for x in findings} == {"note"}
    assert "NL309" in [x.code for x in findings]


def test_a_fallback_function_may_supply_what_is_missing(folder):
    folder.save()
    entry = preload(init_for_train=True, custom_missing_load_func=Code("lambda **kwargs: None"))
    assert folder.lint(config(PREFIXED, **entry)) == []


def test_a_known_axis_is_compared_beside_an_unknown_one(folder):
    network = {"hidden": linear("data", ANYTHING), "output": linear("hidden", 9)}
    (error,) = (x for x in folder.lint(config(network, header=UNREAD), load=folder.save()) if x.severity == "error")
    assert error.message == "'output' needs weights [?,9], but model.001 holds [6,3]"


def test_a_layer_lost_to_an_error_costs_no_second_one(folder):
    result = folder.analyse(config({**two_layers(), "hidden": {"class": "linaer", "from": "data"}}), load=folder.save())
    assert [x.code[:3] for x in result.findings if x.severity == "error"] == ["NL1"]
    assert "NL303" not in [x.code for x in result.findings]


def test_a_prefix_may_match_the_parameters_of_an_unknown_layer(folder):
    folder.save()
    network = {**two_layers(), "hidden": {"class": "site_layer", "from": "data"}}
    assert folder.lint(config(network, header=UNREAD, **preload(prefix="lm_", init_for_train=True))) == []
