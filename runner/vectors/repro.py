"""`ctrun repro`: a folder with the shortest input on which one case goes wrong."""

import os
import shlex
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.execution.suite import find_suite
from ctrun.runner.results.globs import matches
from ctrun.runner.results.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.results.wording import case_details
from ctrun.runner.text import count, printable
from ctrun.runner.vectors.cases.case import AnyVector
from ctrun.runner.vectors.cases.comparison import reference_frame_ends
from ctrun.runner.vectors.diagnosis.input_prefixes import InputPrefixes
from ctrun.runner.vectors.suite import VectorSuite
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


def write_repro(record: RunRecord, config: Config, request: ReproRequest) -> str:
    """Write the folder. Returns the message for the user."""
    suite = find_suite(record.suite)()
    if not isinstance(suite, VectorSuite):
        raise SetupError(f"ctrun repro takes a case with vectors, and {suite.name} has none.")
    target, result = _find(record, request)
    folder = request.folder or Path("ctrun-repro", result.id.replace("/", "-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder}: it exists already.\nPass --out with a new folder.")
    with suite.open_vectors(Path(record.sources["package"]["path"]), config) as package:
        vector = next((package.load(c) for c in package.cases if c.id == result.id), None)
    if vector is None or vector.sha256 != result.vector_sha256:
        raise SetupError(f"{package.path}: {result.id} is not as it was in that run.")
    prefixes, role = InputPrefixes(vector), vector.case.role
    length = prefixes.reaching(_offset(vector, result, request.to_the_failure))
    if target.programs:
        with closing(_same_target(config, target, role)) as machine:
            length, outcome = _try_on(machine, prefixes, length, result)
        wine = ["wine"] if machine.programs[role].is_windows else []
        command = [*(machine.settings.launcher or wine), target.programs[role].path]
        state = exit_problem(outcome.exit_status) or "still differs"
    else:  # the outputs were made elsewhere
        outcome, command, state = None, [f"./{role}"], "is not tried"
    _write(folder, prefixes, length, outcome, _script(prefixes, length, command, result))
    part = (
        f"{length:,} of {count(prefixes.whole, prefixes.unit)}"
        if prefixes.whole > 1
        else "the whole input"
    )
    message = f"Wrote {folder}. With {part}, the {role} {state}."
    if (failure := result.first_failure) and prefixes.reaching(
        _offset(vector, result, True)
    ) > length:
        message += f"\nIt leaves the corridor only at frame {failure.frame}: --failure cuts there."
    return f"{message}\nRun: sh {shlex.quote(str(folder / 'run.sh'))} [PROGRAM]"


def _same_target(config: Config, ran: TargetResult, role: str) -> Target:
    with Provisioner(config, None) as provisioner:
        target = provisioner.provision(ran.name, config.target(ran.name), [role]).target
    if role not in target.programs or target.programs[role].sha256 != ran.programs[role].sha256:
        raise SetupError(f"{config.path}: {ran.name} has another {role} than in that run.")
    return target


def _try_on(
    target: Target, prefixes: InputPrefixes, least: int, result: CaseResult
) -> tuple[int, Outcome]:
    """Find the shortest prefix. If the program crashes, that counts, and not earlier rounding."""
    target.open(prefixes.vector.case.disk_budget(target.settings.file_limit_mib))
    run = cache(lambda length: target.run(prefixes.job(length)))
    if not result.figures and _ends_badly(run(prefixes.whole)):
        found = prefixes.shortest(1, lambda length: _ends_badly(run(length)))
    else:
        found = prefixes.shortest(least, lambda length: prefixes.differs(length, run(length)))
    if not found:
        raise SetupError(
            f"{result.id} is bit-exact on {target.name} now, so its results vary from run to run."
        )
    return found, run(found)


def _ends_badly(outcome: Outcome) -> bool:
    check_started(outcome)
    return bool(exit_problem(outcome.exit_status))


def _find(record: RunRecord, request: ReproRequest) -> tuple[TargetResult, CaseResult]:
    found = [
        (target, case)
        for target in record.targets
        for case in target.cases
        if request.target in (None, target.name) and matches(case.id, request.case)
    ]
    if len(ids := sorted({case.id for _, case in found})) != 1:
        example = f", such as {' and '.join(ids[:2])}" if ids else ""
        raise SetupError(
            f"{request.case} must match one case of that run. It matches {len(ids)}{example}."
        )
    differing = [each for each in found if each[1].first_difference or each[1].verdict == "fail"]
    if not differing:
        raise SetupError(f"{ids[0]} has no difference in that run: it is {found[0][1].verdict}.")
    if not any(case.vector_sha256 for _, case in differing):
        raise SetupError(f"ctrun repro takes a case with vectors, and {ids[0]} has none.")
    return min(differing, key=lambda each: each[1].verdict != "fail")


def _offset(vector: AnyVector, result: CaseResult, to_the_failure: bool) -> int:
    """A byte of the reference that a prefix must reach to show the fault."""
    failure, first = result.first_failure if to_the_failure else None, result.first_difference
    if not (place := failure or first):
        return -1
    if vector.case.role == "encoder":
        ends = reference_frame_ends(vector)
        return ends[min(place.frame, len(ends) - 1)] - 1
    return place.frame * vector.case.frame_bytes if place.sample is None else 2 * place.sample


def _script(prefixes: InputPrefixes, length: int, command: list[str], result: CaseResult) -> str:
    case = prefixes.vector.case
    output, *extras = (shlex.quote(f"./{each.name}") for each in case.outputs)
    compared = "" if length == prefixes.whole else f"-n {len(prefixes.expected(length))} "
    remarks = printable("\n".join([f"{result.id}: {result.reason}", *case_details(result)]))
    lines = [
        "#!/bin/sh",
        *(f"# {line}" for line in remarks.splitlines()),
        f"# Give a command, by its full path, to run in place of the {case.role} that was tested.",
        'cd "$(dirname "$0")" || exit',
        f"[ $# -gt 0 ] || set -- {shlex.join(command)}",
        f"rm -f {' '.join([output, *extras])}",
        f'"$@" {shlex.join(case.arguments)} || exit',
        f"cmp {compared}{_EXPECTED}/{output} {output} || exit",
        *(
            f"{'diff -wB' if each.form == 'text' else 'cmp'} {_EXPECTED}/{name} {name} || exit"
            for name, each in zip(extras, case.outputs[1:], strict=True)
            if length == prefixes.whole
        ),
        "echo No difference.",
    ]
    return "\n".join(lines) + "\n"


def _write(
    folder: Path, prefixes: InputPrefixes, length: int, outcome: Outcome | None, script: str
) -> None:
    expected = prefixes.vector.references if length == prefixes.whole else {}
    expected = {**expected, prefixes.vector.case.outputs[0].name: prefixes.expected(length)}
    files = {
        **prefixes.job(length).inputs,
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
