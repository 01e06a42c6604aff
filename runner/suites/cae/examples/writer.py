"""`ctrun cae --example`: a dataset, a manifest and stand-in AIMs, ready to run."""

import inspect
import json
import shlex
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.resources import files
from pathlib import Path

from ctrun.runner.suites.cae import stand_ins
from ctrun.runner.suites.cae.dataset import require_extras
from ctrun.runner.suites.cae.examples import conference, speech, tapes
from ctrun.runner.suites.cae.examples.draft import DraftRecord
from ctrun.runner.suites.cae.judges.catalogue import find_test
from ctrun.runner.suites.cae.spec.aim_test import AimTest
from ctrun.runner.suites.cae.spec.aims import Aim
from ctrun.runner.suites.cae.stand_ins.tape import FPS
from ctrun.runner.suites.cae.stand_ins.voice import RATE
from ctrun.targets.errors import SetupError

RECORDS = 6
_MAKERS: dict[str, Callable[[DraftRecord], None]] = {
    "ees": speech.ees_record,
    "srs": speech.srs_record,
    "eae": conference.eae_record,
    "arp": tapes.analyser_record,
    "arp.tape-irregularity-classifier": tapes.classifier_record,
    "arp.tape-audio-restoration": tapes.restoration_record,
    "arp.packager": tapes.packager_record,
}
_FILES = {
    "ees": ["ees.py", "voice.py"],
    "srs": ["srs.py", "voice.py"],
    "eae": ["eae.py", "sphere.py"],
    "eae.synthesis-transform": ["eae.py", "sphere.py", "synthesis_transform.c"],
    "arp": ["arp.py", "tape.py", "film.py"],
    "arp.tape-audio-restoration": ["restoration.py", "tape.py"],
}
_DATASET = {
    "language": "en",
    "fps": FPS,
    "sampling_rate": RATE,
    "block_size": conference.BLOCK_SIZE,
    "order": conference.ORDER,
}
_CONFIG = """\
# docker build -t ctrun-example-aim .
# ctrun --target sandbox cae manifest.toml
[targets.sandbox]
kind = "docker"
image = "ctrun-example-aim"
"""
_DOCKERFILE = """\
ARG BASE=debian:12
FROM $BASE
RUN apt-get update && apt-get install -y --no-install-recommends python3-numpy
"""
_WITH_VIDEO = """\
RUN apt-get install -y --no-install-recommends python3-pip \\
    && pip install --break-system-packages av pillow
"""


def write_example(name: str, folder: Path, records: int = RECORDS) -> Path:
    """Write an example to a new folder, and return the path of its manifest."""
    test = find_test(name, "--example")
    require_extras(test)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise SetupError(f"{folder}: it exists already.\nName a new folder.")
    sources = _FILES.get(test.aim.id) or _FILES[test.aim.use_case]
    (folder / "aim").mkdir(parents=True)
    for source in (*sources, "kit.py"):
        code = files(stand_ins).joinpath(source).read_text()
        code = code.replace(f"from {stand_ins.__name__} import", "import")
        (folder / "aim" / source).write_text(code.replace(f"{stand_ins.__name__}.", ""))
    (folder / "ctrun.toml").write_text(_CONFIG)
    (folder / "Dockerfile").write_text(_DOCKERFILE + _WITH_VIDEO * ("film.py" in sources))
    (folder / ".dockerignore").write_text("*\n")
    needed = {key: value for key, value in _DATASET.items() if f"dataset.{key}" in test.needs}
    form = {"tester": "", "implementer": "example stand-in", "version": "1", "test_id": ""}
    aim_first = sorted(test.steps, key=lambda aim: aim is not test.aim)
    tables = [
        _table("# An example, with a synthetic dataset and stand-in AIMs.", {"test": test.aim.id}),
        *(_aim_table(aim, test, sources[0]) for aim in aim_first),
        _table("[form]", form),
        _table("[dataset]", {"id": "ctrun-synthetic", "synthetic": True, **needed}),
        *([_table("[readings]", {"ees.m": 10})] * ("readings.ees.m" in test.needs)),
        *(_record_table(test, folder, number) for number in range(records)),
    ]
    (folder / "manifest.toml").write_text("\n".join(tables), "utf-8")
    return folder / "manifest.toml"


def _aim_table(aim: Aim, test: AimTest, source: str) -> str:
    module = import_module(f"{stand_ins.__name__}.{source.removesuffix('.py')}")
    ports = inspect.signature(getattr(module, aim.short_id.replace("-", "_"))).parameters
    rest = " ".join([f"aim/{source}", aim.short_id, *(f"{{{port}}}" for port in ports)])
    keys = {
        "command": f"{shlex.quote(sys.executable)} {rest}",
        "command_on.sandbox": f"python3 {rest}",
        "files": ["aim"],
    }
    return _table("[aim]" if aim is test.aim else f"[partners.{aim.short_id}]", keys)


def _record_table(test: AimTest, folder: Path, number: int) -> str:
    name = f"r{number + 1}"
    sides = {"inputs": test.inputs, "expected": test.expected, "control": test.controls}
    ports = {
        side: {port: port + kind.suffix for port, kind in kinds.items()}
        for side, kinds in sides.items()
    }
    draft = DraftRecord(folder / "dataset" / name, number, ports)
    (_MAKERS.get(test.aim.id) or _MAKERS[test.aim.use_case])(draft)
    paths = {
        f"{side}.{port}": f"dataset/{name}/{side}/{file}"
        for side, names in ports.items()
        for port, file in names.items()
    }
    return _table("[[records]]", {"id": name, **paths, **draft.fields})


def _table(header: str, keys: Mapping[str, object]) -> str:
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in keys.items())
    return f"{header}\n{''.join(lines)}"
