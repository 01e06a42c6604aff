"""What a kind of target with a shell must do, in addition to `TargetContract`."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ctrun.targets.contract.bench import Bench, Contract, eventually, job
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import MIB, DiskBudget
from ctrun.targets.program import canonical_machine


class ShellContract(Contract):
    def test_a_command_may_be_longer_than_dropbear_allows(self, bench: Bench) -> None:
        outcome = bench.open('printf %s "$1" >out').run(job("x" * 20000))
        assert outcome.outputs["out"] == b"x" * 20000

    def test_each_job_starts_in_an_empty_folder(self, bench: Bench) -> None:
        target = bench.open('listing=$(ls -A); [ -z "$1" ] || echo "[$listing]" >out', slots=1)
        assert target.run(job("write", inputs={"in": b"x"})).outputs == {"out": b"[in]\n"}
        assert target.run(job()).outputs == {}
        assert target.run(job("write")).outputs == {"out": b"[]\n"}

    def test_only_a_regular_file_is_an_output(self, bench: Bench) -> None:
        target = bench.open('eval "$1"')
        for making in ("ln -s in out", "mkdir out", "mkfifo out", "ln -s /dev/zero out"):
            outcome = target.run(job(making, inputs={"in": b"x"}))
            assert (outcome.exit_status.code, outcome.outputs) == (0, {}), making

    def test_the_deadline_kills_every_process(self, bench: Bench) -> None:
        target = bench.open('echo begun; eval "$1"')
        for hang in ("{0} & {0}", "setsid {0} & wait", "trap '' TERM; {0}", "exec env -i {0}"):
            exit_status = target.run(job(hang.format(bench.nap), deadline=1.5)).exit_status
            assert (exit_status.code, b"begun" in exit_status.log) == (None, True), hang
            eventually(lambda: not bench.napping(), 5)
        assert target.run(job("true")).exit_status.code == 0

    def test_a_child_that_stays_neither_blocks_nor_survives(self, bench: Bench) -> None:
        outcome = bench.open(f"{bench.nap} &\necho done >out").run(job())
        assert (outcome.exit_status.code, outcome.outputs) == (0, {"out": b"done\n"})
        eventually(lambda: not bench.napping(), 5)

    def test_the_file_limit_can_be_raised(self, bench: Bench) -> None:
        doubling = "for n in 1 2 3 4 5; do cat in in >trace && cat trace >in || exit; done"
        target = bench.open(doubling, file_limit_mib=3)
        assert target.run(job(inputs={"in": bytes(2 * MIB // 2**5)})).exit_status.code == 0

    def test_a_job_cannot_read_or_write_the_shells_channel(self, bench: Bench) -> None:
        target = bench.open('cat >out; (echo "$mark ended 0" >&3) 2>/dev/null; exit 7')
        outcome = target.run(job())
        assert (outcome.exit_status.code, outcome.outputs) == (7, {"out": b""})

    def test_jobs_run_side_by_side_up_to_the_slots(self, bench: Bench) -> None:
        target = bench.open("{ cat /proc/uptime; sleep 1; cat /proc/uptime; } >out", slots=2)
        with ThreadPoolExecutor(6) as pool:
            outcomes = list(pool.map(target.run, [job()] * 6))
        spans = [[float(time) for time in o.outputs["out"].split()[::2]] for o in outcomes]
        most = max(sum(a <= start < b for a, b in spans) for start, _ in spans)
        assert most == (1 if bench.exclusive else 2)

    def test_nothing_stays_behind(self, bench: Bench) -> None:
        target = bench.open(f"mkdir -p a/b; chmod 0 a; setsid {bench.nap} >/dev/null 2>&1 &")
        target.run(job(inputs={"in": b"x"}))
        assert not any(path.endswith(("/in", "/a")) for path in bench.files())
        target.close()
        assert (bench.files(), bench.napping()) == ([], False)

    def test_closing_stops_a_running_job_and_gives_it_no_result(self, bench: Bench) -> None:
        target = bench.open(bench.nap)
        with ThreadPoolExecutor() as pool:
            running = pool.submit(target.run, job())
            eventually(bench.napping)
            target.close()
            with pytest.raises(LabFault):
                running.result()
        assert (bench.files(), bench.napping()) == ([], False)

    def test_a_dead_runs_folder_is_cleared_and_a_live_ones_is_not(self, bench: Bench) -> None:
        if bench.exclusive:
            pytest.skip("two targets cannot be open at once")
        alive = bench.open("echo >out")
        dead = f"{bench.workdir}/ctrun-{bench.sh('uname -n').strip()}.1.{'0' * 16}"
        bench.sh(f"mkdir '{dead}' '{bench.workdir}/ctrun-mine'")
        bench.open("true")
        assert dead not in bench.files()
        assert f"{bench.workdir}/ctrun-mine" in bench.files()
        assert alive.run(job(size=1)).lab_faults == []

    def test_the_launcher_goes_before_the_program(self, bench: Bench) -> None:
        target = bench.open('echo "$GREETING" >out', launcher="env 'GREETING=good day'")
        assert target.run(job()).outputs == {"out": b"good day\n"}
        with pytest.raises(SetupError, match="launcher no-such-simulator is not on the target"):
            bench.open("true", launcher="no-such-simulator")

    def test_a_launcher_that_hides_the_status_is_refused(self, bench: Bench) -> None:
        with pytest.raises(SetupError, match="hides the exit status"):
            bench.open("true", launcher=["sh", "-c", '"$@"; exit 0', "-"])

    def test_a_program_for_another_architecture_is_refused(
        self, bench: Bench, tmp_path: Path
    ) -> None:
        program = tmp_path / "EVS_dec"
        shutil.copy("/bin/true", program)
        with program.open("r+b") as elf:
            elf.seek(18)
            elf.write((243).to_bytes(2, "little"))
        machine = canonical_machine(bench.sh("uname -m").strip())
        with pytest.raises(
            SetupError, match=f"(?s)EVS_dec is .* riscv .* is {machine}.*the.setting"
        ):
            bench.open(program)

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (b"MZ\x90\0", "neither a Linux program nor a script"),
            (b"#!/bin/sh\r\ntrue\r\n", "Windows line endings"),
            (b"#!/no/python\n", "needs /no/python"),
            (b"#!/usr/bin/env python9\n", "needs python9"),
        ],
    )
    def test_a_program_that_cannot_start_is_refused(
        self, bench: Bench, tmp_path: Path, content: bytes, message: str
    ) -> None:
        program = tmp_path / "program"
        program.write_bytes(content)
        program.chmod(0o755)
        with pytest.raises(SetupError, match=message):
            bench.open(program)
        assert bench.sh(f"ls '{bench.workdir}' 2>/dev/null") == ""

    def test_too_little_room_is_found_before_the_first_job(self, bench: Bench) -> None:
        with pytest.raises(SetupError, match=r"(?s)MiB free.*targets\.bench\.(workdir|memory_mib)"):
            bench.open("true", budget=DiskBudget.of([2**60], [1], None))

    def test_a_work_folder_that_cannot_be_made_is_refused(self, bench: Bench) -> None:
        with pytest.raises(SetupError, match="cannot work in /dev/null/work"):
            bench.open("true", workdir="/dev/null/work")
