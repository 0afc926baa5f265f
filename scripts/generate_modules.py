#!/usr/bin/env python3
"""Write netlint/model/modules.json: RETURNN's modules, and the names that came into each or left it, with their dates.

    scripts/generate_modules.py CLONE [--archives DIR]

CLONE is a git clone of RETURNN, whose source is only parsed. Releases that are newer than it are downloaded into DIR
with pip.
"""

from __future__ import annotations

import argparse
import ast
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from returnn_history import Files, History, grouped, statements
from returnn_source import module_names

from netlint.model.lifetime import Lifetime, format_lifetime
from netlint.model.published import published
from netlint.source.interpreter.origins import FLAT_MODULES

TABLE = Path(__file__).resolve().parent.parent / "netlint" / "model" / "modules.json"
EVERY_MODULE = r"returnn/(?!extern/|import_/).*\.py"
# What net-dict configs import from. A package's names are left out, since importing a submodule adds one.
READ = (
    r"returnn/(config|pretrain|util/basic|tf/(network|compat|updater|native_op|util/(basic|data)|layers/(base|basic|rec)))"
    r"\.py|(Config|Pretrain|Util|TF(Network|NetworkLayer|NetworkRecLayer|Compat|Updater|NativeOp|Util))\.py"
)
ANY_NAME = "*"


def module_of(path: str) -> str:
    name = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return f"returnn.{FLAT_MODULES[name]}" if name in FLAT_MODULES else name


@lru_cache(maxsize=100)
def names_in(content: bytes) -> frozenset[str]:
    """With `ANY_NAME` if the source does not show them all."""
    body = statements(content)
    names = {*module_names(body)} | {x.decode() for x in re.findall(rb"^\s+global (\w+)", content, re.MULTILINE)}
    return frozenset(names | {ANY_NAME} if "__getattr__" in names else names)


@lru_cache(maxsize=100)
def defined_in(content: bytes) -> frozenset[str]:
    return frozenset(x.name for x in statements(content) if isinstance(x, (ast.FunctionDef, ast.ClassDef)))


def read_names(files: Files) -> Iterator[tuple[str, str, str]]:
    for path, content in files.items():
        module = module_of(path)
        yield module, "read", ""
        yield from ((module, "names", name) for name in names_in(content))
        yield from ((module, "defines", name) for name in defined_in(content))


def build_table(history: History) -> dict[str, dict[str, object]]:
    modules = history.lifetimes(EVERY_MODULE, lambda files: map(module_of, files), content=False)
    found: dict[tuple[str, str], dict[str, Lifetime]] = defaultdict(dict)
    for (module, part, name), lifetime in history.lifetimes(READ, read_names).items():
        found[module, part][name] = lifetime
    table: dict[str, dict[str, object]] = {"modules": dict(grouped(modules))}
    for module in sorted({module for module, _ in found}):
        read, names = found[module, "read"][""], found[module, "names"]
        gone = {
            name for (_, part), each in found.items() if part == "names" for name in each if len(each[name]) % 2 == 0
        }
        table[module] = {
            "read": format_lifetime(read),
            "names": grouped({name: life for name, life in names.items() if life != read}),
            # Where a name that left another module has gone.
            "home": " ".join(sorted(x for x, life in found[module, "defines"].items() if len(life) % 2 and x in gone)),
        }
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path, metavar="CLONE", help="a git clone of RETURNN")
    parser.add_argument("--archives", type=Path, metavar="DIR", help="keep the downloaded releases here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = build_table(History(args.clone, args.archives or Path(scratch), published()))
    TABLE.write_text(json.dumps(table, indent=0) + "\n")
    print(f"wrote {TABLE}")


if __name__ == "__main__":
    main()
