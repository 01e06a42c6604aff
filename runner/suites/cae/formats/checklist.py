"""The findings on one record, check by check."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ctrun.runner.results.record import Check, Figure, Relation
from ctrun.runner.results.wording import figure_limit, figure_value
from ctrun.targets.errors import SetupError

_LARGEST = 1e9  # JSON has no infinity
_MOST_WARNINGS = 20
_LONGEST_DETAIL = 400


class CheckFailed(Exception):
    """In a file of the dataset it is the user's error. Anywhere else it is the AIM's."""

    def __init__(self, path: Path | None, cause: str) -> None:
        super().__init__(cause)
        self.path = path


class JudgingStopped(Exception):
    """A check failed that the rest depend on."""


class CannotJudge(Exception):
    """A check cannot be made, through no fault of the AIM's."""


def require(condition: object, cause: str, path: Path | None = None) -> None:
    if not condition:
        raise CheckFailed(path, cause)


def bounded(value: float) -> float:
    """Also rounded, so that noise in the last digit puts no value on the wrong side of a limit."""
    return round(max(min(float(value), _LARGEST), -_LARGEST), 9)


class Checklist:
    def __init__(self, made: Sequence[Path] = (), strict_in: Path | None = None) -> None:
        """`made` has the folders of outputs. Any other file is the dataset's."""
        self._made = made
        self._strict_in = strict_in
        self.checks: dict[str, Check] = {}
        self.figures: list[Figure] = []
        self.scores: dict[str, float] = {}
        self.warnings: list[str] = []

    @contextmanager
    def check(self, name: str, needed: bool = False) -> Iterator[None]:
        """It holds unless a CheckFailed is raised, now or when the name was last used."""
        try:
            yield
        except CheckFailed as flaw:
            inside = flaw.path and self._inside(flaw.path)
            if flaw.path and not inside:
                raise SetupError(f"{flaw.path}: {flaw}.\nMend the dataset.") from None
            self._note(name, False, f"{inside}: {flaw}" if inside else str(flaw))
            if needed:
                raise JudgingStopped from None
        else:
            self._note(name, True, None)

    def measure(
        self, check: str, name: str, value: float, must_be: Relation, limit: float, unit: str = ""
    ) -> None:
        if math.isnan(value):
            self._note(check, False, f"{name} is not a number")
            return
        figure = Figure.of(name, bounded(value), must_be, limit, unit)
        self.figures.append(figure)
        self._note(
            check, figure.holds, f"{name} is {figure_value(figure)} ({figure_limit(figure)})"
        )

    def tolerate(self, path: Path, departure: str) -> None:
        """A departure from the schema that MPAI's own software is known for."""
        if inside := self._inside(path):
            is_strict = self._strict_in and path.is_relative_to(self._strict_in)
            require(not is_strict, f"{departure}, which --strict rejects", path)
            warning = f"{inside}: {departure}"[:_LONGEST_DETAIL]
            if warning not in self.warnings and len(self.warnings) < _MOST_WARNINGS:
                self.warnings.append(warning)

    def _note(self, name: str, holds: bool, detail: str | None) -> None:
        if name not in self.checks or self.checks[name].holds:
            detail = None if holds or not detail else detail[:_LONGEST_DETAIL]
            self.checks[name] = Check(name=name, holds=holds, detail=detail)

    def _inside(self, path: Path) -> str | None:
        return next((str(path.relative_to(f)) for f in self._made if path.is_relative_to(f)), None)
