"""Setting up the references of a run, and checking them before its first case."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ctrun.runner.config.config import Config
from ctrun.runner.execution.compute.choice import open_compute
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.suite import Run, Setup
from ctrun.runner.files.disk_cache import BoundedCache
from ctrun.runner.suites.evs.annex_b.judged_outputs import JudgedOutputs
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder, reference_program
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.judge import EvsJudge
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.origin import Origin, banner_mismatch, package_mismatch
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.runner.suites.evs.summary import TargetRun
from ctrun.runner.text import notify
from ctrun.targets.errors import LabFault
from ctrun.targets.job import MIB

if TYPE_CHECKING:  # these load SciPy, which only the MOS-LQO test needs
    from ctrun.runner.suites.evs.mos.plan import Plan
    from ctrun.runner.suites.evs.mos.run import MosRun

MAX_EXCITATION_BYTES = 1536 * MIB  # an hour takes 304 MiB, and 3GPP's package has about 3.5 h


def warn_of_wrong_arithmetic(
    config: Config, origin: Origin | None, targets: Sequence[TargetRun]
) -> None:
    declared = config.implementation.arithmetic
    banners = (banner_mismatch(declared, target.programs) for target in targets)
    for warning in filter(None, dict.fromkeys([package_mismatch(origin, declared), *banners])):
        notify(warning)


def checked_judge(
    run: Setup,
    corridor_folder: Path | None,
    package: Package | None,
    cases: Sequence[EvsCase],
    scheduler: str | None = None,
) -> EvsJudge:
    settings = evs_settings(run.config)
    fixed_point = run.config.implementation.arithmetic == "fixed"
    corridor = decoder = judged = excitations = None
    compute = Compute(run.jobs)
    if package and not fixed_point:
        # The config may name a corridor that does not exist yet. Cases that need it are incomplete.
        absent = settings.corridor is None or not settings.corridor.exists()
        if folder := corridor_folder or (None if absent else settings.corridor):
            corridor = Corridor(folder)
            corridor.check_files(case.id for case in cases)
        compute = run.resources.enter_context(closing(open_compute(run.jobs, scheduler)))
        encoder_cases = [case for case in cases if case.role == "encoder"]
        if settings.reference_decoder and encoder_cases:
            if corridor and scheduler is None:  # a cluster's workers run the ear model themselves
                excitations = BoundedCache("excitations", MAX_EXCITATION_BYTES)
                run.resources.callback(excitations.close)
                if reference_program(run.config).is_windows:
                    run.resources.enter_context(ThreadPoolExecutor(1)).submit(_compile_ear_model)
            decoder = ReferenceDecoder(run.config, package, encoder_cases, run.jobs)
            run.resources.callback(decoder.close)
            decoder.verify(use_cache=True)
        judged = run.resources.enter_context(closing(JudgedOutputs()))
    return EvsJudge(compute, fixed_point, settings.readings, corridor, decoder, judged, excitations)


def _compile_ear_model() -> None:
    """Use the processor that is idle while Wine starts. An error comes again in the first case."""
    from ctrun.metrics.loudness import compile_ear_model

    compile_ear_model()


def mos_plan(run: Run, selection: Selection) -> "Plan | None":
    settings = evs_settings(run.config)
    if not settings.mos or (selection.narrowed and not selection.names_mos):
        return None
    from ctrun.runner.suites.evs.mos.plan import Plan

    plan = Plan(settings.mos, run.config.path.parent.absolute())
    if run.scheduler is None:
        plan.check_scorer()
    chosen = (condition for condition in plan.conditions if selection.covers(condition.id))
    plan.find_files(chosen, settings.vectors, run.resources)
    if plan.missing:
        notify("\n  ".join(["Conditions of the MOS-LQO test cannot run without:", *plan.missing]))
    return plan


def checked_mos_run(run: Run, plan: "Plan", selection: Selection) -> "MosRun":
    from ctrun.runner.suites.evs.mos.run import MosRun

    mos = run.resources.enter_context(closing(MosRun(run, plan, selection, run.scheduler)))
    try:
        mos.check()
    except LabFault as fault:  # it may be temporary, and a bit-exact build does not need this test
        notify(f"The MOS-LQO test cannot run now, and will be tried again later: {fault}")
    return mos
