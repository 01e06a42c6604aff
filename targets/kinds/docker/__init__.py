"""The kind `docker`: a sandbox of containers."""

from ctrun.targets.kinds.docker.settings import DockerSettings
from ctrun.targets.registry import Kind

KIND = Kind(DockerSettings, f"{__name__}.connection:make")
