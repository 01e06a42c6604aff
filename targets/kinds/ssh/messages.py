"""Why a login failed and what to do about it, in the same words for both SSH clients."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from ctrun.targets.errors import ConnectionDropped, LabFault, SetupError
from ctrun.targets.kinds.ssh.route import Hop


def unreachable(table: str, hop: Hop, cause: str, before_greeting: bool) -> LabFault:
    return (ConnectionDropped if before_greeting else LabFault)(
        f"cannot reach {hop.address}: {cause.rstrip('.')}.\n"
        f"Check the board's power and network, and host and port in {table}."
    )


def refused_login(
    table: str, hop: Hop, offered: Sequence[str], tried: Sequence[str], has_rsa_key: bool
) -> SetupError:
    keys = {"publickey": "key", "password": "password_env", "keyboard-interactive": "password_env"}
    *others, last = dict.fromkeys(["user", *(keys[name] for name in offered if name in keys)])
    advice = f"Check {', '.join(others)}{' or ' if others else ''}{last} in {table}."
    if not hop.is_board:
        advice = f"It is a jump host, which gets no password. Check key or jump in {table}."
    if has_rsa_key:
        advice += " An old dropbear refuses every RSA key: try an ed25519 or ECDSA one."
    return SetupError(
        f"{hop.hostname} refused the login of {hop.user}.\n"
        f"It offers: {', '.join(offered) or 'no method'}.\n"
        f"ctrun tried: {'; '.join(tried) or 'nothing, because it has no key or password for that'}."
        f"\n{advice}"
    )


def unreadable_key(table: str, path: Path, problem: str) -> SetupError:
    return SetupError(
        f"{path}: {problem}.\nCheck {table}.key. An encrypted key needs passphrase_env."
    )


def known_as(hop: Hop) -> str:
    """Return the host's name in known_hosts."""
    name = hop.hostname if hop.port == 22 else f"[{hop.hostname}]:{hop.port}"
    return (hop.option("hostkeyalias") or name).lower()


def revoked_host_key(hop: Hop, key: str) -> SetupError:
    return SetupError(f"the host key of {known_as(hop)} is revoked ({key}).")


def changed_host_key(table: str, hop: Hop, key: str, file: Path) -> SetupError:
    remove = shlex.join(["ssh-keygen", "-f", str(file), "-R", known_as(hop)])
    return SetupError(
        f"the host key of {known_as(hop)} has changed: it is now {key}.\n"
        f"If the board was flashed again, run: {remove} && {_how_to_trust(table, hop, file)}"
    )


def unknown_host_key(table: str, hop: Hop, key: str, file: Path) -> SetupError:
    return SetupError(
        f"the host key of {known_as(hop)} is not known ({key}).\n"
        f"If that is the board's fingerprint, run: {_how_to_trust(table, hop, file)}"
    )


def _how_to_trust(table: str, hop: Hop, file: Path) -> str:
    if str(file) in (os.devnull, "none"):
        file = Path("known_hosts").absolute()
        return (
            f"{_how_to_trust(table, hop, file)}\n"
            f'Then set {table}.known_hosts to "{file}", because your SSH config keeps no host keys.'
        )
    make_folder = "" if file.parent.is_dir() else f"mkdir -p {shlex.quote(str(file.parent))} && "
    if not (hop.jump or hop.proxy_command or hop.option("hostkeyalias")):
        scan = shlex.join(["ssh-keyscan", "-p", str(hop.port), hop.hostname])
        return f"{make_folder}{scan} >> {shlex.quote(str(file))}"
    # ssh-keyscan reads no config. ssh stores the key even if it then cannot log in.
    jumps = ",".join(f"{each.user}@{_host_and_port(each)}" for each in hop.path[:-1])
    store = ["-o", "StrictHostKeyChecking=accept-new", "-o", f'UserKnownHostsFile="{file}"']
    place = [*(["-J", jumps] if jumps else []), "-p", str(hop.port), "-l", hop.user]
    return make_folder + shlex.join(["ssh", *store, *place, hop.named.host, "true"])


def _host_and_port(hop: Hop) -> str:
    host = hop.named.host
    return f"[{host}]:{hop.port}" if ":" in host else f"{host}:{hop.port}"
