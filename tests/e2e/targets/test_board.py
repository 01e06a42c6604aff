"""Faults that need a machine of our own: a full disk, noexec, a missing library, a reboot."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctrun.runner.execution.exit_status import check_started
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import MIB, DiskBudget, Job
from tests.lab.tools import require


@pytest.fixture
def bench(board, bench_on):
    return bench_on("board")


def mount(bench, options):
    bench.sh(f"mkdir '{bench.workdir}'; mount -t tmpfs -o {options} small '{bench.workdir}'")


def test_the_board_is_as_bare_as_claimed(board):
    assert (
        board.sh("uname -m; which python python3 scp sftp-server; ls /usr/lib/*sftp*")
        == "aarch64\n"
    )


def test_a_noexec_folder_is_refused(bench):
    mount(bench, "noexec")
    with pytest.raises(SetupError, match="noexec"):
        bench.open("true")


def test_a_missing_library_is_named(bench, tmp_path):
    gcc = require("aarch64-linux-gnu-gcc")
    (tmp_path / "a.c").write_text("int main(void) { return 0; }")
    subprocess.run([gcc, "-shared", "a.c", "-o", "libabsent.so"], cwd=tmp_path, check=True)
    subprocess.run([gcc, "a.c", "-o", "whole"], cwd=tmp_path, check=True)
    link = ["-Wl,--no-as-needed", "-L.", "-labsent"]
    subprocess.run([gcc, "a.c", *link, "-o", "lacking"], cwd=tmp_path, check=True)
    bench.open(tmp_path / "whole")
    with pytest.raises(SetupError, match=r"cannot start.*libabsent\.so"):
        bench.open(tmp_path / "lacking")


def test_room_for_one_case_is_enough_for_many(bench):
    mount(bench, "size=1m")
    content = bytes(400_000)
    target = bench.open("cp in out", DiskBudget.of([len(content)], [len(content)], None), slots=4)
    job = Job("iut", [], {"in": content}, {"out": len(content)}, 60)
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(target.run, [job] * 6))
    assert [(o.outputs, o.lab_faults) for o in outcomes] == [({"out": content}, [])] * 6


@pytest.mark.parametrize("inputs", [{}, {"in": b"echo >/tmp/obeyed\n" * 40000}])
def test_a_disk_that_fills_is_the_labs_fault(bench, inputs):
    mount(bench, "size=1m")
    target = bench.open("head -c 500000 /dev/zero >out; exit 0", reconnect=0)
    bench.sh(f"head -c 800000 /dev/zero >'{bench.workdir}/other'")
    with pytest.raises(LabFault, match=r"no room|No space|link was lost"):
        target.run(Job("iut", [], inputs, {"out": 500000}, 60))
    assert bench.sh("ls /tmp/obeyed 2>/dev/null") == ""


def test_a_disk_that_the_program_fills_is_its_own_fault(bench):
    mount(bench, "size=1m")
    target = bench.open(f"head -c {MIB} /dev/zero >junk; echo short >out; exit 0")
    outcome = target.run(Job("iut", [], {}, {"out": 1000}, 60))
    assert (outcome.outputs, outcome.lab_faults) == ({"out": b""}, [])


def test_a_program_that_vanished_is_sent_again(bench):
    target = bench.open("echo fine >out")
    bench.sh(f"rm '{bench.workdir}'/*/bin/iut/*")
    outcome = target.run(Job("iut", [], {}, {"out": 5}, 60))
    assert outcome.outputs == {"out": b"fine\n"}
    assert "has gone" in outcome.lab_faults[0]


def test_a_program_that_the_kernel_refuses_has_not_failed(bench, iut_for, tmp_path):
    elf = bytearray(iut_for("board").read_bytes())
    elf[16] = 1  # not an executable but an object file, as foreign as a missing 32-bit mode
    (tmp_path / "refused").write_bytes(elf)
    outcome = bench.open(tmp_path / "refused").run(Job("iut", [], {}, {"out": 5}, 60))
    with pytest.raises(LabFault, match="could not be started"):
        check_started(outcome)
