#!/usr/bin/env python3
"""Write netlint/model/table.json: the layer classes, options, losses, units and activations that RETURNN knows.

    scripts/generate_table.py [--archives DIR]

The installed RETURNN is imported, so this needs the `verify` extra. Older releases are downloaded into DIR with pip
and only parsed. Afterwards, set `NEWEST` in netlint/model/release.py to the installed release.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.metadata
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from returnn_source import WANTED, Entry, Source

TABLE = Path(__file__).resolve().parent.parent / "netlint" / "model" / "table.json"

# One for each half year, and more in 2021, when options came and went quickly.
OLD_RELEASES = """
    1.20200112.152700 1.20200624.213954 1.20201223.155209 1.20210331.144355 1.20210628.4350 1.20210921.223001
    1.20211130.163233 1.20211229.175612 1.20220627.145923 1.20221224.120821 1.20230630.235353 1.20231230.164342
    1.20240628.104058 1.20241224.13515 1.20250630.144055 1.20251221.203418 1.20260611.15739
"""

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


def read_archive(release: str, folder: Path) -> Source:
    """An old release's source, downloaded unless `folder` has it."""
    day, _, time = release.rpartition(".")
    pattern = f"returnn-{day}.*{time}[.-]*"  # Some file names keep the time's leading zeros.
    if not any(folder.glob(pattern)):
        command = ["pip", "download", "--quiet", "--no-deps", "--dest", str(folder), f"returnn=={release}"]
        subprocess.run([sys.executable, "-m", *command], check=True)
    archive = next(folder.glob(pattern))
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            return Source({name: wheel.read(name) for name in sorted(wheel.namelist()) if WANTED.search(name)})
    with tarfile.open(archive) as tar:
        files = ((m.name, tar.extractfile(m)) for m in tar if m.isfile() and WANTED.search(m.name))
        return Source({name: file.read() for name, file in files if file})


def read_installed() -> Source:
    folder = Path(str(importlib.metadata.distribution("returnn").locate_file("returnn")))
    paths = sorted(folder.glob("tf/**/*.py"))
    return Source({path.as_posix(): path.read_bytes() for path in paths if WANTED.search(path.as_posix())})


def presence(samples: Iterable[Iterable[str]]) -> dict[str, int]:
    """For each name, a mask whose bit i says that sample i has it."""
    masks: dict[str, int] = {}
    for index, names in enumerate(samples):
        for name in names:
            masks[name] = masks.get(name, 0) | 1 << index
    return masks


def grouped(masks: dict[str, int], usual: int) -> dict[str, str]:
    """Names joined by spaces, under their mask in hex; the key is "*" for the `usual` mask."""
    groups: dict[str, list[str]] = {}
    for name, mask in sorted(masks.items()):
        groups.setdefault("*" if mask == usual else f"{mask:x}", []).append(name)
    return {key: " ".join(names) for key, names in sorted(groups.items())}


def family(sources: list[Source], root: str, entries_of: Callable[[Source], dict[str, Entry]]) -> dict[str, Any]:
    """The layer classes or the losses. Each lists only where its options differ from those of `root`."""
    samples = [entries_of(source) for source in sources]
    common = presence(source.entry(root).options for source in sources)
    classes = {}
    for name, exists in sorted(presence(samples).items()):
        history = [sample.get(name) for sample in samples]
        latest = next(entry for entry in reversed(history) if entry)
        options = dict.fromkeys(common, 0) | presence(entry.options if entry else () for entry in history)
        own = {key: mask for key, mask in options.items() if mask != common.get(key, 0) & exists}
        row = {
            "name": latest.name if latest.name != name else None,
            "in": f"{exists:x}",
            "bases": " ".join(latest.bases),
            "options": grouped(own, exists),
            "required": grouped(presence(entry.required if entry else () for entry in history), exists),
            "flags": grouped(presence(entry.flags if entry else () for entry in history), exists),
        }
        classes[name] = {key: value for key, value in row.items() if value}
    return {"common": grouped(common, (1 << len(sources)) - 1), "classes": classes}


def tensorflow_names() -> set[str]:
    """The public names of the modules that RETURNN searches for an activation, in TensorFlow 2 and 1."""
    tf = importlib.import_module("tensorflow")
    modules = [module for root in (tf, tf.compat.v1) for module in (root, root.nn, root.math)]
    return {name for module in modules for name in dir(module) if not name.startswith("_")}


def installed_units() -> set[str]:
    layer = importlib.import_module("returnn.tf.layers.rec").RecLayer
    layer.get_rnn_cell_class("standardlstm")  # Fills the registry.
    return set(layer._rnn_cells_dict)


def build_table(archives: Path) -> dict[str, Any]:
    releases = OLD_RELEASES.split()
    sources = [*(read_archive(release, archives) for release in releases), read_installed()]
    everywhere = (1 << len(sources)) - 1
    foreign_units = (installed_units() - sources[-1].units()) | {*CONTRIB_UNITS.split(), *UNIT_ALIASES.split()}
    foreign_activations = tensorflow_names() | {"neg", "none"}
    return {
        "releases": [*releases, importlib.metadata.version("returnn")],
        "layers": family(sources, "LayerBase", Source.layers),
        "losses": family(sources, "Loss", Source.losses),
        "units": grouped(presence(source.units() | foreign_units for source in sources), everywhere),
        "activations": grouped(presence(source.utilities | foreign_activations for source in sources), everywhere),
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
    parser.add_argument("--archives", type=Path, metavar="DIR", help="keep the downloaded releases here")
    archives = parser.parse_args().archives
    os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
    with tempfile.TemporaryDirectory() as scratch:
        TABLE.write_text(render(build_table(archives or Path(scratch))) + "\n")
    print(f"wrote {TABLE}")


if __name__ == "__main__":
    main()
