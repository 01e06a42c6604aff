"""What a target says about itself."""

from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Identity:
    machine: str
    system: str
    hostname: str
    processors: int
    launcher: str | None = None
    """A checksum of the files that the launcher names. A simulator can change the arithmetic."""
    image: str | None = None
    wine: str | None = None
    """The version of Wine that runs the Windows programs."""

    @property
    def platform(self) -> str:
        """Describe the platform. Only results from one platform may be combined."""
        parts = {"launcher": self.launcher, "image": self.image, "Wine": self.wine}
        details = (f", {name} {value}" for name, value in parts.items() if value)
        return f"{self.system} on {self.machine}{''.join(details)}"

    def for_record(self) -> dict[str, str | int]:
        return {key: value for key, value in asdict(self).items() if value is not None}
