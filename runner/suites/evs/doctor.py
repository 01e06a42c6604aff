"""The checks of `ctrun doctor` for the EVS suite."""

from collections.abc import Callable
from contextlib import closing
from functools import partial

from ctrun.runner.execution.compute.local import host_jobs
from ctrun.runner.execution.suite import Checks, Remarks, Setup
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.package.origin import origin_of, package_mismatch
from ctrun.runner.suites.evs.package.package import (
    CASES_IN_3GPP_PACKAGE,
    SCRIPTS,
    Package,
    open_package,
)
from ctrun.runner.suites.evs.package.package_check import check_cases
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.runner.text import count, duration_text
from ctrun.runner.vectors.target_check import TargetCheck
from ctrun.targets.errors import SetupError

_NOT_FOR_BIT_EXACT = "Only a build that is not bit-exact needs it."


class Doctor:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._config, self._jobs = setup, setup.config, setup.jobs
        self._settings = evs_settings(setup.config)
        self._package: Package | None = None
        self._mos_seconds = 0.0

    def checks(self) -> Checks:
        checks: dict[str, Callable[[], Remarks]] = {"package": self._check_package}
        if self._config.implementation.arithmetic == "float":
            checks["corridor"] = self._check_corridor
            checks["reference decoder"] = self._check_reference_decoder
            checks["MOS-LQO"] = self._check_mos
        return checks | {f"target {n}": partial(self._check_target, n) for n in self._setup.targets}

    def _check_package(self) -> Remarks:
        package = self._package = self._setup.resources.enter_context(open_package(self._config))
        audio = duration_text(sum(case.seconds for case in package.cases))
        unreadable = check_cases(package, package.cases, host_jobs(self._jobs))
        yield "ok", f"{count(len(package.cases), 'case')}, with {audio} of audio"
        if origin := origin_of(package):
            yield "ok", f"it is {origin.text}"
        if mismatch := package_mismatch(origin, self._config.implementation.arithmetic):
            yield "note", mismatch
        if unreadable:
            cases = f"{count(len(unreadable), 'case')}, such as {min(unreadable)}"
            yield "note", f"the bitstream does not look like EVS's in {cases}"
        if gaps := [s for s in SCRIPTS if s not in package.scripts or s in package.empty_scripts]:
            names = ", ".join(gaps)
            yield "note", f"no case is from {names}. A full run needs all scripts for its programs"
        elif len(package.cases) != CASES_IN_3GPP_PACKAGE:
            yield "note", f"3GPP's has {CASES_IN_3GPP_PACKAGE:,} cases"

    def _check_corridor(self) -> Remarks:
        folder, package = self._settings.corridor, self._package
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
                limits = corridor.limits(package.load(case), self._settings.readings)
                if isinstance(limits, str):
                    yield "note", f"a case would be incomplete: {limits}"

    def _check_reference_decoder(self) -> Remarks:
        path, package = self._settings.reference_decoder, self._package
        if path is None:
            yield "note", f"evs.reference_decoder is not set. {_NOT_FOR_BIT_EXACT}"
        elif package and (cases := [case for case in package.cases if case.role == "encoder"]):
            with closing(ReferenceDecoder(self._config, package, cases, self._jobs)) as decoder:
                decoder.verify()
            if decoder.test_cases:
                files = count(len(decoder.test_cases), "file")
                yield "ok", f"{path} agrees with the package in all {files} that were tried"
            else:
                yield "note", f"{path} runs, but the package has no decoder case to test it on"

    def _check_mos(self) -> Remarks:
        if self._settings.mos is None:
            yield "note", f"evs.mos is not in the config. {_NOT_FOR_BIT_EXACT}"
            return
        from ctrun.runner.suites.evs.mos.plan import Plan
        from ctrun.runner.suites.evs.mos.run import MosRun

        plan = Plan(self._settings.mos, self._config.path.parent.absolute())
        plan.check_scorer()
        plan.find_files(plan.conditions, self._settings.vectors, self._setup.resources)
        if plan.missing:
            raise SetupError("\n".join(["these files are missing:", *plan.missing]))
        self._mos_seconds = sum(item.seconds for recipe in plan.recipes for item in recipe.items)
        audio = f"{duration_text(self._mos_seconds)} of audio in each chain"
        with closing(MosRun(self._setup, plan, Selection())) as run:
            run.check()
        scorer = plan.tool.identify()["name"]
        yield "ok", f"{count(len(plan.recipes), 'condition')}, {audio}, scored by {scorer}"
        if reasons := plan.why_indicative(None):
            yield "note", f"it would be only indicative: {'; '.join(reasons)}"

    def _check_target(self, name: str) -> Remarks:
        check = TargetCheck(self._setup, name)
        yield from check.remarks(self._package)
        if self._mos_seconds and check.ended_well and "differed" in check.endings:
            passes = {"encoder": 1, "decoder": 2}
            more = self._mos_seconds * sum(passes[role] / s for role, s in check.speeds.items())
            yield "ok", f"the MOS-LQO test adds up to {duration_text(more)}, plus the time to score"
