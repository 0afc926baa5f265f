"""Each test here runs in an empty repository, with a cache of its own."""

import os

import pytest


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    for name in list(os.environ):
        if name.startswith(
            ("GIT_", "GITHUB_", "NETLINT_", "PYTEST_XDIST", "NO_COLOR", "FORCE_COLOR", "PYTEST_ADDOPTS")
        ):
            monkeypatch.delenv(name)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # or each process compiles netlint again
    monkeypatch.setenv("NETLINT_CACHE_DIR", str(tmp_path / "cache"))
    return folder
