"""Table B.7: the statistics of the MOS-LQO differences, and their limits (TS 26.444 B.3.4)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from ctrun.runner.results.record import Figure
from ctrun.runner.suites.evs.config.settings import Readings

ALL = "All"
STATISTICS = ("average", "95%", "99%", "max")
LIMITS = {
    ALL: {
        "B": (0.002, 0.05, 0.08, 0.14),
        "C": (0.002, 0.02, 0.04, 0.08),
        "D": (0.003, 0.05, 0.08, 0.14),
    },
    "NB": {
        "B": (0.01, 0.07, 0.1, 0.12),
        "C": (0.001, 0.02, 0.03, 0.04),
        "D": (0.011, 0.07, 0.1, 0.11),
    },
    "WB": {
        "B": (0.002, 0.05, 0.07, 0.13),
        "C": (0.001, 0.02, 0.04, 0.06),
        "D": (0.003, 0.05, 0.09, 0.12),
    },
    "WBIO": {
        "B": (0.005, 0.02, 0.05, 0.08),
        "C": (0.002, 0.01, 0.03, 0.06),
        "D": (0.004, 0.01, 0.03, 0.08),
    },
    "SWB": {
        "B": (0.003, 0.05, 0.09, 0.14),
        "C": (0.003, 0.03, 0.04, 0.05),
        "D": (0.002, 0.05, 0.08, 0.14),
    },
    "FB": {
        "B": (0.007, 0.05, 0.07, 0.12),
        "C": (0.004, 0.03, 0.05, 0.08),
        "D": (0.005, 0.05, 0.08, 0.13),
    },
}
_DIGITS = 9  # without rounding, 4.14 - 4.00 would be just below a limit of 0.14


@dataclass(frozen=True)
class ConditionScores:
    bandwidth: str
    means: Mapping[str, float]
    """Each chain's mean score over the condition's files."""

    def differences(self, readings: Readings) -> dict[str, float]:
        signed = {c: self.means["A"] - mean for c, mean in self.means.items() if c != "A"}
        absolute = readings.mos_differences == "absolute"
        return {chain: abs(value) if absolute else value for chain, value in signed.items()}

    def maximum_figures(self, readings: Readings) -> list[Figure]:
        """Compare with Table B.7's maxima, the only limits that one condition can exceed alone."""
        return [
            _below(f"A-{chain}", value, min(LIMITS[g][chain][-1] for g in (ALL, self.bandwidth)))
            for chain, value in self.differences(readings).items()
        ]


def table_b7(conditions: Sequence[ConditionScores], readings: Readings) -> Iterator[Figure]:
    """Compute the table's figures, for the bandwidths and chains that were run."""
    for group, chains in LIMITS.items():
        rows = [each.differences(readings) for each in conditions if group in (ALL, each.bandwidth)]
        for chain in rows[0] if rows else ():
            values = [row[chain] for row in rows]
            upper = np.percentile(values, [95, 99, 100], method=readings.mos_percentiles)
            found = zip(STATISTICS, [fmean(values), *upper], chains[chain], strict=True)
            for column, value, limit in found:
                row = f"{group} A-{chain}"
                figure = _below(f"{row} {column}", value, limit)
                yield figure.model_copy(update={"row": row, "column": column})


def _below(name: str, value: float, limit: float) -> Figure:
    return Figure.of(name, round(float(value), _DIGITS), "<", limit)
