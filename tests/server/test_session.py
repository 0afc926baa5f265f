"""Findings as the text and the disk change, and what trouble costs."""

import os

import pytest
from lsprotocol import types as lsp
from support.command_line import BROKEN, CLEAN, HEADER, OTHER_FILES, above, save_model, write
from support.editor import megabytes, started, until

import netlint

pytestmark = pytest.mark.asyncio(loop_scope="module")

LAYERS = CLEAN.removeprefix(HEADER)
IMPORTING = HEADER + "from layers import network\n"
PLUGIN = """import os, pathlib, time
from netlint.plugin import layer_rule
pathlib.Path(__file__).with_name("ran").touch()
print("this is no message of the protocol")

@layer_rule("linaer")
def rule(ctx):
    if ctx.raw("n_out") == 13:
        os._exit(3)
    if ctx.raw("n_out") == 14:
        pathlib.Path(__file__).with_name("hangs").touch()
        time.sleep(600)
    return ctx.default_output()
"""
WITH_PLUGIN = {"setup.cfg": "[netlint]\nplugins = rules.py\n", "rules.py": PLUGIN}


async def test_findings_are_those_of_the_command_with_their_related_places(config, folder):
    text = CLEAN.replace("\n}", '\n"sum": {"class": "combine", "kind": "add", "from": ["hidden", "output"],')
    text += '"is_output_layer": True}}\nbehavior_version = 4\n'
    document = await config(text)
    [finding], [shown] = netlint.lint(folder / "net.config", source=text).errors, document.diagnostics
    assert (shown.code, shown.severity, shown.message.split("\n")[0]) == (finding.code, 1, finding.message)
    assert [related.message for related in shown.related_information] == [label.text for label in finding.labels]
    assert {"8", "3"} <= {document.within(related.location.range) for related in shown.related_information}


STAGES = """num_epochs = 4
def get_network(epoch, **_):
    early = {f"early{epoch}": {"class": "copy", "from": "hidden", "is_output_layer": True}}
    return network if epoch == 4 else {**network, **early}
"""
STAGED = CLEAN + STAGES


async def test_the_final_network_comes_first_unless_that_would_make_a_finding_flicker(config, editor):
    async def sent_for(text, count):
        document.send(text)
        await until(lambda: [x.version for x in editor.published[document.uri]].count(document.version) == count)
        return [[each.code for each in x.diagnostics] for x in editor.published[document.uri][-count:]]

    document, early_slip = await config(STAGED), STAGED.replace('"copy"', '"cpoy" if epoch == 2 else "copy"')
    assert await sent_for(STAGED.replace('"linear"', '"linaer"', 1), 2) == [["NL101"], ["NL101"]]
    assert await sent_for(early_slip, 2) == [[], ["NL101"]]
    assert await document.type(early_slip + "\n") == ["NL101"]
    assert "when: epoch" in document.diagnostics[0].message
    assert await document.type(STAGED) == []
    document.send(STAGED + "\n")
    await document.rename('"hid|den": {', "front")
    assert document.text == STAGED.replace("hidden", "front") + "\n"


async def test_a_burst_of_edits_ends_with_the_findings_of_the_last(config, editor):
    document = await config(CLEAN)
    for number in range(60):
        document.send(f"{BROKEN if number % 2 else CLEAN}x = {number}\n")
    assert await document.codes() == ["NL101"]
    assert all(bool(x.diagnostics) == (x.version % 2 == 1) for x in editor.published[document.uri][1:])
    document.close()
    await document.comes_to()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-32"])
async def test_an_editor_with_other_units_and_few_capabilities(folder, encoding):
    able = lsp.ClientCapabilities(general=lsp.GeneralClientCapabilities(position_encodings=[encoding]))
    async with started(folder, "--notes", capabilities=able) as editor:
        text = above("\f\n# \u2028\n", BROKEN.replace('"hidden"', '"\U0001d49c層"'))
        document = await editor.open(folder / "a b 層.config", text.replace("\n}", '\n"idle": {"class": "copy"}}'))
        assert (editor.encoding, document.within(document.diagnostics[0].range)) == (encoding, '"linaer"')
        assert await document.type(document.text.replace("linaer", "linear")) == ["NL109"]
        assert (await document.hover('"from": "\U0001d49c|層"')).startswith("\U0001d49c層: linear")
        assert (await document.outline())[1].location.uri == document.uri


@pytest.mark.parametrize("text", [OTHER_FILES["tool.py"], "def broken(:\n", 'x = {"class": "linaer"}\nlear\n'])
async def test_it_is_quiet_on_python_that_is_no_config(editor, folder, text):
    write({"setup.cfg": "[netlint]\nexclde = a\n"}, folder)
    document = await editor.open(folder / "tool.py", text)
    assert (document.diagnostics, await document.hints(), await document.completions(f"{text}|")) == ([], {}, {})


async def test_unsaved_modules_count(config, editor, folder):
    write({"layers.py": LAYERS}, folder)
    document, module = await config(IMPORTING), await editor.open(folder / "layers.py", LAYERS)
    assert await module.type("\n" + LAYERS.replace('"linear"', '"linaer"', 1)) == ["NL101"]
    await document.comes_to("NL101")
    assert document.diagnostics[0].message.startswith("layers.py:3: 'hidden' has the unknown class")
    await editor.apply((await module.actions("lin|aer"))["Ignore NL101 here"].edit)
    await document.comes_to()
    await module.type(LAYERS.replace("8", "16"))
    assert await module.hints() == {2: "[B,T,F(16)]", 3: "[B,T,F(3)]"}
    await module.rename('"from": "hid|den"', "front")
    assert module.text == LAYERS.replace("8", "16").replace("hidden", "front")
    await module.type("network = (")
    await document.comes_to("NL001")
    module.close()
    await document.comes_to()


async def test_a_name_leads_into_a_module_that_is_not_open(config, folder):
    write({"layers.py": LAYERS}, folder)
    document = await config(IMPORTING + 'network["more"] = {"class": "copy", "from": "hidden"}\n')
    assert await document.definitions('"hid|den"') == ["layers.py:2"]


async def test_changed_settings_and_checkpoints_are_noticed(config, folder):
    save_model(folder / "model.001", hidden=6)
    document = await config(CLEAN)
    write({"pyproject.toml": '[tool.netlint]\ncheckpoints = { "net.config" = "model.001" }\n'}, folder)
    await document.comes_to("NL301")
    save_model(folder / "model.001")
    await document.comes_to()
    write({"pyproject.toml": "[tool.netlint]\nexclde = []\n"}, folder)
    await document.comes_to(None)
    assert "did you mean 'exclude'" in document.diagnostics[0].message
    assert len(await document.hints()) == 2


@pytest.mark.parametrize("setting", ["ignore = NL101", "exclude = net.config"])
async def test_the_projects_settings_hold(config, folder, setting):
    write({"setup.cfg": f"[netlint]\n{setting}\n"}, folder)
    assert (await config(BROKEN)).diagnostics == []


async def test_nothing_of_a_repository_runs_unless_it_is_trusted(folder):
    lookalike = 'open(__file__.replace("multiprocessing.py", "ran"), "w")'
    write({**WITH_PLUGIN, "multiprocessing.py": lookalike}, folder)
    async with started(folder, "--trust", str(folder)[:-1]) as editor:
        document = await editor.open(folder / "net.config", BROKEN)
        assert await document.type(BROKEN + "\n") == ["NL101"]
        [message] = editor.messages
        assert f"--trust {folder}" in message
    assert not (folder / "ran").exists()


async def test_a_trusted_plugin_runs_and_its_crash_or_hang_costs_one_result(folder):
    write(WITH_PLUGIN, folder)
    async with started(folder, "--trust", str(folder.parent)) as editor:
        document = await editor.open(folder / "net.config", BROKEN)
        assert (document.diagnostics, editor.messages) == ([], [])
        await document.type(BROKEN.replace('"n_out": 8', '"n_out": 13'))
        assert "its worker process died" in document.diagnostics[0].message
        assert (await document.hints())[5] == "[B,T,F(8)]"
        document.send(BROKEN.replace('"n_out": 8', '"n_out": 14'))
        await until((folder / "hangs").exists)
        assert await document.type(BROKEN) == []
        write({"rules.py": "\n"}, folder)
        await document.comes_to("NL101")


async def test_an_endless_config_costs_one_result(config):
    document = await config(CLEAN)
    document.send(CLEAN + "while True:\n    pass\n")
    assert await document.type(BROKEN) == ["NL101"]


@pytest.mark.skipif(not os.path.exists("/proc/thread-self/children"), reason="needs Linux's list of child processes")
async def test_memory_stays_flat(config, editor):
    """benchmarks/editor.py makes 1,000 edits to a real config. Keeping these texts alone would take 15 MB."""
    document, sizes = await config(CLEAN), []
    for number in range(200):
        await document.type(f"{CLEAN.replace('hidden', f'layer{number}')}# {'x' * 100_000}\n")
        sizes += [megabytes(editor.pid)] if number in (49, 199) else []
    assert sizes[1] - sizes[0] < 5
