"""The `[implementation]` table of the config."""

import posixpath
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from ctrun.targets.config_table import HostPath, Table, any_case
from ctrun.targets.settings import ROLES


class Implementation(Table):
    name: str = "IUT"
    product: str | None = None
    version: str | None = None
    arithmetic: Annotated[Literal["float", "fixed"], any_case] = "float"
    encoder: HostPath | None = None
    decoder: HostPath | None = None
    source: HostPath | None = None
    build: str | None = None
    row: str | None = None
    compiler: str | None = None
    flags: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _programs_are_inside_the_source(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        source = next((value for key, value in table.items() if key.lower() == "source"), None)
        return {
            key: _inside(source, key, value) if key.lower() in ROLES else value
            for key, value in table.items()
        }

    @model_validator(mode="after")
    def _source_goes_with_build(self) -> Self:
        if (self.source is None) != (not self.build):
            raise ValueError("source and build go together: set both, or neither")
        return self

    def for_the_record(self) -> dict[str, Any]:
        return self.model_dump(exclude={*ROLES}, exclude_none=True)

    def programs_in_source(self) -> dict[str, PurePosixPath]:
        paths: dict[str, Path | None] = {role: getattr(self, role) for role in ROLES}
        return {
            role: PurePosixPath(path.relative_to(self.source))
            for role, path in paths.items()
            if path and self.source
        }


def _inside(source: object, key: str, path: object) -> object:
    if not (isinstance(source, str) and isinstance(path, str)):
        return path
    return posixpath.join(source or ".", path_in_source(path, key))


def path_in_source(path: str, key: str = "a program") -> str:
    normal = posixpath.normpath(path)
    if normal.partition("/")[0] in ("", ".", ".."):
        raise ValueError(f"with source, {key} is a path inside it, which {path} is not")
    return normal
