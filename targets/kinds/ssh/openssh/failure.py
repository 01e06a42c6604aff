"""Telling from the log of `ssh` whether a failed login is a set-up error or a lab fault."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.kinds.ssh import messages
from ctrun.targets.kinds.ssh.openssh.options import HopOptions
from ctrun.targets.kinds.ssh.openssh.ssh_log import SshLog, printable
from ctrun.targets.kinds.ssh.route import Hop

_OFFERED = r"Authentications that can continue: (.*)"
_REFUSED = r"Permission denied \(|Too many authentication failures|No more authentication methods"
_BEFORE_GREETING = r"exchange_identification|banner exchange"
_NOT_CONNECTED = r"open (failed|refused)|connect to host|resolve hostname"
# ssh says nothing when it cannot decrypt a key. The last line about a key decides.
_UNLOCK = "if it is encrypted, it needs ssh-agent or the right passphrase in passphrase_env"
_KEY_STEPS = {
    r"Offering public key: (.*) \S+ SHA256:": "",
    r"Server accepts key: (.*) \S+ SHA256:": f" (the server knows it; {_UNLOCK})",
    r"Trying private key: (.*)": f" ({_UNLOCK})",
    r'Load key "(.*)": ': " (not a private key that can be read)",
}


def setup_error(table: str, hop: Hop, options: HopOptions, log: SshLog) -> SetupError | None:
    """Explain a login that trying again cannot help."""
    if log.has_logged_in():
        return None
    if mismatch := log.find(r"Unable to negotiate with .*?: (.*)"):
        return SetupError(
            f"{hop.address}: {printable(mismatch[0])}.\n"
            "Update the board's SSH server, or allow one of these in ~/.ssh/config."
        )
    if log.find(r"Host key verification failed|(?i:host key .*revoked)"):
        return _host_key_error(table, hop, options, log)
    if was_refused(log):
        methods = re.findall(r"[\w@.-]+", ["", *log.find(_OFFERED)][-1], re.ASCII)
        has_rsa_key = bool(log.find(r"Offering public key: .* RSA "))
        return messages.refused_login(table, hop, methods, _tried(options, log), has_rsa_key)
    if wrong := log.find(r"(?m)^(?:command-line|\w*percent_\w+).*"):
        return SetupError(f"ssh says: {printable(wrong[0])}.\nCheck {table} and ~/.ssh/config.")
    return None


def was_refused(log: SshLog) -> bool:
    # Dropbear ends the connection without a word after many wrong keys.
    gave_up = len(log.find(_OFFERED)) >= 10 and log.find("Connection (closed|reset) by")
    return bool(gave_up or log.find(_REFUSED)) and not log.has_logged_in()


def lab_fault(table: str, board: Hop, logs: Sequence[SshLog], other_cause: str) -> LabFault:
    """The first hop that complains has the cause. The complaints of later hops follow from it."""
    complaint = next((lines[-1] for log in logs if (lines := log.complaints())), "")
    cause = printable(complaint).removeprefix("ssh: ").replace(" by UNKNOWN port 65535", "")
    if logs[-1].has_logged_in() and not cause:
        return LabFault(
            f"{board.address} accepted the login, but gave no shell: {other_cause or 'it ended'}\n"
            f"Check that `ssh` can run `sh` there as {board.user}."
        )
    cause = cause.removeprefix(f"connect to host {board.hostname} port {board.port}: ")
    dropped = any(log.find(_BEFORE_GREETING) for log in logs)
    dropped &= not any(log.find(_NOT_CONNECTED) for log in logs)
    return messages.unreachable(
        table, board, "; ".join(filter(None, [cause, other_cause])), dropped
    )


def _host_key_error(table: str, hop: Hop, options: HopOptions, log: SshLog) -> SetupError:
    key = [*log.find(r"Server host (?:key|certificate): (\S+ [^\s,]+)"), "a key"][0]
    if log.find(r"REVOKED HOST KEY|revoked by file"):
        return messages.revoked_host_key(hop, key)
    if old := log.find(r"Offending \S+ key in (.*):\d+"):
        return messages.changed_host_key(table, hop, key, Path(_original(old[0], options)))
    if invalid := log.find(r"Certificate invalid: .*"):
        key += f"; {printable(invalid[0])}"
    file = os.path.expanduser([*options.known_hosts, os.devnull][0])
    return messages.unknown_host_key(table, hop, key, Path(file))


def _tried(options: HopOptions, log: SshLog) -> list[str]:
    """List the attempts. Each has a remark if there is more to say than that it was refused."""
    remarks: dict[str, str] = {}
    for line in log.steps():
        if re.match("Next authentication method: (password|keyboard-interactive)", line):
            remarks["a password"] = ""
        elif method := re.match("Next authentication method: (gssapi|hostbased)", line):
            remarks[method[1]] = ""
        elif line.startswith("Authenticated using") and remarks:
            remarks[next(reversed(remarks))] = " (accepted, but the server wants a second method)"
        for pattern, remark in _KEY_STEPS.items():
            if (key := re.match(pattern, line)) and not _is_skipped(key[1], line, options):
                remarks[f"the key {printable(_original(key[1], options))}"] = remark
    if log.find("Too many authentication failures"):
        remarks["no more, because the server allows no more attempts"] = ""
    return [attempt + remark for attempt, remark in remarks.items()]


def _is_skipped(key: str, line: str, options: HopOptions) -> bool:
    """ssh also names the usual keys that do not exist, and the keys that it has a copy of."""
    return key in options.copies or (line.startswith("Trying") and not os.path.exists(key))


def _original(path: str, options: HopOptions) -> str:
    return next((name for name, copy in options.copies.items() if copy.path == path), path)
