"""A corridor's manifest: the builds that made it, and the vectors that it covers."""

from collections.abc import Collection
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ctrun.images.provenance import Provenance
from ctrun.runner.results.record import CaseResult, Entry, TestResult
from ctrun.runner.text import count

Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class Build(Entry):
    name: str
    source: str
    provenance: Provenance | None = None
    bit_exact_cases: int = 0
    identical_cases: dict[str, int] = Field(default_factory=dict)
    """For each other build, the number of cases in which both have the same output."""
    limits_reached: int = 0
    """The number of frames in which the builds differ and this build is at the limit."""
    limits_set: int = 0
    """The number of frames in which only this build is at the limit."""
    cases_not_counted: int = 0
    """A build outside Table B.8 sets no limit in a case that it fails against the table's rows."""
    left_out: list[TestResult] = Field(default_factory=list)
    """Its leave-one-out results: against the corridor of the other builds."""
    left_out_failures: list[CaseResult] = Field(default_factory=list)

    @property
    def is_stand_in(self) -> bool:
        return self.provenance is not None and self.provenance.origin == "stand-in"

    @property
    def is_outside_table_b8(self) -> bool:
        return self.provenance is not None and self.provenance.origin != "table"

    @property
    def fails_left_out(self) -> bool:
        return any(test.verdict == "fail" for test in self.left_out)

    @property
    def outlier(self) -> bool:
        """Whether it fails against the other builds, and still makes the corridor wider."""
        return not self.cases_not_counted and self.fails_left_out

    @property
    def label(self) -> str:
        return self.provenance.label if self.provenance else self.name


class CorridorCase(Entry):
    vector_sha256: Sha256
    limits_sha256: Sha256
    """The hash of the file of limits, which is also that file's name."""
    setters_sha256: Sha256 | None = None
    """The hash and name of the file that says which builds set each limit. Imports have none."""
    outputs_sha256: list[Sha256] | None = None
    """The hash of each build's output, in the order of `builds`."""
    decoded_sha256: Sha256 | None = None
    """For an encoder case, the hash of the expected bitstream after the reference decoder."""
    scores: dict[str, list[float]] | None = None
    """For the second opinion: each score of each build, in the order of `builds`."""

    def scores_of(self, build: int) -> dict[str, float]:
        return {name: values[build] for name, values in (self.scores or {}).items()}


class Imported(Entry):
    """The limits of one metric, read from the user's files."""

    pattern: str
    type: str
    column: str | None = None
    files: int
    sha256: Sha256
    """One hash over all the files."""
    convention: str
    """How the files count frames."""
    warnings: list[str] | None = None


class CorridorManifest(Entry):
    format: Literal[1]
    kind: Literal["evs-corridor"]
    ctrun: str
    snr_epsilon: float
    reference_code: Literal["declared", "unproven"]
    """Whether the user has said that its builds are of the reference code."""
    builds: list[Build]
    imported: dict[Literal["SNR", "MLD"], Imported] | None = None
    cases: dict[str, CorridorCase]

    @model_validator(mode="after")
    def _is_made_or_imported(self) -> Self:
        if bool(self.builds) == bool(self.imported):
            raise ValueError("it needs either builds or imported limits")
        return self

    @model_validator(mode="after")
    def _scores_fit_the_builds(self) -> Self:
        for case_id, case in self.cases.items():
            lengths = {len(case.outputs_sha256 or ()), *map(len, (case.scores or {}).values())}
            if case.scores and lengths != {len(self.builds)}:
                raise ValueError(f"{case_id} needs scores and a hash for each build")
        return self

    def source_names(self) -> list[str]:
        imported = (f"the imported {metric} limits" for metric in self.imported or ())
        return [*(build.name for build in self.builds), *imported]

    def origin(self) -> list[str]:
        """Sentences that say where the limits come from."""
        if not self.imported:
            builds = ", ".join(build.label for build in self.builds)
            return [f"The corridor is not 3GPP's. It was made from: {builds}."]
        sentences = []
        for metric, source in self.imported.items():
            files = f"{source.pattern} ({count(source.files, 'file')})"
            sentences.append(f"The {metric} corridor was imported from {files}.")
            sentences += [f"Its files have {source.convention}.", *(source.warnings or [])]
        return [
            *sentences,
            "ctrun cannot check that these files are 3GPP's corridor for this package.",
        ]

    def outliers(self) -> list[str]:
        """A note on the builds that fail leave-one-out, if there are any."""
        names = ", ".join(build.name for build in self.builds if build.outlier)
        note = (
            f"These builds fail against the other builds, and make the corridor wider: {names}. "
            "This is common for the encoder test. `ctrun evs --twin` tells rounding from a bug."
        )
        return [note] if names else []

    def widened_by(self, programs: Collection[str], row: str | None) -> str | None:
        """The IUT's name in this corridor, if it is outside Table B.8 and did not pass its rows."""
        judged = any(not build.is_outside_table_b8 for build in self.builds)
        for build in self.builds:
            made = build.provenance
            same = made and (made.row == row or set(programs) & {*made.programs.values()})
            if same and build.is_outside_table_b8 and (build.fails_left_out or not judged):
                return build.name
        return None
