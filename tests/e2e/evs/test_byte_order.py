"""The demo codec on PowerPC. Like EVS, it reads and writes words in its machine's byte order."""

import json
import os
import shutil
import subprocess

import pytest

from ctrun.runner.demo.builds import PROGRAMS, compile_codec
from ctrun.targets.contract.bench import job
from tests.lab.programs import compile_c
from tests.lab.tools import require
from tests.project import write_script
from tests.source_project import edit, use_source

COMPILER, QEMU = "powerpc-linux-gnu-gcc", "qemu-ppc-static"
FLAGS = "-O2 -ffp-contract=off -static"
LOSSY = "dec/demo16_6400.f06.OUT"
SMALL = ("evs", "-k", "*demo8_2440*")


@pytest.fixture(scope="module")
def powerpc_build(tmp_path_factory):
    compile_codec(folder := tmp_path_factory.mktemp("powerpc"), FLAGS, [require(COMPILER, QEMU)])
    return folder


@pytest.fixture
def powerpc(project, powerpc_build):
    programs = {role: str(powerpc_build / name) for role, name in PROGRAMS.items()}
    project.set("implementation", arithmetic="fixed", **programs)
    project.set("targets.local", launcher=QEMU, byte_order="big")
    return project


def test_every_kind_of_file_is_bit_exact(powerpc):
    run = powerpc.ctrun("evs", "-k", "enc/demo32_sw*", "-k", "jbm/*", "-k", LOSSY, "--keep-all")
    assert (run.code, len(run.cases), run.verdicts) == (0, 3, {"bit-exact"})
    assert "byte_order" not in run.stdout + run.stderr
    (kept,) = run.folder.glob("outputs/**/demo32_sw.COD")
    assert kept.read_bytes().startswith(b"\x21\x6b")


def test_a_missing_key_is_suggested_and_its_results_are_not_reused(powerpc):
    powerpc.set("targets.local", byte_order=None)
    advice = 'set targets.local.byte_order = "big"'
    run = powerpc.ctrun(*SMALL)
    assert (run.code, run.verdicts) == (1, {"fail"})
    assert run.stderr.index(advice) < run.stderr.index("local: 0/2")
    assert any("has swapped bytes" in note and advice in note for note in run.record["notes"])
    powerpc.set("targets.local", byte_order="little")
    run = powerpc.ctrun("evs", "-k", "dec/demo8*", "--resume")
    assert advice not in run.stderr
    assert any("rejects the input" in note and advice in note for note in run.record["notes"])
    powerpc.set("targets.local", byte_order="big")
    assert powerpc.ctrun(*SMALL, "--resume").verdicts == {"bit-exact"}


def test_the_key_on_a_little_endian_program_is_named(project):
    project.set("targets.local", byte_order="big")
    run = project.ctrun(*SMALL)
    assert (run.code, run.verdicts) == (1, {"fail"})
    assert 'set targets.local.byte_order = "little"' in run.stdout
    for said in (run.stderr, project.ctrun("doctor").stdout):
        assert "is a little-endian program" in said


def test_a_damaged_output_never_passes(project):
    swap = 'dd conv=swab status=none <"$2" >little; codec "$1" little o; dd conv=swab <o >"$out"'
    damage = 'case $out in *demo8*) printf x >>"$out" ;; *f06*) cp o "$out" ;; esac'
    project.wrap("decoder", f"{swap}; {damage}")
    project.set("targets.local", byte_order="big")
    cases = project.ctrun("evs", "-k", "dec/demo8*", "-k", "dec/demo16_6400*").cases
    assert cases["dec/demo16_6400.OUT"]["verdict"] == "bit-exact"
    assert cases["dec/demo8_2440.OUT"]["reason"] == "too long: 24,001 bytes, not 24,000"
    assert cases[LOSSY]["verdict"] == "fail"


def test_the_mos_test_scores_what_a_little_endian_build_scores(powerpc, demo):
    shutil.copytree(demo / "mos", powerpc.folder / "mos")
    (powerpc.folder / "mos/music/low.wav").unlink()
    (powerpc.folder / "mos/conditions.csv").write_text(
        "name,bandwidth,rate,dtx,material,level,noise,snr,erasures,delays\n"
        "all,NB,16400-24400,off,music,-26,,,,jitter\n"
    )
    fixed = {f"fixed_{role}": f"builds/fixed/{name}" for role, name in PROGRAMS.items()}
    powerpc.set("evs.mos", conditions="mos/conditions.csv", music="mos/music", cache="c", **fixed)
    powerpc.set(
        "evs.mos.scorer", command="mos/demo_scorer {reference} {degraded}", pattern=r": (\S+)"
    )
    powerpc.set("implementation", arithmetic=None)
    little = {role: f"builds/reference/{name}" for role, name in PROGRAMS.items()}
    powerpc.set("targets.little", kind="local", **little)
    run = powerpc.ctrun("--target", "local", "--target", "little", "evs", "--test", "mos")
    big, little = (target["cases"][0]["scores"] for target in run.record["targets"])
    assert (len(big), big) == (4, little)


def test_the_twin_repro_and_bisect_find_a_bug_in_a_simulator(project, powerpc_build):
    use_source(project)
    line = edit(project.folder / "port/decoder.c", "0.75f", "0.5f")
    project.set("rows.vendor", compiler=COMPILER, flags=FLAGS, link_flags="-static")
    write_script(project.folder / "sim", f'exec {QEMU} "$2" $1')
    project.set("targets.local", launcher="./sim '{args}' {program}", byte_order="big")
    run = project.ctrun("evs", "--twin", "-k", LOSSY, "-k", "dec/demo8*")
    twins = {name: (case["verdict"], case["twin"]) for name, case in run.cases.items()}
    assert twins == {LOSSY: ("fail", "differs"), "dec/demo8_2440.OUT": ("bit-exact", "same")}
    assert json.loads(project.ctrun("bisect", LOSSY, "--json").stdout)["lines"] == [
        f"decoder.c:{line}"
    ]

    def script(*command):
        words = ["sh", "repro/run.sh", *command]
        return subprocess.run(words, cwd=project.folder, env=project.environment).returncode

    written = project.ctrun("repro", "ctrun-run", LOSSY, "--failure", "--out", "repro")
    assert "big-endian" in written.stdout
    (actual,) = project.folder.glob("repro/actual/*")
    assert script() == 1
    assert (project.folder / "repro" / actual.name).read_bytes() == actual.read_bytes()
    good = QEMU, os.fspath(powerpc_build / "demo_dec")
    assert script(*good) == 0
    project.set("targets.local", byte_order=None)
    assert script() == 202
    (project.folder / "ctrun.toml").unlink()  # as on a machine without ctrun
    assert script(*good) == 0


def test_qemu_for_big_endian_arm_takes_an_aarch64_program(bench_on, tmp_path):
    exit_7 = 'void _start(void) { __asm__("mov x0, 7; mov x8, 93; svc 0"); }'
    (source := tmp_path / "exit.c").write_text(exit_7)
    flags = "-mbig-endian", "-nostdlib", "-static"
    program = compile_c("aarch64-linux-gnu-gcc", tmp_path / "exit", *flags, source)
    target = bench_on("host").open(program, launcher=require("qemu-aarch64_be-static"))
    assert (target.programs["iut"].byte_order, target.run(job()).exit_status.code) == ("big", 7)
