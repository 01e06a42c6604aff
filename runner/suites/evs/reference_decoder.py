"""The reference decoder on the host, which the encoder test listens through."""

import signal
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from ctrun.runner.endings import ending_problem
from ctrun.runner.suites.evs.case import Case, Vector
from ctrun.runner.suites.evs.comparison import reference_frame_ends
from ctrun.runner.suites.evs.package import Package
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import Job, Room
from ctrun.targets.local import LocalTarget
from ctrun.targets.program import load_program
from ctrun.targets.settings import LocalSettings

_SETTING = "evs.reference_decoder"


class Undecodable(Exception):
    pass


class ReferenceDecoder:
    def __init__(self, path: Path, package: Package) -> None:
        self.program = load_program(path, _SETTING)
        self._package = package
        self._target = LocalTarget("reference decoder", LocalSettings(), {"decoder": self.program})
        self._decoder_cases = {
            (case.source, case.rate): case
            for case in package.cases
            if case.role == "decoder" and case.options() <= {"-mime"}
        }

    def open(self, cases: Sequence[Case], jobs: int) -> None:
        longest = max(cases, key=lambda case: case.source.size)
        room = Room.of([longest.outputs[0].reference.size], [longest.source.size], None)
        self._target.open(room, jobs)

    def close(self) -> None:
        self._target.close()

    def decode_reference(self, vector: Vector) -> bytes:
        """Decode the package's bitstream, and prove on the way that this is the reference."""
        bitstream = vector.case.outputs[0].reference
        try:
            decoded = self.decode(vector, vector.reference)
        except Undecodable as problem:
            raise self._not_the_reference(f"cannot decode {bitstream.path}: {problem}") from None
        twin = self._decoder_cases.get((bitstream, vector.case.rate))
        if twin:
            mismatch = twin if decoded != self._package.load(twin).reference else None
        else:
            mismatch = self._mismatch_on_another_case
        if mismatch:
            expected = mismatch.outputs[0].reference.path
            raise self._not_the_reference(f"does not reproduce the package's {expected}")
        return decoded

    def decode(self, vector: Vector, bitstream: bytes) -> bytes:
        case = vector.case
        size = len(reference_frame_ends(vector)) * case.frame_bytes
        options = ["-mime"] if case.outputs[0].form == "mime" else []
        arguments = [*options, str(case.rate // 1000), "coded", "decoded"]
        job = Job("decoder", arguments, {"coded": bitstream}, {"decoded": size}, case.deadline)
        outcome = self._target.run(job)
        if outcome.ending.status in (128 + signal.SIGKILL, 128 + signal.SIGTERM):
            raise LabFault("something on the host killed the reference decoder")
        decoded = outcome.outputs.get("decoded", b"")
        if problem := ending_problem(outcome.ending):
            raise Undecodable(problem)
        if len(decoded) != size:
            raise Undecodable(f"it wrote {len(decoded) // 2:,} samples, not {size // 2:,}")
        return decoded

    @cached_property
    def _mismatch_on_another_case(self) -> Case | None:
        """Unchecked, a decoder that wrote silence would pass every encoder."""
        case = next(iter(self._decoder_cases.values()), None)
        if case is None:
            return None
        vector = self._package.load(case)
        decoded = self._target.run(vector.job()).outputs.get(case.outputs[0].name)
        return None if decoded == vector.reference else case

    def _not_the_reference(self, problem: str) -> SetupError:
        return SetupError(
            f"the reference decoder {self.program.path} {problem}.\n"
            f"Set {_SETTING} to the decoder that made the package."
        )
