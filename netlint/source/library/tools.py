"""`collections`, `functools`, `itertools` and `operator`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from netlint.model.values import Unknown
from netlint.source.interpreter import attributes, containers, copying, formatting, operators
from netlint.source.interpreter.flow import Item
from netlint.source.interpreter.machine import Machine, Model, reads_keywords
from netlint.source.interpreter.objects import Class, Descriptor, Function, Instance, Partial, SpecialDict
from netlint.source.interpreter.unknowns import ABSENT, External, Method, Opaque
from netlint.source.library import methods
from netlint.source.library.builtin_functions import as_tuple, lazy

_WRAPPED = "it is copied from an unknown function"


def _special_dict(vm: Machine, class_path: str, factory: Any, other: Any) -> SpecialDict:
    result = vm.fresh(SpecialDict(class_path, factory))
    result.span = vm.site.span
    methods.update(vm, result, other)
    return result


def _named_tuple(vm: Machine, typename: Any, field_names: Any, *, defaults: Any = None) -> Any:
    fields = formatting.plain(vm, field_names)
    fields = fields.replace(",", " ").split() if isinstance(fields, str) else containers.values_of(vm, fields)
    given = containers.values_of(vm, () if defaults is None else defaults)
    if not all(isinstance(name, str) for name in (typename, *fields)) or len(given) > len(fields):
        return NotImplemented
    cls = Class(vm, typename, vm.new_dict(), vm.site.span)
    cls.stored_as, cls.fields = tuple, dict(zip(fields, [ABSENT] * (len(fields) - len(given)) + given, strict=True))
    return cls


def _wraps(vm: Machine, wrapper: Any, wrapped: Any) -> Any:
    if not isinstance(wrapper, Function) and not isinstance(wrapper, Instance):
        return wrapper if isinstance(wrapper, Unknown) else NotImplemented
    if isinstance(wrapped, Function):
        containers.update(vm, wrapper.attrs, wrapped.attrs)
    for name in ("__name__", "__qualname__", "__doc__", "__module__"):
        is_named = isinstance(wrapped, (Function, Class))
        containers.put(
            vm, wrapper.attrs, name, attributes.get_attr(vm, wrapped, name) if is_named else Unknown(_WRAPPED)
        )
    containers.put(vm, wrapper.attrs, "__wrapped__", wrapped)
    return wrapper


def _reduce(vm: Machine, function: Any, items: Any, result: Any = ABSENT, /) -> Any:
    for value in containers.values_of(vm, items):
        result = value if result is ABSENT else vm.call(function, [result, value])
    if result is ABSENT:
        raise vm.fail("TypeError", "reduce() of empty iterable with no initial value")
    return result


def _chain(vm: Machine, groups: Any, /) -> Iterator[Item]:
    try:
        for group, _ in containers.iterate(vm, groups):
            yield from containers.iterate(vm, group)
    except Opaque as opaque:
        held = [item for group in vm.contents(groups) for item in vm.contents(group)]
        raise Opaque(containers.collection_of(vm, [opaque.unknown, *held], opaque.unknown)) from None


def _count(vm: Machine, start: Any = 0, step: Any = 1) -> Iterator[Item]:
    while True:
        yield start, None
        start = operators.binary(vm, "+", start, step)


def _repeat(vm: Machine, object: Any, times: Any = ABSENT) -> Iterator[Item]:
    for _ in itertools.count() if times is ABSENT else vm.native(range, formatting.plain(vm, times)):
        yield object, None


def _cycle(vm: Machine, items: Any, /) -> Iterator[Item]:
    yield from itertools.cycle(containers.iterate(vm, items))


def _islice(vm: Machine, items: Any, /, *bounds: Any) -> Iterator[Item]:
    yield from vm.native(itertools.islice, containers.iterate(vm, items), *formatting.plain(vm, bounds))


def _product(vm: Machine, /, *columns: Any, repeat: Any = 1) -> Iterator[Item]:
    pools = operators.binary(vm, "*", tuple(containers.collect(vm, column) for column in columns), repeat)
    if isinstance(pools, Unknown):
        raise Opaque(containers.collection_of(vm, [item for column in columns for item in vm.contents(column)], pools))
    vm.allow_items(sum(map(len, pools)))
    for row in itertools.product(*pools):
        yield as_tuple(vm, row)


def _choices(choose: Any, vm: Machine, iterable: Any, r: Any = None) -> Iterator[Item]:
    items = containers.collect(vm, iterable)
    vm.allow_items(r if isinstance(r, int) else 0)
    for row in vm.native(choose, items, formatting.plain(vm, r)):
        yield as_tuple(vm, row)


def _zip_longest(vm: Machine, /, *columns: Any, fillvalue: Any = None) -> Iterator[Item]:
    for row in itertools.zip_longest(*(containers.collect(vm, c) for c in columns), fillvalue=(fillvalue, None)):
        yield as_tuple(vm, row)


def _accumulate(vm: Machine, iterable: Any, func: Any = None, *, initial: Any = None) -> Iterator[Item]:
    total = ABSENT
    for value, _ in itertools.chain([] if initial is None else [(initial, None)], containers.iterate(vm, iterable)):
        if total is not ABSENT:
            value = operators.binary(vm, "+", total, value) if func is None else vm.call(func, [total, value])
        yield (total := value), None


FUNCTIONS: dict[str, Model] = {
    **{
        f"operator.{name}{'_' * (name in ('and', 'or'))}": partial(
            lambda s, vm, a, b, /: operators.apply(vm, s, a, b), s
        )
        for s, name in operators.METHOD_NAMES.items()
    },
    "operator.neg": lambda vm, value, /: operators.unary(vm, "-", value),
    "operator.not_": lambda vm, value, /: operators.negate(operators.truth(vm, value)),
    "operator.getitem": lambda vm, container, key, /: containers.get_item(vm, container, key),
    "collections.OrderedDict": reads_keywords(
        lambda vm, other=ABSENT, /: _special_dict(vm, "collections.OrderedDict", None, other)
    ),
    "collections.defaultdict": reads_keywords(
        lambda vm, factory=None, other=ABSENT, /: _special_dict(vm, "collections.defaultdict", factory, other)
    ),
    "collections.namedtuple": _named_tuple,
    "contextlib.chdir": lambda vm, path: vm.call(External("os.chdir"), [None]) or NotImplemented,
    "functools.partial": reads_keywords(lambda vm, f, /, *args: Partial(vm, f, args, copying.copy(vm, vm.kwargs))),
    "functools.reduce": _reduce,
    "functools.wraps": lambda vm, wrapped: Method(lambda vm, wrapped, wrapper: _wraps(vm, wrapper, wrapped), wrapped),
    "functools.update_wrapper": _wraps,
    "reprlib.recursive_repr": lambda vm, fillvalue="...": Method(lambda vm, _, function: function, None),
    "functools.cached_property": lambda vm, func: Descriptor("cached_property", func),
    "itertools.chain": lambda vm, *groups: lazy(_chain)(vm, groups),
    "itertools.chain.from_iterable": lazy(_chain),
    "itertools.count": lazy(_count),
    "itertools.repeat": lazy(_repeat),
    "itertools.cycle": lazy(_cycle),
    "itertools.islice": lazy(_islice),
    "itertools.product": lazy(_product),
    "itertools.permutations": lazy(partial(_choices, itertools.permutations)),
    "itertools.combinations": lazy(partial(_choices, itertools.combinations)),
    "itertools.combinations_with_replacement": lazy(partial(_choices, itertools.combinations_with_replacement)),
    "itertools.zip_longest": lazy(_zip_longest),
    "itertools.accumulate": lazy(_accumulate),
}
