"""Where a corridor gets one reference build's outputs."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeAlias

from ctrun.runner.suites.evs.package.case import EvsVector
from ctrun.runner.vectors.cases.comparison import absent_output, misshapen_output
from ctrun.runner.vectors.cases.outputs_folder import OutputsFolder
from ctrun.targets.errors import SetupError

BuildOutputs: TypeAlias = Callable[[EvsVector], bytes]
"""Returns one build's audio or bitstream for a vector. It is complete and well formed."""


def given_output(folder: OutputsFolder, vector: EvsVector) -> bytes:
    outputs = folder.read(vector.case)
    output = outputs.get(vector.case.outputs[0].name, b"")
    if problem := absent_output(vector, outputs) or misshapen_output(vector, output):
        raise unusable_output(vector, folder.path, problem)
    return output


def row_output(folder: Path, bit_exact: Collection[str], vector: EvsVector) -> bytes:
    """Read an output from a row's run, which stores only those that are not bit-exact."""
    if vector.case.id in bit_exact:
        return vector.reference
    return (folder / vector.case.outputs[0].path).read_bytes()


def unusable_output(vector: EvsVector, build: object, problem: str) -> SetupError:
    return SetupError(
        f"{build}: {vector.case.id}: {problem}.\n"
        "A corridor needs every output of every build. To leave cases out, use --test or -k."
    )
