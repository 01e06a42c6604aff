"""One record of an example, while its files are being written."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np


@dataclass
class DraftRecord:
    folder: Path
    number: int
    """Records count from 0."""
    ports: dict[str, dict[str, str]]
    """For "inputs", "expected" and "control", the file name of each port that the test has."""
    fields: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.random = np.random.RandomState(self.number)

    def path(self, side: str, port: str) -> Path:
        path = self.folder / side / self.ports[side][port]
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def has(self, side: str, port: str) -> bool:
        return port in self.ports[side]

    def uuid(self) -> str:
        return str(uuid.UUID(bytes=self.random.bytes(16), version=4))
