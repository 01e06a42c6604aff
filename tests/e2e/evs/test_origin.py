"""Which package this is, and `ctrun vectors`, which makes one."""

import hashlib
import json
import shutil

import pytest

from ctrun.runner.api import run_evs
from ctrun.runner.suites.evs.package import origin


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.fixture
def draft(project):
    """The demo's package, less every file that a case makes."""
    folder = project.folder / "testvec"
    shutil.rmtree(folder / "testv/decoded")
    for bitstream in folder.glob("testv/bitstreams/*/*.COD"):
        if ".f06" not in bitstream.name:
            bitstream.unlink()
    return folder


def test_it_makes_the_package_again_from_scripts_and_inputs(project, draft, demo):
    project.ctrun("evs").refused("the package has no file")
    before = files_in(draft)
    project.use_build("reference")
    run = project.ctrun("vectors", "--write", "new")
    assert (run.code, "Wrote new: 14 cases" in run.stdout, files_in(draft)) == (0, True, before)
    (project.folder / "new/ctrun-vectors.json").unlink()
    assert files_in(project.folder / "new") == files_in(demo / "testvec")


def test_a_fixed_point_team_gets_its_own_package_from_a_zip(project, openssh):
    shutil.make_archive(project.folder / "26444", "zip", project.folder, "testvec")
    project.set("evs", vectors="26444.zip", reference_decoder=None)
    project.use_build("fixed")
    project.set("implementation", arithmetic="fixed", name="our codec")
    run = project.ctrun("evs")
    assert (run.code, "package is not of the other kind" in run.target["statement"]) == (1, True)

    project.set("targets.board", **openssh.settings())
    assert project.ctrun("--target=board", "vectors", "--write", "own").code == 0
    project.set("evs", vectors="own")
    run = project.ctrun("evs")
    assert (run.code, run.verdicts) == (0, {"bit-exact"})
    assert "fixed-point package that `ctrun vectors` made with our codec" in run.stdout

    project.use_build("optimised")
    project.set("implementation", arithmetic="float")
    run = project.ctrun("evs")
    assert "The package is of the other kind: it is for fixed-point builds" in run.stderr
    assert "The package is of the other kind" in run.stdout
    assert "same build" not in run.stdout


def test_an_ordinary_bug_gets_no_hint_at_the_package(project):
    project.use_build("buggy")
    assert "other kind" not in project.ctrun("evs").stdout


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("echo oops; kill -SEGV $$", "crashed with SIGSEGV.\n| oops"),
        ("true", "missing or empty"),
        ('codec "$@"; truncate -s -640 "$out"', "wrong length"),
    ],
)
def test_a_build_that_goes_wrong_makes_no_package(project, body, problem):
    project.wrap("decoder", body)
    before = set(project.folder.iterdir())
    run = project.ctrun("vectors", "--write", "new")
    assert (run.code, problem in run.stderr, set(project.folder.iterdir())) == (1, True, before)


def test_what_it_refuses(project, draft):
    def refused(*phrases, lines=""):
        (draft / "Readme_JBM_dec.txt").write_text(lines)
        project.ctrun("vectors", "--write", "new").refused(*phrases)
        assert not (project.folder / "new").exists()

    project.ctrun("vectors", "--write", "corridor").refused("corridor: it exists already")
    refused("reads gone.COD", lines="$DEC_BIN 16 gone.COD a.OUT\n$DIFF_BIN ref.OUT a.OUT")
    refused("never be made", lines="$DEC_BIN 16 ref.OUT a.OUT\n$DIFF_BIN ref.OUT a.OUT")
    lossy = "$DEC_BIN 16 testv/bitstreams/wb/demo16_6400.f06.COD a.OUT\n$DIFF_BIN {} a.OUT"
    refused("points out of the package", lines=lossy.format("../ref.OUT"))
    refused("another case has", lines=lossy.format("TESTV/decoded/wb/demo16_6400.OUT"))
    project.set("implementation", encoder=None)
    refused("Set implementation.encoder")


@pytest.mark.parametrize(("arithmetic", "mismatch"), [("float", False), ("fixed", True)])
def test_3gpps_packages_are_known_by_a_hash(project, monkeypatch, arithmetic, mismatch):
    assert sorted(origin.PACKAGES_OF_3GPP.values()) == [("16.5", "fixed"), ("16.5", "float")]
    (project.folder / "testvec" / origin.IDENTIFYING_FILE.replace("stv16", "STV16")).write_bytes(
        b"mark"
    )
    digest = hashlib.sha256(b"mark").hexdigest()
    monkeypatch.setitem(origin.PACKAGES_OF_3GPP, digest, ("16.5", arithmetic))
    project.use_build("buggy")
    record = run_evs(project.folder / "ctrun.toml", out=project.folder / "run", tests="jbm")
    assert record.sources["package"]["origin"]["name"] == "TS 26.444 version 16.5"
    assert record.notes[0].startswith(f"This is 3GPP's {arithmetic}")
    assert ("of the other kind" in record.targets[0].statement) == mismatch


def test_a_damaged_note_of_origin_is_refused(project):
    (project.folder / "testvec/ctrun-vectors.json").write_text(json.dumps({"format": 2}))
    project.ctrun("evs").refused("ctrun-vectors.json cannot be read")


def test_a_note_of_origin_cannot_make_a_package_3gpps(project):
    note = {"name": "TS 26.444 version 16.5", "arithmetic": "float"}
    (project.folder / "testvec/ctrun-vectors.json").write_text(json.dumps(note))
    run_evs(project.folder / "ctrun.toml", out=project.folder / "run", tests="jbm")
    assert "testvec: not known as 3GPP" in (project.folder / "run/statement.html").read_text()


def test_a_fixed_point_banner_under_the_default_arithmetic_is_pointed_out(project):
    project.wrap("decoder", ': EVS Codec 3GPP TS26.452; codec "$@"', "fixed")
    run = project.ctrun("evs", "--test=dec")
    for text in (run.stderr, run.target["statement"]):
        assert "The IUT says that it is the fixed-point code" in text


def test_stale_expected_files_and_a_cut_last_frame_do_not_stop_it(project):
    (project.folder / "testvec/testv/decoded/nb/demo8_2440.OUT").write_bytes(b"odd")
    with (project.folder / "testvec/testv/bitstreams/wb/demo16_6400.f06.COD").open("ab") as lossy:
        lossy.write(bytes.fromhex("216b 0005 7f00"))
    assert project.ctrun("vectors", "--write", "new").code == 0
    project.set("evs", vectors="new")
    assert project.ctrun("evs").verdicts == {"bit-exact"}
