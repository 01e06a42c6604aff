"""ctrun's own list of conditions, made from the factors of B.3.3. It is not 3GPP's."""

from collections.abc import Iterator

from ctrun.runner.files.csv_tables import CsvRow, table_bytes
from ctrun.runner.suites.evs.mos.inputs.conditions import (
    OPTIONAL,
    REQUIRED,
    Condition,
    conditions_in,
)
from ctrun.runner.suites.evs.package.modes import (
    BANDWIDTHS,
    CHANNEL_AWARE_RATE,
    VARIABLE_RATE,
    Bandwidth,
)

MARK = "own-"
"""The prefix of each name, by which ctrun recognises a copy of this list."""
_SITUATIONS: dict[str, dict[str, str]] = {
    "clean": {},
    "quiet": {"level": "-36"},
    "loud": {"level": "-16"},
    "car": {"noise": "car", "snr": "15"},
    "street": {"noise": "street", "snr": "20"},
    "office": {"noise": "office", "snr": "20"},
    "music": {"material": "music"},
    "fer3": {"erasures": "3"},
    "fer6": {"erasures": "6"},
}
_WITHOUT_DTX = {"music-fer3": {"material": "music", "erasures": "3"}}
_WITH_DTX = {f"jbm-{profile}": {"delays": profile} for profile in ("jitter", "spikes")}
_CHANNEL_AWARE = {"clean": {}, "jbm-lossy": {"delays": "lossy"}, **_WITH_DTX}


def own_conditions() -> list[Condition]:
    return conditions_in([CsvRow("ctrun's own list", cells) for cells in _rows()])


def own_list_as_csv() -> bytes:
    header = (*REQUIRED, *OPTIONAL)
    return table_bytes(header, ([cells.get(column, "") for column in header] for cells in _rows()))


def _rows() -> Iterator[dict[str, str]]:
    for bandwidth in BANDWIDTHS.values():
        for label, mode, situations in _modes(bandwidth):
            for situation, cells in situations.items():
                name = f"{MARK}{bandwidth.name.lower()}-{label}-{situation}"
                usual = {"bandwidth": bandwidth.name, "material": "speech", "level": "-26"}
                yield {"name": name, **usual, **mode, **cells}


def _modes(bandwidth: Bandwidth) -> Iterator[tuple[str, dict[str, str], dict[str, dict[str, str]]]]:
    constant = [rate for rate in bandwidth.bit_rates if rate != VARIABLE_RATE]
    for rate in (*map(str, bandwidth.bit_rates), f"{constant[0]}-{constant[-1]}"):
        if rate != str(VARIABLE_RATE):
            yield rate, {"rate": rate, "dtx": "off"}, _SITUATIONS | _WITHOUT_DTX
        yield f"{rate}-dtx", {"rate": rate, "dtx": "on"}, _SITUATIONS | _WITH_DTX
    for setting in ("LO 2", "HI 3", "LO 5", "HI 7") if bandwidth.channel_aware else ():
        mode = {"rate": str(CHANNEL_AWARE_RATE), "dtx": "on", "channel_aware": setting}
        yield f"{CHANNEL_AWARE_RATE}-{setting.replace(' ', '').lower()}", mode, _CHANNEL_AWARE
