"""The keys of a target of kind `local`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import ValidationInfo, field_validator

from ctrun.targets.config_table import any_case, from_config_folder
from ctrun.targets.settings import TargetSettings


class LocalSettings(TargetSettings):
    kind: Annotated[Literal["local"], any_case] = "local"

    @field_validator("workdir")
    @classmethod
    def _workdir_on_host(cls, workdir: str, info: ValidationInfo) -> str:
        return str(from_config_folder(Path(workdir), info))

    @field_validator("launcher")
    @classmethod
    def _launcher_on_host(cls, words: list[str], info: ValidationInfo) -> list[str]:
        if words and "/" in words[0]:
            return [str(from_config_folder(Path(words[0]), info)), *words[1:]]
        return words
