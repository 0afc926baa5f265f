"""What an old release made of a config, kept so that it need not be installed. scripts/old_releases.py records."""

import json

from support.oracle import lint

from netlint.verify.built import Built
from netlint.verify.compare import compare

RUN_TIME_ERRORS = ("NL401", "NL404")


def row_of(release, text, report):
    """Of the traceback, only the names of the functions stay."""
    if error := report.get("error"):
        error.update(message=error["message"][:200], frames=[["", 0, frame[2], ""] for frame in error["frames"][-2:]])
    return {"release": release, "text": text, "report": report}


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def disagreements(row):
    result = lint(row["text"], release=row["release"])
    assert not result.problems, (result.problems, row["text"])
    return compare(Built.from_report(row["report"]), result, RUN_TIME_ERRORS)
