"""A condition in which the reference chain does not work would pass any IUT."""

import shutil
import struct
import subprocess

import numpy as np
import pytest
import soundfile

from ctrun.runner.config.config import Config
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.suites.evs.mos.plan import Plan
from ctrun.runner.suites.evs.package.bitstream import as_packet
from ctrun.runner.vectors.cases.g192 import g192_frames
from tests.project import write_script

MUTE = 'size=$(wc -c <"$out"); { printf x; head -c $((size - 1)) /dev/zero; } >"$out"'


def add_condition(project, row):
    with (project.folder / "mos/conditions.csv").open("a") as conditions:
        conditions.write(f"{row}\n")


def test_the_demo_decoder_places_packets_by_their_timestamps_in_ms(demo, tmp_path):
    frames = g192_frames((demo / "testvec/testv/bitstreams/wb/demo16_6400.COD").read_bytes())

    def played(step):
        packets = [bytearray(as_packet(frame, n, n, 20 * n)) for n, frame in enumerate(frames)]
        for n, packet in enumerate(packets if step else ()):
            struct.pack_into(">I", packet, 12, step * n)
        (tmp_path / "in").write_bytes(b"".join(packets))
        decode = [demo / "builds/reference/demo_dec", "-VOIP", "-Tracefile", "trace", "16"]
        subprocess.run([*decode, "in", "out"], cwd=tmp_path, check=True)
        return len((tmp_path / "trace").read_text().splitlines()) - 1

    assert (played(None), played(20), played(320)) == (75, 75, 4)


def test_a_jitter_buffer_that_drops_packets_fails_only_the_delay_conditions(project):
    add_condition(project, "late,NB,24400,off,music,-26,,,,jitter")
    assert project.ctrun("evs", "--test=mos").code == 0
    drop = 'dd if=/dev/zero of="$out" bs=320 seek=10 count=20 conv=notrunc 2>/dev/null'
    project.wrap("decoder", f'codec "$@"; case "$*" in *VOIP*) {drop};; esac', "fused")
    run = project.ctrun("evs", "--test=mos")
    assert [name for name, case in run.cases.items() if case["verdict"] == "fail"] == ["mos/late"]


def test_results_of_delay_conditions_from_other_timestamps_are_not_reused(project):
    add_condition(project, "late,NB,24400,off,music,-26,,,,jitter")
    plan = Plan(Config(project.folder / "ctrun.toml").suites["evs"].mos, project.folder)
    plan.find_files(plan.conditions, None, None)
    released = [
        fingerprint(r.preparation.basis(), r.encoding.sha256, (bytes(c.erasures).hex(), c.delays))
        for r in plan.recipes
        for c in [r.channel]
    ]
    assert [r.sha256 in released for r in plan.recipes] == [True, True, False]


@pytest.mark.parametrize("options", [(), ("--test=mos",)])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(MUTE, "near silence"), ("echo no such mode; exit 255", "no such mode")],
)
def test_a_reference_that_does_not_play_stops_the_run_at_once(project, options, fault, cause):
    add_condition(project, "late,NB,24400,off,music,-26,,,,jitter")
    body = f'codec "$@"; case "$*" in *VOIP*) {fault};; esac'
    project.wrap("decoder", body, "fixed", "evs.mos", "fixed_decoder")
    calls = project.count_calls("decoder", "fused")
    project.ctrun("evs", *options).refused("mos/late", cause)
    assert calls() == 0


def test_a_condition_that_scores_near_the_floor_stops_the_run_at_once(project):
    write_script(
        project.folder / "score",
        """cmp -s "$1" "$2" && echo ": 4.5" || echo ": $(cat score.txt)" """,
    )
    calls = project.count_calls("decoder", "fused")
    (project.folder / "score.txt").write_text("1.19")
    project.ctrun("evs").refused("scores 1.19, near the floor")
    assert calls() == 0
    (project.folder / "score.txt").write_text("1.21")
    assert project.ctrun("evs", "--test=mos").code == 0


def test_what_only_a_later_file_shows_is_incomplete_and_ends_no_run(project):
    signal, rate = soundfile.read(project.folder / "mos/music/low.wav")
    soundfile.write(project.folder / "mos/music/low.wav", np.tile(signal, 2), rate)
    body = f'codec "$@"; [ $(wc -c <"$out") -lt 30000 ] || {{ {MUTE}; }}'
    project.wrap("decoder", body, "fixed", "evs.mos", "fixed_decoder")
    run = project.ctrun("evs", "--test=mos")
    assert (run.code, run.verdicts, run.target["tests"][0]["figures"]) == (4, {"incomplete"}, [])
    assert "near silence" in run.stdout


def test_noise_that_is_silent_under_one_item_stops_the_run_at_once(project):
    shutil.copy(project.folder / "mos/music/low.wav", project.folder / "mos/music/more.wav")
    soundfile.write(project.folder / "noise.wav", np.pad([0.5], (0, 48000 * 60)), 48000)
    add_condition(project, "noisy,NB,24400,off,music,-26,../noise.wav,15,,")
    write_script(project.folder / "score", "exit 1")  # this check needs no scorer
    calls = project.count_calls("decoder", "fused")
    project.ctrun("evs").refused("noise.wav: it is silent from")
    assert calls() == 0


def test_a_scorer_that_is_down_does_not_stop_a_bit_exact_build(project):
    write_script(project.folder / "score", "echo no licence; exit 1")
    project.use_build("optimised")
    run = project.ctrun("evs")
    assert (run.code, "cannot run now" in run.stderr, "no licence" in run.stderr) == (0, True, True)


def test_a_reference_with_both_banners_is_not_taken_for_fixed_point(project):
    banners = ': "EVS Codec (Floating Point)" "EVS Codec 3GPP TS26.452"; codec "$@"'
    project.wrap("decoder", banners, "fixed", "evs.mos", "fixed_decoder")
    assert "or floating-point code" in project.ctrun("evs", "--test=mos", "-k", "clean").stdout
