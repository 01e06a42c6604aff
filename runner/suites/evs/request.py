"""What one run of the EVS suite is asked to do."""

from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.execution.suite import Run
from ctrun.runner.suites.evs.config.settings import EvsSettings
from ctrun.runner.suites.evs.package.selection import Selection


@dataclass(frozen=True)
class Request:
    run: Run
    settings: EvsSettings
    selection: Selection
    outputs: Path | None
    corridor: Path | None
