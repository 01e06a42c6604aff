"""The rows that an IUT can be built for: Table B.8's, their stand-ins, and the user's own."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Literal, TypeAlias

from ctrun.images.settings import RowPlace, RowSettings
from ctrun.targets.errors import SetupError

Origin: TypeAlias = Literal["table", "stand-in", "own"]


@dataclass(frozen=True)
class Row:
    name: str
    settings: RowSettings
    origin: Origin = "own"
    stands_in_for: str | None = None
    version: str = ""
    """A pattern for the compiler's version line."""

    @property
    def on_host(self) -> bool:
        """Whether the host's own compiler builds it. A row of Table B.8 never is."""
        return self.origin == "own" and not (self.settings.image or self.settings.recipe)

    @property
    def has_toolchain(self) -> bool:
        return bool(self.on_host or self.settings.image or self.settings.recipe)

    @property
    def stand_in_advice(self) -> str:
        stand_in = stand_ins().get(self.name)
        return f"\nOr set images.stand_ins = true, to use {stand_in} instead." if stand_in else ""

    def check_toolchain(self) -> None:
        if not self.has_toolchain:
            raise SetupError(
                f'{self.name}: its compiler has no public recipe.\nSet rows."{self.name}".image to '
                f"an image that has {self.settings.compiler[0]} on its PATH.{self.stand_in_advice}"
            )

    def placed(self, place: RowPlace) -> "Row":
        return replace(self, settings=self.settings.model_copy(update=place.model_dump()))


@cache
def built_in_rows() -> Mapping[str, Row]:
    data = tomllib.loads(files("ctrun.images").joinpath("rows.toml").read_text())
    rows = {}
    for name, own in data["rows"].items():
        table = {**data["toolchains"][own.pop("toolchain")], **own}
        version, replaced = table.pop("version"), table.pop("stands_in_for", None)
        # Static, so that the programs run on a bare board.
        settings = RowSettings.model_validate({**table, "link_flags": "-static"})
        rows[name] = Row(name, settings, "stand-in" if replaced else "table", replaced, version)
    return rows


def stand_ins() -> dict[str, str]:
    """Map each row of Table B.8 that has a stand-in to the stand-in's name."""
    rows = built_in_rows().values()
    return {row.stands_in_for: row.name for row in rows if row.stands_in_for}


class Matrix:
    def __init__(self, configured: Mapping[str, Row], allowed: bool | list[str]) -> None:
        self.rows = {**built_in_rows(), **configured}
        if isinstance(allowed, bool):
            allowed = [
                name for name, row in self.rows.items() if allowed and not row.settings.image
            ]
        self._replacements = {name: other for name, other in stand_ins().items() if name in allowed}

    def row(self, name: str) -> Row:
        """The row, or its stand-in where the config asks for that."""
        return self.rows[self._replacements.get(name, name)]

    def in_use(self) -> list[Row]:
        return [self.row(name) for name, row in self.rows.items() if row.origin != "stand-in"]
