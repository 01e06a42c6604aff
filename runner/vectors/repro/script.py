"""The text of run.sh: the lines for one case, and then steps.sh."""

import shlex
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from ctrun.runner.results.record import CaseResult
from ctrun.runner.results.wording import case_details
from ctrun.runner.text import count, printable
from ctrun.runner.vectors.diagnosis.input_prefixes import InputPrefixes
from ctrun.runner.vectors.repro.manifest import EXPECTED, WHOLE

BIG_ENDIAN = "The files in this folder are big-endian, as the target's program has them."
_USAGE = """
sh run.sh                runs the {role} as it is now, on the case's target
sh run.sh COMMAND...     runs a command on this machine, such as PROGRAM or gdb --args PROGRAM

Exit codes, which suit `git bisect run`: 0 good, 1 bad, 125 the source does not build,
202 set-up error, 203 lab fault, 204 the output cannot be judged."""


@dataclass(frozen=True)
class Script:
    prefixes: InputPrefixes
    length: int
    result: CaseResult
    config: Path
    target: str | None
    """None if the outputs were made elsewhere."""
    program: str | None
    """The program's path, if the script can start it where there is no ctrun."""
    judged: bool
    """Whether the suite's judge decides, and not `cmp`."""
    is_big_endian: bool
    """Whether the folder's files are swapped, so that the program can run on them without ctrun."""

    @property
    def part(self) -> str:
        return f"{self.length:,} of {count(self.prefixes.whole, self.prefixes.unit)}"

    @property
    def is_cut(self) -> bool:
        return self.length < self.prefixes.whole

    @property
    def has_whole(self) -> bool:
        return self.judged and self.is_cut

    def text(self) -> str:
        case, result = self.prefixes.vector.case, self.result
        remarks = [f"{result.id}: {result.reason}", *case_details(result)]
        remarks += [BIG_ENDIAN] if self.is_big_endian else []
        remarks.append(_USAGE.format(role=case.role))
        outputs = [f"./{output.name}" for output in case.outputs]
        needed = [*(f"./{name}" for name in case.inputs), f"{EXPECTED}/{case.outputs[0].name}"]
        lines = [
            "#!/bin/sh",
            *(f"# {line}".rstrip() for line in printable("\n".join(remarks)).splitlines()),
            "",
            *(f"{name}={shlex.quote(value)}" for name, value in self._variables().items()),
            "",
            f'codec() {{ "$@" {shlex.join(case.arguments)}; }}',
            _function("compare", self._comparisons()),
            _function("each_input", (f'"$@" {shlex.quote(name)}' for name in needed)),
            _function("each_output", (f'"$@" {shlex.quote(name)}' for name in outputs)),
            "",
            files(__package__).joinpath("steps.sh").read_text(),
        ]
        return "\n".join(lines)

    def _variables(self) -> dict[str, str]:
        case, no_difference = self.prefixes.vector.case, "No difference."
        if self.is_cut and not self.judged:
            no_difference += f"\nOnly the first {self.part} ran. This is not the case's verdict."
        return {
            "role": printable(case.role),
            "program": self.program or "",
            "target": printable(self.target or ""),
            "ctrun": str(_this_command()),
            "config": str(self.config.absolute()),
            "judged": "yes" if self.judged else "",
            "whole": WHOLE if self.has_whole else "",
            "no_difference": no_difference,
        }

    def _comparisons(self) -> Iterator[str]:
        vector = self.prefixes.vector
        first = vector.case.outputs[0]
        if self.is_cut and not self.judged:
            yield f"cmp -n {len(self.prefixes.expected(self.length))} {_pair(first.name)}"
            return
        # -w would take "1 2" for "12", and the judge does not.
        for_text = "diff -bB" if self.judged else "diff -wB"
        for output in vector.case.outputs:
            if hashed := vector.hashes.get(output.name):
                digest = f"{hashed.algorithm}sum <{shlex.quote(f'./{output.name}')}"
                yield f"{digest} | grep -q '{hashed.digits} '"
            else:
                yield f"{for_text if output.form == 'text' else 'cmp'} {_pair(output.name)}"


def _pair(name: str) -> str:
    return shlex.join([f"{EXPECTED}/{name}", f"./{name}"])


def _function(name: str, commands: Iterable[str]) -> str:
    return f"{name}() {{ {' && '.join(commands)}; }}"


def _this_command() -> Path:
    """The path of `ctrun`, which need not be on the PATH."""
    called = Path(sys.argv[0]).absolute()
    return called if called.name == "ctrun" else Path(sysconfig.get_path("scripts"), "ctrun")
