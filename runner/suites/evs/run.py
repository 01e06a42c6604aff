"""`ctrun evs`: from the config and the options to the run's record."""

import os
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from ctrun.runner.config import Config
from ctrun.runner.engine import Engine
from ctrun.runner.implementation import ROLES
from ctrun.runner.provision import Provisioned, Provisioner
from ctrun.runner.record import RunRecord
from ctrun.runner.run_folder import RunFolder
from ctrun.runner.suites.evs.assignment import EvsAssignment
from ctrun.runner.suites.evs.audit import run_record
from ctrun.runner.suites.evs.case import Case
from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.judge import Judge
from ctrun.runner.suites.evs.outputs_folder import OutputsFolder
from ctrun.runner.suites.evs.package import Package
from ctrun.runner.suites.evs.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.selection import Selection
from ctrun.targets.errors import SetupError


@dataclass(frozen=True)
class Request:
    config: Config
    out: Path
    selection: Selection
    targets: Sequence[str] = ("local",)
    jobs: int | None = None
    resume: bool = False
    outputs: Path | None = None
    corridor: Path | None = None
    keep_all: bool = False


def host_jobs(jobs: int | None) -> int:
    usable = (
        os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    )
    return jobs or len(usable)


def open_package(config: Config) -> Package:
    if config.evs.vectors is None:
        raise SetupError(f"{config.path}: evs.vectors is missing.\nSet it to 3GPP's folder or ZIP.")
    return Package(config.evs.vectors)


def run_evs(request: Request) -> RunRecord:
    started, clock = datetime.now(UTC), time.monotonic()
    config = request.config
    # A row that is replaced goes by its stand-in's name.
    names = [n if n in config.targets else str(config.target(n).row) for n in request.targets]
    roles = {name: _roles(request, name) for name in names}
    with ExitStack() as stack:
        package = stack.enter_context(open_package(config))
        cases = {name: request.selection.pick(package.cases, roles[name]) for name in roles}
        with Provisioner(config, request.jobs) as provisioner:
            sources = {n: _source(request, provisioner, n, cases[n], package) for n in roles}
        judge = _judge(
            request, package, [case for picked in cases.values() for case in picked], stack
        )
        assignments = [
            EvsAssignment(
                name=name,
                cases=cases[name],
                roles=roles[name],
                source=sources[name],
                package=package,
                judge=judge,
                jobs=host_jobs(request.jobs),
                jobs_given=request.jobs is not None,
                keep_all=request.keep_all,
            )
            for name in roles
        ]
        folder = stack.enter_context(RunFolder(request.out, needs_outputs=request.keep_all))
        engine = Engine(assignments, folder)
        engine.run(request.resume)
        results = [(assignment, engine.results(assignment)) for assignment in assignments]
        seconds = time.monotonic() - clock
        record = run_record(
            config, request.selection, results, engine.interrupted, started, seconds
        )
        folder.write_reports(record)
        if engine.stopped_by:
            raise engine.stopped_by
        return record


def _roles(request: Request, target: str) -> list[str]:
    roles = [role for role in ROLES if request.config.program(target, role)]
    if not roles and not request.outputs:
        raise SetupError(
            f"{request.config.path}: there is no program to test.\n"
            "Set implementation.encoder, implementation.decoder or both."
        )
    return roles or list(ROLES)


def _source(
    request: Request, provisioner: Provisioner, name: str, cases: Sequence[Case], package: Package
) -> Provisioned | OutputsFolder:
    if request.outputs is None:
        roles = {case.role for case in cases}
        return provisioner.provision(name, request.config.target(name), roles)
    if len(request.targets) > 1:
        raise SetupError("--outputs runs no target, so it takes at most one --target.")
    if request.outputs.resolve().is_relative_to(request.out.resolve()):
        raise SetupError(f"{request.outputs} is inside the run folder.\nPass another --out.")
    return OutputsFolder(request.outputs, package.cases)


def _judge(request: Request, package: Package, cases: Sequence[Case], stack: ExitStack) -> Judge:
    settings, jobs = request.config.evs, host_jobs(request.jobs)
    fixed_point = request.config.implementation.arithmetic == "fixed"
    corridor = decoder = None
    if not fixed_point:
        # The config may name a corridor that is yet to be made. Then cases that need it say so.
        unmade = settings.corridor is None or not settings.corridor.exists()
        if folder := request.corridor or (None if unmade else settings.corridor):
            corridor = Corridor(folder)
        encoder_cases = [case for case in cases if case.role == "encoder"]
        if settings.reference_decoder and encoder_cases:
            decoder = ReferenceDecoder(settings.reference_decoder, package)
            stack.callback(decoder.close)
            decoder.open(encoder_cases, jobs)
    return Judge(fixed_point, settings.readings, corridor, decoder, threading.Semaphore(jobs))
