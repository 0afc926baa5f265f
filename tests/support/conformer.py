"""A Conformer of 500 layers, written as its authors write one: by loops, with the block's number in each name."""

from support.command_line import HEADER

CONFORMER = (
    HEADER
    + """network = {"embed": {"class": "linear", "from": "data", "n_out": 16}}
width = {}

def module(name, source, steps):
    last = source
    for step in range(steps):
        part = f"{name}_{'abcdefghij'[step]}"
        network[part] = {"class": "linear", "from": last, "n_out": width.get(part, 16)}
        last = part
    network[f"{name}_res"] = {"class": "combine", "kind": "add", "from": [source, last]}
    return f"{name}_res"

last = "embed"
for block in range(1, 13):
    for name in ("ffmod_1", "self_att", "conv_mod", "ffmod_2"):
        last = module(f"conformer_block_{block:02}_{name}", last, 9)
network["encoder"] = {"class": "copy", "from": last}
step = {"class": "linear", "from": ["data:source", "prev:output"], "n_out": 2}
unit = {f"step_{name}": step for name in "abcdefghijklmnopq"}
unit["output"] = {"class": "linear", "from": list(unit), "n_out": 3}
network["output"] = {"class": "rec", "from": "encoder", "unit": unit}
behavior_version = 4
"""
)
FAULTY_CONFORMER = CONFORMER.replace("width = {}", 'width = {"conformer_block_05_conv_mod_i": 7}')
"""One error, at conformer_block_05_conv_mod_res."""
