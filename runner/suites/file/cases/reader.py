"""From the `[[cases]]` of a suite file to checked cases. An error names the case and the key."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from ctrun.runner.config.toml_tables import validate
from ctrun.runner.files.archive import MAX_FILE_BYTES, Member, inner_path
from ctrun.runner.suites.file.cases.case import FileCase
from ctrun.runner.suites.file.cases.each import (
    MAX_CASES,
    BadKey,
    Values,
    combinations,
    filled,
    filled_table,
)
from ctrun.runner.suites.file.cases.hashes import hash_in, hashed
from ctrun.runner.suites.file.cases.tables import (
    MAX_TEXT,
    Audio,
    CaseTable,
    Format,
    Listed,
    SuiteFile,
    Tolerance,
)
from ctrun.runner.suites.file.cases.vectors import SuiteVectors
from ctrun.runner.vectors.cases.case import Hashed, Output
from ctrun.targets.config_table import Table
from ctrun.targets.errors import SetupError, nearest
from ctrun.targets.job import MIB

T = TypeVar("T", bound=Table)
_NAME = re.compile(r"(?!\.\.?$)[^/\\\x00-\x1f\x7f]+")
_MAX_NAME_BYTES = 200
_MAX_ID_PARTS = 8
_SHELL_WORD = re.compile(r"[|;&]+|\d?[<>].*")
_GROWTH = {"audio": 4, "other": 32}
"""How many times the size of its input an output may well be, if only its hash is known."""
_NO_AUDIO = Audio()


def read_cases(path: Path, suite: SuiteFile, vectors: SuiteVectors) -> list[FileCase]:
    reader = _Reader(path, suite, vectors)
    for number, table in enumerate(suite.cases, 1):
        reader.add(number, table)
    return reader.cases


class _Reader:
    def __init__(self, path: Path, suite: SuiteFile, vectors: SuiteVectors) -> None:
        self.cases: list[FileCase] = []
        self._path, self._suite, self._vectors = path, suite, vectors
        self._label = ""
        self._ids: dict[str, int] = {}
        self._kept: set[str] = set()
        """The paths of the outputs in a run folder."""
        self._folders: set[str] = set()
        self._tables: dict[tuple[str, str], Any] = {}

    def add(self, number: int, written: dict[str, Any]) -> None:
        given_id = next((value for key, value in written.items() if key.lower() == "id"), None)
        self._label = given_id if isinstance(given_id, str) else ""
        with self._naming(number):
            table = validate(self._path, CaseTable, written)
            if not table.expect:
                raise BadKey("expect", "the case expects nothing, so it could not fail.")
            room = MAX_CASES - len(self.cases)
            for values in combinations(table.each, self._vectors.stems, room):
                self._label = table.id
                self._label = case_id = filled("id", table.id, values)
                self._check_id(case_id, number)
                self.cases.append(case := self._case(case_id, table, values))
                self._check_paths(case)

    @contextmanager
    def _naming(self, number: int) -> Iterator[None]:
        try:
            yield
        except (BadKey, SetupError) as error:
            label = f" ({self._label[:200]})" if self._label else ""
            start, text = f"{self._path}: ", str(error)
            text = text if text.startswith(start) else start + text
            named = re.sub(
                f"(?m)^{re.escape(start)}", lambda _: f"{start}case {number}{label}: ", text
            )
            raise SetupError(named) from None

    def _check_id(self, case_id: str, number: int) -> None:
        parts = case_id.split("/")
        if len(parts) > _MAX_ID_PARTS or not all(map(_is_name, parts)):
            raise BadKey("id", "it should be one name, or a few joined by /, such as dec/speech.")
        if (other := self._ids.get(case_id.casefold())) == number:
            raise BadKey("id", "each makes this id twice. Put more of its values into the id.")
        if other:
            raise BadKey("id", f"case {other} has this id too.")
        self._ids[case_id.casefold()] = number

    def _check_paths(self, case: FileCase) -> None:
        """An id is a folder of the run, so it cannot also be the path of an output."""
        parts = case.id.casefold().split("/")
        folders = {"/".join(parts[:length]) for length in range(1, len(parts) + 1)}
        paths = {output.path.casefold() for output in case.outputs}
        for path in (folders & self._kept) | (paths & self._folders):
            raise BadKey("id", f"{path} is both in an id, and another case's output.")
        self._kept |= paths
        self._folders |= folders

    def _case(self, case_id: str, table: CaseTable, values: Values) -> FileCase:
        paths = [(name, filled("inputs", path, values)) for name, path in table.inputs]
        named = [(filled("inputs", name, values) or _last_part(path), path) for name, path in paths]
        wanted = [(filled("expect", name, values), what) for name, what in table.expect.items()]
        inputs = {name: self._vectors.member("inputs", path) for name, path in named}
        _check_names([name for name, _ in named], [name for name, _ in wanted])
        formats = _formats(table, values, list(inputs), [name for name, _ in wanted])
        expected = {name: self._expected(f"expect.{name}", what, values) for name, what in wanted}
        _check_expected_files(inputs, expected)
        role, *arguments = self._command(table, values, dict(named), formats)
        audio = self._table(Audio, "audio", table.audio, values) or _NO_AUDIO
        samples = {
            name: self._vectors.samples("audio", member, _layout(audio, formats[name]))
            for name, member in (expected | inputs).items()
            if formats[name] in ("audio", "codes") and not isinstance(member, Hashed)
        }
        tolerance = self._table(Tolerance, "tolerance", table.tolerance, values)
        if tolerance:
            _check_tolerance({name: m for name, m in expected.items() if formats[name] == "audio"})
        case = FileCase(
            id=case_id,
            role=role,
            rate=next((each.rate for each in samples.values()), audio.rate or 0),
            frame_seconds=audio.frame_ms / 1000,
            arguments=tuple(arguments),
            inputs=inputs,
            source=next(iter(inputs.values()), Member("", 0)),
            outputs=tuple(
                Output(name, f"{case_id}/{name}", "binary", _sized(member, inputs, formats))
                for name, member in expected.items()
            ),
            values={name: str(value) for name, value in values.items()},
            mode_name=table.mode and filled("mode", table.mode, values),
            formats=formats,
            samples=samples,
            audio=audio,
            tolerance=tolerance,
        )
        return _with_form(case)

    def _command(
        self,
        table: CaseTable,
        values: Values,
        inputs: Mapping[str, str],
        files: Mapping[str, Format],
    ) -> list[str]:
        """Fill each word by itself, so that a value stays one word whatever it holds."""
        for word in filter(_SHELL_WORD.fullmatch, table.command):
            raise BadKey("command", f"no shell runs it, so {word} has no meaning. Use a script.")
        program, *words = (filled("command", word, values) for word in table.command)
        if sum(map(len, words)) > MAX_TEXT:
            raise BadKey("command", f"it may have at most {MAX_TEXT:,} characters.")
        if program.lower() not in (known := self._suite.programs):
            advice = nearest(program, known) if known else "Add it there."
            raise BadKey("command", f"[programs] has no {program}. {advice}")
        by_path = {path: name for name, path in inputs.items()}
        return [program.lower(), *(self._argument(word, by_path, files) for word in words)]

    def _argument(self, word: str, inputs: Mapping[str, str], files: Mapping[str, Format]) -> str:
        """Turn an input's path into its name in the job's folder, also after `--option=`."""
        option = (
            "" if word in files or word in inputs else re.sub(r"(?s)^(-[^=]*=)?.*", r"\1", word)
        )
        path = word.removeprefix(option)
        if (name := path if path in files else inputs.get(path)) is not None:
            return f"{option}./{name}" if name.startswith("-") else option + name
        is_path = path.strip("0123456789.-") and re.search("[./]", path)
        if is_path and inner_path(path) not in files and self._vectors.find(path):
            raise BadKey("command", f"{path} is a file of the vectors, but is not in inputs.")
        return word

    def _expected(self, key: str, what: Any, values: Values) -> Member:
        if isinstance(what, dict):
            texts = {
                k: filled(key, v, values) if isinstance(v, str) else v for k, v in what.items()
            }
            digits = self._vectors.listed_hash(key, validate(self._path, Listed, texts, key))
        elif not (isinstance(what, str) and what):
            raise BadKey(key, 'it should be a path, "md5:..." or "sha256:...".')
        else:
            text = filled(key, what, values)
            try:
                digits = hash_in(text) or ""
            except ValueError as problem:
                raise BadKey(key, f"{problem}.") from None
            if not digits:
                return self._vectors.member(key, text)
        if (member := hashed(digits, 0)).matches(b""):
            raise BadKey(key, "this is the hash of an empty file, so the case expects nothing.")
        return member

    def _table(
        self, model: type[T], key: str, written: dict[str, Any] | None, values: Values
    ) -> T | None:
        if written is None:
            return None
        table = filled_table(key, written, values)
        if (known := (key, repr(table))) not in self._tables:
            self._tables[known] = validate(self._path, model, table, key)
        checked: T = self._tables[known]
        return checked


def _last_part(path: str) -> str:
    return posixpath.basename(path.replace("\\", "/"))


def _is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and len(os.fsencode(name)) <= _MAX_NAME_BYTES


def _check_names(inputs: list[str], outputs: list[str]) -> None:
    seen: dict[str, str] = {}
    for key, name in (*(("inputs", n) for n in inputs), *(("expect", n) for n in outputs)):
        if not _is_name(name):
            raise BadKey(key, f"{name!r} should be a short file name, with no folder.")
        if key == "expect" and seen.get(name.casefold()) == "inputs":
            raise BadKey(key, f"{name} is also an input, so it would exist without the program.")
        if name.casefold() in seen:
            raise BadKey(key, f"two files would be named {name} in the case's folder.")
        seen[name.casefold()] = key


def _check_expected_files(inputs: Mapping[str, Member], expected: Mapping[str, Member]) -> None:
    """Only a lossless codec is given its expected file, and then as its main input."""
    for name, member in list(inputs.items())[1:]:
        if member in expected.values():
            raise BadKey("inputs", f"{name} is an expected file, so the program could copy it.")


def _check_tolerance(audio: Mapping[str, Member]) -> None:
    if not audio:
        raise BadKey("tolerance", "it applies to audio, and no output is audio.")
    for name in (name for name, member in audio.items() if isinstance(member, Hashed)):
        raise BadKey("tolerance", f"it needs an expected file, but {name} has only a hash.")


def _formats(
    table: CaseTable, values: Values, inputs: list[str], outputs: list[str]
) -> dict[str, Format]:
    formats: dict[str, Format] = dict.fromkeys([*inputs, *outputs], "binary")
    if table.audio is not None or table.tolerance is not None:
        waves = (name for name in inputs if name.lower().endswith(".wav"))
        formats |= dict.fromkeys([*waves, *outputs], "audio")
    for written, given in table.formats.items():
        if (name := _last_part(filled("formats", written, values))) not in formats:
            raise BadKey("formats", f"the case has no file {name}. {nearest(name, formats)}")
        formats[name] = given
    return formats


def _layout(audio: Audio, given: Format) -> Audio:
    return audio.model_copy(update={"sample_type": "int16"}) if given == "codes" else audio


def _sized(member: Member, inputs: Mapping[str, Member], formats: Mapping[str, Format]) -> Member:
    """Guess the size of an output that has only a hash. A target reserves that much room."""
    if not isinstance(member, Hashed):
        return member
    kinds = {name: "audio" if formats[name] == "audio" else "other" for name in inputs}
    size = sum(each.size * _GROWTH[kinds[name]] for name, each in inputs.items())
    return replace(member, size=min(max(size, MIB), MAX_FILE_BYTES // 4))


def _with_form(case: FileCase) -> FileCase:
    """Tell the twin and `repro` whether the first output has frames that the case can find."""
    first, *others = case.outputs
    if isinstance(first.reference, Hashed):
        return case
    if case.formats[first.name] == "g192":
        form = "g192"
    elif first.name in case.samples or case.equal_frame_size(first.name):
        form = "frames"
    else:
        return case
    return replace(case, outputs=(replace(first, form=form), *others))
