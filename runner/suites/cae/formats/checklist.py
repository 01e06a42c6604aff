"""The checks, figures, scores and warnings of one record."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ctrun.runner.results.record import Check, Figure, Relation
from ctrun.runner.results.wording import figure_limit, figure_value
from ctrun.targets.errors import SetupError

_LARGEST = 1e9  # JSON has no infinity
_MAX_WARNINGS = 20
_LONGEST_DETAIL = 400


class CheckFailed(Exception):
    """A check failed. If `path` is in the dataset, it is the user's error and not the AIM's."""

    def __init__(self, path: Path | None, cause: str) -> None:
        super().__init__(cause)
        self.path = path


class JudgingStopped(Exception):
    """A required check failed, so the later checks cannot be made."""


class CannotJudge(Exception):
    """A check cannot be made, and the AIM is not the cause."""


def require(condition: object, cause: str, path: Path | None = None) -> None:
    if not condition:
        raise CheckFailed(path, cause)


def bounded(value: float) -> float:
    """Clip a value for JSON. Round it, so that noise in the last digit cannot cross a limit."""
    return round(max(min(float(value), _LARGEST), -_LARGEST), 9)


class Checklist:
    def __init__(self, output_folders: Sequence[Path] = (), strict_in: Path | None = None) -> None:
        """A file outside `output_folders` counts as part of the dataset."""
        self._outputs = output_folders
        self._strict_in = strict_in
        self.checks: dict[str, Check] = {}
        self.figures: list[Figure] = []
        self.scores: dict[str, float] = {}
        self.warnings: list[str] = []

    @contextmanager
    def check(self, name: str, needed: bool = False) -> Iterator[None]:
        """Record a check, which fails if this block or an earlier one of that name fails."""
        try:
            yield
        except CheckFailed as failure:
            output = failure.path and self._name_in_outputs(failure.path)
            if failure.path and not output:
                raise SetupError(f"{failure.path}: {failure}.\nCorrect the dataset.") from None
            self._record(name, False, f"{output}: {failure}" if output else str(failure))
            if needed:
                raise JudgingStopped from None
        else:
            self._record(name, True, None)

    def measure(
        self, check: str, name: str, value: float, must_be: Relation, limit: float, unit: str = ""
    ) -> None:
        if math.isnan(value):
            self._record(check, False, f"{name} is not a number")
            return
        figure = Figure.of(name, bounded(value), must_be, limit, unit)
        self.figures.append(figure)
        self._record(
            check, figure.holds, f"{name} is {figure_value(figure)} ({figure_limit(figure)})"
        )

    def tolerate(self, path: Path, departure: str) -> None:
        """Warn of a departure that the clause allows. With --strict, fail the check instead."""
        if output := self._name_in_outputs(path):
            is_strict = self._strict_in and path.is_relative_to(self._strict_in)
            require(not is_strict, f"{departure}, which --strict rejects", path)
            warning = f"{output}: {departure}"[:_LONGEST_DETAIL]
            if warning not in self.warnings and len(self.warnings) < _MAX_WARNINGS:
                self.warnings.append(warning)

    def _record(self, name: str, holds: bool, detail: str | None) -> None:
        if name not in self.checks or self.checks[name].holds:
            detail = None if holds or not detail else detail[:_LONGEST_DETAIL]
            self.checks[name] = Check(name=name, holds=holds, detail=detail)

    def _name_in_outputs(self, path: Path) -> str | None:
        return next(
            (str(path.relative_to(f)) for f in self._outputs if path.is_relative_to(f)), None
        )
