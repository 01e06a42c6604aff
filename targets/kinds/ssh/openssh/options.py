"""The options that ctrun gives `ssh` for one hop. They take priority over the SSH config."""

import math
import os
from pathlib import Path

from ctrun.targets.kinds.ssh.messages import known_as
from ctrun.targets.kinds.ssh.openssh.config import in_both_homes
from ctrun.targets.kinds.ssh.openssh.files import UnnamedFile, content_of, copy_for_ssh
from ctrun.targets.kinds.ssh.route import Hop, expand_tokens
from ctrun.targets.kinds.ssh.settings import SshSettings

# A lane is a pipe of bytes. It must not open ports, run other commands, or carry other lanes.
_PLAIN_PIPE = {
    "clearallforwardings": "yes",
    "controlmaster": "no",
    "forkafterauthentication": "no",
    "forwardx11": "no",
    "permitlocalcommand": "no",
    "remotecommand": "none",
    "sessiontype": "default",
    "stdinnull": "no",
    "tunnel": "no",
    "channeltimeout": "none",
    "updatehostkeys": "no",
    "checkhostip": "no",
    "fingerprinthash": "sha256",
    "loglevel": "DEBUG1",
}
_ONLY_THIS_FILE = {
    "globalknownhostsfile": os.devnull,
    "knownhostscommand": "none",
    "nohostauthenticationforlocalhost": "no",
    "stricthostkeychecking": "yes",
    "verifyhostkeydns": "no",
}
_WITH_PASSWORD = {
    "passwordauthentication": "yes",
    "kbdinteractiveauthentication": "yes",
    # First, because a server ends the connection after a few wrong keys.
    "preferredauthentications": "password,keyboard-interactive,publickey,gssapi-with-mic,hostbased",
}


class HopOptions:
    def __init__(self, hop: Hop, settings: SshSettings) -> None:
        self._hop, self._settings = hop, settings
        self.copies: dict[str, UnnamedFile] = {}
        """For each file that ssh would not read, the copy that it gets."""
        self.known_hosts = self._files("userknownhostsfile", settings.known_hosts)
        options = {**_PLAIN_PIPE, **self._host_key(), **self._login(), **self._timing()}
        # An older ssh refuses the options that it does not know. -G prints those that it knows.
        unknown = (_PLAIN_PIPE.keys() | _ONLY_THIS_FILE.keys()) - hop.options.keys()
        pairs = [*((name, options[name]) for name in options if name not in unknown), *self._keys()]
        self.arguments = [f"-o{name}={value}" for name, value in pairs]

    def sharing(self, is_shared: bool) -> str:
        path = _quoted(_escaped(self._hop.option("controlpath"))) if is_shared else "none"
        return f"-ocontrolpath={path}"

    def _files(self, option: str, own: Path | None) -> list[str]:
        """A jump host gets the user's usual keys and known hosts as well as the board's."""
        usual = [] if own and self._hop.is_board else self._hop.options.get(option, [])
        return [*(path for path in in_both_homes(usual) if path != "none"), *_listed(own)]

    def _host_key(self) -> dict[str, str]:
        paths = (self._copy(path) or _escaped(path) for path in self.known_hosts)
        options = {"userknownhostsfile": " ".join(map(_quoted, paths)) or os.devnull}
        if self._settings.known_hosts and self._hop.is_board:
            # Without an alias ssh also accepts the key of another port. With one it wants the port
            # in a host's certificate too.
            if b"@cert-authority" not in content_of(self._settings.known_hosts):
                options["hostkeyalias"] = _quoted(known_as(self._hop))
            return options | _ONLY_THIS_FILE
        if self._hop.option("stricthostkeychecking") == "ask":  # nobody is there to answer
            options["stricthostkeychecking"] = "yes"
        return options

    def _login(self) -> dict[str, str]:
        has_password = bool(self._settings.password_env) and self._hop.is_board
        options = {} if has_own_askpass(self._settings) else {"batchmode": "yes"}
        if has_password or self._settings.passphrase_env:
            options = {"batchmode": "no", "numberofpasswordprompts": "1"}
            options |= {"passwordauthentication": "no", "kbdinteractiveauthentication": "no"}
        if self._settings.key and self._hop.is_board:
            options["identitiesonly"] = "yes"
            if self._hop.option("pubkeyauthentication") in ("false", "no"):
                options["pubkeyauthentication"] = "yes"
            if "publickey" not in (self._hop.option("preferredauthentications") or "publickey"):
                options["preferredauthentications"] = "publickey"
        return options | (_WITH_PASSWORD if has_password else {})

    def _keys(self) -> list[tuple[str, str]]:
        keys = []
        for path in self._files("identityfile", self._settings.key):
            is_own = path in _listed(self._settings.key)
            file = path if is_own else self._expanded(path)
            keys.append(("identityfile", _escaped(path) if is_own else path))
            if copy := self._copy(file):
                keys[-1] = ("identityfile", copy)
                if os.path.exists(certificate := f"{file}-cert.pub"):
                    keys.append(("certificatefile", _escaped(certificate)))
        keys += (("certificatefile", path) for path in self._files("certificatefile", None))
        return [(name, _quoted(path)) for name, path in keys]

    def _timing(self) -> dict[str, str]:
        # sntrup761 takes much more processor time than any other key exchange, on both sides.
        exchanges = self._hop.option("kexalgorithms").split(",")
        return {
            "kexalgorithms": ",".join(sorted(exchanges, key=lambda name: "sntrup" in name)),
            "connectionattempts": "1",  # ctrun tries again by itself, for `reconnect` seconds
            "connecttimeout": str(timeout_of(self._settings)),
        }

    def _expanded(self, path: str) -> str:
        home = os.path.expanduser("~")
        return expand_tokens(os.path.expanduser(path), self._hop.named, self._hop.options, d=home)

    def _copy(self, path: str) -> str | None:
        if copy := self.copies.get(path) or copy_for_ssh(path):
            self.copies[path] = copy
        return copy.path if copy else None


def has_own_askpass(settings: SshSettings) -> bool:
    """Tell whether the user has a program that answers the prompts of ssh."""
    is_wanted = os.environ.get("SSH_ASKPASS_REQUIRE") in ("force", "prefer")
    return is_wanted and not (settings.password_env or settings.passphrase_env)


def timeout_of(settings: SshSettings) -> int:
    """Return link_timeout in whole seconds, and small enough for poll()."""
    return min(math.ceil(settings.link_timeout), 10**6)


def _listed(path: Path | None) -> list[str]:
    return [str(path)] if path else []


def _escaped(path: str) -> str:
    return path.replace("%", "%%")


def _quoted(path: str) -> str:
    return '"{}"'.format(path.replace("\\", "\\\\").replace('"', '\\"'))
