"""The reference decoder, which decodes the bitstreams for the encoder test."""

import platform
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ctrun.runner.config.config import Config
from ctrun.runner.execution.batch import for_each_case
from ctrun.runner.execution.exit_status import check_started, exit_problem
from ctrun.runner.files.disk_cache import BoundedCache
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.annex_b.reference_target import open_reference_target
from ctrun.runner.suites.evs.config.settings import evs_settings
from ctrun.runner.suites.evs.package.case import EvsCase, EvsVector
from ctrun.runner.suites.evs.package.package import Package
from ctrun.runner.suites.evs.package.package_check import check_cases
from ctrun.runner.suites.evs.package.swaps import swaps_of
from ctrun.runner.vectors.cases.comparison import reference_frame_ends
from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.job import MIB, DiskBudget, Job, Outcome
from ctrun.targets.program import Program, load_program

MAX_DECODED_BYTES = 1024 * MIB
_CACHE_FORMAT = 1
_SETTING = "evs.reference_decoder"
_MIN_TEST_CASES = 16  # a Linux build reproduces two of three files that 3GPP's program wrote


class Undecodable(Exception):
    pass


def reference_program(config: Config) -> Program:
    path = evs_settings(config).reference_decoder
    assert path
    return replace(load_program(path, _SETTING), uses_only_files=True)


class ReferenceDecoder:
    def __init__(
        self, config: Config, package: Package, cases: Sequence[EvsCase], jobs: int | None
    ) -> None:
        """Start the reference decoder. `cases` are the encoder cases that will need it."""
        self.program = reference_program(config)
        self._package = package
        self._cases = cases
        self._plain_cases = {
            (case.source, case.rate): case
            for case in package.cases
            if case.role == "decoder" and case.options() <= {"-mime"}
        }
        self.test_cases = self._choose_test_cases()
        """The decoder cases on which `verify` tests it. A package may have none."""
        self.target = open_reference_target(config, {"decoder": self.program}, self._budget, jobs)
        # On the host no file travels, so the spare lane would only cost another Wine server.
        spare_lanes = 0 if evs_settings(config).reference_target else 1
        self._lanes = threading.Semaphore(max(self.target.lanes - spare_lanes, 1))
        self.basis: str | None = None
        """A hash of all that its outputs depend on, if `verify` has let it use the cache."""
        self._cache: BoundedCache | None = None

    def verify(self, use_cache: bool = False) -> None:
        """Check that it reproduces the package. A silent decoder would pass every encoder."""
        undecoded = [case for case in self._cases if not self._decoder_case(case)]
        cases = [*self.test_cases, *undecoded]
        if use_cache and self.program.machine:  # a script's hash does not cover what it calls
            self._open_cache(cases.pop(0))
        title = "checking the reference decoder"
        for_each_case(title, self._verify_case, cases, self.target.lanes, self.close)

    def close(self) -> None:
        self.target.close()
        if self._cache:
            self._cache.close()

    def decode_reference(self, vector: EvsVector) -> bytes:
        """Return the decoded audio of an encoder case's expected bitstream."""
        if known := self._decoder_case(vector.case):
            return self._package.read(known.outputs[0].reference)
        if self._cache and (audio := self._cache.get(self._key(vector))):
            return audio
        audio = self._decode_expected(vector)
        if self._cache:
            self.check_unchanged(vector, audio)  # one bad moment must not last in the cache
            self._cache.put(self._key(vector), audio)
        return audio

    def check_unchanged(self, vector: EvsVector, reference: bytes) -> None:
        """Check that it still works, before its output fails an encoder or sets a limit."""
        with suppress(Undecodable):
            if self.decode(vector, vector.reference) == reference:
                return
        if self._cache:
            self._cache.forget(self._key(vector))
        raise LabFault("the reference decoder no longer decodes the package as it did at the start")

    def decode(self, vector: EvsVector, bitstream: bytes) -> bytes:
        case = vector.case
        size = len(reference_frame_ends(vector)) * case.frame_bytes
        options = ["-mime"] if case.outputs[0].form == "mime" else []
        arguments = [*options, str(case.rate // 1000), "coded", "decoded"]
        call = "decoder", arguments, {"coded": bitstream}, {"decoded": size}, case.deadline
        outcome = self._run(Job(*call, swaps=swaps_of("decoder", arguments)))
        decoded = outcome.outputs.get("decoded", b"")
        if problem := exit_problem(outcome.exit_status):
            raise Undecodable(problem)
        if len(decoded) != size:
            raise Undecodable(f"it wrote {len(decoded) // 2:,} samples, not {size // 2:,}")
        return decoded

    def _open_cache(self, first: EvsCase) -> None:
        """Run one case, and trust only what was stored while it gave the same output."""
        vector, witness = self._package.load(first), None
        if first.role == "encoder":
            witness = sha256(self._decode_expected(vector))
        else:
            self._reproduce(vector)
        identity, settings = self.target.identity, self.target.settings.affecting_results()
        assert identity
        place = identity.platform, identity.image or identity.hostname, platform.libc_ver()
        self.basis = fingerprint(_CACHE_FORMAT, self.program.sha256, settings, place, witness)
        self._cache = BoundedCache("decoded", MAX_DECODED_BYTES)

    def _key(self, vector: EvsVector) -> str:
        return fingerprint(self.basis, vector.case.role, vector.sha256)

    def _decode_expected(self, vector: EvsVector) -> bytes:
        try:
            return self.decode(vector, vector.reference)
        except Undecodable as problem:
            bitstream = vector.case.outputs[0].reference.path
            raise self._not_the_reference(f"cannot decode {bitstream}: {problem}") from None

    def _decoder_case(self, case: EvsCase) -> EvsCase | None:
        """The case that decodes an encoder case's bitstream, if the package has one."""
        return self._plain_cases.get((case.outputs[0].reference, case.rate))

    def _choose_test_cases(self) -> list[EvsCase]:
        """Choose the cases that decode the encoder cases' bitstreams, and add more if needed."""
        chosen = {own.id: own for case in self._cases if (own := self._decoder_case(case))}
        others = [case for case in self._plain_cases.values() if case.id not in chosen]
        more = min(_MIN_TEST_CASES - len(chosen), len(others))
        return [*chosen.values(), *(others[n * len(others) // more] for n in range(more))]

    def _budget(self, file_limit_mib: int | None) -> DiskBudget:
        decodings = (
            DiskBudget.of([case.outputs[0].reference.size], [case.source.size], file_limit_mib)
            for case in self._cases
        )
        return DiskBudget.fitting_all(
            [*decodings, *(case.disk_budget(file_limit_mib) for case in self.test_cases)]
        )

    def _verify_case(self, case: EvsCase) -> None:
        vector = self._package.load(case)
        if case.role == "encoder":
            self.decode_reference(vector)
        elif not self._cache:
            self._reproduce(vector)
        elif not self._cache.get(self._key(vector)):
            self._reproduce(vector)
            self._cache.put(self._key(vector), b"reproduced")

    def _reproduce(self, vector: EvsVector) -> None:
        case, outcome = vector.case, self._run(vector.job())
        problem = exit_problem(outcome.exit_status)
        if problem or outcome.outputs.get(case.outputs[0].name) != vector.reference:
            check_cases(self._package, [case], 1)  # raises if the file is damaged
            expected = f"does not reproduce the package's {case.outputs[0].reference.path}"
            raise self._not_the_reference(f"{expected}: it {problem}" if problem else expected)

    def _run(self, job: Job) -> Outcome:
        with self._lanes:
            check_started(outcome := self.target.run(job))
        if outcome.exit_status.code in (128 + signal.SIGKILL, 128 + signal.SIGTERM):
            raise LabFault("something killed the reference decoder")
        return outcome

    def _not_the_reference(self, problem: str) -> SetupError:
        cause = (
            "It must be of the release and the arithmetic that made the package."
            if self.program.is_windows
            else "3GPP makes its packages with the Windows program EVS_dec.exe of TS 26.443. "
            "Linux builds of the same code round differently, so they cannot replace it."
        )
        return SetupError(
            f"the reference decoder {self.program.path} {problem}.\n{cause}\n"
            f"Set {_SETTING} to the decoder that made the package. ctrun runs a Windows "
            "program through Wine.\nA bit-exact encoder needs no reference decoder. "
            "If yours is bit-exact, remove that key."
        )
