"""Measuring reference builds: their envelope, and each one against the others."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ctrun.metrics.arrays import PerFrame
from ctrun.runner.record import CaseResult
from ctrun.runner.suites.evs import decoder_test, encoder_test
from ctrun.runner.suites.evs.case import Case, Vector, sha256
from ctrun.runner.suites.evs.comparison import absent_output, misshapen_output
from ctrun.runner.suites.evs.corridor import (
    Build,
)
from ctrun.runner.suites.evs.finding import Finding
from ctrun.runner.suites.evs.outputs_folder import OutputsFolder
from ctrun.runner.suites.evs.package import Package
from ctrun.runner.suites.evs.reference_decoder import ReferenceDecoder, Undecodable
from ctrun.runner.suites.evs.settings import Readings
from ctrun.runner.suites.evs.verdict import suite_tests
from ctrun.targets.errors import SetupError


@dataclass
class Survey:
    """Measures every build on one case at a time, so that memory stays flat."""

    package: Package
    folders: Mapping[str, OutputsFolder]
    readings: Readings
    decoder: ReferenceDecoder | None
    decoded: dict[str, str] = field(default_factory=dict)
    limits: dict[str, tuple[str, bytes]] = field(default_factory=dict)
    left_out: dict[str, list[CaseResult]] = field(default_factory=dict)
    limits_set: Counter[str] = field(default_factory=Counter)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def add(self, case: Case) -> None:
        vector = self.package.load(case)
        outputs = [self._output(vector, folder) for folder in self.folders.values()]
        distinct = list(dict.fromkeys(outputs))
        values, assess = self._measure(vector, distinct)
        which = [distinct.index(output) for output in outputs]
        # With the sign turned, the highest MLD is the lowest value, as the lowest SNR is.
        sign = 1 if case.role == "decoder" else -1
        rows = sign * np.array([values[i] for i in which])
        with self._lock:
            self.limits[case.id] = vector.sha256, (sign * rows.min(axis=0)).astype("<f8").tobytes()
        for row, name in enumerate(self.folders):
            others = np.delete(rows, row, axis=0).min(axis=0, initial=np.inf)
            if outputs[row] == vector.reference:
                finding = Finding.bit_exact(case)
            elif len(rows) > 1:
                finding = assess(which[row], sign * others)
            else:
                finding = Finding("incomplete")
            result = CaseResult(id=case.id, verdict=finding.verdict, steps=finding.steps)
            with self._lock:
                self.left_out.setdefault(name, []).append(result)
                self.limits_set[name] += int((rows[row] < others).sum())

    def describe(self, build: Build) -> Build:
        results = self.left_out[build.name]
        findings = {
            "bit_exact_cases": sum(result.verdict == "bit-exact" for result in results),
            "limits_set": self.limits_set[build.name],
            "left_out": suite_tests(results, self.readings) if len(self.folders) > 1 else [],
        }
        return build.model_copy(update=findings)

    def _output(self, vector: Vector, folder: OutputsFolder) -> bytes:
        outputs = folder.read(vector.case)
        output = outputs.get(vector.case.outputs[0].name, b"")
        if problem := absent_output(vector, outputs) or misshapen_output(vector, output):
            raise _unfit(vector, folder.path, problem)
        return output

    def _measure(
        self, vector: Vector, outputs: Sequence[bytes]
    ) -> tuple[list[PerFrame], Callable[[int, PerFrame], Finding]]:
        """Each output's SNR or MLD, and how to judge one of them against a corridor."""
        rate, readings = vector.case.rate, self.readings
        if vector.case.role == "decoder":
            pcm = decoder_test.as_pcm
            metrics = [
                decoder_test.measure(pcm(vector.reference), pcm(o), rate, readings) for o in outputs
            ]
            return [m.snr for m in metrics], lambda i, c: decoder_test.assess(
                metrics[i], c, readings
            )
        assert self.decoder
        reference = self.decoder.decode_reference(vector)
        self.decoded[vector.case.id] = sha256(reference)
        try:
            decoded = [self.decoder.decode(vector, output) for output in outputs]
        except Undecodable as problem:
            raise _unfit(
                vector, "a build", f"the reference decoder cannot decode it: {problem}"
            ) from None
        mlds = list(encoder_test.measure(reference, decoded, rate))
        return mlds, lambda i, corridor: encoder_test.assess(mlds[i], corridor)


def _unfit(vector: Vector, build: object, problem: str) -> SetupError:
    return SetupError(
        f"{build}: {vector.case.id}: {problem}.\n"
        "A corridor needs every output of every build. Narrow it with --test or -k if you must."
    )
