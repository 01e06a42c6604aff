"""The fixed-point codec and the scorer. What either has done is never done again."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

from ctrun.runner.execution.exit_status import last_lines
from ctrun.runner.files.disk_cache import DiskCache
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.mos.codec import Codec, CodecFailed, blaming
from ctrun.runner.suites.evs.mos.inputs.audio import Audio
from ctrun.runner.suites.evs.mos.inputs.network import Network
from ctrun.runner.suites.evs.mos.inputs.recipes import ConditionRecipe
from ctrun.runner.suites.evs.mos.inputs.recordings import Recording
from ctrun.runner.suites.evs.mos.inputs.stimulus import Stimulus
from ctrun.runner.suites.evs.mos.packing import pack, unpack
from ctrun.runner.suites.evs.mos.scorer import Scorer
from ctrun.runner.suites.evs.mos.tools import Pair
from ctrun.runner.suites.evs.package.timing import frame_size
from ctrun.runner.vectors.cases.g192 import g192_frames
from ctrun.targets.errors import LabFault, SetupError

_SPARE_FRAMES = 2
_FIRST_CHECKS = 2
_CHECK_EVERY = 200
_MOST_LOST_IN_THE_CHANNEL_DB = 10
_MOST_LOST_IN_THE_CODEC_DB = 40  # a low bit rate may drop the band that has most of the energy


class Unfit(Exception):
    """The reference chain does not work in a condition, so the condition can test no IUT."""


@dataclass(frozen=True)
class DecodedAudio:
    """Decoded audio, which is not kept."""

    sha256: str
    seconds: float
    audio: Callable[[], Audio]

    @classmethod
    def of(cls, audio: Audio) -> "DecodedAudio":
        digest = fingerprint(audio.rate, sha256(audio.pcm))
        return cls(digest, audio.seconds, lambda: audio)


class Reference:
    def __init__(self, codec: Codec, scorer: Scorer, cache: DiskCache) -> None:
        self.codec = codec
        self.scorer = scorer
        self._memo = cache
        self._recalls: dict[str, Iterator[int]] = defaultdict(count)
        self.programs = {role: program.sha256 for role, program in codec.target.programs.items()}
        self.wanted: list[bool] = []
        """For each score that was asked for, whether the scorer had to give it."""

    @property
    def threads(self) -> int:
        """The number of threads that keeps both the scorer and the codec busy."""
        return self.scorer.width + self.codec.target.lanes

    def close(self) -> None:
        self.codec.target.close()
        self.scorer.close()

    def chain_a(
        self, recipe: ConditionRecipe, item: Recording, stimulus: Stimulus
    ) -> tuple[bytes, DecodedAudio]:
        """The reference's bitstream, and what it decodes to after the channel."""
        try:
            with blaming("the fixed-point encoder"):
                stream = self._encode(recipe, stimulus)
            with blaming("the fixed-point decoder"):
                heard = self.decode(recipe, item.seconds, recipe.channel.carry(stream, item.name))
                clean = heard
                if not recipe.channel.is_clean:
                    clean = self.decode(replace(recipe, channel=Network()), item.seconds, stream)
        except CodecFailed as failure:
            if failure.killed:
                raise LabFault(str(failure)) from None
            raise Unfit(f"{failure}.{last_lines(failure.log)}") from None
        given, coded, carried = stimulus.coded.energy_db, *map(self._energy_db, (clean, heard))
        if (
            given - coded > _MOST_LOST_IN_THE_CODEC_DB
            or coded - carried > _MOST_LOST_IN_THE_CHANNEL_DB
        ):
            raise Unfit(
                f"the reference chain decodes it to near silence, {given - carried:.0f} dB below "
                "its input. Any IUT would pass such a condition."
            )
        return stream, heard

    def _energy_db(self, heard: DecodedAudio) -> float:
        key = fingerprint("energy", heard.sha256)
        return float(self._memo.recall(key, lambda: repr(heard.audio().energy_db).encode()))

    def _encode(self, recipe: ConditionRecipe, stimulus: Stimulus) -> bytes:
        def work() -> bytes:
            stream, audio = self.codec.encode(recipe.encoding, stimulus.coded, []), stimulus.coded
            frames, heard = len(g192_frames(stream)), len(audio.pcm) / 2 / frame_size(audio.rate)
            if abs(frames - heard) > _SPARE_FRAMES:
                raise CodecFailed(f"wrote {frames:,} frames for {heard:,.0f} of audio")
            return pack(stream)

        key = fingerprint(self.programs["encoder"], recipe.encoding.sha256, stimulus.coded_sha256)
        return unpack(self._recall("the fixed-point encoder", key, work))

    def decode(self, recipe: ConditionRecipe, seconds: float, sent: bytes) -> DecodedAudio:
        decoded = cache(lambda: DecodedAudio.of(self.codec.decode(recipe, seconds, sent, [])))

        def work() -> bytes:
            return json.dumps([decoded().sha256, decoded().seconds]).encode()

        def audio() -> Audio:
            """For a score that the memo lacks."""
            try:
                if decoded().sha256 != digest:
                    raise self._stale("the fixed-point decoder")
            except CodecFailed as failure:
                raise LabFault(f"the fixed-point decoder {failure}, as it did not before") from None
            return decoded().audio()

        mode = recipe.preparation.sampling_rate, bool(recipe.channel.delays)
        key = fingerprint(self.programs["decoder"], mode, sha256(sent))
        digest, length = json.loads(self._recall("the fixed-point decoder", key, work))
        return DecodedAudio(digest, length, audio)

    def score(self, stimulus: Stimulus, heard: DecodedAudio) -> float:
        scored = []

        def work() -> bytes:
            scored.append(self.scorer.score(Pair(stimulus.original, heard.audio())))
            return repr(scored[0]).encode()

        key = fingerprint(self.scorer.sha256, stimulus.original_sha256, heard.sha256)
        score = float(self._recall("the scorer", key, work))
        self.wanted.append(bool(scored))
        return score

    def _recall(self, program: str, key: str, work: Callable[[], bytes]) -> bytes:
        """A few are worked out again: a key cannot see what changes behind a wrapper script."""
        known = self._memo.get(key)
        if known is None:
            return self._memo.recall(key, work)
        turn = next(self._recalls[program])
        if (turn < _FIRST_CHECKS or turn % _CHECK_EVERY == 0) and work() != known:
            raise self._stale(program)
        return known

    def _stale(self, program: str) -> SetupError:
        return SetupError(
            f"{program} no longer gives what it gave in an earlier run.\n"
            f"If it has changed, delete {self._memo.path}, and run without --resume."
        )
