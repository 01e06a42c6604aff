"""The list of all 19 AIM tests."""

from ctrun.runner.suites.cae.judges import (
    analysers,
    classifier,
    eae,
    ees,
    packager,
    restoration,
    separation,
    srs,
)
from ctrun.runner.suites.cae.spec.aim_test import AimTest
from ctrun.targets.errors import SetupError, nearest

_JUDGES = (ees, analysers, classifier, restoration, packager, srs, eae, separation)
_IN_ORDER = sorted((test for each in _JUDGES for test in each.TESTS), key=lambda t: t.aim.clause)
TESTS: dict[str, AimTest] = {test.aim.id: test for test in _IN_ORDER}


def find_test(name: str, place: str) -> AimTest:
    if name.lower() not in TESTS:
        raise SetupError(f"{place}: there is no test {name}. {nearest(name, TESTS)}")
    return TESTS[name.lower()]
