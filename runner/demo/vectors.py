"""A small vector package for the demo codec, laid out as 3GPP's is."""

import struct
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from ctrun.runner.demo.builds import PROGRAMS
from ctrun.runner.suites.evs.package.bitstream import as_packet
from ctrun.runner.vectors.cases.g192 import as_lost, g192_frames

_SECONDS = 1.5
_BANDS = {8: "nb", 16: "wb", 32: "swb", 48: "fb"}
_RATE_FILE = "switchPaths/sw_24k_64k.bin"

# script, name, kHz, options and bit rate
_ENCODINGS = [
    ("EVS", "demo8_2440", 8, "-max_band NB 24400"),
    ("EVS", "demo16_6400", 16, "64000"),
    ("EVS", "demo16_dtx_3200", 16, "-dtx 32000"),
    ("EVS", "demo32_sw", 32, _RATE_FILE),
    ("EVS", "demo48_4800", 48, "48000"),
    ("AMRWB_IO", "demo16_2385", 16, "23850"),
]


def write_package(folder: Path, reference: Path) -> None:
    """Write the vectors. The outputs of the build in `reference` become the expected files."""
    scripts: dict[str, list[str]] = defaultdict(list)

    def write(path: str, content: bytes) -> str:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        return path

    def add_case(script: str, role: str, arguments: str, *expected: str) -> None:
        """Run one case, and add it to its script. `arguments` has a {} for each output."""
        paths = [write(path, b"") for path in expected]
        program = (reference / PROGRAMS[role]).absolute()
        subprocess.run([program, *arguments.format(*paths).split()], cwd=folder, check=True)
        names = [Path(path).name for path in paths]
        scripts[script].append(f"${role[:3].upper()}_BIN {arguments.format(*names)}")
        scripts[script].extend(f"$DIFF_BIN {path} {Path(path).name}" for path in paths)

    write(_RATE_FILE, struct.pack("<20i", *[24400] * 10, *[64000] * 10))
    for mode, name, khz, options in _ENCODINGS:
        band = _BANDS[khz] if mode == "EVS" else "amrwb"
        audio = write(f"testv/input/{band}/demo{khz}.INP", music(khz * 1000))
        coded, decoded = f"testv/bitstreams/{band}/{name}", f"testv/decoded/{band}/{name}"
        add_case(f"{mode}_enc", "encoder", f"{options} {khz} {audio} {{}}", f"{coded}.COD")
        add_case(f"{mode}_dec", "decoder", f"{khz} {coded}.COD {{}}", f"{decoded}.OUT")
        if name == "demo16_6400":
            frames = g192_frames((folder / f"{coded}.COD").read_bytes())
            lossy = write(f"{coded}.f06.COD", _lose_frames(frames))
            add_case("EVS_dec", "decoder", f"{khz} {lossy} {{}}", f"{decoded}.f06.OUT")
            packets = write(f"{coded}.RTP", _packets(frames))
            arguments = f"-Tracefile {{1}} -VOIP {khz} {packets} {{0}}"
            add_case("JBM_dec", "decoder", arguments, f"{decoded}.jbm.OUT", f"{decoded}.jbm.JBMT")
    for script, lines in scripts.items():
        header = "#!/bin/sh\n# Vectors of ctrun's demo codec. They are not EVS's.\n"
        write(f"Readme_{script}.txt", "\n".join([header, *lines, ""]).encode())


def music(rate: int, key: float = 1) -> bytes:
    """Soft notes, a rest for DTX, and a loud high note, in which rounding shows."""
    time = np.arange(int(_SECONDS * rate)) / rate
    signal = np.zeros_like(time)
    for start, length, pitch, level in (
        (0, 0.5, 220, 1500),
        (0.3, 0.4, 330, 900),
        (1, 0.5, 1050, 14000),
    ):
        envelope = np.sin(np.pi * np.clip((time - start) / length, 0, 1)) ** 0.5
        for harmonic in (1, 2, 3):
            signal += (
                level / harmonic * envelope * np.sin(2 * np.pi * harmonic * key * pitch * time)
            )
    return np.rint(signal).astype("<i2").tobytes()


def _lose_frames(frames: list[bytes]) -> bytes:
    return b"".join(as_lost(frame) if i % 16 == 12 else frame for i, frame in enumerate(frames))


def _packets(frames: list[bytes]) -> bytes:
    """Pack the frames in order of arrival, with jitter that makes some of them late."""
    arrivals = sorted((20 * i + (95 if i % 23 == 9 else i * 7 % 19), i) for i in range(len(frames)))
    return b"".join(as_packet(frames[i], i, i, arrival) for arrival, i in arrivals)
