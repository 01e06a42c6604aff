"""Linking programs that take some code from the good build, and the rest from the bad one."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Self

from ctrun.runner.vectors.bisect.c_text.edits import Edit, undo
from ctrun.runner.vectors.bisect.c_text.split import half_of, movable_names
from ctrun.runner.vectors.bisect.link_plan import CannotMix, Unit
from ctrun.runner.vectors.bisect.side import Side, Texts
from ctrun.runner.vectors.bisect.source_pair import Part, SourcePair, Tree
from ctrun.targets.log import log_step


@dataclass(frozen=True)
class Mixture:
    """The bad build, with some of it replaced."""

    parts: frozenset[Part] = frozenset()
    """These come from the good build."""
    undone: frozenset[Edit] = frozenset()
    undone_in: Mapping[Part, frozenset[Edit]] = field(default_factory=dict)
    """Edits that are undone for one part only. A header's other readers then need no compiling."""
    functions: Mapping[Part, frozenset[str]] = field(default_factory=dict)
    """These functions and tables of a part come from the good build."""

    def taking(self, parts: Iterable[Part]) -> Self:
        return replace(self, parts=self.parts.union(parts))

    def undoing(self, edits: Iterable[Edit]) -> Self:
        return replace(self, undone=self.undone.union(edits))

    def splitting(self, part: Part, names: Iterable[str]) -> Self:
        functions = {**self.functions, part: frozenset(names)}
        return replace(self, parts=self.parts - {part}, functions=functions)


class Mixer:
    def __init__(self, good: Side, bad: Side) -> None:
        self.good, self.bad = good, bad
        self.sources = SourcePair(*(Tree(side.files, side.plan.units) for side in (good, bad)))
        self.linker = bad
        self.links = 0
        self.last_error: list[str] = []
        self._programs: dict[tuple[Side, tuple[bytes, ...]], bytes | None] = {}

    def program(self, mixture: Mixture) -> bytes | None:
        """Build a mixture. Returns None if it does not compile or link."""
        wanted = [each for part in self.sources.parts for each in self._units(part, mixture)]
        contents: dict[Unit, bytes] = {}
        # One call compiles one version of each header, and a part may have a version of its own.
        own = {unit for part in mixture.undone_in for unit in part.bad}
        for side, is_own in ((self.bad, True), (self.bad, False), (self.good, False)):
            batch = [(u, texts) for s, u, texts in wanted if s is side and (u in own) == is_own]
            if (made := side.objects(batch)) is None:
                self.last_error = side.last_error
                return None
            contents |= zip((unit for unit, _ in batch), made, strict=True)
        objects = [(unit, contents[unit]) for _, unit, _ in wanted]
        key = self.linker, tuple(content for _, content in objects)
        if key not in self._programs:
            self.links += 1
            log_step(f"Link {self.links}: {_description(mixture)}")
            self._programs[key] = self.linker.link(objects)
            self.last_error = self.linker.last_error
        return self._programs[key]

    def check_compiler(self, part: Part) -> None:
        """A step that does not compile is normal, unless the compiler fails on everything."""
        for side, units in ((self.bad, part.bad), (self.good, part.good)):
            if units and side.last_error and not side.compiles_again(units[0]):
                why = f"The compiler now fails on {units[0].source}, although it is unchanged:"
                raise CannotMix("\n".join([why, *side.last_error]))

    def suspects(self, mixture: Mixture) -> list[Part]:
        """The parts whose objects still differ from the good build's."""
        rest = [part for part in self.sources.parts if part not in mixture.parts]
        wanted = [(u, self._texts(u, mixture.undone)) for part in rest for u in part.bad]
        made = dict(zip((unit for unit, _ in wanted), _objects(self.bad, wanted), strict=True))
        return [
            part
            for part in rest
            if [made[unit] for unit in part.bad] != [self._good_objects[u] for u in part.good]
        ]

    @cached_property
    def _good_objects(self) -> dict[Unit, bytes]:
        units = self.good.plan.units
        return dict(zip(units, _objects(self.good, [(unit, {}) for unit in units]), strict=True))

    def _units(self, part: Part, mixture: Mixture) -> Iterator[tuple[Side, Unit, Texts]]:
        if part in mixture.parts:
            yield from ((self.good, unit, {}) for unit in part.good)
        elif (moved := mixture.functions.get(part)) is not None:
            (good,), (bad,) = part.good, part.bad
            theirs, ours = (
                self.sources.good.source(good.source),
                self.sources.bad.source(bad.source),
            )
            staying = set(movable_names(ours)) - moved
            yield self.bad, bad, {bad.source: half_of(ours, staying)}
            yield (
                self.good,
                good,
                {good.source: half_of(theirs, {*movable_names(theirs)} - staying)},
            )
        else:
            undone = mixture.undone | mixture.undone_in.get(part, frozenset())
            units = [(self.bad, unit, self._texts(unit, undone)) for unit in part.bad]
            yield from units
            if any(texts for _, _, texts in units):  # the original code may call a removed file
                yield from ((self.good, unit, {}) for unit in part.good if unit in self._spare)

    def _texts(self, unit: Unit, undone: frozenset[Edit]) -> Texts:
        tree = self.sources.bad
        seen = sorted(edit for edit in undone if edit.file in tree.read_by(unit))
        if not any(tree.is_reached(unit, edit) for edit in seen):
            return {}
        by_file = groupby(seen, lambda edit: edit.file)
        texts = {name: undo(tree.source(name).text, edits) for name, edits in by_file}
        return texts | self.sources.removed_headers

    @cached_property
    def _spare(self) -> set[Unit]:
        """The removed units whose symbols the bad side does not define somewhere else."""
        sources = self.sources
        return {
            unit
            for part in sources.parts
            for unit in part.good
            if unit in sources.removed
            if not any(sources.good.exported(unit) & sources.bad.exported(u) for u in part.bad)
        }


def _objects(side: Side, wanted: list[tuple[Unit, Texts]]) -> list[bytes]:
    if (made := side.objects(wanted)) is None:
        raise CannotMix("\n".join(["The files do not compile one by one:", *side.last_error]))
    return made


def _description(mixture: Mixture) -> str:
    edits = len(mixture.undone.union(*mixture.undone_in.values()))
    functions = sum(map(len, mixture.functions.values()))
    return f"{len(mixture.parts)} files and {functions} functions replaced, {edits} edits undone"
