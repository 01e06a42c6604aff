"""The files of an EVS call that the reference code reads or writes in the machine's byte order.

It reads and writes all others byte by byte: MIME storage, rtpdump, the text files of -max_band,
-rf and -fec_cfg_file, and the trace.
"""

from collections.abc import Sequence

from ctrun.runner.suites.evs.package.bitstream import swap_packets
from ctrun.targets.byte_order import swap_16, swap_32
from ctrun.targets.job import Swap


def swaps_of(role: str, arguments: Sequence[str]) -> dict[str, Swap]:
    """Return a job's `swaps`. Every call ends with the sampling rate, the input and the output."""
    source, output = (word.removeprefix("./") for word in arguments[-2:])
    options = {word.lower() for word in arguments[:-2]}
    swaps: dict[str, Swap] = {source: swap_16, output: swap_16}
    if role == "encoder" and not (rate := arguments[-4]).isdecimal():
        swaps[rate.removeprefix("./")] = swap_32
    if any(option.startswith("-voip") for option in options):
        swaps[source] = swap_packets
    elif "-mime" in options:
        del swaps[output if role == "encoder" else source]
    return swaps
