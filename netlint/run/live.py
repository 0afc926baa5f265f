"""The public ways to lint from inside a running Python process."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from netlint.api import checked_options
from netlint.live.analysis import analyse_config, analyse_network, is_returnn_config
from netlint.model.findings import InputError
from netlint.model.result import ConfigResult
from netlint.report.report import Report
from netlint.rules import checked_selectors


class GuardError(Exception):
    """Raised by `guard`. Its text is netlint's report."""

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self.report = report

    def __str__(self) -> str:
        return f"netlint stopped this config before RETURNN built it.\n\n{self.report}"


def lint_config(
    config: Any,
    *,
    load: str | os.PathLike[str] | None = None,
    task: str | None = None,
    epoch: int | Literal["last"] | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    returnn_version: str | None = None,
    behavior_version: int | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool = False,
) -> Report:
    """Lint a `returnn.config.Config`, an i6_core `ReturnnConfig` or a dict of settings. It is left unchanged.

    Its functions are evaluated from their source, not called. The keywords are those of `lint`.
    """
    options = checked_options(load, task, epoch, device, returnn_version, behavior_version, (), ())
    return _report(analyse_config(config, options), ignore, strict)


def lint_network(
    network: Mapping[str, Any],
    extern_data: Any,
    settings: Mapping[str, Any] | None = None,
    *,
    load: str | os.PathLike[str] | None = None,
    task: str | None = None,
    device: Literal["cpu", "gpu"] | None = None,
    returnn_version: str | None = None,
    behavior_version: int | None = None,
    ignore: str | Iterable[str] = (),
    strict: bool = False,
) -> Report:
    """Lint a net dict with its `extern_data`. `settings` holds any others, such as "behavior_version"."""
    options = checked_options(load, task, None, device, returnn_version, behavior_version, (), ())
    return _report(analyse_network(network, extern_data, settings, options), ignore, strict)


def guard(config: Any = None, *, ignore: str | Iterable[str] = (), strict: bool = False) -> Report:
    """Raise `GuardError` if RETURNN would fail on the config, or load weights that do not fit it.

    Call it as the last line of a config, or in a script before the Engine is initialised. `config` is anything that
    `lint_config` takes; by default the calling config, else the caller's `config`, else RETURNN's global one.
    Where netlint cannot check, it warns and lets the job go on.
    """
    caller = sys._getframe(1)
    if config is None:
        config = _config_near(caller.f_globals, caller.f_locals)
    options = checked_options(None, None, None, None, None, None, (), ())
    report = _report(analyse_config(config, options, running=caller.f_globals), ignore, strict)
    if any(report.fails(finding) for finding in report.findings):
        raise GuardError(report)
    if report.problems or report.warnings:
        warnings.warn(f"netlint:\n{report}", stacklevel=2)
    return report


def _config_near(module: dict[str, Any], local: Mapping[str, Any]) -> Any:
    if module.get("__name__") == "__returnn_config__":
        return module
    for names in (local, module):
        if is_returnn_config(names.get("config")):
            return names["config"]
    if "network" in module or "get_network" in module:
        return module
    if (config := getattr(sys.modules.get("returnn.config"), "_global_config", None)) is not None:
        return config
    raise InputError("guard() finds no config here; pass one, as in netlint.guard(config)")


def _report(result: ConfigResult, ignore: str | Iterable[str], strict: bool) -> Report:
    words = ignore if isinstance(ignore, str) else " ".join(ignore)
    ignored = checked_selectors(tuple(words.replace(",", " ").split()), "ignore")
    result.findings = [finding for finding in result.findings if not finding.code.startswith(ignored)]
    if result.skipped:
        result.problems.append(f"{result.config}: not linted: {result.skipped}")
    return Report([result], strict=strict)
