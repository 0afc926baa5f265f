"""Reads `preload_from_files` and `load_on_init`: checkpoints that fill a part of the network."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from netlint.model import codes
from netlint.model.dialect import Dialect
from netlint.model.edits import set_value
from netlint.model.findings import Finding, Severity, did_you_mean
from netlint.model.spans import Span, locate
from netlint.model.values import TracedDict, Unknown, doubt_of, key_span, value_span

_SHARED_KEYS = (
    "filename",
    "ignore_missing",
    "ignore_params",
    "ignore_params_prefixes",
    "var_name_mapping",
    "custom_missing_load_func",
)
_ENTRY_KEYS = (*_SHARED_KEYS, "prefix", "init_for_train")
_LOAD_ON_INIT_KEYS = (*_SHARED_KEYS, "load_if_prefix", "params_prefix", "saveable_params", "network")


@dataclass(frozen=True)
class Source:
    """A checkpoint that RETURNN loads, and how."""

    what: str
    """How the user asked for it: "--load", "model" or 'preload_from_files["base"]'."""
    path: str | None
    """None if unknown."""
    span: Span | None = None
    options: Any = None
    """The entry's dict, if it has one."""
    layer: str | None = None
    """The layer, for `load_on_init`."""
    scope: str = ""
    """Only parameters whose names start with this are loaded, by the rest of their name."""
    prefix: str = ""
    """Only parameters whose names hold this anywhere are loaded. Every occurrence is left out of the name."""
    ignore_missing: bool | None = False
    ignored: Collection[str] = ()
    ignored_prefixes: Collection[str] = ()
    mapping: Mapping[str, str] = field(default_factory=dict)
    has_fallback: bool = False
    """A `custom_missing_load_func` may supply whatever is missing."""
    for_training: bool | None = False
    doubt: str | None = None
    """Why it is not known which of the parameters within `scope` and `prefix` it loads."""

    def key_of(self, name: str) -> str | None:
        """The name that a parameter is looked up by; None if this source leaves it alone."""
        rest = name.removeprefix(self.scope)
        if not name.startswith(self.scope) or self.prefix not in rest:
            return None
        key = rest.replace(self.prefix, "")
        return None if key in self.ignored or key.startswith(tuple(self.ignored_prefixes)) else key

    def as_read_by(self, dialect: Dialect) -> Source:
        """Without the keys that the release does not know yet, and so ignores."""
        return replace(
            self,
            ignored_prefixes=self.ignored_prefixes
            if self.ignored_prefixes and dialect.has("preloads_ignore_prefixes")
            else (),
            mapping=self.mapping if self.mapping and dialect.has("preloads_map_names") else {},
            has_fallback=self.has_fallback and dialect.has("preloads_fall_back"),
        )

    def finding(self, code: str, severity: Severity, message: str, at: Span | None = None, **more: Any) -> Finding:
        """One about this source as a whole, or about the part of it written `at`."""
        return Finding(code, severity, message, locate(at or self.span), self.layer, **more)

    def misuse(self, message: str, at: Span | None = None, severity: Severity = "error", **more: Any) -> Finding:
        return self.finding(codes.BAD_LOADING_SETTING, severity, message, at, **more)

    def not_compared(self, reason: str) -> Finding:
        """The note for a checkpoint that netlint could not look at."""
        message = f"the checkpoint of {self.what} was not compared with the network"
        return self.finding(codes.CHECKPOINT_NOT_COMPARED, "note", message, cause=f"{reason}.")


def read_preloads(settings: TracedDict, findings: list[Finding], *, for_torch: bool = False) -> list[Source]:
    """The entries of `preload_from_files`, in the order RETURNN applies them. Faults go to `findings`."""
    setting = "preload_from_files"
    entries, span = settings.get(setting), key_span(settings, setting) or value_span(settings, setting)
    if doubt := doubt_of(entries):
        return [Source(setting, None, span, for_training=None, doubt=doubt.cause)]
    if not entries:
        return []
    if not isinstance(entries, dict):
        findings.append(Source(setting, None, span).misuse(f"{setting} must be a dict of entries by name"))
        return []
    sources = []
    for name in sorted(entries, key=lambda name: (name, "") if isinstance(name, int) else (0, str(name))):
        what = f'{setting}["{name}"]' if isinstance(name, str) else f"{setting}[{name!r}]"
        entry, source = entries[name], Source(what, None, key_span(entries, name) or span)
        if doubt := doubt_of(entry) or doubt_of(name):
            sources.append(replace(source, for_training=None, doubt=doubt.cause))
        elif not isinstance(entry, dict):
            findings.append(
                source.misuse(f'{what} must be a dict, such as {{"filename": ...}}', value_span(entries, name))
            )
        else:
            findings += _unknown_keys(
                source, entry, (*_ENTRY_KEYS, *("checkpoint_key", "pattern") * for_torch), "warning"
            )
            source = _read_options(source, entry, "prefix", findings)
            sources.append(replace(source, for_training=_truth(entry.get("init_for_train"))))
    return sources


def read_load_on_init(layer: str, scope: str, options: Any, findings: list[Finding]) -> Source | None:
    """What a layer's `load_on_init` option loads, if it has one."""
    value = options.get("load_on_init") if isinstance(options, dict) else None
    if not value:
        return None
    source = Source(f"load_on_init of '{layer}'", None, value_span(options, "load_on_init"), layer=layer, scope=scope)
    if isinstance(value, str):
        return replace(source, path=value)
    if not isinstance(value, dict) or doubt_of(value) or value.keys() & {"params_prefix", "saveable_params"}:
        return replace(source, doubt="it is computed when the layer is built")
    findings += _unknown_keys(source, value, _LOAD_ON_INIT_KEYS, "error")
    return _read_options(source, value, "load_if_prefix", findings)


def _read_options(source: Source, options: dict[Any, Any], prefix_key: str, findings: list[Finding]) -> Source:
    path, prefix = options.get("filename"), options.get(prefix_key) or ""
    source = replace(source, options=options, path=path if isinstance(path, str) else None)
    if not isinstance(prefix, str):
        return replace(source, doubt=f"its {prefix_key} is not known")
    source = replace(source, prefix=prefix)
    for key in ("ignore_params", "ignore_params_prefixes", "var_name_mapping"):
        if not _all_text(options.get(key) or ()):
            return replace(source, doubt=f"its {key} is not known")
    if isinstance(prefixes := options.get("ignore_params_prefixes"), str) and len(prefixes) > 1:
        message = f"ignore_params_prefixes of {source.what} is a string, so each of its letters counts as a prefix"
        at = value_span(options, "ignore_params_prefixes")
        findings.append(
            source.misuse(message, at, "warning", help=f"write [{prefixes!r}].", edits=set_value(at, [prefixes]))
        )
    mapping = options.get("var_name_mapping")
    return replace(
        source,
        ignore_missing=_truth(options.get("ignore_missing")),
        ignored=options.get("ignore_params") or (),
        ignored_prefixes=prefixes or (),
        mapping=mapping if isinstance(mapping, dict) else {},
        has_fallback=options.get("custom_missing_load_func") is not None,
    )


def _unknown_keys(
    source: Source, options: dict[Any, Any], known: tuple[str, ...], severity: Severity
) -> Iterator[Finding]:
    for key in options:
        if isinstance(key, str) and key not in known:
            meant = did_you_mean(key, [x for x in known if x not in options])
            yield source.misuse(
                f"{source.what} has the unknown key '{key}'",
                key_span(options, key),
                # Some setups keep keys of their own in an entry, which is harmless.
                severity if meant or severity == "error" else "note",
                note="RETURNN stops with a TypeError." if severity == "error" else "RETURNN ignores it without a word.",
                help=meant and f"did you mean '{meant}'?",
                edits=set_value(key_span(options, key), meant) if meant else (),
            )


def _all_text(value: Any) -> bool:
    if doubt_of(value) or not isinstance(value, (str, list, tuple, set, frozenset, dict)):
        return False
    return all(isinstance(x, str) for x in (*value, *(value.values() if isinstance(value, dict) else ())))


def _truth(value: Any) -> bool | None:
    return None if isinstance(value, Unknown) else bool(value)
