"""How fast a target is: its link, and its work on a sample of the real cases."""

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.vectors.case import Case
from ctrun.runner.vectors.comparison import absent_output
from ctrun.targets.target import Target

_SAMPLE_SECONDS = 5  # for each role, after which no further case is started
_MOST_SAMPLES = 40


@dataclass(frozen=True)
class TargetSpeed:
    link_bytes_per_second: float
    """Of a case's files both ways, with whatever packing the link has."""
    speeds: dict[str, float]
    """For each role, seconds of audio in a second, with all its slots at work."""
    exit_statuses: Counter[str]


def measure_speed(target: Target, package: Package, cases: Sequence[Case]) -> TargetSpeed:
    exit_statuses: Counter[str] = Counter()
    speeds, link = {}, 0.0
    for role in sorted({case.role for case in cases}):
        ours = sorted((case for case in cases if case.role == role), key=lambda case: case.seconds)
        # It also flashes a board that needs it, so that the sample does not count that.
        target.run(package.load(ours[0]).job())
        link = link or _link_speed(target, package, ours[0])
        # The longest could take an hour there, and say no more than the usual ones.
        usual = ours[: len(ours) // 2 + 1]
        sample = sorted(usual, key=lambda case: fingerprint(case.id))[:_MOST_SAMPLES]
        speeds[role] = _speed(target, package, sample, exit_statuses)
    return TargetSpeed(link, speeds, exit_statuses)


def _link_speed(target: Target, package: Package, case: Case) -> float:
    job, started = replace(package.load(case).job(), expected={}), time.monotonic()
    outcome = target.run(job)
    seconds = time.monotonic() - started - outcome.exit_status.seconds
    return sum(map(len, (*job.inputs.values(), *outcome.outputs.values()))) / max(seconds, 1e-4)


def _speed(
    target: Target, package: Package, cases: Sequence[Case], exit_statuses: Counter[str]
) -> float:
    started = time.monotonic()

    def run(case: Case) -> tuple[float, str] | None:
        if time.monotonic() - started > _SAMPLE_SECONDS:
            return None
        vector = package.load(case)
        check_started(outcome := target.run(vector.job()))
        problem = exit_problem(outcome.exit_status) or absent_output(vector, outcome.outputs)
        is_exact = outcome.outputs.get(case.outputs[0].name) == vector.reference
        return case.seconds, problem or ("bit-exact" if is_exact else "differed")

    with ThreadPoolExecutor(target.lanes or 1) as threads:
        try:
            done = [each for each in threads.map(run, cases) if each]
        except BaseException:
            target.close()  # or Ctrl-C would wait for the cases
            raise
    exit_statuses.update(exit_status for _, exit_status in done)
    return sum(seconds for seconds, _ in done) / (time.monotonic() - started)
