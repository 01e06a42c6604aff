import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from ctrun.targets.contract.bench import eventually as eventually


def require(*tools):
    """The path of the first tool. A missing one skips the test, or fails it under CI."""
    search = f"{os.environ['PATH']}:/usr/sbin:/sbin"
    for tool in tools:
        if not shutil.which(tool, path=search):
            unavailable(f"{tool} is not installed")
    return shutil.which(tools[0], path=search)


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def make_key(path, kind="ed25519", passphrase=""):
    """Returns the public half."""
    command = [require("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", path]
    subprocess.run(command, check=True)
    return path.with_suffix(".pub").read_text()


def is_listening(port):
    """Without connecting, since a serial port takes one connection."""
    return f":{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()


def print_table_and_wait(targets):
    print("# The board is up until Ctrl-C. Add this to ctrun.toml:")
    for name, table in targets.items():
        print(f"[targets.{name}]")
        for key, value in table.items():
            print(f"{key} = {json.dumps(value)}", flush=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        threading.Event().wait()
