"""Whatever can stop a run stops it before the IUT has run once."""

import json
import os
import shutil

import pytest

from tests.lab.tools import free_port


@pytest.fixture
def calls(project):
    decoder, encoder = (project.count_calls(role, "fused") for role in ("decoder", "encoder"))
    return lambda: decoder() + encoder()


@pytest.mark.parametrize(
    ("path", "lost_bytes"),
    [
        ("decoded/amrwb/demo16_2385.OUT", 640),
        ("bitstreams/amrwb/demo16_2385.COD", 958),  # a whole frame
        ("bitstreams/wb/demo16_6400.f06.COD", 2),
        ("bitstreams/wb/demo16_6400.RTP", 2570),  # in a packet's header
        ("decoded/wb/demo16_6400.jbm.OUT", 16000),
        ("input/amrwb/demo16.INP", 640),
    ],
)
def test_a_file_that_is_cut_short(project, calls, path, lost_bytes):
    file = project.folder / "testvec/testv" / path
    os.truncate(file, file.stat().st_size - lost_bytes)
    project.ctrun("evs").refused(path, "damaged")
    assert calls() == 0


def test_a_damaged_member_of_a_zip(project, calls):
    archive = project.folder / "v.zip"
    shutil.make_archive(archive.with_suffix(""), "zip", project.folder / "testvec")
    content = bytearray(archive.read_bytes())
    content[content.index(b"demo16_6400.jbm.OUT") + 5000] ^= 0xFF
    archive.write_bytes(content)
    project.set("evs", vectors="v.zip")
    project.ctrun("evs").refused("demo16_6400.jbm.OUT: damaged")
    assert calls() == 0


def test_a_damaged_corridor(project, calls):
    case = json.loads((project.folder / "corridor/manifest.json").read_text())["cases"]
    name = case["enc/demo16_2385.COD"]["limits_sha256"]
    (project.folder / f"corridor/limits/{name}.f64").unlink()
    project.ctrun("evs").refused(name)
    assert calls() == 0


def test_a_reference_decoder_that_is_wrong_in_one_file_only(project, calls):
    body = 'codec "$@"; [ "$1" != 48 ] || printf x | dd of="$out" conv=notrunc 2>/dev/null'
    project.wrap("decoder", body, table="evs", key="reference_decoder")
    for selection in ([], ["-k", "enc/demo8*"]):
        project.ctrun("evs", *selection).refused("does not reproduce", "demo48_4800.OUT")
    assert calls() == 0
    doctor = project.ctrun("doctor")
    assert (doctor.code, "demo48_4800.OUT" in doctor.stdout) == (2, True)


def test_a_bitstream_that_ctrun_cannot_read_goes_first_and_may_be_bit_exact(project):
    (project.folder / "testvec/other.bit").write_bytes(b"another codec's format")
    with (project.folder / "testvec/Readme_JBM_dec.txt").open("a") as script:
        script.write("$DEC_BIN 16 other.bit o.OUT\n$DIFF_BIN other.bit o.OUT\n")
    project.set("evs", reference_decoder=None)
    log = 'echo "$out" >>"$here/order"; '
    project.wrap("decoder", log + 'case $2 in other.bit) cp $2 $3;; *) codec "$@";; esac')
    run = project.ctrun("evs", "--jobs=1")
    assert (run.code, list(run.cases)[-1]) == (0, "jbm/o.OUT")
    assert "o.OUT" in (project.folder / "order").read_text().split()[:3]
    project.use_build("optimised")
    project.ctrun("evs").refused("other.bit is damaged")


def test_the_references_run_on_another_target(project, openssh, calls):
    body = 'echo "$SSH_CONNECTION" >>"$here/links"; codec "$@"'
    project.wrap("decoder", body, table="evs", key="reference_decoder")
    project.set("evs", reference_target="box")
    project.ctrun("evs").refused("evs.reference_target: there is no target box")
    project.set("targets.box", **openssh.settings(port=free_port()))
    assert (project.ctrun("evs").code, calls()) == (3, 0)
    project.set("targets.box", **openssh.settings())
    run = project.ctrun("evs", "--test", "enc")
    assert (run.code, run.record["sources"]["reference_decoder"]["target"]) == (0, "box")
    links = (project.folder / "links").read_text().splitlines()
    assert {link.split()[-1] for link in links} == {str(openssh.port)}
    assert "target box" not in project.ctrun("doctor").stdout


def test_the_advice_on_a_reference_that_needs_a_launcher_works(project):
    (project.folder / "decode").write_text(f'"{project.folder}/builds/reference/demo_dec" "$@"')
    project.set("evs", reference_decoder="decode")
    project.ctrun("evs").refused("targets.references.launcher", 'reference_target = "references"')
    project.set("targets.references", kind="local", launcher="sh")
    project.set("evs", reference_target="references")
    assert project.ctrun("evs").code == 0
