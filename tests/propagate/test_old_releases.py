"""What release 1.20210921.223001 builds and the newest does not. The old one needs TF 2.3, so it is not run here."""

import pytest
from support.oracle import config_text

import netlint

POOLED = {"class": "pool", "from": "data", "mode": "max", "pool_size": (2,)}
LARGEST = {"class": "reduce", "from": "data", "mode": "max", "axis": "F"}
NETWORKS = {
    "lengths are not compared": {"a": POOLED, "output": {"class": "combine", "kind": "add", "from": ["data", "a"]}},
    "time doubles as the feature axis": {
        "a": LARGEST,
        "output": {"class": "split_dims", "from": "a", "axis": "F", "dims": (-1, 2)},
    },
    "batch norm with no time": {"a": {**LARGEST, "axis": "T"}, "output": {"class": "batch_norm", "from": "a"}},
}


@pytest.mark.parametrize("name", NETWORKS)
def test_an_error_only_today(oracle, name):
    oracle.agree(NETWORKS[name], builds=False)
    source = config_text(NETWORKS[name])
    assert netlint.lint("old.config", source=source, returnn_version="1.20210921.223001", cache=False).errors == []
