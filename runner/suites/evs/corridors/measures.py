"""Each build's SNR or MLD on one case. With a store, no output is measured twice."""

import io
from collections.abc import Callable, Iterable, Mapping
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.annex_b import decoder_test, encoder_test
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder, Undecodable
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.outputs import unusable_output
from ctrun.runner.suites.evs.corridors.scores import decoder_scores, encoder_scores, high_band_error
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.targets.files import write_whole

_Measure = Callable[[Mapping[bytes, str]], Iterable[PerFrame]]


@dataclass(frozen=True)
class Measured:
    values: Mapping[bytes, PerFrame]
    """For each output, the SNR or MLD of each frame."""
    assess: Callable[[bytes, PerFrame], Finding]
    """Judges an output against a corridor."""
    scores: Mapping[bytes, dict[str, float]]
    decoded_sha256: str | None = None


@dataclass(frozen=True)
class Measurer:
    readings: Readings
    decoder: ReferenceDecoder | None
    store: Path | None
    compute: Compute

    @cached_property
    def _basis(self) -> list[object]:
        reference = self.decoder and self.decoder.program.sha256
        return [version("ctrun"), self.readings.affecting_files(), reference]

    def measure(self, vector: EvsVector, outputs: Mapping[bytes, str]) -> Measured:
        """Measure the distinct `outputs`. Each maps to the name of a build that made it."""
        if vector.case.role == "decoder":
            return self.compute.here(partial(self._measure_audio, vector, outputs))
        return self._measure_bitstreams(vector, outputs)

    def _measure_audio(self, vector: EvsVector, outputs: Mapping[bytes, str]) -> Measured:
        reference, rate = decoder_test.as_pcm(vector.reference), vector.case.rate

        def measure(new: Mapping[bytes, str]) -> Iterable[PerFrame]:
            for audio in map(decoder_test.as_pcm, new):
                yield np.array(astuple(decoder_test.measure(reference, audio, rate, self.readings)))

        stacked = self._recall(vector, outputs, measure)
        metrics = {audio: decoder_test.FrameMetrics(*rows) for audio, rows in stacked.items()}
        high = self._recall(
            vector, outputs, lambda new: map(partial(high_band_error, vector), new), ".high"
        )
        return Measured(
            {audio: each.snr for audio, each in metrics.items()},
            lambda audio, corridor: decoder_test.assess(metrics[audio], corridor, self.readings),
            {audio: decoder_scores(each.rms, high[audio]) for audio, each in metrics.items()},
        )

    def _measure_bitstreams(self, vector: EvsVector, outputs: Mapping[bytes, str]) -> Measured:
        decoder = self.decoder
        assert decoder
        reference = decoder.decode_reference(vector)

        def decode(bitstream: bytes, build: str) -> bytes:
            try:
                return decoder.decode(vector, bitstream)
            except Undecodable as problem:
                cause = f"the reference decoder cannot decode it: {problem}"
                raise unusable_output(vector, build, cause) from None

        def measure(new: Mapping[bytes, str]) -> Iterable[PerFrame]:
            decoded = [decode(bitstream, build) for bitstream, build in new.items()]
            decoder.check_unchanged(vector, reference)
            work = partial(encoder_test.measure, reference, decoded, vector.case.rate)
            return self.compute.anywhere(work)

        mlds = self._recall(vector, outputs, measure)
        return Measured(
            mlds,
            lambda bits, corridor: encoder_test.assess(mlds[bits], corridor),
            {bits: encoder_scores(mld) for bits, mld in mlds.items()},
            sha256(reference),
        )

    def _recall(
        self, vector: EvsVector, outputs: Mapping[bytes, str], measure: _Measure, suffix: str = ""
    ) -> dict[bytes, PerFrame]:
        """A `suffix` names the stored file of a metric that is not annex B's."""
        paths = {output: self._path(vector, output, suffix) for output in outputs}
        found = {output: _load(path) for output, path in paths.items() if path}
        known = {output: values for output, values in found.items() if values is not None}
        if new := {output: build for output, build in outputs.items() if output not in known}:
            for output, values in zip(new, measure(new), strict=True):
                known[output] = values
                if path := paths[output]:
                    _save(path, values)
        return known

    def _path(self, vector: EvsVector, output: bytes, suffix: str) -> Path | None:
        key = fingerprint(self._basis, vector.sha256, sha256(output))
        return self.store / key[:2] / f"{key}{suffix}" if self.store else None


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
