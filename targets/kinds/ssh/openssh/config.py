"""What the SSH config says about a host, as `ssh -G` reads it."""

import os
import pwd
import re
import subprocess
from collections.abc import Iterable

from ctrun.targets.errors import LabFault
from ctrun.targets.kinds.ssh.openssh.ssh_log import SshLog, printable
from ctrun.targets.kinds.ssh.route import Destination, Options


class NoOpenSsh(Exception):
    """The host has no `ssh`, or it does not work: it may refuse its config or the user's id."""


def ask_ssh(timeout: float, named: Destination) -> Options:
    log = SshLog()  # as for a login, so that an ssh that cannot open it is found here
    command = ["ssh", "-G", "-T", "-E", log.path, *naming(named)]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=timeout
        )
    except OSError as error:
        raise NoOpenSsh(f"cannot start ssh: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise LabFault(
            f"ssh -G {named.host} gave no answer in {timeout:g} s.\n"
            "Check the name server, and any Match exec in the SSH config."
        ) from None
    options: dict[str, list[str]] = {}
    for line in os.fsdecode(done.stdout).splitlines():
        name, _, value = line.partition(" ")
        is_list = name == "userknownhostsfile"  # with no quotes, even if a path has spaces
        options.setdefault(name, []).extend(re.split(" (?=[/~])", value) if is_list else [value])
    if done.returncode or not options.keys() >= {"hostname", "port", "user"}:
        said = [*log.complaints(), *done.stderr.decode(errors="replace").splitlines(), "no reason"]
        if "Could not resolve" in said[0]:  # by CanonicalizeHostname
            raise LabFault(f"cannot reach {named.host}: {printable(said[0])}.")
        raise NoOpenSsh(f"ssh -G fails: {printable(said[0])}")
    return options


def naming(named: Destination) -> list[str]:
    """Return the last arguments of ssh, which choose the config and the host."""
    config = os.path.expanduser("~/.ssh/config")
    return [
        *(["-F", config] if _other_home() and os.path.exists(config) else []),
        *(["-p", str(named.port)] if named.port else []),
        *(["-l", named.user] if named.user else []),
        *("--", named.host),
    ]


def in_both_homes(paths: Iterable[str]) -> list[str]:
    """ssh takes ~ from the passwd file. If $HOME is another folder, look there first."""
    found, homes = [], _other_home()
    for path in paths:
        if homes:
            moved = re.sub(rf"^(~|%d|{re.escape(homes[0])})(?=/)", lambda _: homes[1], path)
            found += [moved] if os.path.isdir(os.path.dirname(moved)) else []
        found.append(path)
    return list(dict.fromkeys(found))


def _other_home() -> tuple[str, str] | None:
    """Return the home in the passwd file and $HOME, if they differ."""
    try:
        homes = pwd.getpwuid(os.getuid()).pw_dir.rstrip("/"), os.path.expanduser("~")
    except KeyError:
        raise NoOpenSsh(f"ssh needs an entry for user {os.getuid()} in /etc/passwd.") from None
    return None if os.path.realpath(homes[0]) == os.path.realpath(homes[1]) else homes
