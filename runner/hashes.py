"""The hashes that tie a result to what it rests on."""

import hashlib
import json


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def fingerprint(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True, default=str).encode())
