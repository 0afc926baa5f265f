"""Fixtures for the tests of loading."""

import pytest
from support.engine_server import EngineServer
from support.index_files import write_checkpoint
from support.networks import config, two_layers

from netlint.analysis.pipeline import analyse
from netlint.model.options import Options


@pytest.fixture(scope="session")
def engine():
    server = EngineServer()
    yield server
    server.close()


class Folder:
    """A scratch folder with one config, and the indexes of the models that other configs would save."""

    def __init__(self, path):
        self.path = path
        self.config = path / "returnn.config"

    def save(self, text=None, name="model.001", **options):
        result = analyse("saved.config", Options(device="cpu", **options), text or config(two_layers()))
        assert result.params and not result.problems and all(x.severity != "error" for x in result.findings), result
        variables = {key: (x.shape, x.dtype) for key, x in result.params.items()}
        return write_checkpoint(self.path / name, {**variables, "global_step": ((), "int64")})

    def analyse(self, text=None, **options):
        if text is not None:
            self.config.write_text(text)
        return analyse(str(self.config), Options(device="cpu", **options))

    def lint(self, text=None, **options):
        """The findings about checkpoints. There must be no other error."""
        result = self.analyse(text, **options)
        assert not result.problems
        assert [x for x in result.findings if x.severity == "error" and not x.code.startswith("NL3")] == []
        return [x for x in result.findings if x.code.startswith("NL3")]

    def verdict(self, text=None, **options):
        return ", ".join(f"{x.severity} {x.code}" for x in self.lint(text, **options))

    def apply(self, edits):
        assert edits
        lines = self.config.read_text().splitlines()
        for edit in sorted(edits, key=lambda edit: edit.location.column, reverse=True):
            place, line = edit.location, lines[edit.location.line - 1]
            assert place.line == place.end_line
            start, end = place.column - 1, place.end_column - 1
            code = edit.code if edit.action == "replace" else f'{line[start : end - 1]}, "{edit.option}": {edit.code}}}'
            lines[place.line - 1] = line[:start] + code + line[end:]
        self.config.write_text("\n".join(lines) + "\n")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
