import secrets
import subprocess

import pytest

from ctrun.targets.contract.bench import Bench
from tests.lab.terminal import Terminal
from tests.lab.yocto import yocto_settings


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
        elif machine == "command":
            table = request.getfixturevalue("openssh").command_settings()
            benches.append(Bench(table, host_sh, tmp_path, workdir))
        elif machine == "adb":
            phone = request.getfixturevalue("phone")
            workdir = f"/data/local/tmp/work {secrets.token_hex(4)}"
            benches.append(Bench(phone.settings(), phone.sh, tmp_path, workdir))
        elif machine == "yocto":
            benches.append(Bench(yocto_settings(tmp_path), host_sh, tmp_path, workdir))
        elif machine in ("busybox", "debian"):
            engine = request.getfixturevalue("engine")
            monkeypatch.setenv("DOCKER_HOST", engine.host)
            benches.append(ContainerBench(engine, getattr(engine, machine), tmp_path))
        else:
            server = request.getfixturevalue(machine)
            sh = server.sh if machine == "board" else host_sh
            benches.append(Bench(server.settings(), sh, tmp_path, workdir))
        benches[-1].machine = machine
        benches[-1].exclusive = benches[-1].table["kind"] == "serial"
        return benches[-1]

    yield make
    for bench in benches:
        bench.close()
    for terminal in terminals:
        terminal.stop()
