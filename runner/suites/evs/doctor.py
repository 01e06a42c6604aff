"""`ctrun doctor`: everything that a run of EVS needs, checked in turn."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from ctrun.runner.config.config import Config
from ctrun.runner.execution.compute import host_jobs
from ctrun.runner.execution.doctor import Findings, Remark, check_engine, remarks_on, usual_targets
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.package.origin import origin_of, other_arithmetic
from ctrun.runner.suites.evs.package.package import CASES_IN_3GPP_PACKAGE, SCRIPTS, Package
from ctrun.runner.suites.evs.package.package_check import check_cases
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.runner.suites.evs.request import open_package
from ctrun.runner.text import count, duration_text
from ctrun.runner.vectors.target_speed import measure_speed
from ctrun.targets.errors import SetupError
from ctrun.targets.job import DiskBudget
from ctrun.targets.settings import ROLES

_NOT_FOR_BIT_EXACT = "Only a build that is not bit-exact needs it."


class Doctor:
    def __init__(self, config: Path, targets: Sequence[str], jobs: int | None) -> None:
        self._config = Config(config)
        self._jobs = jobs
        self._package: Package | None = None
        self._mos_seconds = 0.0
        self._stack = ExitStack()
        self._targets = targets or usual_targets(self._config)

    def remarks(self) -> Iterator[Remark]:
        yield Remark("config", "ok", f"{self._config.path}, for {self._config.implementation.name}")
        checks: dict[str, Callable[[], Findings]] = {"package": self._check_package}
        if self._config.implementation.arithmetic == "float":
            checks["corridor"] = self._check_corridor
            checks["reference decoder"] = self._check_reference_decoder
            checks["MOS-LQO"] = self._check_mos
        checks["Docker engine"] = partial(check_engine, self._config, self._targets)
        checks |= {f"target {name}": partial(self._check_target, name) for name in self._targets}
        with self._stack:
            yield from remarks_on(checks)

    def _check_package(self) -> Findings:
        package = self._package = self._stack.enter_context(open_package(self._config))
        audio = duration_text(sum(case.seconds for case in package.cases))
        unreadable = check_cases(package, package.cases, host_jobs(self._jobs))
        yield "ok", f"{count(len(package.cases), 'case')}, with {audio} of audio"
        if origin := origin_of(package):
            yield "ok", f"it is {origin.text}"
        if mismatch := other_arithmetic(origin, self._config.implementation.arithmetic):
            yield "note", mismatch
        if unreadable:
            cases = f"{count(len(unreadable), 'case')}, such as {min(unreadable)}"
            yield "note", f"the bitstream does not look like EVS's in {cases}"
        if gaps := [s for s in SCRIPTS if s not in package.scripts or s in package.empty_scripts]:
            yield (
                "note",
                f"no case of {', '.join(gaps)}, which a full run needs for a program of that kind",
            )
        elif len(package.cases) != CASES_IN_3GPP_PACKAGE:
            yield "note", f"3GPP's has {CASES_IN_3GPP_PACKAGE:,} cases"

    def _check_corridor(self) -> Findings:
        folder, package = self._config.evs.corridor, self._package
        if folder is None or not folder.exists():
            yield "note", f"there is none; `ctrun corridor` makes one. {_NOT_FOR_BIT_EXACT}"
            return
        corridor = Corridor(folder)
        corridor.check_files(corridor.manifest.cases)
        yield "ok", "\n".join(corridor.manifest.origin())
        if package:
            listed = corridor.manifest.cases
            if lacking := [case.id for case in package.cases if case.id not in listed]:
                yield "note", f"it lacks {count(len(lacking), 'case')}, such as {lacking[0]}"
            for case in [case for case in package.cases if case.id in listed][:1]:
                limits = corridor.limits(package.load(case), self._config.evs.readings)
                if isinstance(limits, str):
                    yield "note", f"a case would be incomplete: {limits}"

    def _check_reference_decoder(self) -> Findings:
        path, package = self._config.evs.reference_decoder, self._package
        if path is None:
            yield "note", f"evs.reference_decoder is not set. {_NOT_FOR_BIT_EXACT}"
        elif package and (cases := [case for case in package.cases if case.role == "encoder"]):
            with closing(ReferenceDecoder(self._config, package, cases, self._jobs)) as decoder:
                decoder.prove()
            if decoder.proofs:
                files = count(len(decoder.proofs), "file")
                yield "ok", f"{path} agrees with the package in all {files} that were tried"
            else:
                yield "note", f"{path} runs, but the package has no decoder case to prove it on"

    def _check_mos(self) -> Findings:
        config = self._config
        if config.evs.mos is None:
            yield "note", f"evs.mos is not in the config. {_NOT_FOR_BIT_EXACT}"
            return
        from ctrun.runner.suites.evs.mos.plan import Plan
        from ctrun.runner.suites.evs.mos.run import MosRun

        plan = Plan(config.evs.mos, config.path.parent.absolute())
        plan.check_scorer()
        plan.find_files(plan.conditions, config.evs.vectors, self._stack)
        if plan.missing:
            raise SetupError("\n".join(["these files are missing:", *plan.missing]))
        self._mos_seconds = sum(item.seconds for recipe in plan.recipes for item in recipe.items)
        audio = f"{duration_text(self._mos_seconds)} of audio in each chain"
        with closing(MosRun(config, plan, Selection(), self._jobs, None)) as run:
            run.check()
        yield "ok", f"{count(len(plan.recipes), 'condition')}, {audio}, scored by {run.scorer_name}"
        if reasons := plan.why_indicative(None):
            yield "note", f"it would be only indicative: {'; '.join(reasons)}"

    def _check_target(self, name: str) -> Findings:
        config, package = self._config, self._package
        if not (roles := [role for role in ROLES if config.program(name, role)]):
            raise SetupError("there is no program to test.\nSet implementation.encoder or decoder.")
        with Provisioner(config, self._jobs) as provisioner:
            target = provisioner.provision(name, config.target(name), roles).target
        cases = [case for case in package.cases if case.role in roles] if package else []
        budgets = [case.disk_budget(target.settings.file_limit_mib) for case in cases]
        with closing(target):
            identity = target.open(
                DiskBudget.fitting_all(budgets or [DiskBudget(0, 0, 0)]), self._jobs
            )
            yield "ok", f"{identity.platform}, {count(identity.processors, 'processor')}"
            if not (package and cases):
                return
            speed = measure_speed(target, package, cases)
        sample = ", ".join(
            f"{times} {exit_status}" for exit_status, times in speed.exit_statuses.items()
        )
        ended_well = speed.exit_statuses.keys() <= {"bit-exact", "differed"}
        yield "ok" if ended_well else "note", f"of a sample of cases, {sample}"
        speeds = ", ".join(
            f"{role} {times:.3g} times real time" for role, times in speed.speeds.items()
        )
        yield "ok", f"link {speed.link_bytes_per_second / 1000:,.0f} kB/s; {speeds}"
        if ended_well:
            whole = duration_text(sum(case.seconds / speed.speeds[case.role] for case in cases))
            yield "ok", f"a full run takes about {whole} there, judging aside"
            if self._mos_seconds and "differed" in speed.exit_statuses:
                passes = {"encoder": 1, "decoder": 2}
                more = self._mos_seconds * sum(passes[role] / s for role, s in speed.speeds.items())
                yield "ok", f"the MOS-LQO test adds up to {duration_text(more)}, scoring aside"
