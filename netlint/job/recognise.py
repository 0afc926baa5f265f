"""Tells RETURNN configs from the other files of a repository.

The text decides first, so that unrelated files are never parsed and broken configs are still recognised.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from netlint.job.job import backend_of
from netlint.source.config import Config
from netlint.source.syntax.text import decode
from netlint.system.files import read_small_file

MAX_PEEK = 4_000_000

NETWORK_KEYS = frozenset({"network", "get_network"})
TELLING_KEYS = frozenset({"extern_data", "use_tensorflow", "behavior_version"})
"""Names that hardly any program but RETURNN gives a meaning."""
TYPICAL_KEYS = frozenset(
    {"num_inputs", "num_outputs", "max_seqs", "log_verbosity", "learning_rate_control", "learning_rate_file"}
    | {"preload_from_files", "load_epoch", "batching", "chunking", "pretrain", "task", "backend"}
)
"""Names that tell only beside a net dict."""
OTHER_BACKENDS = {"jax": "JAX", "tensorflow": "plain TensorFlow"}

_NO_MODEL = "it defines neither `network` nor `get_network` nor `get_model`"
_DEFINITION = re.compile(r"\n(?:def +(\w+) *\(|(\w+) *(?::[^=\n]{1,80})?=(?!=))")
_JSON_KEY = re.compile(r'"(\w+)"\s*:')
_LAYER = re.compile(r"""["']class["']""")
_BACKEND = re.compile(r"""\nbackend *= *["'](\w+)["']""")
_SHEBANG = re.compile(r"#![^\n]*(?:\b(?:rnn|returnn)\.py\b|\b(?:c?rnn|returnn)[ \t\r]*$)", re.MULTILINE)
_INCLUSION = re.compile(r"\n(?:from +[\w.]+ +import +\*|exec\(|config\.(?:load_file|update)\()")
_SECTION = re.compile(r"^[ \t]*(?:\[[\w.*-]+\][ \t\r]*$|\*\.[\w.*-]+[ \t]*=)", re.MULTILINE)
_ENGINE = re.compile(r"\b(?:returnn\.tf\.engine|TFEngine|returnn\.tf +import)\b")


class Impression(NamedTuple):
    """What the text alone shows."""

    names: frozenset[str] = frozenset()
    """Defined at the top level."""
    for_rnn: bool = False
    """Its first line names RETURNN."""
    has_layers: bool = False
    includes: bool = False
    """It takes settings from other files."""
    backend: str | None = None
    script: bool = False
    """It may make an Engine itself."""
    foreign: str | None = None
    """Why it certainly is no config, if so."""

    @property
    def is_for_torch(self) -> bool:
        return self.backend == "torch" or "get_model" in self.names


def peek(path: str) -> str | None:
    """The text, near enough to search it; None for anything that the reader should explain instead."""
    content = read_small_file(path, MAX_PEEK)
    return None if content is None else decode(content).text


def impression_of(path: str, text: str) -> Impression:
    start = text.lstrip("\ufeff \t\r\n\f")
    text = f"\n{text}"  # A search for a newline is many times quicker than one for `^`.
    is_json = start.startswith("{") and not path.endswith(".py")
    names = frozenset(_JSON_KEY.findall(text) if is_json else (a or b for a, b in _DEFINITION.findall(text)))
    for_rnn = bool(_SHEBANG.match(start))
    script = not for_rnn and "Engine" in text and "Config" in text and bool(_ENGINE.search(text))
    includes = bool(_INCLUSION.search(text))
    has_layers = bool(_LAYER.search(text))
    backends = set(_BACKEND.findall(text))
    backend = backends.pop() if len(backends) == 1 else None
    typical = names & TYPICAL_KEYS and (includes or has_layers or (backend == "torch" and "get_model" in text))
    likely = names & (NETWORK_KEYS | TELLING_KEYS) or typical
    foreign = None
    if not (for_rnn or script or likely):
        if _SECTION.search(text) and not path.endswith(".py"):
            foreign = "it has the sections of a RASR or INI file"
        elif path.endswith(".py") or not start.startswith("#!"):
            foreign = _NO_MODEL
    return Impression(names, for_rnn, has_layers, includes, backend, script, foreign)


def why_not_a_config(impression: Impression, config: Config) -> str | None:
    """Where Python fails, the names that it never got to count as set."""
    values, unsure = config.settings(), config.values.doubt or config.open_ended
    names = {name for name in values if isinstance(name, str)} | (
        impression.names if config.failure or values.doubt else set()
    )
    presumed = (
        {"backend": impression.backend, "get_model": "get_model" in names} if config.failure or values.doubt else {}
    )
    if reason := other_backend({**presumed, **values}):
        return reason
    if backend_of({**presumed, **values}) == "torch":
        is_whole = impression.for_rnn or names & {"get_model", "extern_data"} or unsure
        return None if is_whole else _NO_MODEL
    if impression.for_rnn and (names & (NETWORK_KEYS | TELLING_KEYS) or config.failure or unsure):
        return None
    if not names & NETWORK_KEYS:
        hidden = unsure or (config.failure and impression.includes)
        if names & TELLING_KEYS and (hidden or (impression.has_layers and not config.path.endswith(".py"))):
            return None
        return _NO_MODEL
    has_layers = impression.has_layers or _holds_layers(values.get("network"))
    if names & TELLING_KEYS or (names & TYPICAL_KEYS and has_layers):
        return None
    if has_layers:
        return "it holds a net dict but no inputs; lint the config that uses it"
    return "it has a `network`, but none of RETURNN's settings"


def other_backend(values: Mapping[Any, Any]) -> str | None:
    """Why RETURNN would build neither a net dict nor a PyTorch model from these settings, if so."""
    backend = values.get("backend")
    if isinstance(backend, str) and backend in OTHER_BACKENDS:
        return f"it is a config for RETURNN's {OTHER_BACKENDS[backend]} backend, which has no net dicts"
    if values.get("get_model") and backend != "torch":
        return 'it builds its model with `get_model`, but not with backend = "torch"'
    if values.get("use_theano") is True and not backend and not values.get("use_tensorflow"):
        return "it is a config for RETURNN's former Theano backend"
    return None


def _holds_layers(network: object) -> bool:
    return isinstance(network, dict) and any(isinstance(x, dict) and "class" in x for x in network.values())
