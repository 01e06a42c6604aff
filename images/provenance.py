"""How a build came about. Run records and corridors hold this."""

from pydantic import BaseModel, ConfigDict

from ctrun.images.matrix import Origin


class Provenance(BaseModel):
    model_config = ConfigDict(defer_build=True)

    row: str
    origin: Origin
    stands_in_for: str | None = None
    machine: str
    compiler: str
    """Its own version line."""
    compile_flags: list[str]
    """Each distinct call of the compiler, without files, search paths and warnings."""
    link_flags: list[str]
    overridden_flags: list[str]
    """What the build asked for and did not get."""
    image: str | None = None
    """Absent for a row on the host, as is `image_id`."""
    image_id: str | None = None
    source_sha256: str
    command: str
    programs: dict[str, str]
    """The hash of each."""

    @property
    def label(self) -> str:
        return f"{self.row} (stand-in for {self.stands_in_for})" if self.stands_in_for else self.row
