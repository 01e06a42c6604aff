"""The kind `local`: the host itself."""

from collections.abc import Mapping

from ctrun.targets.kinds.local.settings import LocalSettings
from ctrun.targets.program import Program
from ctrun.targets.registry import Kind
from ctrun.targets.target import Target


def _make(name: str, settings: LocalSettings, programs: Mapping[str, Program]) -> Target:
    from ctrun.targets.kinds.local.target import LocalTarget

    return LocalTarget(name, settings, programs)


KIND = Kind(LocalSettings, _make)
