"""What every kind of target must do, with an OS or without. Each test runs on each real machine."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctrun.targets.errors import LabFault
from ctrun.targets.job import MIB, Job, OutputDir
from ctrun.targets.shell.shell import LOG_BYTES
from tests.signals import g192, nudged, speech_like


def job(*arguments, inputs=None, outputs=("out",), size=10, deadline=60, **more):
    return Job("iut", arguments, inputs or {}, dict.fromkeys(outputs, size), deadline, **more)


def copy(content, **more):
    return job("copy", "in", "out", inputs={"in": content}, size=len(content), **more)


@pytest.fixture(params=["host", "openssh", "board", "console", "m4", "busybox", "debian"])
def bench(request, bench_on):
    return bench_on(request.param)


@pytest.fixture
def target(bench, iut_for):
    # On a slow link, a target has the most ways to get a file wrong.
    slow = {"slow_link": True} if bench.table["kind"] == "ssh" else {}
    return bench.open(iut_for(bench.machine), **slow)


def test_bytes_go_there_and_back_unchanged(bench, target):
    largest = 20_000 if bench.table["kind"] == "serial" else 3 * MIB
    noise = [random.Random(size).randbytes(size) for size in (0, 1, 4097, largest)]
    for content in (*noise, bytes(range(256)), b"-n \\c %s ", g192(40), g192(40)[3:-3]):
        outcome = target.run(copy(content))
        assert (outcome.exit_status.code, outcome.outputs) == (0, {"out": content})


def test_an_expectation_never_changes_what_comes_back(target):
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


def test_names_and_arguments_stay_text(target):
    names = ["a b", "it's", 'say "hi"', "$(touch x)", "*", "-n", "é;&|", "back\\slash", "a\nb"]
    pairs = [word for name in names for word in (name, f"{name}.out")]
    inputs = {name: name.encode() for name in names}
    outcome = target.run(job("copy", *pairs, inputs=inputs, outputs=pairs[1::2]))
    assert outcome.outputs == {f"{name}.out": name.encode() for name in names}


def test_status_signal_and_log_come_back(target):
    exit_status = target.run(job("exit", "255")).exit_status
    assert (exit_status.code, exit_status.log) == (255, b"said\ncomplained\n")
    assert target.run(job("abort")).exit_status.code == 134
    assert target.run(job("overflow")).exit_status.code == 139
    exit_status = target.run(job("flood")).exit_status
    assert (exit_status.code, exit_status.log[-9:]) == (0, b"read\nend\n")
    assert len(exit_status.log) <= LOG_BYTES


def test_nothing_of_one_job_reaches_the_next(target):
    for _ in range(2):
        assert target.run(job("count", inputs={"in": b"x"})).outputs == {"out": b"1 7"}
        outcome = target.run(job("copy", "in", "out"))
        assert (outcome.exit_status.code, outcome.outputs) == (1, {})


def test_files_can_be_sought_and_appended_to(target):
    content = b"head" + g192(50) + b"tail"
    outcome = target.run(job("seek", inputs={"in": content}))
    assert outcome.outputs == {"out": b"%06dtailhead!" % len(content)}


def test_a_hang_ends_at_the_timeout_and_costs_no_other_job(bench, iut_for):
    target = bench.open(iut_for(bench.machine), timeout=2)
    outcome = target.run(job("hang", deadline=9999))
    assert (outcome.exit_status.code, outcome.lab_faults) == (None, [])
    assert b"said" in outcome.exit_status.log
    assert target.run(job("exit", "3")).exit_status.code == 3


def test_writing_without_end_is_stopped(target):
    outcome = target.run(job("endless"))
    assert (outcome.exit_status.code, len(outcome.outputs["out"])) == (153, MIB + 20)
    assert target.run(job("count")).outputs == {"out": b"1 7"}


def test_closing_gives_a_running_job_no_result_and_frees_the_target(bench, target, iut_for):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(target.run, job("hang", deadline=9999))
        time.sleep(1)
        target.close()
        with pytest.raises(LabFault):
            running.result()
    assert bench.open(iut_for(bench.machine)).run(job("count")).outputs == {"out": b"1 7"}


def test_files_on_disk_go_there_and_a_folder_comes_back(bench, target, tmp_path, monkeypatch):
    monkeypatch.setattr("ctrun.targets.shell.large_files.PIECE", 2000)
    for size in (0, 5000):
        content = random.Random(size).randbytes(size)
        (tmp_path / "source").write_bytes(content)
        output_dir = OutputDir("out", tmp_path / "back", size, MIB)
        places = {
            "files": {"in/a b/c": tmp_path / "source"},
            "folders": ["out/d"],
            "output_dir": output_dir,
        }
        outcome = target.run(job("copy", "in/a b/c", f"out/d/-{size} *", outputs=(), **places))
        assert (outcome.exit_status.code, outcome.exit_status.limit_hit) == (0, None)
        assert {p.name: p.read_bytes() for p in tmp_path.glob("back/d/*")} == {
            f"-{size} *": content
        }
