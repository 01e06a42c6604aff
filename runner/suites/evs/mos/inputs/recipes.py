"""How to run a condition: prepare an item, encode it, and send it through the channel."""

import struct
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from random import Random
from typing import TypeVar

from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.files.user_files import read_bytes
from ctrun.runner.suites.evs.mos.inputs import network
from ctrun.runner.suites.evs.mos.inputs.conditions import Condition
from ctrun.runner.suites.evs.mos.inputs.database import Database, path_in
from ctrun.runner.suites.evs.mos.inputs.recordings import Recording
from ctrun.runner.suites.evs.mos.inputs.stimulus import Preparation
from ctrun.runner.suites.evs.package.bitstream import TIMESTAMP_STEP
from ctrun.runner.suites.evs.package.modes import BANDWIDTHS
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB

T = TypeVar("T")
_RATE_FILE = "rates.bin"
_FRAMES_AT_ONE_RATE = 10
_SWITCHES = 300
_ALL_RATES = {rate for bandwidth in BANDWIDTHS.values() for rate in bandwidth.bit_rates}


@dataclass(frozen=True)
class Encoding:
    arguments: Sequence[str]
    """The encoder's arguments before the input file."""
    files: Mapping[str, bytes]
    highest_rate: int

    @cached_property
    def sha256(self) -> str:
        return fingerprint(self.arguments, [*map(sha256, self.files.values())])


@dataclass(frozen=True)
class ConditionRecipe:
    condition: Condition
    items: Sequence[Recording]
    """Empty if any file is missing."""
    missing: Sequence[str]
    preparation: Preparation
    encoding: Encoding
    channel: network.Network

    @cached_property
    def sha256(self) -> str:
        """A hash of all the processing that an item gets."""
        patterns = bytes(self.channel.erasures).hex(), self.channel.delays
        # Results from packets with other timestamps must not be reused.
        packets = [TIMESTAMP_STEP] if self.channel.delays else []
        return fingerprint(self.preparation.basis(), self.encoding.sha256, patterns, *packets)


def recipe_for(condition: Condition, database: Database, folder: Path) -> ConditionRecipe:
    """Find and read a condition's files. Relative paths start at `folder`."""
    material = database.material(condition.material, folder)
    missing = list(material.missing)

    def read(cell: str, reader: Callable[[Path], T], otherwise: T) -> T:
        if (path := path_in(folder, cell)).is_file():
            return reader(path)
        missing.append(str(path))
        return otherwise

    noise = database.noise(condition.noise, folder) if condition.noise else None
    if isinstance(noise, str):
        missing.append(noise)
        noise = None
    rates, erasures, profile = condition.rates, condition.erasures, condition.delays
    no_rate: tuple[int, ...] = (0,)
    schedule = read(rates, _read_rates, no_rate) if isinstance(rates, str) else _schedule(rates)
    erased: Sequence[bool] = (
        read(erasures, network.read_erasures, (False,))
        if isinstance(erasures, str)
        else network.random_erasures(erasures)
    )
    delays: Sequence[int] | None = None
    if profile and profile.lower() in network.OWN_PROFILES:
        delays = network.own_delays(profile.lower())
    elif profile:
        delays = read(profile, network.read_delays, None)
    return ConditionRecipe(
        condition,
        [] if missing else material.items,
        missing,
        Preparation(condition.bandwidth.sampling_rate, condition.level, noise, condition.snr),
        _encoding(condition, schedule),
        network.Network(erased, delays),
    )


def _encoding(condition: Condition, schedule: Sequence[int]) -> Encoding:
    switching = len(schedule) > 1
    arguments = [
        "-q",
        *(["-dtx"] if condition.dtx else []),
        *(["-rf", *condition.channel_aware] if condition.channel_aware else []),
        *("-max_band", condition.bandwidth.max_band),
        _RATE_FILE if switching else str(schedule[0]),
        str(condition.bandwidth.sampling_rate // 1000),
    ]
    files = {_RATE_FILE: struct.pack(f"<{len(schedule)}i", *schedule)} if switching else {}
    return Encoding(arguments, files, max(schedule))


@cache
def _schedule(rates: tuple[int, ...]) -> tuple[int, ...]:
    if len(rates) == 1:
        return rates
    generator = Random("rates")
    picks = (rates[int(generator.random() * len(rates))] for _ in range(_SWITCHES))
    return tuple(rate for rate in picks for _ in range(_FRAMES_AT_ONE_RATE))


def _read_rates(path: Path) -> tuple[int, ...]:
    content = read_bytes(path, 16 * MIB)
    rates = () if len(content) % 4 else struct.unpack(f"<{len(content) // 4}i", content)
    if not rates or set(rates) - _ALL_RATES:
        raise SetupError(f"{path}: not a file of EVS bit rates, each a little-endian int32.")
    return rates
