"""Rewrites a file's imports from RETURNN, and its calls of `Dim` and `Data`, for a later release.

This goes by the text alone, so it reaches code that no evaluation runs.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, QualifiedNameProvider

from netlint.model import modules
from netlint.model.dialect import Dialect
from netlint.model.release import Release
from netlint.rewrite.edits import keyword_argument, parse, printed, with_keyword
from netlint.source.interpreter.origins import FLAT_MODULES, canonical
from netlint.source.library.returnn import OLD_DIM_PARAMETERS, OLD_TENSOR_PARAMETERS
from netlint.source.syntax.scopes import dotted_name


def bring_forward(content: bytes, old: Release, new: Release) -> bytes:
    wrapper = MetadataWrapper(parse(content), unsafe_skip_copy=True)
    calls_change = Dialect(new).has("dim_needs_dimension") and not Dialect(old).has("dim_needs_dimension")
    rewriter = _Rewriter(new, wrapper.resolve(QualifiedNameProvider) if calls_change else {})
    return printed(content, wrapper.module, wrapper.module.visit(rewriter))


class _Rewriter(cst.CSTTransformer):
    def __init__(self, release: Release, names: Mapping[cst.CSTNode, Any]) -> None:
        self._release, self._names = release, names

    def _moved(self, module: str) -> str:
        """Where a flat module is in the release."""
        if module.removeprefix("returnn.") not in FLAT_MODULES or modules.missing_module(
            canonical(module), self._release
        ):
            return module
        return canonical(module)

    def leave_Import(self, original_node: cst.Import, updated_node: cst.Import) -> cst.Import:
        aliases = []
        for alias in updated_node.names:
            name = dotted_name(alias.name)
            if (moved := self._moved(name)) != name and (alias.asname or "." not in name):
                alias = alias.with_changes(
                    name=cst.parse_expression(moved), asname=alias.asname or cst.AsName(cst.Name(name))
                )
            aliases.append(alias)
        return updated_node.with_changes(names=aliases)

    def leave_ImportFrom(self, original_node: cst.ImportFrom, updated_node: cst.ImportFrom) -> Any:
        if updated_node.relative or updated_node.module is None:
            return updated_node
        written = dotted_name(updated_node.module)
        module = self._moved(written)
        homes: dict[str, list[cst.ImportAlias]] = {}
        for alias in () if isinstance(updated_node.names, cst.ImportStar) else updated_node.names:
            name = dotted_name(alias.name)
            is_gone = modules.missing_name(module, name, self._release)
            homes.setdefault((is_gone and modules.home_of(name, self._release)) or module, []).append(alias)
        if homes.keys() <= {written} and module == written:
            return updated_node
        if len(homes) <= 1:
            return updated_node.with_changes(module=cst.parse_expression(next(iter(homes), module)))
        plain = {home: [x.with_changes(comma=cst.MaybeSentinel.DEFAULT) for x in each] for home, each in homes.items()}
        return cst.FlattenSentinel(cst.ImportFrom(_dotted(home), names) for home, names in plain.items())

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.Call:
        found = self._names.get(original_node.func, ())
        paths = {canonical(name.name) for name in (found() if callable(found) else found)}
        if (
            not paths
            or not all(path.startswith("returnn.") for path in paths)
            or any(x.star for x in updated_node.args)
        ):
            return updated_node
        classes = {path.rpartition(".")[2] for path in paths}
        if classes <= {"Dim", "DimensionTag"}:
            return _new_dim_call(updated_node)
        return _by_keyword(updated_node, OLD_TENSOR_PARAMETERS[:3], keep=1) if classes == {"Data"} else updated_node


def _dotted(name: str) -> Any:
    return cst.parse_expression(name)


def _new_dim_call(call: cst.Call) -> cst.Call:
    positional = [argument.value for argument in call.args if argument.keyword is None]
    if len(positional) > len(OLD_DIM_PARAMETERS) or (len(positional) == 1 and not _is_kind(positional[0])):
        return call
    call = _by_keyword(call, OLD_DIM_PARAMETERS)
    if any(argument.keyword and argument.keyword.value == "dimension" for argument in call.args):
        return call
    return with_keyword(call, "dimension", cst.Name("None"))


def _is_kind(value: cst.BaseExpression) -> bool:
    """A lone positional argument may as well be the dimension, in a file that is new already."""
    return isinstance(value, cst.Attribute) and "Types" in cst.Module([]).code_for_node(value.value)


def _by_keyword(call: cst.Call, parameters: tuple[str, ...], keep: int = 0) -> cst.Call:
    """The first `keep` arguments stay positional."""
    arguments, count = list(call.args), sum(argument.keyword is None for argument in call.args)
    for index in range(keep, count) if count <= len(parameters) else ():
        named = keyword_argument(parameters[index], arguments[index].value)
        arguments[index] = arguments[index].with_changes(keyword=named.keyword, equal=named.equal)
    return call.with_changes(args=arguments)
