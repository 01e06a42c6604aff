"""`ctrun evs`: from the config and the options to the run's record."""

from contextlib import ExitStack
from dataclasses import replace

from ctrun.runner.execution.audit import Stopwatch
from ctrun.runner.execution.compute import host_jobs
from ctrun.runner.execution.engine import Engine
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.results.record import RunRecord
from ctrun.runner.results.run_folder import RunFolder
from ctrun.runner.suites.evs.annex_b.verdict import needs_mos, suite_tests
from ctrun.runner.suites.evs.package.origin import origin_of
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.package_check import check_cases
from ctrun.runner.suites.evs.preflight import (
    checked_judge,
    checked_mos_run,
    mos_plan,
    no_mos_because,
    warn_of_other_arithmetic,
)
from ctrun.runner.suites.evs.request import Request, open_package
from ctrun.runner.suites.evs.smoke import smoke_selection
from ctrun.runner.suites.evs.summary import EvsRun, TargetRun
from ctrun.runner.vectors.assignment import EvsAssignment
from ctrun.runner.vectors.outputs_folder import OutputsFolder
from ctrun.targets.errors import SetupError
from ctrun.targets.settings import ROLES


def run_evs(request: Request) -> RunRecord:
    stopwatch, config = Stopwatch(), request.config
    # A row that is replaced goes by its stand-in's name.
    names = [n if n in config.targets else str(config.target(n).row) for n in request.targets]
    targets = [TargetRun(name, _roles(request, name), []) for name in dict.fromkeys(names)]
    with ExitStack() as stack:
        package = None if request.selection.only_mos else stack.enter_context(open_package(config))
        if request.smoke:
            request = replace(request, selection=smoke_selection(request.selection, package))
        selection, plan = request.selection, mos_plan(request, stack)
        conditions = [condition.id for condition in plan.conditions] if plan else []
        listed = package.cases if package else []
        cases = {each.name: selection.pick(listed, each.roles, conditions) for each in targets}
        if plan and not plan.recipes:
            raise SetupError(f"-k matches no condition. An id looks like {conditions[0]}.")
        if selection.ids is not None and not (plan or any(cases.values())):
            raise SetupError("None of the cases that failed is in the package and the selection.")
        with Provisioner(config, request.jobs) as provisioner:
            for target in [] if request.outputs else targets:
                roles = target.roles if plan else {case.role for case in cases[target.name]}
                settings = config.target(target.name)
                target.provisioned.append(provisioner.provision(target.name, settings, roles))
        outputs = _outputs(request, package) if request.outputs and package else None
        origin = origin_of(package) if package else None
        warn_of_other_arithmetic(config, origin, targets)
        # All that can stop the run is checked now, and not after a day on a board.
        chosen = list({case.id: case for picked in cases.values() for case in picked}.values())
        unreadable = check_cases(package, chosen, host_jobs(request.jobs)) if package else set()
        mos = checked_mos_run(request, plan, stack) if plan else None
        judge = checked_judge(request, package, chosen, stack)
        assignments = [
            EvsAssignment(
                name=target.name,
                # If one of these fails, its file is taken for damaged, which stops the run.
                cases=sorted(cases[target.name], key=lambda case: case.id not in unreadable),
                roles=target.roles,
                source=outputs or target.provisioned[0],
                package=package,
                judge=judge,
                jobs=request.jobs,
                keep_all=request.keep_all,
                later_budget=mos.disk_budget if mos else None,
            )
            for target in targets
            if package
        ]
        folder = stack.enter_context(RunFolder(request.out, needs_outputs=request.keep_all))
        engine = Engine(assignments, folder)
        engine.run(request.resume)
        for target, assignment in zip(targets, assignments, strict=False):
            results = {result.id: result for result in engine.results(assignment)}
            target.cases = [results[case.id] for case in cases[target.name]]
        run = EvsRun(config, selection, request.outputs, package, origin, judge, targets)
        run.interrupted, stopped_by = engine.interrupted, engine.stopped_by
        if due := _due_for_mos(request, run, bool(engine.interrupted or stopped_by)):
            assert mos
            mos.run(due, folder, request.resume)
            run.mos_sources = mos.for_the_record()
            run.interrupted, stopped_by = mos.interrupted, mos.stopped_by
        record = run.record(stopwatch)
        folder.write_reports(record)
        if stopped_by:
            raise stopped_by
        return record


def _roles(request: Request, target: str) -> list[str]:
    roles = [role for role in ROLES if request.config.program(target, role)]
    if not roles and not request.outputs:
        raise SetupError(
            f"{request.config.path}: there is no program to test.\n"
            "Set implementation.encoder, implementation.decoder or both."
        )
    return roles or list(ROLES)


def _outputs(request: Request, package: Package) -> OutputsFolder:
    assert request.outputs
    if len(request.targets) > 1:
        raise SetupError("--outputs runs no target, so it takes at most one --target.")
    if request.outputs.resolve().is_relative_to(request.out.resolve()):
        raise SetupError(f"{request.outputs} is inside the run folder.\nPass another --out.")
    return OutputsFolder(request.outputs, package.cases)


def _due_for_mos(request: Request, run: EvsRun, stopped: bool) -> list[TargetRun]:
    """The others are told why not."""
    due = []
    for target in run.targets:
        tests = suite_tests(target.cases, run.judge.readings)
        settled = not run.selection.narrowed and any(test.verdict == "fail" for test in tests)
        target.mos = (
            no_mos_because(request)
            or ("the run was stopped" if stopped else "")
            or ("it could not undo a failure; --test mos runs it anyway" if settled else "")
        )
        if not target.mos and needs_mos(target.cases, run.selection):
            due.append(target)
    return due
