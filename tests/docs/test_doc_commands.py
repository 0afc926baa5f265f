"""The commands that the README and docs/ show print what is shown."""

import re

import pytest
from support.doc_commands import BLOCK, ROOT, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_COMMANDS = [page for page in PAGES if "```console" in page.read_text(encoding="utf-8")]


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_shown_output_is_what_is_printed(page, tmp_path):
    steps = run_page(page.read_text(encoding="utf-8"), tmp_path)
    assert steps
    for step in steps:
        if not step.matches:
            advice = f"`python tests/support/doc_commands.py {page.relative_to(ROOT)}` rewrites it"
            assert step.printed == step.shown, f"$ {step.command}\n{advice}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_netlint_command_escapes_the_tests(page):
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        if block["info"].strip() in ("", "sh", "bash", "shell"):
            assert not re.search(r"(?m)^(\$ )?netlint ", block["body"]), "show it in a ```console block"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_within_the_project_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)[^)]*\)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_harness_tells_right_from_wrong(tmp_path):
    page = (
        '```text title="a b/c.txt"\none\ntwo\nthree\n```\n'
        "```console\n$ cat 'a b/c.txt'\none\n...\n$ cat 'a b/c.txt'\none\nthree\n$ false\n$ echo $?\n1\n$ echo x\n```\n"
    )
    assert [step.matches for step in run_page(page, tmp_path)] == [True, False, True, True, False]
