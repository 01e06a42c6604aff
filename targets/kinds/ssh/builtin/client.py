"""Connecting to an SSH server, verifying its host key, and logging in."""

import logging
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import paramiko
from paramiko.pkey import UnknownKeyType
from paramiko.ssh_exception import IncompatiblePeer

from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.ssh import messages
from ctrun.targets.kinds.ssh.builtin.channel import LINK_ERRORS, SshChannel
from ctrun.targets.kinds.ssh.builtin.config import read_config
from ctrun.targets.kinds.ssh.builtin.known_hosts import KnownHost
from ctrun.targets.kinds.ssh.route import Hop, find_route
from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.log import TargetLog
from ctrun.targets.settings import read_secret

# Without a handler, paramiko's thread prints a traceback for each dropped connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class BuiltinClient:
    def __init__(self, table: str, settings: SshSettings, log: TargetLog) -> None:
        self.board = find_route(table, settings, read_config)
        self._login = _Login(table, settings, log, self.board)
        self._timeout = settings.link_timeout

    def start(self, shell_command: str) -> SshChannel:
        return SshChannel(self._login.transport(), shell_command, self._timeout)


class _Connection(paramiko.Transport):
    """A transport that also closes its jump host or proxy command."""

    def __init__(self, link: Any, carriers: ExitStack) -> None:
        super().__init__(link)
        self._carriers = carriers

    def close(self) -> None:
        self._carriers.close()  # first, since a write may be stuck in one of them
        super().close()


class _Login:
    def __init__(self, table: str, settings: SshSettings, log: TargetLog, hop: Hop) -> None:
        self._table, self._settings, self._log, self._hop = table, settings, log, hop
        password_env = settings.password_env if hop.is_board else None
        self._password = read_secret(password_env, f"{table}.password_env")
        self._passphrase = read_secret(settings.passphrase_env, f"{table}.passphrase_env")
        self._keys = self._load_keys(self._files("identityfile", settings.key))
        self._asks_agent = hop.option("identitiesonly") != "yes" or not self._keys
        known_hosts = self._files("userknownhostsfile", settings.known_hosts)
        self._known_host = KnownHost(table, hop, known_hosts)
        self._jump = hop.jump and _Login(table, settings, log, hop.jump)

    def transport(self) -> paramiko.Transport:
        """Connect, verify the host key and log in."""
        timeout = self._settings.link_timeout
        transport, carriers = None, ExitStack()
        self._log.step(f"connecting to {self._hop.address}")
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
            raise self._explain(error, unanswered) from None
        return transport

    def _files(self, option: str, own: Path | None) -> list[Path]:
        """A jump host gets the user's usual keys and known hosts as well as the board's."""
        usual = [] if own and self._hop.is_board else self._hop.options.get(option, [])
        return [*map(Path, usual), *([own] if own else [])]

    def _link(self, carriers: ExitStack) -> Any:
        timeout, place = self._settings.link_timeout, (self._hop.hostname, self._hop.port)
        if self._jump:
            jump = carriers.enter_context(self._jump.transport())
            return jump.open_channel("direct-tcpip", place, ("127.0.0.1", 0), timeout=timeout)
        if self._hop.proxy_command:
            ours, theirs = socket.socketpair()
            with theirs:
                command = ["sh", "-c", f"exec {self._hop.proxy_command}"]
                end = theirs.fileno()
                proxy = subprocess.Popen(command, stdin=end, stdout=end, start_new_session=True)
            carriers.callback(proxy.wait)
            carriers.callback(proxy.kill)
            return ours
        link = socket.create_connection(place, timeout)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return link

    def _explain(self, error: BaseException, unanswered: bool) -> BaseException:
        if isinstance(error, IncompatiblePeer):
            return SetupError(
                f"{self._hop.address}: {error}.\nGive the board an ed25519 host key, or update it."
            )
        if isinstance(error, UnicodeError):
            host = self._hop.hostname
            return SetupError(f"{host!r} is not a host name.\nCheck {self._table}.host.")
        if isinstance(error, LINK_ERRORS):
            cause = getattr(error, "strerror", None) or str(error) or "the connection closed"
            return messages.unreachable(self._table, self._hop, cause, unanswered)
        return error

    def _authenticate(self, transport: paramiko.Transport) -> None:
        offered: list[str] = []
        tried: list[str] = []
        with closing(paramiko.Agent()) as agent:
            for method, attempt in self._attempts(transport, agent):
                self._log.step(f"logging in as {self._hop.user} with {method}")
                tried.append(method)
                try:
                    attempt()
                except paramiko.AuthenticationException as refusal:
                    self._log.step(f"refused: {refusal}")
                    offered = getattr(refusal, "allowed_types", offered)
                    # Paramiko reports a dead link as a refusal too.
                    if not transport.is_active() or "timeout" in str(refusal):
                        raise
                if transport.is_authenticated():
                    self._log.step("logged in")
                    return
        has_rsa_key = any(isinstance(key, paramiko.RSAKey) for key in self._keys)
        raise messages.refused_login(self._table, self._hop, offered, tried[1:], has_rsa_key)

    def _attempts(
        self, transport: paramiko.Transport, agent: paramiko.Agent
    ) -> Iterator[tuple[str, Callable[[], object]]]:
        user = self._hop.user
        yield "no credentials", partial(transport.auth_none, user)
        if self._password is not None:
            yield "a password", partial(transport.auth_password, user, self._password)
        only_own = not self._asks_agent or (self._settings.key and self._hop.is_board)
        for key in [*self._keys, *(() if only_own else agent.get_keys())]:
            yield f"the key {_describe(key)}", partial(transport.auth_publickey, user, key)

    def _load_keys(self, paths: list[Path]) -> list[paramiko.PKey]:
        keys = []
        # Paramiko declares a str, but hands it to a library that takes only bytes.
        passphrase: Any = self._passphrase.encode() if self._passphrase else None
        for path in paths:
            try:
                keys.append(paramiko.PKey.from_path(path, passphrase))
            except (*LINK_ERRORS, ValueError, TypeError, UnknownKeyType) as error:
                problem = getattr(error, "strerror", "not a private key that can be read")
                self._log.step(f"cannot use the key {path}: {problem}")
                if path == self._settings.key:
                    raise messages.unreadable_key(self._table, path, problem) from None
        return keys


def _describe(key: paramiko.PKey) -> str:
    return f"{key.get_name()} {key.fingerprint}"
