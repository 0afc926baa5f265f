"""Calling: the config's functions, modelled ones, host objects, and code that netlint has not read."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from functools import partial
from typing import Any

import libcst as cst

from netlint.model.callables import ConfigError, ConfigFunction, ExternalCall, ExternalHandler, HostObject
from netlint.model.values import TracedDict, Unknown
from netlint.source.interpreter import attributes, branches, callbacks, classes, containers, copying, members
from netlint.source.interpreter.flow import Item, Run, Site, new_tuple
from netlint.source.interpreter.machine import Machine, Modelled, if_it_fits
from netlint.source.interpreter.objects import (
    Array,
    CallableInstance,
    Class,
    Descriptor,
    Frame,
    Function,
    Instance,
    Invocable,
    Lazy,
    Partial,
    Record,
    type_name,
)
from netlint.source.interpreter.operands import traced
from netlint.source.interpreter.origins import calls_back, changes_arguments, changes_receiver, may_patch_classes
from netlint.source.interpreter.unknowns import ABSENT, SCALARS, Alias, Method, Opaque, from_host, present
from netlint.source.syntax.parsing import NodeSpan, Source
from netlint.source.syntax.scopes import scope_of

_NO_KEYWORDS = TracedDict()
_UNDECIDED_RECURSIONS = 2


def call_from_outside(
    vm: Machine, callee: Invocable, args: Sequence[Any], kwargs: Mapping[str, Any], externals: ExternalHandler | None
) -> Any:
    def work() -> Any:
        vm.push(Frame("outside", {}, {}, Source.__new__(Source)))
        keywords = copying.copy(vm, kwargs if isinstance(kwargs, dict) else dict(kwargs))
        return call(vm, callee, list(args), keywords, Site(callee.span))

    try:
        return vm.enter(work, externals, lost=[*args, *kwargs.values()])
    except ConfigError as error:
        error.span = error.span or callee.span
        error.calls = tuple(span for span in error.calls if span is not callee.span)
        raise


def call(vm: Machine, callee: Any, args: list[Any], kwargs: TracedDict | None = None, site: Site | None = None) -> Any:
    site = site or Site(vm.site.span)
    kwargs = _NO_KEYWORDS if kwargs is None else kwargs
    vm.spend(2)
    try:
        if isinstance(callee, Unknown):
            return _call_unknown(vm, callee, args, kwargs, site)
        if isinstance(callee, Invocable) and callee.vm is vm:
            if vm.framework and isinstance(callee, (Class, CallableInstance)):
                call_it = partial(_call_own, vm, callee, args, kwargs, site)
                result = vm.framework.around(callee, [*args, *kwargs.values()], site, call_it)
            else:
                result = _call_own(vm, callee, args, kwargs, site)
            vm.found_at = None
            return result
        if isinstance(callee, (HostObject, ConfigFunction)) and not (site.more or kwargs.doubt):
            if isinstance(callee, HostObject):
                return from_host(callee.call(args, kwargs), f"the call of {site.name or 'an object'}")
            return callee.call(args, kwargs, vm.externals)
        if isinstance(callee, (Instance, Record)) and members.find(callee.cls, "__call__") is not ABSENT:
            return call(vm, attributes.get_attr(vm, callee, "__call__"), args, kwargs, site)
        if isinstance(callee, Modelled) and isinstance(hook := callee.attribute(vm, "__call__"), Method):
            return call(vm, hook, args, kwargs, site)
        if isinstance(callee, (*SCALARS, dict, list, tuple, set, Instance)):
            raise vm.fail("TypeError", f"'{type_name(callee)}' object is not callable")
        return _call_external(vm, Alias(Unknown("it calls an object", site.span), [callee]), args, kwargs, site)
    except Opaque as opaque:
        opaque.unknown.span = opaque.unknown.span or site.span
        vm.may_raise(opaque.unknown)
        return opaque.unknown


def _call_own(vm: Machine, callee: Invocable, args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    if isinstance(callee, Function):
        return _call_function(vm, callee, args, kwargs, site)
    if isinstance(callee, Class):
        return classes.instantiate(vm, callee, args, kwargs, site)
    if isinstance(callee, Partial):
        if callee.kwargs:
            given, kwargs = kwargs, copying.copy(vm, callee.kwargs)
            containers.update(vm, kwargs, given)
        vm.allow_items(len(callee.args))
        return call(vm, callee.function, [*callee.args, *args], kwargs, site.shifted(len(callee.args)))
    assert isinstance(callee, Instance)
    hook = members.bound(vm, members.find(callee.cls, "__call__"), callee, callee.cls, "__call__")
    return call(vm, hook, args, kwargs, site)


def _call_unknown(vm: Machine, callee: Unknown, args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    result = NotImplemented
    if isinstance(callee, Method):
        result = _call_model(vm, callee.function, [callee.receiver, *args], kwargs, site)
    elif callee.path and (model := vm.library.function(vm, callee.path)):
        result = _call_model(vm, model, args, kwargs, site)
    elif isinstance(callee, Alias):
        functions = [target for target in callee.targets if isinstance(target, (Function, Partial))]
        if 0 < len(functions) == len(callee.targets) < 5:
            # It may be one of these, whose effects count, or anything else.
            sides = [partial(call, vm, function, args, kwargs, site) for function in functions]
            return branches.choose(vm, [*sides, lambda: _call_external(vm, callee, args, kwargs, site)], callee)
        for function in functions:
            callbacks.may_call(vm, function, Alias(callee, [*args, *kwargs.values()]))
    return _call_external(vm, callee, args, kwargs, site) if result is NotImplemented else result


_CONTAINER_METHODS = frozenset((*dir(dict), *dir(list), *dir(str), *dir(set)))


def _call_model(vm: Machine, model: Callable[..., Any], args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    if site.more or (kwargs.doubt and not getattr(model, "reads_keywords", False)):
        return NotImplemented
    outer = vm.site, vm.kwargs
    vm.site, vm.kwargs, vm.found_at = site, kwargs, None
    try:
        return if_it_fits(model, vm, *args, **(_NO_KEYWORDS if hasattr(model, "reads_keywords") else kwargs))
    except Opaque as opaque:  # the real function would have gone on to use them
        given = (x for x in (*args, *kwargs.values()) if isinstance(x, (Function, Partial, Lazy)))
        callbacks.hand_over(vm, given, opaque.unknown)
        raise
    finally:
        vm.site, vm.kwargs = outer


def _call_external(vm: Machine, callee: Unknown, args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    vm.spend(10 + len(vm.stack) // 8)
    within = [call for frame in vm.stack for call in frame.within]
    external = ExternalCall(callee.path, site.name, args, kwargs, site.span, within, certain=not vm.holds)
    result = vm.externals(external) if vm.externals else NotImplemented
    if result is NotImplemented:
        name = (callee.path or "").removeprefix("builtins.")
        why = Unknown(f"it calls {name}", site.span) if name else Unknown(callee.cause, callee.span or site.span)
        given = [*args, *kwargs.values(), site.more, kwargs.doubt]
        receivers = getattr(callee, "targets", ())
        if receivers and site.name in _CONTAINER_METHODS:
            held = vm.contents(callee)
            result = Alias(why, [*held, *given, *containers.collection_of(vm, held, why).targets])
            for receiver in receivers if changes_receiver(site.name) else ():
                vm.doubt(receiver, Alias(why, [*given, *(inner for arg in args for inner in vm.contents(arg))]))
        else:
            wrapped = []
            if changes_arguments(callee.path, site.name):
                wrapped = callbacks.hand_over(vm, given, why)
                vm.escape([callee, *given], why)
                for cls in (x for x in given if isinstance(x, Class) and may_patch_classes(callee.path)):
                    _blur_class(vm, cls, why)
            elif calls_back(callee.path):
                wrapped = callbacks.hand_over(vm, given, why)
            for array in (
                x for value in (callee, *given) for x in getattr(value, "targets", [value]) if isinstance(x, Array)
            ):
                vm.doubt(array, why)
            picks_one = name.startswith(("random.", "itertools.", "builtins.", "copy."))
            result = Alias(why, [inner for arg in args for inner in vm.contents(arg)] if picks_one else wrapped)
        result.call = external
        vm.library.note_call(vm, external)
        vm.may_raise(why)
    vm.last_external, vm.found_at = (external, result), None
    return result


def _blur_class(vm: Machine, cls: Class, why: Unknown) -> None:
    """Its data may have changed, and it may have more members."""
    cls.mro.append(why)
    for name, value in list(cls.attrs.items()):
        if not isinstance(value, (Function, Descriptor)) and not str(name).startswith("__"):
            containers.put(vm, cls.attrs, name, Alias(why, [value]))


def define(vm: Machine, name: str, node: cst.FunctionDef | cst.Lambda, frame: Frame) -> Function:
    span = NodeSpan(frame.source, node.name if isinstance(node, cst.FunctionDef) else node)
    function = Function(vm, name, node, frame, span)
    vm.knots.append(function)
    for parameter in (*node.params.posonly_params, *node.params.params, *node.params.kwonly_params):
        if parameter.default:
            function.defaults[parameter.name.value] = traced(vm, parameter.default, frame)
    return function


def _call_function(vm: Machine, function: Function, args: list[Any], kwargs: TracedDict, site: Site) -> Any:
    node, outer = function.node, function.frame
    if getattr(node, "asynchronous", None) and id(function) not in vm.calling_back:
        why = Unknown("it calls an async function", site.span)
        callbacks.may_call(vm, function, Alias(why, [*args, *kwargs.values()]))
        return why
    if len(function.entries) > _UNDECIDED_RECURSIONS and len({*function.entries, vm.holds}) > _UNDECIDED_RECURSIONS + 1:
        return _call_external(
            vm, Unknown(f"{function.name} recurses to an unknown depth", site.span), args, kwargs, site
        )
    scope = scope_of(node.body, outer.source)
    parent = outer.parent if outer.kind == "class" else outer
    frame = Frame("function", _bind(vm, function, args, kwargs, site), outer.module, outer.source, parent, scope)
    frame.function = function
    vm.spend(4)
    if scope.is_generator and type(node) is cst.FunctionDef:
        return generator(vm, frame, vm.run_block(node.body, frame))
    vm.push(frame)
    function.entries.append(vm.holds)
    try:
        if isinstance(node, cst.Lambda):
            return vm.evaluate(node.body, frame)
        exit = branches.finish(branches.arrive(vm, frame, vm.run_block(node.body, frame), "return"))
        return exit.value if exit else None
    except ConfigError as error:
        if site.span is not None:
            error.calls = (*error.calls, site.span)
        raise
    finally:
        function.entries.pop()
        vm.stack.pop()
        if frame.holds:
            vm.release(frame, frame.holds)


def generator(vm: Machine, frame: Frame, body: Run) -> Lazy:
    lazy = vm.fresh(Lazy(resumable(vm, frame, body)))
    lazy.frame = frame
    return lazy


def resumable(vm: Machine, frame: Frame, body: Run) -> Generator[Item, None, Any]:
    """What a generator yields. Its frame is on the stack only while it runs."""
    run = branches.arrive(vm, frame, body, "return")
    thrown = None
    while True:
        vm.push(frame)
        try:
            item = run.throw(thrown) if thrown else next(run)
        except StopIteration as stop:
            exit = stop.value
            break
        finally:
            vm.stack.pop()
            if frame.holds:
                vm.release(frame, frame.holds)
        try:
            thrown = yield item
        except ConfigError as error:
            thrown = error
    if frame.vague:
        raise Opaque(frame.vague)
    return exit and exit.value


def _bind(vm: Machine, function: Function, args: list[Any], kwargs: TracedDict, site: Site) -> TracedDict:
    parameters, name = function.node.params, function.name
    by_position = [p.name.value for p in (*parameters.posonly_params, *parameters.params)]
    by_keyword = [p.name.value for p in (*parameters.params, *parameters.kwonly_params)]
    bound = vm.new_dict()
    vm.spend(len(by_keyword) // 2 + len(kwargs))

    def give(parameter: str, value: Any, span: Any) -> None:
        bound[parameter] = value
        if span is not None:
            bound.value_spans[parameter] = bound.key_spans[parameter] = span

    for index, (parameter, value) in enumerate(zip(by_position, args, strict=False)):
        give(parameter, value, site.span_of(index))
    surplus = range(len(by_position), len(args))
    if isinstance(parameters.star_arg, cst.Param):
        rest = new_tuple(args[surplus.start :], map(site.span_of, surplus), site.span)
        vague = site.more and containers.collection_of(vm, [site.more, *rest], site.more)
        give(parameters.star_arg.name.value, vague or rest, site.span)
    elif surplus:
        takes = f"{len(by_position)} positional argument{'s' * (len(by_position) != 1)}"
        raise vm.fail("TypeError", f"{name}() takes {takes} but {len(args)} were given")
    others = copying.copy(vm, kwargs) if parameters.star_kwarg else None
    for key, value in kwargs.items():
        certain = not (kwargs.doubt or (isinstance(value, Unknown) and value.maybe_absent))
        if key in by_keyword:
            if key in bound and certain:
                raise vm.fail(
                    "TypeError", f"{name}() got multiple values for argument '{key}'", kwargs.key_spans.get(key)
                )
            if key not in bound:
                default = function.defaults.get(key, (ABSENT,))[0]
                value = value if certain else Alias(kwargs.doubt or value, [present(value), default])
                give(key, value, kwargs.value_spans.get(key))
            if others is not None:
                containers.remove(vm, others, key)
        elif others is None and certain:
            hint = containers.suggestion(vm, key, by_keyword)
            message = f"{name}() got an unexpected keyword argument '{key}'{hint}"
            raise vm.fail("TypeError", message, kwargs.key_spans.get(key))
    if parameters.star_kwarg and others is not None:
        others.span = site.span
        give(parameters.star_kwarg.name.value, others, site.span)
    missing = []
    for parameter in dict.fromkeys((*by_position, *by_keyword)):
        if parameter not in bound:
            default = function.defaults.get(parameter, (ABSENT, None))
            if why := kwargs.doubt or (parameter in by_position and site.more):
                give(parameter, Alias(why, [why, default[0]]), site.span)
            elif default[0] is ABSENT:
                missing.append(repr(parameter))
            else:
                give(parameter, *default)
    if missing:
        count = f"{len(missing)} required argument{'s' * (len(missing) > 1)}"
        raise vm.fail("TypeError", f"{name}() missing {count}: {', '.join(missing)}")
    return bound
