"""The edits that lead from the good build's source to the bad one's."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import Self, TypeAlias

from ctrun.runner.vectors.bisect.c_text.edits import Edit, edits_of
from ctrun.runner.vectors.bisect.c_text.macro_reach import changed_macros
from ctrun.runner.vectors.bisect.c_text.renames import new_locals, renamed, renames_in
from ctrun.runner.vectors.bisect.c_text.source import CSource
from ctrun.runner.vectors.bisect.link_plan import Unit
from ctrun.runner.vectors.bisect.linked_sets import linked_sets
from ctrun.runner.vectors.bisect.source_pair import SourcePair

SWITCH = re.compile(r"# define \w+( [01])?")
Grouping: TypeAlias = Callable[[Sequence[Edit]], list[list[Edit]]]


class SourceDiff:
    def __init__(
        self, pair: SourcePair, original: Callable[[str], CSource], with_switches: bool = True
    ) -> None:
        """`original` gives the text that a file of the bad side is compared with."""
        self._pair, self._bad, self._with_switches = pair, pair.bad.source, with_switches
        self.original, self.edits_in = cache(original), cache(self._edits_in)

    @classmethod
    def plain(cls, pair: SourcePair) -> Self:
        return cls(pair, pair.original)

    @classmethod
    def likely(cls, pair: SourcePair) -> Self:
        """Without new names, and without switches such as `#define MY_DSP`.

        Undoing a switch would hide every fault in the code that it turns on.
        """
        files = filter(pair.is_edited, pair.bad.files_of(pair.bad.units))
        found = {name: {*renames_in(pair.original(name), pair.bad.source(name))} for name in files}
        shared = {each for same in found.values() for each in same if not each.function}

        def original(name: str) -> CSource:
            local = (each for each in found.get(name, ()) if each.function)
            return renamed(pair.original(name), pair.bad.source(name), [*sorted(shared), *local])

        return cls(pair, original, with_switches=False)

    def edits_for(self, units: Iterable[Unit]) -> list[Edit]:
        """The edits that these units of the bad side may see. Those in headers come last."""
        files = sorted(self._pair.bad.files_of(units), key=lambda name: not name.endswith(".c"))
        return [edit for name in files for edit in self.edits_in(name)]

    def changes_a_shared_type(self) -> bool:
        """Whether the objects of the two builds may disagree on the layout of a struct."""
        edits = (e for e in self.edits_for(self._pair.bad.units) if not e.file.endswith(".c"))
        types = (e.inside for e in edits if e.inside and e.inside.kind == "declaration")
        return any(token.text == "{" for each in types for token in each.outer)

    def quick_to_undo(self, edits: Sequence[Edit]) -> list[Edit]:
        """The edits that can be undone without compiling every reader of a header."""

        def is_quick(edit: Edit) -> bool:
            return edit.file.endswith(".c") or bool(changed_macros(edit, self._bad(edit.file)))

        groups = self._related(edits, by_function=False)
        return [edit for group in groups if all(map(is_quick, group)) for edit in group]

    def feeding(self, edits: Collection[Edit]) -> Iterator[Edit]:
        """The other edits that have to do with a new local variable that these edits use."""
        for edit in edits:
            if not (function := edit.inside) or function.kind != "function":
                continue
            new = edit.names & new_locals(self.original(edit.file), self._bad(edit.file), function)
            for other in self.edits_in(edit.file):
                if other.inside == function and other.names & new:
                    yield from [] if any(map(other.overlaps, edits)) else [other]

    @property
    def groupings(self) -> list[Grouping]:
        """Ways to group edits, from large groups that surely compile down to single edits."""
        return [
            partial(self._related, by_function=True),
            partial(self._related, by_function=False),
            lambda edits: [[*same] for _, same in groupby(edits, lambda e: (e.file, e.hunk))],
            lambda edits: [[*same] for _, same in groupby(edits, lambda e: (e.file, e.lines))],
            lambda edits: [[edit] for edit in edits],
        ]

    def _edits_in(self, name: str) -> list[Edit]:
        if not self._pair.is_edited(name):
            return []
        edits = edits_of(name, self.original(name), self._bad(name))
        return [edit for edit in edits if self._with_switches or not self._adds_switches(edit)]

    def _adds_switches(self, edit: Edit) -> bool:
        added = CSource(self._bad(edit.file).text[edit.start : edit.end]).tokens
        are_switches = all(SWITCH.fullmatch(token.text) for token in added)
        return are_switches and not CSource(edit.original).tokens

    def _related(self, edits: Sequence[Edit], by_function: bool) -> list[list[Edit]]:
        """Group the edits that may not compile apart, such as a new macro and its uses."""
        declared = self._changed_declarations({edit.file for edit in edits})

        def keys(edit: Edit) -> Iterator[Hashable]:
            yield edit.file, edit.hunk
            if by_function and edit.inside and edit.inside.kind == "function":
                yield edit.file, edit.inside.names
            yield from declared & (edit.names | edit.statement)

        return linked_sets(edits, keys)

    def _changed_declarations(self, files: Collection[str]) -> set[str]:
        """The names that one side alone declares outside functions, or with another prototype."""
        names: set[str] = set()
        for name in files:
            good, bad = self.original(name), self._bad(name)
            one_sided = good.names ^ bad.names
            defined = {n for each in (*good.definitions, *bad.definitions) for n in each.names}
            names |= defined & one_sided
            for edit in self.edits_in(name):
                if edit.inside and edit.inside.kind == "declaration":  # the fields of a struct
                    names |= edit.names & one_sided
                if edit.inside and edit.inside.kind == "prototype":
                    names.update(edit.inside.names)
        return names
