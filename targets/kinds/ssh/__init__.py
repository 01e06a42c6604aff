"""A board reached over SSH. It needs a shell and nothing else: no SFTP, scp or Python."""

from collections.abc import Mapping

from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.program import Program
from ctrun.targets.registry import Kind
from ctrun.targets.target import Target


def _make(name: str, settings: SshSettings, programs: Mapping[str, Program]) -> Target:
    from ctrun.targets.kinds.ssh.target import SshTarget  # paramiko is slow to load

    return SshTarget(name, settings, programs)


KIND = Kind(SshSettings, _make)
