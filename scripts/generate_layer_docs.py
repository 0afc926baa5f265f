"""Write docs/layers.md: every layer class of RETURNN, and how far netlint follows it."""

from __future__ import annotations

import runpy
from pathlib import Path

from netlint.model import table
from netlint.model.release import NEWEST
from netlint.propagate.registry import load_registry

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "layers.md"
INTRODUCTION = """\
# Layer classes

<!-- Written by scripts/generate_layer_docs.py. -->

RETURNN {release} registers {count} layer class names. The status "modelled" means that netlint infers the output and
the parameters. A class with a limit is modelled but for the case named; a layer that meets it is reported as not
checked (NL003). Tests compare each class with real RETURNN, except where the last column says why they cannot.

| Class | Status | Rule | Not compared, because |
| --- | --- | --- | --- |
"""


def render() -> str:
    rules, names = load_registry().layers, sorted(table.layer_class_names())
    cannot_build, rows = runpy.run_path(str(ROOT / "tests" / "support" / "coverage.py"))["CANNOT_BUILD"], []
    for name in names:
        known = table.layer_class(name)
        assert known
        rule = rules.get(name) or rules.get(known.name)
        status = "no rule" if rule is None else f"limit: {rule.limit}" if rule.limit else "modelled"
        status += f" (another name for `{known.name}`)" if known.name != name else ""
        module = f"`plugins/{rule.function.__module__.rpartition('.')[2]}.py`" if rule else ""
        rows.append(f"| `{name}` | {status} | {module} | {cannot_build.get(name, '')} |\n")
    return INTRODUCTION.format(release=NEWEST, count=len(names)) + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
