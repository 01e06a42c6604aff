"""The scorer programs. Their methods run in a separate process, perhaps on another machine."""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
import soundfile

from ctrun.metrics.arrays import Signal
from ctrun.metrics.conversion import to_pcm
from ctrun.runner.execution.compute.isolation import ProcessFailed, Runaway
from ctrun.runner.execution.exit_status import exit_problem, log_text
from ctrun.runner.execution.extras import lacking
from ctrun.runner.files.csv_tables import number_in
from ctrun.runner.files.hashes import file_sha256, fingerprint
from ctrun.runner.suites.evs.mos.inputs.audio import Audio
from ctrun.targets.job import MIB, ExitStatus

_FULL_BAND_RATE = 48000
_SPEECH_RATE = 16000
_MAX_PRINTED_BYTES = MIB
_WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class Pair:
    original: Audio
    decoded: Audio

    def at(self, rate: int) -> tuple[Signal, Signal]:
        """Resample both. A short output is padded, or ViSQOL would ignore the missing part."""
        original, decoded = self.original.at(rate), self.decoded.at(rate)
        return original, np.pad(decoded, (0, max(len(original) - len(decoded), 0)))


class Tool(Protocol):
    def lacking(self) -> str | None:
        """Return advice for the user if the tool is not installed on this machine."""

    def identify(self) -> dict[str, str]:
        """Return the tool's `name`, and everything else that a score depends on."""

    def score(self, pair: Pair) -> float: ...


class Visqol:
    """ViSQOL, in speech mode for audio at 8 or 16 kHz, and in audio mode for higher rates."""

    def lacking(self) -> str | None:
        return lacking("visqol", "visqol", "Without evs.mos.scorer.command, the MOS-LQO test")

    def identify(self) -> dict[str, str]:
        if advice := self.lacking():
            raise ProcessFailed(f"is missing. {advice}")
        return {"name": f"ViSQOL (visqol-python {_visqol_version()})"}

    def score(self, pair: Pair) -> float:
        speech = pair.decoded.rate <= _SPEECH_RATE
        rate = _SPEECH_RATE if speech else _FULL_BAND_RATE
        return float(_visqol(speech).measure_from_arrays(*pair.at(rate), rate).moslqo)


@dataclass(frozen=True)
class ScorerCommand:
    words: tuple[str, ...]
    pattern: str
    folder: Path
    """The command's working folder, if the machine has that folder."""

    def identify(self) -> dict[str, str]:
        """Return the name and a hash. The arguments are not shown: one may be a licence key."""
        if not (found := self._program()):
            raise ProcessFailed(f"cannot be run. {self.lacking()}")
        # Hash the first argument too, since it may be a script. Later ones may name a log.
        paths = [Path(found), *(self._working_folder / word for word in self.words[1:2])]
        files = [_file_sha256(p, p.stat().st_mtime_ns) for p in paths if os.path.isfile(p)]
        return {"name": Path(found).name, "sha256": fingerprint(self.words, self.pattern, files)}

    def score(self, pair: Pair) -> float:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as output:
            words, signals = self.words, pair.at(_FULL_BAND_RATE)
            for name, signal in zip(("reference", "degraded"), signals, strict=True):
                path = f"{folder}/{name}.wav"
                soundfile.write(path, to_pcm(signal), _FULL_BAND_RATE)
                words = tuple(word.replace(f"{{{name}}}", path) for word in words)
            code = self._run(words, output)
            output.seek(0)
            log = output.read(_MAX_PRINTED_BYTES)
        exit_status = ExitStatus(128 - code if code < 0 else code, 0, log)
        printed = log_text(exit_status) or ""
        last_line = f": {printed.splitlines()[-1][:200]}" if printed else ""
        if problem := exit_problem(exit_status):
            raise ProcessFailed(f"{problem}{last_line}")
        found = set(re.findall(self.pattern, log.decode(errors="replace"), re.MULTILINE))
        if len(found) != 1:
            raise ProcessFailed(f"printed {'several scores' if found else 'no score'}{last_line}")
        if (score := number_in((text := found.pop()).strip())) is None:
            raise ProcessFailed(f"printed {text[:40]!r} for a score")
        return score

    def lacking(self) -> str | None:
        advice = f"{self.words[0]} is missing, or not executable.\nCheck evs.mos.scorer.command."
        return None if self._program() else advice

    def _program(self) -> str | None:
        name = self.words[0]
        return shutil.which(str(self._working_folder / name) if "/" in name else name)

    def _run(self, words: Sequence[str], output: IO[bytes]) -> int:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        with subprocess.Popen(words, cwd=self._working_folder, **streams) as process:
            while os.fstat(output.fileno()).st_size <= _MAX_PRINTED_BYTES:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(_WATCH_SECONDS)
            process.kill()
        # A script's own children would go on printing, and fill the disk.
        raise Runaway(f"printed more than {_MAX_PRINTED_BYTES // MIB} MiB")

    @property
    def _working_folder(self) -> Path:
        return self.folder if self.folder.is_dir() else Path.cwd()


@cache
def _file_sha256(path: Path, _changed: int) -> str:
    return file_sha256(path)


@cache
def _visqol_version() -> str:
    return version("visqol-python")


@cache
def _visqol(speech: bool) -> Any:
    from visqol import VisqolApi

    api = VisqolApi()
    # By default, ViSQOL's speech model depends on which packages are installed.
    api.create(mode="speech" if speech else "audio", use_lattice_model=False)
    return api
