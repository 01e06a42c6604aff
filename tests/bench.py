import secrets
import subprocess

import pytest

from ctrun.targets.job import DiskBudget
from ctrun.targets.program import load_program
from ctrun.targets.registry import find_kind, make_target
from tests.lab.terminal import Terminal
from tests.project import write_script


class Bench:
    """One machine, with a work folder of the test's own and a second way to look at it."""

    def __init__(self, table, sh, host_folder, workdir):
        self.table, self.sh, self.host_folder, self.workdir = table, sh, host_folder, workdir
        self.targets = []
        self.nap = f"sleep 9{secrets.randbelow(10**6):06}"
        """A command that hangs, and that no other test runs."""

    def open(self, program, budget=None, **more):
        """`program` is a file, or the body of a script."""
        if self.targets and self.table["kind"] == "serial":
            self.targets[-1].close()
        if isinstance(program, str):
            program = write_script(self.host_folder / f"iut{len(self.targets)}", program)
        table = {**self.table, "workdir": self.workdir, **more}
        settings = find_kind(table["kind"]).settings.model_validate(table)
        target = make_target("bench", settings, {"iut": load_program(program, "the.setting")})
        self.targets.append(target)
        target.open(budget or DiskBudget.of([1000], [1000], None))
        return target

    def napping(self):
        return self.nap in self.sh("cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '")

    def files(self):
        return self.sh(f"find '{self.workdir}' -mindepth 1 2>/dev/null").splitlines()


class ContainerBench(Bench):
    def __init__(self, engine, image, host_folder):
        super().__init__({"kind": "docker", "image": image}, host_sh, host_folder, "/work here")
        self.engine = engine

    def files(self):
        find = ("find", self.workdir, "-mindepth", "1")
        listings = (self.engine.docker("exec", name, *find) for name in self.engine.containers())
        return "".join(listings).splitlines()


def host_sh(script):
    return subprocess.run(["sh"], input=script, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture
def bench_on(request, tmp_path, monkeypatch):
    benches, terminals = [], []

    def make(machine, **options):
        on_board = machine in ("board", "console")
        workdir = f"/tmp/work {secrets.token_hex(4)}" if on_board else f"{tmp_path}/work"
        if machine == "console":
            board = request.getfixturevalue("board")
            benches.append(Bench(board.console_settings(), board.sh, tmp_path, workdir))
        elif machine == "terminal":
            terminals.append(Terminal(tmp_path, **options))
            benches.append(Bench(terminals[-1].settings(), host_sh, tmp_path, workdir))
            benches[-1].terminal = terminals[-1]
        elif machine == "m4":
            benches.append(Bench(request.getfixturevalue("m4").settings(), None, tmp_path, None))
        elif machine == "host":
            benches.append(Bench({"kind": "local"}, host_sh, tmp_path, workdir))
        elif machine in ("busybox", "debian"):
            engine = request.getfixturevalue("engine")
            monkeypatch.setenv("DOCKER_HOST", engine.host)
            benches.append(ContainerBench(engine, getattr(engine, machine), tmp_path))
        else:
            server = request.getfixturevalue(machine)
            sh = server.sh if machine == "board" else host_sh
            benches.append(Bench(server.settings(), sh, tmp_path, workdir))
        benches[-1].machine = machine
        return benches[-1]

    yield make
    for bench in benches:
        for target in bench.targets:
            target.close()
    for terminal in terminals:
        terminal.stop()
