"""From a file to what the rest of the analysis works on: an evaluated config, or the steps of a script."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Literal

from netlint.analysis.backends import torch_framework
from netlint.checkpoint.saved import Checkpoint
from netlint.job.job import backend_of
from netlint.job.recognise import (
    MAX_PEEK,
    NETWORK_KEYS,
    TELLING_KEYS,
    Impression,
    impression_of,
    other_backend,
    why_not_a_config,
)
from netlint.job.select import Evaluate, evaluator
from netlint.job.versions import release_of
from netlint.model.callables import ConfigError
from netlint.model.options import Options
from netlint.model.spans import Location
from netlint.source.config import Config
from netlint.source.interpreter.machine import Shared
from netlint.source.read import ParsedConfig, parse_config
from netlint.source.syntax.parsing import FixedSpan
from netlint.source.syntax.text import decode
from netlint.system.environment import package_folders
from netlint.system.files import read_small_file

if TYPE_CHECKING:
    from netlint.job.script import Start, Transfer

Runner = Literal["rnn", "script", "unknown"]
"""What starts the Engine: RETURNN's own entry point, the file itself, or whoever holds a live config."""


@dataclass
class Opened:
    """A file or a live object, ready to be planned."""

    path: str
    text: str = ""
    config: Config | None = None
    """As evaluated for the task that was asked for. None if it is skipped."""
    evaluate: Evaluate | None = None
    """None if the config cannot be had for another task."""
    script: list[Start | Transfer] = field(default_factory=list)
    """What the file does with Engines of its own."""
    runner: Runner = "rnn"
    is_python: bool = True
    skipped: str | None = None
    """Why it is no config."""
    files_used: set[str] = field(default_factory=set)
    saved: dict[str, Checkpoint] = field(default_factory=dict)
    """Checkpoints that other jobs will have written by the time that this one starts, by their paths."""

    @property
    def top(self) -> Location:
        return Location(self.path, text=self.text.partition("\n")[0])


Opener = Callable[[Options], Opened]


def open_file(path: str, options: Options, text: str | bytes | None = None) -> Opened:
    """`text` stands in for the file's content. Raises `InputError` if the file cannot be read."""
    return file_opener(path, options, text)(options)


def file_opener(path: str, options: Options, text: str | bytes | None = None) -> Opener:
    """Parses once, for a file that is opened under several releases."""
    seen = read_small_file(path, MAX_PEEK) if text is None else text
    impression = impression_of(path, decode(seen).text) if seen is not None else Impression(for_rnn=True)
    if impression.foreign:
        return lambda _: Opened(path, skipped=impression.foreign)
    parse = cache(lambda for_torch: parse_config(path, text, shared_for(options, for_torch=for_torch)))

    def open_with(now: Options) -> Opened:
        parsed = parse(impression.is_for_torch)
        opened = (_open_script(parsed, now) if impression.script else None) or _open_config(parsed, impression, now)
        if opened.config and backend_of(opened.config.settings()) == "torch" and not impression.is_for_torch:
            return _open_config(parse(True), impression, now)
        return opened

    return open_with


def shared_for(options: Options, *, for_torch: bool = False) -> Shared:
    """Only a model is made of installed packages, so the config of a net dict reads none."""
    packages = package_folders(options.python) if for_torch else ()
    return Shared(options.path, options.unsaved, packages, partial(torch_framework, options) if for_torch else None)


def _open_script(parsed: ParsedConfig, options: Options) -> Opened | None:
    """None if the file starts no Engine on a net dict that it spells out."""
    from netlint.job.script import ScriptFollower, Start, Transfer

    follower = ScriptFollower()
    config = parsed.evaluate(env=options.env, dialect_release=release_of(options), externals=follower, as_script=True)
    steps = [step for step in follower.steps if isinstance(step, Transfer) or not other_backend(step.settings)]
    if not any(isinstance(step, Start) and step.settings.keys() & NETWORK_KEYS for step in steps):
        return None
    return Opened(parsed.path, parsed.text, config, script=steps, runner="script")


def _open_config(parsed: ParsedConfig, impression: Impression, options: Options) -> Opened:
    evaluate = evaluator(parsed, options)
    config = evaluate(options.task)
    opened = Opened(parsed.path, parsed.text, config, evaluate, is_python=parsed.format == "python")
    if parsed.format == "lines" and impression.names & NETWORK_KEYS and not config.failure:
        message = 'RETURNN reads this as Python only if its first line is like "#!rnn.py" or its name ends in .py'
        config.failure = ConfigError("SyntaxError", message, FixedSpan(opened.top))
    skipped = why_not_a_config(impression, config)
    given = options.task or options.overrides
    if given and not (skipped or impression.for_rnn or impression.names & TELLING_KEYS):
        # Settings from the command line do not make a config of a file that has none.
        alone = evaluator(parsed, replace(options, overrides=()))(None)
        opened.files_used |= alone.files_used
        skipped = why_not_a_config(impression, alone)
    return Opened(parsed.path, skipped=skipped, files_used=opened.files_used | config.files_used) if skipped else opened
