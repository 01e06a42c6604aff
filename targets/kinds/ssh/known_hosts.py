"""Verifying a board's host key against OpenSSH's known_hosts files.

Paramiko's own reader stops at a marker such as @revoked, knows no wildcards, and keeps only one
key of each type for a host.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from paramiko import HostKeys, PKey

from ctrun.targets.errors import SetupError


class KnownHost:
    def __init__(self, host: str, port: int, files: Sequence[Path]) -> None:
        self._host, self._port, self._file = host, port, files[0]
        self._name = host.lower() if port == 22 else f"[{host.lower()}]:{port}"
        self._trusted: dict[str, str] = {}
        self._revoked: set[str] = set()
        for file in filter(Path.exists, files):
            try:
                text = file.read_text("utf-8-sig", "replace")
            except OSError as error:
                raise SetupError(f"{file}: {error.strerror}.") from None
            for line in text.splitlines():
                match line.split():
                    case ["@revoked", _, _, key, *_]:
                        self._revoked.add(key)
                    case [patterns, kind, key, *_] if self._matches(patterns):
                        self._trusted[key] = kind

    def knows_algorithm(self, algorithm: str) -> bool:
        kind = "ssh-rsa" if algorithm in ("rsa-sha2-256", "rsa-sha2-512") else algorithm
        return kind in self._trusted.values()

    def verify(self, key: PKey) -> None:
        offered = f"{key.get_name()} {key.fingerprint}"
        if key.get_base64() in self._revoked:
            raise SetupError(f"the host key of {self._name} is revoked ({offered}).")
        if key.get_base64() in self._trusted:
            return
        trust = f"ssh-keyscan -p {self._port} {self._host} >> {self._file}"
        if self._trusted:
            raise SetupError(
                f"the host key of {self._name} has changed: it is now {offered}.\n"
                f"If the board was flashed again, remove its old key and run: {trust}"
            )
        raise SetupError(
            f"the host key of {self._name} is not known ({offered}).\n"
            f"If that is the board's fingerprint, run: {trust}"
        )

    def _matches(self, patterns: str) -> bool:
        if patterns.startswith("|1|"):
            try:
                return HostKeys.hash_host(self._name, patterns) == patterns
            except (ValueError, AssertionError):
                return False
        hits = [
            pattern
            for pattern in patterns.lower().split(",")
            if re.fullmatch(
                re.escape(pattern.lstrip("!")).replace(r"\*", ".*").replace(r"\?", "."), self._name
            )
        ]
        return bool(hits) and not any(hit.startswith("!") for hit in hits)
