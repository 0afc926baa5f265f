"""RETURNN saves real checkpoints and loads them; netlint must foresee what it does."""

import shutil
from dataclasses import dataclass, field

import pytest
from support.networks import config, linear, two_layers

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options


@dataclass
class Case:
    saved: str
    """The config that RETURNN saves as model.001."""
    loading: str
    returnn: str | dict
    """The exception, or the state of each parameter that is not simply loaded."""
    netlint: str
    """Its findings about checkpoints."""
    without: tuple = ()
    """Variables left out of the checkpoint."""
    files: dict = field(default_factory=dict)
    """Files to make as a copy of another, or to remove (None)."""


def initial(*names):
    return dict.fromkeys(names, "initial")


def with_gain(dtype="float32", **options):
    gain = {"class": "variable", "shape": (4,), "dtype": dtype, "is_output_layer": True, **options}
    return {**two_layers(), "gain": gain}


def preload(**entry):
    return {"preload_from_files": {"base": {"filename": "model.001", "init_for_train": True, **entry}}}


def lstm(unit, n_out=5):
    return {"output": {"class": "rec", "from": "data", "unit": unit, "n_out": n_out}}


def batch_norm(version):
    return {"output": {"class": "batch_norm", "from": "data", "masked_time": True, "param_version": version}}


def subnetwork(inner, **options):
    return {"output": {"class": "subnetwork", "from": "data", "subnetwork": inner, **options}}


def loop(n_out, **options):
    return {"output": {"class": "rec", "from": "data", "unit": {"output": linear("data:source", n_out, **options)}}}


BASE = config(two_layers())
LOAD = {"task": "forward", "load": "model.001"}
HIDDEN, OUTPUT = ("hidden/W", "hidden/b"), ("output/W", "output/b")

WAYS = {
    "load": LOAD,
    "import": {"import_model_train_epoch1": "model.001"},
    "load_ignoring": {**LOAD, "load_ignore_missing_vars": True},
    "preload": preload(),
    "preload_ignoring": preload(ignore_missing=True),
}
MISSHAPEN = dict.fromkeys((*HIDDEN, "output/W"), "misshapen"), "error NL301"
CAST = {}, "warning NL304"
STRANGER = {"other": linear("data", 2, is_output_layer=True)}
TABLE = {
    # situation: saved network, loading network, and the outcome for each of the ways
    "other_shape": (two_layers(), two_layers(n_out=7), [*[MISSHAPEN] * 2, *[("ValueError", "error NL301")] * 3]),
    "other_dtype": (with_gain("float64"), with_gain(), [*[("InvalidArgumentError", "error NL304")] * 2, *[CAST] * 3]),
    "variable_missing": (
        two_layers(),
        with_gain(),
        [
            *[("SystemExit", "error NL302")] * 2,
            (initial("gain/gain"), "warning NL302"),
            ("NotFoundError", "error NL302"),
            (initial("gain/gain"), "note NL302"),
        ],
    ),
    "all_missing": (
        STRANGER,
        two_layers(),
        [
            *[("SystemExit", "error NL302, note NL303")] * 2,
            (initial(*HIDDEN, *OUTPUT), "warning NL306"),
            ("NotFoundError", "error NL302"),
            ("AssertionError", "error NL306"),
        ],
    ),
    "extra_variable": (with_gain(), two_layers(), [*[({}, "note NL303")] * 3, *[({}, "")] * 2]),
}
CASES = {
    f"{situation}-{way}": Case(config(saved), config(network, **settings), *outcome)
    for situation, (saved, network, outcomes) in TABLE.items()
    for (way, settings), outcome in zip(WAYS.items(), outcomes, strict=True)
}

CONVERTED, NOT_CONVERTED = ({}, "note NL305"), ("SystemExit", "error NL302")
for name, (old, new, outcome) in {
    "cell_to_native": (lstm("standardlstm"), lstm("nativelstm2"), CONVERTED),
    "cell_to_wider_native": (lstm("standardlstm"), lstm("nativelstm2", 6), ("ValueError", "error NL301")),
    "native_to_cell": (lstm("nativelstm2"), lstm("standardlstm"), CONVERTED),
    "native_to_basic": (lstm("nativelstm2"), lstm("basiclstm"), CONVERTED),
    "basic_to_native": (lstm("basiclstm"), lstm("nativelstm2"), NOT_CONVERTED),
    "basic_to_cell": (lstm("basiclstm"), lstm("standardlstm"), NOT_CONVERTED),
    "cell_to_basic": (lstm("standardlstm"), lstm("basiclstm"), NOT_CONVERTED),
    "batch_norm_0_to_1": (batch_norm(0), batch_norm(1), CONVERTED),
    "batch_norm_0_to_2": (batch_norm(0), batch_norm(2), CONVERTED),
    "batch_norm_1_to_2": (batch_norm(1), batch_norm(2), CONVERTED),
    "batch_norm_1_to_0": (batch_norm(1), batch_norm(0), NOT_CONVERTED),
    "batch_norm_2_to_0": (batch_norm(2), batch_norm(0), NOT_CONVERTED),
    "batch_norm_2_to_1": (batch_norm(2), batch_norm(1), ("ValueError", "error NL301")),
}.items():
    CASES[name] = Case(config(old), config(new, **LOAD), *outcome)

PREFIXED = {"lm_hidden": linear("data", 6), "output": linear("lm_hidden", 3)}
OPTIONAL = with_gain(non_critical_for_restore=True)
WIDER_OUTPUT = {"hidden": linear("data", 6), "output": linear("hidden", 5)}
NOISY = two_layers(param_variational_noise=0.1)
RECOGNITION = {"preload_from_files": {"lm": {"filename": "model.001", "prefix": "lm_"}}}


def importing(mode, n_out=5, **options):
    return {**WIDER_OUTPUT, "output": linear("hidden", n_out, custom_param_importer=mode, **options)}


CASES |= {
    "prefix": Case(BASE, config(PREFIXED, **preload(prefix="lm_")), initial(*OUTPUT), ""),
    "prefix_is_a_substring": Case(BASE, config(two_layers(), **preload(prefix="p")), "NotFoundError", "error NL302"),
    "prefix_matches_nothing": Case(
        BASE, config(PREFIXED, **preload(prefix="am_", ignore_missing=True)), "AssertionError", "error NL306"
    ),
    "preload_skipped_in_training": Case(
        BASE, config(PREFIXED, **RECOGNITION), initial("lm_hidden/W", "lm_hidden/b", *OUTPUT), "warning NL307"
    ),
    "preload_skipped_after_load": Case(
        BASE, config(two_layers(), load="model.001", **preload(prefix="nothing")), {}, "warning NL307"
    ),
    "preload_skipped_outside_training": Case(BASE, config(two_layers(), **LOAD, **preload(prefix="nothing")), {}, ""),
    "preload_spares_the_main_checkpoint": Case(BASE, config(PREFIXED, **LOAD, **RECOGNITION), {}, "note NL303"),
    "first_entry_wins": Case(
        BASE,
        config(
            two_layers(),
            preload_from_files={
                "b": {"filename": "model.001", "prefix": "hid", "init_for_train": True},
                "a": {"filename": "model.001", "init_for_train": True},
            },
        ),
        {},
        "warning NL307",
    ),
    "misspelt_key": Case(BASE, config(two_layers(), **preload(ignore_mising=True)), {}, "warning NL308"),
    "ignore_params": Case(BASE, config(WIDER_OUTPUT, **preload(ignore_params=OUTPUT)), initial(*OUTPUT), ""),
    "ignore_prefixes": Case(
        BASE, config(WIDER_OUTPUT, **preload(ignore_params_prefixes=["out"])), initial(*OUTPUT), ""
    ),
    "mapping": Case(BASE, config(PREFIXED, **preload(var_name_mapping={f"lm_{x}": x for x in HIDDEN})), {}, ""),
    "mapping_not_needed": Case(BASE, config(two_layers(), **preload(var_name_mapping={"hidden/W": "gone"})), {}, ""),
    "mapping_to_nothing": Case(
        BASE,
        config(with_gain(), **preload(var_name_mapping={"gain/gain": "gone"}, ignore_missing=True)),
        "NotFoundError",
        "error NL302",
    ),
    "importer_subset": Case(
        BASE, config(importing("subset"), **LOAD), dict.fromkeys(OUTPUT, "partly loaded"), "note NL305"
    ),
    "importer_ifpossible": Case(BASE, config(importing("ifpossible"), **LOAD), initial(*OUTPUT), "note NL305"),
    "importer_reset": Case(BASE, config(importing("reset", 3), **LOAD), initial(*OUTPUT), "note NL305"),
    "importer_missing": Case(
        BASE, config(importing("subset", 3), **LOAD), initial("output/b"), "note NL305", without=["output/b"]
    ),
    "importer_surplus": Case(
        BASE, config(importing("subset", with_bias=False), **LOAD), "AssertionError", "error NL303"
    ),
    "importer_and_preload": Case(BASE, config(importing("subset"), **preload()), "ValueError", "error NL301"),
    "importer_in_a_subnetwork": Case(
        config(subnetwork(two_layers())),
        config(subnetwork(importing("subset")), **LOAD),
        {f"output/{name}": "partly loaded" for name in OUTPUT},
        "note NL305",
    ),
    "importer_in_a_rec_unit": Case(
        config(loop(3)), config(loop(5, custom_param_importer="subset"), **LOAD), "ValueError", "error NL301"
    ),
    "random_state_in_training": Case(BASE, config(NOISY, load="model.001"), *NOT_CONVERTED),
    "random_state_for_dropout": Case(BASE, config(two_layers(), load="model.001", param_dropout=0.1), *NOT_CONVERTED),
    "random_state_saved": Case(config(NOISY), config(NOISY, load="model.001"), {}, ""),
    "random_state_outside_training": Case(BASE, config(NOISY, **LOAD), {}, ""),
    "optional_variable": Case(BASE, config(OPTIONAL, **LOAD), initial("gain/gain"), ""),
    "optional_variable_beside_a_conversion": Case(
        config(batch_norm(1)),
        config({**batch_norm(2), "gain": OPTIONAL["gain"]}, **LOAD),
        "KeyError",
        "error NL302, note NL305",
    ),
    "renamed_with_name_scope": Case(BASE, config(two_layers("encoder", name_scope="hidden"), **LOAD), {}, ""),
    "no_step_counter": Case(BASE, config(two_layers(), **LOAD), *NOT_CONVERTED, without=["global_step"]),
    "load_on_init": Case(BASE, config(subnetwork(two_layers(), load_on_init="model.001")), {}, ""),
    "load_on_init_other_shape": Case(
        BASE, config(subnetwork(WIDER_OUTPUT, load_on_init={"filename": "model.001"})), "ValueError", "error NL301"
    ),
    "no_meta_file": Case(
        BASE, config(two_layers(), **LOAD), "AssertionError", "error NL308", files={"model.001.meta": None}
    ),
    "model_needs_no_meta_file": Case(
        BASE, config(two_layers(), task="forward", model="model"), {}, "", files={"model.001.meta": None}
    ),
    "load_names_the_data_file": Case(
        BASE, config(two_layers(), task="forward", load="model.001.data-00000-of-00001"), "DataLossError", "error NL308"
    ),
    "load_without_an_epoch": Case(
        BASE,
        config(two_layers(), task="forward", load="best"),
        "AssertionError",
        "error NL308",
        files={f"best.{x}": f"model.001.{x}" for x in ("index", "data-00000-of-00001")} | {"best.meta": "saved.config"},
    ),
    "existing_model_beats_import": Case(
        BASE,
        config(two_layers(n_out=7), model="model", import_model_train_epoch1="other"),
        *MISSHAPEN,
        files={"other.meta": "saved.config"},
    ),
    "start_epoch_1_ignores_the_model": Case(
        BASE, config(two_layers(n_out=7), model="model", start_epoch=1), initial(*HIDDEN, *OUTPUT), ""
    ),
}


@pytest.fixture(scope="module")
def saved_by_returnn(engine, tmp_path_factory):
    folders = {}

    def folder_for(case):
        key = case.saved, tuple(case.without)
        if key not in folders:
            folder = tmp_path_factory.mktemp("saved")
            (folder / "saved.config").write_text(case.saved)
            assert engine.run(folder / "saved.config", save="model.001", without=case.without) == {"error": None}
            folders[key] = folder
        return folders[key]

    return folder_for


@pytest.mark.parametrize("name", CASES)
def test_netlint_foresees_what_returnn_does(name, engine, saved_by_returnn, tmp_path):
    case, path = CASES[name], tmp_path / "loading.config"
    shutil.copytree(saved_by_returnn(case), tmp_path, dirs_exist_ok=True)
    for file, original in case.files.items():
        if original:
            shutil.copy(tmp_path / original, tmp_path / file)
        else:
            (tmp_path / file).unlink()
    path.write_text(case.loading)

    real = engine.run(path)
    states = {name: state for name, state in real.get("parameters", {}).items() if state != "loaded"}
    assert (real["error"] or states) == case.returnn, real

    result = analyse(str(path), Options(device="cpu"))
    found = [f"{x.severity} {x.code}" for x in result.findings if x.code.startswith("NL3")]
    assert (", ".join(sorted(found)), result.problems) == (case.netlint, []), result.findings
    errors = [x for x in result.findings if x.severity == "error"]
    assert bool(errors) == bool(real["error"] or "misshapen" in states.values())
    if errors and real["error"] and errors[0].note:
        assert real["error"].replace("SystemExit", "exits with status 1") in errors[0].note
