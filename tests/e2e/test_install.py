"""ctrun as users install it, away from the checkout."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

from tests.lab.tools import require

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_one_namespace_and_runs_the_demo(tmp_path):
    require("cc")
    source, site = tmp_path / "source", tmp_path / "site"
    clutter = shutil.ignore_patterns(".*", "build", "dist", "ctrun-*", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, source, ignore=clutter)
    subprocess.run([sys.executable, "-m", "build", "-w", source], check=True, capture_output=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["ctrun"]
    for folder in ("runner", "targets", "images", "metrics"):
        files = (path for path in (source / folder).rglob("*") if path.is_file())
        assert [x for x in files if not (site / "ctrun" / x.relative_to(source)).exists()] == []

    # An empty environment that borrows our libraries, but not the editable install's hook.
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    environment = {**os.environ, "PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}"}
    command = [tmp_path / "env/bin/python", "-m", "ctrun.runner.cli", "demo"]
    demo = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stdout + demo.stderr
    for line in ("optimised: PASS", "fused: PASS", "buggy: FAIL", "MOS-LQO test  PASS", "not EVS"):
        assert line in demo.stdout
