"""Importing this lints a small config, so that workers are forked with every stage and table loaded."""

from netlint.model.options import Options
from netlint.run.linting import Run

_CONFIG = """#!rnn.py
use_tensorflow = True
extern_data = {"data": {"dim": 4}}
network = {"output": {"class": "rec", "from": "data", "unit": {"output": {"class": "copy", "from": "data:source"}}}}
"""

Run(Options(map_source=True), settings=False).lint_files(["warm_up.config"], _CONFIG)
