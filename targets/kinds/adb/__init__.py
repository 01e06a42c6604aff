"""The kind `adb`: an Android device, through the program `adb`."""

from ctrun.targets.kinds.adb.settings import AdbSettings
from ctrun.targets.registry import Kind

KIND = Kind(AdbSettings, f"{__name__}.connection:make")
