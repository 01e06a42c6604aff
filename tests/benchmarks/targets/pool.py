"""Two boards beside one, where the boards are the limit: python -m tests.benchmarks.targets.pool"""

import argparse
import tempfile
from pathlib import Path

from tests.benchmarks.measure import cost_of
from tests.faults.line import at_baud
from tests.faults.relay import FaultyLink
from tests.lab.microcontroller import Microcontroller
from tests.lab.programs import build_firmware
from tests.project import CTRUN, Project
from tests.signals import g192

BAUD, FRAMES = 9600, 20
AUDIO_BYTES = FRAMES * 640  # at 16 kHz. ctrun refuses a package whose lengths disagree.
# EVS's command line, and next to no work: the host's cores must not be what the boards share.
COPIER = """#include <stdio.h>
int main(int argc, char **argv) {
    FILE *in = fopen(argv[argc - 2], "rb"), *out = fopen(argv[argc - 1], "wb");
    for (int at = 0; at < AUDIO_BYTES; at++) fputc(fgetc(in), out);  /* EOF becomes 0xff */
}"""


def write_package(folder, cases):
    lines = []
    for case in range(cases):
        bitstream = g192(FRAMES, seed=case)
        (folder / f"{case}.COD").write_bytes(bitstream)
        (folder / f"{case}.REF").write_bytes(bitstream.ljust(AUDIO_BYTES, b"\xff"))
        lines.append(f"$DEC_BIN 16 {case}.COD {case}.OUT\n$DIFF_BIN {case}.REF {case}.OUT\n")
    (folder / "Readme_EVS_dec.txt").write_text("".join(lines))


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--cases", type=int, default=80)
    cases = arguments.parse_args().cases
    with tempfile.TemporaryDirectory() as scratch:
        project, machines = Project(Path(scratch)), []
        write_package(project.folder, cases)
        (project.folder / "copier.c").write_text(f"#define AUDIO_BYTES {AUDIO_BYTES}\n{COPIER}")
        firmware = build_firmware(project.folder / "copier", project.folder / "copier.c")
        project.set("implementation", decoder="copier")
        project.set("evs", vectors=".")
        for name in ("one", "two"):
            (project.folder / name).mkdir()
            machines.append(Microcontroller(project.folder / name))
            machines[-1].load(firmware)
            link = FaultyLink(machines[-1].port)
            link.tamper = at_baud(BAUD)
            project.set(f"targets.{name}", **machines[-1].settings(port=link.url, baud=BAUD))
        project.set("targets.both", kind="pool", boards=["one", "two"])
        try:
            one, both = (
                cost_of([CTRUN, "--target", target, "evs", "--test", "dec"], cwd=scratch).seconds
                for target in ("one", "both")
            )
        finally:
            for machine in machines:
                machine.stop()
    print(f"{cases} cases: one board {one:.1f} s, two finish {one / both:.2f} times sooner")


if __name__ == "__main__":
    main()
