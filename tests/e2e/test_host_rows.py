"""Rows that have no image: the host's own compiler builds the source."""

import os

import pytest

from tests.project import write_script
from tests.source_project import edit, use_source


@pytest.fixture
def project(project):
    return use_source(project)


def jbm(project, *options):
    return project.ctrun(*options, "evs", "--test", "jbm")


def built(run):
    return "building" in run.stderr


def test_the_host_builds_with_the_row_s_flags_and_needs_no_docker(project):
    project.environment["DOCKER_HOST"] = f"unix://{project.folder}/no-engine.sock"
    before = sorted((project.folder / "port").iterdir())
    run = jbm(project)
    assert run.verdicts == {"bit-exact"}, run
    build = run.target["build"]
    assert (build["row"], build["machine"]) == ("vendor", os.uname().machine)
    assert build["overridden_flags"] == ["-O0"]
    assert all("-O2" in call for call in build["compile_flags"])
    assert "image" not in build
    assert sorted((project.folder / "port").iterdir()) == before

    by_name = jbm(project, "--target", "vendor")
    assert (by_name.target["settings"]["kind"], built(by_name)) == ("local", False)
    assert "ready, IUT built" in project.ctrun("matrix", "--row", "vendor").stdout
    doctor = project.ctrun("doctor")
    assert (doctor.code, "Docker" in doctor.stdout) == (0, False), doctor


def test_equal_sources_give_equal_programs(project):
    project.set("rows.vendor", flags="-O1 -g -ffp-contract=off")
    first = jbm(project).target["programs"]["decoder"]
    os.unlink(first["path"])
    again = jbm(project)
    assert built(again)
    assert again.target["programs"]["decoder"]["sha256"] == first["sha256"]


@pytest.mark.parametrize(
    "way", ["flag", "makefile", "link", "variable", "own variable", "path", "include", "compiler"]
)
def test_a_change_outside_the_source_is_built_again(project, way):
    outside, port = project.folder.parent / "outside", project.folder / "port"
    outside.mkdir()
    header = outside / "options.h"
    header.write_text("")
    edit(port / "codec.h", "#include", '#include "options.h"\n#include')
    if way == "flag":
        project.set("rows.vendor", flags=f"-O2 -ffp-contract=off -I{outside}")
    elif way == "makefile":
        edit(port / "Makefile", "-O0", f"-O0 -I {outside}")
    elif way == "link":
        (port / "options.h").symlink_to(header)
    elif way == "path":
        project.environment["CPATH"] = str(outside)
    else:
        (port / "options.h").write_text("")
    if way in ("own variable", "include"):
        (outside / "board.mk").write_text("")
        edit(port / "Makefile", "CFLAGS = ", f"include {outside}/board.mk\nCFLAGS = $(DSP) ")
    if way == "compiler":
        write_script(project.folder / "my-cc", 'exec cc "$@"')
        project.set("rows.vendor", compiler="./my-cc")
    assert project.ctrun("evs", "--test", "dec").verdicts == {"bit-exact"}
    assert not built(jbm(project))

    header.write_text("#define SEEDED_BUG\n")
    if way == "variable":
        project.environment["CPPFLAGS"] = "-DSEEDED_BUG"
    if way == "own variable":
        project.environment["DSP"] = "-DSEEDED_BUG"
    if way == "include":
        (outside / "board.mk").write_text("DSP = -DSEEDED_BUG\n")
    if way == "compiler":
        write_script(project.folder / "my-cc", 'exec cc -DSEEDED_BUG "$@"')
    assert "fail" in project.ctrun("evs", "--test", "dec").verdicts


def test_a_missing_compiler_and_a_broken_source_are_set_up_errors(project):
    edit(project.folder / "port/decoder.c", "int main", "itn main")
    jbm(project).refused("vendor: `make -j` failed", "decoder.c", "itn")
    project.set("rows.vendor", compiler="xt-clang")
    jbm(project).refused("no compiler xt-clang", "rows.vendor.compiler")
    assert "compiler missing" in project.ctrun("matrix", "--row", "vendor").stdout


def test_a_corridor_from_rows_on_the_host(project):
    project.set("rows.other", compiler="cc", flags="-O1 -DROUNDING=2")
    project.set("rows.third", compiler="cc", flags="-O1 -DROUNDING=3")
    run = project.ctrun("corridor", "--write", "own", "--row=other", "--row=third")
    assert run.code == 0, run
    project.set("rows.vendor", flags="-O2 -DROUNDING=4")
    run = project.ctrun("evs", "--test", "dec", "--corridor", "own")
    assert run.verdicts <= {"pass", "bit-exact"} and "pass" in run.verdicts, run
