"""What the demo's MOS-LQO test needs: a little audio, a few conditions and a toy scorer."""

from pathlib import Path

import numpy as np
import soundfile

from ctrun.runner.demo.builds import compile_program
from ctrun.runner.demo.vectors import music

CONFIG = """
[evs.mos]
fixed_encoder = "builds/fixed/demo_cod"
fixed_decoder = "builds/fixed/demo_dec"
conditions = "mos/conditions.csv"
music = "mos/music"
noise = { car = "mos/rumble.wav" }
cache = "mos/cache"

[evs.mos.scorer]
command = "mos/demo_scorer {reference} {degraded}"
pattern = 'score.*: (\\S+)'
"""
_CONDITIONS = """\
name,bandwidth,rate,dtx,material,level,noise,snr,erasures,delays
nb-quiet,NB,24400,off,music,-36,,,,
wb-car,WB,32000,off,music,-26,car,15,,
wb-jitter,WB,32000,off,music,-26,,,,jitter
wbio-lossy,WBIO,23850,off,music,-26,,,6,
swb-switching,SWB,24400-48000,off,music,-26,,,,
fb-dtx,FB,32000,on,music,-16,,,,
"""
_RATE = 48000


def write_mos_files(folder: Path) -> None:
    (folder / "music").mkdir(parents=True)
    (folder / "conditions.csv").write_text(_CONDITIONS)
    for name, key in (("low", 0.8), ("high", 1.0)):
        soundfile.write(
            folder / f"music/{name}.wav", np.frombuffer(music(_RATE, key), "<i2"), _RATE
        )
    rumble = np.convolve(np.random.RandomState(0).normal(0, 0.01, 2 * _RATE), np.hanning(64))
    soundfile.write(folder / "rumble.wav", rumble, _RATE)
    compile_program(folder / "demo_scorer", ["scorer.c"], "-O2")
