"""`--smoke`: a few short cases that together cover every trait of each test."""

from dataclasses import replace

from ctrun.runner.suites.evs.diagnosis.traits import traits_of
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.targets.errors import SetupError
from ctrun.targets.settings import ROLES


def smoke_selection(selection: Selection, package: Package | None) -> Selection:
    if package is None or selection.names_mos:
        raise SetupError("--smoke picks from the vectors, and does not go with the MOS-LQO test.")
    cases = selection.pick(package.cases, ROLES)
    wanted = {case.id: {(case.test, trait) for trait in traits_of(case, package)} for case in cases}
    chosen, left = set(), set().union(*wanted.values())
    while left:
        best = max(cases, key=lambda case: len(wanted[case.id] & left) / (case.seconds + 1))
        chosen.add(best.id)
        left -= wanted[best.id]
    return replace(selection, ids=frozenset(chosen))
