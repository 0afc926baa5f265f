"""Which names a function binds, as Python decides before it runs the body."""

from __future__ import annotations

from collections.abc import Iterator

from netlint.source.syntax.parsing import Node, Source, descendants, kind

_OWN_SCOPES = ("FunctionDef", "ClassDef", "Lambda")


class Scope:
    """The names of one function or class body."""

    def __init__(self) -> None:
        self.locals: set[str] = set()
        self.globals: set[str] = set()
        self.nonlocals: set[str] = set()
        self.is_generator = False


EMPTY_SCOPE = Scope()


def scope_of(body: Node, source: Source) -> Scope:
    """The scope of a block, or of a lambda's expression. Parameters are not in it."""
    key = -id(body)  # A lambda's body may be a literal, which is cached under its id.
    scope: Scope | None = source.cache.get(key)
    if scope is None:
        scope = source.cache[key] = Scope()
        _collect(body, scope)
        if ":=" in source.text or "yield" in source.text:
            for node in descendants(body, _OWN_SCOPES):
                if kind(node) == "NamedExpr":
                    scope.locals.add(node.target.value)
                scope.is_generator |= kind(node) == "Yield"
        scope.locals -= scope.globals | scope.nonlocals
    return scope


def dotted_name(node: Node) -> str:
    return f"{dotted_name(node.value)}.{node.attr.value}" if kind(node) == "Attribute" else str(node.value)


def _target_names(target: Node) -> Iterator[str]:
    if kind(target) == "Name":
        yield target.value
    elif kind(target) in ("Tuple", "List"):
        for element in target.elements:
            yield from _target_names(element.value)


def _collect(node: Node, scope: Scope) -> None:
    blocks: list[Node] = []
    targets: list[Node] = []
    match kind(node):
        case "IndentedBlock" | "SimpleStatementSuite" | "SimpleStatementLine":
            blocks = list(node.body)
        case "Assign":
            targets = [target.target for target in node.targets]
        case "AugAssign" | "AnnAssign" | "Del":
            targets = [node.target]
        case "FunctionDef" | "ClassDef" | "TypeAlias":
            targets = [node.name]
        case "Import" | "ImportFrom" if kind(node.names) != "ImportStar":
            scope.locals.update(dotted_name(a.asname.name if a.asname else a.name).split(".")[0] for a in node.names)
        case "Global":
            scope.globals.update(item.name.value for item in node.names)
        case "Nonlocal":
            scope.nonlocals.update(item.name.value for item in node.names)
        case "If" | "While" | "For":
            blocks, targets = [node.body, node.orelse], [getattr(node, "target", None)]
        case "Else" | "Finally":
            blocks = [node.body]
        case "Try" | "TryStar":
            blocks = [node.body, node.orelse, node.finalbody, *(handler.body for handler in node.handlers)]
            targets = [handler.name.name for handler in node.handlers if handler.name]
        case "With":
            blocks, targets = [node.body], [item.asname.name for item in node.items if item.asname]
        case "Match":
            blocks = [case.body for case in node.cases]
            for part in (part for case in node.cases for part in descendants(case.pattern)):
                if kind(part) in ("MatchAs", "MatchStar", "MatchMapping"):
                    targets.append(part.rest if kind(part) == "MatchMapping" else part.name)
    for target in targets:
        scope.locals.update(_target_names(target))
    for block in blocks:
        _collect(block, scope)
