"""Who made a package, and whether it is for the IUT's arithmetic."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from pydantic import ValidationError

from ctrun.runner.files.hashes import sha256
from ctrun.runner.results.record import CaseResult, Entry
from ctrun.runner.suites.evs.package.case import role_of
from ctrun.runner.suites.evs.package.package import Package
from ctrun.targets.errors import SetupError
from ctrun.targets.program import Program

Arithmetic: TypeAlias = Literal["float", "fixed"]

ORIGIN_FILE = "ctrun-vectors.json"
TELLING_FILE = "testv/bitstreams/wb/stv16c_13200_16kHz.COD"
PACKAGES_OF_3GPP: dict[str, tuple[str, Arithmetic]] = {
    "7ddfb00606f7d45991a8f921a4345f88adb428d75b4d04e6118ada64eb61ba91": ("16.5", "fixed"),
    "bffdb2702be8efa0f4f388c89af2455ebf73c680817ee55e9b9c09c9d8cbd2a6": ("16.5", "float"),
}
"""The version and arithmetic of TS 26.444's packages, by the SHA-256 of the telling file."""
_WORDS = {"float": "floating-point", "fixed": "fixed-point"}
_BANNERS: dict[bytes, Arithmetic] = {
    b"EVS Codec (Floating Point)": "float",
    b"EVS Codec 3GPP TS26.442": "fixed",
    b"EVS Codec 3GPP TS26.452": "fixed",
}
_NEARLY_ALL = 0.9


class Origin(Entry):
    format: Literal[1] = 1
    name: str
    arithmetic: Arithmetic
    programs: dict[str, str] | None = None
    """If `ctrun vectors` made it: the hash of each program."""
    platform: str | None = None

    @property
    def text(self) -> str:
        kind = _WORDS[self.arithmetic]
        if self.programs is None:
            return f"3GPP's {kind} package, {self.name}, by the hash of {TELLING_FILE}"
        return f"a {kind} package that `ctrun vectors` made with {self.name}, and not 3GPP's"


def origin_of(package: Package) -> Origin | None:
    if written := package.find(ORIGIN_FILE):
        try:
            return Origin.model_validate_json(package.read(written).removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as invalid:
            raise SetupError(
                f"{package.path}: its {ORIGIN_FILE} cannot be read: {invalid.errors()[0]['msg']}.\n"
                "Restore that file, or upgrade ctrun if a later one wrote it."
            ) from None
    telling = package.find(TELLING_FILE)
    if known := telling and PACKAGES_OF_3GPP.get(sha256(package.read(telling))):
        return Origin(name=f"TS 26.444 version {known[0]}", arithmetic=known[1])
    return None


def banners_in(program: Program) -> set[Arithmetic]:
    """What the banners of the reference code say, if the program still has any."""
    return {kind for banner, kind in _BANNERS.items() if banner in program.content}


def arithmetic_in(programs: Iterable[Program]) -> Arithmetic | None:
    """None unless their banners name exactly one."""
    found = {kind for program in programs for kind in banners_in(program)}
    return found.pop() if len(found) == 1 else None


def other_arithmetic(origin: Origin | None, declared: Arithmetic) -> str | None:
    """What to tell the user, if the package is known to be for the other arithmetic."""
    if origin is None or origin.arithmetic == declared:
        return None
    return (
        f"The package is of the other kind: it is for {_WORDS[origin.arithmetic]} builds, and "
        f'implementation.arithmetic is "{declared}". Use the {_WORDS[declared]} package, or '
        "correct that key."
    )


def other_banner(declared: Arithmetic, programs: Iterable[Program]) -> str | None:
    """What to tell the user, if the IUT's own banner names the other arithmetic."""
    if (found := arithmetic_in(programs)) in (None, declared):
        return None
    return (
        f"The IUT says that it is the {_WORDS[str(found)]} code, but implementation.arithmetic is "
        f'"{declared}". Correct that key, and check that the package is not of the other kind.'
    )


def arithmetic_hint(
    origin: Origin | None, declared: Arithmetic, cases: Sequence[CaseResult]
) -> str | None:
    """For a target that failed."""
    if known := other_arithmetic(origin, declared):
        return known
    decoded = [case for case in cases if role_of(case.id) == "decoder"] or cases
    differing = [case for case in decoded if case.verdict == "fail" and case.first_difference]
    ran_well = [case for case in differing if not case.log]
    if origin or len(ran_well) < max(_NEARLY_ALL * len(decoded), 2):
        return None
    other = _WORDS["float" if declared == "fixed" else "fixed"]
    return (
        f"Nearly every output differs. The IUT is {_WORDS[declared]}, so check that the "
        f"package is not of the other kind: the {other} one has other expected files."
    )
