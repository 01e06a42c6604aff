"""The keys of a target of kind `adb`."""

from typing import Annotated, Literal

from pydantic import Field

from ctrun.targets.config_table import Wait, any_case
from ctrun.targets.settings import BoardSettings


class AdbSettings(BoardSettings):
    address_keys = ("serial",)

    kind: Annotated[Literal["adb"], any_case] = "adb"
    serial: Annotated[str, Field(min_length=1, max_length=256)] | None = None
    workdir: str | None = "/data/local/tmp"
    reconnect: Wait = 180  # a phone takes longer to boot than a board
