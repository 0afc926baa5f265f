"""Writes docs/rules.md from the rules' own texts in netlint/rules/."""

import re
from pathlib import Path

from netlint.rules import all_rules

PAGE = Path(__file__).resolve().parent.parent / "docs" / "rules.md"

INTRODUCTION = """\
# Rules

<!-- Generated from netlint/rules/ by `python scripts/generate_rules.py`. -->

An **error** is certain: RETURNN would reject the config, or load weights that do not fit it. A **warning** is probably
a mistake. A **note** is worth knowing, and is shown with `--notes`. `netlint explain CODE` prints one entry of this
page.

Every example here is linted by the tests. A first line `# options: ...` gives the flags to lint it with, and `SAVED`
there stands for a checkpoint of the network under "Saved".
"""


def page() -> str:
    rules = all_rules()
    rows = [
        f"| [{rule.code}](#{rule.code.lower()}-{rule.name}) | {rule.name} | {rule.summary.replace('|', '&#124;')} |"
        for rule in rules
    ]
    table = "\n".join(["| Code | Name | Finds |", "| --- | --- | --- |", *rows, ""])
    return "\n".join([INTRODUCTION, table, *(_one_level_down(rule.text) for rule in rules)])


def _one_level_down(text: str) -> str:
    """A comment in an example looks like a heading, so the code blocks are left out."""
    parts = re.split(r"(?ms)(^```.*?^```$)", text.strip() + "\n")
    return "".join(part if part.startswith("```") else re.sub(r"(?m)^#", "##", part) for part in parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
