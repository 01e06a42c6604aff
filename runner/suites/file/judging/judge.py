"""The verdict on one case of a suite file: bit-exactness first, then its tolerance."""

import signal
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult, Difference, Figure
from ctrun.runner.results.wording import figure_text
from ctrun.runner.suites.file.cases.audio import Samples, whole_wav
from ctrun.runner.suites.file.cases.case import FileCase
from ctrun.runner.vectors.cases.case import Output, Vector
from ctrun.runner.vectors.cases.comparison import (
    audio_difference,
    damaged,
    differing_bytes,
    differing_hash,
    first_differing_byte,
    wrong_length,
)
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.runner.vectors.cases.g192 import Malformed
from ctrun.runner.vectors.judge import Judge
from ctrun.targets.job import Outcome

FileVector = Vector[FileCase]
_NO_ROOM = (
    "an output reached the limit of file size. Only its hash is known, so it may be right: "
    "set file_limit_mib for the target"
)


@dataclass(frozen=True)
class FileJudge(Judge[FileCase]):
    fixed_point: bool
    """If so, no tolerance applies."""

    def basis(self, role: str) -> list[object]:
        return ["suite file", self.fixed_point]

    def judge(self, vector: FileVector, outcome: Outcome) -> tuple[CaseResult, PlotData | None]:
        result, _ = super().judge(vector, outcome)
        if result.verdict == "bit-exact":
            return result, None
        if vector.hashes and outcome.exit_status.code == 128 + signal.SIGXFSZ:
            return result.replace(verdict="incomplete", reason=_NO_ROOM, ended_badly=None), None
        for name, expected in vector.references.items():
            output = outcome.outputs.get(name)
            if output and output != expected and name in vector.case.samples:
                return self.compute.here(partial(_explained, vector, name, output, result))
        return result, None

    def compare(self, vector: FileVector, outputs: Mapping[str, bytes]) -> Finding:
        findings = [
            self._judge_output(vector, each, outputs[each.name])
            for each in vector.case.outputs
            if not vector.is_exact(each.name, outputs[each.name])
        ]
        if not findings:
            return Finding("bit-exact")
        # A failure without figures is the worst, since no limit says how far off it is.
        worst = min(findings, key=lambda each: (each.verdict == "pass", bool(each.figures)))
        figures = [figure for each in findings for figure in each.figures or []]
        is_measured = worst.verdict == "pass" or worst.figures
        return replace(worst, figures=figures or None) if is_measured else worst

    def _judge_output(self, vector: FileVector, output: Output, content: bytes) -> Finding:
        case, name = vector.case, output.name
        if name in vector.hashes:
            return Finding("fail", differing_hash(name, vector.hashes[name]))
        reference, expected = vector.references[name], case.samples.get(name)
        if not expected:
            length = wrong_length(len(content), len(reference), "byte")
            differs = differing_bytes(name, reference, content)
            return Finding("fail", f"{differs}, and is {length}" if length else differs)
        if case.tolerance:
            _check_reference(output, expected, reference)
        try:
            actual = _samples_like(expected, reference, content)
        except Malformed as problem:
            return Finding("fail", f"{name} is not a valid WAV file: {problem}")
        if problem_text := _unlike(expected, actual):
            return Finding("fail", f"{name} {problem_text}")
        signals = expected.of(reference), actual.of(content)
        differs = differing_bytes(name, reference, content)
        if is_equal := signals[0] == signals[1]:
            differs = f"{name} has the expected samples, but another WAV header"
        if not case.tolerance or case.formats[name] != "audio":
            return Finding("fail", differs)
        if self.fixed_point:
            return Finding("fail", f"{differs}, and fixed point must be bit-exact")
        if is_equal:
            return Finding("pass", differs)
        from ctrun.runner.suites.file.judging.measures import (
            measure,  # a bit-exact run never loads NumPy
        )

        place = output.reference.path
        figures = self.compute.here(partial(measure, *signals, expected, case.tolerance, place))
        if isinstance(figures, str):
            return Finding("fail", f"{name} {figures}")
        return _within(figures, f"{name}: " * (len(case.outputs) > 1))


def _within(figures: list[Figure], prefix: str) -> Finding:
    figures = [figure.replace(name=prefix + figure.name) for figure in figures]
    broken = [figure for figure in figures if not figure.holds]
    reason = "; ".join(map(figure_text, broken or figures))
    return Finding("fail" if broken else "pass", reason, figures)


def _check_reference(output: Output, expected: Samples, reference: bytes) -> None:
    """Samples that the header of an expected file leaves out would not be compared."""
    try:
        _samples_like(expected, reference, reference)
    except Malformed as problem:
        raise damaged(output.reference.path, str(problem)) from None


def _samples_like(expected: Samples, reference: bytes, content: bytes) -> Samples:
    return whole_wav(content, reference) if expected.start else replace(expected, size=len(content))


def _unlike(expected: Samples, actual: Samples) -> str | None:
    """Why two signals cannot be compared sample by sample."""
    if str(actual) != str(expected):
        return f"has {actual}, not {expected}"
    if actual.size % actual.block:
        return f"is {wrong_length(actual.size, expected.size, 'byte')}"
    length = wrong_length(actual.length, expected.length, "sample")
    return length and f"is {length}"


def _explained(
    vector: FileVector, name: str, output: bytes, result: CaseResult
) -> tuple[CaseResult, PlotData | None]:
    """Add where the samples of one output differ first, and the likely cause."""
    case, expected = vector.case, vector.case.samples[name]
    result = result.replace(first_difference=None)
    try:
        actual = _samples_like(expected, vector.references[name], output)
    except Malformed:
        return result, None
    signals = expected.of(vector.references[name]), actual.of(output)
    if str(actual) != str(expected) or signals[0] == signals[1]:
        return result, None
    result = result.replace(first_difference=_place(case, name, first_differing_byte(*signals)))
    if case.formats[name] != "audio":
        return result, None
    from ctrun.runner.suites.file.judging.diagnosis import (
        explain,  # a bit-exact run never loads NumPy
    )

    return explain(case, expected, signals, result)


def _place(case: FileCase, name: str, offset: int) -> Difference:
    samples = case.samples[name]
    sample, inside = divmod(offset, samples.block)
    channel = f"channel {inside * samples.channels // samples.block + 1}"
    context = [name] * (len(case.outputs) > 1) + [channel] * (samples.channels > 1)
    place = audio_difference(sample, samples.rate, case.frame_samples(samples) / samples.rate)
    return place.replace(context=", ".join(context) or None)
