"""A model takes no call that the real function refuses, and has the same defaults. What it does not take is unknown."""

import inspect
import pkgutil

import pytest

from netlint.source.library import catalogue

PARTS = ("builtin_functions", "numpy", "system", "data", "tools", "dataclasses", "natives", "random")


def pairs():
    for path, model in (item for name in PARTS for item in catalogue.part(name).FUNCTIONS.items()):
        while path.startswith("numpy.") and getattr(model, "func", None) is catalogue.part("numpy")._on_numbers:
            model = model.args[0]
        try:
            yield path, (inspect.signature(model), inspect.signature(pkgutil.resolve_name(path)))
        except (ValueError, TypeError, ImportError, AttributeError):
            continue  # this Python lacks it, or does not tell its signature


PAIRS = dict(pairs())


@pytest.mark.parametrize("path", sorted(PAIRS))
def test_named_parameters_agree(path):
    model, real = PAIRS[path]
    places = [x.name for x in real.parameters.values() if x.kind in (x.POSITIONAL_ONLY, x.POSITIONAL_OR_KEYWORD)]
    takes_any = any(x.kind is x.VAR_KEYWORD for x in real.parameters.values())
    for place, ours in enumerate(list(model.parameters.values())[1:]):
        if ours.kind not in (ours.POSITIONAL_OR_KEYWORD, ours.KEYWORD_ONLY) or (takes_any and ours.name not in places):
            continue
        theirs = real.parameters.get(ours.name)
        assert theirs is not None and theirs.kind is not theirs.POSITIONAL_ONLY, f"there is no keyword {ours.name}"
        assert ours.kind is ours.KEYWORD_ONLY or places[place : place + 1] == [ours.name]
        if all(isinstance(x.default, (int, float)) for x in (ours, theirs)):
            assert ours.default == theirs.default, ours.name
