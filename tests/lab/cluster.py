"""A real Dask scheduler and workers, on loopback ports."""

import subprocess
import sys
from pathlib import Path

from tests.lab.tools import eventually, free_port, is_listening

DASK = str(Path(sys.executable).with_name("dask"))


class Cluster:
    def __init__(self, folder, workers):
        port = free_port()
        self.address, self._folder = f"tcp://127.0.0.1:{port}", Path(folder)
        self.processes = []
        if not workers:
            return
        self._start("scheduler", f"--port={port}", "--dashboard-address=127.0.0.1:0")
        for _ in range(workers):
            options = ["--nthreads=1", "--no-nanny", "--dashboard-address=127.0.0.1:0"]
            self._start("worker", self.address, *options)
        self.scheduler, *self.workers = self.processes
        try:
            eventually(lambda: is_listening(port), 120)
            log = self._folder / "dask-0.log"
            eventually(lambda: log.read_text().count("Register worker") == workers, 120)
        except BaseException:
            self.close()
            raise

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def _start(self, *words):
        command = [DASK, *words, "--host=127.0.0.1", "--no-dashboard"]
        with (self._folder / f"dask-{len(self.processes)}.log").open("w") as log:
            self.processes.append(subprocess.Popen(command, cwd="/", stdout=log, stderr=log))
