"""The encoder's modes, with the files that switch between them."""

import struct
from dataclasses import dataclass

from ctrun.runner.suites.evs.extra.dice import Dice
from ctrun.runner.suites.evs.package.modes import BANDWIDTHS, CHANNEL_AWARE_RATE, VARIABLE_RATE

RATE_FILE, BAND_FILE, RF_FILE = "rates.bin", "bands.txt", "rf.txt"
AMR_WB_IO = "WBIO"
_RF_OFFSETS = (2, 3, 5, 7)
_BANDS = ("NB", "WB", "SWB", "FB")


@dataclass(frozen=True)
class Mode:
    band: str
    """A key of BANDWIDTHS, or `bands` if the bandwidth switches."""
    rate: str
    """A bit rate, `rf` for the channel-aware mode, or a key of _SWITCHING."""

    @property
    def name(self) -> str:
        return f"{self.band}-{self.rate}".lower()

    @property
    def switches(self) -> bool:
        return self.rate in _SWITCHING

    @property
    def has_rf(self) -> bool:
        return self.rate in ("rf", "rfswitch")

    @property
    def needs_dtx(self) -> bool:
        return self.rate == str(VARIABLE_RATE)

    @property
    def has_only_amr_wb_io(self) -> bool:
        return self.band == AMR_WB_IO and self.rate != "mixed"

    def input_rate(self, dice: Dice) -> int:
        """Most often the bandwidth's own rate. A higher one makes the encoder resample."""
        own = BANDWIDTHS[self.band].sampling_rate if self.band in BANDWIDTHS else 32000
        return dice.pick([own, own, *(rate for rate in (16000, 32000, 48000) if rate > own)])

    def options(self, dice: Dice) -> list[str]:
        """The encoder's options, then its bit rate."""
        band = BANDWIDTHS[self.band].max_band if self.band in BANDWIDTHS else BAND_FILE
        words = [] if self.has_only_amr_wb_io else ["-max_band", band]
        if self.has_rf:
            fixed = [dice.pick(("LO", "HI", "HI")), str(dice.pick(_RF_OFFSETS))]
            words += ["-rf", *([RF_FILE] if self.switches else fixed)]
        rate = str(CHANNEL_AWARE_RATE) if self.has_rf else self.rate
        return [*words, RATE_FILE if self.switches else rate]

    def files(self, dice: Dice, frames: int, input_rate: int) -> dict[str, bytes]:
        """Every file that the options may name."""
        bands = _BANDS if input_rate > 32000 else _BANDS[:-1]
        # The encoder refuses to start with NB at a high rate.
        order = ["WB", *(band for _ in range(4) for band in dice.shuffled(bands))]
        lines = [f"{dice.whole(3, 40)} {band}\n" for band in order]
        rf = [f"{dice.pick(('LO', 'HI'))} {dice.pick(_RF_OFFSETS)}\n" * 40 for _ in range(8)]
        files = {BAND_FILE: "".join(lines).encode(), RF_FILE: "".join(rf).encode()}
        return files | ({RATE_FILE: self._rate_file(dice, frames)} if self.switches else {})

    def _rate_file(self, dice: Dice, frames: int) -> bytes:
        band = BANDWIDTHS[self.band if self.band in BANDWIDTHS else "WB"]
        choices = [rate for rate in band.bit_rates if rate != VARIABLE_RATE]
        if self.rate == "mixed":
            choices = [*BANDWIDTHS["WB"].bit_rates[1:], *BANDWIDTHS[AMR_WB_IO].bit_rates[::2]]
        choices += [CHANNEL_AWARE_RATE] * 8 * self.has_rf
        rates: list[int] = []
        while len(rates) < frames:
            for rate in dice.shuffled(choices):
                rates += [rate] * dice.whole(*_SWITCHING[self.rate])
        return struct.pack(f"<{frames}i", *rates[:frames])


_SWITCHING = {"fast": (1, 2), "slow": (6, 20), "mixed": (1, 12), "rfswitch": (4, 16)}
"""The fewest and the most frames at one rate. `mixed` also switches to and from AMR-WB IO."""
_FIRST = """
    SWB-slow WBIO-slow WB-slow FB-fast NB-slow SWB-rf WB-5900 bands-mixed SWB-13200 WBIO-23850
    FB-32000 WB-9600 SWB-32000 NB-fast FB-24400 WB-13200 SWB-16400 WBIO-6600 SWB-mixed WB-rf
    FB-slow bands-slow NB-5900 SWB-64000 SWB-rfswitch WB-8000 SWB-48000 WBIO-fast SWB-24400
    NB-13200 WB-fast SWB-9600 bands-13200 WB-mixed bands-24400 SWB-fast FB-mixed bands-fast
    bands-32000 bands-9600 bands-rfswitch
"""


def _all_modes() -> list[Mode]:
    """Modes that reach the most code come first. Then every other rate of every bandwidth."""
    first = [Mode(*name.split("-")) for name in _FIRST.split()]
    fixed = [Mode(band.name, str(rate)) for band in BANDWIDTHS.values() for rate in band.bit_rates]
    return [*first, *Dice("modes").shuffled([mode for mode in fixed if mode not in first])]


MODES = _all_modes()
