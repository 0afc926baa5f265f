"""Steps of a construction algorithm are skipped only where calling it for each would give the same."""

import random

import pytest
from support.configs import HEAD

from netlint.job import construction
from netlint.job.construction import Construction
from netlint.job.netdicts import Fingerprints
from netlint.job.trials import outline_of, try_for_many
from netlint.model.callables import ConfigError
from netlint.source.read import parse_config

CONFIG = """
import math, numpy, os
rates = list(numpy.linspace(0.1, 0.2, 30))
calls, sizes = [], [4] * 50 + [8] * 70
def files(first):
    return ["align.%i.hdf" % number for number in range(first, first + 3)]
def algorithm(idx, net_dict):
    if idx % 6 == 0 and idx > 100:
        return None
    net = {{"#info": {{"step": idx}}, "#config": {{}}, "output": {{"class": "linear", "n_out": 4}}}}
    layer = net["output"]
    {statement}
    return net
"""

SKIPPABLE = [
    "pass",
    "layer['n_out'] = 4 + idx // 40",
    "layer['n_out'] = int(8 * min(1.0, 0.5 + max(idx - 50, 0) // 20 * 0.25))",
    "layer['n_out'] = sizes[idx]",
    "layer['n_out'] = 8 if idx in (17, 70) else 4",
    "layer['n_out'] = 8 if idx % 7 == 0 and idx > 60 or idx == 33 else 4",
    "layer['n_out'] = 8 if idx != 55 and 100 // (idx - 55) > 9 else 4",
    "layer['n_out'] = 8 if idx > 90 or idx > 60 and idx % 2 else 4",
    "layer['dropout'] = 0.1 * 0.99 ** idx",
    "layer['dropout'] = abs(idx - 60) / 200",
    "layer['filename'] = 'out.%03i' % idx + '.hdf'",
    "layer['eval'] = (lambda size: lambda source: source(0) * size)(idx // 50)",
    "net['#config']['train'] = {'files': files(idx // 3), 'ok': os.path.exists('x')}",
    "net['#config'].update({'learning_rate': rates[idx]} if idx < len(rates) else {})",
    "net['#config'].update({'batch_size': 1} if idx == 77 else {})",
    "net['#repetition'] = 1 + math.floor(idx / 64)",
    "net['#copy_param_mode'] = ['subset', 'reset'][idx // 60]",
    "net.update({'l%i' % i: {'class': 'copy'} for i in range(1, min(idx // 30, 3))})",
    "net_dict['output']['n_out'] += idx // 60; net = net_dict",
]
OTHERS = [
    "calls.append(0); layer['n_out'] = 4 + len(calls) // 50",
    "calls.extend([0] * (idx == 41)); layer['n_out'] = 4 + len(calls)",
    "calls.append(0) if idx % 50 == 49 else None; layer['n_out'] = 4 + len(calls)",
    "layer['n_out'] = 8 if idx % 2 and calls.append(0) else 4 + len(calls) // 20",
    "layer['dropout'] = idx / 90",
    "layer['n_out'] = len(str(idx))",
    "layer['n_out'] = len(f'{idx}')",
    "layer['n_out'] = {70: 8}.get(idx, 4)",
    "layer['n_out'] = 4 if idx < 80 else 4.0",
]
FAILING = [
    "net['#config']['learning_rate'] = rates[idx]",
    "net['#config']['learning_rate'] = 1 / (idx - 55)",
    "net['#info']['root'] = math.sqrt(60 - idx)",
    "x = 1 / (idx - 55); layer['n_out'] = 8 if idx == 55 and x > 9 else 4",
    "layer['n_out'] = 8 if idx == 55 and 1 / 0 else 4",
    "layer['n_out'] = 8 if idx == 55 and 1 / (idx - 55) else 4",
    "assert str(idx) != '55'",
    "assert idx != 55",
]


def steps(statement, *, skipping):
    text = HEAD + CONFIG.format(statement=statement) + "final = {'output': {'class': 'linear', 'n_out': 2}}\n"
    values = parse_config("x.config", text).evaluate().values
    algorithm = Construction(values["algorithm"], values["final"], Fingerprints() if skipping else None)
    found = []
    try:
        found.extend(algorithm.networks())
    except ConfigError as error:
        return found, str(error)
    return found, None


def changes(nets):
    """Which earlier step each one equals."""
    prints = Fingerprints()
    outlines = [outline_of(net, prints) for net in nets]
    return [(outlines.index(outline), net["output"]["n_out"]) for outline, net in zip(outlines, nets, strict=True)]


def compare(statement):
    (each, error), (skipped, same_error) = steps(statement, skipping=False), steps(statement, skipping=True)
    assert (changes(skipped), same_error) == (changes(each), error)
    return len({id(net) for net in skipped}), error


@pytest.mark.parametrize("statement", SKIPPABLE)
def test_a_hundred_steps_take_a_few_calls(statement):
    calls, error = compare(statement)
    assert calls < 20 and error is None


@pytest.mark.parametrize("statement", OTHERS)
def test_state_and_unmodelled_uses_of_the_step_change_nothing(statement):
    assert compare(statement)[1] is None


@pytest.mark.parametrize("statement", FAILING)
def test_a_failure_in_one_step_is_met_though_the_graph_does_not_depend_on_it(statement):
    assert compare(statement)[1]


@pytest.mark.parametrize("seed", range(15))
def test_mixtures(seed):
    compare("; ".join(random.Random(seed).sample([*SKIPPABLE[:-1], *OTHERS], 3)))


def test_steps_that_fail_a_condition_in_different_ways_take_one_trial(monkeypatch):
    trials = []
    monkeypatch.setattr(
        construction, "try_for_many", lambda *a, **k: trials.append(try_for_many(*a, **k)) or trials[-1]
    )
    steps("pass", skipping=True)
    assert list(trials[0].epochs[:99]) == list(range(3, 102))
