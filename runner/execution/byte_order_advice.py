"""Signs that a target's `byte_order` does not fit its programs. They never change a verdict."""

import re
from collections.abc import Iterator

from ctrun.runner.results.record import PASSING, TargetResult
from ctrun.targets.target import Target

SWAPPED_BYTES = "swapped bytes"
"""How the diagnosis of an output in the other byte order starts."""
_REJECTION = re.compile(r"synch? ?word|not G\.192|RTP packet (size|header)", re.IGNORECASE)


def advice_from_programs(target: Target) -> Iterator[str]:
    """Compare the key with the programs' headers. Some programs swap their files themselves."""
    key, order = f"targets.{target.name}.byte_order", target.settings.byte_order
    programs = target.programs.values()
    big = [program.path.name for program in programs if program.byte_order == "big"]
    little = [program.path.name for program in programs if program.byte_order == "little"]
    if big and order is None:
        yield (
            f"{big[0]} is a big-endian program. If its files are big-endian too, as those of most "
            f'reference code are, set {key} = "big". If not, set it to "little".'
        )
    if little and order == "big":
        yield (
            f'{little[0]} is a little-endian program, but {key} is "big". '
            "Remove that key, unless the program's files are big-endian."
        )


def advice_from_results(result: TargetResult) -> Iterator[str]:
    if not (result.programs and (sign := _sign_in(result))):
        return
    order = "little" if result.settings.get("byte_order") == "big" else "big"
    yield (
        f"On {result.name}, {sign}. If the IUT's files are {order}-endian, "
        f'set targets.{result.name}.byte_order = "{order}".'
    )


def _sign_in(result: TargetResult) -> str | None:
    for case in result.cases:
        if any(cause.startswith(SWAPPED_BYTES) for cause in case.diagnosis or []):
            return f"the output of {case.id} has {SWAPPED_BYTES}"
    rejected = [case for case in result.cases if case.log and _REJECTION.search(case.log)]
    if rejected and not any(case.verdict in PASSING for case in result.cases):
        return f"the decoder rejects the input of {rejected[0].id}"
    return None
