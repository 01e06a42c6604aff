"""Logging in with `ssh`, through any jump hosts."""

import os
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from ctrun.targets.errors import CtrunError
from ctrun.targets.kinds.ssh import messages
from ctrun.targets.kinds.ssh.openssh import failure
from ctrun.targets.kinds.ssh.openssh.channel import OpenSshChannel
from ctrun.targets.kinds.ssh.openssh.config import NoOpenSsh, ask_ssh, naming
from ctrun.targets.kinds.ssh.openssh.files import content_of
from ctrun.targets.kinds.ssh.openssh.options import HopOptions, has_own_askpass, timeout_of
from ctrun.targets.kinds.ssh.openssh.ssh_log import SshLog, printable
from ctrun.targets.kinds.ssh.route import Hop, find_route
from ctrun.targets.kinds.ssh.settings import SshSettings
from ctrun.targets.log import TargetLog
from ctrun.targets.settings import read_secret

_ASKPASS = Path(__file__).with_name("askpass.sh")
_WITHOUT_PASSWORD = ["env", "CTRUN_PASSWORD_ENV="]


class OpenSshClient:
    def __init__(self, table: str, settings: SshSettings, log: TargetLog) -> None:
        self._table, self._settings, self._log = table, settings, log
        self.board = find_route(table, settings, partial(ask_ssh, timeout_of(settings)))
        read_secret(settings.password_env, f"{table}.password_env")
        read_secret(settings.passphrase_env, f"{table}.passphrase_env")
        if (settings.password_env or settings.passphrase_env) and not os.access(_ASKPASS, os.X_OK):
            raise NoOpenSsh(f"ssh cannot execute {_ASKPASS}.")
        if settings.key:
            try:
                settings.key.open("rb").close()
            except OSError as error:
                raise messages.unreadable_key(table, settings.key, str(error.strerror)) from None
        self._options = [HopOptions(hop, settings) for hop in self.board.path]
        self._shared: frozenset[int] = frozenset()
        """The hops that are reached through a connection that the user has open."""

    def start(self, shell_command: str) -> OpenSshChannel:
        """The command must be a shell, because ctrun asks it whether the login is complete."""
        self._log.step(f"connecting to {self.board.address}")
        logs, shared = [SshLog() for _ in self._options], self._shared
        command = [*self._environment(), *self._command(logs, shared), shell_command]
        channel = OpenSshChannel(command, self._settings.link_timeout, logs)
        has_shell = False
        try:
            has_shell = channel.wait_for_shell()
            cause = printable(channel.banner.decode(errors="replace").strip().rpartition("\n")[2])
        except TimeoutError:
            cause = f"no answer for {self._settings.link_timeout:g} s"
        finally:
            if not has_shell:
                channel.close(0)
        for log in logs:
            self._log.received("\n".join(log.steps()))
        self._log.received(channel.banner)
        if has_shell:
            self._log.step("logged in")
            return channel
        for number, (hop, log) in enumerate(zip(self.board.path, logs, strict=True)):
            if number not in shared and failure.was_refused(log) and self._may_share(hop):
                self._log.step(f"refused; using the open connection {hop.option('controlpath')}")
                self._shared = shared | {number}
                return self.start(shell_command)
        raise self._explain(logs, cause)

    def _may_share(self, hop: Hop) -> bool:
        """Tell whether the user has a connection open to this machine.

        It is the last choice, because it may be dead after a reboot, and it carries few sessions.
        """
        # With another port or route, the same ControlPath may belong to another machine.
        is_redirected = hop.is_board and (self._settings.port or self._settings.jump)
        return not is_redirected and os.path.exists(hop.option("controlpath"))

    def _command(self, logs: Sequence[SshLog], shared: frozenset[int]) -> list[str]:
        """Each jump host is the ProxyCommand of the next hop, as -J would give it no options."""
        hops = self.board.path
        command = [_shell(), "-c", f"exec {hops[0].proxy_command}"]
        for number, (hop, options) in enumerate(zip(hops, self._options, strict=True)):
            proxy = shlex.join([*_WITHOUT_PASSWORD, *command]).replace("%", "%%")
            command = [
                *("ssh", "-T", "-E", logs[number].path, options.sharing(number in shared)),
                f"-oproxycommand={proxy if hop.jump or hop.proxy_command else 'none'}",
                *(["-oproxyusefdpass=no"] if hop.jump else []),
                *(f"-W[{next_.hostname}]:{next_.port}" for next_ in hops[number + 1 :][:1]),
                *options.arguments,
                *naming(hop.named),
            ]
        return command

    def _environment(self) -> list[str]:
        # ssh sends the locale to the board, where it would change the IUT and the shell's messages.
        locale = [f"-u{name}" for name in os.environ if name.startswith(("LANG", "LC_"))]
        variables = {"SHELL": _shell()}
        if not has_own_askpass(self._settings):
            variables |= {
                "CTRUN_PASSWORD_ENV": self._settings.password_env or "",
                "CTRUN_PASSPHRASE_ENV": self._settings.passphrase_env or "",
                "SSH_ASKPASS": str(_ASKPASS),
                "SSH_ASKPASS_REQUIRE": "force",
                "DISPLAY": os.environ.get("DISPLAY") or "none",  # for ssh before 8.4
            }
        return ["env", *locale, *(f"{name}={value}" for name, value in variables.items())]

    def _explain(self, logs: Sequence[SshLog], cause: str) -> CtrunError:
        key = None if self._settings.password_env else self._settings.key
        if key and failure.was_refused(logs[-1]) and b"PRIVATE KEY" not in content_of(key):
            problem = "not a private key, and ssh-agent could not log in with it"
            return messages.unreadable_key(self._table, key, problem)
        for hop, options, log in zip(self.board.path, self._options, logs, strict=True):
            if error := failure.setup_error(self._table, hop, options, log):
                return error
        return failure.lab_fault(self._table, self.board, logs, cause)


def _shell() -> str:
    """Return the shell that runs a ProxyCommand. The account of a CI service may have none."""
    shell = os.environ.get("SHELL", "")
    return shell if shell and not shell.endswith(("/nologin", "/false")) else "/bin/sh"
