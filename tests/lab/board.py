"""The emulated ARMv8 board. `python -m tests.lab.board` boots one to try ctrun on."""

import fcntl
import hashlib
import json
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.lab.servers import SshServer
from tests.lab.tools import free_port, require

RECIPE = Path(__file__).with_name("board_image.sh")
CACHE = Path(__file__).parents[2] / "build" / "lab"


def board_image():
    require("apt-get", "dpkg-deb", "cpio", "qemu-aarch64-static", "ssh-keygen")
    image = CACHE / hashlib.sha256(RECIPE.read_bytes()).hexdigest()[:12]
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not image.exists():
            with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
                subprocess.run(["sh", RECIPE], cwd=scratch, check=True)
                shutil.copytree(scratch, image)
    return image


def start_board(folder, processors=1):
    qemu, image, port = require("qemu-system-aarch64"), board_image(), free_port()
    command = [
        *(qemu, "-M", "virt", "-cpu", "cortex-a53", "-smp", str(processors), "-m", "512"),
        *("-display", "none", "-monitor", "none", "-serial", "null"),
        *("-kernel", image / "Image", "-initrd", image / "initrd.gz"),
        *("-append", "console=ttyAMA0 quiet"),
        *("-netdev", f"user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:{port}-:22"),
        *("-device", "virtio-net-device,netdev=net"),
    ]
    return SshServer(folder, command, port, "root", image / "id", (image / "host.pub").read_text())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        board = start_board(Path(scratch), processors=2)
        print("# The board is up until Ctrl-C. Add this to ctrun.toml:\n[targets.aarch64-board]")
        for key, value in board.settings().items():
            print(f"{key} = {json.dumps(value)}", flush=True)
        with suppress(KeyboardInterrupt):
            board.process.wait()
        board.stop()
