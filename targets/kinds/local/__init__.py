"""The kind `local`: the host itself."""

from ctrun.targets.kinds.local.settings import LocalSettings
from ctrun.targets.registry import Kind

KIND = Kind(LocalSettings, f"{__name__}.connection:make")
