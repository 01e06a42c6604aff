"""Setting up the references of a run, and checking them before its first case."""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

from ctrun.runner.config.config import Config
from ctrun.runner.execution.compute.choice import open_compute
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.judge import EvsJudge
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.origin import Origin, other_arithmetic, other_banner
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.request import Request
from ctrun.runner.suites.evs.summary import TargetRun
from ctrun.runner.text import notify
from ctrun.targets.errors import LabFault

if TYPE_CHECKING:  # it loads SciPy, which a run without that test has no use for
    from ctrun.runner.suites.evs.mos.plan import Plan
    from ctrun.runner.suites.evs.mos.run import MosRun


def warn_of_other_arithmetic(
    config: Config, origin: Origin | None, targets: Sequence[TargetRun]
) -> None:
    declared = config.implementation.arithmetic
    banners = (other_banner(declared, target.programs) for target in targets)
    for warning in filter(None, dict.fromkeys([other_arithmetic(origin, declared), *banners])):
        notify(warning)


def checked_judge(request: Request, package: Package | None, cases: Sequence[EvsCase]) -> EvsJudge:
    settings = request.settings
    fixed_point = request.run.config.implementation.arithmetic == "fixed"
    corridor = decoder = None
    compute = Compute(request.run.jobs)
    if package and not fixed_point:
        # The config may name a corridor that is yet to be made. Then cases that need it say so.
        unmade = settings.corridor is None or not settings.corridor.exists()
        if folder := request.corridor or (None if unmade else settings.corridor):
            corridor = Corridor(folder)
            corridor.check_files(case.id for case in cases)
        compute = request.run.resources.enter_context(
            closing(open_compute(request.run.jobs, request.run.scheduler))
        )
        encoder_cases = [case for case in cases if case.role == "encoder"]
        if settings.reference_decoder and encoder_cases:
            decoder = ReferenceDecoder(request.run.config, package, encoder_cases, request.run.jobs)
            request.run.resources.callback(decoder.close)
            decoder.prove()
    return EvsJudge(compute, fixed_point, settings.readings, corridor, decoder)


def mos_plan(request: Request) -> "Plan | None":
    config, selection = request.run.config, request.selection
    wanted = selection.names_mos or not selection.narrowed
    if not (wanted and request.settings.mos) or no_mos_because(request):
        return None
    from ctrun.runner.suites.evs.mos.plan import Plan

    plan = Plan(request.settings.mos, config.path.parent.absolute())
    if request.run.scheduler is None:
        plan.check_scorer()
    chosen = (condition for condition in plan.conditions if selection.covers(condition.id))
    plan.find_files(chosen, request.settings.vectors, request.run.resources)
    if plan.missing:
        notify("\n  ".join(["Conditions of the MOS-LQO test cannot run without:", *plan.missing]))
    return plan


def checked_mos_run(request: Request, plan: "Plan") -> "MosRun":
    from ctrun.runner.suites.evs.mos.run import MosRun

    run = MosRun(
        request.run.config, plan, request.selection, request.run.jobs, request.run.scheduler
    )
    request.run.resources.callback(run.close)
    try:
        run.check()
    except LabFault as fault:  # it may pass, and a bit-exact build does not need this test
        notify(f"The MOS-LQO test cannot run now, and is tried again when it is due: {fault}")
    return run


def no_mos_because(request: Request) -> str | None:
    if request.outputs:
        return "it needs the programs, and --outputs has only their files"
    if request.run.config.implementation.arithmetic == "fixed":
        return "it is for floating-point implementations"
    return None if request.settings.mos else "evs.mos is not in the config"
