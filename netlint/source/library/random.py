"""`random`. Its numbers are known from a known seed, until unread code may have drawn some."""

from __future__ import annotations

import random
from functools import partial
from typing import Any

from netlint.model.values import Unknown
from netlint.source.interpreter import containers, formatting
from netlint.source.interpreter.machine import Machine, Model, Modelled
from netlint.source.interpreter.unknowns import Method, Opaque

_UNSEEDED = "it is a random number"
_SHARED = "the generator of the module random"


class Generator(Modelled):
    def __init__(self) -> None:
        self.state: Any = Unknown(_UNSEEDED)
        """A `random.Random` that nothing else draws from."""

    def attribute(self, vm: Machine, name: str) -> Any:
        if name in _METHODS:
            return Method(partial(_call, name), self)
        self.escaped(vm, Unknown(_UNSEEDED))
        return Unknown(_UNSEEDED)

    def escaped(self, vm: Machine, why: Unknown) -> None:
        vm.journal.set_field(self, "state", why)


def _call(name: str, vm: Machine, generator: Generator, /, *args: Any, **kwargs: Any) -> Any:
    real, old = random.Random(0), generator.state
    generator.escaped(vm, Unknown(_UNSEEDED))
    if name != "seed" and isinstance(old, random.Random):
        real.setstate(old.getstate())
    elif name != "seed" or len(args) != 1 or not isinstance(args[0], (int, str)):
        return None if name == "seed" else NotImplemented
    vm.spend(50)
    try:
        result = _METHODS[name](vm, real, *args, **kwargs)
    except (Opaque, TypeError):
        return NotImplemented
    vm.journal.set_field(generator, "state", real)
    return result


def _on_numbers(name: str) -> Model:
    return lambda vm, real, *args: vm.native(getattr(real, name), *formatting.plain(vm, args))


def _shuffle(vm: Machine, real: random.Random, x: Any) -> None:
    if not isinstance(x, list):
        raise Opaque(_UNSEEDED)
    items = containers.collect(vm, x)
    real.shuffle(items)
    containers.splice(vm, x, slice(None), items)


def _sequence(vm: Machine, population: Any) -> list[Any]:
    if not isinstance(population, (list, tuple, str, range)):
        raise Opaque(_UNSEEDED)
    return containers.values_of(vm, population)


_METHODS: dict[str, Model] = {
    **{name: _on_numbers(name) for name in ("seed", "random", "uniform", "randint", "randrange")},
    "shuffle": _shuffle,
    "choice": lambda vm, real, seq: vm.native(real.choice, _sequence(vm, seq)),
    "sample": lambda vm, real, population, k: vm.new_list(
        vm.native(real.sample, _sequence(vm, population), formatting.plain(vm, k))
    ),
}


def _new(vm: Machine, x: Any = None) -> Generator:
    generator = vm.fresh(Generator())
    _call("seed", vm, generator, x)
    return generator


def _of_module(name: str, vm: Machine, /, *args: Any, **kwargs: Any) -> Any:
    generator = vm.singleton(_SHARED, Generator)
    if not any(frame.kind == "module" for frame in vm.stack):  # RETURNN calls this later, and may have drawn too
        generator.escaped(vm, Unknown(_UNSEEDED))
    return _call(name, vm, generator, *args, **kwargs)


def forget_seed(vm: Machine) -> None:
    if _SHARED in vm.singletons:
        vm.singletons[_SHARED].escaped(vm, Unknown(_UNSEEDED))


FUNCTIONS: dict[str, Model] = {"random.Random": _new, **{f"random.{x}": partial(_of_module, x) for x in _METHODS}}
