"""Where netlint's prediction differs from what RETURNN built."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from netlint.model.findings import Finding
from netlint.model.result import ConfigResult
from netlint.model.shapes import Shape, Size
from netlint.verify.built import Built

Kind = Literal["false error", "missed fault", "wrong shape", "unknown shape", "wrong parameter", "wrong state"]
Match = Literal["exact", "unknown", "wrong"]

# Errors about checkpoints, the step between two stages and the job say nothing on whether one network builds.
UNRELATED_TO_BUILDING = ("NL3", "NL5", "NL7")


@dataclass(frozen=True)
class Disagreement:
    """One difference, with each side as text."""

    kind: Kind
    subject: str | None
    """The layer or parameter; None for the verdict on the whole config."""
    returnn: str
    netlint: str

    def __str__(self) -> str:
        subject = f" {self.subject!r}" if self.subject else ""
        return f"{self.kind}{subject}\n  RETURNN: {self.returnn}\n  netlint: {self.netlint}"


def compare(built: Built, result: ConfigResult, run_time_codes: tuple[str, ...] = ()) -> list[Disagreement]:
    """`run_time_codes` are the codes, or their prefixes, of errors that may show only when the built graph runs."""
    errors = [f for f in result.findings if f.severity == "error" and not f.code.startswith(UNRELATED_TO_BUILDING)]
    if built.error:
        return [] if errors else [Disagreement("missed fault", None, str(built.error), _no_error(result))]
    if false_errors := [error for error in errors if not error.code.startswith(run_time_codes)]:
        # netlint gives up on the layers after an error, so their shapes would only repeat this.
        return [Disagreement("false error", error.layer, "builds", _summary(error)) for error in false_errors]
    return [*_compare_layers(built, result), *_compare_parameters(built, result)]


def _summary(finding: Finding) -> str:
    return f"{finding.severity}[{finding.code}] {finding.message}"


def _no_error(result: ConfigResult) -> str:
    if reason := result.skipped or result.unchecked:
        return f"not checked: {reason}"
    warnings = [_summary(finding) for finding in result.findings if finding.severity == "warning"]
    unchecked = [f"{name!r} not checked: {row.unchecked}" for name, row in result.layers.items() if row.unchecked]
    return "; ".join(["no error", *warnings[:2], *unchecked[:1]])


def _compare_layers(built: Built, result: ConfigResult) -> Iterator[Disagreement]:
    for name, real in built.layers.items():
        row = result.layers.get(name)
        if row is None or row.output is None:
            reason = (row.unchecked if row else _why_absent(name, result)) or "no shape"
            yield Disagreement("unknown shape", name, _describe(real), f"unknown: {reason}")
        elif (match := _match_output(real, row.output, has_marks=result.backend != "torch")) != "exact":
            kind: Kind = "wrong shape" if match == "wrong" else "unknown shape"
            yield Disagreement(kind, name, *_describe_both(real, row.output))
        elif row.state == "unreached":
            yield Disagreement("wrong state", name, "built", "never built")
    for name in built.unbuilt:
        # A layer of an extra net ("extra.search:output") is built outside the main network.
        if (row := result.layers.get(name)) and row.state == "built" and ":" not in name:
            yield Disagreement("wrong state", name, "never built", "built")


def _why_absent(name: str, result: ConfigResult) -> str:
    parent = result.layers.get(name.partition("/")[0])
    return (parent and parent.unchecked) or result.skipped or result.unchecked or "no such layer"


def _compare_parameters(built: Built, result: ConfigResult) -> Iterator[Disagreement]:
    has_gaps = result.skipped or result.unchecked or any(row.unchecked for row in result.layers.values())
    for name, real in built.params.items():
        real_text = f"{_sizes(real.shape)} {real.dtype}"
        predicted = result.params.get(name)
        if predicted is None:
            yield Disagreement("unknown shape" if has_gaps else "wrong parameter", name, real_text, "no such parameter")
            continue
        shape = predicted.shape and tuple("?" if size is None else size for size in predicted.shape)
        match = _match_sizes(real.shape, shape)
        if result.backend != "torch":  # which casts what it loads
            match = _worst(match, _match_dtype(real.dtype, predicted.dtype))
        if match != "exact":
            text = f"{'unknown' if shape is None else _sizes(shape)} {predicted.dtype or '?'}"
            yield Disagreement("wrong parameter" if match == "wrong" else "unknown shape", name, real_text, text)
    for name, predicted in result.params.items():
        if name not in built.params:
            yield Disagreement("wrong parameter", name, "no such parameter", _sizes(predicted.shape or ()))


def _match_output(real: Shape, predicted: Shape, has_marks: bool) -> Match:
    if not has_marks:
        return _match_sizes(real.sizes, predicted.sizes)
    if _marks(real) != _marks(predicted) or real.sparse != predicted.sparse:
        return "wrong"
    sizes = _match_sizes((*real.sizes, real.sparse_dim), (*predicted.sizes, predicted.sparse_dim))
    return _worst(sizes, _match_dtype(real.dtype, predicted.dtype))


def _match_sizes(real: Sequence[Size], predicted: Sequence[Size] | None) -> Match:
    if predicted is None:
        return "unknown"
    if len(real) != len(predicted) or any(size not in ("?", true) for true, size in zip(real, predicted, strict=True)):
        return "wrong"
    return "unknown" if "?" in predicted else "exact"


def _match_dtype(real: str | None, predicted: str | None) -> Match:
    return "unknown" if predicted is None else "exact" if predicted == real else "wrong"


def _worst(*matches: Match) -> Match:
    return "wrong" if "wrong" in matches else "unknown" if "unknown" in matches else "exact"


def _marks(shape: Shape) -> tuple[int | None, int | None, int | None]:
    return shape.batch_axis, shape.time_axis, shape.feature_axis


def _sizes(sizes: Sequence[Size]) -> str:
    return f"[{','.join(map(str, sizes))}]"


def _describe(shape: Shape) -> str:
    return f"{shape} {shape.dtype or '?'}"


def _describe_both(*shapes: Shape) -> list[str]:
    texts = [_describe(shape) for shape in shapes]
    if len(set(texts)) > 1:
        return texts
    # One axis can carry two marks, of which the short form shows one.
    return [f"{_describe(s)}, sizes {_sizes(s.sizes)}, batch/time/feature axes {_marks(s)}" for s in shapes]
