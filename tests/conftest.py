import pytest
from hypothesis import settings

from ctrun.runner.demo.builds import CORRIDOR_BUILDS, FLAGS, compile_codec
from ctrun.runner.demo.tour import write_project
from tests.lab.board import start_board
from tests.lab.engine import Engine
from tests.lab.link import FaultyLink
from tests.lab.servers import start_openssh
from tests.lab.tools import require
from tests.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes all the tests of a machine, so that it is set up only once."""
    groups = {"engine": "engine", "busybox": "engine", "debian": "engine", "board": "board"}
    for item in items:
        parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
        used = [*item.fixturenames, *filter(lambda value: isinstance(value, str), parameters)]
        if group := next((group for name, group in groups.items() if name in used), None):
            item.add_marker(pytest.mark.xdist_group(group))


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
    server = start_board(tmp_path_factory.mktemp("board"))
    yield server
    server.stop()


@pytest.fixture
def link(openssh):
    relay = FaultyLink(openssh.port)
    yield relay
    relay.close()


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's builds, vectors and corridor. Tests only read it."""
    require("cc")
    project = Project(tmp_path_factory.mktemp("demo"))
    write_project(project.folder)
    project.ctrun(*(f"--target={name}" for name in CORRIDOR_BUILDS), "evs", "--keep-all")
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
