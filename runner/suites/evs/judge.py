"""The verdict on one EVS case: bit-exactness first, then the tests of annex B."""

from dataclasses import dataclass
from functools import partial

from ctrun.runner.execution.exit_status import exit_problem
from ctrun.runner.files.disk_cache import BoundedCache
from ctrun.runner.results.plot_data import PlotData
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.annex_b.judged_outputs import JudgedOutputs
from ctrun.runner.suites.evs.annex_b.reference_decoder import ReferenceDecoder
from ctrun.runner.suites.evs.annex_b.verdict import bit_exact_finding
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.folder import Corridor
from ctrun.runner.suites.evs.package.case import EvsCase, EvsVector, check_source
from ctrun.runner.suites.evs.twin import ROUNDING_MOST_SONE
from ctrun.runner.vectors.cases.finding import Finding
from ctrun.runner.vectors.judge import Judge
from ctrun.targets.job import Outcome


@dataclass(frozen=True)
class EvsJudge(Judge[EvsCase]):
    fixed_point: bool
    readings: Readings
    corridor: Corridor | None
    reference_decoder: ReferenceDecoder | None
    judged: JudgedOutputs | None = None
    excitations: BoundedCache | None = None

    def judge(self, vector: EvsVector, outcome: Outcome) -> tuple[CaseResult, PlotData | None]:
        judge, role = partial(super().judge, vector, outcome), vector.case.role
        decoder = self.reference_decoder if role == "encoder" else None
        if (
            self.judged is None
            or exit_problem(outcome.exit_status)
            or outcome.outputs.get(vector.case.outputs[0].name) == vector.reference
            or (decoder and not decoder.basis)
        ):
            return judge()
        basis = self.basis(role), decoder and [decoder.basis, bool(decoder.test_cases)]
        return self.judged.recall([*basis, type(self.compute).__name__], vector, outcome, judge)

    def basis(self, role: str) -> list[object]:
        decoder = self.reference_decoder if role == "encoder" else None
        return [
            self.fixed_point,
            self.readings.affecting_files(),
            self.corridor and self.corridor.sha256,
            decoder and decoder.program.sha256,
        ]

    def excess_of_rounding(self, role: str) -> float:
        return ROUNDING_MOST_SONE[role] if role == "encoder" else 0

    def bit_exact(self, case: EvsCase) -> Finding:
        return bit_exact_finding(case)

    def fall_back(self, vector: EvsVector, output: bytes) -> Finding:
        if self.fixed_point:
            return Finding("fail", "not bit-exact, which a fixed-point implementation must be")
        from ctrun.runner.suites.evs import fallback  # a bit-exact run never loads NumPy

        given = vector, output, self.corridor, self.readings
        if vector.case.role == "decoder":
            return self.compute.here(partial(fallback.judge_audio, *given))
        decoder = self.reference_decoder
        return fallback.judge_bitstream(*given, decoder, self.compute, self.excitations)

    def check_input(self, vector: EvsVector, failure: Finding) -> None:
        check_source(vector, failure.ended_badly)

    def explain(
        self, vector: EvsVector, output: bytes, finding: Finding, result: CaseResult
    ) -> tuple[CaseResult, PlotData | None]:
        from ctrun.runner.suites.evs.diagnosis.explain import explain

        return explain(vector, output, finding, result, self.readings)

    def close(self) -> None:
        if self.reference_decoder:
            self.reference_decoder.close()
        super().close()
