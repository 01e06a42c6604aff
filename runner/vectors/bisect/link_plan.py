"""How a program was made: which sources were compiled, and how they were linked."""

import posixpath
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ctrun.images.compiler_calls import CompilerCall

_SOURCES = (".c", ".i", ".s", ".S", ".asm", ".cc", ".cpp", ".cxx", ".C")
_NOT_A_LINK = {"-c", "-S", "-E", "-M", "-MM"}
_DROPPED = ("-c", "-MD", "-MMD", "-MP")
_DROPPED_WITH_A_VALUE = ("-o", "-MF", "-MT", "-MQ", "-l", "-L", "-Wl,", "-Xlinker")


class CannotMix(Exception):
    """The two builds cannot be mixed. The message says why, as a sentence for the user."""


@dataclass(frozen=True, eq=False)
class Unit:
    """A source file, as one build compiled it."""

    source: str
    """Its path in the tree."""
    call: CompilerCall
    """It has the options and the source, and no output."""
    built: bytes | None = field(repr=False)
    """The object, if the build left it."""
    in_library: bool = False


@dataclass(frozen=True)
class LinkPlan:
    units: Sequence[Unit]
    folder: str
    before: Sequence[str]
    after: Sequence[str]
    """The linker's arguments before and after the units' objects, without the output."""


def plan_of(
    program: str, calls: Sequence[CompilerCall], root: str, files: Mapping[str, bytes]
) -> LinkPlan:
    """Read the plan from a build's calls. `files` is the built tree, which was at `root`."""
    return _Reader(calls, root, files).plan(program)


class _Reader:
    def __init__(self, calls: Sequence[CompilerCall], root: str, files: Mapping[str, bytes]):
        self._root, self._files = root, files
        self._calls = [replace(call, words=tuple(self._expanded(call))) for call in calls]

    def plan(self, program: str) -> LinkPlan:
        position = self._link_of(program)
        link = self._calls[position]
        objects = dict(self._compiled(self._calls[:position]))
        for name, _ in self._compiled(self._calls[position:]):  # compiled again for another program
            if name in objects:
                objects[name] = replace(objects[name], built=None)
        units: dict[Unit, None] = {}
        words: list[str] = []
        first, inputs = None, link.inputs
        for index, word in enumerate(link.words):
            name = self._name(link, word) if index in inputs else self._library(link, index)
            if index in inputs and word.endswith(_SOURCES):
                found = [self._unit(link, index, None)]
            elif name in objects:
                found = [objects[name]]
            else:
                found = self._members(self._files.get(name, b""), objects)
                words += [] if word[:2] == "-o" or link.words[index - 1] == "-o" else [word]
            if found and first is None:
                first = len(words) - found[0].in_library  # the library itself stays, after them
            units |= dict.fromkeys(found)
        if first is None:
            raise CannotMix(f"The build does not compile the objects that it links into {program}.")
        return LinkPlan(list(units), link.folder, words[:first], words[first:])

    def _link_of(self, program: str) -> int:
        links = {
            self._name(call, next(call.values("-o"), "a.out")): position
            for position, call in enumerate(self._calls)
            if call.inputs and not _NOT_A_LINK.intersection(call.words)
        }
        # The build may copy or move the program after it has linked it.
        for is_it in (
            lambda name: name == program,
            lambda name: self._files.get(name) == self._files.get(program),
            lambda name: posixpath.basename(name) == posixpath.basename(program),
        ):
            if found := [position for name, position in links.items() if is_it(name)]:
                return max(found)
        raise CannotMix(f"No call of the compiler links {program}. Link it with cc, gcc or $CC.")

    def _compiled(self, calls: Sequence[CompilerCall]) -> Iterator[tuple[str, Unit]]:
        for call in (each for each in calls if "-c" in each.words):
            for index in (each for each in call.inputs if call.words[each].endswith(_SOURCES)):
                stem = posixpath.splitext(posixpath.basename(call.words[index]))[0]
                name = self._name(call, next(call.values("-o"), f"{stem}.o"))
                yield name, self._unit(call, index, self._files.get(name))

    def _unit(self, call: CompilerCall, source: int, built: bytes | None) -> Unit:
        others = set(call.inputs) - {source}
        words = (
            word
            for index, (last, word) in enumerate(zip(("", *call.words), call.words, strict=False))
            if not (index in others or word in _DROPPED or word.startswith(_DROPPED_WITH_A_VALUE))
            if last not in _DROPPED_WITH_A_VALUE
        )
        return Unit(self._name(call, call.words[source]), replace(call, words=tuple(words)), built)

    def _members(self, library: bytes, objects: dict[str, Unit]) -> list[Unit]:
        """The units whose objects are in a static library."""
        if not library.startswith(b"!<arch>\n"):
            return []
        inside = [name for name, unit in objects.items() if unit.built and unit.built in library]
        for name in (name for name in inside if not objects[name].in_library):
            objects[name] = replace(objects[name], in_library=True)
        return [objects[name] for name in inside]

    def _library(self, call: CompilerCall, index: int) -> str:
        """The file in the tree that `-lNAME` finds. Empty if there is none."""
        if not (word := call.words[index]).startswith("-l"):
            return ""
        names = (self._name(call, f"{folder}/lib{word[2:]}.a") for folder in call.values("-L"))
        return next((name for name in names if name in self._files), "")

    def _expanded(self, call: CompilerCall) -> Iterator[str]:
        """The words of a call, with the content of each @file in place of its name."""
        for word in call.words:
            content = self._files.get(self._name(call, word[1:])) if word[:1] == "@" else None
            yield from shlex.split(content.decode(errors="surrogateescape")) if content else [word]

    def _name(self, call: CompilerCall, word: str) -> str:
        return call.path(word).removeprefix(f"{self._root}/")
