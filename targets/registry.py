"""From a target's settings to the target."""

from collections.abc import Mapping

from ctrun.targets.kinds.local.target import LocalTarget
from ctrun.targets.lifecycle.board_pool import Board, Pool
from ctrun.targets.program import Program
from ctrun.targets.settings import (
    DockerSettings,
    PoolSettings,
    SerialSettings,
    SshSettings,
    TargetSettings,
)
from ctrun.targets.target import Target


def make_target(name: str, settings: TargetSettings, programs: Mapping[str, Program]) -> Target:
    if isinstance(settings, PoolSettings):
        boards = [_one_machine(*member, programs) for member in settings.members.items()]
        return Pool(name, settings, programs, boards)
    return _one_machine(name, settings, programs)


def _one_machine(name: str, settings: TargetSettings, programs: Mapping[str, Program]) -> Board:
    # A transport's library loads only when it is used.
    if isinstance(settings, SshSettings):
        from ctrun.targets.kinds.ssh.target import SshTarget

        return SshTarget(name, settings, programs)
    if isinstance(settings, DockerSettings):
        from ctrun.targets.kinds.docker.target import DockerTarget

        return DockerTarget(name, settings, programs)
    if isinstance(settings, SerialSettings) and settings.protocol == "agent":
        from ctrun.targets.kinds.serial.agent.target import AgentTarget

        return AgentTarget(name, settings, programs)
    if isinstance(settings, SerialSettings):
        from ctrun.targets.kinds.serial.target import ConsoleTarget

        return ConsoleTarget(name, settings, programs)
    return LocalTarget(name, settings, programs)
