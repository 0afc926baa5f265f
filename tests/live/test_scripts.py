"""Scripts that make their own Config and Engine."""

import pytest
from support.configs import lint_text, run_with_returnn, said

SAVE = """from returnn.config import Config
from returnn.tf.engine import Engine

config = Config({
    "extern_data": {"data": {"shape": (None, 40, 1)}},
    "task": "train",
    "network": {
        "output": {"class": "conv", "from": "data", "filter_size": [3, 3], "padding": "same", "n_out": 32},
    },
})
engine = Engine(config=config)
engine.init_train_from_config()
engine.save_model("model.001")
"""
SWAP = 'config.typed_dict["extern_data"]["data"]["shape"] = (None, 1, 40)\n'
LOAD = """config.typed_dict["task"] = "eval"
config.typed_dict["load"] = "model.001"
engine = Engine(config=config)
"""
START = "engine.init_network_from_config()\n"
DRIFT = [("NL301", "error", None)]


def lint_script(text):
    return lint_text(text, head="", path="script.py")


def drift(result):
    return [entry for entry in said(result) if entry[0].startswith(("NL0", "NL3"))]


def test_drift_is_found_with_no_checkpoint_on_disk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = lint_script(SAVE + SWAP + LOAD + START)
    (error,) = [finding for finding in result.findings if finding.severity == "error"]
    assert (error.code, error.layer) == ("NL301", "output")
    assert "[3,3,40,32]" in error.message
    assert "[3,3,1,32]" in error.message
    assert {SWAP.strip(), START.strip()} <= {label.location.text for label in error.labels if label.location}
    assert result.params["output/W"].shape == (3, 3, 40, 32)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (LOAD + START, []),
        (LOAD + START + SWAP, []),
        (LOAD + SWAP + START, DRIFT),
        ('config.set("extern_data", {"data": {"shape": (None, 1, 40)}})\n' + LOAD + START, DRIFT),
        ('config.update({"extern_data": {"data": {"shape": (None, 1, 40)}}})\n' + LOAD + START, DRIFT),
        (SWAP + 'engine.init_train_from_config()\nengine.load_model(filename="model.001")\n', DRIFT),
        (f"def main():\n    {SWAP}    {START}{LOAD}if __name__ == '__main__':\n    main()\n", DRIFT),
        (SWAP + LOAD + "import netlint\nnetlint.guard(config)\n" + START, DRIFT),
        (SWAP + LOAD + f"import random\nif random.random() < 0.5:\n    {START}", [("NL301", "warning", None)]),
        (SWAP + LOAD + "import mine\nmine.repair(config)\n" + START, [("NL003", "warning", None)]),
        ("undefined\n", [("NL002", "error", None)]),
    ],
)
def test_what_follows_the_save(rest, expected):
    assert drift(lint_script(SAVE + rest)) == expected


def test_a_tool_that_is_handed_its_config_is_skipped():
    text = SAVE.partition("config =")[0] + "import sys\nconfig = Config()\nconfig.load_file(sys.argv[1])\n"
    assert lint_script(text + "Engine(config=config).init_network_from_config()\n").skipped


GUARDED = """
import netlint
netlint.guard()
print("unchanged config passes")
{swap}
try:
    netlint.guard()
except netlint.GuardError as error:
    print(error)
    print("graph built:", engine.network is not None)
engine.init_network_from_config()
print("RETURNN itself loads it")
"""


def test_the_guard_stops_what_a_real_engine_loads_without_a_word(tmp_path):
    (tmp_path / "script.py").write_text(SAVE + LOAD + GUARDED.format(swap=SWAP))
    done = run_with_returnn("script.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    expected = [
        "unchanged config passes",
        "error[NL301]",
        "[3,3,1,32]",
        "graph built: False",
        "RETURNN itself loads it",
    ]
    positions = [done.stdout.index(text, done.stdout.index(expected[0])) for text in expected]
    assert positions == sorted(positions)
