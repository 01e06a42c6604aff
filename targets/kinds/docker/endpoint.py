"""Finding the engine as the `docker` command does. The SDK reads contexts only from 7.2 on."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.tls import TLSConfig

from ctrun.targets.errors import SetupError

_DEFAULT_HOST = "unix:///var/run/docker.sock"


@dataclass(frozen=True)
class Endpoint:
    host: str
    setting: str
    """What chose it, for messages."""
    certificates: Path | None = None
    """The folder of ca.pem, cert.pem and key.pem. None if it uses no TLS."""
    verify: bool = True

    def tls(self) -> TLSConfig | None:
        if self.certificates is None or self.host.startswith(("unix:", "ssh:")):
            return None
        ca, cert, key = (str(self.certificates / f"{name}.pem") for name in ("ca", "cert", "key"))
        # Only a context may leave the CA to the system.
        has_own_ca = self.setting == "DOCKER_HOST" or os.path.exists(ca)
        identity = (cert, key) if os.path.exists(cert) or os.path.exists(key) else None
        return TLSConfig(identity, ca if has_own_ca else None, self.verify)


def find_endpoint() -> Endpoint:
    """DOCKER_HOST comes first, then DOCKER_CONTEXT, and then `docker context use`."""
    folder = Path(os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"))
    if not (host := os.environ.get("DOCKER_HOST")):
        name = os.environ.get("DOCKER_CONTEXT")
        name = name or _read(folder / "config.json").get("currentContext")
        if name and name != "default":
            return _of_context(str(name), folder)
    verify, path = bool(os.environ.get("DOCKER_TLS_VERIFY")), os.environ.get("DOCKER_CERT_PATH")
    certificates = Path(path or folder) if verify or path or os.environ.get("DOCKER_TLS") else None
    return Endpoint(host or _DEFAULT_HOST, "DOCKER_HOST", certificates, verify)


def _of_context(name: str, folder: Path) -> Endpoint:
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()
    match _read(folder / "contexts/meta" / digest / "meta.json"):
        case {"Endpoints": {"docker": {"Host": str(host)} as endpoint}} if host:
            certificates = folder / "contexts/tls" / digest / "docker"
            verify = not endpoint.get("SkipTLSVerify")
            uses_tls = any(certificates.glob("*.pem")) or not verify
            setting = f"the Docker context {name}"
            return Endpoint(host, setting, certificates if uses_tls else None, verify)
    raise SetupError(
        f"there is no Docker context {name} in {folder}.\n"
        "Choose one with docker context use, or set DOCKER_CONTEXT or DOCKER_HOST."
    )


def _read(path: Path) -> dict[str, Any]:
    if not os.path.isfile(path):
        return {}
    try:
        content = json.loads(path.read_bytes().strip() or b"{}")
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or f"it is not JSON ({error})"
        raise SetupError(f"{path}: {problem}.\nFix it, or set DOCKER_HOST.") from None
    return content if isinstance(content, dict) else {}
