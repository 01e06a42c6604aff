"""The host's heavy work on a Dask cluster."""

import logging
import socket
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

import distributed
from distributed.comm.addressing import get_address_host_port

from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.text import count, notify
from ctrun.targets.errors import CtrunError, LabFault, SetupError

T = TypeVar("T")
_CONNECT_SECONDS = 10
_WITHOUT_WORKERS_SECONDS = 120
_WAKE_SECONDS = 1


class Cluster(Compute):
    def __init__(self, jobs: int | None, address: str) -> None:
        super().__init__(jobs)
        self._address = address
        self._version = version("ctrun")
        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its faults are raised too
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            # Dask's own way to fail takes half a minute, and ends in a traceback.
            socket.create_connection(get_address_host_port(address), _CONNECT_SECONDS).close()
            self._client: Any = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (ValueError, TypeError, OverflowError) as error:
            raise SetupError(
                f"--scheduler {address}: {error}.\nAn address looks like tcp://192.0.2.9:8786."
            ) from None
        except OSError:
            raise LabFault(
                f"--scheduler {address}: no Dask scheduler answers there.\n"
                "Start one with `dask scheduler`, or check the address."
            ) from None
        try:
            threads = self._await_workers()
        except BaseException:
            self.close()
            raise
        # A second call waits for each thread, so that none idles while data travels.
        self.width = max(self.width, 2 * threads)

    def anywhere(self, work: Callable[[], T]) -> T:
        # The data is inside the task, so the scheduler can give it to another worker if one dies.
        task = partial(_on_a_worker, self._version, work)
        try:
            future = self._client.submit(task, pure=False)
            while True:
                try:
                    result: T | CtrunError = future.result(timeout=_WAKE_SECONDS)
                    break
                except TimeoutError:
                    if future.status == "error":
                        raise
                    self._await_workers()
        except CtrunError:
            raise
        except ImportError as error:
            raise LabFault(
                f"the cluster at {self._address} lacks a package: {error}.\n"
                "Install ctrun, with its extras, on the scheduler and on every worker."
            ) from None
        except Exception as error:
            raise LabFault(f"the cluster at {self._address}: {error!r}") from None
        if isinstance(result, CtrunError):
            raise result
        return result

    def close(self) -> None:
        super().close()
        with suppress(OSError):
            self._client.close()

    def _await_workers(self) -> int:
        """Wait for at least one worker. Returns the number of threads of all workers."""
        give_up, warned = time.monotonic() + _WITHOUT_WORKERS_SECONDS, False
        while not self.closed.is_set():
            if threads := sum(self._client.nthreads().values()):
                return int(threads)
            if time.monotonic() > give_up:
                self.closed.set()
            elif not warned:
                patience = count(_WITHOUT_WORKERS_SECONDS, "second")
                notify(f"The cluster at {self._address} has no worker. Waiting {patience} for one.")
            warned = True
            self.closed.wait(_WAKE_SECONDS)
        raise LabFault(f"the cluster at {self._address} has no worker")


def _on_a_worker(clients_version: str, work: Callable[[], T]) -> T | CtrunError:
    if version("ctrun") != clients_version:
        return LabFault(f"a worker has ctrun {version('ctrun')}, not {clients_version}")
    try:
        return work()
    except CtrunError as error:
        return error
