"""An example, not a real AIM: grey MP4 video with a PCM sound track, and JPEG images."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from ctrun.runner.suites.cae.stand_ins.kit import Array
from ctrun.runner.suites.cae.stand_ins.tape import FPS

_SOUND_BLOCK = 4800


def read_frames(path: Path) -> list[Array]:
    with av.open(str(path)) as film:
        return [frame.to_ndarray(format="gray") for frame in film.decode(video=0)]


def read_sound(path: Path) -> Array:
    """Read a mono sound track."""
    with av.open(str(path)) as film:
        return np.concatenate([frame.to_ndarray()[0] / 2**31 for frame in film.decode(audio=0)])


def write_film(path: Path, frames: Iterable[Array], sound: Array, rate: int) -> None:
    layout = ("mono", "stereo")[sound.shape[1] - 1]
    words = np.clip(np.rint(sound * 2**23), -(2**23), 2**23 - 1).astype("<i4") << 8
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as film:
        video: Any = film.add_stream("mpeg4", FPS, {"qmax": "3"})
        audio: Any = film.add_stream("pcm_s24le", rate, layout=layout)
        for index, frame in enumerate(frames):
            if index == 0:
                video.height, video.width = frame.shape
            film.mux(video.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        for start in range(0, len(words), _SOUND_BLOCK):
            samples = words[start : start + _SOUND_BLOCK].reshape(1, -1)
            block = av.AudioFrame.from_ndarray(samples, "s32", layout)
            block.rate, block.pts = rate, start
            film.mux(audio.encode(block))
        film.mux([*video.encode(), *audio.encode()])


def read_image(path: Path) -> Array:
    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


def write_image(path: Path, frame: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(frame).save(path, "JPEG", quality=92)
