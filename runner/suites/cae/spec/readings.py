"""How ctrun reads the standard where it is unclear. A report prints the readings of its test.

A reading with only one possible value is a convention. It is here so that the record names it.
"""

from typing import Annotated, Any, Literal

from pydantic import Field

from ctrun.targets.config_table import Table

_Positive = Annotated[float, Field(gt=0, le=1e6)]


class Form(Table):
    standard_id: str = "CAE:{use_case}:1:0"


class Ees(Table):
    m: _Positive | None = None
    producer_metric: Literal["pesq"] = "pesq"


class Pesq(Table):
    threshold: Annotated[float, Field(ge=2, le=4.5)] = 2.0
    scale: Literal["raw narrow-band score at 16 kHz"] = "raw narrow-band score at 16 kHz"
    max_seconds: Annotated[float, Field(ge=4, le=30)] = 15


class Srs(Table):
    free_synthesis: Literal["listeners decide"] = "listeners decide"
    assembler_reference: Literal["ctrun's splice"] = "ctrun's splice"
    listeners: Annotated[int, Field(ge=1, le=100)] = 3
    seam_test: Annotated[int, Field(ge=20, le=1000)] = 20
    """The minimum number of blind pairs."""


class Arp(Table):
    tolerance_ms: _Positive | Literal["3 frames"] = "3 frames"
    included: Literal["same ID and time"] = "same ID and time"
    zero_division: Literal["left out"] = "left out"
    classifier_port: Literal["out2", "out1"] = "out2"
    clip_match: Annotated[float, Field(gt=0, le=0.1)] = 0.001
    image_psnr: Annotated[float, Field(ge=20, le=100)] = 30
    container: Literal["RF64 or BW64"] = "RF64 or BW64"
    section_end: Literal["next label"] = "next label"
    edit_match: Annotated[int, Field(ge=0, le=1000)] = 1
    """The largest difference between the times of two matching edits, in ms."""
    duration_samples: Annotated[int, Field(ge=0, le=100)] = 1
    xcorr_lags: Literal["both signs"] = "both signs"
    rmse_factor: Annotated[float, Field(gt=0, le=0.1)] = 0.1
    psd_skip_db: Annotated[float, Field(ge=0, le=3)] = 1
    package_equal: Annotated[float, Field(ge=20, le=100)] = 25
    """The minimum PSNR of the video. The other parts must have exactly the same content."""


class Eae(Table):
    transform: Literal["sqrt-Hann rfft, 50 % overlap"] = "sqrt-Hann rfft, 50 % overlap"
    shd: Literal["complex orthonormal, no radial filter"] = "complex orthonormal, no radial filter"
    block: Literal["one channel of one frame"] = "one channel of one frame"
    zero_block: Annotated[float, Field(ge=0, le=1e-4)] = 1e-7
    format: Literal["same shape and type"] = "same shape and type"
    t60_boundary: Literal["lenient", "strict"] = "lenient"
    angles: Literal["great circle"] = "great circle"
    pairing: Literal["least total angle"] = "least total angle"
    metric_domain: Literal["time"] = "time"
    denoiser_gets_shd: bool = True


class Readings(Table):
    min_records: Literal["warn"] = "warn"
    partners: Literal["from the manifest"] = "from the manifest"
    second_chance: bool = True
    form: Form = Field(default_factory=Form)
    ees: Ees = Field(default_factory=Ees)
    pesq: Pesq = Field(default_factory=Pesq)
    srs: Srs = Field(default_factory=Srs)
    arp: Arp = Field(default_factory=Arp)
    eae: Eae = Field(default_factory=Eae)

    def named(self, names: str) -> dict[str, Any]:
        """Return the values of these readings. `names` has dotted names, with spaces between."""
        flat: dict[str, Any] = {}
        for key, value in self.model_dump().items():
            inner = value.items() if isinstance(value, dict) else [("", value)]
            flat |= {f"{key}.{name}".rstrip("."): each for name, each in inner}
        return {name: flat[name] for name in names.split()}
