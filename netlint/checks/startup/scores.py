"""The scores that training will report, and which of them the learning-rate control will follow."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

from netlint.checks.startup.saying import about
from netlint.job.datasets.providers import plain_dict
from netlint.job.job import Job
from netlint.loading.wording import listing
from netlint.model import codes
from netlint.model.findings import Finding, did_you_mean
from netlint.model.network import Loss, Network
from netlint.model.values import doubt_of

_MEASURE = "learning_rate_control_error_measure"
_WITH_ERROR = ("ce", "ctc", "edit_distance", "bleu")
_WITHOUT_ERROR = ("mse", "l1", "mean_l1", "expected_loss", "as_is", "deep_clustering", "search_score")
_WITHOUT_SCORE = ("edit_distance", "bleu")


def check_scores(job: Job, network: Network) -> Iterator[Finding]:
    control, written = job.settings.get("learning_rate_control"), job.settings.get(_MEASURE)
    asked = list(written) if isinstance(written, list) else [written] if written else []
    if job.task != "train" or not isinstance(control, str) or not control.startswith("newbob"):
        return
    if doubt_of(written) or not all(isinstance(name, str) for name in asked) or not _are_known(job, network):
        return
    wanted = [name for measure in asked for name in (measure, f"{measure}_output")]
    # Whether some losses report an error depends on their targets, so each possibility is tried.
    unsure = [loss for loss in network.losses if loss.name not in (*_WITH_ERROR, *_WITHOUT_ERROR)]
    subsets = (*(x for size in (0, 1) for x in combinations(unsure, size)), unsure)
    outcomes = [_reported(job, network, set(subset)) for subset in subsets]
    followed = {_followed(wanted, scores) for scores in outcomes}
    scores, key = outcomes[0], _MEASURE if asked else "learning_rate_control"
    reports = f"the job reports {listing(sorted(x for x in scores if x[:5] != 'train') or sorted(scores), 8)}."
    # Where a name is left out because there is only one loss, RETURNN falls back on the very score that was meant.
    spelt_out = {f"{name}_{loss.layer}" for name in followed for loss in network.losses}
    if asked and not set(wanted) & {*followed, *spelt_out}:
        close = did_you_mean(asked[0], scores, 0.5)
        yield about(
            job,
            key,
            codes.OTHER_SCORE_FOLLOWED,
            f"`{_MEASURE}` names {asked[0]!r}, which is no score of this job",
            "warning",
            cause=reports,
            note=f"the learning rate follows {' or '.join(sorted(followed))} instead, without a word.",
            help=f"did you mean {close!r}?" if close else None,
        )
    elif sum(loss.name not in _WITHOUT_SCORE for loss in network.losses) > 1 and len(followed) == 1:
        message = f"the learning rate follows {min(followed)}"
        yield about(job, key, codes.OTHER_SCORE_FOLLOWED, message, "note", cause=reports)


def _are_known(job: Job, network: Network) -> bool:
    settings = job.settings
    if settings.doubt or any(settings.get(key) for key in ("calculate_exp_loss", "search_train_network_layers")):
        return False
    own = [_option(loss, network, "loss_opts") for loss in network.losses]
    if any(doubt_of(x) or (isinstance(x, dict) and x.keys() & {"as_error", "calc_error"}) for x in own):
        return False
    has_data = settings.get("train") and plain_dict(settings.get("eval_datasets") or {}) is not None
    is_plain = not any(":" in loss.layer for loss in network.losses)
    return bool(has_data and network.is_complete and network.losses and is_plain)


def _option(loss: Loss, network: Network, name: str) -> object:
    options = network.layers[loss.layer].options
    return options.get(name) if isinstance(options, dict) else None


def _reported(job: Job, network: Network, with_error: set[Loss]) -> set[str]:
    """A score has its layer's name only if there are several of its kind."""
    scores, settings = set[str](), job.settings
    for dataset in ("train", *(x for x in ("dev", "eval") if settings.get(x)), *(settings.get("eval_datasets") or ())):
        losses = [x for x in network.losses if dataset != "train" or not _option(x, network, "only_on_eval")]
        for kind, layers in (
            ("score", [x.layer for x in losses if x.name not in _WITHOUT_SCORE]),
            ("error", [x.layer for x in losses if x.name in _WITH_ERROR or x in with_error]),
        ):
            scores.update(f"{dataset}_{kind}" + f"_{layer}" * (len(layers) > 1) for layer in layers)
    return scores or {"train_score"}


def _followed(wanted: list[str], scores: set[str]) -> str:
    """RETURNN's order of preference."""
    ordered = sorted(scores)
    choices = [*wanted, "dev_score", "dev_score_output", "dev_score_output/output"]
    for start in ("dev_score_output/output_", "dev_score_output/", "dev_"):
        choices += (name for name in ordered if name.startswith(start))
    return next(name for name in (*choices, "train_score", "train_score_output", *ordered) if name in scores)
