"""ctrun with closed streams, early signals, a broken installation, or nowhere to write."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from ctrun.runner.text import log_excerpt
from ctrun.targets.errors import SetupError
from ctrun.targets.files import cache_home
from tests.lab.tools import eventually, require, unavailable
from tests.project import CTRUN

JBM = ("evs", "--test", "jbm")
ROOT = Path(__file__).parents[2]


def in_shell(project, line, *arguments):
    command = ["sh", "-c", f'"$@" {line}', "-", CTRUN, *arguments]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True)


def record_of(project):
    path = project.folder / "ctrun-run/results.json"
    return json.loads(path.read_text()) if path.exists() else None


def with_old_record(project):
    (project.folder / "ctrun-run").mkdir()
    (project.folder / "ctrun-run/.ctrun-run").touch()
    (project.folder / "ctrun-run/results.json").write_text('{"verdict": "pass"}')
    return project


def importing(project, module, code):
    """An environment in which `code` runs just before ctrun imports this module."""
    (project.folder / "site").mkdir()
    (project.folder / "site/sitecustomize.py").write_text(
        "import os, signal, sys\n"
        "class Finder:\n"
        "    def find_spec(name, *_):\n"
        f"        if name == {module!r}: {code}\n"
        "sys.meta_path.insert(0, Finder)\n"
    )
    return {**os.environ, "PYTHONPATH": str(project.folder / "site")}


@pytest.mark.parametrize(
    ("streams", "build", "code", "verdict"),
    [
        ("<&- >&- 2>&-", "optimised", 0, "pass"),
        (">/dev/full 2>&-", "optimised", 0, "pass"),
        (">&- 2>/dev/full", "buggy", 1, "fail"),
    ],
)
def test_a_run_needs_no_streams(project, streams, build, code, verdict):
    project.use_build(build)
    assert in_shell(project, streams, "-v", *JBM).returncode == code
    assert record_of(project)["verdict"] == verdict
    assert json.loads((project.folder / "ctrun-run/journal.jsonl").read_text())


def test_another_command_whose_output_is_lost_says_so(project):
    done = in_shell(project, ">/dev/full", "--version")
    assert (done.returncode, "No space left" in done.stderr) == (3, True)
    assert in_shell(project, "2>/dev/full", "no-such-command").returncode == 2


@pytest.mark.parametrize(("prefix", "code"), [([], 130), (["env", "--ignore-signal=HUP"], 0)])
def test_a_terminal_that_closes(project, prefix, code):
    project.wrap(
        "decoder", 'touch "$here/on"; until [ -e "$here/off" ]; do sleep 0.05; done; codec "$@"'
    )
    window, terminal = pty.openpty()
    command = [require("setsid"), "--ctty", *prefix, CTRUN, *JBM]
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(command, cwd=project.folder, **streams) as process:
        os.close(terminal)
        eventually((project.folder / "on").exists)
        os.close(window)
        if not code:
            (project.folder / "off").touch()
    assert (process.returncode, record_of(project)["interrupted"]) == (code, bool(code))


@pytest.mark.parametrize(
    ("module", "trouble", "code"),
    [
        ("typer", "signal.raise_signal(signal.SIGINT)", 130),
        ("jinja2", "[signal.raise_signal(signal.SIGTERM) for _ in range(2)]", 130),
        ("jinja2", "raise ImportError", 3),
        ("jinja2", "raise EOFError", 3),
        ("jinja2", "raise BrokenPipeError", 3),
        ("jinja2", "sys.exit(0)", 3),
    ],
)
def test_trouble_at_the_start_leaves_no_old_verdict(project, module, trouble, code):
    process = with_old_record(project).start(*JBM, env=importing(project, module, trouble))
    said = process.communicate()[1]
    assert (process.returncode, record_of(project)) == (code, None)
    assert ("fault in ctrun" in said) if code == 3 else not said


@pytest.mark.parametrize(
    ("trouble", "code"), [("raise ImportError", 3), ("signal.raise_signal(signal.SIGHUP)", 130)]
)
def test_trouble_at_the_start_of_another_command(project, trouble, code):
    process = with_old_record(project).start("doctor", env=importing(project, "typer", trouble))
    assert (process.communicate()[0], process.returncode) == ("", code)
    assert record_of(project)


def test_a_signal_after_the_verdict_changes_nothing(project):
    late = "event == 'os.rename' and 'junit' in str(what[1]) and signal.raise_signal(15)"
    hook = f"sys.addaudithook(lambda event, what: {late})"
    run = project.ctrun(*JBM, env=importing(project, "typer", hook))
    assert (run.code, run.record["interrupted"]) == (0, False)
    assert (run.folder / "report.html").exists()


def in_own_mounts(project, script, *arguments):
    if os.geteuid():
        unavailable("only root can mount")
    command = [require("unshare"), "--mount", "sh", "-ec", script, "-", *arguments]
    return subprocess.run(command, cwd=project.folder, capture_output=True, text=True)


def test_outputs_that_did_not_fit_are_named_and_come_back(project):
    project.wrap("decoder", 'codec "$@"; cat /dev/zero >>"$here/disk/filler" 2>&-; true', "fused")
    script = """
        mkdir disk; mount -t tmpfs -o size=5m none disk
        "$@"; cp -r disk/run full
        mount -o remount,size=50m disk; rm disk/filler; ln -s /dev/full disk/filler
        "$@" --resume >resumed; cp -r disk/run ctrun-run
    """
    done = in_own_mounts(project, script, CTRUN, "--out=disk/run", *JBM)
    assert done.returncode == 0, done
    notes = json.loads((project.folder / "full/results.json").read_text())["notes"]
    assert "The files of 1 case were not saved (cannot write to disk/run: No space" in notes[-1]
    assert "were not saved" in done.stdout
    assert not list(project.folder.glob("full/outputs/**/*.OUT"))
    assert list(project.folder.glob("ctrun-run/outputs/**/*.OUT"))
    assert "not saved" not in str(record_of(project)["notes"])


def test_a_read_only_installation_with_no_home(project):
    (project.folder / "tmp").mkdir()
    script = f"""
        mount --bind -o ro '{ROOT}' '{ROOT}'; mkdir home; mount -t tmpfs -o ro none home
        unset XDG_CACHE_HOME; HOME=$PWD/home TMPDIR=$PWD/tmp "$@"
    """
    code = (
        "from ctrun.targets.files import cache_home, write_whole\n"
        "write_whole(cache_home() / 'kept', b'')\n"
    )
    done = in_own_mounts(project, script, sys.executable, "-c", code)
    assert done.returncode == 0, done
    assert "so it uses" in done.stderr
    assert (project.folder / "tmp/ctrun-cache-0/kept").exists()


@pytest.mark.fast
def test_a_temporary_cache_that_others_can_write_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "/dev/null/cache")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (folder := tmp_path / f"ctrun-cache-{os.geteuid()}").mkdir()
    folder.chmod(0o777)
    with pytest.raises(SetupError, match="Set XDG_CACHE_HOME"):
        cache_home()
    folder.chmod(0o700)
    assert cache_home() == folder


def test_an_error_before_a_long_usage_is_shown(project):
    options = "for n in $(seq 50); do echo \"-option$n : $(printf '%040d' 0)\"; done"
    project.wrap("decoder", f"echo 'Error: no such rate'; echo 'Usage : dec'; {options}; exit 1")
    assert "| Error: no such rate" in project.ctrun(*JBM).stdout


@pytest.mark.fast
@pytest.mark.parametrize(
    ("log", "quoted"),
    [
        ("a\nb\nc\nd", "b c d"),
        ("title\nv1\n====\nbad\nUsage:\n-a\n-b\n-c", "v1 bad Usage:"),
        ("usage:\n-a\n-b\n-c\ndec:error:x", "-b -c dec:error:x"),
        ("USAGE\n-a\n-b\n-c", "USAGE"),
    ],
)
def test_the_lines_that_are_quoted(log, quoted):
    assert log_excerpt(log) == [f"| {line}" for line in quoted.split()]
