"""A launcher's words: reading them from the config, and filling in {program} and {args}."""

import re
import shlex
from collections.abc import Iterator, Sequence
from io import StringIO
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from ctrun.targets.errors import SetupError

PROGRAM, _ARGS = "{program}", "{args}"
_JOINED_ARGS = "'{args}'"
"""The word that stands for all arguments as one word."""
_PLACEHOLDER = re.compile(r"(?<!\$)\{(?:program|args)\}")  # ${args} is a shell's variable
# Neither a shell, nor QEMU's options, nor the start-up code of a C library changes such text.
_PLAIN = re.compile(r"[\w@%+=:./-]+")
_OPTION_FOR_PROGRAM = re.compile(rf"(--?[\w-]+=?)?{re.escape(PROGRAM)}")


class CannotJoin(SetupError):
    """Text that would not stay one word if it became a part of a longer word."""


def launch_line(launcher: Sequence[str], program: str, arguments: Sequence[str]) -> list[str]:
    """Return the words to run. What the launcher does not place itself goes at the end."""
    placed = _placeholders_in(launcher)
    line: list[str] = []
    for word in (*launcher, *(each for each in (PROGRAM, _ARGS) if each not in placed)):
        line += arguments if word == _ARGS else [_filled(word, program, arguments)]
    return line


def _filled(word: str, program: str, arguments: Sequence[str]) -> str:
    if _OPTION_FOR_PROGRAM.fullmatch(word):
        return word.replace(PROGRAM, program)

    def joined(placeholder: re.Match[str]) -> str:
        if placeholder[0] == PROGRAM:
            advice = f"Move the program or the workdir, or make {PROGRAM} a word of its own."
            return _plain("the program's path", program, word, advice)
        advice = f"Rename that file, or make {_ARGS} a word of its own, with no quotes."
        return " ".join(_plain("the argument", each, word, advice) for each in arguments)

    return _PLACEHOLDER.sub(joined, _ARGS if word == _JOINED_ARGS else word)


def _plain(what: str, text: str, word: str, advice: str) -> str:
    if not _PLAIN.fullmatch(text):
        raise CannotJoin(
            f"the launcher cannot pass {what} {text!r} inside the word {word}. Only letters, "
            f"digits and _ @ % + = : . / - are sure to arrive unchanged.\n{advice}"
        )
    return text


def _placeholders_in(words: Sequence[str]) -> list[str]:
    return [found for word in words for found in _PLACEHOLDER.findall(word)]


def _split(text: str) -> Iterator[str]:
    """Split as `shlex.split` does, but keep the difference between {args} and '{args}'."""
    lexer = shlex.shlex(stream := StringIO(text), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    start = 0
    for word in lexer:
        is_quoted = text[start : stream.tell()].strip() != word
        yield _JOINED_ARGS if word == _ARGS and is_quoted else word
        start = stream.tell()


def _simplest(words: list[str]) -> list[str]:
    """Drop placeholders that stand where they would go anyway, so `wine {program}` is `wine`."""
    for end in ([PROGRAM, _ARGS], [PROGRAM]):
        if words[-len(end) :] == end == _placeholders_in(words):
            return words[: -len(end)]
    if _placeholders_in(words[:1]):
        raise ValueError(f"it must start with a command, such as env, and not with {words[0]}")
    return words


LauncherWords = Annotated[
    list[str],
    BeforeValidator(lambda value: list(_split(value)) if isinstance(value, str) else value),
    AfterValidator(_simplest),
]
