"""Reading a shell script as data: its commands, word by word. Nothing is ever run."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

UNKNOWN = "\0"
"""Marks a word whose value is known only when the script runs, such as `$1` or `$(date)`."""

MAX_WORD = 4096

_TOKEN = re.compile(
    r"""
      (?P<skip>      [^\S\n]+ | \\[^\S\n]*\n | \#[^\n]* )
    | (?P<redirect>  \d?[<>]&(?:\d|-) | (?P<to_file> &>>? | \d?>>? | \d?<<?<? ) )
    | (?P<separator> [\n;&|()] )
    | (?P<word> (?: '[^'\n]*' | "(?:\\"|[^"\n])*+" | `[^`\n]*` | \$\((?:[^()\n]|\([^()\n]*\))*+\)
                  | \$\{[^}\n]*\} | \\[ '"&;()] | \\(?![^\S\n]*\n) | [^\s;&|()<>'"`\\] )++ )
    | (?P<stray> . )
    """,
    re.VERBOSE,
)
_QUOTING = re.compile(
    r"""'(?P<single>[^']*)'|"(?P<double>(?:\\"|[^"])*)"|\\(?P<escaped>[ '"&;()])"""
)
_EXPANSION = re.compile(r"\$\{(\w+)(?::?[-=]([^}]*))?\}|\$([A-Za-z_]\w*)|\$[\d{(@*?#$!]|`")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)")
_PREFIXES = {"if", "then", "else", "elif", "do", "!", "{", "time", "export", "readonly", "local"}


@dataclass(frozen=True)
class ScriptCommand:
    line: int
    words: list[str]
    text: str
    """The command as written, without redirections."""


def commands(script: str, symbols: Mapping[str, str]) -> Iterator[ScriptCommand]:
    """Yield the script's commands. Assignments to the variables in `symbols` are ignored."""
    variables = dict(symbols)
    for line, raw in _raw_commands(script):
        while raw and (raw[0] in _PREFIXES or _ASSIGNMENT.match(raw[0])):
            if (assignment := _ASSIGNMENT.match(raw.pop(0))) and assignment[1] not in symbols:
                variables[assignment[1]] = "".join(_expand(assignment[2], variables, split=False))
        if words := [word for text in raw for word in _expand(text, variables, split=True)]:
            yield ScriptCommand(line, words, " ".join(raw))


def _raw_commands(script: str) -> Iterator[tuple[int, list[str]]]:
    words: list[str] = []
    line = first_line = 1
    names_a_file = False
    for token in _TOKEN.finditer(re.sub(r"\r\n?", "\n", script) + "\n"):
        if token["separator"]:
            if words:
                yield first_line, words
            words, names_a_file = [], False
        elif token["redirect"]:
            names_a_file = bool(token["to_file"])
        elif names_a_file and token["word"]:
            names_a_file = False
        elif not token["skip"]:
            first_line = first_line if words else line
            words.append(token["word"] or UNKNOWN)
        line += token[0].count("\n")


def _expand(text: str, variables: Mapping[str, str], split: bool) -> list[str]:
    """Remove quotes and expand variables. Other backslashes stay, as in Windows paths."""
    if not any(special in text for special in "'\"\\$`") and len(text) <= MAX_WORD:
        return [text]

    def expand(part: str, quoted: bool) -> str:
        def value(found: re.Match[str]) -> str:
            name, default = found[1] or found[3] or "", found[2]
            result = variables.get(name) or default
            result = variables.get(name, UNKNOWN) if result is None else result
            return result if quoted or not split else re.sub(r"\s+", "\n", result)

        return _EXPANSION.sub(value, part)

    word, position = "", 0
    for quote in _QUOTING.finditer(text[:MAX_WORD]):
        word += expand(text[position : quote.start()], quoted=False)
        double = expand((quote["double"] or "").replace('\\"', '"'), quoted=True)
        word += quote["single"] or quote["escaped"] or double
        position = quote.end()
    word += expand(text[position:MAX_WORD], quoted=False)
    if max(len(text), len(word)) > MAX_WORD:
        return [UNKNOWN]
    return [part for part in word.split("\n") if part]
