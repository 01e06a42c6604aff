import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MAY_USE = {
    "runner": {"targets", "images", "metrics"},
    "images": {"targets"},
    "targets": set(),
    "metrics": set(),
}


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, (
                    f"{path} has a relative import, which this test cannot follow"
                )
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", MAY_USE)
def test_imports_point_one_way(layer):
    used = {name.split(".")[1] for name in imports(layer) if name.startswith("ctrun.")}
    assert used - {layer} <= MAY_USE[layer]


def test_the_core_and_the_reports_know_no_suite():
    """The config has each suite's table, and the API starts them."""
    paths = {*ROOT.glob("runner/*.py"), *ROOT.glob("runner/reports/*.py")}
    users = {path.name for path in paths if "ctrun.runner.suites" in path.read_text()}
    assert users == {"config.py", "api.py"}


def test_a_suite_knows_no_transport():
    transports = (
        "paramiko",
        "docker",
        "serial",
        "ctrun.targets.kinds.ssh",
        "ctrun.targets.kinds.docker",
    )
    assert [name for name in imports("runner/suites") if name.startswith(transports)] == []


def unlocked_imports(node, in_function=False):
    if isinstance(node, ast.Import | ast.ImportFrom) and in_function:
        yield node
    elif not (isinstance(node, ast.With) and ast.unparse(node.items[0]) == "IMPORTING"):
        for child in ast.iter_child_nodes(node):
            yield from unlocked_imports(child, in_function or isinstance(node, ast.FunctionDef))


def test_worker_threads_import_one_at_a_time():
    before_the_workers = (
        "runner/cli/",
        "runner/api.py",
        "runner/checkup.py",
        "runner/compute.py",
        "runner/provision.py",
        "runner/suites/cae/examples/",
        "runner/suites/evs/audio_pair.py",
        "runner/suites/evs/checkup.py",
        "runner/suites/evs/preflight.py",
        "targets/kinds.py",
    )
    in_a_process_apart = ("runner/suites/cae/speech_quality.py", "runner/suites/evs/mos/tools.py")
    unlocked = [
        f"{name}:{node.lineno}"
        for layer in MAY_USE
        for path in (ROOT / layer).rglob("*.py")
        if not (name := str(path.relative_to(ROOT))).startswith(
            before_the_workers + in_a_process_apart
        )
        for node in unlocked_imports(ast.parse(path.read_text()))
    ]
    assert unlocked == []
