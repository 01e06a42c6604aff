"""Connecting to an SSH server, verifying its host key, and logging in."""

import logging
import os
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from zlib import crc32

import paramiko
from paramiko.pkey import UnknownKeyType
from paramiko.ssh_exception import IncompatiblePeer

from ctrun.targets.errors import ConnectionDropped, LabFault, SetupError
from ctrun.targets.kinds.ssh.config import openssh_options
from ctrun.targets.kinds.ssh.known_hosts import KnownHost
from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.lifecycle.owner import local_user
from ctrun.targets.log import TargetLog
from ctrun.targets.settings import read_secret

# Without a handler, paramiko's thread prints a traceback for each dropped connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())

_DEFAULT_KEYS = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
_DEFAULT_KNOWN_HOSTS = "~/.ssh/known_hosts /etc/ssh/ssh_known_hosts"
LINK_ERRORS = (OSError, EOFError, paramiko.SSHException)


_MAX_JUMPS = 8


class _Connection(paramiko.Transport):
    """A transport that also closes its jump host or proxy command."""

    def __init__(self, link: Any, carriers: ExitStack) -> None:
        super().__init__(link)
        self._carriers = carriers

    def close(self) -> None:
        self._carriers.close()  # first, since a write may be stuck in one of them
        super().close()


class Login:
    def __init__(
        self, name: str, settings: SshSettings, log: TargetLog, jumps_behind: int = 0
    ) -> None:
        self._log = log
        self._table = f"targets.{name}"
        self._settings = settings
        options = openssh_options(settings.host)
        self._host = options["hostname"]
        self._port = settings.port or options.as_int("port")
        self._user = settings.user or options.get("user") or local_user()
        self._password = read_secret(settings.password_env, f"{self._table}.password_env")
        self._passphrase = read_secret(settings.passphrase_env, f"{self._table}.passphrase_env")
        # A jump host gets the user's usual keys and known hosts as well as the board's.
        self._is_jump_host = jumps_behind > 0
        self._keys = self._load_keys(options.get("identityfile") or _DEFAULT_KEYS)
        self._asks_agent = options.get("identitiesonly") != "yes" or not self._keys
        usual = [*map(_expanded, options.get("userknownhostsfile", _DEFAULT_KNOWN_HOSTS).split())]
        own = [settings.known_hosts] if settings.known_hosts else []
        alias = options.get("hostkeyalias")
        known_as = (alias, 22) if alias else (self._host, self._port)
        self._known_host = KnownHost(
            *known_as, own if own and not self._is_jump_host else own + usual
        )
        jump = settings.jump or options.get("proxyjump") or "none"
        self._jump = None if jump == "none" else self._jump_host(name, jump, jumps_behind)
        self._proxy_command: str | None = options.get("proxycommand")

    @property
    def address(self) -> str:
        # A command may hold a password.
        command = self._proxy_command and f"proxy {crc32(self._proxy_command.encode()):08x}"
        route = self._jump.address if self._jump else command
        return f"{self._host} port {self._port}{f' behind {route}' if route else ''}"

    def transport(self) -> paramiko.Transport:
        """Connect, verify the host key and log in."""
        timeout = self._settings.link_timeout
        transport, carriers = None, ExitStack()
        self._log.step(f"connecting to {self.address}")
        try:
            transport = _Connection(self._link(carriers), carriers)
            transport.banner_timeout = transport.auth_timeout = timeout
            security = transport.get_security_options()
            known = self._known_host.knows_algorithm
            security.key_types = sorted(security.key_types, key=known, reverse=True)
            transport.start_client(timeout=timeout)
            key = transport.get_remote_server_key()
            self._log.received(f"{transport.remote_version}, host key {_describe(key)}")
            self._known_host.verify(key)
            self._authenticate(transport)
        except BaseException as error:
            (transport or carriers).close()
            unanswered = transport is not None and not transport.remote_version
            raise self._explain(error, ConnectionDropped if unanswered else LabFault) from None
        return transport

    def _jump_host(self, name: str, chain: str, jumps_behind: int) -> "Login":
        if jumps_behind >= _MAX_JUMPS:
            raise SetupError(f"{chain}: more than {_MAX_JUMPS} jump hosts.\nIs there a loop?")
        before, _, last = chain.rpartition(",")
        try:
            hop = urlsplit(f"//{last.strip().removeprefix('ssh://')}")
            host = hop.netloc.rpartition("@")[2].removesuffix(f":{hop.port}").strip("[]")
        except ValueError:
            host = ""
        if not host:
            raise SetupError(f"{last!r} is not [user@]host[:port].\nCheck {self._table}.jump.")
        place = {"host": host, "port": hop.port, "user": hop.username, "jump": before or None}
        settings = self._settings.model_copy(update={**place, "password_env": None})
        return Login(name, settings, self._log, jumps_behind + 1)

    def _link(self, carriers: ExitStack) -> Any:
        timeout, place = self._settings.link_timeout, (self._host, self._port)
        if self._jump:
            jump = carriers.enter_context(self._jump.transport())
            return jump.open_channel("direct-tcpip", place, ("127.0.0.1", 0), timeout=timeout)
        if self._proxy_command:
            ours, theirs = socket.socketpair()
            with theirs:
                command = ["sh", "-c", f"exec {self._proxy_command}"]
                end = theirs.fileno()
                proxy = subprocess.Popen(command, stdin=end, stdout=end, start_new_session=True)
            carriers.callback(proxy.wait)
            carriers.callback(proxy.kill)
            return ours
        link = socket.create_connection(place, timeout)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return link

    def _explain(self, error: BaseException, fault: type[LabFault]) -> BaseException:
        place = self.address
        if isinstance(error, IncompatiblePeer):
            return SetupError(
                f"{place}: {error}.\nGive the board an ed25519 host key, or update it."
            )
        if isinstance(error, UnicodeError):
            return SetupError(f"{self._host!r} is not a host name.\nCheck {self._table}.host.")
        if isinstance(error, LINK_ERRORS):
            cause = getattr(error, "strerror", None) or str(error) or "the connection closed"
            return fault(
                f"cannot reach {place}: {cause}.\n"
                f"Check the board's power and network, and host and port in {self._table}."
            )
        return error

    def _authenticate(self, transport: paramiko.Transport) -> None:
        with closing(paramiko.Agent()) as agent:
            for method, attempt in self._attempts(transport, agent):
                self._log.step(f"logging in as {self._user} with {method}")
                try:
                    attempt()
                except paramiko.AuthenticationException as refusal:
                    self._log.step(f"refused: {refusal}")
                    # Paramiko reports a dead link as a refusal too.
                    if not transport.is_active() or "timeout" in str(refusal):
                        raise
                if transport.is_authenticated():
                    self._log.step("logged in")
                    return
        advice = f"Check user, key or password_env in {self._table}."
        if any(isinstance(key, paramiko.RSAKey) for key in self._keys):
            advice += " An old dropbear refuses every RSA key: try an ed25519 or ECDSA one."
        raise SetupError(f"{self._host} refused the login of {self._user}.\n{advice}")

    def _attempts(
        self, transport: paramiko.Transport, agent: paramiko.Agent
    ) -> Iterator[tuple[str, Callable[[], object]]]:
        yield "no credentials", partial(transport.auth_none, self._user)
        if self._password is not None:
            yield "a password", partial(transport.auth_password, self._user, self._password)
        only_own = not self._asks_agent or (self._settings.key and not self._is_jump_host)
        for key in [*self._keys, *(() if only_own else agent.get_keys())]:
            yield f"the key {_describe(key)}", partial(transport.auth_publickey, self._user, key)

    def _load_keys(self, usual: str | tuple[str, ...]) -> list[paramiko.PKey]:
        keys = []
        # Paramiko declares a str, but hands it to a library that takes only bytes.
        passphrase: Any = self._passphrase.encode() if self._passphrase else None
        own = [self._settings.key] if self._settings.key else []
        for path in own if own and not self._is_jump_host else [*map(_expanded, usual), *own]:
            try:
                keys.append(paramiko.PKey.from_path(path, passphrase))
            except (*LINK_ERRORS, ValueError, TypeError, UnknownKeyType) as error:
                problem = getattr(error, "strerror", "not a private key that can be read")
                self._log.step(f"cannot use the key {path}: {problem}")
                if path in own:
                    raise SetupError(
                        f"{path}: {problem}.\n"
                        f"Check {self._table}.key. An encrypted key needs passphrase_env."
                    ) from None
        return keys


def _describe(key: paramiko.PKey) -> str:
    return f"{key.get_name()} {key.fingerprint}"


def _expanded(path: str) -> Path:
    return Path(os.path.expanduser(path))
