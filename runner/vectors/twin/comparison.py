"""Comparing one case's outputs with the twin's."""

from ctrun.runner.results.record import CaseResult, Difference
from ctrun.runner.vectors.cases.case import C, Vector
from ctrun.runner.vectors.cases.comparison import misshapen_output
from ctrun.runner.vectors.twin.codec import Files, TwinCodec
from ctrun.runner.vectors.twin.digest import digest_of, first_differing_piece, frames_of_piece


def compared(
    result: CaseResult, vector: Vector[C], outputs: Files, twin: Files, codec: TwinCodec[C]
) -> CaseResult:
    """Add to a result how the IUT's outputs compare with the digest of a twin that ended well."""
    if result.ended_badly:
        return result.replace(twin="differs", twin_reason=f"{result.reason}, unlike the twin")
    case, delay = vector.case, codec.delay(vector.case)
    if not (found := first_differing_piece(digest_of(case, outputs, delay), twin)):
        return result.replace(twin="same")
    position, piece = found
    output, reason, difference = case.outputs[position], "differs from the twin", None
    content = outputs[output.name]
    if position:
        line = f" at line {piece + 1:,}" if output.form == "text" else ""
        reason = f"{output.name} differs from the twin's{line}"
    elif not vector.hashes and twin == digest_of(case, vector.references, delay):
        difference = result.first_difference  # the judge has found the very bit
        reason += f" ({flaw})" if (flaw := misshapen_output(vector, content)) else ""
    elif output.form == "audio" or not (
        output.form == "binary" or misshapen_output(vector, content)
    ):
        frame, coded = frames_of_piece(output, piece)
        seconds = round(frame * case.frame_seconds, 2)
        context = codec.context(vector, content, coded)
        difference = Difference(frame=frame, seconds=seconds, context=context)
    return result.replace(twin="differs", twin_reason=reason, twin_difference=difference)
