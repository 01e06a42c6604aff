"""The sources of the two builds, side by side: which files match, and which link together."""

import posixpath
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import takewhile

from ctrun.runner.vectors.bisect.c_text.edits import Edit
from ctrun.runner.vectors.bisect.c_text.macro_reach import changed_macros, reaches
from ctrun.runner.vectors.bisect.c_text.source import NAME, CSource, included_names, source_text
from ctrun.runner.vectors.bisect.link_plan import Unit
from ctrun.runner.vectors.bisect.linked_sets import linked_sets


@dataclass(frozen=True, eq=False)
class Part:
    """Units that a mixture takes from one side together. Most parts are one file on each side."""

    good: tuple[Unit, ...]
    bad: tuple[Unit, ...]


class Tree:
    """The source files of one side."""

    def __init__(self, files: Mapping[str, bytes], units: Sequence[Unit]) -> None:
        self.files, self.units = files, units
        self.source = cache(lambda name: CSource(source_text(files.get(name, b""))))
        self.read_by, self.is_reached = cache(self._read_by), cache(self._is_reached)
        self._includes = cache(lambda name: included_names(self.source(name).text))
        self.by_name: dict[str, list[str]] = defaultdict(list)
        for name in files:
            self.by_name[posixpath.basename(name).casefold()].append(name)

    def exported(self, unit: Unit) -> set[str]:
        if not unit.source.endswith(".c"):  # in assembly code, any name may be a label
            return set(NAME.findall(self.source(unit.source).text))
        sources = (name for name in self.read_by(unit) if name.endswith(".c"))
        return {name for source in sources for name in self.source(source).exported}

    def files_of(self, units: Iterable[Unit]) -> list[str]:
        return list(dict.fromkeys(name for unit in units for name in self.read_by(unit)))

    def _is_reached(self, unit: Unit, edit: Edit) -> bool:
        """Whether an edit in one of the unit's files may change its object."""
        if edit.file == unit.source or not (macros := changed_macros(edit, self.source(edit.file))):
            return True
        own, *headers = map(self.source, self.read_by(unit))
        return reaches(macros, " ".join([own.text, *unit.call.words]), headers)

    def _read_by(self, unit: Unit) -> list[str]:
        """The unit's source, and then every file that it may include, whatever #if says."""
        found = dict.fromkeys([unit.source])
        names = {posixpath.basename(path) for path in unit.call.values("-include")}
        names |= self._includes(unit.source)
        while names:
            headers = (name for name in self.files if name.endswith(".h"))
            new = [
                path
                for name in sorted(names)
                for path in (self.by_name.get(name.casefold(), []) if name else headers)
                if path not in found
            ]
            found |= dict.fromkeys(new)
            names = {name for path in new for name in self._includes(path)}
        return list(found)


class SourcePair:
    def __init__(self, good: Tree, bad: Tree) -> None:
        self.good, self.bad = good, bad
        self.original_of = cache(self._original_of)

    def _original_of(self, name: str) -> str | None:
        """The good side's file that matches a file of the bad side, even if it was moved."""
        if name in self.good.files:
            return name
        namesakes = self.good.by_name.get(posixpath.basename(name).casefold(), [])
        if name in {unit.source for unit in self.bad.units}:  # a unit is linked only once
            free = {u.source for u in self.good.units} - {u.source for u in self.bad.units}
            namesakes = [each for each in namesakes if each in free]
        scores = [_common_folders(name, each) for each in namesakes]
        is_clear = scores and scores.count(max(scores)) == 1
        return namesakes[scores.index(max(scores))] if is_clear else None

    def original(self, name: str) -> CSource:
        return self.good.source(self.original_of(name) or "")

    def is_edited(self, name: str) -> bool:
        """Whether a file of the bad side has an original with another text."""
        return (
            bool(self.original_of(name)) and self.original(name).text != self.bad.source(name).text
        )

    @cached_property
    def added(self) -> list[Unit]:
        """The bad side's units that the good side does not link."""
        linked = {unit.source for unit in self.good.units}
        return [unit for unit in self.bad.units if self._key(unit) not in linked]

    @cached_property
    def removed(self) -> list[Unit]:
        linked = set(map(self._key, self.bad.units))
        return [unit for unit in self.good.units if unit.source not in linked]

    def added_headers(self, units: Iterable[Unit]) -> list[str]:
        """The files without an original that these units of the bad side include."""
        included = dict.fromkeys(name for unit in units for name in self.bad.read_by(unit)[1:])
        return [name for name in included if not self.original_of(name)]

    def changed_files(self, part: Part) -> list[str]:
        """The files of a part, without those that are in it only because they call the others."""
        changed = (u for u in part.bad if u in self.added or self.is_edited(u.source))
        return [unit.source for unit in [*changed] or part.bad]

    @cached_property
    def removed_headers(self) -> dict[str, str]:
        """The headers that only the good side has. Undoing an edit may include one again."""
        names = {name for unit in self.good.units for name in self.good.read_by(unit)[1:]}
        gone = (n for n in names if posixpath.basename(n).casefold() not in self.bad.by_name)
        return {name: self.good.source(name).text for name in gone}

    @cached_property
    def parts(self) -> list[Part]:
        """Group the units so that any choice of sides links: a symbol stays with its users."""
        units = [*self.bad.units, *self.good.units]
        keys: dict[Unit, set[Hashable]] = {unit: {("file", unit.source)} for unit in units}
        keys |= {unit: {("file", self._key(unit))} for unit in self.bad.units}
        gained, lost = self._changed_exports()
        one_sided = set().union(*gained.values()) ^ set().union(*lost.values())
        one_sided |= self._changed_signatures()
        for tree in (self.bad, self.good):
            for unit in tree.units:
                keys[unit] |= gained.get(unit, set()) | lost.get(unit, set())
                if one_sided:
                    keys[unit] |= one_sided & {*NAME.findall(tree.source(unit.source).text)}
        of_bad = set(self.bad.units)
        return [
            Part(*(tuple(u for u in group if (u in of_bad) == is_bad) for is_bad in (False, True)))
            for group in linked_sets(units, keys.__getitem__)
        ]

    def _key(self, unit: Unit) -> str:
        return self.original_of(unit.source) or unit.source

    def _changed_signatures(self) -> set[str]:
        """The functions that the other side's objects would call in a wrong way."""
        changed = set[str]()
        for file in filter(self.is_edited, (unit.source for unit in self.bad.units)):
            theirs, ours = self.original(file).signatures, self.bad.source(file).signatures
            changed.update(name for name in theirs.keys() & ours if theirs[name] != ours[name])
        return changed

    def _changed_exports(self) -> tuple[dict[Unit, set[str]], dict[Unit, set[str]]]:
        """The symbols that each unit of the bad side gained, and each of the good side lost."""
        originals = {unit.source: unit for unit in self.good.units}
        gained = {unit: self.bad.exported(unit) for unit in self.added}
        lost = {unit: self.good.exported(unit) for unit in self.removed}
        for unit in self.bad.units:
            sources = (name for name in self.bad.read_by(unit) if name.endswith(".c"))
            if (original := originals.get(self._key(unit))) and any(map(self.is_edited, sources)):
                ours, theirs = self.bad.exported(unit), self.good.exported(original)
                gained[unit], lost[original] = ours - theirs, theirs - ours
        return gained, lost


def _common_folders(a: str, b: str) -> int:
    """How many of the last folders of two paths are the same."""
    pairs = zip(a.split("/")[-2::-1], b.split("/")[-2::-1], strict=False)
    return len([*takewhile(lambda pair: pair[0] == pair[1], pairs)])
