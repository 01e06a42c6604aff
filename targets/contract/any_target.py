"""What every kind of target must do, with an operating system or without."""

import random
import subprocess
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

import pytest

from ctrun.targets.contract.bench import IUT, Bench, Contract, job
from ctrun.targets.contract.signals import g192, nudged, speech_like
from ctrun.targets.errors import LabFault
from ctrun.targets.job import MIB, Job, OutputDir
from ctrun.targets.registry import find_kind
from ctrun.targets.shell.shell import LOG_BYTES
from ctrun.targets.target import Target


def copy(content: bytes, **more: Any) -> Job:
    return job("copy", "in", "out", inputs={"in": content}, size=len(content), **more)


class TargetContract(Contract):
    compiler: ClassVar[Sequence[str]] = ("cc",)
    """The command that compiles and links C for the machine."""
    measures_cost = False
    """Whether the kind must give processor time and memory. If not, it may leave them out."""

    @pytest.fixture
    def program(self, tmp_path: Path) -> Path:
        """The test program `iut.c`, built for the machine."""
        subprocess.run([*self.compiler, IUT, "-o", tmp_path / "iut"], check=True)
        return tmp_path / "iut"

    @pytest.fixture
    def target(self, bench: Bench, program: Path) -> Target:
        # On a slow link, a target has the most ways to get a file wrong.
        if "slow_link" in find_kind(bench.table["kind"]).settings.model_fields:
            return bench.open(program, slow_link=True)
        return bench.open(program)

    def test_bytes_go_there_and_back_unchanged(self, bench: Bench, target: Target) -> None:
        largest = 20_000 if bench.exclusive else 3 * MIB
        noise = [random.Random(size).randbytes(size) for size in (0, 1, 4097, largest)]
        for content in (*noise, bytes(range(256)), b"-n \\c %s ", g192(40), g192(40)[3:-3]):
            outcome = target.run(copy(content))
            assert (outcome.exit_status.code, outcome.outputs) == (0, {"out": content})

    def test_an_expectation_never_changes_what_comes_back(self, target: Target) -> None:
        audio, stream = speech_like(5000), g192(30)
        last_bit = audio[:-1] + bytes([audio[-1] ^ 0x80])
        pairs = [
            *((audio, expected) for expected in (audio, last_bit, nudged(audio, 3), audio[2:])),
            *((audio, expected) for expected in (audio + audio, audio[:999], stream)),
            *((stream, stream), (stream, g192(30, seed=1)), (audio[:-1], audio), (b"", audio)),
        ]
        for content, expected in pairs:
            outcome = target.run(copy(content, expected={"out": expected}))
            assert (outcome.outputs, outcome.lab_faults) == ({"out": content}, [])
        assert target.run(job("exit", "0", expected={"out": audio})).outputs == {}

    def test_names_and_arguments_stay_text(self, target: Target) -> None:
        names = ["a b", "it's", 'say "hi"', "$(touch x)", "*", "-n", "é;&|", "back\\slash", "a\nb"]
        pairs = [word for name in names for word in (name, f"{name}.out")]
        inputs = {name: name.encode() for name in names}
        outcome = target.run(job("copy", *pairs, inputs=inputs, outputs=pairs[1::2]))
        assert outcome.outputs == {f"{name}.out": name.encode() for name in names}

    def test_status_signal_and_log_come_back(self, target: Target) -> None:
        exit_status = target.run(job("exit", "255")).exit_status
        assert (exit_status.code, exit_status.log) == (255, b"said\ncomplained\n")
        assert target.run(job("abort")).exit_status.code == 134
        assert target.run(job("overflow")).exit_status.code == 139
        exit_status = target.run(job("flood")).exit_status
        assert (exit_status.code, exit_status.log[-9:]) == (0, b"read\nend\n")
        assert len(exit_status.log) <= LOG_BYTES

    def test_cost_is_that_of_the_program_alone(self, target: Target) -> None:
        outcomes = [target.run(job("spend", kib, size=1)) for kib in ("3000", "0")]
        large, small = (outcome.exit_status.cost for outcome in outcomes)
        if not (self.measures_cost or (large and large.cpu_seconds and large.peak_kib)):
            pytest.skip("the target does not measure both processor time and memory")
        assert large and large.cpu_seconds and large.peak_kib and small and small.peak_kib
        assert abs(large.peak_kib - small.peak_kib - 3000) < 700  # Linux counts in batches
        assert 1 < small.peak_kib < 2500
        if own_seconds := int(outcomes[0].outputs["out"]) / 1e6:  # firmware may have no clock
            assert 0.99 * own_seconds <= large.cpu_seconds < 1.5 * own_seconds + 0.1

    def test_nothing_of_one_job_reaches_the_next(self, target: Target) -> None:
        for _ in range(2):
            assert target.run(job("count", inputs={"in": b"x"})).outputs == {"out": b"1 7"}
            outcome = target.run(job("copy", "in", "out"))
            assert (outcome.exit_status.code, outcome.outputs) == (1, {})

    def test_files_can_be_sought_and_appended_to(self, target: Target) -> None:
        content = b"head" + g192(50) + b"tail"
        outcome = target.run(job("seek", inputs={"in": content}))
        assert outcome.outputs == {"out": b"%06dtailhead!" % len(content)}

    def test_a_hang_ends_at_the_timeout_and_costs_no_other_job(
        self, bench: Bench, program: Path
    ) -> None:
        target = bench.open(program, timeout=2)
        outcome = target.run(job("hang", deadline=9999))
        assert (outcome.exit_status.code, outcome.lab_faults) == (None, [])
        assert b"said" in outcome.exit_status.log
        assert target.run(job("exit", "3")).exit_status.code == 3

    def test_writing_without_end_is_stopped(self, target: Target) -> None:
        outcome = target.run(job("endless"))
        assert (outcome.exit_status.code, len(outcome.outputs["out"])) == (153, MIB + 20)
        assert target.run(job("count")).outputs == {"out": b"1 7"}

    def test_closing_gives_a_running_job_no_result_and_frees_the_target(
        self, bench: Bench, target: Target, program: Path
    ) -> None:
        with ThreadPoolExecutor() as pool:
            running = pool.submit(target.run, job("hang", deadline=9999))
            time.sleep(1)
            target.close()
            with pytest.raises(LabFault):
                running.result()
        assert bench.open(program).run(job("count")).outputs == {"out": b"1 7"}

    def test_files_on_disk_go_there_and_a_folder_comes_back(
        self, target: Target, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
    ) -> None:
        monkeypatch.setattr("ctrun.targets.shell.large_files.PIECE", 2000)
        for size in (0, 5000):
            content = random.Random(size).randbytes(size)
            (tmp_path / "source").write_bytes(content)
            output_dir = OutputDir("out", tmp_path / "back", size, MIB)
            places: dict[str, Any] = {
                "files": {"in/a b/c": tmp_path / "source"},
                "folders": ["out/d"],
                "output_dir": output_dir,
            }
            outcome = target.run(job("copy", "in/a b/c", f"out/d/-{size} *", outputs=(), **places))
            assert (outcome.exit_status.code, outcome.exit_status.limit_hit) == (0, None)
            assert {p.name: p.read_bytes() for p in tmp_path.glob("back/d/*")} == {
                f"-{size} *": content
            }
