"""What a bisect found, for people and as JSON."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from pydantic import Field

from ctrun.runner.results.record import EXIT_CODES, Entry
from ctrun.runner.text import count, printable
from ctrun.runner.vectors.bisect.c_text.edits import Edit, patch_of
from ctrun.runner.vectors.bisect.mixer import Mixture
from ctrun.runner.vectors.bisect.source_diff import SourceDiff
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
        newline = "\r\n" if b"\r\n" in sources.bad.files[file] else "\n"
        patch += patch_of(file, sources.bad.source(file).text, edits, newline)
        for name, inside in groupby(edits, _name_around):
            lines = sorted({line for edit in inside for line in edit.lines})
            places.append(Place(file=file, name=name, lines=lines))
        code = (e for e in edits if e.inside and e.inside.kind in ("function", "variable"))
        functions += ((file, name) for name in map(_name_around, code) if name)
    for part in sources.parts:
        for name in sorted(fix.functions.get(part, ())):
            places.append(Place(file=part.bad[0].source, name=name))
            functions.append((part.bad[0].source, name))
        if part in fix.parts and len(part.bad) == 1:  # of several, it may be any one
            places.append(Place(file=part.bad[0].source))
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


def calls_of_added_files(edits: Sequence[Edit], sources: SourcePair) -> Iterator[str]:
    """An edit that uses an added file may be right, and the added file wrong."""
    used = set().union(*(edit.names for edit in edits))
    for unit in sources.added:
        if names := sorted(used & sources.bad.exported(unit)):
            yield (
                f"These lines use {', '.join(names)} from {unit.source}. The fault may be in that "
                "file, which has no original to compare with."
            )


def new_definitions(edits: Sequence[Edit], sources: SourcePair, diff: SourceDiff) -> Iterator[str]:
    """The same holds for a function, table or macro that was added to a file."""
    used = set().union(*(edit.names for edit in edits))
    others = [edit for edit in diff.edits_for(sources.bad.units) if edit not in edits]
    for file in dict.fromkeys(edit.file for edit in others if edit.names & used):
        source, new = sources.bad.source(file), used - diff.original(file).names
        for each in source.definitions:
            if each.kind != "prototype" and (names := new.intersection(each.names)):
                where = f"{file}:{source.line_of(each.start)}"
                yield f"These lines use {min(names)}, which is new. Look at {where} too."


def _name_around(edit: Edit) -> str | None:
    return next(iter(edit.inside.names), None) if edit.inside else None


def _place_text(place: Place) -> str:
    runs = groupby(enumerate(place.lines), lambda pair: pair[1] - pair[0])
    spans = ([line for _, line in run] for _, run in runs)
    lines = ",".join(f"{span[0]}-{span[-1]}" if len(span) > 1 else f"{span[0]}" for span in spans)
    return f"  {place.file}{':' * bool(lines)}{lines}{f'  in {place.name}' if place.name else ''}"
