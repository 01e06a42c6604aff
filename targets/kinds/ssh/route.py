"""The way to a board: its address from the SSH config, and the jump hosts before it."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit
from zlib import crc32

from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.ssh.settings import SshSettings

_MAX_JUMPS = 8

Options = Mapping[str, list[str]]
"""What the SSH config says about one host, in the form that `ssh -G` prints."""


@dataclass(frozen=True)
class Destination:
    """A host as the user names it. The SSH config supplies the rest."""

    host: str
    port: int | None
    user: str | None


@dataclass(frozen=True)
class Hop:
    """One login on the way: the board or a jump host."""

    named: Destination
    options: Options
    jump: "Hop | None"
    is_board: bool

    def option(self, name: str) -> str:
        return self.options.get(name, [""])[0]

    @property
    def hostname(self) -> str:
        return self.option("hostname")

    @property
    def port(self) -> int:
        return int(self.option("port"))

    @property
    def user(self) -> str:
        return self.option("user")

    @property
    def proxy_command(self) -> str:
        command = "" if self.jump else self.option("proxycommand")
        return expand_tokens(command, self.named, self.options)

    @property
    def address(self) -> str:
        # A command may hold a password.
        proxy = os.fsencode(self.proxy_command.replace("~", os.path.expanduser("~")))
        command = f"proxy {crc32(proxy):08x}" if proxy else ""
        route = self.jump.address if self.jump else command
        return f"{self.hostname} port {self.port}{f' behind {route}' if route else ''}"

    @property
    def path(self) -> list["Hop"]:
        """The jump hosts in the order of their logins, and then this host."""
        return [*(self.jump.path if self.jump else ()), self]


def find_route(table: str, settings: SshSettings, read: Callable[[Destination], Options]) -> Hop:
    """Return the board's hop. `read` looks a host up in the SSH config."""

    def hop(named: Destination, jumps: str | None, depth: int) -> Hop:
        options = read(named)
        jumps = jumps or expand_tokens(options.get("proxyjump", ["none"])[0], named, options)
        if jumps == "none":
            return Hop(named, options, None, depth == 0)
        if depth >= _MAX_JUMPS:
            raise SetupError(f"{jumps}: more than {_MAX_JUMPS} jump hosts.\nIs there a loop?")
        before, _, last = jumps.rpartition(",")
        return Hop(named, options, hop(_jump_host(last, table), before, depth + 1), depth == 0)

    return hop(Destination(settings.host, settings.port, settings.user), settings.jump, 0)


def expand_tokens(text: str, named: Destination, options: Options, **more: str) -> str:
    """Replace the tokens that ssh allows in ProxyCommand, and those in `more`."""
    host, port, user = (options[name][0] for name in ("hostname", "port", "user"))
    alias = options.get("hostkeyalias", [named.host])[0]
    tokens = {"%": "%", "h": host, "k": alias, "n": named.host, "p": port, "r": user, **more}
    return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)


def _jump_host(text: str, table: str) -> Destination:
    try:
        parts = urlsplit(f"//{text.strip().removeprefix('ssh://')}")
        host = parts.netloc.rpartition("@")[2].removesuffix(f":{parts.port}").strip("[]")
    except ValueError:
        host = ""
    if not host:
        raise SetupError(f"{text!r} is not [user@]host[:port].\nCheck {table}.jump.")
    return Destination(host, parts.port, parts.username)
