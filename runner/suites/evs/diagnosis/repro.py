"""`ctrun repro`: a folder in which one case goes wrong as early as it can."""

import os
import shlex
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ctrun.runner.config import Config
from ctrun.runner.endings import check_started, ending_problem
from ctrun.runner.globs import matches
from ctrun.runner.provision import Provisioner
from ctrun.runner.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.suites.evs.case import Vector
from ctrun.runner.suites.evs.comparison import reference_frame_ends
from ctrun.runner.suites.evs.diagnosis.shortening import Starts
from ctrun.runner.suites.evs.package import Package
from ctrun.runner.text import count, printable
from ctrun.runner.wording import case_details
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.job import Outcome

_EXPECTED = "expected"
_ACTUAL = "actual"


@dataclass(frozen=True)
class Wanted:
    case: str
    """An id, a name or a glob."""
    target: str | None
    folder: Path | None
    to_the_failure: bool


def write_repro(record: RunRecord, config: Config, wanted: Wanted) -> str:
    """Returns what to tell the user."""
    target, result = _find(record, wanted)
    folder = wanted.folder or Path("ctrun-repro", result.id.replace("/", "-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder}: it exists already.\nPass --out with a new folder.")
    with ExitStack() as stack:
        package = stack.enter_context(Package(Path(record.sources["package"]["path"])))
        vector = next((package.load(c) for c in package.cases if c.id == result.id), None)
        if vector is None or vector.sha256 != result.vector_sha256:
            raise SetupError(f"{package.path}: {result.id} is not as it was in that run.")
        starts, role, outcome = Starts(vector), vector.case.role, None
        start = starts.reaching(_offset(vector, result, wanted.to_the_failure))
        command = [target.programs[role].path if target.programs else f"./{role}"]
        if target.programs:  # else the outputs were made elsewhere, and nothing can be tried
            with Provisioner(config, None) as provisioner:
                machine = provisioner.provision(
                    target.name, config.target(target.name), [role]
                ).target
            if (
                role not in machine.programs
                or machine.programs[role].sha256 != target.programs[role].sha256
            ):
                raise SetupError(
                    f"{config.path}: {target.name} has another {role} than in that run."
                )
            stack.enter_context(closing(machine)).open(
                vector.job().room(machine.settings.file_limit_mib)
            )
            run = cache(lambda n: machine.run(starts.job(n)))
            # A crash is the fault to show, though rounding may differ long before it.
            crashes = not result.figures and _ends_badly(run(starts.whole))
            if crashes:
                found = starts.shortest(1, lambda n: _ends_badly(run(n)))
            else:
                found = starts.shortest(start, lambda n: starts.differs(n, run(n)))
            if not found:
                raise SetupError(
                    f"{result.id} is bit-exact on {target.name} now, so it is not steady."
                )
            start, outcome, command = found, run(found), [*machine.settings.launcher, *command]
    _write(folder, starts, start, outcome, _script(starts, start, command, result))
    unit = "packet" if vector.case.source_form == "rtp" else "frame"
    state = "is not tried" if outcome is None else ending_problem(outcome.ending) or "still differs"
    told = f"Wrote {folder}. With {start:,} of {count(starts.whole, unit)}, the {role} {state}."
    if (
        result.first_failure
        and not wanted.to_the_failure
        and _offset(vector, result, True) >= len(starts.expected(start))
    ):
        frame = result.first_failure.frame
        told += f"\nIt leaves the corridor only at frame {frame}: --failure cuts there."
    return f"{told}\nRun: sh {shlex.quote(str(folder / 'run.sh'))} [PROGRAM]"


def _ends_badly(outcome: Outcome) -> bool:
    check_started(outcome)
    return bool(ending_problem(outcome.ending))


def _find(record: RunRecord, wanted: Wanted) -> tuple[TargetResult, CaseResult]:
    found = [
        (target, case)
        for target in record.targets
        for case in target.cases
        if wanted.target in (None, target.name) and matches(case.id, wanted.case)
    ]
    if record.suite != "evs" or any(case.id.startswith("mos/") for _, case in found):
        raise SetupError("ctrun repro takes a decoder, encoder or JBM case of `ctrun evs`.")
    if len(ids := sorted({case.id for _, case in found})) != 1:
        example = f", such as {' and '.join(ids[:2])}" if ids else ""
        raise SetupError(
            f"{wanted.case} must match one case of that run. It matches {len(ids)}{example}."
        )
    differing = [each for each in found if each[1].first_difference or each[1].verdict == "fail"]
    if not differing:
        raise SetupError(f"{ids[0]} has no difference in that run: it is {found[0][1].verdict}.")
    return min(differing, key=lambda each: each[1].verdict != "fail")


def _offset(vector: Vector, result: CaseResult, to_the_failure: bool) -> int:
    """A byte of the reference that a start must reach to show the fault."""
    failure, first = result.first_failure if to_the_failure else None, result.first_difference
    if not (place := failure or first):
        return -1
    if vector.case.role == "encoder":
        ends = reference_frame_ends(vector)
        return ends[min(place.frame, len(ends) - 1)] - 1
    return place.frame * vector.case.frame_bytes if place.sample is None else 2 * place.sample


def _script(starts: Starts, start: int, command: list[str], result: CaseResult) -> str:
    case = starts.vector.case
    output, *traces = (shlex.quote(f"./{each.name}") for each in case.outputs)
    compared = "" if start == starts.whole else f"-n {len(starts.expected(start))} "
    remarks = printable("\n".join([f"{result.id}: {result.reason}", *case_details(result)]))
    lines = [
        "#!/bin/sh",
        *(f"# {line}" for line in remarks.splitlines()),
        f"# Give a command, by its full path, to run in place of the {case.role} that was tested.",
        'cd "$(dirname "$0")" || exit',
        f"[ $# -gt 0 ] || set -- {shlex.join(command)}",
        f"rm -f {' '.join([output, *traces])}",
        f'"$@" {shlex.join(case.arguments)} || exit',
        f"cmp {compared}{_EXPECTED}/{output} {output} || exit",
        *(
            f"diff -wB {_EXPECTED}/{name} {name} || exit"
            for name in traces
            if start == starts.whole
        ),
        "echo No difference.",
    ]
    return "\n".join(lines) + "\n"


def _write(folder: Path, starts: Starts, start: int, outcome: Outcome | None, script: str) -> None:
    expected = starts.vector.references if start == starts.whole else {}
    expected = {**expected, starts.vector.case.outputs[0].name: starts.expected(start)}
    files = {
        **starts.job(start).inputs,
        **{f"{_EXPECTED}/{name}": content for name, content in expected.items()},
        **{
            f"{_ACTUAL}/{name}": content
            for name, content in (outcome.outputs.items() if outcome else ())
        },
        "run.sh": os.fsencode(script),
    }
    for name, content in files.items():
        write_whole(folder / name, content)
    (folder / "run.sh").chmod(0o755)
