"""`ctrun evs` from end to end, with sound builds."""

import hashlib
import os
import platform
import shutil
from xml.etree import ElementTree

import pytest

from tests.lab.tools import require

NARROW = ("evs", "--test", "dec,enc,jbm")


def junit_problems(run):
    cases = ElementTree.parse(run.folder / "junit.xml").iter("testcase")
    return {c.get("name"): child.tag for c in cases for child in c if child.tag != "system-out"}


@pytest.mark.fast
def test_a_bit_exact_build_conforms(project):
    run = project.ctrun("evs")
    assert (run.code, run.verdicts, len(run.cases)) == (0, {"bit-exact"}, 14)
    assert (run.record["format"], run.record["suite"], run.record["verdict"]) == (1, "evs", "pass")
    assert (run.target["name"], run.target["conformant"]) == ("local", True)
    decoder = (project.folder / "builds/optimised/demo_dec").read_bytes()
    assert run.target["programs"]["decoder"]["sha256"] == hashlib.sha256(decoder).hexdigest()
    assert junit_problems(run) == {}
    assert not (run.folder / "outputs").exists()
    assert "local: 14/14 cases" in run.stderr
    assert "\x1b" not in run.stdout + run.stderr


def test_a_zip_is_read_in_place_and_fits_the_folders_corridor(project):
    shutil.make_archive(project.folder / "26444", "zip", project.folder, "testvec")
    shutil.rmtree(project.folder / "testvec")
    project.set("evs", vectors="26444.zip")
    project.use_build("fused")
    assert project.ctrun(*NARROW).code == 0


@pytest.mark.fast
def test_inside_the_corridor_passes_but_claims_no_conformance(project):
    project.use_build("fused")
    run = project.ctrun(*NARROW)
    assert (run.code, run.target["conformant"]) == (0, False)
    assert "claims no conformance" in run.stdout
    rms, snr, _ = run.target["tests"][0]["steps"]
    assert rms["tested"] == 8 * 76
    assert snr["passing"] > 0
    for phrase in ("Table B.2", "(at least 47 %)", "(at least 95 %)", "rms_bits = 15"):
        assert phrase in run.stdout
    assert (run.folder / "outputs/local/demo16_6400.OUT").stat().st_size == 48000


@pytest.mark.parametrize("options", [(), ("--test", "dec,enc,jbm,mos"), ("--test", "dec,mos")])
def test_without_the_mos_test_it_is_incomplete(project, options):
    project.use_build("fused")
    run = project.ctrun("evs", *options)
    assert (run.code, run.record["verdict"]) == (4, "incomplete")
    assert junit_problems(run) == {"verdict": "error"}


def test_the_mos_test_alone_passes_nothing(project):
    assert project.ctrun("evs", "--test", "mos").code == 4


@pytest.mark.fast
def test_a_seeded_bug_fails_where_it_shows(project):
    project.use_build("buggy")
    run = project.ctrun("evs")
    assert (run.code, run.record["verdict"]) == (1, "fail")
    assert run.cases["dec/demo16_6400.f06.OUT"]["first_difference"]["frame"] == 12
    assert run.cases["dec/demo16_6400.OUT"]["verdict"] == "bit-exact"
    assert run.cases["enc/demo16_6400.COD"]["figures"][0]["value"] > 1
    assert junit_problems(run)["dec/demo16_6400.f06.OUT"] == "failure"


@pytest.mark.fast
def test_a_fixed_point_build_gets_no_fallback(project):
    project.use_build("fused")
    project.set("implementation", arithmetic="Fixed")
    run = project.ctrun(*NARROW)
    assert run.code == 1
    assert "pass" not in run.verdicts


@pytest.mark.parametrize("lack", ["corridor", "reference_decoder"])
@pytest.mark.fast
def test_what_cannot_be_judged_is_incomplete(project, lack):
    project.use_build("fused")
    project.set("evs", **{lack: None})
    run = project.ctrun(*NARROW)
    assert (run.code, run.cases["enc/demo16_6400.COD"]["verdict"]) == (4, "incomplete")
    assert junit_problems(run)["enc/demo16_6400.COD"] == "error"


def test_a_decoder_alone(project):
    project.set("implementation", encoder=None)
    run = project.ctrun("evs")
    assert (run.code, len(run.cases)) == (0, 8)
    assert "decoder alone" in run.stdout
    project.ctrun("evs", "--test", "enc").refused("implementation.encoder")


def test_a_package_that_lacks_a_script_cannot_show_conformance(project):
    (project.folder / "testvec/Readme_AMRWB_IO_dec.txt").write_text("# nothing\n")
    run = project.ctrun("evs")
    assert (run.code, run.target["conformant"]) == (4, False)
    assert "Readme_AMRWB_IO_dec.txt has no case" in project.ctrun("evs", "--test", "dec").stdout
    (project.folder / "testvec/Readme_JBM_dec.txt").unlink()
    run = project.ctrun("evs")
    assert run.code == 4
    assert "lacks Readme_JBM_dec.txt" in run.stdout
    project.ctrun("evs", "--test", "jbm").refused("matches no case")


def test_selection(project):
    run = project.ctrun("evs", "-k", "DEC/*_2440*", "-k", "demo32_sw.COD")
    assert (run.code, list(run.cases)) == (0, ["dec/demo8_2440.OUT", "enc/demo32_sw.COD"])
    assert run.target["conformant"] is False
    project.ctrun("evs", "-k", "nothing*").refused("matches no case")
    project.ctrun("evs", "--test", "decc").refused("Did you mean dec?")


def test_several_targets_get_a_verdict_each(project):
    project.set("targets.other", kind="local", decoder="builds/buggy/demo_dec")
    run = project.ctrun("--target", "local", "evs", "--target", "other", "--test", "dec")
    assert (run.code, [target["verdict"] for target in run.record["targets"]]) == (
        1,
        ["pass", "fail"],
    )


def test_outputs_made_elsewhere(project):
    project.use_build("fused")
    direct = project.ctrun("--out", "first", *NARROW, "--keep-all")
    outputs = direct.folder / "outputs/local"
    (outputs / "demo8_2440.OUT").rename(outputs / "DEMO8_2440.out")
    project.set("implementation", encoder=None, decoder=None)
    run = project.ctrun(*NARROW, "--outputs", outputs)
    assert (run.code, run.target["tests"]) == (0, direct.target["tests"])

    (outputs / "demo32_sw.OUT").unlink()
    (outputs / "demo48_4800.OUT").write_bytes(b"")
    run = project.ctrun(*NARROW, "--outputs", outputs, "--resume")
    failed = [case["reason"] for case in run.cases.values() if case["verdict"] == "fail"]
    assert (run.code, failed) == (1, ["demo32_sw.OUT is missing", "demo48_4800.OUT is empty"])
    project.ctrun("evs", "--outputs", "nowhere").refused("nowhere")
    project.ctrun("--out", "first", "evs", "--outputs", outputs).refused("inside the run folder")


def test_an_aarch64_build_on_the_board(project, board, arm_build):
    project.set("targets.aarch64-board", **board.settings())
    command = ("--target", "aarch64-board", "evs", "-k", "*demo16_6400*")
    if board.sh("uname -m") != f"{platform.machine()}\n":
        project.ctrun(*command).refused(
            "but the target is aarch64", "targets.aarch64-board.decoder"
        )
    programs = {"encoder": str(arm_build / "demo_cod"), "decoder": str(arm_build / "demo_dec")}
    project.set("targets.aarch64-board", **programs)
    run = project.ctrun(*command)
    assert (run.code, run.verdicts, len(run.cases)) == (0, {"pass"}, 4)
    assert run.target["identity"]["machine"] == "aarch64"
    assert board.sh("ls -d /tmp/ctrun* 2>/dev/null") == ""


def test_an_aarch64_build_through_a_launcher(project, arm_build):
    project.set("implementation", decoder=str(arm_build / "demo_dec"))
    project.set("targets.local", launcher=require("qemu-aarch64-static"))
    assert project.ctrun("evs", "-k", "dec/demo8*").verdicts == {"pass"}


def test_an_encoder_that_ignores_dtx_is_pointed_out(project):
    project.wrap("encoder", 'shift; codec "$@"')
    run = project.ctrun("evs", "-k", "enc/demo16_dtx*")
    assert "frames with a different size" in run.cases["enc/demo16_dtx_3200.COD"]["reason"]


def test_a_closed_pipe_costs_neither_the_record_nor_the_exit_code(project):
    with project.start("evs") as process:
        process.stdout.close()
        process.stderr.close()
    assert process.returncode == 0
    assert (project.folder / "ctrun-run/results.json").exists()


def test_names_that_the_locale_or_utf8_cannot_spell(project):
    project.set("implementation", name="Müller")
    project.folder = project.folder.rename(project.folder.with_name(os.fsdecode(b"M\xfcller")))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = project.ctrun("evs", "--test", "jbm", env={**os.environ, **ascii_only})
    assert (run.code, run.record["implementation"]["name"]) == (0, "Müller")


def test_the_ratios_of_table_b2_fail_only_the_whole_package(project):
    project.use_build("fused")
    project.set("evs.readings", rms_bits=24, count_bit_exact_files=False)
    whole = project.ctrun("evs", "--test", "dec,jbm", "-k", "*")
    assert (whole.code, whole.target["statement"]) == (
        1,
        "Not conformant: too few frames passing at RMS.",
    )
    for selection in (("--test", "dec"), ("-k", "dec/demo48*")):
        part = project.ctrun("evs", *selection)
        assert (part.code, part.target["tests"][0]["verdict"]) == (4, "incomplete")
        assert "meant for the whole package" in part.target["statement"]
        assert "Not conformant" not in part.stdout
