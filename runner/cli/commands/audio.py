"""The commands that measure two audio files."""

import json
from pathlib import Path
from typing import Annotated

import typer

Reference = Annotated[Path, typer.Argument(metavar="REF", help="WAV, or headerless PCM.")]
Test = Annotated[Path, typer.Argument(metavar="TEST", help="WAV, or headerless PCM.")]
Rate = Annotated[int | None, typer.Option(metavar="HZ", help="The rate of headerless PCM.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print every frame's values as JSON.")]


def compare(reference: Reference, test: Test, rate: Rate = None, as_json: AsJson = False) -> None:
    """Show where two audio files differ, and by how much. Like cmp, exit 1 if they do."""
    from ctrun.runner.suites.evs.audio_pair import AudioPair
    from ctrun.runner.suites.evs.audio_report import print_comparison

    with AudioPair.open(reference, test, rate) as pair:
        figures = pair.comparison()
    if as_json:
        print(json.dumps(figures))
    else:
        print_comparison(figures)
    raise typer.Exit(0 if figures["bit_exact"] else 1)


def mld(reference: Reference, test: Test, rate: Rate = None, as_json: AsJson = False) -> None:
    """Measure the maximum loudness difference in each 20 ms frame."""
    from ctrun.runner.suites.evs.audio_pair import AudioPair

    with AudioPair.open(reference, test, rate) as pair:
        figures = pair.loudness_difference()
    if as_json:
        print(json.dumps(figures))
    else:
        from ctrun.runner.suites.evs.audio_report import print_mld

        print_mld(figures)
