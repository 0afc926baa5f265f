#!/usr/bin/env python3
"""Write netlint/model/table.json: RETURNN's layer classes, options, losses, units and activations, and their dates.

    scripts/generate_table.py CLONE [--archives DIR] [--list-releases]

CLONE is a git clone of RETURNN, whose source is only parsed. Releases that are newer than it are downloaded into DIR
with pip. The installed RETURNN is imported for the names that it takes from TensorFlow, so this needs the `verify`
extra. Afterwards, set `NEWEST` in netlint/model/release.py to the newest release.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from returnn_history import Files, History, grouped, published_releases
from returnn_source import WANTED, Source

from netlint.model.lifetime import BEGINNING, Lifetime, both, format_lifetime
from netlint.model.published import published

TABLE = Path(__file__).resolve().parent.parent / "netlint" / "model" / "table.json"
ALWAYS = (BEGINNING,)
Headings = dict[tuple[str, ...], dict[str, Lifetime]]

# Cells of tf.contrib, which RETURNN registers under TensorFlow 1 (the cuDNN ones only on a GPU).
CONTRIB_UNITS = """
    attentioncellwrapper basiclstm basicrnn bidirectionalgridlstm cfn compiledwrapper conv1dlstm conv2dlstm conv3dlstm
    convlstm coupledinputforgetgatelstm cudnngru cudnnlstm devicewrapper dropoutwrapper embeddingwrapper fusedrnn
    fusedrnncelladaptor glstm gridlstm gru grublock grublockcellv2 highwaywrapper indrnn indygru indylstm
    inputprojectionwrapper intersectionrnn layernormbasiclstm layernormlstm layerrnn lstm lstmblock lstmblockfused
    lstmblockwrapper minimalrnn multirnn nas ntm outputprojectionwrapper phasedlstm residualwrapper rnn sru
    timefreqlstm timereversedfusedrnn ugrnn weightnormlstm
"""
UNIT_ALIASES = "lstm lstmp standardlstm"

# Any name in TensorFlow counts as an activation. These are the ones worth suggesting.
ORDINARY_ACTIVATIONS = """
    abs ceil cos crelu elu erf exp floor gelu identity leaky_relu log log1p log_sigmoid log_softmax negative reciprocal
    relu relu6 round rsqrt safe_exp safe_log selu sigmoid sign silu sin softmax softplus softsign sqrt square
    stop_gradient swish tanh
"""


def read_facts(files: Files) -> Iterator[tuple[str, ...]]:
    """Each is a heading and then a name."""
    source = Source(files)
    for family, root, entries in (("layers", "LayerBase", source.layers()), ("losses", "Loss", source.losses())):
        yield from ((family, "common", key) for key in source.entry(root).options)
        for name, entry in entries.items():
            yield family, name
            yield family, name, "name", entry.name
            yield family, name, "bases", " ".join(entry.bases)
            for part in ("options", "required", "flags"):
                yield from ((family, name, part, key) for key in getattr(entry, part))
    yield from (("units", name) for name in source.units())
    yield from (("activations", name) for name in source.utilities)


def family(headings: Headings, kind: str) -> dict[str, Any]:
    """The layer classes or the losses. Each lists only where its options differ from the common ones."""
    common, classes = headings[kind, "common"], {}
    for name, exists in sorted(headings[(kind,)].items()):
        options = dict.fromkeys(common, ()) | headings[kind, name, "options"]
        own = {key: life for key, life in options.items() if life != both(common.get(key, ()), exists)}
        proper_name = latest(headings[kind, name, "name"])
        row = {
            "name": proper_name if proper_name != name else None,
            "in": format_lifetime(exists),
            "bases": latest(headings[kind, name, "bases"]),
            "options": grouped(own, exists),
            "required": grouped(headings[kind, name, "required"], exists),
            "flags": grouped(headings[kind, name, "flags"], exists),
        }
        classes[name] = {key: value for key, value in row.items() if value}
    return {"common": grouped(common, ALWAYS), "classes": classes}


def latest(lifetimes: dict[str, Lifetime]) -> str:
    return max(lifetimes, key=lambda name: (len(lifetimes[name]) % 2, lifetimes[name][-1]))


def tensorflow_names() -> set[str]:
    """The public names of the modules that RETURNN searches for an activation, in TensorFlow 2 and 1."""
    tf = importlib.import_module("tensorflow")
    modules = [module for root in (tf, tf.compat.v1) for module in (root, root.nn, root.math)]
    return {name for module in modules for name in dir(module) if not name.startswith("_")}


def installed_units() -> set[str]:
    layer = importlib.import_module("returnn.tf.layers.rec").RecLayer
    layer.get_rnn_cell_class("standardlstm")  # Fills the registry.
    return set(layer._rnn_cells_dict)


def build_table(history: History) -> dict[str, Any]:
    headings: Headings = defaultdict(dict)
    for (*heading, name), lifetime in history.lifetimes(WANTED, read_facts).items():
        headings[tuple(heading)][name] = lifetime
    units = headings[("units",)]
    foreign_units = {*installed_units(), *CONTRIB_UNITS.split()} - units.keys() | {*UNIT_ALIASES.split()}
    foreign_activations = dict.fromkeys(tensorflow_names() | {"neg", "none"}, ALWAYS)
    return {
        "newest": str(history.published[-1]),
        "layers": family(headings, "layers"),
        "losses": family(headings, "losses"),
        "units": grouped(units | dict.fromkeys(foreign_units, ALWAYS), ALWAYS),
        "activations": grouped(headings[("activations",)] | foreign_activations, ALWAYS),
        "ordinary_activations": " ".join(ORDINARY_ACTIVATIONS.split()),
    }


def render(value: Any, depth: int = 0) -> str:
    """JSON with one class on each line, so that a refresh gives a readable diff."""
    if not isinstance(value, dict) or depth == 3:
        return json.dumps(value, separators=(",", ":"))
    rows = (f"{' ' * (depth + 1)}{json.dumps(key)}:{render(item, depth + 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(rows) + "\n" + " " * depth + "}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path, metavar="CLONE", help="a git clone of RETURNN")
    parser.add_argument("--archives", type=Path, metavar="DIR", help="keep the downloaded releases here")
    parser.add_argument("--list-releases", action="store_true", help="first ask pip, and rewrite published.txt")
    args = parser.parse_args()
    os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
    if args.list_releases:
        TABLE.with_name("published.txt").write_text("".join(f"{release}\n" for release in published_releases()))
    with tempfile.TemporaryDirectory() as scratch:
        TABLE.write_text(render(build_table(History(args.clone, args.archives or Path(scratch), published()))) + "\n")
    print(f"wrote {TABLE}")


if __name__ == "__main__":
    main()
