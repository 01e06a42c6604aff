"""A target's verdict for a suite file. It says what was compared, and never claims conformance."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ctrun.runner.execution.audit import target_fields
from ctrun.runner.execution.provision import Provisioned
from ctrun.runner.results.record import CaseResult, TargetResult
from ctrun.runner.results.wording import shortfall_text, test_of
from ctrun.runner.suites.file.cases.case import FileCase
from ctrun.runner.suites.file.cases.tables import SuiteFile
from ctrun.runner.text import count
from ctrun.runner.vectors.cases.case import Hashed
from ctrun.runner.vectors.diagnosis.shared_traits import in_common

_MOST_TOLERANCES = 5


def conclude(
    suite: SuiteFile, iut: Provisioned, listed: Sequence[FileCase], results: list[CaseResult]
) -> TargetResult:
    by_id = {case.id: case for case in listed}
    cases = [by_id[result.id] for result in results]
    details = [*_what_was_compared(cases), *filter(None, [suite.note])]
    if iut.target.settings.byte_order == "big" and (n := sum(not c.swaps() for c in cases)):
        details.append(f"In {count(n, 'case')}, ctrun swaps no file. Check their formats key.")
    test = test_of(suite.name, results).replace(details=details)
    statement = (
        _passed(results) if test.verdict == "pass" else shortfall_text(test.verdict, results)
    )
    if left_out := len(listed) - len(cases):
        statement += f" This run left out {left_out:,} of the suite's {count(len(listed), 'case')}."
    if test.verdict == "pass":
        statement += " This is not a claim of conformance."
    diagnosis = [
        sentence
        for role in sorted({case.role for case in cases})
        for sentence in in_common(
            role,
            [result for result in results if by_id[result.id].role == role],
            lambda case_id: by_id[case_id].traits(),
        )
    ]
    return TargetResult(
        verdict=test.verdict,
        conformant=False,
        statement=statement,
        tests=[test],
        diagnosis=diagnosis or None,
        cases=results,
        **target_fields(iut),
    )


def _passed(results: Sequence[CaseResult]) -> str:
    cases, within = count(len(results), "case"), sum(r.verdict == "pass" for r in results)
    if not within:
        return f"{cases}, all bit-exact."
    return f"{cases}: {len(results) - within:,} bit-exact, {within:,} within the suite's tolerance."


def _what_was_compared(cases: Sequence[FileCase]) -> Iterator[str]:
    kinds = Counter(
        f"{each.algorithm.upper()} hashes" if isinstance(each, Hashed) else "the expected files"
        for case in cases
        for each in (output.reference for output in case.outputs)
    )
    parts = (f"{count(number, 'output')} with {kind}" for kind, number in kinds.items())
    yield f"The selected cases compare {' and '.join(parts)}."
    tolerances = Counter(str(case.tolerance) for case in cases if case.tolerance)
    for tolerance, number in tolerances.most_common(_MOST_TOLERANCES):
        yield f"The tolerance of {count(number, 'case')} is {tolerance}."
    if (others := len(tolerances) - _MOST_TOLERANCES) > 0:
        yield f"The suite has {count(others, 'more tolerance')}."
    if copies := sum(any(o.reference == case.source for o in case.outputs) for case in cases):
        yield f"In {count(copies, 'case')}, the input is the expected file, so a copy passes too."
