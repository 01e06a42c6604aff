"""What the statement of an EVS run says: the clauses, and what a claim still needs."""

from collections.abc import Iterator
from typing import Any

from ctrun.runner.reports.scope import is_narrowed
from ctrun.runner.reports.statement import Basis, file_name
from ctrun.runner.results.record import RunRecord, TargetResult
from ctrun.runner.results.wording import was_measured
from ctrun.runner.suites.evs.annex_b.verdict import MOS_TEST
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.package.case import role_of
from ctrun.runner.suites.evs.package.origin import BANNER_MISMATCH
from ctrun.runner.suites.evs.package.package import CASES_IN_3GPP_PACKAGE
from ctrun.runner.suites.evs.package.selection import Selection
from ctrun.runner.text import count

READINGS = {
    "rms_bits": "A frame passes the first step if its error is below the rounding noise of this "
    "many bits.",
    "snr_epsilon": "This is added to both energies in the signal-to-noise ratio (SNR), so that "
    "silence has a value.",
    "hann_window": "The form of the Hann window for the spectral distortion.",
    "distortion_needs_snr": "Whether the third step also needs the least SNR of Table B.3.",
    "muted_frames_fail": "Whether a silent frame fails the third step, whose formula passes it.",
    "count_bit_exact_files": "Whether the frames of bit-exact files count in Table B.2.",
    "mos_differences": "With signed differences, a score above the reference's is never a fault.",
    "mos_percentiles": "How a percentile that lies between two scores is found.",
}
_DECLARED = "The tester declares that {}. ctrun cannot check this."
_BIT_EXACT = "7.1", "Each output is compared with the expected file, bit for bit."
_ANNEX_B = {
    "Decoder test": (
        "7.2, B.1",
        "If an output is not bit-exact, each frame of 20 ms must pass one of three steps: RMS "
        "error, signal-to-noise ratio (SNR) or spectral distortion. Up to 0.5 % may fail.",
    ),
    "Encoder test": (
        "7.2, B.2",
        "If a bitstream is not bit-exact, the reference decoder decodes it. The maximum loudness "
        "difference (MLD) may be at most 1 sone above the corridor.",
    ),
    MOS_TEST: (
        "7.2, B.3",
        "A program estimates the listening quality (MOS-LQO). Its difference from that of the "
        "fixed-point reference must be below the limits of Table B.7.",
    ),
}


def evs_basis(record: RunRecord, target: TargetResult) -> Basis:
    package = record.sources.get("package", {})
    vectors = [case for case in target.cases if not case.id.startswith("mos/")]
    # The roles whose outputs were judged by annex B.
    measured = {role_of(c.id) for c in vectors if was_measured(c)}
    has_scores = any(case.scores for case in target.cases if case.id.startswith("mos/"))
    readings = {
        name: meaning
        for name, meaning in READINGS.items()
        if name in record.readings
        if (has_scores if name.startswith("mos_") else "decoder" in measured)
    }
    exact = {f"{role.title()} test": _BIT_EXACT for role in {"decoder", "encoder"} - measured}
    roles = {role_of(case.id) for case in vectors}
    kind = "Fixed" if record.implementation.get("arithmetic") == "fixed" else "Floating"
    return Basis(
        subject=f"The {roles.pop()} alone" if len(roles) == 1 else "The implementation",
        data={"Arithmetic": f"{kind} point, as the tester declares", **_package_facts(package)},
        methods=_ANNEX_B | exact,
        missing=[
            *_missing_tests(record, target),
            *_missing_in_package(package, record.implementation.get("arithmetic")),
            *(_stand_ins(record, target) if measured else []),
            *_changed_readings(record, readings),
        ],
        rests_on=list(_references(record, measured, has_scores)),
        readings=readings,
    )


def _is_3gpps(package: dict[str, Any]) -> bool:
    return "origin" in package and "programs" not in package["origin"]


def _package_facts(package: dict[str, Any]) -> dict[str, str]:
    if not package:
        return {}
    origin = f"3GPP's, {package['origin']['name']}" if _is_3gpps(package) else "not known as 3GPP's"
    return {"Package (clause 6)": f"{file_name(package['path'])}: {origin}"}


def _missing_tests(record: RunRecord, target: TargetResult) -> Iterator[str]:
    tests = tuple(record.selection.get("tests", ()))
    if Selection(tests=tests).narrowed and not is_narrowed(record):
        yield f"The run was narrowed by --test {','.join(tests)}. A claim needs all tests."
    has_mos = any(test.name == MOS_TEST for test in target.tests)
    if not (has_mos or record.shard) and any(case.verdict == "pass" for case in target.cases):
        yield "A build that is not bit-exact also needs the MOS-LQO test, which was not run."


def _missing_in_package(package: dict[str, Any], arithmetic: object) -> Iterator[str]:
    if not package:
        return
    if not _is_3gpps(package):
        yield "ctrun does not recognise the package as 3GPP's. A claim needs 3GPP's own vectors."
    elif package["origin"]["arithmetic"] != arithmetic:
        yield "The package is for the other kind of arithmetic."
    elif package["cases"] < CASES_IN_3GPP_PACKAGE:
        yield f"The package has only {package['cases']:,} of {CASES_IN_3GPP_PACKAGE:,} cases."


def _stand_ins(record: RunRecord, target: TargetResult) -> Iterator[str]:
    if builds := record.sources.get("corridor", {}).get("builds"):
        yield (
            f"The tester made the corridor of limits from {count(len(builds), 'build')}. "
            "It is a stand-in for 3GPP's corridor, which a claim needs."
        )
    if BANNER_MISMATCH in target.statement:
        yield "The programs say that they are fixed-point code, which must be bit-exact."


def _changed_readings(record: RunRecord, used: dict[str, str]) -> Iterator[str]:
    usual = Readings().model_dump()
    if changed := [name for name in used if record.readings[name] != usual[name]]:
        yield f"The tester changed ctrun's readings of the standard: {', '.join(changed)}."


def _references(record: RunRecord, measured: set[str], has_scores: bool) -> Iterator[str]:
    sources = record.sources
    if _is_3gpps(sources.get("package", {})):
        yield (
            "ctrun recognises the package by one of its files. It cannot check that the other "
            "files are unchanged. The hash of the cases identifies them."
        )
    if measured and (corridor := sources.get("corridor")):
        yield (
            "The corridor is the range of error that builds of the reference code stay within. "
            f"Its hash is {corridor['sha256']}."
        )
    if "encoder" in measured and (decoder := sources.get("reference_decoder")):
        yield f"The reference decoder is {_program_text(decoder)}."
    if has_scores and (mos := sources.get("mos")):
        scorer, conditions = mos.get("scorer") or {}, mos["conditions"]
        version = scorer.get("p863_version")
        yield f"The quality scorer is {scorer.get('name')}."
        if version:
            yield _DECLARED.format(f"the scorer is ITU-T P.863 version {version}")
        if conditions["official"]:
            yield _DECLARED.format("the MOS-LQO conditions are 3GPP's")
        for role in ("encoder", "decoder"):
            if program := mos.get(f"fixed_{role}"):
                yield f"The fixed-point reference {role} is {_program_text(program)}."


def _program_text(program: dict[str, Any]) -> str:
    return f"{file_name(program['path'])}, with the hash {program['sha256']}"
