"""A wrong set-up or a lab fault gets its own exit code, and is never the IUT's failure."""

import json
import os
import shutil

import pytest

from ctrun.runner.demo.builds import compile_codec
from tests.lab.tools import free_port, require


def test_a_missing_program_or_package(project):
    project.set("implementation", decoder="gone")
    project.ctrun("evs").refused("gone: No such file", "implementation.decoder")
    project.set("evs", vectors="lost.zip")
    project.ctrun("evs").refused("lost.zip", "evs.vectors")
    project.set("evs", vectors="corridor")
    project.ctrun("evs").refused("none of the scripts")
    assert not (project.folder / "ctrun-run").exists()


def test_a_damaged_zip(project):
    archive = project.folder / "v.zip"
    shutil.make_archive(archive.with_suffix(""), "zip", project.folder / "testvec")
    project.set("evs", vectors="v.zip")
    content = bytearray(archive.read_bytes())
    content[content.index(b"demo48_4800.OUT") + 5000] ^= 0xFF
    archive.write_bytes(content)
    project.ctrun("evs").refused("demo48_4800.OUT: damaged")
    archive.write_bytes(content[:-100])
    project.ctrun("evs").refused("v.zip", "whole ZIP")


@pytest.mark.parametrize(
    ("path", "size", "case"),
    [
        ("decoded/nb/demo8_2440.OUT", 3200, "dec/demo8*"),
        ("bitstreams/nb/demo8_2440.COD", 3000, "dec/demo8*"),
        ("bitstreams/nb/demo8_2440.COD", 3000, "enc/demo8*"),
        ("bitstreams/wb/demo16_6400.RTP", 30000, "jbm/*"),
        ("input/nb/demo8.INP", 3200, "enc/demo8*"),
    ],
)
def test_a_file_of_the_package_that_is_cut_short(project, path, size, case):
    os.truncate(project.folder / "testvec/testv" / path, size)
    project.ctrun("evs", "-k", case).refused(path, "damaged")


def test_a_reference_decoder_that_is_not_the_reference(project):
    project.use_build("fused")
    project.set("evs", reference_decoder="builds/distributed/demo_dec")
    project.ctrun("evs", "--test", "enc").refused("does not reproduce", "evs.reference_decoder")


def test_the_reference_decoder_is_checked_even_where_the_package_has_no_decoded_twin(project):
    project.use_build("buggy")
    (project.folder / "testvec/Readme_AMRWB_IO_dec.txt").unlink()
    silent = 'codec "$@"; size=$(wc -c <"$out"); head -c $size /dev/zero >"$out"'
    project.wrap("decoder", silent, table="evs", key="reference_decoder")
    project.ctrun("evs", "-k", "enc/demo16_2385.COD").refused("does not reproduce")


def test_an_unreachable_board(project, openssh):
    project.set("targets.board", **openssh.settings(port=free_port()))
    run = project.ctrun("--target", "board", "evs")
    assert (run.code, run.record["verdict"], run.verdicts) == (3, "error", {"error"})
    assert run.stdout.count("cannot reach") == 1
    assert "cannot reach" in run.stderr


def test_a_failure_outranks_a_lab_fault(project, openssh):
    project.use_build("buggy")
    project.set("targets.board", **openssh.settings(port=free_port()))
    run = project.ctrun("--target", "board", "--target", "local", "evs", "--test", "jbm")
    assert (run.code, [target["verdict"] for target in run.record["targets"]]) == (
        1,
        ["error", "fail"],
    )


def test_a_refused_login_loses_no_earlier_result(project, openssh):
    earlier = project.ctrun("evs", "--test", "jbm").record
    project.set("targets.board", **openssh.settings(user="nobody", password_env="BOARD_PASSWORD"))
    run = project.ctrun("--target", "board", "evs", env={**os.environ, "BOARD_PASSWORD": "hunter2"})
    run.refused("board: ", "refused the login")
    assert "hunter2" not in run.stdout + run.stderr
    assert not (run.folder / "results.json").exists()
    assert json.loads((run.folder / "results.json.old").read_text()) == earlier


def test_a_set_up_error_in_mid_run_still_leaves_a_record(project):
    project.use_build("buggy")
    stored = 'grep -q \'"verdict": "{}"\' "$here/ctrun-run/journal.jsonl"'.format
    wait = f"until {stored('fail')} && {stored('bit-exact')}; do sleep 0.1; done"
    project.wrap("encoder", f'{wait}; echo >>"$0"; codec "$@"')
    run = project.ctrun("--jobs", "14", "evs")  # a slot for each case, so that none waits for one
    run.refused("changed during the run")
    assert run.verdicts == {"bit-exact", "fail", "incomplete"}


def test_a_bitstream_that_is_no_bitstream(project):
    (project.folder / "testvec/testv/bitstreams/nb/demo8_2440.COD").write_text("version lfs/v1")
    project.ctrun("evs", "-k", "dec/demo8*").refused("demo8_2440.COD is damaged")


def test_a_script_that_is_cut_off(project):
    with (project.folder / "testvec/Readme_EVS_dec.txt").open("a") as script:
        script.write("$DEC_B")
    project.ctrun("evs").refused("Readme_EVS_dec.txt, line", "$DEC_B")


def test_a_reference_decoder_that_the_corridor_does_not_know(project):
    project.use_build("buggy")
    for script in project.folder.glob("testvec/Readme_*_dec.txt"):
        script.unlink()
    project.set("evs", reference_decoder="builds/distributed/demo_dec")
    run = project.ctrun("evs", "-k", "enc/demo16_6400.COD")
    assert (run.code, "another reference decoder" in run.stdout) == (4, True)


def test_a_killed_reference_decoder_is_the_labs_fault(project):
    project.use_build("fused")
    project.wrap("decoder", "kill -9 $$", table="evs", key="reference_decoder")
    assert project.ctrun("evs", "-k", "enc/demo16_6400.COD").code == 3


def test_a_program_that_never_started_has_not_failed(project, arm_build, tmp_path):
    project.wrap("decoder", '/no/EVS_dec "$@"')
    run = project.ctrun("evs", "--test", "jbm")
    assert (run.code, "could not be started" in run.stdout) == (3, True)

    qemu = require("qemu-aarch64-static")
    project.set("implementation", decoder=str(arm_build / "demo_dec"))
    project.set("targets.local", launcher=[qemu, "-cpu", "nosuch"])
    assert project.ctrun("evs", "--test", "jbm").code == 3

    compile_codec(tmp_path, "-O0", [require("aarch64-linux-gnu-gcc")])
    project.set("implementation", decoder=str(tmp_path / "demo_dec"))
    project.set("targets.local", launcher=[qemu])
    project.ctrun("evs", "--test", "jbm").refused("cannot start", "ld-linux-aarch64")
    project.set("targets.local", launcher=[qemu, "-L", "/usr/aarch64-linux-gnu"])
    assert project.ctrun("evs", "--test", "jbm").code == 0


@pytest.mark.parametrize("fault", ["exit 1", 'tr "\\0" "\\77" <"$out" >x; mv x "$out"'])
def test_a_reference_decoder_that_breaks_down_after_its_proof_is_the_labs_fault(project, fault):
    body = f'codec "$@"; [ ! -e "$here/broken" ] || {{ {fault}; }}'
    project.wrap("decoder", body, table="evs", key="reference_decoder")
    project.wrap("encoder", 'touch "$here/broken"; codec "$@"', "fused")
    run = project.ctrun("evs", "-k", "enc/demo16_6400.COD")
    assert (run.code, "no longer decodes" in run.stdout) == (3, True)
