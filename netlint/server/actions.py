"""Quick fixes: the edits that findings offer, and comments that hide a finding."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from functools import lru_cache

from lsprotocol import types as lsp

from netlint.model import codes
from netlint.model.findings import Edit, Finding
from netlint.report.fixable import fixable, is_safe
from netlint.report.style import printable
from netlint.server.diagnostics import diagnostic, placed_findings
from netlint.server.text import Place, Text
from netlint.server.view import View
from netlint.source.syntax.comments import comments_in
from netlint.source.syntax.text import is_python

_NOT_TO_HIDE = (codes.SYNTAX_ERROR, codes.STALE_SUPPRESSION, codes.UNREADABLE_SUPPRESSION)
_IGNORE = re.compile(r"#\s*netlint:\s*ignore\s*\[[^\]]+(?=\])")


def quick_fixes(view: View, wanted: Place, *, notes: bool) -> list[lsp.CodeAction]:
    """For the findings on these lines. The result must be that of the present text."""
    text, lines = wanted.text, wanted.range
    wanted = Place(text, text.line(lines.start.line).start, text.line(lines.end.line).end)
    actions: dict[tuple[str, int], lsp.CodeAction] = {}
    for finding, place in placed_findings(view, notes=notes):
        for title, edit, is_preferred in _offers(view, finding, place) if place.touches(wanted) else ():
            shown, change = [diagnostic(finding, place, text, view)], lsp.WorkspaceEdit({text.uri: [edit]})
            action = lsp.CodeAction(printable(title), lsp.CodeActionKind.QuickFix, shown, is_preferred, edit=change)
            actions.setdefault((title, edit.range.start.line), action)
    return list(actions.values())


def _offers(view: View, finding: Finding, place: Place) -> Iterator[tuple[str, lsp.TextEdit, bool]]:
    text = place.text
    if text is view.config and finding in fixable(view.result) and (edit := _fix(text, finding.edits)):
        steps = (f'add "{x.option}": {x.code}' if x.option else f"change to {x.code}" for x in finding.edits)
        title = ", ".join(dict.fromkeys(steps))
        yield title[0].upper() + title[1:], edit, is_safe(finding)
    can_hide = finding.code not in _NOT_TO_HIDE and (text is not view.config or is_python(text.path, text.content))
    if can_hide and (edit := _ignore_comment(text, place.range.start.line, finding.code)):
        yield f"Ignore {finding.code} here", edit, False


@lru_cache(maxsize=8)  # an editor asks whenever the cursor moves
def _fix(text: Text, edits: tuple[Edit, ...]) -> lsp.TextEdit | None:
    from netlint.rewrite.edits import Editor, NotEditable  # libcst is slow to import, and only this needs it here

    with contextlib.suppress(NotEditable, UnicodeError):
        changed, applied = Editor(text.content.encode()).apply(edits)
        if len(applied) == len(edits):
            new = changed.decode()
            head, tail = _common_ends(text.content, new)
            while head and (new[head - 1].isalnum() or new[head - 1] == "_"):  # whole words read better in a preview
                head -= 1
            while tail and (new[-tail].isalnum() or new[-tail] == "_"):
                tail -= 1
            return Place(text, head, len(text.content) - tail).edit(new[head : len(new) - tail])
    return None


def _common_ends(old: str, new: str) -> tuple[int, int]:
    """How many characters are the same at the start, and of the rest at the end."""
    head = len(os.path.commonprefix([old, new]))  # noqa: RUF071
    return head, len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]]))  # noqa: RUF071


def _ignore_comment(text: Text, number: int, code: str) -> lsp.TextEdit | None:
    """None if the line has no room for one, as within a long string."""
    line, comment = text.line(number), f"# netlint: ignore[{code}]"
    end = Place(text, line.end, line.end)
    if present := comments_in(text.path, text.content).get(number + 1):
        if found := _IGNORE.search(line.written, present.location.column - 1):
            return Place(text, line.start + found.end(), line.start + found.end()).edit(f", {code}")
        if number == 0 and not present.code_before.strip():  # the "#!" line stays as it is
            return end.edit(f"\n{comment}")
    commented = f"{text.content[: line.end]}  {comment}"
    has_room = number + 1 in comments_in(text.path, commented) and (present or not line.written.endswith("\\"))
    return end.edit(f"  {comment}") if has_room else None
