"""The `[images]` and `[rows.NAME]` tables of the config."""

from typing import Annotated

from pydantic import Field

from ctrun.targets.config_table import ImageName, Mebibytes, Seconds, Table, Words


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
    machine: Annotated[str, Field(min_length=1)]
    compiler: Annotated[Words, Field(min_length=1)]
    flags: Words = Field(default_factory=list)
    link_flags: Words = Field(default_factory=list)
    version_flag: str = "--version"
    binutils: str = ""
    recipe: str | None = None
