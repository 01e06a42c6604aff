"""Each build's SNR or MLD on one case. With a store, no output is measured twice."""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.annex_b import decoder_test
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder, Undecodable
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.outputs import unfit
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.targets.files import write_whole

_Measure = Callable[[Mapping[bytes, str]], Iterable[PerFrame]]


@dataclass(frozen=True)
class Measured:
    values: Mapping[bytes, PerFrame]
    """For each output, the SNR or MLD of each frame."""
    assess: Callable[[bytes, PerFrame], Finding]
    """An output against a corridor."""
    decoded_sha256: str | None = None


class Measurer:
    def __init__(
        self,
        readings: Readings,
        decoder: ReferenceDecoder | None,
        store: Path | None,
        compute: Compute,
    ) -> None:
        self._readings = readings
        self._decoder = decoder
        self._store = store
        self._compute = compute
        reference = decoder and decoder.program.sha256
        self._basis = [version("ctrun"), readings.affecting_files(), reference]

    def measure(self, vector: EvsVector, outputs: Mapping[bytes, str]) -> Measured:
        """`outputs` has each distinct output, with the name of a build that made it."""
        if vector.case.role == "decoder":
            return self._compute.here(partial(self._measure_audio, vector, outputs))
        return self._measure_bitstreams(vector, outputs)

    def _measure_audio(self, vector: EvsVector, outputs: Mapping[bytes, str]) -> Measured:
        def measure(new: Mapping[bytes, str]) -> Iterable[PerFrame]:
            for audio in new:
                pair = decoder_test.as_pcm(vector.reference), decoder_test.as_pcm(audio)
                yield np.array(
                    astuple(decoder_test.measure(*pair, vector.case.rate, self._readings))
                )

        stacked = self._recall(vector, outputs, measure)
        metrics = {audio: decoder_test.FrameMetrics(*rows) for audio, rows in stacked.items()}
        return Measured(
            {audio: each.snr for audio, each in metrics.items()},
            lambda audio, corridor: decoder_test.assess(metrics[audio], corridor, self._readings),
        )

    def _measure_bitstreams(self, vector: EvsVector, outputs: Mapping[bytes, str]) -> Measured:
        from ctrun.runner.suites.evs.annex_b import (
            encoder_test,  # the ear model takes a second to load
        )

        decoder = self._decoder
        assert decoder
        reference = decoder.decode_reference(vector)

        def decode(bitstream: bytes, build: str) -> bytes:
            try:
                return decoder.decode(vector, bitstream)
            except Undecodable as problem:
                cause = f"the reference decoder cannot decode it: {problem}"
                raise unfit(vector, build, cause) from None

        def measure(new: Mapping[bytes, str]) -> Iterable[PerFrame]:
            decoded = [decode(bitstream, build) for bitstream, build in new.items()]
            decoder.check_still_sound(vector, reference)
            work = partial(encoder_test.measure, reference, decoded, vector.case.rate)
            return self._compute.anywhere(work)

        mlds = self._recall(vector, outputs, measure)
        return Measured(
            mlds,
            lambda bits, corridor: encoder_test.assess(mlds[bits], corridor),
            sha256(reference),
        )

    def _recall(
        self, vector: EvsVector, outputs: Mapping[bytes, str], measure: _Measure
    ) -> dict[bytes, PerFrame]:
        paths = {output: self._path(vector, output) for output in outputs}
        found = {output: _load(path) for output, path in paths.items() if path}
        known = {output: values for output, values in found.items() if values is not None}
        if new := {output: build for output, build in outputs.items() if output not in known}:
            for output, values in zip(new, measure(new), strict=True):
                known[output] = values
                if path := paths[output]:
                    _save(path, values)
        return known

    def _path(self, vector: EvsVector, output: bytes) -> Path | None:
        key = fingerprint(self._basis, vector.sha256, sha256(output))
        return self._store / key[:2] / key if self._store else None


def _save(path: Path, values: PerFrame) -> None:
    array = io.BytesIO()
    np.save(array, values)
    write_whole(path, sha256(array.getvalue()).encode() + array.getvalue())


def _load(path: Path) -> PerFrame | None:
    content = path.read_bytes() if path.is_file() else b""
    if content[:64] != sha256(content[64:]).encode():
        return None
    values: PerFrame = np.load(io.BytesIO(content[64:]))
    return values
