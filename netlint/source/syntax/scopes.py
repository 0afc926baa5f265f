"""Which names a function binds, as Python decides before it runs the body."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator, Sequence

import libcst as cst

from netlint.source.syntax.nodes import Scope, descendants, statements_of
from netlint.source.syntax.parsing import Source

_PRIVATE = re.compile(r"\b__\w+\b(?<!__)")
_OWN_SCOPES = (cst.FunctionDef, cst.ClassDef, cst.Lambda)


def scope_of(body: cst.CSTNode, source: Source) -> Scope:
    """The scope of a block, or of a lambda's expression. Parameters are not in it."""
    key = -id(body)  # A lambda's body may be a literal, which is cached under its id.
    scope: Scope | None = source.cache.get(key)
    if scope is None:
        scope = source.cache[key] = Scope()
        _collect(body, scope)
        if ":=" in source.text or "yield" in source.text:
            for node in descendants(body, _OWN_SCOPES):
                if type(node) is cst.NamedExpr:
                    scope.locals.add(dotted_name(node.target))
                scope.is_generator |= type(node) is cst.Yield
        scope.locals -= scope.globals | scope.nonlocals
    return scope


def docstring_of(body: cst.CSTNode) -> str | None:
    first = statements_of(body)[0] if isinstance(body, cst.BaseSuite) else None
    if isinstance(first, cst.Expr) and isinstance(first.value, (cst.SimpleString, cst.ConcatenatedString)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            text = first.value.evaluated_value
        return text if isinstance(text, str) else None
    return None


def mangle_private_names(node: cst.ClassDef, source: Source) -> None:
    """Python's compiler spells `__size` as `_Class__size` throughout a class, but for the keywords of calls."""
    if id(node) in source.cache or not _PRIVATE.search(source.text) or not (owner := node.name.value.lstrip("_")):
        return
    source.cache[id(node)] = True
    parts = list(descendants(node.body, (cst.ClassDef,)))
    keywords = {id(part.keyword) for part in parts if isinstance(part, cst.Arg)}
    for part in [*parts, *(part.name for part in parts if isinstance(part, cst.ClassDef))]:
        if type(part) is cst.Name and _PRIVATE.fullmatch(part.value) and id(part) not in keywords:
            object.__setattr__(part, "value", f"_{owner}{part.value}")


def dotted_name(node: cst.CSTNode) -> str:
    if isinstance(node, cst.Attribute):
        return f"{dotted_name(node.value)}.{node.attr.value}"
    return cst.ensure_type(node, cst.Name).value


def captured_names(pattern: cst.CSTNode) -> list[cst.Name]:
    """The names that a pattern of a `match` statement binds."""
    found = (getattr(part, "rest", None) or getattr(part, "name", None) for part in descendants(pattern))
    return [name for name in found if name]


def _target_names(target: cst.CSTNode | None) -> Iterator[str]:
    if isinstance(target, cst.Name):
        yield target.value
    elif isinstance(target, (cst.Tuple, cst.List)):
        for element in target.elements:
            yield from _target_names(element.value)


def _collect(node: cst.CSTNode | None, scope: Scope) -> None:
    blocks: Sequence[cst.CSTNode | None] = ()
    targets: Sequence[cst.CSTNode | None] = ()
    match node:
        case cst.Assign():
            targets = [target.target for target in node.targets]
        case None | cst.Expr() | cst.Return():
            return
        case cst.BaseSuite():
            blocks = statements_of(node)
        case cst.AugAssign() | cst.AnnAssign() | cst.Del():
            targets = [node.target]
        case cst.FunctionDef() | cst.ClassDef() | cst.TypeAlias():
            targets = [node.name]
        case cst.Import(names=[*found]) | cst.ImportFrom(names=[*found]):
            scope.locals.update(dotted_name(a.asname.name if a.asname else a.name).split(".")[0] for a in found)
        case cst.Global():
            scope.globals.update(item.name.value for item in node.names)
        case cst.Nonlocal():
            scope.nonlocals.update(item.name.value for item in node.names)
        case cst.If() | cst.While() | cst.For():
            blocks, targets = [node.body, node.orelse], [getattr(node, "target", None)]
        case cst.Else() | cst.Finally():
            blocks = [node.body]
        case cst.Try() | cst.TryStar():
            blocks = [node.body, node.orelse, node.finalbody, *(handler.body for handler in node.handlers)]
            targets = [handler.name.name for handler in node.handlers if handler.name]
        case cst.With():
            blocks, targets = [node.body], [item.asname.name for item in node.items if item.asname]
        case cst.Match():
            blocks = [case.body for case in node.cases]
            targets = [name for case in node.cases for name in captured_names(case.pattern)]
    for target in targets:
        scope.locals.update(_target_names(target))
    for block in blocks:
        _collect(block, scope)
