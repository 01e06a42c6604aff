"""From a target's settings to the target."""

from collections.abc import Mapping

from ctrun.targets.local import LocalTarget
from ctrun.targets.program import Program
from ctrun.targets.settings import DockerSettings, SshSettings, TargetSettings
from ctrun.targets.target import Target


def make_target(name: str, settings: TargetSettings, programs: Mapping[str, Program]) -> Target:
    # A transport's library loads only when it is used.
    if isinstance(settings, SshSettings):
        from ctrun.targets.ssh import SshTarget

        return SshTarget(name, settings, programs)
    if isinstance(settings, DockerSettings):
        from ctrun.targets.docker import DockerTarget

        return DockerTarget(name, settings, programs)
    return LocalTarget(name, settings, programs)
