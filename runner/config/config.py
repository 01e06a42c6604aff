"""Reading ctrun.toml."""

from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from pydantic import ConfigDict, Field

from ctrun.images.matrix import Matrix, Row, built_in_rows, stand_ins
from ctrun.images.settings import ImagesSettings, RowPlace, RowSettings
from ctrun.runner.config.implementation import Implementation
from ctrun.runner.config.suite_settings import SuiteSettings
from ctrun.runner.config.toml_tables import read_toml, validate
from ctrun.targets.config_table import Table
from ctrun.targets.errors import SetupError, nearest
from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.kinds.local.settings import LocalSettings
from ctrun.targets.plugins import SUITES, TARGETS, installed, load_plugin
from ctrun.targets.registry import find_kind
from ctrun.targets.settings import PROGRAM_KEYS, ROLES, TargetSettings

HOST_SETTINGS = LocalSettings()
S = TypeVar("S", bound=SuiteSettings)


class _File(Table):
    model_config = ConfigDict(extra="allow")  # the tables of suites

    implementation: Implementation = Field(default_factory=Implementation)
    targets: dict[str, dict[str, Any]] = Field(default_factory=dict)
    images: ImagesSettings = Field(default_factory=ImagesSettings)
    rows: dict[str, dict[str, Any]] = Field(default_factory=dict)


class Config:
    programs_table = "implementation"
    """The table that names the IUT's programs."""

    def __init__(self, path: Path, optional: bool = False) -> None:
        self.path = path
        if not (optional or path.exists()):
            raise SetupError(f"{path}: no such file.\nRun `ctrun init`, or pass --config.")
        file = validate(path, _File, read_toml(path) if path.exists() else {})
        self.images = file.images
        self.matrix = Matrix(
            {name: self._row(name, table) for name, table in file.rows.items()},
            self.images.stand_ins,
        )
        self.implementation = file.implementation
        self.implementation_file = path
        self.suites = {
            name: self._suite_table(name, table) for name, table in (file.model_extra or {}).items()
        }
        self.targets: dict[str, TargetSettings] = {"local": HOST_SETTINGS}
        for name, table in file.targets.items():
            self.targets[name] = self._target_settings(name, table)
        for name, settings in self.targets.items():
            try:
                self.targets[name] = settings.resolved(name, self.targets)
            except SetupError as error:
                raise SetupError(f"{path}: {error}") from None
        self._check_names()

    def suite(self, name: str, model: type[S]) -> S:
        """Get a suite's table. If the config has none, the model's defaults apply."""
        table = self.suites.get(name)
        return table if isinstance(table, model) else validate(self.path, model, {}, name)

    def target(self, name: str) -> TargetSettings:
        """Get a target's settings. The name of a row works as a target too."""
        if name in self.targets:
            return self.targets[name]
        self._check_known("target", name, [*self.targets, *self.matrix.rows], "--target")
        return self.target_of(self.matrix.row(name))

    def target_names(self, names: Sequence[str]) -> list[str]:
        """The names in a run's record. A row that is replaced has its stand-in's name."""
        return [*dict.fromkeys(n if n in self.targets else str(self.target(n).row) for n in names)]

    def ready_target(self, name: str) -> TargetSettings:
        """Get a target for programs that no row builds. A sandbox must then name its image."""
        settings = self.target(name)
        if isinstance(settings, DockerSettings) and settings.image is None:
            raise SetupError(f"{self.path}: targets.{name}.image is missing.")
        return settings

    def target_of(self, row: Row) -> TargetSettings:
        name = row.settings.target or ("local" if row.on_host else None)
        place = self.targets[name] if name else DockerSettings()
        return place.model_copy(update={**dict.fromkeys(PROGRAM_KEYS), "row": row.name})

    def row(self, name: str, option: str) -> Row:
        self._check_known("row", name, self.matrix.rows, option)
        return self.matrix.row(name)

    def rows(self, names: Sequence[str]) -> list[Row]:
        """Get the rows with these names, or all rows in use if there is no name."""
        named = {row.name: row for row in (self.row(name, "--row") for name in names)}
        return list(named.values()) or self.matrix.in_use()

    def row_of(self, name: str, target: TargetSettings) -> Row | None:
        """Get the row to build for a target. None if its programs are already built."""
        own_programs = self.has_own_programs(target)
        is_prebuilt = own_programs or not self.implementation.build
        row = target.row or (None if is_prebuilt else self.implementation.row)
        if row is None and self.implementation.build and not own_programs:
            raise SetupError(
                f"{self.implementation_file}: nothing says which compiler builds the source for "
                f"{name}.\n"
                f"Set targets.{name}.row or implementation.row. `ctrun matrix` lists the rows."
            )
        return self.matrix.row(row) if row else None

    def twin_row(self, name: str) -> Row:
        """Get the row that built a target's programs. Of prebuilt ones, the config must say it."""
        if row := self.row_of(name, self.target(name)):
            return row
        if not self.implementation.row:
            raise SetupError(
                f"{self.implementation_file}: nothing says which compiler and flags built the "
                "IUT.\n"
                'Add a row, such as [rows.vendor] with compiler = "gcc" and flags = "-O2", '
                'and set implementation.row = "vendor".'
            )
        return self.matrix.row(self.implementation.row)

    def has_own_programs(self, target: TargetSettings) -> bool:
        return bool(target.encoder or target.decoder)

    def programs_in_source(self) -> dict[str, PurePosixPath]:
        return self.implementation.programs_in_source()

    def data_paths(self) -> list[Path]:
        """The config and the suites' data. A build leaves them out of the source."""
        paths = (path for table in self.suites.values() for path in table.data_paths())
        return [self.path.absolute(), *filter(None, paths)]

    def program(self, target: str, role: str) -> tuple[Path, str] | None:
        """Find a target's encoder or decoder. Returns its path, and the config key that sets it."""
        settings = self.target(target)
        own = getattr(settings, role)
        prebuilt = self.implementation.build and (settings.encoder or settings.decoder)
        path = own or (None if prebuilt else getattr(self.implementation, role))
        table = "implementation" if target == "local" and not own else f"targets.{target}"
        return (path, f"{table}.{role} in {self.path.name}") if path else None

    def roles(self, target: str) -> list[str]:
        """The roles for which a target has a program. Raises SetupError if there is none."""
        settings = self.target(target)
        for role in ROLES:  # or another build would be tested in its place
            if role in (settings.programs or {}) and not self.has_own_programs(settings):
                raise SetupError(
                    f"{self.path}: targets.{target}.programs is only for suite files.\n"
                    f"For this suite, set targets.{target}.{role}."
                )
        if not (roles := [role for role in ROLES if self.program(target, role)]):
            raise SetupError(
                f"{self.path}: there is no program to test.\n"
                "Set implementation.encoder, implementation.decoder or both."
            )
        return roles

    def _suite_table(self, name: str, table: Any) -> SuiteSettings:
        suites = installed(SUITES).names
        model: type[SuiteSettings] | None = None
        if name in suites:
            model = getattr(load_plugin(SUITES, name), "settings", None)
        if model is None:
            advice = nearest(name, [*_File.model_fields, *sorted(suites - {name})])
            raise SetupError(f"{self.path}: unknown key {name}. {advice}")
        return validate(self.path, model, table, name)

    def _row(self, name: str, table: dict[str, Any]) -> Row:
        self._check_folder_name("row", name)
        if built_in := built_in_rows().get(name):
            return built_in.placed(validate(self.path, RowPlace, table, "rows", name))
        settings = validate(self.path, RowSettings, table, "rows", name)
        if settings.image and settings.recipe:
            raise SetupError(f"{self.path}: rows.{name} takes either image or recipe, not both.")
        if (settings.image or settings.recipe) and not settings.machine:
            raise SetupError(f"{self.path}: rows.{name}.machine is missing.")
        if settings.recipe:
            recipes = {row.settings.recipe or "": row for row in built_in_rows().values()}
            self._check_known("recipe", settings.recipe, [*filter(None, recipes)], f"rows.{name}")
        return Row(name, settings)

    def _check_names(self) -> None:
        if isinstance(self.images.stand_ins, list):
            for name in self.images.stand_ins:
                self._check_known("stand-in for", name, stand_ins(), "images.stand_ins")
        if self.implementation.row:
            self._check_known(
                "row", self.implementation.row, self.matrix.rows, "implementation.row"
            )
        for suite, table in self.suites.items():
            for key, name in table.helper_targets().items():
                self._check_known("target", name, self.targets, f"{suite}.{key}")
        for name, row in self.matrix.rows.items():
            if row.settings.target:
                self._check_known("target", row.settings.target, self.targets, f"rows.{name}")
        for name, target in self.targets.items():
            if target.row:
                self._check_known("row", target.row, self.matrix.rows, f"targets.{name}.row")
            if target.row and (target.encoder or target.decoder or target.programs):
                raise SetupError(f"{self.path}: targets.{name} takes a row or programs, not both.")

    def _check_known(self, kind: str, name: str, known: Collection[str], place: str) -> None:
        if name not in known:
            raise SetupError(
                f"{self.path}: {place}: there is no {kind} {name}. {nearest(name, known)}"
            )

    def _check_folder_name(self, kind: str, name: str) -> None:
        if name.strip(".") == "" or "/" in name or not name.isprintable() or len(name) > 64:
            raise SetupError(
                f"{self.path}: the {kind} name {name!r} cannot name a folder. "
                "Use at most 64 characters, and no slash."
            )

    def _target_settings(self, name: str, table: dict[str, Any]) -> TargetSettings:
        self._check_folder_name("target", name)
        given = {key.lower(): value for key, value in table.items()}.get("kind")
        kind = str(given or ("local" if name == "local" else "")).lower()
        if kind not in (kinds := sorted(installed(TARGETS).names)):
            problem = f"is {given!r}" if given else "is missing"
            raise SetupError(f"{self.path}: targets.{name}.kind {problem}. {nearest(kind, kinds)}")
        model: type[TargetSettings] = find_kind(kind).settings
        return validate(self.path, model, table, "targets", name)
