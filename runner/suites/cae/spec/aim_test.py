"""The description of an AIM test, and the files that its judge gets for one record."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ctrun.runner.execution.compute.local import Compute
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
    """The outputs of every AIM in the chain, by port."""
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
    """The names of the readings that affect this test, with spaces between."""
    chain: Sequence[Aim] = ()
    """All AIMs in order, if the test has partners. An input takes the output of the same name."""
    expected_is_optional: bool = False
    needs: Sequence[str] = ()
    """Keys of the manifest that must be set."""
    check_record: Callable[[RecordRun, Checklist], object] | None = None
    """Checks a record of the dataset beyond its formats, before any AIM runs."""
    summarise: Callable[[Scores, Readings, Checklist], None] | None = None
    """Checks the means over all records."""
    listen: Callable[[Sequence[RecordRun], ListeningTest], None] | None = None
    usual_records: range | None = None
    checks_plausibility: bool = False
    """Whether its judge warns of an output that passes the clause, and is of no use."""

    @property
    def steps(self) -> Sequence[Aim]:
        return self.chain or [self.aim]

    @property
    def controls(self) -> Mapping[str, PortFormat]:
        """Return the outputs that partners take from the AIM under test."""
        return {} if self.steps[-1] is self.aim else self.aim.outputs

    @property
    def inputs(self) -> dict[str, PortFormat]:
        """Return the ports whose files come from the dataset."""
        fed: dict[str, PortFormat] = {}
        made: set[str] = set()
        for aim in self.steps:
            fed |= {port: kind for port, kind in aim.inputs.items() if port not in made}
            made |= aim.outputs.keys()
        return fed
