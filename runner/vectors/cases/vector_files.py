"""Vectors whose cases a suite lists in Python. Each case is checked when it is added."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ctrun.runner.files.archive import MAX_FILE_BYTES, Member
from ctrun.runner.files.links import NO_LINKS_OUT, AllowedLinks
from ctrun.runner.vectors.cases.case import Case, Output, VectorSet
from ctrun.targets.byte_order import swap_16
from ctrun.targets.errors import SetupError
from ctrun.targets.job import MIB, Swap
from ctrun.targets.settings import ROLES

_NAME = re.compile(r"(?!\.\.?$)[^/\\\x00-\x1f]{1,100}")


@dataclass(frozen=True, slots=True)
class _G192Case(Case):
    def swaps(self) -> Mapping[str, Swap]:
        return {**Case.swaps(self), next(iter(self.inputs)): swap_16}


class VectorFiles(VectorSet[Case]):
    def __init__(self, path: Path, setting: str, links: AllowedLinks = NO_LINKS_OUT) -> None:
        advice = f"Set {setting} to the folder or ZIP file that holds the vectors."
        super().__init__(path, advice, links)
        self._ids: set[str] = set()
        # A ZIP file often holds everything in one folder.
        self._top = names[0] if len(names := list(self._archive.names(""))) == 1 else ""

    def add_case(
        self,
        case_id: str,
        role: str,
        arguments: Sequence[str],
        *,
        inputs: Mapping[str, str],
        expected: Mapping[str, str],
        rate: int,
        frame_ms: float = 20,
        bitstream: Literal["binary", "g192"] = "binary",
    ) -> None:
        """`inputs` and `expected` map a file's name in the job's folder to its path here.

        The first file of each is the audio or the bitstream.
        """
        names = [*inputs, *expected]
        rules = {
            "its id should look like TEST/NAME": case_id.count("/") == 1
            and all(map(_NAME.fullmatch, case_id.split("/"))),
            "another case has that id": case_id.casefold() not in self._ids,
            f"its role should be {' or '.join(ROLES)}": role in ROLES,
            "its arguments should be a list of words": not isinstance(arguments, str),
            "it needs an input and an expected file": inputs and expected,
            "a file's name in the job should have no folder part": all(map(_NAME.fullmatch, names)),
            # An output that is an input too would pass without being written.
            "two of its files have one name": len({*map(str.casefold, names)}) == len(names),
            "a frame should have at least one sample": rate > 0 and rate * frame_ms >= 1000,
            "bitstream should be binary or g192": bitstream in ("binary", "g192"),
        }
        for problem in (problem for problem, holds in rules.items() if not holds):
            raise SetupError(f"{self.path}: the case {case_id}: {problem}.")
        self._ids.add(case_id.casefold())
        given = {name: self._member(case_id, path) for name, path in inputs.items()}
        forms = ["audio" if role == "decoder" else bitstream, *["binary"] * len(expected)]
        outputs = (
            Output(name, f"{case_id}/{name}", form, self._member(case_id, path))
            for (name, path), form in zip(expected.items(), forms, strict=False)
        )
        source, words = given[names[0]], tuple(map(str, arguments))
        kind = _G192Case if bitstream == "g192" else Case
        self.cases.append(
            kind(case_id, role, rate, frame_ms / 1000, words, given, source, tuple(outputs))
        )

    def _member(self, case_id: str, path: str) -> Member:
        member = self._archive.find(path) or self._archive.find(path, self._top)
        if member is None or not 0 < member.size <= MAX_FILE_BYTES:
            problem = f"empty, or over {MAX_FILE_BYTES // MIB} MiB" if member else "missing"
            raise SetupError(
                f"{self._archive.place(path)}: {problem}. The case {case_id} needs it."
            )
        return member
