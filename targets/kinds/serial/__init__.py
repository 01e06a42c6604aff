"""The kind `serial`: a board on a serial line, with a Linux console or with ctrun's agent."""

from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.registry import Kind

KIND = Kind(SerialSettings, f"{__name__}.connection:make")
