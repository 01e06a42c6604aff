"""Bytes on the emulated boards' serial lines: python -m tests.benchmarks.targets.line ..."""

import argparse
import random
import tempfile
from contextlib import closing
from pathlib import Path

from ctrun.targets.job import DiskBudget, Job
from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.program import load_program
from ctrun.targets.registry import make_target
from tests.faults.relay import FaultyLink
from tests.lab.board import Board
from tests.lab.microcontroller import Microcontroller
from tests.lab.programs import IUT, build_firmware, compile_c


def payload_per_byte(target, link):
    noise, before = random.Random(0).randbytes(200_000), link.carried
    job = Job("iut", ["copy", "in", "out"], {"in": noise}, {"out": len(noise)}, 60)
    assert target.run(job).outputs == {"out": noise}
    return 2 * len(noise) / (link.carried - before)


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("protocol", choices=["shell", "agent"])
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        iut = Path(scratch, "iut")
        if options.protocol == "agent":
            build_firmware(iut, IUT)
            machine = Microcontroller(Path(scratch))
            link, table = FaultyLink(machine.port), machine.settings(baud=921600)
        else:
            compile_c("aarch64-linux-gnu-gcc", iut, "-s", IUT)
            machine = Board(Path(scratch))
            link, table = FaultyLink(machine.console_port), machine.console_settings()
        table.update(port=link.url)
        settings = SerialSettings.model_validate(table)
        try:
            with closing(make_target("board", settings, {"iut": load_program(iut, "")})) as target:
                target.open(DiskBudget.of([10**6], [10**6], None))
                print(f"payload for each byte: {payload_per_byte(target, link):.3f}")
        finally:
            machine.stop()


if __name__ == "__main__":
    main()
