"""One server for most tests, each of which has a repository of its own."""

import pytest
import pytest_asyncio
from support.editor import started


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared_editor(tmp_path_factory):
    async with started(tmp_path_factory.mktemp("editor")) as editor:
        yield editor


@pytest.fixture
def editor(shared_editor):
    yield shared_editor
    shared_editor.reset()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / ".git").mkdir()
    return tmp_path


@pytest.fixture
def config(editor, folder):
    """Opens a config that is never saved."""
    return lambda text: editor.open(folder / "net.config", text)
