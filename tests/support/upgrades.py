"""Random networks in the style of behavior_version 0, and what `--fix` makes of them."""

import random
import tempfile
from pathlib import Path
from typing import NamedTuple

from support import computing
from support.command_line import cli, codes

TOLERANCE = 1e-4
"""Relative to the largest output. Layouts sum in different orders."""


class Upgrade(NamedTuple):
    seed: int
    old: str
    new: str
    """The fixed config, with its new `behavior_version` set."""
    layouts: tuple[str, ...]


def _on_image(pick):
    first = pick([{}, {}, {}, {}, {"auto_use_channel_first": True}])
    norm = pick([{}, {}, {"batch_norm": True}])
    return pick(
        [
            {"class": "conv", "filter_size": (3, 2), "padding": "same", "n_out": pick([2, 3, 4]), **first, **norm},
            {"class": "pool", "mode": "max", "pool_size": (1, 2), "padding": "same"},
            {"class": "batch_norm", **pick([{}, {"masked_time": False}, {"param_version": 1}])},
            {"class": "activation", "activation": pick(["tanh", "softmax"])},
            {"class": "eval", "eval": "tf.nn.softmax(source(0))"},
            {"class": "pad", "axes": pick(["spatial", "spatial:1", "T"]), "padding": (1, 2), "value": 1.0},
            {"class": "layer_norm"},
        ]
    )


def _to_sequence(pick):
    axes = pick(
        ["static", "except_time", ["static:1", "static:0"], ["F", "spatial:1"], ("static:0", "static:1"), [2, 3]]
    )
    reduce = {"class": "reduce", "mode": "max", "axis": pick(["static:0", "spatial:1", "static:-1", 2])}
    return pick([{"class": "merge_dims", "axes": axes}] * 3 + [reduce])


def _on_sequence(pick):
    window = {"class": "window", "window_size": 3}
    zoneout = {"class": "rec", "unit": "zoneoutlstm", "n_out": 3}
    return pick(
        [
            [{"class": "conv", "filter_size": (3,), "padding": "same", "n_out": 5}, {"class": "batch_norm"}],
            [window, _to_sequence(pick)],
            [window, {"class": "eval", "eval": "tf.cumsum(source(0), axis=1)"}, _to_sequence(pick)],
            [{**zoneout, "unit_opts": {"zoneout_factor_output": 0.5}}],
            [],
        ]
    )


def old_config(seed):
    pick = random.Random(seed).choice
    layers = [
        {"class": "split_dims", "axis": pick(["F", -1]), "dims": pick([(-1, 1), (-1, 2)])},
        {"class": "conv", "filter_size": (3, 3), "padding": "same", "n_out": pick([3, 4])},
        *(_on_image(pick) for _ in range(pick([0, 1, 2]))),
        _to_sequence(pick),
        *_on_sequence(pick),
        {"class": "linear", "activation": None, "n_out": 3},
    ]
    names = [*(f"layer{index}" for index in range(len(layers) - 1)), "output"]
    sources = [{}, *({"from": name} for name in names[:-1])]
    entries = "".join(f"    {n!r}: { ({**x, **s}) },\n" for n, x, s in zip(names, layers, sources, strict=True))
    device, version = pick([None, None, "gpu", "cpu"]), pick([6, 8, 9, 12, 18, 21, 21, 38])
    header = '#!rnn.py\nuse_tensorflow = True\nextern_data = {"data": {"dim": 8}}\n'
    return f"{header}device = {device!r}\nnetwork = {{\n{entries}}}\n", device, version


def upgrade(seed):
    """None if the config is faulty to begin with, or if netlint says that the upgrade is not finished."""
    old, device, version = old_config(seed)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "net.config")
        path.write_text(old)
        if codes(str(path), "--no-cache")[str(path)]:
            return None
        if cli(str(path), "--behavior-version", str(version), "--fix", "--strict", "--no-cache").status:
            return None
        return Upgrade(
            seed, old, f"{path.read_text()}behavior_version = {version}\n", (device,) if device else ("cpu", "gpu")
        )


def judged(upgrades):
    """Each upgrade and layout, with RETURNN's answer."""
    runs = [(each, layout) for each in upgrades for layout in each.layouts]
    answers = computing.compare([(each.old, each.new, layout) for each, layout in runs])
    return [(*run, answer) for run, answer in zip(runs, answers, strict=True)]
