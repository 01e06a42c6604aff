"""Edits as a patch that applies to the port's file, with the bytes that the file really has."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher, unified_diff

from ctrun.runner.vectors.bisect.c_text.edits import Edit, undo
from ctrun.runner.vectors.bisect.c_text.source import source_text


def patch_of(file: str, content: bytes, edits: Iterable[Edit]) -> str:
    """A patch that makes these edits. `patch -R -p1` in the port's folder takes them back."""
    text, saved = source_text(content), _lines(content.decode(errors="surrogateescape"))
    plain, newline = _lines(undo(text, edits)), "\r\n" if b"\r\n" in content else "\n"
    original = [line.replace("\n", newline) for line in plain]
    for old, new, size in SequenceMatcher(None, plain, _lines(text)).get_matching_blocks():
        original[old : old + size] = saved[new : new + size]
    name = file + "\t" * (" " in file)  # `patch` would end the name at the space
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
        for line in unified_diff(original, saved, f"a/{name}", f"b/{name}", n=2)
    )


def _lines(text: str) -> list[str]:
    return re.findall(r".*\n|.+", text)
