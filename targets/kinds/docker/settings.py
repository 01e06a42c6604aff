"""The keys of a target of kind `docker`."""

from typing import Annotated, Literal

from pydantic import Field

from ctrun.targets.config_table import ImageName, Mebibytes, any_case
from ctrun.targets.settings import TargetSettings


class DockerSettings(TargetSettings):
    room_key = "memory_mib"

    kind: Annotated[Literal["docker"], any_case] = "docker"
    image: ImageName | None = None
    workdir: Annotated[str, Field(pattern=r"^/[^:,]*[^:,/]$")] | None = None
    memory_mib: Mebibytes = 2048
    processes: Annotated[int, Field(ge=16, le=2**22)] = 256
    network: str = "none"
