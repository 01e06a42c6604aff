"""The `[targets.NAME]` tables of the config, and the field types that all tables share."""

import shlex
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    try:
        return Path((info.context or {}).get("folder", ""), path.expanduser()).absolute()
    except RuntimeError as unknown_user:
        raise ValueError(str(unknown_user)) from None


HostPath = Annotated[Path, Field(strict=False), AfterValidator(_from_config_folder)]
Seconds = Annotated[float, Field(gt=0, le=1e7)]
Words = Annotated[
    list[str],
    BeforeValidator(lambda value: shlex.split(value) if isinstance(value, str) else value),
]
Mebibytes = Annotated[int, Field(ge=16, le=2**24)]
ImageName = Annotated[str, Field(pattern=r"^[A-Za-z0-9][\w.:/@-]*$")]
any_case = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class Table(BaseModel):
    """A table of the config: no unknown keys, and no guessing at a value's type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        if "\\x00" in repr(table).replace("\\\\", ""):
            raise ValueError("no path or command can hold a NUL character")
        lowered = {key.lower(): value for key, value in table.items()}
        if len(lowered) < len(table):
            raise ValueError("two keys differ only in letter case")
        return lowered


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
    reconnect: Annotated[float, Field(ge=0, le=1e7)] = 30

    def bearing_on_results(self) -> dict[str, Any]:
        """The settings that a stored result depends on. Programs count by content instead."""
        pace = {"slots", "link_timeout", "reconnect"}
        return self.model_dump(exclude={"encoder", "decoder", "row", *pace})


class LocalSettings(TargetSettings):
    kind: Annotated[Literal["local"], any_case] = "local"

    @field_validator("workdir")
    @classmethod
    def _workdir_on_host(cls, workdir: str, info: ValidationInfo) -> str:
        return str(_from_config_folder(Path(workdir), info))

    @field_validator("launcher")
    @classmethod
    def _launcher_on_host(cls, words: list[str], info: ValidationInfo) -> list[str]:
        if words and "/" in words[0]:
            return [str(_from_config_folder(Path(words[0]), info)), *words[1:]]
        return words


class SshSettings(TargetSettings):
    kind: Annotated[Literal["ssh"], any_case] = "ssh"
    host: Annotated[str, Field(min_length=1)]
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    user: str | None = None
    key: HostPath | None = None
    known_hosts: HostPath | None = None
    password_env: str | None = None
    passphrase_env: str | None = None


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
}
