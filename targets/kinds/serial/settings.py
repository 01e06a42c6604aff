"""The keys of a target of kind `serial`."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from ctrun.targets.config_table import any_case, from_config_folder
from ctrun.targets.settings import BoardSettings


class SerialSettings(BoardSettings):
    address_keys = ("port", "user", "password_env")

    kind: Annotated[Literal["serial"], any_case] = "serial"
    port: Annotated[str, Field(min_length=1)]
    baud: Annotated[int, Field(ge=1200, le=10**8)] = 115200
    rtscts: bool = False
    protocol: Annotated[Literal["shell", "agent"], any_case] = "shell"
    user: str = "root"
    password_env: str | None = None
    slow_link: bool | None = True

    @field_validator("port")
    @classmethod
    def _device_on_host(cls, port: str, info: ValidationInfo) -> str:
        return port if "://" in port else str(from_config_folder(Path(port), info))

    @model_validator(mode="after")
    def _firmware_has_no_launcher(self) -> Self:
        if self.protocol == "agent" and self.launcher:
            raise ValueError("the agent runs firmware, which takes no launcher")
        return self
