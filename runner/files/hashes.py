"""The hashes that tie a result to what it rests on."""

import hashlib
import json
from pathlib import Path


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fingerprint(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str).encode())


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
