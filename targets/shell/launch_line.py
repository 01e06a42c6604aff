"""The command that starts a program: the launcher, with {program} and {args} filled in."""

import re
from collections.abc import Sequence

from ctrun.targets.config_table import ARGS, JOINED_ARGS, PLACEHOLDER, PROGRAM, placeholders_in
from ctrun.targets.errors import SetupError

# Neither a shell, nor QEMU's options, nor the start-up code of a C library changes such text.
_PLAIN = re.compile(r"[\w@%+=:./-]+")
_OPTION_FOR_PROGRAM = re.compile(rf"(--?[\w-]+=?)?{re.escape(PROGRAM)}")


class CannotJoin(SetupError):
    """Text that would not stay one word if it became a part of a longer word."""


def launch_line(launcher: Sequence[str], program: str, arguments: Sequence[str]) -> list[str]:
    """Return the words to run. What the launcher does not place itself goes at the end."""
    placed = placeholders_in(launcher)
    line: list[str] = []
    for word in (*launcher, *(each for each in (PROGRAM, ARGS) if each not in placed)):
        line += arguments if word == ARGS else [_filled(word, program, arguments)]
    return line


def _filled(word: str, program: str, arguments: Sequence[str]) -> str:
    if _OPTION_FOR_PROGRAM.fullmatch(word):
        return word.replace(PROGRAM, program)

    def joined(placeholder: re.Match[str]) -> str:
        if placeholder[0] == PROGRAM:
            advice = f"Move the program or the workdir, or make {PROGRAM} a word of its own."
            return _plain("the program's path", program, word, advice)
        advice = f"Rename that file, or make {ARGS} a word of its own, with no quotes."
        return " ".join(_plain("the argument", each, word, advice) for each in arguments)

    return PLACEHOLDER.sub(joined, ARGS if word == JOINED_ARGS else word)


def _plain(what: str, text: str, word: str, advice: str) -> str:
    if not _PLAIN.fullmatch(text):
        raise CannotJoin(
            f"the launcher cannot pass {what} {text!r} inside the word {word}. Only letters, "
            f"digits and _ @ % + = : . / - are sure to arrive unchanged.\n{advice}"
        )
    return text
