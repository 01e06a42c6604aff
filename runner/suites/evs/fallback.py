"""The tests of annex B, for an output that is well formed but not bit-exact."""

from dataclasses import replace
from functools import partial

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.files.disk_cache import BoundedCache
from ctrun.runner.files.hashes import sha256
from ctrun.runner.suites.evs.annex_b import decoder_test, encoder_test
from ctrun.runner.suites.evs.annex_b.excitations import measure_with_cache
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder, Undecodable
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.corridors.scores import decoder_scores, encoder_scores, high_band_error
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.suites.evs.package.timing import frame_count
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.comparison import resized_frames
from ctrun.runner.vectors.cases.finding import Finding


def judge_audio(
    vector: EvsVector, audio: bytes, corridor: Corridor | None, readings: Readings
) -> Finding:
    signals = decoder_test.as_pcm(vector.reference), decoder_test.as_pcm(audio)
    frames = frame_count(len(signals[0]), vector.case.rate)
    limits = _fitting(_limits(vector, corridor, readings), frames)
    known = None if isinstance(limits, str) else limits
    metrics = decoder_test.measure(*signals, vector.case.rate, readings, known)
    finding = decoder_test.assess(metrics, limits, readings)
    if not (corridor and corridor.has_scores(vector.case.id)):
        return finding
    return replace(finding, scores=decoder_scores(metrics.rms, high_band_error(vector, audio)))


def judge_bitstream(
    vector: EvsVector,
    bitstream: bytes,
    corridor: Corridor | None,
    readings: Readings,
    decoder: ReferenceDecoder | None,
    compute: Compute,
    excitations: BoundedCache | None,
) -> Finding:
    if decoder is None:
        return Finding("incomplete", "not bit-exact, and evs.reference_decoder is not set")
    reference = decoder.decode_reference(vector)
    try:
        decoded = decoder.decode(vector, bitstream)
    except Undecodable as problem:
        decoder.check_unchanged(vector, reference)
        return Finding("fail", f"the reference decoder cannot decode it: {problem}")
    limits = _limits(vector, corridor, readings)
    if isinstance(limits, str):
        return Finding("incomplete", limits)
    assert corridor
    if corridor.manifest.imported:
        if not decoder.test_cases:
            return Finding("incomplete", "no decoder case can verify the reference decoder")
    elif corridor.manifest.cases[vector.case.id].decoded_sha256 != sha256(reference):
        decoder.check_unchanged(vector, reference)
        return Finding("incomplete", "the corridor was made with another reference decoder")
    rate = vector.case.rate
    if excitations:
        mld = compute.here(partial(measure_with_cache, reference, decoded, rate, excitations))
    else:
        (mld,) = compute.anywhere(partial(encoder_test.measure, reference, [decoded], rate))
    if isinstance(limits := _fitting(limits, len(mld)), str):
        return Finding("incomplete", limits)
    finding = replace(encoder_test.assess(mld, limits), decoded=(reference, decoded))
    if corridor.has_scores(vector.case.id):
        finding = replace(finding, scores=encoder_scores(mld))
    if finding.verdict == "fail":
        decoder.check_unchanged(vector, reference)
    if resized := resized_frames(vector, bitstream):
        sizes = f"{count(resized, 'frame')} with a different size than in the reference"
        return replace(finding, reason=f"{finding.reason}; {sizes}")
    return finding


def _limits(vector: EvsVector, corridor: Corridor | None, readings: Readings) -> PerFrame | str:
    if corridor is None:
        return "not bit-exact, and there is no corridor. Make one with `ctrun corridor`"
    limits = corridor.limits(vector, readings)
    return limits if isinstance(limits, str) else np.array(limits)


def _fitting(limits: PerFrame | str, frames: int) -> PerFrame | str:
    if isinstance(limits, str) or len(limits) == frames:
        return limits
    return "not bit-exact, and the corridor has a different number of frames. Make it again"
