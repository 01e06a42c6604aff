"""From the config to targets that hold the IUT's programs, built from source where it says so."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Self

from ctrun.images.matrix import Row
from ctrun.images.provenance import Provenance
from ctrun.runner.config.config import Config
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.results.run_folder import MARKER
from ctrun.runner.text import notify
from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.log import log_step
from ctrun.targets.program import Program, load_program
from ctrun.targets.registry import make_target
from ctrun.targets.settings import TargetSettings
from ctrun.targets.target import Target

if TYPE_CHECKING:  # a run that builds nothing never loads the Docker SDK
    from ctrun.images.builder import Builder
    from ctrun.images.places import Place
    from ctrun.images.toolchains import Toolchains

_ENGINE_TIMEOUT = 60


@dataclass(frozen=True)
class SourceTree:
    root: Path
    setting: str
    """The key that names `root`."""
    command: str
    programs: dict[str, PurePosixPath]
    programs_table: str = "implementation"
    """The table of the config that names the programs."""

    def is_the_iut(self, config: Config) -> bool:
        iut = config.implementation
        is_its_folder = iut.source is not None and iut.source.resolve() == self.root.resolve()
        are_its_programs = config.programs_in_source().items() <= self.programs.items()
        return is_its_folder and iut.build == self.command and are_its_programs


@dataclass(frozen=True)
class Provisioned:
    target: Target
    build: Provenance | None

    def result_key(self, *parts: object) -> str:
        """Hash `parts` with the programs, the target's settings and ctrun's version."""
        programs = {role: program.sha256 for role, program in self.target.programs.items()}
        settings = self.target.settings.affecting_results()
        return fingerprint(version("ctrun"), programs, settings, parts)

    def again(self) -> "Provisioned":
        """Make a new target with the same programs, because a target can be opened only once."""
        target = self.target
        return Provisioned(make_target(target.name, target.settings, target.programs), self.build)


class Provisioner:
    def __init__(
        self,
        config: Config,
        jobs: int | None,
        tree: SourceTree | None = None,
        keep_objects: bool = False,
    ) -> None:
        """`tree` is built in place of the IUT's source. `keep_objects` is for a later bisect."""
        self._keep_objects = keep_objects
        self._places: dict[str, Place] = {}
        self._config = config
        self._jobs = jobs
        self._tree = tree
        self._connections = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connections.close()

    def provision(self, name: str, settings: TargetSettings, roles: Iterable[str]) -> Provisioned:
        config = self._config
        if not (row := config.row_of(name, settings)):
            found = {role: config.program(name, role) for role in sorted(roles)}
            programs = {role: load_program(*place) for role, place in found.items() if place}
            return Provisioned(self.place(name, settings, programs), None)
        return self.provision_row(name, settings, row, roles)

    def provision_row(
        self, name: str, settings: TargetSettings, row: Row, roles: Iterable[str]
    ) -> Provisioned:
        """Build the source for this row, whatever programs or row the target's settings name."""
        config = self._config
        self.check_buildable([row])
        log_step(f"{name}: getting the build of the row {row.name}")
        built = self.builder.build(row)
        setting = f"targets.{name}.row in {config.path.name}"
        programs = {role: load_program(built.paths[role], setting) for role in sorted(roles)}
        if isinstance(settings, DockerSettings) and settings.image is None:
            settings = settings.model_copy(update={"image": built.provenance.image})
        return Provisioned(self.place(name, settings, programs), built.provenance)

    def place(self, name: str, settings: TargetSettings, programs: Mapping[str, Program]) -> Target:
        """Make a target for programs that are already built. Windows programs get Wine's image."""
        if isinstance(settings, DockerSettings) and settings.image is None:
            if not (programs and all(program.is_windows for program in programs.values())):
                raise SetupError(f"{self._config.path}: targets.{name}.image is missing.")
            settings = settings.model_copy(update={"image": self.toolchains.provide_wine()})
        return make_target(name, settings, programs)

    def check_buildable(self, rows: Iterable[Row]) -> None:
        """Raise SetupError now for a row that cannot be built, before other builds take time."""
        for row in rows:
            row.check_toolchain()
            self.place_of(row)
        _ = self.builder

    def prepare(self, rows: Sequence[Row]) -> None:
        for row in rows:
            row.check_toolchain()
        for row in rows:
            if self._config.implementation.build:
                self.builder.build(row)
            else:
                _ = self.place_of(row).toolchain_id

    def state_of(self, row: Row) -> str:
        from ctrun.images.places import host_compiler

        if row.on_host and not host_compiler(row):
            return "compiler missing"
        if not (row.on_host or self.toolchains.is_ready(row)):
            if row.settings.image:
                return "image missing"
            return "image not built" if row.settings.recipe else "needs an image"
        built = self._config.implementation.build and self.builder.cached(row)
        return "ready, IUT built" if built else "ready"

    def place_of(self, row: Row) -> "Place":
        from ctrun.images.places import Container, Host

        if row.name not in self._places:
            given = row, self._config.images, self._jobs
            self._places[row.name] = (
                Host(*given) if row.on_host else Container(*given, self.toolchains)
            )
        return self._places[row.name]

    @cached_property
    def toolchains(self) -> "Toolchains":
        from ctrun.images.toolchains import Toolchains
        from ctrun.targets.kinds.docker.engine import DockerEngine

        engine = self._connections.enter_context(DockerEngine(_ENGINE_TIMEOUT))
        return Toolchains(engine, self._config.images, notify)

    @cached_property
    def builder(self) -> "Builder":
        from ctrun.images.builder import Builder
        from ctrun.images.source import read_source

        config, tree = self._config, self._tree or self._iut_tree()
        leave_out = [*config.data_paths(), *(tree.root / path for path in tree.programs.values())]
        source = read_source(tree.root, leave_out, tree.setting, MARKER)
        build = tree.command, tree.programs, tree.programs_table
        return Builder(self.place_of, source, *build, notify, self._keep_objects)

    def _iut_tree(self) -> SourceTree:
        config, iut = self._config, self._config.implementation
        if iut.source is None or iut.build is None:
            raise SetupError(
                f"{config.implementation_file}: a row is built from source.\n"
                "Set implementation.source and implementation.build."
            )
        programs = config.programs_in_source(), config.programs_table
        return SourceTree(iut.source, "implementation.source", iut.build, *programs)
