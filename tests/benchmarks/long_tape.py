"""Judging a restored 96 kHz, 24-bit stereo tape: memory, and time against its length.

One edit covers the whole tape and has every kind of error, which is the most work.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from ctrun.runner.suites.cae.stand_ins.kit import to_label, write_json
from tests.benchmarks.measure import cost_of
from tests.project import CTRUN

RATE = 96000
MANIFEST = """test = "arp.tape-audio-restoration"
aim.command = "true {editing_list} {restored}"
[[records]]
id = "tape"
inputs = { audio = "tape.wav", irregularities = "irregularities.json" }
expected = { editing_list = "made/tape/editing_list.json", restored = "made/tape/restored" }
errors = [["sb", "ssv", "esv"]]
"""


def write_dataset(folder, minutes):
    (folder / "made/tape/restored").mkdir(parents=True)
    for name, gain in (("tape.wav", 0.05), ("made/tape/restored/1.wav", 0.1)):
        chance = np.random.default_rng(0)
        with soundfile.SoundFile(folder / name, "w", RATE, 2, "PCM_24", format="RF64") as file:
            for _ in range(60 * minutes):
                file.write(gain * chance.random((RATE, 2), np.float32) - gain / 2)
    edit = {
        "RestorationID": "00786a08-9020-4a3a-a4ce-6feaec768f3d",
        "RestoredAudioFileURI": "restored/1.wav",
        "PreservationAudioFileStart": to_label(0),
        "PreservationAudioFileEnd": to_label(60_000 * minutes),
        "ReadingBackwards": True,
        "AppliedSamplingFrequency": RATE,
    }
    edits = {"OriginalSamplingFrequency": RATE, "Restorations": [edit]}
    write_json(folder / "made/tape/editing_list.json", edits)
    write_json(folder / "irregularities.json", {"Irregularities": []})
    (folder / "manifest.toml").write_text(MANIFEST)


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--minutes", type=int, nargs="+", default=[6, 60])
    for minutes in arguments.parse_args().minutes:
        with tempfile.TemporaryDirectory() as scratch:
            write_dataset(Path(scratch), minutes)
            cost = cost_of([CTRUN, "cae", "manifest.toml", "--outputs", "made"], cwd=scratch)
        print(f"{minutes} min: {cost.seconds / minutes:.2f} s for each, {cost.megabytes:.0f} MB")
