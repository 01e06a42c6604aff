"""The manual's example of a new kind of target, installed as a package of its own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import MIB
from ctrun.targets.shell.channel import ProcessChannel

MANUAL = (Path(__file__).parents[2] / "docs/internals/targets.md").read_text()
KIND, CONTRACT_TESTS = re.findall(r"(?ms)^```python\n(.*?)^```", MANUAL)
OWN_TARGET = """
from ctrun.targets.target import Target

class OwnTarget(Target):
    open = run = close = None

OWN = Kind(WrapperSettings, OwnTarget)
"""
DECODE = ("--target", "rack", "evs", "--test", "dec")


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    (info := tmp_path / "site/ctrun_wrapper-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: ctrun-wrapper\nVersion: 1\n")
    kinds = "[ctrun.targets]\nwrapper = ctrun_wrapper:KIND\nown = ctrun_wrapper:OWN\n"
    (info / "entry_points.txt").write_text(kinds)
    (info.parent / "ctrun_wrapper.py").write_text(KIND + OWN_TARGET)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))


@pytest.mark.slow
def test_it_passes_the_shipped_contract_tests(tmp_path):
    (tmp_path / "test_wrapper.py").write_text(CONTRACT_TESTS)
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp=scratch"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert re.search(r"(?m)^\d\d passed in", done.stdout), done.stdout


@pytest.mark.slow
def test_its_boards_get_hooks_retries_and_a_place_in_a_pool(project):
    for name in ("one", "two"):
        reach = ["sh", "-c", f'[ -e "{project.folder}/{name} is up" ] && exec sh -c "$0"']
        hook = 'touch "$CTRUN_TARGET is up"'
        project.set(
            f"targets.{name}", kind="wrapper", command=reach, reset=hook, slots=1, lock=False
        )
    project.set("targets.rack", kind="pool", boards=["one", "two"], reconnect=0)
    run = project.ctrun(*DECODE)
    assert (run.code, {case["board"] for case in run.cases.values()}) == (0, {"one", "two"})
    assert "two stopped answering, and reset brought it back" in run.stdout


def test_a_pool_refuses_a_board_that_it_cannot_use(project):
    project.set("targets.one", kind="own", command=[])
    project.set("targets.rack", kind="pool", boards=["one"])
    project.ctrun(*DECODE).refused("a pool cannot use one")


def test_a_command_that_cannot_reach_the_board_gives_its_reason(project):
    project.set("targets.rack", kind="wrapper", command=["sh", "-c", "echo no devices; exit 1"])
    run = project.ctrun(*DECODE)
    assert (run.code, "no devices" in run.stderr) == (LabFault.exit_code, True)


def test_a_command_that_is_missing_or_reads_nothing():
    with pytest.raises(SetupError, match="cannot start no-such-command"):
        ProcessChannel(["no-such-command"], 1)
    channel = ProcessChannel(["sleep", "999"], 0.1)
    with pytest.raises(TimeoutError):
        channel.send(bytes(MIB))
    channel.close(0)
