#!/usr/bin/env python3
"""Write netlint/job/facts.json: RETURNN's settings, datasets, optimizers and learning-rate controls, and their dates.

    scripts/generate_job_facts.py CLONE [--archives DIR]

CLONE is a git clone of RETURNN, whose source is only parsed. Releases that are newer than it are downloaded into DIR
with pip. The optimizers are those of the installed TensorFlow and PyTorch, which are imported.
"""

from __future__ import annotations

import argparse
import importlib
import inspect
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from job_source import PATHS, Fact, read_tree, under
from returnn_history import History, grouped

from netlint.model.lifetime import BEGINNING, Lifetime
from netlint.model.published import published

TABLE = Path(__file__).resolve().parent.parent / "netlint" / "job" / "facts.json"

# Classes of tf.contrib.opt, which RETURNN also finds under TensorFlow 1.
CONTRIB_OPTIMIZERS = """
    adamax adamgs adamw addsign agn dropstalegradient elasticaverage ggt lars lazyadam lazyadamgs modelaverage
    momentumw movingaverage multitaskoptimizerwrapper powersign regadagrad shampoo variableclipping
"""
# Keras took these through **kwargs before version 2.11.
OLD_KERAS_OPTIONS = ("lr", "decay", "clipnorm", "clipvalue", "global_clipnorm", "use_locking")


def parameters_of(cls: type) -> dict[str, inspect.Parameter]:
    """Of `__init__`, and of the inherited ones for as long as it takes `**kwargs`."""
    found: dict[str, inspect.Parameter] = {}
    for base in (base for base in cls.__mro__[:-1] if "__init__" in vars(base)):
        own = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
        found = {parameter.name: parameter for parameter in own if parameter.kind != parameter.VAR_KEYWORD} | found
        if own[-1].kind != own[-1].VAR_KEYWORD:
            break
    return found


def tensorflow_optimizers() -> Iterator[Fact]:
    os.environ.setdefault("TF_USE_LEGACY_KERAS", "1")
    updater = importlib.import_module("returnn.tf.updater")
    updater.get_optimizer_class("adam")  # Fills the registry.
    for name, cls in updater._OptimizerClassesDict.items():
        parameters, owner = parameters_of(cls), f"tensorflow {name.removesuffix('optimizer')}"
        yield "tensorflow optimizers", name
        yield from under(f"{owner} takes", parameters)
        if issubclass(cls, updater.KerasOptimizer):
            yield "keras optimizers", name
            yield from under(f"{owner} takes", OLD_KERAS_OPTIONS)
        else:
            yield from under(f"{owner} needs", (key for key, x in parameters.items() if x.default is x.empty))
    yield from under("contrib optimizers", CONTRIB_OPTIMIZERS.split())


def torch_optimizers() -> Iterator[Fact]:
    optim = importlib.import_module("torch.optim")
    for name, cls in vars(optim).items():
        if isinstance(cls, type) and issubclass(cls, optim.Optimizer):
            yield "torch optimizers", name.lower()
            yield from under(f"torch {name.lower()} takes", parameters_of(cls).keys() - {"params"})


def render(lifetimes: dict[Fact, Lifetime]) -> str:
    """JSON with one heading on each line, so that a refresh gives a readable diff."""
    headings: dict[str, dict[str, Lifetime]] = {}
    for (heading, name), lifetime in sorted(lifetimes.items()):
        headings.setdefault(heading, {})[name] = lifetime
    rows = (f"{json.dumps(heading)}: {json.dumps(grouped(names, (BEGINNING,)))}" for heading, names in headings.items())
    return "{\n" + ",\n".join(rows) + "\n}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("clone", type=Path, metavar="CLONE", help="a git clone of RETURNN")
    parser.add_argument("--archives", type=Path, metavar="DIR", help="keep the downloaded releases here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lifetimes = History(args.clone, args.archives or Path(scratch), published()).lifetimes(PATHS, read_tree)
    lifetimes |= dict.fromkeys((*tensorflow_optimizers(), *torch_optimizers()), (BEGINNING,))
    TABLE.write_text(render(lifetimes))
    print(f"wrote {TABLE}")


if __name__ == "__main__":
    main()
