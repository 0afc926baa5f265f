"""Importing this lints a small config, so that workers are forked with every stage, table and rule loaded."""

import contextlib

from netlint.model import table
from netlint.model.findings import InputError
from netlint.model.options import Options
from netlint.propagate.registry import load_registry
from netlint.run.linting import Run

_CONFIG = """#!rnn.py
use_tensorflow = True
extern_data = {"data": {"dim": 4}}
network = {"output": {"class": "rec", "from": "data", "unit": {"output": {"class": "copy", "from": "data:source"}}}}
"""

Run(Options(map_source=True), settings=False).lint_files(["warm_up.config"], _CONFIG)
with contextlib.suppress(InputError):  # each job will say so
    for _name in table.layer_class_names():
        load_registry(()).layers.get(_name)
