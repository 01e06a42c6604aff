"""How two corridors differ."""

from dataclasses import dataclass

import numpy as np

from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.package.case import role_of


@dataclass(frozen=True)
class Shift:
    """Of one case's limits, from the old corridor to the new."""

    case: str
    unit: str
    frames: int
    looser: int
    tighter: int
    most_looser: float
    most_tighter: float


@dataclass(frozen=True)
class CorridorDifference:
    facts: list[str]
    """What differs besides the limits."""
    shifts: list[Shift]
    """The loosest first."""
    compared: int


def compare_corridors(old: Corridor, new: Corridor) -> CorridorDifference:
    before, after = old.manifest, new.manifest
    shared = [case for case in after.cases if case in before.cases]
    alike = [c for c in shared if before.cases[c].vector_sha256 == after.cases[c].vector_sha256]
    builds = [{build.label: build.provenance for build in m.builds} for m in (before, after)]
    rebuilt = [name for name, made in builds[1].items() if builds[0].get(name, made) != made]
    groups = {
        "Builds added": [name for name in builds[1] if name not in builds[0]],
        "Builds removed": [name for name in builds[0] if name not in builds[1]],
        "Builds made otherwise": rebuilt,
        "Imported otherwise": [
            metric
            for metric in ("SNR", "MLD")
            if (before.imported or {}).get(metric) != (after.imported or {}).get(metric)
        ],
        "Cases added": [case for case in after.cases if case not in before.cases],
        "Cases removed": [case for case in before.cases if case not in after.cases],
        "Cases of other vectors": sorted(set(shared) - set(alike)),
        "Settings changed": [
            key
            for key in ("snr_epsilon", "reference_code")
            if getattr(before, key) != getattr(after, key)
        ],
    }
    facts = [
        f"{title} ({len(names):,}): {_some(names)}" for title, names in groups.items() if names
    ]
    shifts = [shift for case in alike if (shift := _shift(old, new, case))]
    shifts.sort(key=lambda shift: (shift.unit, -shift.most_looser, -shift.most_tighter))
    return CorridorDifference(facts, shifts, len(alike))


def _shift(old: Corridor, new: Corridor, case: str) -> Shift | None:
    before, after = np.array(old.limits_of(case)), np.array(new.limits_of(case))
    if len(before) != len(after):
        raise new.damaged(case, f"it has another number of frames in {old.folder}")
    unit = unit_of(case)
    loosening = after - before if unit == "sone" else before - after
    if not loosening.any():
        return None
    looser, tighter = int((loosening > 0).sum()), int((loosening < 0).sum())
    return Shift(
        case, unit, len(after), looser, tighter, max(0, loosening.max()), max(0, -loosening.min())
    )


def unit_of(case: str) -> str:
    return "sone" if role_of(case) == "encoder" else "dB"


def _some(names: list[str]) -> str:
    return ", ".join([*names[:12], *["..."] * (len(names) > 12)])
