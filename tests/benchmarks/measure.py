import os
import subprocess
import time
from dataclasses import dataclass


@dataclass
class Cost:
    seconds: float
    megabytes: float
    output: bytes


def cost_of(command, exit_code=0, **options):
    """Wall time and peak memory of a command, which must end with that code."""
    started = time.perf_counter()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), **pipes, **options) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(status) == exit_code, f"{command} failed"
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6, output)
