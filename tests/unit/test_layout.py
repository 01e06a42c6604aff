"""The rules of docs/internals/architecture.md that `make lint` does not check itself."""

import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from ctrun.runner.results.record import CaseResult

ROOT = Path(__file__).parents[2]
FOLDERS = ("runner", "targets", "images", "metrics")


def test_no_folder_has_more_than_15_python_files():
    files = Counter(
        path.parent for top in (*FOLDERS, "tests") for path in (ROOT / top).rglob("*.py")
    )
    assert [folder for folder, number in files.items() if number > 15] == []


def test_the_import_rules_catch_wrong_imports(tmp_path):
    for top in FOLDERS:
        shutil.copytree(
            ROOT / top, tmp_path / "ctrun" / top, ignore=shutil.ignore_patterns("__pycache__")
        )
    wrong = {
        "runner.suites.evs.judge": "targets.kinds.serial.line",
        "runner.results.journal": "runner.reports.junit",
        "runner.config.config": "runner.suites.evs.suite",
        "runner.suites.evs.mos.run": "runner.suites.evs.summary",
        "runner.execution.compute.local": "runner.execution.compute.cluster",
        "metrics.frames": "runner.text",
    }
    for module, imported in wrong.items():
        with (tmp_path / "ctrun" / f"{module.replace('.', '/')}.py").open("a") as file:
            file.write(f"import ctrun.{imported}\n")
    command = [Path(sys.executable).with_name("lint-imports"), "--config", ROOT / ".importlinter"]
    environment = {**os.environ, "PYTHONPATH": str(tmp_path), "COLUMNS": "200"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    for module, imported in wrong.items():
        if "compute" in module:
            assert "No cycles are allowed in ctrun.runner.execution.compute" in done.stdout
        else:
            assert f"ctrun.{module} -> ctrun.{imported}" in done.stdout


LATE_IMPORTS = """
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import ctrun.runner.suites.evs.suite
assert "numpy" not in sys.modules
late = ["evs.fallback", "evs.diagnosis.explain"] * 4
with ThreadPoolExecutor(8) as threads:
    list(threads.map(import_module, (f"ctrun.runner.suites.{name}" for name in late)))
import ctrun.runner.vectors.diagnosis.plots, ctrun.runner.suites.evs.corridors.rows
assert "numpy" in sys.modules and "scipy" not in sys.modules
"""


def test_only_the_ear_model_loads_scipy_on_a_worker_thread():
    subprocess.run([sys.executable, "-c", LATE_IMPORTS], check=True)


SCORER_PROCESS = """
import sys
import ctrun.runner.suites.cae.judges.pesq_process
from ctrun.runner.suites.evs.mos.scorer import Audio, Pair

Pair(*[Audio(bytes(640), 16000)] * 2).at(48000)
assert "scipy" not in sys.modules
"""


def test_the_process_of_pesq_or_a_scorer_command_does_not_load_scipy():
    subprocess.run([sys.executable, "-c", SCORER_PROCESS], check=True)


def test_a_result_cannot_be_changed():
    result = CaseResult(id="a", verdict="fail")
    with pytest.raises(ValueError, match="frozen"):
        result.verdict = "pass"
