"""The user's commands that flash, reset and power-cycle a board."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from ctrun.targets.errors import LabFault
from ctrun.targets.program import Program
from ctrun.targets.settings import BoardSettings

_POLL_SECONDS = 0.02
_LAST_BYTES = 500


class Hooks:
    def __init__(
        self,
        name: str,
        settings: BoardSettings,
        programs: Mapping[str, Program],
        closed: threading.Event,
    ) -> None:
        self._name, self._settings, self._closed = name, settings, closed
        self._paths = {f"CTRUN_{role.upper()}": str(each.path) for role, each in programs.items()}
        self.remedies = [hook for hook in ("reset", "power_cycle") if getattr(settings, hook)]
        """The gentlest first."""

    def run(self, hook: str, firmware: Program | None = None) -> None:
        """Then leave the board in peace: a key press stops many a boot loader."""
        variables = {**os.environ, **self._paths, "CTRUN_TARGET": self._name}
        if firmware:
            variables["CTRUN_FIRMWARE"] = str(firmware.path)
        # A file and no pipe, which a daemon that the hook starts would hold open.
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                ["sh", "-c", getattr(self._settings, hook)],
                cwd=self._settings.config_folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            status = self._await(process)
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LAST_BYTES))
            last_words = log.read().decode(errors="replace").strip().splitlines()[-1:]
        if status != 0:
            how = f"failed with status {status}" if status else "was stopped (see hook_timeout)"
            raise LabFault(": ".join([f"the {hook} hook {how}", *last_words]))
        self._closed.wait(self._settings.boot_wait)

    def _await(self, process: subprocess.Popen[bytes]) -> int | None:
        give_up = time.monotonic() + self._settings.hook_timeout
        try:
            while process.poll() is None and time.monotonic() < give_up:
                if self._closed.wait(_POLL_SECONDS):
                    break
            return process.returncode
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
