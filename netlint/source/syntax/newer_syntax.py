"""Valid Python that the interpreter running netlint is too old to know must not be called a syntax error."""

from __future__ import annotations

import ast
import re
import sys
import warnings

_TYPE_PARAMETERS = re.compile(r"(?m)^([ \t]*(?:async +)?(?:def|class|type) +\w+)(\[(?:[^][\n]|\[[^][\n]*\])+\])")
_TYPE_ALIAS = re.compile(r"(?m)^([ \t]*)type( +\w+ *=)")
_EXCEPT_STAR = re.compile(r"(?m)^([ \t]*except *)\*")
_STRING_OR_COMMENT = re.compile(r"#[^\n]*|(?<!\w)(?P<prefix>[A-Za-z]{0,2})(?P<quote>\"\"\"|'''|\"|')")
_MOST_FIELD_CHARACTERS = 200
"""CPython does not see the fields of a blanked f-string, so only their length bounds their nesting."""


def without_newer_syntax(code: str, mode: str) -> ast.AST | None:
    """CPython's tree of the code with the syntax of Python 3.11 to 3.13 blanked, if that makes it valid."""
    if sys.version_info >= (3, 13):
        return None
    older = _TYPE_PARAMETERS.sub(lambda match: match[1] + " " * len(match[2].encode()), code)
    older = _EXCEPT_STAR.sub(r"\1 ", _TYPE_ALIAS.sub(r"\1_.__\2", older).replace("_.__ ", "_.___"))
    try:
        older = _blank_f_strings(older) if sys.version_info < (3, 12) else older
        if older == code:
            return None
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(older, mode=mode)
            compile(older, "<config>", mode, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return tree


def _blank_f_strings(code: str) -> str:
    parts, done, position = [], 0, 0
    while match := _STRING_OR_COMMENT.search(code, position):
        position = _string_end(code, match) if match["quote"] else match.end()
        if match["quote"] and "f" in match["prefix"].lower():
            lines = code[match.end() : position - len(match["quote"])].split("\n")
            blank = "\\\n".join("_" * len(line.encode()) for line in lines)
            parts += [code[done : match.end()], blank, match["quote"]]
            done = position
    return "".join([*parts, code[done:]])


def _string_end(code: str, opening: re.Match[str]) -> int:
    quote, has_fields = opening["quote"], "f" in opening["prefix"].lower()
    position, depth, field_start = opening.end(), 0, 0
    while position < len(code):
        if depth and position - field_start > _MOST_FIELD_CHARACTERS:
            break
        if not depth and code.startswith(quote, position):
            return position + len(quote)
        if depth and (inner := _STRING_OR_COMMENT.match(code, position)) and inner["quote"]:
            position = _string_end(code, inner)
            continue
        if code[position] == "\\" or (not depth and code.startswith("{{", position)):
            position += 1
        elif has_fields and code[position] == "{":
            depth, field_start = depth + 1, field_start if depth else position
        elif depth and code[position] == "}":
            depth -= 1
        position += 1
    raise ValueError("unterminated string")
