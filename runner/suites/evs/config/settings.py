"""The `[evs]` table of the config, and the standard's limits, which no config can change."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from ctrun.runner.config.config import Config
from ctrun.runner.config.implementation import path_in_source
from ctrun.runner.config.suite_settings import SuiteSettings
from ctrun.runner.suites.evs.config.mos_settings import MosSettings
from ctrun.targets.config_table import HostPath, Table, any_case

# Table B.3
SNR_HEADROOM_DB = 3
DISTORTION_SNR_MAX_DB = 0
DISTORTION_SNR_HEADROOM_DB = 10
DISTORTION_LIMIT = 6.6
FAILING_FRAMES_PER_THOUSAND = 5
RMS_PASSING_PERCENT = 47
SNR_PASSING_PERCENT = 95
# B.2.2
MLD_HEADROOM_SONE = 1


class Readings(Table):
    """ctrun's choices on points that the standard leaves open."""

    rms_bits: Annotated[int, Field(ge=14, le=24)] = 15
    snr_epsilon: Annotated[float, Field(gt=0, le=1e-3)] = 1e-5
    hann_window: Annotated[Literal["symmetric", "periodic", "matlab"], any_case] = "symmetric"
    distortion_needs_snr: bool = True
    muted_frames_fail: bool = True
    count_bit_exact_files: bool = True
    mos_differences: Annotated[Literal["signed", "absolute"], any_case] = "signed"
    mos_percentiles: Annotated[Literal["linear", "higher"], any_case] = "linear"

    def affecting_files(self) -> dict[str, Any]:
        """The readings that affect a stored result. The other two affect only Table B.7."""
        return self.model_dump(exclude={"mos_differences", "mos_percentiles"})


class ReferencePrograms(Table):
    """The files that the reference code's build makes, as paths inside its source folder."""

    encoder: Annotated[str, AfterValidator(path_in_source)] | None = None
    decoder: Annotated[str, AfterValidator(path_in_source)] | None = None


class EvsSettings(SuiteSettings):
    vectors: HostPath | None = None
    links_into: list[HostPath] = Field(default_factory=list)
    corridor: HostPath | None = None
    reference_decoder: HostPath | None = None
    reference_target: str | None = None
    reference_source: HostPath | None = None
    reference_build: str | None = None
    reference_programs: ReferencePrograms = Field(default_factory=ReferencePrograms)
    mos: MosSettings | None = None
    readings: Readings = Field(default_factory=Readings)

    def data_paths(self) -> Sequence[Path | None]:
        return [self.vectors, self.corridor]

    def helper_targets(self) -> Mapping[str, str]:
        return {} if self.reference_target is None else {"reference_target": self.reference_target}


def evs_settings(config: Config) -> EvsSettings:
    return config.suite("evs", EvsSettings)
