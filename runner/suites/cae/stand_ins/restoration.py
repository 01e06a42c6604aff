"""An example, not a real AIM: Tape Audio Restoration."""

import uuid
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

from ctrun.runner.suites.cae.stand_ins import kit
from ctrun.runner.suites.cae.stand_ins.tape import misequalise


def tape_audio_restoration(
    audio: Path, irregularities: Path, editing_list: Path, restored: Path
) -> None:
    """Restore each section, from one label to the next. Entries at the same label combine."""
    (tape, rate), edits = kit.read_wav(audio), []
    at: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for entry in kit.read_json(irregularities)["Irregularities"]:
        at[kit.from_label(entry["TimeLabel"])].append(entry)
    for start, end in pairwise([*sorted(at), 1000 * len(tape) // rate]):
        section = tape[start * rate // 1000 : end * rate // 1000]
        backwards = any(entry["IrregularityType"] == "sb" for entry in at[start])
        edit, new_rate = {}, rate
        for entry in at[start]:
            if properties := entry.get("IrregularityProperties"):
                speed = properties["WritingSpeedStandard"]
                standard = properties["WritingEqualisationStandard"]
                new_rate = round(rate * speed / properties["ReadingSpeedStandard"])
                if standard != properties["ReadingEqualisationStandard"]:
                    section = misequalise(section, new_rate, properties, -1)
                edit = {"AppliedSpeedStandard": speed, "AppliedEqualisationStandard": standard}
        name = f"{start}.wav"
        kit.write_wav(restored / name, section[:: -1 if backwards else 1], new_rate, 24)
        edits.append(
            {
                "RestorationID": str(uuid.uuid4()),
                "RestoredAudioFileURI": f"{restored.name}/{name}",
                "PreservationAudioFileStart": kit.to_label(start),
                "PreservationAudioFileEnd": kit.to_label(end),
                "ReadingBackwards": backwards,
                "AppliedSamplingFrequency": new_rate,
                **edit,
            }
        )
    kit.write_json(editing_list, {"OriginalSamplingFrequency": rate, "Restorations": edits})


if __name__ == "__main__":
    kit.serve(globals())
