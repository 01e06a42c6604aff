"""Where a corridor gets one reference build's outputs."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.vectors.cases.comparison import absent_output, misshapen_output
from ctrun.runner.vectors.cases.outputs_folder import OutputsFolder
from ctrun.targets.errors import SetupError


class BuildOutputs(Protocol):
    def read(self, vector: EvsVector) -> bytes:
        """The audio or bitstream, which is whole and well formed."""


@dataclass(frozen=True)
class GivenOutputs:
    folder: OutputsFolder

    def read(self, vector: EvsVector) -> bytes:
        outputs = self.folder.read(vector.case)
        output = outputs.get(vector.case.outputs[0].name, b"")
        if problem := absent_output(vector, outputs) or misshapen_output(vector, output):
            raise unfit(vector, self.folder.path, problem)
        return output


@dataclass(frozen=True)
class RowOutputs:
    """What a row's run kept. It keeps no bit-exact output."""

    folder: Path
    bit_exact: Collection[str]

    def read(self, vector: EvsVector) -> bytes:
        if vector.case.id in self.bit_exact:
            return vector.reference
        return (self.folder / vector.case.outputs[0].path).read_bytes()


def unfit(vector: EvsVector, build: object, problem: str) -> SetupError:
    return SetupError(
        f"{build}: {vector.case.id}: {problem}.\n"
        "A corridor needs every output of every build. Narrow it with --test or -k if you must."
    )
