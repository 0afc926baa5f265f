"""An i6_core `ReturnnConfig`, as the files that it would write, and the RETURNN jobs of a Sisyphus graph."""

from __future__ import annotations

import copy
import inspect
import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from netlint.analysis.opening import Opened, open_file
from netlint.analysis.pipeline import select_network
from netlint.checkpoint.index import checkpoint_prefix
from netlint.checkpoint.saved import Checkpoint
from netlint.job.select import UNFINISHED
from netlint.live.values import class_names
from netlint.loading.check import predict_checkpoint
from netlint.model.findings import InputError
from netlint.model.options import Options

_CODE = ("python_prolog", "python_epilog")
_PARTS = ("config", "post_config", "staged_network_dict")
_LATE_JOBS = {"ReturnnForwardJob", "ReturnnForwardJobV2"}
"""These complete their config only as they write it."""


class Recipe:
    """`path` is where the file will stand. Nothing is written there."""

    def __init__(self, config: Any, path: str) -> None:
        self.config, self.path = config, path

    def open(self, options: Options) -> Opened:
        opened = self._as_written(options)
        opened.saved = dict(self._future_checkpoints(options))
        return opened

    def _as_written(self, options: Options) -> Opened:
        folder, name = os.path.split(os.path.abspath(self.path))
        files = _written(self.config, name, self.path)
        modules = tuple((os.path.join(folder, file), text) for file, text in files.items())
        return open_file(self.path, replace(options, unsaved=(*options.unsaved, *modules)), files[name])

    def _future_checkpoints(self, options: Options) -> Iterator[tuple[str, Checkpoint]]:
        for value in _values_in([getattr(self.config, part) for part in _PARTS]):
            if not class_names(value) & {"Checkpoint", "PtCheckpoint"} or value.exists():
                continue
            file = _file_of(value)
            if training := _training_behind(file.creator):
                yield from _predicted(training, file, options)


def recipe_of(job: Any) -> Recipe | None:
    """None unless the job starts RETURNN on a config of its own."""
    config: Any = getattr(job, "returnn_config", None)
    file = getattr(job, "out_returnn_config_file", None)
    if "ReturnnConfig" not in class_names(config) or file is None or "WriteReturnnConfigJob" in class_names(job):
        return None
    if class_names(job) & _LATE_JOBS:
        names = inspect.signature(job.create_returnn_config).parameters
        config = job.create_returnn_config(**{name: getattr(job, name) for name in names if hasattr(job, name)})
    if (classes := getattr(job, "num_classes", None)) is not None and "ReturnnRasrTrainingJob" in class_names(job):
        config = copy.deepcopy(config)
        config.config.setdefault("num_outputs", {})["classes"] = [classes, 1]
    return Recipe(config, file.get_path())


def unfinished_jobs(jobs: Any) -> list[Any]:
    """`jobs` is some jobs, a graph, or None for the graph that Sisyphus is building."""
    if jobs is None:
        if "sisyphus" not in sys.modules:
            raise InputError("lint_jobs() finds no Sisyphus graph here; pass it some jobs")
        jobs = sys.modules["sisyphus"].tk.sis_graph
    listed = jobs.jobs() if "SISGraph" in class_names(jobs) else [jobs] if "Job" in class_names(jobs) else list(jobs)
    if strangers := [job for job in listed if "Job" not in class_names(job)]:
        raise InputError(f"lint_jobs() takes Sisyphus jobs or a graph, not a {type(strangers[0]).__name__}")
    return sorted((job for job in listed if not job._sis_finished()), key=lambda job: job._sis_id())


def _written(config: Any, name: str, path: str) -> dict[str, str]:
    """Writing changes a config, so a copy does it. Values that no job has computed yet become unknowns."""
    wrapper = vars(sys.modules[_i6_core_class(config).__module__])["CodeWrapper"]
    module, _, function = UNFINISHED.partition(".")
    stand_ins = {
        **dict.fromkeys(map(id, _unset(config, _PARTS)), wrapper(f"__import__({module!r}).{function}()")),
        **dict.fromkeys(map(id, _unset(config, _CODE)), "from code_that_a_job_has_yet_to_compute import *"),
    }
    with tempfile.TemporaryDirectory(prefix="netlint") as folder:
        try:
            twin = copy.deepcopy(config, stand_ins)
            twin.black_formatting = False
            twin.write(os.path.join(folder, name))
        except Exception as error:
            raise InputError(f"{path}: i6_core cannot write this config: {type(error).__name__}: {error}") from error
        files = (file for file in Path(folder).rglob("*") if file.is_file())
        return {str(file.relative_to(folder)): file.read_text(encoding="utf-8") for file in files}


def _i6_core_class(config: Any) -> type:
    return [cls for cls in type(config).__mro__ if cls.__name__ == "ReturnnConfig"][-1]


def _unset(config: Any, parts: tuple[str, ...]) -> Iterator[Any]:
    for value in _values_in([getattr(config, part, None) for part in parts]):
        delayed = value.code if "CodeWrapper" in class_names(value) else value
        if _awaits_a_job(delayed):
            yield value


def _awaits_a_job(value: Any) -> bool:
    """A path is known before its file exists; a variable is not."""
    names = class_names(value)
    if "AbstractPath" in names:
        return "Variable" in names and not value.is_set()
    return "DelayedBase" in names and any(map(_awaits_a_job, _values_in(list(vars(value).values()))))


def _values_in(container: Any, depth: int = 0) -> Iterator[Any]:
    if not isinstance(container, (dict, list, tuple)):
        yield container
    elif depth < 100:
        for item in container.values() if isinstance(container, dict) else container:
            yield from _values_in(item, depth + 1)


def _file_of(checkpoint: Any) -> Any:
    return checkpoint.index_path if "Checkpoint" in class_names(checkpoint) else checkpoint.path


def _training_behind(job: Any) -> Any:
    """The job itself, or the training from whose models it picks or averages."""
    if "ReturnnTrainingJob" not in class_names(job):
        job = getattr(getattr(job, "model_dir", None), "creator", None)
    return job if "ReturnnTrainingJob" in class_names(job) else None


def _predicted(training: Any, file: Any, options: Options) -> Iterator[tuple[str, Checkpoint]]:
    """A checkpoint that is picked by its score is taken to be of the last epoch."""
    recipe, saved = recipe_of(training), getattr(training, "out_checkpoints", {})
    paths = {epoch: _file_of(each) for epoch, each in saved.items()}
    epoch = next((epoch for epoch, path in paths.items() if path.get_path() == file.get_path()), max(paths, default=0))
    if recipe is None or not epoch:
        return
    own = replace(options, load=None, task=None, epoch=epoch, overrides=())
    try:
        scenario, network = select_network(recipe.path, own, recipe._as_written)
    except InputError:
        return  # linting that training says why
    prefix = checkpoint_prefix(paths[epoch].get_path())
    yield checkpoint_prefix(file.get_path()), predict_checkpoint(network, prefix, scenario)
