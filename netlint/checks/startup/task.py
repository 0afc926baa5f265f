"""What each task needs besides a network: data, a model, a loss, and the layers that its settings name."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from netlint.checks.startup.saying import about, misspelt
from netlint.job.job import FORWARD_TASKS, MAIN_DATASETS, RUNNING_TASKS, Job
from netlint.job.settings import describe, is_int
from netlint.model import codes
from netlint.model.findings import Finding
from netlint.model.network import Network
from netlint.model.spans import Span, locate
from netlint.model.values import Unknown, value_span


def _lacking(job: Job, message: str, help: str, note: str | None = None) -> Finding:
    return about(job, "task", codes.INCOMPLETE_JOB, message, help=help, note=note)


def check_task(job: Job, has_checkpoint: bool) -> Iterator[Finding]:
    """`has_checkpoint` says that the user named one. A network alone need not have all that a job needs."""
    task, facts = job.task, job.facts
    if job.backend == "torch" and task in ("search", "compute_priors", "analyze"):
        help = 'use task = "forward", with a forward_step and a forward_callback'
        yield about(job, "task", codes.REFUSED_SETTING, f"the PyTorch backend has no task {task!r}", help=help)
        return
    if not job.names_data or task not in RUNNING_TASKS:
        return
    yield from _data(job)
    yield from _training_limits(job) if task == "train" else _model(job, has_checkpoint)
    limit = job.settings.get("max_seq_length")
    if task == "search" and limit and not isinstance(limit, Unknown) and facts.refuses("search_with_length_limit"):
        message = "search refuses a `max_seq_length`, since it must not drop sequences"
        yield about(
            job,
            "max_seq_length",
            codes.REFUSED_SETTING,
            message,
            help="set it to 0 for this task",
            note=facts.history("search_with_length_limit", "refusals"),
        )
    if task in FORWARD_TASKS and not job.data_setting:
        if job.lacks("forward_batch_size") and facts.refuses("forward_without_batch_size"):
            yield _lacking(
                job,
                "task forward needs `forward_batch_size`",
                "set it; `batch_size` does not count here",
                note=facts.history("forward_without_batch_size", "refusals"),
            )
    elif task in FORWARD_TASKS and job.lacks("forward_callback") and facts.refuses("torch_without_callback"):
        yield _lacking(
            job,
            "task forward needs a `forward_callback`",
            "set it to a ForwardCallbackIface or its class",
            note=facts.history("torch_without_callback", "refusals"),
        )


def _data(job: Job) -> Iterator[Finding]:
    key = job.data_setting
    needed = {"train": "train", "compute_priors": "train", "forward": "eval", "hpx": "eval"}.get(job.task)
    role = job.settings.get(key) or "eval" if key else needed
    if role in MAIN_DATASETS and job.lacks(role) and job.makes_data and not job.settings.doubt:
        others = [name for name in MAIN_DATASETS if job.settings.get(name)]
        help = f'set `{role}`, or set {key} = "{others[0]}"' if key and others else f"set `{key or role}`"
        yield _lacking(job, f"task {job.task} needs the dataset `{role}`, which is not set", help)


def _model(job: Job, has_checkpoint: bool) -> Iterator[Finding]:
    if has_checkpoint or not job.lacks("load"):
        return
    if (
        job.task == "eval"
        and job.lacks("epoch")
        and job.lacks("load_epoch")
        and job.facts.refuses("eval_without_epoch")
    ):
        history = job.facts.history("eval_without_epoch", "refusals")
        yield _lacking(
            job, "task eval needs to know the epoch to score", "set `load`, `epoch` or `load_epoch`", history
        )
    elif job.lacks("model") and job.lacks("allow_random_model_init"):
        lacking = _lacking(
            job, f"task {job.task} has no model to load", "set `load`, or `model` to take its newest epoch"
        )
        if job.backend == "tensorflow":
            yield lacking
        elif job.lacks("preload_from_files"):
            yield replace(lacking, severity="warning", note="RETURNN runs it with random parameters.")


def _training_limits(job: Job) -> Iterator[Finding]:
    values, facts = job.config.values, job.facts
    size, count, start = values.get("batch_size"), job.settings.get("max_seqs", -1), job.settings.get("start_batch")
    is_batched_otherwise = not all(map(job.lacks, ("packed_batch_size", "batch_size_train", "torch_batching")))
    if job.backend == "torch":
        is_unset = "batch_size" not in job.settings and not job.settings.doubt
        if is_unset and not is_batched_otherwise and facts.refuses("torch_without_batch_size"):
            yield _lacking(
                job,
                "the PyTorch backend has no default `batch_size`",
                "set it",
                note=facts.history("torch_without_batch_size", "refusals"),
            )
    elif "batch_size" in values and size in (None, 0) and not is_batched_otherwise and facts.refuses("no_batch_size"):
        message = f"`batch_size` must be a positive number or a dict, not {describe(size)}"
        yield about(job, "batch_size", codes.REFUSED_SETTING, message, note=facts.history("no_batch_size", "refusals"))
    if job.backend == "tensorflow" and (count is None or (is_int(count) and count < 1 and count != -1)):
        yield about(job, "max_seqs", codes.REFUSED_SETTING, f"`max_seqs` cannot be {count}", help="-1 means no limit")
    if isinstance(start, (str, int)) and start != "auto" and facts.refuses("own_start_batch"):
        yield about(
            job,
            "start_batch",
            codes.REFUSED_SETTING,
            '`start_batch` can only be "auto"',
            note=facts.history("own_start_batch", "refusals"),
        )


def check_network_for_task(job: Job, network: Network) -> Iterator[Finding]:
    if job.backend != "tensorflow" or not network.is_complete:
        return
    if job.task == "train" and job.names_data and not job.settings.doubt:
        if not network.losses and not _may_have_penalty(network):
            yield _lacking(job, "the network has no loss, so there is nothing to train", 'give a layer a "loss"')
        elif not network.parameters and all(layer.parameters_known for layer in network.layers.values()):
            yield _lacking(job, "the network has no parameters, so there is nothing to train", "add a layer with some")
    is_hdf = job.task in FORWARD_TASKS and not job.data_setting
    keys = {"search_output_layer": job.task == "search", "forward_output_layer": is_hdf}
    for key in (key for key, applies in keys.items() if applies):
        for name, span in _names(job, key):
            yield from _output_layer(key, name, span, network)
    for name, span in _names(job, "search_train_network_layers") if job.task == "train" else ():
        if name.partition("/")[0] not in network.layers and ":" not in name:
            yield _no_layer("search_train_network_layers", name, span, network)


def _may_have_penalty(network: Network) -> bool:
    """A constraint alone makes an objective."""
    keys = ("L2", "darc1", "spatial_smoothing")
    return any(not isinstance(x.options, dict) or any(map(x.options.get, keys)) for x in network.layers.values())


def _names(job: Job, key: str) -> Iterator[tuple[str, Span | None]]:
    written, span = job.settings.get(key), value_span(job.settings, key)
    items: Any = enumerate(written) if isinstance(written, (list, tuple)) else [(None, written)]
    return ((name, value_span(written, index) or span) for index, name in items if isinstance(name, str) and name)


def _no_layer(key: str, name: str, span: Span | None, network: Network) -> Finding:
    known = [path for path, layer in network.layers.items() if not layer.shape.parent]
    return misspelt(codes.UNKNOWN_LAYER_IN_SETTING, f"`{key}` names {name!r}, which is no layer", span, name, known)


def _output_layer(key: str, name: str, span: Span | None, network: Network) -> Iterator[Finding]:
    layer = network.layers.get(name) or network.layers.get(name.partition("/")[0])
    if layer is None and ":" not in name and name != "data":
        yield _no_layer(key, name, span, network)
    elif layer and layer.shape.state == "unreached":
        message = f"`{key}` names {name!r}, which RETURNN does not build in this task"
        help = 'give it "is_output_layer": True'
        yield Finding(codes.UNKNOWN_LAYER_IN_SETTING, "error", message, locate(span), help=help)
