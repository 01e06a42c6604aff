"""Tape Audio Restoration (5.3.5). Files are read in blocks, never all at once."""

from collections.abc import Collection

import numpy as np

from ctrun.metrics.streams import CorrelationPeak, Error, PowerSpectrum
from ctrun.runner.suites.cae.formats import kinds
from ctrun.runner.suites.cae.formats.checklist import CannotJudge, Checklist, require
from ctrun.runner.suites.cae.formats.documents import read_document, time_label
from ctrun.runner.suites.cae.formats.files import locate
from ctrun.runner.suites.cae.formats.schemas import EDITING_LIST, EditingList, Restoration
from ctrun.runner.suites.cae.formats.wav import Wav, read_rf64
from ctrun.runner.suites.cae.judges.plausibility import warn_of_error
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun, Scores
from ctrun.runner.suites.cae.spec.aims import AIMS
from ctrun.runner.suites.cae.spec.readings import Arp

_BAND = (20, 20_000)  # Hz
_RATIO = "largest RMSE / A"
_TIMES = ("PreservationAudioFileStart", "PreservationAudioFileEnd")
_NOT_COMPARED = {"RestorationID", "RestoredAudioFileURI", "Restorations", *_TIMES}


def _judge(run: RecordRun, checklist: Checklist) -> None:
    path, readings = run.outputs["editing_list"], run.readings.arp
    with checklist.check("Editing List", needed=True):
        wanted, found = _expected_list(run, checklist), read_document(EDITING_LIST, path, checklist)
        files = [locate(edit.RestoredAudioFileURI, path) for edit in found.Restorations]
    mistakes = _differences(wanted, found)
    unpaired, pairs = dict(enumerate(found.Restorations)), []
    for edit, errors in zip(wanted.Restorations, run.record.errors or [], strict=True):
        at = time_label(edit.PreservationAudioFileStart)
        gaps = {index: _gap(edit, other, _TIMES[0]) for index, other in unpaired.items()}
        index = min(gaps, key=gaps.__getitem__, default=None)
        if index is None or gaps[index] > readings.edit_match:
            mistakes.append(f"the edit at {at} is missing")
            continue
        paired = unpaired.pop(index)
        late = ["its end differs"] * (_gap(edit, paired, _TIMES[1]) > readings.edit_match)
        mistakes += [f"at {at}, {wrong}" for wrong in [*late, *_differences(edit, paired)][:1]]
        pairs.append((edit, errors, files[index]))
    for extra in unpaired.values():
        mistakes.append(f"the edit at {time_label(extra.PreservationAudioFileStart)} is too many")
    checklist.scores["Editing List errors"] = len(mistakes)
    with checklist.check("edits"):
        require(not mistakes, "; ".join(mistakes))
    for edit, errors, file in pairs:
        with checklist.check("RF64", needed=True):
            _judge_file(edit, errors, read_rf64(file, checklist), run, checklist)


def _judge_file(
    edit: Restoration, errors: Collection[str], restored: Wav, run: RecordRun, checklist: Checklist
) -> None:
    readings, at = run.readings.arp, time_label(edit.PreservationAudioFileStart)
    wanted = Wav(locate(edit.RestoredAudioFileURI, run.expected["editing_list"]))
    alike = (restored.rate, restored.channels) == (wanted.rate, wanted.channels)
    alike &= abs(restored.frames - wanted.frames) <= readings.duration_samples
    with checklist.check("duration"):
        require(alike, f"it has {_size_text(restored)}, not {_size_text(wanted)}", restored.path)
    if not alike:
        return
    shape = length, _ = min(wanted.frames, restored.frames), wanted.channels
    peak = CorrelationPeak(*shape) if {"sb", "ssv"} & {*errors} else None
    error, spectra = Error(), [PowerSpectrum(*shape) for _ in range(3 * ("esv" in errors))]
    for blocks in zip(wanted.blocks(0, length), restored.blocks(0, length), strict=True):
        error.add(*blocks)
        if peak:
            peak.add(*blocks)
        for spectrum, block in zip(spectra, blocks, strict=False):
            spectrum.add(block)
    for channel, lag in enumerate(peak.lags() if peak else (), 1):
        with checklist.check("correlation"):
            where = "is not positive" if lag is None else f"is at a lag of {lag:+} samples"
            require(lag == 0, f"the peak of channel {channel} {where}", restored.path)
    ratio = error.rmse / error.amplitude if error.amplitude else np.inf if error.rmse else 0
    checklist.scores[_RATIO] = max(ratio, checklist.scores.get(_RATIO, 0))
    if spectra:
        checklist.measure("RMSE", f"RMSE / A at {at}", ratio, "<", readings.rmse_factor)
        tape = Wav(run.inputs["audio"])
        start = min(_frame_of(edit.PreservationAudioFileStart, tape), tape.frames - length)
        for block in tape.blocks(start, start + length):
            spectra[2].add(block)
        wrong = _bins_nearer_the_tape(spectra, wanted.rate, readings)
        checklist.measure("PSD", f"the count of bins nearer the tape's PSD at {at}", wrong, "<=", 0)
    with checklist.check("RMSE" if spectra else "correlation"):
        warn_of_error(error.reference_rms, error.rmse, restored.path, checklist)


def _bins_nearer_the_tape(spectra: list[PowerSpectrum], rate: int, readings: Arp) -> int:
    wanted, restored, tape = (spectrum.density() for spectrum in spectra)
    hertz = spectra[0].frequencies(rate)[:, None]
    apart = np.maximum(wanted, tape) > np.minimum(wanted, tape) * 10 ** (readings.psd_skip_db / 10)
    judged = apart & (hertz >= _BAND[0]) & (hertz <= _BAND[1])
    return int(np.sum(judged & (np.abs(restored - wanted) >= np.abs(restored - tape))))


def _expected_list(run: RecordRun, checklist: Checklist) -> EditingList:
    path, tape = run.expected["editing_list"], Wav(run.inputs["audio"])
    wanted = read_document(EDITING_LIST, path, checklist)
    edits, listed = len(wanted.Restorations), len(run.record.errors or [])
    require(edits == listed, f"it has {edits} edits, but the record's errors list {listed}", path)
    for edit in wanted.Restorations:
        file = Wav(locate(edit.RestoredAudioFileURI, path))
        is_listed = file.path.is_relative_to(run.expected["restored"])
        require(is_listed, "it is not in the folder of expected.restored", file.path)
        fits = file.channels == tape.channels and file.frames <= tape.frames
        starts = _frame_of(edit.PreservationAudioFileStart, tape) < tape.frames
        require(fits and starts, "it is not a section of the tape", file.path)
    return wanted


def _check_something_was_restored(scores: Scores, *_: object) -> None:
    if not any(_RATIO in each for each in scores):
        raise CannotJudge("no record has anything to restore.")


def _differences(wanted: EditingList | Restoration, found: EditingList | Restoration) -> list[str]:
    fields = wanted.model_dump(exclude=_NOT_COMPARED, exclude_none=True)
    given = {name: getattr(found, name) for name in fields}
    return [f"{name} is {given[name]}, not {v}" for name, v in fields.items() if given[name] != v]


def _gap(a: Restoration, b: Restoration, field: str) -> int:
    return int(abs(getattr(a, field) - getattr(b, field)))


def _frame_of(milliseconds: int, wav: Wav) -> int:
    return round(milliseconds * wav.rate / 1000)


def _size_text(wav: Wav) -> str:
    return f"{wav.channels} x {wav.frames:,} samples at {wav.rate} Hz"


TESTS = [
    AimTest(
        AIMS["arp.tape-audio-restoration"],
        _judge,
        {"editing_list": kinds.EDITING_LIST, "restored": kinds.RF64S},
        "arp.container arp.section_end arp.edit_match arp.duration_samples arp.xcorr_lags "
        "arp.rmse_factor arp.psd_skip_db",
        needs=["record.errors"],
        check_record=_expected_list,
        summarise=_check_something_was_restored,
        checks_plausibility=True,
    )
]
