"""A package from outside adds a suite and a kind of target. Its code is the manual's examples."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.project import Project, write_script
from tests.signals import speech_like

DOCS = Path(__file__).parents[2] / "docs/internals"
PAGES = ["suites.md", "targets.md"]
MODES = "012345678d"


def examples(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", (DOCS / page).read_text())


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A folder into which pip has installed the package."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    project = '[project]\nname = "outside"\nversion = "1.0"\n'
    modules = []
    for page in PAGES:
        text = (DOCS / page).read_text()
        entry_point = re.search(r'(?m)^\[project.entry-points.*\n.* = "(\w+):.*\n', text)
        code = examples(page)[0]
        assert len(code.splitlines()) < 60
        (source / f"{entry_point[1]}.py").write_text(code)
        project += entry_point[0]
        modules.append(entry_point[1])
    (source / "self_test.py").write_text(examples("suites.md")[1])
    project = project.replace("amrwb =", 'selftest = "self_test:SelfTestSuite"\namrwb =')
    modules.append("self_test")
    (source / "pyproject.toml").write_text(f"{project}[tool.setuptools]\npy-modules = {modules}\n")
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", site, source]
    subprocess.run(install, check=True, capture_output=True)
    return site


@pytest.fixture
def project(site, tmp_path):
    """A codec that copies its input, and writes the mode in front of the bitstream."""
    project = Project(tmp_path)
    project.environment = {**os.environ, "PYTHONPATH": str(site)}
    (vectors := tmp_path / "testv").mkdir()
    speech = {"tst": speech_like(8000), "dtx": speech_like(4000, 1)}
    for name, content in speech.items():
        (vectors / f"{name}.inp").write_bytes(content)
    for mode in MODES:
        content = speech["dtx" if mode == "d" else "tst"]
        (vectors / f"tst_m{mode}.cod").write_bytes(mode.replace("d", "2").encode() + content)
        (vectors / f"tst_m{mode}.out").write_bytes(content)
    write_script(tmp_path / "coder", f'echo >>"{tmp_path}/calls"; {{ printf $2; cat $3; }} >$4')
    write_script(tmp_path / "decoder", f'echo >>"{tmp_path}/calls"; tail -c +2 $1 >$2')
    project.set("implementation", encoder="coder", decoder="decoder")
    project.set("amrwb", vectors="testv")
    return project


def calls(project):
    return len((project.folder / "calls").read_text())


def test_it_passes_with_reports_and_resumes(project):
    run = project.ctrun("amrwb")
    assert (run.code, run.verdicts, calls(project)) == (0, {"bit-exact"}, 20)
    assert "PASS  20 cases, all bit-exact." in run.stdout
    assert (run.record["suite"], run.target["conformant"]) == ("amrwb", False)
    assert "AMR-WB test sequences" in (run.folder / "report.html").read_text()
    assert ElementTree.parse(run.folder / "junit.xml").getroot().get("tests") == "20"
    assert "out.pcm" in (run.folder / "logs/local.log").read_text()

    assert (project.ctrun("amrwb", "--resume").code, calls(project)) == (0, 20)
    (project.folder / "testv/tst_m1.out").write_bytes(speech_like(8000, 2))
    changed = project.ctrun("amrwb", "--resume")
    assert (changed.code, changed.cases["dec/m1"]["verdict"], calls(project)) == (1, "fail", 21)


def test_a_failure_is_located_diagnosed_and_reproduced(project):
    write_script(project.folder / "decoder", "tail -c +2 $1 | dd conv=swab >$2")
    write_script(project.folder / "coder", "{ printf 1; cat $3; } >$4")
    run = project.ctrun("amrwb")
    assert (run.code, run.target["statement"]) == (1, "19 of 20 cases failed.")
    assert run.cases["dec/m0"]["diagnosis"] == ["swapped bytes: the samples are big-endian"]
    assert run.cases["enc/m0"]["reason"] == "out.cod differs from the reference at byte 0"
    assert '"exhibits":{"0 dec/m' in (run.folder / "report.html").read_text()

    assert project.ctrun("repro", "ctrun-run", "enc/m0").code == 0
    script = ["sh", project.folder / "ctrun-repro/enc-m0/run.sh"]
    assert subprocess.run(script, capture_output=True, env=project.environment).returncode == 1
    write_script(project.folder / "coder", "{ printf $2; cat $3; } >$4")
    assert subprocess.run(script, capture_output=True, env=project.environment).returncode == 0

    again = project.ctrun("amrwb", "--failed", "-k", "enc/m[01d]")
    assert (again.code, sorted(again.cases)) == (0, ["enc/m0", "enc/md"])
    assert "The other 18 cases did not run." in again.stdout


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("true", "is missing"),
        ("tail -c +2 $1 >$2; exit 3", "exited with status 3"),
        ("tail -c +2 $1 | head -c 100 >$2", "too short"),
        ("tail -c +2 $1 >$2; printf ab >>$2", "too long"),
    ],
)
def test_a_bad_decoder_never_passes(project, body, reason):
    write_script(project.folder / "decoder", body)
    run = project.ctrun("amrwb", "-k", "dec/m0")
    assert (run.code, reason in run.cases["dec/m0"]["reason"]) == (1, True)


def test_the_doctor_checks_the_suites_of_the_config(project):
    sound = project.ctrun("doctor")
    assert (sound.code, "vectors: 20 cases" in sound.stdout) == (0, True)
    assert "bit-exact" in sound.stdout
    assert "evs.vectors is missing" in project.ctrun("doctor", "evs").stdout
    (project.folder / "testv/tst_md.out").unlink()
    broken = project.ctrun("doctor")
    assert (broken.code, "tst_md.out: missing" in broken.stdout) == (2, True)


def test_a_wrong_set_up(project):
    project.ctrun("amrwb", "-k", "m9").refused("-k m9 matches no case")
    project.set("amrwb", vectors=None, vector="testv")
    project.ctrun("amrwb").refused("unknown key amrwb.vector", "Did you mean vectors?")
    project.set("amrwb", vectors=".", vector=None)
    project.ctrun("amrwb").refused("tst.inp: missing")
    project.environment = None
    project.ctrun("doctor").refused("unknown key amrwb")
    project.ctrun("amrwb").refused("No such command")


def test_both_suites_run_on_the_outside_kind_of_target(project, demo):
    write_script(project.folder / "gate", f'[ -e "{project.folder}/up" ] && exec sh -c "$1"')
    command = [str(project.folder / "gate")]
    project.set("targets.pod", kind="Wrapper", command=command, reconnect=0, lock=False)
    down = project.ctrun("amrwb", "--target", "pod")
    assert (down.code, down.verdicts) == (3, {"error"})
    assert project.ctrun("doctor").code == 3

    (project.folder / "up").touch()
    for _ in range(2):
        run = project.ctrun("amrwb", "--target", "pod", "--resume")
        assert (run.code, run.verdicts, calls(project)) == (0, {"bit-exact"}, 20)
    assert run.target["settings"]["kind"] == "wrapper"
    assert "out.pcm" in (run.folder / "logs/pod.log").read_text()
    doctor = project.ctrun("doctor")
    assert (doctor.code, "target pod: a full run takes" in doctor.stdout) == (0, True)

    project.set("evs", vectors=str(demo / "testvec"))
    project.set("implementation", arithmetic="fixed")
    for build, code in (("optimised", 0), ("buggy", 1)):
        project.set("targets.pod", decoder=str(demo / "builds" / build / "demo_dec"))
        assert project.ctrun("evs", "--target", "pod", "--test", "dec").code == code

    project.set("targets.pod", command=None)
    project.ctrun("amrwb").refused("targets.pod.command is missing")
    project.set("targets.pod", kind="wraper")
    project.ctrun("amrwb").refused("targets.pod.kind is 'wraper'", "Did you mean wrapper?")


def test_its_run_can_be_read_without_it(project):
    assert project.ctrun("amrwb").code == 0
    project.environment = None
    (report := project.folder / "ctrun-run/report.html").unlink()
    assert project.ctrun("report", "ctrun-run").code == 0
    assert "AMR-WB test sequences" in report.read_text()


def test_a_plug_in_that_is_broken_or_takes_a_name_is_named(project, site, tmp_path):
    listed = project.ctrun("plugins").stdout
    assert re.search(r"amrwb +suite +outside 1.0", listed)
    assert re.search(r"ssh +kind of target +ctrun", listed)
    copy = shutil.copytree(site, tmp_path / "site")
    project.environment["PYTHONPATH"] = str(copy)
    (copy / "amrwb_suite.py").write_text("AmrWb = 1 / 0")
    project.ctrun("amrwb").refused("amrwb cannot be loaded", "ZeroDivisionError", "outside")
    (copy / "amrwb_suite.py").write_text("AmrWb = 1")
    project.ctrun("amrwb").refused("is not a Suite")
    (entry_points,) = copy.glob("*.dist-info/entry_points.txt")
    entry_points.write_text(entry_points.read_text().replace("amrwb =", "evs ="))
    (project.folder / "ctrun.toml").write_text('[evs]\nvectors = "testv"')
    project.ctrun("evs").refused("both have evs")


def test_its_own_report_is_set_aside_by_the_next_run(project, site, tmp_path):
    copy = shutil.copytree(site, tmp_path / "site")
    project.environment["PYTHONPATH"] = str(copy)
    with (copy / "amrwb_suite.py").open("a") as code:
        code.write("AmrWb.reports = {'verdict.txt': lambda record: record.verdict.encode()}\n")
    run = project.ctrun("amrwb")
    assert (run.folder / "verdict.txt").read_text() == "pass"
    project.ctrun("evs").refused("evs.vectors is missing")
    assert not (run.folder / "verdict.txt").exists()


def test_vectors_in_upper_case_inside_a_zip_files_top_folder(project):
    with zipfile.ZipFile(project.folder / "all.zip", "w") as archive:
        for path in project.folder.glob("testv/*"):
            archive.write(path, f"TESTV/{path.name.upper()}")
    project.set("amrwb", vectors="all.zip")
    run = project.ctrun("amrwb")
    assert (run.code, len(run.cases)) == (0, 20)


def test_a_suite_on_the_bare_interface(project):
    write_script(project.folder / "decoder", 'sleep 0.3; [ "$2" = tables ]')
    run = project.ctrun("selftest")
    assert (run.code, run.cases["self/memory"]["reason"]) == (1, "exited with status 1")
    assert project.ctrun("selftest", "-k", "tables", "--resume").code == 0
    project.set("targets.local", timeout=0.05)
    assert project.ctrun("selftest", "-k", "tables", "--resume").code == 1
    project.set("targets.local", timeout=None)
    write_script(project.folder / "decoder", "no-such-program")
    assert project.ctrun("selftest").code == 3
    assert "has no checks" in project.ctrun("doctor", "selftest").stdout
    project.ctrun("doctor", "selftest", "--target", "nowhere").refused("no target nowhere")


@pytest.mark.parametrize(
    ("old", "new", "decoder", "code"),
    [
        ('"verdict": test.verdict', '"verdict": "pass"', "false", 1),
        ('"verdict": test.verdict', '"verdict": "pass"', "no-such-program", 3),
        ("cases=cases, **fields", 'cases=[], **fields | {"verdict": "pass"}', "true", 4),
        ("self/memory", "self/tables", "true", 2),
    ],
)
def test_a_careless_suite_cannot_pass(project, site, tmp_path, old, new, decoder, code):
    copy = shutil.copytree(site, tmp_path / "site")
    project.environment["PYTHONPATH"] = str(copy)
    text = (copy / "self_test.py").read_text()
    assert old in text
    (copy / "self_test.py").write_text(text.replace(old, new))
    write_script(project.folder / "decoder", decoder)
    assert project.ctrun("selftest").code == code
