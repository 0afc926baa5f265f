import random
import shutil
import struct
from graphlib import TopologicalSorter

import pytest
from support.command_line import HEADER, cli
from support.conformer import CONFORMER, FAULTY_CONFORMER

import netlint
from netlint.model.result import ConfigResult
from netlint.model.shapes import LayerShape
from netlint.report.graph.folding import SCREENFUL, layers_in
from netlint.report.graph.picture import Picture, View


def picture_of(config, **view):
    return Picture(netlint.lint("net.config", source=config, settings=False).results[0], {}, View(**view))


def wired(sources):
    """A picture of layers of one class, each given by its name and what it reads."""
    layers = {name: LayerShape(name, "copy", "built", None, sources=tuple(reads)) for name, reads in sources.items()}
    return Picture(ConfigResult("net.config", layers=layers), {}, View())


def chain(names):
    return {name: [before] for before, name in zip(["data:data", *names], names, strict=False)}


def titles(picture):
    return [picture.title_of(box, picture.root) for box in picture.boxes()]


def test_equal_blocks_and_a_sound_unit_are_one_box_each():
    picture = picture_of(CONFORMER)
    assert len(picture.layers) > 500
    assert titles(picture) == ["data:data", "embed", "12 x conformer block", "encoder", "output"]
    assert picture.summary_of(picture.boxes()[2]) == "01 to 12, 480 layers, 118k parameters"  # 432 x (16 x 16 + 16)


def test_only_the_way_to_a_finding_is_open():
    shown = titles(picture_of(FAULTY_CONFORMER))
    assert [title for title in shown if " x " in title] == ["4 x conformer block", "7 x conformer block"]
    assert {"conformer_block_05_self_att", "conformer_block_05_conv_mod_res"} <= set(shown)
    assert len(shown) < SCREENFUL


@pytest.mark.parametrize("name", ["conformer_block_03_ffmod_2_c", "conformer_block_03"])
def test_unfold_takes_a_layer_or_a_block(name):
    shown = picture_of(CONFORMER, unfold=[name]).boxes()
    assert "conformer_block_03_ffmod_2_c" in shown
    assert ("conformer_block_03_self_att_a" in shown) == (name == "conformer_block_03")


def test_no_fold_shows_every_layer():
    picture = picture_of(CONFORMER, fold=False)
    assert set(picture.boxes()) >= set(picture.layers)


def test_the_many_readers_that_around_cuts_off_share_a_stub():
    config = HEADER + (
        'network = {f"head_{i}": {"class": "copy", "from": "trunk", "is_output_layer": True} for i in range(12)}\n'
        'network.update(trunk={"class": "copy", "from": "data"}, output={"class": "copy", "from": "trunk"})'
    )
    assert sorted(titles(picture_of(config, around="output", radius=1))) == [
        "12 x head",
        "data:data",
        "output",
        "trunk",
    ]


def test_modules_that_hold_others_are_frames_and_numbered_ones_go_by_their_class():
    layers, last = [LayerShape("blocks", "ModuleList", "built", None)], "data:data"
    for block in (f"blocks.{number}" for number in range(12)):
        layers.append(LayerShape(block, "Block", "built", None, parent="blocks", sources=(last,)))
        for name in (f"{block}.{part}" for part in ("norm", "up", "down")):
            layers.append(LayerShape(name, "Linear", "built", None, parent=block, sources=(last,)))
            last = name
    picture = Picture(ConfigResult("net.config", layers={layer.name: layer for layer in layers}), {}, View())
    assert titles(picture) == ["data:data", "12 x Block"]


def test_blocks_that_differ_are_not_counted_as_equal():
    names = [f"enc{block}_{part}" for block in range(10) for part in ("abcde" if block == 6 else "abcd")]
    assert [title for title in titles(wired(chain(names))) if " x " in title] == ["6 x enc", "3 x enc"]


def test_names_that_take_turns_make_one_block():
    names = [f"{kind}_{block}" for block in range(12) for kind in ("conv", "norm", "pool")]
    assert titles(wired(chain(names))) == ["data:data", "12 x conv"]


def test_a_long_network_without_telling_names_is_cut_into_stretches():
    names = [a + b + c for a in "abcdefgh" for b in "abcdefgh" for c in "abcdefgh"]
    shown = titles(wired(chain(names)))
    assert len(shown) <= SCREENFUL
    assert shown[1].startswith("aaa ... ")


def test_a_network_that_is_all_in_one_unit_is_not_one_box():
    config = HEADER + (
        'unit = {f"l{i}": {"class": "copy", "from": f"l{i - 1}" if i else "data:source"} for i in range(50)}\n'
        'unit["output"] = {"class": "copy", "from": "l49"}\n'
        'network = {"output": {"class": "rec", "from": "data", "unit": unit}}'
    )
    assert "50 x copy" in titles(picture_of(config))


@pytest.mark.parametrize("seed", range(40))
def test_folding_loses_no_layer_and_invents_no_loop_between_two_boxes(seed):
    pick = random.Random(seed)
    names = [f"{stem}{block}_{part}" for stem in ("enc", "dec_", "x") for block in range(5) for part in "abcd"]
    for _ in range(seed % 5):
        names.insert(pick.randrange(len(names)), names.pop(pick.randrange(len(names))))
    sources = chain(names)
    for index, name in enumerate(names[1:], 1):
        sources[name] += pick.sample(names[:index], pick.random() < 0.2)
    picture = wired(sources)
    for group in picture.root.groups():
        order = TopologicalSorter()
        for source, reader, _ in picture.links_between(group.members):
            order.add(reader, source)
        order.prepare()  # raises for a cycle
    assert sorted(name for box in picture.boxes() for name in layers_in(box)) == sorted([*names, "data:data"])


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("options", [[], ["--around", "encoder"]])
def test_the_faulty_conformer_fits_two_screens(tmp_path, options):
    (tmp_path / "net.config").write_text(FAULTY_CONFORMER)
    assert cli("graph", str(tmp_path / "net.config"), "-o", str(tmp_path / "net.png"), *options).status == 0
    width, height = struct.unpack(">II", (tmp_path / "net.png").read_bytes()[16:24])
    assert width <= 1920
    assert height <= 2 * 1080
