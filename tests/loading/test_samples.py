"""Each sample config shows what it is there to show."""

from pathlib import Path

import pytest

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options

SAMPLES = Path(__file__).parents[2] / "sample_configs"
EXPECTED = {
    "asymmetric_padding": ["note NL406"],
    "channels_first_on_cpu": ["note NL003", "warning NL402"],
    "clean_conv_frontend": [],
    "clean_preloaded_encoder": [],
    "empty_axis": ["error NL404"],
    "feature_axis_moved": ["error NL301"],
    "input_axes_swapped": ["error NL301", "warning NL207"],
    "torch_kernel_drift": ["error NL301"],
}


def test_every_sample_is_listed():
    names = sorted(path.parent.name for path in SAMPLES.glob("*/returnn.config"))
    assert names == list(EXPECTED)
    assert all(f"`{name}`" in (SAMPLES / "README.md").read_text() for name in names)


@pytest.mark.parametrize("name", EXPECTED)
def test_findings(name):
    result = analyse(str(SAMPLES / name / "returnn.config"), Options())
    assert (sorted(f"{x.severity} {x.code}" for x in result.findings), result.problems) == (EXPECTED[name], [])


@pytest.mark.parametrize("index", sorted(SAMPLES.glob("*/model.001.[ip]*")), ids=lambda path: path.parent.name)
def test_a_model_fits_the_config_that_saved_it(index):
    trained = index.with_name("trained.config")
    result = analyse(str(trained if trained.exists() else index.with_name("returnn.config")), Options(load=str(index)))
    assert result.params and not [x for x in result.findings if x.code.startswith("NL3")]


@pytest.mark.parametrize("index", sorted(SAMPLES.glob("*/model.001.index")), ids=lambda path: path.parent.name)
def test_returnn_loads_a_misshapen_kernel_only_where_netlint_says_so(index, engine):
    real = engine.run(index.with_name("returnn.config"))
    assert real["error"] is None
    assert ("misshapen" in real["parameters"].values()) == ("error NL301" in EXPECTED[index.parent.name])
