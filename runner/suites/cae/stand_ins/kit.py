"""An example, not a real AIM: the files and command line that the stand-ins share."""

import json
import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_PCM, _FLOAT = 1, 3


def read_wav(path: Path) -> tuple[Array, int]:
    """Return an array of (samples, channels) with full scale at 1, and the sampling rate."""
    content = path.read_bytes()
    header = content.index(b"fmt ") + 8
    kind, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", content, header)
    data = np.frombuffer(content, np.uint8, offset=content.index(b"data") + 8)
    if kind == _FLOAT:
        return data.view("<f4").reshape(-1, channels).astype(float), rate
    words = np.zeros((len(data) // (bits // 8), 4), np.uint8)
    words[:, 4 - bits // 8 :] = data[: len(words) * (bits // 8)].reshape(len(words), -1)
    return words.view("<i4").reshape(-1, channels) / 2**31, rate


def write_wav(path: Path, samples: Array, rate: int, bits: int = 32) -> None:
    """Write a float WAV file if `bits` is 32, or PCM in RF64 if it is 24."""
    frames = samples.reshape(len(samples), -1)
    if bits == 32:
        data = frames.astype("<f4").tobytes()
    else:
        words = np.clip(np.rint(frames * 2**23), -(2**23), 2**23 - 1).astype("<i4")
        data = words.reshape(-1, 1).view(np.uint8)[:, :3].tobytes()
    width, padded = frames.shape[1] * bits // 8, data + bytes(len(data) % 2)
    layout = _FLOAT if bits == 32 else _PCM, frames.shape[1], rate, rate * width, width, bits
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, *layout)
    if bits == 32:
        head = struct.pack("<4sI4s", b"RIFF", 36 + len(data), b"WAVE")
    else:
        head = struct.pack("<4si4s4sI", b"RF64", -1, b"WAVE", b"ds64", 28)
        head += struct.pack("<QQQI", 72 + len(padded), len(data), len(frames), 0)
    size = struct.pack("<4si", b"data", len(data) if bits == 32 else -1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(head + form + size + padded)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1))


def to_label(milliseconds: int) -> str:
    seconds, rest = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{rest:03}"


def from_label(label: str) -> int:
    hours, minutes, seconds = label.split(":")
    return round(1000 * (3600 * int(hours) + 60 * int(minutes) + float(seconds)))


def numbered(folder: Path) -> list[Path]:
    return sorted(folder.glob("*.wav"), key=lambda path: int(path.stem))


def serve(functions: dict[str, Any]) -> None:
    """Call the AIM that the first argument names. The other arguments are its ports' paths."""
    functions[sys.argv[1].replace("-", "_")](*map(Path, sys.argv[2:]))
