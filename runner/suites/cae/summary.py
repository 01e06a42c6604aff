"""What the record of an MPAI-CAE run says besides its results."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ctrun.runner.files.hashes import file_sha256
from ctrun.runner.results.record import TargetResult
from ctrun.runner.suites.cae.dataset import RecordCase
from ctrun.runner.suites.cae.spec.aim_test import AimTest
from ctrun.runner.suites.cae.spec.manifest import Manifest
from ctrun.runner.suites.cae.spec.readings import Readings
from ctrun.runner.text import count

_MOST_WARNINGS = 10
_FREE_SYNTHESIS = "PESQ cannot judge speech that is worded or timed unlike its reference"


def run_fields(
    path: Path, manifest: Manifest, test: AimTest, cases: Sequence[RecordCase], strict: bool
) -> dict[str, Any]:
    aim, readings = test.aim, manifest.readings
    names = f"{test.readings} form.standard_id{' partners second_chance' * bool(test.chain)}"
    standard = readings.form.standard_id.replace("{use_case}", aim.use_case.upper())
    files = {
        case.id: {"inputs": case.record.inputs, "expected": case.record.expected} for case in cases
    }
    return {
        "implementation": {"name": aim.name, **manifest.form.model_dump()},
        "readings": readings.named(names) | {"form.standard_id": standard, "strict": strict},
        "sources": {
            "manifest": {"path": path.absolute(), "sha256": file_sha256(path), "test": aim.id},
            "dataset": {
                **manifest.dataset.model_dump(exclude_none=True),
                "records": len(manifest.records),
                "files": files,
            },
        },
    }


def notes_on(manifest: Manifest, test: AimTest, targets: Sequence[TargetResult]) -> list[str]:
    notes = ["Only a test by the MPAI Store is official."]
    if manifest.dataset.synthetic:
        notes.append("The dataset is synthetic.")
    if (usual := test.usual_records) and len(manifest.records) not in usual:
        wanted = f"{usual.start} to {usual[-1]}" if len(usual) < usual.start else usual.start
        notes.append(
            f"The dataset has {count(len(manifest.records), 'record')}. The text asks for {wanted}."
        )
    if "ees.producer_metric" in test.readings:
        notes.append(f"{_FREE_SYNTHESIS}, so a correct AIM may score low.")
    if "srs.free_synthesis" in test.readings and not all(r.aligned for r in manifest.records):
        notes.append(f"{_FREE_SYNTHESIS}. Listeners decide on the records that are not aligned.")
    changed = (
        manifest.readings.named(test.readings).items() - Readings().named(test.readings).items()
    )
    if dict(changed).keys() - {"ees.m", "pesq.threshold"}:  # the text leaves those to the tester
        notes.append("The manifest changes ctrun's readings of the standard.")
    found = (
        warning for target in targets for case in target.cases for warning in case.warnings or []
    )
    departures = {warning.partition(": ")[2]: warning for warning in found}
    tolerated = [f"Tolerated without --strict: {warning}." for warning in departures.values()]
    return notes + tolerated[:_MOST_WARNINGS]
