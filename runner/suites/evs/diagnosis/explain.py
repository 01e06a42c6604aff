"""The diagnosis of one case, and its plot data for the report."""

from collections.abc import Iterator, Sequence
from math import exp, lgamma, log

from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult, Difference
from ctrun.runner.suites.evs.annex_b import decoder_test
from ctrun.runner.suites.evs.config.settings import RMS_PASSING_PERCENT, Readings
from ctrun.runner.suites.evs.diagnosis.encoder_mistakes import bitstream_mistakes, decoded_mistakes
from ctrun.runner.suites.evs.diagnosis.stream import Stream, is_speech, readable_frames
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS, frame_size
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.comparison import first_differing_byte
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.runner.vectors.diagnosis.audio_mistakes import audio_mistakes
from ctrun.runner.vectors.diagnosis.plots import plot_data_of, stretches

_SIGNIFICANCE = 0.01
_MIN_GAP_FRAMES = 5  # failing frames that are closer than this count as one failure


def explain(
    vector: EvsVector, output: bytes, finding: Finding, result: CaseResult, readings: Readings
) -> tuple[CaseResult, PlotData | None]:
    """Returns the result with its diagnosis, and the case's plot data."""
    case, form, failed = vector.case, vector.case.bitstream_form, result.verdict == "fail"
    coded = vector.source if case.role == "decoder" else vector.reference
    # The output of a jitter buffer is not aligned with its packets.
    stream = Stream([] if form == "rtp" else readable_frames(coded, form))
    curve, signals, causes, failure = finding.curve, finding.decoded, list[str](), None
    if case.role == "encoder" and failed:
        causes += bitstream_mistakes(vector.reference, output, case.outputs[0].form)
        causes += decoded_mistakes(*signals, case.rate) if signals else []
    elif case.role == "decoder":
        length = min(len(output), len(vector.reference)) // 2 * 2
        signals = vector.reference[:length], output[:length]
        if result.verdict != "pass" or _lowers_table_b2(result):
            causes += audio_mistakes(vector.reference, output, case.rate, FRAME_SECONDS)
        if curve is None and length:
            wanted, given = map(decoder_test.as_pcm, signals)
            metrics = decoder_test.measure(wanted, given, case.rate, readings)
            curve = decoder_test.snr_curve(metrics.snr)
    if failed and curve and curve.outside:
        first = curve.outside[0]
        seconds = round(first * FRAME_SECONDS, 2)
        failure = Difference(frame=first, seconds=seconds, context=stream.context(first))
        causes += failure_pattern(curve.outside, stream)
    difference = result.first_difference
    result = result.replace(
        first_difference=difference and _locate(difference, vector, output, stream),
        first_failure=failure,
        diagnosis=finding.worth_stating(causes),
    )
    return result, plot_data_of(case, result, signals, curve, stream.marks()) if signals else None


def _locate(difference: Difference, vector: EvsVector, output: bytes, stream: Stream) -> Difference:
    """Add the frame type at the difference, and for an encoder the first bit that differs."""
    if difference.sample is not None:
        frame = (difference.sample + vector.case.delay) // frame_size(vector.case.rate)
        return difference.replace(context=stream.context(frame))
    offset, bit = first_differing_byte(vector.reference, output), None
    if difference.frame < len(stream.frames) and offset < len(output):
        inside = offset - stream.frames[difference.frame].payload
        if inside >= 0:
            in_byte = 8 - (vector.reference[offset] ^ output[offset]).bit_length()
            bit = 8 * inside + in_byte if vector.case.outputs[0].form == "mime" else inside // 2
    return difference.replace(context=stream.context(difference.frame), bit=bit)


def _lowers_table_b2(result: CaseResult) -> bool:
    """Whether too few frames pass the RMS step. Truncated samples show only in this way."""
    return any(100 * s.passing < RMS_PASSING_PERCENT * s.tested for s in (result.steps or [])[:1])


def failure_pattern(outside: Sequence[int], stream: Stream) -> Iterator[str]:
    """Name the kind of frame at which failures start, if the link is significant."""
    runs = stretches(outside)
    before = [-_MIN_GAP_FRAMES, *(end for _, end in runs)]
    starts = [
        run[0] for run, end in zip(runs, before, strict=False) if run[0] - end >= _MIN_GAP_FRAMES
    ]
    ties, situations = [], stream.situations()
    speech = {index for index, frame in enumerate(stream.frames) if is_speech(frame)}
    for name, frames in situations.items():
        share, hits = min(len(frames) / len(stream.frames), 1), sum(at in frames for at in starts)
        # Most failures start in speech, so a bit rate must stand out from the other speech frames.
        expected = len(frames) / len(speech) if frames <= speech else share
        chance = _chance_of_at_least(hits, len(starts), expected)
        if hits >= 0.75 * len(starts) and chance * len(situations) < _SIGNIFICANCE:
            ties.append((chance, name, hits, share))
    for _, name, hits, share in sorted(ties)[:1]:
        times = f"{hits} of {count(len(starts), 'time')}"
        yield f"failures start {name}: {times}, though only {share:.0%} of the frames are there"


def _chance_of_at_least(hits: int, tries: int, share: float) -> float:
    """The binomial tail. SciPy is not used, since it takes long to load."""
    if share >= 1:
        return 1

    def log_chance(n: int) -> float:
        log_ways = lgamma(tries + 1) - lgamma(n + 1) - lgamma(tries - n + 1)
        return log_ways + n * log(share) + (tries - n) * log(1 - share)

    return sum(exp(log_chance(n)) for n in range(hits, tries + 1))
