"""Findings about a preload as a whole: it selects no parameter, or is never used."""

from __future__ import annotations

from collections import Counter

from netlint.checkpoint.saved import Checkpoint
from netlint.loading.plan import LoadPlan
from netlint.loading.sources import Source
from netlint.model import codes
from netlint.model.edits import set_option, set_value
from netlint.model.findings import Finding
from netlint.model.network import Network
from netlint.model.values import value_span


def selects_nothing(source: Source, network: Network, checkpoint: Checkpoint | None) -> Finding:
    """No parameter is left after the prefix and the ignore lists."""
    key = "load_if_prefix" if source.layer else "prefix"
    by_prefix = bool(source.prefix) and not any(source.prefix in name for name in network.parameters)
    at = value_span(source.options, key) if by_prefix else None
    better = _fitting_prefix(source, network, checkpoint) if by_prefix and checkpoint else None
    if by_prefix:
        cause = f"no parameter's name contains '{source.prefix}'."
    elif source.ignored or source.ignored_prefixes:
        cause = "its ignore lists leave out every parameter."
    else:
        cause = "there are no parameters to load."
    return source.finding(
        codes.LOADS_NOTHING,
        # Where the file is absent, so may be the models or overrides that make RETURNN skip the entry.
        "error" if checkpoint else "warning",
        f"{source.what} selects no parameter",
        at,
        cause=cause,
        note='RETURNN stops with an AssertionError ("no saveable vars"), even with ignore_missing.',
        help=better and f'the saved variables fit "{key}": "{better}".',
        edits=set_value(at, better) if better else (),
    )


def shadowed(source: Source, earlier: Source) -> Finding:
    """Every parameter that it selects is filled already."""
    return source.finding(
        codes.PRELOAD_NEVER_APPLIES,
        "warning",
        f"{source.what} loads nothing: {earlier.what} has filled its parameters already",
        cause="entries apply in the order of their sorted names, and the first to load a parameter wins.",
    )


def never_applied(plan: LoadPlan, source: Source, network: Network) -> Finding | None:
    """An entry that this training skips, although it looks meant for it."""
    if plan.task != "train" or source.doubt or plan.applies(source) is not False:
        return None
    if source.for_training:
        main = plan.main_source
        if main is None or main.what != "load":
            return None  # the training has gone on from its first epoch, where the entry did apply
        return source.finding(
            codes.PRELOAD_NEVER_APPLIES,
            "warning",
            f"{source.what} never applies, because this training has no first epoch",
            cause=f"load makes RETURNN continue after epoch {plan.epoch}, and init_for_train holds only in epoch 1.",
            help="to start a new training from that model, name it in import_model_train_epoch1 instead of load.",
        )
    if source.for_training is None or not any(source.key_of(name) is not None for name in network.parameters):
        return None  # it is for layers that only search builds
    if any(other.for_training and other.prefix == source.prefix for other in plan.preloads):
        return None  # training has an entry of its own for them
    written = "init_for_train" in source.options
    return source.finding(
        codes.PRELOAD_NEVER_APPLIES,
        "note" if written else "warning",
        f"without init_for_train, {source.what} does not apply in training, so its parameters are not loaded",
        cause="such an entry is used by every task except train.",
        help='to load it at the start of the training, set "init_for_train": True.',
        edits=() if written else set_option(source.options, "init_for_train", True),
    )


def _fitting_prefix(source: Source, network: Network, checkpoint: Checkpoint) -> str | None:
    """A prefix under which every selected parameter is in the checkpoint."""
    names = [name.removeprefix(source.scope) for name in network.parameters if name.startswith(source.scope)]
    votes = Counter(name[:cut] for name in names for cut in range(1, len(name)) if name[cut:] in checkpoint.variables)
    for prefix, _ in votes.most_common(5):
        if all(name.replace(prefix, "") in checkpoint.variables for name in names if prefix in name):
            return prefix
    return None
