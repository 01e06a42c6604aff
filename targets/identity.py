"""What a target says about itself."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Identity:
    machine: str
    system: str
    hostname: str
    processors: int
    launcher: str | None = None
    """The checksum of the launcher's file: a simulator decides the arithmetic."""
    image: str | None = None
    wine: str | None = None
    """The version that runs the Windows programs."""

    @property
    def platform(self) -> str:
        """What must stay the same for results to belong together."""
        parts = {"launcher": self.launcher, "image": self.image, "Wine": self.wine}
        details = (f", {name} {value}" for name, value in parts.items() if value)
        return f"{self.system} on {self.machine}{''.join(details)}"

    def for_record(self) -> dict[str, str | int]:
        return {key: value for key, value in asdict(self).items() if value is not None}
