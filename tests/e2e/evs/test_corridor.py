import json
import shutil
import subprocess

import numpy as np
import pytest

CASE = "dec/demo16_6400.OUT"


def limits(folder, case_id):
    name = json.loads((folder / "manifest.json").read_text())["cases"][case_id]["limits_sha256"]
    return folder / "limits" / f"{name}.f64"


@pytest.fixture
def outputs(demo):
    return demo / "ctrun-run/outputs"


def test_it_is_the_envelope_of_its_builds(project, outputs, tmp_path):
    def measured(key, reference, test):
        run = project.ctrun("compare", reference, test, "--rate", "16000", "--json")
        return json.loads(run.stdout)[key]

    reference, snrs, mlds = "testvec/testv/decoded/wb/demo16_6400.OUT", [], []
    for build in outputs.iterdir():
        snrs.append(measured("snr", reference, build / "demo16_6400.OUT"))
        decode = [project.folder / "builds/reference/demo_dec", "16", build / "demo16_6400.COD"]
        subprocess.run([*decode, tmp_path / "decoded"], check=True)
        mlds.append(measured("mld", reference, tmp_path / "decoded"))
    corridor = project.folder / "corridor"
    assert np.fromfile(limits(corridor, CASE)) == pytest.approx(np.min(snrs, axis=0))
    assert np.fromfile(limits(corridor, "enc/demo16_6400.COD")) == pytest.approx(
        np.max(mlds, axis=0)
    )


def test_an_unsound_build_fails_when_left_out(project, outputs):
    project.use_build("buggy")
    project.ctrun("evs", "--keep-all")
    sources = ["--from", outputs / "distributed", "--from", "ctrun-run/outputs/local"]
    run = project.ctrun("corridor", "--write", "corridor", *sources)
    builds = json.loads((project.folder / "corridor/manifest.json").read_text())["builds"]
    assert [test["verdict"] for test in builds[1]["left_out"]] == ["fail", "fail"]
    assert builds[1]["bit_exact_cases"] == 6
    assert "make the corridor wider: " in run.stdout
    assert "`ctrun evs --twin` tells rounding from a bug" in run.stdout
    assert len(list((project.folder / "corridor/limits").glob("*.f64"))) <= 14
    assert "make the corridor wider: local" in project.ctrun("evs").stdout


def test_a_build_with_a_gap_makes_no_corridor(project, outputs):
    shutil.copytree(outputs / "distributed", project.folder / "partial")
    (project.folder / "partial/demo32_sw.OUT").write_bytes(b"xx")
    project.ctrun("corridor", "--write", "new", "--from", "partial").refused("partial", "too short")
    assert not (project.folder / "new").exists()


def test_it_replaces_no_other_folder(project, outputs):
    run = project.ctrun("corridor", "--write", "testvec", "--from", outputs / "distributed")
    run.refused("testvec", "not a corridor")
    narrowed = ("--from", outputs / "distributed", "--test", "jbm")
    project.ctrun("corridor", "--write", "corridor", *narrowed).refused("13 cases", "would drop")


def test_other_vectors_or_readings_make_it_incomplete(project):
    project.use_build("fused")
    project.set("evs.readings", snr_epsilon=1e-6)
    assert "another snr_epsilon" in project.ctrun("evs", "-k", CASE).cases[CASE]["reason"]
    with (project.folder / "testvec/testv/decoded/wb/demo16_6400.OUT").open("r+b") as reference:
        reference.write(b"\1")
    run = project.ctrun("evs", "-k", CASE)
    assert (run.code, run.verdicts) == (4, {"incomplete"})
    assert "other vectors" in run.stdout


def test_a_damaged_corridor_is_refused(project):
    project.use_build("fused")
    corridor = project.folder / "corridor"
    np.full(76, -999.0).tofile(limits(corridor, CASE))
    project.ctrun("evs", "-k", CASE).refused("manifest's hash")
    (corridor / "manifest.json").write_text('{"format": 2}')
    project.ctrun("evs").refused("Upgrade ctrun")
    (corridor / "manifest.json").write_text("[" * 9999)
    project.ctrun("evs").refused("manifest.json")
    project.ctrun("evs", "--corridor", "nowhere").refused("nowhere")


def test_it_says_which_builds_agree_and_which_sets_each_limit(project, outputs):
    shutil.copytree(outputs / "distributed", project.folder / "twin")
    sources = [f"--from={path}" for path in (*sorted(outputs.iterdir()), "twin")]
    run = project.ctrun("corridor", "--write", "new", *sources)
    assert "Bit-exact with each other: distributed, twin\n" in run.stdout
    assert project.ctrun("corridor", "--show", "new").stdout in run.stdout

    reference = "testvec/testv/decoded/wb/demo16_6400.OUT"
    snrs = {
        build.name: json.loads(
            project.ctrun("compare", reference, build / CASE[4:], "--rate=16000", "--json").stdout
        )["snr"]
        for build in [*sorted(outputs.iterdir()), project.folder / "twin"]
    }
    lines = project.ctrun("corridor", "--show", "new", "-k", CASE).stdout.splitlines()[1:]
    assert len(lines) == 76
    for frame, line in enumerate(lines):
        lowest = min(snr[frame] for snr in snrs.values())
        setters = [name for name, snr in snrs.items() if snr[frame] == lowest]
        assert line.endswith(f"{lowest:.3f}  {'all' if len(setters) == 4 else ', '.join(setters)}")


def test_fewer_builds_can_only_tighten_it(project, outputs):
    project.ctrun("corridor", "--write", "new", "--from", outputs / "distributed", "--test=dec")
    run = project.ctrun("corridor", "--diff", "corridor", "new")
    assert run.code == 1
    for fact in ("Builds removed (2): excess-precision, reassociated", "Cases removed (7)"):
        assert fact in run.stdout
    row = next(line.split() for line in run.stdout.splitlines() if line.startswith(CASE))
    drop = np.fromfile(limits(project.folder / "new", CASE)) - np.fromfile(
        limits(project.folder / "corridor", CASE)
    )
    assert row[1:] == ["76", "0", "0.000", str((drop > 0).sum()), f"{drop.max():.3f}"]
    assert project.ctrun("corridor", "--diff", "new", "new").code == 0
    project.ctrun("corridor", "--diff", "new", "testvec").refused("manifest.json")
    project.ctrun("corridor").refused("one of --write")


def test_an_iut_that_is_in_the_corridor_is_told_so(project, outputs):
    project.use_build("fused")
    assert "same_as_corridor_build" not in project.ctrun("evs", "--test=dec,enc").target
    project.use_build("buggy")
    project.ctrun("--out", "first", "evs", "--keep-all")
    (project.folder / "first/outputs/local").rename(project.folder / "ours")
    project.ctrun("corridor", "--write=corridor", "--from=ours", "--from", outputs / "distributed")
    run = project.ctrun("evs", "--test=enc")
    assert (run.code, run.target["same_as_corridor_build"]) == (0, ["ours"])
    verdict = run.stdout.splitlines()[-1]
    assert "The encoder's outputs equal those of ours in the corridor" in verdict
    assert "Left out of the corridor, ours fails (6 cases: 6 failed)" in verdict

    project.set("implementation", decoder="builds/distributed/demo_dec")
    target = project.ctrun("evs", "--test=dec,enc").target
    assert "same_as_corridor_build" not in target
    assert "The decoder's outputs equal those of distributed" in target["statement"]


def test_a_corridor_without_its_builds_hashes_still_judges(project):
    path = project.folder / "corridor/manifest.json"
    manifest = json.loads(path.read_text())
    for case in manifest["cases"].values():
        del case["outputs_sha256"], case["scores"]
    path.write_text(json.dumps(manifest))
    project.use_build("distributed")
    run = project.ctrun("evs", "--test=dec,enc,jbm")
    assert (run.code, "same_as_corridor_build" in run.target) == (0, False)


def test_a_reference_decoder_that_breaks_down_after_its_proof_sets_no_limit(project, outputs):
    body = 'codec "$@"; [ "$out" != decoded ] || { tr "\\0" "\\77" <"$out" >x; mv x "$out"; }'
    project.wrap("decoder", body, table="evs", key="reference_decoder")
    source = ("--from", outputs / "distributed", "-k", "enc/demo16_6400.COD")
    run = project.ctrun("corridor", "--write", "new", *source)
    assert (run.code, "no longer decodes" in run.stderr) == (3, True)
    assert not (project.folder / "new").exists()
