"""The manifest: which test, the AIM's command, and the dataset's records."""

from typing import Annotated, Literal

from pydantic import Field

from ctrun.runner.suites.cae.spec.readings import Readings
from ctrun.targets.config_table import HostPath, Seconds, Table, Words, any_case

MAX_RECORDS = 10_000
_Command = Annotated[Words, Field(min_length=1)]
_Error = Annotated[Literal["sb", "ssv", "esv"], any_case]


class AimSettings(Table):
    command: _Command
    command_on: dict[str, _Command] = Field(default_factory=dict)
    """Another command for each target that needs one."""
    files: list[HostPath] = Field(default_factory=list)
    timeout: Seconds | None = None
    output_mib: Annotated[int, Field(ge=1, le=2**20)] = 256
    """Extra space for outputs whose size the dataset does not show."""


class Dataset(Table):
    id: str = ""
    synthetic: bool = False
    language: Annotated[str, Field(pattern=r"^[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*$")] | None = None
    fps: Annotated[float, Field(ge=1, le=1000)] | None = None
    sampling_rate: Annotated[int, Field(ge=8000, le=192000)] | None = None
    block_size: Annotated[int, Field(ge=256, le=2**16, multiple_of=2)] | None = None
    order: Annotated[int, Field(ge=0, le=15)] | None = None


class FormSettings(Table):
    tester: str = ""
    implementer: str = ""
    version: str = ""
    network_version: str = ""
    test_id: str = ""
    comment: str = ""


class Record(Table):
    id: Annotated[str, Field(pattern=r"^\w[\w-]{0,59}$")]
    inputs: dict[str, HostPath]
    expected: dict[str, HostPath] = Field(default_factory=dict)
    control: dict[str, HostPath] = Field(default_factory=dict)
    """Correct outputs of the AIM under test. A partner that fails is tried again on these."""
    t60: Annotated[float, Field(ge=0, le=60)] | None = None
    aligned: bool = False
    """Whether the expected speech has the same timing as a correct AIM's output."""
    errors: list[Annotated[list[_Error], Field(min_length=1)]] | None = None
    """The errors that each edit of the expected Editing List corrects."""


class Manifest(Table):
    test: Annotated[str, any_case]
    aim: AimSettings
    partners: dict[str, AimSettings] = Field(default_factory=dict)
    own_partners: dict[str, AimSettings] = Field(default_factory=dict)
    dataset: Dataset = Field(default_factory=Dataset)
    form: FormSettings = Field(default_factory=FormSettings)
    readings: Readings = Field(default_factory=Readings)
    records: Annotated[list[Record], Field(min_length=1, max_length=MAX_RECORDS)]
