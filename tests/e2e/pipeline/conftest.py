import pytest


@pytest.fixture
def project(project, monkeypatch):
    """These tests call the Python API in the project's folder, which saves many starts."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.folder / "the cache"))
    return project
