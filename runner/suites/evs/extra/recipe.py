"""One extra case. Its number decides everything in it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import count, islice

from ctrun.runner.files.archive import Member
from ctrun.runner.suites.evs.extra import channel
from ctrun.runner.suites.evs.extra.audio import PAUSE, audio_of
from ctrun.runner.suites.evs.extra.dice import Dice, deal
from ctrun.runner.suites.evs.extra.modes import MODES
from ctrun.runner.suites.evs.package.case import EvsCase, EvsVector
from ctrun.runner.suites.evs.package.selection import TEST_ROLE
from ctrun.runner.suites.evs.package.swaps import swaps_of
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS, RATES
from ctrun.runner.vectors.cases.case import Output, Vector
from ctrun.runner.vectors.twin.codec import RunTwin
from ctrun.targets.job import DiskBudget, Job, deadline_for

_TESTS = ("enc", "dec", "jbm", "enc", "dec", "enc", "dec")
_MAIN_SOUNDS = (
    *("clipping", "music", "full-scale", "transients", "silence", "sweep", "harmonics"),
    *("dc", "hiss", "muffled", "song", "noise", "tones", "faint", "speech"),
)
_OTHER_SOUNDS = ("clipping", "clipping", "music", "music", "transients", "song", "hiss")
_SID_INTERVALS: tuple[list[str], ...] = ([], [], ["0"], [], ["3"], ["20"])
_AUDIO, _BITSTREAM = "in.INP", "out.COD"
_MOST_BYTES_PER_SECOND = 260_000  # of G.192 at 128 kbit/s, in packets


class Recipe:
    def __init__(self, number: int) -> None:
        """`number` counts from 1."""
        rounds, place = divmod(number - 1, len(_TESTS))
        self.test = test = _TESTS[place]
        turn = rounds * _TESTS.count(test) + _TESTS[:place].count(test)
        dice = Dice("recipe", number)
        self._number, self._turn, self.role = number, turn, TEST_ROLE[test]
        # The jitter buffer starts further down the deck, so that a small N has more modes.
        self._mode = mode = deal(MODES, turn + 5 * (test == "jbm"), "mode", test)
        self._sound = deal(_MAIN_SOUNDS, turn, "sound", test)
        self._dtx = mode.needs_dtx or deal((True, False, True), turn, "dtx", test)
        self._mime = test != "jbm" and deal((False, True, *[False] * 5), turn, "mime", test)
        self._no_delay_cmp = ["-no_delay_cmp"] * deal((*[False] * 8, True), turn, "delay", test)
        self._channel = deal(channel.NETWORKS if test == "jbm" else channel.LOSSES, turn, test)
        if mode.has_rf and test == "jbm":  # only then are the partial copies used
            self._channel = "lossy"
        self._input_rate = mode.input_rate(dice)
        self._rate = self._input_rate
        if self.role == "decoder" and dice.chance(0.5):
            self._rate = dice.pick(RATES)
        self._parts = self._choose_parts(dice)
        self.seconds = sum(seconds for _, seconds in self._parts)
        self._encoder_arguments = self._encoder_call(dice)
        is_encoder = self.role == "encoder"
        self.arguments = self._encoder_arguments if is_encoder else self._decoder_call()
        words = [f"{number:03}", test, mode.name, self._sound, *[self._channel] * (not is_encoder)]
        self.id = f"extra/{'_'.join(words)}"

    def traits(self) -> set[str]:
        """Its sounds, mode and channel, in the words of a vector's traits."""
        mode, names = self._mode, [name for name, _ in self._parts]
        is_decoder = self.role == "decoder"
        holds = {
            **{f"{name} input": name != PAUSE for name in names},
            f"{self._rate // 1000} kHz": True,
            {"WBIO": "AMR-WB IO", "bands": "bandwidth switching"}.get(mode.band, mode.band): True,
            "AMR-WB IO": mode.band == "WBIO" or mode.rate == "mixed",
            "EVS primary": not mode.has_only_amr_wb_io,
            "rate switching": mode.switches,
            "channel-aware mode": mode.has_rf,
            "DTX": self._dtx,
            "MIME storage": self._mime,
            "JBM": self.test == "jbm",
            "lost frames": is_decoder and self._channel != "clean",
            f"the channel {self._channel}": is_decoder,
        }
        rate = {f"{int(mode.rate) / 1000:g} kbit/s"} if mode.rate.isdigit() else set()
        return rate | {trait for trait, is_there in holds.items() if is_there}

    def disk_budget(self, file_limit_mib: int | None) -> DiskBudget:
        largest = int(self.seconds * _MOST_BYTES_PER_SECOND)
        return DiskBudget.of([largest], [largest], file_limit_mib)

    def encoding(self) -> Job:
        dice, arguments = Dice("input", self._number), self._encoder_arguments
        files = self._mode.files(dice, round(self.seconds / FRAME_SECONDS), self._input_rate)
        inputs = {name: content for name, content in files.items() if name in arguments}
        inputs[_AUDIO] = audio_of(dice, self._parts, self._input_rate)
        outputs = {_BITSTREAM: int(self.seconds * _MOST_BYTES_PER_SECOND)}
        return self._job("encoder", arguments, inputs, outputs)

    def _decoding(self, encoded: Mapping[str, bytes]) -> Job:
        dice, stream = Dice("channel", self._number), encoded[_BITSTREAM]
        if self.test == "jbm":
            stream = channel.as_packets(dice, stream, self._channel)
        elif self._mime:
            as_amr_wb = self._mode.has_only_amr_wb_io and dice.chance(0.5)
            stream = channel.mime_with_losses(dice, stream, self._channel, as_amr_wb)
        else:
            stream = channel.with_losses(dice, stream, self._channel)
        audio, *texts = self._output_names
        outputs = {audio: int(2 * self.seconds * self._rate), **dict.fromkeys(texts, 1)}
        inputs = {self.arguments[-2]: stream}
        return self._job("decoder", self.arguments, inputs, outputs)

    def _job(
        self, role: str, words: Sequence[str], inputs: dict[str, bytes], outputs: dict[str, int]
    ) -> Job:
        deadline = deadline_for(self.seconds)
        return Job(role, words, inputs, outputs, deadline, swaps=swaps_of(role, words))

    def vector(self, run: RunTwin) -> EvsVector:
        job = self.encoding() if self.role == "encoder" else self._decoding(run(self.encoding()))
        files = {**job.inputs, **run(job)}
        members = {name: Member(f"{self.id}/{name}", len(file)) for name, file in files.items()}
        main, *texts = self._output_names
        form = "audio" if self.role == "decoder" else "mime" if self._mime else "g192"
        outputs = [(main, form), *((name, "text") for name in texts)]
        case = EvsCase(
            self.id,
            self.role,
            self._rate,
            FRAME_SECONDS,
            tuple(self.arguments),
            {name: members[name] for name in job.inputs},
            members[self.arguments[-2]],
            tuple(Output(name, name, kind, members[name]) for name, kind in outputs),
            self.test,
        )
        if self.role == "encoder":
            case.frame_ends(files[main])  # it raises Malformed
        return Vector(case, {members[name]: file for name, file in files.items()})

    @property
    def _output_names(self) -> list[str]:
        return [word for word in reversed(self.arguments) if word.startswith("out.")]

    def _choose_parts(self, dice: Dice) -> list[tuple[str, float]]:
        """Speech, music, the main sound and one more, in any order, and a pause or two."""
        main = self._sound, 2.5 if self._sound == "muffled" else 1.5  # the detector is slow
        steady = "pipe" if self._mode.band in ("SWB", "FB") else "music"
        sounds = [("speech", 1.5), (steady, 1.5), main, (dice.pick(_OTHER_SOUNDS), 1.0)]
        parts = dice.shuffled(sounds)
        parts.insert(dice.whole(1, 2), (PAUSE, 1.0))
        if self._turn % 4 != 3:  # the encoder learns the background noise fastest at the start
            parts.insert(0, (PAUSE, dice.pick((0.5, 1.0))))
        if self.test == "jbm":  # it adapts slowly, and needs 100 losses to ask for another offset
            parts += [("speech", 2.0), *[("music", 2.0), ("speech", 3.0)] * self._mode.has_rf]
        return parts

    def _encoder_call(self, dice: Dice) -> Sequence[str]:
        words = ["-dtx", *deal(_SID_INTERVALS, self._turn // 2, "sid")] if self._dtx else []
        words += ["-mime"] * self._mime + self._no_delay_cmp
        khz = str(self._input_rate // 1000)
        return ["-q", *words, *self._mode.options(dice), khz, _AUDIO, _BITSTREAM]

    def _decoder_call(self) -> Sequence[str]:
        if self.test == "jbm":
            words, source = ["-Tracefile", "out.JBMT", "-VOIP"], "in.RTP"
            words += ["-fec_cfg_file", "out.FEC"] * self._mode.has_rf
        else:
            words, source = ["-mime"] * self._mime + self._no_delay_cmp, "in.COD"
        return ["-q", *words, str(self._rate // 1000), source, "out.OUT"]


def first_recipes(number: int, tests: Collection[str]) -> list[Recipe]:
    """The first cases of these tests. With fewer tests, some numbers are left out."""
    recipes: Iterator[Recipe] = (each for each in map(Recipe, count(1)) if each.test in tests)
    return list(islice(recipes, number)) if {*tests} & {*_TESTS} else []


def recipe_with_id(case_id: str) -> Recipe | None:
    """Find a case by its id, or by the start of it: `extra/7` is enough."""
    found = re.fullmatch(r"extra/0*([1-9][0-9]{0,5})(_.*)?", case_id)
    recipe = Recipe(int(found[1])) if found else None
    return recipe if found and recipe and (not found[2] or recipe.id == case_id) else None
