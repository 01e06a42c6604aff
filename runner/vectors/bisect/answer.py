"""What a bisect found, for people and as JSON."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import PurePosixPath

from pydantic import Field

from ctrun.runner.results.record import EXIT_CODES, Entry
from ctrun.runner.text import count, printable
from ctrun.runner.vectors.bisect.c_text.edits import Edit
from ctrun.runner.vectors.bisect.c_text.patch import patch_of
from ctrun.runner.vectors.bisect.c_text.source import CSource
from ctrun.runner.vectors.bisect.mixer import Mixture
from ctrun.runner.vectors.bisect.source_diff import SWITCH, SourceDiff
from ctrun.runner.vectors.bisect.source_pair import SourcePair


class Place(Entry):
    file: str
    name: str | None = None
    """The function, table, macro or type."""
    lines: list[int] = Field(default_factory=list)


class Answer(Entry):
    case: str
    good: str
    statement: str
    complete: bool
    """False if the notes name something that the search could not find out."""
    files: list[str] = Field(default_factory=list)
    functions: list[str] = Field(default_factory=list)
    lines: list[str] = Field(default_factory=list)
    places: list[Place] = Field(default_factory=list)
    patch: str = ""
    notes: list[str] = Field(default_factory=list)
    links: int = 0

    @property
    def exit_code(self) -> int:
        return EXIT_CODES["pass" if self.complete else "incomplete"]

    def text(self) -> str:
        blocks = [
            f"{self.case}, compared with {self.good}",
            "\n".join(map(_place_text, self.places)),
            self.patch.replace("\r", "").expandtabs().rstrip("\n"),
            "\n".join([self.statement, *self.notes]),
        ]
        return printable("\n\n".join(filter(None, blocks)))


def naming(answer: Answer, fix: Mixture, sources: SourcePair) -> Answer:
    """Add the culprits to an answer."""
    places, functions, patch = list[Place](), list[tuple[str, str]](), ""
    for file, same in groupby(sorted(fix.undone), lambda edit: edit.file):
        edits = list(same)
        patch += patch_of(file, sources.bad.files[file], edits)
        for name, inside in groupby(edits, _name_around):
            lines = sorted({line for edit in inside for line in edit.lines})
            places.append(Place(file=file, name=name, lines=lines))
        code = (e for e in edits if e.inside and e.inside.kind in ("function", "variable"))
        functions += ((file, name) for name in map(_name_around, code) if name)
    for part in sources.parts:
        for name in sorted(fix.functions.get(part, ())):
            places.append(Place(file=part.bad[0].source, name=name))
            functions.append((part.bad[0].source, name))
        if part in fix.parts:
            places += (Place(file=file) for file in sources.changed_files(part))
    places.sort(key=lambda place: place.file)
    return answer.replace(
        files=list(dict.fromkeys(place.file for place in places)),
        functions=list(dict.fromkeys(name for _, name in sorted(functions, key=lambda f: f[0]))),
        lines=list(dict.fromkeys(f"{p.file}:{line}" for p in places for line in p.lines)),
        places=places,
        patch=patch,
    )


def unmatched_files(sources: SourcePair) -> Iterator[str]:
    for units, whose in ((sources.added, "the IUT"), (sources.removed, "the good build")):
        if units:
            names = ", ".join(unit.source for unit in units)
            yield f"Only {whose} has {count(len(units), 'file')}: {names}."


def new_code_in_use(fix: Mixture, sources: SourcePair, diff: SourceDiff) -> Iterator[str]:
    """The guilty code may be right, and the new code that it uses wrong."""
    used = set().union(*(edit.names for edit in fix.undone))
    added = {unit.source: sources.bad.exported(unit) for unit in sources.added}
    for file in sources.added_headers(sources.bad.units):
        added[file] = {*_defined(sources.bad.source(file), used), PurePosixPath(file).stem}
    unsure = [unit for part in (*fix.parts, *fix.functions) for unit in part.bad]
    suspects = [file for file, names in added.items() if names & used]
    for file in dict.fromkeys([*suspects, *sources.added_headers(unsure)]):
        yield f"This code uses {file}, which has no original. The fault may be in that file."
    others = [edit for edit in diff.edits_for(sources.bad.units) if edit not in fix.undone]
    for file in dict.fromkeys(edit.file for edit in others if edit.names & used):
        source = sources.bad.source(file)
        for name, line in _defined(source, used - diff.original(file).names).items():
            if not any(edit.file == file and line in edit.lines for edit in fix.undone):
                yield f"This code uses {name}, which is new. The fault may be at {file}:{line}."


def _defined(source: CSource, names: set[str]) -> dict[str, int]:
    """The line of each of these names that the file defines. A switch has no code to be wrong."""
    return {
        name: source.line_of(each.start)
        for each in source.definitions
        for name in sorted(names.intersection(each.names))
        if each.kind != "prototype" and not SWITCH.fullmatch(source.tokens_of(each)[0].text)
    }


def _name_around(edit: Edit) -> str | None:
    return next(iter(edit.inside.names), None) if edit.inside else None


def _place_text(place: Place) -> str:
    runs = groupby(enumerate(place.lines), lambda pair: pair[1] - pair[0])
    spans = ([line for _, line in run] for _, run in runs)
    lines = ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans)
    return f"  {place.file}{':' * bool(lines)}{lines}{f'  in {place.name}' if place.name else ''}"
