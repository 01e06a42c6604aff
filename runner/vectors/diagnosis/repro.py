"""`ctrun repro`: a folder in which one case goes wrong as early as it can."""

import os
import shlex
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.results.globs import matches
from ctrun.runner.results.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.results.wording import case_details
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.text import count, printable
from ctrun.runner.vectors.case import Vector
from ctrun.runner.vectors.comparison import reference_frame_ends
from ctrun.runner.vectors.diagnosis.input_prefixes import InputPrefixes
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.job import Outcome
from ctrun.targets.target import Target

_EXPECTED = "expected"
_ACTUAL = "actual"


@dataclass(frozen=True)
class ReproRequest:
    case: str
    """An id, a name or a glob."""
    target: str | None
    folder: Path | None
    to_the_failure: bool


def write_repro(record: RunRecord, config: Config, wanted: ReproRequest) -> str:
    """Returns what to tell the user."""
    target, result = _find(record, wanted)
    folder = wanted.folder or Path("ctrun-repro", result.id.replace("/", "-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder}: it exists already.\nPass --out with a new folder.")
    with Package(Path(record.sources["package"]["path"])) as package:
        vector = next((package.load(c) for c in package.cases if c.id == result.id), None)
    if vector is None or vector.sha256 != result.vector_sha256:
        raise SetupError(f"{package.path}: {result.id} is not as it was in that run.")
    prefixes, role = InputPrefixes(vector), vector.case.role
    start = prefixes.reaching(_offset(vector, result, wanted.to_the_failure))
    if target.programs:
        with closing(_same_target(config, target, role)) as machine:
            start, outcome = _try_on(machine, prefixes, start, result)
        wine = ["wine"] if machine.programs[role].is_windows else []
        command = [*(machine.settings.launcher or wine), target.programs[role].path]
        state = exit_problem(outcome.exit_status) or "still differs"
    else:  # the outputs were made elsewhere
        outcome, command, state = None, [f"./{role}"], "is not tried"
    _write(folder, prefixes, start, outcome, _script(prefixes, start, command, result))
    unit = "packet" if vector.case.source_form == "rtp" else "frame"
    told = f"Wrote {folder}. With {start:,} of {count(prefixes.whole, unit)}, the {role} {state}."
    if (failure := result.first_failure) and prefixes.reaching(
        _offset(vector, result, True)
    ) > start:
        told += f"\nIt leaves the corridor only at frame {failure.frame}: --failure cuts there."
    return f"{told}\nRun: sh {shlex.quote(str(folder / 'run.sh'))} [PROGRAM]"


def _same_target(config: Config, ran: TargetResult, role: str) -> Target:
    with Provisioner(config, None) as provisioner:
        target = provisioner.provision(ran.name, config.target(ran.name), [role]).target
    if role not in target.programs or target.programs[role].sha256 != ran.programs[role].sha256:
        raise SetupError(f"{config.path}: {ran.name} has another {role} than in that run.")
    return target


def _try_on(
    target: Target, prefixes: InputPrefixes, least: int, result: CaseResult
) -> tuple[int, Outcome]:
    """A crash is the fault to show, though rounding may differ long before it."""
    target.open(prefixes.vector.case.disk_budget(target.settings.file_limit_mib))
    run = cache(lambda start: target.run(prefixes.job(start)))
    if not result.figures and _ends_badly(run(prefixes.whole)):
        found = prefixes.shortest(1, lambda start: _ends_badly(run(start)))
    else:
        found = prefixes.shortest(least, lambda start: prefixes.differs(start, run(start)))
    if not found:
        raise SetupError(f"{result.id} is bit-exact on {target.name} now, so it is not steady.")
    return found, run(found)


def _ends_badly(outcome: Outcome) -> bool:
    check_started(outcome)
    return bool(exit_problem(outcome.exit_status))


def _find(record: RunRecord, wanted: ReproRequest) -> tuple[TargetResult, CaseResult]:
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


def _script(prefixes: InputPrefixes, start: int, command: list[str], result: CaseResult) -> str:
    case = prefixes.vector.case
    output, *traces = (shlex.quote(f"./{each.name}") for each in case.outputs)
    compared = "" if start == prefixes.whole else f"-n {len(prefixes.expected(start))} "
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
            if start == prefixes.whole
        ),
        "echo No difference.",
    ]
    return "\n".join(lines) + "\n"


def _write(
    folder: Path, prefixes: InputPrefixes, start: int, outcome: Outcome | None, script: str
) -> None:
    expected = prefixes.vector.references if start == prefixes.whole else {}
    expected = {**expected, prefixes.vector.case.outputs[0].name: prefixes.expected(start)}
    files = {
        **prefixes.job(start).inputs,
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
