"""The benchmarks still work. The quick ones run at a tiny size, and no time is checked."""

import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from ctrun.runner.suites.evs.suite import EvsSuite
from tests.benchmarks import judging
from tests.lab.tools import require

FOLDER = Path(__file__).parent


def output_of(benchmark, *arguments):
    command = [sys.executable, "-m", f"tests.benchmarks.{benchmark}", *map(str, arguments)]
    done = subprocess.run(command, cwd=FOLDER.parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "name", [each.name for each in pkgutil.walk_packages([str(FOLDER)], "tests.benchmarks.")]
)
def test_it_can_be_imported_and_says_what_it_measures(name):
    assert import_module(name).__doc__


def test_overhead(demo):
    decoder, bitstream = demo / "builds/reference/demo_dec", next(demo.rglob("demo16_6400.COD"))
    said = output_of("overhead", decoder, 16, bitstream, "--cases=5", "--rounds=1")
    assert re.findall(r"(\d+) cases", said) == ["5", "2", "20"]
    said = output_of("overhead", decoder, 16, bitstream, "--cases=2", "--rounds=1", "--suite-file")
    assert said.count("a suite file") == 2


def test_cost(demo):
    decoder, bitstream = demo / "builds/reference/demo_dec", next(demo.rglob("demo16_6400.COD"))
    said = output_of("cost", decoder, 16, bitstream, "--cases=2", "--rounds=1")
    assert said.startswith("2 cases, wall time")


def test_links(demo):
    require("sshd", "ssh")
    decoder, bitstream = demo / "builds/reference/demo_dec", next(demo.rglob("demo16_6400.COD"))
    said = output_of("targets.links", decoder, 16, bitstream, "--host", "--cases=2", "--rounds=1")
    assert re.search(r"(?s)command: [\d.]+ times.*doctor says [\d,]+ kB/s", said)


def test_pool():
    require("qemu-system-arm", "arm-none-eabi-gcc")
    assert output_of("targets.pool", "--cases=2").startswith("2 cases: one board")


def test_shim():
    require("sshd", "ssh")
    assert "times ssh" in output_of("targets.shim", "--calls=2")


def test_ear_model():
    said = output_of("ear_model", "--earlier", sys.executable, "--seconds=1", "--rounds=1")
    assert "difference from the earlier ctrun mld: 0.0e+00" in said


def test_the_bare_calls_of_judging_are_those_of_the_cases(project):
    config = EvsSuite().load_config(project.folder / "ctrun.toml", False)
    calls = list(judging.bare_calls(config))
    subprocess.run("\n".join(["set -e", *calls]), shell=True, check=True, cwd=project.folder)
    assert (project.folder / "demo16_6400.COD").stat().st_size


def test_long_tape():
    assert output_of("long_tape", "--minutes=1").startswith("1 min:")
