"""How two corridors differ."""

from dataclasses import dataclass

import numpy as np

from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.package.case import role_of


@dataclass(frozen=True)
class LimitChange:
    """How one case's limits differ between the old corridor and the new one."""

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
    """Sentences on the differences other than the limits."""
    changes: list[LimitChange]
    """Sorted by unit, and then with the largest loosening first."""
    compared: int


def compare_corridors(old: Corridor, new: Corridor) -> CorridorDifference:
    before, after = old.manifest, new.manifest
    shared = [case for case in after.cases if case in before.cases]
    comparable = [
        c for c in shared if before.cases[c].vector_sha256 == after.cases[c].vector_sha256
    ]
    builds = [{build.label: build.provenance for build in m.builds} for m in (before, after)]
    rebuilt = [name for name, made in builds[1].items() if builds[0].get(name, made) != made]
    groups = {
        "Builds added": [name for name in builds[1] if name not in builds[0]],
        "Builds removed": [name for name in builds[0] if name not in builds[1]],
        "Builds made differently": rebuilt,
        "Imported differently": [
            metric
            for metric in ("SNR", "MLD")
            if (before.imported or {}).get(metric) != (after.imported or {}).get(metric)
        ],
        "Cases added": [case for case in after.cases if case not in before.cases],
        "Cases removed": [case for case in before.cases if case not in after.cases],
        "Cases with different vectors": sorted(set(shared) - set(comparable)),
        "Settings changed": [
            key
            for key in ("snr_epsilon", "reference_code")
            if getattr(before, key) != getattr(after, key)
        ],
    }
    facts = [
        f"{title} ({len(names):,}): {_first_names(names)}"
        for title, names in groups.items()
        if names
    ]
    changes = [change for case in comparable if (change := _limit_change(old, new, case))]
    changes.sort(key=lambda change: (change.unit, -change.most_looser, -change.most_tighter))
    return CorridorDifference(facts, changes, len(comparable))


def _limit_change(old: Corridor, new: Corridor, case: str) -> LimitChange | None:
    before, after = np.array(old.limits_of(case)), np.array(new.limits_of(case))
    if len(before) != len(after):
        raise new.damaged(case, f"it has a different number of frames in {old.folder}")
    unit = unit_of(case)
    loosening = after - before if unit == "sone" else before - after
    if not loosening.any():
        return None
    looser, tighter = int((loosening > 0).sum()), int((loosening < 0).sum())
    return LimitChange(
        case, unit, len(after), looser, tighter, max(0, loosening.max()), max(0, -loosening.min())
    )


def unit_of(case: str) -> str:
    return "sone" if role_of(case) == "encoder" else "dB"


def _first_names(names: list[str]) -> str:
    return ", ".join([*names[:12], *["..."] * (len(names) > 12)])
