"""Whether a config's final network is worth showing first, before its earlier stages are checked."""

from __future__ import annotations

from netlint.model.result import ConfigResult

_NETWORKS_OF_A_PREVIEW = 2
"""The final one, in training and in search."""


class Previews:
    """They are made only while they say what the whole job does, so that no finding comes and goes with each key."""

    def __init__(self) -> None:
        self.are_wanted = False
        self._have_misled = False

    def learn(self, whole: ConfigResult, preview: ConfigResult | None) -> None:
        """From the results for one text."""
        if whole.layers:
            said, of_all_stages = _said(whole), _said(whole, of_all_stages=True)
            self._have_misled |= preview is not None and not of_all_stages <= _said(preview) <= said
            self.are_wanted = (
                whole.networks > _NETWORKS_OF_A_PREVIEW and said == of_all_stages and not self._have_misled
            )


def _said(result: ConfigResult, *, of_all_stages: bool = False) -> set[tuple[str, str, str | None]]:
    loud = (finding for finding in result.findings if finding.severity != "note")
    return {(x.code, x.severity, x.layer) for x in loud if not (of_all_stages and x.epochs)}
