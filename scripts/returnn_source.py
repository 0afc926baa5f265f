"""Read from one RETURNN release's source, without running it, which keys its layers and losses take."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from returnn_history import Files, statements

# Until mid-2020 the modules were flat.
LAYER_MODULES = r"tf/layers/\w+|TFNetwork\w*Layer|TFNetworkNeuralTransducer|tf/native_op|TFNativeOp"
UTILITY_MODULES = r"tf/util/basic|TFUtil"
WANTED = rf"(returnn/)?({LAYER_MODULES}|{UTILITY_MODULES})\.py"

LAYER_ALIASES = {"forward": "linear", "hidden": "linear"}
LOSS_ALIASES = {"sse_sigmoid": "bin_ce"}
SET_BY_NETWORK = {"name", "network", "base_network"}
BLOCKS = (ast.stmt, ast.ExceptHandler)
CELL_ROOTS = {"RNNCell", "RecSeqCellOp"}


@dataclass
class Entry:
    """A layer class or loss in one release."""

    name: str
    bases: list[str]
    options: set[str]
    required: set[str]
    flags: set[str]


_ENTRIES: dict[tuple[object, ...], Entry] = {}
"""From one commit to the next, most classes stay as they are."""


@dataclass
class Rewrite:
    """What `transform_config_dict` does to the user's dict."""

    removed: set[str] = field(default_factory=set)
    """Keys that it may take out."""
    filled: set[str] = field(default_factory=set)
    """Keys that it may put in."""
    needed: set[str] = field(default_factory=set)
    """Keys that it always reads."""
    may_have_returned: bool = False


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


@lru_cache(maxsize=20_000)
def source_of(node: ast.AST) -> str:
    return ast.unparse(node)


def is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


@lru_cache(maxsize=20_000)
def method_calls(node: ast.AST, *methods: str) -> list[tuple[ast.expr, ast.Call]]:
    """Each call of one of the methods below `node`, after the object it is called on."""
    return [
        (call.func.value, call)
        for call in ast.walk(node)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute) and call.func.attr in methods
    ]


def keys_called(node: ast.AST, variable: str, method: str, arguments: int | None = None) -> set[str]:
    """The keys in `variable.method("key", ...)`."""
    calls = (call for owner, call in method_calls(node, method) if is_name(owner, variable) and call.args)
    return {key for call in calls if arguments in (None, len(call.args)) and (key := text_of(call.args[0]))}


def keys_indexed(node: ast.AST, variable: str, context: type[ast.expr_context]) -> set[str]:
    """The keys in `variable["key"]`."""
    items = (item for item in ast.walk(node) if isinstance(item, ast.Subscript) and isinstance(item.ctx, context))
    return {key for item in items if is_name(item.value, variable) and (key := text_of(item.slice))}


@lru_cache(maxsize=20_000)
def keys_removed(node: ast.AST, variable: str) -> set[str]:
    return keys_called(node, variable, "pop") | keys_indexed(node, variable, ast.Del)


@lru_cache(maxsize=20_000)
def keys_filled(node: ast.AST, variable: str) -> set[str]:
    """The keys that the code may add. `d["x"] = f(d["x"])` adds none."""
    keys = keys_called(node, variable, "setdefault")
    for statement in ast.walk(node):
        if isinstance(statement, ast.Assign):
            keys |= keys_indexed(statement, variable, ast.Store) - keys_always_read(statement, variable)
    for owner, call in method_calls(node, "update"):
        if is_name(owner, variable):
            for part in ast.walk(call):
                if isinstance(part, ast.keyword) and part.arg:
                    keys.add(part.arg)
                elif isinstance(part, ast.Dict):
                    keys |= {key for item in part.keys if (key := text_of(item))}
    return keys


@lru_cache(maxsize=20_000)
def keys_always_read(statement: ast.stmt, variable: str) -> set[str]:
    """The keys without which the statement raises."""
    code: ast.AST = statement.test if isinstance(statement, (ast.Assert, ast.If)) else statement
    if not isinstance(code, (ast.expr, ast.Assign, ast.Expr)):
        return set()
    if any(isinstance(part, (ast.IfExp, ast.BoolOp, ast.Lambda, ast.comprehension)) for part in ast.walk(code)):
        return set()
    match statement:
        case ast.Assert(test=ast.Compare(left=ast.Constant(value=str(key)), ops=[ast.In()], comparators=[owner])):
            return {key} if is_name(owner, variable) else set()
    return keys_indexed(code, variable, ast.Load) | keys_called(code, variable, "pop", arguments=1)


def parameters_of(function: ast.FunctionDef) -> tuple[list[str], set[str]]:
    """The parameters after `self` or `cls`, and those of them that have no default."""
    spec = function.args
    positional = [argument.arg for argument in spec.args]
    mandatory = set(positional[1 : len(positional) - len(spec.defaults)])
    mandatory |= {arg.arg for arg, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if default is None}
    return positional[1:] + [argument.arg for argument in spec.kwonlyargs], mandatory


def is_parent(owner: ast.expr, lineage: list[str]) -> bool:
    """Whether a method called on `owner` is the inherited one."""
    if isinstance(owner, ast.Call):
        return is_name(owner.func, "super")
    return isinstance(owner, ast.Name) and owner.id in lineage


def module_names(body: Sequence[ast.AST]) -> Iterator[str]:
    """The globals that a module defines or imports."""
    for statement in body:
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            yield statement.name
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            yield from (alias.asname or alias.name.partition(".")[0] for alias in statement.names)
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)):
            names = (part for part in ast.walk(statement) if isinstance(part, ast.Name))
            yield from (name.id for name in names if isinstance(name.ctx, ast.Store))
        else:
            yield from module_names([part for part in ast.iter_child_nodes(statement) if isinstance(part, BLOCKS)])


class Source:
    """One release, given as the content of each file whose path matches `WANTED`."""

    def __init__(self, files: Files) -> None:
        self.classes: dict[str, ast.ClassDef] = {}
        self.utilities: set[str] = set()
        """The globals of the module in which activations are looked up last."""
        for path, content in files.items():
            body = statements(content)
            if re.search(rf"({UTILITY_MODULES})\.py$", path):
                self.utilities.update(module_names(body))
            else:
                self.classes.update({node.name: node for node in body if isinstance(node, ast.ClassDef)})

    def layers(self) -> dict[str, Entry]:
        return self._registry("LayerBase", "layer_class", LAYER_ALIASES)

    def losses(self) -> dict[str, Entry]:
        return self._registry("Loss", "class_name", LOSS_ALIASES)

    def units(self) -> set[str]:
        """The names of RETURNN's own cells."""
        cells = (name for name in self.classes if CELL_ROOTS & set(self._lineage(name)) and name != "BaseRNNCell")
        return {name.removesuffix("Cell").lower() for name in cells}

    def entry(self, class_name: str, name: str = "") -> Entry:
        lineage = self._lineage(class_name)
        key = (name, *(self.classes[ancestor] for ancestor in lineage))
        if key not in _ENTRIES:
            _ENTRIES[key] = self._read_entry(lineage, name)
        return _ENTRIES[key]

    def _read_entry(self, lineage: list[str], name: str) -> Entry:
        options, required, is_open = self._constructor(lineage)
        rewrite = Rewrite()
        self._follow_rewrite(lineage, rewrite)
        for _, method in self._methods(lineage, "get_out_data_from_opts")[:1]:
            required |= parameters_of(method)[1]
        options |= rewrite.removed | ({"class"} if "LayerBase" in lineage else set())
        required = (required - rewrite.filled - {"output"}) | rewrite.needed
        options = {key for key in options - SET_BY_NETWORK if not key.startswith("_")}
        flags = {"open": is_open, "recurrent": self._attribute(lineage, "recurrent")}
        return Entry(name, lineage, options, required & options, {flag for flag, holds in flags.items() if holds})

    def _registry(self, root: str, attribute: str, aliases: dict[str, str]) -> dict[str, Entry]:
        entries = {}
        for class_name in self.classes:
            name = self._attribute([class_name], attribute)
            if name and isinstance(name, str) and root in self._lineage(class_name):
                entries[name] = self.entry(class_name, name)
        return entries | {alias: entries[name] for alias, name in aliases.items() if name in entries}

    def _lineage(self, name: str) -> list[str]:
        """The class and its ancestors, nearest first. No layer, loss or cell has two bases."""
        bases = self.classes[name].bases if name in self.classes else []
        parent = ast.unparse(bases[0]).rpartition(".")[2] if bases else "object"
        return [name] if parent in ("object", name) else [name, *self._lineage(parent)]

    def _attribute(self, lineage: list[str], attribute: str) -> object:
        for name in lineage:
            for statement in self.classes[name].body:
                match statement:
                    case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=value):
                        if is_name(target, attribute) and isinstance(value, ast.Constant):
                            return value.value
        return None

    def _methods(self, lineage: list[str], method: str) -> list[tuple[list[str], ast.FunctionDef]]:
        """Each definition of the method, nearest first, after the ancestors of the class that holds it."""
        return [
            (lineage[index + 1 :], node)
            for index, name in enumerate(lineage)
            for node in self.classes[name].body
            if isinstance(node, ast.FunctionDef) and node.name == method
        ]

    def _constructor(self, lineage: list[str]) -> tuple[set[str], set[str], bool]:
        """The keywords that the `__init__` chain takes, those it must get, and whether it swallows any other."""
        ancestors, init = self._methods(lineage, "__init__")[0]
        names, required = parameters_of(init)
        if not init.args.kwarg:
            return set(names), required, False
        rest = init.args.kwarg.arg
        own = set(names) | keys_removed(init, rest)
        # Until 2021, batch norm took out whichever keys one of its methods has for parameters.
        for method in re.findall(r"getargspec\(self\.(\w+)\)", source_of(init)):
            own |= set(parameters_of(self._methods(lineage, method)[0][1])[0][1:])
        calls = [
            call
            for owner, call in method_calls(init, "__init__")
            if is_parent(owner, ancestors) and any(k.arg is None and is_name(k.value, rest) for k in call.keywords)
        ]
        if not calls:
            inherited = self._constructor(ancestors)[0] if ancestors else set()
            return own | inherited, required, True
        inherited, inherited_required, is_open = self._constructor(ancestors)
        parent_names = parameters_of(self._methods(ancestors, "__init__")[0][1])[0]
        # What the class itself passes on is not the user's to give: Python refuses a keyword given twice.
        passed = [{k.arg for k in call.keywords if k.arg} | set(parent_names[: len(call.args)]) for call in calls]
        supplied = set.union(*passed) | keys_filled(init, rest)
        return own | (inherited - set.intersection(*passed)), required | (inherited_required - supplied), is_open

    def _follow_rewrite(self, lineage: list[str], rewrite: Rewrite) -> None:
        for ancestors, method in self._methods(lineage, "transform_config_dict")[:1]:
            variable = parameters_of(method)[0][0]
            for statement in method.body:
                if not rewrite.may_have_returned:
                    rewrite.needed |= keys_always_read(statement, variable) - rewrite.filled
                rewrite.removed |= keys_removed(statement, variable)
                rewrite.filled |= keys_filled(statement, variable)
                if not isinstance(statement, ast.FunctionDef):
                    rewrite.may_have_returned |= any(isinstance(part, ast.Return) for part in ast.walk(statement))
                if any(is_parent(owner, ancestors) for owner, _ in method_calls(statement, "transform_config_dict")):
                    self._follow_rewrite(ancestors, rewrite)
