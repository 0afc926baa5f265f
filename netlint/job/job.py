"""One start of RETURNN: its task and backend, and the datasets that it makes and goes through."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy
from typing import Any

from netlint.job.datasets.dataset import Dataset
from netlint.job.datasets.files import DataFiles
from netlint.job.datasets.providers import plain_dict
from netlint.job.datasets.reading import DatasetReader
from netlint.job.facts import Facts
from netlint.model.release import Release
from netlint.model.values import TracedDict, Unknown, value_span
from netlint.source.config import Config

MAIN_DATASETS = ("dev", "eval", "train")
"""RETURNN makes these in this order, in every task that needs data at all."""
TASKS_WITHOUT_DATA = ("nop", "nop_init_net_train", "cleanup_old_models")
SET_UP_TASKS = ("train", "eval", "nop_init_net_train", "initialize_model")
"""These prepare for training: they make the learning-rate control, and may take the inputs from a dataset."""
FORWARD_TASKS = ("forward", "hpx")
RUNNING_TASKS = ("train", "eval", "search", "compute_priors", "analyze", *FORWARD_TASKS)
BACKENDS = {None: "tensorflow", "": "tensorflow", "tensorflow-net-dict": "tensorflow", "torch": "torch"}


def backend_of(settings: Mapping[Any, Any]) -> str:
    """One of "tensorflow", which stands for net dicts, "torch" and "other"."""
    named = settings.get("backend")
    return BACKENDS.get(named, "other") if named is None or isinstance(named, str) else "other"


class Job:
    def __init__(self, config: Config, settings: TracedDict, task: str, release: Release) -> None:
        self.config = config
        self.settings = settings
        self.task = task
        self.facts = Facts(release)
        self.backend = backend_of(settings)
        self.files = DataFiles(config)
        self._reader = DatasetReader(config, self.files)
        self._datasets: dict[tuple[str, int], tuple[Any, Dataset]] = {}

    def in_stage(self, settings: TracedDict) -> Job:
        """The job while a net dict's "#config" is in effect."""
        job = copy(self)
        job.settings = settings
        return job

    def lacks(self, key: str) -> bool:
        """Whether the setting is certainly unset or empty."""
        value = self.settings.get(key)
        return not (self.settings.doubt and key not in self.settings) and not isinstance(value, Unknown) and not value

    @property
    def names_data(self) -> bool:
        """A config that names no dataset is a network alone, and need not have all that a job needs."""
        return any(self.settings.get(key) for key in (*MAIN_DATASETS, "search_data", "forward_data", "eval_datasets"))

    @property
    def makes_data(self) -> bool:
        """Whether RETURNN makes the datasets as they are written."""
        wanted = self.settings.get("need_data", True)
        is_wanted = wanted and not isinstance(wanted, Unknown) and self.task not in TASKS_WITHOUT_DATA
        return bool(is_wanted) and not self.settings.get("use_dummy_datasets")

    @property
    def data_setting(self) -> str | None:
        """The setting that names the dataset of search or forward, where that is a choice."""
        if self.task in FORWARD_TASKS and (self.backend != "tensorflow" or self.settings.get("forward_callback")):
            return "forward_data"
        return "search_data" if self.task == "search" else None

    def dataset(self, role: str) -> Dataset | None:
        """`train`, `dev` or `eval`, if RETURNN makes it."""
        value = self.settings.get(role)
        if not value or not self.makes_data:
            return None
        if (role, id(value)) not in self._datasets:
            self._datasets[role, id(value)] = value, self._reader.main(role, self.settings)
        return self._datasets[role, id(value)][1]

    def extra_datasets(self) -> dict[str, Dataset]:
        """`eval_datasets`, by the names that their scores get."""
        named = plain_dict(self.settings.get("eval_datasets")) if self.task in SET_UP_TASKS else None
        if not named or not self.makes_data:
            return {}
        return {name: self._other(named, name, f'eval_datasets["{name}"]') for name in named}

    def datasets_made(self) -> list[Dataset]:
        made = [*map(self.dataset, MAIN_DATASETS), *self.extra_datasets().values(), *self.datasets_passed()]
        return list(dict.fromkeys(filter(None, made)))

    def datasets_passed(self) -> list[Dataset]:
        """Those that go through the network, in order."""
        if key := self.data_setting:
            chosen = self.settings.get(key) or "eval"
            if chosen not in MAIN_DATASETS:
                return [self._other(self.settings, key, key)] if self.makes_data else []
            roles: tuple[str, ...] = (chosen,)
        elif self.task in ("train", "eval"):
            scored = {role: self.dataset(role) for role in ("dev", "eval")} | self.extra_datasets()
            return list(filter(None, [self.dataset("train") if self.task == "train" else None, *scored.values()]))
        else:
            roles = ("eval",) if self.task in FORWARD_TASKS else ("train",) if self.task == "compute_priors" else ()
        return list(filter(None, map(self.dataset, roles)))

    def _other(self, holder: dict[Any, Any], key: Any, what: str) -> Dataset:
        value = holder[key]
        if (what, id(value)) not in self._datasets:
            self._datasets[what, id(value)] = value, self._reader.read(value, what, value_span(holder, key), {})
        return self._datasets[what, id(value)][1]
