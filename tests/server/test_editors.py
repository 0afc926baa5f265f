"""The set-ups in editors/, which the manual shows."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.command_line import BROKEN, run
from support.doc_commands import ROOT

EDITORS = ROOT / "editors"
SESSION = """
local function soon(get) assert(vim.wait(60000, function() return #get() > 0 end, 10)) return get() end
local found = soon(function() return vim.diagnostic.get(0) end)[1]
vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.title:match("linear") end })
local hints = soon(function() return vim.lsp.inlay_hint.get({ bufnr = 0 }) end)
local labels = vim.tbl_map(function(each) return each.inlay_hint.label end, hints)
table.sort(labels)
io.write(vim.json.encode({ found = { found.code, found.lnum }, left = #vim.diagnostic.get(0), hints = labels }))
"""


def has_neovim():
    asks = ["nvim", "--clean", "--headless", "+lua os.exit(vim.lsp.config and 0 or 1)"]
    return shutil.which("nvim") and subprocess.run(asks, capture_output=True, stdin=subprocess.DEVNULL).returncode == 0


def test_neovim_shows_a_finding_applies_its_fix_and_shows_the_shapes(folder):
    if not has_neovim():
        pytest.skip("needs Neovim 0.11 or newer")
    (folder / "net.config").write_text(BROKEN)
    (folder / "session.lua").write_text(SESSION)
    homes = {f"XDG_{kind}_HOME": str(folder / kind) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
    command = ["nvim", "--headless", "-u", EDITORS / "neovim/netlint.lua", "net.config", "+luafile session.lua", "+qa!"]
    done = run(command, cwd=folder, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **homes)
    assert done.out, done.err
    assert done.json == {"found": ["NL101", 4], "left": 0, "hints": ["[B,T,F(3)]", "[B,T,F(8)]"]}


@pytest.mark.parametrize("name", ["neovim/netlint.lua", "helix/languages.toml"])
def test_the_manual_shows_the_set_up_as_it_is(name):
    assert (EDITORS / name).read_text() in (ROOT / "docs/editor.md").read_text()


def test_a_repository_cannot_choose_what_vs_code_runs():
    manifest = json.loads((EDITORS / "vscode/package.json").read_text())
    assert {setting["scope"] for setting in manifest["contributes"]["configuration"]["properties"].values()} == {
        "machine"
    }
