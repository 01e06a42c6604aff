"""Where a corridor gets one reference build's outputs."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ctrun.runner.vectors.case import Vector
from ctrun.runner.vectors.comparison import absent_output, misshapen_output
from ctrun.runner.vectors.outputs_folder import OutputsFolder
from ctrun.targets.errors import SetupError


class BuildOutputs(Protocol):
    def read(self, vector: Vector) -> bytes:
        """The audio or bitstream, which is whole and well formed."""


@dataclass(frozen=True)
class GivenOutputs:
    folder: OutputsFolder

    def read(self, vector: Vector) -> bytes:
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

    def read(self, vector: Vector) -> bytes:
        if vector.case.id in self.bit_exact:
            return vector.reference
        return (self.folder / vector.case.outputs[0].path).read_bytes()


def unfit(vector: Vector, build: object, problem: str) -> SetupError:
    return SetupError(
        f"{build}: {vector.case.id}: {problem}.\n"
        "A corridor needs every output of every build. Narrow it with --test or -k if you must."
    )
