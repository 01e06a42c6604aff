import fcntl
import os
import shutil
import signal
from contextlib import closing
from functools import cache

import pytest
from hypothesis import settings

from ctrun.runner.demo.builds import CORRIDOR_BUILDS, FLAGS, compile_codec
from ctrun.runner.demo.tour import write_project
from tests.faults.relay import FaultyLink
from tests.lab.android import Phone
from tests.lab.board import Board
from tests.lab.engine import Engine
from tests.lab.microcontroller import Microcontroller
from tests.lab.programs import IUT, build_firmware, compile_c
from tests.lab.servers import start_openssh
from tests.lab.tools import require
from tests.lab.wine import require_wine
from tests.project import Project

pytest_plugins = ["tests.bench"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A suite that was started in the background ignores Ctrl-C, and so would every ctrun under it.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)  # likewise under nohup


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests of `make test-fast`, and give all tests of a machine to one worker."""
    groups = {"engine": "engine", "busybox": "engine", "debian": "engine", "board": "board"}
    groups["console"] = groups["adb"] = "board"
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        used = [*item.fixturenames, *filter(lambda value: isinstance(value, str), parameters)]
        if group := next((group for name, group in groups.items() if name in used), None):
            item.add_marker(pytest.mark.xdist_group(group))
        is_on_the_host = "host" in used or "bench_on" not in used
        is_quick = is_on_the_host and not item.get_closest_marker("slow")
        if item.nodeid.startswith(("tests/unit/", "tests/contract/")) and is_quick:
            item.add_marker(pytest.mark.fast)
    # Tests that are long or wait for a clock go first, or processors would idle at the end.
    items.sort(key=lambda item: item.nodeid.startswith(("tests/e2e/evs", "tests/unit")))


@pytest.fixture(scope="session")
def engine():
    started = Engine()
    yield started
    started.remove()


@pytest.fixture(scope="session")
def openssh(tmp_path_factory):
    server = start_openssh(tmp_path_factory.mktemp("openssh"))
    yield server
    server.stop()


@pytest.fixture(scope="session")
def board(tmp_path_factory):
    server = Board(tmp_path_factory.mktemp("board"), android=bool(shutil.which("adb")))
    yield server
    server.stop()


@pytest.fixture
def phone(board, tmp_path, monkeypatch):
    """The board as an Android device. This process, and those it starts, use its adb server."""
    with closing(Phone(board, tmp_path / "adb")) as device:
        device.server.use(monkeypatch.setenv)
        yield device


@pytest.fixture
def m4(tmp_path_factory):
    machine = Microcontroller(tmp_path_factory.mktemp("m4"))
    yield machine
    machine.stop()


@pytest.fixture
def link_to():
    links = []
    yield lambda port: links.append(FaultyLink(port)) or links[-1]
    for each in links:
        each.close()


@pytest.fixture
def link(openssh, link_to):
    return link_to(openssh.port)


@pytest.fixture(scope="session")
def iut_for(tmp_path_factory):
    """targets/contract/iut.c, built for a machine."""

    @cache
    def build(machine):
        output = tmp_path_factory.mktemp("iut") / "iut"
        if machine == "m4":
            return build_firmware(output, IUT)
        if machine == "wine":
            return compile_c(require_wine(), output.with_suffix(".exe"), IUT)
        if machine in ("board", "console", "adb"):
            return compile_c("aarch64-linux-gnu-gcc", output, "-s", IUT)
        return compile_c("cc", output, "-static", IUT)

    return build


def shared_folder(tmp_path_factory):
    """The same for all workers."""
    folder = tmp_path_factory.getbasetemp()
    return folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder


@pytest.fixture
def wine_cache(tmp_path_factory, monkeypatch):
    """One for all tests, since a Wine prefix takes seconds and 600 MB."""
    require_wine()
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared_folder(tmp_path_factory) / "cache"))
    return shared_folder(tmp_path_factory) / "cache"


@pytest.fixture(scope="session")
def windows_build(tmp_path_factory):
    """As 3GPP's executables do, it rounds otherwise than a Linux build, and has no execute bit."""
    folder = tmp_path_factory.mktemp("windows")
    compile_codec(folder, FLAGS["reference"], [require_wine()])
    for program in folder.iterdir():
        program.chmod(0o644)
    return folder


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's builds, vectors and corridor. Tests only read it."""
    require("cc")
    project = Project(shared_folder(tmp_path_factory) / "demo")
    with project.folder.with_suffix(".lock").open("w") as lock:  # one worker makes it for all
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (project.folder / "corridor/manifest.json").exists():
            write_project(project.folder)
            targets = [f"--target={name}" for name in CORRIDOR_BUILDS]
            project.ctrun(*targets, "evs", "--test=dec,enc,jbm", "--keep-all")
            sources = [f"--from=ctrun-run/outputs/{name}" for name in CORRIDOR_BUILDS]
            assert project.ctrun("corridor", "--write", "corridor", *sources).code == 0
    return project.folder


@pytest.fixture(scope="session")
def arm_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    compile_codec(folder, f"{FLAGS['fused']} -static", [require("aarch64-linux-gnu-gcc")])
    return folder


@pytest.fixture(scope="session")
def static_build(tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    compile_codec(folder, f"{FLAGS['optimised']} -static", [require("cc")])
    return folder


@pytest.fixture
def project(demo, tmp_path):
    return Project.copy_of(demo, tmp_path / "a project")
