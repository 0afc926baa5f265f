"""The `netlint` fixture, and `pytest --netlint`. Every pytest run imports this, so it imports the rest late."""

from __future__ import annotations

import os
from collections.abc import Generator, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pytest

import netlint as api

if TYPE_CHECKING:
    from netlint.model.shapes import Shape
    from netlint.project.discovery import Discovery
    from netlint.report.report import Report

_DISCOVERY: pytest.StashKey[Discovery] = pytest.StashKey()


class Netlint:
    """The `netlint` fixture. Each method takes the keywords of `netlint.lint`."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def lint(self, config: str | os.PathLike[str], **options: Any) -> Report:
        """A relative path that the working directory lacks is looked for in pytest's root directory."""
        if options.get("load"):
            options["load"] = self._resolved(options["load"], ".index")
        return api.lint(self._resolved(config), **options)

    def assert_clean(self, config: str | os.PathLike[str], **options: Any) -> Report:
        """Fails for an error (with `strict=True`, a warning too), and if netlint could not look at the network."""
        __tracebackhide__ = True
        report = self.lint(config, **options)
        if not report.ok or not report.results or any(result.unchecked for result in report.results):
            raise AssertionError(f"{os.fspath(config)} is not clean:\n{report}")
        return report

    def shape(self, config: str | os.PathLike[str], layer: str, **options: Any) -> Shape:
        """The layer's output. Fails if there is no such layer, or netlint cannot know."""
        __tracebackhide__ = True
        report = self.lint(config, **options)
        try:
            shape = report.shape(layer) if report.results and not report.problems else None
        except KeyError as error:
            raise AssertionError(error.args[0]) from None
        if shape is None:
            reasons = [x.unchecked for result in report.results if (x := result.layers.get(layer)) and x.unchecked]
            raise AssertionError(f"{': '.join([f'the shape of {layer!r} is not known', *reasons])}\n{report}")
        return shape

    def _resolved(self, path: str | os.PathLike[str], suffix: str = "") -> str:
        for candidate in (os.fspath(path), os.path.join(self._root, path)):
            if os.path.exists(candidate) or os.path.exists(candidate + suffix):
                return candidate
        return os.fspath(path)


@pytest.fixture(scope="session")
def netlint(pytestconfig: pytest.Config) -> Netlint:
    """Lints RETURNN configs: `netlint.assert_clean(config, load=...)`, `netlint.shape(config, layer)`."""
    return Netlint(pytestconfig.rootpath)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("netlint")
    group.addoption("--netlint", action="store_true", help="collect each RETURNN config as a test")
    group.addoption("--netlint-strict", action="store_true", help="as --netlint, and fail for warnings too")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "netlint: a RETURNN config that --netlint has collected")


@pytest.hookimpl(hookwrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, Any, None]:
    outcome = yield
    config = parent.config
    if not (config.getoption("netlint") or config.getoption("netlint_strict")):
        return
    is_test = any(fnmatch(file_path.name, pattern) for pattern in (*config.getini("python_files"), "conftest.py"))
    if not is_test and _may_be_config(file_path, parent):
        # pytest would import, and so execute, a named .py file, and the __init__.py of a parent package.
        home = parent.session if any(isinstance(node, pytest.Package) for node in parent.listchain()) else parent
        others = [node for node in outcome.get_result() if not isinstance(node, pytest.Module)]
        outcome.force_result([*others, ConfigFile.from_parent(home, path=file_path)])


def _may_be_config(path: Path, parent: pytest.Collector) -> bool:
    """By the text alone, since every pytest-xdist worker collects every file."""
    from netlint.job.recognise import impression_of, peek
    from netlint.project.discovery import Discovery
    from netlint.project.settings_file import SettingsFinder

    discovery = parent.config.stash.setdefault(_DISCOVERY, Discovery(SettingsFinder()))
    if not (parent.session.isinitpath(path) or discovery.wants(str(path))):
        if discovery.problems:
            raise pytest.UsageError(f"netlint: {discovery.problems[0]}")
        return False
    text = peek(str(path))
    return text is None or impression_of(str(path), text).foreign is None


class ConfigFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = ConfigItem.from_parent(self, name="netlint")
        item.add_marker("netlint")
        yield item


class _NotClean(Exception):
    pass


class ConfigItem(pytest.Item):
    funcargs: ClassVar[dict[str, object]] = {}  # other plugins take every test to have fixtures

    def runtest(self) -> None:
        report = api.lint(
            str(self.path).removeprefix(os.path.join(os.getcwd(), "")), strict=self.config.getoption("netlint_strict")
        )
        if skipped := next((result.skipped for result in report.results), None):
            pytest.skip(f"not linted: {skipped}")
        if not report.ok:
            raise _NotClean(str(report))
        if unchecked := report.results[0].unchecked:
            pytest.skip(f"not checked: {unchecked}")
        self.add_report_section("call", "netlint", str(report))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        return str(excinfo.value) if isinstance(excinfo.value, _NotClean) else super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"netlint {self.path.name}"
