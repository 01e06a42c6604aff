"""The emulated ARMv8 board. `python -m tests.lab.board` boots one to try ctrun on."""

import fcntl
import hashlib
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.faults.relay import FaultyLink
from tests.lab.servers import SshServer
from tests.lab.tools import eventually, free_port, print_table_and_wait, require

RECIPE = Path(__file__).with_name("board_image.sh")
ANDROID_RECIPE = RECIPE.with_name("android_image.sh")
CACHE = Path(__file__).parents[2] / "build" / "lab"
# With addresses that change, QEMU would translate each program anew. It halves the time.
CHEAP_TO_EMULATE = "norandmaps nokaslr mitigations=off init_on_alloc=0 rodata=off lsm= audit=0"


def board_image(recipe=RECIPE, *arguments):
    """The folder that a recipe fills. It is kept until the recipe or its arguments change."""
    require("apt-get", "dpkg-deb", "cpio", "qemu-aarch64-static", "ssh-keygen")
    image = (
        CACHE / hashlib.sha256(recipe.read_bytes() + "".join(arguments).encode()).hexdigest()[:12]
    )
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not image.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                subprocess.run(["sh", recipe, *arguments], cwd=scratch, check=True)
                shutil.copytree(scratch, image)
    return image


class Board(SshServer):
    """It also has a serial console, with a root shell on it.

    With `android`, it also runs adbd on `adb_port`. That is None if Debian's adbd cannot be had.
    """

    def __init__(self, folder, processors=1, log=None, android=False):
        qemu, image, port = require("qemu-system-aarch64"), board_image(), free_port()
        uart, self.monitor_port = free_port(), free_port()
        self._console = FaultyLink(uart)
        self.console_port = self._console.port
        initrd, forwards, self.adb_port = image / "initrd.gz", {port: 22}, None
        if android:
            with suppress(subprocess.CalledProcessError):  # only the tests of adb need to fail
                initrd = board_image(ANDROID_RECIPE, str(initrd.resolve())) / "initrd.gz"
                self.adb_port = free_port()
                forwards[self.adb_port] = 5555
        forwarding = (f"hostfwd=tcp:127.0.0.1:{here}-:{there}" for here, there in forwards.items())
        command = [
            *(qemu, "-M", "virt", "-cpu", "cortex-a53", "-smp", str(processors), "-m", "512"),
            *("-display", "none"),
            *("-monitor", f"tcp:127.0.0.1:{self.monitor_port},server=on,wait=off"),
            *("-serial", f"tcp:127.0.0.1:{uart},server=on,wait=off,nodelay=on"),
            *("-kernel", image / "Image", "-initrd", initrd),
            *("-append", f"console=ttyAMA0 quiet {CHEAP_TO_EMULATE}"),
            *("-netdev", f"user,id=net,restrict=on,{','.join(forwarding)}"),
            *("-device", "virtio-net-device,netdev=net"),
        ]
        host_key = (image / "host.pub").read_text()
        super().__init__(folder, command, port, "root", image / "id", host_key, log)

    def console_settings(self, **more):
        port = f"socket://127.0.0.1:{self.console_port}"
        return {"kind": "serial", "port": port, "baud": 921600, **more}

    def monitor(self, *commands):
        """Such as `stop`, which freezes the board, or `system_reset`."""
        with socket.create_connection(("127.0.0.1", self.monitor_port)) as link:
            link.sendall("".join(f"{command}\n" for command in commands).encode())
            heard = b""
            while heard.count(b"(qemu)") <= len(commands):
                heard += link.recv(4096)

    def reboot(self):
        """A real line loses what is typed meanwhile. QEMU would queue it, which jams its UART."""
        self._console.tamper = lambda data, way: b"" if way == "up" else data
        time.sleep(0.5)
        self.monitor("system_reset", "cont")
        eventually(self._answers, 120)
        self._console.tamper = None


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        board = Board(Path(scratch), processors=2)
        print_table_and_wait(
            {"aarch64-board": board.settings(), "aarch64-console": board.console_settings()}
        )
        board.stop()
