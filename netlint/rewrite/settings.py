"""Sets a config's top-level settings."""

from __future__ import annotations

import libcst as cst
from libcst import matchers as m

from netlint.rewrite.edits import parse, printed


def with_setting(content: bytes, name: str, code: str, *, instead_of: str | None = None) -> bytes:
    """Replaces the last plain assignment to the setting or to `instead_of`, or else adds one."""
    module = parse(content)
    body, new = list(module.body), cst.Assign([cst.AssignTarget(cst.Name(name))], cst.parse_expression(code))
    if (index := _last_assignment(body, instead_of or name)) is not None:
        body[index] = body[index].with_changes(body=[new])
    else:
        after = _last_assignment(body, "use_tensorflow")
        body.insert(len(body) if after is None else after + 1, cst.SimpleStatementLine([new]))
    return printed(content, module, module.with_changes(body=body))


def _last_assignment(body: list[cst.SimpleStatementLine | cst.BaseCompoundStatement], name: str) -> int | None:
    assignment = m.SimpleStatementLine([m.Assign([m.AssignTarget(m.Name(name))])])
    return max((index for index, statement in enumerate(body) if m.matches(statement, assignment)), default=None)
