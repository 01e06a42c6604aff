"""Scorers that misbehave, and the cache."""

import os
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from ctrun.runner.execution.compute.isolation import ProcessFailed, isolated
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.files.disk_cache import DiskCache
from ctrun.runner.suites.evs.config.mos_settings import ScorerSettings
from ctrun.runner.suites.evs.mos.inputs.audio import Audio
from ctrun.runner.suites.evs.mos.scorer import Scorer
from ctrun.runner.suites.evs.mos.tools import Pair, ScorerCommand
from ctrun.targets.errors import LabFault
from tests.lab.tools import eventually
from tests.project import write_script

PAIR = Pair(Audio(b"\1\2" * 480, 48000), Audio(b"\1\2" * 80, 8000))


def scorer(folder, body, timeout=120):
    write_script(folder / "my scorer", body)
    tool = ScorerCommand(("./my scorer", "--ref={reference}", "{degraded}"), r"MOS=(\S*)", folder)
    made = Scorer(tool, ScorerSettings(timeout=timeout), Compute(1))
    made.identity = tool.identify()
    return made


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("echo MOS=4; kill -SEGV $$", "crashed with SIGSEGV"),
        ("echo MOS=4; echo no licence; exit 1", "exited with status 1: no licence"),
        ("echo done", "printed no score: done"),
        ("echo MOS=NaN", "printed 'NaN' for a score"),
        ("echo MOS=-1", "gave -1, which is not a MOS"),
        ("echo MOS=48000", "gave 48000, which is not a MOS"),
        ("echo MOS=4 MOS=3", "printed several scores"),
        ("yes", "printed more than 1 MiB"),
        ('echo >>"$0"; exit 1', "changed during the run"),
    ],
)
def test_no_score_is_a_lab_fault(tmp_path, body, problem):
    with pytest.raises(LabFault, match=f"the scorer {problem}"):
        scorer(tmp_path, body).score(PAIR)


def test_a_scorer_that_prints_without_end_leaves_no_process_behind(tmp_path):
    with pytest.raises(LabFault, match="printed more than"):
        scorer(tmp_path, "flock printing yes; exit").score(PAIR)
    subprocess.run(["flock", "--wait", "20", tmp_path / "printing", "true"], check=True)


def test_a_passing_fault_costs_a_retry_and_a_lasting_one_stops_the_calls(tmp_path):
    once = '[ -s "${1#--ref=}" -a -s "$2" -a -e tried ] && echo MOS=4,25; touch tried'
    assert scorer(tmp_path, once).score(PAIR) == 4.25
    broken = scorer(tmp_path, "echo >>calls")
    for _ in range(25):
        with pytest.raises(LabFault, match="printed no score"):
            broken.score(PAIR)
    assert len((tmp_path / "calls").read_text()) == 20 * 3


def test_a_scorer_that_hangs_is_killed_with_its_children(tmp_path, monkeypatch):
    scorer(tmp_path, "echo MOS=4").score(PAIR)  # so that loading takes none of the timeout
    monkeypatch.setattr("ctrun.runner.suites.evs.mos.scorer._ATTEMPTS", 1)
    with pytest.raises(LabFault, match="hung, and was stopped after 2 s"):
        scorer(tmp_path, "sleep 600 & echo $! >child; wait", timeout=2).score(PAIR)
    state = Path("/proc", (tmp_path / "child").read_text().strip(), "cmdline")
    eventually(lambda: not (state.exists() and state.read_bytes()))


def test_a_crash_in_a_library_stays_in_its_process():
    with pytest.raises(ProcessFailed, match="crashed: Aborted"):
        isolated(os.abort, 120)


def test_the_cache_trusts_no_damaged_value(tmp_path):
    path = tmp_path / "mos.sqlite"
    with closing(DiskCache(path)) as cache:
        assert [cache.recall("key", lambda v=v: v) for v in (b"4.5", b"1")] == [b"4.5", b"4.5"]
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE memo SET value = CAST(substr(value, 1, 7) || 'oops' AS BLOB)")
    with closing(DiskCache(path)) as cache:
        assert cache.recall("key", lambda: b"3") == b"3"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(LabFault, match="It is a cache, and may be deleted"):
        DiskCache(path)
