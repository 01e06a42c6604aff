"""The verdict on one case. Only a bit-exact output passes, unless a subclass has a fallback."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic

from ctrun.runner.execution.compute.local import Compute
from ctrun.runner.execution.exit_status import exit_problem, log_text
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult
from ctrun.runner.vectors.cases.case import C, Vector
from ctrun.runner.vectors.cases.comparison import (
    absent_output,
    differing_bytes,
    differing_extra,
    first_difference,
    misshapen_output,
)
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.targets.job import Outcome


@dataclass(frozen=True)
class Judge(Generic[C]):
    compute: Compute

    def judge(self, vector: Vector[C], outcome: Outcome) -> tuple[CaseResult, PlotData | None]:
        problem = exit_problem(outcome.exit_status) or absent_output(vector, outcome.outputs)
        if problem:
            finding = Finding("fail", problem, ended_badly=True)
        else:
            finding = self.compare(vector, outcome.outputs)
        if finding.verdict == "fail":
            self.check_input(vector, finding)
        output = outcome.outputs.get(name := vector.case.outputs[0].name)
        exact = bool(output) and output == vector.reference
        hashed = vector.reference_sha256 if exact else outcome.hashes[name] if output else None
        result = CaseResult(
            id=vector.case.id,
            verdict=finding.verdict,
            reason=finding.reason,
            figures=finding.figures,
            steps=finding.steps,
            scores=finding.scores,
            first_difference=first_difference(vector, output) if output else None,
            vector_sha256=vector.sha256,
            output_sha256=hashed,
            log=log_text(outcome.exit_status) if problem else None,
            ended_badly=bool(problem) if finding.verdict == "fail" else None,
        )
        result = with_run_facts(result, outcome)
        if exact or not output:
            return result, None
        return self.compute.here(partial(self.explain, vector, output, finding, result))

    def excess_of_rounding(self, role: str) -> float:
        """How far beyond a limit rounding alone may take a correct program."""
        return 0

    def compare(self, vector: Vector[C], outputs: Mapping[str, bytes]) -> Finding:
        output = outputs[vector.case.outputs[0].name]
        if output == vector.reference:
            finding = self.bit_exact(vector.case)
        elif problem := misshapen_output(vector, output):
            return Finding("fail", problem)
        else:
            finding = self.fall_back(vector, output)
        is_settled = finding.verdict == "fail" and not finding.figures
        if not is_settled and (problem := differing_extra(vector, outputs)):
            return replace(finding, verdict="fail", reason=problem)
        return finding

    def basis(self, role: str) -> list[object]:
        """All that a verdict depends on, besides the vector and the outputs."""
        return ["bit-exact"]

    def bit_exact(self, case: C) -> Finding:
        return Finding("bit-exact")

    def fall_back(self, vector: Vector[C], output: bytes) -> Finding:
        """Judge an output that is well formed, but not bit-exact."""
        return Finding(
            "fail", differing_bytes(vector.case.outputs[0].name, vector.reference, output)
        )

    def check_input(self, vector: Vector[C], failure: Finding) -> None:
        """Raise SetupError if a damaged input, and not the IUT, is to blame for the failure."""

    def explain(
        self, vector: Vector[C], output: bytes, finding: Finding, result: CaseResult
    ) -> tuple[CaseResult, PlotData | None]:
        """Returns the result with its diagnosis, and what the report shows of the difference."""
        if vector.case.outputs[0].form != "audio":
            return result, None
        # A bit-exact run never loads NumPy.
        from ctrun.runner.vectors.diagnosis.audio_mistakes import audio_mistakes
        from ctrun.runner.vectors.diagnosis.plots import plot_data_of

        case, signals = vector.case, (vector.reference, output)
        causes = finding.worth_stating(audio_mistakes(*signals, case.rate, case.frame_seconds))
        return result.replace(diagnosis=causes), plot_data_of(case, result, signals, None, {})

    def close(self) -> None:
        self.compute.close()


def with_run_facts(result: CaseResult, outcome: Outcome) -> CaseResult:
    """Add what belongs to this run of the program, and not to its outputs."""
    return result.replace(
        seconds=round(outcome.exit_status.seconds, 3),
        lab_faults=list(outcome.lab_faults) or None,
        board=outcome.board,
    )
