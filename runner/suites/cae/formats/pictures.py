"""Reading JPEG images and MP4 video."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ctrun.metrics.arrays import Signal
from ctrun.runner.suites.cae.formats.checklist import CheckFailed, Checklist, require
from ctrun.runner.suites.cae.formats.files import content_of, size_of
from ctrun.targets.job import MIB

MAX_IMAGE_BYTES = 64 * MIB
MAX_PIXELS = 2**25
Pixels: TypeAlias = NDArray[np.uint8]
_END_OF_IMAGE = b"\xff\xd9"


def read_jpeg(path: Path, mode: str = "RGB") -> Pixels:
    from PIL import Image, UnidentifiedImageError

    content = content_of(path, MAX_IMAGE_BYTES)
    warnings.filterwarnings("ignore", module="PIL")
    try:
        with Image.open(io.BytesIO(content), formats=["JPEG"]) as image:
            require(image.width * image.height <= MAX_PIXELS, "it has too many pixels", path)
            pixels = np.asarray(image.convert("RGB").convert(mode))
    except UnidentifiedImageError:
        raise CheckFailed(path, "not a JPEG file") from None
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise CheckFailed(path, f"a damaged JPEG file: {error}") from None
    require(_END_OF_IMAGE in content[content.rfind(b"\xff\xda") :], "it is cut short", path)
    return pixels


class Video:
    def __init__(self, path: Path, checklist: Checklist) -> None:
        self.path = path
        with self._open() as container:
            require(container.streams.video, "it has no video track", path)
            stream = container.streams.video[0]
            require(stream.codec_context and stream.average_rate, "its video cannot be read", path)
            self.fps = float(stream.average_rate)
            self.seconds = float(stream.duration * stream.time_base) if stream.duration else np.inf
            self.size = stream.width, stream.height
            starts = [
                (s.start_time or 0) * (s.time_base or 0) for s in (stream, *container.streams.audio)
            ]
            self.sound_lag = float(starts[-1] - starts[0])
            """Seconds from the first frame to the start of the sound."""
            if container.metadata.get("major_brand", "qt").startswith("qt"):
                checklist.tolerate(path, "QuickTime for MP4")

    def frames(self, start_ms: float = 0, stop_ms: float = np.inf) -> Iterator[Pixels]:
        """Yield the luma of each frame from `start_ms` up to, but not including, `stop_ms`."""
        with self._open() as container:
            stream = container.streams.video[0]
            origin = stream.start_time or 0
            if start_ms > 0:  # seeking goes to the previous keyframe
                container.seek(origin + int(start_ms / 1000 / stream.time_base), stream=stream)
            for frame in container.decode(stream):
                time = 1000 * ((frame.pts or 0) - origin) * stream.time_base
                if time >= stop_ms:
                    return
                require((frame.width, frame.height) == self.size, "its size changes", self.path)
                if time >= start_ms:
                    yield np.asarray(frame.to_image().convert("L"))

    def sound(self) -> Iterator[tuple[int, Signal]]:
        """Yield each block of (samples, channels), with its sampling rate."""
        import av

        with self._open() as container:
            require(len(container.streams.audio) == 1, "it needs one audio track", self.path)
            as_doubles = av.AudioResampler("dbl")
            for coded in container.decode(audio=0):
                for frame in as_doubles.resample(coded):
                    yield frame.rate, frame.to_ndarray().reshape(frame.samples, -1).astype(float)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        """Open the file as MP4. If FFmpeg guessed the format, it could follow a playlist."""
        import av

        size_of(self.path)
        limits = {"max_pixels": str(MAX_PIXELS)}
        try:
            with (
                self.path.open("rb") as file,
                av.open(file, "r", "mp4", limits, metadata_errors="replace") as container,
            ):
                yield container
        except (av.FFmpegError, ValueError, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise CheckFailed(self.path, f"not an MP4 file that can be read: {cause}") from None
