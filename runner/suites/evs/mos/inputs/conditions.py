"""Reading the conditions of the MOS-LQO test from a CSV file, one from each row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.files.csv_tables import CsvRow, number_in, read_table
from ctrun.runner.suites.evs.package.modes import (
    BANDWIDTHS,
    CHANNEL_AWARE_RATE,
    VARIABLE_RATE,
    Bandwidth,
)
from ctrun.targets.errors import SetupError, nearest

REQUIRED = ("name", "bandwidth", "rate")
OPTIONAL = ("dtx", "channel_aware", "material", "level", "noise", "snr", "erasures", "delays")
MAX_CONDITIONS = 10_000
_SWITCHES = dict.fromkeys(("on", "yes", "true", "1"), True) | dict.fromkeys(
    ("off", "no", "false", "0"), False
)


@dataclass(frozen=True)
class Condition:
    """One row. A str field names a file or folder, unless it is a keyword of its column."""

    name: str
    bandwidth: Bandwidth
    rates: tuple[int, ...] | str
    """The encoder switches between the rates if there are several."""
    dtx: bool
    channel_aware: tuple[str, ...]
    material: str
    level: float | None
    noise: str | None
    snr: float | None
    erasures: float | str
    delays: str | None

    @property
    def id(self) -> str:
        return f"mos/{self.name}"


def read_conditions(path: Path) -> list[Condition]:
    rows = read_table(path, REQUIRED, OPTIONAL)
    if not 0 < len(rows) <= MAX_CONDITIONS:
        raise SetupError(f"{path}: it needs 1 to {MAX_CONDITIONS:,} conditions.")
    return conditions_in(rows)


def conditions_in(rows: Sequence[CsvRow]) -> list[Condition]:
    conditions: dict[str, Condition] = {}
    for row in rows:
        condition = _condition(row)
        if conditions.setdefault(condition.name.casefold(), condition) is not condition:
            raise row.refuse("name", "An earlier condition has that name.")
    return list(conditions.values())


def _condition(row: CsvRow) -> Condition:
    cells = row.cells
    if not re.fullmatch(r"[^/\n]{1,200}", cells.get("name", "")):
        raise row.refuse("name", "Use 1 to 200 characters, and no slash.")
    bandwidth = BANDWIDTHS.get(cells.get("bandwidth", "").upper())
    if bandwidth is None:
        raise row.refuse("bandwidth", nearest(cells.get("bandwidth", ""), BANDWIDTHS))
    rates = _rates(row, bandwidth)
    dtx = _SWITCHES.get(cells.get("dtx", "off").lower())
    if dtx is None:
        raise row.refuse("dtx", "Use on or off.")
    if rates == (VARIABLE_RATE,) and not dtx:
        raise row.refuse("dtx", f"EVS has {VARIABLE_RATE} bit/s only with DTX.")
    if ("noise" in cells) != ("snr" in cells):
        raise row.refuse("snr", "noise and snr go together: fill in both, or neither.")
    numeric = re.fullmatch(r"[-+\d.,%\s]*", cells.get("erasures", ""))
    return Condition(
        name=cells["name"],
        bandwidth=bandwidth,
        rates=rates,
        dtx=dtx,
        channel_aware=_channel_aware(row, bandwidth, rates),
        material=cells.get("material", "speech"),
        level=_number(row, "level", "dBov|dB", -60, 0),
        noise=cells.get("noise"),
        snr=_number(row, "snr", "dB", -10, 60),
        erasures=_number(row, "erasures", "%", 0, 50) or 0 if numeric else cells["erasures"],
        delays=cells.get("delays"),
    )


def _number(row: CsvRow, column: str, unit: str, lowest: float, highest: float) -> float | None:
    if column not in row.cells:
        return None
    number = number_in(row.cells[column], unit)
    if number is None or not lowest <= number <= highest:
        raise row.refuse(column, f"Use a number from {lowest} to {highest}.")
    return number


def _rates(row: CsvRow, bandwidth: Bandwidth) -> tuple[int, ...] | str:
    cell = row.cells.get("rate", "")
    if re.search(r"[^\d\s.,\-]", cell):
        return cell
    ends = [_bit_rate(part, bandwidth) for part in cell.split("-")]
    if len(ends) == 1 and ends[0]:
        return (ends[0],)
    if len(ends) == 2 and VARIABLE_RATE < ends[0] < ends[1]:
        return tuple(rate for rate in bandwidth.bit_rates if ends[0] <= rate <= ends[1])
    known = ", ".join(map(str, bandwidth.bit_rates))
    raise row.refuse("rate", f"{bandwidth.name} has {known}. To switch, use LOW-HIGH or a file.")


def _bit_rate(text: str, bandwidth: Bandwidth) -> int:
    """Read a bit rate such as 13200, 13.2 or 13,200. Returns 0 if it is not a valid rate."""
    number = number_in(re.sub(r"\s|(?<=\d)[.,](?=\d{3}[.,])", "", text)) or 0
    return next((r for r in bandwidth.bit_rates if r in (number, round(1000 * number, 3))), 0)


def _channel_aware(row: CsvRow, bandwidth: Bandwidth, rates: object) -> tuple[str, ...]:
    cell = row.cells.get("channel_aware", "off")
    if _SWITCHES.get(cell.lower()) is False:
        return ()
    if not (parts := re.fullmatch(r"(LO|HI)\s*([2357])", cell.upper())):
        raise row.refuse("channel_aware", "Use LO or HI and an offset of 2, 3, 5 or 7, as in HI 3.")
    if rates != (CHANNEL_AWARE_RATE,) or not bandwidth.channel_aware:
        raise row.refuse("channel_aware", f"Only WB and SWB have it, at {CHANNEL_AWARE_RATE}.")
    return parts.groups()
