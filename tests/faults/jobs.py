"""Jobs with known right answers, run while the line misbehaves."""

import random
from collections import Counter

from ctrun.targets.errors import LabFault
from ctrun.targets.job import Job
from tests.signals import g192, nudged, speech_like


def run_with_faults(target, faults, count, seed=0):
    """Run the test program until so many faults have struck, and count how the jobs ended."""
    dice, endings = random.Random(seed), Counter()
    while faults.counts.total() < count:
        audio = speech_like(dice.randrange(1, 6000), dice.getrandbits(32))
        content = dice.choice([audio, audio, g192(40, seed=dice.getrandbits(32)), audio[1:]])
        expected = dice.choice([content, nudged(audio, 5), b""])
        status = dice.choice([0, 0, 0, 0, 3])
        arguments = ["exit", "3"] if status else ["copy", "in", "out"]
        job = Job("iut", arguments, {"in": content}, {"out": len(content)}, 60, {"out": expected})
        try:
            outcome = target.run(job)
        except LabFault:
            endings["error"] += 1
            if not target.lanes:
                raise
            continue
        if outcome.exit_status.code != status:
            endings["wrong status"] += 1
        elif outcome.outputs != ({} if status else {"out": content}):
            endings["corrupt file"] += 1
        else:
            endings["right after a retry" if outcome.lab_faults else "right"] += 1
    return endings
