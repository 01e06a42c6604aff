"""A serial line, and a Linux board that has nothing but a console on it."""

from collections.abc import Mapping

from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.program import Program
from ctrun.targets.registry import Kind
from ctrun.targets.target import Target


def _make(name: str, settings: SerialSettings, programs: Mapping[str, Program]) -> Target:
    if settings.protocol == "agent":
        from ctrun.targets.kinds.serial.agent.target import AgentTarget

        return AgentTarget(name, settings, programs)
    from ctrun.targets.kinds.serial.target import ConsoleTarget

    return ConsoleTarget(name, settings, programs)


KIND = Kind(SerialSettings, _make)
