"""The agent on the emulated Cortex-M4F."""

import random
import shutil
import subprocess
import time
from dataclasses import replace

import pytest

from ctrun.runner.demo.builds import PROGRAMS, SOURCE
from ctrun.targets.byte_order import swap_16
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import Job
from ctrun.targets.kinds.serial.agent.frames import FrameReader
from tests.faults.jobs import run_with_faults
from tests.faults.line import Faults
from tests.lab.programs import AGENT, IUT, build_firmware
from tests.signals import g192, nudged, speech_like

COUNT = Job("iut", ["count"], {}, {"out": 3}, 60)


@pytest.fixture
def bench(bench_on, m4, link_to, iut_for):
    m4.load(iut_for("m4"))
    bench = bench_on("m4")
    bench.link = link_to(m4.port)
    bench.table.update(port=bench.link.url, baud=921600)
    return bench


@pytest.fixture
def ported(tmp_path):
    """Builds the test program with a change to the port."""

    def build(old, new, *options):
        agent = shutil.copytree(AGENT, tmp_path / "agent", dirs_exist_ok=True)
        port = agent / "ports/cortex_m4f.c"
        assert old in port.read_text()
        port.write_text(port.read_text().replace(old, new))
        return build_firmware(tmp_path / "ported", IUT, *options, agent=agent)

    return build


def copy(content, expected=b""):
    return Job(
        "iut", ["copy", "in", "out"], {"in": content}, {"out": len(content)}, 60, {"out": expected}
    )


def cost(bench, target, job):
    before = bench.link.carried
    assert target.run(job).outputs == {"out": job.inputs["in"]}
    return bench.link.carried - before


def test_the_demo_codec_gets_its_verdicts(project, m4):
    assert project.ctrun("agent", "agent").code == 0
    project.ctrun("agent", "agent").refused("exists already")
    for role, name in PROGRAMS.items():
        sources = ["-ffp-contract=off", SOURCE / "codec.c", SOURCE / f"{role}.c"]
        build_firmware(project.folder / name, *sources, agent=project.folder / "agent")
    project.set("targets.m4", **m4.settings(**PROGRAMS))
    run = project.ctrun("--target", "m4", "evs", "-k", "*demo8_2440*")
    assert (run.code, run.target["identity"]["machine"], len(run.cases)) == (0, "arm", 2)
    sources = ["-DSEEDED_BUG", SOURCE / "codec.c", SOURCE / "encoder.c"]
    build_firmware(project.folder / PROGRAMS["encoder"], *sources)
    assert project.ctrun("--target", "m4", "evs", "-k", "enc/demo8_2440*").code == 1


def test_the_bytes_on_the_line(bench, iut_for):
    target = bench.open(iut_for("m4"))
    noise, stream, audio = random.Random(0).randbytes(40_000), g192(300, 488), speech_like(10_000)
    assert 2 * len(noise) / cost(bench, target, copy(noise)) >= 0.95
    assert cost(bench, target, copy(stream, stream)) < 2 * len(stream) / 20
    assert cost(bench, target, copy(stream)) < 2 * len(stream) / 10
    assert cost(bench, target, copy(audio, nudged(audio, 1))) < 1.25 * len(audio)


def test_big_endian_files_take_as_few_bytes(bench, iut_for):
    target = bench.open(iut_for("m4"), byte_order="big")
    stream, audio, swaps = g192(50, 488), speech_like(4000), {"in": swap_16, "out": swap_16}
    assert cost(bench, target, replace(copy(stream), swaps=swaps)) < 2 * len(stream) / 8
    for error, most in ((0, 1.1), (1, 1.3), (500, 1.9), (9000, 2.3)):
        job = replace(copy(audio, nudged(audio, error)), swaps=swaps)
        assert cost(bench, target, job) < most * len(audio)
    assert target.run(replace(copy(b"abc"), swaps={"in": swap_16})).outputs == {"out": b"bac"}


def test_cost_is_the_programs_and_only_for_a_host_that_asks(bench, iut_for, ported, monkeypatch):
    target = bench.open(iut_for("m4"))
    busy = target.run(replace(COUNT, arguments=["spend", "3000"])).exit_status.cost
    assert (busy.cpu_seconds, bool(busy.emulation)) == (busy.cycles / 25e6, True)
    assert 300 < busy.stack_bytes < 3000
    bench.link.tamper = lambda data, way: time.sleep(0.1) or data
    waiting = target.run(copy(bytes(100))).exit_status
    assert waiting.cost.cpu_seconds < 0.3, "the time in which the agent waits must not count"
    bench.link.tamper = None
    with monkeypatch.context() as older_host:
        older_host.setattr("ctrun.targets.kinds.serial.agent.link._WANTS_COST", b"")
        unasked = target.run(COUNT).exit_status
    silent = bench.open(ported("ctrun_measure(&meter);", "")).run(COUNT).exit_status
    assert [(each.code, each.cost) for each in (unasked, silent)] == [(0, None)] * 2


def test_another_firmware_never_answers_for_ours(bench, m4, iut_for, tmp_path):
    other = build_firmware(tmp_path / "other", IUT, "-Os")
    with pytest.raises(SetupError, match=r"(?s)firmware is not .*other.*flash"):
        bench.open(other, flash=None)
    with pytest.raises(LabFault, match="firmware is not other after the flash hook"):
        bench.open(other, flash="true").run(COUNT)
    target = bench.open(other)
    assert target.run(COUNT).outputs == {"out": b"1 7"}
    target.close()
    target = bench.open(other, flash=None, reconnect=0)
    m4.load(iut_for("m4"))
    with pytest.raises(LabFault, match="firmware is not"):
        target.run(COUNT)


def test_a_build_id_or_a_flat_image_identifies_a_firmware(bench, m4, ported, iut_for, tmp_path):
    flat = tmp_path / "flat.bin"
    subprocess.run(["arm-none-eabi-objcopy", "-O", "binary", iut_for("m4"), flat], check=True)
    assert bench.open(flat, flash=None).run(COUNT).outputs == {"out": b"1 7"}
    whole = "(unsigned long)(ctrun_image_end - ctrun_image_start);"
    with pytest.raises(LabFault, match="firmware is not"):
        bench.open(ported(whole, "64;")).run(COUNT)
    note = ["-Wl,--build-id,--section-start=.note.gnu.build-id=0x300000"]
    by_note = ported(whole, "36, board.image = (void *)0x300000;", *note)
    assert bench.open(by_note).run(COUNT).outputs == {"out": b"1 7"}


def test_an_earlier_runs_frames_are_never_this_ones(bench, iut_for):
    target, heard = bench.open(iut_for("m4")), []
    bench.link.tamper = lambda data, way: heard.append(data * (way == "down")) or data
    assert target.run(COUNT).exit_status.code == 0
    replay = [b"".join(heard)]
    bench.link.tamper = lambda data, way: replay.pop() + data if replay and way == "down" else data
    outcome = target.run(replace(COUNT, arguments=["exit", "5"]))
    assert (outcome.exit_status.code, outcome.outputs, replay) == (5, {}, [])


@pytest.mark.parametrize(
    ("way", "kind"), [("up", b"A"), ("down", b"f"), ("down", b"w"), ("down", b"x")]
)
def test_damage_that_slips_past_the_crc_is_still_caught(bench, iut_for, way, kind):
    target, reader, spoilt = bench.open(iut_for("m4")), FrameReader(), []

    def forge(frame):
        if frame.kind == kind and len(frame.payload) > (100 if way == "up" else 6) and not spoilt:
            spoilt.append(frame)
            place = {b"w": 1, b"x": 0}.get(kind, 50)
            payload = bytearray(frame.payload)
            payload[place] ^= 1
            frame = replace(frame, payload=bytes(payload))
        return frame.encode()

    bench.link.tamper = lambda data, going: (
        b"".join(map(forge, filter(None, reader.feed(data)))) if going == way else data
    )
    content = speech_like(1000)
    outcome = target.run(copy(content))
    assert (outcome.exit_status.code, outcome.outputs) == (0, {"out": content})
    assert len(outcome.lab_faults) == len(spoilt) == 1


def test_a_noisy_line_with_cuts_and_reboots_gives_no_wrong_result(bench, m4, iut_for):
    target = bench.open(iut_for("m4"))
    bench.link.tamper = Faults(1, every=1000)
    assert set(run_with_faults(target, bench.link.tamper, 60)) == {"right"}
    weights = {"cut": 1, "reboot": 1}
    bench.link.tamper = faults = Faults(3, 8000, weights, cut=bench.link.cut, reboot=m4.reboot)
    endings = run_with_faults(target, faults, 5)
    assert set(faults.counts) == set(weights)
    assert "right after a retry" in endings
    assert set(endings) <= {"right", "right after a retry", "error"}


def test_a_dead_line_is_not_a_hang(bench, iut_for):
    target = bench.open(iut_for("m4"), link_timeout=1, timeout=0.5, reconnect=0)
    passed = bytearray()
    bench.link.tamper = lambda data, _: b"" if b"hang" in passed else passed.extend(data) or data
    with pytest.raises(LabFault, match="no agent answers"):
        target.run(replace(COUNT, arguments=["hang"]))


def test_without_the_tick_a_hang_is_an_error_and_a_hook_ends_it(bench, m4, ported):
    tickless = ported("ctrun_tick(TICK_MS);", "")
    pace = {"link_timeout": 1, "timeout": 0.2, "reconnect": 0.1}
    target = bench.open(tickless, power_cycle=m4.power_cycle, **pace)
    with pytest.raises(LabFault, match="Without ctrun_tick"):
        target.run(replace(COUNT, arguments=["hang"]))
    assert target.run(COUNT).outputs == {"out": b"1 7"}


def test_a_loop_that_only_reads_is_a_hang(bench, iut_for):
    job = replace(COUNT, arguments=["reread"], inputs={"in": b"x"})
    assert bench.open(iut_for("m4")).run(job).exit_status.code is None


def test_the_agents_own_limits_are_set_up_errors(bench, iut_for):
    with pytest.raises(SetupError, match="CTRUN_ARGUMENTS"):
        bench.open(iut_for("m4")).run(replace(COUNT, arguments=["x" * 2000]))
    with pytest.raises(SetupError, match="CTRUN_FILES"):
        bench.open(iut_for("m4")).run(replace(COUNT, arguments=["leak"]))


def test_a_reset_is_a_crash_if_the_chip_says_so(bench, iut_for, ported):
    reset = replace(COUNT, arguments=["reset"])
    with pytest.raises(LabFault, match="restarted, in 3 attempts"):
        bench.open(iut_for("m4")).run(reset)
    target = bench.open(ported("= restart;", "= restart, board.reset_by_fault = 1;"), boot_wait=0.1)
    assert [target.run(job).exit_status.code for job in (reset, COUNT)] == [139, 0]


def test_a_crash_stands_when_the_line_dies_after_it(bench, iut_for):
    target, reader = bench.open(iut_for("m4")), FrameReader()

    def cut_at_the_log(data, way):
        if way == "up" and any(frame and frame.kind == b"F" for frame in reader.feed(data)):
            bench.link.cut()
        return data

    bench.link.tamper = cut_at_the_log
    outcome = target.run(replace(COUNT, arguments=["abort"]))
    assert (outcome.exit_status.code, outcome.exit_status.log, outcome.lab_faults) == (134, b"", [])


def test_a_flash_that_always_fails_is_the_labs_fault(bench, ported, tmp_path):
    flash = f"echo >>'{tmp_path}/tries'; exit 1"
    target = bench.open(ported("TICK_MS 10", "TICK_MS 100"), flash=flash)
    with pytest.raises(LabFault, match="flash hook failed with status 1, in 3 attempts"):
        target.run(COUNT)
    assert (tmp_path / "tries").read_text() == "\n" * 3


def test_a_flash_that_fails_half_way_is_repeated(bench, m4, ported, tmp_path):
    erase = f"rm {m4.folder}/flash; {m4.power_cycle}; exit 1"
    flash = f"if mkdir '{tmp_path}/once'; then {erase}; fi; {m4.flash}"
    small = ported("TICK_MS 10", "TICK_MS 100", "-DCTRUN_BUFFER=64")
    content = speech_like(500)
    outcome = bench.open(small, flash=flash).run(copy(content, nudged(content, 2)))
    assert (outcome.outputs, len(outcome.lab_faults)) == ({"out": content}, 1)
