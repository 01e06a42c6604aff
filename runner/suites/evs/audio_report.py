"""The text output of `ctrun compare` and `ctrun mld`."""

from collections.abc import Mapping
from statistics import fmean, median
from typing import Any

from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS
from ctrun.runner.text import count


def print_mld(figures: Mapping[str, Any]) -> None:
    values, frame = figures["mld"], figures["max_mld_frame"]
    mean = f"mean {fmean(values):.4f} over {count(len(values), 'frame')}"
    print(f"MLD: highest {values[frame]:.4f} sone at {_place(frame)}, {mean}")


def print_comparison(figures: Mapping[str, Any]) -> None:
    reference, test = figures["samples"]["reference"], figures["samples"]["test"]
    if figures["bit_exact"]:
        print(f"Bit-exact: {count(reference, 'sample')} at {figures['rate']} Hz")
        return
    first = figures["first_difference"]
    print(f"First difference: {_place(first['frame'])}, sample {first['sample']}")
    if reference != test:
        print(f"Length: {test:,} samples, not {reference:,}. The rest is about the shared part.")
    print(f"Differing samples: {figures['differing_samples']:,} of {min(reference, test):,}")
    rms, snr, distortion = figures["rms"], figures["snr"], figures["spectral_distortion"]
    over = [frame for frame, error in enumerate(rms) if error >= figures["rms_limit"]]
    below = f"{len(rms) - len(over):,} of {count(len(rms), 'frame')}"
    print(f"RMS error: below {figures['rms_limit']:.3g} in {below}")
    if over:
        low, high = min(over, key=snr.__getitem__), max(over, key=distortion.__getitem__)
        typical = median(snr[frame] for frame in over)
        print(f"SNR of the others: lowest {snr[low]:.1f} dB at {_place(low)}, median {typical:.1f}")
        print(f"Their spectral distortion: highest {distortion[high]:.3g} at {_place(high)}")
    print_mld(figures)


def _place(frame: int) -> str:
    return f"frame {frame} ({frame * FRAME_SECONDS:.2f} s)"
