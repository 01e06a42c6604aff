"""Logging in on a console in any state, and starting pump.sh there.

This code never looks for the shell's prompt. Each step is repeated until the board confirms it,
with an answer that cannot be mistaken for the echo of the command.
"""

import hashlib
import os
import re
import secrets
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass

from ctrun.targets.errors import LabFault, SetupError
from ctrun.targets.kinds.serial.line import Line
from ctrun.targets.kinds.serial.settings import SerialSettings
from ctrun.targets.log import without_secrets
from ctrun.targets.settings import read_secret
from ctrun.targets.shell.shell import shell_script

_INTERRUPT = "\x03"
_LEAVE = "#\n#ctrun-leave\n"
# Escapes, and kernel messages, which may follow a prompt.
_NOISE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\r|\[ {0,8}\d{1,8}\.\d{6}\][^\n]*\n?")
_LOGIN = re.compile(r"(?<!Last )[Ll]ogin:\s*\Z")
_PASSWORD = re.compile(r"[Pp]assword:\s*\Z")
_REFUSAL = re.compile(r"Login incorrect|Authentication failure")
_HELD = re.compile(r"ctrun holds this")
_ALGORITHMS = ("md5", "sha256", "sha1")
_MOMENT, _ANSWER, _LOGIN_DELAY = 0.1, 2.0, 10.0  # seconds of silence
_MAX_REFUSALS = 3  # noise may damage a password
_MAX_HEARD = 2**14
_SHORTEST_PIECE, _LONGEST_PIECE = 100, 2000
_UNTYPABLE = re.compile(rb"[^ -~]|\\|(?<= ) ")


@dataclass(frozen=True)
class Pump:
    tag: str
    algorithm: str
    has_base64: bool


class Console:
    def __init__(self, line: Line, name: str, settings: SerialSettings) -> None:
        self._line, self._settings, self._table = line, settings, f"targets.{name}"
        self._password = read_secret(settings.password_env, f"{self._table}.password_env")
        self._give_up = time.monotonic() + settings.link_timeout
        self._last_chance = time.monotonic() + 10 * settings.link_timeout
        self._refusals = 0
        self._probes_without_digest = 0
        self._last_heard = ""
        self._password_may_echo = False

    def start_pump(self, command: Sequence[str]) -> Pump:
        heard = self._listen(_MOMENT)
        while time.monotonic() < self._give_up:
            if not _prompts(heard):
                # The interrupt ends an open quote, and drops a line that someone left half typed.
                heard = self._say(_INTERRUPT, _MOMENT) + self._say("\n", _MOMENT)
            if _HELD.search(heard):
                heard = self._say(_LEAVE, _ANSWER, r"\w left")
            elif _PASSWORD.search(heard):  # the prompt is for a user name that we did not type
                heard = self._say("\n", _LOGIN_DELAY, _LOGIN.pattern)
            elif not (_LOGIN.search(heard) and _REFUSAL.search(heard := self._log_in())):
                algorithm, heard = self._probe()
                if algorithm and (pump := self._load(algorithm, command)):
                    return pump
        raise LabFault(self._what_went_wrong())

    def _log_in(self) -> str:
        self._line.log.step(f"logging in as {self._settings.user}")
        heard = self._say(f"{self._settings.user}\n", _LOGIN_DELAY, r"\n\s*\S")
        if not _PASSWORD.search(heard):
            heard += self._listen(5 * _MOMENT)
        if not _PASSWORD.search(heard):
            return heard
        self._listen(_MOMENT)  # login drops what is typed before it has turned the echo off
        self._password_may_echo = bool(self._password)
        shown = "(the password)" if self._password else "(no password: password_env gives none)"
        self._say(f"{self._password or ''}\n", _MOMENT, logged_as=shown)
        # A refusal takes seconds, and a shell would answer sooner.
        heard = self._say("echo $((6*7))in\n", _LOGIN_DELAY, f"42in|{_REFUSAL.pattern}")
        if "42in" in heard or _REFUSAL.search(heard):
            self._note_progress()
        if _REFUSAL.search(heard):
            self._refusals += 1
            self._line.log.step("the login was refused")
            heard += self._listen(_ANSWER, _LOGIN.pattern)
        if self._refusals >= _MAX_REFUSALS:
            raise SetupError(
                f"the board refused the login of {self._settings.user}.\n"
                f"Check user and password_env in {self._table}."
            )
        return heard

    def _probe(self) -> tuple[str | None, str]:
        """Return a hash that the shell has, and its answer. No quotes: noise could drop one."""
        word = secrets.token_hex(4)
        tools = "||".join(f"{algorithm}sum" for algorithm in _ALGORITHMS)
        until = f"{word}42|{_PASSWORD.pattern}|{_HELD.pattern}"
        heard = self._say(f"echo {word}|({tools});echo {word}$((6*7))\n", _ANSWER, until)
        for algorithm in _ALGORITHMS:
            if hashlib.new(algorithm, f"{word}\n".encode()).hexdigest() in heard:
                return algorithm, heard
        self._probes_without_digest += f"{word}42" in heard and heard.count("not found") >= 3
        if self._probes_without_digest > 1:
            raise self._lacks("md5sum, sha1sum or sha256sum")
        return None, heard

    def _load(self, algorithm: str, command: Sequence[str]) -> Pump | None:
        tag, workdir = secrets.token_hex(3), self._settings.workdir or "."
        script = (
            f"tag={tag} digest={algorithm}sum workdir={shlex.quote(workdir)}\n"
            f"set -- {shlex.join(command)}\n{shell_script('kinds/serial/pump.sh')}\n"
        )
        text = _UNTYPABLE.sub(_escaped, os.fsencode(script)).decode()
        # The script is typed as comments. A piece is accepted if the checksum so far matches.
        loader = (
            f"s=;while [ ${{#s}} != {len(text)} ]&&echo $0 ${{#s}} ${{#s}}&&read -r k p;do "
            f'case ${{#k}}#$(printf %s "$s$p"|{algorithm}sum) in "13$k"*)s=$s$p;esac;done;'
            f'[ ${{#s}} = {len(text)} ]&&eval "$(printf %b "$s")"'
        )
        answer = re.compile(rf"{tag} (?:(up|lacks) (\w+) \2|(\d{{1,5}}) \3)\n")
        self._line.log.step("a shell answers; typing the script pump.sh")
        heard = self._say(f"sh -c '{loader}' {tag}\n", _ANSWER, answer.pattern)
        size, taken, silences = min(_LONGEST_PIECE, self._settings.baud // 10), -1, 0
        while not ((state := answer.search(heard)) and state[1]):
            silences = 0 if state else silences + 1
            if silences > 1 or (taken < 0 and not state) or time.monotonic() > self._give_up:
                return None
            if state and taken < int(state[3]) < len(text):
                taken = int(state[3])
                self._note_progress()
            else:
                size = max(size // 2, _SHORTEST_PIECE)
            end = min(taken + size, len(text))
            while " " in text[end - 1 : end + 1]:  # `read` would drop it
                end -= 1
            checksum = hashlib.new(algorithm, text[:end].encode()).hexdigest()[:12]
            piece = f"#{checksum} {text[taken:end]}\n"
            heard = self._say(piece, _ANSWER, answer.pattern, f"({end - taken} bytes of pump.sh)")
        if state[1] == "lacks":
            raise self._lacks(state[2])
        return Pump(tag, algorithm, state[2] == "base64")

    def _note_progress(self) -> None:
        self._give_up = min(time.monotonic() + self._settings.link_timeout, self._last_chance)

    def _say(self, text: str, silence: float, until: str | None = None, logged_as: str = "") -> str:
        self._line.log.sent(logged_as or text.strip() or "(Enter)")
        self._line.write(text.encode())
        return self._listen(silence, until)

    def _listen(self, silence: float, until: str | None = None) -> str:
        """Read until the pattern appears, or the console is silent."""
        received, heard, quiet_at = b"", "", time.monotonic() + silence
        while time.monotonic() < min(quiet_at, self._give_up + silence):
            if more := self._line.read(quiet_at - time.monotonic()):
                received, quiet_at = (received + more)[-_MAX_HEARD:], time.monotonic() + silence
                heard = _NOISE.sub("", received.decode(errors="replace"))
                if until and re.search(until, heard):
                    break
        self._note_output(received.decode(errors="backslashreplace"))
        return heard

    def _note_output(self, printed: str) -> None:
        """Log what the console printed, less the line on which the password was typed."""
        if self._password_may_echo:
            _, line_ended, printed = _NOISE.sub("", printed).partition("\n")
            self._password_may_echo = not line_ended
        self._line.log.received(printed)
        self._last_heard = _NOISE.sub("", printed).strip() or self._last_heard

    def _lacks(self, what: str) -> SetupError:
        if what == "tmp":
            return SetupError(f"no folder can be written.\nSet {self._table}.workdir to one.")
        return SetupError(f"the target has no {what}.\nInstall busybox or coreutils there.")

    def _what_went_wrong(self) -> str:
        heard = without_secrets(self._last_heard)[-60:]
        said = f"gives no shell. The last thing it printed is {heard!r}" if heard else "is silent"
        return (
            f"the console on {self._line.name} {said}.\n"
            f"Check the board's power, and port, baud and protocol in {self._table}."
        )


def stop_pump(line: Line, pump: Pump, grace: float) -> None:
    """Stop pump.sh. If this fails, the next run finds it and stops it."""
    give_up, ask_at, heard = time.monotonic() + grace, 0.0, b""
    while time.monotonic() < give_up and not re.search(
        rb"%b left|#ctrun" % pump.tag.encode(), heard
    ):
        if time.monotonic() >= ask_at:
            line.write(_LEAVE.encode())
            ask_at = time.monotonic() + _ANSWER
        heard = heard[-100:] + line.read(give_up - time.monotonic())


def _escaped(byte: re.Match[bytes]) -> bytes:
    return rb"\n" if byte[0] == b"\n" else rb"\0%03o" % ord(byte[0])


def _prompts(heard: str) -> bool:
    return any(pattern.search(heard) for pattern in (_LOGIN, _PASSWORD, _HELD))
