"""A target's verdict, made from the results of its cases (TS 26.444 clause 7)."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from heapq import nlargest

from ctrun.runner.results.record import CaseResult, Figure, Step, TestResult, Verdict, worst
from ctrun.runner.results.wording import shortfall_text, test_of
from ctrun.runner.suites.evs.config.settings import (
    RMS_PASSING_PERCENT,
    SNR_PASSING_PERCENT,
    Readings,
)
from ctrun.runner.suites.evs.package.case import EvsCase, role_of
from ctrun.runner.suites.evs.package.package import SCRIPTS, Package
from ctrun.runner.suites.evs.package.selection import TEST_ROLE, Selection
from ctrun.runner.suites.evs.package.timing import frame_count
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.finding import Finding

STEP_NAMES = ("RMS", "SNR", "spectral distortion")
MOS_TEST = "MOS-LQO test"
_PARTIAL_PACKAGE_NOTE = (
    "The limits of Table B.2 are meant for the whole package. "
    "To judge them, run all decoder and JBM cases."
)


@dataclass(frozen=True)
class MosResult:
    test: TestResult
    cases: list[CaseResult]
    """One for each condition."""

    def for_conformance(self) -> "MosResult":
        """Make an indicative test `incomplete`. With ViSQOL, even correct ones fail Table B.7."""
        if not self.test.indicative:
            return self
        cases = [
            case.replace(verdict="incomplete") if case.scores and case.verdict == "fail" else case
            for case in self.cases
        ]
        verdict = worst(["incomplete", *(case.verdict for case in cases)])
        return MosResult(self.test.replace(verdict=verdict), cases)


@dataclass(frozen=True)
class Conclusion:
    verdict: Verdict
    statement: str
    tests: list[TestResult]
    conformant: bool = False


def bit_exact_finding(case: EvsCase) -> Finding:
    """In Table B.2, all frames of a bit-exact decoder file pass at the first step."""
    if case.role == "encoder":
        return Finding("bit-exact")
    frames = frame_count(case.outputs[0].reference.size // 2, case.rate)
    return Finding("bit-exact", steps=[Step(name=STEP_NAMES[0], tested=frames, passing=frames)])


def has_all_decoder_cases(package: Package | None, ids: Iterable[str]) -> bool:
    wanted = {case.id for case in package.cases if case.role == "decoder"} if package else set()
    return wanted <= set(ids)


def decoder_test_result(
    cases: Sequence[CaseResult], readings: Readings, all_cases: bool = True
) -> TestResult:
    """Judge the decoder test: every file must pass, and so must the ratios of Table B.2.

    The ratios vary much between cases, so they can fail a run only if it has `all_cases`.
    """
    result = test_of("Decoder test", cases)
    if not any(case.steps and case.verdict != "bit-exact" for case in cases):
        return result
    counted = [c for c in cases if readings.count_bit_exact_files or c.verdict != "bit-exact"]
    found = [step for case in counted for step in case.steps or []]
    rms, snr, _ = steps = [
        Step(
            name=name,
            tested=sum(step.tested for step in found if step.name == name),
            passing=sum(step.passing for step in found if step.name == name),
        )
        for name in STEP_NAMES
    ]
    figures = []
    # If a lab fault cost a case, a ratio over the other cases could fail a correct IUT.
    if all(case.steps or case.verdict == "fail" for case in cases):
        figures.append(_ratio(rms, RMS_PASSING_PERCENT))
        if snr.tested == rms.tested - rms.passing:
            figures.append(_ratio(snr, SNR_PASSING_PERCENT))
    result = result.replace(steps=steps, figures=figures)
    if all(figure.holds for figure in figures):
        return result
    verdict = worst([result.verdict, "fail" if all_cases else "incomplete"])
    return result.replace(verdict=verdict, details=None if all_cases else [_PARTIAL_PACKAGE_NOTE])


def suite_tests(
    cases: Sequence[CaseResult], readings: Readings, all_cases: bool = True
) -> list[TestResult]:
    encoder = [case for case in cases if role_of(case.id) == "encoder"]
    decoder = [case for case in cases if role_of(case.id) == "decoder"]
    return [
        *([decoder_test_result(decoder, readings, all_cases)] if decoder else []),
        *([_encoder_test_result(encoder)] if encoder else []),
    ]


def needs_mos(cases: Sequence[CaseResult], selection: Selection) -> bool:
    if selection.narrowed:
        return selection.names_mos
    unjudged = any(case.first_difference and case.verdict == "incomplete" for case in cases)
    return unjudged or any(case.verdict == "pass" for case in cases)


def conclude(
    cases: Sequence[CaseResult],
    mos: MosResult | str,
    selection: Selection,
    package: Package | None,
    roles: Collection[str],
    readings: Readings,
    own_build: str | None,
) -> Conclusion:
    """Decide the verdict. `own_build` is the IUT's name in a corridor that it makes wider."""
    all_cases = not selection.narrowed or has_all_decoder_cases(
        package, (case.id for case in cases)
    )
    tests = suite_tests(cases, readings, all_cases)
    verdicts = [test.verdict for test in tests]
    inexact = any(case.verdict == "pass" for case in cases)
    if isinstance(mos, MosResult):
        tests.append(mos.test)
    elif needs_mos(cases, selection):
        tests.append(TestResult(name=MOS_TEST, verdict="incomplete", summary=f"not run: {mos}"))
    verdict = worst(test.verdict for test in tests)
    if own_build and inexact and verdict in ("pass", "incomplete"):
        statement = (
            f"Nothing failed, but this build is in the corridor as {own_build}, and it has not "
            "passed against the rows of Table B.8. Make the corridor without it."
        )
        return Conclusion("incomplete", statement, tests)
    if verdict in verdicts and verdict != "pass":
        return Conclusion(verdict, _problem_statement(verdict, cases, tests, all_cases), tests)
    if verdict != "pass":
        return Conclusion(verdict, _mos_problem_statement(verdict, mos, selection), tests)
    how = "passed" if inexact else "bit-exact"
    parts = [f"{count(len(cases), 'case')}, all {how}"] if cases else []
    if isinstance(mos, MosResult):
        kind = "an indicative" if mos.test.indicative else "the"
        parts.append(f"{kind} MOS-LQO test of {count(len(mos.cases), 'condition')} passed")
    gaps = _gaps(package, roles, selection) if package else []
    passed = "; ".join(parts) + (f", but {'; '.join(gaps)}" if gaps else "")
    passed = passed[0].upper() + passed[1:]
    if selection.narrowed:
        return Conclusion("pass", f"{passed}. A narrowed run claims no conformance.", tests)
    if gaps:
        return Conclusion("incomplete", f"{passed}.", tests)
    subject = "The implementation" if len(roles) > 1 else f"The {next(iter(roles))} alone"
    statement = f"{subject} conforms to this package: {passed}."
    return Conclusion("pass", statement, tests, conformant=True)


def _gaps(package: Package, roles: Collection[str], selection: Selection) -> list[str]:
    return [
        f"{name} has no case" if name in package.scripts else f"the package lacks {name}"
        for name, test in SCRIPTS.items()
        if TEST_ROLE[test] in roles and test in (selection.tests or TEST_ROLE)
        if name not in package.scripts or name in package.empty_scripts
    ]


def _encoder_test_result(cases: Sequence[CaseResult]) -> TestResult:
    figures = (figure for case in cases for figure in case.figures or [])
    highest = nlargest(1, figures, key=lambda figure: figure.value)
    return test_of("Encoder test", cases).replace(figures=highest)


def _ratio(step: Step, limit: int) -> Figure:
    percent = 100 * step.passing / step.tested if step.tested else 100
    return Figure.of(f"frames passing at {step.name}", percent, ">=", limit, "%")


def _problem_statement(
    verdict: Verdict, cases: Sequence[CaseResult], tests: Sequence[TestResult], all_cases: bool
) -> str:
    affected = sum(case.verdict == verdict for case in cases)
    share = f"{affected:,} of {count(len(cases), 'case')}"
    missed = [f"too few {f.name}" for t in tests for f in t.figures if t.steps and not f.holds]
    if verdict == "fail":
        causes = "; ".join([f"{share} failed"] * bool(affected) + missed * all_cases)
        return f"Not conformant: {causes}."
    if verdict == "incomplete" and not affected:
        lacks = " and ".join(missed)
        return f"No case failed, but the selected cases have {lacks}. {_PARTIAL_PACKAGE_NOTE}"
    return shortfall_text(verdict, cases)


def _mos_problem_statement(verdict: Verdict, mos: MosResult | str, selection: Selection) -> str:
    if isinstance(mos, str):
        if selection.narrowed:
            return "Nothing failed, but the MOS-LQO test was not run."
        return "Nothing failed, but a build that is not bit-exact also needs the MOS-LQO test."
    unscored = sum(case.verdict == verdict and not case.scores for case in mos.cases)
    share = f"{unscored:,} of {count(len(mos.cases), 'MOS-LQO condition')}"
    if verdict == "error":
        return f"{share} got no score. Fix the cause, then run again with --resume."
    if verdict == "incomplete" and unscored:
        return f"Nothing failed, but {share} could not be judged."
    if verdict == "incomplete":
        side = "within" if all(figure.holds for figure in mos.test.figures) else "over"
        return f"Nothing failed, but the MOS-LQO test was only indicative. It is {side} its limits."
    if unscored:
        return f"Not conformant: it failed in {share}."
    if mos.test.indicative:
        return "It is over the limits of Table B.7, in a MOS-LQO test that is only indicative."
    return "Not conformant: it is over the limits of Table B.7."
