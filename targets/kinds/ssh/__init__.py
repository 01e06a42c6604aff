"""The kind `ssh`: a board over SSH. It needs only a shell, and no SFTP, scp or Python."""

from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.registry import Kind

KIND = Kind(SshSettings, f"{__name__}.connection:make")
