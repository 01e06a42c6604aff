"""The user's commands that flash, reset and power-cycle a board."""

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

from ctrun.targets.errors import LabFault
from ctrun.targets.log import HIDDEN, TargetLog, hide
from ctrun.targets.program import Program
from ctrun.targets.settings import BoardSettings

_POLL_SECONDS = 0.02
_LAST_BYTES = 2**13
_LONGEST_REASON = 500
_OWN_MESSAGE = re.compile(r"\becho [^;&|\n]*+(?!\|)")
_WORD = re.compile(r"""[^\s'"=;&|<>()]{3,}""")


class Hooks:
    def __init__(
        self,
        name: str,
        settings: BoardSettings,
        programs: Mapping[str, Program],
        closed: threading.Event,
        log: TargetLog,
    ) -> None:
        self._name, self._settings, self._closed, self._log = name, settings, closed, log
        self._paths = {f"CTRUN_{role.upper()}": str(each.path) for role, each in programs.items()}
        self.remedies = [hook for hook in ("reset", "power_cycle") if getattr(settings, hook)]
        """The gentlest first."""

    def run(self, hook: str, firmware: Program | None = None) -> None:
        """Then leave the board in peace: a key press stops many a boot loader."""
        variables = {**os.environ, **self._paths, "CTRUN_TARGET": self._name}
        if firmware:
            variables["CTRUN_FIRMWARE"] = str(firmware.path)
        command, started = getattr(self._settings, hook), time.monotonic()
        self._log.step(f"running the {hook} hook")
        # A file and no pipe, which a daemon that the hook starts would hold open.
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(
                ["sh", "-c", command],
                cwd=self._settings.config_folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            status = self._await(process)
            log.seek(max(0, log.seek(0, os.SEEK_END) - _LAST_BYTES))
            output = log.read().decode(errors="replace").strip()
        self._log.received(_without_words_of(command, output))
        self._log.step(f"the {hook} hook ended after {time.monotonic() - started:.1f} s")
        if status != 0:
            last_words = output[-_LONGEST_REASON:].splitlines()[-1:]
            if last_words and _without_words_of(command, last_words[0]) != last_words[0]:
                hide(last_words[0], pieces=False)  # the fault's message is logged too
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


def _without_words_of(command: str, output: str) -> str:
    """Hide each word of the command that its output repeats: any of them may be a password.

    A message that the command itself prints with `echo` stays.
    """
    for word in sorted(_WORD.findall(_OWN_MESSAGE.sub("", command)), key=len, reverse=True):
        output = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", HIDDEN, output)
    return output
