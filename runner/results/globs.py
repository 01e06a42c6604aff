"""Which cases -k, --skip and --failed select."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from ctrun.targets.errors import SetupError


def matches(case_id: str, glob: str) -> bool:
    """Whether a glob matches the whole id, or the part after the first slash, in any case."""
    pattern, case_id = glob.casefold(), case_id.casefold()
    names = (case_id, case_id.partition("/")[2])
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


@dataclass(frozen=True)
class Narrowing:
    globs: tuple[str, ...] = ()
    ids: frozenset[str] | None = None
    """If given, only these cases may run."""
    skip: tuple[str, ...] = field(default=(), kw_only=True)

    def check_globs(
        self, ids: Sequence[str], noun: str = "case", listed: Sequence[str] = ()
    ) -> None:
        """Refuse a pattern that matches none of `ids`. --skip may also match one of `listed`."""
        patterns = [("-k", glob, ids) for glob in self.globs]
        patterns += [("--skip", glob, [*ids, *listed]) for glob in self.skip]
        for option, glob, known in patterns:
            if not any(matches(each, glob) for each in known):
                example = f" An id looks like {ids[0]}." if ids else ""
                raise SetupError(f"{option} {glob} matches no {noun}.{example}")
        if self.skip and not any(map(self.covers, ids)):
            raise SetupError(f"--skip leaves no {noun} to run.")

    def covers(self, case_id: str) -> bool:
        if any(matches(case_id, glob) for glob in self.skip):
            return False
        is_left = self.ids is None or case_id in self.ids
        return is_left and (not self.globs or any(matches(case_id, glob) for glob in self.globs))

    def for_the_record(self) -> dict[str, list[str]]:
        return {
            "globs": list(self.globs),
            **({"skip": list(self.skip)} if self.skip else {}),
            **({} if self.ids is None else {"ids": sorted(self.ids)}),
        }
