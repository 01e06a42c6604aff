"""Running and scoring the four chains on one target, one audio file at a time."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from ctrun.runner.execution.byte_order_advice import advice_from_programs
from ctrun.runner.execution.engine import OpenedTarget
from ctrun.runner.execution.turns import JOBS_IN_A_TURN
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.files.recent_results import RecentResults
from ctrun.runner.results.journal import JudgedCase
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.mos.codec import Codec, CodecFailed, budget_for, naming_failures
from ctrun.runner.suites.evs.mos.inputs.recipes import ConditionRecipe
from ctrun.runner.suites.evs.mos.inputs.recordings import Recording
from ctrun.runner.suites.evs.mos.inputs.stimulus import Stimulus
from ctrun.runner.suites.evs.mos.reference import DecodedAudio, Reference, UnusableCondition
from ctrun.runner.text import notify
from ctrun.runner.vectors.cases.g192 import g192_frames
from ctrun.targets.errors import LabFault
from ctrun.targets.job import Outcome
from ctrun.targets.target import Target

_JBM_SLACK_SECONDS = 1
_RECENT = 32


@dataclass(frozen=True, slots=True)
class MosCase:
    recipe: ConditionRecipe
    item: Recording

    @property
    def id(self) -> str:
        return f"{self.recipe.condition.id}/{self.item.name}"

    @property
    def group(self) -> str:
        """All files of a condition run in one shard, which can then judge it."""
        return self.recipe.condition.id

    @property
    def seconds(self) -> float:
        return self.item.seconds


def mos_cases_of(recipes: Sequence[ConditionRecipe]) -> list[MosCase]:
    """List the cases. Those that share a stimulus or a bitstream are adjacent, to save memory."""
    ordered = sorted(
        recipes, key=lambda each: (str(each.preparation.basis()), each.encoding.sha256)
    )
    cases = [MosCase(recipe, item) for recipe in ordered for item in recipe.items]
    return sorted(cases, key=lambda case: (case.item.name, case.item.sha256))


@dataclass
class MosAssignment:
    target: Target
    platform: str | None
    """The platform that the target had in the decoder and encoder tests."""
    recipes: Sequence[ConditionRecipe]
    reference: Reference
    jobs: int | None

    def __post_init__(self) -> None:
        self.name = self.target.name
        self.cases: Sequence[MosCase] = mos_cases_of(self.recipes)
        self._iut = Codec(self.target)
        self._stimuli: RecentResults[Stimulus] = RecentResults(_RECENT)
        self._streams: RecentResults[bytes] = RecentResults(_RECENT)

    def open(self) -> OpenedTarget:
        target = self.target
        for advice in [] if self.platform else advice_from_programs(target):  # if no test said it
            notify(advice)
        budget = budget_for(self.recipes, target.settings.file_limit_mib)
        platform = target.open(budget, self.jobs).platform
        if self.platform not in (None, platform):
            raise LabFault(f"{self.name} was {self.platform}, and is now {platform}")
        lanes = JOBS_IN_A_TURN if target.flashes_between_programs else target.lanes
        return OpenedTarget(lanes + self.reference.threads, platform)

    def prepare(self, case: MosCase) -> tuple[str, Callable[[], JudgedCase]]:
        key = fingerprint(self._basis, case.recipe.sha256, case.item.sha256)

        def examine() -> JudgedCase:
            result = self._examine(case)
            return JudgedCase(result, {}, reusable=result.verdict != "incomplete")

        return key, examine

    def close(self) -> None:
        self.target.close()
        self.reference.close()

    @cached_property
    def _basis(self) -> str:
        target, reference = self.target, self.reference
        programs = {role: program.sha256 for role, program in target.programs.items()}
        settings = target.settings.affecting_results()
        return fingerprint(programs, settings, reference.programs, reference.scorer.sha256)

    def _examine(self, case: MosCase) -> CaseResult:
        self.reference.scorer.check_alive()
        preparation = case.recipe.preparation
        stimulus = self._stimuli.recall(
            (preparation, case.item), partial(preparation.apply, case.item)
        )
        outcomes: list[Outcome] = []
        try:
            chains = self._chains(case, stimulus, outcomes)
        except UnusableCondition as problem:
            result = CaseResult(id=case.id, verdict="incomplete", reason=str(problem))
        except CodecFailed as failure:
            result = CaseResult(id=case.id, verdict="fail", reason=str(failure), log=failure.log)
        else:
            scores = {name: self.reference.score(stimulus, chains[name]) for name in sorted(chains)}
            result = CaseResult(id=case.id, verdict="pass", scores=scores)
        return result.replace(lab_faults=[f for each in outcomes for f in each.lab_faults] or None)

    def _chains(
        self, case: MosCase, stimulus: Stimulus, outcomes: list[Outcome]
    ) -> dict[str, DecodedAudio]:
        """Run the chains. A is first, so that a condition that EVS refuses never fails the IUT."""
        recipe, reference, roles = case.recipe, self.reference, self.target.programs
        carry = partial(recipe.channel.carry, item=case.item.name)
        stream_a, output = reference.chain_a(recipe, case.item, stimulus)
        chains = {"A": output}
        sent = {"C": carry(stream_a)}
        if "encoder" in roles:
            sent["B"] = carry(self._encode(recipe, stimulus, stream_a, outcomes))
            chains["D"] = self._chain_d(case, sent["B"], control=sent["C"])
        decoded: dict[bytes, DecodedAudio] = {}
        for chain, stream in sent.items() if "decoder" in roles else ():
            if stream not in decoded:
                with naming_failures(f"in chain {chain}, the decoder"):
                    audio = self._iut.decode(recipe, case.seconds, stream, outcomes)
                decoded[stream] = DecodedAudio.of(audio)
            chains[chain] = decoded[stream]
        for chain, output in chains.items():
            if abs(output.seconds - chains["A"].seconds) > _JBM_SLACK_SECONDS:
                lengths = f"{output.seconds:.2f} s, and chain A {chains['A'].seconds:.2f} s"
                raise CodecFailed(f"chain {chain} gave {lengths}")
        return chains

    def _chain_d(self, case: MosCase, sent: bytes, control: bytes) -> DecodedAudio:
        """Decode the IUT's bitstream with the fixed-point decoder.

        The IUT fails only if the decoder fails twice, and decodes `control` in between.
        """
        decode = partial(self.reference.decode, case.recipe, case.seconds, sent)
        with suppress(CodecFailed):
            return decode()
        try:
            self.reference.codec.decode(case.recipe, case.seconds, control, [])
        except CodecFailed as failure:
            raise LabFault(f"the fixed-point decoder {failure}, on its own bitstream too") from None
        try:
            return decode()
        except CodecFailed as failure:
            problem = f"on the encoder's bitstream, the fixed-point decoder {failure}"
            if failure.killed:
                raise LabFault(problem) from None
            raise CodecFailed(problem, failure.log) from None

    def _encode(
        self, recipe: ConditionRecipe, stimulus: Stimulus, stream_a: bytes, outcomes: list[Outcome]
    ) -> bytes:
        work = partial(self._iut.encode, recipe.encoding, stimulus.coded, outcomes)
        with naming_failures("the encoder"):
            stream = self._streams.recall((recipe.encoding.sha256, stimulus.coded_sha256), work)
            frames, expected = len(g192_frames(stream)), len(g192_frames(stream_a))
            if frames != expected:
                raise CodecFailed(f"wrote {frames:,} frames, not {expected:,}")
        return stream
