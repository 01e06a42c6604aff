"""Each kind of link, set up with the faults that it can have."""

import os
import subprocess
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tests.bench import host_sh
from tests.faults.line import DAMAGE
from tests.faults.machine import Machine
from tests.faults.relay import FaultyLink
from tests.lab.android import Phone
from tests.lab.board import Board
from tests.lab.engine import Engine
from tests.lab.microcontroller import Microcontroller
from tests.lab.programs import build_firmware, compile_c
from tests.lab.servers import start_openssh
from tests.lab.tools import unavailable
from tests.project import write_script

IUT = Path(__file__).with_name("iut.c")
LINK_TIMEOUT = 8


@dataclass
class Link:
    targets: dict[str, dict]
    """The `[targets.NAME]` tables. The cases run on `lab`."""
    program: Path
    machine: Machine | None = None
    relays: list[FaultyLink] = field(default_factory=list)
    on_the_line: dict[str, float] = field(default_factory=dict)
    """The weight of each fault of the relays."""
    every: int = 0
    """The bytes from one of those faults to the next."""
    actions: dict[str, object] = field(default_factory=dict)
    """More faults, each with its weight and its function. They come between two results."""
    crlf: dict | None = None
    """The keys that make the link turn LF into CRLF."""
    environment: dict[str, str] = field(default_factory=dict)
    counts: Counter = field(default_factory=Counter)
    """The faults that have struck."""


def _machine(stack, sh, parent="/tmp"):
    if sh is host_sh and os.geteuid():
        unavailable("only root can mount a small disk")
    machine = Machine(sh, parent)
    stack.callback(machine.remove)
    return machine


def _program(folder, machine, compiler="cc"):
    return compile_c(compiler, folder / "iut", "-s", f'-DLAB="{machine.folder}"', IUT)


def _relay(stack, port):
    relay = FaultyLink(port)
    stack.callback(relay.close)
    return relay


def _stopping(stack, server):
    stack.callback(server.stop)
    return server


def _openssh(folder, stack, without=()):
    (tools := folder / "tools").mkdir()
    for tool in without:
        write_script(tools / tool, "exit 127")
    return _stopping(stack, start_openssh(folder, PATH=f"{tools}:/usr/bin:/bin"))


def _rebooting(link, board):
    def reboot():
        link.counts += link.machine.take_struck()
        board.reboot()
        link.machine.install()

    link.actions["reboot"] = 1, reboot
    return link


# SSH ends the connection at any damage, and TCP and USB let none through to adb.
_BREAKS = {"cut": 20, "stall": 5, "long stall": 0.5, "pulled cable": 0.5}
_OVER_SSH = {**dict.fromkeys(DAMAGE, 8), **_BREAKS}
_ON_A_SERIAL_LINE = {**dict.fromkeys(DAMAGE, 19), "stall": 1, "long stall": 0.2, "cut": 0.5}


def local(folder, stack):
    machine = _machine(stack, host_sh)
    return Link({"lab": {"kind": "local"}}, _program(folder, machine), machine)


def ssh(folder, stack):
    """OpenSSH on a machine with no hash tool."""
    machine = _machine(stack, host_sh)
    server = _openssh(folder, stack, ("sha256sum", "sha1sum", "md5sum", "cksum"))
    relay = _relay(stack, server.port)
    table = server.settings(port=relay.port)
    return Link({"lab": table}, _program(folder, machine), machine, [relay], _OVER_SSH, 150_000)


def command(folder, stack):
    """The system's ssh as the command."""
    machine, server = _machine(stack, host_sh), _openssh(folder, stack)
    relay = _relay(stack, server.port)
    table = server.command_settings(port=relay.port)
    link = Link({"lab": table}, _program(folder, machine), machine, [relay], _OVER_SSH, 150_000)
    link.crlf = {"command": [table["command"][0], "-tt", *table["command"][1:]]}
    return link


def pool(folder, stack):
    """Two boards over SSH. The board `bad` joins them at times."""
    machine, server = _machine(stack, host_sh), _openssh(folder, stack)
    relays = {name: _relay(stack, server.port) for name in ("one", "two")}
    targets = {name: server.settings(port=each.port, slots=1) for name, each in relays.items()}
    (folder / "bad").mkdir()
    bad = _stopping(stack, start_openssh(folder / "bad", ILLEGAL_INSTRUCTION=1))
    targets |= {"bad": bad.settings(slots=1), "lab": {"kind": "pool", "boards": list(relays)}}
    program = _program(folder, machine)
    return Link(targets, program, machine, list(relays.values()), _OVER_SSH, 150_000)


def docker(folder, stack):
    engine = Engine()
    stack.callback(engine.remove)

    def on_each_container(*steps):
        def strike():
            for container in engine.containers()[:1]:
                for step in steps:  # the container may be gone by now
                    words = ["docker", *step.format(container).split(",")]
                    subprocess.run(words, env=engine.environment, capture_output=True)
                    time.sleep(0.1)

        return strike

    actions = {
        "docker kill": (20, on_each_container("kill,{}")),
        "docker pause": (10, on_each_container("pause,{}", "unpause,{}")),
    }
    program = compile_c("cc", folder / "iut", "-s", "-static", IUT)
    table = {"kind": "docker", "image": engine.busybox}
    return Link({"lab": table}, program, actions=actions, environment={"DOCKER_HOST": engine.host})


def console(folder, stack):
    """The serial console of the emulated ARMv8 board."""
    board = _stopping(stack, Board(folder))
    machine, relay = _machine(stack, board.sh), _relay(stack, board.console_port)
    program = _program(folder, machine, "aarch64-linux-gnu-gcc")
    table = board.console_settings(port=relay.url)
    return _rebooting(
        Link({"lab": table}, program, machine, [relay], _ON_A_SERIAL_LINE, 2000), board
    )


def adb(folder, stack):
    """Android's adbd, shell and tools on the emulated ARMv8 board."""
    board = _stopping(stack, Board(folder, android=True))
    phone = stack.enter_context(closing(Phone(board, folder / "adb")))
    machine = _machine(stack, partial(phone.sh, user="root"), "/data/local/tmp")
    program = _program(folder, machine, "aarch64-linux-gnu-gcc")
    link = Link({"lab": phone.settings()}, program, machine, [phone.link], _BREAKS, 300_000)
    link.environment = phone.server.environment
    return _rebooting(link, board)


def agent(folder, stack):
    """The agent in the firmware of the emulated Cortex-M4F."""
    board = _stopping(stack, Microcontroller(folder))
    relay, program = _relay(stack, board.port), build_firmware(folder / "iut", IUT)
    table = board.settings(port=relay.url, baud=921600)
    link = Link({"lab": table}, program, None, [relay], _ON_A_SERIAL_LINE, 2000)
    link.actions["reboot"] = 5, board.reboot
    return link


LINKS = {each.__name__: each for each in (local, ssh, command, pool, docker, adb, console, agent)}
