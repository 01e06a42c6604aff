"""The config as a suite file sees it: the lab of ctrun.toml, with the suite's own programs."""

import os
from pathlib import Path, PurePosixPath

from ctrun.runner.config.config import Config
from ctrun.runner.config.implementation import Implementation, path_in_source
from ctrun.runner.execution.provision import SourceTree
from ctrun.runner.suites.file.cases.tables import SuiteFile
from ctrun.targets.errors import SetupError, nearest
from ctrun.targets.settings import ROLES, TargetSettings


class SuiteConfig(Config):
    programs_table = "programs"

    def __init__(self, path: Path, suite_path: Path, suite: SuiteFile) -> None:
        # A config that was asked for by name must exist, since it may name other programs.
        super().__init__(path, optional=path == Path("ctrun.toml"))
        self._suite_path, self._suite = suite_path, suite
        self._programs = {name: path for name, path in suite.programs.items() if path}
        # An [implementation] that names programs describes the codec of another suite.
        shared = self.implementation
        if suite.implementation or shared.encoder or shared.decoder or not shared.model_fields_set:
            self.implementation = suite.implementation or Implementation()
            self.implementation_file = suite_path
        self.notes = [
            f"implementation.{role} in {path} was not tested, because it is not for suite files."
            for role in ROLES
            if getattr(shared, role) and not self.suites
        ]
        if (row := self.implementation.row) and row not in self.matrix.rows:
            problem = f"there is no row {row} in {path}. {nearest(row, self.matrix.rows)}"
            raise SetupError(f"{suite_path}: implementation.row: {problem}")

    def has_own_programs(self, target: TargetSettings) -> bool:
        return bool(_own_programs(target))

    def programs_in_source(self) -> dict[str, PurePosixPath]:
        if not self.implementation.source:
            return {}
        try:
            paths = self._programs.items()
            return {name: PurePosixPath(path_in_source(p, f"programs.{name}")) for name, p in paths}
        except ValueError as error:
            raise SetupError(f"{self._suite_path}: {error}.") from None

    def data_paths(self) -> list[Path]:
        return [*super().data_paths(), self._suite_path.absolute(), self._suite.vectors]

    def program(self, target: str, role: str) -> tuple[Path, str] | None:
        own = _own_programs(self.target(target))
        if role in own:
            key, path = own[role]
            return path, f"targets.{target}.{key} in {self.path.name}"
        if role not in self._programs or (own and self.implementation.build):
            return None
        folder = self.implementation.source or self._suite_path.parent.absolute()
        path = folder / os.path.expanduser(self._programs[role])
        return path, f"programs.{role} in {self._suite_path.name}"

    def roles(self, target: str) -> list[str]:
        own, known = _own_programs(self.target(target)), self._suite.programs
        # After a wrong name, the run would test the suite's own program, and might pass.
        for name in sorted(own.keys() - known) if self._programs.keys() - own else []:
            raise SetupError(
                f"{self.path}: targets.{target}.{own[name][0]}: {self._suite_path.name} has no "
                f"program {name}. {nearest(name, known)}\nIf the target serves other suites too, "
                f"name each program of this one in targets.{target}.programs."
            )
        if not (roles := [role for role in known if self.program(target, role)]):
            raise SetupError(f"{self._suite_path}: programs: there is no program to test.")
        return roles

    def reference_tree(self) -> SourceTree:
        suite, command = self._suite, self._suite.reference_build or self.implementation.build
        if not (suite.reference_source and command):
            key = "reference_build" if suite.reference_source else "reference_source"
            raise SetupError(
                f"{self._suite_path}: {key} is missing.\nSet reference_source to the folder of "
                "the reference code, and reference_build to the command that builds it."
            )
        named = {name: PurePosixPath(path) for name, path in suite.reference_programs.items()}
        programs = self.programs_in_source() | named
        return SourceTree(
            suite.reference_source, "reference_source", command, programs, "reference_programs"
        )


def _own_programs(target: TargetSettings) -> dict[str, tuple[str, Path]]:
    """For each program that a target names, its key and its path."""
    if target.programs:
        return {name: (f"programs.{name}", path) for name, path in target.programs.items()}
    return {role: (role, path) for role in ROLES if (path := getattr(target, role))}
