"""The files of an EVS call that the reference code reads or writes in the machine's byte order.

It reads and writes all others byte by byte: MIME storage, rtpdump, the text files of -max_band,
-rf and -fec_cfg_file, and the trace.
"""

from collections.abc import Sequence

from ctrun.runner.suites.evs.package.bitstream import swap_packets
from ctrun.runner.vectors.cases.case import Form
from ctrun.targets.byte_order import swap_16, swap_32
from ctrun.targets.job import Swap


def source_form_of(role: str, arguments: Sequence[str]) -> Form | None:
    """The input's format. It is None for an rtpdump file, whose frames ctrun does not read."""
    options = {word.lower() for word in arguments}
    if role == "encoder":
        return "audio"
    if any(option.startswith("-voip_hf_only") for option in options):
        return None
    if "-mime" in options:
        return None if "-voip" in options else "mime"
    return "rtp" if "-voip" in options else "g192"


def swaps_of(role: str, arguments: Sequence[str]) -> dict[str, Swap]:
    """Return a job's `swaps`. Every call ends with the sampling rate, the input and the output."""
    *before, _, source, output = (word.removeprefix("./") for word in arguments)
    if role == "decoder":
        swap = {"g192": swap_16, "rtp": swap_packets}.get(source_form_of(role, arguments) or "")
        return {output: swap_16} | ({source: swap} if swap else {})
    swaps: dict[str, Swap] = {source: swap_16}
    if not arguments[-4].isdecimal():
        swaps[before[-1]] = swap_32  # a file of bit rates
    if "-mime" not in map(str.lower, arguments):
        swaps[output] = swap_16
    return swaps
