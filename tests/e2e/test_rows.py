"""Building the demo codec for rows of Table B.8, with their real compilers."""

import json
import shutil

import pytest

from ctrun.runner.demo.builds import SOURCE
from tests.project import write_script

X86, I686, ARM = "clang-6.0_x86_64_O2", "gcc-7_i686_-O2", "clang-6_armv8_O2"
GCC_8, ITS_STAND_IN = "aarch64_gnu-gcc-8_-armv8_O2", "gcc-12_armv8_O2"
# As EVS's does, it insists on a compiler and on flags.
MAKEFILE = """\
CC = gcc
CFLAGS = -Wall -O0 -m64 -ffast-math -Xclang -menable-no-nans -xHost -DMARK=1 $(MORE)
all: demo_cod demo_dec
demo_cod: encoder.o libcodec.a
\t$(CC) $^ -lm -o $@
demo_dec: decoder.o libcodec.a
\t$(CC) $^ -lm -o $@ && strip $@
libcodec.a: codec.o
\tar rcs $@ $^
"""


@pytest.fixture
def project(project, engine, tmp_path):
    code = project.folder / "the code"
    shutil.copytree(SOURCE, code, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    (code / "Makefile").write_text(MAKEFILE)
    programs = {"encoder": "demo_cod", "decoder": "demo_dec"}
    project.set("implementation", source=code.name, build="make -j", **programs)
    project.set("images", base=engine.debian, micromamba=engine.micromamba, network="host")
    project.set("evs", reference_source=code.name)
    project.environment = {**engine.environment, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    return project


def jbm(project, target):
    return project.ctrun("--target", target, "evs", "--test", "jbm")


def write_corridor(project, folder, *rows, more=()):
    return project.ctrun("corridor", "--write", folder, *(f"--row={row}" for row in rows), *more)


def manifest(project, folder):
    return json.loads((project.folder / folder / "manifest.json").read_text())


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_corridor_over_three_architectures(project, engine):
    run = write_corridor(project, "two", X86, I686)
    assert run.code == 0, run
    measured = set(project.folder.glob("ctrun-rows/measures/*/*"))

    run = write_corridor(project, "three", X86, I686, ARM)
    assert [line for line in run.stderr.splitlines() if "building" in line] == [
        f"{ARM}: building {project.folder / 'the code'}"
    ]
    assert f"{I686}: 14/14 cases, 14 reused" in run.stderr
    new = set(project.folder.glob("ctrun-rows/measures/*/*")) - measured
    assert 0 < len({path.stem for path in new}) <= 14
    made = manifest(project, "three")
    x86, i686, _ = made["builds"]
    assert [build["provenance"]["machine"] for build in made["builds"]] == [
        *("x86_64", "i686", "aarch64")
    ]
    assert (made["reference_code"], x86["bit_exact_cases"], x86["limits_set"]) == (
        "declared",
        14,
        0,
    )
    assert i686["limits_set"] > 0
    assert [len(build["left_out"]) for build in made["builds"]] == [2, 2, 2]
    assert "Leave-one-out" in run.stdout
    assert engine.remains() == []

    difference = project.ctrun("corridor", "--diff", "two", "three")
    assert (difference.code, f"Builds added (1): {ARM}" in difference.stdout) == (1, True)
    run = project.ctrun("--target", ARM, "evs", "--test", "dec,enc,jbm", "--corridor", "three")
    assert (run.code, "pass" in run.verdicts) == (0, True)

    next(project.folder.glob(f"ctrun-rows/outputs/{ARM}/*.OUT")).write_bytes(b"spoilt")
    next(iter(measured)).write_bytes(b"spoilt")
    assert "13 reused" in write_corridor(project, "again", X86, I686, ARM).stderr
    assert project.ctrun("corridor", "--diff", "three", "again").code == 0


def test_the_rows_compiler_and_flags_win_and_the_tree_is_untouched(project):
    code = project.folder / "the code"
    for stale in ("decoder.o", "demo_dec"):
        shutil.copy("/bin/false", code / stale)
    before = {path: path.read_bytes() for path in code.iterdir()}
    run = jbm(project, I686)
    build = run.target["build"]
    assert (run.code, run.target["programs"]["decoder"]["machine"]) == (0, "i686")
    assert build["compiler"].endswith(") 7.5.0")
    assert [flags.split()[-2:] for flags in build["compile_flags"]] == [["-DMARK=1", "-O2"]]
    assert build["overridden_flags"] == sorted(
        ["-O0", "-ffast-math", "-m64", "-Xclang", "-menable-no-nans", "-xHost"]
    )
    assert {path: path.read_bytes() for path in code.iterdir()} == before


def test_the_compiler_really_gets_the_rows_flags(project):
    checks = "#if !__OPTIMIZE__ || __FAST_MATH__ || !__aarch64__ || __clang_major__ != 6\n"
    edit(
        project.folder / "the code/codec.c",
        '#include "codec.h"',
        f'{checks}#error\n#endif\n#include "codec.h"',
    )
    assert jbm(project, ARM).code == 0
    jbm(project, X86).refused("#error")


def test_a_build_is_cached_by_source_command_and_flags(project):
    def builds(row=X86):
        return project.ctrun("matrix", "--build", "--row", row).stderr.count(": building")

    assert "IUT built" not in project.ctrun("matrix").stdout
    assert (builds(), builds()) == (1, 0)
    assert "ready, IUT built" in project.ctrun("matrix").stdout
    project.set("implementation", build="make MORE=-g")
    assert builds() == 1
    edit(project.folder / "the code/codec.h", "#include", "#include ")
    assert builds() == 1
    for flags in ("-O1", "-O3"):
        own = {"recipe": "clang-6", "compiler": "/opt/clang-6/bin/clang", "machine": "amd64"}
        project.set("rows.mine", **own, flags=flags)
        assert (builds("mine"), builds("mine")) == (1, 0)
    for program in project.folder.parent.glob("cache/**/demo_dec"):
        program.write_bytes(b"spoilt")
    assert builds("mine") == 1


@pytest.mark.parametrize(
    ("command", "phrases"),
    [
        (
            "make MORE=-Dupdate_spectrum=+",
            ["failed with status 2", "| decoder.c:", "error:", "build.log"],
        ),
        ("true", ["did not make demo_dec"]),
        ("cc -v; cp /bin/true demo_dec; cp demo_dec demo_cod", ["never called the row's compiler"]),
        ("make CC=g++", ["g++ is not the row's compiler"]),
        ("make; cp /bin/true demo_dec", ["an x86_64 program, but the row is aarch64"]),
        ("sleep 999", ["was stopped after 5 s"]),
    ],
)
def test_a_build_that_goes_wrong(project, engine, command, phrases):
    project.set("implementation", build=command)
    project.set("images", timeout=5 if "sleep" in command else None)
    jbm(project, ARM).refused(ARM, *phrases)
    assert engine.remains() == []


def test_a_row_that_fails_leaves_no_corridor(project):
    decoder = project.folder / "the code/decoder.c"
    edit(
        decoder,
        "    update_spectrum(frame",
        "#if __i386__\n*(volatile int *)0 = 0;\n#endif\n    update_spectrum(frame",
    )
    run = write_corridor(project, "new", I686, X86, more=["--test=jbm"])
    assert (run.code, "SIGSEGV" in run.stderr, f"came from: {I686}." in run.stderr) == (
        1,
        True,
        True,
    )
    edit(decoder, "*(volatile int *)0 = 0;", "#error")
    write_corridor(project, "new", I686, X86, more=["--test=jbm"]).refused("No corridor")
    assert not (project.folder / "new").exists()


def test_a_bug_in_the_source_cannot_pass_by_its_own_corridor(project):
    project.set("implementation", build="make MORE=-DSEEDED_BUG")
    project.set("evs", reference_source=None)
    judge = ("--target", X86, "evs", "--test", "jbm", "--corridor", "own")
    run = write_corridor(project, "own", X86, more=["--test=jbm"])
    assert "cannot judge an IUT" in run.stdout
    assert project.ctrun(*judge).code == 4
    project.set("evs", reference_source="the code", reference_build="make")
    write_corridor(project, "own", I686, more=["--test=jbm"])
    assert project.ctrun(*judge).code == 1


def test_rows_outside_the_table_cannot_vouch_for_themselves_or_each_other(project):
    own = {"recipe": "clang-6", "compiler": "/opt/clang-6/bin/clang", "machine": "x86_64"}
    for twin in ("dsp", "twin"):
        project.set(f"rows.{twin}", **own, flags="-DSEEDED_BUG", target="local")
    judge = ("--target", "dsp", "evs", "--test", "jbm", "--corridor", "own")
    run = write_corridor(project, "own", I686, "dsp", "twin", more=["--test=jbm"])
    assert "twin sets no limit in the 1 case that it fails" in run.stdout
    run = project.ctrun(*judge)
    assert (run.code, run.target["settings"]["kind"]) == (1, "local")
    run = write_corridor(project, "own", "dsp", "twin", more=["--test=jbm"])
    assert f"also had: {I686}" in run.stderr
    run = project.ctrun(*judge)
    assert (run.code, "is in the corridor as dsp" in run.stdout) == (4, True)


def test_a_rows_passing_failure_is_tried_again(project):
    crashing = '"$@" || exit; ! mkdir "$0.ran" || kill -SEGV $$'
    once = write_script(project.folder / "once", crashing)
    project.set("targets.flaky", kind="local", launcher=[str(once)])
    project.set(f'rows."{X86}"', target="flaky")
    assert [write_corridor(project, "new", X86, more=["--test=jbm"]).code for _ in "12"] == [1, 0]
    write_corridor(project, "new", X86, more=["--target=flaky"]).refused("--row")


def test_a_corridor_for_an_iut_without_source(project):
    project.use_build("optimised")
    project.set("implementation", source=None, build=None)
    project.set("evs", reference_build="make && mv demo_dec EVS_dec && mv demo_cod EVS_cod")
    assert write_corridor(project, "new", X86, more=["--test=jbm"]).code == 0


def test_a_stand_in_is_marked_everywhere(project):
    project.set("images", stand_ins=[GCC_8])
    label = f"{ITS_STAND_IN} (stand-in for {GCC_8})"
    assert label in write_corridor(project, "new", X86, GCC_8, ARM, more=["--test=jbm"]).stdout
    assert manifest(project, "new")["builds"][1]["provenance"]["origin"] == "stand-in"
    run = project.ctrun("--target", GCC_8, "evs", "--test", "jbm", "--corridor", "new")
    assert (run.target["name"], run.target["build"]["stands_in_for"]) == (ITS_STAND_IN, GCC_8)
    assert label in run.record["sources"]["corridor"]["builds"]
    assert f"Built for {label}" in run.stdout
    assert "a stand-in for" in (run.folder / "junit.xml").read_text()


def test_another_compiler_cannot_go_by_a_rows_name(project, engine):
    clang = jbm(project, X86).target["build"]["image"]
    project.set("rows.icc-19_x86_64_avx2", image=None)
    project.ctrun("corridor", "--write", "new").refused("no public recipe", "images.stand_ins")
    image = engine.derive("not-icc", f"FROM {clang}\nRUN ln -s /opt/clang-6/bin/clang /bin/icc")
    project.set("rows.icc-19_x86_64_avx2", image=image)
    jbm(project, "icc-19_x86_64_avx2").refused("not this row's", "clang version 6")


def test_an_image_that_cannot_be_built(project, engine):
    project.set("images", base=engine.busybox)
    jbm(project, X86).refused("cannot build the image", "apt-get: not found")
    assert engine.remains() == []


def test_from_source_to_a_verdict_on_the_board(project, board):
    project.set("targets.aarch64-board", **board.settings(row=ARM))
    run = jbm(project, "aarch64-board")
    assert (run.code, run.target["identity"]["machine"]) == (0, "aarch64")
    project.set("targets.aarch64-board", row=X86)
    jbm(project, "aarch64-board").refused("x86_64 program", "targets.aarch64-board.row")


def test_bisect_mixes_the_objects_of_two_rows_in_their_containers(project):
    edit(project.folder / "the code/codec.c", "#if ROUNDING == 1", "#if __OPTIMIZE__")
    run = project.ctrun("--target", I686, "bisect", "demo16_6400.OUT", "--good", "gcc-7_i686_-O0")
    assert run.code == 0, run
    assert "  codec.c  in cosine" in run.stdout
