"""The script that `ctrun repro` writes: where it runs, how it judges, and what it exits with."""

import json
import os
import re
import shutil
import subprocess

import pytest

from ctrun.runner.demo.builds import SOURCE
from tests.lab.terminal import Terminal
from tests.lab.tools import free_port, require
from tests.project import write_script

LOSSY, ENCODED = "dec/demo16_6400.f06.OUT", "enc/demo8_2440.COD"
GOOD, BAD, SKIP, SET_UP, LAB_FAULT, NOT_JUDGED = 0, 1, 125, 202, 203, 204
# It is right on a short input. On a long one, it mutes 10 frames near the end.
LATE_BUG = """codec "$@"
[ $(wc -c <"$out") -lt 40000 ] ||
  dd if=/dev/zero of="$out" bs=640 seek=50 count=10 conv=notrunc 2>/dev/null"""


class Repro:
    """A failed run of one case, and the folder that `ctrun repro` writes for it."""

    def __init__(self, project, case, *options, target="local", more=(), verdict="fail"):
        self.project, self.folder = project, project.folder / "the repro's $folder"
        run = project.ctrun("--target", target, "evs", "-k", case, *more)
        assert run.verdicts == {verdict}, run
        self.written = project.ctrun("repro", "ctrun-run", case, *options, "--out", self.folder)
        assert self.written.code == 0, self.written
        self.script, self.printed = self.folder / "run.sh", ""

    def __call__(self, *command, cwd="/", shell=("sh",)):
        done = subprocess.run(
            [*shell, self.script, *command],
            cwd=cwd,
            env=self.project.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.printed = done.stdout
        assert "Traceback" not in self.printed
        return done.returncode

    def lose_ctrun(self):
        """As on a colleague's machine."""
        self.script.write_text(re.sub(r"(?m)^ctrun=.*", "ctrun=/gone", self.script.read_text()))
        self.project.environment = {"PATH": "/usr/bin:/bin"}
        assert not shutil.which("ctrun", path="/usr/bin:/bin")


def build(project, name, program="demo_dec"):
    return project.folder / "builds" / name / program


def wrapped(project, body, name="reference"):
    codec = f'codec() {{ "{build(project, name)}" "$@"; }}\nfor out; do :; done\n'
    return write_script(project.folder / "wrapped", codec + body)


@pytest.fixture
def project(project, tmp_path):
    project.use_build("buggy")
    project.environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    return project


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox sh"])
def test_a_case_on_the_plain_host_needs_only_a_shell(project, shell, tmp_path):
    repro, shell = Repro(project, LOSSY), [require(shell.split()[0]), *shell.split()[1:]]
    repro.lose_ctrun()
    (project.folder / "ctrun.toml").unlink()
    repro.script = shutil.copytree(repro.folder, tmp_path / "sent") / "run.sh"
    assert repro(shell=shell) == BAD
    assert repro(build(project, "reference"), shell=shell) == GOOD
    assert "No difference.\nOnly the first 13 of 75 frames ran" in repro.printed
    assert repro("env", "A=b c", build(project, "reference"), shell=shell) == GOOD
    assert repro(build(project, "fused"), shell=shell) == BAD
    assert repro("reference/demo_dec", cwd=project.folder / "builds", shell=shell) == GOOD
    assert repro("./demo_dec", cwd=project.folder / "builds/reference", shell=shell) == GOOD
    assert repro(wrapped(project, "kill -SEGV $$"), shell=shell) == BAD
    # A program for another processor.
    foreign = bytearray(build(project, "reference").read_bytes())
    foreign[18:20] = b"\xff\xff"
    (program := wrapped(project, "")).write_bytes(foreign)
    assert repro(program, shell=shell) == SET_UP


def test_only_the_program_can_be_bad(project):
    repro = Repro(project, LOSSY)
    for body in ('codec "$@"; exit 255', "exit 255", "exit 125", "true"):
        assert repro(wrapped(project, body)) == BAD, body
    assert repro("env", wrapped(project, "kill -SEGV $$")) == BAD
    assert repro("env", wrapped(project, 'codec "$@"; exit 255')) == BAD
    assert repro("sh", "-c", "exit 255") == SET_UP  # as ssh does when the board is off
    assert repro("/no/such/program") == SET_UP
    assert repro(require("qemu-aarch64-static"), "/no/such/program") == SET_UP
    assert repro(project.folder / "ctrun.toml") == SET_UP
    next(repro.folder.glob("*.COD")).unlink()
    assert repro(build(project, "reference")) == SET_UP


def test_it_runs_the_program_that_the_config_names_now(project):
    repro = Repro(project, LOSSY)
    project.use_build("reference")
    assert repro() == GOOD
    project.set("targets.local", timeout=1)
    project.wrap("decoder", "exec sleep 600")
    assert (repro(), "hung" in repro.printed) == (BAD, True)
    project.set("implementation", decoder="not-built")
    assert repro() == SET_UP


def test_a_disk_that_fills_is_not_the_programs_fault(project):
    repro = Repro(project, LOSSY)
    assert repro(wrapped(project, ': >"$out"; ln -s /dev/full .room')) == LAB_FAULT


@pytest.mark.parametrize(("case", "program"), [(LOSSY, "demo_dec"), (ENCODED, "demo_cod")])
def test_failure_judges_by_the_corridor(project, case, program):
    repro = Repro(project, case, "--failure")
    assert (repro(), f"{case}  FAIL" in repro.printed) == (BAD, True)
    assert repro(build(project, "fused", program)) == GOOD
    assert f"{case}  PASS" in repro.printed  # and not bit-exact


def test_failure_compares_the_trace_of_a_jitter_buffer(project):
    project.wrap("decoder", 'codec "$@"; for trace in *.JBMT; do echo 1 >>"$trace"; done', "fused")
    repro = Repro(project, "jbm/*", "--failure")
    assert (repro(), "the trace" in repro.printed) == (BAD, True)
    assert repro(build(project, "fused")) == GOOD


def test_the_whole_input_is_judged_by_the_corridor_of_the_run(project):
    (project.folder / "corridor").rename(project.folder / "other")
    repro = Repro(project, LOSSY, "--failure", more=["--corridor", "other"])
    assert "With 13 of 75 frames" in repro.written.stdout
    late = wrapped(project, LATE_BUG)
    assert (repro(late), "first difference at frame 50" in repro.printed) == (BAD, True)
    repro.lose_ctrun()
    codes = [repro(each) for each in (late, build(project, "reference"), build(project, "fused"))]
    assert codes == [NOT_JUDGED, GOOD, NOT_JUDGED]


def test_a_case_that_cannot_be_judged_is_neither_good_nor_bad(project):
    repro, fixed = Repro(project, ENCODED, "--failure"), build(project, "fused", "demo_cod")
    project.set("evs", reference_decoder=None)
    assert repro(fixed) == NOT_JUDGED
    project.set("evs", reference_decoder="builds/buggy/demo_cod")
    assert repro() == SET_UP
    project.set("evs", reference_decoder="builds/reference/demo_dec")
    source = next(repro.folder.glob("whole/*.INP"))
    content = source.read_bytes()
    source.write_bytes(content[:-320])
    assert (repro(fixed), "it was changed" in repro.printed) == (SET_UP, True)
    source.write_bytes(content)
    assert repro(fixed) == GOOD
    shutil.rmtree(project.folder / "corridor")
    assert repro(fixed) == SET_UP


def test_a_broken_ctrun_is_neither_good_nor_bad(project):
    repro = Repro(project, LOSSY, "--failure")
    broken = write_script(project.folder / "ctrun", "exit 1")  # as Python does for a lost package
    repro.script.write_text(re.sub(r"(?m)^ctrun=.*", f"ctrun='{broken}'", repro.script.read_text()))
    assert repro() == LAB_FAULT


def test_outputs_that_were_made_elsewhere(project):
    project.ctrun("evs", "-k", LOSSY, "--out", "made")
    repro = Repro(project, LOSSY, "--failure", more=["--outputs", "made/outputs/local"])
    assert repro() == SET_UP
    shutil.copy(build(project, "fused"), repro.folder / "decoder")
    assert (repro(), repro(build(project, "buggy"))) == (GOOD, BAD)


def test_it_runs_on_a_board(project, openssh):
    # It has the bug only where it was started through SSH.
    project.wrap("decoder", "", table="targets.board")
    buggy, sound = build(project, "buggy"), build(project, "fused")
    body = f'[ -z "$SSH_CONNECTION" ] || exec "{buggy}" "$@"; exec "{sound}" "$@"'
    program = write_script(project.folder / "decoder.sh", body)
    project.environment.pop("SSH_CONNECTION", None)
    project.set("targets.board", **openssh.settings())
    repro = Repro(project, LOSSY, "--failure", target="board")
    assert repro() == BAD
    assert (repro(program), "runs on this machine" in repro.printed) == (GOOD, True)
    write_script(program, "exit 255")
    assert repro() == BAD
    assert "On board, the decoder exited with status 255" in repro.printed
    write_script(program, f'exec "{sound}" "$@"')
    assert repro() == GOOD
    project.set("targets.board", port=free_port(), reconnect=0)
    assert repro() == LAB_FAULT
    (project.folder / "ctrun.toml").unlink()
    assert (repro(), repro(build(project, "reference"))) == (SET_UP, GOOD)


def test_it_runs_on_a_serial_console(project, tmp_path):
    (tmp_path / "board").mkdir()
    terminal = Terminal(tmp_path / "board")
    try:
        project.set("targets.console", **terminal.settings(reconnect=0))
        repro = Repro(project, LOSSY, target="console")
        assert repro() == BAD
        project.use_build("reference")
        assert repro() == GOOD
    finally:
        terminal.stop()
    assert repro() == LAB_FAULT


def test_it_runs_in_a_sandbox(project, engine, static_build):
    project.environment = {**project.environment, **engine.environment}
    project.set("targets.box", kind="docker", image=engine.busybox, decoder="truncating")
    write_script(project.folder / "truncating", 'for out; do :; done; echo 1 >"$out"')
    repro = Repro(project, LOSSY, target="box")
    assert repro() == BAD
    project.set("targets.box", decoder=str(static_build / "demo_dec"))
    assert (repro(), engine.remains()) == (GOOD, [])


def test_a_case_that_passed_under_a_launcher_is_compared_bit_for_bit(project, arm_build):
    shutil.copy(arm_build / "demo_dec", project.folder / "arm")
    project.set("targets.arm", kind="local", launcher=require("qemu-aarch64-static"), decoder="arm")
    repro = Repro(project, LOSSY, "--failure", target="arm", verdict="pass")
    assert "The case did not fail in that run" in repro.written.stdout
    assert (repro(), repro(build(project, "reference"))) == (BAD, GOOD)


def test_it_runs_a_windows_program(project, windows_build, wine_cache):
    project.environment["XDG_CACHE_HOME"] = str(wine_cache)
    project.set("implementation", decoder=str(windows_build / "demo_dec.exe"), arithmetic="fixed")
    repro = Repro(project, LOSSY)
    assert repro() == BAD
    (made,) = repro.folder.glob("*.OUT")
    assert made.read_bytes() == (repro.folder / "actual" / made.name).read_bytes()


def test_git_bisect_finds_the_guilty_commit(project):
    code = project.folder / "the code"
    shutil.copytree(SOURCE, code, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    command = "cc -std=c99 -DROUNDING=4 codec.c decoder.c -lm -o demo_dec"
    project.set("implementation", source=code.name, build=command, row="mine")
    project.set("implementation", encoder=None, decoder="demo_dec")
    project.set("rows.mine", compiler="gcc", flags="-O2 -ffp-contract=off")

    def git(*words):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *words]
        options = {"cwd": code, "env": project.environment, "capture_output": True, "text": True}
        return subprocess.run(command, check=True, **options).stdout

    git("init")
    # Bisection tries the middle first, which does not build.
    lines = ["", "", "", "#error\n", "", "", "#define SEEDED_BUG\n", "#define SEEDED_BUG\n"]
    for number, line in enumerate(lines):
        text = f"{line}/* {number} */\n{(SOURCE / 'decoder.c').read_text()}"
        (code / "decoder.c").write_text(text)
        git("add", ".")
        git("commit", "-m", f"Change {number}")
    repro = Repro(project, LOSSY, "--failure")
    git("bisect", "start", "HEAD", "HEAD~7")
    git("bisect", "run", "sh", repro.script)
    log = git("bisect", "log")
    assert re.search(r"# first bad commit: .* Change 6\n", log)
    assert re.search(r"# skip: .* Change 3\n", log)
    project.set("rows.mine", compiler="no-such-compiler")
    assert repro() == SET_UP


def test_paths_and_names_stay_text(project):
    evil = "$(touch pwned) `touch pwned`;'\"\\ *"
    shutil.copy(build(project, "buggy"), project.folder / f"{evil}\ntouch pwned")
    project.set("implementation", decoder=f"{evil}\ntouch pwned")
    assert Repro(project, LOSSY)(cwd=project.folder) == BAD
    shutil.rmtree(project.folder / "the repro's $folder")
    project.set(f"targets.{json.dumps(evil)}", kind="local", launcher="env")
    repro = Repro(project, LOSSY, "--failure", target=evil)
    assert (repro(cwd=project.folder), repro("env", build(project, "fused"))) == (BAD, GOOD)
    assert f"the target {evil}." in repro.printed
    assert list(project.folder.rglob("pwned")) == []
