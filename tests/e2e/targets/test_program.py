from pathlib import Path

import pytest

from ctrun.targets.errors import SetupError
from ctrun.targets.job import Job
from ctrun.targets.program import cannot_run, canonical_machine, load_program


def test_an_elf_file_tells_its_machine_and_compiler(arm_build):
    program = load_program(arm_build / "demo_dec", "key")
    assert (program.machine, program.interpreter) == ("aarch64", None)
    assert program.compilers[0].startswith("GCC: ")


@pytest.mark.parametrize("size", [0, 10, 100, 5000])
def test_a_cut_program_is_refused(tmp_path, size):
    (tmp_path / "cut").write_bytes(Path("/bin/true").read_bytes()[:size])
    with pytest.raises(SetupError, match=r"cut: (a damaged ELF|not a program)"):
        load_program(tmp_path / "cut", "key")


@pytest.mark.parametrize(
    ("uname", "program", "runs"),
    [
        ("x86_64", "i686", True),
        ("i586", "i686", True),
        ("i686", "x86_64", False),
        ("arm64", "aarch64", True),
        ("armv7l", "aarch64", False),
        ("aarch64", "arm", True),
        ("aarch64", "x86_64", False),
        ("riscv64", "riscv", True),
        ("riscv64", "x86_64", False),
    ],
)
def test_which_machine_runs_what(uname, program, runs):
    assert cannot_run(canonical_machine(uname), program) is not runs


def test_a_local_program_that_changes_mid_run_stops_it(bench_on):
    target = bench_on("host").open("true")
    target.programs["iut"].path.write_text("#!/bin/sh\necho rebuilt\n")
    with pytest.raises(SetupError, match="changed during the run"):
        target.run(Job("iut", [], {}, {}, 60))
