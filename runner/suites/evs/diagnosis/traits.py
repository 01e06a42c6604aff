"""The traits of a case: its rates, bandwidth, options and frame types."""

from pathlib import PurePosixPath

from ctrun.runner.suites.evs.diagnosis.stream import rate_text
from ctrun.runner.suites.evs.package.bit_rate import frame_types, speech_bits
from ctrun.runner.suites.evs.package.bitstream import MAX_SID_BITS
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.modes import BANDWIDTHS
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.timing import RATES

_AMR_WB_IO_BITS = {rate // 50 for rate in BANDWIDTHS["WBIO"].bit_rates}
_PRIMARY_BITS = [rate // 50 for rate in BANDWIDTHS["WB"].bit_rates]
_OPTIONS = {
    "-dtx": "DTX",
    "-rf": "channel-aware mode",
    "-mime": "MIME storage",
    **dict.fromkeys(("-voip", "-voip_hf_only=0", "-voip_hf_only=1"), "JBM"),
}
_BANDS = ("NB", "WB", "SWB", "FB")
_NO_TRAIT = {"-max_band", "-tracefile"}


def traits_of(case: EvsCase, package: Package, ranges: bool = False) -> set[str]:
    """List the traits of a case. `ranges` adds traits such as "32 kHz or more"."""
    coded = case.source if case.role == "decoder" else case.outputs[0].reference
    types = frame_types(package.read(coded), case.bitstream_form)
    rates = speech_bits(types)
    # A decoder's command does not give the bandwidth, but the package's folders do.
    words = {word.upper() for word in (*case.arguments, *PurePosixPath(coded.path).parts[:-1])}
    holds = {
        f"{case.rate // 1000} kHz": True,
        "DTX": any(bits <= MAX_SID_BITS and not lost for bits, lost in types),
        "lost frames": any(lost for _, lost in types),
        "rtpdump input": case.source_form is None,
        "rate switching": len(rates) > 1,
        "AMR-WB IO": bool(rates & _AMR_WB_IO_BITS),
        "EVS primary": bool(rates - _AMR_WB_IO_BITS),
        **{band: band in words for band in _BANDS},
        **{rate_text(bits): True for bits in rates},
        **{_OPTIONS.get(option, option): True for option in case.options() - _NO_TRAIT},
    }
    if ranges:
        holds |= {f"{rate // 1000} kHz or more": case.rate >= rate for rate in RATES[1:-1]}
        holds |= {f"{rate // 1000} kHz or less": case.rate <= rate for rate in RATES[1:-1]}
        for bits in _PRIMARY_BITS if rates else ():
            holds[f"{rate_text(bits)} or more"] = max(rates) >= bits
            holds[f"{rate_text(bits)} or less"] = min(rates) <= bits
    return {trait for trait, is_there in holds.items() if is_there}
