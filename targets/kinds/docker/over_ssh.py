"""An engine at ssh://, reached as the `docker` command does it: through the system's `ssh`.

The SDK's own ways ignore most of ~/.ssh/config, or have no timeouts.
"""

import re
import shlex
import socket
import subprocess
import tempfile
from contextlib import suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool
from urllib3.connection import HTTPConnection

from ctrun.targets.errors import LabFault, SetupError

_LASTING = re.compile(
    r"permission denied|host key verification failed|docker:.* not found", re.IGNORECASE
)
_LAST_WORDS_SECONDS = 1


class SshAdapter(HTTPAdapter):
    """Each HTTP connection is a socket whose other end is one `ssh` process."""

    def __init__(self, address: str, timeout: float) -> None:
        super().__init__()
        self._command = _command_for(address)
        self._processes: list[subprocess.Popen[bytes]] = []
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        dial = self._dial

        class Connection(HTTPConnection):
            def connect(self) -> None:
                self.sock = dial()
                self.sock.settimeout(timeout)

        class Pool(HTTPConnectionPool):
            ConnectionCls = Connection

        self._pool = Pool("localhost", maxsize=4)

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> HTTPConnectionPool:
        return self._pool

    def explain(self, engine: str) -> SetupError | LabFault | None:
        """Give the reason that `ssh` printed, if it has failed."""
        if self._complaints.closed or not self._processes:
            return None
        with suppress(subprocess.TimeoutExpired):
            if self._processes[-1].wait(_LAST_WORDS_SECONDS):
                self._complaints.seek(0)
                lines = self._complaints.read().decode(errors="replace").strip().splitlines()[-3:]
                said = "".join(f"\n| {line}" for line in lines)
                kind = SetupError if _LASTING.search(said) else LabFault
                return kind(
                    f"cannot reach {engine}.{said}\n"
                    f"This must work without a password: {shlex.join(self._command)}"
                )
        return None

    def close(self) -> None:
        self._pool.close()
        for process in self._processes:
            process.terminate()
            process.wait()
        self._complaints.close()

    def _dial(self) -> socket.socket:
        if self._complaints.closed:
            raise ConnectionError("the connection was closed")
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                # In its own session Ctrl-C does not kill it, so the containers can be removed.
                process = subprocess.Popen(
                    self._command,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=self._complaints,
                    start_new_session=True,
                )
            except FileNotFoundError:
                ours.close()
                raise SetupError("an engine at ssh:// needs ssh.\nInstall OpenSSH.") from None
        self._processes.append(process)
        return ours


def _command_for(address: str) -> list[str]:
    with suppress(ValueError):
        url = urlsplit(address)
        if url.hostname and not (url.password or url.query or url.fragment):
            user = ["-l", unquote(url.username)] if url.username else []
            port = ["-p", str(url.port)] if url.port else []
            # `hostname` is in lower case, and the case matters to a Host line of the config.
            host = re.sub(r"^\[|\]?(:\d*)?$", "", url.netloc.rpartition("@")[2])
            remote = ["--host", f"unix://{url.path}"] if url.path.strip("/") else []
            dial = shlex.join(["docker", *remote, "system", "dial-stdio"])
            return ["ssh", "-T", *user, *port, "--", host, dial]
    raise SetupError("the engine's address should look like ssh://[USER@]HOST[:PORT][/SOCKET].")
