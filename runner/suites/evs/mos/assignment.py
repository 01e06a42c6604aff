"""The four chains of one target, a file at a time."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

from ctrun.runner.execution.engine import Examined, Opened
from ctrun.runner.execution.turns import JOBS_IN_A_TURN
from ctrun.runner.files.hashes import fingerprint
from ctrun.runner.files.recent import Recent
from ctrun.runner.results.record import CaseResult
from ctrun.runner.suites.evs.mos.codec import Codec, CodecFailed, blaming, room_for
from ctrun.runner.suites.evs.mos.inputs.recipes import Recipe
from ctrun.runner.suites.evs.mos.inputs.recordings import Recording
from ctrun.runner.suites.evs.mos.inputs.stimulus import Stimulus
from ctrun.runner.suites.evs.mos.reference import Heard, Reference, Unfit
from ctrun.runner.suites.evs.package.bitstream import g192_frames
from ctrun.targets.errors import LabFault
from ctrun.targets.job import Outcome
from ctrun.targets.target import Target

_JBM_SLACK_SECONDS = 1
_RECENT = 32


@dataclass(frozen=True, slots=True)
class Trial:
    recipe: Recipe
    item: Recording

    @property
    def id(self) -> str:
        return f"{self.recipe.condition.id}/{self.item.name}"

    @property
    def seconds(self) -> float:
        return self.item.seconds


def trials_of(recipes: Sequence[Recipe]) -> list[Trial]:
    """Those that share a stimulus or a bitstream stand together, so that little is held."""
    ordered = sorted(
        recipes, key=lambda each: (str(each.preparation.basis()), each.encoding.sha256)
    )
    trials = [Trial(recipe, item) for recipe in ordered for item in recipe.items]
    return sorted(trials, key=lambda trial: (trial.item.name, trial.item.sha256))


class MosAssignment:
    def __init__(
        self,
        target: Target,
        platform: str | None,
        recipes: Sequence[Recipe],
        reference: Reference,
        jobs: int | None,
        width: int,
    ) -> None:
        """`platform` is the target's in the other two tests, and `width` keeps the host busy."""
        self.name = target.name
        self.cases: Sequence[Trial] = trials_of(recipes)
        self._iut = Codec(target)
        self._platform = platform
        self._recipes = recipes
        self._reference = reference
        self._jobs = jobs
        self._width = width
        self._stimuli: Recent[Stimulus] = Recent(_RECENT)
        self._streams: Recent[bytes] = Recent(_RECENT)

    def open(self) -> Opened:
        target = self._iut.target
        room = room_for(self._recipes, target.settings.file_limit_mib)
        platform = target.open(room, self._jobs).platform
        if self._platform not in (None, platform):
            raise LabFault(f"{self.name} was {self._platform}, and is now {platform}")
        lanes = JOBS_IN_A_TURN if target.flashes_between_programs else target.lanes
        return Opened(lanes + self._width, platform)

    def prepare(self, case: Trial) -> tuple[str, Callable[[], Examined]]:
        key = fingerprint(self._basis, case.recipe.sha256, case.item.sha256)

        def examine() -> Examined:
            result = self._examine(case)
            return Examined(result, {}, lasting=result.verdict != "incomplete")

        return key, examine

    def close(self) -> None:
        self._iut.target.close()
        self._reference.codec.target.close()
        self._reference.scorer.close()

    @cached_property
    def _basis(self) -> str:
        target, reference = self._iut.target, self._reference
        programs = {role: program.sha256 for role, program in target.programs.items()}
        settings = target.settings.bearing_on_results()
        return fingerprint(programs, settings, reference.programs, reference.scorer.sha256)

    def _examine(self, trial: Trial) -> CaseResult:
        self._reference.scorer.check_alive()
        preparation = trial.recipe.preparation
        stimulus = self._stimuli.recall(
            (preparation, trial.item), partial(preparation.apply, trial.item)
        )
        outcomes: list[Outcome] = []
        try:
            chains = self._chains(trial, stimulus, outcomes)
        except Unfit as problem:
            result = CaseResult(id=trial.id, verdict="incomplete", reason=str(problem))
        except CodecFailed as failure:
            result = CaseResult(id=trial.id, verdict="fail", reason=str(failure), log=failure.log)
        else:
            scores = {
                name: self._reference.score(stimulus, chains[name]) for name in sorted(chains)
            }
            result = CaseResult(id=trial.id, verdict="pass", scores=scores)
        result.lab_faults = [fault for each in outcomes for fault in each.lab_faults] or None
        return result

    def _chains(
        self, trial: Trial, stimulus: Stimulus, outcomes: list[Outcome]
    ) -> dict[str, Heard]:
        """Chain A goes first, so that a condition that EVS refuses is never the IUT's failure."""
        recipe, reference, roles = trial.recipe, self._reference, self._iut.target.programs
        carry = partial(recipe.channel.carry, item=trial.item.name)
        theirs, heard = reference.chain_a(recipe, trial.item, stimulus)
        chains = {"A": heard}
        sent = {"C": carry(theirs)}
        if "encoder" in roles:
            sent["B"] = carry(self._encode(recipe, stimulus, theirs, outcomes))
            chains["D"] = self._chain_d(trial, sent["B"], control=sent["C"])
        decoded: dict[bytes, Heard] = {}
        for chain, stream in sent.items() if "decoder" in roles else ():
            if stream not in decoded:
                with blaming(f"in chain {chain}, the decoder"):
                    audio = self._iut.decode(recipe, trial.seconds, stream, outcomes)
                decoded[stream] = Heard.of(audio)
            chains[chain] = decoded[stream]
        for chain, heard in chains.items():
            if abs(heard.seconds - chains["A"].seconds) > _JBM_SLACK_SECONDS:
                lengths = f"{heard.seconds:.2f} s, and chain A {chains['A'].seconds:.2f} s"
                raise CodecFailed(f"chain {chain} gave {lengths}")
        return chains

    def _chain_d(self, trial: Trial, sent: bytes, control: bytes) -> Heard:
        """The bitstream is to blame only if the decoder fails on it twice, and works in between."""
        decode = partial(self._reference.decode, trial.recipe, trial.seconds, sent)
        with suppress(CodecFailed):
            return decode()
        try:
            self._reference.codec.decode(trial.recipe, trial.seconds, control, [])
        except CodecFailed as failure:
            raise LabFault(f"the fixed-point decoder {failure}, on its own bitstream too") from None
        try:
            return decode()
        except CodecFailed as failure:
            problem = f"on the encoder's bitstream, the fixed-point decoder {failure}"
            raise (
                LabFault(problem) if failure.killed else CodecFailed(problem, failure.log)
            ) from None

    def _encode(
        self, recipe: Recipe, stimulus: Stimulus, theirs: bytes, outcomes: list[Outcome]
    ) -> bytes:
        work = partial(self._iut.encode, recipe.encoding, stimulus.coded, outcomes)
        with blaming("the encoder"):
            stream = self._streams.recall((recipe.encoding.sha256, stimulus.coded_sha256), work)
            frames, expected = len(g192_frames(stream)), len(g192_frames(theirs))
            if frames != expected:
                raise CodecFailed(f"wrote {frames:,} frames, not {expected:,}")
        return stream
