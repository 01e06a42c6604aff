"""The keys of a target of kind `ssh`."""

from typing import Annotated, Literal

from pydantic import Field

from ctrun.targets.config_table import HostPath, any_case
from ctrun.targets.settings import BoardSettings


class SshSettings(BoardSettings):
    address_keys = ("host", "port", "user", "key", "known_hosts", "password_env", "passphrase_env")

    kind: Annotated[Literal["ssh"], any_case] = "ssh"
    host: Annotated[str, Field(min_length=1)]
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    user: str | None = None
    key: HostPath | None = None
    known_hosts: HostPath | None = None
    password_env: str | None = None
    passphrase_env: str | None = None
    jump: str | None = None
