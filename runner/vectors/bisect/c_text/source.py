"""Enough of C's syntax to compare two files, and to say which function a place is in.

The text is not preprocessed, since each compiler would bring its own system headers. So a macro
can mislead this reader, and give a function a wrong name. A link still checks which code is guilty.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

_TOKEN = re.compile(
    r"""/\*.*?(?:\*/|\Z) | //(?:\\\n|[^\n])* | \\\n | \n
    | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \.?\d(?:[eEpP][+-]|[\w.])* | \w+
    | <<=? | >>=? | \+\+ | -- | -> | && | \|\| | \#\# | \.\.\. | [-+*/%&|^<>=!]= | \S""",
    re.VERBOSE | re.DOTALL,
)
NAME = re.compile(r"\b[A-Za-z_]\w*")
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(?:["<]([^">\n]+)|\w)', re.MULTILINE)
_ANNOTATIONS = {"__attribute__", "__attribute", "__declspec", "asm", "__asm__", "_Alignas"}
_QUALIFIERS = {"const", "volatile", "register", "restrict", "__restrict", "__restrict__"}
_OPENING, _CLOSING = {"(", "[", "{"}, {")", "]", "}"}

Kind: TypeAlias = Literal["function", "variable", "prototype", "declaration", "macro"]


class Token(NamedTuple):
    text: str
    start: int
    end: int
    is_directive: bool = False
    """One line of a preprocessor directive is one token."""


@dataclass(frozen=True)
class Definition:
    """A function, variable, declaration or macro at the top level of a file."""

    kind: Kind
    names: tuple[str, ...]
    start: int
    end: int
    outer: tuple[Token, ...]
    """Its tokens that are in no brackets, with the outermost brackets themselves."""

    @property
    def is_static(self) -> bool:
        return any(token.text == "static" for token in self.outer)


def source_text(content: bytes) -> str:
    """Decode a source file so that any bytes survive, without its BOM and with plain newlines."""
    return content.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")


def included_names(text: str) -> set[str]:
    """The file names of its #include lines, without folders. "" stands for a macro."""
    return {re.split(r"[/\\]", path)[-1] for path in _INCLUDE.findall(text)}


class CSource:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def tokens(self) -> list[Token]:
        return list(_tokens(self.text))

    @cached_property
    def names(self) -> set[str]:
        return set(NAME.findall(" ".join(token.text for token in self.tokens)))

    @cached_property
    def definitions(self) -> list[Definition]:
        return sorted(_definitions(self.tokens), key=lambda each: each.start)

    @cached_property
    def exported(self) -> set[str]:
        """The functions and variables that other files can link with."""
        linked = (each for each in self.definitions if each.kind in ("function", "variable"))
        return {name for each in linked if not each.is_static for name in each.names}

    @cached_property
    def signatures(self) -> dict[str, list[str]]:
        """The head of each exported function, without the words that cannot change a call."""
        return {
            each.names[0]: [
                token.text
                for token in self.tokens_of(each)
                if token.start < each.outer[-2].start and token.text not in _QUALIFIERS
            ]
            for each in self.definitions
            if each.kind == "function" and not each.is_static
        }

    def definition_at(self, offset: int) -> Definition | None:
        after = bisect_right(self.definitions, offset, key=lambda each: each.start)
        found = self.definitions[after - 1] if after else None
        return found if found and offset < found.end else None

    def tokens_of(self, definition: Definition) -> list[Token]:
        first, last = (
            bisect_left(self.tokens, offset, key=lambda token: token.start)
            for offset in (definition.start, definition.end)
        )
        return self.tokens[first:last]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]


def _tokens(text: str) -> Iterator[Token]:
    line: list[re.Match[str]] = []  # of a directive
    starts_a_line, in_directive = True, False
    for match in _TOKEN.finditer(text + "\n"):
        word = match[0]
        if word in ("\n", "\\\n"):
            line += [match] if in_directive and word != "\n" else []
            if line:
                yield _directive(line)
            line, starts_a_line = [], word == "\n"
            in_directive &= not starts_a_line
        elif not word.startswith(("/*", "//")):
            in_directive |= starts_a_line and word == "#"
            starts_a_line = False
            if in_directive:
                line.append(match)
            else:
                yield Token(word, match.start(), match.end())


def _directive(line: Sequence[re.Match[str]]) -> Token:
    words = [match[0].removesuffix("\n") for match in line]
    end = line[-1].start() + len(words[-1])
    # `#define f(x)` takes an argument, and `#define f (x)` does not.
    if words[:2] == ["#", "define"] and words[3:4] == ["("] and line[2].end() == line[3].start():
        words[2:4] = [words[2] + "("]
    return Token(" ".join(words), line[0].start(), end, True)


@dataclass
class _Reading:
    """The definition that is being read."""

    depth: int = 0
    outer: tuple[Token, ...] = ()
    pointers: tuple[str, ...] = ()
    """The names in `(*name)`."""


def _definitions(tokens: Sequence[Token]) -> list[Definition]:
    found: list[Definition] = []
    now, open_ifs = _Reading(), list[tuple[_Reading, bool]]()
    for index, token in enumerate(tokens):
        text = token.text
        if token.is_directive:
            keyword = text.removeprefix("# ").partition(" ")[0] if text[0] == "#" else ""
            if keyword in ("if", "ifdef", "ifndef"):
                open_ifs.append((replace(now), text == "# if 0"))
            elif keyword in ("else", "elif") and open_ifs:  # both branches may open a block
                now, open_ifs[-1] = replace(open_ifs[-1][0]), (open_ifs[-1][0], False)
            elif keyword == "endif" and open_ifs:
                before, is_unused = open_ifs.pop()
                now = before if is_unused else now
            elif keyword == "define" and not now.outer:
                found.append(_macro(tokens, index))
            continue
        if text == "{" and [each.text for each in now.outer] == ["extern", '"C"']:
            now = _Reading()
            continue
        if text == "{" and not now.outer:
            now.outer = _old_style_head(found)
        if text in _CLOSING:
            if not now.depth:
                continue
            now.depth -= 1
        if not now.depth:
            now.outer += (token,)
        elif tokens[index - 1].text == "*" and tokens[index - 2] == now.outer[-1]:
            now.pointers += (text,)
        now.depth += text in _OPENING
        if not now.depth and (text == ";" or (text == "}" and _has_a_body(now.outer))):
            if len(now.outer) > 1:
                found.append(_definition(now.outer, now.pointers))
            now = _Reading()
    return found


def _old_style_head(found: list[Definition]) -> tuple[Token, ...]:
    """Take back `f(a, b) int a; int b;`, which looked like a prototype and a variable."""
    start = len(found) - 1
    while start >= 0 and found[start].kind == "variable":
        start -= 1
    if start < 0 or found[start].kind != "prototype":
        return ()
    head = found[start].outer
    del found[start:]
    return head


def _macro(tokens: Sequence[Token], first: int) -> Definition:
    last = first
    while tokens[last].text.endswith("\\") and last + 1 < len(tokens):
        last += 1
    names = tuple(NAME.findall(tokens[first].text)[1:2])
    return Definition("macro", names, tokens[first].start, tokens[last].end, ())


def _has_a_body(outer: Sequence[Token]) -> bool:
    words = [token.text for token in outer]
    if "=" in words or not _called(words):
        return False
    return words[-3] in (")", ";") or {"struct", "union", "enum"}.isdisjoint(words)


def _called(words: Sequence[str]) -> list[str]:
    """The names before a parenthesis. Those in capitals may be macros, so they come first."""
    before = (word for word, after in pairwise(words) if after == "(")
    names = (word for word in before if NAME.fullmatch(word) and word not in _ANNOTATIONS)
    return sorted(names, key=lambda name: not name.isupper())


def _definition(outer: Sequence[Token], pointers: Sequence[str]) -> Definition:
    words = [token.text for token in outer]
    kind: Kind = "variable"
    names = list(pointers) or _declared(words)
    if words[-1] == "}":
        kind, names = "function", _called(words)[-1:]
    elif "typedef" in words or (words[-2] == "}" and "=" not in words):
        kind = "declaration"
    elif "=" not in words and not pointers and _called(words):
        kind, names = "prototype", _called(words)[-1:]
    elif "=" not in words and (
        "extern" in words or (words[0] in ("struct", "union") and len(words) < 4)
    ):
        kind = "declaration"
    return Definition(kind, tuple(names), outer[0].start, outer[-1].end, tuple(outer))


def _declared(words: Sequence[str]) -> list[str]:
    """The last name of each declarator, before its size or initial value."""
    names = []
    for declarator in " ".join(words).split(" , "):
        plain = re.sub(r"\w+ \( \)", "", re.split(r" [=[] ", declarator)[0])
        names += NAME.findall(plain)[-1:]
    return names
