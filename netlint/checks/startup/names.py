"""Globals that nothing reads, and that look like one of RETURNN's settings."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from netlint.job.facts import Facts, is_setting
from netlint.job.job import Job
from netlint.job.netdicts import walk
from netlint.job.recognise import peek
from netlint.model import codes
from netlint.model.callables import ConfigFunction
from netlint.model.findings import Edit, Finding, did_you_mean
from netlint.model.spans import locate
from netlint.model.values import Unknown, key_span

_SHORTEST = 5
_LIKENESS = 0.85
_COMMENT = re.compile(r"""(?m)^[^"'#\n]*(#.*)""")


def check_names(job: Job, text: str) -> Iterator[Finding]:
    """RETURNN asks for each setting by name, so a misspelt one is ignored without a word."""
    config, settings = job.config, job.settings
    if settings.doubt:
        return
    for name, value in config.values.items():
        if not isinstance(name, str) or len(name) < _SHORTEST or name[0] == "_" or is_setting(name):
            continue
        if name in config.keys_read or (isinstance(value, Unknown) and value.path):
            continue
        meant = _setting_like(name, job.facts, job.backend)
        # A missing network is an error that names the slip itself.
        is_moot = (
            meant in settings
            or meant == "network"
            or (meant in ("num_inputs", "num_outputs") and "extern_data" in settings)
        )
        if meant and not is_moot and not _is_used(name, job, text):
            place = locate(key_span(settings, name))
            is_bare = place is not None and place.text[place.column - 1 : place.end_column - 1] == name
            yield Finding(
                codes.MISSPELT_SETTING,
                "warning",
                f"neither RETURNN nor the config reads `{name}`",
                place,
                note=f"RETURNN uses its default for `{meant}`, without a word.",
                help=f"did you mean `{meant}`?",
                edits=(Edit("replace", place, meant),) if place and is_bare else (),
            )


@lru_cache(maxsize=4096)
def _setting_like(name: str, facts: Facts, backend: str) -> str | None:
    word = name.lower()
    size, letters = len(word), set(word)
    near = [x for x, own in _settings(facts, backend) if abs(len(x) - size) <= 2 and len(own ^ letters) <= 2]
    return word if word in near else did_you_mean(word, near, _LIKENESS) if near else None


@cache
def _settings(facts: Facts, backend: str) -> list[tuple[str, set[str]]]:
    return [(name, set(name)) for name in facts.settings(backend)]


def _is_used(name: str, job: Job, text: str) -> bool:
    """Whether code or a string mentions it, besides defining it. A function that is never called counts too."""
    config = job.config
    modules = (peek(path) for path in sorted(config.files_used) if path.endswith(".py") and path != config.path)
    code = _COMMENT.sub(lambda line: line[0].removesuffix(line[1]), "\n".join([text, *filter(None, modules)]))
    word = re.escape(name)
    if re.search(rf"\b{word}\b", re.sub(rf"(?m)^[ \t]*(?:def {word}\b|{word}[ \t]*=(?!=))", "", code)):
        return True
    # A live config has no text in which to look.
    held = () if text else walk(list(config.values.values()))
    return any(isinstance(value, ConfigFunction) or (isinstance(value, str) and name in value) for value in held)
