"""A package that Windows programs made, as 3GPP's is, with those programs as the references."""

import shutil
import signal

import pytest

from tests.lab.tools import eventually
from tests.lab.wine import wine_processes


@pytest.fixture
def project(project, windows_build, wine_cache):
    (project.folder / "windows").symlink_to(windows_build)
    project.set("implementation", encoder="windows/demo_cod.exe", decoder="windows/demo_dec.exe")
    assert project.ctrun("vectors", "--write", "package").code == 0
    project.set("evs", vectors="package", corridor=None, reference_decoder="windows/demo_dec.exe")
    return project


def make_corridor(project, demo):
    """Its builds decode the first package's bitstreams, so only the encoder's part is of use."""
    sources = [f"--from={path}" for path in (demo / "ctrun-run/outputs").iterdir()]
    made = project.ctrun("corridor", "--write", "new", "-k", "enc/demo16_6400*", *sources)
    assert made.code == 0, made
    project.set("evs", corridor="new")


def encoder_test(project, build):
    project.use_build(build)
    return project.ctrun("evs", "-k", "enc/demo16_6400*")


def test_the_windows_build_is_the_iut_and_the_reference_decoder(project, demo):
    run = project.ctrun("evs")
    assert (run.code, run.verdicts, len(run.cases)) == (0, {"bit-exact"}, 14)
    assert run.target["identity"]["wine"].startswith("wine-")
    assert "This same build made the package" in run.target["statement"]

    make_corridor(project, demo)
    sound, buggy = (encoder_test(project, build).verdicts for build in ("fused", "buggy"))
    assert (sound, buggy) == ({"pass"}, {"fail"})

    project.set("evs", reference_decoder="builds/reference/demo_dec")
    calls = project.count_calls("encoder", "fused")
    project.ctrun("evs").refused("does not reproduce", "Linux builds", "EVS_dec.exe", "Wine")
    assert calls() == 0


def test_the_mos_references_are_windows_programs(project, demo):
    shutil.copytree(demo / "mos", project.folder / "mos")
    fixed = {"fixed_encoder": "windows/demo_cod.exe", "fixed_decoder": "windows/demo_dec.exe"}
    project.set("evs.mos", conditions="mos/conditions.csv", music="mos/music", **fixed)
    project.set("evs.mos", cache="cache")
    scorer = {"command": "mos/demo_scorer {reference} {degraded}", "pattern": r": (\S+)"}
    project.set("evs.mos.scorer", **scorer)
    project.use_build("buggy")
    run = project.ctrun("evs", "--test", "mos", "-k", "wb-jitter")
    scores = run.cases["mos/wb-jitter"]["scores"]
    assert (run.code, scores["A"] > scores["B"] + 0.14) == (1, True)
    assert "Wine" in run.record["sources"]["mos"]["platform"]


def test_kill_9_leaves_no_process_and_no_file(project, tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    monkeypatch.setenv("TMPDIR", str(work))
    project.wrap("encoder", 'touch "$here/started"; sleep 600')
    process = project.start("evs", "--test", "enc")
    eventually((project.folder / "started").exists, 120)
    assert wine_processes(work)
    process.send_signal(signal.SIGKILL)
    project.finish(process)
    eventually(lambda: not wine_processes(work) and not any(work.iterdir()))


def test_the_references_run_in_the_sandbox_that_the_wine_recipe_makes(project, demo, engine):
    make_corridor(project, demo)
    on_the_host = encoder_test(project, "fused").cases
    project.environment = engine.environment
    project.set("images", base=engine.debian, network="host")
    project.set("targets.wine-box", kind="docker")
    project.set("evs", reference_target="wine-box")
    run = encoder_test(project, "fused")
    assert (run.code, run.record["sources"]["reference_decoder"]["target"]) == (0, "wine-box"), run
    assert [c["figures"] for c in run.cases.values()] == [
        c["figures"] for c in on_the_host.values()
    ]
    eventually(lambda: not engine.remains())

    project.set("implementation", encoder=None, decoder="windows/demo_dec.exe")
    assert project.ctrun("--target=wine-box", "evs", "--test=dec,jbm").verdicts == {"bit-exact"}
    project.use_build("fused")
    project.ctrun("--target=wine-box", "evs").refused("targets.wine-box.image is missing")
