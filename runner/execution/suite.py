"""What a suite is. Each one is a plug-in in the entry point group `ctrun.suites`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeAlias, cast

from ctrun.runner.config.config import Config
from ctrun.runner.config.suite_settings import SuiteSettings
from ctrun.runner.execution.engine import Engine
from ctrun.runner.execution.shards.scope import Scope
from ctrun.runner.reports.files import Reports
from ctrun.runner.results.globs import Narrowing
from ctrun.runner.results.journal import Journal
from ctrun.runner.results.record import TargetResult
from ctrun.runner.results.run_folder import LOGS, RunFolder
from ctrun.targets.errors import SetupError
from ctrun.targets.log import RunLogs
from ctrun.targets.plugins import SUITES, load_plugin

SUITE_FILES = "run"
"""The suite that reads suite files. Its first argument is the file's path."""
Remarks: TypeAlias = Iterator[tuple[Literal["ok", "note"], str]]
Checks: TypeAlias = Mapping[str, Callable[[], Remarks]]
"""The checks of `ctrun doctor`, by topic. A check raises SetupError or LabFault for a problem."""


@dataclass(frozen=True)
class Setup:
    """What a suite is given for a run, and for `ctrun doctor`."""

    config: Config
    targets: Sequence[str]
    jobs: int | None
    resources: ExitStack
    """It is closed when the command ends."""


@dataclass(frozen=True)
class Run(Setup):
    """The options that every suite takes, and the engine that runs its cases."""

    folder: RunFolder
    globs: Sequence[str]
    failed_ids: frozenset[str] | None
    """With --failed, the only cases to run."""
    resume: bool
    scheduler: str | None
    logs: RunLogs
    skip: Sequence[str]
    scope: Scope

    @property
    def narrowing(self) -> Narrowing:
        return Narrowing(tuple(self.globs), self.failed_ids, skip=tuple(self.skip))

    @cached_property
    def engine(self) -> Engine:
        """The engine. Its first use creates and locks the run folder, so check the set-up first."""
        self.resources.enter_context(self.folder)
        self.logs.write_to(self.folder.path / LOGS)
        return self.scope.make_engine(self.resources.enter_context(closing(Journal(self.folder))))


@dataclass(frozen=True)
class Summary:
    """The fields of the run's record that a suite decides."""

    targets: list[TargetResult]
    implementation: dict[str, Any] = field(default_factory=dict)
    selection: dict[str, list[str]] = field(default_factory=dict)
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    readings: dict[str, str | bool | int | float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class Suite(ABC):
    """The tests of one codec or standard. Any arguments of its constructor must have defaults."""

    name: ClassVar[str]
    """As its entry point is named."""
    standard: ClassVar[str]
    """What it tests against, for the reports."""
    settings: ClassVar[type[SuiteSettings] | None] = None
    """Its table in the config, which has the suite's name."""
    reports: ClassVar[Reports] = {}
    """The files that it adds to the run folder."""

    @abstractmethod
    def run(self, run: Run) -> Summary:
        """Check the set-up, give the cases to `run.engine`, and decide each target's verdict."""

    @property
    def title(self) -> str:
        """What this run tests against, if `standard` cannot say it."""
        return self.standard

    def load_config(self, path: Path, optional: bool = False) -> Config:
        """Read the config. A suite that names its own programs returns a subclass."""
        return Config(path, optional)

    def checks(self, setup: Setup) -> Checks:
        return {"suite": lambda: iter([("note", f"{self.name} has no checks of its own")])}


def open_suite(name: str) -> Suite:
    """Get an installed suite by its name, or a suite file by its path."""
    if is_suite_file(name):
        return cast(Callable[[Path], Suite], find_suite(SUITE_FILES))(Path(name))
    return find_suite(name)()


def is_suite_file(name: str) -> bool:
    return name.lower().endswith(".toml") or "/" in name


def find_suite(name: str) -> type[Suite]:
    suite = load_plugin(SUITES, name)
    is_suite = isinstance(suite, type) and issubclass(suite, Suite)
    if not (is_suite and getattr(suite, "name", None) == name and hasattr(suite, "standard")):
        raise SetupError(
            f"The plug-in {name} in {SUITES} is not a Suite with that name and a standard.\n"
            "Fix its package."
        )
    return cast(type[Suite], suite)
