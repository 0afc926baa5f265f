"""The same features for the PyTorch backend, whose layers are modules and are often made in another file."""

import pytest
from support.command_line import write

pytestmark = pytest.mark.asyncio(loop_scope="module")

MODEL = """from torch import nn

class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.front = nn.Sequential(
            nn.Linear(40, 8),
            nn.ReLU(),
        )
        self.out = nn.Linear(8, 3)

    def forward(self, x):
        return self.out(self.front(x))
"""
CONFIG = """#!rnn.py
import returnn.frontend as rf
from model import Model

backend = "torch"
extern_data = {"data": {"dim": 40}}
optimizer = {"class": "adam"}

def get_model(**_):
    return Model()

def train_step(*, model, extern_data, **_):
    rf.get_run_ctx().mark_as_loss(name="sum", loss=model(extern_data["data"].raw_tensor).sum())
"""


@pytest.fixture
def both(config, editor, folder):
    async def opened():
        write({"model.py": MODEL}, folder)
        return await config(CONFIG), await editor.open(folder / "model.py", MODEL)

    return opened


async def test_modules_have_hints_readers_and_an_outline_in_their_own_file(both):
    document, module = await both()
    assert (document.diagnostics, await document.hints()) == ([], {})
    assert await module.hints() == {7: "[B,T,F(8)]", 8: "[B,T,F(8)]", 9: "[B,T,F(8)]", 10: "[B,T,F(3)]"}
    assert await module.readers("nn.Lin|ear(40") == ["model.py:8"]
    assert [(x.name, [y.name for y in x.children]) for x in await module.outline()] == [
        ("front", ["0", "1"]),
        ("out", []),
    ]


async def test_what_pythons_own_server_does_is_left_to_it(both):
    document, module = await both()
    assert await module.definitions("nn.Lin|ear(40") == []
    assert await module.rename("self.o|ut =", "last") is None
    assert await document.completions('"class": "ad|am"') == {}
    assert "torch_amp" in await document.completions("opti|mizer")


async def test_an_unsaved_slip_in_the_model_is_shown_in_both_files(both):
    document, module = await both()
    [code] = await module.type(MODEL.replace("Linear(8, 3)", "Linear(9, 3)"))
    await document.comes_to(code)
    assert document.diagnostics[0].message.startswith("model.py:")


async def test_hover_has_the_saved_shape(both, folder):
    torch = pytest.importorskip("torch")
    torch.save({"model": {"out.weight": torch.zeros(5, 8)}, "epoch": 1, "step": 1}, folder / "old.pt")
    write({"setup.cfg": "[netlint]\ncheckpoints = net.config: old.pt\n"}, folder)
    _, module = await both()
    shown = await module.hover("self.o|ut =")
    assert "out: Linear [B,T,F(3)] float32" in shown
    assert "out.weight [3,8]; old.pt holds [5,8]" in shown
