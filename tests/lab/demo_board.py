"""`make board`: the emulated ARMv8 board, in the background, as a target of the demo's config."""

import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from ctrun.runner.demo.builds import FLAGS, compile_codec
from tests.lab.board import Board
from tests.lab.tools import require
from tests.project import programs_of

TABLE = "\n[targets.aarch64-board]\n"


def stop(demo):
    with suppress(FileNotFoundError, ProcessLookupError):
        process = int((demo / "board/pid").read_text())
        if b"qemu-system-aarch64" in Path(f"/proc/{process}/cmdline").read_bytes():
            os.kill(process, signal.SIGTERM)


def start(demo):
    stop(demo)
    flags = f"{FLAGS['fused']} -static"
    compile_codec(demo / "builds/aarch64", flags, [require("aarch64-linux-gnu-gcc")])
    (demo / "board").mkdir(exist_ok=True)
    board = Board(demo / "board", processors=2, log=(demo / "board/log").open("w"))
    (demo / "board/pid").write_text(str(board.process.pid))
    keys = board.settings(**programs_of("aarch64"))
    config = demo / "ctrun.toml"
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    config.write_text(config.read_text().partition(TABLE)[0] + TABLE + table)
    print(f"The board is up, as aarch64-board in {config}. `make board-off` stops it.")


if __name__ == "__main__":
    {"start": start, "stop": stop}[sys.argv[1]](Path(sys.argv[2]).absolute())
