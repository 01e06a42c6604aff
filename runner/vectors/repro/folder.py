"""Writing a repro folder: the shortest input on which one case goes wrong."""

import os
import shlex
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.results.globs import matches
from ctrun.runner.results.record import CaseResult, RunRecord, TargetResult
from ctrun.runner.vectors.cases.case import AnyVector
from ctrun.runner.vectors.cases.comparison import reference_frame_ends
from ctrun.runner.vectors.diagnosis.input_prefixes import InputPrefixes
from ctrun.runner.vectors.repro.manifest import ACTUAL, EXPECTED, MANIFEST, WHOLE, Manifest
from ctrun.runner.vectors.repro.replay import same_vector, vector_suite
from ctrun.runner.vectors.repro.script import BIG_ENDIAN, Script
from ctrun.runner.vectors.suite import suite_file_of
from ctrun.targets.byte_order import swapped
from ctrun.targets.errors import SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.job import Outcome, Swap
from ctrun.targets.target import Target


@dataclass(frozen=True)
class ReproRequest:
    case: str
    """An id, a name or a glob."""
    target: str | None
    folder: Path | None
    to_the_failure: bool


def write_repro(record: RunRecord, config_path: Path, request: ReproRequest) -> str:
    """Write the folder. Returns the message for the user."""
    suite = vector_suite(suite_file_of(record) or record.suite)
    config = suite.load_config(config_path, optional=True)
    ran, result = _find(record, request)
    folder = request.folder or Path("ctrun-repro", result.id.replace("/", "-"))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder}: it exists already.\nPass --out with a new folder.")
    with suite.open_vectors(Path(record.sources["package"]["path"]), config) as package:
        vector = same_vector(package, result.id, result.vector_sha256)
    _check_names(vector)
    # The judge would call the tested build good if it passed, and so confirm any fix.
    judged = (request.to_the_failure or bool(vector.hashes)) and result.verdict == "fail"
    # A suite file needs no config, and run.sh needs one that exists.
    needs_none = suite_file_of(record) and not config.path.exists()
    needed = Path(os.devnull) if needs_none else config.path
    prefixes, role = InputPrefixes(vector), vector.case.role
    length = prefixes.reaching(_offset(vector, result, judged))
    if ran.programs:
        with closing(_same_target(config, ran, role)) as target:
            length, outcome = _try_on(target, prefixes, length, result)
        place = ran.name, ran.programs[role].path if _is_plain_host(target, ran, role) else None
        is_big_endian = target.settings.byte_order == "big"
        script = Script(prefixes, length, result, needed, *place, judged, is_big_endian)
    else:  # the outputs were made elsewhere
        outcome = None
        script = Script(prefixes, length, result, needed, None, f"./{role}", judged, False)
    swaps = vector.case.swaps() if script.is_big_endian else {}
    files = {
        **_files(prefixes, length, swaps),
        **_inside(ACTUAL, swapped(outcome.outputs, swaps) if outcome else {}),
        **_inside(WHOLE, _files(prefixes, prefixes.whole, swaps) if script.has_whole else {}),
        MANIFEST: _manifest(record, ran, script).as_json(indent=1),
        "run.sh": os.fsencode(script.text()),
    }
    for name, content in files.items():
        write_whole(folder / name, content)
    (folder / "run.sh").chmod(0o755)
    return _message(folder, script, outcome, request.to_the_failure)


def _check_names(vector: AnyVector) -> None:
    ours = {"run.sh", ".room", MANIFEST, ACTUAL, EXPECTED, WHOLE}
    for name in sorted(ours & {*vector.inputs, *(output.name for output in vector.case.outputs)}):
        raise SetupError(f"{vector.case.id}: repro needs the name {name}. Rename the case's file.")


def _is_plain_host(target: Target, ran: TargetResult, role: str) -> bool:
    """Whether a shell alone can start the program as the run did."""
    settings, is_windows = target.settings, target.programs[role].is_windows
    return settings.kind == "local" and not (settings.launcher or ran.build or is_windows)


def _files(prefixes: InputPrefixes, length: int, swaps: Mapping[str, Swap]) -> dict[str, bytes]:
    expected = prefixes.vector.references if length == prefixes.whole else {}
    expected = {**expected, prefixes.vector.case.outputs[0].name: prefixes.expected(length)}
    hashes = {name: f"{each.path}\n".encode() for name, each in prefixes.vector.hashes.items()}
    inputs = swapped(prefixes.job(length).inputs, swaps)
    return {**inputs, **_inside(EXPECTED, swapped(expected, swaps) | hashes)}


def _inside(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {f"{folder}/{name}": content for name, content in files.items()}


def _manifest(record: RunRecord, ran: TargetResult, script: Script) -> Manifest:
    vector = script.prefixes.vector
    job = vector.job()
    return Manifest(
        suite=record.suite,
        suite_file=suite_file_of(record),
        case=vector.case.id,
        vectors=str(Path(record.sources["package"]["path"]).absolute()),
        vector_sha256=vector.sha256,
        corridor=record.sources.get("corridor", {}).get("path"),
        target=ran.name,
        role=job.program,
        arguments=list(job.arguments),
        inputs=list(job.inputs),
        outputs=dict(job.outputs),
        deadline=job.deadline,
        has_whole=script.has_whole,
        byte_order="big" if script.is_big_endian else None,
    )


def _message(folder: Path, script: Script, outcome: Outcome | None, to_the_failure: bool) -> str:
    prefixes, length, result = script.prefixes, script.length, script.result
    vector = prefixes.vector
    state = (exit_problem(outcome.exit_status) or "still differs") if outcome else "is not tried"
    part = script.part if prefixes.whole > 1 else "the whole input"
    lines = [f"Wrote {folder}. With {part}, the {vector.case.role} {state}."]
    failure = result.first_failure
    if failure and prefixes.reaching(_offset(vector, result, True)) > length:
        lines.append(f"It leaves the corridor only at frame {failure.frame}: --failure cuts there.")
    if script.judged:
        lines.append("run.sh gives the verdict of the whole case.")
    elif to_the_failure:
        lines.append("The case did not fail in that run, so run.sh compares bit for bit.")
    if script.is_big_endian:
        lines.append(BIG_ENDIAN)
    if not script.program:
        config = f" and {script.config}" * (script.config != Path(os.devnull))
        lines.append(f"run.sh uses ctrun{config} to run on {script.target}.")
    return "\n".join([*lines, f"Run: sh {shlex.quote(str(folder / 'run.sh'))} [COMMAND...]"])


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
    form = vector.case.outputs[0].form
    if form == "binary" or not (place := failure or first):
        return -1
    if form != "audio":
        ends = reference_frame_ends(vector)
        return ends[min(place.frame, len(ends) - 1)] - 1
    return place.frame * vector.case.frame_bytes if place.sample is None else 2 * place.sample
