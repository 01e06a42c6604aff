"""The kind `command`: any machine on which a command of the host gives a shell."""

from ctrun.targets.kinds.command.settings import CommandSettings
from ctrun.targets.registry import Kind

KIND = Kind(CommandSettings, f"{__name__}.connection:make")
