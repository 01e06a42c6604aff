"""The fixed-point codec and the scorer, with a disk cache of their results."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import count

from ctrun.runner.execution.exit_status import last_lines
from ctrun.runner.files.disk_cache import DiskCache
from ctrun.runner.files.hashes import fingerprint, sha256
from ctrun.runner.suites.evs.mos.codec import Codec, CodecFailed, naming_failures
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
_MAX_CHANNEL_LOSS_DB = 10
_MAX_CODEC_LOSS_DB = 40  # a low bit rate may drop the band that has most of the energy


class UnusableCondition(Exception):
    """The reference chain does not work in this condition, so it cannot test an IUT."""


@dataclass(frozen=True)
class DecodedAudio:
    """The hash and length of decoded audio. `audio` gives the samples, and may have to decode."""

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
        self._cache = cache
        self._recalls: dict[str, Iterator[int]] = defaultdict(count)
        self.programs = {role: program.sha256 for role, program in codec.target.programs.items()}
        self.newly_scored: list[bool] = []
        """For each requested score, True if the scorer ran and False if the cache had it."""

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
        """Return the fixed-point encoder's bitstream, and its decoded audio after the channel."""
        try:
            with naming_failures("the fixed-point encoder"):
                stream = self._encode(recipe, stimulus)
            with naming_failures("the fixed-point decoder"):
                decoded = self.decode(recipe, item.seconds, recipe.channel.carry(stream, item.name))
                clean = decoded
                if not recipe.channel.is_clean:
                    clean = self.decode(replace(recipe, channel=Network()), item.seconds, stream)
        except CodecFailed as failure:
            if failure.killed:
                raise LabFault(str(failure)) from None
            raise UnusableCondition(f"{failure}.{last_lines(failure.log)}") from None
        input_db, clean_db = stimulus.coded.energy_db, self._energy_db(clean)
        output_db = self._energy_db(decoded)
        if input_db - clean_db > _MAX_CODEC_LOSS_DB or clean_db - output_db > _MAX_CHANNEL_LOSS_DB:
            raise UnusableCondition(
                f"the reference chain decodes it to near silence, {input_db - output_db:.0f} dB "
                "below its input. Any IUT would pass such a condition."
            )
        return stream, decoded

    def _energy_db(self, decoded: DecodedAudio) -> float:
        key = fingerprint("energy", decoded.sha256)
        return float(self._cache.recall(key, lambda: repr(decoded.audio().energy_db).encode()))

    def _encode(self, recipe: ConditionRecipe, stimulus: Stimulus) -> bytes:
        def work() -> bytes:
            stream, audio = self.codec.encode(recipe.encoding, stimulus.coded, []), stimulus.coded
            frames, expected = len(g192_frames(stream)), len(audio.pcm) / 2 / frame_size(audio.rate)
            if abs(frames - expected) > _SPARE_FRAMES:
                raise CodecFailed(f"wrote {frames:,} frames for {expected:,.0f} of audio")
            return pack(stream)

        key = fingerprint(self.programs["encoder"], recipe.encoding.sha256, stimulus.coded_sha256)
        return unpack(self._recall("the fixed-point encoder", key, work))

    def decode(self, recipe: ConditionRecipe, seconds: float, sent: bytes) -> DecodedAudio:
        decoded = cache(lambda: DecodedAudio.of(self.codec.decode(recipe, seconds, sent, [])))

        def work() -> bytes:
            return json.dumps([decoded().sha256, decoded().seconds]).encode()

        def audio() -> Audio:
            """Decode again, because the cache lacks a score for this audio."""
            try:
                if decoded().sha256 != digest:
                    raise self._stale("the fixed-point decoder")
            except CodecFailed as failure:
                raise LabFault(f"the fixed-point decoder {failure}, but it worked before") from None
            return decoded().audio()

        mode = recipe.preparation.sampling_rate, bool(recipe.channel.delays)
        key = fingerprint(self.programs["decoder"], mode, sha256(sent))
        digest, length = json.loads(self._recall("the fixed-point decoder", key, work))
        return DecodedAudio(digest, length, audio)

    def score(self, stimulus: Stimulus, decoded: DecodedAudio) -> float:
        scored = []

        def work() -> bytes:
            scored.append(self.scorer.score(Pair(stimulus.original, decoded.audio())))
            return repr(scored[0]).encode()

        key = fingerprint(self.scorer.sha256, stimulus.original_sha256, decoded.sha256)
        score = float(self._recall("the scorer", key, work))
        self.newly_scored.append(bool(scored))
        return score

    def _recall(self, program: str, key: str, work: Callable[[], bytes]) -> bytes:
        """Return a cached result, or compute it.

        A few cached results are computed again, since a program may change behind a wrapper script.
        """
        known = self._cache.get(key)
        if known is None:
            return self._cache.recall(key, work)
        turn = next(self._recalls[program])
        if (turn < _FIRST_CHECKS or turn % _CHECK_EVERY == 0) and work() != known:
            raise self._stale(program)
        return known

    def _stale(self, program: str) -> SetupError:
        return SetupError(
            f"{program} gives a different result than in an earlier run.\n"
            f"If it has changed, delete {self._cache.path}, and run without --resume."
        )
