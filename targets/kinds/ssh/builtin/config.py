"""Reading ~/.ssh/config without `ssh`. What could name another machine and is not known here is
refused. Paramiko's own reader takes the words of a comment for host names.
"""

import difflib
import glob
import os
import re
import shlex
import subprocess
from pathlib import Path

from ctrun.targets.errors import SetupError
from ctrun.targets.kinds.ssh.route import Destination, Options, expand_tokens
from ctrun.targets.lifecycle.owner import local_user

_LINE = re.compile(r"\s*(\w+)(?:\s*=\s*|\s+)(.*?)\s*")
_BEFORE_COMMENT = re.compile(r"""(?:\s*(?!#)(?:"[^"]*"|'[^']*'|\S)++)*""")
_MAX_INCLUDE_DEPTH = 16  # as OpenSSH
_SINGLE = {"hostname", "port", "user", "hostkeyalias", "identitiesonly", "canonicalizehostname"}
_CHOOSING_THE_MACHINE = (
    "host",
    "match",
    "include",
    "hostname",
    "port",
    "user",
    "proxycommand",
    "proxyjump",
)
_DEFAULT_FILES = {
    "identityfile": ["~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"],
    "userknownhostsfile": ["~/.ssh/known_hosts", "/etc/ssh/ssh_known_hosts"],
}


def read_config(named: Destination) -> Options:
    path = Path(os.path.expanduser("~/.ssh/config"))
    try:
        return _Reader(named, path).options()
    except (OSError, ValueError) as error:
        raise SetupError(f"{path}: {error}.") from None


def matches(name: str, patterns: list[str]) -> bool:
    """Match as ssh does: with * and ?, and a pattern that starts with ! excludes."""
    hits = [
        pattern
        for pattern in patterns
        if re.fullmatch(
            re.escape(pattern.lstrip("!")).replace(r"\*", ".*").replace(r"\?", "."), name
        )
    ]
    return bool(hits) and not any(hit.startswith("!") for hit in hits)


class _Reader:
    def __init__(self, named: Destination, path: Path) -> None:
        self._named, self._path = named, path
        given = {"port": named.port, "user": named.user}
        self._found = {name: [str(value)] for name, value in given.items() if value}
        self._host = named.host
        self._wants_final_pass = self._is_final_pass = False

    def options(self) -> Options:
        if os.path.exists(self._path):
            self._read(self._path, 0, is_used=True)
        if self._wants_final_pass:
            self._host, self._is_final_pass = self._so_far()["hostname"][0], True
            self._found["hostname"] = [self._host.replace("%", "%%")]
            self._read(self._path, 0, is_used=True)
        options = self._so_far()
        if not options["port"][0].isdecimal():
            raise ValueError(f"{options['port'][0]!r} is not a port")
        if options.get("canonicalizehostname", ["no"])[0].lower() not in ("no", "false"):
            raise ValueError("CanonicalizeHostname needs a working ssh program")
        for name, usual in _DEFAULT_FILES.items():
            options[name] = [os.path.expanduser(self._expand(p)) for p in options.get(name, usual)]
        return {name: values for name, values in options.items() if values != ["none"]}

    def _so_far(self) -> dict[str, list[str]]:
        options = {"hostname": ["%h"], "port": ["22"], "user": [local_user()], **self._found}
        hostname = expand_tokens(options["hostname"][0], self._named, options, h=self._named.host)
        return {**options, "hostname": [hostname if "%" in hostname else hostname.lower()]}

    def _expand(self, text: str) -> str:
        home = os.path.expanduser("~")
        return expand_tokens(text, self._named, self._so_far(), d=home, u=local_user())

    def _read(self, path: Path, depth: int, is_used: bool) -> None:
        """A file that a block for another host includes can still ask for the final pass."""
        if depth > _MAX_INCLUDE_DEPTH:
            raise ValueError(f"Include is nested more than {_MAX_INCLUDE_DEPTH} deep")
        applies = is_used
        for line in filter(None, map(_LINE.fullmatch, path.read_text("utf-8-sig").splitlines())):
            keyword, rest = line[1].lower(), line[2]
            meant = difflib.get_close_matches(keyword, _CHOOSING_THE_MACHINE, 1, 0.75)
            if meant not in ([], [keyword]):
                raise ValueError(f"{line[1]} is not an option, but {meant[0]} is")
            if keyword == "host":
                applies = is_used and matches(self._host, _words(rest))
            elif keyword == "match":
                applies = self._match(_words(rest), is_used)
            elif keyword == "include":
                for word in _words(rest):
                    pattern = self._path.parent / os.path.expanduser(word)
                    for file in sorted(glob.glob(str(pattern))):
                        self._read(Path(file), depth + 1, applies)
            elif applies:
                self._set(keyword, rest)

    def _set(self, keyword: str, rest: str) -> None:
        if keyword == "identityfile":
            self._found[keyword] = [*dict.fromkeys([*self._found.get(keyword, []), *_words(rest)])]
        elif keyword == "proxycommand" and self._found.get("proxyjump", ["none"]) == ["none"]:
            self._found.setdefault(keyword, [rest])
        elif keyword == "proxyjump" and "proxycommand" not in self._found:
            self._found.setdefault(keyword, _words(rest)[:1])
        elif keyword in _SINGLE or keyword == "userknownhostsfile":
            self._found.setdefault(keyword, _words(rest))

    def _match(self, words: list[str], applies: bool) -> bool:
        rest = iter(words)
        for word in rest:
            criterion, options = word.lower().removeprefix("!"), self._so_far()
            hosts = {"host": options["hostname"][0], "originalhost": self._named.host.lower()}
            users = {"user": options["user"][0], "localuser": local_user()}
            if criterion in ("all", "canonical", "final"):
                self._wants_final_pass |= criterion == "final"
                holds = criterion == "all" or self._is_final_pass
            elif criterion in hosts:
                holds = matches(hosts[criterion], next(rest, "").lower().split(","))
            elif criterion in users:
                holds = matches(users[criterion], next(rest, "").split(","))
            elif criterion == "exec":
                command = self._expand(next(rest, "false"))
                holds = applies and _succeeds(command)
            else:
                raise ValueError(f"Match {word} needs a working ssh program")
            applies &= holds != word.startswith("!")
        return applies


def _words(rest: str) -> list[str]:
    before_comment = _BEFORE_COMMENT.match(rest)
    if not (before_comment and (words := shlex.split(before_comment[0]))):
        raise ValueError("an option has no value")
    return words


def _succeeds(command: str) -> bool:
    nothing = subprocess.DEVNULL
    return subprocess.call(command, shell=True, stdin=nothing, stdout=nothing) == 0
