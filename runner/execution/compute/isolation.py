"""Calling code that may crash or hang, such as a scorer, in a process that can be killed.

The processes are kept between calls, since a scorer takes longer to load than to run. They are not
multiprocessing's, which a Dask worker may not start.
"""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import TypeVar

from ctrun.targets.errors import CtrunError

T = TypeVar("T")
_ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class ProcessFailed(Exception):
    """The call crashed, hung or raised. The message is written to follow a program's name."""


class Runaway(ProcessFailed):
    """The call started a program that must not go on. All processes of the call are killed."""


class _Child:
    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self._folder = tempfile.mkdtemp(prefix="ctrun-")
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **_ONE_THREAD, "TMPDIR": self._folder},
                start_new_session=True,
            )

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)

    def cleanup(self) -> int:
        with _lock:
            _busy.discard(self)
        self.kill()
        self._process.communicate()
        self.connection.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        return self._process.returncode


_lock = threading.Lock()
_idle: list[_Child] = []
_busy: set[_Child] = set()


def isolated(work: Callable[[], T], timeout: float) -> T:
    """Call `work` in another process. If it raises CtrunError or ProcessFailed, so does this."""
    with _lock:
        child = _idle.pop() if _idle else _Child()
        _busy.add(child)
    try:
        child.connection.send(work)
        if not child.connection.poll(timeout):
            child.cleanup()
            raise ProcessFailed(f"hung, and was stopped after {timeout:g} s")
        result: T | CtrunError | ProcessFailed = child.connection.recv()
    except (EOFError, OSError):
        code = child.cleanup()
        exit_status = (
            f"crashed: {signal.strsignal(-code)}" if code < 0 else f"exited with status {code}"
        )
        raise ProcessFailed(exit_status) from None
    if isinstance(result, Runaway):
        child.cleanup()
        raise result
    with _lock:
        _busy.remove(child)
        _idle.append(child)
    if isinstance(result, CtrunError | ProcessFailed):
        raise result
    return result


@atexit.register
def stop_all() -> None:
    """End all the processes. Calls that are still running raise ProcessFailed."""
    with _lock:
        idle, _idle[:] = list(_idle), []
        for child in _busy:
            child.kill()
    for child in idle:
        child.cleanup()


def serve(connection: Connection) -> None:
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    while True:
        try:
            result = connection.recv()()
        except (CtrunError, ProcessFailed) as error:
            result = error
        except Exception as error:
            result = ProcessFailed(f"raised {type(error).__name__}: {error}")
        with suppress(BrokenPipeError):
            connection.send(result)


def _end_with_the_parent() -> None:
    """Exit when our input closes. That happens even if the parent is killed with SIGKILL."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(os.environ["TMPDIR"], ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    from ctrun.runner.execution.compute import (
        isolation,
    )  # so that ProcessFailed is the class that the parent knows

    isolation.serve(Connection(int(sys.argv[1])))
