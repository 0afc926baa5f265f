"""Joins the evaluator and the rules: it is the evaluator's `Framework`, and the rules' `Session`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from netlint.model import codes
from netlint.model.callables import ConfigError
from netlint.model.declared import DeclaredDim
from netlint.model.faults import Undecidable
from netlint.model.shapes import Origin
from netlint.model.spans import Span
from netlint.model.values import TracedDict, Unknown, value_span
from netlint.modules import watching
from netlint.modules.crossing import Crossing
from netlint.modules.members import GAP
from netlint.modules.primitives import Primitives
from netlint.modules.registry import Rules
from netlint.modules.rules import Rule
from netlint.modules.session import CURRENT, Axis, Object, Primitive, Rejected
from netlint.modules.sizes import product
from netlint.modules.trace import Remark, Trace, sources_of, tensors_in
from netlint.source.interpreter import attributes, branches, containers, kinds
from netlint.source.interpreter.flow import Site
from netlint.source.interpreter.machine import Machine, Model
from netlint.source.interpreter.objects import Class, Instance
from netlint.source.interpreter.unknowns import External, Method, Opaque, bare


class _Applying(NamedTuple):
    """The rule that is running."""

    name: str
    site: Site
    places: dict[str, Span | None]
    args: Sequence[Any] = ()
    kwargs: TracedDict | None = None


@contextmanager
def _undecidable_if_opaque() -> Iterator[None]:
    try:
        yield
    except Opaque as opaque:
        raise Undecidable(opaque.unknown.cause, opaque.unknown.span) from None


class Bridge:
    def __init__(self, rules: Rules, vm: Machine) -> None:
        self.vm = vm
        self.primitives = Primitives(vm, rules, self._apply)
        self.crossing = Crossing(vm, self.primitives.rule_class_of)
        self.trace = Trace()
        self.behavior_version: int | None = None
        self.stage = "config"
        self.is_training = False
        self.losses: list[str | None] = []
        self._applying = _Applying("", Site(), {})

    # What the evaluator asks.

    def resume(self) -> None:
        CURRENT.set(self)

    def value(self, path: str) -> Any:
        return self.primitives.value(path)

    def function(self, path: str) -> Model | None:
        return self.primitives.function(path)

    def extra_member(self, owner: Any, name: str) -> Any:
        if isinstance(owner, tuple) and name == "numel":  # of a `torch.Size`
            return Method(lambda vm, shape: product(shape), owner)
        return self.primitives.unmodelled(owner, name)

    def ask(self, name: str, *args: Any) -> Any:
        if name == "Tensor":
            return NotImplemented if self.stage == "config" else self.crossing.tensor(args[0])
        if name == "__eq__":
            same = self.crossing.dim(args[0]).equals(self.crossing.dim(args[1]))
            return Unknown("it compares dims that RETURNN may simplify") if same is None else same
        if name == "declare_same_as" and not (self.is_certain and isinstance(args[1], DeclaredDim)):
            self.crossing.dim(args[0]).root.may_be_any = True
        return self.member(self.crossing.dim(args[0]), name) if len(args) == 1 else NotImplemented

    def around(self, callee: Class | Instance, arguments: Sequence[Any], site: Site, call: Callable[[], Any]) -> Any:
        if isinstance(callee, Class):
            return watching.construction(self.trace, call, site)
        return watching.module_call(self.trace, callee, arguments, site, call)

    def _apply(self, rule: Rule[Any], name: str | None, vm: Machine, /, *args: Any, **kwargs: Any) -> Any:
        """A method of a class rule has no `name`: it goes by that of its class."""
        vm.spend(5)
        given = [self.crossing.inward(arg) for arg in args]
        keywords = {key: self.crossing.inward(value) for key, value in kwargs.items()}
        is_method, outer = name is None, self._applying
        if is_method and not (given and isinstance(given[0], Object)):
            return NotImplemented
        self._applying = _Applying(name or type(given[0]).__name__, vm.site, {}, args, vm.kwargs)
        try:
            bound = self._bind(rule, given, keywords, is_method)
            rule.prepare(bound)
            result = rule.function(*bound.args, **bound.kwargs)
        except (Undecidable, Opaque) as stop:
            gap = stop if isinstance(stop, Undecidable) else Undecidable(stop.unknown.cause, stop.unknown.span)
            gap.span = gap.span or vm.site.span
            result = self._given_up(rule, gap, given[0] if is_method else None)
        except Rejected as error:
            error.message = error.message if error.is_named else f"{self._applying.name} {error.message}"
            error.is_named = True
            raise
        finally:
            self._applying = outer
        if made := [tensor for tensor in tensors_in(result) if not tensor.sources]:
            sources = sources_of(tensors_in((*args, *kwargs.values())))
            for tensor in made:
                tensor.sources = sources
        return self.crossing.outward(result)

    def _bind(
        self, rule: Rule[Any], args: list[Any], kwargs: dict[str, Any], is_method: bool
    ) -> inspect.BoundArguments:
        try:
            bound = rule.bind(args, kwargs)
        except TypeError as error:
            # Only these have one signature each. Functions of torch have many.
            if is_method and rule.function.__name__ in ("__init__", "forward"):
                raise Rejected(
                    f"cannot be called so: {error}", code=codes.BAD_MODULE_ARGUMENT, kind="TypeError"
                ) from None
            raise Undecidable(f"netlint does not model this form of {self._applying.name}") from None
        site, places = self.vm.site, self._applying.places
        unwritten = max(len(args) - len(site.argument_spans), 0)
        places.update(zip(list(rule.signature.parameters)[unwritten:], site.argument_spans, strict=False))
        places.update({key: value_span(self.vm.kwargs, key) for key in kwargs})
        return bound

    def _given_up(self, rule: Rule[Any], gap: Undecidable, receiver: Object | None) -> Any:
        if receiver is not None and rule.function.__name__ == "__init__":
            return self.set_attribute(receiver, GAP, Unknown(gap.reason, gap.span))
        if receiver is not None and rule.changes_receiver:
            self.spoil(receiver, gap.reason)
        return rule.unknown(gap)

    # What the rules ask.

    @property
    def is_certain(self) -> bool:
        return not self.vm.holds

    def here(self, what: str) -> Origin:
        running = self.trace.running
        return Origin(running[-1] or None if running else None, f"{self._applying.name} {what}", self._span)

    @property
    def _span(self) -> Span | None:
        return self._applying.site.span

    def origins(self, *arguments: str) -> tuple[Origin, ...]:
        places = self._applying.places
        return tuple(Origin(None, name, places[name]) for name in arguments if places.get(name))

    def size_origins(self) -> list[Origin]:
        first, site = next(iter(self._applying.args), None), self._applying.site
        spans = containers.spans_of(first) if isinstance(first, (list, tuple)) else site.argument_spans
        return [Origin(None, "this size", span or site.span) for span in spans]

    def warn(self, code: str, message: str, *axes: Axis, help: str | None = None, at: Origin | None = None) -> None:
        if self.is_certain:
            said = message if at else f"{self._applying.name} {message}"
            self.trace.remarks.append(Remark(code, said, axes, help, at or self.here("")))

    def meaning(self, value: Any) -> Any:
        return self.crossing.inward(value)

    def call(self, callee: Any, /, *args: Any, **kwargs: Any) -> Any:
        outward = self.crossing.outward
        callee = self.value(callee.PATHS[0]) if isinstance(callee, type) and issubclass(callee, Object) else callee
        return self.meaning(self.vm.call(outward(callee), [*map(outward, args)], outward(kwargs), Site(self._span)))

    def forward_call(self, callee: Any) -> Any:
        call = self._applying
        return self.meaning(self.vm.call(self.crossing.outward(callee), list(call.args[1:]), call.kwargs, call.site))

    def either(self, why: Unknown, *sides: Callable[[], Any]) -> Any:
        taken = [partial(lambda side: self.crossing.outward(side()), side) for side in sides]
        return self.meaning(branches.choose(self.vm, taken, why))

    def items(self, iterable: Any) -> Iterator[Any]:
        with _undecidable_if_opaque():
            for item, _ in containers.iterate(self.vm, self.crossing.outward(iterable)):
                yield self.meaning(item)

    def entries(self, mapping: Any) -> list[tuple[Any, Any]]:
        found = self.vm.new_dict()
        containers.update(self.vm, found, self.crossing.outward(mapping))
        if why := containers.unsure_of(self.vm, found):
            raise Undecidable(why.cause, why.span)
        return [(key, self.meaning(value)) for key, value in found.items()]

    def spoil(self, value: Any, why: str) -> None:
        self.vm.escape([self.crossing.outward(value)], Unknown(why, self._span))

    def attribute(self, owner: Any, name: str) -> Any:
        with _undecidable_if_opaque():
            return self.meaning(attributes.get_attr(self.vm, self.crossing.outward(owner), name))

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        place = self._applying.places.get(name) or self._span
        containers.put(self.vm, owner._instance.attrs, name, self.crossing.outward(value), place)

    def delete_attribute(self, owner: Any, name: str) -> None:
        containers.remove(self.vm, owner._instance.attrs, name)

    def attributes(self, owner: Any) -> dict[str, Any]:
        attrs = owner._instance.attrs
        if why := attrs.doubt or getattr(attrs, "open_ended", None):
            raise Undecidable(why.cause, why.span)
        return {name: self.meaning(value) if isinstance(value, Instance) else value for name, value in attrs.items()}

    def is_instance(self, value: Any, class_path: str) -> bool:
        if not isinstance(value, Object):
            return kinds.is_instance(self.vm, value, External(class_path)) is True
        name = class_path.rpartition(".")[2]
        paths = (base.path for base in value._instance.cls.mro if isinstance(base, Class) and base.name == name)
        return any(path and self.canonical(path) == class_path for path in paths)

    def unread_base(self, value: Object) -> Unknown | None:
        base = value._instance.cls.unread_base
        return bare(base) if base else None

    def class_name(self, value: Any) -> str:
        return str(value._instance.cls.name)

    def defines(self, value: Any, name: str) -> bool:
        bases = value._instance.cls.mro
        return any(
            name in base.attrs for base in bases if isinstance(base, Class) and not self.primitives.is_rule(base)
        )

    def named(self, path: str) -> Any:
        module, _, name = path.rpartition(".")
        return self.meaning(self.vm.library.attribute(self.vm, External(module), name))

    def canonical(self, path: str) -> str:
        return self.primitives.canonical(path)

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        return self.vm.singleton(f"rules: {key}", make)

    def _rule_of(self, owner: Primitive, name: str) -> Rule[Any] | None:
        rules = (self.primitives.rules.get(f"{path}.{name}") for path in owner.class_paths)
        return next((rule for rule in rules if isinstance(rule, Rule)), None)

    def member(self, owner: Primitive, name: str) -> Any:
        if (rule := self._rule_of(owner, name)) is None:
            return NotImplemented
        return self.operate(owner, name) if rule.is_property else _Bound(partial(self._apply, rule, name), owner)

    def operate(self, owner: Primitive, name: str, *args: Any) -> Any:
        if (rule := self._rule_of(owner, name)) is None:
            return NotImplemented
        outer, self.vm.site = self.vm.site, Site(self.vm.site.span)
        try:
            return self._apply(rule, _OPERATORS.get(name, name), self.vm, owner, *args)
        except ConfigError as error:
            error.span = None  # the expression that is being evaluated gives it its place
            raise
        finally:
            self.vm.site = outer


class _Bound(Method):
    """A method of a tensor. Unread code that gets it can change nothing."""

    __slots__ = ()

    def __init__(self, function: Any, receiver: Any) -> None:
        super().__init__(function, receiver)
        self.targets = ()


_OPERATORS = (
    {"__getitem__": "indexing", "__setitem__": "indexing"}
    | {
        f"__{side}{name}__": f"`{symbol}`"
        for side in ("", "r", "i")
        for name, symbol in {
            "add": "+",
            "sub": "-",
            "mul": "*",
            "truediv": "/",
            "matmul": "@",
            "and": "&",
            "or": "|",
        }.items()
    }
    | {f"__{name}__": "the comparison" for name in ("eq", "ne", "lt", "le", "gt", "ge")}
)
