"""The emulated Cortex-M4F. `python -m tests.lab.microcontroller` starts one to try ctrun on."""

import shlex
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.lab.tools import eventually, free_port, is_listening, print_table_and_wait, require


class Microcontroller:
    """Blank until it is flashed. QEMU reads the firmware as it starts, so a flash restarts it."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self._command = [
            *(require("qemu-system-arm"), "-M", "mps2-an386", "-display", "none"),
            *(
                "-monitor",
                "none",
                "-serial",
                f"tcp:127.0.0.1:{self.port},server=on,wait=off,nodelay=on",
            ),
        ]
        (folder / "flash").unlink(missing_ok=True)
        self._lock, self._stopped = threading.Lock(), False
        self._start()
        threading.Thread(target=self._keep_running, daemon=True).start()
        pid = shlex.quote(str(folder / "pid"))
        self.power_cycle = (
            f'old=$(cat {pid}); kill -9 $old; while [ "$(cat {pid})" = $old ]; do sleep 0.02; done'
        )
        self.flash = f'cp "$CTRUN_FIRMWARE" {shlex.quote(str(folder))}/flash; {self.power_cycle}'

    def settings(self, **more):
        port = f"socket://127.0.0.1:{self.port}"
        return {"kind": "serial", "protocol": "agent", "port": port, "flash": self.flash, **more}

    def load(self, firmware):
        subprocess.run(self.flash, shell=True, check=True, env={"CTRUN_FIRMWARE": firmware})

    def reboot(self):
        subprocess.run(self.power_cycle, shell=True, check=True)

    def stop(self):
        with self._lock:
            self._stopped = True
            self.process.kill()
        self.process.wait()

    def _start(self):
        flash = self.folder / "flash"
        loading = ["-kernel", flash] if flash.exists() else ["-S"]
        self.process = subprocess.Popen([*self._command, *loading], stdin=subprocess.DEVNULL)
        eventually(lambda: is_listening(self.port))
        (self.folder / "new pid").write_text(str(self.process.pid))
        (self.folder / "new pid").replace(self.folder / "pid")

    def _keep_running(self):
        while self.process.wait() is not None:
            with self._lock:
                if self._stopped:
                    return
                self._start()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        board = Microcontroller(Path(scratch))
        print_table_and_wait({"m4": board.settings()})
        board.stop()
