"""Reaching an SSH server: where it is, that it is the right one, and logging in."""

import getpass
import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import paramiko
from paramiko.pkey import UnknownKeyType
from paramiko.ssh_exception import IncompatiblePeer

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.known_hosts import KnownHost
from ctrun.targets.settings import SshSettings

# Without a handler, paramiko's thread prints a traceback for each dropped connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_DEFAULT_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
_DEFAULT_KNOWN_HOSTS = "~/.ssh/known_hosts /etc/ssh/ssh_known_hosts"
LINK_ERRORS = (OSError, EOFError, paramiko.SSHException)


class Login:
    def __init__(self, name: str, settings: SshSettings) -> None:
        self._table = f"targets.{name}"
        self._settings = settings
        options = _openssh_options(settings.host)
        self._host = options["hostname"]
        self._port = settings.port or options.as_int("port")
        self._user = settings.user or options.get("user") or getpass.getuser()
        self._password = self._secret("password_env", settings.password_env)
        self._passphrase = self._secret("passphrase_env", settings.passphrase_env)
        self._keys = self._load_keys(options.get("identityfile") or _DEFAULT_KEYS)
        usual = options.get("userknownhostsfile", _DEFAULT_KNOWN_HOSTS).split()
        files = [settings.known_hosts] if settings.known_hosts else [*map(_expanded, usual)]
        self._known_host = KnownHost(self._host, self._port, files)

    def transport(self) -> paramiko.Transport:
        """A new connection, verified and logged in."""
        timeout = self._settings.link_timeout
        transport = None
        try:
            link = socket.create_connection((self._host, self._port), timeout)
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transport = paramiko.Transport(link)
            transport.banner_timeout = transport.auth_timeout = timeout
            security = transport.get_security_options()
            known = self._known_host.knows_algorithm
            security.key_types = sorted(security.key_types, key=known, reverse=True)
            transport.start_client(timeout=timeout)
            self._known_host.verify(transport.get_remote_server_key())
            self._authenticate(transport)
        except BaseException as error:
            if transport:
                transport.close()
            raise self._explain(error) from None
        return transport

    def _explain(self, error: BaseException) -> BaseException:
        place = f"{self._host} port {self._port}"
        if isinstance(error, IncompatiblePeer):
            return SetupError(
                f"{place}: {error}.\nGive the board an ed25519 host key, or update it."
            )
        if isinstance(error, UnicodeError):
            return SetupError(f"{self._host!r} is not a host name.\nCheck {self._table}.host.")
        if isinstance(error, LINK_ERRORS):
            cause = getattr(error, "strerror", None) or str(error) or "the connection closed"
            return LabFault(
                f"cannot reach {place}: {cause}.\n"
                f"Check the board's power and network, and host and port in {self._table}."
            )
        return error

    def _authenticate(self, transport: paramiko.Transport) -> None:
        with closing(paramiko.Agent()) as agent:
            for attempt in self._attempts(transport, agent):
                try:
                    attempt()
                except paramiko.AuthenticationException as refusal:
                    # Paramiko reports a dead link as a refusal too.
                    if not transport.is_active() or "timeout" in str(refusal):
                        raise
                if transport.is_authenticated():
                    return
        advice = f"Check user, key or password_env in {self._table}."
        if any(isinstance(key, paramiko.RSAKey) for key in self._keys):
            advice += " An old dropbear refuses every RSA key: try an ed25519 or ECDSA one."
        raise SetupError(f"{self._host} refused the login of {self._user}.\n{advice}")

    def _attempts(
        self, transport: paramiko.Transport, agent: paramiko.Agent
    ) -> Iterator[Callable[[], object]]:
        yield partial(transport.auth_none, self._user)
        if self._password is not None:
            yield partial(transport.auth_password, self._user, self._password)
        for key in [*self._keys, *(() if self._settings.key else agent.get_keys())]:
            yield partial(transport.auth_publickey, self._user, key)

    def _load_keys(self, usual: str | tuple[str, ...]) -> list[paramiko.PKey]:
        keys = []
        # Paramiko declares a str, but hands it to a library that takes only bytes.
        passphrase: Any = self._passphrase.encode() if self._passphrase else None
        for path in [self._settings.key] if self._settings.key else map(_expanded, usual):
            try:
                keys.append(paramiko.PKey.from_path(path, passphrase))
            except (*LINK_ERRORS, ValueError, TypeError, UnknownKeyType) as error:
                if self._settings.key:
                    problem = getattr(error, "strerror", "not a private key that can be read")
                    raise SetupError(
                        f"{path}: {problem}.\n"
                        f"Check {self._table}.key. An encrypted key needs passphrase_env."
                    ) from None
        return keys

    def _secret(self, key: str, variable: str | None) -> str | None:
        if variable and variable not in os.environ:
            raise SetupError(f"the environment variable that {self._table}.{key} names is not set.")
        return os.environ[variable] if variable else None


def _expanded(path: str) -> Path:
    return Path(path).expanduser()


def _openssh_options(host: str) -> paramiko.SSHConfigDict:
    path = _expanded("~/.ssh/config")
    try:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        options = paramiko.SSHConfig.from_text(f"{text}\nHost *\nPort 22").lookup(host)
        options.as_int("port")
    except (*LINK_ERRORS, ValueError) as error:
        raise SetupError(f"{path}: {error}.") from None
    if any(options.get(key) not in (None, "none") for key in ("proxyjump", "proxycommand")):
        raise SetupError(
            f"{path} reaches {host} through a proxy, which ctrun does not do.\n"
            "Forward a local port with `ssh -L`, and make that the target."
        )
    return options
