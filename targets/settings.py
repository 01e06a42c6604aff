"""The `[targets.NAME]` tables of the config."""

import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    PrivateAttr,
    ValidationInfo,
    field_serializer,
    model_validator,
)

from ctrun.targets.config_table import (
    HostPath,
    LauncherWords,
    Seconds,
    ShellCommand,
    Table,
    Wait,
    any_case,
    by_program,
    from_config_folder,
)
from ctrun.targets.errors import SetupError
from ctrun.targets.log import hide

ROLES = ("decoder", "encoder")
PROGRAM_KEYS = (*ROLES, "programs", "row")
COST_KEYS = ("max_real_time_factor", "max_memory_kib", "clock_mhz", "emulated")
"""They are applied to the stored figures, so a change needs no new run."""
_NOT_AFFECTING_RESULTS = {
    *COST_KEYS,
    *("slots", "link_timeout", "reconnect", "baud", "rtscts", "slow_link", "jump"),
    *("reset", "power_cycle", "boot_wait", "hook_timeout", "lock", "lock_wait"),
}


class TargetSettings(Table):
    room_key: ClassVar[str] = "workdir"
    """The key that a user must change when a job has too little disk space."""
    address_keys: ClassVar[tuple[str, ...]] = ()
    """The keys that say which machine of this kind it is. Shards may differ in them."""

    kind: Annotated[str, any_case]
    encoder: HostPath | None = None
    decoder: HostPath | None = None
    programs: Annotated[dict[str, HostPath], by_program] | None = None
    """Those of suite files, by name."""
    row: str | None = None
    workdir: str | None = None
    slots: Annotated[int, Field(ge=1, le=256)] | None = None
    timeout: Seconds | None = None
    launcher: LauncherWords = Field(default_factory=list)
    launcher_hides_status: bool | None = None
    byte_order: Annotated[Literal["little", "big"], any_case] | None = None
    file_limit_mib: Annotated[int, Field(ge=1, le=2**20)] | None = None
    link_timeout: Seconds = 20
    reconnect: Wait = 30
    max_real_time_factor: Annotated[float, Field(gt=0, le=1e6)] | None = None
    max_memory_kib: Annotated[int, Field(ge=1, le=2**40)] | None = None
    clock_mhz: Annotated[float, Field(gt=0, le=1e5)] | None = None
    emulated: bool | None = None
    _is_any_machine: bool = PrivateAttr(False)

    @property
    def members(self) -> Mapping[str, "TargetSettings"]:
        """The other targets that this one is made of, such as the boards of a pool."""
        return {}

    def resolved(self, name: str, targets: Mapping[str, "TargetSettings"]) -> Self:
        """Complete these settings from the config's other targets. It may raise SetupError."""
        return self

    def hide_secrets(self) -> None:
        """Keep the values of the variables that `*_env` keys name out of the logs."""
        for key, variable in self:
            if key.endswith("_env") and isinstance(variable, str):
                hide(os.environ.get(variable, ""))

    def affecting_results(self) -> dict[str, Any]:
        """Return the settings that a stored result depends on. Programs are hashed elsewhere."""
        unused = set() if self.launcher_hides_status else {"launcher_hides_status"}  # a later key
        unused |= set() if self.byte_order == "big" else {"byte_order"}
        settings = self.model_dump(exclude={*PROGRAM_KEYS, *_NOT_AFFECTING_RESULTS, *unused})
        if self._is_any_machine:
            settings |= dict.fromkeys(settings.keys() & {"workdir", "flash", *self.address_keys})
            if self.launcher:  # the platform has its checksum, so its folder does not matter
                settings["launcher"] = [os.path.basename(self.launcher[0]), *self.launcher[1:]]
        return settings

    def on_any_machine(self) -> Self:
        """A copy whose `affecting_results` is the same for all machines that are set up alike."""
        copy = self.model_copy()
        copy._is_any_machine = True
        return copy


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
        """The folder in which hooks run."""
        return self._config_folder

    @field_serializer("flash", "reset", "power_cycle")
    def _hook_for_the_record(self, command: str | None) -> str | None:
        """Store only a hash of the command, because it may hold a password."""
        return command and f"sha256:{sha256(os.fsencode(command)).hexdigest()}"

    @model_validator(mode="after")
    def _remember_the_folder(self, info: ValidationInfo) -> Self:
        self._config_folder = from_config_folder(Path(), info)
        return self


def as_board(settings: TargetSettings) -> BoardSettings:
    """Return a board's settings. Any other target counts as a board with no hooks and no lock."""
    if isinstance(settings, BoardSettings):
        return settings
    return BoardSettings(kind=settings.kind, lock=False)


def read_secret(variable: str | None, key: str) -> str | None:
    if variable and variable not in os.environ:
        raise SetupError(f"the environment variable that {key} names is not set.")
    return os.environ[variable] if variable else None
