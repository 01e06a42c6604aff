"""One of the host's own shells on a pseudo-terminal, served as a console is. It is quick."""

import os
import select
import socket
import subprocess
import threading
from contextlib import suppress

from tests.lab.tools import require

# No dmesg, which would change the host's kernel.
_TOOLS = (
    "base64 cat chmod cp cut dd df env grep gzip head ln ls md5sum mkdir mkfifo od rm setsid sh "
    "sha256sum sleep split stty tail tr uname wc"
)


class Terminal:
    def __init__(self, folder, shell="dash", without=(), **environment):
        (folder / "bin").mkdir()
        for tool in set(_TOOLS.split()) - set(without):
            (folder / "bin" / tool).symlink_to(require(tool))
        (folder / "bin/hexdump").symlink_to(require("busybox"))
        places = {"PATH": folder / "bin", "HOME": folder, "TMPDIR": folder}
        self.master, self.device = os.openpty()
        name, *options = shell.split()
        self.process = subprocess.Popen(
            [require("setsid"), "--ctty", require(name), *options, "-i"],
            cwd=folder,
            env={**places, "TERM": "xterm", **environment},
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.device),
        )
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def settings(self, **more):
        return {"kind": "serial", "port": f"socket://127.0.0.1:{self.port}", "baud": 10**7, **more}

    def type(self, text):
        os.write(self.master, text.encode())

    def stop(self):
        self._stopped.set()
        self._thread.join()
        self._listener.close()
        os.close(self.device)
        os.close(self.master)  # hangs up
        self.process.kill()
        self.process.wait()

    def _serve(self):
        """What is printed with nobody connected is lost, and a new connection ousts the old."""
        clients = []
        while not self._stopped.is_set():
            for ready in select.select([self._listener, self.master, *clients], [], [], 0.05)[0]:
                with suppress(OSError):
                    if ready is self._listener:
                        clients = [self._listener.accept()[0]]
                        clients[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    elif ready == self.master:
                        printed = os.read(self.master, 4096)
                        for client in clients:
                            client.sendall(printed)
                    elif typed := ready.recv(1024):
                        os.write(self.master, typed)
                    elif ready in clients:
                        clients.pop().close()
