"""Cutting a C file in two, so that each compiler builds some of its functions and tables.

This works on the source. So it reaches static functions, which an object may not have any more,
and it needs nothing from the toolchain.
"""

from collections.abc import Collection, Iterator

from ctrun.runner.vectors.bisect.c_text.source import NAME, CSource, Definition

_LINKAGE = {"static", "inline", "__inline", "__inline__", "extern"}
_PREFIX = "ctrun_split_"

_Change = tuple[int, int, str]


def movable_names(source: CSource) -> list[str]:
    """The functions and variables that can be taken from one side or the other."""
    return list(dict.fromkeys(each.names[0] for each in source.definitions if _is_movable(each)))


def half_of(source: CSource, kept: Collection[str]) -> str:
    """Keep these definitions, and turn the others into declarations."""
    shared = _shared_statics(source, kept)
    changes: list[_Change] = []
    for each in source.definitions:
        is_left_out = _is_movable(each) and each.names[0] not in kept
        if is_left_out or shared.intersection(each.names):
            changes += [(t.start, t.end, "") for t in each.outer if t.text in _LINKAGE]
        if is_left_out:
            changes += _as_declaration(each)
    text = source.text
    for start, end, new in sorted(changes, reverse=True):
        # A declaration keeps the directives of its body, since an #if there may end after it.
        inner = [t for t in source.tokens if t.is_directive and start <= t.start < end]
        directives = "".join(f"\n{source.text[each.start : each.end]}" for each in inner)
        text = text[:start] + new + directives + "\n" * bool(inner) + text[end:]
    # Another file may use the same name as a static one that now needs linking.
    renamed = "".join(f"#define {name} {_PREFIX}{name}\n" for name in sorted(shared))
    return f"{renamed}#line 1\n{text}\n"


def _is_movable(definition: Definition) -> bool:
    """A static constant is not movable: each half has a copy, which its compiler can fold."""
    words = [token.text for token in definition.outer]
    declarator = words[: words.index("=")] if "=" in words else words
    after_pointers = " ".join(declarator).rpartition("*")[2].split()
    is_copied = definition.is_static and "const" in after_pointers
    is_variable = definition.kind == "variable" and not is_copied
    return bool(definition.names) and (definition.kind == "function" or is_variable)


def _shared_statics(source: CSource, kept: Collection[str]) -> set[str]:
    """The static names that the other half may use. The rest can still be inlined as before."""
    movable = [each for each in source.definitions if _is_movable(each)]
    used: dict[bool | None, set[str]] = {True: set(), False: set(), None: set()}
    for each in (each for each in source.definitions if each.kind != "prototype"):
        side = each.names[0] in kept if _is_movable(each) else None
        used[side].update(NAME.findall(source.text, each.start, each.end))
    static = {name for each in source.definitions if each.is_static for name in each.names}
    everywhere = used[None] if used[True] and used[False] else set()
    return {
        name
        for each in movable
        if static.intersection(each.names)
        if (used[each.names[0] not in kept] | everywhere).intersection(each.names)
        for name in each.names
    }


def _as_declaration(definition: Definition) -> Iterator[_Change]:
    outer = definition.outer
    if definition.kind == "function":
        yield outer[-2].start, outer[-1].end, ";"
        return
    yield definition.start, definition.start, "extern "
    for index, token in enumerate(outer):
        if token.text == "=":
            yield token.start, next(t for t in outer[index:] if t.text in (",", ";")).start, ""
