"""Seeded faults: changes to a stand-in's outputs, each with the check that must catch it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest

from ctrun.runner.suites.cae.judges.catalogue import TESTS


@dataclass(frozen=True)
class Change:
    """A change that the text allows, so the AIM must still pass."""

    name: str
    apply: Callable[[Path], object]
    """It gets a record's folder of outputs."""
    only: str | None = None
    """The one record to change and judge."""


@dataclass(frozen=True)
class Fault:
    name: str
    check: str
    apply: Callable[[Path], object]
    cause: str = ""
    """A part of the check's message."""
    only: str | None = None
    alone: bool = False
    """Whether all other checks must hold."""
    strict: bool = False

    def assert_caught_in(self, example):
        example.fails(self.check, self.apply, self.cause, self.only, self.alone, strict=self.strict)


def marks_for(aim):
    """One worker gets all tests of an AIM, and makes its example once. PESQ and video are slow."""
    test = TESTS[aim]
    is_slow = "pesq" in test.readings or any(k.needs_video_extra for k in test.inputs.values())
    return [pytest.mark.xdist_group(aim), *([] if is_slow else [pytest.mark.fast])]


def for_each(argument, by_aim):
    """Parametrise a test with each fault or change, and the example of its AIM."""
    cases = [
        pytest.param(aim, each, id=f"{aim}: {each.name}", marks=marks_for(aim))
        for aim, listed in by_aim.items()
        for each in listed
    ]
    return pytest.mark.parametrize(("example", argument), cases, indirect=["example"])


def using(aim):
    """Give a test the example of this AIM."""
    case = pytest.param(aim, marks=marks_for(aim))
    return pytest.mark.parametrize("example", [case], indirect=True)


def dataset_file(out, name, side="inputs"):
    """The dataset's file for the record whose outputs are in `out`."""
    return out.parents[1] / "dataset" / out.name / side / name
