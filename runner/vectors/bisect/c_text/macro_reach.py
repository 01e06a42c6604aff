"""Which files the change of a macro can reach. The others need not be compiled again."""

from collections.abc import Sequence
from functools import cache

from ctrun.runner.vectors.bisect.c_text.edits import Edit
from ctrun.runner.vectors.bisect.c_text.source import NAME, CSource, Definition


def changed_macros(edit: Edit, port: CSource) -> set[str] | None:
    """The macros that an edit defines in another way. None if it changes anything else."""
    sides = [CSource(text) for text in (edit.original, port.text[edit.start : edit.end])]
    if not all(token.text.startswith("# define ") for side in sides for token in side.tokens):
        return None
    return {name for side in sides for macro in side.definitions for name in macro.names}


def reaches(macros: set[str], text: str, headers: Sequence[CSource]) -> bool:
    """Whether a file's text uses one of the macros, directly or through its headers."""
    used = {*NAME.findall(text)}.union(*(_index(header)[0] for header in headers))
    new = used
    while new and used.isdisjoint(macros):
        found = (_index(header)[1].get(name, ()) for header in headers for name in new)
        new = set[str]().union(*found) - used
        used |= new
    # A macro that pastes tokens can make any name.
    return "##" in text or not used.isdisjoint({*macros, "##"})


@cache
def _index(header: CSource) -> tuple[set[str], dict[str, set[str]]]:
    """The names that a header uses in any case, and those that each of its definitions uses."""
    always, by_name = set[str](), dict[str, set[str]]()
    for token in header.tokens:
        names = {*NAME.findall(token.text), *(["##"] if "##" in token.text else [])}
        around = header.definition_at(token.start)
        if around and around.names and _counts_only_if_used(around):
            for name in around.names:
                by_name.setdefault(name, set()).update(names)
        else:
            always |= names
    return always, by_name


def _counts_only_if_used(definition: Definition) -> bool:
    is_extern = definition.kind == "declaration" and definition.outer[0].text == "extern"
    return is_extern or definition.kind in ("macro", "prototype")
