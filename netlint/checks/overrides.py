"""`++key value` overrides that cannot have the effect the user hopes for.

RETURNN runs the config and only then overwrites its variables, so what was computed from them stays as it is.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence

from netlint.job.facts import Facts, is_setting
from netlint.job.job import backend_of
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


def check_overrides(
    configs: Sequence[Config], overrides: Sequence[tuple[str, str]], text: str, facts: Facts
) -> Iterator[Finding]:
    config = configs[0]
    if config.values.doubt or config.open_ended:
        return
    asked = set().union(*(each.keys_read for each in configs))
    for key in (key for key in dict(overrides) if key not in asked):
        if key in config.missed:
            message = f"++{key} has no effect: config.typed_value() does not see the command line"
            advice = f'read it with config.{_reader_for(config.settings()[key])}("{key}", DEFAULT)'
            yield Finding(codes.OVERRIDE_NEVER_READ, "warning", message, locate(config.missed[key]), help=advice)
        elif key not in config.values and _is_read_typed(key, config, facts):
            message = f"++{key} has no effect: RETURNN takes it from the command line only if the config sets it too"
            yield Finding(codes.OVERRIDE_NEVER_READ, "warning", message, help=f"give `{key}` a value in the config")
    unread = [key for key in dict(overrides) if not (is_setting(key) or key in asked or key in config.missed)]
    if not unread:
        return
    siblings = (peek(path) for path in sorted(config.files_used) if path.endswith(".py") and path != config.path)
    try:
        tree = ast.parse(text.lstrip("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):
        return
    late = _names_read_later(tree, config)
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
            close = did_you_mean(key, {*facts.settings(backend_of(config.values)), *asked, *assigned})
            message = f"++{key} has no effect: neither RETURNN nor the config reads `{key}`"
            yield Finding(
                codes.OVERRIDE_NEVER_READ, "warning", message, help=f"did you mean ++{close}?" if close else None
            )


def _is_read_typed(key: str, config: Config, facts: Facts) -> bool:
    if key == "batch_size" and config.settings().get("task", "train") == "train":
        return True
    return facts.getters(backend_of(config.values), key) - {"has", "is_typed"} == {"typed_value"}


def _reader_for(value: object) -> str:
    return next((kind.__name__ for kind in (bool, int, float) if isinstance(value, kind)), "value")


def _names_read_later(tree: ast.Module, config: Config) -> set[str]:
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
    for value in walk([value for key, value in config.values.items() if is_setting(key)]):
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
