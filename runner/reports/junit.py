"""junit.xml: one suite for each target."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ctrun.runner.results.record import CaseVerdict, RunRecord, TargetResult
from ctrun.runner.results.wording import (
    case_details,
    figure_text,
    readings_text,
    test_details,
    twin_text,
)
from ctrun.runner.text import printable

# CI servers show a skipped test as green, so what was not judged is an error.
_TAGS = {"fail": "failure", "error": "error", "incomplete": "error"}


def junit_xml(record: RunRecord) -> bytes:
    root = Element("testsuites", name=f"ctrun {record.suite}")
    for target in record.targets:
        root.append(_suite(record, target))
    for element in (root, *root):
        tags = Counter(child.tag for child in element.iter())
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(total, str(tags[tag]))
    indent(root)
    xml: bytes = tostring(root, "utf-8", xml_declaration=True)
    return xml


def _suite(record: RunRecord, target: TargetResult) -> Element:
    suite = Element("testsuite", name=printable(target.name), timestamp=record.started)
    properties = SubElement(suite, "properties")
    for name, value in (
        ("verdict", target.verdict),
        ("statement", target.statement),
        *([("unusual", "\n".join(target.unusual))] if target.unusual else []),
        ("readings", readings_text(record)),
        ("notes", " ".join(record.notes)),
        *((test.name, "\n".join(lines)) for test in target.tests if (lines := test_details(test))),
        *([("twin", "\n".join(target.twin.summary))] if target.twin else []),
    ):
        SubElement(properties, "property", name=name, value=printable(value))

    def add(name: str, verdict: CaseVerdict, message: str, lines: list[str]) -> Element:
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))
        text = printable("\n".join(lines))
        if tag := _TAGS.get(verdict):
            SubElement(case, tag, type=verdict, message=printable(message)).text = text
        elif text:
            SubElement(case, "system-out").text = text
        return case

    for case in target.cases:
        lines = [*map(figure_text, case.figures or []), *case_details(case)]
        lines += filter(None, [twin_text(case)])
        add(case.id, case.verdict, case.reason or "", lines).set("time", f"{case.seconds or 0:.3f}")
    verdicts = {"pass", *(case.verdict for case in target.cases)}
    if limits := target.cost and target.cost.limits:
        lines = [*map(figure_text, limits.figures), *test_details(limits)]
        add("cost limits", limits.verdict, limits.summary, lines)
        verdicts |= {limits.verdict} - {test.verdict for test in target.tests}
    # A run can miss a pass although every case passed: by a total, or by a missing test.
    if target.verdict not in verdicts:
        figures = [figure_text(figure) for test in target.tests for figure in test.figures]
        add("verdict", target.verdict, target.statement, figures)
    # The twin decides no verdict, so it has no test case. CI servers show this text.
    if target.twin:
        extras = (f"{c.id}: {twin_text(c)}" for c in target.extra_cases or [] if c.twin != "same")
        SubElement(suite, "system-out").text = printable("\n".join([*target.twin.summary, *extras]))
    return suite
