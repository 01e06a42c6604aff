"""The wall time and the peak memory of a command."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: bytes


def cost_of(command, *exit_codes, **options):
    """Run the command, which must end with one of those codes, or else with 0."""
    started = time.perf_counter()
    words = list(map(str, command))
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors, **options) as process,
    ):
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if (code := os.waitstatus_to_exitcode(status)) not in (exit_codes or [0]):
            errors.seek(0)
            said = (output + errors.read())[-2000:].decode(errors="replace")
            raise AssertionError(f"{words} exited with {code}:\n{said}")
    return Cost(seconds, usage.ru_maxrss * 1024 / 1e6, output)
