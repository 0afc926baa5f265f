"""`++key value` overrides that cannot have the effect the user hopes for.

RETURNN runs the config and only then overwrites its variables, so what was computed from them stays as it is.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from netlint.job.netdicts import walk
from netlint.job.recognise import peek
from netlint.model import codes
from netlint.model.callables import ConfigFunction
from netlint.model.declared import EpochValue
from netlint.model.findings import Finding, did_you_mean
from netlint.model.spans import locate
from netlint.model.values import key_span
from netlint.source.config import Config

LOOK_UP = re.compile(r"""config(?:\(\))?\.[\w.]+[(\[]\s*\\?["'](\w+)""")


def returnn_settings() -> frozenset[str]:
    """The keys that RETURNN itself reads."""
    return frozenset(Path(__file__).with_name("returnn_settings.txt").read_text(encoding="utf-8").split())


def check_overrides(configs: Sequence[Config], overrides: Sequence[tuple[str, str]], text: str) -> Iterator[Finding]:
    config, settings = configs[0], returnn_settings()
    asked = set().union(*(each.keys_read for each in configs))
    unread = [key for key in dict(overrides) if key not in settings and key not in asked]
    if not unread or config.values.doubt or config.open_ended:
        return
    siblings = (peek(path) for path in sorted(config.files_used) if path.endswith(".py") and path != config.path)
    try:
        tree = ast.parse(text.lstrip("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):
        return
    late = _names_read_later(tree, config, settings)
    looked_up = set(LOOK_UP.findall("\n".join([text, *filter(None, siblings)])))
    assigned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    for key in unread:
        # An `eval` layer's text, or a function that has not been called, may still ask `config` for it.
        if key in late or key in looked_up:
            continue
        if key in assigned:
            yield Finding(
                codes.OVERRIDE_NEVER_READ,
                "warning",
                f"++{key} does not reach the network: `{key}` is overwritten only after the config has run",
                locate(key_span(config.values, key)),
                help=f'read it with config.{_reader_for(config.values.get(key))}("{key}", DEFAULT)',
            )
        else:
            close = did_you_mean(key, settings | asked | assigned)
            message = f"++{key} has no effect: neither RETURNN nor the config reads `{key}`"
            yield Finding(
                codes.OVERRIDE_NEVER_READ, "warning", message, help=f"did you mean ++{close}?" if close else None
            )


def _reader_for(value: object) -> str:
    return next((kind.__name__ for kind in (bool, int, float) if isinstance(value, kind)), "value")


def _names_read_later(tree: ast.Module, config: Config, settings: frozenset[str]) -> set[str]:
    """The names used by the functions that RETURNN may call, and by those that they use."""
    bodies: dict[str, list[ast.AST]] = {}
    pending: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.Lambda, ast.ClassDef)):
            bodies.setdefault(getattr(node, "name", "<lambda>"), []).append(node)
            if isinstance(node, ast.ClassDef):
                pending.append(node.name)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and "config" in node.value:
            pending += re.findall(r"\w+", node.value)  # as in "self.network.get_config().typed_value('augment')(...)"
    for value in walk([value for key, value in config.values.items() if key in settings]):
        function = value.function if isinstance(value, EpochValue) else value
        if isinstance(function, ConfigFunction):
            pending.append(function.name.rpartition(".")[2])
    names: set[str] = set()
    while pending:
        for body in bodies.pop(pending.pop(), ()):
            used = {node.id for node in ast.walk(body) if isinstance(node, ast.Name)} - _own_names(body)
            names |= used
            pending += used
    return names


def _own_names(body: ast.AST) -> set[str]:
    """A function's parameters hide the globals of the same name."""
    if not isinstance(body, (ast.FunctionDef, ast.Lambda)):
        return set()
    return {argument.arg for argument in (*body.args.posonlyargs, *body.args.args, *body.args.kwonlyargs)}
