"""Programs that run by semihosting, on the emulated Cortex-M4F, as the guide sets them up."""

import shlex
import subprocess
import tomllib

import pytest

from ctrun.targets.contract.bench import job
from ctrun.targets.errors import LabFault, SetupError
from tests.e2e.test_docs import DOCS, ROOT, blocks
from tests.lab.tools import require
from tests.project import write_script

GUIDE = DOCS / "guide/simulators.md"
TARGETS = {
    name: table
    for _, text in blocks(GUIDE, "toml")
    for name, table in tomllib.loads(text)["targets"].items()
}
LAUNCHER = TARGETS["m4"]["launcher"]
ENDINGS = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int deeper(volatile char *up) { volatile char here[1000] = {*up}; return deeper(here); }

int main(int argc, char **argv)
{
    if (argc != 3)
        return 255;
    FILE *out = fopen(argv[2], "wb");
    fputs("right", out);
    fclose(out);
    if (!strcmp(argv[1], "abort"))
        abort();
    if (!strcmp(argv[1], "fault"))
        *(volatile int *)0xF0000000 = 1;
    if (!strcmp(argv[1], "overflow"))
        deeper(argv[0]);
    return atoi(argv[1]);
}
"""


def build(output, *own_sources):
    """Run the guide's command, perhaps with other sources in place of the demo's."""
    require("arm-none-eabi-gcc", "qemu-system-arm")
    ((_, command),) = blocks(GUIDE, "sh")
    words = shlex.split(command.replace("\\\n", " "))[:-1]
    if own_sources:
        words = [word for word in words if "/demo/" not in word]
    subprocess.run([*words, output, *own_sources], cwd=ROOT, check=True)
    return output


def test_only_a_program_that_ends_well_has_status_0(bench_on, tmp_path):
    (source := tmp_path / "endings.c").write_text(ENDINGS)
    target = bench_on("host").open(build(tmp_path / "endings", source, "-O0"), launcher=LAUNCHER)
    for ending, status in {"0": 0, "7": 7, "abort": 1, "fault": 1, "overflow": 1}.items():
        outcome = target.run(job(ending, "out", size=5))
        assert (outcome.exit_status.code, outcome.outputs) == (status, {"out": b"right"})
    with pytest.raises(LabFault, match="no sign that the program started"):
        target.run(job("0" * 245, "out"))
    assert target.run(job("0" * 244, "out", size=5)).exit_status.code == 0
    with pytest.raises(SetupError, match="cannot pass the argument 'a,b'"):
        target.run(job("0", "a,b"))


def test_a_library_that_has_no_exit_status_is_refused(bench_on, tmp_path):
    old_exit = 'void __wrap__exit(void) { __asm__("movs r0, #0x18; ldr r1, =0x20026; bkpt 0xAB"); }'
    (source := tmp_path / "old.c").write_text(ENDINGS + old_exit)
    program = build(tmp_path / "old", source, "-Wl,--wrap=_exit")
    with pytest.raises(SetupError, match="seems to hide the exit status"):
        bench_on("host").open(program, launcher=LAUNCHER)


def test_the_demo_decoder_gets_its_verdicts(project):
    project.set("targets.m4", **TARGETS["m4"])
    build(project.folder / "decoder.elf")
    run = project.ctrun("--target", "m4", "evs", "-k", "dec/demo8*")
    assert (run.code, len(run.cases)) == (0, 1)
    assert run.target["programs"]["decoder"]["machine"] == "arm"
    # Without {args}, QEMU takes the arguments for its own options and disks.
    project.set("targets.m4", launcher=LAUNCHER.replace(",arg={args}", ""))
    assert project.ctrun("--target", "m4", "evs", "-k", "dec/demo8*").verdicts == {"error"}


def test_a_simulator_works_with_repro_and_resume(project):
    project.use_build("buggy")
    body = '[ $# = 4 ] && [ "$1 $3" = "--elf --cmdline" ] && exec "$2" $4'
    simulator = shlex.quote(str(write_script(project.folder / "sim", body)))
    launcher = TARGETS["dsp"]["launcher"].replace("sim", simulator)
    project.set("targets.local", launcher=launcher)
    case = "dec/demo16_6400.f06.OUT"
    assert project.ctrun("evs", "-k", case).code == 1
    assert project.ctrun("repro", "ctrun-run", case, "--out", "repro").code == 0

    def script(*command):
        words = ["sh", "repro/run.sh", *command]
        return subprocess.run(words, cwd=project.folder).returncode

    good = shlex.quote(str(project.folder / "builds/reference/demo_dec"))
    joining = f'{simulator} --elf {good} --cmdline "$*"'
    assert (script(), script("sh", "-c", joining, "-")) == (1, 0)
    project.set("targets.local", launcher=launcher.replace("'{args}'", "{args}"))
    assert project.ctrun("evs", "-k", case, "--resume").verdicts == {"error"}


def test_the_probes_and_the_checksums_follow_the_placeholders(bench_on, tmp_path):
    host, program = bench_on("host"), write_script(tmp_path / "program", "exit 3")
    with pytest.raises(SetupError, match="hides the exit status: it exited with 0 after a test"):
        host.open(program, launcher=["sh", "-c", "{program} {args}; true"])

    def platform(text):
        (tmp_path / "program.map").write_text(text)
        launcher = "env MAP={program}.map {program} {args} -q"
        return host.open(program, launcher=launcher).identity.platform

    first = platform("one")
    write_script(program, "exit 4")  # programs have their own place in a result's key
    assert first == platform("one") != platform("two")
