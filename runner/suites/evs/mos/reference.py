"""The fixed-point codec on the host, and the scorer. What either has done is never done again."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from ctrun.runner.hashes import fingerprint, sha256
from ctrun.runner.memo import Memo
from ctrun.runner.suites.evs.mos.codec import Codec
from ctrun.runner.suites.evs.mos.packing import pack, unpack
from ctrun.runner.suites.evs.mos.recipes import Recipe
from ctrun.runner.suites.evs.mos.scorer import Scorer
from ctrun.runner.suites.evs.mos.stimulus import Audio, Stimulus
from ctrun.runner.suites.evs.mos.tools import Pair


@dataclass(frozen=True)
class Heard:
    """Decoded audio, which is not kept."""

    sha256: str
    seconds: float
    audio: Callable[[], Audio]

    @classmethod
    def of(cls, audio: Audio) -> "Heard":
        digest = fingerprint(audio.rate, sha256(audio.pcm))
        return cls(digest, len(audio.pcm) / 2 / audio.rate, lambda: audio)


class Reference:
    def __init__(self, codec: Codec, scorer: Scorer, memo: Memo) -> None:
        self.codec = codec
        self.scorer = scorer
        self._memo = memo
        self.programs = {role: program.sha256 for role, program in codec.target.programs.items()}
        self.wanted: list[bool] = []
        """For each score that was asked for, whether the scorer had to give it."""

    def encode(self, recipe: Recipe, stimulus: Stimulus) -> bytes:
        def work() -> bytes:
            return pack(self.codec.encode(recipe.encoding, stimulus.coded, []))

        key = fingerprint(self.programs["encoder"], recipe.encoding.sha256, stimulus.coded_sha256)
        return unpack(self._memo.recall(key, work))

    def decode(self, recipe: Recipe, seconds: float, sent: bytes) -> Heard:
        audio = cache(lambda: self.codec.decode(recipe, seconds, sent, []))

        def work() -> bytes:
            heard = Heard.of(audio())
            return json.dumps([heard.sha256, heard.seconds]).encode()

        mode = recipe.preparation.sampling_rate, bool(recipe.channel.delays)
        key = fingerprint(self.programs["decoder"], mode, sha256(sent))
        digest, length = json.loads(self._memo.recall(key, work))
        return Heard(digest, length, audio)

    def score(self, stimulus: Stimulus, heard: Heard) -> float:
        scored = []

        def work() -> bytes:
            scored.append(self.scorer.score(Pair(stimulus.original, heard.audio())))
            return repr(scored[0]).encode()

        key = fingerprint(self.scorer.sha256, stimulus.original_sha256, heard.sha256)
        score = float(self._memo.recall(key, work))
        self.wanted.append(bool(scored))
        return score
