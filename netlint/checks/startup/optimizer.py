"""The optimizer and the learning rate, as RETURNN sets them up for training."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from netlint.checks.startup.saying import about, misspelt
from netlint.job.datasets.providers import plain_dict
from netlint.job.job import SET_UP_TASKS, Job
from netlint.job.settings import describe
from netlint.job.signatures import signature_of
from netlint.model import codes
from netlint.model.findings import Finding, Severity
from netlint.model.spans import locate
from netlint.model.values import NumpyArray, Unknown, key_span, value_span


def check_learning_rate(job: Job) -> Iterator[Finding]:
    if job.task not in SET_UP_TASKS:
        return
    settings, facts = job.settings, job.facts
    control = settings.get("learning_rate_control")
    if isinstance(control, str) and not facts.has("controls", control):
        message, span = f"there is no learning_rate_control {control!r}", value_span(settings, "learning_rate_control")
        yield misspelt(
            codes.BAD_OPTIMIZER,
            message,
            span,
            control,
            facts.suggestions("controls"),
            history=facts.history(control, "controls"),
        )
    rates = job.config.values.get("learning_rates")
    is_array = isinstance(rates, NumpyArray) and rates.shape is not None
    if is_array or (isinstance(rates, (tuple, float)) and rates):
        message = f"`learning_rates` must be a list or a dict, not {'a NumPy array' if is_array else describe(rates)}"
        yield about(job, "learning_rates", codes.WRONG_SETTING_TYPE, message, help="make a list of it")
    if job.task == "train" and (schedule := signature_of(settings.get("dynamic_learning_rate"))):
        refused = "epoch" if job.backend == "tensorflow" else "network"
        if not schedule.takes_any and facts.refuses(f"{job.backend}_schedule_without_kwargs"):
            message = "`dynamic_learning_rate` must take **kwargs"
            yield about(
                job,
                "dynamic_learning_rate",
                codes.BAD_OPTIMIZER,
                message,
                note=facts.history(f"{job.backend}_schedule_without_kwargs", "refusals"),
            )
        elif refused in schedule.names and facts.refuses(f"{job.backend}_schedule_with_{refused}"):
            message = f"with this backend, `dynamic_learning_rate` cannot have the parameter `{refused}`"
            yield about(
                job,
                "dynamic_learning_rate",
                codes.BAD_OPTIMIZER,
                message,
                note=facts.history(f"{job.backend}_schedule_with_{refused}", "refusals"),
            )


def check_optimizer(job: Job) -> Iterator[Finding]:
    written = job.config.values.get("optimizer")
    if job.task not in (SET_UP_TASKS if job.backend == "torch" else ("train",)):
        return
    if job.backend == "torch":
        yield from _torch_settings(job)
    options = plain_dict(written)
    if (options and "class" not in options) or (written and isinstance(written, (str, list, tuple))):
        name = written if isinstance(written, str) else "adam"
        message = '`optimizer` must be a dict with a "class"'
        yield about(job, "optimizer", codes.BAD_OPTIMIZER, message, help=f'write {{"class": "{name}"}}')
    elif options and (known := _class_name(job, options["class"])):
        yield from _class_and_options(job, known, options)


def _torch_settings(job: Job) -> Iterator[Finding]:
    if job.lacks("optimizer") and job.names_data and job.facts.refuses("torch_without_optimizer"):
        message = "the PyTorch backend has no default optimizer"
        yield about(
            job,
            "optimizer",
            codes.INCOMPLETE_JOB,
            message,
            help='add optimizer = {"class": "adamw"}',
            note=job.facts.history("torch_without_optimizer", "refusals"),
        )
    for key, value in job.settings.items():
        if value and not isinstance(value, Unknown) and job.facts.has("torch refuses", key):
            yield about(job, key, codes.REFUSED_SETTING, f"the PyTorch backend refuses `{key}`")


def _class_name(job: Job, value: Any) -> str | None:
    """None for a class of the user's own."""
    if isinstance(value, Unknown) and job.backend == "torch":
        value = value.path
    name = value.removeprefix("torch.optim.") if isinstance(value, str) else None
    return None if name is None or "." in name or name.lower() in job.config.registered_classes else name


def _class_and_options(job: Job, written: str, options: dict[Any, Any]) -> Iterator[Finding]:
    facts, backend, name = job.facts, job.backend, written.lower()
    short = name.removesuffix("optimizer")
    if not facts.has(f"{backend} optimizers", name):
        # TensorFlow 1 has more, and unread code may have registered any.
        may_exist = backend == "tensorflow" and (facts.has("contrib optimizers", short) or job.config.unread_imports)
        known = [x for x in facts.suggestions(f"{backend} optimizers") if not x.endswith("optimizer")]
        severity: Severity = "warning" if may_exist else "error"
        message = f"there is no optimizer {written!r}"
        yield misspelt(
            codes.BAD_OPTIMIZER,
            message,
            value_span(options, "class"),
            written,
            known,
            severity,
            history=facts.history(name, f"{backend} optimizers"),
        )
        return
    own = "own optimizers", f"{short}optimizer"
    if backend == "tensorflow" and facts.ever_had(*own) and not facts.has(*own):
        return  # in this release, the name stands for a class that depends on the version of TensorFlow
    takes, rates = set(facts.each(f"{backend} {short} takes")), {"learning_rate"}
    if backend == "torch":
        takes |= {*facts.each("torch optimizer extras"), *["epsilon"] * ("eps" in takes)}
        rates |= {"lr"} if facts.refuses("torch_optimizer_with_rate") else set()
    else:
        takes.add("learning_rate_multiplier")
    for option in options:
        span = key_span(options, option)
        if option in rates:
            message = f"`optimizer` cannot have the option {option!r}"
            yield Finding(codes.BAD_OPTIMIZER, "error", message, locate(span), help="set `learning_rate` in the config")
        elif option != "class" and option not in takes:
            message = f"`optimizer` has the option {option!r}, which {written} does not take"
            yield misspelt(codes.BAD_OPTIMIZER, message, span, option, takes - options.keys())
    if facts.has(f"{backend} {short} needs", "momentum") and "momentum" not in options and job.lacks("momentum"):
        yield about(job, "optimizer", codes.BAD_OPTIMIZER, f"the optimizer {written} needs the option 'momentum'")
