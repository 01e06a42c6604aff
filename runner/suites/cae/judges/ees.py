"""Emotion-Enhanced Speech (5.2)."""

from functools import partial
from statistics import fmean

from ctrun.runner.suites.cae.formats import kinds, schemas
from ctrun.runner.suites.cae.formats.checklist import Checklist, require
from ctrun.runner.suites.cae.formats.documents import read_document
from ctrun.runner.suites.cae.formats.wav import read_mono
from ctrun.runner.suites.cae.judges.plausibility import warn_of_level
from ctrun.runner.suites.cae.judges.speech_quality import mos_lqo, raw_pesq
from ctrun.runner.suites.cae.spec.aim_test import AimTest, RecordRun, Scores
from ctrun.runner.suites.cae.spec.aims import AIMS
from ctrun.runner.suites.cae.spec.readings import Readings

_WEIGHTS = {"pitch": 1 / 2, "intensity": 1 / 4, "duration": 1 / 4}


def _wanted_features(run: RecordRun, checklist: Checklist) -> list[schemas.Intonation]:
    """Read the expected features. For an inserter, these are the features in its input."""
    path = run.expected.get("features") or run.inputs["features"]
    wanted = read_document(schemas.FEATURES1, path, checklist).intonations
    require(wanted, "it has no feature", path)
    return wanted


def _judge_features(run: RecordRun, checklist: Checklist) -> None:
    with checklist.check("count", needed=True):
        wanted = _wanted_features(run, checklist)
        found = read_document(schemas.FEATURES1, run.outputs["features"], checklist).intonations
        require(len(found) == len(wanted), f"{len(found)} features, not {len(wanted)}")
    for name in _WEIGHTS:
        pairs = zip(wanted, found, strict=True)
        checklist.scores[name] = fmean(abs(getattr(a, name) - getattr(b, name)) for a, b in pairs)


def _res(scores: Scores, readings: Readings, checklist: Checklist) -> None:
    assert readings.ees.m
    checklist.scores = {name: fmean(each[name] for each in scores) for name in _WEIGHTS}
    res = sum(weight * checklist.scores[name] for name, weight in _WEIGHTS.items())
    checklist.measure("Res", "Res", res, "<", readings.ees.m)


def _judge_speech(run: RecordRun, checklist: Checklist) -> None:
    with checklist.check("PESQ", needed=True):
        wanted, found = read_mono(run.expected["utterance"]), read_mono(run.outputs["utterance"])
        raw = raw_pesq(wanted, found, run)
        warn_of_level(wanted[0], found[0], run.outputs["utterance"], checklist)
    del checklist.checks["PESQ"]  # only the mean has a limit
    checklist.scores = {"PESQ": raw, "MOS-LQO": mos_lqo(raw)}


def _mean_pesq(scores: Scores, readings: Readings, checklist: Checklist) -> None:
    mean = fmean(each["PESQ"] for each in scores)
    checklist.scores = {"PESQ": mean, "MOS-LQO": mos_lqo(mean)}
    checklist.measure("PESQ", "mean PESQ", mean, ">", readings.pesq.threshold)


_ANALYSER1, _INSERTER1, *_PATH2 = (aim for aim in AIMS.values() if aim.use_case == "ees")
_features_test = partial(
    AimTest,
    judge=_judge_features,
    readings="ees.m",
    needs=["readings.ees.m"],
    check_record=_wanted_features,
    summarise=_res,
)
TESTS = [
    _features_test(_ANALYSER1, expected={"features": kinds.FEATURES1}),
    _features_test(_INSERTER1, expected={}, chain=[_INSERTER1, _ANALYSER1]),
    *(
        AimTest(
            aim,
            _judge_speech,
            {"utterance": kinds.WAV},
            "ees.producer_metric pesq.threshold pesq.scale pesq.max_seconds",
            chain=_PATH2,
            needs=["dataset.language"],
            summarise=_mean_pesq,
            checks_plausibility=True,
        )
        for aim in _PATH2
    ),
]
