"""One case of a suite file."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import partial

from ctrun.runner.suites.file.cases.audio import SAMPLE_BYTES, Samples, is_wav, wav_samples
from ctrun.runner.suites.file.cases.tables import Audio, Format, Tolerance
from ctrun.runner.vectors.cases.case import AnyVector, Case, Cuts, Hashed
from ctrun.runner.vectors.cases.g192 import Malformed, g192_frame_size, split_frames
from ctrun.targets.byte_order import swap_16, swap_32
from ctrun.targets.job import Swap

# Low bit rates, which give a generous deadline to a case whose length is not known.
_AUDIO_BYTES_PER_SECOND, _CODED_BYTES_PER_SECOND = 16000, 2000
_SWAPS: dict[Format, Swap] = {
    "codes": swap_16,
    "g192": swap_16,
    "words16": swap_16,
    "words32": swap_32,
}


@dataclass(frozen=True, slots=True)
class FileCase(Case):
    values: Mapping[str, str]
    """Those of `each` that made this case."""
    mode_name: str | None
    formats: Mapping[str, Format]
    """Of each input and output, by its name in the job's folder."""
    samples: Mapping[str, Samples]
    """Of those files that hold audio or codes. An output's are those of its expected file."""
    audio: Audio
    tolerance: Tolerance | None

    @property
    def audio_seconds(self) -> float | None:
        return next((each.length / each.rate for each in self.samples.values()), None)

    @property
    def seconds(self) -> float:
        if known := self.audio_seconds:
            return known
        expected = [o.reference for o in self.outputs if not isinstance(o.reference, Hashed)]
        largest = max((file.size for file in (*self.inputs.values(), *expected)), default=1)
        return largest / (_AUDIO_BYTES_PER_SECOND if expected else _CODED_BYTES_PER_SECOND)

    def mode(self, vector: AnyVector) -> str:
        return self.mode_name or (Case.mode(self, vector) if self.rate else self.role)

    def call(self) -> Sequence[object]:
        hashes = [astuple(o.reference) for o in self.outputs if isinstance(o.reference, Hashed)]
        tables = repr(self.audio), repr(self.tolerance)
        return [*Case.call(self), hashes, self.mode_name, self.formats, *tables]

    def traits(self) -> set[str]:
        return {f"{name} = {value}" for name, value in self.values.items()}

    def swaps(self) -> Mapping[str, Swap]:
        sample_bytes = SAMPLE_BYTES[self.audio.sample_type or "int16"]
        known: dict[Format, Swap] = {**_SWAPS, "audio": partial(_swap_audio, sample_bytes)}
        return {name: known[given] for name, given in self.formats.items() if given in known}

    def frame_samples(self, samples: Samples) -> int:
        return round(samples.rate * self.frame_seconds)

    def frame_ends(self, bitstream: bytes) -> list[int]:
        return self.ends_in(self.outputs[0].name, bitstream)

    def ends_in(self, name: str, content: bytes) -> list[int]:
        """The offset after each frame of an input or output. Raises Malformed."""
        if self.formats[name] == "g192":
            return split_frames(content, g192_frame_size)
        start, end = 0, len(content)
        if samples := self.samples.get(name):
            if samples.start:
                samples = wav_samples(content, len(content))
                start, end = samples.start, samples.start + samples.size
            size = max(self.frame_samples(samples), 1) * samples.block
        elif not (size := self.equal_frame_size(name)):
            raise Malformed("its frames are not known")
        return [*range(start + size, end, size), end]

    def equal_frame_size(self, name: str) -> int:
        """The size of a bitstream's frames, if its size fits the frames of the audio. Else 0."""
        files = {**self.inputs, **{output.name: output.reference for output in self.outputs}}
        for samples in self.samples.values():
            frames = samples.length // self.frame_samples(samples)
            if frames > 1 and files[name].size % frames == 0:
                return files[name].size // frames
        return 0

    def cuts(self, vector: AnyVector) -> Cuts:
        """Cut only where the suite gives the look-ahead. A WAV header has the whole file's size."""
        lookahead, whole = self.audio.lookahead_frames, Case.cuts(self, vector)
        has_wav = any(samples.start for samples in self.samples.values())
        if lookahead is None or has_wav or vector.hashes or self.outputs[1:] or not self.inputs:
            return whole
        try:
            ends = self.ends_in(next(iter(self.inputs)), vector.source)
            settled = self.frame_ends(vector.reference)
        except Malformed:
            return whole
        return Cuts("frame", ends, [0] * lookahead + settled)


def _swap_audio(sample_bytes: int, content: bytes) -> bytes:
    """Swap raw audio. A WAV file is little-endian on every machine."""
    whole, swapped = len(content) - len(content) % sample_bytes, bytearray(content)
    for place in range(sample_bytes):
        swapped[place:whole:sample_bytes] = content[sample_bytes - 1 - place : whole : sample_bytes]
    # An output must not become a WAV file either, or one with swapped bytes would pass.
    return content if is_wav(content) or is_wav(bytes(swapped)) else bytes(swapped)
