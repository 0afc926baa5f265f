"""From a path to the text of a config."""

from __future__ import annotations

import codecs
import os
import re
import stat
from typing import NamedTuple

from netlint.model.findings import InputError
from netlint.source import limits

_CODING_LINE = re.compile(rb"(?:[^\n]*\n)?[ \t\f]*#[^\n]*?coding[:=][ \t]*([-\w.]+)")
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Decoded(NamedTuple):
    """Text with `\\n` line ends and no byte order mark, and how it was saved."""

    text: str
    has_byte_order_mark: bool = False
    first_non_utf8_line: int | None = None


def read_text(path: str | os.PathLike[str]) -> str:
    """The decoded text of a file. Raises `InputError` if it is unreadable, too large or no regular file."""
    return decode(read_bytes(os.fspath(path))).text


def read_bytes(path: str) -> bytes:
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            kind = "a directory" if stat.S_ISDIR(mode) else "a named pipe" if stat.S_ISFIFO(mode) else "a device"
            raise InputError(f"{path}: is {kind}; netlint reads only regular files")
        with open(path, "rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from None
    check_size(path, len(data))
    return data


def check_size(path: str, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise InputError(f"{path}: is larger than the file size limit of {limits.FILE_BYTES:,} bytes")


def decode(data: bytes | str) -> Decoded:
    """Decode as UTF-8, as RETURNN does; failing that, by the coding line or as Latin-1."""
    if isinstance(data, str):
        return normalise(data)
    for mark, encoding in _WIDE_MARKS:
        if data.startswith(mark):
            return normalise("\ufeff" + data.decode(encoding, "replace"))
    try:
        return normalise(data.decode("utf-8"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
    declared = _CODING_LINE.match(data)
    try:
        text = data.decode(declared[1].decode() if declared else "latin-1")
    except (LookupError, ValueError):
        text = data.decode("latin-1")
    return normalise(text)._replace(first_non_utf8_line=line)


def normalise(text: str) -> Decoded:
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Decoded(plain, text.startswith("\ufeff"))


def is_python(path: str, text: str) -> bool:
    """Whether RETURNN reads this config as Python."""
    return path.endswith(".py") or text.lstrip().startswith("#!")
