"""The Speech Restoration System (5.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice, pairwise
from statistics import fmean

import numpy as np

from ctrun.metrics.arrays import Signal
from ctrun.metrics.resampling import at_rate
from ctrun.runner.suites.cae.formats import kinds, schemas
from ctrun.runner.suites.cae.formats.checklist import Checklist, require
from ctrun.runner.suites.cae.formats.documents import read_document
from ctrun.runner.suites.cae.formats.files import files_in
from ctrun.runner.suites.cae.formats.wav import Wav, read_mono
from ctrun.runner.suites.cae.judges.plausibility import warn_of_level
from ctrun.runner.suites.cae.judges.speech_quality import is_audible, mos_lqo, raw_pesq
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun
from ctrun.runner.suites.cae.spec.aims import AIMS
from ctrun.runner.suites.cae.spec.listening import ListeningTest

_EXCERPT_SECONDS = 1
_FADE_SECONDS = 0.02
_SHORTEST_EXCERPT_SECONDS = 0.25


def _texts(run: RecordRun, checklist: Checklist) -> list[str]:
    texts = read_document(schemas.TEXT_LIST, path := run.inputs["texts"], checklist)
    if run.record.aligned:
        folder = run.expected.get("speech")
        cause = "an aligned record needs expected.speech, with a file for each text"
        require(folder and len(files_in(folder)) == len(texts), cause, folder or path)
    return texts


def _judge_synthesis(run: RecordRun, checklist: Checklist) -> None:
    with checklist.check("texts", needed=True):
        wanted, files = len(_texts(run, checklist)), files_in(run.outputs["speech"])
        require(len(files) == wanted, f"{len(files)} files for {wanted} texts")
    with checklist.check("PESQ" if run.record.aligned else "audible", needed=True):
        spoken = [read_mono(file) for file in files]
        for file, (signal, _) in zip(files, spoken, strict=True):
            require(is_audible(signal), "it is silent", file)
        if run.record.aligned:
            expected = map(read_mono, files_in(run.expected["speech"]))
            pairs = list(zip(expected, spoken, strict=True))
            _measure(fmean(raw_pesq(*pair, run) for pair in pairs), run, checklist)
            for file, ((clean, _), (signal, _)) in zip(files, pairs, strict=True):
                warn_of_level(clean, signal, file, checklist)


def _measure(raw: float, run: RecordRun, checklist: Checklist) -> None:
    checklist.scores["MOS-LQO"] = mos_lqo(raw)
    checklist.measure("PESQ", "PESQ", raw, ">", run.readings.pesq.threshold)


def _listen_to_synthesis(runs: Sequence[RecordRun], listening: ListeningTest) -> None:
    for run in runs:
        texts = _texts(run, Checklist())
        for text, file in zip(texts, files_in(run.outputs["speech"]), strict=True):
            question = f'Can you hear it well, and understand it as "{text[:1000]}"?'
            listening.ask(run.record.id, "intelligible", question, *read_mono(file))


def _listen_if_not_aligned(runs: Sequence[RecordRun], listening: ListeningTest) -> None:
    _listen_to_synthesis([run for run in runs if not run.record.aligned], listening)


@dataclass(frozen=True)
class _Splice:
    signal: Signal
    rate: int
    edges: list[float]
    """Times in seconds: the start, both ends of each repair, and the end."""


def _splice(run: RecordRun, checklist: Checklist) -> _Splice:
    """Build the reference: each damaged section is replaced by the whole clip of that number."""
    path, (signal, rate) = run.inputs["damaged_list"], read_mono(run.inputs["damaged"])
    sections = read_document(schemas.DAMAGED_LIST, path, checklist).DamagedSections
    clips = files_in(run.inputs["speech"])
    require(len(clips) == len(sections), f"{len(sections)} sections, but {len(clips)} clips", path)
    pieces, done = [], 0
    for section, clip in sorted(zip(sections, clips, strict=True), key=lambda x: x[0].SegmentStart):
        times = section.SegmentStart, section.SegmentEnd
        start, end = (round(time * rate / 1000) for time in times)
        fits = done <= start < end <= len(signal) + rate / 1000
        require(fits, "its sections overlap, are empty, or lie past the end", path)
        pieces += [signal[done:start], at_rate(*read_mono(clip), rate)]
        done = end
    pieces.append(signal[done:])
    edges = np.cumsum([0, *map(len, pieces)]) / rate
    return _Splice(np.concatenate(pieces), rate, edges.tolist())


def _judge_assembly(run: RecordRun, checklist: Checklist) -> None:
    with checklist.check("PESQ", needed=True):
        wanted, found = _splice(run, checklist), read_mono(run.outputs["restored"])
        _measure(raw_pesq((wanted.signal, wanted.rate), found, run), run, checklist)
        warn_of_level(wanted.signal, found[0], run.outputs["restored"], checklist)


def _listen_to_assembly(runs: Sequence[RecordRun], listening: ListeningTest) -> None:
    seams: list[tuple[RecordRun, float, list[tuple[float, float]]]] = []
    for run in runs:
        edges = _splice(run, Checklist()).edges
        question = "Is it free of gaps, clicks and interruptions?"
        listening.ask(run.record.id, "no gap", question, *read_mono(run.outputs["restored"]))
        untouched = [
            (a, b) for a, b in list(pairwise(edges))[::2] if b - a >= _SHORTEST_EXCERPT_SECONDS
        ]
        seams += [(run, edge, untouched) for edge in edges[1:-1]]
    usable = [seam for seam in seams if seam[2]]
    if not usable:
        listening.obstacle = "no record has both a repair and untouched speech to set beside it."
    # If there are few seams, each is used several times, at different places in the excerpt.
    pairs = max(len(usable), runs[0].readings.srs.seam_test)
    for index, (run, seam, untouched) in enumerate(islice(cycle(usable), pairs + pairs % 2)):
        wav, (start, end) = Wav(run.outputs["restored"]), untouched[index % len(untouched)]
        length, share = min(_EXCERPT_SECONDS, end - start), index * 0.618 % 1
        starts = seam - (0.25 + share / 2) * length, start + share * (end - start - length)
        clips = [_excerpt(wav, each, length) for each in starts]
        listening.ask_which(run.record.id, "seams", clips, wav.rate)


def _excerpt(wav: Wav, start: float, seconds: float) -> Signal:
    """Cut an excerpt, and fade both ends so that listeners get no hint from the cut."""
    frames = min(round(seconds * wav.rate), wav.frames)
    first = min(max(round(start * wav.rate), 0), wav.frames - frames)
    ramp = np.minimum(np.arange(frames) / (_FADE_SECONDS * wav.rate), 1)
    return np.asarray(wav.read(first, first + frames).mean(axis=1) * ramp * ramp[::-1], np.float64)


_CREATION, _SYNTHESISER, _ASSEMBLER = (aim for aim in AIMS.values() if aim.use_case == "srs")
_READINGS = "pesq.threshold pesq.scale pesq.max_seconds srs.listeners"
_synthesis_test = partial(
    AimTest,
    judge=_judge_synthesis,
    expected={"speech": kinds.WAVS},
    readings=f"{_READINGS} srs.free_synthesis",
    expected_is_optional=True,
    check_record=_texts,
    checks_plausibility=True,
)
TESTS = [
    _synthesis_test(_CREATION, chain=[_CREATION, _SYNTHESISER], listen=_listen_if_not_aligned),
    _synthesis_test(_SYNTHESISER, listen=_listen_to_synthesis),
    AimTest(
        _ASSEMBLER,
        _judge_assembly,
        {},
        f"{_READINGS} srs.assembler_reference srs.seam_test",
        check_record=_splice,
        listen=_listen_to_assembly,
        checks_plausibility=True,
    ),
]
