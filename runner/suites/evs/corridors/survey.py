"""Computing the limits from several builds, and each build's leave-one-out results."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ctrun.runner.files.hashes import sha256
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.annex_b.verdict import bit_exact_finding, suite_tests
from ctrun.runner.suites.evs.config.settings import Readings
from ctrun.runner.suites.evs.corridors.folder import limits_file, setters_file
from ctrun.runner.suites.evs.corridors.manifest import Build, CorridorCase
from ctrun.runner.suites.evs.corridors.measures import Measurer
from ctrun.runner.suites.evs.corridors.outputs import BuildOutputs
from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.vectors.cases.finding import Finding

_MAX_FAILURES = 20


@dataclass
class _Tally:
    left_out: list[CaseResult] = field(default_factory=list)
    identical: Counter[str] = field(default_factory=Counter)
    limits_reached: int = 0
    limits_set: int = 0
    cases_not_counted: int = 0


class Survey:
    """Collects limits and statistics one case at a time, so that no audio stays in memory."""

    def __init__(self, builds: Sequence[tuple[Build, BuildOutputs]], measurer: Measurer) -> None:
        self.cases: dict[str, CorridorCase] = {}
        self.files: dict[str, bytes] = {}
        self._builds = {build.name: outputs for build, outputs in builds}
        self._table = [build.name for build, _ in builds if not build.is_outside_table_b8]
        self._measurer = measurer
        self._tallies: dict[str, _Tally] = defaultdict(_Tally)
        self._lock = threading.Lock()

    def add(self, vector: EvsVector) -> None:
        case = vector.case
        outputs = {name: read(vector) for name, read in self._builds.items()}
        measured = self._measurer.measure(vector, {out: name for name, out in outputs.items()})
        # Negate the MLD, so that the worst value is the lowest for both metrics.
        sign = 1 if case.role == "decoder" else -1
        values = {name: sign * measured.values[output] for name, output in outputs.items()}

        def left_out(name: str, among: Iterable[str]) -> Finding:
            if outputs[name] == vector.reference:
                return bit_exact_finding(case)
            if others := [values[other] for other in among if other != name]:
                return measured.assess(outputs[name], sign * np.min(others, axis=0))
            return Finding("incomplete")

        # Builds outside Table B.8 are judged only against the table's rows, because two builds
        # with the same fault would pass each other. A stand-in can be wrong by 60 sone.
        outsiders = {n: left_out(n, self._table or values) for n in values if n not in self._table}
        failed = {name for name, finding in outsiders.items() if finding.verdict == "fail"}
        counted = [name for name in values if name not in failed] or list(values)
        envelope = np.min([values[name] for name in counted], axis=0)
        at_limit = np.array([(values[name] == envelope) & (name in counted) for name in values])
        setters = at_limit.sum(axis=0)
        for name, reached in zip(outputs, at_limit, strict=True):
            result = CaseResult(id=case.id, **vars(outsiders.get(name) or left_out(name, counted)))
            with self._lock:
                tally = self._tallies[name]
                tally.left_out.append(result)
                tally.identical.update(o for o in outputs if outputs[o] == outputs[name])
                tally.limits_reached += int((reached & (setters < len(counted))).sum())
                tally.limits_set += int((reached & (setters == 1)).sum())
                tally.cases_not_counted += name not in counted
        limits = (sign * envelope).astype("<f8").tobytes()
        masks = np.packbits(at_limit.T, axis=1, bitorder="little").tobytes()
        scores = [measured.scores[output] for output in outputs.values()]
        entry = self.cases[case.id] = CorridorCase(
            vector_sha256=vector.sha256,
            limits_sha256=sha256(limits),
            setters_sha256=sha256(masks),
            outputs_sha256=[sha256(output) for output in outputs.values()],
            decoded_sha256=measured.decoded_sha256,
            scores={name: [each[name] for each in scores] for name in scores[0]},
        )
        self.files.update({limits_file(entry): limits, setters_file(entry): masks})

    def describe(self, build: Build, readings: Readings, all_cases: bool) -> Build:
        """Add the statistics to `build`. `all_cases` means that every decoder case was added."""
        tally = self._tallies[build.name]
        results = sorted(tally.left_out, key=lambda result: result.id)
        failures = [r.replace(steps=None) for r in results if r.verdict == "fail"]
        return build.replace(
            bit_exact_cases=sum(result.verdict == "bit-exact" for result in results),
            identical_cases={n: tally.identical[n] for n in self._builds if n != build.name},
            limits_reached=tally.limits_reached,
            limits_set=tally.limits_set,
            cases_not_counted=tally.cases_not_counted,
            left_out=suite_tests(results, readings, all_cases) if len(self._builds) > 1 else [],
            left_out_failures=failures[:_MAX_FAILURES],
        )
