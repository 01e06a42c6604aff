"""The search itself: the least that must be taken from the good build to fix the bad one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from ctrun.runner.text import count, notify
from ctrun.runner.vectors.bisect.c_text.edits import Edit
from ctrun.runner.vectors.bisect.c_text.split import movable_names
from ctrun.runner.vectors.bisect.link_plan import CannotMix, Unit
from ctrun.runner.vectors.bisect.mixer import Mixer, Mixture
from ctrun.runner.vectors.bisect.oracle import Check, Oracle
from ctrun.runner.vectors.bisect.search import Test, needed, smallest
from ctrun.runner.vectors.bisect.source_diff import SourceDiff
from ctrun.runner.vectors.bisect.source_pair import Part


class Search:
    def __init__(self, mixer: Mixer, oracle: Oracle) -> None:
        self._mixer, self._oracle, self._sources = mixer, oracle, mixer.sources
        # A new name or a switch may be the fault after all, so the plain diff is the second try.
        self.diffs = SourceDiff.likely(mixer.sources), SourceDiff.plain(mixer.sources)
        self.gaps: list[str] = []
        """Sentences on what the search could not find out."""
        self.notes: list[str] = []
        self._seen_in: set[Part] = set()
        self._undone_at_once: list[Edit] = []

    def run(self, bad: bytes) -> Mixture:
        """Returns a mixture that is good on the whole input. Raises CannotMix."""
        if not self._choose_linker(bad):
            return Mixture()
        fix = self._fix_by_quick_edits() or self._fix_files_and_edits(bad)
        if len(fix.undone) > 1:
            # Mixed objects may disagree on a struct or a call, which makes a harmless edit look
            # guilty. Whole builds cannot disagree.
            bare = replace(fix, undone=frozenset())
            kept = _fewest(self.diffs[0], sorted(fix.undone), lambda e: self._test(bare.undoing(e)))
            fix = bare.undoing(fix.undone if kept is None else kept)
        # Undoing the use of a new variable also hides a fault in the line that sets it.
        wider = fix.undoing(self.diffs[0].feeding(fix.undone))
        if wider != fix and self._test(wider):
            fix = wider
        for part in (part for part in self._sources.parts if part in fix.parts):
            fix = self._fix_functions(fix, part)
        self._check_alone(fix)
        return fix

    def _test(self, mixture: Mixture, check: Check | None = None) -> bool | None:
        program = self._mixer.program(mixture)
        return None if program is None else (check or self._oracle.is_good)(program)

    def _choose_linker(self, bad: bytes) -> bool:
        """Link the good objects alone. Returns whether the objects explain any of the symptom."""
        mixer, oracle = self._mixer, self._oracle
        all_good = Mixture().taking(self._sources.parts)
        program = mixer.program(all_good)
        if program and oracle.is_good(program):
            return True
        if not program or oracle.problem_of(program):  # it may lack their run-time library
            mixer.linker = mixer.good
            if (program := mixer.program(all_good)) and oracle.is_good(program):
                return True
            raise CannotMix("\n".join(["The objects cannot be linked again.", *mixer.last_error]))
        self.gaps.append(
            f"The link alone causes a {oracle.symptom}, even with the good build's objects. "
            "Look at the link flags and the libraries, such as the maths library."
        )
        return oracle.compare_with(program) and not oracle.is_good(bad)

    def _fix_by_quick_edits(self) -> Mixture | None:
        """A changed struct would mislead the search through the objects, so try to do without."""
        diff = self.diffs[0]
        if not diff.changes_a_shared_type():
            return None
        edits = diff.quick_to_undo(diff.edits_for(self._sources.bad.units))
        notify(f"A type in a header differs, so the search starts with {count(len(edits), 'edit')}")
        return self._undone_if_good(Mixture(), edits)

    def _undone_if_good(self, fix: Mixture, edits: list[Edit]) -> Mixture | None:
        if not (edits and self._test(fix.undoing(edits))):
            return None
        self._undone_at_once = edits
        return fix.undoing(edits)

    def _fix_files_and_edits(self, bad: bytes) -> Mixture:
        fix, program = Mixture(), bad
        while not self._oracle.is_good(program):
            larger = self._fix_more(fix, self._oracle.quick_check(program))
            if larger == fix:
                raise CannotMix(
                    f"The {self._oracle.symptom} is gone when the same objects are linked again. "
                    "It may come from a step after the link, or depend on addresses in memory."
                )
            if not (built := self._mixer.program(larger)):
                return self._undo_everything(fix)
            fix, program = larger, built
        return fix

    def _fix_more(self, fix: Mixture, check: Check) -> Mixture:
        """Find guilty parts, until one is explained by edits. Those may reach other parts too."""
        suspects = self._mixer.suspects(fix)
        edited = [p for p in suspects if any(self.diffs[0].edits_in(u.source) for u in p.bad)]
        suspects.sort(key=lambda part: part not in edited)
        notify(f"Searching {count(len(suspects), 'file')} with different objects")
        start = fix
        found = needed(suspects, lambda parts: self._test(start.taking(parts), check), len(edited))
        for block, others in found:
            if edits := self._guilty_edits(start.taking(others), block, check):
                self._seen_in.update(block)
                return fix.undoing(edits)
            if len(block) > 1:
                names = files_of(block)
                raise CannotMix(
                    "\n".join([f"The objects of {names} cannot be mixed.", *self._mixer.last_error])
                )
            fix = fix.taking(block)
        return fix

    def _guilty_edits(self, rest: Mixture, block: Sequence[Part], check: Check) -> list[Edit]:
        def test(chosen: Sequence[Edit]) -> bool | None:
            undone = dict.fromkeys(block, frozenset(chosen))
            return self._test(replace(rest, undone_in=undone), check)

        for diff, edits in self._edits_left(rest, [unit for part in block for unit in part.bad]):
            notify(f"Searching {count(len(edits), 'edit')} in {files_of(block)} and its headers")
            if found := _fewest(diff, edits, test):
                return found
        self._mixer.check_compiler(block[0])
        return []

    def _undo_everything(self, fix: Mixture) -> Mixture:
        notify("The objects cannot be mixed freely, so the search goes on through the edits alone")
        for diff, edits in self._edits_left(fix, self._sources.bad.units):
            for chosen in (diff.quick_to_undo(edits), edits):
                if larger := self._undone_if_good(fix, chosen):
                    return larger
        why = "The objects cannot be mixed, and undoing all edits does not give the good build."
        raise CannotMix("\n".join([why, *self._mixer.last_error]))

    def _edits_left(
        self, fix: Mixture, units: Sequence[Unit]
    ) -> Iterator[tuple[SourceDiff, list[Edit]]]:
        tried: list[Edit] = []
        for diff in self.diffs:
            edits = [e for e in diff.edits_for(units) if not any(map(e.overlaps, fix.undone))]
            if edits != tried:
                yield diff, (tried := edits)

    def _fix_functions(self, fix: Mixture, part: Part) -> Mixture:
        without = replace(fix, parts=fix.parts - {part})
        if len(fix.parts) + len(fix.functions) > 1 and self._test(without):
            return without
        if (len(part.good), len(part.bad)) != (1, 1) or part.bad[0] in self._sources.added:
            ours = ", ".join(self._sources.changed_files(part)) or "a file that the IUT lacks"
            self.gaps.append(
                f"The cause is in {ours}. The functions there do not match those of the good "
                "build file by file, so ctrun cannot look closer."
            )
            return fix
        file = part.bad[0].source
        if chosen := file.endswith(".c") and self._guilty_functions(fix, part):
            return fix.splitting(part, chosen)
        self._mixer.check_compiler(part)
        self.gaps.append(
            f"The search ends at {file}. It does not compile in two halves, or the "
            f"{self._oracle.symptom} goes away when it is cut."
        )
        return fix

    def _guilty_functions(self, fix: Mixture, part: Part) -> list[str]:
        names, chosen = movable_names(self._sources.bad.source(part.bad[0].source)), list[str]()
        notify(f"Searching {count(len(names), 'function')} of {files_of([part])}")

        def test(check: Check, more: Sequence[str]) -> bool | None:
            return self._test(fix.splitting(part, [*chosen, *more]), check)

        while program := self._mixer.program(fix.splitting(part, chosen)):
            if self._oracle.is_good(program):
                return chosen
            is_enough = partial(test, self._oracle.quick_check(program))
            blocks = needed([name for name in names if name not in chosen], is_enough)
            if not ((more := [name for block, _ in blocks for name in block]) and is_enough(more)):
                break
            chosen += more
        return []

    def _alone(self, fix: Mixture) -> Mixture:
        """The good code with only the culprits put in."""
        if self._undone_at_once:
            return Mixture().undoing(set(self._undone_at_once) - fix.undone)
        guilty = {*fix.parts, *fix.functions, *self._seen_in}
        alone = Mixture().taking(set(self._sources.parts) - guilty)
        for part, names in fix.functions.items():
            source = self._sources.bad.source(part.bad[0].source)
            alone = alone.splitting(part, set(movable_names(source)) - names)
        return alone

    def _check_alone(self, fix: Mixture) -> None:
        """Put the culprits into the good build. They may only have moved a fault in memory."""
        if (is_good := self._test(self._alone(fix))) is None:
            self.notes.append("This code does not link into the good build, so that was not tried.")
        elif is_good:
            self.gaps.append(
                f"This code does not cause the {self._oracle.symptom} in the good build. So it "
                "needs other code to go wrong, as with inlining or a read outside an array."
            )


def _fewest(diff: SourceDiff, edits: Sequence[Edit], test: Test[Edit]) -> list[Edit] | None:
    """Search in ever smaller steps, because most small steps would not compile at first."""
    found = None
    for grouped in diff.groupings:
        chosen = smallest(grouped(found or edits), lambda groups: test([*chain(*groups)]))
        if chosen == []:
            return []
        if chosen is None and len(grouped(edits)) > 1:
            break
        found = sorted(chain(*chosen)) if chosen else found
    return found


def files_of(parts: Iterable[Part]) -> str:
    return ", ".join(unit.source for part in parts for unit in part.bad) or "no file"
