"""Evaluates live functions from their source. None of them is called."""

from __future__ import annotations

import ast
import dis
import functools
import linecache
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from netlint.model.callables import ConfigError, ConfigFunction, ExternalHandler
from netlint.model.spans import Location
from netlint.model.values import Unknown
from netlint.source.interpreter.objects import Function
from netlint.source.interpreter.unknowns import External
from netlint.source.read import parse_config
from netlint.source.syntax.parsing import FixedSpan

LIBRARIES = frozenset({"returnn", "tensorflow", "numpy", "netlint", *sys.stdlib_module_names})
LAMBDA_NAME = "__function__"

Definition = ast.FunctionDef | ast.Lambda
GlobalsOf = Callable[[types.FunctionType], Mapping[str, Any]]
"""A function's globals, as they will be when RETURNN calls it."""


def convert_callable(value: Any, convert: Callable[[Any], Any], globals_of: GlobalsOf) -> Any:
    if isinstance(value, functools.partial):
        function = convert(value.func)
        if isinstance(function, ConfigFunction):
            return _Partial(function, convert(value.args), convert(value.keywords))
        return Unknown(f"it is a partial of {getattr(value.func, '__name__', 'an object')}")
    module, name = str(getattr(value, "__module__", None)), getattr(value, "__qualname__", "an object")
    if _is_library(value, module):
        return external(f"{module}.{name}")
    if isinstance(value, types.FunctionType) and (node := _definition(value)):
        return LiveFunction(value, node, convert, globals_of)
    return Unknown(
        f"it uses the live class {name}" if isinstance(value, type) else f"the source of {name} is not available"
    )


def external(path: str) -> Unknown:
    """TensorFlow's functions live in private modules, whose names say nothing about what they do."""
    if path.startswith(("tensorflow.python.", "tensorflow._api.")):
        public = path.replace("._api.v2", "").replace(".compat.v1", "").replace(".compat.v2", "")
        return Unknown(f"it uses {path.rpartition('.')[2]}") if ".python." in path else External(public)
    return External(path)


def _is_library(value: Any, module: str) -> bool:
    code = getattr(value, "__code__", None)
    package = module.partition(".")[0]
    if code is not None and package in sys.stdlib_module_names:  # a user's module may share such a name
        return bool(code.co_filename.startswith((sysconfig.get_path("stdlib"), "<frozen")))
    return package in LIBRARIES


class LiveFunction(ConfigFunction):
    """Its globals, closure and defaults are the live ones, converted when it is first called."""

    def __init__(
        self, function: types.FunctionType, node: Definition, convert: Callable[[Any], Any], globals_of: GlobalsOf
    ) -> None:
        self._globals = globals_of(function)
        self._function, self._node, self._convert = function, node, convert
        self._path = function.__code__.co_filename
        self._lines = linecache.getlines(self._path, function.__globals__)
        self.name = function.__name__
        line = self._lines[node.lineno - 1].rstrip("\r\n")
        self.span = FixedSpan(Location(self._path, node.lineno, node.col_offset + 1, node.lineno, len(line) + 1, line))

    def call(
        self,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        externals: ExternalHandler | None = None,
    ) -> Any:
        if self._evaluated is None:
            return Unknown(f"the source of {self.name} cannot be read on its own", self.span)
        try:
            return self._evaluated.call(args, kwargs, externals)
        except ConfigError as error:
            if error.kind == "NameError":  # while a config is running, its later names do not exist yet
                return Unknown(f"it uses a name that is not set yet ({error.message})", error.span)
            raise

    @functools.cached_property
    def _evaluated(self) -> Function | None:
        live = self._function
        config = parse_config(self._path, self._source_alone()).evaluate()
        function = config.values.get(getattr(self._node, "name", LAMBDA_NAME))
        if config.failure or not isinstance(function, Function):
            return None
        names = {name: self._globals[name] for name in _global_names(live.__code__) if name in self._globals}
        for name, cell in zip(live.__code__.co_freevars, live.__closure__ or (), strict=True):
            try:
                names[name] = cell.cell_contents
            except ValueError:
                continue
        for name, value in names.items():
            is_module = isinstance(value, types.ModuleType)
            config.values[name] = external(value.__name__) if is_module else self._convert(value)
        positional = live.__code__.co_varnames[: live.__code__.co_argcount]
        defaults = dict(zip(reversed(positional), reversed(live.__defaults__ or ()), strict=False))
        for name, value in {**defaults, **(live.__kwdefaults__ or {})}.items():
            function.defaults[name] = self._convert(value), None
        return function

    def _source_alone(self) -> str:
        """The definition with a bare signature, and with its body on the lines that it has in its file."""
        node = self._node
        bare = ast.unparse(_without_values(node.args))
        first: ast.expr | ast.stmt
        if isinstance(node, ast.Lambda):
            head, tail, first = f"{LAMBDA_NAME} = (lambda {bare}: (", "))", node.body
        else:
            head, tail, first = f"def {node.name}({bare}):", "", node.body[0]
        start = min([first.lineno, *(decorator.lineno for decorator in getattr(first, "decorator_list", ()))])
        last = node.body if isinstance(node, ast.Lambda) else node
        lines = [line.rstrip("\r\n").encode() for line in self._lines[start - 1 : last.end_lineno]]
        lines[-1] = lines[-1][: last.end_col_offset]
        if start == first.lineno and lines[0][: first.col_offset].strip():
            lines[0] = b" " * first.col_offset + lines[0][first.col_offset :]
        body = b"\n".join(lines).decode()
        opening = "" if self._path.endswith(".py") and start <= 2 else "#!" + "\n" * max(start - 2, 1)
        return opening + f"{head}\n{body}{tail}\n"


class _Partial(ConfigFunction):
    def __init__(self, function: ConfigFunction, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self._function, self._args, self._kwargs = function, args, kwargs
        self.name, self.span = function.name, function.span

    def call(
        self,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        externals: ExternalHandler | None = None,
    ) -> Any:
        return self._function.call([*self._args, *args], {**self._kwargs, **(kwargs or {})}, externals)


def _without_values(arguments: ast.arguments) -> ast.arguments:
    def bare(parameter: Any) -> Any:
        return parameter and ast.arg(parameter.arg)

    return ast.arguments(
        posonlyargs=list(map(bare, arguments.posonlyargs)),
        args=list(map(bare, arguments.args)),
        vararg=bare(arguments.vararg),
        kwonlyargs=list(map(bare, arguments.kwonlyargs)),
        kw_defaults=[None] * len(arguments.kwonlyargs),
        kwarg=bare(arguments.kwarg),
        defaults=[],
    )


def _global_names(code: types.CodeType) -> set[str]:
    loads = ("LOAD_GLOBAL", "LOAD_NAME")
    return {op.argval for each in _codes(code) for op in dis.get_instructions(each) if op.opname in loads}


def _codes(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _codes(constant)


def _definition(function: types.FunctionType) -> Definition | None:
    """The one definition in the file that compiles to this function; none if the file has changed since."""
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = _definitions(text).get((code.co_name, code.co_firstlineno), [])
    matching = [node for node, compiled in found if _essence(compiled) == _essence(code)]
    return matching[0] if matching else None


def _essence(code: types.CodeType) -> list[Any]:
    return [
        (each.co_code, each.co_names, [c for c in each.co_consts if not isinstance(c, types.CodeType)])
        for each in _codes(code)
    ]


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> dict[tuple[str, int], list[tuple[Definition, types.CodeType]]]:
    """By name and first line. Lambdas that share a line are paired with their code in the order of the text."""
    try:
        tree = ast.parse(text)
        codes = list(_codes(compile(tree, "", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return {}
    nodes: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.Lambda)):
            line = min([node.lineno, *(decorator.lineno for decorator in getattr(node, "decorator_list", ()))])
            nodes.setdefault((getattr(node, "name", "<lambda>"), line), []).append(node)
    compiled: dict[tuple[str, int], list[types.CodeType]] = {}
    for code in codes:
        compiled.setdefault((code.co_name, code.co_firstlineno), []).append(code)
    return {
        key: list(zip(sorted(found, key=lambda node: node.col_offset), compiled[key], strict=True))
        for key, found in nodes.items()
        if len(found) == len(compiled.get(key, ())) and (len(found) == 1 or _in_text_order(found, compiled[key]))
    }


def _in_text_order(nodes: list[Definition], codes: list[types.CodeType]) -> bool:
    """Python compiles `a if b else c` out of order, so each lambda must have its code's names and constants."""
    for node, code in zip(sorted(nodes, key=lambda node: node.col_offset), codes, strict=True):
        leaves = list(ast.walk(node))
        names = {x.id for x in leaves if isinstance(x, ast.Name)} | {
            x.attr for x in leaves if isinstance(x, ast.Attribute)
        }
        constants = [x.value for x in leaves if isinstance(x, ast.Constant)]
        scalars = [c for c in code.co_consts if isinstance(c, (str, int, float))]
        if not set(code.co_names) <= names or any(c not in constants for c in scalars):
            return False
    return True
