"""Apply the edits of findings to a file's bytes, through libcst."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from netlint.model.findings import Edit

_Range = tuple[int, int, int, int]


class NotEditable(Exception):
    """The file cannot be rewritten without changing more than the edits ask for."""


class Editor:
    """One parsed file, to which any set of edits can be applied."""

    def __init__(self, content: bytes) -> None:
        self._wrapper = MetadataWrapper(parse(content), unsafe_skip_copy=True)
        self._content = content
        self._positions = self._wrapper.resolve(PositionProvider)

    def apply(self, edits: Sequence[Edit]) -> tuple[bytes, list[Edit]]:
        """The new content, and the edits that found their place."""
        module, rewriter = self._wrapper.module, _Rewriter(self._positions, edits)
        return printed(self._content, module, module.visit(rewriter)), rewriter.applied


def parse(content: bytes) -> cst.Module:
    try:
        return cst.parse_module(content)
    except (cst.ParserSyntaxError, SyntaxError, ValueError) as error:
        raise NotEditable("it is not plain Python") from error


def printed(content: bytes, module: cst.Module, changed: cst.Module) -> bytes:
    """The bytes of `changed`, where `module` is what `content` was parsed to."""
    before = module.bytes
    return changed.bytes if before == content else _with_original_bytes(content, before, changed.bytes)


def _with_original_bytes(original: bytes, printed: bytes, changed: bytes) -> bytes:
    """libcst prints a few oddities, such as `except E :`, without their spaces. Unedited lines keep them."""
    from difflib import SequenceMatcher

    old, before, after = (text.splitlines(keepends=True) for text in (original, printed, changed))
    if len(old) != len(before):
        raise NotEditable("libcst would not keep its layout")
    lines = []
    for action, start, end, new_start, new_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if action != "equal" and old[start:end] != before[start:end]:
            raise NotEditable("libcst would not keep its layout")
        lines += old[start:end] if action == "equal" else after[new_start:new_end]
    return b"".join(lines)


class _Rewriter(cst.CSTTransformer):
    def __init__(self, positions: Any, edits: Sequence[Edit]) -> None:
        self._positions = positions
        self._edits: dict[_Range, list[Edit]] = {}
        for edit in edits:
            place = edit.location
            self._edits.setdefault((place.line, place.column, place.end_line, place.end_column), []).append(edit)
        self.applied: list[Edit] = []

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if not isinstance(original_node, cst.BaseExpression):
            return updated_node
        for edit in self._edits.pop(self._range(original_node), ()):
            around = cst.Module([]).code_for_node(updated_node) + edit.location.text
            value = cst.parse_expression(_quoted_like(edit.code, around))
            if edit.option is None:
                changed: cst.BaseExpression | None = _replaced(updated_node, value)
            elif edit.action == "add_option":
                changed = _added(updated_node, edit.option, value, around)
            else:
                changed = _with_key(updated_node, edit.option, value if edit.action == "rename_option" else None)
            if changed is not None:
                updated_node = changed
                self.applied.append(edit)
        return updated_node

    def _range(self, node: cst.BaseExpression) -> _Range:
        """As CPython counts it: a tuple's own brackets belong to it."""
        bracketed = isinstance(node, cst.Tuple) and node.lpar
        start = self._positions[node.lpar[-1] if bracketed else node].start
        end = self._positions[node.rpar[0] if bracketed else node].end
        return start.line, start.column + 1, end.line, end.column + 1


def _quoted_like(code: str, around: str) -> str:
    """With single quotes, if the code around it has them."""
    quote = re.search("['\"]", around)
    return code.replace('"', "'") if quote and quote[0] == "'" and "'" not in code else code


def _replaced(old: cst.BaseExpression, value: cst.BaseExpression) -> cst.BaseExpression:
    if isinstance(old, cst.Tuple):
        return value.with_changes(lpar=(*old.lpar[:-1], *value.lpar), rpar=(*value.rpar, *old.rpar[1:]))
    return value.with_changes(lpar=(*old.lpar, *value.lpar), rpar=(*value.rpar, *old.rpar))


def _added(
    holder: cst.BaseExpression, option: str, value: cst.BaseExpression, around: str
) -> cst.BaseExpression | None:
    if isinstance(holder, cst.Dict):
        key = cst.SimpleString(_quoted_like(f'"{option}"', around))
        starred = [isinstance(element, cst.StarredDictElement) for element in holder.elements]
        opening = holder.lbrace.whitespace_after
        return holder.with_changes(elements=_inserted(holder.elements, cst.DictElement(key, value), starred, opening))
    is_dict_call = isinstance(holder, cst.Call) and isinstance(holder.func, cst.Name) and holder.func.value == "dict"
    if isinstance(holder, cst.Call) and is_dict_call and option.isidentifier() and option not in ("from", "class"):
        if any(argument.keyword is None and argument.star != "**" for argument in holder.args):
            return None  # A keyword would override the dict that comes before it, for every layer made here.
        return with_keyword(holder, option, value)
    return None


def keyword_argument(name: str, value: cst.BaseExpression) -> cst.Arg:
    return cst.Arg(value, cst.Name(name), cst.AssignEqual(cst.SimpleWhitespace(""), cst.SimpleWhitespace("")))


def with_keyword(call: cst.Call, name: str, value: cst.BaseExpression) -> cst.Call:
    """For a call whose arguments all have keywords."""
    new, starred = keyword_argument(name, value), [argument.star == "**" for argument in call.args]
    return call.with_changes(args=_inserted(call.args, new, starred, call.whitespace_before_args))


def _with_key(holder: cst.BaseExpression, option: str, new: Any) -> cst.BaseExpression | None:
    """With the option under the `new` key, or without it."""
    field = "elements" if isinstance(holder, cst.Dict) else "args"
    items = list(getattr(holder, field, ()))
    index = next((index for index, item in enumerate(items) if _key_of(item) == option), None)
    if index is None:
        return None
    old = items[index]
    if new is not None:
        key = {"key": new} if field == "elements" else {"keyword": cst.Name(new.evaluated_value)}
        items[index] = old.with_changes(**key)
    else:
        del items[index]
        if items and index == len(items):  # The last item holds the layout of the closing bracket.
            closing = {"whitespace_after_arg": old.whitespace_after_arg} if field == "args" else {}
            items[-1] = items[-1].with_changes(comma=old.comma, **closing)
    changed = holder.with_changes(**{field: items})
    before, after = (cst.Module([]).code_for_node(node).count("#") for node in (holder, changed))
    return changed if before == after else None  # No comment is lost.


def _key_of(item: Any) -> object:
    if isinstance(item, cst.Arg):
        return item.keyword and item.keyword.value
    return getattr(getattr(item, "key", None), "evaluated_value", None)


def _inserted(items: Sequence[Any], new: Any, starred: list[bool], opening: Any) -> list[Any]:
    """Before any `**`, so that what a caller passes in still wins; else before the last item.

    The last item holds the layout of the closing bracket, and any comment that speaks of the whole.
    """
    if not items:
        return [new]
    index = starred.index(True) if any(starred) else len(items) - 1
    before = items[index - 1].comma.whitespace_after if index else opening
    if index == len(items) - 1 and not starred[index] and not isinstance(before, cst.ParenthesizedWhitespace):
        last = items[index]
        closing = {"whitespace_after_arg": last.whitespace_after_arg} if isinstance(last, cst.Arg) else {}
        plain = {"whitespace_after_arg": cst.SimpleWhitespace("")} if closing else {}
        comma = cst.Comma(whitespace_after=cst.SimpleWhitespace(" "))
        return [*items[:-1], last.with_changes(comma=comma, **plain), new.with_changes(comma=last.comma, **closing)]
    if isinstance(before, cst.ParenthesizedWhitespace):
        line_end = cst.TrailingWhitespace(newline=before.first_line.newline)
        gap: Any = before.with_changes(first_line=line_end, empty_lines=())
    else:
        gap = cst.SimpleWhitespace(" ")
    return [*items[:index], new.with_changes(comma=cst.Comma(whitespace_after=gap)), *items[index:]]
