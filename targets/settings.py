"""The `[targets.NAME]` tables of the config."""

import os
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    PrivateAttr,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from ctrun.targets.config_table import (
    HostPath,
    ImageName,
    Mebibytes,
    Seconds,
    ShellCommand,
    Table,
    Wait,
    Words,
    any_case,
    from_config_folder,
)
from ctrun.targets.errors import SetupError

_PACE = {
    *("slots", "link_timeout", "reconnect", "baud", "rtscts", "slow_link", "jump"),
    *("reset", "power_cycle", "boot_wait", "hook_timeout", "lock", "lock_wait"),
}


class TargetSettings(Table):
    room_key: ClassVar[str] = "workdir"
    """The key that gives a job more room."""

    encoder: HostPath | None = None
    decoder: HostPath | None = None
    row: str | None = None
    workdir: str | None = None
    slots: Annotated[int, Field(ge=1, le=256)] | None = None
    timeout: Seconds | None = None
    launcher: Words = Field(default_factory=list)
    file_limit_mib: Annotated[int, Field(ge=1, le=2**20)] | None = None
    link_timeout: Seconds = 20
    reconnect: Wait = 30

    def affecting_results(self) -> dict[str, Any]:
        """The settings that a stored result depends on. Programs count by content instead."""
        return self.model_dump(exclude={"encoder", "decoder", "row", *_PACE})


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


class BoardSettings(TargetSettings):
    flash: ShellCommand | None = None
    reset: ShellCommand | None = None
    power_cycle: ShellCommand | None = None
    boot_wait: Wait = 0
    hook_timeout: Seconds = 600
    lock: bool = True
    lock_wait: Wait = 0
    slow_link: bool | None = None
    _config_folder: Path | None = PrivateAttr(None)

    @property
    def config_folder(self) -> Path | None:
        """Where hooks run."""
        return self._config_folder

    @field_serializer("flash", "reset", "power_cycle")
    def _hook_for_the_record(self, command: str | None) -> str | None:
        """It may hold a password."""
        return command and f"sha256:{sha256(os.fsencode(command)).hexdigest()}"

    @model_validator(mode="after")
    def _remember_the_folder(self, info: ValidationInfo) -> Self:
        self._config_folder = from_config_folder(Path(), info)
        return self


class SshSettings(BoardSettings):
    kind: Annotated[Literal["ssh"], any_case] = "ssh"
    host: Annotated[str, Field(min_length=1)]
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    user: str | None = None
    key: HostPath | None = None
    known_hosts: HostPath | None = None
    password_env: str | None = None
    passphrase_env: str | None = None
    jump: str | None = None


class SerialSettings(BoardSettings):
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


class PoolSettings(TargetSettings):
    kind: Annotated[Literal["pool"], any_case] = "pool"
    boards: Annotated[list[str], Field(min_length=1, max_length=256)]
    _members: dict[str, TargetSettings] = PrivateAttr(default_factory=dict)

    @property
    def members(self) -> dict[str, TargetSettings]:
        return self._members

    def of(self, boards: dict[str, TargetSettings]) -> Self:
        """The pool with its boards' own tables. A key that the pool sets goes for all of them."""
        given = {key: getattr(self, key) for key in self.model_fields_set - {"kind", "boards"}}
        pool = self.model_copy()
        pool._members = {name: board.model_copy(update=given) for name, board in boards.items()}
        return pool

    def affecting_results(self) -> dict[str, Any]:
        """Boards may come and go between a run and its resumption."""
        shared = TargetSettings.model_fields
        bearings = (board.affecting_results() for board in self.members.values())
        return {"boards": sorted({repr([each.get(key) for key in shared]) for each in bearings})}


class DockerSettings(TargetSettings):
    room_key = "memory_mib"

    kind: Annotated[Literal["docker"], any_case] = "docker"
    image: ImageName | None = None
    workdir: Annotated[str, Field(pattern=r"^/[^:,]*[^:,/]$")] | None = None
    memory_mib: Mebibytes = 2048
    processes: Annotated[int, Field(ge=16, le=2**22)] = 256
    network: str = "none"


KINDS: dict[str, type[TargetSettings]] = {
    "local": LocalSettings,
    "ssh": SshSettings,
    "docker": DockerSettings,
    "serial": SerialSettings,
    "pool": PoolSettings,
}


def read_secret(variable: str | None, key: str) -> str | None:
    if variable and variable not in os.environ:
        raise SetupError(f"the environment variable that {key} names is not set.")
    return os.environ[variable] if variable else None
