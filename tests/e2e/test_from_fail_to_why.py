"""From a failing run to its cause: the summary, repro, diff, --failed, --smoke and doctor."""

import json
import subprocess

import pytest

from ctrun.runner import api
from tests.lab.tools import free_port, require, unavailable

LOSSY = "dec/demo16_6400.f06.OUT"


def reproduces(folder, *program):
    return subprocess.run(["sh", folder / "run.sh", *program], capture_output=True).returncode != 0


def test_a_failing_build_is_explained_cut_down_and_compared(project):
    project.use_build("buggy")
    run = project.ctrun("evs", "--out", "before")
    assert "frame 12 (0.24 s), sample 3,840: a lost frame" in run.stdout
    assert run.cases["enc/demo8_2440.COD"]["first_difference"]["bit"] < 6
    assert "No encoder case passes." in run.target["diagnosis"]

    reference = project.folder / "builds/reference"
    for case, name, frames in ((LOSSY, "demo_dec", 13), ("demo8_2440.COD", "demo_cod", 2)):
        cut = project.ctrun("repro", "before", case, "--out", name)
        assert f"With {frames} of 75 frames" in cut.stdout
        assert (reproduces(cut.folder), reproduces(cut.folder, reference / name)) == (True, False)
    cut = project.ctrun("repro", "before", "jbm/*", "--out", "jbm")
    assert (reproduces(cut.folder), reproduces(cut.folder, reference / "demo_dec")) == (True, False)
    project.ctrun("repro", "before", "demo8_2440.OUT").refused("it is bit-exact")

    project.set("implementation", encoder="builds/optimised/demo_cod")
    project.ctrun("repro", "before", "demo8_2440.COD").refused("has another encoder")
    assert project.ctrun("evs", "--out", "after").code == 1
    changes = project.ctrun("diff", "before", "after")
    assert (changes.code, "Better (6)" in changes.stdout) == (1, True)
    assert "8 cases unchanged" in changes.stdout
    assert project.ctrun("diff", "after", "after/results.json").code == 0

    project.use_build("optimised")
    again = project.ctrun("evs", "--out", "after", "--failed")
    assert (again.code, len(again.cases), again.target["conformant"]) == (0, 2, False)
    project.ctrun("evs", "--out", "after", "--failed").refused("no case failed")


def test_repro_finds_the_shortest_input_that_crashes(project):
    project.wrap("decoder", 'codec "$@"; [ $(wc -c <"$2") -lt 20000 ] || kill -SEGV $$', "fused")
    assert project.ctrun("evs", "-k", "dec/demo8*").code == 1
    cut = project.ctrun("repro", "ctrun-run", "dec/demo8*")
    assert "With 21 of 75 frames, the decoder crashed with SIGSEGV" in cut.stdout


def test_smoke_covers_every_rate_and_option_and_the_rest_can_follow(project):
    script = project.folder / "testvec/Readme_EVS_dec.txt"
    cases = script.read_text().partition("\n\n")[2]
    script.write_text(cases * 5)
    run = project.ctrun("evs", "--smoke", "--test", "dec")
    names = {name.partition("~")[0] for name in run.cases}
    assert (run.code, run.target["conformant"], len(run.cases)) == (0, False, len(names))
    assert {name[4:-4] for name in names} >= {
        *(
            "demo8_2440",
            "demo16_6400.f06",
            "demo16_dtx_3200",
            "demo32_sw",
            "demo48_4800",
            "demo16_2385",
        )
    }
    assert f"{len(names)} reused" in project.ctrun("evs", "--resume").stderr


def test_doctor_tells_of_every_problem_and_estimates_the_run(project, openssh):
    project.set("targets.board", **openssh.settings())
    healthy = project.ctrun("doctor")
    assert healthy.code == 0
    for phrase in ("14 cases", "agrees with the package", "bit-exact", "kB/s", "a full run takes"):
        assert phrase in healthy.stdout
    project.set("targets.gone", **openssh.settings(port=free_port()))
    assert project.ctrun("doctor", "--target", "gone").code == 3
    project.set("evs", reference_decoder="builds/buggy/demo_cod")
    sick = project.ctrun("doctor", "--target", "gone")
    assert (sick.code, sick.stdout.count("problem")) == (2, 2)


def test_the_python_api(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    record = api.run_evs(tests="dec", globs=["*demo8*"])
    assert (record.verdict, record.exit_code) == ("pass", 0)
    assert api.read_record("ctrun-run").targets[0].cases == record.targets[0].cases
    with pytest.raises(api.SetupError, match="no target board"):
        api.run_evs(targets="board")


def test_the_shell_completes_commands_and_targets(project):
    project.set("targets.my-board", kind="local")
    for words, expected in (("ctrun doc", "doctor"), ("ctrun --target my", "my-board")):
        asked = {"_CTRUN_COMPLETE": "complete_bash", "COMP_WORDS": words}
        project.environment = asked | {"COMP_CWORD": str(words.count(" "))}
        assert project.ctrun().stdout.split() == [expected]


def test_a_full_disk_loses_no_finished_result(project):
    disk = project.folder / "disk"
    disk.mkdir()
    if subprocess.run(
        [require("mount"), "-t", "tmpfs", "-o", "size=4200k", "none", disk]
    ).returncode:
        unavailable("a small disk cannot be mounted")
    try:
        project.use_build("fused")
        full = project.ctrun("--jobs=1", "evs", "--test=dec,jbm", "--out", "disk/run")
        finished = [case for case in full.cases.values() if case["verdict"] != "error"]
        assert (full.code, "No space left on device" in full.stdout) == (3, True)
        journal = (full.folder / "journal.jsonl").read_text().splitlines()
        assert sorted(finished, key=str) == sorted(
            (json.loads(x)["result"] for x in journal), key=str
        )
        subprocess.run(["mount", "-o", "remount,size=50m", disk], check=True)
        again = project.ctrun("evs", "--test=dec,jbm", "--out", "disk/run", "--resume")
        whole = sum("unsaved" not in json.loads(line) for line in journal)
        assert (again.code, f"{whole} reused" in again.stderr) == (0, True)
        inexact = [case for case in again.cases.values() if case["verdict"] == "pass"]
        assert len(list(again.folder.glob("outputs/**/*.OUT"))) == len(inexact)
    finally:
        subprocess.run(["umount", disk], check=True)
