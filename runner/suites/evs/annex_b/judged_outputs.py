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
from ctrun.runner.results.record import CaseResult, Entry
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.vectors.judge import with_run_facts
from ctrun.targets.job import MIB, Outcome

MAX_JUDGED_BYTES = 256 * MIB
_Judged = tuple[CaseResult, PlotData | None]


class _Stored(Entry):
    result: CaseResult
    plot_data: PlotData | None = None


class JudgedOutputs(BoundedCache):
    def __init__(self) -> None:
        super().__init__("judged", MAX_JUDGED_BYTES)

    def recall(
        self, basis: object, vector: EvsVector, outcome: Outcome, judge: Callable[[], _Judged]
    ) -> _Judged:
        """Judge the outputs of a program that ended well. `basis` has all that `judge` rests on."""
        outputs = {name: sha256(content) for name, content in outcome.outputs.items()}
        key = fingerprint(_judging_code(), basis, vector.case.id, vector.sha256, outputs)
        if content := self.get(key):
            stored = _Stored.model_validate_json(content)
            return with_run_facts(stored.result, outcome), stored.plot_data
        result, plot_data = judge()
        # No figure, or an encoder's failure, may come from one bad call of the reference decoder.
        if result.figures and (vector.case.role, result.verdict) != ("encoder", "fail"):
            self.put(key, _Stored(result=result, plot_data=plot_data).as_json())
        return result, plot_data


@cache
def _judging_code() -> str:
    """A hash of ctrun's own code, and of what else can change a figure's last digits."""
    folders = [*ctrun.runner.__path__, *ctrun.metrics.__path__]
    sources = (path.read_bytes() for each in folders for path in sorted(Path(each).rglob("*.py")))
    versions = [version(name) for name in ("ctrun", "numpy", "llvmlite")]
    return fingerprint([*map(sha256, sources)], versions, platform.node(), platform.machine())
