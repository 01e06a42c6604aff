"""junit.xml: one suite for each target."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ctrun.runner.results.record import Change, RunRecord, TargetResult
from ctrun.runner.results.wording import (
    CHANGE_WORDS,
    baseline_text,
    case_details,
    figure_text,
    readings_text,
    test_details,
    twin_text,
)
from ctrun.runner.text import printable

# CI servers show a skipped test as green, so what was not judged is an error.
_TAGS = {"fail": "failure", "error": "error", "incomplete": "error"}
_TAGS |= {"worse": "failure", "known": "skipped"}  # against a baseline


def junit_xml(record: RunRecord) -> bytes:
    root = Element("testsuites", name=f"ctrun {record.suite}")
    for target in record.targets:
        root.append(_suite(record, target))
    for element in (root, *root):
        tags = Counter(child.tag for child in element.iter())
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(total, str(tags[tag]))
        if record.baseline:
            element.set("skipped", str(tags["skipped"]))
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
        *([("baseline", baseline_text(record.baseline))] if record.baseline else []),
        ("readings", readings_text(record)),
        ("notes", " ".join(record.notes)),
        *((test.name, "\n".join(lines)) for test in target.tests if (lines := test_details(test))),
        *([("twin", "\n".join(target.twin.summary))] if target.twin else []),
    ):
        SubElement(properties, "property", name=name, value=printable(value))

    def add(name: str, verdict: str, message: str, lines: list[str]) -> Element:
        case = SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name))
        text = printable("\n".join(lines))
        if tag := _TAGS.get(verdict):
            SubElement(case, tag, type=verdict, message=printable(message)).text = text
        elif text:
            SubElement(case, "system-out").text = text
        return case

    def add_change(change: Change, lines: list[str]) -> Element:
        message = f"{CHANGE_WORDS[change.kind]}: {change.text}"
        return add(change.id, change.kind, message, [message, *lines])

    changes = {c.id: c for c in record.baseline.targets[target.name]} if record.baseline else {}
    for case in target.cases:
        lines = [*map(figure_text, case.figures or []), *case_details(case)]
        lines += filter(None, [twin_text(case)])
        if change := changes.pop(case.id, None):
            element = add_change(change, lines)
        else:
            element = add(case.id, case.verdict, case.reason or "", lines)
        element.set("time", f"{case.seconds or 0:.3f}")
    verdicts = {"pass", *(case.verdict for case in target.cases)}
    if limits := target.cost and target.cost.limits:
        lines = [*map(figure_text, limits.figures), *test_details(limits)]
        if change := changes.pop(limits.name, None):
            add_change(change.replace(id="cost limits"), lines)
        else:
            add("cost limits", limits.verdict, limits.summary, lines)
        verdicts |= {limits.verdict} - {test.verdict for test in target.tests}
    for change in changes.values():
        add_change(change, [])
    # A run can miss a pass although every case passed: by a total, or by a missing test.
    if target.verdict not in verdicts and not record.baseline:
        figures = [figure_text(figure) for test in target.tests for figure in test.figures]
        add("verdict", target.verdict, target.statement, figures)
    # The twin decides no verdict, so it has no test case. CI servers show this text.
    if target.twin:
        extras = (f"{c.id}: {twin_text(c)}" for c in target.extra_cases or [] if c.twin != "same")
        SubElement(suite, "system-out").text = printable("\n".join([*target.twin.summary, *extras]))
    return suite
