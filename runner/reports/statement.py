"""statement.html: what a run shows, on one or two printed pages for a customer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from ctrun.runner.files.hashes import sha256
from ctrun.runner.reports.pages import render, template_text
from ctrun.runner.reports.scope import is_narrowed, selection_text, share_text
from ctrun.runner.results import wording
from ctrun.runner.results.record import RunRecord, TargetResult, TestResult
from ctrun.runner.text import count

_MOST_NOTES = 14
_MOST_PROGRAMS = 12
_RESULTS = {"pass": "passed", "fail": "failed", "error": "no result", "incomplete": "not complete"}


@dataclass(frozen=True)
class Basis:
    """What only a suite can say about the result of one of its targets."""

    subject: str = "The implementation"
    data: Mapping[str, str] = field(default_factory=dict)
    """Facts on the test data, by their labels."""
    methods: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """For the name of a test, its clause and its method."""
    missing: Sequence[str] = ()
    """Each of these sentences prevents a claim of conformance."""
    rests_on: Sequence[str] = ()
    readings: Mapping[str, str] = field(default_factory=dict)
    """The meaning of each reading that this result depends on."""


def plain_basis(record: RunRecord, target: TargetResult) -> Basis:
    """The basis for a suite that has no words of its own."""
    undecided = "This suite compares outputs. It does not decide conformance to a standard."
    data = {"Vectors": file_name(package["path"])} if (package := _package(record)) else {}
    if suite_file := record.sources.get("suite_file"):
        data["Suite file"] = f"{file_name(suite_file['path'])}, cases {suite_file['sha256']}"
    is_undecided = target.verdict == "pass" and not target.conformant
    return Basis(
        data=data,
        missing=[undecided] if is_undecided or suite_file else [],
        rests_on=[line for test in target.tests for line in wording.test_details(test)],
        readings=dict.fromkeys(record.readings, ""),
    )


def statement_html(
    record: RunRecord, basis_of: Callable[[RunRecord, TargetResult], Basis] = plain_basis
) -> bytes:
    return render(
        template_text(__package__, "statement.html"),
        record=record,
        standard=record.standard or record.suite,
        product=record.implementation.get("product") or record.implementation.get("name", "IUT"),
        sheets=[_sheet(record, target, basis_of(record, target)) for target in record.targets],
        results=_RESULTS,
        wording=wording,
    )


def file_name(path: object) -> str:
    """A path without its folders, which are the lab's own business."""
    return PurePath(str(path)).name


def _package(record: RunRecord) -> dict[str, Any] | None:
    return package if "path" in (package := record.sources.get("package", {})) else None


def _sheet(record: RunRecord, target: TargetResult, basis: Basis) -> dict[str, Any]:
    tests = target.tests_with_cost
    missing = [*_missing_results(target, tests), *_missing_cases(record, target)]
    missing += [*_accepted_doubts(target), *basis.missing]
    if not (missing or (target.conformant and target.verdict == "pass")):
        missing = [target.statement]
    notes = list(dict.fromkeys(record.notes))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"The report has {count(len(notes) - _MOST_NOTES, 'more note')}."]
    return {
        "target": target,
        "basis": basis,
        "tests": tests,
        "missing": missing,
        "outcome": _outcome(target, is_claim=not missing),
        "facts": list(_facts(record, target, basis)),
        "rests_on": [*_circumstances(record, target), *basis.rests_on, *notes],
    }


def _outcome(target: TargetResult, is_claim: bool) -> str:
    if is_claim or not target.conformant:
        return target.statement
    # The suite's first sentence says "conforms", which would contradict the headline.
    remarks = target.statement.partition(". ")[2]
    return f"{wording.tally_text(target.cases, 'case')}. {remarks}"


def _missing_results(target: TargetResult, tests: Sequence[TestResult]) -> Iterator[str]:
    for test in tests:
        if test.verdict != "pass":
            missed = (wording.figure_text(f) for f in test.figures if not (f.holds or f.row))
            details = "; ".join([test.summary.rstrip("."), *missed])
            yield f"{test.name}: {_RESULTS[test.verdict]}. {details[:1].upper()}{details[1:]}."
        if test.indicative:
            yield f"{test.name}: only indicative, since {'; '.join(test.indicative)}."
    unjudged = [case for case in target.cases if case.verdict == "incomplete" and case.reason]
    for case in unjudged[:1]:
        yield f"The first case that was not judged is {case.id}: {case.reason}."


def _missing_cases(record: RunRecord, target: TargetResult) -> Iterator[str]:
    if record.interrupted:
        yield "The run was interrupted."
    if is_narrowed(record):
        yield (
            f"The run was narrowed by {selection_text(record)}. It covers "
            f"{share_text(record, [target])}. A claim needs all tests and cases."
        )
    if shard := record.shard:
        yield f"This is shard {shard.index} of {shard.count}. A claim needs all shards, merged."
    for part in record.merged_from or []:
        if part.state != "finished":
            yield f"Shard {part.index} of {part.count} is {part.state}."


def _accepted_doubts(target: TargetResult) -> Iterator[str]:
    if any(table.get("launcher_hides_status") for table in _tables(target)):
        yield (
            "The programs' exit status is not known, so a crash may have gone unseen. "
            "The tester accepted this with the key launcher_hides_status."
        )
    if target.settings.get("kind") == "outputs":
        yield "ctrun ran no program. It judged given files, and cannot tell what made them."
    if row := target.build and target.build.stands_in_for:
        yield f"The programs were built with a stand-in for the compiler of {row}."


def _tables(target: TargetResult) -> list[dict[str, Any]]:
    return [target.settings, *target.settings.get("boards", {}).values()]


def _facts(record: RunRecord, target: TargetResult, basis: Basis) -> Iterator[tuple[str, str]]:
    programs = list(target.programs.items())
    for role, program in programs[:_MOST_PROGRAMS]:
        machine = f" ({program.machine})" if program.machine else ""
        label = role.partition(" ")[0].capitalize()  # a file's path may follow the role
        yield label, f"{file_name(program.path)}{machine}\n{program.sha256}"
    if len(programs) > _MOST_PROGRAMS:
        yield "More programs", f"{len(programs) - _MOST_PROGRAMS:,}, in results.json"
    if identity := target.identity:
        yield "Platform", f"{identity.get('system')} on {identity.get('machine')}"
    yield "Compiler", _compiler_text(record, target)
    if target.build:
        yield "Source", target.build.source_sha256
    yield from basis.data.items()
    share = share_text(record, [target])
    hashes = sorted(case.vector_sha256 for case in target.cases if case.vector_sha256)
    digest = sha256("".join(f"{each}\n" for each in hashes).encode())
    yield "Cases", share[0].upper() + share[1:] + f"\n{digest}" * bool(hashes)


def _compiler_text(record: RunRecord, target: TargetResult) -> str:
    if build := target.build:
        return f"{build.compiler}\n{'; '.join(build.compile_flags)}"
    found = dict.fromkeys(each for p in target.programs.values() for each in p.compilers)
    declared = " ".join(str(record.implementation.get(key) or "") for key in ("compiler", "flags"))
    lines = [f"{'; '.join(found)} (from the programs' files)"] * bool(found)
    lines += [f"{declared.strip()} (as the tester declares)"] * bool(declared.strip())
    return "\n".join(lines) or "Not known"


def _circumstances(record: RunRecord, target: TargetResult) -> Iterator[str]:
    """Describe how the programs ran, if that was not directly on one machine."""
    identity, tables = target.identity or {}, _tables(target)
    yield "The result holds only for these programs, on this platform and with this test data."
    if launchers := {file_name(table["launcher"][0]) for table in tables if table.get("launcher")}:
        yield f"The programs were started through a launcher: {', '.join(sorted(launchers))}."
    emulations = {case.emulation for case in target.cases if case.emulation}
    if wine := identity.get("wine"):
        yield f"The programs ran under Wine ({wine}), and not on Windows."
    elif emulations:
        yield f"The programs ran under {', '.join(sorted(emulations))}, not on real hardware."
    elif any(table.get("emulated") for table in tables) or (
        identity.get("launcher") and not launchers
    ):
        yield "The programs ran in an emulator, not on real hardware."
    if image := identity.get("image"):
        yield f"The programs ran in a container with the image {image}."
    if any(table.get("byte_order") == "big" for table in tables):
        yield "The programs use big-endian files. ctrun swapped the bytes of inputs and outputs."
    if boards := target.settings.get("boards"):
        yield f"The cases were shared among {count(len(boards), 'board')}."
    if record.merged_from:
        yield f"The cases ran in {count(len(record.merged_from), 'shard')}, which were merged."
    yield from target.unusual or []
