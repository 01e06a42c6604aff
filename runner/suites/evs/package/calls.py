"""The codec calls in a Readme script, each with the comparisons that follow it."""

import posixpath
import re
from dataclasses import dataclass, field

from ctrun.runner.files.archive import inner_path
from ctrun.runner.suites.evs.package.script import UNKNOWN, ScriptCommand, commands

_SYMBOLS = {name: f"${name}" for name in ("DEC_BIN", "ENC_BIN", "COD_BIN", "DIFF_BIN")}
_PROGRAMS = {
    "decoder": r"\$DEC_BIN|(.*[/\\])?EVS_dec(\.exe)?",
    "encoder": r"\$(ENC|COD)_BIN|(.*[/\\])?EVS_(cod|enc)(\.exe)?",
    "diff": r"\$DIFF_BIN|diff|cmp",
}
_MENTION = re.compile(
    r"\$\{?(DEC|ENC|COD|DIFF)_BIN|\bEVS_(dec|cod|enc)(?![\w]|\.txt)", re.IGNORECASE
)
_HIDDEN_CALL = re.compile(r'(`|\$\()\s*"?\$\{?(DEC|ENC|COD)_BIN')
# These may name a codec without calling it.
_HARMLESS = {"echo", "printf", "[", "[[", "test", "chmod", "which", "type", "ls", ":", "rem"}


class ScriptError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


@dataclass
class Call:
    line: int
    role: str
    arguments: list[str]
    references: dict[int, str] = field(default_factory=dict)
    """For each argument that a later line compares, the file that it is compared with."""

    def outputs(self) -> list[int]:
        """The indices of the arguments that name output files, with the main output first."""
        written = ("-tracefile", "-fec_cfg_file")
        options = enumerate(self.arguments[:-2], 1)
        return [len(self.arguments) - 1, *(i for i, word in options if word.lower() in written)]


def read_calls(script: str) -> list[Call]:
    calls: list[Call] = []
    writers: dict[str, tuple[Call, int]] = {}
    for command in commands(script, _SYMBOLS):
        role = _role(command)
        if role == "diff":
            _compare(command, writers)
        elif role:
            calls.append(call := Call(command.line, role, command.words[1:]))
            if len(call.arguments) < (4 if role == "encoder" else 3):
                raise ScriptError(call.line, f"too few arguments for the {role}")
            writers.update({_file_key(call.arguments[i]): (call, i) for i in call.outputs()})
    if hidden := _HIDDEN_CALL.search(re.sub(r"(?m)^[ \t]*#.*", "", script)):
        raise ScriptError(
            hidden.string.count("\n", 0, hidden.start()) + 1, "a codec call inside $()"
        )
    return calls


def _role(command: ScriptCommand) -> str | None:
    """Find which program a command runs. A doubtful line is an error, so no case is skipped."""
    program = command.words[0]
    for role, pattern in _PROGRAMS.items():
        if re.fullmatch(pattern, program, re.IGNORECASE):
            if any(UNKNOWN in word for word in command.words):
                raise ScriptError(
                    command.line, f"an unset variable or open quote in: {command.text}"
                )
            return role
    if program in (".", "source"):
        raise ScriptError(command.line, "it includes another script, which may hold more cases")
    mentions_codec = _MENTION.search(" ".join([command.text, *command.words]))
    by_variable = command.text.lstrip('"').startswith("$") and (
        UNKNOWN in program or len(command.words) > 3
    )
    if (mentions_codec or by_variable) and program.lower() not in _HARMLESS:
        raise ScriptError(command.line, f"cannot tell what this runs: {command.text}")
    return None


def _compare(command: ScriptCommand, writers: dict[str, tuple[Call, int]]) -> None:
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    written = [word for word in operands if _file_key(word) in writers]
    if len(operands) != 2 or len(written) != 1:
        raise ScriptError(
            command.line, f"this should compare one output with its reference: {command.text}"
        )
    call, argument = writers[_file_key(written[0])]
    operands.remove(written[0])
    if _file_key(call.references.setdefault(argument, operands[0])) != _file_key(operands[0]):
        raise ScriptError(command.line, f"{written[0]} was already compared with another file")


def _file_key(path: str) -> str:
    return (inner_path(path) or posixpath.normpath(path)).casefold()
