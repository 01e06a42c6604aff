"""The user's commands that flash, reset and power-cycle a board."""

import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import suppress

from ctrun.targets.errors import LabFault
from ctrun.targets.log import HIDDEN, hide
from ctrun.targets.program import Program
from ctrun.targets.settings import as_board
from ctrun.targets.target import Target

_POLL_SECONDS = 0.02
_LAST_BYTES = 2**13
_LONGEST_REASON = 500
_OWN_MESSAGE = re.compile(r"\becho [^;&|\n]*+(?!\|)")
_WORD = re.compile(r"""[^\s'"=;&|<>()]{3,}""")


class Hooks:
    def __init__(self, target: Target) -> None:
        self._target, self._settings = target, as_board(target.settings)
        self.resets = [hook for hook in ("reset", "power_cycle") if getattr(self._settings, hook)]
        """The hooks that may bring a board back, the gentlest first."""

    def run(self, hook: str, firmware: Program | None = None) -> None:
        """Run a hook, and then wait for `boot_wait`. A key press would stop many boot loaders."""
        command, log, started = getattr(self._settings, hook), self._target.log, time.monotonic()
        programs = {**self._target.programs, **({"firmware": firmware} if firmware else {})}
        paths = {f"CTRUN_{r.upper().replace('-', '_')}": str(p.path) for r, p in programs.items()}
        log.step(f"running the {hook} hook")
        # Not a pipe, because a daemon that the hook starts would hold it open.
        with tempfile.TemporaryFile() as file:
            process = subprocess.Popen(
                ["sh", "-c", command],
                cwd=self._settings.config_folder,
                env={**os.environ, **paths, "CTRUN_TARGET": self._target.name},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
            status = self._wait_for(process)
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LAST_BYTES))
            output = file.read().decode(errors="replace").strip()
        how = f"failed with status {status}" if status else "was stopped (see hook_timeout)"
        summary = f"the {hook} hook {'succeeded' if status == 0 else how}"
        log.received(_without_words_of(command, output))
        log.step(f"{summary} after {time.monotonic() - started:.1f} s")
        if status != 0:
            reason = output[-_LONGEST_REASON:].rpartition("\n")[2]
            if _without_words_of(command, reason) != reason:
                hide(reason, pieces=False)  # the fault's message is logged too
            raise LabFault(f"{summary}: {reason}" if reason else summary)
        self._target.closed.wait(self._settings.boot_wait)

    def _wait_for(self, process: subprocess.Popen[bytes]) -> int | None:
        give_up = time.monotonic() + self._settings.hook_timeout
        try:
            while process.poll() is None and time.monotonic() < give_up:
                if self._target.closed.wait(_POLL_SECONDS):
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
    expanded = os.path.expandvars(_OWN_MESSAGE.sub("", command))
    for word in sorted(_WORD.findall(expanded), key=len, reverse=True):
        output = re.sub(rf"(?<!\w){re.escape(word)}(?!\w)", HIDDEN, output)
    return output
