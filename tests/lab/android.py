"""The emulated board as an Android device, behind an adb server of our own."""

import os
import shlex
import subprocess

from tests.lab.link import FaultyLink
from tests.lab.tools import eventually, free_port, is_listening, require, unavailable


class AdbServer:
    """It looks for no devices: not on USB, not by mDNS, and not on the emulators' ports."""

    def __init__(self, folder):
        folder.mkdir()
        port = free_port()
        self.environment = {
            "ADB_SERVER_SOCKET": f"tcp:localhost:{port}",
            **dict.fromkeys(("ADB_USB", "ADB_MDNS", "ADB_EMU"), "0"),
        }
        """With these variables, `adb` and ctrun use this server."""
        self._environment = {**os.environ, **self.environment, "HOME": str(folder)}  # for its key
        self._process = subprocess.Popen(
            [require("adb"), "server", "nodaemon"],
            env=self._environment,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL),
        )
        eventually(lambda: is_listening(port))

    def adb(self, *words):
        command = [require("adb"), *words]
        return subprocess.run(command, env=self._environment, capture_output=True, text=True).stdout

    def close(self):
        self._process.kill()
        self._process.wait()


class Phone:
    """`board` is a `Board(android=True)`. adb reaches it through `link`, a FaultyLink."""

    def __init__(self, board, folder):
        require("adb")
        if not board.adb_port:
            unavailable("android_image.sh could not add adbd to the board")
        self._board = board
        self.server, self.link = AdbServer(folder), FaultyLink(board.adb_port)
        self.serial = f"127.0.0.1:{self.link.port}"
        # QEMU's forwarded port accepts connections before adbd is up.
        eventually(lambda: ":15B3 " in board.sh("cat /proc/net/tcp*"))

    def settings(self, **more):
        """The device as a `[targets.NAME]` table. ctrun connects to it by itself."""
        return {"kind": "adb", "serial": self.serial, **more}

    def sh(self, script):
        """Look at the device as root, through SSH and not through the code under test."""
        return self._board.sh(f"chroot /android /busybox sh -c {shlex.quote(script)}")

    def close(self):
        self.server.close()
        self.link.close()
