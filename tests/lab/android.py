"""The emulated board as an Android device, behind an adb server of our own."""

import os
import shlex
import socket
import struct
import subprocess
from contextlib import suppress

from tests.faults.relay import FaultyLink
from tests.lab.tools import eventually, free_port, is_listening, require, unavailable


class AdbServer:
    """It looks for no devices: not on USB, not by mDNS, and not on the emulators' ports."""

    def __init__(self, folder):
        folder.mkdir()
        port = free_port()
        self.environment = {
            "ADB_SERVER_SOCKET": f"tcp:localhost:{port}",
            "ANDROID_SERIAL": "",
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

    def use(self, set_variable):
        for name, value in self.environment.items():
            set_variable(name, value)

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
        eventually(lambda: has_adbd(board.adb_port), 60)

    def settings(self, **more):
        """The device as a `[targets.NAME]` table. ctrun connects to it by itself."""
        return {"kind": "adb", "serial": self.serial, **more}

    def sh(self, script, user="shell"):
        """Look at the device as adb's user, through SSH and not through the code under test."""
        shell = "sh" if user == "root" else f"su {user} -c 'exec /busybox sh'"
        return self._board.sh(f"printf %s {shlex.quote(script)} | chroot /android /busybox {shell}")

    def close(self):
        self.server.close()
        self.link.close()


def packet(kind, first, second, payload):
    """A message of adb's protocol."""
    magic = int.from_bytes(kind, "little") ^ 0xFFFFFFFF
    return kind + struct.pack("<5I", first, second, len(payload), sum(payload), magic) + payload


def has_adbd(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1) as link:
        link.sendall(packet(b"CNXN", 0x01000000, 4096, b"host::"))
        return link.recv(4) == b"CNXN"
    return False
