"""Giving the reference code the names that the port uses.

A renamed variable is then no edit, and a wrong line that uses it can be undone by itself.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ctrun.runner.vectors.bisect.c_text.edits import replaced_tokens
from ctrun.runner.vectors.bisect.c_text.source import NAME, CSource, Definition, Token

_BEFORE_A_USE = {"return", "else", "case", "goto", "do"}
_AFTER_A_DECLARATOR = {",", ";", "=", "[", ")", "}"}


class Rename(NamedTuple):
    old: str
    new: str
    function: Definition | None
    """For a local name, its function in the reference."""


def renames_in(good: CSource, bad: CSource) -> Iterator[Rename]:
    """Find the declarations that have another name in the port."""
    for index, token in replaced_tokens(good, bad):
        original = good.tokens[index]
        theirs, ours = good.definition_at(original.start), bad.definition_at(token.start)
        if not (theirs and ours):
            continue
        old, new = original.text, token.text
        if theirs.kind == ours.kind == "macro" and original.start == theirs.start:
            yield from (Rename(*pair, None) for pair in zip(theirs.names, ours.names, strict=False))
        elif not (NAME.fullmatch(old) and NAME.fullmatch(new)):
            continue
        elif old in theirs.names:
            yield Rename(old, new, None)
        elif not _is_declared(good.tokens, index):
            continue
        elif theirs.kind == "declaration":
            yield Rename(old, new, None)
        elif old not in _own_names(bad, ours) and new not in _own_names(good, theirs):
            yield Rename(old, new, theirs)


def renamed(good: CSource, bad: CSource, renames: Iterable[Rename]) -> CSource:
    """Apply those of the renames that the port has made in this file."""
    changes: dict[tuple[int, int], str] = {}
    for old, new, function in renames:
        if function:
            places = [(t.start, t.end) for t in _own_tokens(good, function) if t.text == old]
        elif old in good.names and old not in bad.names and new not in good.names:
            places = [match.span() for match in NAME.finditer(good.text) if match[0] == old]
        else:
            continue
        changes |= dict.fromkeys(places, new)
    text = good.text
    for (start, end), new in sorted(changes.items(), reverse=True):
        text = text[:start] + new + text[end:]
    return CSource(text) if changes else good


def new_locals(good: CSource, bad: CSource, function: Definition) -> set[str]:
    """The variables that a function of the port declares, and its original does not."""
    tokens = bad.tokens_of(function)
    declared = {token.text for index, token in enumerate(tokens) if _is_declared(tokens, index)}
    originals = (each for each in good.definitions if each.names == function.names)
    return declared.difference(*(_own_names(good, each) for each in originals))


def _is_declared(tokens: Sequence[Token], index: int) -> bool:
    before = next(
        (t.text for t in reversed(tokens[max(index - 4, 0) : index]) if t.text != "*"), ""
    )
    follows_a_type = bool(NAME.fullmatch(before)) and before not in _BEFORE_A_USE
    is_followed = index + 1 < len(tokens) and tokens[index + 1].text in _AFTER_A_DECLARATOR
    return is_followed and (follows_a_type or before in (",", "{"))


def _own_tokens(source: CSource, definition: Definition) -> Iterator[Token]:
    """The tokens of a definition, without the fields of structs."""
    tokens = source.tokens_of(definition)
    for index, token in enumerate(tokens):
        if not index or tokens[index - 1].text not in (".", "->"):
            yield token


def _own_names(source: CSource, definition: Definition) -> set[str]:
    return {token.text for token in _own_tokens(source, definition)}
