import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from ctrun.runner.execution.progress import Tally
from ctrun.runner.files.audio_files import open_audio
from ctrun.targets.errors import SetupError
from tests.project import Project

TONE = np.rint(1000 * np.sin(2 * np.pi * np.arange(48000) / 48)).astype("<i2")


@pytest.fixture
def empty(tmp_path):
    return Project(tmp_path)


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ctrun.runner.cli", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "corridor" in run.stdout
    assert not re.findall(r"\| +(numpy|scipy|llvmlite|paramiko|pydantic|docker)$", run.stderr, re.M)


def test_init_writes_a_config_once(empty):
    empty.ctrun("evs").refused("ctrun.toml", "ctrun init")
    assert empty.ctrun("init").code == 0
    empty.ctrun("evs").refused("testvec")
    empty.ctrun("init").refused("exists already")


def test_options_work_before_and_after_the_command(project):
    (project.folder / "ctrun.toml").rename(project.folder / "other.toml")
    run = project.ctrun("--jobs=1", "evs", "--test", "jbm", "--out", "there", "--config=other.toml")
    assert (run.code, len(run.cases)) == (0, 1)
    project.ctrun("evs", "--jobs").refused("--jobs")
    project.ctrun("evs", "--config", "other.toml", "--target", "locl").refused(
        "Did you mean local?"
    )


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_a_live_bar(project, no_color):
    project.wrap("decoder", 'sleep 0.2; codec "$@"')
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "NO_COLOR": no_color}
    process = project.start("--jobs=1", "evs", stdout=terminal, stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while chunk := os.read(reader, 4096):
            shown += chunk
    os.close(reader)
    assert process.wait() == 0
    assert re.search(rb"\r\x1b\[2K.*/14 cases, \d:\d\d:\d\d left", shown)
    assert bool(re.search(rb"\x1b\[(\d;)?3\d[m;]", shown)) is not bool(no_color)


def test_time_left_goes_by_audio_and_ignores_reused_cases():
    tally = Tally(cases=3, work_left=100, started=0)
    tally.count(70, reused=True, trouble=False)
    tally.count(10, reused=False, trouble=True)
    assert tally.describe(now=60) == "2/3 cases, 1 reused, 1 not passed, 0:02:00 left"


def test_mld_of_wav_and_of_headerless_pcm(empty):
    soundfile.write(empty.folder / "tone.wav", TONE, 48000)
    (0 * TONE).tofile(empty.folder / "silence.pcm")
    arguments = ("mld", "tone.wav", "silence.pcm", "--rate", "48000")
    figures = json.loads(empty.ctrun(*arguments, "--json").stdout)
    assert figures["mld"][:2] == pytest.approx([7.704302, 7.810349], abs=1e-5)
    assert re.search(r"highest 7\.810[34] sone at frame 1 ", empty.ctrun(*arguments).stdout)


def test_compare_finds_the_first_difference(empty):
    changed = TONE.copy()
    changed[12 * 960 - 1] += 500
    for name, pcm in {"a": TONE, "b": changed, "short": TONE[:-960]}.items():
        pcm.tofile(empty.folder / name)
    same, differs, short = (
        empty.ctrun("compare", "a", n, "--rate=48000") for n in ("a", "b", "short")
    )
    assert (same.code, differs.code, short.code) == (0, 1, 1)
    assert "frame 11 (0.22 s), sample 11519" in differs.stdout
    assert "in 50 of 51 frames" in differs.stdout
    assert "47,040 samples, not 48,000" in short.stdout
    empty.ctrun("mld", "a", "short", "--rate=48000").refused("47,040")


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_bytes(b"RIFFjunk"), "not a WAV file"),
        (lambda path: soundfile.write(path, TONE[:0], 48000), "less than one"),
        (lambda path: soundfile.write(path, TONE, 44100), "44100 Hz is not one of"),
        (lambda path: soundfile.write(path, TONE, 16000), "is at 16000 Hz"),
        (lambda path: soundfile.write(path, TONE, 48000, "FLOAT"), "16-bit mono"),
        (lambda path: soundfile.write(path, TONE.reshape(-1, 2), 48000), "2-channel"),
    ],
)
def test_bad_audio(empty, write, message):
    soundfile.write(empty.folder / "good.wav", TONE, 48000)
    write(empty.folder / "bad.wav")
    empty.ctrun("compare", "good.wav", "bad.wav").refused("bad.wav", message)


def test_audio_is_read_in_slices_and_may_not_shrink(tmp_path):
    soundfile.write(path := tmp_path / "a wav by its content.raw", TONE, 48000, format="WAV")
    with open_audio(path, None) as audio:
        assert audio[47000:99999].tolist() == TONE[47000:].tolist()
        assert not len(audio[50000:60000])
        os.truncate(path, 1000)
        with pytest.raises(SetupError, match="too early"):
            audio[0:48000]


def test_headerless_audio_needs_a_rate(empty):
    TONE.tofile(empty.folder / "a")
    empty.ctrun("mld", "a", "a").refused("--rate")


def test_the_demo_needs_a_folder_of_its_own_and_a_compiler(empty):
    (empty.folder / "notes").write_text("precious")
    empty.ctrun("demo", "--out", ".").refused("not the demo's folder")
    empty.ctrun("demo", env={**os.environ, "CC": "no-such-cc"}).refused("C compiler")
