"""An example, not a real AIM: Tape Audio Restoration."""

import uuid
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

from ctrun.runner.suites.cae.stand_ins.kit import (
    from_label,
    read_json,
    read_wav,
    serve,
    to_label,
    write_json,
    write_wav,
)
from ctrun.runner.suites.cae.stand_ins.tape import misequalise


def tape_audio_restoration(
    audio: Path, irregularities: Path, editing_list: Path, restored: Path
) -> None:
    """A section runs to the next label. Entries at one label combine."""
    (tape, rate), edits = read_wav(audio), []
    at: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for entry in read_json(irregularities)["Irregularities"]:
        at[from_label(entry["TimeLabel"])].append(entry)
    for start, end in pairwise([*sorted(at), 1000 * len(tape) // rate]):
        section = tape[start * rate // 1000 : end * rate // 1000]
        backwards = any(entry["IrregularityType"] == "sb" for entry in at[start])
        edit = {"ReadingBackwards": backwards, "AppliedSamplingFrequency": rate}
        for properties in filter(
            None, (entry.get("IrregularityProperties") for entry in at[start])
        ):
            speed, standard = (
                properties["WritingSpeedStandard"],
                properties["WritingEqualisationStandard"],
            )
            applied = round(rate * speed / properties["ReadingSpeedStandard"])
            if standard != properties["ReadingEqualisationStandard"]:
                section = misequalise(section, applied, properties, -1)
            edit["AppliedSamplingFrequency"] = applied
            edit |= {"AppliedSpeedStandard": speed, "AppliedEqualisationStandard": standard}
        name = f"{start}.wav"
        write_wav(
            restored / name,
            section[:: -1 if backwards else 1],
            edit["AppliedSamplingFrequency"],
            24,
        )
        edits.append(
            {
                "RestorationID": str(uuid.uuid4()),
                "RestoredAudioFileURI": f"{restored.name}/{name}",
                "PreservationAudioFileStart": to_label(start),
                "PreservationAudioFileEnd": to_label(end),
                **edit,
            }
        )
    write_json(editing_list, {"OriginalSamplingFrequency": rate, "Restorations": edits})


if __name__ == "__main__":
    serve(tape_audio_restoration)
