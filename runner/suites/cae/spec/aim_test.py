"""What a judge is given, and what a test asks of the manifest and does with the results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.execution.compute import Compute
from ctrun.runner.suites.cae.formats.checklist import Checklist
from ctrun.runner.suites.cae.formats.kinds import PortFormat
from ctrun.runner.suites.cae.spec.aims import Aim
from ctrun.runner.suites.cae.spec.listening import ListeningTest
from ctrun.runner.suites.cae.spec.manifest import Dataset, Record
from ctrun.runner.suites.cae.spec.readings import Readings

Scores = Sequence[Mapping[str, float]]


@dataclass(frozen=True)
class RecordRun:
    record: Record
    outputs: Mapping[str, Path]
    """By port, of every AIM in the chain."""
    dataset: Dataset
    readings: Readings
    compute: Compute

    @property
    def inputs(self) -> Mapping[str, Path]:
        return self.record.inputs

    @property
    def expected(self) -> Mapping[str, Path]:
        return self.record.expected


@dataclass(frozen=True)
class AimTest:
    aim: Aim
    judge: Callable[[RecordRun, Checklist], None]
    expected: Mapping[str, PortFormat]
    readings: str
    """The names of those that bear on it."""
    chain: Sequence[Aim] = ()
    """All the AIMs in order, if it has partners. A port takes the output of the same name."""
    expected_is_optional: bool = False
    needs: Sequence[str] = ()
    """Keys of the manifest that must be set."""
    check_record: Callable[[RecordRun, Checklist], object] | None = None
    """What the dataset must satisfy besides its formats. The trial has no outputs yet."""
    summarise: Callable[[Scores, Readings, Checklist], None] | None = None
    """The checks on a mean over all records."""
    listen: Callable[[Sequence[RecordRun], ListeningTest], None] | None = None
    usual_records: range | None = None

    @property
    def steps(self) -> Sequence[Aim]:
        return self.chain or [self.aim]

    @property
    def controls(self) -> Mapping[str, PortFormat]:
        """The outputs that partners take from the AIM under test."""
        return {} if self.steps[-1] is self.aim else self.aim.outputs

    @property
    def inputs(self) -> dict[str, PortFormat]:
        """The ports that the dataset feeds."""
        fed: dict[str, PortFormat] = {}
        made: set[str] = set()
        for aim in self.steps:
            fed |= {port: kind for port, kind in aim.inputs.items() if port not in made}
            made |= aim.outputs.keys()
        return fed
