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
IDENTIFYING_FILE = "testv/bitstreams/wb/stv16c_13200_16kHz.COD"
PACKAGES_OF_3GPP: dict[str, tuple[str, Arithmetic]] = {
    "7ddfb00606f7d45991a8f921a4345f88adb428d75b4d04e6118ada64eb61ba91": ("16.5", "fixed"),
    "bffdb2702be8efa0f4f388c89af2455ebf73c680817ee55e9b9c09c9d8cbd2a6": ("16.5", "float"),
}
"""The version and arithmetic of TS 26.444's packages, by the SHA-256 of IDENTIFYING_FILE."""
BANNER_MISMATCH = "The IUT says that it is the"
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
    """The hash of each program, if `ctrun vectors` made the package."""
    platform: str | None = None

    @property
    def text(self) -> str:
        kind = _WORDS[self.arithmetic]
        if self.programs is None:
            return f"3GPP's {kind} package, {self.name}, by the hash of {IDENTIFYING_FILE}"
        return f"a {kind} package that `ctrun vectors` made with {self.name}, and not 3GPP's"


def origin_of(package: Package) -> Origin | None:
    if written := package.find(ORIGIN_FILE):
        try:
            origin = Origin.model_validate_json(package.read(written).removeprefix(b"\xef\xbb\xbf"))
        except ValidationError as invalid:
            raise SetupError(
                f"{package.path}: its {ORIGIN_FILE} cannot be read: {invalid.errors()[0]['msg']}.\n"
                "Restore that file, or upgrade ctrun if a newer version wrote it."
            ) from None
        return origin.replace(programs=origin.programs or {})  # a file cannot declare it 3GPP's
    member = package.find(IDENTIFYING_FILE)
    if known := member and PACKAGES_OF_3GPP.get(sha256(package.read(member))):
        return Origin(name=f"TS 26.444 version {known[0]}", arithmetic=known[1])
    return None


def banners_in(program: Program) -> set[Arithmetic]:
    """The kinds of arithmetic named by the reference code's banner texts in the program."""
    return {kind for banner, kind in _BANNERS.items() if banner in program.content}


def arithmetic_in(programs: Iterable[Program]) -> Arithmetic | None:
    """The arithmetic that the programs' banners name, if they name exactly one."""
    found = {kind for program in programs for kind in banners_in(program)}
    return found.pop() if len(found) == 1 else None


def package_mismatch(origin: Origin | None, declared: Arithmetic) -> str | None:
    """Return a warning if the package is known to be for the other arithmetic."""
    if origin is None or origin.arithmetic == declared:
        return None
    return (
        f"The package is of the other kind: it is for {_WORDS[origin.arithmetic]} builds, and "
        f'implementation.arithmetic is "{declared}". Use the {_WORDS[declared]} package, or '
        "correct that key."
    )


def banner_mismatch(declared: Arithmetic, programs: Iterable[Program]) -> str | None:
    """Return a warning if the IUT's own banner names the other arithmetic."""
    if (found := arithmetic_in(programs)) in (None, declared):
        return None
    return (
        f"{BANNER_MISMATCH} {_WORDS[str(found)]} code, but implementation.arithmetic is "
        f'"{declared}". Correct that key, and check that the package is not of the other kind.'
    )


def arithmetic_hint(
    origin: Origin | None, declared: Arithmetic, cases: Sequence[CaseResult]
) -> str | None:
    """Return a hint if a wrong package may explain why a target failed."""
    if known := package_mismatch(origin, declared):
        return known
    decoded = [case for case in cases if role_of(case.id) == "decoder"] or cases
    differing = [case for case in decoded if case.verdict == "fail" and case.first_difference]
    without_crash = [case for case in differing if not case.log]
    if origin or len(without_crash) < max(_NEARLY_ALL * len(decoded), 2):
        return None
    other = _WORDS["float" if declared == "fixed" else "fixed"]
    return (
        f"Nearly every output differs. The IUT is {_WORDS[declared]}, so check that the "
        f"package is not of the other kind: the {other} one has other expected files."
    )
