"""Verifying a board's host key against OpenSSH's known_hosts files.

Paramiko's own reader stops at a marker such as @revoked, knows no wildcards, and keeps only one
key of each type for a host.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from paramiko import HostKeys, PKey

from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.ssh import messages
from ctrun.targets.kinds.ssh.builtin.config import matches
from ctrun.targets.kinds.ssh.route import Hop


class KnownHost:
    def __init__(self, table: str, hop: Hop, files: Sequence[Path]) -> None:
        self._table, self._hop, self._name = table, hop, messages.known_as(hop)
        self._file = files[0] if files else Path(os.devnull)
        self._trusted: dict[str, str] = {}
        self._revoked: set[str] = set()
        for file in filter(os.path.exists, files):
            try:
                text = file.read_text("utf-8-sig", "replace")
            except OSError as error:
                raise SetupError(f"{file}: {error.strerror}.") from None
            for line in text.splitlines():
                match line.split():
                    case ["@revoked", _, _, key, *_]:
                        self._revoked.add(key)
                    case [patterns, kind, key, *_] if self._matches(patterns):
                        self._trusted[key], self._file = kind, file

    def knows_algorithm(self, algorithm: str) -> bool:
        kind = "ssh-rsa" if algorithm in ("rsa-sha2-256", "rsa-sha2-512") else algorithm
        return kind in self._trusted.values()

    def verify(self, key: PKey) -> None:
        offered = f"{key.get_name()} {key.fingerprint}"
        if key.get_base64() in self._revoked:
            raise messages.revoked_host_key(self._hop, offered)
        if key.get_base64() not in self._trusted:
            explain = messages.changed_host_key if self._trusted else messages.unknown_host_key
            raise explain(self._table, self._hop, offered, self._file)

    def _matches(self, patterns: str) -> bool:
        if patterns.startswith("|1|"):
            try:
                return HostKeys.hash_host(self._name, patterns) == patterns
            except (ValueError, AssertionError):
                return False
        return matches(self._name, patterns.lower().split(","))
