"""`collections`, `contextlib`, `dataclasses`, `functools`, `itertools` and `operator`."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from netlint.model.values import Unknown
from netlint.source.interpreter import attributes, classes, containers, copying, formatting, operators
from netlint.source.interpreter.flow import Item, new_tuple
from netlint.source.interpreter.handlers import GeneratorContext
from netlint.source.interpreter.machine import Machine, Model, reads_keywords
from netlint.source.interpreter.objects import Class, Descriptor, Function, Instance, Lazy, Partial, SpecialDict
from netlint.source.interpreter.unknowns import ABSENT, External, Method, Opaque
from netlint.source.library import methods
from netlint.source.library.builtin_functions import as_tuple, lazy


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
    cls.is_tuple, cls.fields = True, dict(zip(fields, [ABSENT] * (len(fields) - len(given)) + given, strict=True))
    return cls


def _dataclass(vm: Machine, cls: Any = None, /, **options: Any) -> Any:
    if cls is None:
        return Method(lambda vm, _, cls: _dataclass(vm, cls, **options), None)
    if not isinstance(cls, Class) or options.keys() - {"frozen"}:
        return NotImplemented
    is_special = any(words & {"InitVar", "KW_ONLY"} for words in cls.annotated.values())
    return NotImplemented if is_special else classes.make_dataclass(vm, cls)


def _field(vm: Machine, *, default: Any = ABSENT, default_factory: Any = None, **options: Any) -> Any:
    if default_factory is not None:
        return classes.Factory(default_factory)
    if default is ABSENT:
        return classes.Factory(Method(lambda vm, _: Unknown("it is a dataclass field without a value"), None))
    return default


def _fields_of(vm: Machine, value: Any) -> Any:
    if not isinstance(value, Instance) or value.cls.fields is None:
        raise Opaque(value if isinstance(value, Unknown) else "it is not a dataclass")
    result = vm.new_dict(vm.site.span)
    for name in value.cls.fields:
        containers.put(vm, result, name, attributes.get_attr(vm, value, name), value.attrs.value_spans.get(name))
    return result


def _as_dict(vm: Machine, value: Any, depth: int = 0) -> Any:
    vm.allow_depth(depth)
    is_dataclass = not depth or (isinstance(value, Instance) and value.cls.fields is not None)
    result = _fields_of(vm, value) if is_dataclass else copying.copy(vm, value)
    for key in result if isinstance(result, dict) else range(len(result) if isinstance(result, list) else 0):
        result[key] = _as_dict(vm, result[key], depth + 1)
    return result


@reads_keywords
def _replace(vm: Machine, value: Any) -> Any:
    changes = vm.kwargs
    fields = _fields_of(vm, value)
    containers.update(vm, fields, changes)
    return vm.call(value.cls, [], fields, vm.site)


@reads_keywords
def _open_context(vm: Machine, function: Any, *args: Any) -> Any:
    generator = vm.call(function, list(args), vm.kwargs, vm.site)
    return (
        GeneratorContext(generator) if isinstance(generator, Lazy) and hasattr(generator.source, "throw") else generator
    )


def _reduce(vm: Machine, function: Any, items: Any, result: Any = ABSENT, /) -> Any:
    for value in containers.values_of(vm, items):
        result = value if result is ABSENT else vm.call(function, [result, value])
    if result is ABSENT:
        raise vm.fail("TypeError", "reduce() of empty iterable with no initial value")
    return result


def _cached(vm: Machine, maxsize: Any = None, typed: Any = False) -> Any:
    """`lru_cache`, with or without arguments. Results are kept, since callers may change them."""
    if not isinstance(maxsize, (Function, Partial)):
        return Method(lambda vm, _, function: _cached(vm, function), None)
    function, results = maxsize, vm.new_dict()

    @reads_keywords
    def cached(vm: Machine, *args: Any) -> Any:
        kwargs, key = vm.kwargs, (args, tuple(vm.kwargs.items()))
        result = containers.look_up(vm, results, key)
        if result is ABSENT or isinstance(result, Unknown):
            result = vm.call(function, list(args), kwargs, vm.site)
            containers.store(vm, results, key, result)
        return result

    wrapper = Partial(vm, Method(reads_keywords(lambda vm, _, *args: cached(vm, *args)), None), [])
    wrapper.name, wrapper.span = function.name, function.span
    return wrapper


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


def _repeat(vm: Machine, value: Any, times: Any = ABSENT) -> Iterator[Item]:
    for _ in itertools.count() if times is ABSENT else vm.native(range, formatting.plain(vm, times)):
        yield value, None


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


def _item_getter(vm: Machine, keys: tuple[Any, ...], container: Any) -> Any:
    items = [containers.get_item(vm, container, key) for key in keys]
    return items[0] if len(keys) == 1 else new_tuple(items)


FUNCTIONS: dict[str, Model] = {
    **{
        f"operator.{name}{'_' * (name in ('and', 'or'))}": partial(
            lambda s, vm, a, b, /: operators.apply(vm, s, a, b), s
        )
        for s, name in operators.METHOD_NAMES.items()
    },
    "operator.neg": lambda vm, value: operators.unary(vm, "-", value),
    "operator.not_": lambda vm, value: operators.negate(operators.truth(vm, value)),
    "operator.getitem": lambda vm, container, key: containers.get_item(vm, container, key),
    "operator.itemgetter": lambda vm, *keys: Method(_item_getter, keys),
    "operator.attrgetter": lambda vm, name: (
        Method(lambda vm, name, owner: attributes.get_attr(vm, owner, name), name)
        if isinstance(name, str) and name.isidentifier()
        else NotImplemented
    ),
    "collections.OrderedDict": reads_keywords(
        lambda vm, other=ABSENT: _special_dict(vm, "collections.OrderedDict", None, other)
    ),
    "collections.defaultdict": reads_keywords(
        lambda vm, factory=None, other=ABSENT: _special_dict(vm, "collections.defaultdict", factory, other)
    ),
    "collections.namedtuple": _named_tuple,
    "contextlib.chdir": lambda vm, path: vm.call(External("os.chdir"), [None]) or NotImplemented,
    "contextlib.contextmanager": lambda vm, function: Method(_open_context, function),
    "dataclasses.dataclass": _dataclass,
    "dataclasses.field": _field,
    "dataclasses.asdict": lambda vm, value: _as_dict(vm, value),
    "dataclasses.replace": _replace,
    "functools.partial": reads_keywords(lambda vm, f, *args: Partial(vm, f, args, copying.copy(vm, vm.kwargs))),
    "functools.reduce": _reduce,
    "functools.wraps": lambda vm, wrapped: Method(lambda vm, _, wrapper: wrapper, None),
    "functools.lru_cache": _cached,
    "functools.cache": _cached,
    "functools.cached_property": lambda vm, function: Descriptor("cached_property", function),
    "itertools.chain": lambda vm, *groups: lazy(_chain)(vm, groups),
    "itertools.chain.from_iterable": lazy(_chain),
    "itertools.count": lazy(_count),
    "itertools.repeat": lazy(_repeat),
    "itertools.cycle": lazy(_cycle),
    "itertools.islice": lazy(_islice),
    "itertools.product": lazy(_product),
    "itertools.permutations": lazy(partial(_choices, itertools.permutations)),
    "itertools.combinations": lazy(partial(_choices, itertools.combinations)),
    "itertools.zip_longest": lazy(_zip_longest),
    "itertools.accumulate": lazy(_accumulate),
}
