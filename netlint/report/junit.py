"""JUnit XML, with one test case for each config."""

from __future__ import annotations

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from netlint.model.result import ConfigResult
from netlint.report.report import Report
from netlint.report.style import printable
from netlint.report.text import headline, render_finding


def render(report: Report, *, notes: bool = False) -> str:
    suite = Element("testsuite", name="netlint")
    if report.run_problems:
        _add_problems(SubElement(suite, "testcase", classname="netlint", name="netlint"), report.run_problems)
    for result in report.results:
        suite.append(_case(result, report, notes))
    root = Element("testsuites", name="netlint")
    root.append(suite)
    for element in (root, suite):
        element.set("tests", str(len(suite)))
        element.set("failures", str(len(suite.findall("testcase/failure"))))
        element.set("errors", str(len(suite.findall("testcase/error"))))
    suite.set("skipped", str(len(suite.findall("testcase/skipped"))))
    indent(root)
    in_ascii = tostring(root, encoding="unicode").encode("ascii", "xmlcharrefreplace").decode()  # right in any locale
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{in_ascii}'


def _case(result: ConfigResult, report: Report, notes: bool) -> Element:
    name = printable(result.config)
    case = Element("testcase", classname="netlint", name=name, file=name)
    shown = [finding for finding in result.findings if notes or finding.severity != "note"]
    failing = [finding for finding in shown if report.fails(finding)]
    if result.problems:
        _add_problems(case, result.problems)
    elif failing:
        failure = SubElement(case, "failure", type=printable(failing[0].code), message=headline(failing[0]))
        failure.text = "\n\n".join(map(render_finding, failing))
        shown = [finding for finding in shown if not report.fails(finding)]
    elif result.unchecked:
        SubElement(case, "skipped", message=printable(f"not checked: {result.unchecked}"))
    if shown:
        SubElement(case, "system-out").text = "\n\n".join(map(render_finding, shown))
    return case


def _add_problems(case: Element, problems: list[str]) -> None:
    SubElement(case, "error", message=printable(problems[0])).text = "\n".join(
        f"netlint: {printable(problem)}" for problem in problems
    )
