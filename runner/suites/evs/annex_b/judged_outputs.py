"""The results of annex B's tests, kept so that an output is measured only once."""

import platform
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import ctrun.metrics
import ctrun.runner
from ctrun.runner.files.disk_cache import BoundedCache
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.vectors.judge import with_run_facts
from ctrun.targets.job import MIB, Outcome

MAX_JUDGED_BYTES = 256 * MIB
_Judged = tuple[CaseResult, PlotData | None]


class JudgedOutputs(BoundedCache):
    def __init__(self) -> None:
        super().__init__("judged", MAX_JUDGED_BYTES)

    def recall(
        self, basis: object, vector: EvsVector, outcome: Outcome, judge: Callable[[], _Judged]
    ) -> _Judged:
        """Judge the outputs of a program that ended well. `basis` has all that `judge` rests on."""
        key = fingerprint(judging_code(), basis, vector.case.id, vector.sha256, outcome.hashes)
        if content := self.get(key):
            first_line, _, rest = content.partition(b"\n")
            result = with_run_facts(CaseResult.model_validate_json(first_line), outcome)
            return result, PlotData.model_validate_json(rest) if rest else None
        result, plot_data = judge()
        # No figure, or an encoder's failure, may come from one bad call of the reference decoder.
        if result.figures and (vector.case.role, result.verdict) != ("encoder", "fail"):
            self.put(key, result.as_json() + (plot_data.as_json() if plot_data else b""))
        return result, plot_data


@cache
def judging_code() -> str:
    """A hash of ctrun's own code, and of what else can change a figure's last digits."""
    folders = [*ctrun.runner.__path__, *ctrun.metrics.__path__]
    sources = (path.read_bytes() for each in folders for path in sorted(Path(each).rglob("*.py")))
    versions = [version(name) for name in ("ctrun", "numpy", "llvmlite")]
    return fingerprint([*map(sha256, sources)], versions, platform.node(), platform.machine())
