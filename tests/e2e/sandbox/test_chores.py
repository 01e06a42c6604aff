"""The sandbox's stand-in for head, tail, sha256sum and rm."""

import hashlib
import os
import re
import subprocess
from pathlib import Path
from random import Random

import pytest

from ctrun.targets.job import Job
from ctrun.targets.kinds.docker import chores as package
from ctrun.targets.shell.meter.meter import stored_program
from tests.lab.tools import require, unavailable

FOLDER = Path(package.__file__).parent
SIZES = [0, 1, 55, 56, 63, 64, 65, 3999, 4000, 4001, 65471, 65535, 65536, 65537, 127072, 300000]


@pytest.fixture
def chores(tmp_path):
    if os.uname().machine != "x86_64":
        pytest.skip("it is built only for x86_64")
    program = tmp_path / "chores"
    program.write_bytes(stored_program(package.__name__, "chores", "x86_64").content)
    program.chmod(0o755)

    def run(*words, given=b""):
        done = subprocess.run([program, *map(str, words)], input=given, capture_output=True)
        return done.returncode, done.stdout

    return run


def test_the_stored_program_is_what_the_source_compiles_to():
    require("x86_64-linux-gnu-gcc")
    built = subprocess.check_output(["sh", FOLDER / "build.sh"], text=True)
    stored = (FOLDER / "programs.toml").read_text()
    if re.findall("(?m)^#.*", built) != re.findall("(?m)^#.*", stored):
        unavailable("the compiler is not the one that built the stored program")
    assert built == stored


def test_it_does_what_the_tools_do(chores, tmp_path):
    has_sha = "sha_ni" in Path("/proc/cpuinfo").read_text()
    for size in SIZES:
        data = Random(size).randbytes(size)
        digest = (0, f"{hashlib.sha256(data).hexdigest()}  -\n".encode()) if has_sha else (1, b"")
        assert chores("digest", given=data) == digest
        assert chores("-c", 4000, given=data) == (0, data[-4000:])
        assert chores("take", size, given=data + b"more") == (0, data)
        assert chores("take", size + 1, given=data)[0] == 1
    (file := tmp_path / "file").touch()
    assert (chores("remove", tmp_path / "absent", file)[0], file.exists()) == (0, False)
    assert chores("remove", tmp_path)[0] == 1


@pytest.mark.parametrize("has_chores", [True, False])
def test_only_the_right_output_counts_as_the_expected_one(
    engine, bench_on, monkeypatch, has_chores
):
    if not has_chores:
        monkeypatch.setattr("ctrun.targets.kinds.docker.lane.stored_program", lambda *_: None)
    forge = 'rm -f $tool; echo "sleep 999" >$tool; chmod +x $tool'
    target = bench_on("busybox").open(
        f"tool=../bin/ctrun-chores/ctrun-chores; [ $1 != forge ] || {{ sleep 1; {forge}; }}\n"
        "ls -A >listing; mkdir -p deep/er; cat in >a; printf $1 >b; echo said"
    )
    for word in ("right", "wrong", "forge", "right"):
        expected = {"a": b"input", "b": b"right"}
        sizes = {"a": 5, "b": 5, "listing": 0}
        outcome = target.run(Job("iut", [word], {"in": b"input"}, sizes, 60, expected))
        assert outcome.outputs == {"a": b"input", "b": word.encode(), "listing": b"in\nlisting\n"}
        assert (outcome.exit_status.log[-5:], outcome.lab_faults) == (b"said\n", [])
