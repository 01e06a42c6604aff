"""The Audio Analyser (5.3.2) and the Video Analyser (5.3.3)."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.metrics.detection import psnr
from ctrun.metrics.streams import Error, best_fit
from ctrun.runner.suites.cae.formats.checklist import Checklist, require
from ctrun.runner.suites.cae.formats.documents import time_label
from ctrun.runner.suites.cae.formats.pictures import Video, read_jpeg
from ctrun.runner.suites.cae.formats.schemas import IrregularityFile
from ctrun.runner.suites.cae.formats.wav import Wav, read_rf64
from ctrun.runner.suites.cae.judges.irregularities import (
    MEASURES,
    attached,
    mean_of,
    measure_mean,
    read_file,
    read_outputs,
    recall_and_precision,
    tolerance_ms,
)
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun, Scores
from ctrun.runner.suites.cae.spec.aims import AIMS, IRREGULARITY_OUTPUTS
from ctrun.runner.suites.cae.spec.readings import Readings

MAX_ENTRIES = 20_000
_PROBE_FRAMES = 2**16


def _judge_audio_analyser(run: RecordRun, checklist: Checklist) -> None:
    out1, out2, tolerance = _judge_lists(run, checklist)
    with checklist.check("offset"):
        if out2.Offset is None:
            checklist.tolerate(run.outputs["out2"], "no Offset")
        offset = next((file.Offset for file in (out2, out1) if file.Offset is not None), 0)
        error = abs(offset - _true_offset(run, checklist))
        checklist.measure("offset", "the Offset's error", error, "<", tolerance, "ms")
    with checklist.check("RF64", needed=True):
        paths = [attached(e, "AudioFileURI", run.outputs["out2"]) for e in out2.Irregularities]
        clips = [read_rf64(path, checklist) for path in paths]
    with checklist.check("clips"):
        tape = Wav(run.inputs["audio"])
        for entry, clip in zip(out2.Irregularities, clips, strict=True):
            is_cut = _is_cut_from(tape, clip, entry.TimeLabel, tolerance, run.readings)
            require(is_cut, f"it is not the tape at {time_label(entry.TimeLabel)}", clip.path)


def _judge_video_analyser(run: RecordRun, checklist: Checklist) -> None:
    _, out2, tolerance = _judge_lists(run, checklist)
    with checklist.check("images"):
        video, offset = Video(run.inputs["video"], checklist), _true_offset(run, checklist)
        for entry in out2.Irregularities:
            path = attached(entry, "ImageURI", run.outputs["out2"])
            with checklist.check("JPEG", needed=True):
                image = read_jpeg(path, "L")
            require(image.shape[::-1] == video.size, "its size is not the video's", path)
            time = entry.TimeLabel - offset
            frames = video.frames(np.nextafter(time - tolerance, np.inf), time + tolerance)
            best = max((psnr(frame, image) for frame in frames), default=0)
            cause = f"no frame near {time_label(entry.TimeLabel)} is like it: PSNR {best:.1f} dB"
            require(best >= run.readings.arp.image_psnr, cause, path)


def _judge_lists(
    run: RecordRun, checklist: Checklist
) -> tuple[IrregularityFile, IrregularityFile, float]:
    with checklist.check("Irregularity File"):
        given = read_file(run.inputs["irregularities"], checklist).Irregularities
        wanted = read_file(run.expected["out1"], checklist).Irregularities
        tolerance = tolerance_ms(Video(run.inputs["video"], checklist).fps, run.readings)
    out1, out2 = read_outputs(run, given, checklist)
    checklist.scores = recall_and_precision(wanted, out1.Irregularities, tolerance)
    with checklist.check("Irregularity File", needed=True):
        limit = min(len(given) + max(len(out1.Irregularities), len(wanted)), MAX_ENTRIES)
        cause = f"it has more than {limit:,} entries, which is all that Out1 and the input can give"
        require(len(out2.Irregularities) <= limit, cause, run.outputs["out2"])
    by_id = defaultdict(list)
    for entry in out2.Irregularities:
        by_id[entry.IrregularityID].append(entry)
    with checklist.check("included"):
        for entry in given:
            is_there = any(
                abs(kept.TimeLabel - entry.TimeLabel) < tolerance
                and kept.Source in (entry.Source, "b")
                for kept in by_id[entry.IrregularityID]
            )
            require(is_there, f"Out2 lacks the input's entry at {time_label(entry.TimeLabel)}")
        # Without this, an AIM could drop its own entries and so avoid their clips or images.
        times = {entry.TimeLabel for entry in out1.Irregularities}
        kept_times = np.array([entry.TimeLabel for entry in out2.Irregularities])
        for time in sorted(times):
            is_there = bool((np.abs(kept_times - time) < tolerance).any())
            require(is_there, f"Out2 lacks Out1's entry at {time_label(time)}")
    return out1, out2, tolerance


def _true_offset(run: RecordRun, checklist: Checklist) -> int:
    offset = read_file(run.expected["out2"], checklist).Offset
    require(offset is not None, "it needs the true Offset", run.expected["out2"])
    return offset or 0


def _check_record(run: RecordRun, checklist: Checklist) -> None:
    """Check that every entry lies inside the recording, or no AIM could cut a clip or image."""
    offset, path = _true_offset(run, checklist), run.inputs["irregularities"]
    if "audio" in run.inputs:
        start, seconds = 0, Wav(run.inputs["audio"]).seconds
    else:
        start, seconds = offset, Video(run.inputs["video"], checklist).seconds
        require(
            (read_file(path, checklist).Offset or 0) == offset, "its Offset is not Out2's", path
        )
    for file in (path, *run.expected.values()):
        for entry in read_file(file, checklist).Irregularities:
            cause = f"{time_label(entry.TimeLabel)} is outside the recording"
            require(0 <= entry.TimeLabel - start <= 1000 * seconds, cause, file)


def _is_cut_from(tape: Wav, clip: Wav, label: int, tolerance: float, readings: Readings) -> bool:
    """Find the clip's loudest part in the tape near `label`, then compare the whole clip there."""
    if clip.rate != tape.rate or clip.channels not in (1, tape.channels):
        return False
    first = max(int((label - tolerance) * tape.rate / 1000) - clip.frames + 1, 0)
    last = min(int(np.ceil((label + tolerance) * tape.rate / 1000)) - 1, tape.frames - clip.frames)
    energies = [np.sum(block**2) for block in clip.blocks(size=_PROBE_FRAMES)]
    at = max(min(int(np.argmax(energies)) * _PROBE_FRAMES, clip.frames - _PROBE_FRAMES), 0)
    probe = clip.read(at, min(at + _PROBE_FRAMES, clip.frames))
    choices = [slice(c, c + clip.channels) for c in range(tape.channels - clip.channels + 1)]
    for channels in choices if first <= last else ():
        _, start = min(_best_matches(tape, channels, probe, first + at, last + at))
        error, size = Error(), tape.block_frames
        stretch = tape.blocks(start - at, start - at + clip.frames, size)
        for original, copy in zip(stretch, clip.blocks(size=size), strict=True):
            error.add(original[:, channels], copy)
        if error.rmse < readings.arp.clip_match * error.amplitude or error.rmse == 0:
            return True
    return False


def _best_matches(
    tape: Wav, channels: slice, probe: Signal, first: int, last: int
) -> Iterator[tuple[float, int]]:
    for start in range(first, last + 1, tape.block_frames):
        stop = min(start + tape.block_frames, last + 1) + len(probe) - 1
        place, error = best_fit(tape.read(start, stop)[:, channels], probe)
        yield error, start + place


def _means(scores: Scores, _: Readings, checklist: Checklist) -> None:
    for name in MEASURES:
        measure_mean(name, f"mean {name}", mean_of(name, scores), checklist)


_READINGS = "arp.tolerance_ms arp.included arp.zero_division"
_test = partial(
    AimTest, expected=IRREGULARITY_OUTPUTS, check_record=_check_record, summarise=_means
)
TESTS = [
    _test(
        AIMS["arp.audio-analyser"],
        _judge_audio_analyser,
        readings=f"{_READINGS} arp.clip_match arp.container min_records",
        usual_records=range(6, 11),
    ),
    _test(
        AIMS["arp.video-analyser"], _judge_video_analyser, readings=f"{_READINGS} arp.image_psnr"
    ),
]
