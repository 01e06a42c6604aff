"""The edits that lead from a reference file to the port's, and undoing some of them.

An edit is a run of changed tokens. So comments and layout are no edits, and a wrong constant can
be told from a renamed variable on the same line.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from ctrun.runner.vectors.bisect.c_text.source import NAME, CSource, Definition, Token

_MOST_TOKENS = 2000  # of a hunk that is compared token by token, which takes quadratic time
_STATEMENT_TOKENS = 200


@dataclass(frozen=True, order=True)
class Edit:
    file: str
    start: int
    end: int
    """Its place in the port's text."""
    original: str = field(compare=False)
    """What the reference has there."""
    hunk: int = field(compare=False)
    lines: range = field(compare=False)
    """In the port. For code that was removed, the line where it is missing."""
    inside: Definition | None = field(compare=False)
    names: frozenset[str] = field(compare=False)
    """Those that it adds or removes."""
    statement: frozenset[str] = field(compare=False)
    """The names before it in its statement."""

    def overlaps(self, other: "Edit") -> bool:
        is_across = self.start < other.end and other.start < self.end
        return self == other or (self.file == other.file and is_across)


def edits_of(file: str, good: CSource, bad: CSource) -> Iterator[Edit]:
    for hunk, old, new in _changed_runs(good, bad):
        yield _edit(file, hunk, good, old, bad, new)


def replaced_tokens(good: CSource, bad: CSource) -> Iterator[tuple[int, Token]]:
    """The positions of the reference's tokens that the port replaced, each with the new token."""
    for _, old, new in _changed_runs(good, bad):
        pairs = zip(reversed(old), reversed(new), strict=False)  # a name ends its declaration
        yield from ((theirs, bad.tokens[ours]) for theirs, ours in pairs)


def undo(text: str, edits: Iterable[Edit]) -> str:
    for edit in sorted(edits, reverse=True):
        text = text[: edit.start] + edit.original + text[edit.end :]
    return text


def _changed_runs(good: CSource, bad: CSource) -> Iterator[tuple[int, range, range]]:
    """The runs of tokens that differ, each with the number of its hunk."""
    theirs, ours = ([token.text for token in source.tokens] for source in (good, bad))
    for hunk, (old, new) in enumerate(_hunks(good, bad)):
        if len(old) + len(new) > _MOST_TOKENS:
            while old and new and theirs[old[0]] == ours[new[0]]:
                old, new = old[1:], new[1:]
            while old and new and theirs[old[-1]] == ours[new[-1]]:
                old, new = old[:-1], new[:-1]
        if len(old) + len(new) > _MOST_TOKENS and len(old) != len(new):
            yield hunk, old, new
            continue
        changes = _changes(theirs[old.start : old.stop], ours[new.start : new.stop])
        yield from ((hunk, old[in_old], new[in_new]) for in_old, in_new in changes)


def _hunks(good: CSource, bad: CSource) -> Iterator[tuple[range, range]]:
    """Compare statement by statement. Gives the tokens' positions in each pair of changed runs."""
    (old, old_starts), (new, new_starts) = _statements(good), _statements(bad)
    for tag, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield range(old_starts[a], old_starts[b]), range(new_starts[c], new_starts[d])


def _statements(source: CSource) -> tuple[list[str], list[int]]:
    """The text of each statement or directive, and the position of each one's first token."""
    tokens, starts = source.tokens, {0, len(source.tokens)}
    for index, token in enumerate(tokens):
        if token.is_directive:
            starts |= {index, index + 1}
        elif token.text in (";", "{", "}"):
            starts.add(index + 1)
    cuts = sorted(starts)
    return [" ".join(token.text for token in tokens[a:b]) for a, b in pairwise(cuts)], cuts


def _changes(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[slice, slice]]:
    if len(old) + len(new) > _MOST_TOKENS:  # a large table
        for differs, run in groupby(range(len(old)), lambda n: old[n] != new[n]):
            if differs and (places := list(run)):
                yield slice(places[0], places[-1] + 1), slice(places[0], places[-1] + 1)
        return
    # Macros are matched by name, so that each of two neighbours is an edit of its own.
    matcher = SequenceMatcher(None, [*map(_key, old)], [*map(_key, new)], autojunk=False)
    for tag, a, b, c, d in matcher.get_opcodes():
        if tag != "equal":
            yield slice(a, b), slice(c, d)
            continue
        for theirs, ours in zip(range(a, b), range(c, d), strict=True):
            if old[theirs] != new[ours]:
                yield slice(theirs, theirs + 1), slice(ours, ours + 1)


def _key(token: str) -> str:
    is_one_line_macro = token.startswith("# define ") and not token.endswith("\\")
    return " ".join(token.split()[:3]) if is_one_line_macro else token


def _edit(file: str, hunk: int, good: CSource, old: range, bad: CSource, new: range) -> Edit:
    removed, added = good.tokens[old.start : old.stop], bad.tokens[new.start : new.stop]
    theirs, ours = _between_neighbours(good, old), _between_neighbours(bad, new)
    if added:
        place = added[0].start
        lines = range(bad.line_of(place), bad.line_of(added[-1].start) + 1)
    else:
        place = ours[0]
        lines_down = good.line_of(removed[0].start) - good.line_of(theirs[0])
        line = min(bad.line_of(place) + lines_down, bad.line_of(min(ours[1], len(bad.text) - 1)))
        lines = range(max(line, 1), max(line, 1) + 1)
    # The port keeps its comments and layout around the edit, unless tokens could run together.
    is_code = removed and added and not any(each.is_directive for each in (*removed, *added))
    is_one_macro = [_key(each.text) for each in removed] == [_key(each.text) for each in added]
    if is_one_macro or (is_code and _touching(removed, theirs) == _touching(added, ours)):
        theirs, ours = (removed[0].start, removed[-1].end), (added[0].start, added[-1].end)
    inside = bad.definition_at(place) or (good.definition_at(removed[0].start) if removed else None)
    before = " ".join(t.text for t in bad.tokens[max(new.start - _STATEMENT_TOKENS, 0) : new.start])
    return Edit(
        file,
        *ours,
        good.text[slice(*theirs)],
        hunk,
        lines,
        inside,
        frozenset(NAME.findall(" ".join(token.text for token in (*removed, *added)))),
        frozenset(NAME.findall(re.split("[;{}]", before)[-1])),
    )


def _between_neighbours(source: CSource, run: range) -> tuple[int, int]:
    tokens = source.tokens
    start = tokens[run.start - 1].end if run.start else 0
    return start, tokens[run.stop].start if run.stop < len(tokens) else len(source.text)


def _touching(tokens: Sequence[Token], between: tuple[int, int]) -> tuple[bool, bool]:
    return tokens[0].start == between[0], tokens[-1].end == between[1]
