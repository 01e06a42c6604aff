"""The `[images]` and `[rows.NAME]` tables of the config."""

from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from ctrun.targets.config_table import (
    ImageName,
    Mebibytes,
    Seconds,
    Table,
    Words,
    from_config_folder,
)


class ImagesSettings(Table):
    base: ImageName = "debian:12"
    base_debian_10: ImageName = "debian/eol:buster"
    micromamba: ImageName = "mambaorg/micromamba:2"
    network: str | None = None
    """For building the images, which fetch their compilers."""
    stand_ins: bool | list[str] = False
    memory_mib: Mebibytes = 8192
    timeout: Seconds = 3600


class RowPlace(Table):
    """Where a row is built and run. It is all that a config may change of a built-in row."""

    image: ImageName | None = None
    network: str = "none"
    target: str | None = None


class RowSettings(RowPlace):
    recipe: str | None = None
    machine: Annotated[str, Field(min_length=1)] | None = None
    compiler: Annotated[Words, Field(min_length=1)]
    flags: Words = Field(default_factory=list)
    link_flags: Words = Field(default_factory=list)
    version_flag: str = "--version"
    binutils: str = ""

    @field_validator("compiler")
    @classmethod
    def _compiler_on_host(cls, words: list[str], info: ValidationInfo) -> list[str]:
        """On the host, a path starts at the config's folder. The build runs somewhere else."""
        on_host = info.context and not (info.data.get("image") or info.data.get("recipe"))
        if on_host and "/" in words[0]:
            return [str(from_config_folder(Path(words[0]), info)), *words[1:]]
        return words
