"""The bandwidths of Table B.6, and the bit rates that EVS has for each."""

from dataclasses import dataclass

VARIABLE_RATE = 5900
"""EVS allows this rate only with DTX, and not in rate switching."""
CHANNEL_AWARE_RATE = 13200
_PRIMARY = (5900, 7200, 8000, 9600, 13200, 16400, 24400, 32000, 48000, 64000, 96000, 128000)
_AMR_WB_IO = (6600, 8850, 12650, 14250, 15850, 18250, 19850, 23050, 23850)


@dataclass(frozen=True)
class Bandwidth:
    name: str
    sampling_rate: int
    max_band: str
    bit_rates: tuple[int, ...]
    channel_aware: bool
    conditions_of_3gpp: int


def _primary(lowest: int, highest: int) -> tuple[int, ...]:
    return tuple(rate for rate in _PRIMARY if lowest <= rate <= highest)


BANDWIDTHS = {
    bandwidth.name: bandwidth
    for bandwidth in (
        Bandwidth("NB", 8000, "NB", _primary(5900, 24400), False, 136),
        Bandwidth("WB", 16000, "WB", _primary(5900, 128000), True, 236),
        Bandwidth("WBIO", 16000, "WB", _AMR_WB_IO, False, 216),
        Bandwidth("SWB", 32000, "SWB", _primary(9600, 128000), True, 192),
        Bandwidth("FB", 48000, "FB", _primary(16400, 128000), False, 161),
    )
}
