"""The calls of the compiler in one build, as record.sh notes them."""

import os
import posixpath
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

# The word after one of these is the option's value, and not an input file.
_WITH_A_VALUE = {
    *("-o", "-I", "-L", "-l", "-D", "-U", "-x", "-T", "-u", "-e", "-z", "-B", "-MF", "-MT", "-MQ"),
    *("-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot"),
    *("-Xlinker", "-Xclang", "-Xassembler", "-Xpreprocessor", "-mllvm", "-target", "--param"),
    *("-fp-model", "-fp-speculation"),
}


@dataclass(frozen=True)
class CompilerCall:
    folder: str
    words: tuple[str, ...]
    """The arguments, as the build gave them to the wrapper."""

    @property
    def inputs(self) -> list[int]:
        """The positions of the words that name an input file."""
        pairs = enumerate(zip(("", *self.words), self.words, strict=False))
        return [n for n, (last, word) in pairs if last not in _WITH_A_VALUE and word[:1] != "-"]

    def values(self, option: str) -> Iterator[str]:
        """The values of an option, in both spellings: `-I dir` and `-Idir`."""
        for last, word in zip(("", *self.words), self.words, strict=False):
            if last == option:
                yield word
            elif word.startswith(option) and word != option and last not in _WITH_A_VALUE:
                yield word.removeprefix(option).removeprefix("=")

    def path(self, word: str) -> str:
        """The absolute path of a file that the call names."""
        return posixpath.normpath(posixpath.join(self.folder, word))


def with_recording(command: str, tree_file: str | None) -> str:
    """Extend a build command: collect the noted calls, and pack the built tree if asked."""
    steps = [
        f"sh -c {shlex.quote(command)}",
        ': >>"$CTRUN_BUILD/order"',
        'while IFS= read -r call; do cat "$call"; done'
        ' <"$CTRUN_BUILD/order" >"$CTRUN_BUILD/commands"',
        *([f"tar -cf {shlex.quote(tree_file)} ."] if tree_file else []),
    ]
    return " && ".join(steps)


def read_calls(noted: bytes) -> list[CompilerCall]:
    words, calls = iter(os.fsdecode(noted).split("\0")[:-1]), []
    for length in words:
        calls.append(CompilerCall(next(words), tuple(islice(words, int(length)))))
    return calls
