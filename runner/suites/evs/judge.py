"""The verdict on one case: bit-exactness first, then the fallback."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from ctrun.runner.execution.compute import Compute
from ctrun.runner.execution.exit_status import exit_problem, log_text
from ctrun.runner.files.hashes import sha256
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.vectors.case import Vector
from ctrun.runner.vectors.comparison import (
    absent_output,
    check_source,
    differing_text,
    first_difference,
    misshapen_output,
)
from ctrun.runner.vectors.finding import Finding
from ctrun.targets.job import Outcome


@dataclass(frozen=True)
class Judge:
    fixed_point: bool
    readings: Readings
    corridor: Corridor | None
    reference_decoder: ReferenceDecoder | None
    compute: Compute

    def basis(self, role: str) -> list[object]:
        """All that a verdict depends on, besides the vector and the outputs."""
        listens_through = self.reference_decoder if role == "encoder" else None
        return [
            self.fixed_point,
            self.readings.affecting_files(),
            self.corridor and self.corridor.sha256,
            listens_through and listens_through.program.sha256,
        ]

    def judge(self, vector: Vector, outcome: Outcome) -> tuple[CaseResult, PlotData | None]:
        problem = exit_problem(outcome.exit_status) or absent_output(vector, outcome.outputs)
        if problem:
            finding = Finding("fail", problem, ended_badly=True)
        else:
            finding = self._examine(vector, outcome.outputs)
        if finding.verdict == "fail":
            check_source(vector, finding.ended_badly)
        output = outcome.outputs.get(vector.case.outputs[0].name)
        exact = output == vector.reference
        result = CaseResult(
            id=vector.case.id,
            verdict=finding.verdict,
            reason=finding.reason,
            figures=finding.figures,
            steps=finding.steps,
            first_difference=first_difference(vector, output) if output else None,
            vector_sha256=vector.sha256,
            output_sha256=vector.reference_sha256 if exact else sha256(output) if output else None,
            seconds=round(outcome.exit_status.seconds, 3),
            log=log_text(outcome.exit_status) if problem else None,
            lab_faults=list(outcome.lab_faults) or None,
            board=outcome.board,
        )
        if exact or not output:
            return result, None
        return result, self._explain(vector, output, finding, result)

    def _explain(
        self, vector: Vector, output: bytes, finding: Finding, result: CaseResult
    ) -> PlotData | None:
        from ctrun.runner.suites.evs.diagnosis.explain import explain

        return self.compute.here(partial(explain, vector, output, finding, result, self.readings))

    def _examine(self, vector: Vector, outputs: Mapping[str, bytes]) -> Finding:
        output = outputs[vector.case.outputs[0].name]
        if output == vector.reference:
            finding = Finding.bit_exact(vector.case)
        elif problem := misshapen_output(vector, output):
            return Finding("fail", problem)
        elif self.fixed_point:
            return Finding("fail", "not bit-exact, which a fixed-point implementation must be")
        else:
            finding = self._fall_back(vector, output)
        if problem := differing_text(vector, outputs):
            return replace(finding, verdict="fail", reason=problem)
        return finding

    def _fall_back(self, vector: Vector, output: bytes) -> Finding:
        from ctrun.runner.suites.evs import fallback  # a bit-exact run never loads NumPy

        given = vector, output, self.corridor, self.readings
        if vector.case.role == "decoder":
            return self.compute.here(partial(fallback.judge_audio, *given))
        return fallback.judge_bitstream(*given, self.reference_decoder, self.compute)
