"""Measuring cost: the meter, what stands in for it, and a run with limits."""

import json
import os
import re
import signal
import subprocess
from importlib.resources import files
from pathlib import Path

import pytest

from ctrun.targets.contract.bench import job
from ctrun.targets.errors import LabFault
from ctrun.targets.program import Program
from ctrun.targets.shell.meter.emulation import IS_QEMU, emulator_of
from ctrun.targets.shell.meter.meter import meter_for, take_metered_cost
from tests.lab.tools import require, unavailable

METER = Path(str(files("ctrun.targets.shell.meter")))
BUSY = "until read -r s </proc/$$/stat && set -- $s && [ $((${14} + ${15})) -ge 30 ]; do :; done"
"""A script that uses 0.3 s of processor time."""


def test_the_stored_meters_are_what_the_source_compiles_to():
    require(*re.findall(r"(?m)^build \w+ (\S+)", (METER / "build.sh").read_text()))
    built = subprocess.run(["sh", METER / "build.sh"], capture_output=True, text=True, check=True)
    stored = (METER / "programs.toml").read_text()
    if re.findall("(?m)^#.*", built.stdout) != re.findall("(?m)^#.*", stored):
        unavailable("the compilers are not those that built the stored meters")
    assert built.stdout == stored


@pytest.mark.parametrize("machine", ["x86_64", "i686", "aarch64", "arm"])
def test_each_meter_passes_on_the_status_and_sets_the_limits(machine, tmp_path):
    (meter := tmp_path / "meter").write_bytes(meter_for(machine).content)
    meter.chmod(0o755)
    qemu = require(f"qemu-{machine.replace('i686', 'i386')}-static")
    start = [meter] if machine == os.uname().machine else [qemu, meter]

    def run(*command):
        done = subprocess.run([*start, "1", "8", *command], capture_output=True)
        return done.returncode, take_metered_cost(done.stdout)[0], done.stderr

    for script, status in {
        "exit 0": 0,
        "exit 11": 11,
        "kill -SEGV $$": 139,
        "kill -KILL $$": 137,
        "trap '' TERM; kill 0; exit 3": 3,
    }.items():
        code, cost, _ = run("sh", "-c", script)
        assert (code, cost.cpu_seconds > 0, cost.peak_kib > 100) == (status, True, True)
    assert run("/bin/sh", "-c", "{ ulimit -f; ulimit -c; } >&2")[2] == b"8\n0\n"
    assert (run("/no/such/program")[0], run("/etc/passwd")[0]) == (127, 126)


@pytest.mark.parametrize("machine", ["host", "openssh"])
def test_waiting_costs_nothing_and_a_lost_meter_is_the_labs_fault(bench_on, machine):
    bench = bench_on(machine)
    target = bench.open(f'sleep 0.5; echo >out; [ -z "$1" ] || {{ {BUSY}; }}', slots=1)
    assert 0.3 <= target.run(job("work", size=1)).exit_status.cost.cpu_seconds < 0.5
    for meter in Path(bench.workdir).glob("*/bin/ctrun-meter"):
        meter.unlink()
    outcome = target.run(job(size=1))
    assert (outcome.exit_status.code, "ctrun-meter" in outcome.lab_faults[0]) == (0, True)
    assert outcome.exit_status.cost.cpu_seconds < 0.1


def test_a_status_that_the_meter_did_not_see_is_no_pass(bench_on):
    target = bench_on("host").open("echo >out; kill -SEGV $$", reconnect=0)
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # Python then takes any status for 0
    try:
        with pytest.raises(LabFault, match="or wait for it"):
            target.run(job(size=1))
    finally:
        signal.signal(signal.SIGCHLD, before)


def test_without_a_meter_the_shell_gives_the_time_of_a_long_job(bench_on, monkeypatch):
    monkeypatch.setattr("ctrun.targets.shell.lane.meter_for", lambda machine: None)
    forged = "\nctrun-times\n0m0.00s 0m0.00s\n9m0.00s 0m0.00s\n"
    target = bench_on("host").open(f'printf %s "$1"; echo >out; [ -z "$2" ] || {{ {BUSY}; }}')
    cost = target.run(job(forged, "work", size=1)).exit_status.cost
    assert (0.28 <= cost.cpu_seconds < 0.5, cost.peak_kib) == (True, None)
    short = target.run(job(forged, size=1)).exit_status
    assert (short.code, short.cost, short.log.strip()) == (0, None, forged.strip().encode())


@pytest.mark.parametrize(
    ("launcher", "program", "emulator"),
    [
        ("", {}, None),
        ("", {"machine": "i686"}, None),
        ("taskset -c 2,3 nice -n -5 env A=b", {}, None),
        ("taskset 0x2 /usr/bin/qemu-arm -L /lib", {"machine": "arm"}, "QEMU"),
        ("", {"machine": "aarch64"}, "aarch64 on x86_64"),
        ("", {"is_windows": True}, "Wine"),
        ("/opt/sim --elf {program}", {}, "the launcher sim"),
        ("sh sim.sh", {}, "the launcher sh"),
    ],
)
def test_what_counts_as_emulation(launcher, program, emulator):
    iut = Program(Path("iut"), "", b"", "", (0, 0), **{"machine": "x86_64", **program})
    assert emulator_of(iut, launcher.split(), "x86_64") == emulator


def test_a_shell_that_runs_in_qemu_is_noticed():
    qemu, busybox = require(f"qemu-{os.uname().machine}-static"), require("busybox")
    assert subprocess.run([qemu, busybox, "sh", "-c", f"{IS_QEMU}; exit $?"]).returncode == 0


@pytest.mark.parametrize("name", ["ro.boot.qemu", "ro.kernel.qemu"])
def test_androids_emulator_is_noticed(name):
    def is_qemu(value):
        getprop = f'getprop() {{ [ $1 = {name} ] && echo "{value}" || echo; }}; grep() {{ false; }}'
        return subprocess.run(["sh", "-c", f"{getprop}; {IS_QEMU}"]).returncode == 0

    assert [is_qemu(value) for value in ("1", "0", "")] == [True, False, False]


@pytest.mark.parametrize("machine", ["board", "adb"])
def test_qemus_board_says_that_it_is_emulated(bench_on, machine):
    assert bench_on(machine).open("true").run(job(outputs=())).exit_status.cost.emulation == "QEMU"


def test_limits_fail_a_run_and_resume_judges_again(project):
    calls = project.count_calls("decoder")
    project.set("targets.local", max_memory_kib=100, clock_mhz=1000, emulated=True)
    options = ("evs", "-k", "dec/demo8_2440*")
    over = project.ctrun(*options)
    (case,) = over.cases.values()
    assert (over.code, case["verdict"], calls()) == (1, "bit-exact", 1)
    assert case["mode"] == "decoder, 24.4 kbit/s, 8 kHz"
    assert 100 < case["peak_kib"] < 5000, "Python's own memory must not count"
    factor = case["cpu_seconds"] / case["audio_seconds"]
    assert over.target["cost"]["modes"][0]["mcps"] == pytest.approx(1000 * factor)
    for report in (
        over.stdout,
        *((over.folder / f).read_text() for f in ("report.html", "junit.xml")),
    ):
        assert "over max_memory_kib = 100" in report and "under emulation" in report

    project.set("targets.local", max_memory_kib=10**6, max_real_time_factor=100, emulated=None)
    within = project.ctrun(*options, "--resume")
    assert (within.code, calls()) == (0, 1)
    assert within.cases[case["id"]]["cpu_seconds"] == case["cpu_seconds"]

    project.wrap("decoder", f'codec "$@"; {BUSY}')
    assert project.ctrun(*options, "--out", "slow").code == 0
    changes = project.ctrun("diff", "ctrun-run", "slow")
    assert (changes.code, f"{case['mode']}: processor time" in changes.stdout) == (0, True)

    line = json.loads((journal := within.folder / "journal.jsonl").read_text())
    line["result"] = {key: line["result"][key] for key in ("id", "verdict", "vector_sha256")}
    journal.write_text(json.dumps(line))
    project.count_calls("decoder")
    older = project.ctrun(*options, "--resume")
    assert (older.code, calls(), "could not be checked" in older.stdout) == (4, 0, True)
