import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from support.command_line import HEADER, cli, write

SVG = "{http://www.w3.org/2000/svg}"
LOOP = (
    HEADER
    + """network = {
    "enc": {"class": "linear", "from": "data", "n_out": 8},
    "output": {"class": "rec", "from": "enc", "unit": {
        "output": {"class": "linear", "from": ["data:source", "prev:output"], "n_out": 3, "activation": "rellu"},
    }},
}
"""
)


def drawn(config, *options):
    """The text of the nodes, edges and clusters of the picture, with each one's fill."""
    if not shutil.which("dot"):
        pytest.skip("needs Graphviz")
    write({"net.config": config})
    done = cli("graph", "net.config", "-o", "net.svg", *options)
    assert done.status == 0, done.err
    parts = {"node": {}, "edge": {}, "cluster": {}}
    for group in ElementTree.parse("net.svg").iter(f"{SVG}g"):
        if group.get("class") in parts:
            text = "".join(node.text or "" for node in group.iter(f"{SVG}text")).strip()
            parts[group.get("class")][text] = [x.get("fill") for x in group.iter() if x.get("fill")]
    return parts


def test_shapes_clusters_and_findings():
    parts = drawn(LOOP)
    assert {"[B,T,F(40)]", "[B,T,F(8)]"} <= set(parts["edge"])
    assert any(text.startswith("prev: ") for text in parts["edge"])
    assert "#1d4ed8" in parts["edge"]["[B,T,F(8)]"]
    assert list(parts["cluster"]) == ["output (rec)"]
    assert [text for text, fills in parts["node"].items() if "#f8b4b4" in fills] == ["outputlinear, NL104"]


def test_around_keeps_a_long_network_short():
    chain = HEADER + (
        'network = {f"l{i}": {"class": "copy", "from": f"l{i - 1}" if i else "data"} for i in range(500)}\n'
        'network["output"] = {"class": "copy", "from": "l499"}\n'
    )
    nodes = drawn(chain, "--around", "l250", "--radius", "1")["node"]
    assert sorted(nodes) == ["l248 ...", "l249copy", "l250copy", "l251copy", "l252 ..."]
    assert "did you mean 'output'" in cli("graph", "net.config", "--around", "otuput").err


def test_a_layers_name_stays_text():
    name = '<b>"a" & \\N ]; x -> y [ 層'
    nodes = drawn(HEADER + f'network = {{{name!r}: {{"class": "copy", "from": "data", "is_output_layer": True}}}}\n')[
        "node"
    ]
    assert sorted(nodes) == [f"{name}copy", "data:data"]


def test_without_graphviz_dot_works_and_pictures_say_how_to_get_it(monkeypatch):
    write({"net.config": LOOP})
    monkeypatch.setenv("PATH", "")
    done = cli("graph", "net.config", "-o", "net.svg")
    assert (done.status, "install graphviz" in done.err, Path("net.svg").exists()) == (2, True, False)
    assert cli("graph", "net.config", "-o", "net.dot").status == 0
    assert Path("net.dot").read_text() == cli("graph", "net.config").out
    assert Path("net.dot").read_text().startswith("digraph {")


def test_a_training_script_is_drawn():
    script = (
        "from returnn.config import Config\nfrom returnn.tf.engine import Engine\n"
        'net = {"output": {"class": "linear", "from": "data", "n_out": 3}}\n'
        'Engine(config=Config({"extern_data": {"data": {"dim": 4}}, "network": net})).init_train_from_config()\n'
    )
    write({"train.py": script})
    done = cli("graph", "train.py")
    assert (done.status, "output: [B,T,F(3)]" in done.out) == (0, True)
