"""`ctrun demo`: three builds of the demo codec get their verdicts, by ctrun's own commands."""

import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ctrun.runner.demo import mos
from ctrun.runner.demo.builds import CORRIDOR_BUILDS, FLAGS, PROGRAMS, SOURCE, compile_codec
from ctrun.runner.demo.vectors import write_package
from ctrun.runner.reports.terminal import plain_console
from ctrun.runner.results.record import EXIT_CODES, RunRecord
from ctrun.targets.errors import LabFault, SetupError

_MARKER = ".ctrun-demo"
_CONFIG = """\
# ctrun's demo codec, which is not EVS. Each target is one build of it, run on this machine.
[implementation]
name = "demo codec (not EVS)"
arithmetic = "float"
encoder = "builds/optimised/demo_cod"
decoder = "builds/optimised/demo_dec"

[evs]
vectors = "testvec"
corridor = "corridor"
reference_decoder = "builds/reference/demo_dec"
"""
# target, tests, what it shows, the worst verdict that a case should get
_SHOWCASES = [
    ("optimised", "", "An optimised build is bit-exact", "bit-exact"),
    ("fused", "dec,enc,jbm", "A build with fused multiply-add stays in the corridor", "pass"),
    ("fused", "mos", "It passes the MOS-LQO test too, which a toy scorer makes indicative", "pass"),
    ("buggy", "", "A build with a seeded bug fails", "fail"),
    ("buggy", "mos", "Its quality is over the limits too", "fail"),
]


def write_project(folder: Path) -> None:
    """Write the demo's builds, vectors, config and suite file."""
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: compile_codec(folder / "builds" / name, FLAGS[name]), FLAGS))
    write_package(folder / "testvec", folder / "builds" / "reference")
    mos.write_mos_files(folder / "mos")
    tables = (
        f'\n[targets.{name}]  # {flags}\nkind = "local"\n'
        + "".join(f'{role} = "builds/{name}/{program}"\n' for role, program in PROGRAMS.items())
        for name, flags in FLAGS.items()
    )
    (folder / "ctrun.toml").write_text(_CONFIG + mos.CONFIG + "".join(tables))
    (folder / "suite.toml").write_bytes((SOURCE / "suite.toml").read_bytes())


def run_tour(folder: Path) -> bool:
    """Run the demo. Returns whether each build got the expected verdict."""
    _claim(folder)
    _heading(f"Building a toy codec {len(FLAGS)} ways, and its vectors. It is not EVS.")
    write_project(folder)
    _heading("Three builds make the corridor")
    targets = " ".join(f"--target {name}" for name in CORRIDOR_BUILDS)
    _ctrun(folder, f"{targets} --out runs/corridor evs --test dec,enc,jbm --keep-all", quiet=True)
    sources = " ".join(f"--from runs/corridor/outputs/{name}" for name in CORRIDOR_BUILDS)
    if _ctrun(folder, f"corridor --write corridor {sources}"):
        raise LabFault("The demo could not make its corridor.")
    surprises = [showcase[2] for showcase in _SHOWCASES if not _show(folder, *showcase)]
    for title in surprises:
        _heading(f"This did not hold: {title.lower()}")
    if not surprises:
        _heading(f"Every verdict is as it should be. The config and runs are in {folder}.")
    return not surprises


def _show(folder: Path, target: str, tests: str, title: str, expected: str) -> bool:
    _heading(title)
    out = _run_folder(target, tests)
    status = _ctrun(folder, f"--target {target} --out {out} evs {tests and f'--test {tests}'}")
    if status != EXIT_CODES["fail" if expected == "fail" else "pass"]:
        return False
    record = RunRecord.model_validate_json((folder / out / "results.json").read_bytes())
    verdicts = {case.verdict for case in record.targets[0].cases}
    return verdicts == {expected} if expected == "bit-exact" else expected in verdicts


def _run_folder(target: str, tests: str) -> str:
    return f"runs/{target}-mos" if tests == "mos" else f"runs/{target}"


def _claim(folder: Path) -> None:
    if (folder / _MARKER).exists():
        runs = (_run_folder(target, tests) for target, tests, *_ in _SHOWCASES)
        for name in ("builds", "testvec", "corridor", "mos", "runs/corridor", *runs):
            shutil.rmtree(folder / name, ignore_errors=True)
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder}: this is not the demo's folder.\nPass --out with a new one.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()


def _heading(text: str) -> None:
    plain_console().print(f"\n== {text}", style="bold cyan")


def _ctrun(folder: Path, arguments: str, quiet: bool = False) -> int:
    plain_console().print(f"$ ctrun {arguments}".strip(), style="cyan")
    command = [sys.executable, "-m", "ctrun.runner.cli", *shlex.split(arguments)]
    return subprocess.call(command, cwd=folder, stdout=subprocess.DEVNULL if quiet else None)
