"""The doctor's check of a target: it runs a sample of the cases, and measures the speed."""

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from ctrun.runner.execution.byte_order_advice import advice_from_programs
from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.execution.provision import Provisioner
from ctrun.runner.execution.suite import Remarks, Setup
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.text import count, duration_text
from ctrun.runner.vectors.cases.case import C, VectorSet
from ctrun.runner.vectors.cases.comparison import absent_output
from ctrun.targets.job import DiskBudget, Job
from ctrun.targets.target import Target

_SAMPLE_SECONDS = 5  # for each role, after which no further case is started
_MOST_SAMPLES = 40


class TargetCheck:
    def __init__(self, setup: Setup, name: str) -> None:
        self._setup, self._name = setup, name
        self.speeds: dict[str, float] = {}
        """For each role, seconds of audio in one second, with all slots at work."""
        self.endings: Counter[str] = Counter()

    @property
    def ended_well(self) -> bool:
        return self.endings.keys() <= {"bit-exact", "differed"}

    def remarks(self, vectors: VectorSet[C] | None) -> Remarks:
        config, name, jobs = self._setup.config, self._name, self._setup.jobs
        roles = config.roles(name)
        with Provisioner(config, jobs) as provisioner:
            target = provisioner.provision(name, config.target(name), roles).target
        cases = [case for case in vectors.cases if case.role in roles] if vectors else []
        budgets = [case.disk_budget(target.settings.file_limit_mib) for case in cases]
        with closing(target):
            identity = target.open(DiskBudget.fitting_all(budgets or [DiskBudget(0, 0, 0)]), jobs)
            yield "ok", f"{identity.platform}, {count(identity.processors, 'processor')}"
            if not (vectors and cases):
                return
            if any(case.swaps() for case in cases):
                yield from (("note", advice) for advice in advice_from_programs(target))
            link = self._measure(target, vectors, cases)
        sample = ", ".join(f"{times} {ending}" for ending, times in self.endings.items())
        yield "ok" if self.ended_well else "note", f"results of some sample cases: {sample}"
        guessed = {case.role for case in cases if case.audio_seconds is None}
        speeds = (
            f"{r} {s:.3g} times real time" for r, s in self.speeds.items() if r not in guessed
        )
        yield "ok", "; ".join(filter(None, [f"link {link / 1000:,.0f} kB/s", ", ".join(speeds)]))
        if self.ended_well:
            whole = duration_text(sum(case.seconds / self.speeds[case.role] for case in cases))
            yield "ok", f"a full run takes about {whole} there, plus the time to judge"

    def _measure(self, target: Target, vectors: VectorSet[C], cases: Sequence[C]) -> float:
        """Measure each role's speed. Returns the link's speed, in bytes per second."""
        link = target.link_speed() or 0.0
        for role in sorted({case.role for case in cases}):
            ours = sorted((c for c in cases if c.role == role), key=lambda case: case.seconds)
            # This also flashes a board that needs it, so that the sample does not count that.
            target.run(shortest := vectors.load(ours[0]).job())
            link = link or _speed_of_files(target, shortest)
            # The longest cases could take an hour there, and say no more than the usual ones.
            usual = ours[: len(ours) // 2 + 1]
            sample = sorted(usual, key=lambda case: fingerprint(case.id))[:_MOST_SAMPLES]
            self.speeds[role] = self._speed(target, vectors, sample)
        return link

    def _speed(self, target: Target, vectors: VectorSet[C], cases: Sequence[C]) -> float:
        started = time.monotonic()

        def run(case: C) -> tuple[float, str] | None:
            if time.monotonic() - started > _SAMPLE_SECONDS:
                return None
            vector = vectors.load(case)
            check_started(outcome := target.run(vector.job()))
            problem = exit_problem(outcome.exit_status) or absent_output(vector, outcome.outputs)
            is_exact = vector.is_exact(name := case.outputs[0].name, outcome.outputs.get(name))
            return case.seconds, problem or ("bit-exact" if is_exact else "differed")

        with ThreadPoolExecutor(target.lanes or 1) as threads:
            try:
                done = [each for each in threads.map(run, cases) if each]
            except BaseException:
                target.close()  # or Ctrl-C would wait for the cases
                raise
        self.endings.update(ending for _, ending in done)
        return sum(seconds for seconds, _ in done) / (time.monotonic() - started)


def _speed_of_files(target: Target, job: Job) -> float:
    """For a target that moves only what a program reads and writes, as the agent does."""
    started = time.monotonic()
    outcome = target.run(replace(job, expected={}))
    seconds = time.monotonic() - started - outcome.exit_status.seconds
    return sum(map(len, (*job.inputs.values(), *outcome.outputs.values()))) / max(seconds, 1e-4)
