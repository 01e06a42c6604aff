"""Make `written/`: run the release on `project/`, and keep what it writes.

    python -m tests.release.make_files RELEASE_CTRUN_COMMAND...

The command must be that of release 0f09acf. The script needs root, socat and the tests' packages.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.lab.engine import Engine
from tests.lab.servers import start_openssh
from tests.lab.terminal import Terminal
from tests.lab.tools import eventually
from tests.release.folders import LAB_TARGETS, PROJECT, WRITTEN, environment_for

FOLDER = Path("/tmp/ctrun-release")
COMPILER = """#!/bin/sh
[ "$1" != --version ] || exec echo toycc 1.0
sed "s/ACTION/encode/; s/ERROR/$2/" "$1" >enc && sed "s/ACTION/decode/; s/ERROR/$3/" "$1" >dec
"""
# The exit code, and the command.
RUNS = [
    (0, "--config rows.toml corridor --write corridor --row near --row far"),
    (0, "--out runs/sound evs --test dec,enc"),
    (1, "--out runs/buggy --target buggy evs --test dec,enc"),
    (0, "--out runs/mos evs --test mos"),
    (0, "--config every-key.toml --out runs/every-key evs -k short.OUT --outputs outputs"),
    (1, f"--config lab.toml --out runs/lab evs -k short.OUT {' '.join(LAB_TARGETS)}"),
    (1, "--out runs/cae cae cae/every-key.toml"),
    (4, "--out runs/listening cae cae/listening.toml"),
    (0, "--config template.toml init"),
]


def start_lab(stack, scratch):
    """Start a target of each kind, and return the Docker engine's address."""
    engine = Engine()
    stack.callback(engine.remove)
    (scratch / "toycc").write_text(COMPILER)
    (scratch / "toycc").chmod(0o755)
    container = engine.docker("create", engine.debian, "sh").strip()
    for tool in (scratch / "toycc", PROJECT / "bin/uname"):
        engine.docker("cp", tool, f"{container}:/usr/bin/")
    engine.docker("commit", container, "toy-tools")

    terminal = Terminal(scratch)
    stack.callback(terminal.stop)
    (scratch / "bin/uname").unlink()
    shutil.copy(PROJECT / "bin/uname", scratch / "bin")
    server = start_openssh(scratch, PATH=scratch / "bin")
    stack.callback(server.stop)
    (FOLDER / ".ssh").mkdir()
    shutil.copy(server.key, FOLDER / ".ssh/id_ed25519")
    shutil.copy(server.known_hosts, FOLDER / ".ssh")
    for near_end, port in (
        ("TCP-LISTEN:42022,bind=127.0.0.1,reuseaddr,fork", server.port),
        (f"PTY,link={FOLDER}/tty,rawer", terminal.port),
    ):
        stack.callback(subprocess.Popen(["socat", near_end, f"TCP:127.0.0.1:{port}"]).kill)
    eventually((FOLDER / "tty").exists)
    return engine.host


def main(ctrun):
    def run(code, arguments):
        command = [*ctrun, *arguments.split()]
        done = subprocess.run(command, cwd=FOLDER, env=environment, stdout=subprocess.PIPE)
        assert done.returncode == code, done
        return done.stdout

    with ExitStack() as stack:
        shutil.copytree(PROJECT, FOLDER)
        stack.callback(shutil.rmtree, FOLDER)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        environment = environment_for(FOLDER, start_lab(stack, scratch))
        for code, arguments in RUNS:
            run(code, arguments)

        shutil.rmtree(WRITTEN, ignore_errors=True)
        unread = shutil.ignore_patterns("*.html", "junit.xml", "build.log")
        for name in ("runs", "corridor", "ctrun-rows", "cache"):
            shutil.copytree(FOLDER / name, WRITTEN / name, ignore=unread)
        shutil.copy(FOLDER / "template.toml", WRITTEN)
        (WRITTEN / "help").mkdir()
        (WRITTEN / "help/ctrun").write_bytes(overview := run(0, "--help"))
        for name in re.findall(r"^  ([a-z]+)  ", overview.decode(), re.MULTILINE):
            (WRITTEN / "help" / name).write_bytes(run(0, f"{name} --help"))


if __name__ == "__main__":
    main(sys.argv[1:])
