import os
import subprocess
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest

from ctrun.runner.exec.calls import Request, answer
from ctrun.runner.exec.session import Session
from ctrun.targets.call import Cancellation
from tests.project import CTRUN, Project, write_script


@dataclass
class Result:
    code: int
    stdout: bytes
    stderr: bytes
    problem: str | None

    def failed(self, phrase):
        assert (self.code, self.stdout) == (125, b"")
        assert phrase in self.problem


class Caller:
    """Makes calls in this process, as the server does. Its program runs its first argument."""

    def __init__(self, folder, table):
        self.project = Project(folder)
        self.project.set("targets.it", **table)
        self.program = write_script(folder / "program", 'script=$1; shift; eval "${script#: }"')
        self.session = Session(folder / "ctrun.toml", "it")

    def run(self, folder, *arguments, stdin=None, cancellation=None, **more):
        fields = {"program": str(self.program), "others": [], "extras": [], "jobs": None}
        fields |= {"umask": 0o027, "merges_streams": False, "environment": dict(os.environb)}
        request = Request(**fields | more, arguments=[*map(str, arguments)], folder=str(folder))
        with open(os.devnull) as null:
            stdin = null.fileno() if stdin is None else stdin
            return Result(*answer(self.session, request, stdin, cancellation or Cancellation()))

    def close(self):
        self.session.close()


@pytest.fixture
def caller_for(tmp_path_factory):
    with ExitStack() as stack:
        yield lambda table: stack.enter_context(
            closing(Caller(tmp_path_factory.mktemp("caller"), table))
        )


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    table = {"kind": "local", "file_limit_mib": 1}
    with closing(Caller(tmp_path_factory.mktemp("caller"), table)) as caller:
        yield caller


@pytest.fixture
def here(tmp_path):
    (folder := tmp_path / "the current folder").mkdir()
    return folder


@pytest.fixture
def sh(host, here):
    """Run a script on the target, from `here`."""
    return lambda script, *arguments, **more: host.run(here, f": {script}", *arguments, **more)


@pytest.fixture
def shims(here):
    """A project for stand-ins in `bin`. Their server ends with the test."""
    yield Project(here)
    subprocess.run([CTRUN, "shim", "--stop", "bin"], cwd=here, capture_output=True)
