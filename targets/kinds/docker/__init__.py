"""The kind `docker`: a sandbox of containers."""

from collections.abc import Mapping

from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.program import Program
from ctrun.targets.registry import Kind
from ctrun.targets.target import Target


def _make(name: str, settings: DockerSettings, programs: Mapping[str, Program]) -> Target:
    from ctrun.targets.kinds.docker.target import DockerTarget  # the SDK is slow to load

    return DockerTarget(name, settings, programs)


KIND = Kind(DockerSettings, _make)
