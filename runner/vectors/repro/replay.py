"""`ctrun replay`: what run.sh cannot do by itself. It runs on a target, and judges by the suite."""

from contextlib import ExitStack, closing
from enum import IntEnum
from pathlib import Path
from typing import Any

from ctrun.runner.config.config import Config
from ctrun.runner.execution.exit_status import check_started, exit_problem, last_lines, log_text
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.execution.suite import Setup, open_suite
from ctrun.runner.results.record import PASSING
from ctrun.runner.results.wording import case_details
from ctrun.runner.text import notify, printable
from ctrun.runner.vectors.cases.case import AnyVector, VectorSet
from ctrun.runner.vectors.repro.manifest import WHOLE, Manifest, read_manifest
from ctrun.runner.vectors.suite import VectorSuite
from ctrun.targets.byte_order import swapped
from ctrun.targets.errors import CannotBuild, SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.job import DiskBudget, ExitStatus, Job, Outcome
from ctrun.targets.target import Target


class Answer(IntEnum):
    """The exit codes that run.sh reads. Python exits 1 for its own trouble, so 1 is not here."""

    GOOD = 0
    NOT_JUDGED = 4
    BAD = 101
    CANNOT_BUILD = 125


def run_on_target(folder: Path, config_path: Path, jobs: int | None) -> Answer:
    """Run the folder's inputs on the case's target, and leave the outputs beside them."""
    manifest = read_manifest(folder)
    config = vector_suite(manifest.suite_file or manifest.suite).load_config(config_path)
    places = [folder, folder / WHOLE] if manifest.has_whole else [folder]
    work = {place: _job(place, manifest) for place in places}
    try:
        target = _target(config, manifest, jobs)
    except CannotBuild as error:
        notify(str(error))
        return Answer.CANNOT_BUILD
    with closing(target):
        limit = target.settings.file_limit_mib
        target.open(DiskBudget.fitting_all([job.disk_budget(limit) for job in work.values()]), 1)
        for place, job in work.items():
            check_started(outcome := target.run(job))
            for name, content in outcome.outputs.items():
                write_whole(place / name, content)
            if problem := exit_problem(outcome.exit_status):
                log = last_lines(log_text(outcome.exit_status))
                print(printable(f"On {target.name}, the {manifest.role} {problem}.{log}"))
                return Answer.BAD
    return Answer.GOOD


def judge_outputs(folder: Path, config_path: Path, jobs: int | None) -> Answer:
    """Judge the outputs of the whole input, as a run of the suite would."""
    manifest = read_manifest(folder)
    suite = vector_suite(manifest.suite_file or manifest.suite)
    place, config = folder / WHOLE if manifest.has_whole else folder, suite.load_config(config_path)
    with ExitStack() as resources:
        vectors = resources.enter_context(suite.open_vectors(Path(manifest.vectors), config))
        vector = same_vector(vectors, manifest.case, manifest.vector_sha256)
        swaps = vector.case.swaps() if manifest.byte_order else {}
        for name, content in swapped(vector.inputs, swaps).items():
            if (place / name).read_bytes() != content:
                raise SetupError(f"{place / name}: it was changed, so the vectors cannot judge it.")
        setup = Setup(config, [manifest.target], jobs, resources)
        corridor = Path(manifest.corridor) if manifest.corridor else None
        judge = suite.open_judge(setup, vectors, [vector.case], corridor)
        outputs = swapped(_outputs(place, vector), swaps)
        result, _ = judge.judge(vector, Outcome(ExitStatus(0, 0, b""), outputs))
    headline = "  ".join(filter(None, [result.id, result.verdict.upper(), result.reason]))
    print(printable("\n  ".join([headline, *case_details(result)])))
    if result.verdict in PASSING:
        return Answer.GOOD
    return Answer.BAD if result.verdict == "fail" else Answer.NOT_JUDGED


def vector_suite(name: str) -> VectorSuite:
    suite = open_suite(name)
    if not isinstance(suite, VectorSuite):
        raise SetupError(f"ctrun repro takes a case with vectors, and {suite.name} has none.")
    return suite


def same_vector(vectors: VectorSet[Any], case_id: str, sha256: str | None) -> AnyVector:
    """Load a case, and check that its files are those of the run."""
    vector = next((vectors.load(case) for case in vectors.cases if case.id == case_id), None)
    if vector is None or vector.sha256 != sha256:
        raise SetupError(f"{vectors.path}: {case_id} is not as it was in that run.")
    return vector


def _target(config: Config, manifest: Manifest, jobs: int | None) -> Target:
    name, role = manifest.target, manifest.role
    settings = config.target(name)
    if role not in config.roles(name):
        raise SetupError(f"{config.path}: {name} has no {role} now.")
    if (settings.byte_order == "big") != (manifest.byte_order == "big"):
        raise SetupError(
            f"{config.path}: targets.{name}.byte_order has changed, and the folder's files are "
            f"{manifest.byte_order or 'little'}-endian.\nRun the case again, and then ctrun repro."
        )
    with Provisioner(config, jobs) as provisioner:
        return provisioner.provision(name, settings, [role]).target


def _job(place: Path, manifest: Manifest) -> Job:
    """The job swaps nothing, because the folder's files have the target's byte order."""
    inputs = {name: (place / name).read_bytes() for name in manifest.inputs}
    return Job(manifest.role, manifest.arguments, inputs, manifest.outputs, manifest.deadline)


def _outputs(place: Path, vector: AnyVector) -> dict[str, bytes]:
    """Read the outputs that exist. One that is far too long is cut, and still fails."""
    limit, outputs = vector.case.disk_budget(None).file_limit, {}
    for name in (output.name for output in vector.case.outputs):
        if (place / name).is_file():
            with (place / name).open("rb") as file:
                outputs[name] = file.read(limit)
    return outputs
