"""Turning a script's codec call into a case, whose files all exist and have safe names."""

import posixpath
import re
from collections import Counter

from ctrun.runner.files.archive import MAX_FILE_BYTES, Archive, Member, inner_path
from ctrun.runner.suites.evs.package.calls import Call, ScriptError
from ctrun.runner.suites.evs.package.case import EvsCase
from ctrun.runner.suites.evs.package.timing import FRAME_SECONDS, RATES
from ctrun.runner.vectors.cases.case import Form, Output
from ctrun.targets.job import MIB

_NOT_A_FILE = re.compile(r"-\w+(=\w*)?|\d+|NB|WB|SWB|FB|LO|HI", re.IGNORECASE)
_SAMPLING_RATES = {str(rate // 1000): rate for rate in RATES}
_MAX_NAME_BYTES = 200


class CaseBuilder:
    def __init__(self, archive: Archive, root: str) -> None:
        self._archive = archive
        self._root = root
        self._members: dict[str, Member | None] = {}
        self._taken: Counter[tuple[str, str]] = Counter()

    def build(self, call: Call, script_test: str) -> EvsCase:
        words = call.arguments
        if words[-3] not in _SAMPLING_RATES:
            raise ScriptError(call.line, f"{words[-3]} is not a sampling rate: 8, 16, 32 or 48")
        arguments, names = list(words), set[str]()

        def place(argument: int, name: str) -> str:
            """Give a file a unique name in the job's folder."""
            while name.casefold() in names:
                name = f"_{name}"
            names.add(name.casefold())
            # EVS takes a leading digit for a number, and a leading dash for an option.
            arguments[argument] = name if re.match(r"[A-Za-z_]", name) else f"./{name}"
            return name

        source = self._member(call, words[-2])
        outputs, inputs = [], {}
        for i in call.outputs():
            path = self._inside(call, words[i])
            reference = self._reference(call, i)
            if reference or not self._find(path):
                name = place(i, posixpath.basename(path))
            else:  # no line compares this file and the package has it, so it is an input
                inputs[place(i, posixpath.basename(path))] = self._member(call, path)
            if reference:
                outputs.append(Output(name, self._unique("path", path), _form(call, i), reference))
        for i, word in enumerate(words):
            if i not in call.outputs() and (i == len(words) - 2 or not _NOT_A_FILE.fullmatch(word)):
                member = self._member(call, word)
                inputs[place(i, member.name)] = member
        test = "enc" if call.role == "encoder" else "jbm" if script_test == "jbm" else "dec"
        case_id = self._unique("id", f"{test}/{outputs[0].name}")
        rate = _SAMPLING_RATES[words[-3]]
        return EvsCase(
            case_id,
            call.role,
            rate,
            FRAME_SECONDS,
            (*arguments,),
            inputs,
            source,
            (*outputs,),
            test,
        )

    def _reference(self, call: Call, argument: int) -> Member | None:
        output, last = call.arguments[argument], len(call.arguments) - 1
        if argument in call.references:
            reference = self._member(call, call.references[argument])
            if _form(call, argument) in ("audio", "g192") and reference.size % 2:
                raise ScriptError(call.line, f"{reference.path} is cut short: its size is odd")
            return reference
        if argument == last:
            raise ScriptError(call.line, f"no $DIFF_BIN line compares {output}")
        if call.arguments[argument - 1].lower() != "-tracefile":
            return None
        # A trace must match even where the script compares only the audio.
        folder = posixpath.dirname(self._inside(call, call.references[last]))
        return self._member(
            call, posixpath.join(folder, posixpath.basename(self._inside(call, output)))
        )

    def _member(self, call: Call, word: str) -> Member:
        member = self._find(self._inside(call, word))
        if member is None:
            is_expected = word in call.references.values()
            advice = " (`ctrun vectors --write` makes expected files)" * is_expected
            raise ScriptError(call.line, f"the package has no file {word}{advice}")
        if not 0 < member.size <= MAX_FILE_BYTES:
            problem = f"over {MAX_FILE_BYTES // MIB} MiB" if member.size else "empty"
            raise ScriptError(call.line, f"{member.path} is {problem}")
        return member

    def _find(self, path: str) -> Member | None:
        if path not in self._members:
            self._members[path] = self._archive.find(path, self._root)
        return self._members[path]

    def _inside(self, call: Call, word: str) -> str:
        path = inner_path(word)
        if path is None:
            raise ScriptError(call.line, f"{word} points out of the package")
        if path == "." or any(len(part.encode()) > _MAX_NAME_BYTES for part in path.split("/")):
            raise ScriptError(call.line, f"{word} is not a name of 1 to {_MAX_NAME_BYTES} bytes")
        return path

    def _unique(self, kind: str, name: str) -> str:
        """Make a name unique. If a script uses a name twice, the second becomes `name~2`."""
        self._taken[kind, name.casefold()] += 1
        uses = self._taken[kind, name.casefold()]
        return name if uses == 1 else self._unique(kind, f"{name}~{uses}")


def _form(call: Call, argument: int) -> Form:
    if argument != len(call.arguments) - 1:
        return "text"
    if call.role == "decoder":
        return "audio"
    return "mime" if "-mime" in map(str.lower, call.arguments) else "g192"
