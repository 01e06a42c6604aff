"""What an auditor asks of any run: which programs ran where, and what happened in the lab."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from ctrun.runner.execution.byte_order_advice import advice_from_results
from ctrun.runner.execution.provision import Provisioned
from ctrun.runner.results.record import ProgramRecord, TargetResult
from ctrun.runner.text import count
from ctrun.targets.program import Program
from ctrun.targets.target import Target


def target_fields(provisioned: Provisioned) -> dict[str, Any]:
    """The fields of a TargetResult that say what ran where."""
    target = provisioned.target
    settings = target.settings.model_dump(exclude_none=True)
    if boards := target.settings.members.items():
        settings["boards"] = {name: each.model_dump(exclude_none=True) for name, each in boards}
    return {
        "name": target.name,
        "identity": target.identity.for_record() if target.identity else None,
        "settings": settings,
        "programs": {role: program_record(program) for role, program in target.programs.items()},
        "build": provisioned.build,
    }


def program_record(program: Program) -> ProgramRecord:
    return ProgramRecord(
        path=str(program.path),
        sha256=program.sha256,
        machine=program.machine,
        compilers=list(program.compilers),
    )


def with_caveat(result: TargetResult) -> TargetResult:
    """Add to the statement, which every report shows, that the exit status was not known."""
    tables = [result.settings, *result.settings.get("boards", {}).values()]
    if not any(table.get("launcher_hides_status") for table in tables):
        return result
    caveat = "A crash may have gone unseen, because launcher_hides_status is set."
    return result.replace(statement=f"{result.statement} {caveat}")


def lab_notes(targets: Iterable[Target], results: Sequence[TargetResult]) -> list[str]:
    events = Counter(event for target in targets for event in target.events)
    notes = [event if times == 1 else f"{event} ({times} times)" for event, times in events.items()]
    for result in results:
        if repeated := [case for case in result.cases if case.lab_faults]:
            cases, first = count(len(repeated), "case"), repeated[0]
            fault = (first.lab_faults or [""])[0].partition("\n")[0]
            notes.append(
                f"{result.name} repeated {cases} after a lab fault, first {first.id}: {fault}"
            )
        notes += _failures_by_board(result)
        notes += advice_from_results(result)
    return notes


def _failures_by_board(result: TargetResult) -> list[str]:
    ran = Counter(case.board for case in result.cases if case.board)
    failed = Counter(case.board for case in result.cases if case.board and case.verdict == "fail")
    if not failed:
        return []
    shares = ", ".join(f"{failed[board]:,} of {ran[board]:,} on {board}" for board in sorted(ran))
    note = f"{result.name} has failed cases: {shares}."
    if failed.keys() != ran.keys():
        note += " To rule out a board, take it out of the pool, and run again with --resume."
    return [note]
