"""What the editor can ask for."""

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from support.command_line import BROKEN, CLEAN, HEADER, save_model, write
from support.conformer import CONFORMER
from support.doc_commands import ROOT

from netlint.model import table
from netlint.propagate.naming import NAMING_OPTIONS
from netlint.server.meanings import meanings

pytestmark = pytest.mark.asyncio(loop_scope="module")

DECODER = """#!rnn.py
use_tensorflow = True
extern_data = {"data": {"dim": 40}, "classes": {"dim": 10, "sparse": True}}
network = {
    "relu": {"class": "linear", "from": "data", "activation": "relu", "n_out": 8},
    "mean": {"class": "reduce", "from": "relu", "mode": "mean", "axes": "T"},
    "output": {"class": "rec", "from": [], "target": "classes", "max_seq_len": "max_len_from('base:relu')", "unit": {
        "mean": {"class": "linear", "from": ["base:mean", "prev:mean"], "activation": None, "n_out": 5},
        "output": {"class": "softmax", "from": "mean", "target": "classes", "loss": "ce"},
    }},
    "copy": {"class": "copy", "from": "output/mean", "is_output_layer": True},
}
"""


async def test_hints_give_each_layer_its_shape(config):
    hints = await (await config(DECODER)).hints()
    assert sorted(hints) == [5, 6, 8, 9, 10, 11]
    assert (hints[5], hints[6]) == ("[B,T,F(8)]", "[B,F(8)]")


async def test_the_readme_shows_the_hints_of_its_sample(config):
    document = await config((ROOT / "sample_configs/feature_axis_moved/returnn.config").read_text())
    lines, hints = document.text.split("\n"), await document.hints()
    shown = "".join(f"{lines[number - 1].strip(' ,')} {hints[number]},\n" for number in (17, 18))
    assert shown in (ROOT / "README.md").read_text()


async def test_code_that_makes_many_layers_shows_their_shapes(config):
    loop = 'network = {}\nfor n in range(1, 6):\n    network[f"l{n}"] = {"class": "linear", "n_out": n}\n'
    document = await config(HEADER + loop)
    assert await document.hints() == {6: "[B,T,F(1)] | [B,T,F(2)] | [B,T,F(3)] | ..."}
    assert [symbol.name for symbol in await document.outline()] == ["l1 and 4 more"]


async def test_hints_and_links_move_with_the_text_while_it_does_not_parse(config):
    document = await config(CLEAN)
    broken = CLEAN.replace("network", "x = (\n\nnetwork").replace('"n_out": 3', '"n_out": 3, "dro')
    assert await document.type(broken) == ["NL001"]
    assert await document.hints() == {7: "[B,T,F(8)]", 8: "[B,T,F(3)]"}
    assert await document.definitions('"from": "hid|den"') == ["net.config:7"]
    await document.type(broken.replace(CLEAN.split("\n")[4] + "\n", ""))
    assert await document.hints() == {7: "[B,T,F(3)]"}


async def test_hover_has_dim_tags_parameters_and_the_saved_shape(config, folder):
    save_model(folder / "model.001", hidden=6)
    write({"setup.cfg": "[netlint]\ncheckpoints = net.config: model.001\n"}, folder)
    document = await config(CLEAN)
    shown = await document.hover('"hid|den": {')
    assert "hidden: linear [B,T,F(8)] float32\ndim tags: batch, time:" in shown
    assert "hidden/W [40,8]; model.001 holds [40,6]" in shown
    assert await document.hover('"from": "hid|den"') == shown
    assert "size of the output's feature axis" in await document.hover('"n_|out"')
    assert await document.hover("use_|tensorflow") is None


async def test_a_layers_name_stays_text_in_a_hover(config):
    document = await config(CLEAN.replace('"hidden"', '"a\\n```\\n![x](y)"'))
    first, *inside, last = (await document.hover('"a|\\n')).split("\n")
    assert (first, last) == ("``````text", "``````")
    assert inside[0].startswith("a\\n```\\n![x](y): linear")


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ('"base:me|an"', 6),
        ('"ba|se:mean"', 6),
        ('"prev:me|an"', 8),
        ('"from": "me|an"', 8),
        ('"out|put/mean"', 7),
        ('"output/me|an"', 8),
        ("'base:re|lu'", 5),
        ('"mode": "me|an"', None),
        ('"activation": "re|lu"', None),
    ],
)
async def test_go_to_a_layer(config, name, line):
    assert await (await config(DECODER)).definitions(name) == [f"net.config:{line}"] * bool(line)


async def test_readers_are_found_in_faulty_layers_too(config):
    document = await config(DECODER.replace('"softmax"', '"sofmax"'))
    assert await document.readers('"me|an": {"class": "linear"') == ["net.config:8", "net.config:9", "net.config:11"]
    assert await document.readers('"me|an": {"class": "reduce"', declaration=True) == ["net.config:6", "net.config:8"]


async def test_the_outline_nests_as_the_net_dict_does(config):
    document = await config(DECODER)
    symbols = await document.outline()
    assert [(x.name, [child.name for child in x.children]) for x in symbols] == [
        ("relu", []), ("mean", []), ("output", ["mean", "output"]), ("copy", []),
    ]  # fmt: skip
    assert (symbols[0].detail, document.within(symbols[0].selection_range)) == ("linear [B,T,F(8)]", '"relu"')


async def test_rename_changes_this_layer_and_no_namesake(config, editor):
    document = await config(DECODER)
    prepared = await document.ask("prepare_rename", lsp.PrepareRenameParams(document.id, document.at('"ba|se:mean"')))
    assert document.within(prepared) == "mean"
    await document.rename('"base:me|an"', "pooled")
    expected = DECODER.replace('"mean": {"class": "reduce', '"pooled": {"class": "reduce').replace("e:mean", "e:pooled")
    assert (document.text, editor.messages) == (expected, [])
    await document.rename('"re|lu": {', "front")
    assert document.text == expected.replace("relu", "front").replace('"activation": "front"', '"activation": "relu"')
    assert "Checkpoints follow layer names: one that holds relu/W and 1 more" in editor.messages[0]


async def test_the_advice_of_a_rename_keeps_the_checkpoint(config, editor, folder):
    save_model(folder / "model.001")
    write({"setup.cfg": "[netlint]\ncheckpoints = net.config: model.001\n"}, folder)
    document = await config(CLEAN)
    await document.rename('"hid|den": {', "front")
    assert await document.codes() != []
    advice = editor.messages[0].partition("give the layer ")[2].rstrip(".")
    assert await document.type(document.text.replace('"n_out": 8', f'"n_out": 8, {advice}')) == []


async def test_rename_follows_code_and_settings_and_says_what_it_left(config, editor):
    tail = 'network["hidden"]["dropout"] = 0.1\nforward_output_layer = "hidden"\nwidth = config.int("hidden", 1)\n'
    document = await config(CLEAN + tail)
    await document.rename('"hid|den": {', "front")
    assert document.text == (CLEAN + tail).replace("hidden", "front", 4)
    assert "'hidden' was left as it is at net.config:10" in editor.messages[0]


@pytest.mark.parametrize(
    ("text", "at", "name", "why"),
    [
        (CLEAN, '"hid|den": {', "output", "already"),
        (CLEAN, '"hid|den": {', 'a"b', "cannot be the name"),
        (CLEAN, '"out|put": {', "last", "would change the network"),
        (CLEAN.replace('"from": "hidden"', '"from": "hid" + "den"'), '"hid|den": {', "front", "computed"),
    ],
)
async def test_a_rename_that_would_break_the_network_is_refused(config, text, at, name, why):
    with pytest.raises(JsonRpcException, match=why):
        await (await config(text)).rename(at, name)


async def test_no_rename_is_made_from_an_old_result(config):
    document = await config(CLEAN)
    await document.type(CLEAN + "x = (\n")
    with pytest.raises(JsonRpcException, match="readable"):
        await document.rename('"hid|den": {', "front")


@pytest.mark.parametrize(
    ("old", "typing", "offered", "absent"),
    [
        ('"from": "relu"', '"from": "r|"', {"relu", "copy", "data:classes"}, {"mean", "prev:relu", "output/mean"}),
        ('"from": "mean"', '"from": ["mean", "|', {"mean", "prev:output", "base:relu", "data:source"}, {"relu"}),
        ('"from": "output/mean"', '"from": "output/|"', {"output/mean"}, set()),
        ('        "output": {', '"new": {"from": "|"},\n"output": {', {"mean", "base:mean"}, {"relu", "new"}),
        ('    "copy": {', '"new": {}, "newer": {"from": "|\n"copy": {', {"new", "relu"}, {"base:relu"}),
        ('"class": "reduce"', '"class": "red|"', {"reduce", "conv"}, {"relu"}),
        ('{"class": "reduce"', '{"kee|": 1, "class": "reduce"', {"keep_dims", "dropout"}, {"mode", "with_bias"}),
        ('"n_out": 8', '"n_out": 8, |', {"with_bias"}, {"n_out", "keep_dims"}),
        ('"activation": "relu"', '"activation": "|"', {"tanh"}, {"mean"}),
        ('"loss": "ce"', '"loss": "ce", "loss_opts": {"lab|', {"label_smoothing"}, {"with_bias"}),
        ('"target": "classes"', '"target": "c|"', {"classes"}, {"copy"}),
        ("network =", "learning_|\nnetwork =", {"learning_rate", "batch_size"}, {"linear"}),
        ("network =", 'train = {"class": "|"}\nnetwork =', {"HDFDataset"}, {"linear"}),
    ],
)
async def test_completion(config, old, typing, offered, absent):
    document = await config(DECODER)
    document.send(DECODER.replace(old, typing.replace("|", ""), 1))
    marked = DECODER.replace(old, typing, 1)
    items = await document.completions(marked)
    assert offered <= items.keys()
    assert not absent & items.keys()


async def test_a_completion_replaces_what_was_typed_and_brings_its_quotes(config):
    document = await config(
        CLEAN.replace('"n_out": 8', '"n_out": 8, with_').replace('"from": "hidden"', '"from": "hx"')
    )
    edit = (await document.completions("with_|"))["with_bias"].text_edit
    assert (document.within(edit.range), edit.new_text) == ("with_", '"with_bias"')
    edit = (await document.completions('"h|x"'))["hidden"].text_edit
    assert (document.within(edit.range), edit.new_text) == ("hx", "hidden")
    assert await document.completions("#!rnn|") == {}


async def test_completion_has_only_what_the_chosen_release_has(config, folder):
    write({"setup.cfg": "[netlint]\nreturnn-version = 2020-11-02\n"}, folder)
    document = await config(CLEAN.replace('"n_out": 8', '"n_out": 8, "o": 1'))
    assert {"linear", "top_k"} & (await document.completions('"lin|ear"')).keys() == {"linear"}
    assert {"out_type", "out_dim"} & (await document.completions('"o|": 1')).keys() == {"out_type"}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
async def test_a_quick_fix_removes_its_finding(config, editor, line_end):
    document = await config(BROKEN.replace("\n", line_end))
    actions = await document.actions('"hid|den": {')
    assert list(actions) == ['Change to "linear"', "Ignore NL101 here"]
    assert await document.actions('"out|put"') == {}
    await editor.apply(actions['Change to "linear"'].edit)
    assert (document.text, document.diagnostics) == (CLEAN.replace("\n", line_end), [])


async def test_a_quick_fix_adds_an_option(config, editor):
    document = await config(CLEAN.replace('"from": "data", ', "") + "behavior_version = 1\n")
    action = (await document.actions('"hid|den": {'))['Add "from": "data"']
    await editor.apply(action.edit)
    assert (action.is_preferred, document.diagnostics) == (True, [])


@pytest.mark.parametrize(
    ("comment", "becomes"),
    [
        ("", "  # netlint: ignore[NL101]"),
        ("  # ours", "  # ours  # netlint: ignore[NL101]"),
        ("  # netlint: ignore[NL601] why", "  # netlint: ignore[NL601, NL101] why"),
    ],
)
async def test_an_ignore_comment_hides_its_finding(config, editor, comment, becomes):
    document = await config(BROKEN.replace("8},", f"8}},{comment}"))
    await editor.apply((await document.actions("lin|aer"))["Ignore NL101 here"].edit)
    assert (document.text, document.diagnostics) == (BROKEN.replace("8},", f"8}},{becomes}"), [])


async def test_every_request_bears_with_any_place_in_a_generated_network(config):
    document = await config(CONFORMER)
    for offset in range(0, len(CONFORMER), 47):
        marked = f"{CONFORMER[:offset]}|"
        for ask in (document.hover, document.definitions, document.readers, document.completions, document.actions):
            await ask(marked)
    assert "and 429 more" in await document.hover('part = f"{na|me}')


async def test_the_options_that_are_explained_or_followed_exist():
    classes = {name: table.layer_class(name) for name in table.layer_class_names()}
    losses = [table.loss_class(name) for name in table.loss_names()]
    known = {
        key for x in [*classes.values(), *losses] for option in x.options for key in (option, f"{x.name}.{option}")
    }
    assert (meanings().keys() | NAMING_OPTIONS) - known == set()
