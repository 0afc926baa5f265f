"""What real RETURNN made of a config: the probe's report, in netlint's vocabulary."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from netlint.model.shapes import Shape


class BuiltParameter(NamedTuple):
    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True)
class BuildError:
    """The exception that stopped RETURNN."""

    type: str
    message: str
    layer: str | None
    """The innermost layer under construction, by its name within its own net dict."""
    frames: list[tuple[str, int, str, str]]
    """The end of the traceback: file, line number, function and source line."""

    def __str__(self) -> str:
        where = f" in layer {self.layer!r}" if self.layer else ""
        first_line = self.message.partition("\n")[0]
        return f"{self.type}{where}: {first_line}" if first_line else f"{self.type}{where}"


@dataclass(frozen=True)
class Built:
    """One attempt to build one network."""

    returnn: str | None
    library: str
    """The backend's, with its version."""
    task: str
    device: Literal["cpu", "gpu"] | None
    """None if the config failed before that was settled."""
    error: BuildError | None = None
    layers: dict[str, Shape] = field(default_factory=dict)
    """By path, without the layers inside rec units."""
    params: dict[str, BuiltParameter] = field(default_factory=dict)
    unbuilt: tuple[str, ...] = ()
    """The top-level layers that nothing asked for."""

    @property
    def builds(self) -> bool:
        return self.error is None

    @classmethod
    def from_report(cls, report: dict[str, Any]) -> Built:
        return cls(
            returnn=report["returnn"],
            library=f"PyTorch {report['torch']}" if "torch" in report else f"TensorFlow {report['tensorflow']}",
            task=report["task"],
            device=report["device"],
            error=None if report["builds"] else BuildError(**report["error"]),
            layers={name: _shape(row) for name, row in report.get("layers", {}).items()},
            params={
                name: BuiltParameter(tuple(p["shape"]), p["dtype"]) for name, p in report.get("params", {}).items()
            },
            unbuilt=tuple(report.get("unbuilt", ())),
        )


def _shape(row: dict[str, Any]) -> Shape:
    return Shape(
        sizes=tuple(row["shape"]),
        names=("",) * len(row["shape"]),
        batch_axis=row.get("batch_axis"),
        time_axis=row.get("time_axis"),
        feature_axis=row.get("feature_axis"),
        sparse=row.get("sparse", False),
        sparse_dim=row.get("sparse_dim"),
        dtype=row.get("dtype"),
    )
