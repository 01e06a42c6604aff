"""The bytes that a board's link carries."""

import random
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest

from ctrun.targets.byte_order import swap_16
from ctrun.targets.errors import LabFault
from ctrun.targets.job import Job
from ctrun.targets.shell.transfer.state import TransferState
from tests.lab.programs import IUT, compile_c
from tests.signals import g192, nudged, speech_like

NOISE = random.Random(0).randbytes(300_000)


@pytest.fixture(params=["openssh", "terminal"])
def bench(request, bench_on, link_to, openssh):
    bench = bench_on(request.param)
    bench.link = link_to(openssh.port if request.param == "openssh" else bench.terminal.port)
    bench.table["port"] = bench.link.port if request.param == "openssh" else bench.link.url
    return bench


def cost(bench, target, *jobs):
    """The bytes on the line, both ways, and the first job's output."""
    before = bench.link.carried
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(target.run, jobs))
    assert [outcome.outputs for outcome in outcomes] == [outcomes[0].outputs] * len(jobs)
    return bench.link.carried - before, outcomes[0].outputs["out"]


def decode(stream, expected):
    return Job("iut", [], {"in": stream}, {"out": len(expected)}, 60, {"out": expected})


def test_a_bit_exact_decoder_case_takes_a_fifth(bench, tmp_path):
    stream, audio = g192(300, 488), speech_like(192_000)
    (tmp_path / "audio").write_bytes(audio)
    target = bench.open(f"cp '{tmp_path}/audio' out")
    carried, output = cost(bench, target, decode(stream, audio))
    assert (output, carried < (len(stream) + len(audio)) / 5) == (audio, True)


def test_an_output_near_the_reference_comes_as_its_low_bits(bench, tmp_path):
    reference = speech_like(192_000)
    audio = nudged(reference[:-5000], 1) + speech_like(2500, seed=1)
    (tmp_path / "audio").write_bytes(audio)
    target = bench.open(f"cp '{tmp_path}/audio' out", slow_link=True)
    carried, output = cost(bench, target, decode(b"", reference))
    assert (output, carried < len(audio) / 3.5) == (audio, True)


def test_big_endian_audio_takes_as_few_bytes(bench, tmp_path):
    audio = speech_like(50_000)
    (tmp_path / "audio").write_bytes(swap_16(audio))
    target = bench.open(f"cp '{tmp_path}/audio' out", slow_link=True, byte_order="big")
    for error, most in ((0, 0.05), (1, 0.3), (100, 0.95), (9000, 1.9)):
        job = replace(decode(b"", nudged(audio, error)), swaps={"out": swap_16})
        carried, output = cost(bench, target, job)
        assert (output, carried < most * len(audio)) == (audio, True)


def test_bytes_that_do_not_compress_fill_the_line(bench):
    target = bench.open("cp in out")
    carried, output = cost(bench, target, Job("iut", [], {"in": NOISE}, {"out": len(NOISE)}, 60))
    assert (output, 2 * len(NOISE) / carried >= 0.72) == (NOISE, True)


def test_a_shared_input_is_sent_once_whatever_a_job_does_to_it(bench):
    target = bench.open('wc -c <in >out; echo spoilt >in; [ -z "$1" ] || eval "$1"', slots=2)

    def job(*arguments):
        return Job("iut", arguments, {"in": NOISE}, {"out": 7}, 60, shared=["in"])

    carried, output = cost(bench, target, *[job()] * 6)
    assert (output, carried < 1.6 * len(NOISE)) == (b"300000\n", True)
    target.run(job('for kept in ../../*/????????????????; do echo >"$kept"; done'))
    carried, output = cost(bench, target, job())
    assert (output, carried > len(NOISE)) == (b"300000\n", True)


def test_an_upload_that_arrives_changed_is_never_used(bench_on, tmp_path, monkeypatch):
    # A new lane would send the meter first, and gzip would find that damage before the hash does.
    monkeypatch.setattr("ctrun.targets.shell.lane.meter_for", lambda machine: None)
    bench = bench_on("terminal")
    target = bench.open("cp in out", reconnect=0)
    (tmp_path / "bin/head").rename(tmp_path / "head")
    (tmp_path / "bin/head").write_text(f"#!/bin/sh\n'{tmp_path}/head' \"$@\" | tr Q q\n")
    (tmp_path / "bin/head").chmod(0o755)
    with pytest.raises(LabFault, match="did not arrive as it was sent"):
        target.run(Job("iut", [], {"in": b"Q"}, {"out": 1}, 60))


def test_the_longest_unused_input_makes_room():
    memory = TransferState(None)
    memory.budget = 100
    assert memory.keep("program", "bin/program", 0) == []
    assert memory.keep("a", "A", 40) + memory.keep("b", "B", 40) == []
    assert memory.find("a") == "A"
    assert memory.keep("c", "C", 40) == ["B"]
    assert memory.keep("d", "D", 100) == ["A", "C"]
    assert (memory.find("program"), memory.find("b")) == ("bin/program", None)


def test_a_link_is_judged_by_its_best_long_transfer():
    memory = TransferState(None)
    memory.note_transfer(100, 0.1)
    assert not memory.link_is_slow
    memory.note_transfer(500_000, 5)
    assert memory.link_is_slow
    memory.note_transfer(500_000, 0.1)
    assert not memory.link_is_slow


def test_debug_information_stays_off_a_slow_link(bench, tmp_path):
    program = compile_c("cc", tmp_path / "program", IUT)
    (tmp_path / "noise").write_bytes(NOISE)
    subprocess.run(["objcopy", f"--add-section=.debug_macro={tmp_path}/noise", program], check=True)
    target = bench.open(program, slow_link=True)
    assert bench.link.carried < len(NOISE) / 5
    assert target.run(Job("iut", ["count"], {}, {"out": 3}, 60)).outputs == {"out": b"1 7"}


def test_dd_loses_nothing_when_its_reads_are_short(bench_on, tmp_path):
    bench = bench_on("yocto")
    for tool in ("sha256sum", "md5sum"):  # so that no second try can hide a loss
        (tmp_path / "yocto" / tool).unlink()
    in_odd_pieces = ["sh", "-c", 'dd bs=777 2>/dev/null | "$@"', "-", *bench.table["command"]]
    target = bench.open("cat in >out", command=in_odd_pieces)
    for size in (1, 4096, 65536, 131073, len(NOISE)):
        outcome = target.run(Job("iut", [], {"in": NOISE[:size]}, {"out": size}, 60))
        assert (outcome.outputs, outcome.lab_faults) == ({"out": NOISE[:size]}, [])


def test_the_links_speed_is_that_of_its_bytes(bench_on, link, monkeypatch):
    """On this clock, the link carries 770 kB in a second, whatever the load of the host."""
    clock = SimpleNamespace(monotonic=lambda: link.carried / 770_000)
    monkeypatch.setattr("ctrun.targets.shell.transfer.speed.time", clock)
    target = bench_on("openssh").open("cat in >out", port=link.port)
    assert target.link_speed() == pytest.approx(770_000, rel=0.05)
    outcome = target.run(decode(b"x", b"x"))
    assert (outcome.outputs, outcome.lab_faults) == ({"out": b"x"}, [])
