"""Reading the log that `ssh` writes of one login."""

import re

from ctrun.targets.kinds.ssh.openssh.files import UnnamedFile
from ctrun.targets.log import without_secrets

# Other debug lines are left out, because one of them shows the proxy command.
_STEPS = re.compile(
    r"Remote protocol|Server host (key|cert)|Authentications that|Next authentication|Offering"
    r"|Server accepts|Trying private|No more auth|master session id"
)
_LOGGED_IN = re.compile(r"(?m)^Authenticated to .*|master session id.*")
_NO_COMPLAINT = re.compile(
    r"\s*$|debug\d|OpenSSH_|Authenticated |Transferred|Bytes per|Warning: Permanently"
    r"|no such identity|stdio forwarding failed|Killed by signal"
)
_PROGRESS = re.compile(r"Connecting to|Connection established|SSH2_MSG_NEWKEYS|Sending command")


class SshLog(UnnamedFile):
    def progress(self) -> int:
        """Count the steps so far. Keep-alives and other chatter do not count."""
        text = self.text()
        return len(_STEPS.findall(text)) + len(_PROGRESS.findall(text))

    def find(self, pattern: str) -> list[str]:
        return re.findall(pattern, self.text().replace("\r", ""))

    def has_logged_in(self) -> bool:
        return bool(_LOGGED_IN.search(self.text()))

    def steps(self) -> list[str]:
        lines = self.text().splitlines()
        kept = (line for line in lines if not line.startswith("debug") or _STEPS.search(line))
        return [line.removeprefix("debug1: ") for line in kept]

    def complaints(self) -> list[str]:
        """Return the errors and warnings. If there was a login, only those since then."""
        lines = _LOGGED_IN.split(self.text())[-1].splitlines()
        return [line for line in lines if not _NO_COMPLAINT.match(line)]


def printable(line: str) -> str:
    """Make text from a server fit for a message."""
    return "".join(filter(str.isprintable, without_secrets(line))).strip()[:300]
