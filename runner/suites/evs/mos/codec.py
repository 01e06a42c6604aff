"""Running an encoder and a decoder on a target, and checking that their outputs are complete."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from ctrun.runner.execution.exit_status import check_started, exit_problem, log_text
from ctrun.runner.execution.turns import Turns
from ctrun.runner.suites.evs.mos.inputs.audio import Audio
from ctrun.runner.suites.evs.mos.inputs.recipes import ConditionRecipe, Encoding
from ctrun.runner.suites.evs.package.swaps import swaps_of
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS, frame_size
from ctrun.runner.vectors.cases.g192 import (
    G192_HEADER_BYTES,
    Malformed,
    g192_frames,
    holds_only_bits,
)
from ctrun.targets.job import DiskBudget, Job, Outcome, deadline_for
from ctrun.targets.target import Target

_SPARE_SECONDS = 1  # a jitter buffer stretches its output


class CodecFailed(Exception):
    def __init__(self, problem: str, log: str | None = None, killed: bool = False) -> None:
        super().__init__(problem)
        self.killed = killed
        self.log = log


@contextmanager
def naming_failures(program: str) -> Iterator[None]:
    """Put the program's name at the start of the message of any CodecFailed."""
    try:
        yield
    except CodecFailed as failure:
        raise CodecFailed(f"{program} {failure}", failure.log, failure.killed) from None


def budget_for(recipes: Sequence[ConditionRecipe], file_limit_mib: int | None) -> DiskBudget:
    """The disk budget for the largest job of these conditions."""
    budgets = []
    for recipe in recipes:
        seconds = max((item.seconds for item in recipe.items), default=0)
        audio = _audio_bytes(seconds, recipe.preparation.sampling_rate)
        stream = _stream_bytes(seconds, recipe.encoding)
        files = map(len, recipe.encoding.files.values())
        budgets.append(DiskBudget.of([audio, *files], [stream], file_limit_mib))
        budgets.append(DiskBudget.of([stream], [audio], file_limit_mib))
    return DiskBudget.fitting_all(budgets)


class Codec:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._turns = Turns() if target.flashes_between_programs else None

    def encode(self, encoding: Encoding, audio: Audio, outcomes: list[Outcome]) -> bytes:
        """Encode the audio, and append the job's outcome to `outcomes`."""
        seconds = audio.seconds
        inputs = {**encoding.files, "input": audio.pcm}
        arguments = [*encoding.arguments, "input", "output"]
        sizes = {"output": _stream_bytes(seconds, encoding)}
        job = Job("encoder", arguments, inputs, sizes, deadline_for(seconds), shared=inputs)
        stream = self._run(job, outcomes)
        try:
            if not holds_only_bits(stream):
                raise Malformed("it holds words other than 0x007F and 0x0081")
        except Malformed as problem:
            raise CodecFailed(f"wrote no valid bitstream: {problem}") from None
        return stream

    def decode(
        self, recipe: ConditionRecipe, seconds: float, sent: bytes, outcomes: list[Outcome]
    ) -> Audio:
        rate = recipe.preparation.sampling_rate
        options = ["-VOIP"] if recipe.channel.delays else []
        arguments = ["-q", *options, str(rate // 1000), "input", "output"]
        exact_size = None if options else 2 * frame_size(rate) * len(g192_frames(sent))
        sizes = {"output": exact_size or _audio_bytes(seconds, rate)}
        job = Job("decoder", arguments, {"input": sent}, sizes, deadline_for(seconds))
        pcm = self._run(job, outcomes)
        if len(pcm) % 2 or exact_size not in (None, len(pcm)):
            expected = f", not {exact_size:,}" if exact_size else ""
            raise CodecFailed(f"wrote {len(pcm):,} bytes{expected}")
        if len(pcm) / 2 / rate < seconds - 2 * _SPARE_SECONDS:
            raise CodecFailed(f"wrote {len(pcm) / 2 / rate:.2f} s for {seconds:.2f} s")
        if not pcm.strip(b"\0"):  # a scorer would refuse silence, and look like a lab fault
            raise CodecFailed("wrote only silence")
        return Audio(pcm, rate)

    def _run(self, job: Job, outcomes: list[Outcome]) -> bytes:
        job = replace(job, swaps=swaps_of(job.program, job.arguments))
        with self._turns.of(job.program) if self._turns else nullcontext():
            outcome = self.target.run(job)
        check_started(outcome)
        outcomes.append(outcome)
        output = outcome.outputs.get("output")
        if (problem := exit_problem(outcome.exit_status)) or not output:
            killed = outcome.exit_status.code in (128 + signal.SIGKILL, 128 + signal.SIGTERM)
            raise CodecFailed(problem or "wrote nothing", log_text(outcome.exit_status), killed)
        return output


def _audio_bytes(seconds: float, rate: int) -> int:
    return 2 * round((seconds + _SPARE_SECONDS) * rate)


def _stream_bytes(seconds: float, encoding: Encoding) -> int:
    frame = G192_HEADER_BYTES + 2 * round(encoding.highest_rate * FRAME_SECONDS)
    return frame * round(seconds / FRAME_SECONDS)
