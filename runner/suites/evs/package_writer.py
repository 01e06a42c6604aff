"""`ctrun vectors --write`: a package whose expected files are one target's outputs."""

import posixpath
import secrets
import shutil
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.execution.compute.local import host_jobs
from ctrun.runner.execution.exit_status import check_started, exit_problem, last_lines, log_text
from ctrun.runner.execution.provision import Provisioned, Provisioner
from ctrun.runner.files.archive import Member
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.runner.suites.evs.package.bitstream import frame_ends
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.draft import DraftPackage, key_of, with_sizes
from ctrun.runner.suites.evs.package.origin import ORIGIN_FILE, Origin, arithmetic_in
from ctrun.runner.suites.evs.package.package import Package, vectors_path
from ctrun.runner.suites.evs.package.package_check import check_cases
from ctrun.runner.vectors.cases.case import Output
from ctrun.runner.vectors.cases.g192 import Malformed
from ctrun.targets.errors import BuildFailed, SetupError
from ctrun.targets.files import write_whole
from ctrun.targets.job import DiskBudget, Job
from ctrun.targets.target import Target

_NOT_WRITTEN = "No package was written."


def write_package(config: Config, target: str, destination: Path, jobs: int | None) -> int:
    """Write the package, and return its number of cases. A failure leaves no folder."""
    destination = destination.resolve()
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise SetupError(f"{destination}: it exists already.\nPass --write with a new folder.")
    with DraftPackage(vectors_path(config), evs_settings(config).links_into) as draft:
        inputs, stages = draft.inputs(), draft.stages()
        provisioned = _provision(config, target, {case.role for case in draft.cases}, jobs)
        partial = destination.with_name(f".{destination.name}.{secrets.token_hex(4)}.partial")
        try:
            files = _Files(partial, draft.root)
            for member in [*filter(None, map(draft.find, draft.scripts)), *inputs]:
                files.add(member, draft.read(member))
            for stage in stages:
                with closing(machine := provisioned.again().target):
                    _run_stage(stage, machine, files, jobs)
            write_whole(partial / ORIGIN_FILE, _origin(config, machine).as_json(indent=1))
            _check(partial, jobs)
            partial.replace(destination)
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return len(draft.cases)


class _Files:
    """The new package's files. Names that differ only in letter case get the first spelling."""

    def __init__(self, folder: Path, root: str) -> None:
        self._folder = folder
        self._root = root or "."
        self._paths: dict[str, Path] = {}
        self._spellings: dict[tuple[Path, str], str] = {}
        self._lock = threading.Lock()

    def add(self, member: Member, content: bytes) -> bool:
        """Write a file. Returns False if the file already exists with different content."""
        with self._lock:
            if key_of(member) in self._paths:
                return self.read(member) == content
            path = self._folder
            for part in posixpath.relpath(member.path, self._root).split("/"):
                path /= self._spellings.setdefault((path, part.casefold()), part)
            write_whole(path, content)
            self._paths[key_of(member)] = path
        return True

    def read(self, member: Member) -> bytes:
        return self._paths[key_of(member)].read_bytes()


def _provision(config: Config, target: str, roles: set[str], jobs: int | None) -> Provisioned:
    for role in sorted(roles):
        if not config.program(target, role):
            raise SetupError(
                f"{config.path}: the scripts call the {role}.\nSet implementation.{role}."
            )
    with Provisioner(config, jobs) as provisioner:
        return provisioner.provision(target, config.target(target), roles)


def _run_stage(stage: Sequence[EvsCase], target: Target, files: _Files, jobs: int | None) -> None:
    cases = [with_sizes(case, {m: files.read(m) for m in case.inputs.values()}) for case in stage]
    target.open(
        DiskBudget.fitting_all([c.disk_budget(target.settings.file_limit_mib) for c in cases]), jobs
    )

    def run(case: EvsCase) -> None:
        inputs = {name: files.read(member) for name, member in case.inputs.items()}
        sizes = {output.name: output.reference.size for output in case.outputs}
        job = Job(case.role, case.arguments, inputs, sizes, case.deadline, swaps=case.swaps())
        check_started(outcome := target.run(job))
        problem = exit_problem(outcome.exit_status)
        for output in case.outputs:
            content = outcome.outputs.get(output.name, b"")
            if problem := problem or _output_problem(output, content):
                log = last_lines(log_text(outcome.exit_status))
                raise BuildFailed(f"{case.id}: the {case.role} {problem}.{log}\n{_NOT_WRITTEN}")
            if not files.add(output.reference, content):
                raise SetupError(
                    f"{case.id}: another case has the expected file {output.reference.path} too, "
                    f"but gave a different output.\n{_NOT_WRITTEN}"
                )

    for_each_case(target.name, run, cases, target.lanes, target.close)


def _output_problem(output: Output, content: bytes) -> str | None:
    if not content:
        return f"left {output.path} missing or empty"
    if output.form == "audio" and len(content) % 2:
        return f"left half a sample at the end of {output.path}"
    if output.form in ("g192", "mime"):
        try:
            frame_ends(content, output.form)
        except Malformed as problem:
            return f"wrote no valid bitstream: {problem}"
    return None


def _check(folder: Path, jobs: int | None) -> None:
    """Check the new package as a run will: each output must be as long as its input."""
    with Package(folder) as package:
        try:
            check_cases(package, package.cases, host_jobs(jobs))
        except SetupError as error:
            problem = str(error).splitlines()[0]
            raise BuildFailed(
                f"An output has the wrong length: {problem}\n{_NOT_WRITTEN}"
            ) from None


def _origin(config: Config, target: Target) -> Origin:
    assert target.identity
    implementation, programs = config.implementation, target.programs
    return Origin(
        name=implementation.name,
        # Prefer the banner, because the config key may only have its default value.
        arithmetic=arithmetic_in(programs.values()) or implementation.arithmetic,
        programs={role: program.sha256 for role, program in programs.items()},
        platform=target.identity.platform,
    )
